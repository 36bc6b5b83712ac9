//! Strips the title and artist lines that precede a song, and a tag editor's language prefix.

use super::names::{count_words, has_lyric_word, is_title_case};
use crate::text::formats::plain_text::strip_language_prefix;

const MAX_HEADING_BYTES: usize = 150;
/// Maximum number of consecutive headings to strip.
const MAX_HEADING_COUNT: usize = 4;

/// Returns the first line, trimmed, and the text after its line terminator.
fn split_first_line(text: &str) -> (&str, &str) {
    let end = memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
    let rest = &text[end..];
    (text[..end].trim(), rest.strip_prefix("\r\n").or_else(|| rest.get(1..)).unwrap_or(rest))
}

/// Returns `text` without its leading headings.
pub fn strip_headings(text: &str) -> &str {
    let mut text = strip_markdown_title(strip_front_matter(strip_language_prefix(text)));
    for heading_count in 0..MAX_HEADING_COUNT {
        let Some(rest) = strip_heading(text, heading_count > 0) else { break };
        text = rest.trim_start();
    }
    text
}

/// Strips YAML front matter: `key: value` lines between two `---` delimiters.
fn strip_front_matter(text: &str) -> &str {
    let has_fields = |fields: &str| {
        split_first_line(fields.trim_start()).0.split_once(':').is_some_and(|(key, _)| !key.contains(' '))
    };
    let parts = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    parts.filter(|(fields, _)| has_fields(fields)).map_or(text, |(_, rest)| rest.trim_start())
}

/// Strips a `# ` title only if no other line has that prefix: subtitles and section headers also use `#`.
fn strip_markdown_title(text: &str) -> &str {
    let Some(rest) = text.strip_prefix("# ").map(|title| split_first_line(title).1) else { return text };
    let has_blank_line = split_first_line(rest).0.is_empty() && !rest.trim_start().is_empty();
    if has_blank_line && !rest.contains("\n# ") { rest.trim_start() } else { text }
}

fn strip_heading(text: &str, follows_heading: bool) -> Option<&str> {
    if text.starts_with(['[', '(']) {
        return None;
    }
    let (first_line, rest) = split_first_line(text);
    if first_line.len() > MAX_HEADING_BYTES || rest.is_empty() {
        return None;
    }
    let name = [" Lyrics", " lyrics", " LYRICS"].iter().find_map(|suffix| first_line.strip_suffix(suffix));
    if let Some(name) = name {
        return (is_title_case(name) && (count_words(name) > 1 || !first_line.ends_with("lyrics")) || is_quoted(name))
            .then_some(rest);
    }
    if !is_title_case(first_line) || first_line.ends_with([',', ':']) {
        return None;
    }
    let starts_with_separator = |rest: &str| split_first_line(rest).0.is_empty() || rest.starts_with('[');
    let (second_line, after_second) = split_first_line(rest);
    let artist = second_line.strip_prefix("by ").or_else(|| second_line.strip_prefix("By "));
    if artist.is_some_and(is_artist) && starts_with_separator(after_second) {
        return Some(after_second);
    }
    if follows_heading && is_quoted(first_line) && starts_with_separator(rest) {
        return Some(rest);
    }

    let has_dash_form =
        [" - ", " – ", " — "].iter().find_map(|dash| first_line.split_once(dash)).is_some_and(|(left, right)| {
            (is_artist(left) || is_artist(right))
                && left != right
                && (starts_with_separator(rest) || count_words(first_line) > 3)
        });
    let has_by_form =
        first_line.rsplit_once(" by ").is_some_and(|(_, artist)| is_artist(artist)) && starts_with_separator(rest);
    let is_short_phrase =
        |line: &str| (2..=6).contains(&count_words(line)) && !line.ends_with([',', '.', '!', '?', ')']);
    let has_two_line_form = is_short_phrase(first_line)
        && is_short_phrase(second_line)
        && is_title_case(second_line)
        && (is_artist(first_line) || is_artist(second_line))
        && starts_with_separator(after_second);
    let rest = if has_dash_form || has_by_form { rest } else { has_two_line_form.then_some(after_second)? };
    // Title case identifies a heading only if the lyrics themselves are not in title case.
    let has_plain_lines = rest.lines().take(12).any(|line| count_words(line) > 2 && !is_title_case(line));
    (has_plain_lines && first_line != second_line && !rest.contains(first_line)).then_some(rest)
}

fn is_artist(text: &str) -> bool {
    is_title_case(text) && !text.starts_with(char::is_lowercase) && !text.ends_with(['!', '?']) && !has_lyric_word(text)
}

fn is_quoted(text: &str) -> bool {
    text.starts_with(['"', '“']) && text.ends_with(['"', '”'])
}
