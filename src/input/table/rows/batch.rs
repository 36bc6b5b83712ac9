//! Batches of unparsed rows, and parsed rows.

use std::sync::Arc;

use super::cells::{CellBuffers, RawRecord, RecordChunk, RowError};
use super::layout::TableLayout;
use super::number::{DecimalSeparator, NumberParseError, parse_number};
use crate::base::decode;
use crate::song::FieldKind;
use crate::{Error, Result};

/// Complete, unparsed rows that can be sent to any thread.
pub struct RowBatch {
    pub(in crate::input::table) layout: Arc<TableLayout>,
    pub(in crate::input::table) chunk: RecordChunk,
}

/// A row that could not be parsed. `?` converts it to an [`Error`].
#[derive(Debug)]
pub struct MalformedRow {
    pub line_number: u64,
    pub item_number: u64,
    pub error: Error,
}

impl From<MalformedRow> for Error {
    fn from(row: MalformedRow) -> Self {
        row.error
    }
}

/// One parsed row. Column indices come from `TableReader::require_column`.
pub struct TableRow<'a> {
    /// The 1-based line on which the row starts, or the 1-based row number if the format has no lines.
    pub line_number: u64,
    /// The 1-based position among the rows that start on that line. It exceeds 1 only in compact JSON.
    pub item_number: u64,
    layout: &'a TableLayout,
    raw: &'a str,
    cells: &'a CellBuffers,
}

impl<'a> TableRow<'a> {
    /// Returns the trimmed cell text, which is empty if null or absent. A JSON array or object is returned as JSON
    /// text.
    #[inline]
    pub fn get_text(&self, column: usize) -> &'a str {
        self.cells.get_text(self.raw, self.cells.spans[column]).trim_ascii()
    }

    pub fn get_kind(&self, column: usize) -> FieldKind {
        self.cells.spans[column].kind
    }

    /// Parses the cell as a number, or returns `None` if it is null. The error names the line, the column and the
    /// value.
    #[inline]
    pub fn get_number(&self, column: usize) -> Result<Option<f64>> {
        let separator = if self.get_kind(column) == FieldKind::Json {
            DecimalSeparator::Point
        } else {
            self.layout.decimal_separator
        };
        parse_number(self.get_text(column), separator).map_err(|cause| self.make_number_error(column, cause))
    }

    #[cold]
    fn make_number_error(&self, column: usize, cause: NumberParseError) -> Error {
        let (name, cell) = (&self.layout.names[column], self.get_text(column));
        let cell = &cell[..cell.floor_char_boundary(40)];
        match cause {
            NumberParseError::NotNumeric => self.make_error(
                format!("`{cell}` in column `{name}` is not a number"),
                "correct it or leave the cell empty",
            ),
            NumberParseError::Ambiguous => self.make_error(
                format!("the comma of `{cell}` in column `{name}` may separate decimals or thousands"),
                "write a decimal point and no thousands separator",
            ),
        }
    }

    /// Builds an error located at this row's file and line.
    pub fn make_error(&self, problem: impl std::fmt::Display, hint: impl std::fmt::Display) -> Error {
        Error::invalid_input(self.layout.format_location(self.line_number, self.item_number), problem, hint)
    }

    /// Yields the name, kind and untrimmed text of each cell: the table's columns, then any extra keys of this JSON
    /// row.
    pub fn iter_fields(&self) -> impl Iterator<Item = (&'a str, FieldKind, &'a str)> {
        let Self { layout, raw, cells, .. } = *self;
        let header_fields = layout.names[..layout.observed_column_count]
            .iter()
            .zip(&cells.spans)
            .map(|(name, span)| (name.as_str(), *span));
        let pairs = cells.pairs.iter().zip(&cells.key_cache);
        let extra = pairs.filter(|(_, (_, column))| column.is_none_or(|column| column >= layout.observed_column_count));
        let extra = extra.map(|((_, value), (name, _))| (name.as_str(), *value));
        header_fields.chain(extra).map(move |(name, span)| (name, span.kind, cells.get_text(raw, span)))
    }
}

impl RowBatch {
    /// Returns the size of the unparsed text.
    pub fn get_byte_count(&self) -> usize {
        self.chunk.bytes.len()
    }

    /// Parses each row in order, without allocating per row or cell. Skips empty rows.
    pub fn for_each_row(&self, mut callback: impl FnMut(Result<TableRow<'_>, MalformedRow>)) {
        self.parse_rows(usize::MAX, &mut callback);
    }

    pub(in crate::input::table) fn parse_rows(
        &self,
        max_row_count: usize,
        callback: &mut dyn FnMut(Result<TableRow<'_>, MalformedRow>),
    ) {
        let layout = &*self.layout;
        let mut cells = CellBuffers::default();
        let mut preparsed_spans = self.chunk.spans.chunks(layout.header_width.max(1));
        for &RawRecord { line_number, item_number, ref bytes } in self.chunk.records.iter().take(max_row_count) {
            let make_malformed_row = |RowError(problem, hint)| {
                Err(MalformedRow {
                    line_number,
                    item_number,
                    error: Error::invalid_input(layout.format_location(line_number, item_number), problem, hint),
                })
            };
            let raw = match bytes {
                Ok(range) => decode::decode_utf8(&self.chunk.bytes[range.clone()]),
                Err(row_error) => {
                    callback(make_malformed_row(row_error.clone()));
                    continue;
                }
            };
            cells.clear();
            cells.spans.extend(preparsed_spans.next().unwrap_or_default());
            match layout.parser.as_ref().map_or(Ok(true), |parser| parser.parse_row(&raw, layout, &mut cells)) {
                Ok(true) => callback(Ok(TableRow { line_number, item_number, layout, raw: &raw, cells: &cells })),
                Ok(false) => {}
                Err(row_error) => callback(make_malformed_row(row_error)),
            }
        }
    }
}
