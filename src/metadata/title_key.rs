//! Normalises titles for comparison across tags, file names and lyrics servers.

use unicode_normalization::char::is_combining_mark;

use super::accents::strip_accents;

/// A title qualifier that starts with one of these words does not change the lyrics.
const QUALIFIER_PREFIXES: [&str; 7] = ["feat", "ft", "featuring", "with", "from", "live", "prod"];
/// Neither does a qualifier that consists of these words and years.
#[rustfmt::skip]
const QUALIFIER_WORDS: [&str; 24] = [
    "acoustic", "album", "audio", "bonus", "clean", "deluxe", "digital", "digitally", "edit", "edition", "explicit",
    "lp", "mix", "mono", "official", "original", "radio", "remaster", "remastered", "single", "stereo", "track",
    "version", "video",
];

/// Returns the same key for titles that differ only in letter case, Latin diacritics, punctuation, spaces, or `&` for
/// `and`. A title without letters or digits, such as `+`, is its own key.
pub fn make_title_key(title: &str) -> String {
    let title = title.replace('&', "and").to_lowercase();
    let key: String = strip_accents(&title).filter(|&c| c.is_alphanumeric() || is_combining_mark(c)).collect();
    if key.is_empty() { title.trim().into() } else { key }
}

/// Removes trailing qualifiers that do not change the lyrics, such as `(feat. Bo Reed)` and `- 2011 Remaster`.
pub fn strip_qualifiers(title: &str) -> &str {
    let mut title = title.trim();
    while let Some((base_title, _)) = ["(", "[", "（", " - ", " – ", " / ", " feat. ", " ft. "]
        .iter()
        .filter_map(|separator| title.rfind(separator))
        .max()
        .map(|offset| title.split_at(offset))
        .filter(|(base_title, qualifier)| !base_title.is_empty() && is_neutral_qualifier(qualifier))
    {
        title = base_title.trim_end();
    }
    title
}

fn is_neutral_qualifier(qualifier: &str) -> bool {
    let qualifier = qualifier.to_lowercase();
    let words: Vec<&str> = qualifier.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_year = |word: &str| word.len() == 4 && word.parse::<u16>().is_ok();
    words.first().is_some_and(|first_word| {
        QUALIFIER_PREFIXES.contains(first_word)
            || words.iter().all(|word| QUALIFIER_WORDS.contains(word) || is_year(word))
    })
}
