//! Reads columnar and grouped JSON layouts. The whole document is held in memory, and each row is assembled as a JSON
//! object.

use std::ops::Range;

use foldhash::HashMap;

use super::columnar_layouts::{ColumnarLayout, is_array_of_arrays};
use super::groups::{GroupVisitor, JsonField, SongRepresentation};
use super::scanner::RawJsonValue;
use super::value_heuristics::MAX_SEARCH_DEPTH;
use crate::Result;
use crate::input::bytes::{BufferedInput, CHUNK_BYTES, map_read_error};
use crate::input::table::rows::{
    ChunkSource, ExpectedColumns, MAX_COLUMNS, MAX_ROW_BYTES, RawRecord, RecordChunk, RowError, TableOpenRequest,
};

const MAX_DOCUMENT_BYTES: usize = 1 << 30;
/// Bounds memory use, since even an empty cell takes 8 bytes.
const MAX_CELL_COUNT: usize = 50_000_000;

/// The byte range of a cell in the document; empty for a missing cell.
type CellRange = Range<u32>;

pub struct InMemoryJsonRows {
    document: Vec<u8>,
    /// Each column name, as a quoted JSON string, with its cells.
    columns: Vec<(Vec<u8>, Vec<CellRange>)>,
    next_row_index: usize,
}

impl InMemoryJsonRows {
    /// The document begins at `start`, and its table `offset` bytes later.
    pub fn read(
        input: &mut BufferedInput,
        start: usize,
        (layout, offset): (ColumnarLayout, usize),
        request: &TableOpenRequest<'_>,
    ) -> Result<Self> {
        let make_size_error = |limit: String| {
            request.make_error(
                format!("this JSON layout is read into memory and is limited to {limit}"),
                "save it as JSON Lines",
            )
        };
        while input.bytes.len() <= MAX_DOCUMENT_BYTES
            && input.bytes.try_reserve(CHUNK_BYTES).is_ok()
            && input.fill_buffer()
        {}
        if !input.is_eof {
            return Err(make_size_error(format!("{} GB and to the available memory", MAX_DOCUMENT_BYTES >> 30)));
        }
        input.read_error.take().map(map_read_error(request.path)).map_or(Ok(()), Err)?;
        let document = std::mem::take(&mut input.bytes);
        let value = RawJsonValue::from_offset(&document, start);
        let trailing = document[start + value.text.len()..].trim_ascii();
        let has_more = trailing.starts_with(b"{") || trailing.starts_with(b"[");
        if has_more && !matches!(layout, ColumnarLayout::Groups(_)) {
            return Err(
                request.make_error("more JSON follows the table", "write one object per line, or one table per file")
            );
        }
        if !value.is_complete || (has_more && RawJsonValue::iter_sequence(trailing).any(|value| !value.is_complete)) {
            return Err(request.make_error("the JSON is truncated", "copy or export the file again"));
        }
        let (mut builder, value) = (
            JsonTableBuilder { document: &document, columns: Vec::new(), cell_count: 0 },
            RawJsonValue::from_offset(&document, start + offset),
        );
        let build_result = match layout {
            ColumnarLayout::Columns => builder.add_columns(value),
            ColumnarLayout::Split => builder.add_split_layout(value),
            ColumnarLayout::Grid => builder.add_grid(value, request.expected_columns),
            ColumnarLayout::Lines => {
                builder.add_column(&quote_json_string(request.expected_columns.names[0]), [value].into_iter())
            }
            ColumnarLayout::Groups(representation) => builder.add_groups(
                RawJsonValue::iter_sequence(&document[start..]),
                representation,
                request.expected_columns,
            ),
        };
        match build_result {
            Ok(()) => Ok(Self { columns: builder.columns, document, next_row_index: 0 }),
            Err(TableBuildError::TooLarge) => Err(make_size_error(format!(
                "{MAX_CELL_COUNT} cells in {MAX_COLUMNS} columns and to the available memory"
            ))),
            Err(TableBuildError::Ragged(problem)) => {
                Err(request.make_error(problem, "give every row a value, or null, for each column"))
            }
        }
    }
}

