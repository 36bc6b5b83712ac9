//! Splits text into records and tracks line numbers. This is the only sequential stage of table reading.

use memchr::{memchr, memchr_iter};

use super::cells::{MAX_ROW_BYTES, RawRecord, RecordChunk, RowError};
use super::raw_table::ChunkSource;
use crate::input::bytes::{BufferedInput, CHUNK_BYTES};

/// The limit on consecutive input with no row, which stops decompression bombs.
const MAX_GAP_BYTES: usize = 64 << 20;

/// The element found at an input position. Each `usize` is its end offset.
pub enum SplitResult {
    Row(usize),
    /// The rest of the line is a row.
    RowToLineEnd,
    Skip(usize),
    SkipLine,
    Malformed(usize, RowError),
    Fatal(RowError),
    Incomplete,
}

/// The record boundary rules of a text format.
pub trait RecordSyntax: Send {
    /// Every row is one line.
    const IS_LINE_BASED: bool = false;
    /// After an oversized row, splitting can resume at the next line.
    const CAN_RESUME_AT_NEXT_LINE: bool = true;
    /// The bytes, besides line endings, that are skipped between rows.
    const BLANK_BYTES: &[u8] = b" \t";

    /// Classifies the element at `start`, which is not blank. `is_eof` means that no input follows `bytes`.
    fn split_record(&mut self, bytes: &[u8], start: usize, is_eof: bool) -> SplitResult;

    /// Whether the input may end here.
    fn is_complete(&self) -> bool {
        true
    }
}

/// One row per line, with comment lines skipped.
pub struct LineSyntax;

impl RecordSyntax for LineSyntax {
    const IS_LINE_BASED: bool = true;

    fn split_record(&mut self, bytes: &[u8], start: usize, _: bool) -> SplitResult {
        if is_comment_line(&bytes[start..]) { SplitResult::SkipLine } else { SplitResult::RowToLineEnd }
    }
}

pub struct RecordSplitter<S> {
    input: BufferedInput,
    syntax: S,
    /// CR if the file uses CR line endings, and otherwise LF.
    newline: u8,
    line_number: u64,
    /// The line number and item number of the previous row.
    last_row: (u64, u64),
    bytes_since_last_row: usize,
    is_skipping_long_line: bool,
    is_finished: bool,
}

impl<S: RecordSyntax> ChunkSource for RecordSplitter<S> {
    fn next_chunk(&mut self) -> Option<RecordChunk> {
        let mut records = Vec::new();
        while !self.is_finished {
            let consumed_bytes = self.split_records(&mut records);
            if !records.is_empty() {
                return Some(RecordChunk { bytes: self.input.take_prefix(consumed_bytes), records, spans: Vec::new() });
            }
            self.input.bytes.drain(..consumed_bytes);
            if let Some(row_error) = self.read_more_input() {
                return Some(RecordChunk::from_error(self.line_number, row_error));
            }
        }
        None
    }

    fn may_block(&self) -> bool {
        S::IS_LINE_BASED && !self.input.is_eof
    }
}

impl<S: RecordSyntax> RecordSplitter<S> {
    /// Takes ownership of `input`, whose rows begin at offset `start`.
    pub fn new(input: &mut BufferedInput, syntax: S, start: usize) -> Self {
        let mut input = std::mem::take(input);
        let first_line_end = memchr::memchr2(b'\n', b'\r', &input.bytes).map(|position| &input.bytes[position..]);
        let newline =
            if matches!(first_line_end, Some([b'\r', next, ..]) if !b"\r\n".contains(next)) { b'\r' } else { b'\n' };
        let line_number = 1 + memchr_iter(newline, input.bytes.drain(..start).as_slice()).count() as u64;
        Self {
            input,
            syntax,
            newline,
            line_number,
            last_row: (0, 0),
            bytes_since_last_row: 0,
            is_skipping_long_line: false,
            is_finished: false,
        }
    }

