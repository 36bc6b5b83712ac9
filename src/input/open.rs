//! Detects whether a file is a song, tables or an archive, and opens it.

use std::sync::Arc;

use super::bytes::{BufferedInput, is_standard_input, map_read_error};
use super::column_mapping::{ColumnMapping, InputDiagnostic};
use super::config::InputConfig;
use super::directory::DirectoryListing;
use super::limits::MAX_SONG_BYTES;
use super::song_file::SongFile;
use super::table::{ExpectedColumns, InputContents, TableOpenRequest, TableReader};
use super::timed_table::{TimedColumns, read_timed_songs};
use super::{column_mapping, naming, table};
use crate::base::decode::UTF_8;
use crate::song::Song;
use crate::{Error, Result};

pub enum OpenedInput {
    Song(Box<Song>),
    Tables(Vec<OpenedTable>),
    Archive(DirectoryListing),
}

pub enum OpenedTable {
    /// One song per row.
    Rows(TableReader, Arc<ColumnMapping>),
    /// The songs of a table of timed lines, each with the error that makes it unreadable.
    Songs(Vec<(Song, Option<Error>)>),
}

/// Where a table has its lyrics.
enum LyricsColumns {
    Timed(TimedColumns),
    Text(Vec<usize>),
}

pub fn open_song_file(
    file: &SongFile,
    inputs: &InputConfig,
    expected_columns: &ExpectedColumns<'_>,
    diagnostics: &mut Vec<InputDiagnostic>,
) -> Result<OpenedInput> {
    let path = &*file.path;
    let is_table = table::has_table_extension(path) || (is_standard_input(path) && inputs.text_column.is_some());
    let request = TableOpenRequest { path, expected_columns, encoding: inputs.encoding, is_table };
    match InputContents::from_input(file.open_input()?, &request)? {
        InputContents::Tables(tables) => map_table_columns(tables, file, inputs, diagnostics).map(OpenedInput::Tables),
        InputContents::Archive(_) if file.member.is_some() => {
            Err(request.make_error("nested archives are not supported", "extract the outer archive"))
        }
        InputContents::Archive(archive) => {
            diagnostics.extend(archive.format_name_warning(inputs.encoding).map(InputDiagnostic::Warning));
            DirectoryListing::from_archive(archive, path, inputs).map(OpenedInput::Archive)
        }
        InputContents::Text(input) if is_table && file.is_in_collection && is_blank_input(&input) => {
            Ok(OpenedInput::Tables(Vec::new()))
        }
        InputContents::Text(input) | InputContents::Binary(input) if is_table => {
            Err(table::make_not_a_table_error(path, input))
        }
        InputContents::Text(mut input) => {
            input.fill_to(MAX_SONG_BYTES + 1);
            input.read_error.take().map(map_read_error(path)).map_or(Ok(()), Err)?;
            if inputs.requires_labels && !file.is_in_collection {
                let problem = format!("the file is not a table, and a single song has no {}", inputs.get_label_noun());
                let hint = "pass a CSV, JSON, Parquet or xlsx table, or a directory with one subdirectory per label";
                diagnostics.push(InputDiagnostic::NoLabels(request.make_error(problem, hint)));
            }
            Ok(OpenedInput::Song(Box::new(file.parse_song(&input.bytes, Some(UTF_8))?)))
        }
        InputContents::Binary(input) => {
            let bytes = input.into_prefix(MAX_SONG_BYTES + 1).map_err(map_read_error(path))?;
            if inputs.requires_labels && !file.is_in_collection {
                let hint = "pass a CSV, JSON, Parquet or xlsx table";
                diagnostics.push(InputDiagnostic::NoLabels(
                    request.make_error("the file is not in a supported table format", hint),
                ));
            }
            Ok(OpenedInput::Song(Box::new(file.parse_song(&bytes, inputs.encoding)?)))
        }
    }
}

/// Spark writes a part file even for an empty partition.
fn is_blank_input(input: &BufferedInput) -> bool {
    input.is_eof && input.read_error.is_none() && input.bytes.trim_ascii().is_empty()
}

/// A table with no lyrics column is an error only if it is the input's only table.
fn map_table_columns(
    tables: Vec<TableReader>,
    file: &SongFile,
    inputs: &InputConfig,
    diagnostics: &mut Vec<InputDiagnostic>,
) -> Result<Vec<OpenedTable>> {
    let is_in_collection = file.is_in_collection || tables.len() > 1;
    let mut lyrics_tables = Vec::new();
    for table in tables {
        let columns = match TimedColumns::detect(&table, inputs) {
            Some(columns) => Ok(LyricsColumns::Timed(columns)),
            None => column_mapping::find_text_columns(&table, inputs, diagnostics).map(LyricsColumns::Text),
        };
        match columns {
            Ok(columns) => lyrics_tables.push((table, columns)),
            Err(error) if is_in_collection => diagnostics.push(InputDiagnostic::NoLyrics(error)),
            Err(error) => return Err(error),
        }
    }
    let sheet_names: Vec<_> = lyrics_tables.iter().filter_map(|(table, _)| table.sheet_name.as_deref()).collect();
    let use_sheet_labels = inputs.requires_labels && inputs.label_column.is_none();
    let labels = use_sheet_labels.then(|| naming::infer_labels(&sheet_names, inputs.get_genre_tree())).flatten();
    let mut labels = labels.into_iter().flatten();
    let mut mapped_tables = Vec::new();
    for (table, columns) in lyrics_tables {
        let file = SongFile { label: labels.next().flatten().or(file.label.clone()), is_in_collection, ..file.clone() };
        mapped_tables.push(match columns {
            LyricsColumns::Timed(columns) => OpenedTable::Songs(read_timed_songs(table, &columns, &file)?),
            LyricsColumns::Text(columns) => {
                let mapping = ColumnMapping::from_table(&table, columns, &file, inputs, diagnostics)?;
                OpenedTable::Rows(table, Arc::new(mapping))
            }
        });
    }
    Ok(mapped_tables)
}
