//! Bit-parallel edit distances over 12 pitch classes (Myers, 1999; Hyyrö, 2004), with one note per bit and one tune per
//! SIMD lane.

use super::LANE_COUNT;
use super::lanes::AlignedLanes;
use super::transposition::{LaneShifts, transpose_lanes};
use crate::ml::dense::simd;

const WORD_BITS: usize = 32;

/// One 32-bit word per SIMD lane.
type LaneWords = [u32; LANE_COUNT];

/// One word of the +1 and -1 vertical deltas in a column of the edit distance table.
#[derive(Clone, Copy)]
struct ColumnDeltas {
    positive: LaneWords,
    negative: LaneWords,
}

pub struct PatternMasks {
    /// For each pitch class, a bit mask of the positions at which it occurs.
    match_masks: Vec<AlignedLanes<u32>>,
    /// Masks of the bits that correspond to notes rather than padding.
    valid_masks: Vec<LaneWords>,
}

impl PatternMasks {
    pub fn new(tunes: &[&[u8]]) -> Self {
        let word_count = tunes.iter().map(|tune| tune.len().div_ceil(WORD_BITS)).fold(1, usize::max);
        let (mut match_masks, mut valid_masks) =
            (vec![AlignedLanes([0; LANE_COUNT]); 12 * word_count], vec![[0; LANE_COUNT]; word_count]);
        for (lane, tune) in tunes.iter().enumerate() {
            for (word_index, symbols) in tune.chunks(WORD_BITS).enumerate() {
                valid_masks[word_index][lane] = u32::MAX >> (WORD_BITS - symbols.len());
                for (bit, &symbol) in symbols.iter().enumerate() {
                    match_masks[usize::from(symbol) * word_count + word_index].0[lane] |= 1 << bit;
                }
            }
        }
        Self { match_masks, valid_masks }
    }

    fn get_match_masks(&self, symbol: u8) -> &[AlignedLanes<u32>] {
        &self.match_masks[usize::from(symbol) * self.valid_masks.len()..][..self.valid_masks.len()]
    }

    pub fn compute_levenshtein(&self, text: &[u8]) -> LaneWords {
        sum_deltas(text.len() as u32, &compute_last_column(self, text), &self.valid_masks)
    }

    /// Returns the masks with each lane's tune transposed down by its entry in `shifts`.
    pub fn transpose_down(&self, shifts: &LaneShifts) -> Self {
        Self { match_masks: transpose_lanes(&self.match_masks, shifts), valid_masks: self.valid_masks.clone() }
    }

    pub fn compute_lcs_lengths(&self, text: &[u8]) -> LaneWords {
        compute_lcs_lengths_simd(self, text)
    }
}

simd! {
    fn compute_last_column(patterns: &PatternMasks, text: &[u8]) -> Vec<ColumnDeltas> {
        let mut column = vec![ColumnDeltas { positive: [u32::MAX; LANE_COUNT], negative: [0; LANE_COUNT] }; patterns.valid_masks.len()];
        for &symbol in text {
            let mut carry = ColumnDeltas { positive: [1; LANE_COUNT], negative: [0; LANE_COUNT] };
            for (deltas, match_masks) in column.iter_mut().zip(patterns.get_match_masks(symbol)) {
                let (mut next, match_masks) = (*deltas, match_masks.0);
                for (lane, match_mask) in match_masks.into_iter().enumerate() {
                    let (positive, negative) = (next.positive[lane], next.negative[lane]);
                    let equal = match_mask | carry.negative[lane];
                    let diagonal_zero = ((equal & positive).wrapping_add(positive) ^ positive) | equal | negative;
                    let (horizontal_positive, horizontal_negative) = (negative | !(diagonal_zero | positive), diagonal_zero & positive);
                    let (shifted_positive, shifted_negative) = (horizontal_positive << 1 | carry.positive[lane], horizontal_negative << 1 | carry.negative[lane]);
                    (carry.positive[lane], carry.negative[lane]) = (horizontal_positive >> 31, horizontal_negative >> 31);
                    (next.positive[lane], next.negative[lane]) = (shifted_negative | !(diagonal_zero | shifted_positive), shifted_positive & diagonal_zero);
                }
                *deltas = next;
            }
        }
        column
    }
}

simd! {
    fn sum_deltas(top_row_distance: u32, column: &[ColumnDeltas], valid_masks: &[LaneWords]) -> LaneWords {
        let mut distances = [top_row_distance; LANE_COUNT];
        for (deltas, valid_masks) in column.iter().zip(valid_masks) {
            for lane in 0..LANE_COUNT {
                let (positive, negative) = (deltas.positive[lane] & valid_masks[lane], deltas.negative[lane] & valid_masks[lane]);
                distances[lane] = distances[lane].wrapping_add(positive.count_ones()).wrapping_sub(negative.count_ones());
            }
        }
        distances
    }
}

simd! {
    fn compute_lcs_lengths_simd(patterns: &PatternMasks, text: &[u8]) -> LaneWords {
        let mut unmatched = vec![[u32::MAX; LANE_COUNT]; patterns.valid_masks.len()];
        for &symbol in text {
            let mut carry = [0; LANE_COUNT];
            for (words, match_masks) in unmatched.iter_mut().zip(patterns.get_match_masks(symbol)) {
                let (mut next, match_masks) = (*words, match_masks.0);
                for lane in 0..LANE_COUNT {
                    let (previous, matched) = (next[lane], next[lane] & match_masks[lane]);
                    let sum = previous.wrapping_add(matched).wrapping_add(carry[lane]);
                    carry[lane] = (matched | (previous & !sum)) >> 31;
                    next[lane] = sum | (previous & !matched);
                }
                *words = next;
            }
        }
        std::array::from_fn(|lane| unmatched.iter().map(|words| words[lane].count_zeros()).sum())
    }
}
