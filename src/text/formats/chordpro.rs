//! ChordPro: directives in braces, comments after `#`, and chords in square brackets.

use ChordProDirective::*;

use super::chords;
use super::plain_text::{replace_spans, split_lines};

/// The effect of a directive on the extracted lyrics.
#[derive(Clone, Copy, PartialEq)]
enum ChordProDirective {
    /// Starts a section with the given header.
    StartSection(&'static str),
    /// Starts a section without lyrics, such as tablature.
    StartNonLyricSection,
    EndSection,
    RepeatChorus,
    Comment,
    Setting,
}

const DIRECTIVES: &[(ChordProDirective, &[&str])] = &[
    (StartSection("[Chorus]"), &["start_of_chorus", "soc"]),
    (StartSection("[Verse]"), &["start_of_verse", "sov"]),
    (StartSection("[Bridge]"), &["start_of_bridge", "sob"]),
    (StartNonLyricSection, &["start_of_tab", "sot", "start_of_grid", "sog", "start_of_grille", "start_of_strum"]),
    (StartNonLyricSection, &["start_of_abc", "start_of_ly", "start_of_svg", "start_of_textblock", "start_of_musicxml"]),
    (EndSection, &["eoc", "eov", "eob", "eot", "eog"]),
    (RepeatChorus, &["chorus"]),
    (Comment, &["comment", "c", "comment_italic", "ci", "comment_box", "cb", "highlight"]),
    (Setting, &["title", "t", "subtitle", "st", "sorttitle", "artist", "composer", "lyricist", "copyright", "album"]),
    (Setting, &["year", "key", "time", "capo", "tempo", "duration", "define", "meta", "transpose", "new_song", "ns"]),
];

/// Parses a `{name: value}` line. The inner `Option` is `None` for an unknown directive.
fn parse_directive(line: &str) -> Option<(Option<ChordProDirective>, &str)> {
    let content = line.trim().strip_circumfix('{', '}')?.trim();
    let (name, value) = content.split_once([':', ' ']).unwrap_or((content, ""));
    // A suffix after a hyphen is an instrument or user selector.
    let name = name.split('-').next().unwrap_or(name).to_ascii_lowercase();
    let directive = DIRECTIVES.iter().find(|(_, names)| names.contains(&name.as_str())).map(|row| row.0);
    let custom_section =
        [("start_of_", StartSection("")), ("end_of_", EndSection)].into_iter().find(|row| name.starts_with(row.0));
    Some((directive.or(custom_section.map(|row| row.1)), value.trim()))
}

pub fn matches_format(text: &str) -> bool {
    // "{Chorus}" alone is not evidence, since plain text also uses it as a header.
    text.contains('{')
        && split_lines(text)
            .filter_map(parse_directive)
            .any(|(directive, _)| directive.is_some_and(|directive| directive != RepeatChorus))
}

pub fn extract_text(text: &str) -> String {
    let mut plain_text = String::new();
    let mut open_section = None;
    for line in split_lines(&decode_escapes(text)) {
        match parse_directive(line) {
            Some((Some(StartSection(header)), _)) => {
                open_section = Some(StartSection(header));
                plain_text.extend([header, "\n"]);
            }
            Some((Some(StartNonLyricSection), _)) => open_section = Some(StartNonLyricSection),
            Some((Some(EndSection), _)) => {
                open_section = None;
                plain_text.push('\n');
            }
            Some((Some(RepeatChorus), _)) => plain_text.push_str("[Repeat Chorus]\n\n"),
            Some((Some(Comment), value)) if open_section.is_none() && refers_to_chorus(value) => {
                plain_text.extend(["[", value, "]\n"])
            }
            Some(_) => {}
            None if open_section == Some(StartNonLyricSection) || line.trim_start().starts_with('#') => {}
            None => {
                let words = replace_spans(line, ['[', ']'], "", is_chord_or_annotation);
                // Chord-only lines and blank lines do not end a section that has an explicit end directive.
                if !words.trim().is_empty() || open_section.is_none() && line.trim().is_empty() {
                    plain_text.extend([&words, "\n"]);
                }
            }
        }
    }
    plain_text
}

/// Joins each line that ends in a backslash to the next, and decodes `\uXXXX`.
fn decode_escapes(text: &str) -> String {
    let (mut joined, mut is_continuation) = (String::new(), false);
    for line in split_lines(text) {
        let line = if is_continuation { line.trim_start() } else { line };
        is_continuation = line.ends_with('\\');
        joined.extend(line.strip_suffix('\\').map_or([line, "\n"], |prefix| [prefix, ""]));
    }
    let mut segments = joined.split("\\u");
    let mut plain_text = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        match segment.get(..4).and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?)) {
            Some(c) => plain_text.extend([c].into_iter().chain(segment[4..].chars())),
            None => plain_text.extend(["\\u", segment]),
        }
    }
    plain_text
}

/// The specification reserves square brackets for chords and annotations, but real files also use them for headers and
/// repeat counts.
fn is_chord_or_annotation(content: &str) -> bool {
    let has_word = content.split(|c: char| !c.is_alphabetic()).any(|word| word.len() >= 3);
    let is_count = content.contains(['x', 'X', '×']) && content.contains(|c: char| c.is_ascii_digit());
    content.starts_with('*')
        || !has_word && !is_count
        || chords::is_chord_line(content)
        || chords::is_chord_in_any_notation(content)
}

fn refers_to_chorus(comment: &str) -> bool {
    let comment = comment.to_lowercase();
    ["chorus", "refr", "repeat", "estribillo"].iter().any(|prefix| comment.starts_with(prefix))
}
