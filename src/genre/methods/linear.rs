//! The `linear` method: predicts the genre with the highest linear score. `knn` uses the same scores.

use super::predictor::{
    HeldOutPrediction, PredictionBuffers, PredictionQuery, Predictor, RawPrediction, TrainingOutput,
};
use super::{Method, Settings};
use crate::features::embedding::QuantisedEmbedding;
use crate::features::multilingual_embedding::build_multilingual_embedding;
use crate::genre::linear_model;
use crate::genre::linear_model::{DenseFeatures, LinearModel, LinearModelFit, TrainingContext};
use crate::ml::dense::argmax;

pub fn train_linear(context: &TrainingContext, settings: &Settings) -> TrainingOutput<LinearModel> {
    let fit = fit_linear_model(context, settings);
    let held_out = fit.get_calibration_scores();
    let predicted_labels =
        held_out.song_indices.iter().map(|&song_index| argmax(&held_out.log_odds[song_index])).collect();
    build_training_output(fit, predicted_labels)
}

pub fn fit_linear_model(context: &TrainingContext, settings: &Settings) -> LinearModelFit {
    let dense = DenseFeatures {
        base_model: context.base_model.map(|base_model| Box::new(base_model.model.to_base_model())),
        embedding: settings.vectors.as_deref().map(|vectors| match context.languages {
            Some(languages) => {
                build_multilingual_embedding(vectors, context.dataset, context.rows, &languages.song_strata)
            }
            None => QuantisedEmbedding::new(vectors),
        }),
        numeric_columns: settings.numeric_columns.clone(),
    };
    linear_model::fit_linear_model(context, dense)
}

/// `predicted_labels` has one element per song of `fit.get_calibration_scores()`.
pub fn build_training_output(fit: LinearModelFit, predicted_labels: Vec<usize>) -> TrainingOutput<LinearModel> {
    let held_out = fit.get_calibration_scores();
    let to_prediction = |(&song_index, predicted_label): (&usize, usize)| HeldOutPrediction {
        song_index,
        predicted_label,
        scores: held_out.log_odds[song_index].to_vec(),
    };
    TrainingOutput {
        calibration_set: held_out.song_indices.iter().zip(predicted_labels).map(to_prediction).collect(),
        transfer_scores: fit.transfer_scores,
        uses_character_ngrams: fit.word_table.has_char_ngrams(),
        estimator: fit.model,
    }
}

impl Predictor for LinearModel {
    fn predict_scores(
        &self,
        query: &PredictionQuery,
        buffers: &mut PredictionBuffers,
        prediction: &mut RawPrediction,
    ) -> bool {
        let has_known_word = self.predict_scores(
            &query.extractor.terms,
            query.numeric_features,
            &mut buffers.linear,
            &mut prediction.scores,
        );
        self.adjust_scores(prediction.language, &mut prediction.scores);
        has_known_word
    }

    fn get_term_count(&self) -> usize {
        self.count_terms()
    }

    fn matches_method(&self, method: Method, genre_count: usize) -> bool {
        method == Method::Linear && self.has_valid_shape(genre_count)
    }

    fn get_linear_model(&self) -> Option<&LinearModel> {
        Some(self)
    }
}
