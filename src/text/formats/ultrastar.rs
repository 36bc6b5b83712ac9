//! UltraStar karaoke: `#KEY:value` headers, then a note and its syllable on each line.

use super::plain_text::{collapse_whitespace, split_lines};

/// The first two notes must occur within this many non-blank lines.
const MAX_HEADER_LINE_COUNT: usize = 60;

pub fn matches_format(text: &str) -> bool {
    text.starts_with(['#', ':']) && iter_lines(text).take(MAX_HEADER_LINE_COUNT).filter_map(parse_note).nth(1).is_some()
}

#[cfg(feature = "input")]
pub fn find_encoding_label(text: &str) -> Option<&str> {
    find_header(text, "ENCODING").filter(|_| matches_format(text))
}

/// Iterates over the non-blank lines before the end marker.
fn iter_lines(text: &str) -> impl Iterator<Item = &str> {
    split_lines(text).map(str::trim_start).filter(|line| !line.is_empty()).take_while(|line| line.trim_end() != "E")
}

fn find_header<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut headers =
        iter_lines(text).take(MAX_HEADER_LINE_COUNT).filter_map(|line| line.strip_prefix('#')?.split_once(':'));
    headers.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

/// Parses the beat and the syllable of `type beat length pitch syllable`. An extra space at either end separates words.
fn parse_note(line: &str) -> Option<(i64, &str)> {
    let (beat, rest) = parse_integer(line.strip_prefix(|c: char| c.is_ascii_graphic() && c != '#' && c != '-')?)?;
    let (_length, rest) = parse_integer(rest)?;
    let (_pitch, syllable) = parse_integer(rest)?;
    Some((beat, syllable))
}

fn parse_integer(text: &str) -> Option<(i64, &str)> {
    let text = text.trim_start();
    let (digits, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((digits.parse::<i32>().ok()?.into(), rest))
}

pub fn extract_text(text: &str) -> String {
    let is_relative = find_header(text, "RELATIVE").is_some_and(|value| value.eq_ignore_ascii_case("yes"));
    // Trailing spaces that even the headers have are padding, not word separators.
    let padded_lines = iter_lines(text).take_while(|_| text.starts_with('#'));
    let padding = padded_lines.map(|line| line.len() - line.trim_end_matches([' ', '\t']).len()).min().unwrap_or(0);
    let mut phrases: Vec<(i64, String)> = Vec::new();
    // Each of the voices `P1` to `P9` has its own unfinished phrase and relative offset. Voice 0 is that of a solo.
    let (mut beat_offsets, mut open_phrases, mut voice_index) = ([0; 10], [None; 10], 0);
    for line in iter_lines(text).map(|line| &line[..line.len() - padding]) {
        if let Some((beat, syllable)) = parse_note(line) {
            // A tilde or a single hyphen extends the previous syllable.
            let syllable = syllable.replace(if syllable.trim() == "-" { '-' } else { '~' }, "");
            let phrase_index = *open_phrases[voice_index].get_or_insert_with(|| {
                phrases.push((beat_offsets[voice_index] + beat, String::new()));
                phrases.len() - 1
            });
            phrases[phrase_index].1.push_str(&syllable);
        } else if let Some(beats) = line.strip_prefix('-') {
            let offset = beats.split_whitespace().take(2).last().and_then(parse_integer).filter(|_| is_relative);
            beat_offsets[voice_index] += offset.map_or(0, |(offset, _)| offset);
            open_phrases[voice_index] = None;
        } else if let Some(voice @ 1..=9) = line.strip_prefix('P').and_then(|voice| voice.trim().parse::<usize>().ok())
        {
            voice_index = voice;
        }
    }
    // A duet lists each voice separately, so shared phrases occur twice.
    if voice_index > 0 {
        phrases.sort_by_key(|phrase| phrase.0);
        phrases.dedup();
    }
    phrases.iter().map(|(_, words)| collapse_whitespace(words) + "\n").collect()
}
