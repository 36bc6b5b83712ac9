//! Features that are computed once per distinct word, including character n-grams.

use crate::text::language::TextSettings;
use crate::text::language_detection::WordLanguageHint;
use crate::text::lexicon::{combine_hashes, hash_word};

pub const WORD_STYLE_FEATURE_COUNT: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct WordFeatures {
    pub key: u32,
    pub stem_key: u32,
    /// Hash of the suffix that starts at the last vowel group.
    pub rhyme_hash: u16,
    /// Hash of the last vowel group.
    pub assonance_hash: u16,
    pub is_content_word: bool,
    pub language_hint: WordLanguageHint,
    /// Per-word values whose means over a song are its `voice` features.
    pub style_features: [u8; WORD_STYLE_FEATURE_COUNT],
}

const _: () = assert!(size_of::<WordFeatures>() == 32);

impl WordFeatures {
    pub fn new(word: &str, text_settings: &TextSettings) -> Self {
        let (key, is_content_word) = (hash_word(word), text_settings.is_content_word(word));
        let base_settings = text_settings.base_settings.as_deref();
        let (vowel, ending) = split_last_syllable(word);
        let letter_count = word.chars().count().min(20) as u8;
        let mut style_features = [0; WORD_STYLE_FEATURE_COUNT];
        if let Some(class_index) = get_word_class(word) {
            style_features[class_index] = 1;
        }
        style_features[8..].copy_from_slice(&[
            u8::from(!base_settings.map_or(is_content_word, |settings| settings.is_content_word(word))),
            u8::from(word.ends_with("in'")),
            u8::from(word.ends_with("ing")),
            u8::from(word.ends_with("ed")),
            u8::from(word.trim_end_matches('\'').contains('\'')),
            u8::from(word.starts_with(|c: char| c.is_ascii_digit())),
            u8::from(letter_count >= 7),
            letter_count,
        ]);
        let stem_key = combine_hashes(hash_word(&base_settings.unwrap_or(text_settings).stem_word(word)), 0);
        Self {
            key,
            stem_key,
            rhyme_hash: hash_word(ending) as u16,
            assonance_hash: hash_word(vowel) as u16,
            is_content_word,
            language_hint: WordLanguageHint::new(word, key),
            style_features,
        }
    }
}

/// Returns the class of an English pronoun, article, interjection or negation. These features are near zero in other
/// languages.
fn get_word_class(word: &str) -> Option<usize> {
    Some(match word {
        "i" | "me" | "my" | "mine" | "myself" | "i'm" | "i'll" | "i've" | "i'd" => 0,
        "you" | "your" | "yours" | "ya" | "you're" | "you'll" | "you've" => 1,
        "we" | "us" | "our" | "we're" | "we'll" => 2,
        "he" | "she" | "her" | "him" | "his" | "she's" | "he's" => 3,
        "they" | "them" | "their" => 4,
        "the" | "a" | "an" => 5,
        "oh" | "ooh" | "yeah" | "la" | "na" | "ah" | "whoa" | "woah" | "hey" | "uh" | "da" => 6,
        "no" | "not" | "never" | "don't" | "can't" | "won't" | "ain't" => 7,
        _ => return None,
    })
}

/// Returns the last non-silent vowel group and the suffix that starts there: `("i", "ine")` for `shine`.
fn split_last_syllable(word: &str) -> (&str, &str) {
    let is_vowel = |c: char| {
        matches!(c, 'a' | 'e' | 'i' | 'o' | 'u' | 'y') || !c.is_ascii() && "áàâãäéèêëíìîïóòôõöúùûüаеиоуыэюя".contains(c)
    };
    let word = word.strip_suffix(['s', '\'']).unwrap_or(word);
    let has_silent_e = |prefix: &&str| !prefix.ends_with(is_vowel) && prefix.contains(is_vowel);
    let without_silent_e = word.strip_suffix('e').filter(has_silent_e).unwrap_or(word);
    let through_vowel = without_silent_e.trim_end_matches(|c| !is_vowel(c));
    let vowel_offset = through_vowel.trim_end_matches(is_vowel).len();
    (&through_vowel[vowel_offset..], &word[vowel_offset..])
}

const MAX_NGRAM_LENGTH: usize = 4;
/// Only this many leading characters of a word produce n-grams, which bounds the cost for text without spaces.
const MAX_NGRAM_WORD_LENGTH: usize = 24;

/// Term frequency of a character n-gram; a word that occurs once has 1. Stored models depend on this value.
pub const NGRAM_TERM_FREQUENCY: f32 = 0.7;

/// Returns the keys of the character 2- to 4-grams of `word`, padded with a space at each end. They link the inflected
/// forms of a word.
pub fn hash_char_ngrams(word: &str) -> Box<[u32]> {
    if word.is_empty() {
        return Box::default();
    }
    let padded: Vec<u32> =
        [' '].into_iter().chain(word.chars().take(MAX_NGRAM_WORD_LENGTH)).chain([' ']).map(u32::from).collect();
    let ngrams = (2..=MAX_NGRAM_LENGTH).flat_map(|length| padded.windows(length));
    ngrams.map(|ngram| ngram.iter().copied().fold(2, combine_hashes)).collect()
}
