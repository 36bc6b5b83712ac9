//! Joins songs to a separate table of labels, by file name or id.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::bytes::format_input_name;
use super::column_mapping::ColumnMapping;
use super::columns::{self, FILE_COLUMNS, ID_COLUMNS, TITLE_COLUMNS};
use super::config::InputConfig;
use super::limits::can_allocate;
use super::song_file::SongFile;
use super::table::{InputContents, TableOpenRequest, TableReader, has_table_extension};
use super::walk::has_song_extension;
use crate::error::Setting;
use crate::metadata::artist_credits::{make_artist_key, parse_primary_artist};
use crate::song::Song;
use crate::{Error, Result};

/// Upper bounds on what one batch adds to a label table, which is held in memory.
const MAX_BATCH_ROWS: usize = 4096;
const MAX_BATCH_BYTES: u64 = 8 << 20;
/// Only this many columns are tried as a key with an unknown name.
const MAX_KEY_CANDIDATE_COUNT: usize = 16;

/// Values keyed by a path or an id. Letter case, Unicode normalisation, a song or table extension, and the leading zeros
/// and `.0` of a number, which spreadsheets remove and pandas adds, are ignored.
struct PathIndex<T>(HashMap<String, Vec<(Vec<String>, T)>>);

impl<T> PathIndex<T> {
    fn new() -> Self {
        Self(HashMap::default())
    }

    /// Returns the value for exactly `path`, after inserting `create_value()` if there is none.
    fn get_or_insert(&mut self, path: &str, create_value: impl FnOnce() -> T) -> &mut T {
        let (name, directories) = split_path(path);
        let entries = self.0.entry(name).or_default();
        let index = entries.iter().position(|(other, _)| *other == directories).unwrap_or(entries.len());
        if index == entries.len() {
            entries.reserve_exact(1);
            entries.push((directories, create_value()));
        }
        &mut entries[index].1
    }

    /// Of the entries with the file name of `path`, returns the one that shares the most parent directories with it.
    /// Returns `None` for a tie.
    fn find(&self, path: &str) -> Option<&T> {
        let (name, directories) = split_path(path);
        let count_shared =
            |other: &[String]| other.iter().zip(&directories).take_while(|(left, right)| left == right).count();
        let entries = self.0.get(&name)?;
        let max_count = entries.iter().map(|(other, _)| count_shared(other)).max()?;
        let mut matches = entries.iter().filter(|(other, _)| count_shared(other) == max_count);
        matches.next().filter(|_| matches.next().is_none()).map(|(_, value)| value)
    }
}

/// Returns the normalised file stem, and the directories from the innermost to the outermost.
fn split_path(path: &str) -> (String, Vec<String>) {
    let path = path.nfc().collect::<String>().to_lowercase();
    let mut components = path.rsplit(['/', '\\']).filter(|component| !["", "."].contains(component));
    let name = components.next().unwrap_or_default();
    let has_known_extension = has_song_extension(Path::new(name)) || has_table_extension(Path::new(name));
    let stem = name.rsplit_once('.').filter(|_| has_known_extension).map_or(name, |(stem, _)| stem);
    let number = Some(stem.trim_suffix(".0")).filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
    let stem = number.map_or(stem, |number| number.trim_start_matches('0'));
    (stem.to_owned(), components.map(str::to_owned).collect())
}

/// The rows of a label table, as songs without lyrics.
pub struct LabelTable {
    rows: PathIndex<Song>,
}

impl LabelTable {
    /// Reads `InputConfig::label_table`.
    pub fn open(path: &Path, inputs: &InputConfig) -> Result<Self> {
        let file = SongFile { path: path.to_owned(), ..SongFile::default() };
        let hint = "pass a CSV, JSON, Parquet or xlsx table whose header has a file or id column and a label column";
        let make_error = |problem: &str| Error::invalid_input(format_input_name(path), problem, hint);
        let tables = open_tables(&file, inputs)?;
        let table = tables.into_iter().next().ok_or_else(|| make_error("the label table is not a table"))?;
        let Some(key_column) = find_key_columns(&table, inputs).into_iter().next() else {
            let hint = format!("add a header row, or select one with {}", Setting("id_column"));
            return Err(table.make_missing_column_error("file or id column", &["file", "id"], &hint));
        };
        Self::from_table(table, key_column, &file, inputs)
    }

