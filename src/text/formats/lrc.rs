//! LRC: lines with one or more timestamps, ID tags and per-word timestamps.

use std::time::Duration;

use super::plain_text::{
    RepeatBudget, collapse_whitespace, contains_ignoring_case, replace_spans, split_lines, strip_language_prefix,
};
use super::timed::{self, TimedLine};
use crate::text::timestamp::parse_clock_time;

const ID_TAGS: &[&str] =
    &["ti", "ar", "al", "au", "by", "re", "ve", "id", "la", "lr", "length", "offset", "tool", "hash"];
/// Prefixes that identify the singer in duet files.
const VOICE_PREFIXES: &[&str] = &["v1:", "v2:", "v3:", "M:", "F:", "D:"];
/// The first timestamp or tag must occur within this many bytes.
const MAX_DETECTION_BYTES: usize = 2048;
/// Lines at most this far apart count as simultaneous. Some editors offset a translation slightly from
/// its original.
const SIMULTANEITY_TOLERANCE: Duration = Duration::from_millis(20);

pub fn matches_format(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', &bytes[..bytes.len().min(MAX_DETECTION_BYTES)]).any(|offset| {
        bytes.get(offset + 1).is_some_and(|next| next.is_ascii_digit() || next.is_ascii_lowercase())
            && (offset == 0 || b"\n\r|".contains(&bytes[offset - 1]) || text[..offset].ends_with("\n "))
            && (split_timestamp(&text[offset..]).is_some() || is_id_tag(&text[offset..]))
    })
}

/// Returns the key of a line that starts with `[key:`.
fn parse_tag_key(line: &str) -> Option<&str> {
    line.strip_prefix('[').and_then(|tag| tag.get(..tag.bytes().take(16).position(|byte| byte == b':')?))
}

fn is_id_tag(line: &str) -> bool {
    parse_tag_key(line).is_some_and(|key| contains_ignoring_case(ID_TAGS, key))
}

/// Matches ID tags, custom tags and `[#` comments, but not `bg`, which contains backing vocals.
fn is_metadata_tag(line: &str) -> bool {
    let is_custom_key = |key: &str| key != "bg" && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    is_id_tag(line) || line.starts_with("[#") || parse_tag_key(line).is_some_and(is_custom_key)
}

fn find_tag_value<'a>(text: &'a str, tag_prefix: &str) -> Option<&'a str> {
    Some(text.split_once(tag_prefix)?.1.split_once(']')?.0.trim()).filter(|value| !value.is_empty())
}

/// Parses the content of a time tag: a clock time, `mm:ss:xx` with a colon before the fraction, or the `start,length`
/// in milliseconds of karaoke files.
fn parse_time_tag(content: &str) -> Option<Duration> {
    match content.rsplit_once(':') {
        Some((clock, fraction)) if clock.contains(':') && !fraction.contains(['.', ',']) => {
            parse_clock_time(&format!("{clock}.{fraction}"))
        }
        Some(_) => parse_clock_time(content),
        None => {
            let is_numeric = content.len() >= 7 && content.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
            content.split_once(',').filter(|_| is_numeric)?.0.parse().ok().map(Duration::from_millis)
        }
    }
}

fn split_timestamp(line: &str) -> Option<(Duration, &str)> {
    let rest = line.strip_prefix('[')?;
    let end = rest.bytes().take(24).position(|byte| byte == b']')?;
    Some((parse_time_tag(&rest[..end])?, &rest[end + 1..]))
}

/// Returns the lyric lines in chronological order.
pub fn extract_text(text: &str) -> String {
    let text = strip_language_prefix(text);
    // A timestamp within a line belongs to a word, unless the text has no line breaks.
    let replacement = if text.contains(['\n', '\r']) { "" } else { "\n" };
    let mut timed_lines = Vec::new();
    let (mut current_time, mut repeat_budget) = (Duration::ZERO, RepeatBudget::default());
    let (title, artist) = (find_tag_value(text, "[ti:"), find_tag_value(text, "[ar:"));
    for line in split_lines(text) {
        let mut rest = line.trim();
        while is_metadata_tag(rest) {
            // A title may itself contain brackets.
            let end = if replacement.is_empty() && rest.ends_with(']') { rest.rfind(']') } else { rest.find(']') };
            rest = end.map_or("", |end| rest[end + 1..].trim_start());
        }
        if rest.is_empty() || rest.starts_with("{\"") || rest.starts_with('#') {
            continue;
        }
        // Skip a "title - artist" line, which many files have first.
        if title
            .zip(artist)
            .is_some_and(|(title, artist)| rest.contains(" - ") && rest.contains(title) && rest.contains(artist))
        {
            continue;
        }
        let mut times = Vec::new();
        while let Some((time, after)) = split_timestamp(rest) {
            times.push(time);
            rest = after.trim_start();
        }
        let words = strip_word_timestamps(
            VOICE_PREFIXES.iter().find_map(|voice| rest.strip_prefix(voice)).unwrap_or(rest),
            replacement,
        );
        current_time = times
            .first()
            .copied()
            .filter(|start| !(current_time..=current_time.saturating_add(SIMULTANEITY_TOLERANCE)).contains(start))
            .unwrap_or(current_time);
        // An escaped line break starts a second line with the same timestamp, often a translation.
        let make_lines =
            |start: Duration| words.split("\\n").map(move |words| TimedLine { start, words: words.into() });
        for &start in times.iter().skip(1).take_while(|_| repeat_budget.try_spend(words.len() + 1)) {
            timed_lines.extend(make_lines(start));
        }
        timed_lines.extend(make_lines(current_time));
    }
    timed::to_plain_text(timed_lines)
}

fn strip_word_timestamps(line: &str, replacement: &str) -> String {
    let is_timestamp = |content: &str| parse_time_tag(content).is_some();
    let line = replace_spans(line, ['[', ']'], replacement, is_timestamp);
    let line = replace_spans(&line, ['<', '>'], "", is_timestamp);
    let line =
        replace_spans(&line, ['(', ')'], "", |content| content.contains(',') && parse_time_tag(content).is_some());
    collapse_whitespace(&line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_time_tag_accepts_each_notation() {
        let cases = [
            ("01:02", Some(62_000)),
            ("01:02.50", Some(62_500)),
            ("01:02:50", Some(62_500)),
            ("62500,300", Some(62_500)),
            ("1,2", None),
            ("ti:Tide", None),
        ];
        for (content, expected) in cases {
            assert_eq!(parse_time_tag(content), expected.map(Duration::from_millis), "{content}");
        }
    }
}