enum TableBuildError {
    TooLarge,
    Ragged(String),
}

struct JsonTableBuilder<'a> {
    document: &'a [u8],
    columns: Vec<(Vec<u8>, Vec<CellRange>)>,
    cell_count: usize,
}

impl<'a> JsonTableBuilder<'a> {
    fn set_cell(&mut self, column: usize, row: usize, cell: RawJsonValue<'a>) -> Result<(), TableBuildError> {
        let cells = &mut self.columns[column].1;
        self.cell_count += (row + 1).saturating_sub(cells.len());
        let is_reserved = cells.try_reserve((row + 1).saturating_sub(cells.len())).is_ok();
        if self.cell_count > MAX_CELL_COUNT || column >= MAX_COLUMNS || !is_reserved {
            return Err(TableBuildError::TooLarge);
        }
        cells.resize(cells.len().max(row + 1), 0..0);
        let start = cell.get_offset_in(self.document) as u32;
        cells[row] = start..start + cell.text.len() as u32;
        Ok(())
    }

    fn add_column(
        &mut self,
        name: &[u8],
        cells: impl Iterator<Item = RawJsonValue<'a>>,
    ) -> Result<(), TableBuildError> {
        self.columns.push((name.to_vec(), Vec::new()));
        cells.enumerate().try_for_each(|(row, cell)| self.set_cell(self.columns.len() - 1, row, cell))
    }

    fn add_columns(&mut self, table: RawJsonValue<'a>) -> Result<(), TableBuildError> {
        // Members whose JSON type differs from that of the largest member are metadata, not columns.
        let bracket = table
            .iter_children()
            .max_by_key(|member| (member.iter_children().next().is_some(), member.text.len()))
            .map_or(0, |largest| largest.text[0]);
        let mut rows_by_key: HashMap<&[u8], usize> = HashMap::default();
        for column in table.iter_children().filter(|column| column.text[0] == bracket) {
            if column.is_object() {
                self.columns.push((column.key.to_vec(), Vec::new()));
                for cell in column.iter_children() {
                    rows_by_key.try_reserve(1).map_err(|_| TableBuildError::TooLarge)?;
                    let next_row_index = rows_by_key.len();
                    self.set_cell(
                        self.columns.len() - 1,
                        *rows_by_key.entry(cell.key).or_insert(next_row_index),
                        cell,
                    )?;
                }
                continue;
            }
            self.add_column(column.key, column.iter_children())?;
            let [first, last] = [0, self.columns.len() - 1].map(|index| &self.columns[index]);
            if first.1.len() != last.1.len() {
                let [first, last] =
                    [first, last].map(|(name, cells)| format!("{} has {}", String::from_utf8_lossy(name), cells.len()));
                return Err(TableBuildError::Ragged(format!(
                    "the columns differ in their number of values: {first}, but {last}"
                )));
            }
        }
        Ok(())
    }

    fn add_groups(
        &mut self,
        mut groups: impl Iterator<Item = RawJsonValue<'a>>,
        representation: SongRepresentation,
        expected_columns: &ExpectedColumns<'_>,
    ) -> Result<(), TableBuildError> {
        let (mut column_indices, mut row_count) = (HashMap::default(), 0);
        let mut add_row = |fields: &[JsonField<'a>]| {
            row_count += 1;
            fields.iter().try_for_each(|&(name, cell)| {
                let column = *column_indices.entry(name).or_insert(self.columns.len());
                self.columns.resize_with(column_indices.len(), || (name.to_vec(), Vec::new()));
                self.set_cell(column, row_count - 1, cell)
            })
        };
        let mut visitor = GroupVisitor { representation, expected_columns, fields: Vec::new(), callback: &mut add_row };
        groups.try_for_each(|group| visitor.visit_group(group, b"", MAX_SEARCH_DEPTH + 1))
    }

