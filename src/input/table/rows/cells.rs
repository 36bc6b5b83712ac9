//! Chunks of raw records, and the buffers that hold their parsed cells.

use std::ops::Range;

use crate::input::bytes::CHUNK_BYTES;
use crate::song::FieldKind;

pub const MAX_ROW_BYTES: usize = 8 << 20;
pub const MAX_COLUMNS: usize = 16_384;

/// Complete records as UTF-8 bytes.
#[derive(Default)]
pub struct RecordChunk {
    pub bytes: Vec<u8>,
    pub records: Vec<RawRecord>,
    /// For formats with no parser: one span per column of each valid row, relative to the start of the row.
    pub spans: Vec<CellSpan>,
}

impl RecordChunk {
    /// Bounds the number of results from a chunk of very short rows.
    pub const MAX_ROWS: usize = 2048;

    pub fn from_error(line_number: u64, error: RowError) -> Self {
        Self { records: vec![RawRecord { line_number, item_number: 1, bytes: Err(error) }], ..Self::default() }
    }
}

/// The location of one row in a chunk, or its error.
pub struct RawRecord {
    pub line_number: u64,
    pub item_number: u64,
    pub bytes: Result<Range<usize>, RowError>,
}

/// The error message and hint for a malformed row.
#[derive(Clone)]
pub struct RowError(pub String, pub &'static str);

impl RowError {
    pub fn from_oversized_row() -> Self {
        Self(format!("the row exceeds the limit of {} MB", MAX_ROW_BYTES >> 20), "split or remove it")
    }
}

/// The byte range of a cell: in `CellBuffers::unescaped` if `is_unescaped`, and otherwise in the raw row.
#[derive(Clone, Copy, Default)]
pub struct CellSpan {
    pub start: u32,
    pub end: u32,
    pub kind: FieldKind,
    pub is_unescaped: bool,
}

impl CellSpan {
    pub fn new(range: Range<usize>, kind: FieldKind, is_unescaped: bool) -> Self {
        Self { start: range.start as u32, end: range.end as u32, kind, is_unescaped }
    }
}

/// Buffers that are reused for all rows of a batch.
#[derive(Default)]
pub struct CellBuffers {
    pub spans: Vec<CellSpan>,
    pub unescaped: String,
    /// The keys and values of a JSON object, in source order.
    pub pairs: Vec<(CellSpan, CellSpan)>,
    /// The keys of the previous JSON object with their column indices. Consecutive rows usually have the same keys.
    pub key_cache: Vec<(String, Option<usize>)>,
}

impl CellBuffers {
    #[inline]
    pub fn get_text<'a>(&'a self, raw: &'a str, span: CellSpan) -> &'a str {
        &(if span.is_unescaped { &self.unescaped } else { raw })[span.start as usize..span.end as usize]
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.unescaped.clear();
    }
}

pub struct ChunkBuilder {
    column_count: usize,
    chunk: RecordChunk,
    /// The cell spans of the current row, whose text starts at `row_start`.
    row: Vec<CellSpan>,
    row_start: usize,
    is_too_long: bool,
}

impl ChunkBuilder {
    pub fn new(column_count: usize) -> Self {
        Self { column_count, chunk: RecordChunk::default(), row: Vec::new(), row_start: 0, is_too_long: false }
    }

    /// Sets a cell of the current row. Columns that are not set are absent.
    pub fn set_cell(&mut self, column: usize, kind: FieldKind, text: &str) {
        let start = self.chunk.bytes.len() - self.row_start;
        self.is_too_long |= start + text.len() > MAX_ROW_BYTES;
        self.row.resize(self.column_count, CellSpan::default());
        if let Some(cell) = self.row.get_mut(column).filter(|_| !self.is_too_long) {
            *cell = CellSpan::new(start..start + text.len(), kind, false);
            self.chunk.bytes.extend_from_slice(text.as_bytes());
        }
    }

    pub fn end_row(&mut self, row_number: u64) {
        if self.is_too_long {
            return self.fail_row(row_number, RowError::from_oversized_row());
        }
        self.row.resize(self.column_count, CellSpan::default());
        self.chunk.spans.append(&mut self.row);
        self.chunk.records.push(RawRecord {
            line_number: row_number,
            item_number: 1,
            bytes: Ok(self.row_start..self.chunk.bytes.len()),
        });
        self.row_start = self.chunk.bytes.len();
    }

    pub fn fail_row(&mut self, row_number: u64, error: RowError) {
        self.chunk.bytes.truncate(self.row_start);
        self.chunk.records.push(RawRecord { line_number: row_number, item_number: 1, bytes: Err(error) });
        self.row.clear();
        self.is_too_long = false;
    }

    pub fn is_full(&self) -> bool {
        self.chunk.bytes.len().max(self.chunk.spans.len()) >= CHUNK_BYTES
            || self.chunk.records.len() >= RecordChunk::MAX_ROWS
    }

    /// `None` if there are no rows.
    pub fn into_chunk(self) -> Option<RecordChunk> {
        (!self.chunk.records.is_empty()).then_some(self.chunk)
    }
}
