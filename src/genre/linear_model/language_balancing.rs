//! Logit adjustment (Menon et al., 2021) for a training set whose genre distribution differs by language.
//!
//! The SVM has an indicator feature per language, so that the term weights need not encode the language. At prediction
//! the indicators are dropped, and each secondary language gets a prior that is flatter than its observed one.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::hyperparameters as hyper;
use crate::dataset::LabelledDataset;
use crate::ml::dense::{LANES, LabelWeight, add_scaled, argmax, dot};
use crate::ml::folds::compute_group_sizes_and_ranks;
use crate::ml::out_of_fold::{OutOfFoldEnsemble, ScoreMatrix};
use crate::ml::softmax_regression::{AffineMap, RegressionExample, fit_softmax_regression};
use crate::ml::svm::SparseRow;
use crate::text::language_detection::LanguageTag;

/// The training songs by language. Stratum 0 is the primary language, and the others are secondary.
pub struct LanguageStrata {
    pub tags: Vec<LanguageTag>,
    /// The stratum of each song.
    pub song_strata: Vec<u8>,
    /// For each stratum, the log of the genre distribution in the training set.
    observed_log_priors: Vec<Vec<f32>>,
    /// For each stratum, the log of the genre distribution that predictions assume.
    target_log_priors: Vec<Vec<f32>>,
    /// For each stratum, the calibration weight of a song of each genre.
    importance_weights: Vec<Vec<f32>>,
    inseparable_genres: Vec<Option<[usize; 2]>>,
}

impl LanguageStrata {
    /// Returns the subset of `rows` whose language is `primary` or has enough songs, and its strata. Returns `None` if
    /// fewer than two languages have enough songs.
    pub fn new(dataset: &LabelledDataset, rows: &[usize], primary: LanguageTag) -> Option<(Vec<usize>, Self)> {
        let languages = dataset.detect_languages(rows);
        let mut song_counts: HashMap<LanguageTag, usize> = HashMap::default();
        languages.iter().flatten().for_each(|&tag| *song_counts.entry(tag).or_default() += 1);
        song_counts.retain(|_, song_count| *song_count >= hyper::MIN_SONGS_PER_LANGUAGE);
        let mut tags: Vec<LanguageTag> = song_counts.keys().copied().collect();
        tags.sort_by_key(|&tag| (tag != primary, std::cmp::Reverse(song_counts[&tag]), tag.code()));
        if tags.len() < 2 || tags[0] != primary {
            return None;
        }
        let find_stratum = |(&row, language)| Some((row, tags.iter().position(|&tag| Some(tag) == language)? as u8));
        let (rows, song_strata): (Vec<usize>, Vec<u8>) = rows.iter().zip(languages).filter_map(find_stratum).unzip();
        let (counts, supports) = measure_strata(dataset, &rows, &song_strata, tags.len());
        let observed_priors = compute_observed_priors(&counts);
        let importance_weights =
            counts.iter().zip(&supports).map(|(counts, support)| compute_importance_weights(counts, support)).collect();
        let mean_support = compute_mean_vector(&supports[1..]);
        let to_logs = |prior: &[f32]| prior.iter().copied().map(libm::logf).collect();
        let target_log_priors = (observed_priors.iter().zip(&supports))
            .map(|(observed, support)| to_logs(&compute_target_prior(observed, support, &mean_support)))
            .collect();
        let inseparable_genres = (observed_priors.iter().zip(&supports))
            .map(|(observed, support)| find_inseparable_genres(observed, support, &mean_support))
            .collect();
        let observed_log_priors = observed_priors.iter().map(|prior| to_logs(prior)).collect();
        Some((
            rows,
            Self { tags, song_strata, observed_log_priors, target_log_priors, importance_weights, inseparable_genres },
        ))
    }

    pub fn is_primary(&self, song_index: usize) -> bool {
        self.song_strata[song_index] == 0
    }

    pub fn get_tag(&self, song_index: usize) -> LanguageTag {
        self.tags[usize::from(self.song_strata[song_index])]
    }

    pub fn get_target_log_prior(&self, song_index: usize) -> &[f32] {
        &self.target_log_priors[usize::from(self.song_strata[song_index])]
    }

    /// Returns the weight with which the genres of each secondary language are balanced.
    pub fn get_importance_weight(&self, song_index: usize, genre: usize) -> f32 {
        self.importance_weights[usize::from(self.song_strata[song_index])][genre]
    }