    /// Reads more input when the buffer has no complete row.
    fn read_more_input(&mut self) -> Option<RowError> {
        let buffered_length = self.input.bytes.len();
        if self.input.is_eof {
            self.is_finished = true;
            let problem = match self.input.read_error.take() {
                Some(error) => format!("reading stopped here ({error})"),
                None if buffered_length > 0 || !self.syntax.is_complete() => "the file is truncated".into(),
                None => return None,
            };
            return Some(RowError(problem, "copy or export the file again"));
        }
        if self.bytes_since_last_row > MAX_GAP_BYTES {
            self.is_finished = true;
            let problem = format!("found no row in {} MB, so the rest of the file is skipped", MAX_GAP_BYTES >> 20);
            return Some(RowError(problem, "check that this is a table"));
        }
        if buffered_length > MAX_ROW_BYTES {
            self.is_skipping_long_line = true;
            self.is_finished = !S::CAN_RESUME_AT_NEXT_LINE;
            let mut row_error = RowError::from_oversized_row();
            row_error.0 += if self.is_finished { ", so the rest of the file is skipped" } else { "" };
            return Some(row_error);
        }
        self.input.fill_buffer();
        if buffered_length > CHUNK_BYTES && !S::IS_LINE_BASED {
            // Double the buffer, so that rescanning a long row takes linear time in total.
            self.input.fill_to((2 * buffered_length).min(MAX_ROW_BYTES + 1));
        }
        None
    }

    /// Appends the complete records to `records`, and returns the number of bytes consumed.
    fn split_records(&mut self, records: &mut Vec<RawRecord>) -> usize {
        let bytes = &self.input.bytes[..];
        // A row truncated by a read error is incomplete.
        let is_eof = self.input.is_eof && self.input.read_error.is_none();
        // 0x1a is the DOS end-of-file marker.
        let is_blank = |byte: &&u8| matches!(byte, b'\n' | b'\r' | 0 | 0x1a) || S::BLANK_BYTES.contains(byte);
        let mut position = 0;
        while position < bytes.len() && records.len() < RecordChunk::MAX_ROWS && !self.is_finished {
            let find_newline = || memchr(self.newline, &bytes[position..]).map(|offset| position + offset);
            let split_result = match bytes[position..].iter().take_while(is_blank).count() {
                _ if self.is_skipping_long_line => {
                    self.is_skipping_long_line = find_newline().is_none();
                    SplitResult::Skip(find_newline().unwrap_or(bytes.len()))
                }
                0 => self.syntax.split_record(bytes, position, is_eof),
                blank_count => SplitResult::Skip(position + blank_count),
            };
            let (end, row) = match split_result {
                SplitResult::Incomplete => break,
                SplitResult::RowToLineEnd | SplitResult::SkipLine => {
                    let Some(end) = find_newline().or(is_eof.then_some(bytes.len())) else { break };
                    (end, matches!(split_result, SplitResult::RowToLineEnd).then_some(Ok(position..end)))
                }
                SplitResult::Skip(end) => (end, None),
                SplitResult::Row(end) => (end, Some(Ok(position..end))),
                SplitResult::Malformed(end, row_error) => (end, Some(Err(row_error))),
                SplitResult::Fatal(row_error) => {
                    self.is_finished = true;
                    (position, Some(Err(row_error)))
                }
            };
            let is_row = row.is_some();
            self.bytes_since_last_row = if is_row { 0 } else { self.bytes_since_last_row + end - position };
            if let Some(bytes) = row {
                let item_number = if self.last_row.0 == self.line_number { self.last_row.1 + 1 } else { 1 };
                self.last_row = (self.line_number, item_number);
                records.push(RawRecord { line_number: self.line_number, item_number, bytes });
            }
            if end == position + 1 {
                self.line_number += u64::from(bytes[position] == self.newline);
            } else if !(is_row && S::IS_LINE_BASED) {
                self.line_number += memchr_iter(self.newline, &bytes[position..end]).count() as u64;
            }
            position = end;
        }
        position
    }
}

/// Whether `line` is a comment or a Markdown code fence.
pub fn is_comment_line(line: &[u8]) -> bool {
    [&b"```"[..], b"#", b"//"].iter().any(|prefix| line.starts_with(prefix))
}

/// Returns the offset of the first line that is neither blank nor a comment. Stops reading at the end of that line, so
/// that it does not block on a pipe.
pub fn find_first_data_line(input: &mut BufferedInput) -> usize {
    let mut start = 0;
    loop {
        start = input.bytes.len() - input.bytes[start..].trim_ascii_start().len();
        match find_line_end(&input.bytes, start) {
            Some(end) if is_comment_line(&input.bytes[start..]) => start = end,
            None if input.bytes.len() < CHUNK_BYTES && input.fill_buffer() => {}
            _ => return start,
        }
    }
}

pub fn find_line_end(bytes: &[u8], start: usize) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', &bytes[start..]).map(|offset| start + offset)
}

/// Whether the byte after `bytes` is escaped: `bytes` ends with an odd number of backslashes.
pub fn ends_with_escape(bytes: &[u8]) -> bool {
    bytes.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}
