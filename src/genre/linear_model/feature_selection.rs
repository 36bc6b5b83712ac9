//! Model selection: chooses the features and their scales by cross-validation on a sample of the songs.

use rayon::prelude::*;

use super::design_matrix::DesignMatrix;
use super::hyperparameters as hyper;
use super::hyperparameters::{
    MAX_ENGLISH_SONGS_FOR_NGRAMS, MAX_SELECTION_GENRES, MAX_SELECTION_SONGS, MIN_RELATIVE_LIKELIHOOD,
    NUMERIC_COLUMN_SCALES, SELECTION_FOLD_COUNT, TRANSFER_CANDIDATES,
};
use super::model::{DenseFeatureKind, DenseFeatures};
use super::training_context::{FeatureGroup, TrainingContext};
use crate::features::word_feature_table::WordFeatureTable;
use crate::ml::dense::LabelWeight;
use crate::ml::folds;
use crate::ml::folds::StratifiedGroupFolds;
use crate::ml::out_of_fold::OutOfFoldEnsemble;
use crate::ml::stacker::Stacker;
use crate::ml::svm::{InitialWeight, SvmProblem};
use crate::text::language::Language;

/// The norm of each kind of dense feature, relative to a term vector of unit norm.
#[derive(Clone, Copy)]
pub struct FeatureScales {
    style: f32,
    embedding: f32,
    base_model_scores: f32,
    numeric_columns: f32,
    /// The initial weight of a base model's genre score in the SVM of each label that it contains.
    matched_genre_weight: f32,
    log_prior: f64,
}

/// The result of feature selection.
pub struct SelectedFeatures {
    pub dense: DenseFeatures,
    pub word_table: WordFeatureTable,
    /// The squared scale of each dense feature.
    pub squared_scales: Vec<f32>,
    pub initial_weights: Vec<InitialWeight>,
}

/// Drops the base model unless it reduces the cross-validated loss, and adds character n-grams if they do.
pub fn select_features(context: &TrainingContext, dense: DenseFeatures) -> SelectedFeatures {
    let base_model = context.base_model.filter(|_| dense.base_model.is_some());
    let text_settings = context.dataset.text_settings.with_base_settings(base_model.map(|base| base.text_settings));
    let mut word_table = WordFeatureTable::new(context.dataset.corpus.get_words(), &text_settings);
    let matched_genres = base_model.map_or(&[][..], |base| base.matched_genres);
    let has_matched_genre = matched_genres.iter().any(Option::is_some);
    let candidates = FeatureScales::list_candidates(&dense.get_layout(), context.rows.len(), has_matched_genre);
    let may_use_ngrams = context.languages.is_none()
        && !context.excluded_groups.contains(&FeatureGroup::Characters)
        && (text_settings.language != Language::ENGLISH
            || base_model.is_none() && context.rows.len() <= MAX_ENGLISH_SONGS_FOR_NGRAMS);
    let mut scales = candidates[0];
    if candidates.len() > 1 || may_use_ngrams {
        let sample = SelectionSample::new(context);
        let mut losses = sample.compute_losses(context, &dense, &word_table, &candidates);
        if may_use_ngrams {
            word_table.add_char_ngrams(context.dataset.corpus.get_words());
            let ngram_losses = sample.compute_losses(context, &dense, &word_table, &candidates);
            if find_min_loss(&ngram_losses) < find_min_loss(&losses) {
                losses = ngram_losses;
            } else {
                word_table.clear_char_ngrams();
            }
        }
        scales = FeatureScales::compute_posterior_mean(&candidates, &losses);
    }
    if dense.base_model.is_some() && scales.embedding == 0.0 && scales.base_model_scores == 0.0 {
        return select_features(context, DenseFeatures { base_model: None, ..dense });
    }
    SelectedFeatures {
        squared_scales: scales.compute_squared_scales(&dense.get_layout()),
        initial_weights: scales.list_initial_weights(&dense, matched_genres),
        dense,
        word_table,
    }
}