    /// Appends a one-hot language vector to the dense features of each row.
    pub(super) fn add_indicator_features(&self, rows: &mut [SparseRow], squared_scales: &mut Vec<f32>) {
        for (row, &stratum) in rows.iter_mut().zip(&self.song_strata) {
            let indicators = (0..self.tags.len()).map(|index| f32::from(index == usize::from(stratum)));
            row.dense = row.dense.iter().copied().chain(indicators).collect();
        }
        squared_scales.extend(self.tags.iter().map(|_| hyper::LANGUAGE_INDICATOR_SCALE.powi(2)));
    }

    /// Removes the weights of the indicator features from `ensemble`, and their contribution from its scores.
    pub(super) fn remove_indicator_weights(&self, ensemble: &mut OutOfFoldEnsemble) {
        for (block, svm) in ensemble.mean_svms.iter_mut().enumerate() {
            let bias_index = svm.dense_weights.len() - 1;
            let weights: Vec<_> = svm.dense_weights.drain(bias_index - self.tags.len()..bias_index).collect();
            for (song_index, &stratum) in self.song_strata.iter().enumerate() {
                for scores in [&mut ensemble.scores, &mut ensemble.final_scores] {
                    let block_scores = scores[song_index][block * LANES..].iter_mut();
                    block_scores.zip(weights[usize::from(stratum)]).for_each(|(score, weight)| *score -= weight);
                }
            }
        }
    }
}

/// Returns each genre's weighted song count in each stratum, and each genre's support in it: a value from 0 to 1 that grows
/// with the number of artists.
fn measure_strata(
    dataset: &LabelledDataset,
    rows: &[usize],
    song_strata: &[u8],
    stratum_count: usize,
) -> (Vec<Vec<f32>>, Vec<Vec<f32>>) {
    let groups: Vec<u32> = rows.iter().map(|&row| dataset.groups[row]).collect();
    let mut counts = vec![vec![0.0; dataset.genres.len()]; stratum_count];
    let (mut supports, mut seen_artists) = (counts.clone(), HashSet::default());
    for ((&row, &stratum), group_size) in rows.iter().zip(song_strata).zip(compute_group_sizes_and_ranks(&groups).0) {
        for &(genre, label_weight) in dataset.get_soft_labels(row) {
            let (stratum, genre) = (usize::from(stratum), genre as usize);
            counts[stratum][genre] += label_weight * hyper::get_song_weight(group_size).powi(2);
            if label_weight > 0.5 && seen_artists.insert((stratum, genre, dataset.groups[row])) {
                supports[stratum][genre] += 1.0 / hyper::FULL_SUPPORT_ARTIST_COUNT;
            }
        }
    }
    supports.iter_mut().flatten().for_each(|support| *support = f32::min(*support, 1.0).powi(2));
    (counts, supports)
}

fn compute_observed_priors(counts: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let pooled_prior = normalise_sum(compute_mean_vector(counts).iter().map(|count| count + 1.0));
    let smooth = |counts: &Vec<f32>| {
        normalise_sum(
            counts.iter().zip(&pooled_prior).map(|(count, pooled)| count + hyper::PRIOR_PSEUDO_COUNT * pooled),
        )
    };
    counts.iter().map(smooth).collect()
}

/// Gives each fully supported genre of each language the same total weight. A language with only one such genre cannot
/// show how often the others are confused with it, so its weight is reduced.
fn compute_importance_weights(counts: &[f32], support: &[f32]) -> Vec<f32> {
    let contrast = (support.iter().sum::<f32>() - support.iter().copied().fold(0.0, f32::max)).clamp(0.05, 1.0);
    let compute_weight =
        |(count, support): (&f32, &f32)| hyper::CALIBRATION_CELL_WEIGHT * contrast * support / count.max(1.0);
    counts.iter().zip(support).map(compute_weight).map(|weight| weight.min(hyper::MAX_IMPORTANCE_WEIGHT)).collect()
}

