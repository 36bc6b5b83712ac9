//! Collects the lines of each song in memory, since its rows may be anywhere in the table, and joins them.

use super::detection::{ID_INDEX, TimedColumns};
use super::grouping::{SongIndex, parse_time_cell};
use crate::error::Setting;
use crate::input::bytes::{format_input_name, is_standard_input};
use crate::input::cell_values::parse_name_cell;
use crate::input::column_mapping::format_row_id;
use crate::input::limits::{MAX_SONG_BYTES, can_allocate, format_song_size_error};
use crate::input::song_file::SongFile;
use crate::input::table::{TableReader, TableRow, is_null};
use crate::song::{FieldKind, Reason, Song};
use crate::text::formats::json::extract_lyrics;
use crate::{Error, Result};

const MAX_TABLE_BYTES: usize = 1 << 30;
/// Each row counts for this much besides its text, so that the limits also bound the number of rows.
const ROW_OVERHEAD_BYTES: usize = 16;
/// Upper bounds on what one batch adds.
const MAX_BATCH_ROWS: usize = 4096;
const MAX_BATCH_BYTES: u64 = 16 << 20;

struct TimedRow {
    start: f64,
    end: Option<f64>,
    text: Box<str>,
}

/// A song whose rows are being collected.
struct SongRows {
    song: Song,
    rows: Vec<TimedRow>,
    byte_count: usize,
    /// The error at the first row that starts earlier than its predecessor.
    order_error: Option<Error>,
    error: Option<Error>,
}

/// Returns each song, with the error that makes it unreadable, if any. A malformed row counts for the song above it.
pub fn read_timed_songs(
    mut table: TableReader,
    columns: &TimedColumns,
    file: &SongFile,
) -> Result<Vec<(Song, Option<Error>)>> {
    let (mut songs, mut song_index) = (Vec::<SongRows>::new(), SongIndex::default());
    let (mut index, mut byte_count, mut pending_error) = (0, 0, None);
    let path = table.get_path().to_owned();
    // A table without key columns has one song, so nothing after its first error is needed.
    while !(columns.key_columns.is_empty() && songs.iter().any(|song| song.error.is_some()))
        && let Some(batch) = table.next_batch()
    {
        byte_count += batch.get_byte_count();
        let has_memory = songs.try_reserve(MAX_BATCH_ROWS).is_ok()
            && song_index.indices_by_key.try_reserve(MAX_BATCH_ROWS).is_ok()
            && can_allocate(MAX_BATCH_BYTES);
        if byte_count > MAX_TABLE_BYTES || !has_memory {
            let problem = format!(
                "the table of timed lines exceeds the limit of {} GB or the available memory",
                MAX_TABLE_BYTES >> 30
            );
            return Err(Error::invalid_input(format_input_name(&path), problem, "split it, or use one row per song"));
        }
        batch.for_each_row(|row| {
            match row {
                // A row of units or a caption.
                Ok(row) if row.get_text(columns.text).is_empty() && parse_time_cell(&row, columns.start).is_none() => {}
                Ok(row) => {
                    index = song_index.get_or_insert(columns.key_columns.iter().map(|&column| row.get_text(column)));
                    if index == songs.len() {
                        let id = format_row_id(path.as_os_str(), row.line_number, row.item_number);
                        songs.push(SongRows::new(Song { id, ..Song::default() }, &row, columns, file));
                    }
                    songs[index].add_row(&row, columns);
                }
                Err(malformed_row) => _ = pending_error.get_or_insert(malformed_row.error),
            }
            if let Some(song) = songs.get_mut(index) {
                song.error = song.error.take().or(pending_error.take());
            }
        });
    }
    // A table of one song is like a lyric file.
    if let [SongRows { song, .. }] = &mut songs[..] {
        let file_song = SongFile { path, ..file.clone() }.parse_song(b"", None)?;
        if columns.metadata[ID_INDEX].is_none() {
            song.id = file_song.id;
        }
        song.title = song.title.take().or(file_song.title);
        song.path = (!is_standard_input(&file.path)).then(|| file.path.clone());
    }
    Ok(songs.into_iter().map(SongRows::join_lines).collect())
}

impl SongRows {
    fn new(song: Song, first_row: &TableRow<'_>, columns: &TimedColumns, file: &SongFile) -> Self {
        let [id, title, artist, album, label] =
            columns.metadata.map(|column| Some(first_row.get_text(column?)).filter(|text| !is_null(text)));
        let parse_name = |cell: Option<&str>| parse_name_cell(FieldKind::Text, cell?);
        let song = Song {
            id: id.map_or(song.id, Into::into),
            title: parse_name(title),
            artist: parse_name(artist).or(file.artist.clone()),
            album: parse_name(album),
            is_directory_label: label.is_none(),
            label: label.map(str::to_owned).or(file.label.clone()),
            ..song
        };
        Self { song, rows: Vec::new(), byte_count: 0, order_error: None, error: None }
    }

    fn add_row(&mut self, row: &TableRow<'_>, columns: &TimedColumns) {
        let text = row.get_text(columns.text);
        self.byte_count += text.len() + ROW_OVERHEAD_BYTES;
        if self.byte_count > MAX_SONG_BYTES {
            self.error.get_or_insert_with(|| row.make_error(format_song_size_error(), format_grouping_hint()));
            self.rows = Vec::new();
            return;
        }
        let previous_start = self.rows.last().map_or(0.0, |previous| previous.start);
        let start = parse_time_cell(row, columns.start).unwrap_or(previous_start);
        if start < previous_start {
            let problem = "this row starts earlier than the previous one, so the lines may be of several songs";
            self.order_error.get_or_insert_with(|| row.make_error(problem, format_grouping_hint()));
        }
        let end = columns.end.and_then(|column| parse_time_cell(row, column));
        self.rows.push(TimedRow { start, end, text: text.into() });
    }

    fn join_lines(mut self) -> (Song, Option<Error>) {
        self.rows.sort_by(|left, right| left.start.total_cmp(&right.start));
        // The lines of two songs mostly overlap, and those of one song rarely do.
        let may_overlap =
            |[row, next]: &&[TimedRow; 2]| row.start == next.start || row.end.is_none_or(|end| end > next.start);
        let is_ambiguous = 4 * self.rows.array_windows().filter(may_overlap).count() > self.rows.len();
        if let Some(error) = self.error.or(self.order_error.filter(|_| is_ambiguous)) {
            return (Song { missing_reason: Some(Reason::Unreadable), ..self.song }, Some(error));
        }
        // The parser of JSON lists also joins a table that has one word per row.
        let lines = self.rows.into_iter().map(|row| row.text.into_string()).collect();
        (Song { lyrics: extract_lyrics(&lines).unwrap_or_default(), ..self.song }, None)
    }
}

fn format_grouping_hint() -> String {
    format!("sort the rows by start time, or select the column that identifies each song with {}", Setting("id_column"))
}
