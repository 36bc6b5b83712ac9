//! The attribution methods, which weight words and lines: linear contribution, occlusion and attention.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::explanation::{Basis, Mark, WeightedLine, WeightedWord};
use super::margin::MarginScorer;
use super::tokenised_lyrics::{DistinctWord, TokenisedLine, TokenisedLyrics};
use crate::features::extractor::FeatureExtractor;
use crate::features::style::{STYLE_FEATURES, StyleAspect};
use crate::genre::linear_model::{LinearModel, ScoringBuffers};
use crate::genre::methods::han::{HanEstimator, SegmentAttention};
use crate::text::lexicon::{FIRST_WORD_ID, LINE_END, combine_hashes};

/// The weights that an attribution method assigns to one song.
pub struct Attribution {
    pub basis: Basis,
    pub is_complete: bool,
    /// See [`Explanation::parts`](super::Explanation::parts).
    pub parts: Vec<(&'static str, f32)>,
    /// One weight per distinct word.
    word_weights: Vec<Option<f32>>,
    /// One weight per token within the method's input limit.
    token_weights: Vec<f32>,
    line_weights: Vec<f32>,
}

impl Attribution {
    /// With a `top_word_count`, returns only that many words from each end of the ranking, and no stop words.
    pub fn rank_words(&self, lyrics: &TokenisedLyrics, top_word_count: Option<usize>) -> Vec<WeightedWord> {
        let mut ranking = Vec::with_capacity(self.word_weights.len());
        ranking.extend(self.word_weights.iter().zip(0_u32..).filter_map(|(&weight, index)| Some((weight?, index))));
        ranking.retain(|&(_, index)| top_word_count.is_none() || !lyrics.distinct_words[index as usize].is_stop_word);
        ranking.sort_by(|left, right| right.0.total_cmp(&left.0));
        if let Some(count) = top_word_count.filter(|&count| count < ranking.len() / 2) {
            ranking.drain(count..ranking.len() - count);
        }
        let build_word = |&(weight, index): &(f32, u32)| {
            let DistinctWord { word, count, is_stop_word } = lyrics.distinct_words[index as usize];
            WeightedWord { word: word.into(), count, weight, is_stop_word }
        };
        ranking.iter().map(build_word).collect()
    }

