//! Distinguishes names and titles from lyrics by capitalisation.

use crate::text::formats::plain_text::contains_ignoring_case;

/// Words that remain lowercase inside a name or a title.
const TITLE_CASE_EXCEPTIONS: &[&str] = &[
    "a",
    "an",
    "and",
    "at",
    "by",
    "da",
    "de",
    "del",
    "der",
    "di",
    "do",
    "dos",
    "e",
    "et",
    "feat",
    "featuring",
    "for",
    "from",
    "ft",
    "in",
    "la",
    "n",
    "of",
    "on",
    "the",
    "to",
    "und",
    "van",
    "von",
    "vs",
    "with",
    "x",
    "y",
];

/// Words indicating that a capitalised phrase is lyrics.
const LYRIC_INDICATOR_WORDS: &[&str] = &[
    "i",
    "i'm",
    "i'll",
    "i've",
    "me",
    "my",
    "you",
    "your",
    "you're",
    "we",
    "us",
    "it",
    "it's",
    "oh",
    "ooh",
    "ah",
    "yeah",
    "hey",
    "no",
    "yes",
    "now",
    "say",
    "says",
    "said",
    "saying",
    "sayin",
    "sing",
    "sings",
    "singing",
    "singin",
    "listen",
    "look",
    "like",
    "so",
    "but",
    "question",
    "answer",
    "remember",
    "understand",
    "wait",
    "because",
    "well",
    "please",
    "whoa",
    "uh",
    "yo",
];

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split_ascii_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
}

pub fn count_words(text: &str) -> usize {
    split_words(text).count()
}

/// Whether every word outside `TITLE_CASE_EXCEPTIONS` is capitalised. Always false for caseless scripts.
pub fn is_title_case(text: &str) -> bool {
    split_words(text).all(|word| !word.starts_with(char::is_lowercase) || TITLE_CASE_EXCEPTIONS.contains(&word))
        && text.contains(char::is_uppercase)
}

pub fn has_lyric_word(text: &str) -> bool {
    split_words(text).any(|word| contains_ignoring_case(LYRIC_INDICATOR_WORDS, word))
}

/// Whether `text` is a list of short names joined by `&` or `/`, in any letter case.
pub fn is_delimited_name_list(text: &str) -> bool {
    text.contains(['&', '/']) && !has_lyric_word(text) && text.split([',', '/', '&']).all(|name| count_words(name) <= 3)
}

/// Whether `text` consists of one or more capitalised personal names.
pub fn is_name_list(text: &str) -> bool {
    // Capitalisation is weak evidence in all-uppercase text, so the limit is lower there.
    let max_word_count = if text.contains(char::is_lowercase) { 6 } else { 2 };
    is_title_case(text)
        && !text.ends_with(['!', '?', ','])
        && !has_lyric_word(text)
        && text.split([',', '/', '&', ';', '(', '+']).all(|name| count_words(name) <= max_word_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_name_list_rejects_lyric_phrases() {
        let cases = [
            ("Ada Quill & Bo van Tern", true),
            ("ADA QUILL", true),
            ("ROW THE BOAT HOME", false),
            ("Row Me Home", false),
            ("Harbour Dog!", false),
            ("ada quill", false),
        ];
        for (text, expected) in cases {
            assert_eq!(is_name_list(text), expected, "{text}");
        }
    }
}
