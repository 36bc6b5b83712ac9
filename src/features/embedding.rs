//! Quantised word embeddings as stored in a model, and the mean embedding of a song.

use serde::{Deserialize, Serialize};

use super::key_table::KeyTable;
use super::row_cache::{RowCache, RowKind};
use super::terms::SongTerms;
use crate::base::store::{StoredArray, StringArray};
use crate::ml::dense::{LANES, add_scaled, approximate_ln, normalise, prefetch, simd};
use crate::text::lexicon::hash_word;
use crate::text::vectors::WordVectors;

/// Maximum number of words kept. Vector files are sorted by descending frequency, and later words rarely occur in
/// songs.
pub const MAX_VOCABULARY_SIZE: usize = 100_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct QuantisedEmbedding {
    pub(crate) table: KeyTable,
    /// In the order of `table`, like `rows`.
    pub(crate) words: StringArray,
    pub(crate) dimension: usize,
    /// Mean-centred, L2-normalised, quantised to `i8`, and padded to a multiple of [`LANES`].
    pub(crate) rows: StoredArray<[i8; LANES]>,
    /// The dequantisation factor of each row, multiplied by the word's approximate IDF.
    pub(crate) weights: StoredArray<f32>,
}

impl QuantisedEmbedding {
    pub fn new(vectors: &WordVectors) -> Self {
        Self::with_precision(vectors, i8::MAX)
    }

    /// Quantises each row to integers from `-max_value` to `max_value`.
    pub fn with_precision(vectors: &WordVectors, max_value: i8) -> Self {
        let (word_count, dimension) = (vectors.words().len().min(MAX_VOCABULARY_SIZE), vectors.dimension());
        let mut ranked_keys: Vec<(u32, usize)> =
            vectors.words().iter().take(word_count).map(hash_word).zip(0..).collect();
        ranked_keys.sort_unstable();
        ranked_keys.dedup_by_key(|(key, _)| *key);
        let mut mean_vector = vec![0.0; dimension];
        (0..word_count).for_each(|rank| add_scaled(&mut mean_vector, 1.0 / word_count as f32, vectors.get_row(rank)));

        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for &(_, rank) in &ranked_keys {
            let mut row = vectors.get_row(rank).to_vec();
            add_scaled(&mut row, -1.0, &mean_vector);
            normalise(&mut row);
            let quantisation_step =
                row.iter().fold(f32::MIN_POSITIVE, |max_magnitude, value| value.abs().max(max_magnitude))
                    / f32::from(max_value);
            row.resize(dimension.next_multiple_of(LANES), 0.0);
            rows.extend(
                row.as_chunks()
                    .0
                    .iter()
                    .map(|lanes: &[f32; LANES]| lanes.map(|value| (value / quantisation_step).round() as i8)),
            );
            // By Zipf's law this is close to the word's IDF.
            weights.push(quantisation_step * approximate_ln(1.1 + rank as f32 / 25.0));
        }
        Self {
            words: ranked_keys.iter().map(|&(_, rank)| vectors.words().get(rank)).collect(),
            table: KeyTable::new(ranked_keys.into_iter().map(|(key, _)| key).collect()),
            dimension,
            rows: rows.into(),
            weights: weights.into(),
        }
    }

    /// Returns the dequantised unit vectors, most frequent word first.
    pub fn to_vectors(&self) -> WordVectors {
        let get_row = |index: usize| {
            let bytes = &self.rows.as_flattened()[index * self.get_padded_dimension()..][..self.dimension];
            bytes.iter().map(|&value| f32::from(value)).collect::<Vec<f32>>()
        };
        let compute_idf =
            |index: usize| self.weights[index] * get_row(index).iter().map(|value| value * value).sum::<f32>().sqrt();
        let mut order: Vec<usize> = (0..self.table.len()).collect();
        order.sort_by_cached_key(|&index| compute_idf(index).to_bits());
        let get_unit_row = |&index: &usize| {
            let mut row = get_row(index);
            normalise(&mut row);
            row
        };
        let words = order.iter().map(|&index| self.words.get(index)).collect();
        WordVectors::new(words, self.dimension, order.iter().flat_map(get_unit_row).collect())
    }

