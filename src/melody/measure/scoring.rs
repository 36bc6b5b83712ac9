//! Note features, substitution scores and gap costs for the alignment.
//!
//! The weights were fitted on half of the tune families of two collections; see `docs/melody.md`.

use std::array::from_fn;
use std::sync::LazyLock;

use super::transposition::{PitchClassHistograms, compute_histograms};
use crate::melody::tune::NoteSequence;

/// Indexed by the distance between two pitch classes, in semitones.
const PITCH_CLASS_SCORES: [i16; 7] = [20, 8, 4, 3, 6, 0, -4];
const SAME_INTERVAL_SCORE: i16 = 6;
const BOTH_REPEATED_SCORE: i16 = 8;
/// Score for two intervals in the same direction that differ by one semitone, as between major and minor.
const SIMILAR_INTERVAL_SCORE: i16 = 4;
/// When both tunes have durations, this lowers each match score and raises each gap cost.
const RHYTHM_SCORE_OFFSET: i16 = -2;
const DURATION_RATIO_COST: i16 = 4;
const RELATIVE_DURATION_COST: i16 = 2;
const RELATIVE_PITCH_COST: i16 = 1;
const GAP_COST: i16 = 20;
/// Gap cost per duration level above the mean, so that ornaments are cheaper to skip than long notes.
const GAP_COST_PER_DURATION_LEVEL: i16 = 6;
/// Lower than `GAP_COST`, because variants often split or merge notes to fit the lyrics.
const REPEATED_NOTE_GAP_COST: i16 = 17;
/// Bonus for aligning the first notes of two complete tunes, and again for their last notes.
const ENDPOINT_BONUS: i16 = 60;
/// A score is normalised by the weighted geometric mean of the two self-scores. This is the shorter tune's weight.
const SHORTER_TUNE_EXPONENT: f64 = 0.6;

/// Upper bound on the score of one pair of notes.
pub const MAX_MATCH_SCORE: i16 = PITCH_CLASS_SCORES[0] + BOTH_REPEATED_SCORE;

const MEAN_DURATION_LEVEL: u8 = 4;
/// Feature value for an undefined `INTERVAL` or `DURATION_RATIO` (first note) or `RELATIVE_DURATION` (fragment).
const UNKNOWN_VALUE: u8 = 12;
/// Feature value for a tune without durations or octaves.
const ABSENT_VALUE: u8 = 13;
/// Exclusive upper bound of every feature value.
pub const FEATURE_VALUE_COUNT: usize = 14;

/// A note's features, indexed by the constants below. Only `PITCH_CLASS` depends on the key, and none depends on the
/// tempo.
pub type NoteFeatures = [u8; NOTE_FEATURE_COUNT];
pub const NOTE_FEATURE_COUNT: usize = 5;
/// The pitch modulo 12.
pub const PITCH_CLASS: usize = 0;
/// Semitones up from the previous note, modulo 12.
pub const INTERVAL: usize = 1;
/// The quantised ratio of the duration to that of the previous note.
pub const DURATION_RATIO: usize = 2;
/// The quantised duration relative to the tune's mean.
pub const RELATIVE_DURATION: usize = 3;
/// The quantised pitch relative to the tune's mean.
pub const RELATIVE_PITCH: usize = 4;

/// The substitution matrix of each note feature.
pub static SUBSTITUTION_SCORES: LazyLock<[[[i16; FEATURE_VALUE_COUNT]; FEATURE_VALUE_COUNT]; NOTE_FEATURE_COUNT]> =
    LazyLock::new(|| {
        from_fn(|feature| from_fn(|left| from_fn(|right| compute_feature_score(feature, left as u8, right as u8))))
    });

