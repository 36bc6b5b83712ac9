//! Parses one JSON object as a row.
//!
//! The top level has a custom parser because it is the hot path, and because Python writes `NaN` and lone surrogates,
//! which `serde_json` rejects. Nested values are validated by `serde_json`.

use serde::de::IgnoredAny;
use wide::u8x16;

use super::scanner::{ValueEnd, find_value_end, make_nesting_error};
use crate::input::table::rows::{CellBuffers, CellSpan, MAX_COLUMNS, RowError, RowParser, TableLayout};
use crate::song::FieldKind;

#[derive(Clone, Default)]
pub struct JsonObjectParser {
    /// The key of an inner object whose members are columns too, as `row` in `{"row_idx": 0, "row": {…}}`.
    pub inner_key: Option<String>,
}

impl RowParser for JsonObjectParser {
    fn parse_row(&self, raw: &str, layout: &TableLayout, cells: &mut CellBuffers) -> Result<bool, RowError> {
        parse_members(raw, self.inner_key.as_deref(), cells)?;
        cells.spans.resize(layout.names.len(), CellSpan::default());
        for index in 0..cells.pairs.len() {
            let (key, value) = cells.pairs[index];
            let key = cells.get_text(raw, key);
            if cells.key_cache.get(index).is_none_or(|(cached_key, _)| cached_key != key) {
                let cache_entry = (key.to_owned(), layout.find_column(key));
                cells.key_cache.truncate(index);
                cells.key_cache.push(cache_entry);
            }
            if let Some(column) = cells.key_cache[index].1 {
                cells.spans[column] = value;
            }
        }
        Ok(true)
    }
}

/// Fills `cells.pairs`.
fn parse_members(raw: &str, inner_key: Option<&str>, cells: &mut CellBuffers) -> Result<(), RowError> {
    cells.pairs.clear();
    let mut cursor =
        JsonCursor { raw, offset: raw.len() - raw.trim_start_matches('\u{feff}').len(), is_too_deep: false };
    if cursor.parse_row(inner_key, cells).is_some() {
        return Ok(());
    }
    if cursor.is_too_deep {
        return Err(make_nesting_error());
    }
    if cells.pairs.len() > MAX_COLUMNS {
        return Err(RowError(format!("the row has more than {MAX_COLUMNS} keys"), "write one object for each row"));
    }
    Err(match serde_json::from_str::<IgnoredAny>(raw) {
        Ok(_) => RowError("the row is not a JSON object".into(), "write each row as {\"column\": value, …}"),
        Err(error) => {
            let error = error.to_string();
            let cause = error.split(" at line ").next().unwrap_or_default();
            RowError(format!("the row is not valid JSON ({cause})"), "correct or remove it")
        }
    })
}

const BLOCK_BYTES: usize = 64;

/// Returns a bit mask of the quotes and backslashes in the first [`BLOCK_BYTES`] bytes. Lyrics have an escape on every
/// line, so one `memchr` call per escape is slower.
#[inline]
fn compute_delimiter_mask(bytes: &[u8]) -> u64 {
    let mut padded = [0; BLOCK_BYTES];
    let block = bytes.first_chunk().unwrap_or_else(|| {
        padded[..bytes.len()].copy_from_slice(bytes);
        &padded
    });
    block.as_chunks::<16>().0.iter().rev().fold(0, |bits, &vector| {
        let vector = u8x16::from(vector);
        bits << 16 | u64::from((vector.simd_eq(u8x16::splat(b'"')) | vector.simd_eq(u8x16::splat(b'\\'))).to_bitmask())
    })
}

struct JsonCursor<'a> {
    raw: &'a str,
    offset: usize,
    is_too_deep: bool,
}

