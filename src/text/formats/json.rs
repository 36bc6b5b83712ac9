//! Lyrics as JSON: lists of lines or words, with or without timestamps. Each lyrics service has its own schema, so
//! members are recognised by name.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::Reason;
use crate::text::timestamp::is_timestamp;
use crate::text::tokens::is_unspaced_script;

/// The parsed tree can be 40 times larger than its text.
const MAX_JSON_BYTES: usize = 1 << 20;
/// Keys that hold the text of a word, a line or a song, in order of preference. They are compared without case or
/// punctuation.
#[rustfmt::skip]
const LYRICS_KEYS: &[&str] = &[
    "words", "text", "line", "lyric", "lyrics", "lyricsbody", "plainlyrics", "syncedlyrics", "richsyncbody",
    "subtitlebody", "lines", "plain", "content", "x", "word", "segments", "syllables", "segs", "utf8", "l", "c",
];
/// Keys whose objects are the words or syllables of one line.
const WORD_LIST_KEYS: &[&str] = &["words", "syllables", "segs", "l"];
/// A list of at least this many single words is treated as tokens, not as lines.
const MIN_TOKEN_COUNT: usize = 20;

/// Also matches truncated JSON, so that it is reported as unreadable.
pub fn matches_format(text: &str) -> bool {
    text[1..].trim_start().starts_with(['"', '{', '['])
        && serde_json::from_str::<IgnoredAny>(text).err().is_none_or(|error| error.is_eof() && text.contains("\":"))
}

pub fn extract_text(text: &str) -> Result<String, Reason> {
    if text.len() > MAX_JSON_BYTES {
        return Err(Reason::Unreadable);
    }
    let value: Value = serde_json::from_str(text).map_err(|_| Reason::Unreadable)?;
    let is_song = |object| is_keyed_by_timestamp(object) || has_lyrics_key(&value);
    value.as_object().is_none_or(is_song).then(|| extract_lyrics(&value)).flatten().ok_or(Reason::NotLyrics)
}

/// Joins the lines in `value`. A line may be null or a timestamped object, and a nested list is a stanza. Returns
/// `None` if `value` contains no text.
pub fn extract_lyrics(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Null => Some(String::new()),
        Value::Array(items) if is_timed_line(items) => extract_lyrics(items.last()?),
        Value::Array(items) => extract_list(items.iter()),
        Value::Object(object) if is_keyed_by_timestamp(object) => extract_list(object.values()),
        Value::Object(object) => match find_lyrics_member(object)? {
            (key, Value::Array(items))
                if WORD_LIST_KEYS.iter().any(|name| matches_key(key, name)) && items.iter().all(Value::is_object) =>
            {
                Some(join_words(&items.iter().filter_map(extract_lyrics).collect::<Vec<_>>()))
            }
            (_, member) => extract_lyrics(member),
        },
        Value::Number(_) | Value::Bool(_) => None,
    }
}

fn extract_list<'a>(items: impl Iterator<Item = &'a Value>) -> Option<String> {
    let mut items = items.peekable();
    let is_nested = items.peek().and_then(|first| first.as_array()).is_some_and(|first| !is_timed_line(first));
    let extracted: Vec<Option<String>> = items.map(extract_lyrics).collect();
    if !extracted.is_empty() && extracted.iter().all(Option::is_none) {
        return None;
    }
    let texts: Vec<String> = extracted.into_iter().map(Option::unwrap_or_default).collect();
    let iter_tokens = || texts.iter().flat_map(|text| text.trim().lines());
    let is_token = |token: &str| !token.contains(|c| c == ' ' || is_unspaced_script(c));
    let is_token_list = iter_tokens().all(is_token) && iter_tokens().count() >= MIN_TOKEN_COUNT;
    Some(match (is_token_list, is_nested) {
        (true, true) => texts.iter().map(|line| line.replace('\n', " ") + "\n").collect(),
        (true, false) => join_words(&texts),
        (false, true) => texts.join("\n\n"),
        (false, false) => texts.join("\n"),
    })
}

/// Separates `words` with spaces, except in scripts without them. If at least a fifth have their own space, they are
/// syllables and are concatenated.
fn join_words(words: &[String]) -> String {
    let spaced_count = words.iter().filter(|word| word.starts_with(' ') || word.ends_with(' ')).count();
    let has_spaces = 5 * spaced_count >= words.len();
    let mut line = String::new();
    for word in words {
        let is_unspaced = line.ends_with(is_unspaced_script) && word.starts_with(is_unspaced_script);
        line.extend([if has_spaces || is_unspaced || line.is_empty() { "" } else { " " }, word]);
    }
    line
}

/// Whether `items` has the form `[1.5, "words"]`.
fn is_timed_line(items: &[Value]) -> bool {
    let is_time = |time: &Value| {
        time.is_number() || time.as_str().is_some_and(|time| is_timestamp(time.trim_matches(['[', ']'])))
    };
    matches!(items, [time, .., Value::String(_)] if is_time(time))
}

fn is_keyed_by_timestamp(object: &Map<String, Value>) -> bool {
    !object.is_empty() && object.keys().all(|key| is_timestamp(key))
}

fn matches_key(key: &str, name: &str) -> bool {
    key.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).eq(name.chars())
}

/// Whether `value` has one of [`LYRICS_KEYS`] at any depth.
fn has_lyrics_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_lyrics_key),
        Value::Object(object) => object
            .iter()
            .any(|(key, member)| LYRICS_KEYS.iter().any(|name| matches_key(key, name)) || has_lyrics_key(member)),
        _ => false,
    }
}

fn find_lyrics_member(object: &Map<String, Value>) -> Option<(&String, &Value)> {
    let is_list = |value: &Value| value.as_array().is_some_and(|items| !items.is_empty());
    let find_member = |name: &&str| object.iter().find(|(key, _)| matches_key(key, name));
    let iter_candidates = || LYRICS_KEYS.iter().filter_map(find_member);
    let find_unique = |predicate: &dyn Fn(&Value) -> bool| {
        let mut matches = object.iter().filter(|(_, value)| predicate(value));
        matches.next().filter(|_| matches.next().is_none())
    };
    // The `text` of a Whisper transcript has no line breaks, so its segments come first. Otherwise the full text of a
    // line or a song is preferred to its parts.
    find_member(&"segments")
        .filter(|(_, value)| is_list(value))
        .or_else(|| iter_candidates().find(|(_, value)| value.as_str().is_some_and(|text| !text.is_empty())))
        .or_else(|| iter_candidates().find(|(_, value)| is_list(value) || value.is_object()))
        .or_else(|| iter_candidates().next())
        .or_else(|| object.iter().find(|(_, value)| has_lyrics_key(value)))
        .or_else(|| find_unique(&is_list))
        .or_else(|| find_unique(&|value| value.as_str().is_some_and(|text| text.contains(char::is_alphabetic))))
}
