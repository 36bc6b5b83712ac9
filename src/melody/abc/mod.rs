//! Parser for ABC 2.1 tune books. Repeats and parts are expanded into playback order.

mod cursor;
mod key;
mod parser;
mod playback;

use super::tune::{NoteSequence, TuneError};
use crate::error::Setting;
use parser::TuneParser;

/// Names that `--label` accepts for the header field letters.
const FIELD_NAMES: [(&str, char); 14] = [
    ("area", 'A'),
    ("book", 'B'),
    ("composer", 'C'),
    ("discography", 'D'),
    ("group", 'G'),
    ("history", 'H'),
    ("key", 'K'),
    ("meter", 'M'),
    ("notes", 'N'),
    ("origin", 'O'),
    ("rhythm", 'R'),
    ("source", 'S'),
    ("title", 'T'),
    ("transcription", 'Z'),
];

/// Returns the header field letter for `name`, which is a letter or an entry of `FIELD_NAMES`.
pub fn parse_field_letter(name: &str) -> Result<char, TuneError> {
    if let [letter @ (b'A'..=b'Z' | b'a'..=b'z')] | [letter @ b'A'..=b'Z', b':'] = *name.as_bytes() {
        return Ok(letter.to_ascii_uppercase().into());
    }
    FIELD_NAMES.iter().find(|field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1).ok_or_else(|| {
        let names = FIELD_NAMES.map(|field| field.0).join(", ");
        TuneError::new(
            format!("unknown ABC header field `{name}`"),
            format!("set {} to a field letter, `file`, `folder` or one of {names}", Setting("label")),
        )
    })
}

pub struct AbcTune<'a> {
    /// 1-based line number of the parse error, or of the tune's first line if there is no error.
    pub line_number: usize,
    /// The tune's header fields, followed by the file's header fields.
    fields: Vec<(char, &'a str)>,
    pub notes: Result<NoteSequence, TuneError>,
}

impl AbcTune<'_> {
    pub fn get_field(&self, letter: char) -> Option<&str> {
        self.fields.iter().find(|(name, value)| *name == letter && !value.is_empty()).map(|(_, value)| *value)
    }
}

#[derive(Clone, Copy)]
enum AbcLine<'a> {
    Blank,
    Field(char, &'a str),
    Text(&'a str),
}

/// Parses every tune in `text`. Accepts any input, in time and memory linear in its length.
pub fn parse_book(text: &str) -> Vec<AbcTune<'_>> {
    let lines = classify_lines(text);
    let find_tune_starts = |letter| -> Vec<usize> {
        let follows_title = |index: usize| index > 0 && matches!(lines[index - 1].1, AbcLine::Field('T', _));
        let is_start = |&index: &usize| matches!(lines[index].1, AbcLine::Field(name, _) if name == letter);
        (0..lines.len()).filter(is_start).filter(|&index| letter == 'X' || !follows_title(index)).collect()
    };
    let mut starts = find_tune_starts('X');
    if starts.is_empty() {
        starts = find_tune_starts('T');
    }
    if starts.is_empty() && !find_tune_starts('K').is_empty() {
        starts.push(0);
    }
    let Some(&first) = starts.first() else { return Vec::new() };

    let (mut default_parser, mut file_header_fields) = (TuneParser::new(), Vec::new());
    for &(_, line) in &lines[..first] {
        if let AbcLine::Field(letter, value) = line {
            if matches!(letter, 'I' | 'L' | 'M' | 'U') {
                // Ignore errors: an unparsable line in the file header is free text.
                let _ = default_parser.parse_field(letter, value);
            }
            if letter != 'T' && file_header_fields.iter().all(|&(name, _)| name != letter) {
                file_header_fields.push((letter, value));
            }
        }
    }
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let parse_range = |(&start, end)| {
        let mut tune = parse_tune(&lines[start..end], default_parser.clone());
        tune.fields.extend(&file_header_fields);
        tune
    };
    starts.iter().zip(ends).map(parse_range).collect()
}

