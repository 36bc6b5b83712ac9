//! Finds cell and record boundaries in delimited text. The `csv` crate is not used because it cannot recover the rows
//! that follow an unclosed quote.

use std::ops::Range;

use memchr::{memchr, memchr3};

use crate::input::table::rows::record_splitter::ends_with_escape;
use crate::input::table::rows::{CellBuffers, CellSpan, MAX_COLUMNS, MAX_ROW_BYTES};
use crate::song::FieldKind;

#[derive(Clone, Copy)]
pub struct CsvDialect {
    pub separator: u8,
    /// Quotes in a cell are escaped as `\"`, as in Spark and R, instead of `""`.
    uses_backslash_escapes: bool,
}

impl CsvDialect {
    /// Selects the quote escape style that is more frequent in `head`.
    pub fn detect(head: &[u8], separator: u8) -> Self {
        let (mut escaped_count, mut doubled_count) = (0, 0);
        for quote in memchr::memchr_iter(b'"', head) {
            escaped_count += usize::from(is_unambiguous_escape(head, quote, separator));
            doubled_count += usize::from(matches!(head[quote..], [_, b'"', next, ..] if next.is_ascii_alphabetic()));
        }
        Self { separator, uses_backslash_escapes: escaped_count > doubled_count }
    }
}

enum QuotedCellScan {
    /// The offsets of the closing quote and of the cell end, and whether the cell uses backslash escapes.
    Closed(usize, usize, bool),
    /// The end offset of an unquoted cell that starts with a quotation, as in `"Weird Al" Yankovic`.
    Literal(usize),
    Unclosed,
    Incomplete,
}

fn scan_quoted_cell(bytes: &[u8], open_quote: usize, dialect: CsvDialect, is_eof: bool) -> QuotedCellScan {
    let CsvDialect { separator, mut uses_backslash_escapes } = dialect;
    let mut position = open_quote + 1;
    loop {
        let Some(quote) = memchr(b'"', &bytes[position..]).map(|offset| position + offset) else {
            return if is_eof { QuotedCellScan::Unclosed } else { QuotedCellScan::Incomplete };
        };
        // The first backslash escape may occur after the rows that were used to detect the dialect.
        uses_backslash_escapes |= is_unambiguous_escape(bytes, quote, separator);
        if uses_backslash_escapes && ends_with_escape(&bytes[position..quote]) {
            position = quote + 1;
            continue;
        }
        if bytes.get(quote + 1) == Some(&b'"') {
            position = quote + 2;
            continue;
        }
        let end = skip_spaces(bytes, quote + 1, separator);
        match bytes.get(end) {
            None if !is_eof => return QuotedCellScan::Incomplete,
            None | Some(b'\n' | b'\r') => return QuotedCellScan::Closed(quote, end, uses_backslash_escapes),
            Some(&next) if next == separator => return QuotedCellScan::Closed(quote, end, uses_backslash_escapes),
            Some(_) => {}
        }
        let end = match memchr3(separator, b'\n', b'\r', &bytes[end..]) {
            Some(offset) => end + offset,
            None if is_eof => bytes.len(),
            None => return QuotedCellScan::Incomplete,
        };
        let cell = &bytes[open_quote..end];
        let is_paired = memchr::memchr_iter(b'"', cell).count().is_multiple_of(2);
        let is_one_cell = memchr3(separator, b'\n', b'\r', cell).is_none();
        return if is_paired && is_one_cell { QuotedCellScan::Literal(end) } else { QuotedCellScan::Unclosed };
    }
}

/// Whether the quote at offset `quote` is a `\"` that is invalid in standard CSV: it neither ends the cell nor is
/// doubled.
fn is_unambiguous_escape(bytes: &[u8], quote: usize, separator: u8) -> bool {
    bytes[..quote].ends_with(b"\\")
        && bytes.get(quote + 1).is_some_and(|next| ![b'"', b' ', b'\n', b'\r', separator].contains(next))
}

fn skip_spaces(bytes: &[u8], position: usize, separator: u8) -> usize {
    position + bytes[position..].iter().take_while(|&&byte| byte == b' ' && byte != separator).count()
}

pub enum RecordScan {
    EndsAt(usize),
    /// The offset of an opening quote that is never closed.
    Unclosed(usize),
    Incomplete,
}

