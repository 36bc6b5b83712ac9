//! Maps table columns to song fields, and converts rows to songs.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::sync::Arc;

use super::bytes::format_input_name;
use super::cell_values::{NestedFields, parse_duration_cell, parse_lyrics_cell, parse_name_cell};
use super::columns;
use super::columns::{
    ALBUM_ARTIST_COLUMNS, ALBUM_COLUMNS, ARTIST_COLUMNS, DURATION_COLUMNS, ID_COLUMNS, LYRICS_COLUMNS, TITLE_COLUMNS,
    resolve_column_names,
};
use super::config::InputConfig;
use super::limits::{MAX_SONG_BYTES, format_song_size_error};
use super::song_file::SongFile;
use super::table::{MalformedRow, RowBatch, TableReader, TableRow, is_null, normalise_column_name};
use crate::error::Setting;
use crate::song::{FieldKind, Reason, Song, SourceField, SourceRow};
use crate::{Error, Result};

const BAG_OF_WORDS_WARNING: &str = "the input is a bag of words, so the word-order features (word pairs, line structure and \
    rhyme) are off; a model's accuracy and confidence hold only for input of the kind that it was trained on";

/// The candidate columns of each song field, in order of preference.
pub struct ColumnMapping {
    table_path: OsString,
    text_columns: Vec<usize>,
    id_columns: Vec<usize>,
    label_source: LabelSource,
    title_columns: Vec<usize>,
    artist_columns: Vec<usize>,
    album_columns: Vec<usize>,
    album_artist_columns: Vec<usize>,
    duration_columns: Vec<usize>,
    number_columns: Vec<usize>,
    /// The name and index of each column that fills `Song::columns`.
    requested_columns: Vec<(Arc<str>, usize)>,
    allows_missing_lyrics: bool,
    /// Training data has no record per row, so an empty row can be skipped.
    skips_empty_rows: bool,
    is_bag_of_words: bool,
    kept_column_names: Option<Arc<[String]>>,
    /// The expected lyrics key, if no sampled row had one.
    missing_text_key: Option<String>,
    /// The artist inferred from the table's path, used for rows that have none.
    default_artist: Option<String>,
}

/// A diagnostic about a table, reported when its input ends.
pub enum InputDiagnostic {
    Warning(String),
    /// One of several tables has no lyrics column, and is skipped.
    NoLyrics(Error),
    /// The error to report if no row of the input has a label.
    NoLabels(Error),
}

/// Returns an error if `table` lacks the `requested` column or, without one, all of `default_names`.
pub fn make_missing_column_error(
    table: &TableReader,
    requested: &Option<String>,
    default_names: &[&str],
    noun: &str,
    setting: &'static str,
) -> Option<Error> {
    let description = requested.as_ref().map_or_else(|| format!("{noun} column"), |name| format!("column `{name}`"));
    let names = resolve_column_names(requested, default_names);
    table.find_column(&names).is_none().then(|| {
        table.make_missing_column_error(&description, &names[..1], &format!("select one with {}", Setting(setting)))
    })
}

