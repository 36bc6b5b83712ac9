//! A streaming reader for every table format, compressed or not.
//!
//! ```text
//! let table = TableReader::open(path, &["tempo", "energy"], None)?;
//! let tempo = table.require_column("tempo")?;
//! table.map_batches(|batch| read_tempos(batch, tempo), |tempos| Ok(all.extend(tempos)))?;
//! ```

mod formats;
mod rows;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use super::bytes::{
    ArchiveReader, BufferedInput, ZIP_MAGIC, check_input_is_not_stdout, format_input_name, is_standard_input,
    map_read_error, unsupported_formats,
};
use crate::base::decode::Encoding;
use crate::base::ordered_parallel_map;
use crate::song::FieldKind;
use crate::{Error, Result};
use formats::DetectedFormat;
pub use formats::{has_table_extension, has_text_table_extension, is_catching_panics, may_be_table};
use rows::{ChunkSource, DecimalSeparator, MAX_COLUMNS, RawTable, TableLayout};
pub use rows::{
    ExpectedColumns, MalformedRow, RowBatch, TableOpenRequest, TableRow, is_commentary_name, is_long_text, is_null,
    normalise_column_name, timed_columns,
};

/// The number of batches sampled to detect JSON keys and the decimal separator.
const SAMPLE_BATCH_COUNT: usize = 2;

/// An open table whose header has been read.
pub struct TableReader {
    layout: Arc<TableLayout>,
    source: Box<dyn ChunkSource>,
    has_header: bool,
    sampled_batches: VecDeque<RowBatch>,
    /// The sheet name, if the workbook has several sheets.
    pub sheet_name: Option<String>,
    /// The lyrics are expanded from word counts.
    pub is_bag_of_words: bool,
}

/// An opened input, classified by its content.
pub enum InputContents {
    /// One table, or the sheets of a workbook.
    Tables(Vec<TableReader>),
    Archive(ArchiveReader),
    /// Text that is not a table, transcoded to UTF-8.
    Text(BufferedInput),
    Binary(BufferedInput),
}

impl InputContents {
    pub fn from_input(input: BufferedInput, request: &TableOpenRequest<'_>) -> Result<Self> {
        Ok(match formats::detect_and_open(input, request)? {
            DetectedFormat::Sheets(sheets) => {
                let is_single_sheet = sheets.len() == 1;
                let open_sheet = |sheet: RawTable| {
                    TableReader::new(RawTable { name: sheet.name.filter(|_| !is_single_sheet), ..sheet }, request)
                };
                Self::Tables(sheets.into_iter().map(open_sheet).collect::<Result<_>>()?)
            }
            DetectedFormat::Text(input) => Self::Text(input),
            DetectedFormat::Binary(mut input) if input.bytes.starts_with(ZIP_MAGIC) => {
                let archive = ArchiveReader::open(&mut input, request.path)?;
                if archive.is_document() { Self::Binary(input) } else { Self::Archive(archive) }
            }
            DetectedFormat::Binary(input) => Self::Binary(input),
        })
    }
}

/// Builds the error for an input that was expected to be a table.
pub fn make_not_a_table_error(path: &Path, mut input: BufferedInput) -> Error {
    let hint = "save it as CSV, TSV, JSON, JSON Lines, Parquet or xlsx";
    match input.read_error.take() {
        Some(cause) => map_read_error(path)(cause),
        None if input.bytes.trim_ascii().is_empty() => {
            Error::invalid_input(format_input_name(path), "the file is empty", hint)
        }
        None => unsupported_formats::diagnose_binary_format(path, &input.bytes).unwrap_or_else(|| {
            Error::invalid_input(format_input_name(path), "the file is not in a supported table format", hint)
        }),
    }
}

