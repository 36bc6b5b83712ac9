//! Removes inline translations. Language detection distinguishes them from a second voice or a wrapped line.

use super::plain_text::split_lines;
use crate::text::language::Language;
use crate::text::tokens::is_unspaced_script;

/// Delimiters between a line and its translation.
const DELIMITERS: &[&str] = &[" / ", " // ", " | ", "／", "｜", "\u{2009}", "\t"];
/// Delimiters that also occur within lyric lines.
const AMBIGUOUS_DELIMITERS: &[&str] = &["/", "|", "^", " - ", " — "];
const TRANSLATION_BRACKETS: &[(char, char)] =
    &[('(', ')'), ('（', '）'), ('【', '】'), ('「', '」'), ('『', '』'), ('[', ']')];

type LineSplitter = fn(&str) -> Option<(&str, &str)>;
/// Each splitter, with the minimum fraction of lyric lines that it must split.
const SPLIT_STRATEGIES: [(LineSplitter, f64); 4] = [
    (split_at_delimiter, 0.3),
    (split_at_ambiguous_delimiter, 0.7),
    (split_at_brackets, 0.7),
    (split_at_script_change, 0.7),
];

/// Whether the concatenated second elements of `pairs` are in a different language from the first elements.
pub fn are_translation_pairs(pairs: &[(&str, &str)]) -> bool {
    let originals: String = pairs.iter().flat_map(|pair| [pair.0, "\n"]).collect();
    let translations: String = pairs.iter().flat_map(|pair| [pair.1, "\n"]).collect();
    pairs.len() >= 2 && Language::are_different_languages(&originals, &translations)
}

/// Removes the translation at the end of each line. Returns `None` if no entry of `SPLIT_STRATEGIES` applies.
pub fn strip_inline_translations(text: &str) -> Option<String> {
    let text = &text.replace('\u{a0}', " ");
    let lyric_line_count =
        split_lines(text).filter(|line| line.contains(char::is_alphabetic) && !line.starts_with('[')).count();
    let (splitter, _) = SPLIT_STRATEGIES.into_iter().find(|&(splitter, min_ratio)| {
        let pairs: Vec<(&str, &str)> = split_lines(text).filter_map(splitter).collect();
        pairs.len() as f64 >= min_ratio * lyric_line_count as f64 && are_translation_pairs(&pairs)
    })?;
    Some(split_lines(text).flat_map(|line| [splitter(line).map_or(line, |parts| parts.0), "\n"]).collect())
}

fn split_at_delimiter(line: &str) -> Option<(&str, &str)> {
    DELIMITERS.iter().find_map(|delimiter| line.trim().split_once(delimiter))
}

fn split_at_ambiguous_delimiter(line: &str) -> Option<(&str, &str)> {
    AMBIGUOUS_DELIMITERS.iter().find_map(|delimiter| line.trim().split_once(delimiter))
}

fn split_at_brackets(line: &str) -> Option<(&str, &str)> {
    let parts =
        TRANSLATION_BRACKETS.iter().find_map(|&(open, close)| line.trim().strip_suffix(close)?.rsplit_once(open));
    parts.filter(|(original, _)| !original.is_empty())
}

/// Splits where a non-Latin script follows Latin text without a delimiter.
fn split_at_script_change(line: &str) -> Option<(&str, &str)> {
    let (original, rest) = line.split_at(line.find(is_unspaced_script).or_else(|| line.find(is_non_latin_letter))?);
    original.trim().contains(' ').then_some((original, rest))
}

fn is_non_latin_letter(c: char) -> bool {
    c.is_alphabetic() && c >= '\u{370}' && !('\u{1e00}'..='\u{1eff}').contains(&c)
}
