//! The types that all table formats share: columns, rows, cells and their limits.
//!
//! A format returns a [`RawTable`]. One thread reads [`RecordChunk`]s from its [`ChunkSource`], and any thread parses
//! them.

mod batch;
mod cells;
mod expected_columns;
mod layout;
mod number;
mod raw_table;
pub mod record_splitter;
pub mod timed_columns;

pub use batch::{MalformedRow, RowBatch, TableRow};
pub use cells::{CellBuffers, CellSpan, ChunkBuilder, MAX_COLUMNS, MAX_ROW_BYTES, RawRecord, RecordChunk, RowError};
pub use expected_columns::{
    ExpectedColumns, MAX_HEADER_SEARCH_ROWS, is_commentary_name, is_long_text, normalise_column_name,
};
pub use layout::{RowParser, TableLayout};
pub use number::{DecimalSeparator, is_null};
pub use raw_table::{ChunkSource, RawTable, TableOpenRequest};
pub use record_splitter::{RecordSplitter, RecordSyntax, SplitResult};
