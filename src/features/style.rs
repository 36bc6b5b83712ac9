//! Style features of a song: length, repetition, rhyme and word classes.
//!
//! Letter case, punctuation and section structure are ignored, because they differ between copies of the same song.

use std::ops::Range;

use super::word_features::{WORD_STYLE_FEATURE_COUNT, WordFeatures};
use crate::ml::dense::approximate_ln;

const SONG_FEATURE_COUNT: usize = 6;
const LINE_FEATURE_COUNT: usize = 14;
pub const STYLE_FEATURE_COUNT: usize = SONG_FEATURE_COUNT + WORD_STYLE_FEATURE_COUNT + LINE_FEATURE_COUNT;

/// Index ranges of the feature groups.
pub const VOICE_FEATURE_RANGE: Range<usize> = 0..SONG_FEATURE_COUNT + WORD_STYLE_FEATURE_COUNT;
pub const STRUCTURE_FEATURE_RANGE: Range<usize> = VOICE_FEATURE_RANGE.end..RHYME_FEATURE_RANGE.start;
pub const RHYME_FEATURE_RANGE: Range<usize> = STYLE_FEATURE_COUNT - 4..STYLE_FEATURE_COUNT;

/// The property of the lyrics that a style feature measures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StyleAspect {
    Length,
    Repetition,
    Rhyme,
    Voice,
}

/// The exported name and the aspect of each feature, in the order of [`StyleFeatures`].
pub const STYLE_FEATURES: [(&str, StyleAspect); STYLE_FEATURE_COUNT] = [
    ("log_word_count", StyleAspect::Length),
    ("log_distinct_word_count", StyleAspect::Length),
    ("distinct_terms_per_word", StyleAspect::Repetition),
    ("hapax_ratio", StyleAspect::Repetition),
    ("sqrt_top_word_rate", StyleAspect::Repetition),
    ("sqrt_adjacent_repeat_rate", StyleAspect::Repetition),
    ("sqrt_first_person_singular_rate", StyleAspect::Voice),
    ("sqrt_second_person_rate", StyleAspect::Voice),
    ("sqrt_first_person_plural_rate", StyleAspect::Voice),
    ("sqrt_third_person_singular_rate", StyleAspect::Voice),
    ("sqrt_third_person_plural_rate", StyleAspect::Voice),
    ("sqrt_article_rate", StyleAspect::Voice),
    ("sqrt_interjection_rate", StyleAspect::Voice),
    ("sqrt_negation_rate", StyleAspect::Voice),
    ("sqrt_stop_word_rate", StyleAspect::Voice),
    ("sqrt_g_dropping_rate", StyleAspect::Voice),
    ("sqrt_ing_suffix_rate", StyleAspect::Voice),
    ("sqrt_ed_suffix_rate", StyleAspect::Voice),
    ("sqrt_contraction_rate", StyleAspect::Voice),
    ("sqrt_numeral_rate", StyleAspect::Voice),
    ("sqrt_long_word_rate", StyleAspect::Voice),
    ("sqrt_mean_word_length", StyleAspect::Voice),
    ("log_mean_line_length", StyleAspect::Length),
    ("log_distinct_line_count", StyleAspect::Length),
    ("distinct_line_ratio", StyleAspect::Repetition),
    ("short_line_ratio", StyleAspect::Length),
    ("line_length_deviation", StyleAspect::Length),
    ("adjacent_line_length_difference", StyleAspect::Length),
    ("alternate_line_length_difference", StyleAspect::Length),
    ("adjacent_same_start_rate", StyleAspect::Repetition),
    ("adjacent_same_end_rate", StyleAspect::Repetition),
    ("alternate_same_end_rate", StyleAspect::Repetition),
    ("adjacent_rhyme_rate", StyleAspect::Rhyme),
    ("alternate_rhyme_rate", StyleAspect::Rhyme),
    ("adjacent_assonance_rate", StyleAspect::Rhyme),
    ("alternate_assonance_rate", StyleAspect::Rhyme),
];

/// A higher mean line length indicates missing line breaks, and the line features are then NaN.
const MAX_MEAN_LINE_WORDS: f32 = 25.0;

/// A feature that cannot be computed is NaN.
#[derive(Clone, Copy)]
pub struct StyleFeatures(pub [f32; STYLE_FEATURE_COUNT]);

impl Default for StyleFeatures {
    fn default() -> Self {
        Self([f32::NAN; STYLE_FEATURE_COUNT])
    }
}