    pub fn build_weighted_lines(&self, lyrics: &TokenisedLyrics) -> Vec<WeightedLine> {
        let to_weighted_line = |(line, &weight): (&TokenisedLine, &f32)| {
            let to_mark = |token_index: usize| {
                let (span, weight) = (&lyrics.tokens[token_index].1, self.token_weights.get(token_index).copied());
                let span = span.start - line.span.start..span.end - line.span.start;
                Mark { span, weight: weight.unwrap_or(0.0), is_read: weight.is_some() }
            };
            let text = lyrics.text[line.span.clone()].trim_end_matches('\n').to_owned();
            WeightedLine { text, weight, words: line.tokens.clone().map(to_mark).collect() }
        };
        lyrics.lines.iter().zip(&self.line_weights).map(to_weighted_line).collect()
    }
}

/// Decomposes `margin`, the dot product of a linear model's scores with `coefficients`. `extractor` and `buffers`
/// hold the features of `lyrics`. The contribution of a stem, bigram or character n-gram is divided among the words
/// that contain it.
pub fn attribute_by_contribution(
    lyrics: &TokenisedLyrics,
    extractor: &FeatureExtractor,
    buffers: &ScoringBuffers,
    linear: &LinearModel,
    coefficients: &[f32],
    margin: f64,
) -> Attribution {
    let terms = &extractor.terms;
    let (contributions, dense_contributions) = linear.compute_contributions(terms, buffers, coefficients);
    let slice_terms = |range: Range<usize>| TermContributions::new(&terms.keys[range.clone()], &contributions[range]);

    let mut word_weights = contributions[..terms.word_counts.len()].to_vec();
    let ids = || terms.word_counts.iter().map(|&(id, _)| id as usize).enumerate();
    let stems = ids().map(|(word, id)| (word, extractor.word_features[id].stem_key));
    slice_terms(terms.word_counts.len()..terms.bigram_offset).distribute_contributions(stems, &mut word_weights);
    if terms.char_ngram_offset < terms.keys.len() {
        let ngrams = ids().flat_map(|(word, id)| extractor.char_ngrams[id].iter().map(move |&key| (word, key)));
        slice_terms(terms.char_ngram_offset..terms.keys.len()).distribute_contributions(ngrams, &mut word_weights);
    }

    // The weights so far are equal for all occurrences of a word; bigram contributions differ per occurrence.
    let mut token_weights: Vec<f32> =
        lyrics.tokens.iter().map(|&(word, _)| word_weights[word] / lyrics.distinct_words[word].count as f32).collect();
    slice_terms(terms.bigram_offset..terms.char_ngram_offset)
        .distribute_contributions(assign_bigrams(lyrics, extractor), &mut token_weights);
    word_weights.fill(0.0);
    lyrics.tokens.iter().zip(&token_weights).for_each(|(&(word, _), weight)| word_weights[word] += weight);

    let mut line_weights = vec![0.0; lyrics.lines.len()];
    for line in &lyrics.lines {
        token_weights[line.tokens.clone()].iter().for_each(|weight| line_weights[line.first_occurrence] += weight);
    }
    let line_weights = lyrics.lines.iter().map(|line| line_weights[line.first_occurrence]).collect();
    let token_weights = lyrics.tokens.iter().map(|&(word, _)| word_weights[word]).collect();
    Attribution {
        basis: Basis::Contribution,
        is_complete: true,
        parts: itemise_margin(margin as f32, word_weights.iter().sum(), linear, &dense_contributions),
        word_weights: word_weights.into_iter().map(Some).collect(),
        token_weights,
        line_weights,
    }
}

/// The prior is the remainder of `margin`: the biases of the model and of any base model.
fn itemise_margin(
    margin: f32,
    word_total: f32,
    linear: &LinearModel,
    dense_contributions: &[f32],
) -> Vec<(&'static str, f32)> {
    let sum_style_contributions = |requested_aspect: StyleAspect| {
        let matching =
            STYLE_FEATURES.iter().zip(dense_contributions).filter(|((_, aspect), _)| *aspect == requested_aspect);
        matching.fold(0.0, |sum, (_, contribution)| sum + contribution)
    };
    let [topic, columns] = linear.sum_embedding_and_column_contributions(dense_contributions);
    let mut parts = vec![
        ("words", word_total),
        ("topic", topic),
        ("length", sum_style_contributions(StyleAspect::Length)),
        ("repetition", sum_style_contributions(StyleAspect::Repetition)),
        ("rhyme", sum_style_contributions(StyleAspect::Rhyme)),
        ("voice", sum_style_contributions(StyleAspect::Voice)),
    ];
    parts.extend((!linear.dense_features().numeric_columns.is_empty()).then_some(("columns", columns)));
    parts.push(("prior", margin - parts.iter().map(|(_, weight)| weight).sum::<f32>()));
    parts
}

/// Returns (token index, bigram key) pairs. A bigram of a stop word and a content word is assigned to the content word
/// only: `my truck` to `truck`. Line boundaries also form bigrams.
fn assign_bigrams(lyrics: &TokenisedLyrics, extractor: &FeatureExtractor) -> Vec<(usize, u32)> {
    let is_stop_word = |token_index: usize| lyrics.distinct_words[lyrics.tokens[token_index].0].is_stop_word;
    let mut assignments = Vec::with_capacity(2 * lyrics.tokens.len());
    let (mut previous_token, mut previous_key, mut next_token) =
        (None, extractor.word_features[LINE_END as usize].key, 0);
    for &id in &extractor.token_ids {
        let (word, key) = ((id >= FIRST_WORD_ID).then_some(next_token), extractor.word_features[id as usize].key);
        for (token, partner) in [(previous_token, word), (word, previous_token)] {
            let is_skipped =
                |&token: &usize| is_stop_word(token) && partner.is_some_and(|partner| !is_stop_word(partner));
            assignments.extend(
                token.filter(|token| !is_skipped(token)).map(|token| (token, combine_hashes(previous_key, key))),
            );
        }
        (previous_token, previous_key, next_token) = (word, key, next_token + usize::from(word.is_some()));
    }
    assignments
}

/// The terms of one kind, with their contributions.
struct TermContributions<'a> {
    index_by_key: HashMap<u32, usize>,
    contributions: &'a [f32],
}

impl<'a> TermContributions<'a> {
    fn new(keys: &[u32], contributions: &'a [f32]) -> Self {
        let mut index_by_key = HashMap::with_capacity(keys.len());
        index_by_key.extend(keys.iter().copied().zip(0..));
        Self { index_by_key, contributions }
    }

