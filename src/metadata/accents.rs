//! Removes Latin diacritics from names. Combining marks of other scripts distinguish words, so they are kept.

use unicode_normalization::UnicodeNormalization;

/// Returns the NFKD form of `text` without Latin diacritics.
pub fn decompose_without_accents(text: &str) -> impl Iterator<Item = char> {
    text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c))
}

/// Returns the NFKC form of `text` without Latin diacritics.
pub fn strip_accents(text: &str) -> impl Iterator<Item = char> {
    decompose_without_accents(text).nfc()
}