pub struct LineSummary {
    pub word_count: u32,
    pub first_word_id: u32,
    pub last_word_id: u32,
    /// Whether no identical line occurs earlier in the song.
    pub is_first_occurrence: bool,
}

/// `stem_and_bigram_count` counts distinct stems and bigrams, and `adjacent_repeat_count` counts words equal to the
/// preceding word.
#[inline(always)]
pub fn compute_style_features(
    word_counts: &[(u32, u32)],
    lines: &[LineSummary],
    stem_and_bigram_count: usize,
    adjacent_repeat_count: u32,
    word_features: &[WordFeatures],
) -> StyleFeatures {
    let mut feature_sums = [0_u32; WORD_STYLE_FEATURE_COUNT];
    let (mut word_count, mut max_word_frequency, mut hapax_count) = (0, 0, 0);
    for &(id, count) in word_counts {
        for (sum, value) in feature_sums.iter_mut().zip(word_features[id as usize].style_features) {
            *sum += count * u32::from(value);
        }
        word_count += count;
        max_word_frequency = max_word_frequency.max(count);
        hapax_count += u32::from(count == 1);
    }
    let (word_count, distinct_word_count) = (word_count as f32, word_counts.len() as f32);
    let mut style = StyleFeatures::default();
    style.0[..SONG_FEATURE_COUNT].copy_from_slice(&[
        approximate_ln(word_count),
        approximate_ln(distinct_word_count),
        stem_and_bigram_count as f32 / word_count,
        hapax_count as f32 / distinct_word_count,
        (max_word_frequency as f32 / word_count).sqrt(),
        (adjacent_repeat_count as f32 / word_count).sqrt(),
    ]);
    style.0[SONG_FEATURE_COUNT..][..WORD_STYLE_FEATURE_COUNT]
        .copy_from_slice(&feature_sums.map(|sum| (sum as f32 / word_count).sqrt()));
    if lines.len() > 1 && word_count <= MAX_MEAN_LINE_WORDS * lines.len() as f32 {
        style.0[SONG_FEATURE_COUNT + WORD_STYLE_FEATURE_COUNT..].copy_from_slice(&compute_line_features(
            lines,
            word_count,
            word_features,
        ));
    }
    style
}

#[inline(always)]
fn compute_line_features(
    lines: &[LineSummary],
    word_count: f32,
    word_features: &[WordFeatures],
) -> [f32; LINE_FEATURE_COUNT] {
    let line_count = lines.len() as f32;
    let mean_length = word_count / line_count;
    let (mut unique_line_count, mut short_line_count, mut absolute_deviation_sum) = (0, 0, 0.0);
    for line in lines {
        unique_line_count += u32::from(line.is_first_occurrence);
        short_line_count += u32::from(line.word_count <= 3);
        absolute_deviation_sum += (line.word_count as f32 - mean_length).abs();
    }
    // `line_distance` is 1 for couplets and 2 for alternating rhymes.
    let compare_lines = |line_distance: usize| {
        let mut sums = [0_u32; 5];
        for (left, right) in lines.iter().zip(&lines[line_distance..]) {
            let (left_end, right_end) =
                (&word_features[left.last_word_id as usize], &word_features[right.last_word_id as usize]);
            let has_different_end = left.last_word_id != right.last_word_id;
            sums[0] += u32::from(has_different_end & (left_end.rhyme_hash == right_end.rhyme_hash));
            sums[1] += u32::from(has_different_end & (left_end.assonance_hash == right_end.assonance_hash));
            sums[2] += u32::from(!has_different_end);
            sums[3] += left.word_count.abs_diff(right.word_count);
            sums[4] += u32::from(left.first_word_id == right.first_word_id);
        }
        sums.map(|sum| sum as f32 / line_count)
    };
    let (
        [rhyme, assonance, same_end, length_difference, same_start],
        [alternate_rhyme, alternate_assonance, alternate_same_end, alternate_length_difference, _],
    ) = (compare_lines(1), compare_lines(2));
    [
        approximate_ln(mean_length),
        approximate_ln(unique_line_count as f32),
        unique_line_count as f32 / line_count,
        short_line_count as f32 / line_count,
        absolute_deviation_sum / word_count,
        length_difference / mean_length,
        alternate_length_difference / mean_length,
        same_start,
        same_end,
        alternate_same_end,
        rhyme,
        alternate_rhyme,
        assonance,
        alternate_assonance,
    ]
}