impl JsonCursor<'_> {
    /// The next byte that is not white space.
    fn peek_byte(&mut self) -> Option<u8> {
        let rest = self.raw.as_bytes()[self.offset..].trim_ascii_start();
        self.offset = self.raw.len() - rest.len();
        rest.first().copied()
    }

    fn consume_byte(&mut self, byte: u8) -> Option<()> {
        (self.peek_byte()? == byte).then(|| self.offset += 1)
    }

    /// Parses an object, or `"key": object`, where the key is the default id.
    fn parse_row(&mut self, inner_key: Option<&str>, cells: &mut CellBuffers) -> Option<()> {
        if self.peek_byte()? == b'"' {
            cells.unescaped.push_str("id");
            let name = CellSpan::new(0..cells.unescaped.len(), FieldKind::Text, true);
            let key = self.parse_string(&mut cells.unescaped)?;
            cells.pairs.push((name, key));
            self.consume_byte(b':')?;
        }
        self.parse_object(inner_key, cells)?;
        self.consume_byte(b',');
        self.peek_byte().is_none().then_some(())
    }

    fn parse_object(&mut self, inner_key: Option<&str>, cells: &mut CellBuffers) -> Option<()> {
        self.consume_byte(b'{')?;
        while self.consume_byte(b'}').is_none() {
            let key = self.parse_string(&mut cells.unescaped)?;
            self.consume_byte(b':')?;
            if inner_key.is_some_and(|inner_key| inner_key == cells.get_text(self.raw, key))
                && self.peek_byte()? == b'{'
            {
                self.parse_object(None, cells)?;
            } else {
                let value = self.parse_value(&mut cells.unescaped)?;
                cells.pairs.push((key, value));
            }
            if cells.pairs.len() > MAX_COLUMNS || (self.consume_byte(b',').is_none() && self.peek_byte()? != b'}') {
                return None;
            }
        }
        Some(())
    }

    fn parse_value(&mut self, unescaped: &mut String) -> Option<CellSpan> {
        if self.peek_byte()? == b'"' {
            return self.parse_string(unescaped);
        }
        let start = self.offset;
        match find_value_end(self.raw.as_bytes(), start) {
            ValueEnd::At(end) => self.offset = end,
            ValueEnd::TooDeep => self.is_too_deep = true,
            ValueEnd::Incomplete => {}
        }
        match self.raw.get(start..self.offset)? {
            "null" | "NaN" | "Infinity" | "-Infinity" => Some(CellSpan::new(0..0, FieldKind::Null, false)),
            json => serde_json::from_str::<IgnoredAny>(json)
                .ok()
                .map(|_| CellSpan::new(start..self.offset, FieldKind::Json, false)),
        }
    }

    fn parse_string(&mut self, unescaped: &mut String) -> Option<CellSpan> {
        self.consume_byte(b'"')?;
        let (bytes, content_start, start) = (self.raw.as_bytes(), self.offset, unescaped.len());
        for block in (content_start..bytes.len()).step_by(BLOCK_BYTES) {
            let mut delimiter_mask = compute_delimiter_mask(&bytes[block..]);
            while delimiter_mask != 0 {
                let delimiter_offset = block + delimiter_mask.trailing_zeros() as usize;
                delimiter_mask &= delimiter_mask - 1;
                // This delimiter was consumed as part of an escape sequence.
                if delimiter_offset < self.offset {
                    continue;
                }
                if bytes[delimiter_offset] == b'"' && self.offset == content_start {
                    self.offset = delimiter_offset + 1;
                    return Some(CellSpan::new(content_start..delimiter_offset, FieldKind::Text, false));
                }
                unescaped.push_str(&self.raw[self.offset..delimiter_offset]);
                if bytes[delimiter_offset] == b'"' {
                    self.offset = delimiter_offset + 1;
                    return Some(CellSpan::new(start..unescaped.len(), FieldKind::Text, true));
                }
                self.offset = delimiter_offset + 2;
                match *bytes.get(delimiter_offset + 1)? {
                    b'n' => unescaped.push('\n'),
                    other => unescaped.push(self.parse_escape(other)?),
                }
            }
        }
        None
    }

    fn parse_escape(&mut self, letter: u8) -> Option<char> {
        Some(match letter {
            b'"' | b'\\' | b'/' => char::from(letter),
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'u' => {
                let parse_code_unit = |offset: usize| u16::from_str_radix(self.raw.get(offset..offset + 4)?, 16).ok();
                let first = parse_code_unit(self.offset)?;
                let second =
                    self.raw[self.offset + 4..].starts_with("\\u").then(|| parse_code_unit(self.offset + 6)).flatten();
                let c = char::decode_utf16([first].into_iter().chain(second)).next()?.unwrap_or('\u{fffd}');
                self.offset += if c.len_utf16() == 2 { 10 } else { 4 };
                c
            }
            _ => return None,
        })
    }
}