pub fn scan_record(bytes: &[u8], start: usize, dialect: CsvDialect, is_eof: bool) -> RecordScan {
    let separator = dialect.separator;
    let mut position = start;
    loop {
        let Some(match_offset) = memchr3(b'"', b'\n', b'\r', &bytes[position..]).map(|offset| position + offset) else {
            return if is_eof { RecordScan::EndsAt(bytes.len()) } else { RecordScan::Incomplete };
        };
        if bytes[match_offset] != b'"' {
            return RecordScan::EndsAt(match_offset);
        }
        let opens_cell = bytes[start..match_offset]
            .iter()
            .rfind(|&&byte| byte != b' ' || byte == separator)
            .is_none_or(|&byte| byte == separator);
        position = match opens_cell.then(|| scan_quoted_cell(bytes, match_offset, dialect, is_eof)) {
            None => match_offset + 1,
            Some(QuotedCellScan::Closed(_, end, _) | QuotedCellScan::Literal(end)) => end,
            Some(QuotedCellScan::Unclosed) => return RecordScan::Unclosed(match_offset),
            Some(QuotedCellScan::Incomplete) if bytes.len() - match_offset > MAX_ROW_BYTES / 2 => {
                return RecordScan::Unclosed(match_offset);
            }
            Some(QuotedCellScan::Incomplete) => return RecordScan::Incomplete,
        };
    }
}

/// Appends one span per cell of the row `raw`, stopping after `MAX_COLUMNS + 1`.
pub fn split_cells(raw: &str, dialect: CsvDialect, cells: &mut CellBuffers) {
    let (bytes, separator) = (raw.as_bytes(), dialect.separator);
    let mut start = 0;
    while start <= bytes.len() && cells.spans.len() <= MAX_COLUMNS {
        let first = skip_spaces(bytes, start, separator);
        let quoted = (bytes.get(first) == Some(&b'"')).then(|| scan_quoted_cell(bytes, first, dialect, true));
        let (span, end) = match quoted {
            Some(QuotedCellScan::Closed(close_quote, end, true)) => {
                (unescape_backslashes(&raw[first + 1..close_quote], &mut cells.unescaped), end)
            }
            Some(QuotedCellScan::Closed(close_quote, end, false)) => {
                (unescape_doubled_quotes(raw, first + 1..close_quote, &mut cells.unescaped), end)
            }
            Some(QuotedCellScan::Literal(end)) => (CellSpan::new(start..end, FieldKind::Text, false), end),
            _ => {
                let end = find_cell_end(bytes, start, separator);
                (CellSpan::new(start..end, FieldKind::Text, false), end)
            }
        };
        cells.spans.push(span);
        start = end + 1;
    }
}

/// Most cells are short, so the first 8 bytes are tested as one `u64` before calling `memchr`.
#[inline]
fn find_cell_end(bytes: &[u8], start: usize, separator: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    if let Some(word) = bytes[start..].first_chunk() {
        let difference_bits = u64::from_le_bytes(*word) ^ (ONES * u64::from(separator));
        let match_bits = difference_bits.wrapping_sub(ONES) & !difference_bits & (ONES << 7);
        if match_bits != 0 {
            return start + match_bits.trailing_zeros() as usize / 8;
        }
    }
    memchr(separator, &bytes[start..]).map_or(bytes.len(), |offset| start + offset)
}

fn unescape_doubled_quotes(raw: &str, inner: Range<usize>, unescaped: &mut String) -> CellSpan {
    let text = &raw[inner.clone()];
    let (start, mut copied_length) = (unescaped.len(), 0);
    for quote in memchr::memchr_iter(b'"', text.as_bytes()).step_by(2) {
        unescaped.push_str(&text[copied_length..=quote]);
        copied_length = quote + 2;
    }
    if copied_length == 0 {
        return CellSpan::new(inner, FieldKind::Text, false);
    }
    unescaped.push_str(&text[copied_length..]);
    CellSpan::new(start..unescaped.len(), FieldKind::Text, true)
}

/// Unescapes only quotes and backslashes. Other escape sequences are kept, since they may encode line breaks.
fn unescape_backslashes(text: &str, unescaped: &mut String) -> CellSpan {
    let start = unescaped.len();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = chars.next_if(|&next| matches!((c, next), ('\\', '"' | '\\') | ('"', '"')));
        unescaped.push(escaped.unwrap_or(c));
    }
    CellSpan::new(start..unescaped.len(), FieldKind::Text, true)
}
