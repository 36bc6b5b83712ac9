//! A fast estimate of the alignment distance, from the edit distance in the two most probable transpositions.

use rayon::prelude::*;

use super::measure::LANE_COUNT;
use super::measure::edit_distance::PatternMasks;
use super::measure::scoring::compute_length_weight;
use super::measure::transposition::{BlockHistograms, compute_histograms};
use super::tune::{MAX_NOTE_COUNT, NoteSequence, Tune};

pub struct EditDistancePrefilter {
    blocks: Vec<PrefilterBlock>,
    /// `compute_length_weight` for each tune length.
    length_weights: Vec<f64>,
}

struct PrefilterBlock {
    patterns: PatternMasks,
    histograms: BlockHistograms,
    lengths: Vec<usize>,
}

impl EditDistancePrefilter {
    /// `length_order` holds the indices of `collection`, sorted by tune length.
    pub fn new(collection: &[Tune], length_order: &[usize]) -> Self {
        let build_block = |tune_indices: &[usize]| {
            let pitch_classes: Vec<Vec<u8>> =
                tune_indices.iter().map(|&index| collection[index].notes.iter_pitch_classes().collect()).collect();
            PrefilterBlock {
                patterns: PatternMasks::new(&pitch_classes.iter().map(Vec::as_slice).collect::<Vec<_>>()),
                histograms: BlockHistograms::new(pitch_classes.iter().map(|pitches| compute_histograms(pitches))),
                lengths: pitch_classes.iter().map(Vec::len).collect(),
            }
        };
        Self {
            blocks: length_order.par_chunks(LANE_COUNT).map(build_block).collect(),
            length_weights: (0..=MAX_NOTE_COUNT).map(compute_length_weight).collect(),
        }
    }

    /// Returns a ranking score for each tune in `length_order`. Lower is nearer.
    pub fn estimate_distances(&self, query: &NoteSequence) -> Vec<f64> {
        let pitch_classes: Vec<u8> = query.iter_pitch_classes().collect();
        let query_histograms = compute_histograms(&pitch_classes);
        let mut estimates = vec![0.0; self.blocks.iter().map(|block| block.lengths.len()).sum()];
        estimates.par_chunks_mut(LANE_COUNT).zip(&self.blocks).for_each(|(estimates, block)| {
            let edit_distances = block
                .histograms
                .estimate_shifts(&query_histograms)
                .map(|shifts| block.patterns.transpose_down(&shifts).compute_levenshtein(&pitch_classes));
            for (lane, (estimate, &length)) in estimates.iter_mut().zip(&block.lengths).enumerate() {
                let (shorter, longer) = (length.min(pitch_classes.len()), length.max(pitch_classes.len()));
                let similarity = 1.0 - f64::from(edit_distances[0][lane].min(edit_distances[1][lane])) / longer as f64;
                *estimate = -similarity * self.length_weights[longer] / self.length_weights[shorter];
            }
        });
        estimates
    }
}
