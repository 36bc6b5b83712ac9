//! The vocabulary of a mood model, with the per-word values that do not depend on labels.

use serde::{Deserialize, Serialize};

use crate::base::store::{StoredArray, StringArray};
use crate::features::input_filter::InputFilter;
use crate::features::key_table::KeyTable;
use crate::ml::dense::approximate_ln;
use crate::text::language::TextSettings;

#[derive(Clone, Serialize, Deserialize)]
pub struct SentimentLexicon {
    #[serde(rename = "text")]
    pub text_settings: TextSettings,
    /// Sorted for binary search.
    pub negators: StringArray,
    /// `None` if the model was built without songs.
    #[serde(rename = "guard")]
    pub input_filter: Option<InputFilter>,
    /// Whether the keys of `table` are stems of content words instead of whole words.
    pub has_stems: bool,
    pub table: KeyTable,
    /// An IDF-like weight for each word.
    #[serde(rename = "rarity")]
    pub word_weights: Bf16Array,
    #[serde(rename = "anchors")]
    pub anchor_scores: Option<Bf16Array>,
    /// Valence and arousal for English; empty for other languages.
    #[serde(rename = "prior")]
    pub prior_scores: Vec<Bf16Array>,
}

impl SentimentLexicon {
    pub fn has_valid_shape(&self) -> bool {
        let mut columns = self.prior_scores.iter().chain(&self.anchor_scores).chain([&self.word_weights]);
        self.table.has_valid_shape()
            && self.input_filter.as_ref().is_none_or(InputFilter::has_valid_shape)
            && columns.all(|column| column.len() == self.table.len())
    }
}

/// One bfloat16 value (the upper 16 bits of an `f32`) per word.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bf16Array(pub(super) StoredArray<u16>);

impl Bf16Array {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns 0 if `row` is out of range, as it is for an unknown word.
    pub fn get(&self, row: usize) -> f32 {
        self.0.get(row).map_or(0.0, |&bits| f32::from_bits(u32::from(bits) << 16))
    }

    pub fn to_vec(&self) -> Vec<f32> {
        (0..self.len()).map(|row| self.get(row)).collect()
    }
}

impl FromIterator<f32> for Bf16Array {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        Self(values.into_iter().map(|value| (value.to_bits().saturating_add(0x8000) >> 16) as u16).collect())
    }
}

/// Returns the IDF-like weight of the word at frequency `rank`.
pub fn compute_rank_weight(rank: usize) -> f32 {
    approximate_ln(1.1 + rank as f32 / 25.0).sqrt()
}
