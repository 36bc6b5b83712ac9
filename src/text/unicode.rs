//! Unicode character properties, with a fast path for the letters of the most frequent scripts.

/// Whether `c` is in a range of non-ASCII letters that are neither combining marks nor affected by NFC: Latin,
/// Cyrillic, kana, Han and Hangul. This is several times faster than a lookup in the Unicode tables.
#[inline]
pub fn is_common_letter(c: char) -> bool {
    matches!(c, 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='\u{24f}' | '\u{400}'..='\u{481}' | '\u{3041}'..='\u{3096}'
        | '\u{30a1}'..='\u{30fa}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

/// Equivalent to [`char::is_alphabetic`].
#[inline]
pub fn is_alphabetic(c: char) -> bool {
    !c.is_ascii() && is_common_letter(c) || c.is_alphabetic()
}

/// Equivalent to [`char::is_alphanumeric`].
#[inline]
pub fn is_alphanumeric(c: char) -> bool {
    !c.is_ascii() && is_common_letter(c) || c.is_alphanumeric()
}

/// Equivalent to [`unicode_normalization::char::is_combining_mark`].
#[inline]
pub fn is_combining_mark(c: char) -> bool {
    !c.is_ascii() && !is_common_letter(c) && unicode_normalization::char::is_combining_mark(c)
}

/// Whether `c` is in a common range without uppercase letters: lowercase Latin-1 and Cyrillic, general punctuation,
/// kana, Han and Hangul.
#[inline]
fn is_lowercase_or_caseless(c: char) -> bool {
    matches!(c, 'ß'..='ÿ' | 'а'..='\u{45f}' | '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

/// Equivalent to [`char::is_uppercase`].
#[inline]
pub fn is_uppercase(c: char) -> bool {
    !is_lowercase_or_caseless(c) && c.is_uppercase()
}

/// Equivalent to [`char::to_lowercase`], but passes each character to `emit`.
#[inline]
pub fn emit_lowercase(c: char, mut emit: impl FnMut(char)) {
    match c {
        '\0'..='\x7f' => emit(c.to_ascii_lowercase()),
        _ if is_lowercase_or_caseless(c) => emit(c),
        _ => c.to_lowercase().for_each(emit),
    }
}

/// Equivalent to [`str::to_lowercase`].
pub fn to_lowercase(text: &str) -> String {
    // The lowercase form of a sigma depends on its position.
    if text.is_ascii() || text.contains('Σ') {
        return text.to_lowercase();
    }
    let mut lowercase_text = String::with_capacity(text.len());
    text.chars().for_each(|c| emit_lowercase(c, |c| lowercase_text.push(c)));
    lowercase_text
}

#[cfg(test)]
mod tests {
    use unicode_normalization::char::{canonical_combining_class, is_combining_mark};
    use unicode_normalization::{IsNormalized, is_nfc_quick};

    #[test]
    fn letter_case_matches_the_unicode_tables() {
        for c in '\0'..='\u{ffff}' {
            let text = format!("é{c}");
            assert_eq!((super::is_uppercase(c), super::to_lowercase(&text)), (c.is_uppercase(), text.to_lowercase()));
        }
    }

    #[test]
    fn common_letters_match_the_unicode_tables() {
        for c in ('\0'..=char::MAX).filter(|&c| super::is_common_letter(c)) {
            assert!(c.is_alphabetic() && !is_combining_mark(c), "{c:?}");
            assert!(canonical_combining_class(c) == 0 && is_nfc_quick([c].into_iter()) == IsNormalized::Yes, "{c:?}");
        }
    }
}