    pub fn count_words(&self) -> usize {
        self.table.len()
    }

    /// Returns the number of values that [`Self::append_mean_vector`] appends.
    pub fn get_padded_dimension(&self) -> usize {
        self.dimension.next_multiple_of(LANES)
    }

    pub fn has_valid_shape(&self) -> bool {
        self.table.has_valid_shape()
            && (1..=crate::text::vectors::MAX_DIMENSION).contains(&self.dimension)
            && self.weights.len() == self.table.len()
            && self.rows.len() * LANES == self.table.len() * self.get_padded_dimension()
    }

    /// Appends the L2-normalised, IDF-weighted mean vector of the words in `terms` to `output`.
    pub fn append_mean_vector(&self, terms: &SongTerms, lookup: &mut EmbeddingLookup, output: &mut Vec<f32>) {
        self.find_rows(terms, lookup);
        self.append_mean_of_rows(lookup, output);
    }

    /// First phase of [`Self::append_mean_vector`]: looks up and prefetches the rows. Do other work before the second
    /// phase to hide the memory latency.
    pub fn find_rows(&self, terms: &SongTerms, lookup: &mut EmbeddingLookup) {
        let (rows, weights, block_count) = (&*self.rows, &*self.weights, self.get_padded_dimension() / LANES);
        lookup.vector_rows.clear();
        lookup.cache.append_rows(
            &mut lookup.vector_rows,
            RowKind::Vector,
            &self.table,
            terms.iter_word_ids(),
            terms.get_word_keys(),
        );
        for &row in &lookup.vector_rows {
            let row = row as usize;
            prefetch(weights, row);
            prefetch(rows, row * block_count);
            prefetch(rows, row * block_count + block_count / 2);
            prefetch(rows, (row + 1) * block_count - 1);
        }
    }

    pub fn append_mean_of_rows(&self, lookup: &EmbeddingLookup, output: &mut Vec<f32>) {
        append_weighted_mean(self, &lookup.vector_rows, output);
    }
}

/// Per-thread buffers, valid for one embedding only.
#[derive(Default)]
pub struct EmbeddingLookup {
    pub cache: RowCache,
    /// The row of each distinct word of the most recent song.
    pub vector_rows: Vec<u32>,
}

simd! {
    fn append_weighted_mean(embedding: &QuantisedEmbedding, row_indices: &[u32], output: &mut Vec<f32>) {
        let (rows, weights, block_count) = (&*embedding.rows, &*embedding.weights, embedding.get_padded_dimension() / LANES);
        let start = output.len();
        output.resize(start + embedding.get_padded_dimension(), 0.0);
        let mean = output[start..].as_chunks_mut::<LANES>().0;
        let (groups_of_six, remainder) = mean.as_chunks_mut::<6>();
        let (pairs, singles) = remainder.as_chunks_mut::<2>();
        let mut block_offset = 0;
        for sums in groups_of_six {
            sum_blocks(sums, &mut block_offset, rows, block_count, weights, row_indices);
        }
        for sums in pairs {
            sum_blocks(sums, &mut block_offset, rows, block_count, weights, row_indices);
        }
        for sums in singles.as_chunks_mut::<1>().0 {
            sum_blocks(sums, &mut block_offset, rows, block_count, weights, row_indices);
        }
        normalise(&mut output[start..]);
    }
}

/// Computes the weighted sum of `N` blocks of the rows in `row_indices`, starting at `block_offset`, and advances
/// `block_offset` by `N`. `N` is small enough for the sums to stay in registers.
#[inline(always)]
fn sum_blocks<const N: usize>(
    output: &mut [[f32; LANES]; N],
    block_offset: &mut usize,
    rows: &[[i8; LANES]],
    block_count: usize,
    weights: &[f32],
    row_indices: &[u32],
) {
    let mut sums = [[0.0; LANES]; N];
    for &index in row_indices {
        let Some(&weight) = weights.get(index as usize) else { continue };
        let row = &rows[index as usize * block_count + *block_offset..][..N];
        for block in 0..N {
            sums[block] = std::array::from_fn(|lane| sums[block][lane] + weight * f32::from(row[block][lane]));
        }
    }
    (*output, *block_offset) = (sums, *block_offset + N);
}