/// Returns the lyrics columns. If no column has a known name and long enough text, falls back to the only column of
/// long text.
pub fn find_text_columns(
    table: &TableReader,
    inputs: &InputConfig,
    diagnostics: &mut Vec<InputDiagnostic>,
) -> Result<Vec<usize>> {
    let named_columns = table.find_columns(&resolve_column_names(&inputs.text_column, LYRICS_COLUMNS));
    let error = make_missing_column_error(table, &inputs.text_column, LYRICS_COLUMNS, "lyrics", "text_column");
    let is_observed = |column: &usize| *column < table.get_column_names().len();
    let mut long_text_columns = Vec::new();
    if inputs.text_column.is_none() {
        let observed_columns: Vec<usize> = named_columns.iter().copied().filter(is_observed).collect();
        let usable_columns = columns::drop_short_text_columns(table, observed_columns.clone());
        if !usable_columns.is_empty() && usable_columns.first() == observed_columns.first() {
            return Ok(columns::find_segments_column(table, usable_columns[0])
                .into_iter()
                .chain(named_columns)
                .collect());
        }
        long_text_columns = columns::find_long_text_columns(table);
        if let Some(first) = usable_columns.iter().find(|column| long_text_columns.contains(column)) {
            return Ok(named_columns.into_iter().skip_while(|column| is_observed(column) && column != first).collect());
        }
    }
    let (get_name, setting) =
        (|index: usize| &table.get_column_names()[long_text_columns[index]], Setting("text_column"));
    let is_track_list = inputs.text_column.is_none()
        && table.find_column(TITLE_COLUMNS).is_some()
        && table.find_column(&resolve_column_names(&inputs.artist_column, ARTIST_COLUMNS)).is_some();
    match (long_text_columns.len(), error) {
        (1, _) => {
            let message = format!("reading lyrics from `{}`, the only column of long text", get_name(0));
            diagnostics.push(InputDiagnostic::Warning(format!("{message}; use {setting} to select another")));
            Ok(long_text_columns)
        }
        (_, None) => Ok(named_columns),
        (0, _) if table.may_have_other_columns() => Ok(named_columns),
        (0, Some(_)) if !inputs.allows_missing_lyrics && table.find_column(columns::FILE_COLUMNS).is_some() => {
            let hint = format!(
                "select one with {setting}; if the table labels lyric files, pass their directory with {}",
                Setting("label_table")
            );
            Err(table.make_missing_column_error("lyrics column", &LYRICS_COLUMNS[..1], &hint))
        }
        (0, Some(_)) if is_track_list && inputs.allows_missing_lyrics => Ok(named_columns),
        (0, Some(_)) if is_track_list => {
            let hint = format!("select one with {setting}, or fetch the lyrics with {}", Setting("fetch_lyrics"));
            Err(table.make_missing_column_error("lyrics column", &LYRICS_COLUMNS[..1], &hint))
        }
        (0, Some(error)) => Err(error),
        _ => Err(Error::invalid_input(
            format_input_name(table.get_path()),
            format!(
                "no column has a known lyrics name, and both `{}` and `{}` contain long text",
                get_name(0),
                get_name(1)
            ),
            format!("select one with {setting}"),
        )),
    }
}

impl ColumnMapping {
    /// `text_columns` is the result of [`find_text_columns`].
    pub fn from_table(
        table: &TableReader,
        text_columns: Vec<usize>,
        file: &SongFile,
        inputs: &InputConfig,
        diagnostics: &mut Vec<InputDiagnostic>,
    ) -> Result<Self> {
        let may_have_other_columns = table.may_have_other_columns();
        if inputs.id_column.is_some() && !may_have_other_columns {
            make_missing_column_error(table, &inputs.id_column, ID_COLUMNS, "id", "id_column").map_or(Ok(()), Err)?;
        }
        if inputs.artist_column.is_some() && !may_have_other_columns {
            make_missing_column_error(table, &inputs.artist_column, ARTIST_COLUMNS, "artist", "artist_column")
                .map_or(Ok(()), Err)?;
        }
        let find_columns = |names: &[&str]| {
            table.find_columns(names).into_iter().filter(|column| !text_columns.contains(column)).collect()
        };
        let label_source = LabelSource::from_table(table, file, inputs, diagnostics)?;
        let require_column = |name: &String| match table.find_columns(&[name]).first() {
            Some(&column) if may_have_other_columns => Ok(column),
            _ => table.require_column(name),
        };
        let mut requested_columns = Vec::new();
        for name in &inputs.requested_columns {
            requested_columns.push((name.as_str().into(), require_column(name)?));
        }
        for (column, name) in table.get_column_names().iter().enumerate().filter(|_| inputs.requests_other_columns) {
            if !text_columns.contains(&column) && requested_columns.iter().all(|(_, index)| *index != column) {
                requested_columns.push((name.as_str().into(), column));
            }
        }
        if table.is_bag_of_words {
            diagnostics.push(InputDiagnostic::Warning(BAG_OF_WORDS_WARNING.into()));
        }
        let has_text = text_columns.iter().any(|&column| column < table.get_column_names().len());
        Ok(Self {
            table_path: table.get_path().into(),
            id_columns: table.find_columns(&resolve_column_names(&inputs.id_column, ID_COLUMNS)),
            label_source,
            title_columns: find_columns(TITLE_COLUMNS),
            artist_columns: find_columns(&resolve_column_names(&inputs.artist_column, ARTIST_COLUMNS)),
            album_columns: find_columns(ALBUM_COLUMNS),
            album_artist_columns: find_columns(ALBUM_ARTIST_COLUMNS),
            // iTunes exports the duration as `Time`, which is not an expected column because timed lines have it too.
            duration_columns: find_columns(&[DURATION_COLUMNS, &["time"]].concat()),
            number_columns: inputs.number_columns.iter().map(require_column).collect::<Result<_>>()?,
            requested_columns,
            allows_missing_lyrics: inputs.allows_missing_lyrics,
            skips_empty_rows: inputs.requires_labels,
            is_bag_of_words: table.is_bag_of_words,
            kept_column_names: inputs.keep_columns.then(|| table.get_column_names().into()),
            missing_text_key: (!has_text).then(|| inputs.text_column.clone().unwrap_or("lyrics".into())),
            default_artist: file.artist.clone(),
            text_columns,
        })
    }