    /// Each assignment is an index into `weights` and a term key. A term's contribution is divided equally among its
    /// assignments.
    fn distribute_contributions(&self, assignments: impl IntoIterator<Item = (usize, u32)>, weights: &mut [f32]) {
        let resolve_term = |(weight_index, key): (usize, u32)| Some((weight_index, *self.index_by_key.get(&key)?));
        let keyed_assignments = assignments.into_iter();
        let mut assignments = Vec::with_capacity(keyed_assignments.size_hint().0);
        assignments.extend(keyed_assignments.filter_map(resolve_term));
        let mut counts = vec![0.0_f32; self.contributions.len()];
        assignments.iter().for_each(|&(_, term)| counts[term] += 1.0);
        assignments
            .iter()
            .for_each(|&(weight_index, term)| weights[weight_index] += self.contributions[term] / counts[term]);
    }
}

/// Each occlusion re-reads the song. This limits the total bytes read, separately for words and for lines.
const MAX_OCCLUSION_BYTES: usize = 64 << 20;

/// `full_margin` is the margin on the unmodified song.
pub fn attribute_by_occlusion(
    lyrics: &TokenisedLyrics,
    margin_scorer: &mut MarginScorer,
    full_margin: f64,
) -> Attribution {
    let max_trial_count = (MAX_OCCLUSION_BYTES / lyrics.text.len()).max(1);
    let mut occluded_text = String::new();
    let mut margin_drop = |removed_ranges: &mut dyn Iterator<Item = &Range<usize>>| {
        remove_ranges(lyrics.text, removed_ranges, &mut occluded_text);
        (full_margin - margin_scorer.compute_text_margin(&occluded_text)) as f32
    };

    let distinct_words = &lyrics.distinct_words;
    let mut ids: Vec<usize> = (0..distinct_words.len()).collect();
    ids.sort_by_key(|&id| (distinct_words[id].is_stop_word, Reverse(distinct_words[id].count)));
    let mut word_weights = vec![None; distinct_words.len()];
    for &id in ids.iter().take(max_trial_count) {
        word_weights[id] =
            Some(margin_drop(&mut lyrics.tokens.iter().filter(|token| token.0 == id).map(|token| &token.1)));
    }

    let line_groups = lyrics.group_repeated_lines();
    let mut line_weights = vec![0.0; lyrics.lines.len()];
    for line_group in line_groups.iter().take(max_trial_count) {
        let weight = margin_drop(&mut line_group.iter().map(|&line| &lyrics.lines[line].span));
        line_group.iter().for_each(|&line| line_weights[line] = weight);
    }

    let is_complete = ids.len().max(line_groups.len()) <= max_trial_count;
    let token_weights = lyrics.tokens.iter().map(|&(id, _)| word_weights[id].unwrap_or(0.0)).collect();
    Attribution { basis: Basis::Removal, is_complete, parts: Vec::new(), word_weights, token_weights, line_weights }
}

/// Overwrites `occluded_text` with `text` minus `removed_ranges`, which are sorted.
fn remove_ranges(text: &str, removed_ranges: &mut dyn Iterator<Item = &Range<usize>>, occluded_text: &mut String) {
    occluded_text.clear();
    let mut start = 0;
    for range in removed_ranges {
        occluded_text.push_str(&text[start..range.start]);
        start = range.end;
    }
    occluded_text.push_str(&text[start..]);
}

pub fn attribute_by_attention(lyrics: &TokenisedLyrics, han: &HanEstimator) -> Attribution {
    let attention = han.compute_attention(lyrics.text);
    let get_token_weights = |segment: &SegmentAttention| {
        segment.words.iter().map(|(_, weight)| segment.weight * weight).collect::<Vec<_>>()
    };
    let token_weights: Vec<f32> = attention.segments.iter().flat_map(get_token_weights).collect();
    let mut word_weights = vec![None; lyrics.distinct_words.len()];
    for (&(id, _), weight) in lyrics.tokens.iter().zip(&token_weights) {
        *word_weights[id].get_or_insert(0.0) += weight;
    }
    let sum_line_weights = |line: &TokenisedLine| {
        line.tokens.clone().filter_map(|word| token_weights.get(word)).fold(0.0, |sum, weight| sum + weight)
    };
    let line_weights = lyrics.lines.iter().map(sum_line_weights).collect();
    Attribution {
        basis: Basis::Attention,
        is_complete: attention.truncated_range.is_none(),
        parts: Vec::new(),
        word_weights,
        token_weights,
        line_weights,
    }
}
