//! The sparse cells of a worksheet, the limits on their size, and their conversion to table rows.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use crate::input::table::rows::{
    CellSpan, ChunkBuilder, ChunkSource, ExpectedColumns, MAX_COLUMNS, MAX_HEADER_SEARCH_ROWS, RawTable, RecordChunk,
};
use crate::song::FieldKind;

/// Limits both the uncompressed size of a workbook and the total text of its cells, which may share strings.
pub const MAX_WORKBOOK_BYTES: u64 = 1 << 30;
pub const MAX_CELL_COUNT: u64 = 10_000_000;
pub const MAX_SHEET_COUNT: usize = 10_000;
/// Longer cells are truncated while the header is searched.
const MAX_HEADER_CELL_BYTES: usize = 1000;

pub enum WorkbookError {
    TooLarge,
    OutOfMemory,
    Corrupt(String),
}

impl From<String> for WorkbookError {
    fn from(cause: String) -> Self {
        Self::Corrupt(cause)
    }
}

/// The totals of all sheets so far, with repeated, merged and shared cells expanded.
#[derive(Default)]
pub struct WorkbookSize {
    cell_count: u64,
    byte_count: u64,
}

struct WorksheetCell {
    row: u32,
    column: u32,
    span: CellSpan,
}

/// A vertically merged cell: its first row, its last row and its column.
pub struct MergedCell(pub RangeInclusive<u32>, pub u32);

/// The non-empty cells of one sheet. Cells with the same source share one span of `text`.
#[derive(Default)]
pub struct Worksheet {
    text: String,
    cells: Vec<WorksheetCell>,
    pub merged_cells: Vec<MergedCell>,
}

impl Worksheet {
    /// Stores `text`, and returns its span unless it is blank.
    pub fn add_text(&mut self, kind: FieldKind, text: &str) -> Result<Option<CellSpan>, WorkbookError> {
        if text.trim().is_empty() {
            return Ok(None);
        }
        let range = self.text.len()..self.text.len() + text.len();
        (range.end as u64 <= MAX_WORKBOOK_BYTES).ok_or(WorkbookError::TooLarge)?;
        self.text.try_reserve(text.len()).map_err(|_| WorkbookError::OutOfMemory)?;
        self.text.push_str(text);
        Ok(Some(CellSpan::new(range, kind, false)))
    }

    /// Fills a rectangle with `span`. The limits are checked before anything is allocated.
    pub fn add_cells(
        &mut self,
        rows: RangeInclusive<u32>,
        columns: RangeInclusive<u32>,
        span: CellSpan,
        size: &mut WorkbookSize,
    ) -> Result<(), WorkbookError> {
        let columns = *columns.start()..=(*columns.end()).min(MAX_COLUMNS as u32 - 1);
        let count =
            |range: &RangeInclusive<u32>| (u64::from(*range.end()) + 1).saturating_sub(u64::from(*range.start()));
        let cell_count = count(&rows) * count(&columns);
        size.cell_count += cell_count;
        (size.cell_count <= MAX_CELL_COUNT).ok_or(WorkbookError::TooLarge)?;
        size.byte_count += cell_count * u64::from(span.end - span.start);
        (size.byte_count <= MAX_WORKBOOK_BYTES).ok_or(WorkbookError::TooLarge)?;
        self.cells.try_reserve(cell_count as usize).map_err(|_| WorkbookError::OutOfMemory)?;
        for column in columns {
            self.cells.extend(rows.clone().map(|row| WorksheetCell { row, column, span }));
        }
        Ok(())
    }

    /// Of two cells at one position, the one that was read first sorts last, and is used.
    fn sort_cells(&mut self) {
        self.cells.sort_unstable_by_key(|cell| (cell.row, cell.column, Reverse(cell.span.start)));
    }

