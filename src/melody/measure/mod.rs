//! Distance measures between melodies. Each measure compares a block of tunes, one per SIMD lane, with one target tune.

pub mod alignment;
pub mod edit_distance;
mod lanes;
mod qgrams;
pub mod scoring;
pub mod spectrum;
pub mod transposition;

use rayon::prelude::*;

use super::tune::{NoteSequence, Tune};
use crate::error::Setting;
use crate::{Error, Result};
use alignment::{AlignmentBlock, KeySearch};
use edit_distance::PatternMasks;
pub use lanes::LANE_COUNT;
use qgrams::{QgramBlock, QgramCounts, count_qgrams};
use scoring::AlignmentSequence;
use spectrum::{EdgeWeighting, GraphSpectrum, compute_spectral_distance, compute_spectrum};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum DistanceMeasure {
    /// Local alignment, invariant to key and tempo; uses durations if available
    Alignment,
    /// Spectrum of the unweighted note transition graph
    SpectrumSimple,
    /// Spectrum of the note transition graph, weighted by transition counts
    SpectrumMulti,
    /// Spectrum of the note transition graph, weighted by summed durations
    SpectrumDurationSum,
    /// Spectrum of the note transition graph, weighted by mean durations
    SpectrumDurationMean,
    /// Number of inserted, deleted or substituted notes
    Levenshtein,
    /// Cosine distance between the pitch class counts
    Cosine,
    /// Longest common subsequence
    Lcs,
    /// Number of insertions and deletions, divided by the longer length
    OptimalMatching,
    /// Euclidean distance between the q-gram counts
    #[strum(to_string = "qgrams", serialize = "q-grams")]
    Qgrams,
    /// Jaccard distance between the sets of pitch classes
    Jaccard,
    /// Difference in the number of notes, as a baseline
    Length,
}

impl DistanceMeasure {
    fn get_edge_weighting(self) -> Option<EdgeWeighting> {
        match self {
            Self::SpectrumSimple => Some(EdgeWeighting::Presence),
            Self::SpectrumMulti => Some(EdgeWeighting::Count),
            Self::SpectrumDurationSum => Some(EdgeWeighting::DurationSum),
            Self::SpectrumDurationMean => Some(EdgeWeighting::DurationMean),
            _ => None,
        }
    }

    /// Returns an error if this measure requires durations and a tune has none.
    pub fn check_tunes(self, tunes: &[Tune]) -> Result<()> {
        let needs_durations = matches!(self, Self::SpectrumDurationSum | Self::SpectrumDurationMean);
        match tunes.iter().find(|tune| needs_durations && tune.notes.durations().is_empty()) {
            Some(tune) => Err(Error::unusable_data(
                format!("this measure requires durations, but tune `{}` has none", tune.name),
                format!("add durations, or choose another {}", Setting("measure")),
            )),
            None => Ok(()),
        }
    }
}

/// Computes one measure's distances from precomputed features of a list of melodies.
pub struct DistanceCalculator {
    measure: DistanceMeasure,
    lengths: Vec<usize>,
    features: MelodyFeatures,
    /// Applies only to [`DistanceMeasure::Alignment`].
    pub key_search: KeySearch,
}

enum MelodyFeatures {
    Alignment(Vec<AlignmentSequence>),
    Spectra(Vec<GraphSpectrum>),
    PitchClasses(Vec<Vec<u8>>),
    Qgrams(Vec<QgramCounts>),
    LengthOnly,
}

impl DistanceCalculator {
    /// `q` is the q-gram length for [`DistanceMeasure::Qgrams`].
    pub fn new(measure: DistanceMeasure, q: usize, melodies: &[&NoteSequence]) -> Self {
        let collect_pitch_classes =
            || melodies.iter().map(|notes| notes.iter_pitch_classes().collect()).collect::<Vec<_>>();
        let features = match (measure, measure.get_edge_weighting()) {
            (_, Some(weighting)) => {
                MelodyFeatures::Spectra(melodies.par_iter().map(|notes| compute_spectrum(notes, weighting)).collect())
            }
            (DistanceMeasure::Alignment, _) => MelodyFeatures::Alignment(
                melodies.par_iter().map(|notes| AlignmentSequence::from_notes(notes)).collect(),
            ),
            (DistanceMeasure::Qgrams, _) => MelodyFeatures::Qgrams(count_qgrams(&collect_pitch_classes(), q, u32::MAX)),
            (DistanceMeasure::Cosine, _) => MelodyFeatures::Qgrams(count_qgrams(&collect_pitch_classes(), 1, u32::MAX)),
            (DistanceMeasure::Jaccard, _) => MelodyFeatures::Qgrams(count_qgrams(&collect_pitch_classes(), 1, 1)),
            (DistanceMeasure::Length, _) => MelodyFeatures::LengthOnly,
            _ => MelodyFeatures::PitchClasses(collect_pitch_classes()),
        };
        Self {
            measure,
            lengths: melodies.iter().map(|notes| notes.len()).collect(),
            features,
            key_search: KeySearch::All,
        }
    }

