//! The `han` method. It trains on all songs except a held-out set of artists, used for early stopping and calibration.

use super::HanEstimator;
use super::train::{HanTrainingData, HanTrainingSettings, train_network};
use crate::error::Setting;
use crate::genre::linear_model::TrainingContext;
use crate::genre::methods::predictor::{
    HeldOutPrediction, PredictionBuffers, PredictionQuery, Predictor, RawPrediction, TrainingOutput,
};
use crate::genre::methods::{Method, Settings};
use crate::ml::dense::argmax;
use crate::ml::folds::StratifiedGroupFolds;
use crate::text::vectors::WordVectors;
use crate::{Error, Result};

/// From this song count, the validation set is 1/10 of the songs instead of 1/5.
const MIN_SONG_COUNT_FOR_TEN_FOLDS: usize = 5000;

pub fn train_han(context: &TrainingContext, settings: &Settings) -> Result<TrainingOutput<HanEstimator>> {
    let labels = context.dataset.get_labels(context.rows);
    let (validation_indices, training_indices) = split_validation_set(context, &labels);
    if validation_indices.is_empty() {
        let hint = format!("give some genre at least two different songs, or use another {}", Setting("method"));
        return Err(Error::unusable_data(
            "cannot train the network: too few songs for the early-stopping validation set",
            hint,
        ));
    }
    let collect_songs = |song_indices: &[usize]| {
        song_indices
            .iter()
            .map(|&song_index| (context.dataset.get_token_ids(context.rows[song_index]), labels[song_index]))
            .collect()
    };
    let (words, genre_count) = (context.dataset.corpus.get_words(), context.dataset.genres.len());
    let data = HanTrainingData {
        words,
        genre_count,
        training_songs: collect_songs(&training_indices),
        validation_songs: collect_songs(&validation_indices),
    };
    let base_vectors = context
        .base_model
        .filter(|_| settings.vectors.is_none())
        .and_then(|base_model| base_model.model.export_word_vectors());
    let settings = HanTrainingSettings {
        variant: settings.variant,
        seed: context.seed,
        max_epochs: settings.epochs,
        vectors: settings.vectors.as_deref().or(base_vectors.as_ref()),
        checkpoint_path: settings.checkpoint_path.as_deref(),
    };
    let (estimator, scores) = train_network(&data, &settings, context.progress)?;
    let to_prediction = |(song_index, scores): (usize, Vec<f32>)| HeldOutPrediction {
        song_index,
        predicted_label: argmax(&scores),
        scores,
    };
    Ok(TrainingOutput::new(estimator, validation_indices.into_iter().zip(scores).map(to_prediction).collect()))
}

/// Returns the indices of the validation songs and of the training songs.
fn split_validation_set(context: &TrainingContext, labels: &[u32]) -> (Vec<usize>, Vec<usize>) {
    let folds = StratifiedGroupFolds::new(
        labels,
        context.groups,
        if labels.len() < MIN_SONG_COUNT_FOR_TEN_FOLDS { 5 } else { 10 },
        context.seed,
    );
    let partition_by_fold = |fold: usize| {
        (0..labels.len())
            .partition(|&song_index| folds.fold_indices[song_index] == fold && folds.can_hold_out[song_index])
    };
    // In a very small dataset, a fold may contain only single-song genres, which cannot be held out.
    (0..5)
        .map(partition_by_fold)
        .find(|(validation_indices, _): &(Vec<usize>, _)| !validation_indices.is_empty())
        .unwrap_or_default()
}

impl Predictor for HanEstimator {
    fn predict_scores(
        &self,
        query: &PredictionQuery,
        buffers: &mut PredictionBuffers,
        prediction: &mut RawPrediction,
    ) -> bool {
        self.compute_scores(
            &query.extractor.lexicon,
            &query.extractor.token_ids,
            buffers.han.get_or_insert_default(),
            &mut prediction.scores,
        )
    }

    fn get_term_count(&self) -> usize {
        self.get_word_count()
    }

    fn matches_method(&self, method: Method, genre_count: usize) -> bool {
        method == Method::Han && self.has_valid_shape(genre_count)
    }

    fn export_word_vectors(&self) -> Option<WordVectors> {
        Some(self.to_vectors())
    }
}