/// Mixes the observed prior with a neutral one, in which the genres that are well supported in this language, or in
/// most languages, are equally probable.
fn compute_target_prior(observed: &[f32], support: &[f32], mean_support: &[f32]) -> Vec<f32> {
    let neutral = normalise_sum(support.iter().zip(mean_support).map(|(own, mean)| own + mean * mean + 0.01));
    let weight = hyper::OBSERVED_PRIOR_WEIGHT;
    let mixture: Vec<f32> =
        observed.iter().zip(neutral).map(|(observed, neutral)| weight * observed + (1.0 - weight) * neutral).collect();
    // The language alone must not give a confident prediction.
    let max_odds = hyper::MAX_TARGET_PRIOR / (1.0 - hyper::MAX_TARGET_PRIOR);
    normalise_sum(mixture.iter().map(|&probability| probability.min(max_odds * (1.0 - probability))))
}

/// Returns a language's dominant genre, and the most common genre that the language lacks artists for. Nothing in the
/// training set shows how to separate them, as for Russian rock and pop if nearly all Russian songs are rock.
fn find_inseparable_genres(observed: &[f32], support: &[f32], mean_support: &[f32]) -> Option<[usize; 2]> {
    let deficits: Vec<f32> = support.iter().zip(mean_support).map(|(own, mean)| mean * (1.0 - own)).collect();
    let (dominant, missing) = (argmax(observed), argmax(&deficits));
    (observed[dominant] >= hyper::MIN_DOMINANT_PRIOR && deficits[missing] > 0.4).then_some([dominant, missing])
}

fn normalise_sum(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let values: Vec<f32> = values.collect();
    let sum: f32 = values.iter().sum();
    values.iter().map(|value| value / sum).collect()
}

fn compute_mean_vector(vectors: &[Vec<f32>]) -> Vec<f32> {
    let mut mean = vec![0.0; vectors[0].len()];
    vectors.iter().for_each(|vector| add_scaled(&mut mean, 1.0 / vectors.len() as f32, vector));
    mean
}

/// Maps the log-odds of the primary language to those of a secondary language.
#[derive(Clone, Serialize, Deserialize)]
pub struct LanguageAdjustment {
    /// A second stacker, shared by the secondary languages.
    affine_map: AffineMap,
    languages: Vec<SecondaryLanguage>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SecondaryLanguage {
    tag: LanguageTag,
    /// The mean of the unadjusted log-odds.
    mean_scores: Vec<f32>,
    log_prior: Vec<f32>,
    /// The result of [`find_inseparable_genres`].
    inseparable_genres: Option<[usize; 2]>,
}

impl LanguageAdjustment {
    /// `log_odds` are out of fold. A song whose weight is 0 is ignored.
    pub(super) fn fit(
        strata: &LanguageStrata,
        log_odds: &ScoreMatrix,
        targets: &[&[LabelWeight]],
        weights: &[f32],
    ) -> Self {
        let genre_count = log_odds.class_count();
        let (mut languages, mut examples) = (Vec::new(), Vec::new());
        for (stratum, &tag) in strata.tags.iter().enumerate().skip(1) {
            let songs = || (0..weights.len()).filter(|&song| usize::from(strata.song_strata[song]) == stratum);
            let total_weight = songs().map(|song| weights[song]).sum::<f32>().max(f32::MIN_POSITIVE);
            let mut mean_scores = vec![0.0; genre_count];
            songs().for_each(|song| add_scaled(&mut mean_scores, weights[song] / total_weight, &log_odds[song]));
            examples.extend(songs().map(|song| RegressionExample {
                scores: log_odds[song].iter().zip(&mean_scores).map(|(score, mean)| score - mean).collect(),
                identity_factor: 0.0,
                affine_factor: 1.0,
                offsets: &strata.observed_log_priors[stratum],
                target: targets[song],
                weight: weights[song],
            }));
            languages.push(SecondaryLanguage {
                tag,
                mean_scores,
                log_prior: strata.target_log_priors[stratum].clone(),
                inseparable_genres: strata.inseparable_genres[stratum],
            });
        }
        let identity = AffineMap { gain: 1.0, matrix: Vec::new(), bias: vec![0.0; genre_count] };
        let tolerance = 1e-3 + 1e-5 * examples.len() as f64;
        let affine_map = fit_softmax_regression(&examples, &identity, hyper::SECONDARY_STACKER_L2, tolerance).0;
        Self { affine_map, languages }
    }

    pub fn has_valid_shape(&self, genre_count: usize) -> bool {
        self.affine_map.has_valid_shape(genre_count)
            && self.languages.iter().all(|entry| [entry.mean_scores.len(), entry.log_prior.len()] == [genre_count; 2])
            && self
                .languages
                .iter()
                .flat_map(|entry| entry.inseparable_genres)
                .flatten()
                .all(|genre| genre < genre_count)
    }

