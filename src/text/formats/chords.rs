//! Chord sheets: chords and tablature on separate lines.

use std::collections::HashSet;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::plain_text::{split_lines, starts_with_ignoring_case};

/// The suffixes that may follow a chord root. Longer ones come first, so that they match first.
const CHORD_QUALITIES: &[&str] = &[
    "maj", "Maj", "min", "dim", "aug", "sus", "add", "alt", "no3", "no5", "m", "M", "+", "-", "°", "º", "ø", "Δ", "#",
    "b", "♯", "♭", "(", ")", "*", "^", "omit",
];
/// Lowercase prefixes of instrument setup lines.
const SETUP_PREFIXES: &[&str] = &[
    "capo",
    "no capo",
    "tuning",
    "standard tuning",
    "key:",
    "key of",
    "strumming",
    "chords:",
    "chords used",
    "tom:",
    "tabbed by",
];

fn strip_root(text: &str) -> Option<&str> {
    // "H" is the German notation for B, but "Hm" is lyrics.
    text.strip_prefix(|c| matches!(c, 'A'..='H')).filter(|_| !text.starts_with("Hm"))
}

/// Also accepts Nashville numbers, Roman numerals and solfège names.
fn strip_root_in_any_notation(text: &str) -> Option<&str> {
    #[rustfmt::skip]
    const ROOTS: &[&str] = &[
        "do", "dó", "re", "ré", "mi", "fa", "fá", "sol", "la", "lá", "si", "ut", "vii", "vi", "v", "iv", "iii", "ii", "i",
        "1", "2", "3", "4", "5", "6", "7", "a", "b", "c", "d", "e", "f", "g", "h",
    ];

    let text = text.trim_prefix(['#', '♯', '♭']);
    let text = text.strip_prefix('b').filter(|rest| rest.starts_with(|c: char| !c.is_lowercase())).unwrap_or(text);
    let rest = &text[ROOTS.iter().find(|root| starts_with_ignoring_case(text, root))?.len()..];
    Some(rest.strip_prefix("is").or_else(|| rest.strip_prefix("es")).unwrap_or(rest))
}

/// Matches chord symbols such as "G", "F#m7", "Dsus4/A" and "N.C.".
pub fn is_chord(text: &str) -> bool {
    is_chord_with_root_parser(strip_root, text)
}

/// Also matches "Sol7", "vi" and "5/7". Some of these are also words, so the caller must check the context.
pub fn is_chord_in_any_notation(text: &str) -> bool {
    is_chord(text) || is_chord_with_root_parser(strip_root_in_any_notation, text)
}

fn is_chord_with_root_parser(root_parser: fn(&str) -> Option<&str>, text: &str) -> bool {
    let Some(mut rest) = root_parser(text) else { return matches!(text, "N.C." | "N.C" | "NC") };
    while !rest.is_empty() {
        let next = match rest.strip_prefix('/') {
            Some(bass) => root_parser(bass).or(bass.starts_with(|c: char| c.is_ascii_digit()).then_some(bass)),
            None => rest.strip_prefix(|c: char| c.is_ascii_digit()),
        };
        match next.or_else(|| CHORD_QUALITIES.iter().find_map(|quality| rest.strip_prefix(quality))) {
            Some(next) => rest = next,
            None => return false,
        }
    }
    true
}

pub fn has_ultimate_guitar_tags(text: &str) -> bool {
    static END_TAG_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new("[/ch]"));
    END_TAG_FINDER.find(text.as_bytes()).is_some()
}

/// Converts Ultimate Guitar's `[ch]G[/ch]` to `[G]` and removes its `[tab]` tags.
pub fn strip_ultimate_guitar_tags(text: &str) -> String {
    text.replace("[ch]", "[").replace("[/ch]", "]").replace("[tab]", "").replace("[/tab]", "")
}

/// Matches bar lines, repeat counts and fingerings.
fn is_chord_filler(token: &str) -> bool {
    token.bytes().all(|byte| byte.is_ascii_digit() || b"|/-:.%xX()".contains(&byte))
}

pub fn is_chord_line(line: &str) -> bool {
    let mut chords = line.split_whitespace().filter(|token| !is_chord_filler(token)).peekable();
    chords.peek().is_some() && chords.all(|token| is_chord(token.trim_matches(['|', '(', ')'])))
}

/// Matches a tablature line such as "e|--3--0--|".
pub fn is_tablature(line: &str) -> bool {
    let prefix = &line.as_bytes()[..line.len().min(5)];
    prefix.iter().any(|byte| b"|-".contains(byte))
        && line.contains("--")
        && 3 * line.bytes().filter(|&byte| byte == b'-').count() > line.len()
        && !line.as_bytes().windows(4).any(|window| window.iter().all(u8::is_ascii_alphabetic))
}

/// Removes the chord lines if `text` is a chord sheet. Otherwise returns `None`, since "A" and "A B C" can be lyrics.
pub fn strip_chord_lines(text: &str) -> Option<String> {
    let is_notation = |line: &str| is_chord_line(line) || is_tablature(line);
    let notation_lines: Vec<&str> = split_lines(text).map(str::trim).filter(|line| is_notation(line)).collect();
    let is_unambiguous = |line: &&&str| {
        line.contains("  ") || line.contains(['|', '#', '/']) || line.len() > 2 && line.contains(['m', '7', 's'])
    };
    let unambiguous_count = notation_lines.iter().filter(is_unambiguous).count();
    let line_count = split_lines(text).filter(|line| !line.trim().is_empty()).count();
    let has_varied_chords = notation_lines.iter().collect::<HashSet<_>>().len() >= 3
        && 3 * notation_lines.len() >= line_count
        && notation_lines.len() < line_count;
    if unambiguous_count < 2
        && !(unambiguous_count == 1 && 4 * notation_lines.len() >= line_count)
        && !has_varied_chords
    {
        return None;
    }
    let mut plain_text = String::new();
    for line in split_lines(text).map(str::trim).filter(|line| !is_notation(line)) {
        let lowercase = line.to_lowercase();
        if SETUP_PREFIXES
            .iter()
            .any(|prefix| lowercase.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_alphabetic)))
        {
            continue;
        }
        // "Intro: G C D" keeps its header.
        let header = line.find([':', ']']).filter(|&offset| is_chord_line(&line[offset + 1..]));
        plain_text.extend([header.map_or(line, |offset| &line[..=offset]), "\n"]);
    }
    Some(plain_text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_are_recognised_in_standard_and_other_notations() {
        let cases = [
            ("F#m7", true, true),
            ("Dsus4/A", true, true),
            ("N.C.", true, true),
            ("Sol7", false, true),
            ("ii/V", false, true),
            ("Dog", false, false),
            ("Chorus", false, false),
        ];
        for (text, is_standard, is_any) in cases {
            assert_eq!((is_chord(text), is_chord_in_any_notation(text)), (is_standard, is_any), "{text}");
        }
    }
}