/// Parses music without a header, such as `[K:G] GAB c2d`. The default key is C.
pub fn parse_fragment(text: &str) -> Result<NoteSequence, TuneError> {
    let mut parser = TuneParser::new();
    parser.end_header();
    for (_, line) in classify_lines(text) {
        match line {
            // In single-line input, notes may follow a field on the same line: `K:G GAB c2d`.
            AbcLine::Field(letter @ ('K' | 'L' | 'M'), value) if !text.trim().contains('\n') => {
                let (value, rest) = value.split_once(' ').unwrap_or((value, ""));
                parser.parse_field(letter, value)?;
                parser.parse_line(rest)?;
            }
            AbcLine::Field(letter, value) => parser.parse_field(letter, value)?,
            AbcLine::Text(text) => parser.parse_line(text)?,
            AbcLine::Blank => {}
        }
    }
    parser.into_notes()
}

fn parse_tune<'a>(lines: &[(usize, AbcLine<'a>)], mut parser: TuneParser) -> AbcTune<'a> {
    let is_double_spaced = matches!(lines.get(1), Some((_, AbcLine::Blank)));
    let mut fields = Vec::new();
    let mut error = None;
    for &(line_number, line) in lines {
        let result = match line {
            AbcLine::Blank if parser.has_notes() && !is_double_spaced => break,
            AbcLine::Blank => Ok(()),
            AbcLine::Field(letter, value) => {
                if !parser.has_notes() {
                    fields.push((letter, value));
                }
                parser.parse_field(letter, value)
            }
            // Older files continue `H:` and `N:` fields over several header lines without a prefix.
            AbcLine::Text(_) if parser.is_in_header() => Ok(()),
            AbcLine::Text(text) => parser.parse_line(text),
        };
        if let Err(cause) = result {
            error = Some((line_number, cause));
            break;
        }
    }
    let (line_number, notes) = match error {
        Some((line_number, error)) => (line_number, Err(error)),
        None if parser.is_in_header() => {
            (lines[0].0, Err(TuneError::new("the tune has no `K:` line", "end its header with the key, such as K:G")))
        }
        None => (lines[0].0, parser.into_notes()),
    };
    AbcTune { line_number, fields, notes }
}

/// Returns each line with its 1-based number and kind. Drops comments and `%%begin`/`%%end` text blocks.
fn classify_lines(text: &str) -> Vec<(usize, AbcLine<'_>)> {
    let mut lines = Vec::new();
    let mut in_text_block = false;
    for (index, raw_line) in text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).enumerate() {
        let raw_line = raw_line.trim_start_matches('\u{feff}').trim();
        let line = if let Some(directive) = raw_line.strip_prefix("%%") {
            in_text_block = directive.starts_with("begin") || (in_text_block && !directive.starts_with("end"));
            AbcLine::Field('I', strip_comment(directive))
        } else if raw_line.starts_with('%') || (in_text_block && !raw_line.starts_with("X:")) {
            continue;
        } else {
            in_text_block = false;
            let line = strip_comment(raw_line);
            match line.as_bytes() {
                [] => AbcLine::Blank,
                // `A:|` is a note followed by a repeat bar, not a field.
                [b'A'..=b'G' | b'a'..=b'g' | b'z', b':', b'|' | b':', ..] => AbcLine::Text(line),
                [letter @ (b'A'..=b'Z' | b'a'..=b'z' | b'+'), b':', ..] => {
                    AbcLine::Field(char::from(*letter), line[2..].trim())
                }
                _ => AbcLine::Text(line),
            }
        };
        lines.push((index + 1, line));
    }
    lines
}

fn strip_comment(line: &str) -> &str {
    let start = line.match_indices('%').map(|(offset, _)| offset).find(|&offset| !line[..offset].ends_with('\\'));
    line[..start.unwrap_or(line.len())].trim_end()
}