fn find_min_loss(losses: &[f64]) -> f64 {
    losses.iter().copied().fold(f64::INFINITY, f64::min)
}

impl FeatureScales {
    fn list_candidates(layout: &[(DenseFeatureKind, usize)], song_count: usize, has_matched_genre: bool) -> Vec<Self> {
        let has_kind = |requested_kind: DenseFeatureKind| layout.iter().any(|&(kind, _)| kind == requested_kind);
        let mut transfer_candidates = if has_kind(DenseFeatureKind::BaseModelScores) {
            TRANSFER_CANDIDATES.to_vec()
        } else {
            vec![(hyper::EMBEDDING_SCALE, 0.0, 0.0, 0.0)]
        };
        transfer_candidates.retain(|&(_, _, matched_genre_weight, _)| has_matched_genre || matched_genre_weight == 0.0);
        let numeric_scales: &[f32] =
            if has_kind(DenseFeatureKind::NumericColumns) { &NUMERIC_COLUMN_SCALES } else { &[0.0] };
        let (style, mut candidates) = (hyper::get_style_scale(song_count), Vec::new());
        for (embedding, base_model_scores, matched_genre_weight, log_prior) in transfer_candidates {
            for &numeric_columns in numeric_scales {
                candidates.push(Self {
                    style,
                    embedding,
                    base_model_scores,
                    numeric_columns,
                    matched_genre_weight,
                    log_prior,
                });
            }
        }
        candidates
    }

    /// Returns the mean of `candidates`, weighted by posterior probability. On small datasets it has lower variance
    /// than the single best candidate.
    fn compute_posterior_mean(candidates: &[Self], losses: &[f64]) -> Self {
        let costs: Vec<f64> = candidates.iter().zip(losses).map(|(scales, loss)| loss - scales.log_prior).collect();
        let likelihoods = costs.iter().map(|cost| libm::exp(find_min_loss(&costs) - cost));
        let (mut sum, mut total_weight) = (
            Self {
                embedding: 0.0,
                base_model_scores: 0.0,
                numeric_columns: 0.0,
                matched_genre_weight: 0.0,
                ..candidates[0]
            },
            0.0,
        );
        for (scales, weight) in
            candidates.iter().zip(likelihoods).filter(|&(_, likelihood)| likelihood >= MIN_RELATIVE_LIKELIHOOD)
        {
            sum.embedding += scales.embedding * weight as f32;
            sum.base_model_scores += scales.base_model_scores * weight as f32;
            sum.numeric_columns += scales.numeric_columns * weight as f32;
            sum.matched_genre_weight += scales.matched_genre_weight * weight as f32;
            total_weight += weight as f32;
        }
        Self {
            embedding: sum.embedding / total_weight,
            base_model_scores: sum.base_model_scores / total_weight,
            numeric_columns: sum.numeric_columns / total_weight,
            matched_genre_weight: sum.matched_genre_weight / total_weight,
            ..sum
        }
    }

    /// Starts each class from its matched genre's score, minus the mean of that over all classes.
    fn list_initial_weights(self, dense: &DenseFeatures, matched_genres: &[Option<usize>]) -> Vec<InitialWeight> {
        let base_scores = dense.find_feature_range(DenseFeatureKind::BaseModelScores).unwrap_or_default();
        let mut weights = Vec::new();
        for (base_genre, dense_feature) in base_scores.enumerate() {
            let is_matched = || matched_genres.iter().map(|&genre| f32::from(genre == Some(base_genre)));
            let mean = is_matched().sum::<f32>() / matched_genres.len() as f32;
            weights.extend(is_matched().enumerate().map(|(class, indicator)| InitialWeight {
                dense_feature,
                class,
                value: self.matched_genre_weight * (indicator - mean),
            }));
        }
        weights
    }