impl TableReader {
    /// Opens `path`, or standard input for `-`. In a workbook or archive, selects the table that matches the most
    /// `expected_columns`.
    ///
    /// `expected_columns` must list every column that the caller may request. They locate the header below title rows,
    /// and JSON keys that the sampled rows lack. Other columns may be left unread.
    pub fn open(path: &Path, expected_columns: &[&str], encoding: Option<&'static Encoding>) -> Result<Self> {
        check_input_is_not_stdout(path)?;
        let expected_columns = ExpectedColumns::new(expected_columns, &[]);
        let request = TableOpenRequest { path, expected_columns: &expected_columns, encoding, is_table: true };
        let mut tables = Vec::new();
        match InputContents::from_input(BufferedInput::open(path)?, &request)? {
            InputContents::Tables(opened_tables) => tables = opened_tables,
            InputContents::Archive(archive) => {
                for (path, member) in
                    archive.into_members(encoding).iter().filter(|(path, _)| has_table_extension(path))
                {
                    if let InputContents::Tables(opened_tables) =
                        InputContents::from_input(member.open(path)?, &TableOpenRequest { path, ..request })?
                    {
                        tables.extend(opened_tables);
                    }
                }
            }
            InputContents::Text(input) | InputContents::Binary(input) => {
                return Err(make_not_a_table_error(path, input));
            }
        }
        let max_match_count =
            tables.iter().map(|table| expected_columns.count_matches(table.get_column_names())).max().unwrap_or(0);
        tables.retain(|table| expected_columns.count_matches(table.get_column_names()) == max_match_count);
        match &tables[..] {
            [] => Err(request.make_error("the archive contains no table", "pass a table file")),
            [first, second, ..] if max_match_count > 0 => {
                let [first, second] = [first, second].map(|table| table.get_path().display());
                Err(request.make_error(
                    format!("the file contains several tables, such as {first} and {second}"),
                    "save one of them as a separate file",
                ))
            }
            _ => Ok(tables.swap_remove(0)),
        }
    }

    fn new(
        RawTable { header, mut source, parser, location_unit, name, is_bag_of_words }: RawTable,
        request: &TableOpenRequest<'_>,
    ) -> Result<Self> {
        if header.as_ref().is_some_and(|header| header.len() > MAX_COLUMNS) {
            return Err(request
                .make_error(format!("the table exceeds the limit of {MAX_COLUMNS} columns"), "remove unused columns"));
        }
        // The writer of a line-based pipe may wait for the first result, so sample only one batch.
        let is_pipe = source.may_block()
            && (is_standard_input(request.path) || request.path.metadata().is_ok_and(|file| !file.is_file()));
        let sample_count = if is_pipe { 1 } else { SAMPLE_BATCH_COUNT };
        let chunks: Vec<_> = std::iter::from_fn(|| source.next_chunk()).take(sample_count).collect();
        let path = name.as_ref().map_or_else(|| request.path.to_owned(), |name| request.path.join(name));
        let mut layout = TableLayout::new(path, parser.map(Arc::from), location_unit);
        match &header {
            Some(header) => layout.add_header_columns(header),
            None => {
                chunks.iter().for_each(|chunk| layout.add_key_columns(chunk));
                for name in &request.expected_columns.names {
                    if layout.find_column(name).is_none() {
                        layout.add_column(name);
                    }
                }
            }
        }
        let layout = Arc::new(layout);
        let sampled_batches = chunks.into_iter().map(|chunk| RowBatch { layout: layout.clone(), chunk }).collect();
        let mut table =
            Self { layout, source, has_header: header.is_some(), sampled_batches, sheet_name: name, is_bag_of_words };
        if table.has_header {
            table.detect_decimal_separator();
        }
        Ok(table)
    }

    fn detect_decimal_separator(&mut self) {
        let mut cells = Vec::new();
        self.for_each_sampled_row(|row| {
            let texts = row.iter_fields().filter(|(_, kind, _)| *kind == FieldKind::Text).map(|(_, _, text)| text);
            cells.extend(texts.filter(|text| text.len() < 32 && text.contains([',', '.'])).map(str::to_owned));
        });
        Arc::make_mut(&mut self.layout).decimal_separator = DecimalSeparator::detect(cells.iter().map(String::as_str));
        self.sampled_batches.iter_mut().for_each(|batch| batch.layout = self.layout.clone());
    }

