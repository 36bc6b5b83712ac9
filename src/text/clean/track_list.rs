//! Detects track lists: titles with track numbers, durations or start times. Their words resemble lyrics, so the
//! not-lyrics network does not reject them reliably.

use std::collections::HashSet;
use std::time::Duration;

use super::names;
use crate::text::formats::plain_text::{get_prefix, split_lines};
use crate::text::timestamp::parse_clock_time;

const MAX_LIST_BYTES: usize = 16 << 10;
const MAX_ENTRY_BYTES: usize = 120;
const MIN_ENTRY_COUNT: usize = 4;
/// The minimum fraction of lines that are entries. The others are headings, such as an album title.
const MIN_ENTRY_RATIO: f64 = 0.6;
/// Titles that are not in title case have at most this many words on average. Lyric lines have more.
const MAX_MEAN_TITLE_WORD_COUNT: f64 = 4.5;
/// The minimum median interval between the start times of tracks. Timed lyrics have much shorter intervals.
const MIN_TRACK_DURATION: Duration = Duration::from_secs(60);
/// Lowercase headings that identify a list even if its entries have no numbers.
#[rustfmt::skip]
const LIST_HEADINGS: &[&str] = &[
    "tracklist", "track list", "tracklisting", "track listing", "tracks", "setlist", "set list", "titelliste",
    "lista de canciones", "lista de faixas", "liste des titres", "треклист", "曲目", "収録曲",
];
/// Lowercase prefixes of the headings within a list.
const PART_HEADINGS: &[&str] = &["side ", "disc ", "disk ", "cd", "bonus", "total"];
const ROMAN_NUMERALS: &[&str] =
    &["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII", "XIII", "XIV", "XV"];

pub fn is_track_list(text: &str) -> bool {
    if !may_be_track_list(text) {
        return false;
    }
    let is_part_heading = |line: &str| {
        names::count_words(line) <= 3 && PART_HEADINGS.iter().any(|prefix| line.to_lowercase().starts_with(prefix))
    };
    let mut lines: Vec<&str> = split_lines(text).map(str::trim).filter(|line| !line.is_empty()).collect();
    if let [line] = lines[..] {
        lines = split_at_numbers(line);
    }
    lines.retain(|line| !is_part_heading(line));
    let has_heading = lines.iter().take(3).any(|line| is_list_heading(line));
    let iter_entries = || lines.iter().copied().filter(|line| line.len() <= MAX_ENTRY_BYTES);
    let covers_text = |entry_count: usize, ratio: f64| {
        entry_count >= MIN_ENTRY_COUNT && entry_count as f64 >= ratio * lines.len() as f64
    };
    if !covers_text(iter_entries().count(), MIN_ENTRY_RATIO) {
        return false;
    }

    let (numbers, numbered_titles): (Vec<u32>, Vec<&str>) = iter_entries().filter_map(split_track_number).unzip();
    let consecutive_count = numbers.array_windows().filter(|[previous, number]| *number == previous + 1).count();
    let is_numbered = covers_text(numbers.len(), MIN_ENTRY_RATIO) && 2 * consecutive_count >= numbers.len();

    let start_times: Vec<Duration> = iter_entries().filter_map(parse_start_time).collect();
    let end_times: Vec<Duration> =
        iter_entries().filter_map(|line| parse_time(line.rsplit([' ', '\t', '(', '[']).next()?)).collect();
    // Durations are in no order, unlike the times of lyric lines.
    let has_durations = 5 * end_times.array_windows().filter(|[previous, time]| time < previous).count()
        >= end_times.len()
        && compute_median(end_times.clone()) >= MIN_TRACK_DURATION;
    // A time may have its own line.
    let covers_half = |times: &[Duration]| covers_text(times.len(), 0.45);

    is_numbered && are_titles(&numbered_titles)
        || has_heading && are_titles(&lines)
        || covers_half(&start_times) && has_track_intervals(&start_times)
        || covers_half(&end_times) && (has_durations || has_track_intervals(&end_times))
}

/// A cheap necessary condition: a list has digits throughout, Roman numerals or a heading.
fn may_be_track_list(text: &str) -> bool {
    // Blank lines and headings have no digit.
    const MAX_LINES_PER_DIGIT: usize = 5;
    let middle = &text.as_bytes()[(text.len() / 2).saturating_sub(MAX_ENTRY_BYTES / 2)..];
    let has_digit =
        middle.iter().take(MAX_ENTRY_BYTES).fold(false, |has_digit, byte| has_digit | byte.is_ascii_digit());
    let has_many_digits = || {
        let digit_count = text.bytes().fold(0_u16, |count, byte| count + u16::from(byte.is_ascii_digit()));
        let line_count = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        usize::from(digit_count) >= MIN_ENTRY_COUNT.max(line_count / MAX_LINES_PER_DIGIT)
    };
    let has_heading = || get_prefix(text, 32).split_once(['\n', '\r']).is_some_and(|(line, _)| is_list_heading(line));
    text.len() <= MAX_LIST_BYTES && (has_digit && has_many_digits() || text.starts_with("I.") || has_heading())
}

