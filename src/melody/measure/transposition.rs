//! Estimates the transposition between two tunes by correlating their per-segment pitch class histograms.

use std::ops::{BitAnd, BitXor, Not};

use super::LANE_COUNT;
use super::lanes::{AlignedLanes, build_lanes};
use crate::ml::dense::simd;

/// Number of equal segments per tune. Four histograms find the best alignment's key more often than one.
const SEGMENT_COUNT: usize = 4;

/// The L2-normalised pitch class histogram of each segment of a tune.
pub type PitchClassHistograms = [[f32; 12]; SEGMENT_COUNT];

/// Semitones from the query's key to each tune's, from 0 to 11.
pub type LaneShifts = [u32; LANE_COUNT];

pub fn compute_histograms(pitches: &[u8]) -> PitchClassHistograms {
    let mut histograms = PitchClassHistograms::default();
    for (segment, weights) in histograms.iter_mut().enumerate() {
        let mut counts = [0_u32; 12];
        for pitch in &pitches[segment * pitches.len() / SEGMENT_COUNT..(segment + 1) * pitches.len() / SEGMENT_COUNT] {
            counts[usize::from(pitch % 12)] += 1;
        }
        let scale = (counts.iter().map(|count| count * count).sum::<u32>().max(1) as f32).sqrt().recip();
        weights.iter_mut().zip(counts).for_each(|(weight, count)| *weight = count as f32 * scale);
    }
    histograms
}

/// The histograms of a block of tunes, one per SIMD lane.
pub struct BlockHistograms([[AlignedLanes<f32>; 12]; SEGMENT_COUNT]);

impl BlockHistograms {
    pub fn new(tunes: impl Iterator<Item = PitchClassHistograms>) -> Self {
        let mut weights = [[AlignedLanes([0.0; LANE_COUNT]); 12]; SEGMENT_COUNT];
        for (lane, histograms) in tunes.enumerate() {
            for (weights, &weight) in weights.as_flattened_mut().iter_mut().zip(histograms.as_flattened()) {
                weights.0[lane] = weight;
            }
        }
        Self(weights)
    }

    /// Returns, for each lane, the two transpositions of `query` with the highest histogram correlation.
    pub fn estimate_shifts(&self, query: &PitchClassHistograms) -> [LaneShifts; 2] {
        estimate_shifts_simd(query, self)
    }
}

simd! {
    fn estimate_shifts_simd(query: &PitchClassHistograms, tunes: &BlockHistograms) -> [LaneShifts; 2] {
        // The low 4 bits of each packed correlation hold its shift.
        let (mut best, mut second_best) = ([0; LANE_COUNT], [0; LANE_COUNT]);
        let mut correlations = [[0.0_f32; LANE_COUNT]; 12];
        for (query, tunes) in query.iter().zip(&tunes.0) {
            for (pitch_class, weight) in query.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
                for (shift, correlations) in correlations.iter_mut().enumerate() {
                    let tune_weights = tunes[(pitch_class + shift) % 12].0;
                    *correlations = build_lanes(|lane| correlations[lane] + weight * tune_weights[lane]);
                }
            }
        }
        for (shift, correlations) in correlations.iter().enumerate() {
            for lane in 0..LANE_COUNT {
                let packed_correlation = correlations[lane].to_bits() & !15 | shift as u32;
                (best[lane], second_best[lane]) = (best[lane].max(packed_correlation), second_best[lane].max(best[lane].min(packed_correlation)));
            }
        }
        [best, second_best].map(|correlations| correlations.map(|packed_correlation| packed_correlation & 15))
    }
}

/// An integer type that supports selection by bit mask.
pub trait Maskable: Copy + Default + Not<Output = Self> + BitAnd<Output = Self> + BitXor<Output = Self> {}
impl Maskable for i16 {}
impl Maskable for u32 {}

simd! {
    /// Rotates the 12 `pitch_class_rows` per lane: output row `c` takes input row `(c + shifts[lane]) % 12`.
    pub fn transpose_lanes<T: Maskable>(pitch_class_rows: &[AlignedLanes<T>], shifts: &LaneShifts) -> Vec<AlignedLanes<T>> {
        let (width, mut rows, mut next) = (pitch_class_rows.len() / 12, pitch_class_rows.to_vec(), pitch_class_rows.to_vec());
        for bit in 0..4 {
            let shift_mask: [T; LANE_COUNT] = build_lanes(|lane| if shifts[lane] >> bit & 1 == 1 { !T::default() } else { T::default() });
            let (low, high) = rows.split_at(width << bit);
            let (next_low, next_high) = next.split_at_mut(high.len());
            blend_lanes(next_low, &rows, high, &shift_mask);
            blend_lanes(next_high, &rows[high.len()..], low, &shift_mask);
            std::mem::swap(&mut rows, &mut next);
        }
        rows
    }
}

#[inline(always)]
fn blend_lanes<T: Maskable>(
    output: &mut [AlignedLanes<T>],
    unshifted: &[AlignedLanes<T>],
    shifted: &[AlignedLanes<T>],
    shift_mask: &[T; LANE_COUNT],
) {
    for ((output, &AlignedLanes(unshifted)), &AlignedLanes(shifted)) in output.iter_mut().zip(unshifted).zip(shifted) {
        output.0 = build_lanes(|lane| unshifted[lane] ^ (unshifted[lane] ^ shifted[lane]) & shift_mask[lane]);
        // The fence stops the compiler from vectorising across entries with gather instructions.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
}