    /// Adapts the mapping to a label table, which has no lyrics, and whose ids are in `column`.
    pub fn with_key_column(self, column: usize) -> Self {
        let title_columns = self.title_columns.into_iter().filter(|&title_column| title_column != column).collect();
        Self { id_columns: vec![column], title_columns, missing_text_key: None, skips_empty_rows: true, ..self }
    }

    /// Calls `callback` with one song per row, including malformed rows.
    pub fn for_each_song(&self, batch: &RowBatch, callback: &mut dyn FnMut(Song, Option<Error>)) {
        batch.for_each_row(|row| match row {
            Ok(row) if self.skips_empty_rows && row.iter_fields().all(|(.., text)| text.trim_ascii().is_empty()) => {}
            Ok(row) => {
                let mut song = self.read_metadata(&row);
                let error = self.read_lyrics_and_numbers(&row, &mut song).err();
                song.missing_reason = error.as_ref().map(|_| Reason::Unreadable).or(song.missing_reason);
                callback(song, error);
            }
            Err(MalformedRow { line_number: line, item_number: item, error }) => {
                let columns = self.kept_column_names.clone().map(|names| SourceRow {
                    column_names: names,
                    fields: Vec::new(),
                    extra_fields: Vec::new(),
                });
                callback(
                    Song {
                        source_row: columns.map(Box::new),
                        ..Song::new_unreadable(format_row_id(&self.table_path, line, item))
                    },
                    Some(error),
                );
            }
        });
    }

    fn read_metadata(&self, row: &TableRow<'_>) -> Song {
        let read_name = |columns: &[usize]| {
            find_present_column(row, columns)
                .and_then(|column| parse_name_cell(row.get_kind(column), row.get_text(column)))
        };
        let mut song = Song {
            id: read_name(&self.id_columns)
                .map_or_else(|| format_row_id(&self.table_path, row.line_number, row.item_number), OsString::from),
            is_bag_of_words: self.is_bag_of_words,
            title: read_name(&self.title_columns),
            artist: read_name(&self.artist_columns).or_else(|| self.default_artist.clone()),
            album: read_name(&self.album_columns),
            album_artist: read_name(&self.album_artist_columns),
            duration: self.duration_columns.iter().find_map(|&column| parse_duration_cell(row.get_text(column))),
            columns: self
                .requested_columns
                .iter()
                .map(|(name, column)| (name.clone(), row.get_text(*column).to_owned()))
                .collect(),
            source_row: self.kept_column_names.clone().map(|names| Box::new(copy_row_columns(row, names))),
            ..Song::default()
        };
        self.label_source.assign_label(row, &mut song);
        if let LabelSource::Columns(columns) = &self.label_source {
            let is_label_column = |column: usize| find_present_column(row, columns) == Some(column);
            song.label_column = self
                .requested_columns
                .iter()
                .find(|(_, column)| is_label_column(*column))
                .map(|(name, _)| name.clone());
        }
        song
    }

