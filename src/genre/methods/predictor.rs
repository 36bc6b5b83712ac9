//! The `Predictor` interface that all methods share, with its inputs and outputs.

use super::knn::{NearestNeighbour, NeighbourMetadata};
use super::{Method, han, knn};
use crate::dataset::duplicates::MinHash;
use crate::features::bag_of_words::BagBuffers;
use crate::features::embedding::EmbeddingLookup;
use crate::features::extractor::FeatureExtractor;
use crate::genre::linear_model;
use crate::genre::linear_model::LinearModel;
use crate::ml::dense::argmax;
use crate::ml::out_of_fold::ScoreMatrix;
use crate::text::language::TextSettings;
use crate::text::language_detection::LanguageTag;
use crate::text::vectors::WordVectors;

pub trait Predictor: Sync {
    /// Writes the scores and any neighbours to `prediction`, whose `scores` must have one element per genre. Returns
    /// whether any of the song's words is in the vocabulary.
    fn predict_scores(
        &self,
        query: &PredictionQuery,
        buffers: &mut PredictionBuffers,
        prediction: &mut RawPrediction,
    ) -> bool;

    /// Returns the vocabulary size, including any stems and bigrams.
    fn get_term_count(&self) -> usize;

    /// Returns whether this estimator belongs to `method` and has valid shapes for `genre_count`, so that prediction
    /// cannot index out of bounds.
    fn matches_method(&self, method: Method, genre_count: usize) -> bool;

    fn get_linear_model(&self) -> Option<&LinearModel> {
        None
    }

    /// Returns the metadata of the indexed training songs, or `None` if the method uses no neighbours.
    fn get_neighbour_metadata(&self) -> Option<&NeighbourMetadata> {
        None
    }

    fn export_word_vectors(&self) -> Option<WordVectors> {
        Some(self.get_linear_model()?.find_embedding()?.to_vectors())
    }
}

/// The input of [`Predictor::predict_scores`] for one song.
pub struct PredictionQuery<'a> {
    pub cleaned_text: &'a str,
    /// Holds the features extracted from `cleaned_text`.
    pub extractor: &'a FeatureExtractor,
    pub numeric_features: &'a [f32],
    pub text_settings: &'a TextSettings,
    /// The number of neighbours that vote.
    pub k: usize,
    /// The number of neighbours to search for; at least `k`.
    pub search_count: usize,
}

/// The output of a method for one song, before calibration.
#[derive(Clone, Default)]
pub struct RawPrediction {
    /// One score per genre; higher means more probable. For `classic` and `cosine`, vote fractions.
    pub scores: Vec<f32>,
    /// Sorted by ascending distance; empty if the method uses no neighbours.
    pub neighbours: Vec<NearestNeighbour>,
    pub word_count: u32,
    /// The confidence discount for short text: 0 for a full-length song, near 1 for a few words.
    pub short_text_discount: f32,
    /// The MinHash signature, which identifies near-duplicates.
    pub signature: Option<MinHash>,
    /// The detected language, which is set before the method runs.
    pub language: Option<LanguageTag>,
}

impl RawPrediction {
    pub fn with_genre_count(genre_count: usize) -> Self {
        Self { scores: vec![0.0; genre_count], ..Self::default() }
    }

    /// Returns the majority genre of the `k` nearest neighbours, or the argmax of `scores` if there are no neighbours.
    pub fn predict_label(&self, k: usize) -> usize {
        if self.neighbours.is_empty() {
            argmax(&self.scores)
        } else {
            knn::find_majority_genre(&self.neighbours[..k.min(self.neighbours.len())])
        }
    }
}

/// Reusable buffers for one thread and one model.
#[derive(Default)]
pub struct PredictionBuffers {
    pub linear: linear_model::ScoringBuffers,
    pub query_point: knn::QueryPoint,
    pub lsa_buffers: (EmbeddingLookup, Vec<f32>),
    pub bag_extractor: BagBuffers,
    pub han: Option<Box<han::HanBuffers>>,
    pub dot_products: Vec<f32>,
}

/// The result of training one method.
pub struct TrainingOutput<Estimator> {
    pub estimator: Estimator,
    pub calibration_set: Vec<HeldOutPrediction>,
    /// Out-of-fold scores of every song, if the model can be a base model for transfer learning.
    pub transfer_scores: Option<ScoreMatrix>,
    pub uses_character_ngrams: bool,
}

impl<Estimator> TrainingOutput<Estimator> {
    pub fn new(estimator: Estimator, calibration_set: Vec<HeldOutPrediction>) -> Self {
        Self { estimator, calibration_set, transfer_scores: None, uses_character_ngrams: false }
    }

    pub fn map<Wrapped>(self, wrap: impl FnOnce(Estimator) -> Wrapped) -> TrainingOutput<Wrapped> {
        let Self { estimator, calibration_set, transfer_scores, uses_character_ngrams } = self;
        TrainingOutput { estimator: wrap(estimator), calibration_set, transfer_scores, uses_character_ngrams }
    }
}

/// The prediction for a training song by a model that was trained on neither the song nor its artist.
pub struct HeldOutPrediction {
    pub song_index: usize,
    pub predicted_label: usize,
    pub scores: Vec<f32>,
}
