//! Term weights quantised to one byte each. A row for up to 14 genres takes 16 bytes.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::store::StoredArray;
use crate::ml::dense::{LANES, Lanes, prefetch};

/// Each row ends with a scale byte and an IDF byte.
const TRAILER_BYTES: usize = 2;
/// Six bits per weight lose no accuracy, and compress better than eight.
const MAX_QUANTISED_WEIGHT: f32 = 31.0;
/// Quantisation step of the IDF byte.
pub const IDF_STEP: f32 = 1.0 / 32.0;
/// The bits of 2⁻²⁴. The scale byte is shifted by `SCALE_SHIFT` and added to them, which gives eight steps per power of
/// two.
const MIN_SCALE_BITS: u32 = (127 - 24) << 23;
const SCALE_SHIFT: u32 = 20;
const BLOCKS_PER_CACHE_LINE: usize = 64 / LANES;
/// In rows. It applies to rows of several cache lines, of which the lookup prefetches only the first.
const PREFETCH_DISTANCE: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct QuantisedWeights {
    #[serde(rename = "blocks")]
    pub(crate) block_count: usize,
    pub(crate) bytes: StoredArray<[i8; LANES]>,
}

pub(crate) fn decode_scale(scale_code: u8) -> f32 {
    DECODED_BYTES[usize::from(scale_code)].0
}

/// Each byte's value as a scale code and as an IDF. A lookup is faster than moving an integer to a vector register.
static DECODED_BYTES: [(f32, f32); 256] = {
    let (mut values, mut byte) = ([(0.0, 0.0); 256], 0);
    while byte < 256 {
        values[byte as usize] = (f32::from_bits(MIN_SCALE_BITS + (byte << SCALE_SHIFT)), byte as f32);
        byte += 1;
    }
    values
};

fn count_blocks(genre_count: usize) -> usize {
    genre_count.saturating_add(TRAILER_BYTES).div_ceil(LANES)
}

impl QuantisedWeights {
    /// `write_weights` writes one weight per genre for the given term index.
    pub fn new(idf: &[u8], genre_count: usize, write_weights: &(dyn Fn(usize, &mut [f32]) + Sync)) -> Self {
        let block_count = count_blocks(genre_count);
        let mut bytes = vec![[0; LANES]; idf.len() * block_count];
        let quantise_row = |weights: &mut Vec<f32>, (term, row): (usize, &mut [[i8; LANES]])| {
            write_weights(term, weights);
            let term_idf = f32::from(idf[term]) * IDF_STEP;
            let quantisation_step = weights.iter().fold(0.0, |max_magnitude, weight| weight.abs().max(max_magnitude))
                * term_idf
                / MAX_QUANTISED_WEIGHT;
            let scale_code =
                quantisation_step.to_bits().saturating_sub(MIN_SCALE_BITS).div_ceil(1 << SCALE_SHIFT).min(255) as u8;
            let (row, factor) = (row.as_flattened_mut(), term_idf / decode_scale(scale_code));
            for (byte, weight) in row.iter_mut().zip(&*weights) {
                *byte = (weight * factor + 0.5_f32.copysign(*weight)) as i8;
            }
            row[block_count * LANES - TRAILER_BYTES..].copy_from_slice(&[scale_code as i8, idf[term] as i8]);
        };
        bytes
            .par_chunks_mut(block_count)
            .enumerate()
            .with_min_len(4096)
            .for_each_init(|| vec![0.0; genre_count], quantise_row);
        Self { block_count, bytes: bytes.into() }
    }

    pub fn has_valid_shape(&self, row_count: usize, genre_count: usize) -> bool {
        self.block_count == count_blocks(genre_count)
            && row_count.checked_mul(self.block_count) == Some(self.bytes.len())
    }

    /// Returns a function that prefetches a row.
    #[inline(always)]
    pub fn make_prefetcher(&self) -> impl Fn(usize) {
        let bytes = &*self.bytes;
        move |row| prefetch(bytes, row * self.block_count)
    }

    /// Writes the scores of each block of genres for the L2-normalised TF-IDF vector of a song.
    #[inline(always)]
    pub fn compute_scores(&self, row_indices: &[u32], frequencies: &[f32], scores: &mut [Lanes]) {
        // With constant lengths, the sums stay in registers and a row needs one bounds check.
        match (scores, self.block_count) {
            ([block_scores], 1) => *block_scores = self.sum_narrow_rows::<1>(row_indices, frequencies),
            ([block_scores], 2) => *block_scores = self.sum_narrow_rows::<2>(row_indices, frequencies),
            (scores, _) => self.sum_wide_rows(row_indices, frequencies, scores.as_flattened_mut()),
        }
    }

    #[inline(always)]
    fn sum_narrow_rows<const BLOCK_COUNT: usize>(&self, row_indices: &[u32], frequencies: &[f32]) -> Lanes {
        let (rows, mut sums) = (self.bytes.as_chunks::<BLOCK_COUNT>().0, [0.0; LANES]);
        sum_rows(
            frequencies.iter().zip(row_indices).map(|(&frequency, &row)| (frequency, &rows[row as usize][..])),
            &mut sums,
        );
        sums
    }

    #[inline(always)]
    fn sum_wide_rows(&self, row_indices: &[u32], frequencies: &[f32], sums: &mut [f32]) {
        let (bytes, block_count) = (&*self.bytes, self.block_count);
        let get_row = |(index, (&frequency, &row)): (usize, (&f32, &u32))| {
            if let Some(&next_row) = row_indices.get(index + PREFETCH_DISTANCE) {
                for line in 1..block_count.div_ceil(BLOCKS_PER_CACHE_LINE) + 1 {
                    prefetch(bytes, next_row as usize * block_count + line * BLOCKS_PER_CACHE_LINE);
                }
            }
            (frequency, &bytes[row as usize * block_count..][..block_count])
        };
        sums.fill(0.0);
        sum_rows(frequencies.iter().zip(row_indices).enumerate().map(get_row), sums);
    }
}

/// Adds each of `rows`, weighted by its term frequency, to `sums`, and divides by the norm of the TF-IDF vector.
#[inline(always)]
fn sum_rows<'a>(rows: impl Iterator<Item = (f32, &'a [[i8; LANES]])>, sums: &mut [f32]) {
    let mut squared_norm = 0.0;
    for (frequency, row) in rows {
        let [.., scale_code, idf] = row[row.len() - 1];
        let factor = frequency * decode_scale(scale_code as u8);
        for (sum, &weight) in sums.iter_mut().zip(row.as_flattened()) {
            *sum += factor * f32::from(weight);
        }
        let value = frequency * DECODED_BYTES[usize::from(idf as u8)].1;
        squared_norm += value * value;
    }
    let norm = (squared_norm.sqrt() * IDF_STEP).max(f32::MIN_POSITIVE);
    sums.iter_mut().for_each(|sum| *sum /= norm);
}
