//! Mood models of format 1, as release 0.1.0 wrote them. These types are frozen: change only their conversions.

use serde::Deserialize;

use super::sentiment_lexicon;
use crate::base::store::{StoredArray, StringArray};
use crate::genre::model::format_1::{InputFilterV1, KeyTableV1, TextSettingsV1};

/// One bfloat16 value per word.
type Bf16ArrayV1 = StoredArray<u16>;

#[derive(Deserialize)]
pub struct MoodModelV1 {
    #[serde(rename = "glossary")]
    pub sentiment_lexicon: SentimentLexiconV1,
    #[serde(rename = "fitted")]
    pub estimator: FittedMoodEstimatorV1,
    #[serde(rename = "known")]
    pub training_hashes: StoredArray<u32>,
}

#[derive(Deserialize)]
pub struct SentimentLexiconV1 {
    #[serde(rename = "text")]
    text_settings: TextSettingsV1,
    negators: StringArray,
    #[serde(rename = "guard")]
    input_filter: Option<InputFilterV1>,
    has_stems: bool,
    table: KeyTableV1,
    #[serde(rename = "rarity")]
    word_weights: Bf16ArrayV1,
    #[serde(rename = "anchors")]
    anchor_scores: Option<Bf16ArrayV1>,
    #[serde(rename = "prior")]
    prior_scores: Vec<Bf16ArrayV1>,
}

#[derive(Deserialize)]
pub enum FittedMoodEstimatorV1 {
    Supervised(Vec<Bf16ArrayV1>),
    Anchors,
    Clusters { sides: Bf16ArrayV1, least_weight: f32, nearest: [Vec<(String, f32)>; 2] },
}

impl From<SentimentLexiconV1> for sentiment_lexicon::SentimentLexicon {
    fn from(old: SentimentLexiconV1) -> Self {
        Self {
            text_settings: old.text_settings.into(),
            negators: old.negators,
            input_filter: old.input_filter.map(Into::into),
            has_stems: old.has_stems,
            table: old.table.into(),
            word_weights: sentiment_lexicon::Bf16Array(old.word_weights),
            anchor_scores: old.anchor_scores.map(sentiment_lexicon::Bf16Array),
            prior_scores: old.prior_scores.into_iter().map(sentiment_lexicon::Bf16Array).collect(),
        }
    }
}
