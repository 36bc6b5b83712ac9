//! The terms of a song: words, stems, word bigrams within a line and, for some models, character n-grams.

use super::deduplicator::Deduplicator;
use super::style::{LineSummary, StyleFeatures};
use super::word_features::WordFeatures;
use super::{style, word_features};
use crate::ml::dense::{prefetch, simd};
use crate::text::lexicon::{FIRST_WORD_ID, LINE_END, combine_hashes};

/// The rotation, in bits, of the rolling hash that identifies repeated lines.
const LINE_HASH_ROTATION: u32 = 5;

/// The terms and style features of one song. Reuse it between songs to avoid allocation.
#[derive(Default)]
pub struct SongTerms {
    /// A `(word id, count)` pair for each distinct word.
    pub word_counts: Vec<(u32, u32)>,
    /// The key of each distinct term: words in the order of `word_counts`, then stems, bigrams and character n-grams.
    pub keys: Vec<u32>,
    /// For each stem in `keys`, the id of the first word with that stem.
    pub stem_ids: Vec<u32>,
    /// Index of the first bigram in `keys`.
    pub bigram_offset: usize,
    /// Index of the first character n-gram in `keys`.
    pub char_ngram_offset: usize,
    /// The term frequency of each key: the fourth root of the count for words, and a constant for other terms.
    pub frequencies: Vec<f32>,
    pub word_count: u32,
    pub style: StyleFeatures,
    counts_by_id: Vec<u32>,
    /// The key of each token, preceded by the line boundary key.
    token_keys: Vec<u32>,
    /// One value per token, word or line, for the step in progress.
    scratch: Vec<u32>,
    /// The index of each line marker, and the rolling hash of the bigrams before it.
    line_ends: Vec<(u32, u32)>,
    lines: Vec<LineSummary>,
    deduplicator: Deduplicator,
}

impl SongTerms {
    /// Extracts words, stems, bigrams and style features. `word_features` is indexed by word id.
    pub fn extract_all(&mut self, token_ids: &[u32], word_features: &[WordFeatures]) {
        compute_terms_and_style_simd(self, token_ids, word_features);
    }

    /// Returns a function that prefetches the data that [`Self::extract_all`] reads for a word id.
    #[inline(always)]
    pub fn make_prefetcher(&self, word_features: &[WordFeatures]) -> impl Fn(usize) {
        let counts = self.counts_by_id.as_slice();
        move |id| {
            prefetch(counts, id);
            prefetch(word_features, id);
        }
    }

    /// Extracts only the distinct words and their keys.
    #[inline(always)]
    pub fn extract_words(&mut self, token_ids: &[u32], word_features: &[WordFeatures]) {
        self.count_words(token_ids, word_features.len());
        self.keys.clear();
        self.keys.extend(self.word_counts.iter().map(|&(id, _)| word_features[id as usize].key));
    }

    /// Appends the distinct character n-grams of the current song. `char_ngrams` is indexed by word id.
    pub fn add_char_ngrams(&mut self, char_ngrams: &[Box<[u32]>]) {
        self.scratch.clear();
        self.scratch.extend(self.word_counts.iter().flat_map(|&(id, _)| &char_ngrams[id as usize]));
        self.deduplicator.append_distinct_keys(&self.scratch, 0, &mut self.keys);
        self.frequencies.resize(self.keys.len(), word_features::NGRAM_TERM_FREQUENCY);
    }

    #[inline(always)]
    fn compute_terms_and_style(&mut self, token_ids: &[u32], word_features: &[WordFeatures]) {
        self.extract_words(token_ids, word_features);
        self.add_stems(word_features);

        // All markers share one key, so line starts and ends form bigrams like words do.
        let boundary_key = word_features[LINE_END as usize].key;
        self.token_keys.clear();
        self.token_keys.push(boundary_key);
        self.token_keys.extend(token_ids.iter().map(|&id| word_features[id as usize].key));
        let adjacent_keys = || self.token_keys.iter().zip(&self.token_keys[1..]);
        let adjacent_repeat_count =
            adjacent_keys().map(|(&previous_key, &key)| u32::from((key == previous_key) & (key != boundary_key))).sum();
        self.scratch.clear();
        self.scratch.extend(adjacent_keys().map(|(&previous_key, &key)| combine_hashes(previous_key, key)));
        self.deduplicator.append_distinct_keys(
            &self.scratch,
            combine_hashes(boundary_key, boundary_key),
            &mut self.keys,
        );
        self.find_lines(token_ids);

        let kept_count = self.keys.len();
        self.char_ngram_offset = kept_count;
        self.frequencies.clear();
        self.frequencies.extend(self.word_counts.iter().map(|&(_, count)| (count as f32).sqrt().sqrt()));
        self.frequencies.resize(kept_count, 1.0);
        self.style = style::compute_style_features(
            &self.word_counts,
            &self.lines,
            kept_count - self.word_counts.len(),
            adjacent_repeat_count,
            word_features,
        );
    }