fn compute_feature_score(feature: usize, left: u8, right: u8) -> i16 {
    if left.max(right) >= UNKNOWN_VALUE {
        return if feature == RELATIVE_DURATION && left.max(right) == UNKNOWN_VALUE { RHYTHM_SCORE_OFFSET } else { 0 };
    }
    let difference = left.abs_diff(right);
    let capped_difference = i16::from(difference.min(3));
    match feature {
        PITCH_CLASS => PITCH_CLASS_SCORES[usize::from(difference.min(12 - difference))],
        INTERVAL if difference == 0 && left == 0 => BOTH_REPEATED_SCORE,
        INTERVAL if difference == 0 => SAME_INTERVAL_SCORE,
        INTERVAL if difference == 1 && left.min(right) > 0 && (left < 6) == (right < 6) => SIMILAR_INTERVAL_SCORE,
        INTERVAL => 0,
        DURATION_RATIO => -DURATION_RATIO_COST * capped_difference,
        RELATIVE_DURATION => {
            RHYTHM_SCORE_OFFSET - RELATIVE_DURATION_COST * capped_difference + get_offset_from_mean(left.min(right), 2)
        }
        _ => -RELATIVE_PITCH_COST * capped_difference,
    }
}

fn get_offset_from_mean(duration_level: u8, max_offset: i16) -> i16 {
    (i16::from(duration_level) - i16::from(MEAN_DURATION_LEVEL)).clamp(-max_offset, max_offset)
}

pub fn compute_match_score(left: NoteFeatures, right: NoteFeatures) -> i16 {
    SUBSTITUTION_SCORES
        .iter()
        .enumerate()
        .map(|(feature, scores)| scores[usize::from(left[feature])][usize::from(right[feature])])
        .sum()
}

fn compute_gap_cost(note: NoteFeatures) -> i16 {
    let base_cost = if note[INTERVAL] == 0 { REPEATED_NOTE_GAP_COST } else { GAP_COST };
    if note[RELATIVE_DURATION] == ABSENT_VALUE {
        base_cost
    } else {
        base_cost - RHYTHM_SCORE_OFFSET + GAP_COST_PER_DURATION_LEVEL * get_offset_from_mean(note[RELATIVE_DURATION], 3)
    }
}

/// A melody's precomputed inputs to the alignment.
pub struct AlignmentSequence {
    pub notes: Vec<NoteFeatures>,
    /// The cost of skipping each note.
    pub gap_costs: Vec<i16>,
    /// The bonus for aligning the first or last notes; 0 for a fragment.
    pub endpoint_bonus: i16,
    pub histograms: PitchClassHistograms,
    /// The self-alignment scores without and with rhythm.
    self_scores: [SelfScore; 2],
}

#[derive(Clone, Copy, Default)]
struct SelfScore {
    score: f64,
    weighted_score: f64,
}

impl AlignmentSequence {
    pub fn from_notes(melody: &NoteSequence) -> Self {
        let mut notes: Vec<NoteFeatures> = melody
            .iter_pitch_classes()
            .map(|pitch_class| [pitch_class, UNKNOWN_VALUE, ABSENT_VALUE, ABSENT_VALUE, ABSENT_VALUE])
            .collect();
        notes[1..].iter_mut().zip(melody.iter_intervals()).for_each(|(note, interval)| note[INTERVAL] = interval);
        let log_durations = compute_log_durations(melody.durations());
        let mean = log_durations.iter().sum::<f64>() / log_durations.len() as f64;
        for (index, (note, log_duration)) in notes.iter_mut().zip(&log_durations).enumerate() {
            note[DURATION_RATIO] = if index == 0 {
                UNKNOWN_VALUE
            } else {
                quantise_value(1.5 * (log_duration - log_durations[index - 1]), 3)
            };
            note[RELATIVE_DURATION] = quantise_value(2.0 * (log_duration - mean), MEAN_DURATION_LEVEL);
        }
        if let (Some(&min_pitch), Some(&max_pitch @ 12..)) =
            (melody.pitches().iter().min(), melody.pitches().iter().max())
        {
            let note_count = notes.len() as f64;
            let pitch_sum = f64::from(melody.pitches().iter().copied().map(u32::from).sum::<u32>());
            let mut relative_pitches = [0; 256];
            for pitch in min_pitch..=max_pitch {
                relative_pitches[usize::from(pitch)] =
                    quantise_value((f64::from(pitch) * note_count - pitch_sum) / (2.5 * note_count), 5);
            }
            notes
                .iter_mut()
                .zip(melody.pitches())
                .for_each(|(note, &pitch)| note[RELATIVE_PITCH] = relative_pitches[usize::from(pitch)]);
        }
        let gap_costs = notes.iter().copied().map(compute_gap_cost).collect();
        let mut sequence = Self {
            notes,
            gap_costs,
            endpoint_bonus: ENDPOINT_BONUS,
            histograms: compute_histograms(melody.pitches()),
            self_scores: Default::default(),
        };
        sequence.update_self_scores();
        sequence
    }

