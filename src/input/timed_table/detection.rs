//! Decides from the sampled rows whether a table has timed lines, and which columns distinguish its songs.

use super::grouping::{SongIndex, parse_time_cell};
use crate::input::columns::{
    ALBUM_COLUMNS, ARTIST_COLUMNS, LYRICS_COLUMNS, TITLE_COLUMNS, resolve_column_names, resolve_label_column_names,
};
use crate::input::config::InputConfig;
use crate::input::table::TableReader;
use crate::input::table::timed_columns::{END_COLUMNS, SONG_ID_COLUMNS, START_COLUMNS, find_time_name};

/// Names of the text column, besides those of a lyrics column.
const LINE_COLUMNS: &[&str] =
    &["line", "words", "word", "sentence", "transcript", "transcription", "caption", "subtitle"];
/// Names of song fields that may instead describe one line: its voice, its section or its subtitle style.
const LINE_ATTRIBUTE_COLUMNS: &[&str] = &["name", "singer", "performer", "rapper", "label", "tag", "style"];
/// A longer cell is a whole song.
const MAX_LINE_BYTES: usize = 500;
/// Only this many columns are tried as a song id with an unknown name.
const MAX_CANDIDATE_COUNT: usize = 16;
/// Indices into [`TimedColumns::metadata`].
pub const ID_INDEX: usize = 0;
const LABEL_INDEX: usize = 4;

/// The columns of a table whose rows are timed lines.
pub struct TimedColumns {
    pub start: usize,
    pub end: Option<usize>,
    pub text: usize,
    /// Rows belong to one song if they are equal in these columns.
    pub key_columns: Vec<usize>,
    /// The id, title, artist, album and label columns, each of which is a key column.
    pub metadata: [Option<usize>; 5],
}

/// The result of grouping the sampled rows.
#[derive(Default)]
struct SampleGroups {
    song_count: usize,
    /// Whether the start time changes within any song.
    has_distinct_times: bool,
    /// Whether the rows of any song are not consecutive, or not in time order.
    is_unordered: bool,
}

impl TimedColumns {
    /// Returns `None` unless the sampled rows are short lines with a start time, and some are lines of the same song.
    pub fn detect(table: &TableReader, inputs: &InputConfig) -> Option<Self> {
        let uses_rows =
            inputs.keep_columns || !inputs.number_columns.is_empty() || !inputs.requested_columns.is_empty();
        let start = find_time_column(table, START_COLUMNS).filter(|_| !uses_rows)?;
        let end = find_time_column(table, END_COLUMNS);
        let text =
            table.find_column(&resolve_column_names(&inputs.text_column, &[LYRICS_COLUMNS, LINE_COLUMNS].concat()))?;
        let (mut row_count, mut line_count, mut time_count) = (0, 0, 0);
        table.for_each_sampled_row(|row| {
            row_count += 1;
            line_count +=
                usize::from(row.get_text(text).len() <= MAX_LINE_BYTES && row.get_text(text).lines().count() <= 2);
            time_count += usize::from(parse_time_cell(row, start).is_some());
        });
        if 10 * line_count <= 8 * row_count || 2 * time_count <= row_count {
            return None;
        }
        let id_names = resolve_column_names(&inputs.id_column, SONG_ID_COLUMNS);
        let artist_names = resolve_column_names(&inputs.artist_column, ARTIST_COLUMNS);
        let mut metadata =
            [&id_names, TITLE_COLUMNS, &artist_names, ALBUM_COLUMNS, &resolve_label_column_names(inputs)]
                .map(|names| table.find_column(names).filter(|&column| column != text));
        let mut key_columns = Vec::new();
        for name in [&inputs.id_column, &inputs.artist_column, &inputs.label_column].into_iter().flatten() {
            // The reader of rows reports a missing column. A label table may have it instead.
            match table.find_column(&[name]) {
                None if inputs.label_table.is_none() => return None,
                column => key_columns.extend(column),
            }
        }
        let line_attributes = table.find_columns(LINE_ATTRIBUTE_COLUMNS);
        key_columns.extend(metadata.iter().flatten().filter(|column| !line_attributes.contains(column)));
        key_columns.extend(metadata[LABEL_INDEX].filter(|_| inputs.requires_labels));

        let group_by =
            |key_columns: &[usize], other: usize| group_sample(table, start, &[key_columns, &[other]].concat());
        let mut groups = group_sample(table, start, &key_columns);
        // If the times restart, any column that changes at each restart identifies the songs.
        let candidates = (0..table.get_column_names().len().min(MAX_CANDIDATE_COUNT))
            .filter(|&column| groups.is_unordered && ![Some(start), end, Some(text)].contains(&Some(column)))
            .map(|column| (column, group_by(&key_columns, column)))
            .filter(|(_, groups)| !groups.is_unordered && 2 * groups.song_count <= row_count + 1);
        if let Some((column, best_groups)) = candidates.min_by_key(|(_, groups)| groups.song_count) {
            key_columns.push(column);
            metadata[ID_INDEX] =
                metadata[ID_INDEX].or(table.find_column(&["id"]).filter(|&id_column| id_column == column));
            groups = best_groups;
        }
        // A column that varies within a song is not its metadata.
        for column in &mut metadata {
            *column = column.filter(|&column| group_by(&key_columns, column).song_count == groups.song_count);
            key_columns.extend(*column);
        }
        // Without an end time, the column may be a duration or a date, so the evidence must be stronger.
        let is_timed = end.is_some() || (!groups.is_unordered && 2 * groups.song_count <= row_count);
        (is_timed && groups.has_distinct_times).then_some(Self { start, end, text, key_columns, metadata })
    }
}

fn find_time_column(table: &TableReader, base_names: &[&str]) -> Option<usize> {
    let columns = table.get_column_names().iter().enumerate();
    let matches = columns.filter_map(|(column, name)| Some((find_time_name(name, base_names)?, column)));
    matches.min().map(|(_, column)| column)
}

fn group_sample(table: &TableReader, start_column: usize, key_columns: &[usize]) -> SampleGroups {
    let (mut groups, mut song_index, mut last_times) = (SampleGroups::default(), SongIndex::default(), Vec::new());
    table.for_each_sampled_row(|row| {
        let index = song_index.get_or_insert(key_columns.iter().map(|&column| row.get_text(column)));
        last_times.resize(last_times.len().max(index + 1), None);
        groups.is_unordered |= index + 1 < last_times.len();
        if let Some(time) = parse_time_cell(row, start_column)
            && let Some(last_time) = last_times[index].replace(time)
        {
            groups.has_distinct_times |= time != last_time;
            groups.is_unordered |= time < last_time;
        }
    });
    SampleGroups { song_count: last_times.len(), ..groups }
}
