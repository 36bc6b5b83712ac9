//! Trains a mood model by each method.

use rayon::prelude::*;

use super::features::{MoodFeatures, WordWeights};
use super::labels::{Mood, MoodDataset};
use super::model::{FittedMoodEstimator, MoodModel};
use super::sentiment_lexicon::Bf16Array;
use super::settings::{MoodBaseModel, MoodMethod, MoodSettings};
use super::{clusters, features};
use crate::base::progress::Progress;
use crate::base::store::StoredArray;
use crate::error::Setting;
use crate::genre::linear_model::LinearModel;
use crate::genre::model::Model;
use crate::ml::binary_classifier::{BinaryClassifier, BinaryTrainingRow};
use crate::ml::dense::{add_scaled, dot};
use crate::{Error, Result};

impl MoodBaseModel {
    pub fn new(mood_model: &'static MoodModel, genre_model: &'static Model) -> Self {
        Self {
            sentiment_lexicon: &mood_model.sentiment_lexicon,
            embedding: genre_model.estimator.get_linear_model().and_then(LinearModel::find_embedding),
        }
    }
}

impl MoodModel {
    pub fn fit(
        songs: &MoodDataset,
        method: MoodMethod,
        settings: &MoodSettings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        match method {
            MoodMethod::Clusters => {
                let (sentiment_lexicon, clusters) = clusters::fit_clusters(songs, settings, progress)?;
                let estimator = FittedMoodEstimator::Clusters(clusters);
                Ok(Self { sentiment_lexicon, estimator, training_hashes: StoredArray::default() })
            }
            MoodMethod::Anchors => {
                let sentiment_lexicon = MoodFeatures::new(songs, settings, progress)?.sentiment_lexicon;
                Self {
                    sentiment_lexicon,
                    estimator: FittedMoodEstimator::Anchors,
                    training_hashes: StoredArray::default(),
                }
                .with_method(method)
            }
            MoodMethod::Supervised => {
                let rows = songs.get_labelled_rows();
                require_both_polarities(songs, &rows)?;
                fit_supervised(&MoodFeatures::new(songs, settings, progress)?, songs, &rows, settings.seed)
            }
        }
    }
}

/// The squared scale of each lexicon score feature.
const SCORE_SQUARED_SCALE: f32 = 0.016;
/// Candidates of (squared norm of the word features, squared norm of the vector features, penalty added to the held-out
/// loss). Labels are few and noisy, so the penalty favours a low weight for single words.
const SCALE_CANDIDATES: [(f32, f32, f64); 3] = [(0.006, 0.003, 0.0), (0.04, 0.02, 3.0), (0.5, 0.1, 3.0)];

/// Fails unless `rows` has a usable positive song and a usable negative song.
pub fn require_both_polarities(songs: &MoodDataset, rows: &[usize]) -> Result<()> {
    let has_polarity = |row: usize, polarity: Mood| {
        songs.moods[row].map(Mood::to_valence) == Some(polarity) && songs.dataset.get_song(row).missing_reason.is_none()
    };
    match Mood::BINARY_CLASSES.into_iter().find(|&polarity| !rows.iter().any(|&row| has_polarity(row, polarity))) {
        Some(polarity) => Err(make_missing_class_error(polarity)),
        None => Ok(()),
    }
}

fn make_missing_class_error(missing_class: Mood) -> Error {
    Error::unusable_data(
        format!("cannot train: there is no {} song with usable words", missing_class.as_str()),
        format!(
            "add songs of both moods by several artists, or use {} anchors, which needs no labels",
            Setting("method")
        ),
    )
}

struct MoodTrainingExample {
    row: usize,
    mood: Mood,
    word_weights: WordWeights,
}

pub fn fit_supervised(features: &MoodFeatures, songs: &MoodDataset, rows: &[usize], seed: u64) -> Result<MoodModel> {
    let weighted_songs = rows.iter().zip(features::compute_word_weights(&features.sentiment_lexicon, songs, rows));
    let examples: Vec<MoodTrainingExample> = weighted_songs
        .filter_map(|(&row, word_weights)| {
            Some(MoodTrainingExample { row, mood: songs.moods[row]?, word_weights: word_weights? })
        })
        .collect();
    let fit_class_pair = |[positive_class, negative_class]: [Mood; 2]| {
        let has_class =
            |example: &MoodTrainingExample, mood: Mood| example.mood == mood || example.mood.to_valence() == mood;
        let selected: Vec<&MoodTrainingExample> = examples
            .iter()
            .filter(|example| has_class(example, positive_class) || has_class(example, negative_class))
            .collect();
        let labels: Vec<u32> = selected.iter().map(|example| has_class(example, positive_class).into()).collect();
        if let Some((missing_class, _)) =
            [(positive_class, 1), (negative_class, 0)].into_iter().find(|(_, label)| !labels.contains(label))
        {
            return Err(make_missing_class_error(missing_class));
        }
        let groups =
            songs.dataset.compute_training_groups(&selected.iter().map(|example| example.row).collect::<Vec<_>>());
        Ok(fit_axis(features, &selected, &labels, &groups, seed))
    };
    let mut axis_scores = vec![fit_class_pair(Mood::BINARY_CLASSES)?];
    if let Ok(happy) = fit_class_pair([Mood::Happy, Mood::Relaxed])
        && let Ok(angry) = fit_class_pair([Mood::Angry, Mood::Sad])
    {
        axis_scores.extend([happy, angry]);
    }
    let mut training_hashes: Vec<u32> =
        examples.iter().map(|example| songs.dataset.fingerprints[example.row]).collect();
    training_hashes.extend(examples.iter().filter_map(|example| songs.dataset.artist_hashes[example.row]));
    training_hashes.sort_unstable();
    training_hashes.dedup();
    Ok(MoodModel {
        sentiment_lexicon: features.sentiment_lexicon.clone(),
        estimator: FittedMoodEstimator::Supervised(axis_scores),
        training_hashes: training_hashes.into(),
    })
}

