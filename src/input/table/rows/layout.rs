//! The columns of a table, and the other state needed to parse its rows.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::cells::{CellBuffers, MAX_COLUMNS, RecordChunk, RowError};
use super::expected_columns::normalise_column_name;
use super::number::DecimalSeparator;
use crate::base::decode;
use crate::input::bytes::format_input_name;

/// Parses the text of a row into cells.
pub trait RowParser: Send + Sync {
    /// Writes one span per column to `cells`, and also `cells.pairs` for a keyed row. Returns false if the row should
    /// be skipped.
    fn parse_row(&self, raw: &str, layout: &TableLayout, cells: &mut CellBuffers) -> Result<bool, RowError>;
}

#[derive(Clone)]
pub struct TableLayout {
    pub path: PathBuf,
    pub parser: Option<Arc<dyn RowParser>>,
    location_unit: &'static str,
    /// The observed columns, followed by the expected keys that later JSON rows may have.
    pub names: Vec<String>,
    pub observed_column_count: usize,
    /// The number of header cells, including trailing unnamed cells.
    pub header_width: usize,
    pub decimal_separator: DecimalSeparator,
    index_by_name: HashMap<String, usize>,
    index_by_normalised_name: HashMap<String, usize>,
}

impl TableLayout {
    /// Creates a layout with no columns.
    pub fn new(path: PathBuf, parser: Option<Arc<dyn RowParser>>, location_unit: &'static str) -> Self {
        Self {
            path,
            parser,
            location_unit,
            names: Vec::new(),
            observed_column_count: 0,
            header_width: 0,
            decimal_separator: DecimalSeparator::Unknown,
            index_by_name: HashMap::default(),
            index_by_normalised_name: HashMap::default(),
        }
    }

    pub fn add_column(&mut self, name: &str) {
        self.index_by_name.entry(name.to_owned()).or_insert(self.names.len());
        self.index_by_normalised_name.entry(normalise_column_name(name)).or_insert(self.names.len());
        self.names.push(name.to_owned());
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.index_by_name
            .get(name)
            .or_else(|| self.index_by_normalised_name.get(&normalise_column_name(name)))
            .copied()
    }

    pub fn format_location(&self, line_number: u64, item_number: u64) -> String {
        let item_suffix = if item_number > 1 { format!(", item {item_number}") } else { String::new() };
        format!("{}, {} {line_number}{item_suffix}", format_input_name(&self.path), self.location_unit)
    }

    pub fn add_header_columns(&mut self, header: &[String]) {
        let named_count = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        header[..named_count].iter().for_each(|name| self.add_column(name));
        (self.observed_column_count, self.header_width) = (named_count, header.len());
    }

    /// Adds the keys of the rows in `chunk` as columns. `Key` and `key` are one column unless a row has both.
    pub fn add_key_columns(&mut self, chunk: &RecordChunk) {
        let Some(parser) = self.parser.clone() else { return };
        let mut cells = CellBuffers::default();
        let mut used_columns = HashSet::default();
        for range in chunk.records.iter().filter_map(|record| record.bytes.as_ref().ok()) {
            let raw = decode::decode_utf8(&chunk.bytes[range.clone()]);
            cells.clear();
            used_columns.clear();
            // Errors are reported later, when the batch is parsed.
            let _ = parser.parse_row(&raw, self, &mut cells);
            for key in cells.pairs.iter().map(|&(key, _)| cells.get_text(&raw, key)) {
                let has_column = self.find_column(key).is_some_and(|column| used_columns.insert(column));
                if !has_column && !self.index_by_name.contains_key(key) && self.names.len() < MAX_COLUMNS {
                    used_columns.insert(self.names.len());
                    self.add_column(key);
                }
            }
        }
        self.observed_column_count = self.names.len();
    }
}