    fn from_table(mut table: TableReader, key_column: usize, file: &SongFile, inputs: &InputConfig) -> Result<Self> {
        // The columns that the caller names may instead be in the table of lyrics.
        let has_columns = |names: &[String]| names.iter().all(|name| table.find_column(&[name]).is_some());
        let keep_if_present = |names: &Vec<String>| if has_columns(names) { names.clone() } else { Vec::new() };
        let inputs = InputConfig {
            id_column: None,
            label_table: None,
            keep_columns: false,
            artist_column: inputs.artist_column.clone().filter(|name| has_columns(std::slice::from_ref(name))),
            number_columns: keep_if_present(&inputs.number_columns),
            requested_columns: keep_if_present(&inputs.requested_columns),
            ..inputs.clone()
        };
        let file = SongFile { label: None, artist: None, ..file.clone() };
        let mapping =
            ColumnMapping::from_table(&table, Vec::new(), &file, &inputs, &mut Vec::new())?.with_key_column(key_column);
        let (mut rows, mut first_error) = (PathIndex::<Song>::new(), None);
        while first_error.is_none()
            && let Some(batch) = table.next_batch()
        {
            if rows.0.try_reserve(MAX_BATCH_ROWS).is_err() || !can_allocate(MAX_BATCH_BYTES) {
                let problem =
                    format!("there is not enough memory for more than {} rows of the label table", rows.0.len());
                return Err(Error::invalid_input(format_input_name(&file.path), problem, "remove the unused rows"));
            }
            mapping.for_each_song(&batch, &mut |song, error| {
                first_error = first_error.take().or(error);
                let (id, label) =
                    (song.id.to_string_lossy().into_owned(), song.label.clone().filter(|label| !label.is_empty()));
                let artist = song.artist.clone();
                let row = rows.get_or_insert(&id, || Song { label: None, ..song });
                if (row.label.is_some() || label.is_some())
                    && let (Some(first_artist), Some(artist)) = (&row.artist, &artist)
                    && are_different_artists(first_artist, artist)
                {
                    let problem = format!(
                        "the key {id:?} is ambiguous: it has rows for the artists {first_artist:?} and {artist:?}"
                    );
                    let hint = "add a `file` column with each song's path, or an `id` column with unique ids";
                    first_error
                        .get_or_insert_with(|| Error::invalid_input(format_input_name(&file.path), problem, hint));
                }
                row.artist = row.artist.take().or(artist);
                // Several rows for one song give it several labels.
                match (&mut row.label, label) {
                    (Some(labels), Some(label)) if labels.split(';').all(|other| other != label) => {
                        labels.extend([";", &label])
                    }
                    (labels @ None, label) => *labels = label,
                    _ => {}
                }
            });
        }
        first_error.map_or(Ok(Self { rows }), Err)
    }

    /// Returns the row for the song with this path or id. For an id `TABLE:ROW`, such as that of a JSON transcript, the
    /// row may name the table.
    pub fn find_row(&self, id: &Path) -> Option<&Song> {
        let id = id.to_string_lossy();
        let table_path = id.trim_end_matches(|c: char| c == ':' || c.is_ascii_digit());
        let is_row_id = id[table_path.len()..].starts_with(':') && has_table_extension(Path::new(table_path));
        self.rows.find(&id).or_else(|| self.rows.find(is_row_id.then_some(table_path)?))
    }
}

/// Compares the primary artists. A placeholder such as `Unknown Artist` matches every artist.
fn are_different_artists(left: &str, right: &str) -> bool {
    let keys = [left, right].map(|credit| make_artist_key(parse_primary_artist(credit)));
    matches!(keys, [Some(left_key), Some(right_key)] if left_key != right_key)
}

fn open_tables(file: &SongFile, inputs: &InputConfig) -> Result<Vec<TableReader>> {
    let mut expected_columns = columns::build_expected_columns(inputs);
    expected_columns.add_secondary_names(FILE_COLUMNS);
    let request = TableOpenRequest {
        path: &file.path,
        expected_columns: &expected_columns,
        encoding: inputs.encoding,
        is_table: true,
    };
    Ok(match InputContents::from_input(file.open_input()?, &request)? {
        InputContents::Tables(tables) => tables,
        _ => Vec::new(),
    })
}

