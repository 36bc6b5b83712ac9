//! An inverted index from each word and bigram to the songs that contain it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::store::StoredArray;
use crate::features::key_table::KeyTable;
use crate::ml::dense::{approximate_ln, prefetch};

/// A term that occurs in more than 1/10 of the songs gets an empty posting list: it is uninformative and would dominate
/// the cost.
const COMMON_TERM_DIVISOR: usize = 10;
/// A term in at most this many songs is always kept, so small collections keep every term.
const MIN_FREQUENCY_CUTOFF: usize = 50;
/// Bounds the memory used for sorting.
const MAX_PAIRS_PER_PASS: usize = 64 << 20;
/// Each pass is sorted in this many partitions, so that each fits in the CPU cache.
const PARTITION_COUNT: usize = 512;

#[derive(Serialize, Deserialize)]
pub struct InvertedIndex {
    table: KeyTable,
    /// The start of each term's postings in `song_indices`, followed by the end of the last. A common term has an empty
    /// range.
    #[serde(rename = "starts")]
    offsets: StoredArray<u32>,
    /// Ascending within each term.
    #[serde(rename = "songs")]
    song_indices: StoredArray<u32>,
    /// The reciprocal of the L2 norm of each song's term vector.
    #[serde(rename = "inverse_lengths")]
    inverse_norms: StoredArray<f32>,
}

impl InvertedIndex {
    /// `song_terms` lists each song's distinct terms; the total must not exceed `u32::MAX`.
    pub fn new(song_terms: &[&[u32]]) -> Self {
        let max_document_frequency = (song_terms.len() / COMMON_TERM_DIVISOR).max(MIN_FREQUENCY_CUTOFF);
        let pair_count: usize = song_terms.iter().map(|list| list.len()).sum();
        let (mut keys, mut offsets, mut song_indices) = (Vec::new(), vec![0], Vec::with_capacity(pair_count));
        let mut squared_norms = vec![0.0; song_terms.len()];
        let pass_count = pair_count / MAX_PAIRS_PER_PASS + 1;
        for pairs in (0..pass_count).flat_map(|pass_index| sort_term_song_pairs(song_terms, pass_index, pass_count)) {
            for list in pairs.chunk_by(|left, right| left >> 32 == right >> 32) {
                if list.len() <= max_document_frequency {
                    let weight_squared = compute_squared_weight(list.len(), song_terms.len());
                    for &pair in list {
                        song_indices.push(pair as u32);
                        squared_norms[pair as u32 as usize] += weight_squared;
                    }
                }
                keys.push((list[0] >> 32) as u32);
                offsets.push(song_indices.len() as u32);
            }
        }
        let inverse_norms = squared_norms.into_iter().map(compute_inverse_sqrt).collect();
        Self { table: KeyTable::new(keys), offsets: offsets.into(), song_indices: song_indices.into(), inverse_norms }
    }

    pub fn has_valid_shape(&self, song_count: usize) -> bool {
        self.table.has_valid_shape()
            && self.offsets.len() == self.table.len() + 1
            && self.inverse_norms.len() == song_count
    }

    /// Returns the posting list for each of `keys`: empty for a common term, and `None` for an unknown term.
    pub fn get_posting_lists(&self, keys: &[u32]) -> Vec<Option<&[u32]>> {
        let (offsets, song_indices) = (&*self.offsets, &*self.song_indices);
        let mut rows = Vec::new();
        self.table.append_rows(&mut rows, keys, |row| prefetch(offsets, row));
        let get_postings = |row: usize| {
            let range = offsets[row] as usize..*offsets.get(row + 1)? as usize;
            prefetch(song_indices, range.start);
            song_indices.get(range)
        };
        rows.into_iter().map(|row| get_postings(row as usize)).collect()
    }

    /// Sets `scores` to `weight` times each song's cosine similarity to the query. Returns the query's score against
    /// itself.
    pub fn compute_scores(&self, posting_lists: &[Option<&[u32]>], weight: f32, scores: &mut Vec<f32>) -> f32 {
        let song_count = self.inverse_norms.len();
        scores.clear();
        scores.resize(song_count, 0.0);
        let scores = scores.as_mut_slice();
        let mut squared_norm = 0.0;
        for song_indices in posting_lists {
            let weight_squared = compute_squared_weight(song_indices.map_or(1, <[u32]>::len), song_count);
            squared_norm += weight_squared;
            for &song_index in song_indices.unwrap_or_default() {
                if let Some(score) = scores.get_mut(song_index as usize) {
                    *score += weight_squared;
                }
            }
        }
        let factor = weight * compute_inverse_sqrt(squared_norm);
        scores.iter_mut().zip(&*self.inverse_norms).for_each(|(score, inverse_norm)| *score *= factor * inverse_norm);
        if squared_norm > 0.0 { weight } else { 0.0 }
    }
}

/// Returns the sorted values `key << 32 | song_index` for the keys in range `pass_index` of `pass_count` equal ranges.
fn sort_term_song_pairs(song_terms: &[&[u32]], pass_index: usize, pass_count: usize) -> Vec<Vec<u64>> {
    let mut partitions = vec![Vec::new(); PARTITION_COUNT];
    for (list, song_index) in song_terms.iter().zip(0..) {
        for key in list.iter().map(|&key| u64::from(key)) {
            let partition_index = ((key * (pass_count * PARTITION_COUNT) as u64) >> 32) as usize;
            if let Some(partition) = partitions.get_mut(partition_index.wrapping_sub(pass_index * PARTITION_COUNT)) {
                partition.push(key << 32 | song_index);
            }
        }
    }
    partitions.par_iter_mut().for_each(|partition| partition.sort_unstable());
    partitions
}

/// A term's weight is IDF^0.75, independent of its term frequency.
fn compute_squared_weight(document_frequency: usize, song_count: usize) -> f32 {
    if document_frequency == 0 {
        return 0.0;
    }
    let idf = approximate_ln((song_count + 1) as f32 / document_frequency as f32).max(0.0);
    idf * idf.sqrt()
}

fn compute_inverse_sqrt(value: f32) -> f32 {
    if value > 0.0 { 1.0 / value.sqrt() } else { 0.0 }
}
