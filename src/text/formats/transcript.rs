//! Lines preceded by an unbracketed timestamp: copied transcripts, Audacity labels, YouTube SBV and MicroDVD frame numbers.

use super::plain_text::split_lines;
use crate::text::timestamp::{parse_clock_time, parse_timestamp};

/// Number of non-blank lines examined for format detection.
const DETECTION_LINE_COUNT: usize = 12;

/// Requires at least 2 timestamps, on at least a third of the lines, so that a song starting with `3:16` does not
/// match.
pub fn matches_format(text: &str) -> bool {
    let first_lines: Vec<&str> =
        split_lines(text).filter(|line| !line.trim().is_empty()).take(DETECTION_LINE_COUNT).collect();
    let timestamp_count = first_lines.iter().filter(|line| strip_timestamp(line).is_some()).count();
    strip_timestamp(first_lines.first().unwrap_or(&"")).is_some()
        && timestamp_count > 1
        && 3 * timestamp_count >= first_lines.len()
}

pub fn extract_text(text: &str) -> String {
    let lyric_lines =
        split_lines(text).map(|line| strip_timestamp(line).unwrap_or(line).trim()).filter(|line| !line.is_empty());
    lyric_lines.flat_map(|line| line.split('|')).flat_map(|line| [line, "\n"]).collect()
}

fn strip_timestamp(line: &str) -> Option<&str> {
    let line = line.trim();
    if line.starts_with('{') {
        return strip_frame_number(strip_frame_number(line)?);
    }
    if let Some((start, rest)) = line.split_once('\t')
        && let (end, words) = rest.split_once('\t').unwrap_or((rest, ""))
        && parse_timestamp(start).and(parse_timestamp(end)).is_some()
    {
        return Some(words);
    }
    let (timestamp, words) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    // SBV has a start and an end time, separated by a comma.
    let start = timestamp.trim_matches(['(', ')', ':']).split(',').next()?;
    parse_clock_time(start).map(|_| words.trim_start_matches(['-', ' ']))
}

fn strip_frame_number(line: &str) -> Option<&str> {
    line.strip_prefix('{')?.split_once('}').filter(|(frame, _)| parse_timestamp(frame).is_some()).map(|(_, rest)| rest)
}