/// Returns the columns that may identify a song, in order of preference.
fn find_key_columns(table: &TableReader, inputs: &InputConfig) -> Vec<usize> {
    let names = inputs.id_column.as_deref().into_iter().chain([FILE_COLUMNS, ID_COLUMNS, TITLE_COLUMNS].concat());
    names.filter_map(|name| table.find_column(&[name])).collect()
}

/// Sets the `listed_metadata` of each of `lyric_files` that `table_file` names. Returns the number of such files,
/// which is 0 if `table_file` is not a label table for them.
pub fn join_label_table(
    table_file: &SongFile,
    lyric_files: &mut [&mut SongFile],
    inputs: &InputConfig,
) -> Result<usize> {
    let mut file_index = PathIndex::new();
    for (index, file) in lyric_files.iter().enumerate() {
        file_index.get_or_insert(&file.path.to_string_lossy(), || index);
    }
    let mut labelled_count = 0;
    for table in open_tables(table_file, inputs).unwrap_or_default() {
        // A table with a confidence is the output of an earlier run.
        if table.find_column(&["confidence"]).is_some() {
            continue;
        }
        let named_columns = find_key_columns(&table, inputs);
        let names_files = |&column: &usize| {
            // In a column with an unknown name, a number may be a rating or a row number.
            let is_key = |cell: &str| {
                !cell.is_empty()
                    && (named_columns.contains(&column) || cell.contains(char::is_alphabetic))
                    && file_index.find(cell).is_some()
            };
            let (mut row_count, mut match_count) = (0, 0);
            table.for_each_sampled_row(|row| {
                row_count += 1;
                match_count += usize::from(is_key(row.get_text(column)));
            });
            // If the header names a file, it is a row, and its label would be lost.
            let has_header = named_columns.contains(&column) || !is_key(&table.get_column_names()[column]);
            has_header && match_count > 0 && 2 * match_count >= lyric_files.len().min(row_count)
        };
        let other_columns = 0..table.get_column_names().len().min(MAX_KEY_CANDIDATE_COUNT);
        let Some(key_column) = named_columns.iter().copied().chain(other_columns).find(names_files) else { continue };
        let label_table = LabelTable::from_table(table, key_column, table_file, inputs)?;
        for file in lyric_files.iter_mut().filter(|file| file.listed_metadata.is_none()) {
            // A row must not label a file in another directory that only has the same name.
            let is_own_row = |row: &&Song| {
                file_index.find(&row.id.to_string_lossy()) == file_index.find(&file.path.to_string_lossy())
            };
            let row = label_table.find_row(&file.path).filter(|row| row.label.is_some()).filter(is_own_row);
            file.listed_metadata = row.cloned().map(Arc::new);
            labelled_count += usize::from(row.is_some());
        }
    }
    Ok(labelled_count)
}

/// Copies the fields of `row`, from a label table or a playlist, to `song`. Audio tags and the song's own table row take
/// precedence, except for the label.
pub fn merge_listed_metadata(song: &mut Song, row: &Song, is_lyric_file: bool) {
    if row.label.is_some() {
        (song.label, song.is_directory_label) = (row.label.clone(), false);
    }
    let fields = [
        (&mut song.title, &row.title),
        (&mut song.artist, &row.artist),
        (&mut song.album, &row.album),
        (&mut song.album_artist, &row.album_artist),
    ];
    for (field, value) in fields {
        if value.is_some() && (is_lyric_file || field.is_none()) {
            field.clone_from(value);
        }
    }
    song.duration = song.duration.or(row.duration);
    if song.columns.is_empty() {
        song.columns.clone_from(&row.columns);
        song.label_column.clone_from(&row.label_column);
    }
    if song.numeric_features.is_empty() {
        song.numeric_features.clone_from(&row.numeric_features);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_index_matches_longest_unambiguous_suffix() {
        let mut index = PathIndex::new();
        for (value, path) in ["set/a/001.txt", "set/b/001.txt", "set/a/Café.lrc", "TRAAA"].into_iter().enumerate() {
            index.get_or_insert(path, || value);
        }
        for (path, expected) in [
            ("a/001.txt", Some(0)),
            ("C:\\set\\b\\1.TXT", Some(1)),
            ("b/1.0", Some(1)),
            ("001.txt", None),
            ("audio/cafe\u{301}.mp3", Some(2)),
            ("traaa", Some(3)),
            ("002.txt", None),
        ] {
            assert_eq!(index.find(path).copied(), expected, "{path}");
        }
    }
}