impl MoodFeatures {
    fn iter_score_columns(&self) -> impl Iterator<Item = &Bf16Array> {
        self.sentiment_lexicon.anchor_scores.iter().chain(&self.sentiment_lexicon.prior_scores)
    }

    /// Adds the word's vector followed by its lexicon scores, scaled by `weight`, to `dense_features`.
    fn add_dense_features(&self, word_row: usize, weight: f32, dense_features: &mut [f32]) {
        let (vector, scores) = dense_features.split_at_mut(self.vectors.dimension());
        if let Some(row) = self.vector_rows[word_row] {
            add_scaled(vector, weight, self.vectors.get_row(row));
        }
        scores
            .iter_mut()
            .zip(self.iter_score_columns())
            .for_each(|(sum, column)| *sum += weight * column.get(word_row));
    }
}

/// Fits a binary classifier and returns each word's log-odds for label 1.
fn fit_axis(
    features: &MoodFeatures,
    examples: &[&MoodTrainingExample],
    labels: &[u32],
    groups: &[u32],
    seed: u64,
) -> Bf16Array {
    let (word_count, dimension) = (features.vector_rows.len(), features.vectors.dimension());
    let (dense_feature_count, example_count) =
        (dimension + features.iter_score_columns().count(), examples.len() as f32);
    let build_row = |example: &&MoodTrainingExample| {
        let mut dense_features = vec![0.0; dense_feature_count];
        example.word_weights.iter().for_each(|&(word_row, weight)| {
            features.add_dense_features(word_row as usize, weight, &mut dense_features)
        });
        let (terms, values) = example.word_weights.iter().copied().unzip();
        BinaryTrainingRow { term_indices: terms, values, dense_values: dense_features }
    };
    let mut rows: Vec<BinaryTrainingRow> = examples.par_iter().with_min_len(256).map(build_row).collect();

    // Centre each word instead of each song, so that the model remains a sum over words.
    let sum_weights = |row: &BinaryTrainingRow| row.values.iter().sum::<f32>();
    let mean_weight_sum = (rows.iter().map(sum_weights).sum::<f32>() / example_count).max(1e-3);
    let mut mean_word = vec![0.0; dense_feature_count];
    rows.iter().for_each(|row| add_scaled(&mut mean_word, 1.0 / (example_count * mean_weight_sum), &row.dense_values));
    let mut variances = vec![1e-12; dense_feature_count];
    for row in &mut rows {
        let weight_sum = sum_weights(row);
        add_scaled(&mut row.dense_values, -weight_sum, &mean_word);
        variances.iter_mut().zip(&row.dense_values).for_each(|(sum, value)| *sum += value * value / example_count);
    }
    let vector_variance: f32 = variances[..dimension].iter().sum();
    let mut word_variance =
        (rows.iter().map(|row| dot(&row.values, &row.values)).sum::<f32>() / example_count).max(1e-12);

    let (mut word_factor, mut classifiers) = (1.0, Vec::new());
    for (word_squared_scale, vector_squared_scale, loss_penalty) in SCALE_CANDIDATES {
        let rescale_factor = (word_squared_scale / word_variance).sqrt();
        rows.iter_mut().flat_map(|row| &mut row.values).for_each(|value| *value *= rescale_factor);
        (word_factor, word_variance) = (word_factor * rescale_factor, word_squared_scale);
        let mut squared_scales = vec![vector_squared_scale / vector_variance; dimension];
        squared_scales.extend(variances[dimension..].iter().map(|variance| SCORE_SQUARED_SCALE / variance));
        let classifier = BinaryClassifier::fit(&rows, labels, groups, word_count, &squared_scales, seed);
        classifiers.push((classifier.loss + loss_penalty, word_factor, classifier));
    }
    let (_, word_factor, classifier) =
        classifiers.iter().min_by(|left, right| left.0.total_cmp(&right.0)).expect("SCALE_CANDIDATES is not empty");

    let shift = classifier.bias / mean_weight_sum - dot(&mean_word, &classifier.dense_weights);
    let mut dense_features = vec![0.0; dense_feature_count];
    let compute_word_score = |word_row: usize| {
        dense_features.fill(0.0);
        features.add_dense_features(word_row, 1.0, &mut dense_features);
        word_factor * classifier.term_weights[word_row] + dot(&dense_features, &classifier.dense_weights) + shift
    };
    (0..word_count).map(compute_word_score).collect()
}
