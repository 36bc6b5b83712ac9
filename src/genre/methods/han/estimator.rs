//! A trained network: its stored weights, its scores and its attention.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Variant;
use super::matrix::HIDDEN_SIZE;
use super::network::{HanNetwork, NetworkWeights, PassBuffers};
use super::sequences::{SegmentedSong, iter_ranges};
use crate::base::store::{StoredArray, StringArray};
use crate::text::lexicon::{Lexicon, WordCache};
use crate::text::vectors::WordVectors;

/// The embedding row of out-of-vocabulary words. The vocabulary's rows follow it.
pub const UNKNOWN_WORD_ROW: u32 = 0;

/// A trained network.
#[derive(Clone, Serialize, Deserialize)]
pub struct HanEstimator {
    pub(crate) variant: Variant,
    #[serde(rename = "genres")]
    pub(crate) genre_count: usize,
    pub(crate) words: StringArray,
    /// The indices of `words` in byte order, for binary search without building a hash map at load time.
    #[serde(rename = "alphabetical")]
    pub(crate) sorted_word_indices: StoredArray<u32>,
    pub(crate) embeddings: StoredArray<f32>,
    pub(crate) layers: StoredArray<f32>,
    #[serde(skip)]
    pub(crate) network: LazyNetwork,
}

/// The network architecture, initialised on first use.
#[derive(Clone, Default)]
pub struct LazyNetwork(OnceLock<HanNetwork>);

/// The attention weights of one song. Ranges are byte ranges of the cleaned text.
pub struct SongAttention {
    /// In text order. The flat LSTM has one segment.
    pub segments: Vec<SegmentAttention>,
    /// The range of the words beyond the input length limit; `None` if the input was not truncated.
    pub truncated_range: Option<Range<usize>>,
}

/// The attention weights of one line or section, after wrapping.
pub struct SegmentAttention {
    /// The segment's weight in the song vector. The weights of all segments sum to 1.
    pub weight: f32,
    /// Each word's byte range and its weight in this segment. For the LSTM, the fraction of units whose maximum is at
    /// that word.
    pub words: Vec<(Range<usize>, f32)>,
}

/// Reusable buffers for one thread and one network.
#[derive(Default)]
pub struct HanBuffers {
    /// The embedding row of each word.
    embedding_rows: WordCache<u32>,
    pass_buffers: PassBuffers,
}

impl HanEstimator {
    pub(super) fn new(
        variant: Variant,
        genre_count: usize,
        words: StringArray,
        embeddings: StoredArray<f32>,
        layers: StoredArray<f32>,
    ) -> Self {
        let mut sorted_word_indices: Vec<u32> = (0..words.len() as u32).collect();
        sorted_word_indices.sort_by_cached_key(|&index| words.get(index as usize));
        Self {
            variant,
            genre_count,
            words,
            sorted_word_indices: sorted_word_indices.into(),
            embeddings,
            layers,
            network: LazyNetwork::default(),
        }
    }

    pub fn variant(&self) -> Variant {
        self.variant
    }

    pub fn get_word_count(&self) -> usize {
        self.words.len()
    }

    pub fn has_valid_shape(&self, genre_count: usize) -> bool {
        self.genre_count == genre_count
            && self.embeddings.len() == (self.words.len() + 1) * HIDDEN_SIZE
            && self.sorted_word_indices.iter().all(|&index| (index as usize) < self.words.len())
            && self.layers.len() == self.get_network().layout.length
    }

    /// Writes each genre's logit to `scores`. Returns whether any input word is in the vocabulary.
    pub fn compute_scores(&self, lexicon: &Lexicon, ids: &[u32], buffers: &mut HanBuffers, scores: &mut [f32]) -> bool {
        let song = self.run_forward_pass(lexicon, ids, buffers);
        scores.copy_from_slice(&buffers.pass_buffers.scores.get_row(0)[..self.genre_count]);
        song.words.iter().any(|&row| row != UNKNOWN_WORD_ROW)
    }

    pub fn compute_attention(&self, cleaned_text: &str) -> SongAttention {
        let mut lexicon = Lexicon::default();
        let (ids, mut byte_ranges) = lexicon.encode_with_spans(cleaned_text);
        byte_ranges.retain(|byte_range| !byte_range.is_empty());
        let mut buffers = HanBuffers::default();
        let song = self.run_forward_pass(&lexicon, &ids, &mut buffers);
        let (segment_weights, word_weights) = self.get_network().get_attention_weights(&buffers.pass_buffers);
        let to_segment = |(word_range, weight): (Range<usize>, f32)| SegmentAttention {
            weight,
            words: word_range.map(|word| (byte_ranges[word].clone(), word_weights[word])).collect(),
        };
        let truncated_range =
            byte_ranges.get(song.words.len()).zip(byte_ranges.last()).map(|(first, last)| first.start..last.end);
        SongAttention {
            segments: iter_ranges(&song.segment_ends).zip(segment_weights).map(to_segment).collect(),
            truncated_range,
        }
    }

    /// Returns the embeddings as word vectors, in descending order of word frequency.
    pub fn to_vectors(&self) -> WordVectors {
        WordVectors::new(self.words.clone(), HIDDEN_SIZE, self.embeddings[HIDDEN_SIZE..].to_vec())
    }

    fn get_network(&self) -> &HanNetwork {
        self.network.0.get_or_init(|| HanNetwork::new(self.variant, self.genre_count))
    }

    /// Runs the network on an encoded song.
    fn run_forward_pass(&self, lexicon: &Lexicon, ids: &[u32], buffers: &mut HanBuffers) -> SegmentedSong {
        let find_embedding_row = |word: &str| {
            let search_result =
                self.sorted_word_indices.binary_search_by(|&index| self.words.get(index as usize).cmp(word));
            search_result.map_or(UNKNOWN_WORD_ROW, |position| self.sorted_word_indices[position] + 1)
        };
        let rows = buffers.embedding_rows.update(lexicon, find_embedding_row);
        let song = SegmentedSong::new(self.variant, ids, &|id| rows[id as usize]);
        let weights = NetworkWeights { embeddings: &self.embeddings, layers: &self.layers };
        self.get_network().forward(weights, &[&song], None, &mut buffers.pass_buffers);
        song
    }
}