    fn read_lyrics_and_numbers(&self, row: &TableRow<'_>, song: &mut Song) -> Result<()> {
        let find_non_empty = |is_empty: fn(&str) -> bool| {
            self.text_columns.iter().copied().find(|&column| !is_empty(row.get_text(column)))
        };
        // Keep a placeholder such as `N/A`, which the cleaner distinguishes from an empty cell.
        let lyrics_column = find_non_empty(is_null).or_else(|| find_non_empty(|cell| ["", "\\N"].contains(&cell)));
        match (lyrics_column, &self.missing_text_key) {
            (Some(column), _) if row.get_text(column).len() > MAX_SONG_BYTES => {
                return Err(row.make_error(format_song_size_error(), "use one row per song"));
            }
            (Some(column), _) => {
                let lyrics = parse_lyrics_cell(row.get_kind(column), row.get_text(column));
                let make_not_text_error =
                    || row.make_error("the lyrics are not text", "use a string or an array of lines");
                song.lyrics = lyrics.ok_or_else(make_not_text_error)?.into_owned();
            }
            (None, Some(_)) if self.allows_missing_lyrics => song.missing_reason = Some(Reason::NoLyrics),
            (None, Some(name)) if find_present_column(row, &self.text_columns).is_none() => {
                let hint = format!("select the lyrics key with {}", Setting("text_column"));
                return Err(row.make_error(format!("the row has no key `{name}`"), hint));
            }
            (None, _) => {}
        }
        for &column in &self.number_columns {
            let number = row.get_number(column)?.map_or(f32::NAN, |number| number as f32);
            if number.is_infinite() {
                return Err(row.make_error(
                    format!("`{}` exceeds the range of a 32-bit float", row.get_text(column)),
                    "scale the column down",
                ));
            }
            song.numeric_features.push(number);
        }
        Ok(())
    }
}

pub fn format_row_id(table_path: &OsStr, line: u64, item: u64) -> OsString {
    let mut id = OsString::with_capacity(table_path.len() + 12);
    id.push(table_path);
    let _ = if item > 1 { write!(id, ":{line}:{item}") } else { write!(id, ":{line}") };
    id
}

pub fn find_present_column(row: &TableRow<'_>, columns: &[usize]) -> Option<usize> {
    columns.iter().copied().find(|&column| row.get_kind(column) != FieldKind::Absent)
}

fn copy_row_columns(row: &TableRow<'_>, names: Arc<[String]>) -> SourceRow {
    let mut row_fields =
        row.iter_fields().map(|(name, kind, text)| (name, SourceField { kind, text: text.to_owned() }));
    let fields = row_fields.by_ref().take(names.len()).map(|(_, field)| field).collect();
    SourceRow {
        column_names: names,
        fields,
        extra_fields: row_fields.map(|(name, field)| (name.to_owned(), field)).collect(),
    }
}

const AMBIGUOUS_LABEL_COLUMNS: [&str; 5] = ["label", "labelname", "tag", "category", "class"];

/// The source of the labels of a table's rows.
pub enum LabelSource {
    Columns(Vec<usize>),
    /// A column of objects, and the candidate keys of the label.
    NestedField(usize, Vec<String>),
    /// One label for all rows, inferred from the table's file or directory name.
    Constant(String),
}