    #[inline(always)]
    fn add_stems(&mut self, word_features: &[WordFeatures]) {
        let (distinct_word_count, mut kept_count) = (self.word_counts.len(), 0);
        self.keys.resize(2 * distinct_word_count, 0);
        self.stem_ids.resize(distinct_word_count, 0);
        self.scratch.clear();
        self.scratch.extend(self.word_counts.iter().map(|&(id, _)| word_features[id as usize].stem_key));
        let (word_stems, word_counts) = (self.scratch.as_slice(), self.word_counts.as_slice());
        let (stems, stem_ids) = (&mut self.keys[distinct_word_count..], self.stem_ids.as_mut_slice());
        self.deduplicator.visit_keys(word_stems, |index, is_first| {
            (stems[kept_count], stem_ids[kept_count]) = (word_stems[index], word_counts[index].0);
            kept_count += usize::from(is_first);
        });
        self.bigram_offset = distinct_word_count + kept_count;
        self.keys.truncate(self.bigram_offset);
        self.stem_ids.truncate(kept_count);
    }

    /// Requires `scratch` to hold the bigram that ends at each token.
    #[inline(always)]
    fn find_lines(&mut self, token_ids: &[u32]) {
        // Branchless filter: write an entry for every token, but advance `line_count` only at a marker.
        self.line_ends.resize(token_ids.len() + 1, (0, 0));
        let (line_ends, mut line_count, mut rolling_hash) = (self.line_ends.as_mut_slice(), 0, 0_u32);
        for (index, (&id, &bigram_key)) in token_ids.iter().zip(&self.scratch).enumerate() {
            line_ends[line_count] = (index as u32, rolling_hash);
            line_count += usize::from(id < FIRST_WORD_ID);
            rolling_hash = rolling_hash.rotate_left(LINE_HASH_ROTATION) ^ bigram_key;
        }
        self.lines.clear();
        let (mut start, mut start_hash) = (0, 0_u32);
        for &(end, end_hash) in &line_ends[..line_count] {
            if let line @ ([first, .., last] | [first @ last]) = &token_ids[start..end as usize] {
                let word_count = line.len() as u32;
                // The keys of the earlier lines are no longer needed, so the line hashes replace them.
                self.scratch[self.lines.len()] =
                    end_hash ^ start_hash.rotate_left(LINE_HASH_ROTATION.wrapping_mul(word_count));
                self.lines.push(LineSummary {
                    word_count,
                    first_word_id: *first,
                    last_word_id: *last,
                    is_first_occurrence: false,
                });
            }
            (start, start_hash) =
                (end as usize + 1, end_hash.rotate_left(LINE_HASH_ROTATION) ^ self.scratch[end as usize]);
        }
        let lines = self.lines.as_mut_slice();
        self.deduplicator
            .visit_keys(&self.scratch[..lines.len()], |index, is_first| lines[index].is_first_occurrence = is_first);
    }

    #[inline(always)]
    fn count_words(&mut self, token_ids: &[u32], lexicon_size: usize) {
        if self.counts_by_id.len() < lexicon_size {
            self.counts_by_id.resize(lexicon_size, 0);
        }
        // Markers start with a non-zero count, so that they are never added to `word_counts`.
        self.counts_by_id[..FIRST_WORD_ID as usize].fill(1);
        self.word_counts.resize(token_ids.len() + 1, (0, 0));
        self.scratch.resize(token_ids.len(), 0);
        let mut distinct_word_count = 0;
        let (counts, word_counts) = (self.counts_by_id.as_mut_slice(), self.word_counts.as_mut_slice());
        // In a single loop, each load of a count would wait for the address of the previous store.
        for (previous_count, &id) in self.scratch.iter_mut().zip(token_ids) {
            *previous_count = counts[id as usize];
            counts[id as usize] += 1;
        }
        for (&previous_count, &id) in self.scratch.iter().zip(token_ids) {
            word_counts[distinct_word_count].0 = id;
            distinct_word_count += usize::from(previous_count == 0);
        }
        self.word_counts.truncate(distinct_word_count);
        self.word_counts.iter_mut().for_each(|(id, count)| *count = std::mem::take(&mut counts[*id as usize]));
        self.word_count = self.word_counts.iter().map(|&(_, count)| count).sum();
    }

    pub fn iter_word_ids(&self) -> impl Iterator<Item = u32> {
        self.word_counts.iter().map(|&(id, _)| id)
    }

    pub fn get_word_keys(&self) -> &[u32] {
        &self.keys[..self.word_counts.len()]
    }
}

simd! {
    fn compute_terms_and_style_simd(terms: &mut SongTerms, token_ids: &[u32], word_features: &[WordFeatures]) {
        terms.compute_terms_and_style(token_ids, word_features);
    }
}
