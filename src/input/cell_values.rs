//! Parses lyrics and names from table cells, which may contain JSON or Python literals.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use super::table::normalise_column_name;
use crate::base::literal;
use crate::song::FieldKind;
use crate::text::formats::json::extract_lyrics;
use crate::text::timestamp::parse_timestamp;

/// Parses a cell that is text or a list of lines. Returns `None` for any other JSON value.
pub fn parse_lyrics_cell(kind: FieldKind, text: &str) -> Option<Cow<'_, str>> {
    if kind == FieldKind::Json && text.starts_with(['[', '{']) {
        return extract_lyrics(&serde_json::from_str(text).ok()?).map(Cow::Owned);
    }
    let is_list = text.ends_with([']', ')']) && literal::has_list_prefix(text);
    let lines = is_list.then(|| extract_lyrics(&literal::parse_collection_literal(text)?)).flatten();
    Some(lines.or_else(|| literal::decode_python_bytes_literal(text)).map_or(Cow::Borrowed(text), Cow::Owned))
}

/// The members of a cell that is an object with further song fields.
#[derive(Default)]
pub struct NestedFields(Map<String, Value>);

impl NestedFields {
    pub fn from_cell(cell: &str) -> Self {
        match literal::parse_collection_literal(cell) {
            Some(Value::Object(object)) => Self(object),
            _ => Self::default(),
        }
    }

    /// Returns the value of the first key in `names` that is present, as cell text.
    pub fn get(&self, names: &[&str]) -> Option<String> {
        let find_member =
            |name: &&str| self.0.iter().find(|(key, _)| normalise_column_name(key) == normalise_column_name(name));
        let (_, value) = names.iter().find_map(find_member).filter(|(_, value)| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

/// Returns the cell text, the first item of a list, or the `name` member of an object.
pub fn parse_name_cell(kind: FieldKind, text: &str) -> Option<String> {
    let text = text.trim();
    let is_structured = literal::has_list_prefix(text)
        || text.starts_with("{'")
        || text.starts_with("{\"")
        || (kind == FieldKind::Json && text.starts_with(['[', '{']));
    match is_structured.then(|| literal::parse_collection_literal(text)).flatten() {
        Some(value) => {
            let first = value.get(0).unwrap_or(&value);
            first.get("name").unwrap_or(first).as_str().map(str::to_owned)
        }
        None => (!text.is_empty() && text != "[]").then(|| text.to_owned()),
    }
}

/// Parses `3:35`, `0:03:35`, `215` (seconds) or `215000` (milliseconds).
pub fn parse_duration_cell(text: &str) -> Option<Duration> {
    /// Few tracks are shorter than 10 seconds or longer than 10,000.
    const MIN_MILLISECONDS: f64 = 10_000.0;
    let text: String = text.nfkc().collect();
    let number = parse_timestamp(&text)?.as_secs_f64();
    let seconds = if number >= MIN_MILLISECONDS && !text.contains(':') { number / 1000.0 } else { number };
    Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn duration_cell_is_seconds_milliseconds_or_clock_time() {
        for (text, expected) in [
            ("215", Some(215_000)),
            ("215000", Some(215_000)),
            ("3:35", Some(215_000)),
            ("３：３５", Some(215_000)),
            ("3:00:00", Some(10_800_000)),
            ("0", None),
            ("-1", None),
            ("", None),
        ] {
            assert_eq!(parse_duration_cell(text).map(|duration| duration.as_millis()), expected, "{text}");
        }
    }

    #[test]
    fn name_cell_is_text_first_item_or_name_member() {
        for (text, expected) in [
            (" Odile Fen ", Some("Odile Fen")),
            ("['Odile Fen', 'Rue Marsh']", Some("Odile Fen")),
            (r#"[{"id": 1, "name": "Odile Fen"}]"#, Some("Odile Fen")),
            ("[unknown]", Some("[unknown]")),
            ("[]", None),
        ] {
            assert_eq!(parse_name_cell(FieldKind::Text, text).as_deref(), expected, "{text}");
        }
    }
}