    /// Removes the endpoint bonus and the features relative to the tune's mean, which a fragment cannot estimate.
    pub fn convert_to_fragment(&mut self) {
        self.endpoint_bonus = 0;
        for note in &mut self.notes {
            (note[RELATIVE_DURATION], note[RELATIVE_PITCH]) =
                (note[RELATIVE_DURATION].max(UNKNOWN_VALUE), ABSENT_VALUE);
        }
        self.update_self_scores();
    }

    fn update_self_scores(&mut self) {
        let scores = &*SUBSTITUTION_SCORES;
        let (mut pitch_score, mut rhythm_score) = (2 * i32::from(self.endpoint_bonus), 0);
        for note in &self.notes {
            let get_self_score =
                |feature: usize| i32::from(scores[feature][usize::from(note[feature])][usize::from(note[feature])]);
            pitch_score += get_self_score(PITCH_CLASS) + get_self_score(INTERVAL);
            rhythm_score += get_self_score(RELATIVE_DURATION);
        }
        self.self_scores = [pitch_score, pitch_score + rhythm_score].map(|score| SelfScore {
            score: score.into(),
            weighted_score: libm::pow(score.into(), SHORTER_TUNE_EXPONENT),
        });
    }

    fn has_rhythm(&self) -> bool {
        self.notes[0][RELATIVE_DURATION] != ABSENT_VALUE
    }

    /// Converts the alignment `score` to a distance from 0 (maximum possible score) to 1.
    pub fn compute_distance(&self, tune: &Self, score: i32) -> f64 {
        let score_index = usize::from(self.has_rhythm() && tune.has_rhythm());
        let (query_score, tune_score) = (self.self_scores[score_index], tune.self_scores[score_index]);
        let (shorter, longer) =
            if query_score.score < tune_score.score { (query_score, tune_score) } else { (tune_score, query_score) };
        let normaliser = if self.endpoint_bonus == 0 {
            query_score.score
        } else {
            longer.score * (shorter.weighted_score / longer.weighted_score)
        };
        (1.0 - f64::from(score) / normaliser).max(0.0)
    }
}

/// Returns `length` to the power `SHORTER_TUNE_EXPONENT`, its weight in the score normaliser.
pub fn compute_length_weight(length: usize) -> f64 {
    libm::pow(length as f64, SHORTER_TUNE_EXPONENT)
}

fn compute_log_durations(durations: &[f64]) -> Vec<f64> {
    // Some collections give grace notes a duration of 0, so apply a lower bound before taking the logarithm.
    let min_duration = (durations.iter().sum::<f64>() / durations.len() as f64 / 64.0).max(f64::MIN_POSITIVE);
    // Cache the logarithms, because a tune has few distinct durations.
    let mut cache = [(f64::NAN, 0.0); 32];
    let get_cached_log = |&duration: &f64| {
        let entry = &mut cache[(duration.to_bits() >> 50) as usize % 32];
        if entry.0 != duration {
            *entry = (duration, libm::log2(duration.max(min_duration)));
        }
        entry.1
    };
    durations.iter().map(get_cached_log).collect()
}

/// Rounds `value` and offsets it to `0..=2 * max_level`. The 0.513 bias rounds exact halves, which are common in simple
/// rhythms, away from zero despite floating-point error.
fn quantise_value(value: f64, max_level: u8) -> u8 {
    let magnitude = ((value.abs() + 0.513) as u8).min(max_level);
    if value < 0.0 { max_level - magnitude } else { max_level + magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantise_value_rounds_halves_away_from_zero_and_clamps() {
        for (value, expected) in [(0.0, 3), (0.4, 3), (0.4999, 4), (-0.4999, 2), (2.0, 5), (9.0, 6), (-9.0, 0)] {
            assert_eq!(quantise_value(value, 3), expected, "{value}");
        }
    }
}
