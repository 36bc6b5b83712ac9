//! The word features of a training corpus.

use rayon::prelude::*;

use super::terms::SongTerms;
use super::word_features::{WordFeatures, hash_char_ngrams};
use crate::text::language::TextSettings;

/// The features of every word in a corpus, indexed by word id.
pub struct WordFeatureTable {
    pub word_features: Vec<WordFeatures>,
    /// Empty if character n-grams are not used.
    char_ngrams: Vec<Box<[u32]>>,
}

impl WordFeatureTable {
    pub fn new(words: &[String], text_settings: &TextSettings) -> Self {
        let word_features =
            words.par_iter().with_min_len(1024).map(|word| WordFeatures::new(word, text_settings)).collect();
        Self { word_features, char_ngrams: Vec::new() }
    }

    pub fn add_char_ngrams(&mut self, words: &[String]) {
        self.char_ngrams = words.par_iter().with_min_len(1024).map(|word| hash_char_ngrams(word)).collect();
    }

    pub fn clear_char_ngrams(&mut self) {
        self.char_ngrams = Vec::new();
    }

    pub fn has_char_ngrams(&self) -> bool {
        !self.char_ngrams.is_empty()
    }

    pub fn extract_terms(&self, token_ids: &[u32], terms: &mut SongTerms) {
        terms.extract_all(token_ids, &self.word_features);
        if self.has_char_ngrams() {
            terms.add_char_ngrams(&self.char_ngrams);
        }
    }
}
