//! Local alignment (Smith and Waterman, 1981) of a query with a block of tunes, one per SIMD lane, or with a single
//! tune, one key per lane.

use std::array::from_fn;
use std::cell::OnceCell;
use std::ops::Range;

use super::LANE_COUNT;
use super::lanes::{AlignedLanes, build_lanes};
use super::scoring::{
    AlignmentSequence, DURATION_RATIO, FEATURE_VALUE_COUNT, INTERVAL, MAX_MATCH_SCORE, NOTE_FEATURE_COUNT, PITCH_CLASS,
    RELATIVE_DURATION, RELATIVE_PITCH, SUBSTITUTION_SCORES, compute_match_score,
};
use super::transposition::{BlockHistograms, transpose_lanes};
use crate::ml::dense::simd;

/// The score for matching a note with the padding after a shorter tune. It is negative enough that padding never raises
/// a score.
const PADDING_SCORE: i16 = -1000;

/// Which transpositions of a query are aligned.
#[derive(Clone, Copy, PartialEq)]
pub enum KeySearch {
    All,
    /// Only the most probable transposition for each tune. Twelve times cheaper, but may underestimate the score.
    MostProbable,
}

pub struct AlignmentBlock<'a> {
    tunes: Vec<&'a AlignmentSequence>,
    width: usize,
    profile: OnceCell<ScoreProfile>,
}

impl<'a> AlignmentBlock<'a> {
    pub fn new(tunes: Vec<&'a AlignmentSequence>) -> Self {
        let width = tunes.iter().map(|tune| tune.notes.len()).fold(1, usize::max);
        Self { tunes, width, profile: OnceCell::new() }
    }

    /// Returns the best alignment score of `query` with each tune. Only lanes from `first_lane` on are valid.
    pub fn compute_best_scores(
        &self,
        query: &AlignmentSequence,
        first_lane: usize,
        key_search: KeySearch,
    ) -> [i32; LANE_COUNT] {
        let max_score =
            query.notes.len().min(self.width) * MAX_MATCH_SCORE as usize + 2 * query.endpoint_bonus as usize;
        let note_count: usize = self.tunes[first_lane..].iter().map(|tune| tune.notes.len()).sum();
        // Block alignment makes one pass over the longest tune per key; pairwise alignment makes one slower pass per
        // tune. Use the latter for sparse blocks, or if `i16` could overflow.
        if max_score > i16::MAX as usize || key_search == KeySearch::All && note_count < 8 * self.width {
            let score_lane = |lane: usize| {
                self.tunes.get(lane).filter(|_| lane >= first_lane).map(|tune| find_best_key(query, tune).0)
            };
            return from_fn(|lane| score_lane(lane).unwrap_or(0));
        }
        let profile = self.profile.get_or_init(|| ScoreProfile::new(&self.tunes, self.width));
        let pitch_class_scores = &profile.scores[PITCH_CLASS * FEATURE_VALUE_COUNT * self.width..][..12 * self.width];
        match key_search {
            KeySearch::All => align_block(profile, query, pitch_class_scores, 12),
            KeySearch::MostProbable => {
                let [shifts, _] = profile.histograms.estimate_shifts(&query.histograms);
                align_block(profile, query, &transpose_lanes(pitch_class_scores, &shifts), 1)
            }
        }
    }
}

/// Precomputed scores of each note in a block of tunes against every value of every note feature.
struct ScoreProfile {
    width: usize,
    /// `width` entries per feature and value.
    scores: Vec<AlignedLanes<i16>>,
    gap_costs: Vec<AlignedLanes<i16>>,
    lengths: Vec<usize>,
    histograms: BlockHistograms,
}

impl ScoreProfile {
    fn new(tunes: &[&AlignmentSequence], width: usize) -> Self {
        let mut gap_costs = vec![AlignedLanes([0; LANE_COUNT]); width];
        let mut values = vec![[[u8::MAX; LANE_COUNT]; NOTE_FEATURE_COUNT]; width];
        for (lane, tune) in tunes.iter().enumerate().take(LANE_COUNT) {
            for ((values, gap_costs), (note, &gap_cost)) in
                values.iter_mut().zip(&mut gap_costs).zip(tune.notes.iter().zip(&tune.gap_costs))
            {
                gap_costs.0[lane] = gap_cost;
                (0..NOTE_FEATURE_COUNT).for_each(|feature| values[feature][lane] = note[feature]);
            }
        }
        let lengths = tunes.iter().map(|tune| tune.notes.len()).collect();
        let histograms = BlockHistograms::new(tunes.iter().map(|tune| tune.histograms));
        Self { width, scores: build_score_table(&values), gap_costs, lengths, histograms }
    }

    fn get_score_row(&self, feature: usize, value: u8) -> &[AlignedLanes<i16>] {
        &self.scores[(feature * FEATURE_VALUE_COUNT + usize::from(value)) * self.width..][..self.width]
    }
}

