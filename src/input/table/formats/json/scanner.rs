//! Finds the boundaries of JSON values in possibly truncated text, without validating them.

use crate::input::table::rows::RowError;
use crate::input::table::rows::record_splitter::ends_with_escape;

pub const MAX_NESTING_DEPTH: usize = 100;

pub fn make_nesting_error() -> RowError {
    RowError(format!("the JSON is nested more than {MAX_NESTING_DEPTH} levels deep"), "flatten it")
}

pub enum ValueEnd {
    At(usize),
    TooDeep,
    Incomplete,
}

/// Finds the end of the value that starts at `position`.
pub fn find_value_end(bytes: &[u8], mut position: usize) -> ValueEnd {
    let mut depth = 0;
    while let Some(&byte) = bytes.get(position) {
        match byte {
            b',' | b']' | b'}' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => return ValueEnd::At(position),
            b'[' | b'{' if depth == MAX_NESTING_DEPTH => return ValueEnd::TooDeep,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b'"' => loop {
                let Some(offset) = memchr::memchr(b'"', &bytes[position + 1..]) else { return ValueEnd::Incomplete };
                position += 1 + offset;
                if !ends_with_escape(&bytes[..position]) {
                    break;
                }
            },
            _ => {}
        }
        position += 1;
        if depth == 0 && matches!(byte, b']' | b'}' | b'"') {
            return ValueEnd::At(position);
        }
    }
    ValueEnd::Incomplete
}

/// Returns the offset of the first byte at or after `position` that is not white space, a comma or a colon.
pub fn find_next_token(bytes: &[u8], position: usize) -> Option<usize> {
    bytes.get(position..)?.iter().position(|byte| !b" \t\r\n,:".contains(byte)).map(|offset| position + offset)
}

/// The source text of a JSON value, or its buffered prefix.
#[derive(Clone, Copy)]
pub struct RawJsonValue<'a> {
    /// The key in the parent object, including quotes; empty for an array item.
    pub key: &'a [u8],
    pub text: &'a [u8],
    pub is_complete: bool,
}

impl<'a> RawJsonValue<'a> {
    /// `start` is within `bytes`.
    pub fn from_offset(bytes: &'a [u8], start: usize) -> Self {
        match find_value_end(bytes, start) {
            ValueEnd::At(end) => Self { key: b"", text: &bytes[start..end], is_complete: true },
            _ => Self { key: b"", text: &bytes[start..], is_complete: false },
        }
    }

    /// Returns the offset of this value in `bytes`, which must contain it.
    pub fn get_offset_in(self, bytes: &[u8]) -> usize {
        bytes.subslice_range(self.text).map_or(0, |range| range.start)
    }

    /// Returns the key without quotes.
    pub fn get_key_name(self) -> &'a [u8] {
        self.key.get(1..self.key.len().saturating_sub(1)).unwrap_or_default()
    }

    pub fn key_as_value(self) -> Self {
        Self { key: b"", text: self.key, is_complete: true }
    }

    /// Iterates over consecutive top-level values in `bytes`, as in JSON Lines.
    pub fn iter_sequence(bytes: &'a [u8]) -> JsonChildIterator<'a> {
        JsonChildIterator { rest: bytes, has_keys: false }
    }

    pub fn is_object(self) -> bool {
        self.text.starts_with(b"{")
    }

    pub fn is_array(self) -> bool {
        self.text.starts_with(b"[")
    }

    pub fn is_string(self) -> bool {
        self.text.starts_with(b"\"")
    }

    /// Iterates over the members of an object or the items of an array.
    pub fn iter_children(self) -> JsonChildIterator<'a> {
        let contents = if self.is_object() || self.is_array() { &self.text[1..] } else { &[] };
        JsonChildIterator { rest: contents, has_keys: self.is_object() }
    }
}

#[derive(Clone)]
pub struct JsonChildIterator<'a> {
    rest: &'a [u8],
    has_keys: bool,
}

impl<'a> JsonChildIterator<'a> {
    fn next_value(&mut self) -> Option<RawJsonValue<'a>> {
        let start = find_next_token(self.rest, 0)?;
        let value = RawJsonValue::from_offset(self.rest, start);
        self.rest = &self.rest[start + value.text.len()..];
        // An empty value means that the closing bracket was reached.
        Some(value).filter(|value| !value.text.is_empty())
    }
}

impl<'a> Iterator for JsonChildIterator<'a> {
    type Item = RawJsonValue<'a>;

    fn next(&mut self) -> Option<RawJsonValue<'a>> {
        let key = if self.has_keys { self.next_value().filter(|key| key.is_string())?.text } else { b"" };
        Some(RawJsonValue { key, ..self.next_value()? })
    }
}
