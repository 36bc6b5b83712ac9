//! Feature extraction for a stream of query songs, with per-word caching.

use super::terms::SongTerms;
use super::word_features;
use super::word_features::WordFeatures;
use crate::Reason;
use crate::dataset::duplicates::MinHash;
use crate::text::language::TextSettings;
use crate::text::language_detection::{LanguageTag, detect_language};
use crate::text::lexicon::{Lexicon, WordCache};

/// Holds the features of the most recent song. Its caches are valid for one [`TextSettings`] only.
#[derive(Default)]
pub struct FeatureExtractor {
    pub lexicon: Lexicon,
    pub token_ids: Vec<u32>,
    pub terms: SongTerms,
    pub word_features: WordCache<WordFeatures>,
    pub char_ngrams: WordCache<Box<[u32]>>,
}

impl FeatureExtractor {
    /// Extracts the features of `cleaned_text`. Fails with [`Reason::NoUsableWords`] if it contains only stop words and
    /// numbers.
    pub fn extract_features(&mut self, cleaned_text: &str, text_settings: &TextSettings) -> Result<(), Reason> {
        self.lexicon.encode_next(cleaned_text, &mut self.token_ids, self.terms.make_prefetcher(&self.word_features));
        let word_features = self.word_features.update(&self.lexicon, |word| WordFeatures::new(word, text_settings));
        if !self.token_ids.iter().any(|&id| word_features[id as usize].is_content_word) {
            return Err(Reason::NoUsableWords);
        }
        self.terms.extract_all(&self.token_ids, word_features);
        if text_settings.use_character_ngrams {
            self.terms.add_char_ngrams(self.char_ngrams.update(&self.lexicon, word_features::hash_char_ngrams));
        }
        Ok(())
    }

    /// Detects the language of the most recent song, whose text is `cleaned_text`.
    pub fn detect_language(&self, cleaned_text: &str) -> Option<LanguageTag> {
        let word_features = &*self.word_features;
        let hints = self.terms.iter_word_ids().map(|id| word_features[id as usize].language_hint);
        detect_language(hints, self.terms.get_word_keys(), cleaned_text)
    }

    /// Returns the MinHash signature of the most recent song.
    pub fn compute_signature(&self) -> MinHash {
        let word_features = &*self.word_features;
        MinHash::new(&self.token_ids, |id| word_features[id].key)
    }
}
