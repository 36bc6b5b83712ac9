//! Splits delimited text into records, and recovers after an unclosed quote.

use std::ops::Range;

use memchr::memchr;

use super::quoting::{CsvDialect, RecordScan, scan_record, split_cells};
use crate::base::decode;
use crate::input::table::rows::record_splitter::find_line_end;
use crate::input::table::rows::{CellBuffers, MAX_ROW_BYTES, RowError, SplitResult};

/// Finds the end of the record at `start`. After an unclosed quote, resumes at the first line with
/// `scanner.column_count` cells. `is_recovering` is true between the calls that search for that line.
pub fn split_with_recovery(scanner: &RecoveryScanner<'_>, start: usize, is_recovering: &mut bool) -> SplitResult {
    let &RecoveryScanner { bytes, dialect, is_eof, .. } = scanner;
    if *is_recovering {
        match scanner.find_next_row(start) {
            RowSearch::Found(offset) | RowSearch::Incomplete(offset) if offset > start => {
                return SplitResult::Skip(offset);
            }
            RowSearch::Found(_) => *is_recovering = false,
            RowSearch::Incomplete(_) => return SplitResult::Incomplete,
        }
    }
    let quote = match scan_record(bytes, start, dialect, is_eof) {
        RecordScan::EndsAt(end) => match scanner.is_closed_by_later_row(start..end) {
            Some(true) => start,
            Some(false) => return SplitResult::Row(end),
            None => return SplitResult::Incomplete,
        },
        RecordScan::Incomplete => return SplitResult::Incomplete,
        RecordScan::Unclosed(quote) => quote,
    };
    let (resume_offset, skipped) = match scanner.find_row_after_line(quote) {
        RowSearch::Found(offset) if let Some(end) = scanner.find_unquoted_row_end(start, offset) => {
            return SplitResult::Row(end);
        }
        RowSearch::Found(offset) => match bytes[start..offset].trim_ascii_end().split(|&byte| byte == b'\n').count() {
            1 => (offset, "this line is".to_owned()),
            line_count => (offset, format!("{line_count} lines are")),
        },
        // The buffer cannot grow, so the search continues after the error is reported.
        RowSearch::Incomplete(offset) if offset > quote && bytes.len() - start > MAX_ROW_BYTES => {
            *is_recovering = true;
            (offset, "all lines up to the next valid row are".to_owned())
        }
        RowSearch::Incomplete(_) => return SplitResult::Incomplete,
    };
    let problem = format!("a quote in the row that starts here is not closed, so {skipped} skipped");
    SplitResult::Malformed(resume_offset, RowError(problem, "close the quote, and double each quote inside a cell"))
}

enum RowSearch {
    /// The start of the row, or the end of the input.
    Found(usize),
    /// No row starts before this offset, and the rest needs more input.
    Incomplete(usize),
}

/// Distinguishes table rows from lyric lines.
pub struct RecoveryScanner<'a> {
    pub bytes: &'a [u8],
    pub dialect: CsvDialect,
    pub column_count: usize,
    pub is_eof: bool,
}

impl RecoveryScanner<'_> {
    /// In lyric lines, a space follows each comma, and tabs occur only as indentation.
    fn is_prose(&self, line: &[u8]) -> bool {
        let mut after_separators = line.trim_ascii_start().split(|&byte| byte == self.dialect.separator).skip(1);
        after_separators.all(|rest| rest.is_empty() || rest.starts_with(b" "))
    }

    fn has_column_count(&self, row: &[u8]) -> bool {
        let mut cells = CellBuffers::default();
        split_cells(&decode::decode_utf8(row), self.dialect, &mut cells);
        cells.spans.len() == self.column_count
    }

    /// Returns the end of the line at `start` if it is a TSV row that directly precedes the row at `next_row_start`. TSV
    /// is often unquoted, so its quote is then text. The last row may instead be truncated.
    fn find_unquoted_row_end(&self, start: usize, next_row_start: usize) -> Option<usize> {
        let end = find_line_end(self.bytes, start)?;
        let is_row = self.dialect.separator == b'\t'
            && self.column_count > 1
            && next_row_start < self.bytes.len()
            && self.bytes[end..next_row_start].trim_ascii().is_empty()
            && self.has_column_count(&self.bytes[start..end]);
        is_row.then_some(end)
    }

    /// Finds the first row after the line that contains `offset`.
    fn find_row_after_line(&self, offset: usize) -> RowSearch {
        find_line_end(self.bytes, offset).map_or_else(|| self.end_search(offset), |end| self.find_next_row(end + 1))
    }

    /// Finds the first row at or after the line that starts at `offset`.
    fn find_next_row(&self, mut offset: usize) -> RowSearch {
        // Bounds the rescanning of lines that open long invalid records, which would be quadratic.
        let mut scan_budget = 4 * MAX_ROW_BYTES;
        loop {
            let scan_end = match scan_record(self.bytes, offset, self.dialect, self.is_eof) {
                RecordScan::Incomplete => return RowSearch::Incomplete(offset),
                RecordScan::Unclosed(quote) => quote,
                RecordScan::EndsAt(end) => {
                    let row = &self.bytes[offset..end];
                    let may_be_row = if self.column_count == 1 { row.starts_with(b"\"") } else { !self.is_prose(row) };
                    if may_be_row && self.has_column_count(row) {
                        return RowSearch::Found(offset);
                    }
                    end
                }
            };
            scan_budget = scan_budget.saturating_sub(scan_end - offset);
            let Some(end) = find_line_end(self.bytes, if scan_budget == 0 { scan_end } else { offset }) else {
                return self.end_search(offset);
            };
            offset = end + 1;
        }
    }

    /// Returns the result of a search that reached `offset`, in the last line of the buffer.
    fn end_search(&self, offset: usize) -> RowSearch {
        if self.is_eof { RowSearch::Found(self.bytes.len()) } else { RowSearch::Incomplete(offset) }
    }

    /// Whether the record parses only because a quote in a later row closed an unclosed quote. Returns `None` if
    /// it needs more input.
    fn is_closed_by_later_row(&self, record_range: Range<usize>) -> Option<bool> {
        let row = &self.bytes[record_range.clone()];
        if self.column_count == 1 || memchr(b'\n', row).is_none() {
            return Some(false);
        }
        // TSV is often unquoted, so quotation marks in two different rows can pair up.
        let is_row = |line: &[u8]| {
            memchr::memchr_iter(self.dialect.separator, line).count() + 1 == self.column_count && !self.is_prose(line)
        };
        if self.dialect.separator == b'\t' && row.split(|&byte| byte == b'\n').all(is_row) {
            return Some(true);
        }
        // If the next cell opens with a quote and a line break, its lyric lines follow this record.
        if !row.ends_with(&[self.dialect.separator, b'"']) {
            return Some(false);
        }
        let next = self.bytes.len() - self.bytes[record_range.end..].trim_ascii_start().len();
        let next =
            memchr::memrchr2(b'\n', b'\r', &self.bytes[..next]).map_or(next, |end| end + 1).max(record_range.end);
        match scan_record(self.bytes, next, self.dialect, self.is_eof) {
            RecordScan::Incomplete => None,
            RecordScan::Unclosed(_) => Some(false),
            RecordScan::EndsAt(end) => {
                let next = &self.bytes[next..end];
                Some(!next.trim_ascii().is_empty() && self.is_prose(next) && !self.has_column_count(next))
            }
        }
    }
}
