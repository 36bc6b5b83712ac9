//! The column names of a table whose rows are timed lines.

use super::expected_columns::normalise_column_name;

#[rustfmt::skip]
pub const START_COLUMNS: &[&str] = &[
    "start", "begin", "linestart", "wordstart", "onset", "from", "in", "anfang", "beginn", "inicio", "início", "inizio",
    "début", "time", "timestamp", "timecode", "offset", "seconds",
];
pub const END_COLUMNS: &[&str] = &["end", "lineend", "wordend", "stop", "to", "out", "ende", "fin", "fim", "fine"];
const TIME_UNITS: &[&str] = &["", "s", "sec", "secs", "seconds", "ms", "millis", "milliseconds"];
/// Columns that identify a song. `id` is absent, because it often numbers the lines.
#[rustfmt::skip]
pub const SONG_ID_COLUMNS: &[&str] = &[
    "songid", "trackid", "file", "filename", "filepath", "path", "audiofile", "audiopath", "clipid", "videoid",
    "youtubeid", "ytid",
];

/// Returns the index in `base_names` of `name`, which may end in `time` and a unit, as `Start Time (ms)` does.
pub fn find_time_name(name: &str, base_names: &[&str]) -> Option<usize> {
    let name = normalise_column_name(name);
    let is_suffix = |suffix: &str| TIME_UNITS.contains(&suffix.trim_prefix("time"));
    base_names.iter().position(|base_name| name.strip_prefix(base_name).is_some_and(is_suffix))
}

pub fn is_song_id_name(name: &str) -> bool {
    SONG_ID_COLUMNS.contains(&normalise_column_name(name).as_str())
}
