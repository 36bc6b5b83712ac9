//! A trained genre model of any method.

mod calibration;
mod classifier;
mod families;
mod fingerprints;
pub mod format_1;
mod group_stage;
mod prediction;
mod pseudo_groups;
mod sample_weights;
mod storage;
mod summary;
mod train;

use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::linear_model::LanguageAdjustment;
use super::methods::{FittedEstimator, Method, RawPrediction, validate_knn_settings};
use crate::base::store;
use crate::base::store::EmbeddedFile;
use crate::error::Setting;
use crate::features::input_filter;
use crate::metadata::taxonomy::GenreTree;
use crate::text::language::{Language, TextSettings};
use crate::text::language_detection::LanguageTag;
use crate::{Error, Reason, Result};
pub use classifier::Classifier;
pub use families::Families;
pub use prediction::Answer;
pub use summary::{GenreInfo, HoldoutUnit, ValidationMetrics};
pub use train::TrainingSong;

static BUILTIN_MODEL_FILE: &EmbeddedFile<[u8]> = &EmbeddedFile(*include_bytes!("../../../models/genres.model"));
static BUILTIN_MODEL: LazyLock<Model> =
    LazyLock::new(|| store::load_embedded_model(BUILTIN_MODEL_FILE).expect("the built-in model is valid"));

/// A trained model that predicts the genre of lyrics.
///
/// ```
/// let lyrics = std::fs::read_to_string("examples/song.txt")?;
/// let answer = lyricknn::Model::builtin().classify(&lyrics)?;
/// assert_eq!(answer.genre(), "country");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    pub(crate) method: Method,
    pub(crate) k: usize,
    pub(crate) seed: u64,
    pub(crate) genres: Vec<GenreInfo>,
    #[serde(rename = "text")]
    pub(crate) text_settings: TextSettings,
    #[serde(rename = "guard")]
    pub(crate) input_filter: input_filter::InputFilter,
    #[serde(rename = "fitted")]
    pub(crate) estimator: FittedEstimator,
    pub(crate) calibration: calibration::Calibration,
    /// For the secondary languages of a model with balanced languages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) secondary_calibration: Option<calibration::Calibration>,
    /// `None` if there were too few songs for cross-validation.
    #[serde(rename = "figures")]
    pub(crate) validation_metrics: Option<ValidationMetrics>,
    #[serde(rename = "known")]
    pub(crate) training_set: fingerprints::TrainingSetFingerprints,
}

