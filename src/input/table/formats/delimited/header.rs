//! Finds the separator and the header row of a delimited table.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::{memchr, memchr3};

use super::quoting::{CsvDialect, RecordScan, scan_record, split_cells};
use crate::base::decode;
use crate::input::table::rows::record_splitter::find_line_end;
use crate::input::table::rows::{CellBuffers, ExpectedColumns, MAX_HEADER_SEARCH_ROWS, is_long_text};

const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct DelimitedHeader {
    pub dialect: CsvDialect,
    pub names: Vec<String>,
    /// The offset at which the data rows begin.
    pub end: usize,
    /// The content identifies the text as a table, regardless of the file name.
    pub is_unambiguous: bool,
}

/// A row near the start of the input, with its trimmed cells.
struct LeadingRow {
    range: Range<usize>,
    cells: Vec<String>,
}

/// A cheap prefilter that skips the header search for nearly all lyric files.
pub fn may_contain_header(head: &[u8], expected_columns: &ExpectedColumns<'_>) -> bool {
    let has_quoted_cell = head.windows(2).take(512).any(|pair| pair[1] == b'"' && SEPARATORS.contains(&pair[0]));
    if has_quoted_cell || parse_declared_separator(head).is_some() || is_space_separated(head, expected_columns) {
        return true;
    }
    let mut start = 0;
    let line_ends = memchr::memchr2_iter(b'\n', b'\r', head).chain([head.len()]);
    let lines = line_ends.map(|end| &head[std::mem::replace(&mut start, end + 1)..end]).filter(|line| !line.is_empty());
    let has_cells = |line: &[u8]| memchr3(b',', b';', b'\t', line).or_else(|| memchr(b'|', line)).is_some();
    let lines = lines.take(MAX_HEADER_SEARCH_ROWS).enumerate().filter(|&(index, line)| index == 0 || has_cells(line));
    let mut cells = lines.flat_map(|(_, line)| line.split(|byte| SEPARATORS.contains(byte)));
    cells.any(|cell| expected_columns.get_weight(cell).is_some())
}

/// Parses Excel's first line `sep=;`.
fn parse_declared_separator(head: &[u8]) -> Option<u8> {
    let (key, rest) = head.strip_prefix(b"\"").unwrap_or(head).split_at_checked(4)?;
    let separator = rest.first().copied().filter(|byte| byte.is_ascii() && !b"\" \r\n".contains(byte));
    separator.filter(|_| key.eq_ignore_ascii_case(b"sep="))
}

/// Whether the first line has the form `"title" "lyrics"`, the default of R's `write.table`.
fn is_space_separated(head: &[u8], expected_columns: &ExpectedColumns<'_>) -> bool {
    let line = &head[..find_line_end(head, 0).unwrap_or(head.len())];
    line.starts_with(b"\"")
        && memchr::memmem::find(line, b"\" \"").is_some()
        && line.split(|&byte| byte == b'"').step_by(2).all(|gap| gap.trim_ascii().is_empty())
        && line.split(|&byte| byte == b'"').any(|name| expected_columns.get_weight(name).is_some())
}