simd! {
    /// Uses compare-and-select instead of indexing, because only that form is auto-vectorised.
    fn build_score_table(values: &[[[u8; LANE_COUNT]; NOTE_FEATURE_COUNT]]) -> Vec<AlignedLanes<i16>> {
        let mut scores = Vec::with_capacity(NOTE_FEATURE_COUNT * FEATURE_VALUE_COUNT * values.len());
        for (feature, rows) in SUBSTITUTION_SCORES.iter().enumerate() {
            for row in rows {
                for values in values {
                    let mut lane_scores = [if feature == PITCH_CLASS { PADDING_SCORE } else { 0 }; LANE_COUNT];
                    for (value, &score) in row.iter().enumerate() {
                        lane_scores = build_lanes(|lane| if values[feature][lane] == value as u8 { score } else { lane_scores[lane] });
                    }
                    scores.push(AlignedLanes(lane_scores));
                }
            }
        }
        scores
    }
}

/// Returns `score - cost`, clamped at 0. Both arguments must be non-negative.
#[inline(always)]
fn subtract_saturating(score: i16, cost: i16) -> u16 {
    (score as u16).saturating_sub(cost as u16)
}

simd! {
    /// Aligns `query` in the first `key_count` transpositions. `pitch_class_scores` replaces the pitch class rows of
    /// `profile`.
    fn align_block(profile: &ScoreProfile, query: &AlignmentSequence, pitch_class_scores: &[AlignedLanes<i16>], key_count: u8) -> [i32; LANE_COUNT] {
        let (zero, width) = ([0_i16; LANE_COUNT], profile.width);
        let mut best = zero;
        let mut row = vec![AlignedLanes(zero); width];
        let gap_costs = &profile.gap_costs[..width];
        for shift in 0..key_count {
            row.fill(AlignedLanes(zero));
            let mut start_bonus = [query.endpoint_bonus; LANE_COUNT];
            for (note, &query_gap_cost) in query.notes.iter().zip(&query.gap_costs) {
                let pitch_scores = &pitch_class_scores[usize::from((note[PITCH_CLASS] + shift) % 12) * width..][..width];
                let (interval_scores, relative_pitch_scores) = (profile.get_score_row(INTERVAL, note[INTERVAL]), profile.get_score_row(RELATIVE_PITCH, note[RELATIVE_PITCH]));
                let (duration_ratio_scores, relative_duration_scores) = (profile.get_score_row(DURATION_RATIO, note[DURATION_RATIO]), profile.get_score_row(RELATIVE_DURATION, note[RELATIVE_DURATION]));
                let (mut diagonal, mut left) = (start_bonus, zero);
                for (index, cell) in row[..width].iter_mut().enumerate() {
                    let above = cell.0;
                    left = build_lanes(|lane| {
                        let rhythm_score = duration_ratio_scores[index].0[lane].wrapping_add(relative_duration_scores[index].0[lane]);
                        let contour_score = interval_scores[index].0[lane].wrapping_add(relative_pitch_scores[index].0[lane]);
                        let match_score = pitch_scores[index].0[lane].wrapping_add(contour_score).wrapping_add(rhythm_score);
                        let from_above = diagonal[lane].wrapping_add(match_score).max(subtract_saturating(above[lane], query_gap_cost) as i16);
                        // Use an unsigned maximum; otherwise the compiler reorders the two maxima so that both depend
                        // on `left`.
                        (from_above as u16).max(subtract_saturating(left[lane], gap_costs[index].0[lane])) as i16
                    });
                    best = build_lanes(|lane| best[lane].max(left[lane]));
                    (cell.0, diagonal) = (left, above);
                }
                start_bonus = zero;
            }
            let mut end_scores = zero;
            for (lane, length) in profile.lengths.iter().enumerate() {
                end_scores[lane] = row[length - 1].0[lane].wrapping_add(query.endpoint_bonus);
            }
            best = build_lanes(|lane| best[lane].max(end_scores[lane]));
        }
        best.map(i32::from)
    }
}

/// The 12 keys, padded with duplicates to fill a SIMD register.
const KEY_LANE_COUNT: usize = 16;
/// Semitones from the query's key to the tune's, in tie-breaking order.
const KEY_SHIFTS: [i8; 12] = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6];

/// Returns the best alignment score and its shift in semitones.
pub fn find_best_key(query: &AlignmentSequence, tune: &AlignmentSequence) -> (i32, i8) {
    let scores = compute_scores_by_key(query, tune);
    let best = (1..KEY_SHIFTS.len()).fold(0, |best, key| if scores[key] > scores[best] { key } else { best });
    (scores[best], KEY_SHIFTS[best])
}

fn transpose_pitch_class(pitch_class: u8, shift: i8) -> u8 {
    (pitch_class + (shift + 12) as u8) % 12
}

