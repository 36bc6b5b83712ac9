//! Mood training settings, and the default method and model source that follow from them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::sentiment_lexicon::SentimentLexicon;
use crate::features::embedding::QuantisedEmbedding;
use crate::text::language::Language;
use crate::text::vectors::WordVectors;

#[derive(
    Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage, Serialize, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum MoodMethod {
    /// A linear model over words, word vectors and the anchor score, trained on labels
    #[strum(to_string = "supervised", serialize = "default", serialize = "linear")]
    Supervised,
    /// The axis between positive and negative anchor words; needs no labels
    Anchors,
    /// Two clusters of words, as in the Mood-Tunes study; needs no labels, and its accuracy is at chance level
    Clusters,
}

impl MoodMethod {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for MoodMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// An empty word list selects the default list.
pub struct MoodSettings {
    pub positive_anchors: Vec<String>,
    pub negative_anchors: Vec<String>,
    pub negators: Vec<String>,
    pub vectors: Option<WordVectors>,
    /// If `None`, detected from the songs or from `vectors`.
    pub language: Option<Language>,
    /// Used only if the songs are in its language and `vectors` is `None`.
    pub base_model: Option<MoodBaseModel>,
    pub seed: u64,
}

/// The number of most frequent words used to detect the language of word vectors.
const LANGUAGE_DETECTION_WORD_COUNT: usize = 200;

/// How the model is obtained when the input songs have no labels.
#[derive(Clone, Copy, PartialEq)]
pub enum MoodModelSource {
    Builtin,
    /// Built from the anchors and word vectors in the settings, without any songs.
    Vectors(Language),
    /// Trained on the text of the input songs.
    Songs,
}

impl MoodSettings {
    /// The default for prediction and evaluation. Custom anchors define a different axis, to which mood labels do not
    /// apply.
    pub fn get_default_method(&self) -> MoodMethod {
        if self.positive_anchors.is_empty() { MoodMethod::Supervised } else { MoodMethod::Anchors }
    }

    /// Whether the built-in model satisfies these settings without retraining.
    pub fn is_builtin_compatible(&self) -> bool {
        self.positive_anchors.is_empty()
            && self.negators.is_empty()
            && self.vectors.is_none()
            && self.get_base_model_language().is_some()
    }

    pub fn select_model_source(&self, method: MoodMethod) -> MoodModelSource {
        match (method, &self.vectors) {
            (MoodMethod::Supervised, _) => MoodModelSource::Builtin,
            (MoodMethod::Clusters, _) => MoodModelSource::Songs,
            (MoodMethod::Anchors, _) if self.is_builtin_compatible() => MoodModelSource::Builtin,
            (MoodMethod::Anchors, None) => {
                self.get_base_model_language().map_or(MoodModelSource::Songs, MoodModelSource::Vectors)
            }
            (MoodMethod::Anchors, Some(vectors)) => {
                let frequent_words: Vec<&str> = vectors.words().iter().take(LANGUAGE_DETECTION_WORD_COUNT).collect();
                MoodModelSource::Vectors(
                    self.language.unwrap_or_else(|| Language::from_text(&frequent_words.join(" "))),
                )
            }
        }
    }

    /// Returns `None` if there is no base model, or if `language` differs from the base model's.
    fn get_base_model_language(&self) -> Option<Language> {
        let base_language = self.base_model?.get_language();
        self.language.is_none_or(|requested| requested == base_language).then_some(base_language)
    }
}

/// Up to this many tokens, word vectors are trained on one thread, which makes them reproducible.
pub const MAX_SINGLE_THREAD_TOKEN_COUNT: usize = 2_000_000;

/// The label-independent parts of the built-in models, for transfer learning.
#[derive(Clone, Copy)]
pub struct MoodBaseModel {
    pub(super) sentiment_lexicon: &'static SentimentLexicon,
    pub(super) embedding: Option<&'static QuantisedEmbedding>,
}

impl MoodBaseModel {
    pub fn get_language(self) -> Language {
        self.sentiment_lexicon.text_settings.language
    }
}

pub fn select_thread_count(token_count: usize) -> usize {
    if token_count <= MAX_SINGLE_THREAD_TOKEN_COUNT { 1 } else { rayon::current_num_threads() }
}
