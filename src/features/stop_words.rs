//! Which words of a lexicon are stop words, for songs in any language.

use foldhash::HashMap;

use crate::text::language::{Language, TextSettings};
use crate::text::language_detection::LanguageTag;
use crate::text::lexicon::{Lexicon, WordCache};

/// A stop list and a cache for each language that has occurred. It is valid for one model's settings only.
#[derive(Default)]
pub struct StopWordCache(HashMap<Language, (TextSettings, WordCache<Option<bool>>)>);

impl StopWordCache {
    /// Returns whether each of `word_ids` is a stop word in `model_settings` or in the song's `language`.
    pub fn find_stop_words(
        &mut self,
        word_ids: impl Iterator<Item = u32>,
        lexicon: &Lexicon,
        model_settings: &TextSettings,
        language: Option<LanguageTag>,
    ) -> Vec<bool> {
        let language = language.filter(|_| model_settings.language != Language::NONE);
        let language = language.map_or(model_settings.language, LanguageTag::language);
        let (song_settings, cache) = self.0.entry(language).or_insert_with(|| {
            let is_model_language = language == model_settings.language;
            (if is_model_language { model_settings.clone() } else { TextSettings::new(language) }, WordCache::default())
        });
        // Most words of the lexicon never occur in this language, so the entries are computed on demand.
        let entries = cache.update(lexicon, |_| None);
        let check_word = |word: &str| is_stop_word(word, song_settings) || is_stop_word(word, model_settings);
        word_ids
            .map(|id| *entries[id as usize].get_or_insert_with(|| check_word(&lexicon.words()[id as usize])))
            .collect()
    }
}

/// Stop lists contain the parts of `I'm` and `c'est`, but not always the whole word.
fn is_stop_word(word: &str, settings: &TextSettings) -> bool {
    settings.is_stop_word(word) || word.contains('\'') && word.split('\'').all(|part| settings.is_stop_word(part))
}