simd! {
    fn compute_scores_by_key(query: &AlignmentSequence, tune: &AlignmentSequence) -> [i32; KEY_LANE_COUNT] {
        let (scores, zero) = (&*SUBSTITUTION_SCORES, [0_i32; KEY_LANE_COUNT]);
        let score_in_all_keys = |pitch_class: usize, tune_pitch_class: usize| {
            AlignedLanes(from_fn(|key| scores[PITCH_CLASS][usize::from(transpose_pitch_class(pitch_class as u8, KEY_SHIFTS[key % 12]))][tune_pitch_class].into()))
        };
        let pitch_scores: [[AlignedLanes<i32, KEY_LANE_COUNT>; 12]; 12] = from_fn(|pitch_class| from_fn(|tune_pitch_class| score_in_all_keys(pitch_class, tune_pitch_class)));
        let mut row = vec![AlignedLanes(zero); tune.notes.len()];
        let (mut best, mut start_bonus) = (zero, [i32::from(query.endpoint_bonus); KEY_LANE_COUNT]);
        for (note, &query_gap_cost) in query.notes.iter().zip(&query.gap_costs) {
            let pitch_scores = &pitch_scores[usize::from(note[PITCH_CLASS])];
            let feature_scores: [_; NOTE_FEATURE_COUNT] = from_fn(|feature| &scores[feature][usize::from(note[feature])]);
            let (mut diagonal, mut left) = (start_bonus, zero);
            for ((cell, tune_note), &tune_gap_cost) in row.iter_mut().zip(&tune.notes).zip(&tune.gap_costs) {
                let mut key_invariant_score = 0_i32;
                for feature in PITCH_CLASS + 1..NOTE_FEATURE_COUNT {
                    key_invariant_score = key_invariant_score.wrapping_add(feature_scores[feature][usize::from(tune_note[feature])].into());
                }
                let (above, pitch) = (cell.0, pitch_scores[usize::from(tune_note[PITCH_CLASS])].0);
                left = build_lanes(|key| {
                    let match_score = diagonal[key].wrapping_add(pitch[key]).wrapping_add(key_invariant_score);
                    let from_above = match_score.max(above[key].wrapping_sub(query_gap_cost.into())).max(0);
                    from_above.max(left[key].wrapping_sub(tune_gap_cost.into()))
                });
                best = build_lanes(|key| best[key].max(left[key]));
                (cell.0, diagonal) = (left, above);
            }
            start_bonus = zero;
        }
        let last = row[row.len() - 1].0;
        build_lanes(|key| best[key].max(last[key] + i32::from(query.endpoint_bonus)))
    }
}

/// The note ranges of the best local alignment of two melodies.
#[derive(Clone, Default)]
pub struct AlignedPassage {
    pub query_range: Range<usize>,
    pub tune_range: Range<usize>,
    /// Semitones from the query's key to the tune's, from -5 to 6.
    pub shift: i8,
}

/// Repeats the alignment in the best key, tracking each cell's start position. Ties go to the first cell with the best
/// score.
pub fn find_aligned_passage(query: &AlignmentSequence, tune: &AlignmentSequence) -> AlignedPassage {
    let (best, shift) = find_best_key(query, tune);
    let last = (query.notes.len() - 1, tune.notes.len() - 1);
    let mut row = vec![(0, (0, 0)); tune.notes.len()];
    for (row_index, &note) in query.notes.iter().enumerate() {
        let mut note = note;
        note[PITCH_CLASS] = transpose_pitch_class(note[PITCH_CLASS], shift);
        let (mut diagonal, mut left) =
            ((if row_index == 0 { query.endpoint_bonus.into() } else { 0 }, (0, 0)), (0, (0, 0)));
        for (column_index, (cell, &tune_note)) in row.iter_mut().zip(&tune.notes).enumerate() {
            let start = if diagonal.0 > 0 { diagonal.1 } else { (row_index, column_index) };
            let match_candidate = ((diagonal.0 + i32::from(compute_match_score(note, tune_note))).max(0), start);
            let gap_candidates = [
                (cell.0 - i32::from(query.gap_costs[row_index]), cell.1),
                (left.0 - i32::from(tune.gap_costs[column_index]), left.1),
            ];
            left = gap_candidates
                .into_iter()
                .fold(match_candidate, |best, candidate| if candidate.0 > best.0 { candidate } else { best });
            diagonal = std::mem::replace(cell, left);
            let score = left.0 + if (row_index, column_index) == last { query.endpoint_bonus.into() } else { 0 };
            if score == best {
                return AlignedPassage {
                    query_range: left.1.0..row_index + 1,
                    tune_range: left.1.1..column_index + 1,
                    shift,
                };
            }
        }
    }
    unreachable!("the traceback must reach the best alignment score {best}")
}
