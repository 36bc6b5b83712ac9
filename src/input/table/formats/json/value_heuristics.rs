//! Heuristics that classify a JSON value as a row, complete lyrics or lyric lines.

use super::scanner::RawJsonValue;
use crate::input::table::rows::timed_columns::is_song_id_name;
use crate::input::table::rows::{ExpectedColumns, is_commentary_name, is_long_text, normalise_column_name};
use crate::text::timestamp::{is_timestamp, parse_timestamp};

/// The maximum nesting depth that is searched for rows.
pub const MAX_SEARCH_DEPTH: usize = 7;
/// Only this many children of an array or object are inspected.
pub const MAX_SEARCHED_VALUES: usize = 64;
pub const ROW_SAMPLE_SIZE: usize = 8;
/// A longer string is complete lyrics, not one line.
const MAX_LINE_BYTES: usize = 250;
/// Enough of an array of lines to tell whether it is long text.
const SAMPLED_TEXT_BYTES: usize = 4 << 10;
const TIMESTAMP_KEY_PREFIXES: [&str; 9] = ["start", "tstart", "time", "begin", "offset", "seconds", "ts", "ms", "from"];

/// Sums the weights of the primary columns among the keys of `object`. Titles are not column names.
pub fn compute_column_weight(object: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> usize {
    let members = object.iter_children().take(if object.is_object() { usize::MAX } else { 0 });
    let weight = members
        .filter(|&member| {
            expected_columns.is_primary(member.get_key_name()) && !contains_rows(member, expected_columns)
        })
        .filter_map(|member| expected_columns.get_weight(member.get_key_name()))
        .sum();
    if weight > 0 && is_keyed_by_title(object, expected_columns) { 0 } else { weight }
}

/// Whether `object` maps titles to lyrics. A title may equal a column name, as `Body` and `Style` do, so the values
/// decide: a row has short metadata and usually one long text, while here most values are long texts.
pub fn is_keyed_by_title(object: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    if !object.is_object() || !expected_columns.expects_songs() {
        return false;
    }
    let (mut member_count, mut text_count, mut column_count, mut title_score) = (0, 0, 0, 0);
    for member in
        object.iter_children().take(MAX_SEARCHED_VALUES).filter(|member| !matches!(member.text, b"null" | b"\"\""))
    {
        let key = String::from_utf8_lossy(member.get_key_name());
        let (is_text, is_column) = (is_song_text(member), expected_columns.get_weight(key.as_bytes()).is_some());
        let is_identifier = key.starts_with(|c: char| c.is_ascii_lowercase()) && !key.contains([' ', '-']);
        if !is_text && (member.is_object() || member.is_array() || (is_column && is_identifier)) {
            return false;
        }
        member_count += 1;
        text_count += usize::from(is_text);
        column_count += usize::from(is_column);
        // A key such as `romanized` is weaker evidence than `Tin Moon`, and `lyrics` is evidence against.
        title_score += match key.as_ref() {
            "lyrics" => -1,
            _ if !is_text || is_column || (!key.contains(' ') && is_commentary_name(&key)) => 0,
            _ if is_identifier => 1,
            _ => 2,
        };
    }
    text_count > 1 && 2 * text_count > member_count && 2 * column_count <= member_count + 1 && title_score >= 2
}

/// Whether `value` is complete lyrics: a long string, or an array of short lines.
fn is_song_text(value: RawJsonValue<'_>) -> bool {
    let is_line = |line: RawJsonValue<'_>| {
        line.is_string() && line.text.len() <= MAX_LINE_BYTES && !line.text.windows(2).any(|pair| pair == b"\\n")
    };
    let sample = || value.iter_children().take(ROW_SAMPLE_SIZE);
    is_long_string(value)
        || (value.is_array()
            && sample().all(is_line)
            && 2 * sample().filter(|&line| is_long_string(line)).count() < sample().count()
            && is_long_text(
                &String::from_utf8_lossy(&value.text[..value.text.len().min(SAMPLED_TEXT_BYTES)]).replace("\",", "\n"),
            ))
}

