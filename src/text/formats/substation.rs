//! SubStation Alpha subtitles, SSA and ASS.

use std::collections::HashSet;
use std::time::Duration;

use super::plain_text::{split_lines, starts_with_ignoring_case};
use super::{subtitles, timed};
use crate::text::timestamp::parse_clock_time;

/// The event fields used when there is no `Format` line.
const DEFAULT_EVENT_FORMAT: &str = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text";

pub fn matches_format(text: &str) -> bool {
    let first_line =
        split_lines(text).map(str::trim).find(|line| !line.is_empty() && !line.starts_with(';')).unwrap_or_default();
    let has_header = |header: &str| starts_with_ignoring_case(first_line, header);
    has_header("[Script Info]") || has_header("[Events]") && text.contains("Dialogue:")
}

struct SubStationEvent<'a> {
    is_comment: bool,
    start: Duration,
    effect: &'a str,
    text: &'a str,
}

pub fn extract_text(text: &str) -> String {
    let events = parse_events(text);
    // A karaoke template turns each source line into a comment and generates an `fx` event per syllable.
    let is_source = |event: &SubStationEvent| event.is_comment && event.effect == "karaoke";
    let is_templated = events.iter().any(is_source);
    let mut seen_lines = HashSet::new();
    let mut timed_lines = Vec::new();
    for event in &events {
        let is_lyrics = is_source(event) || !(event.is_comment || is_templated && event.effect == "fx");
        let words = strip_override_tags(event.text);
        // Outline and shadow effects duplicate a line on other layers.
        if is_lyrics && seen_lines.insert((event.start, words.clone())) {
            timed_lines.extend(
                subtitles::extract_lyric_lines(&words)
                    .into_iter()
                    .map(|words| timed::TimedLine { start: event.start, words }),
            );
        }
    }
    timed::to_plain_text(timed_lines)
}

fn parse_events(text: &str) -> Vec<SubStationEvent<'_>> {
    let mut format = EventFormat::new(DEFAULT_EVENT_FORMAT);
    let mut events = Vec::new();
    for (kind, fields) in split_lines(text).filter_map(|line| line.trim().split_once(':')) {
        match kind.to_ascii_lowercase().as_str() {
            "format" if fields.to_ascii_lowercase().ends_with("text") => format = EventFormat::new(fields),
            "dialogue" => events.extend(format.parse_event(fields, false)),
            "comment" => events.extend(format.parse_event(fields, true)),
            _ => {}
        }
    }
    events
}

/// The field indices of an event. The text is the last field and may contain commas.
struct EventFormat {
    field_count: usize,
    start_index: Option<usize>,
    effect_index: Option<usize>,
}

impl EventFormat {
    fn new(names: &str) -> Self {
        let find_index =
            |field_name: &str| names.split(',').position(|name| name.trim().eq_ignore_ascii_case(field_name));
        Self {
            field_count: names.split(',').count(),
            start_index: find_index("start"),
            effect_index: find_index("effect"),
        }
    }

    fn parse_event<'a>(&self, fields: &'a str, is_comment: bool) -> Option<SubStationEvent<'a>> {
        let get_field = |index: usize| Some(fields.splitn(self.field_count, ',').nth(index)?.trim());
        Some(SubStationEvent {
            is_comment,
            start: self.start_index.and_then(get_field).and_then(parse_clock_time).unwrap_or_default(),
            effect: self.effect_index.and_then(get_field).unwrap_or_default(),
            text: get_field(self.field_count - 1)?,
        })
    }
}

/// Removes override blocks in braces, and the drawing commands between `\p1` and `\p0`.
fn strip_override_tags(mut text: &str) -> String {
    let (mut words, mut is_drawing) = (String::new(), false);
    loop {
        let block = text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
        let (before, (overrides, after)) = block.unwrap_or((text, ("", "")));
        if !is_drawing {
            words.push_str(before);
        }
        if after.is_empty() {
            return words;
        }
        let scale = overrides.rsplit('\\').find_map(|tag| tag.trim().strip_prefix('p')?.parse::<u8>().ok());
        is_drawing = scale.map_or(is_drawing, |scale| scale > 0);
        text = after;
    }
}
