//! Reads the fastText format: one song per line, with labels such as `__label__rock` at any position.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::Result;
use crate::input::bytes::BufferedInput;
use crate::input::table::rows::record_splitter::{find_first_data_line, find_line_end};
use crate::input::table::rows::{
    CellBuffers, CellSpan, ExpectedColumns, RawTable, RecordSplitter, RecordSyntax, RowError, RowParser, SplitResult,
    TableLayout, TableOpenRequest,
};
use crate::song::FieldKind;

const LABEL_PREFIX: &str = "__label__";
static LABEL_PREFIX_FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(LABEL_PREFIX));

pub fn matches_first_line(line: &[u8], _: &ExpectedColumns<'_>) -> bool {
    // A JSON string may contain a fastText line.
    !line.starts_with(b"{") && !line.starts_with(b"[{") && find_label_ranges(line).next().is_some()
}

pub fn open_fasttext(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    let start = find_first_data_line(input);
    if !matches_first_line(
        &input.bytes[start..find_line_end(&input.bytes, start).unwrap_or(input.bytes.len())],
        request.expected_columns,
    ) {
        return Ok(Vec::new());
    }
    let header = vec!["label".into(), "text".into()];
    Ok(vec![RawTable::from_text_source(
        Some(header),
        RecordSplitter::new(input, FastTextFormat, start),
        FastTextFormat,
    )])
}

/// Yields the byte range of each label, including its prefix. Labels may be separated by commas.
fn find_label_ranges(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let starts =
        LABEL_PREFIX_FINDER.find_iter(line).filter(|&offset| offset == 0 || b" \t,".contains(&line[offset - 1]));
    starts.map(|start| {
        let is_label_end = |&offset: &usize| {
            line[offset].is_ascii_whitespace()
                || (line[offset] == b',' && line[offset + 1..].starts_with(LABEL_PREFIX.as_bytes()))
        };
        start..(start..line.len()).find(is_label_end).unwrap_or(line.len())
    })
}

struct FastTextFormat;

impl RecordSyntax for FastTextFormat {
    const IS_LINE_BASED: bool = true;

    fn split_record(&mut self, _: &[u8], _: usize, _: bool) -> SplitResult {
        SplitResult::RowToLineEnd
    }
}

impl RowParser for FastTextFormat {
    /// Produces two cells: the labels joined by `;`, and the remaining text.
    fn parse_row(&self, raw: &str, _: &TableLayout, cells: &mut CellBuffers) -> Result<bool, RowError> {
        let labels: Vec<_> = find_label_ranges(raw.as_bytes()).collect();
        let text = &mut cells.unescaped;
        for label in &labels {
            let name = raw[label.start + LABEL_PREFIX.len()..label.end].trim_end_matches(',');
            text.extend([if text.is_empty() { "" } else { ";" }, name]);
        }
        let labels_end = text.len();
        let mut offset = 0;
        for label in labels.into_iter().chain(std::iter::once(raw.len()..raw.len())) {
            let segment = raw[offset..label.start].trim_ascii();
            if !segment.is_empty() && segment != "," {
                text.extend([if text.len() == labels_end { "" } else { " " }, segment]);
            }
            offset = label.end;
        }
        cells
            .spans
            .extend([0..labels_end, labels_end..text.len()].map(|range| CellSpan::new(range, FieldKind::Text, true)));
        Ok(true)
    }
}
