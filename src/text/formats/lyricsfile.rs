//! LRCLIB's Lyricsfile: a YAML mapping with `version`, `metadata`, timed `lines` and `plain` lyrics.

use std::time::Duration;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

use super::plain_text::split_lines;
use super::timed::{self, TimedLine};
use crate::Reason;

/// The parser's tokens and the tree can be 150 times larger than their text.
const MAX_YAML_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 16;
const SUPPORTED_VERSION: &str = "1.0";

pub fn matches_format(text: &str) -> bool {
    let has_key = |key: &str| {
        let mut keys = split_lines(text).filter_map(|line| Some(line.split_once(':')?.0));
        keys.any(|actual| actual.trim_end().trim_matches(['"', '\'']) == key)
    };
    text.contains("metadata") && has_key("metadata") && has_key("version")
}

/// Prefers `plain`, because only it has stanza breaks.
pub fn extract_text(text: &str) -> Result<String, Reason> {
    // The specification forbids reading an unknown version as 1.0.
    let document =
        parse_yaml(text).filter(|document| document["version"] == SUPPORTED_VERSION).ok_or(Reason::Unreadable)?;
    if document["metadata"]["instrumental"].as_str().is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
        return Err(Reason::Instrumental);
    }
    if let Some(plain) = document["plain"].as_str().filter(|plain| !plain.trim().is_empty()) {
        return Ok(plain.to_owned());
    }
    let parse_line = |line: &Value| {
        let start = Duration::from_millis(line["start_ms"].as_str()?.parse().ok()?);
        Some(TimedLine { start, words: line["text"].as_str().unwrap_or_default().to_owned() })
    };
    let lines: Option<Vec<TimedLine>> = document["lines"].as_array().into_iter().flatten().map(parse_line).collect();
    lines.map(timed::to_plain_text).ok_or(Reason::Unreadable)
}

/// Parses the first document of `text`. Every scalar but null becomes a string. Returns `None` for invalid YAML, an
/// alias, a duplicate key or an exceeded limit.
fn parse_yaml(text: &str) -> Option<Value> {
    if text.len() > MAX_YAML_BYTES {
        return None;
    }
    // The nodes of each open collection. In a mapping, keys and values alternate.
    let mut open_collections: Vec<Vec<Value>> = Vec::new();
    for event in Parser::new_from_str(text) {
        let node = match event.ok()?.0 {
            Event::SequenceStart(..) | Event::MappingStart(..) if open_collections.len() < MAX_DEPTH => {
                open_collections.push(Vec::new());
                continue;
            }
            Event::Scalar(text, ScalarStyle::Plain, ..) if ["", "~", "null"].contains(&&*text) => Value::Null,
            Event::Scalar(text, ..) => Value::String(text.into_owned()),
            Event::SequenceEnd => Value::Array(open_collections.pop()?),
            Event::MappingEnd => {
                let (mut nodes, mut mapping) = (open_collections.pop()?.into_iter(), Map::new());
                while let Some(key) = nodes.next() {
                    mapping.insert(key.as_str()?.to_owned(), nodes.next()?).is_none().then_some(())?;
                }
                Value::Object(mapping)
            }
            Event::StreamStart | Event::DocumentStart(_) => continue,
            _ => return None,
        };
        match open_collections.last_mut() {
            Some(parent) => parent.push(node),
            None => return Some(node),
        }
    }
    None
}