/// Whether `value` contains complete rows, as `lyrics` does in `{"lyrics": [{"title": …, "text": …}]}`.
pub fn contains_rows(value: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    let has_primary_column =
        |row: RawJsonValue<'_>| row.iter_children().any(|member| expected_columns.is_primary(member.get_key_name()));
    value.iter_children().next().is_some_and(|first| first.is_object() && has_primary_column(first))
        && !is_lyric_line_array(value, expected_columns)
}

pub fn is_long_string(value: RawJsonValue<'_>) -> bool {
    value.is_string() && is_long_text(&String::from_utf8_lossy(value.text).replace("\\n", "\n"))
}

/// Whether the objects in `array` are lines of one song: short, and with no song id, title, artist or genre.
pub fn is_lyric_line_array(array: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    has_only_line_objects(array, expected_columns)
        && (expected_columns.is_primary(array.get_key_name()) || is_timed_line_array(array, expected_columns))
}

fn has_only_line_objects(array: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    let is_metadata = |member: RawJsonValue<'_>| {
        let key = member.get_key_name();
        (expected_columns.get_weight(key) == Some(0) && key != b"id") || str::from_utf8(key).is_ok_and(is_song_id_name)
    };
    let is_long = |member: RawJsonValue<'_>| member.is_string() && member.text.len() > MAX_LINE_BYTES;
    let is_line = |line: RawJsonValue<'_>| {
        line.is_object() && !line.iter_children().any(|member| is_metadata(member) || is_long(member))
    };
    // An id that repeats identifies a song, not a line.
    let mut ids = array.iter_children().take(2).map(|line| {
        line.iter_children().find(|member| member.get_key_name() == b"id" && member.text != b"null").map(|id| id.text)
    });
    expected_columns.expects_songs()
        && array.is_array()
        && array.iter_children().take(ROW_SAMPLE_SIZE).all(is_line)
        && ids.next().flatten().is_none_or(|id| ids.next().flatten() != Some(id))
}

pub fn is_timed_line_array(array: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    let is_timestamp_key = |member: RawJsonValue<'_>| {
        let key = normalise_column_name(&String::from_utf8_lossy(member.get_key_name()));
        TIMESTAMP_KEY_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) || ["t", "at"].contains(&&*key)
    };
    array.iter_children().next().is_some_and(|first| first.is_object() && first.iter_children().any(is_timestamp_key))
        && has_only_line_objects(array, expected_columns)
}

/// Whether `array` holds the lines of one song as strings, `[timestamp, string]` pairs, or strings keyed by timestamp.
pub fn is_plain_line_collection(array: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    let is_keyed_by_time = |line: RawJsonValue<'_>| str::from_utf8(line.get_key_name()).is_ok_and(is_timestamp);
    let is_timed = |line: RawJsonValue<'_>| match line.iter_children().take(4).collect::<Vec<_>>()[..] {
        [time, .., words] => line.is_array() && is_time_value(time) && words.is_string(),
        _ => false,
    };
    let sample = || array.iter_children().take(ROW_SAMPLE_SIZE);
    expected_columns.expects_songs()
        && (array.is_array() || sample().all(is_keyed_by_time))
        && sample().count() > 1
        && sample().all(|line| line.text.len() <= MAX_LINE_BYTES && (line.is_string() || is_timed(line)))
        && 2 * sample().filter(|&line| is_long_string(line) || line.iter_children().any(is_long_string)).count()
            < sample().count()
}

fn is_time_value(value: RawJsonValue<'_>) -> bool {
    str::from_utf8(value.text).is_ok_and(|text| parse_timestamp(text.trim_matches('"')).is_some())
}

pub fn has_timed_lines(value: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> bool {
    is_timed_line_array(value, expected_columns)
        || (value.is_object() && value.iter_children().any(|child| is_timed_line_array(child, expected_columns)))
}