/// Finds the row and separator that match the most `expected_columns`. Falls back to the first row with several cells.
pub fn find_header(head: &[u8], expected_columns: &ExpectedColumns<'_>, is_eof: bool) -> Option<DelimitedHeader> {
    let declared = parse_declared_separator(head);
    let start = if declared.is_some() { find_line_end(head, 0)? } else { 0 };
    let forced_separator = declared.or(is_space_separated(head, expected_columns).then_some(b' '));
    let separators = forced_separator.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
    let mut best = None;
    for &separator in separators.iter().filter(|&&byte| byte == separators[0] || memchr(byte, head).is_some()) {
        let dialect = CsvDialect::detect(head, separator);
        let rows: Vec<_> = iter_leading_rows(head, start, dialect, is_eof).take(MAX_HEADER_SEARCH_ROWS).collect();
        for (index, row) in rows.iter().enumerate() {
            let following_rows = &rows[index + 1..];
            let mut names = row.cells.clone();
            if has_row_names(head, row, following_rows) {
                names.insert(0, String::new());
            }
            let match_count = expected_columns.count_matches(&names);
            let non_empty_count = names.iter().filter(|name| !name.is_empty()).count();
            // A title line that mentions a column name is not followed by rows of the same width.
            let same_width_count = following_rows.iter().take(3).filter(|row| row.cells.len() == names.len()).count();
            let has_matching_rows = 2 * same_width_count > following_rows.len().min(3);
            // A single match in a row with long text is a song title, such as `Body`, and not a column name.
            let match_count =
                if match_count == 1 && names.iter().any(|name| is_long_text(name)) { 0 } else { match_count };
            let has_songs_below =
                following_rows.iter().take(3).flat_map(|row| &row.cells).any(|cell| is_long_text(cell));
            let is_table = has_matching_rows && (match_count > 0 || has_songs_below);
            let rank =
                (match_count, is_table, non_empty_count > 1, Reverse(row.range.start), non_empty_count, names.len());
            if best.as_ref().is_some_and(|(best, _)| *best >= rank) {
                continue;
            }
            let is_prose = head[row.range.clone()].windows(2).any(|pair| pair == [separator, b' ']);
            // Quoted multi-line cells identify a table whose column names are unknown.
            let has_multiline_cells =
                index == 0 && following_rows.iter().flat_map(|row| &row.cells).any(|cell| cell.contains('\n'));
            let is_unambiguous = match names.len() {
                _ if declared.is_some() => true,
                1 => match_count == 1 && index == 0 && has_matching_rows && following_rows[0].cells[0].contains('\n'),
                _ if is_prose => match_count > 2 && has_matching_rows,
                _ if index == 0 && match_count > 1 => true,
                _ => has_matching_rows && (match_count > 0 || has_multiline_cells),
            };
            let (names, end) = match expected_columns.generate_names_if_headerless(&row.cells) {
                Some(generated_names) => (generated_names, start),
                None => (names, row.range.end),
            };
            best = Some((rank, DelimitedHeader { dialect, names, end, is_unambiguous }));
        }
    }
    best.map(|(_, header)| header)
}

/// Detects R row names: a leading numeric or quoted cell in each row that has no header cell.
fn has_row_names(head: &[u8], header: &LeadingRow, following_rows: &[LeadingRow]) -> bool {
    let is_quoted = |row: &LeadingRow| head[row.range.start] == b'"';
    let is_named = |row: &LeadingRow| row.cells[0].parse::<u64>().is_ok() || (is_quoted(header) && is_quoted(row));
    !following_rows.is_empty()
        && following_rows.iter().all(|row| row.cells.len() == header.cells.len() + 1 && is_named(row))
        && following_rows.iter().any(|row| row.cells.last().is_some_and(|cell| !cell.is_empty()))
}

/// Iterates over the non-empty rows of `head`.
fn iter_leading_rows(
    head: &[u8],
    mut offset: usize,
    dialect: CsvDialect,
    is_eof: bool,
) -> impl Iterator<Item = LeadingRow> {
    std::iter::from_fn(move || {
        while offset < head.len() {
            let end = match scan_record(head, offset, dialect, is_eof) {
                RecordScan::EndsAt(end) => end,
                RecordScan::Unclosed(quote) => find_line_end(head, quote)?,
                RecordScan::Incomplete => return None,
            };
            let range = std::mem::replace(&mut offset, end + 1)..end;
            let raw = decode::decode_utf8(&head[range.clone()]);
            let mut parsed = CellBuffers::default();
            split_cells(&raw, dialect, &mut parsed);
            let cells: Vec<_> =
                parsed.spans.iter().map(|&span| parsed.get_text(&raw, span).trim().to_owned()).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Some(LeadingRow { range, cells });
            }
        }
        None
    })
}