fn is_list_heading(line: &str) -> bool {
    let heading = line.trim_matches(|c: char| !c.is_alphanumeric());
    let matches_heading =
        |name: &&str| name.len() == heading.len() && heading.chars().flat_map(char::to_lowercase).eq(name.chars());
    LIST_HEADINGS.iter().any(matches_heading)
}

/// Splits a list without line breaks before each word that starts with a digit and is not a time.
fn split_at_numbers(line: &str) -> Vec<&str> {
    let starts_entry = |&offset: &usize| {
        let word = get_prefix(&line[offset + 1..], 8).split(' ').next().unwrap_or_default();
        word.starts_with(|c: char| c.is_ascii_digit()) && !word.contains(':')
    };
    let offsets: Vec<usize> = [0]
        .into_iter()
        .chain(memchr::memchr_iter(b' ', line.as_bytes()).filter(starts_entry))
        .chain([line.len()])
        .collect();
    offsets.array_windows().map(|&[start, end]| line[start..end].trim()).collect()
}

/// Splits the track number from the title in `1. Title`, `01 - Title`, `A1 Title`, `2-01 Title`, `Track 1: Title` or
/// `IV. Title`.
fn split_track_number(line: &str) -> Option<(u32, &str)> {
    let line = line.trim_start_matches(|c: char| !c.is_alphanumeric());
    if let Some((numeral, title)) = line.split_once(". ")
        && let Some(index) = ROMAN_NUMERALS.iter().position(|&candidate| candidate == numeral)
    {
        return Some((index as u32 + 1, title));
    }
    let line = ["Track", "track", "TRACK"].iter().find_map(|word| line.strip_prefix(word)).unwrap_or(line).trim_start();
    let line = line.strip_prefix(|c| matches!(c, 'A'..='H' | 'a'..='h')).unwrap_or(line);
    let (marker, title) = line.split_at(line.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '-')?);
    let number = marker.rsplit(['.', '-']).find(|field| !field.is_empty())?.parse::<u8>().ok()?;
    let is_time = title.strip_prefix(':').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    (!is_time && title.contains(char::is_alphabetic)).then_some((number.into(), title))
}

fn parse_start_time(line: &str) -> Option<Duration> {
    let word = line.split([' ', '\t', ']']).next()?;
    // In LRC, `[00:04:00]` is 4 seconds.
    parse_time(word).filter(|_| !word.starts_with('[') || word.matches(':').count() == 1)
}

fn parse_time(word: &str) -> Option<Duration> {
    parse_clock_time(word.split(['-', '–']).next()?.trim_matches(|c: char| !c.is_alphanumeric()))
}

fn compute_median(mut durations: Vec<Duration>) -> Duration {
    durations.sort_unstable();
    durations.get(durations.len() / 2).copied().unwrap_or_default()
}

fn has_track_intervals(times: &[Duration]) -> bool {
    compute_median(times.array_windows().map(|&[previous, time]| time.saturating_sub(previous)).collect())
        >= MIN_TRACK_DURATION
}

/// Titles are distinct, and short or in title case. Numbered lyric lines are longer, and repeat.
fn are_titles(lines: &[&str]) -> bool {
    let distinct_count = lines.iter().collect::<HashSet<_>>().len();
    let title_case_count =
        lines.iter().filter(|line| names::is_title_case(line) && line.contains(char::is_lowercase)).count();
    // An artist may precede the title.
    let word_count: usize =
        lines.iter().map(|line| names::count_words(line.rsplit(" - ").next().unwrap_or(line))).sum();
    10 * distinct_count >= 9 * lines.len()
        && (2 * title_case_count > lines.len() || word_count as f64 <= MAX_MEAN_TITLE_WORD_COUNT * lines.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_track_number_parses_each_notation() {
        let cases = [
            ("7. Tide", Some(7)),
            ("B2 Tide", Some(2)),
            ("2-09 Tide", Some(9)),
            ("Track 3: Tide", Some(3)),
            ("IV. Tide", Some(4)),
            ("3:15 Tide", None),
            ("1999 Tide", None),
            ("12.", None),
            ("A tide", None),
        ];
        for (line, expected) in cases {
            assert_eq!(split_track_number(line).map(|(number, _)| number), expected, "{line}");
        }
    }
}
