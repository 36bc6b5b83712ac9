//! Word vectors: training, storage and nearest-neighbour search.

mod sampling;
mod shared_matrix;
pub mod text_format;
pub mod word2vec;

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::store::{StoredArray, StringArray};
use crate::ml::dense::dot;
use crate::ml::top_k::sort_top_k;

pub const MAX_DIMENSION: usize = 8192;

/// An embedding matrix with one row per distinct normalised word.
#[derive(Clone, Serialize, Deserialize)]
pub struct WordVectors {
    words: StringArray,
    dimension: usize,
    rows: StoredArray<f32>,
    #[serde(skip)]
    row_indices: OnceLock<HashMap<Box<str>, u32>>,
}

impl WordVectors {
    pub fn new(words: StringArray, dimension: usize, rows: Vec<f32>) -> Self {
        let vectors = Self { words, dimension, rows: rows.into(), row_indices: OnceLock::new() };
        assert!(vectors.has_valid_shape(), "rows.len() must equal words.len() * dimension, with dimension > 0");
        vectors
    }

    pub fn has_valid_shape(&self) -> bool {
        self.dimension > 0 && self.words.len().checked_mul(self.dimension) == Some(self.rows.len())
    }

    pub fn words(&self) -> &StringArray {
        &self.words
    }

    pub fn dimension(&self) -> usize {
        self.dimension
    }

    pub fn get_row(&self, index: usize) -> &[f32] {
        &self.rows[index * self.dimension..][..self.dimension]
    }

    /// Returns the row index of a normalised word. The first call builds the lookup table.
    pub fn find_row_index(&self, word: &str) -> Option<usize> {
        let row_indices = self.row_indices.get_or_init(|| self.words.iter().map(Box::from).zip(0..).collect());
        row_indices.get(word).map(|&index| index as usize)
    }

    pub fn get_vector(&self, word: &str) -> Option<&[f32]> {
        self.find_row_index(word).map(|index| self.get_row(index))
    }

    /// Returns the `neighbour_count` other words with the highest cosine similarity to row `index`. Ties are ordered by
    /// row index.
    pub fn find_nearest(&self, index: usize, neighbour_count: usize) -> Vec<(&str, f32)> {
        let query = self.get_row(index);
        let query_norm = dot(query, query).sqrt();
        let compute_cosine = |row: &[f32]| {
            let cosine = dot(query, row) / (query_norm * dot(row, row).sqrt());
            if cosine.is_finite() { cosine.clamp(-1.0, 1.0) } else { 0.0 }
        };
        let mut neighbours: Vec<(usize, f32)> =
            self.rows.par_chunks(self.dimension).map(compute_cosine).enumerate().collect();
        neighbours.swap_remove(index);
        sort_top_k(&mut neighbours, neighbour_count, |left, right| {
            right.1.total_cmp(&left.1).then(left.0.cmp(&right.0))
        });
        neighbours.into_iter().map(|(index, cosine)| (self.words.get(index), cosine)).collect()
    }
}