    pub fn from_tunes(measure: DistanceMeasure, q: usize, tunes: &[Tune]) -> Result<Self> {
        measure.check_tunes(tunes)?;
        Ok(Self::new(measure, q, &tunes.iter().map(|tune| &tune.notes).collect::<Vec<_>>()))
    }

    /// Lets the melody at `melody_index` align with any part of another melody without a penalty.
    pub fn treat_as_fragment(&mut self, melody_index: usize) {
        if let MelodyFeatures::Alignment(sequences) = &mut self.features {
            sequences[melody_index].convert_to_fragment();
        }
    }

    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    pub fn get_spectra(&self) -> Option<&[GraphSpectrum]> {
        if let MelodyFeatures::Spectra(spectra) = &self.features { Some(spectra) } else { None }
    }

    /// Calls `callback` once per entry of `targets` with its distances to the members of `block`, which has at most
    /// [`LANE_COUNT`] members. If the target is in `block`, only its distances to later members are valid.
    pub fn compute_distances(&self, block: &[usize], targets: &[usize], callback: &mut dyn FnMut(usize, &[f64])) {
        let mut distances = vec![0.0; block.len()];
        let mut emit_distances = |target: usize, compute_distance: &dyn Fn(usize, usize) -> f64| {
            distances.iter_mut().enumerate().for_each(|(lane, output)| *output = compute_distance(lane, block[lane]));
            callback(target, &distances);
        };
        let get_length = |melody_index: usize| self.lengths[melody_index] as f64;
        match &self.features {
            MelodyFeatures::Alignment(sequences) => {
                let members = AlignmentBlock::new(block.iter().map(|&member| &sequences[member]).collect());
                for &target in targets {
                    let scores = members.compute_best_scores(
                        &sequences[target],
                        get_first_lane_after(block, target),
                        self.key_search,
                    );
                    emit_distances(target, &|lane, member| {
                        sequences[target].compute_distance(&sequences[member], scores[lane])
                    });
                }
            }
            MelodyFeatures::Spectra(spectra) => {
                for &target in targets {
                    emit_distances(target, &|_, member| compute_spectral_distance(&spectra[target], &spectra[member]));
                }
            }
            MelodyFeatures::PitchClasses(pitch_classes) => {
                let patterns =
                    PatternMasks::new(&block.iter().map(|&member| &pitch_classes[member][..]).collect::<Vec<_>>());
                for &target in targets {
                    if self.measure == DistanceMeasure::Levenshtein {
                        let edit_distances = patterns.compute_levenshtein(&pitch_classes[target]);
                        emit_distances(target, &|lane, _| f64::from(edit_distances[lane]));
                        continue;
                    }
                    let lcs_lengths = patterns.compute_lcs_lengths(&pitch_classes[target]);
                    emit_distances(target, &|lane, member| {
                        let (lcs_length, target_length, member_length) =
                            (f64::from(lcs_lengths[lane]), get_length(target), get_length(member));
                        match self.measure {
                            DistanceMeasure::Lcs => 1.0 - lcs_length / (target_length * member_length).sqrt(),
                            _ => (target_length + member_length - 2.0 * lcs_length) / target_length.max(member_length),
                        }
                    });
                }
            }
            MelodyFeatures::Qgrams(qgrams) => {
                let counts = QgramBlock::new(&block.iter().map(|&member| &qgrams[member]).collect::<Vec<_>>());
                for &target in targets {
                    let dot_products = counts.compute_dot_products(&qgrams[target]);
                    emit_distances(target, &|lane, member| {
                        let (dot, target_squared_norm, member_squared_norm) =
                            (f64::from(dot_products[lane]), qgrams[target].squared_norm, qgrams[member].squared_norm);
                        match self.measure {
                            DistanceMeasure::Cosine => 1.0 - dot / (target_squared_norm * member_squared_norm).sqrt(),
                            DistanceMeasure::Jaccard => 1.0 - dot / (target_squared_norm + member_squared_norm - dot),
                            _ => (target_squared_norm + member_squared_norm - 2.0 * dot).sqrt(),
                        }
                    });
                }
            }
            MelodyFeatures::LengthOnly => {
                targets.iter().for_each(|&target| {
                    emit_distances(target, &|_, member| (get_length(target) - get_length(member)).abs())
                });
            }
        }
    }
}

/// Returns the lane after that of `melody_index`, or 0 if it is not in `block`.
pub fn get_first_lane_after(block: &[usize], melody_index: usize) -> usize {
    block.iter().position(|&member| member == melody_index).map_or(0, |lane| lane + 1)
}