    /// Copies each merged cell, such as a genre or an artist, to the non-empty rows that it covers.
    fn expand_merged_cells(&mut self, size: &mut WorkbookSize) -> Result<(), WorkbookError> {
        self.sort_cells();
        let cell_count = self.cells.len();
        for MergedCell(rows, column) in std::mem::take(&mut self.merged_cells) {
            let position = (*rows.start(), column);
            let Ok(index) = self.cells[..cell_count].binary_search_by_key(&position, |cell| (cell.row, cell.column))
            else {
                continue;
            };
            let (span, mut row) = (self.cells[index].span, position.0);
            while let index = self.cells[..cell_count].partition_point(|cell| cell.row <= row)
                && index < cell_count
                && rows.contains(&self.cells[index].row)
            {
                row = self.cells[index].row;
                self.add_cells(row..=row, column..=column, span, size)?;
            }
        }
        self.sort_cells();
        Ok(())
    }

    fn get_text(&self, cell: &WorksheetCell) -> &str {
        &self.text[cell.span.start as usize..cell.span.end as usize]
    }

    fn collect_row_texts(&self, row: &[WorksheetCell]) -> Vec<String> {
        let mut texts = vec![String::new(); row.last().map_or(0, |cell| cell.column as usize + 1)];
        for cell in row {
            let text = self.get_text(cell).trim();
            texts[cell.column as usize] = text[..text.floor_char_boundary(MAX_HEADER_CELL_BYTES)].to_owned();
        }
        texts
    }

    /// Returns `None` for an empty sheet. The header is the row that matches the most `expected_columns`, or else the
    /// first row with several cells.
    pub fn into_table(
        mut self,
        name: String,
        expected_columns: &ExpectedColumns<'_>,
        size: &mut WorkbookSize,
    ) -> Result<Option<RawTable>, WorkbookError> {
        self.expand_merged_cells(size)?;
        let first_column = self.cells.iter().map(|cell| cell.column).min().unwrap_or(0);
        self.cells.iter_mut().for_each(|cell| cell.column -= first_column);
        let rows =
            iter_rows(&self.cells).take(MAX_HEADER_SEARCH_ROWS).map(|row| (row[0].row, self.collect_row_texts(row)));
        let Some((header_row, names)) = rows.max_by_key(|(row, names)| {
            let has_several_cells = names.iter().filter(|name| !name.is_empty()).count() > 1;
            (expected_columns.count_matches(names), has_several_cells, Reverse(*row))
        }) else {
            return Ok(None);
        };
        let (header, next_index) = match expected_columns.generate_names_if_headerless(&names) {
            Some(generated_names) => (generated_names, 0),
            None => (names, self.cells.partition_point(|cell| cell.row <= header_row)),
        };
        let table = RawTable::from_cell_source(header.clone(), WorksheetRows { header, sheet: self, next_index });
        Ok(Some(RawTable { name: Some(name), ..table }))
    }
}

fn iter_rows(cells: &[WorksheetCell]) -> impl Iterator<Item = &[WorksheetCell]> {
    cells.chunk_by(|left, right| left.row == right.row)
}

struct WorksheetRows {
    header: Vec<String>,
    sheet: Worksheet,
    next_index: usize,
}

impl ChunkSource for WorksheetRows {
    /// Skips repeated headers, and rows that have cells only outside the table's columns.
    fn next_chunk(&mut self) -> Option<RecordChunk> {
        let mut builder = ChunkBuilder::new(self.header.len());
        while !builder.is_full()
            && let Some(row) = iter_rows(&self.sheet.cells[self.next_index..]).next()
        {
            let differs_from_header = |cell: &WorksheetCell| {
                self.header.get(cell.column as usize).is_some_and(|name| name != self.sheet.get_text(cell).trim())
            };
            if row.iter().any(differs_from_header) {
                (0..self.header.len()).for_each(|column| builder.set_cell(column, FieldKind::Text, ""));
                row.iter()
                    .for_each(|cell| builder.set_cell(cell.column as usize, cell.span.kind, self.sheet.get_text(cell)));
                builder.end_row(u64::from(row[0].row) + 1);
            }
            self.next_index += row.len();
        }
        builder.into_chunk()
    }
}
