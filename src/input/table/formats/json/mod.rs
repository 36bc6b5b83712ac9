//! Reads JSON Lines, and JSON documents in any supported layout.

mod columnar_layouts;
mod groups;
mod in_memory_reader;
mod layout_detection;
mod object;
mod scanner;
mod streaming_reader;
mod value_heuristics;

use crate::Result;
use crate::input::bytes::{BufferedInput, CHUNK_BYTES};
use crate::input::table::rows::record_splitter::{LineSyntax, find_first_data_line, find_line_end};
use crate::input::table::rows::{ExpectedColumns, MAX_ROW_BYTES, RawTable, RecordSplitter, TableOpenRequest};
use layout_detection::JsonLayout;
use object::JsonObjectParser;
use scanner::RawJsonValue;

pub fn matches_first_line(line: &[u8], _: &ExpectedColumns<'_>) -> bool {
    line.starts_with(b"{\"") || line.starts_with(b"[{") || matches!(line.trim_ascii_end(), b"{" | b"[")
}

pub fn open_json(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    let start = find_first_data_line(input);
    if !starts_with_json(input, start, request.is_table) {
        let is_json_lines = request.is_table && has_objects_below(input, start);
        return Ok(is_json_lines
            .then(|| open_json_lines(input, start, JsonObjectParser::default()))
            .into_iter()
            .collect());
    }
    let is_one_line = buffer_first_value(input, start);
    if !is_one_line && is_malformed_line(input, start) {
        return Ok(vec![open_json_lines(input, start, JsonObjectParser::default())]);
    }
    let first = RawJsonValue::from_offset(&input.bytes, start);
    let next = input.bytes[start + first.text.len()..].trim_ascii_start();
    let layout = layout_detection::detect_layout(first, request.expected_columns, next.starts_with(b"{"));
    let parser = match &layout {
        JsonLayout::Row => {
            JsonObjectParser { inner_key: layout_detection::find_inner_key(first, request.expected_columns) }
        }
        JsonLayout::Rows(location) => JsonObjectParser { inner_key: location.inner_key.clone() },
        JsonLayout::Columnar(..) => JsonObjectParser::default(),
    };
    let has_next_on_same_line = next.starts_with(b"{")
        && find_line_end(&input.bytes, start).is_none_or(|end| end > input.bytes.len() - next.len());
    Ok(vec![match layout {
        JsonLayout::Row if is_one_line && !has_next_on_same_line => open_json_lines(input, start, parser),
        JsonLayout::Row => RawTable::from_text_source(
            None,
            RecordSplitter::new(input, streaming_reader::JsonDocumentSyntax::new(None), start),
            parser,
        ),
        JsonLayout::Rows(location) => RawTable::from_text_source(
            None,
            RecordSplitter::new(input, streaming_reader::JsonDocumentSyntax::new(Some(location)), start),
            parser,
        ),
        JsonLayout::Columnar(columnar_layout, offset) => {
            let rows = in_memory_reader::InMemoryJsonRows::read(input, start, (columnar_layout, offset), request)?;
            RawTable { location_unit: "row", ..RawTable::from_text_source(None, rows, parser) }
        }
    }])
}

fn open_json_lines(input: &mut BufferedInput, start: usize, parser: JsonObjectParser) -> RawTable {
    RawTable::from_text_source(None, RecordSplitter::new(input, LineSyntax, start), parser)
}

fn starts_with_json(input: &mut BufferedInput, start: usize, is_table: bool) -> bool {
    let Some(&bracket @ (b'[' | b'{')) = input.bytes.get(start) else { return false };
    if !is_table && !starts_with_key(input, start) && !starts_with_grid(&input.bytes[start..]) {
        return false;
    }
    while input.bytes[start + 1..].trim_ascii_start().is_empty()
        && input.bytes.len() < 2 * CHUNK_BYTES
        && input.fill_buffer()
    {}
    match (bracket, input.bytes[start + 1..].trim_ascii_start()) {
        (b'{', [b'"' | b'}', ..]) | (b'[', [b'{', ..]) => true,
        (b'[', [b'[', ..]) => true,
        (b'[', [b']' | b'"', ..]) => is_table,
        _ => false,
    }
}

fn starts_with_grid(text: &[u8]) -> bool {
    text.iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).eq(b"[[\"")
}

/// Whether the input starts with `{"key":`. Lyrics can also start with brackets and quotes, but not with a key.
fn starts_with_key(input: &mut BufferedInput, start: usize) -> bool {
    while !input.bytes[start..].iter().any(|byte| b":}".contains(byte))
        && input.bytes.len() < CHUNK_BYTES
        && input.fill_buffer()
    {}
    let rest = &input.bytes[start..];
    let Some(object) = rest.strip_prefix(b"[").unwrap_or(rest).trim_ascii_start().strip_prefix(b"{") else {
        return false;
    };
    let mut parts = object.splitn(3, |&byte| byte == b'"').map(<[u8]>::trim_ascii_start);
    match (parts.next(), parts.next(), parts.next()) {
        // NetEase puts credits at the top of an LRC file as {"t":0,"c":[…]}.
        (Some([]), Some(key), Some([b':', ..])) => key != b"t",
        (Some([b'}', ..]), ..) => true,
        _ => false,
    }
}

/// Detects JSON Lines from the next three lines, in case the first line is malformed.
fn has_objects_below(input: &mut BufferedInput, start: usize) -> bool {
    let is_object = |line: &[u8]| line.starts_with(b"{\"") && line.trim_ascii_end().ends_with(b"}");
    input.fill_to(CHUNK_BYTES);
    input.bytes[start..].split(|&byte| byte == b'\n').skip(1).take(3).any(is_object)
}

/// Buffers the first value, up to `MAX_ROW_BYTES`. Returns true, without reading further, if it is complete on its
/// first line.
fn buffer_first_value(input: &mut BufferedInput, start: usize) -> bool {
    let mut search_start = start;
    while find_line_end(&input.bytes, search_start).is_none() && input.bytes.len() <= MAX_ROW_BYTES {
        search_start = input.bytes.len();
        if !input.fill_buffer() {
            break;
        }
    }
    let line = &input.bytes[..find_line_end(&input.bytes, search_start).unwrap_or(input.bytes.len())];
    if RawJsonValue::from_offset(line, start).is_complete {
        return true;
    }
    // The first rows are enough to detect the layout of an array.
    let max_bytes = if input.bytes[start] == b'[' { 8 * CHUNK_BYTES } else { MAX_ROW_BYTES };
    while !RawJsonValue::from_offset(&input.bytes, start).is_complete && input.bytes.len() < max_bytes && !input.is_eof
    {
        input.fill_to(2 * input.bytes.len());
    }
    false
}

/// Whether the object at `start` is unterminated on its line and the next line starts another object.
fn is_malformed_line(input: &mut BufferedInput, start: usize) -> bool {
    let Some(end) = find_line_end(&input.bytes, start).filter(|_| input.bytes[start] == b'{') else { return false };
    input.fill_to(end + 3);
    let may_continue = matches!(input.bytes[..end].trim_ascii_end(), [.., b'[' | b':'] | [.., b'}', b',']);
    input.bytes[end..].trim_ascii_start().starts_with(b"{\"") && !may_continue
}
