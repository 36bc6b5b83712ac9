//! Reads CSV, TSV and other delimited text.

mod header;
mod quoting;
mod recovery;

use crate::Result;
use crate::input::bytes::{BufferedInput, CHUNK_BYTES};
use crate::input::table::rows::{
    CellBuffers, ExpectedColumns, MAX_COLUMNS, RawTable, RecordSplitter, RecordSyntax, RowError, RowParser,
    SplitResult, TableLayout, TableOpenRequest,
};
use quoting::CsvDialect;
use recovery::RecoveryScanner;

pub fn matches_first_line(line: &[u8], expected_columns: &ExpectedColumns<'_>) -> bool {
    let line = &line[..line.len().min(512)];
    memchr::memchr3(b',', b';', b'\t', line).is_some() && header::may_contain_header(line, expected_columns)
}

pub fn open_delimited(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    input.fill_to(CHUNK_BYTES);
    let detected_header = (request.is_table || header::may_contain_header(&input.bytes, request.expected_columns))
        .then(|| header::find_header(&input.bytes, request.expected_columns, input.is_eof));
    let Some(header) = detected_header.flatten().filter(|header| request.is_table || header.is_unambiguous) else {
        return Ok(Vec::new());
    };
    let format = DelimitedFormat { dialect: header.dialect, column_count: header.names.len(), is_recovering: false };
    Ok(vec![RawTable::from_text_source(Some(header.names), RecordSplitter::new(input, format, header.end), format)])
}

#[derive(Clone, Copy)]
struct DelimitedFormat {
    dialect: CsvDialect,
    column_count: usize,
    /// The lines after an unclosed quote are being skipped.
    is_recovering: bool,
}

impl RecordSyntax for DelimitedFormat {
    /// Tabs are separators, so they are not skipped.
    const BLANK_BYTES: &[u8] = b"";

    fn split_record(&mut self, bytes: &[u8], start: usize, is_eof: bool) -> SplitResult {
        match bytes[start..] {
            // Skip Markdown fences but not comment lines, since a title may start with `#`.
            [b'`', b'`', b'`'] | [b'`', b'`', b'`', b'\r' | b'\n', ..] => SplitResult::SkipLine,
            _ => {
                let scanner = RecoveryScanner { bytes, dialect: self.dialect, column_count: self.column_count, is_eof };
                recovery::split_with_recovery(&scanner, start, &mut self.is_recovering)
            }
        }
    }
}

impl RowParser for DelimitedFormat {
    /// Skips empty rows and repeated headers.
    fn parse_row(&self, raw: &str, layout: &TableLayout, cells: &mut CellBuffers) -> Result<bool, RowError> {
        quoting::split_cells(raw, self.dialect, cells);
        let iter_cell_texts = || cells.spans.iter().map(|&span| cells.get_text(raw, span).trim_ascii());
        let (cell_count, column_count) = (cells.spans.len(), layout.observed_column_count);
        let is_header =
            || iter_cell_texts().zip(&layout.names).all(|(cell, name)| cell.trim_start_matches('\u{feff}') == name);
        if iter_cell_texts().all(str::is_empty) || (cell_count >= column_count && is_header()) {
            return Ok(false);
        }
        if cell_count < column_count
            || cell_count > MAX_COLUMNS
            || iter_cell_texts().skip(layout.header_width).any(|cell| !cell.is_empty())
        {
            let noun = if cell_count == 1 { "cell" } else { "cells" };
            let problem = format!("the row has {cell_count} {noun} but the header has {column_count}");
            return Err(RowError(
                problem,
                "write one cell per column, and quote cells that contain a separator or a line break",
            ));
        }
        Ok(true)
    }
}
