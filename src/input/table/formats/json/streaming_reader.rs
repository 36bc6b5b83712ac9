//! Splits JSON into rows without buffering the whole document.

use super::layout_detection::RowLocation;
use super::scanner::{MAX_NESTING_DEPTH, RawJsonValue, ValueEnd, find_next_token, find_value_end, make_nesting_error};
use crate::input::table::rows::record_splitter::is_comment_line;
use crate::input::table::rows::{RecordSyntax, RowError, SplitResult};

/// Tracks the nesting depth to find every collection of rows.
pub struct JsonDocumentSyntax {
    /// `None` if the rows are consecutive top-level objects.
    location: Option<RowLocation>,
    depth: usize,
    is_in_rows: bool,
}

impl JsonDocumentSyntax {
    pub fn new(location: Option<RowLocation>) -> Self {
        Self { location, depth: 0, is_in_rows: false }
    }

    /// Whether the bracket at `start` opens a collection of rows. Returns `None` if more input is needed.
    fn opens_rows(&self, bytes: &[u8], start: usize) -> Option<bool> {
        let Some(location) = self.location.as_ref().filter(|location| location.depth == self.depth + 1) else {
            return Some(false);
        };
        if location.is_keyed != (bytes[start] == b'{') {
            return Some(false);
        }
        if self.depth == 0 {
            return Some(true);
        }
        let collection = RawJsonValue { key: b"", text: &bytes[start..], is_complete: false };
        let Some(first) = collection.iter_children().find(|first| first.text != b"null") else {
            return (!matches!(find_value_end(bytes, start), ValueEnd::Incomplete)).then_some(false);
        };
        if !first.is_object() {
            return (first.is_complete || first.is_array() || first.is_string()).then_some(false);
        }
        let known_key_count =
            first.iter_children().filter(|member| location.keys.iter().any(|key| key == member.get_key_name())).count();
        let has_primary_column =
            first.iter_children().any(|member| location.primary_column_key.as_deref() == Some(member.get_key_name()));
        // An object with no primary column is a row if all its keys are known and it has at least half the known keys.
        let is_row = has_primary_column
            || (2 * known_key_count >= location.keys.len() && known_key_count == first.iter_children().count());
        (has_primary_column || !matches!(find_value_end(first.text, 0), ValueEnd::Incomplete)).then_some(is_row)
    }

    fn split_row(&self, bytes: &[u8], start: usize) -> SplitResult {
        let mut object_start = start;
        if self.is_in_rows && self.location.as_ref().is_some_and(|location| location.is_keyed) {
            let ValueEnd::At(key_end) = find_value_end(bytes, start) else { return SplitResult::Incomplete };
            let Some(value_start) = find_next_token(bytes, key_end) else { return SplitResult::Incomplete };
            object_start = value_start;
        } else if bytes[start] != b'{' && !b"null".starts_with(&bytes[start..bytes.len().min(start + 4)]) {
            return make_expected_object_error();
        }
        split_value(bytes, object_start, SplitResult::Row)
    }
}

fn split_value(bytes: &[u8], start: usize, make_result: fn(usize) -> SplitResult) -> SplitResult {
    match find_value_end(bytes, start) {
        ValueEnd::At(end) => make_result(end),
        ValueEnd::TooDeep => SplitResult::Fatal(make_nesting_error()),
        ValueEnd::Incomplete => SplitResult::Incomplete,
    }
}

fn make_expected_object_error() -> SplitResult {
    let problem = "expected a JSON object, so the rest of the file is skipped";
    SplitResult::Fatal(RowError(problem.into(), "write an array of objects, or one object per line"))
}

impl RecordSyntax for JsonDocumentSyntax {
    const CAN_RESUME_AT_NEXT_LINE: bool = false;

    fn split_record(&mut self, bytes: &[u8], start: usize, _: bool) -> SplitResult {
        match bytes[start] {
            _ if is_comment_line(&bytes[start..]) => return SplitResult::SkipLine,
            b',' | b':' => {}
            b']' | b'}' if self.depth > 0 => (self.depth, self.is_in_rows) = (self.depth - 1, false),
            _ if self.is_in_rows || self.location.is_none() => return self.split_row(bytes, start),
            b'[' | b'{' if self.depth == MAX_NESTING_DEPTH => return SplitResult::Fatal(make_nesting_error()),
            b'[' | b'{' => match self.opens_rows(bytes, start) {
                // A top-level object that follows an array of rows is also a row.
                Some(false)
                    if self.depth == 0 && self.location.as_ref().is_some_and(|location| location.depth == 1) =>
                {
                    return self.split_row(bytes, start);
                }
                Some(opens_rows) => (self.depth, self.is_in_rows) = (self.depth + 1, opens_rows),
                None => return SplitResult::Incomplete,
            },
            _ if self.depth == 0 => return make_expected_object_error(),
            _ => return split_value(bytes, start, SplitResult::Skip),
        }
        SplitResult::Skip(start + 1)
    }

    fn is_complete(&self) -> bool {
        self.depth == 0
    }
}
