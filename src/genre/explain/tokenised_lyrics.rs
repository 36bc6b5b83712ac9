//! Cleaned text, with the byte range of each word and line.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use crate::features::extractor::FeatureExtractor;
use crate::text::lexicon::{FIRST_WORD_ID, combine_hashes};

pub struct TokenisedLyrics<'a> {
    pub text: &'a str,
    /// In order of first occurrence.
    pub distinct_words: Vec<DistinctWord<'a>>,
    /// Each token's index in `distinct_words`, and its byte range.
    pub tokens: Vec<(usize, Range<usize>)>,
    pub lines: Vec<TokenisedLine>,
}

pub struct DistinctWord<'a> {
    /// The normalised form.
    pub word: &'a str,
    pub count: usize,
    pub is_stop_word: bool,
}

pub struct TokenisedLine {
    /// The byte range, including the line break.
    pub span: Range<usize>,
    /// The line's range in [`TokenisedLyrics::tokens`].
    pub tokens: Range<usize>,
    /// The index of the first line with the same words.
    pub first_occurrence: usize,
}

impl<'a> TokenisedLyrics<'a> {
    /// `extractor` holds the features of `text`, and `stop_words` has an element for each of its distinct words.
    pub fn new(text: &'a str, extractor: &'a FeatureExtractor, stop_words: &[bool]) -> Self {
        let FeatureExtractor { lexicon, token_ids: ids, terms, .. } = extractor;
        let build_word = |(&(id, count), &is_stop_word): (&(u32, u32), &bool)| DistinctWord {
            word: &lexicon.words()[id as usize],
            count: count as usize,
            is_stop_word,
        };
        let distinct_words = terms.word_counts.iter().zip(stop_words).map(build_word).collect();
        let index_by_id: HashMap<u32, usize> = terms.iter_word_ids().zip(0..).collect();
        let mut tokens = Vec::with_capacity(ids.len());
        for (id, span) in ids.iter().zip(lexicon.get_latest_spans()).filter(|&(&id, _)| id >= FIRST_WORD_ID) {
            tokens.push((index_by_id[id], span.to_range()));
        }

        let (mut lines, mut start, mut first_token) = (Vec::with_capacity(ids.len() / 4), 0, 0);
        let mut first_line_by_key = HashMap::with_capacity(tokens.len() / 4);
        for line in text.split_inclusive('\n') {
            let end = start + line.len();
            let end_token = first_token + tokens[first_token..].iter().take_while(|(_, span)| span.start < end).count();
            let hash = tokens[first_token..end_token].iter().map(|token| token.0 as u32).fold(0, combine_hashes);
            let first_occurrence = *first_line_by_key.entry((hash, end_token - first_token)).or_insert(lines.len());
            lines.push(TokenisedLine { span: start..end, tokens: first_token..end_token, first_occurrence });
            (start, first_token) = (end, end_token);
        }
        Self { text, distinct_words, tokens, lines }
    }

    /// Groups lines with identical words, largest group first. A single repeat of a chorus would have little weight.
    pub fn group_repeated_lines(&self) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = vec![Vec::new(); self.lines.len()];
        self.lines.iter().enumerate().for_each(|(index, line)| groups[line.first_occurrence].push(index));
        groups.retain(|group| group.first().is_some_and(|&index| !self.lines[index].tokens.is_empty()));
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups
    }
}