    fn compute_squared_scales(self, layout: &[(DenseFeatureKind, usize)]) -> Vec<f32> {
        let mut squared_scales = Vec::new();
        for &(kind, width) in layout {
            let norm = match kind {
                DenseFeatureKind::Style => self.style,
                DenseFeatureKind::Embedding => self.embedding,
                DenseFeatureKind::BaseModelScores => self.base_model_scores,
                DenseFeatureKind::NumericColumns => self.numeric_columns,
            };
            squared_scales.extend(std::iter::repeat_n(norm * norm / width as f32, width));
        }
        squared_scales
    }
}

/// A bounded sample of songs from the largest genres, so that the cost of selection does not depend on the dataset
/// size.
struct SelectionSample {
    rows: Vec<usize>,
    /// Primary genres only, renumbered by descending song count.
    targets: Vec<[LabelWeight; 1]>,
    weights: Vec<f32>,
    /// The dataset's index of each renumbered genre.
    genres: Vec<u32>,
    folds: StratifiedGroupFolds,
}

impl SelectionSample {
    fn new(context: &TrainingContext) -> Self {
        let (labels, song_counts) = (context.get_labels(), context.dataset.count_songs_by_genre(context.rows));
        let mut largest_genres: Vec<u32> = (0..context.count_genres() as u32).collect();
        largest_genres.sort_by_key(|&genre| std::cmp::Reverse(song_counts[genre as usize]));
        largest_genres.truncate(MAX_SELECTION_GENRES);
        let with_genre_rank = |song_index: usize| {
            Some((song_index, largest_genres.iter().position(|&genre| genre == labels[song_index])? as u32))
        };
        let eligible: Vec<(usize, u32)> = (0..labels.len()).filter_map(with_genre_rank).collect();
        let (song_indices, labels): (Vec<usize>, Vec<u32>) =
            folds::sample_evenly(eligible.len(), MAX_SELECTION_SONGS).map(|index| eligible[index]).unzip();

        let groups: Vec<u32> = song_indices.iter().map(|&song_index| context.training_groups[song_index]).collect();
        Self {
            rows: song_indices.iter().map(|&song_index| context.rows[song_index]).collect(),
            targets: labels.iter().map(|&label| [(label, 1.0)]).collect(),
            weights: folds::compute_group_sizes_and_ranks(&groups).0.into_iter().map(hyper::get_song_weight).collect(),

            folds: StratifiedGroupFolds::new(&labels, &groups, SELECTION_FOLD_COUNT, context.seed),
            genres: largest_genres,
        }
    }

    /// Each candidate's out-of-fold loss.
    fn compute_losses(
        &self,
        context: &TrainingContext,
        dense: &DenseFeatures,
        word_table: &WordFeatureTable,
        candidates: &[FeatureScales],
    ) -> Vec<f64> {
        let design_matrix =
            DesignMatrix::new(&TrainingContext { rows: &self.rows, languages: None, ..*context }, dense, word_table);
        let targets: Vec<&[LabelWeight]> = self.targets.iter().map(|target| target.as_slice()).collect();
        let held_out_weights: Vec<f32> = self
            .weights
            .iter()
            .zip(&self.folds.can_hold_out)
            .map(|(weight, &can_hold_out)| weight * f32::from(can_hold_out))
            .collect();
        let matched_genres: Vec<Option<usize>> =
            self.genres.iter().map(|&genre| context.base_model?.matched_genres[genre as usize]).collect();
        let compute_loss = |scales: &FeatureScales| {
            let problem = SvmProblem {
                rows: &design_matrix.rows,
                targets: &targets,
                sample_weights: &self.weights,
                term_count: design_matrix.table.len(),
                class_count: self.genres.len(),
                strata: &[],
                initial_weights: &scales.list_initial_weights(dense, &matched_genres),
                squared_scales: &scales.compute_squared_scales(&dense.get_layout()),
                uses_log_count_ratios: !context.excluded_groups.contains(&FeatureGroup::BayesWeights),
            };
            Stacker::fit(
                &OutOfFoldEnsemble::fit(&problem, &self.folds, context.seed, &()).scores,
                &targets,
                &held_out_weights,
            )
            .loss
        };
        candidates.par_iter().map(compute_loss).collect()
    }
}