    /// Calls `callback` for each valid sampled row. The rows are still returned by `next_batch`.
    pub fn for_each_sampled_row(&self, mut callback: impl FnMut(&TableRow<'_>)) {
        self.sampled_batches.iter().for_each(|batch| batch.for_each_row(|row| row.iter().for_each(&mut callback)));
    }

    /// Whether the first row is valid and satisfies `predicate`. Parses no other row.
    pub fn first_row_matches(&self, predicate: impl Fn(&TableRow<'_>) -> bool) -> bool {
        let mut is_match = false;
        self.sampled_batches
            .iter()
            .take(1)
            .for_each(|batch| batch.parse_rows(1, &mut |row| is_match = row.is_ok_and(|row| predicate(&row))));
        is_match
    }

    /// Returns the path used in ids and error messages.
    pub fn get_path(&self) -> &Path {
        &self.layout.path
    }

    /// Returns the header names or, for JSON, the keys of the sampled rows, in column order.
    pub fn get_column_names(&self) -> &[String] {
        &self.layout.names[..self.layout.observed_column_count]
    }

    /// Returns the index of the first of `names` that is in [`Self::get_column_names`].
    pub fn find_column(&self, names: &[&str]) -> Option<usize> {
        self.find_columns(names).into_iter().find(|&column| column < self.layout.observed_column_count)
    }

    /// Returns the indices of all `names`, including expected JSON keys that the sampled rows lack.
    pub fn find_columns(&self, names: &[&str]) -> Vec<usize> {
        names.iter().filter_map(|name| self.layout.find_column(name)).collect()
    }

    /// Returns the index of column `name`, or an error that lists the columns and suggests the most similar.
    pub fn require_column(&self, name: &str) -> Result<usize> {
        self.find_column(&[name])
            .ok_or_else(|| self.make_missing_column_error(&format!("column `{name}`"), &[name], "select one of them"))
    }

    /// Builds a missing-column error that lists the columns. The hint suggests the column most similar to `names`,
    /// followed by `default_hint`.
    pub fn make_missing_column_error(&self, description: &str, names: &[&str], default_hint: &str) -> Error {
        const MAX_LISTED_COLUMNS: usize = 40;
        let columns = self
            .get_column_names()
            .iter()
            .filter(|name| !name.is_empty())
            .map(|name| &name[..name.floor_char_boundary(40)]);
        let compute_similarity = |column: &str| {
            names
                .iter()
                .map(|name| strsim::jaro_winkler(&normalise_column_name(name), &normalise_column_name(column)))
                .fold(0.0, f64::max)
        };
        let nearest = columns
            .clone()
            .map(|column| (compute_similarity(column), column))
            .max_by(|left, right| left.0.total_cmp(&right.0));
        let suggestion = nearest
            .filter(|(similarity, _)| *similarity > 0.8)
            .map(|(_, column)| format!("did you mean `{column}`? If not, "));
        let mut column_list = columns.clone().take(MAX_LISTED_COLUMNS).collect::<Vec<_>>().join(", ");
        column_list += if columns.count() > MAX_LISTED_COLUMNS { ", …" } else { "" };
        let available_columns = if column_list.is_empty() {
            "it has no columns".to_owned()
        } else {
            format!("the columns are {column_list}")
        };
        Error::invalid_input(
            format_input_name(&self.layout.path),
            format!("there is no {description} ({available_columns})"),
            suggestion.unwrap_or_default() + default_hint,
        )
    }

    /// Whether too few JSON rows were sampled to conclude that a key is missing.
    pub fn may_have_other_columns(&self) -> bool {
        let row_count: usize = self.sampled_batches.iter().map(|batch| batch.chunk.records.len()).sum();
        !self.has_header && (self.layout.observed_column_count == 0 || (row_count < 2 && self.source.may_block()))
    }

    /// Returns the next batch, of about 128 KB. File corruption is reported as a malformed row.
    pub fn next_batch(&mut self) -> Option<RowBatch> {
        let read_batch = || self.source.next_chunk().map(|chunk| RowBatch { layout: self.layout.clone(), chunk });
        self.sampled_batches.pop_front().or_else(read_batch)
    }

    /// Runs `process_batch` in parallel and passes the results to `sink` in input order. Stops if `sink` fails.
    pub fn map_batches<T: Send>(
        mut self,
        process_batch: impl Fn(&RowBatch) -> T + Sync,
        mut sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let mut next =
            || self.next_batch().map(|batch| (batch.get_byte_count(), batch)).map(|(bytes, batch)| (batch, bytes));
        ordered_parallel_map::map_ordered(&mut next, &|| (), &|(), batch| process_batch(&batch), &mut sink)
    }
}