impl LabelSource {
    pub fn from_table(
        table: &TableReader,
        file: &SongFile,
        inputs: &InputConfig,
        diagnostics: &mut Vec<InputDiagnostic>,
    ) -> Result<Self> {
        if inputs.label_table.is_some() {
            return Ok(Self::Columns(Vec::new()));
        }
        let (names, noun) = (columns::resolve_label_column_names(inputs), inputs.get_label_noun());
        let label_columns = table.find_columns(&names);
        let Some(error) = make_missing_column_error(table, &inputs.label_column, &names, noun, "label_column") else {
            // `label` is often a record company or a number, and `tag` is often a flag.
            let is_ambiguous_name =
                |name: &String| AMBIGUOUS_LABEL_COLUMNS.contains(&normalise_column_name(name).as_str());
            let is_ambiguous = label_columns
                .first()
                .and_then(|&column| table.get_column_names().get(column))
                .is_some_and(is_ambiguous_name);
            let genre_column = is_ambiguous.then(|| find_unique_genre_column(table, inputs)).flatten();
            return Ok(match genre_column {
                Some(column) if column != label_columns[0] => Self::from_inferred_column(table, column, diagnostics),
                _ => Self::Columns(label_columns),
            });
        };
        if let Some(label) = &file.label {
            let message = format!("a table with no {noun} column takes its {noun} from its file or directory name");
            diagnostics.extend(inputs.requires_labels.then_some(InputDiagnostic::Warning(message)));
            return Ok(Self::Constant(label.clone()));
        }
        let is_required = inputs.requires_labels || inputs.label_column.is_some();
        if let Some(column) = is_required.then(|| columns::find_nested_fields_column(table, &names)).flatten() {
            return Ok(Self::NestedField(column, names.into_iter().map(str::to_owned).collect()));
        }
        if let Some(column) = find_unique_genre_column(table, inputs) {
            return Ok(Self::from_inferred_column(table, column, diagnostics));
        }
        let error = if table.is_bag_of_words {
            let hint = format!("pass a table of track ids and {noun}s with {}", Setting("label_table"));
            Error::invalid_input(format_input_name(table.get_path()), format!("a bag of words has no {noun}s"), hint)
        } else {
            error
        };
        if label_columns.is_empty() && !file.is_in_collection && is_required {
            return Err(error.into_unlabelled());
        }
        diagnostics.push(InputDiagnostic::NoLabels(error));
        Ok(Self::Columns(label_columns))
    }

    fn from_inferred_column(table: &TableReader, column: usize, diagnostics: &mut Vec<InputDiagnostic>) -> Self {
        let message =
            format!("reading genres from `{}`, the only column with known genres", table.get_column_names()[column]);
        diagnostics
            .push(InputDiagnostic::Warning(format!("{message}; use {} to select another", Setting("label_column"))));
        Self::Columns(vec![column])
    }

    pub fn assign_label(&self, row: &TableRow<'_>, song: &mut Song) {
        match self {
            Self::Columns(columns) => {
                let column =
                    find_present_column(row, columns).filter(|&column| row.get_kind(column) != FieldKind::Null);
                song.label = column.map(|column| row.get_text(column).trim().to_owned());
            }
            Self::NestedField(column, names) => {
                let nested_fields = NestedFields::from_cell(row.get_text(*column));
                song.label = nested_fields.get(&names.iter().map(String::as_str).collect::<Vec<_>>());
                for (field, names) in [
                    (&mut song.artist, ARTIST_COLUMNS),
                    (&mut song.title, TITLE_COLUMNS),
                    (&mut song.album, ALBUM_COLUMNS),
                ] {
                    *field = field.take().or_else(|| parse_name_cell(FieldKind::Text, &nested_fields.get(names)?));
                }
            }
            Self::Constant(label) => (song.label, song.is_directory_label) = (Some(label.clone()), true),
        }
    }
}

fn find_unique_genre_column(table: &TableReader, inputs: &InputConfig) -> Option<usize> {
    let tree = inputs.get_genre_tree().filter(|_| inputs.requires_labels && inputs.label_column.is_none())?;
    let mut genre_columns = columns::find_genre_columns(table, tree);
    genre_columns.retain(|column| {
        !table.find_columns(&[TITLE_COLUMNS, ARTIST_COLUMNS, ALBUM_COLUMNS].concat()).contains(column)
    });
    genre_columns.pop().filter(|_| genre_columns.is_empty())
}
