//! A trained mood model: a sentiment lexicon, and one or three scores per word.

use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::clusters::{MoodClusters, NearestStems};
use super::format_1;
use super::labels::MoodDataset;
use super::sentiment_lexicon::{Bf16Array, SentimentLexicon};
use super::settings::MoodMethod;
use crate::base::store;
use crate::base::store::{EmbeddedFile, StoredArray, StoredModel};
use crate::dataset::{LabelledDataset, TrainingSetMembership};
use crate::error::Setting;
use crate::text::language::Language;
use crate::{Error, Result};

static BUILTIN_MODEL_BYTES: &EmbeddedFile<[u8]> = &EmbeddedFile(*include_bytes!("../../models/mood.model"));
static BUILTIN_MODEL: LazyLock<MoodModel> =
    LazyLock::new(|| store::load_embedded_model(BUILTIN_MODEL_BYTES).expect("the built-in mood model is valid"));

/// The axes are valence, happy versus relaxed, and angry versus sad.
pub const MOOD_AXIS_COUNT: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct MoodModel {
    #[serde(rename = "glossary")]
    pub(super) sentiment_lexicon: SentimentLexicon,
    #[serde(rename = "fitted")]
    pub(super) estimator: FittedMoodEstimator,
    /// The sorted fingerprints of the labelled training songs and hashes of their artists.
    #[serde(rename = "known")]
    pub(super) training_hashes: StoredArray<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum FittedMoodEstimator {
    /// Per-word log-odds of positive; with four moods, also of happy versus relaxed and of angry versus sad.
    Supervised(Vec<Bf16Array>),
    Anchors,
    Clusters(MoodClusters),
}

impl MoodModel {
    pub fn builtin() -> &'static Self {
        &BUILTIN_MODEL
    }

    pub fn open(path: &Path) -> Result<Self> {
        store::load_model(path)
    }

    pub fn get_method(&self) -> MoodMethod {
        match self.estimator {
            FittedMoodEstimator::Supervised(_) => MoodMethod::Supervised,
            FittedMoodEstimator::Anchors => MoodMethod::Anchors,
            FittedMoodEstimator::Clusters(_) => MoodMethod::Clusters,
        }
    }

    /// Switches to `method`. The only possible change is to `Anchors`, for a model that has anchor scores.
    pub fn with_method(self, method: MoodMethod) -> Result<Self> {
        let trained_method = self.get_method();
        match method {
            MoodMethod::Anchors if self.sentiment_lexicon.anchor_scores.is_some() => {
                Ok(Self { estimator: FittedMoodEstimator::Anchors, training_hashes: StoredArray::default(), ..self })
            }
            MoodMethod::Anchors if trained_method != MoodMethod::Clusters => Err(Error::unusable_data(
                "the built-in anchor words are English, and too few of them have a word vector",
                format!("pass custom anchors with {} and {}", Setting("positive"), Setting("negative")),
            )),
            _ if method == trained_method => Ok(self),
            _ => Err(Error::unusable_data(
                format!("this model was trained with the {trained_method} method, so it cannot use {method}"),
                format!("omit {}, or train another model", Setting("method")),
            )),
        }
    }

    /// Fails unless the model predicts happy, relaxed, sad and angry.
    pub fn require_four_classes(&self) -> Result<()> {
        match &self.estimator {
            FittedMoodEstimator::Supervised(columns) if columns.len() == MOOD_AXIS_COUNT => Ok(()),
            _ => Err(Error::unusable_data(
                format!("this {} model predicts only positive and negative", self.get_method()),
                format!(
                    "omit {}, or use a supervised model trained on songs labelled happy, relaxed, sad and angry",
                    Setting("four")
                ),
            )),
        }
    }

    pub fn get_language(&self) -> Language {
        self.sentiment_lexicon.text_settings.language
    }

    pub fn get_word_count(&self) -> usize {
        self.sentiment_lexicon.table.len()
    }

    /// The stems nearest to the positive and the negative centre, with their cosines; for `clusters` only.
    pub fn get_nearest_stems(&self) -> Option<&NearestStems> {
        match &self.estimator {
            FittedMoodEstimator::Clusters(clusters) => Some(&clusters.nearest_stems),
            _ => None,
        }
    }

    /// Counts the labelled songs in `songs` that are in the training set.
    pub fn count_training_songs(&self, songs: &MoodDataset) -> usize {
        songs.get_labelled_rows().into_iter().filter(|&row| self.has_song(&songs.dataset, row)).count()
    }

    /// Returns the per-word scores of each axis, valence first.
    pub(super) fn get_axis_scores(&self) -> &[Bf16Array] {
        match &self.estimator {
            FittedMoodEstimator::Supervised(columns) => columns,
            FittedMoodEstimator::Anchors => self.sentiment_lexicon.anchor_scores.as_slice(),
            FittedMoodEstimator::Clusters(clusters) => std::slice::from_ref(&clusters.polarities),
        }
    }
}

impl From<format_1::MoodModelV1> for MoodModel {
    fn from(old: format_1::MoodModelV1) -> Self {
        let estimator = match old.estimator {
            format_1::FittedMoodEstimatorV1::Supervised(columns) => {
                FittedMoodEstimator::Supervised(columns.into_iter().map(Bf16Array).collect())
            }
            format_1::FittedMoodEstimatorV1::Anchors => FittedMoodEstimator::Anchors,
            format_1::FittedMoodEstimatorV1::Clusters {
                sides: polarities,
                least_weight: min_term_weight,
                nearest: nearest_stems,
            } => FittedMoodEstimator::Clusters(MoodClusters {
                polarities: Bf16Array(polarities),
                min_term_weight,
                nearest_stems,
            }),
        };
        Self { sentiment_lexicon: old.sentiment_lexicon.into(), estimator, training_hashes: old.training_hashes }
    }
}

impl TrainingSetMembership for MoodModel {
    fn has_song(&self, dataset: &LabelledDataset, row: usize) -> bool {
        self.training_hashes.binary_search(&dataset.fingerprints[row]).is_ok()
    }

    fn has_artist(&self, dataset: &LabelledDataset, row: usize) -> bool {
        dataset.artist_hashes[row].is_some_and(|artist| self.training_hashes.binary_search(&artist).is_ok())
    }
}

impl StoredModel for MoodModel {
    const KIND: &'static str = "mood model";
    const CREATE_COMMAND: &'static str = "lyricknn mood train";

    fn has_valid_shape(&self) -> bool {
        self.sentiment_lexicon.has_valid_shape()
            && [1, MOOD_AXIS_COUNT].contains(&self.get_axis_scores().len())
            && self.get_axis_scores().iter().all(|column| column.len() == self.get_word_count())
    }

    fn from_format_1(metadata: &[u8]) -> Option<serde_json::Result<Self>> {
        Some(serde_json::from_slice::<format_1::MoodModelV1>(metadata).map(Self::from))
    }
}