    fn add_split_layout(&mut self, table: RawJsonValue<'a>) -> Result<(), TableBuildError> {
        let names = table
            .iter_children()
            .filter(|member| member.get_key_name() == b"columns")
            .flat_map(RawJsonValue::iter_children);
        let data =
            table.iter_children().filter(|&member| is_array_of_arrays(member) && member.get_key_name() != b"index");
        self.add_rows(
            names.map(decode_value_text),
            data.max_by_key(|data| data.text.len()).into_iter().flat_map(RawJsonValue::iter_children),
        )
    }

    fn add_grid(
        &mut self,
        table: RawJsonValue<'a>,
        expected_columns: &ExpectedColumns<'_>,
    ) -> Result<(), TableBuildError> {
        let first: Vec<_> = table
            .iter_children()
            .take(1)
            .flat_map(RawJsonValue::iter_children)
            .take(MAX_COLUMNS + 1)
            .map(decode_value_text)
            .collect();
        let generated_names = expected_columns.generate_names_if_headerless(&first);
        let rows = table.iter_children().skip(usize::from(generated_names.is_none()));
        self.add_rows(generated_names.unwrap_or(first).into_iter(), rows)
    }

    fn add_rows(
        &mut self,
        names: impl Iterator<Item = String>,
        rows: impl Iterator<Item = RawJsonValue<'a>>,
    ) -> Result<(), TableBuildError> {
        self.columns.extend(names.take(MAX_COLUMNS + 1).map(|name| (quote_json_string(&name), Vec::new())));
        for (row, cells) in rows.enumerate() {
            let (value_count, column_count) = (cells.iter_children().count(), self.columns.len());
            if value_count != column_count {
                return Err(TableBuildError::Ragged(format!(
                    "row {} has {value_count} values for {column_count} columns",
                    row + 1
                )));
            }
            cells.iter_children().enumerate().try_for_each(|(column, cell)| self.set_cell(column, row, cell))?;
        }
        Ok(())
    }
}

/// Returns the decoded text of a string, or the source text of any other value.
fn decode_value_text(value: RawJsonValue<'_>) -> String {
    serde_json::from_slice(value.text).unwrap_or_else(|_| String::from_utf8_lossy(value.text).into_owned())
}

fn quote_json_string(name: &str) -> Vec<u8> {
    serde_json::Value::from(name).to_string().into()
}

impl ChunkSource for InMemoryJsonRows {
    fn next_chunk(&mut self) -> Option<RecordChunk> {
        let row_count = self.columns.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
        let mut chunk = RecordChunk::default();
        while self.next_row_index < row_count
            && chunk.bytes.len() < CHUNK_BYTES
            && chunk.records.len() < RecordChunk::MAX_ROWS
        {
            let bytes = self.write_row(self.next_row_index, &mut chunk.bytes);
            self.next_row_index += 1;
            chunk.records.push(RawRecord { line_number: self.next_row_index as u64, item_number: 1, bytes });
        }
        (!chunk.records.is_empty()).then_some(chunk)
    }
}

impl InMemoryJsonRows {
    fn write_row(&self, row: usize, output: &mut Vec<u8>) -> Result<Range<usize>, RowError> {
        let start = output.len();
        output.push(b'{');
        for (name, cells) in &self.columns {
            let Some(cell) = cells.get(row).filter(|cell| !cell.is_empty()) else { continue };
            if output.len() - start + name.len() + cell.len() > MAX_ROW_BYTES {
                output.truncate(start);
                return Err(RowError::from_oversized_row());
            }
            // The parser allows a comma after the last member.
            for part in [name, &b":"[..], &self.document[cell.start as usize..cell.end as usize], b","] {
                output.extend_from_slice(part);
            }
        }
        output.push(b'}');
        Ok(start..output.len())
    }
}