impl Model {
    /// Returns the built-in model, which has 16 genres and is multilingual.
    pub fn builtin() -> &'static Self {
        &BUILTIN_MODEL
    }

    /// Loads a file written by [`Model::save`] or `lyricknn train`.
    ///
    /// # Errors
    /// [`Error::ModelFile`] if the file is truncated, corrupt, of another format or from a newer release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        store::load_model(path.as_ref())
    }

    /// Writes the model to `path` atomically.
    ///
    /// # Errors
    /// [`Error::Input`] if `path` is read-only, or is an existing file that is not a genre model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        store::save_model(self, path.as_ref())
    }

    /// Returns the bytes of the file that [`Model::save`] writes.
    pub fn to_bytes(&self) -> Vec<u8> {
        store::to_bytes(self)
    }

    /// Like [`Model::open`], but reads the model from `bytes`.
    ///
    /// ```
    /// use lyricknn::Model;
    /// let copy = Model::from_bytes(&Model::builtin().to_bytes())?;
    /// assert!(copy.genres().eq(Model::builtin().genres()));
    /// # Ok::<(), lyricknn::Error>(())
    /// ```
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        store::from_bytes(bytes)
    }

    /// Predicts the genre of one song, or returns the reason for abstaining. `lyrics` may be in any lyric format that
    /// the command line reads. For many songs, a [`Classifier`] is faster.
    ///
    /// ```
    /// use lyricknn::{Model, Reason};
    /// assert_eq!(Model::builtin().classify("[Instrumental]").err(), Some(Reason::Instrumental));
    /// ```
    pub fn classify(&self, lyrics: &str) -> Result<Answer<'_>, Reason> {
        self.classifier().classify(lyrics)
    }

    /// Creates a single-threaded classifier that caches word features between songs.
    pub fn classifier(&self) -> Classifier<'_> {
        Classifier::new(self)
    }

    /// Iterates over the genres that the model can predict, in alphabetical order.
    pub fn genres(&self) -> impl Iterator<Item = &str> {
        self.genres.iter().map(|genre| genre.name.as_str())
    }

    /// Iterates over the number of training songs per genre, in the order of [`Model::genres`].
    pub fn song_counts(&self) -> impl Iterator<Item = usize> {
        self.genres.iter().map(|genre| genre.song_count)
    }

    /// Returns the number of neighbours that vote. Only nearest-neighbour methods use it.
    pub fn k(&self) -> usize {
        self.k
    }

    /// Returns the ancestors in the built-in genre tree that contain several of the model's genres.
    pub fn families(&self) -> Families {
        self.build_families(&GenreTree::default())
    }

    pub(crate) fn build_families(&self, genre_tree: &GenreTree) -> Families {
        Families::new(&self.genres().collect::<Vec<_>>(), genre_tree)
    }

    /// Returns the classification method.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Whether the song of `raw_prediction`, or a copy of it, is in the training set.
    pub(crate) fn is_in_training_set(&self, raw_prediction: &RawPrediction) -> bool {
        raw_prediction
            .signature
            .is_some_and(|signature| self.training_set.has_fingerprint(signature.compute_fingerprint()))
    }

    /// Returns the model's primary language, which selects its stemmer and stop words.
    pub fn language(&self) -> Language {
        self.text_settings.language
    }

    /// Returns the languages of a multilingual model, primary language first. It is empty for other models.
    pub fn languages(&self) -> &[LanguageTag] {
        &self.input_filter.accepted_languages
    }

    /// Whether `language` is the primary language or one of [`Model::languages`].
    pub fn covers_language(&self, language: Language) -> bool {
        language == self.language() || self.languages().iter().any(|tag| tag.language() == language)
    }

    /// Makes a multilingual model reject the songs in every other language with [`Reason::OtherLanguage`].
    ///
    /// # Errors
    /// [`Error::Unusable`] if the model does not cover `language`.
    pub fn restrict_language(&mut self, language: Language) -> Result<()> {
        if language == self.language() && self.languages().is_empty() {
            return Ok(());
        }
        if !self.languages().iter().any(|tag| tag.language() == language) {
            let problem = format!("the model does not cover the language {}", language.name());
            return Err(Error::unusable_data(problem, "train a model on songs in that language"));
        }
        self.input_filter.accepted_languages.retain(|tag| tag.language() == language);
        Ok(())
    }

    /// Returns the calibration for songs in `language` and, if that is a secondary language, its log prior.
    pub(crate) fn select_calibration(&self, language: Option<LanguageTag>) -> (&calibration::Calibration, &[f32]) {
        let log_prior = self.get_language_adjustment().and_then(|adjustment| adjustment.find_log_prior(language));
        self.secondary_calibration.as_ref().zip(log_prior).unwrap_or((&self.calibration, &[]))
    }

    fn get_language_adjustment(&self) -> Option<&LanguageAdjustment> {
        self.estimator.get_linear_model()?.language_adjustment.as_ref()
    }

    /// Returns the names of the numeric columns that the model uses as features.
    pub(crate) fn get_numeric_columns(&self) -> &[String] {
        self.estimator.get_linear_model().map_or(&[], |linear_model| &linear_model.dense_features().numeric_columns)
    }

    /// Whether the model uses a base model's scores and embeddings as features.
    pub(crate) fn has_base_model(&self) -> bool {
        self.estimator.get_linear_model().is_some_and(|linear_model| linear_model.dense_features().base_model.is_some())
    }

    /// Overrides `k` and `penalty`, which do not require retraining.
    pub(crate) fn set_vote_parameters(&mut self, k: Option<usize>, penalty: Option<f64>) -> Result<()> {
        if k.is_none() && penalty.is_none() {
            return Ok(());
        }
        let hint = format!("omit {} and {}", Setting("k"), Setting("penalty"));
        let make_no_neighbours_error =
            || Error::unusable_data(format!("the {} method has no neighbours", self.method), hint);
        let neighbour_metadata = self.estimator.get_neighbour_metadata_mut().ok_or_else(make_no_neighbours_error)?;
        self.k = k.unwrap_or(self.k);
        neighbour_metadata.penalty_weight = penalty.unwrap_or(neighbour_metadata.penalty_weight);
        validate_knn_settings(self.k, neighbour_metadata.len(), penalty)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let genres: Vec<&str> = self.genres().collect();
        formatter.debug_struct("Model").field("method", &self.method).field("genres", &genres).finish_non_exhaustive()
    }
}
