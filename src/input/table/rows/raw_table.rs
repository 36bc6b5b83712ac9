//! The interface between the table reader and the table formats.

use std::path::Path;

use super::cells::RecordChunk;
use super::expected_columns::ExpectedColumns;
use super::layout::RowParser;
use crate::Error;
use crate::base::decode::Encoding;
use crate::input::bytes::format_input_name;

/// The parameters for opening an input as a table.
#[derive(Clone, Copy)]
pub struct TableOpenRequest<'a> {
    /// The path used in ids and error messages.
    pub path: &'a Path,
    pub expected_columns: &'a ExpectedColumns<'a>,
    pub encoding: Option<&'static Encoding>,
    /// The file extension or the caller declares a table. If false, the content must be unambiguously a table.
    pub is_table: bool,
}

impl TableOpenRequest<'_> {
    pub fn make_error(&self, problem: impl std::fmt::Display, hint: &str) -> Error {
        Error::invalid_input(format_input_name(self.path), problem, hint)
    }
}

/// Produces the rows of a table. File corruption is reported as a malformed row.
pub trait ChunkSource: Send {
    /// Returns the buffered rows. Blocks on input only if there are none.
    fn next_chunk(&mut self) -> Option<RecordChunk>;

    /// Whether the source is line-based and has not reached the end of input.
    fn may_block(&self) -> bool {
        false
    }
}

/// One table of a file, before its rows are parsed.
pub struct RawTable {
    /// The names of the columns; `None` if each row has its own keys.
    pub header: Option<Vec<String>>,
    pub source: Box<dyn ChunkSource>,
    /// `None` if the chunks already contain cell spans.
    pub parser: Option<Box<dyn RowParser>>,
    /// The unit of a row location in error messages: `line` or `row`.
    pub location_unit: &'static str,
    /// The sheet name in a workbook.
    pub name: Option<String>,
    /// The lyrics are expanded from word counts.
    pub is_bag_of_words: bool,
}

impl RawTable {
    /// Creates a table of text rows, located by their first line number.
    pub fn from_text_source(
        header: Option<Vec<String>>,
        source: impl ChunkSource + 'static,
        parser: impl RowParser + 'static,
    ) -> Self {
        Self {
            header,
            source: Box::new(source),
            parser: Some(Box::new(parser)),
            location_unit: "line",
            name: None,
            is_bag_of_words: false,
        }
    }

    /// Creates a table whose rows a [`super::ChunkBuilder`] has filled.
    pub fn from_cell_source(header: Vec<String>, source: impl ChunkSource + 'static) -> Self {
        Self {
            header: Some(header),
            source: Box::new(source),
            parser: None,
            location_unit: "row",
            name: None,
            is_bag_of_words: false,
        }
    }
}