    fn find_language(&self, tag: Option<LanguageTag>) -> Option<&SecondaryLanguage> {
        self.languages.iter().find(|language| Some(language.tag) == tag)
    }

    /// Returns `None` unless `tag` is a secondary language.
    pub fn find_log_prior(&self, tag: Option<LanguageTag>) -> Option<&[f32]> {
        self.find_language(tag).map(|language| language.log_prior.as_slice())
    }

    /// Adjusts `scores` if `tag` is a secondary language.
    pub fn adjust_scores(&self, tag: Option<LanguageTag>, scores: &mut [f32]) {
        let Some(language) = self.find_language(tag) else { return };
        let centred: Vec<f32> = scores.iter().zip(&language.mean_scores).map(|(score, mean)| score - mean).collect();
        self.affine_map.apply(&centred, scores);
        add_scaled(scores, 1.0, &language.log_prior);
    }

    /// Keeps the dominant genre of `tag` from being far more probable than a genre that it cannot be separated from.
    /// Returns the dominant genre, if there is one.
    pub fn limit_log_odds(&self, tag: Option<LanguageTag>, log_odds: &mut [f32]) -> Option<usize> {
        let [dominant, missing] = self.find_language(tag)?.inseparable_genres?;
        log_odds[missing] = log_odds[missing].max(log_odds[dominant] - hyper::MAX_DOMINANT_MARGIN);
        Some(dominant)
    }

    /// Converts the `coefficients` of a weighted sum of adjusted scores to those of the unadjusted scores.
    pub fn backpropagate_coefficients(&self, tag: Option<LanguageTag>, coefficients: &mut [f32]) {
        if self.find_language(tag).is_some() {
            let (AffineMap { gain, matrix, .. }, adjusted) = (&self.affine_map, coefficients.to_vec());
            coefficients.iter_mut().for_each(|coefficient| *coefficient *= gain);
            for (coefficient, row) in coefficients.iter_mut().zip(matrix.chunks_exact(adjusted.len())) {
                *coefficient += dot(row, &adjusted);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::language::Language;

    #[test]
    fn target_prior_caps_a_dominant_genre_and_keeps_the_order() {
        let prior = compute_target_prior(&[0.97, 0.02, 0.01], &[1.0, 0.0, 0.0], &[1.0, 0.9, 0.1]);
        assert!((prior[0] - hyper::MAX_TARGET_PRIOR).abs() < 1e-5 && prior[1] > prior[2], "{prior:?}");
    }

    #[test]
    fn dominant_genre_is_inseparable_only_from_a_common_genre_without_support() {
        let mean_support = [0.8, 0.9, 0.1];
        for (observed, support, expected) in [
            ([0.9, 0.05, 0.05], [1.0, 0.1, 0.0], Some([0, 1])),
            ([0.9, 0.05, 0.05], [1.0, 1.0, 0.0], None),
            ([0.5, 0.05, 0.45], [1.0, 0.1, 1.0], None),
        ] {
            assert_eq!(find_inseparable_genres(&observed, &support, &mean_support), expected);
        }
    }

    #[test]
    fn backpropagated_coefficients_predict_the_change_of_the_adjusted_sum() {
        let tag = LanguageTag::from(Language::ENGLISH);
        let adjustment = LanguageAdjustment {
            affine_map: AffineMap { gain: 0.5, matrix: vec![0.1, 0.7, -0.3, 0.2], bias: vec![1.0, 2.0] },
            languages: vec![SecondaryLanguage {
                tag,
                mean_scores: vec![0.3, 0.1],
                log_prior: vec![-1.0, -0.5],
                inseparable_genres: None,
            }],
        };
        let compute_sum = |mut scores: [f32; 2]| {
            adjustment.adjust_scores(Some(tag), &mut scores);
            dot(&scores, &[1.0, -2.0])
        };
        let mut coefficients = [1.0, -2.0];
        adjustment.backpropagate_coefficients(Some(tag), &mut coefficients);
        let expected = compute_sum([3.0, 5.0]) - compute_sum([0.0, 0.0]);
        assert!((dot(&coefficients, &[3.0, 5.0]) - expected).abs() < 1e-5);
    }
}
