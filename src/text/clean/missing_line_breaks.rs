//! Restores missing line breaks in concatenated lines, such as "last JulyYour boots".

use crate::text::formats::plain_text::get_prefix;
use crate::text::unicode::is_uppercase;

/// Surname prefixes that are followed by an uppercase letter.
const SURNAME_PREFIXES: &[&str] = &["Mc", "Mac", "De", "Di", "Du", "La", "Le", "Fitz", "Van"];
/// Text longer than this is assumed to contain several lines.
const MAX_SINGLE_LINE_BYTES: usize = 90;
/// A long text without a `Certain` boundary is split only if it has at least this many `Likely` ones.
const MIN_LIKELY_BOUNDARY_COUNT: usize = 8;
/// Uppercase letters that result from decoding with the wrong code page: "cafÃ©", "weÕre".
const MOJIBAKE_CHARACTERS: [char; 5] = ['Ã', 'Â', 'Ä', 'Å', 'Õ'];
const MAX_WORD_BYTES: usize = 48;
/// Words that are written with a leading apostrophe.
const ELIDED_WORDS: &[&str] =
    &["Cause", "Cos", "Coz", "Cuz", "Til", "Till", "Tis", "Twas", "Bout", "Round", "Em", "Neath"];
/// Words that often start a line and do not occur in camel-case names such as "GameStop".
const LINE_START_WORDS: &[&str] =
    &["I", "And", "The", "But", "You", "Your", "We", "If", "When", "Oh", "A", "So", "My", "She"];

#[derive(Clone, Copy, PartialEq)]
enum BoundaryConfidence {
    /// The case transition cannot occur within a word: "dryAnd".
    Certain,
    /// The transition may also be a name or a missing space: "JulyPast", "light?Honey".
    Likely,
}

/// Splits `text` at its missing line breaks. Returns `None` if there are none.
pub fn split_joined_lines(text: &str) -> Option<Vec<&str>> {
    let boundaries = find_boundaries(text);
    let certain_count = boundaries.iter().filter(|(_, confidence)| *confidence == BoundaryConfidence::Certain).count();
    let is_long = text.len() > MAX_SINGLE_LINE_BYTES;
    let is_concatenated =
        certain_count > 1 || is_long && (certain_count > 0 || boundaries.len() >= MIN_LIKELY_BOUNDARY_COUNT);
    if certain_count == 0 && !is_concatenated {
        return None;
    }
    let (mut lines, mut start) = (Vec::new(), 0);
    for (offset, _) in
        boundaries.into_iter().filter(|(_, confidence)| *confidence == BoundaryConfidence::Certain || is_concatenated)
    {
        lines.push(&text[start..offset]);
        start = offset;
    }
    lines.push(&text[start..]);
    Some(lines)
}

/// Whether an uppercase letter directly follows a lowercase letter, in any script.
pub fn has_case_transition(text: &str) -> bool {
    text.match_indices(is_uppercase).any(|(offset, _)| text[..offset].ends_with(char::is_lowercase))
}

fn find_boundaries(text: &str) -> Vec<(usize, BoundaryConfidence)> {
    let mut boundaries = Vec::new();
    let (mut word_start, mut in_brackets) = (0, false);
    for (offset, c) in text.char_indices() {
        match c {
            ' ' => word_start = offset + 1,
            '[' | ']' => in_brackets = c == '[',
            _ if is_uppercase(c)
                && !in_brackets
                && let Some(confidence) = classify_boundary(&text[word_start..offset], &text[offset..]) =>
            {
                // An opening quote or bracket belongs to the next line.
                let before = text[word_start..offset].trim_end_matches(['(', '“', '¿', '¡']);
                let before =
                    before.strip_suffix('\'').filter(|_| starts_with_elided_word(&text[offset..])).unwrap_or(before);
                word_start += before.len();
                boundaries.push((word_start, confidence));
            }
            _ => {}
        }
    }
    boundaries
}

fn get_first_word(text: &str) -> &str {
    let text = get_prefix(text, MAX_WORD_BYTES);
    text.split(|c: char| !c.is_alphabetic()).next().unwrap_or(text)
}

fn starts_with_elided_word(text: &str) -> bool {
    ELIDED_WORDS.contains(&get_first_word(text))
}

/// Classifies the position between `before`, the start of a word, and `after`, which starts with an uppercase letter.
fn classify_boundary(before: &str, after: &str) -> Option<BoundaryConfidence> {
    if before.is_empty() || before.len() > MAX_WORD_BYTES || after.starts_with(MOJIBAKE_CHARACTERS) {
        return None;
    }
    let next_word = get_first_word(after);
    let is_capitalised = next_word.chars().nth(1).is_none_or(char::is_lowercase);
    let word = before.trim_start_matches(|c: char| !c.is_alphanumeric());
    let mut reversed_chars = word.chars().rev();
    match (reversed_chars.next()?, reversed_chars.next()) {
        (last, Some(second_last)) if last.is_lowercase() => {
            // A one-letter word is ambiguous, so it is certain only if it is in `LINE_START_WORDS`.
            let is_word = next_word.len() > 1;
            let is_certain = word.starts_with(char::is_lowercase) && is_word || LINE_START_WORDS.contains(&next_word);
            let has_regular_case = (second_last.is_lowercase() || second_last == '\'') && is_capitalised;
            (!SURNAME_PREFIXES.contains(&word)).then_some(if is_certain && has_regular_case {
                BoundaryConfidence::Certain
            } else {
                BoundaryConfidence::Likely
            })
        }
        ('I', None) => is_capitalised.then_some(BoundaryConfidence::Likely).filter(|_| next_word.len() > 1),
        ('\'', _) => (word.ends_with("in'") || starts_with_elided_word(after)).then_some(BoundaryConfidence::Likely),
        (last, _) if last.is_alphanumeric() => {
            (is_capitalised && next_word.len() > 2 && word.len() > 1).then_some(BoundaryConfidence::Likely)
        }
        // A full stop after an uppercase letter belongs to an initial.
        ('.', second_last) => {
            second_last.is_some_and(|second_last| !second_last.is_uppercase()).then_some(BoundaryConfidence::Likely)
        }
        (',' | '!' | '?' | ';' | '…' | ')' | '(' | '"' | '“' | '”' | '¿' | '¡', _) => {
            Some(BoundaryConfidence::Likely)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_split_only_at_certain_boundaries() {
        let cases = [
            ("the river ran dryAnd so did I", Some(vec!["the river ran dry", "And so did I"])),
            ("old McDonald", None),
            ("down to GameStop", None),
            ("[verseOne]", None),
        ];
        for (text, expected) in cases {
            assert_eq!(split_joined_lines(text), expected, "{text}");
        }
    }
}
