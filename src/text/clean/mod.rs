//! The lyrics cleaner, shared by training and prediction.
//!
//! A format parser produces plain text, `genius`, `title` and `description` strip headings and footers, `scan` flags
//! the lines that need the rules in `lines`, and `sections` writes the output and expands repeats.

mod boilerplate;
mod brackets;
mod characters;
mod description;
mod genius;
mod keywords;
mod label;
mod lines;
mod missing_line_breaks;
mod names;
mod placeholder_detection;
mod scan;
mod sections;
mod title;
mod track_list;

use std::borrow::Cow;

use super::formats;
use super::formats::{chords, translation};
use crate::Reason;
use lines::LineCleaner;
use track_list::is_track_list;

/// Longer input is rejected as `Reason::Unreadable`. File and table readers apply a lower limit before decoding.
const MAX_INPUT_BYTES: usize = 8 << 20;

/// Overwrites `cleaned_text` with the lyric lines of `raw_text`.
///
/// Lines keep their case and punctuation, are trimmed and end in LF; one blank line separates sections. The output is
/// NFC, with ASCII apostrophes and spaces and no control characters.
pub fn clean_lyrics(raw_text: &str, cleaned_text: &mut String) -> Result<(), Reason> {
    cleaned_text.clear();
    if raw_text.len() > MAX_INPUT_BYTES {
        return Err(Reason::Unreadable);
    }
    let trimmed_text = characters::trim_invisible(raw_text);
    let text = formats::to_plain_text(trimmed_text)?;
    // A parser removes the start times of a track list, but may also reveal its lines. Numbers in XML are markup.
    if !trimmed_text.starts_with('<') && is_track_list(trimmed_text)
        || matches!(text, Cow::Owned(_)) && is_track_list(text.trim())
    {
        return Err(Reason::NotLyrics);
    }
    let statistics = write_lyric_lines(&text, cleaned_text);
    if statistics.has_chord_candidate
        && let Some(text) = chords::strip_chord_lines(&text)
    {
        write_lyric_lines(&text, cleaned_text);
    } else if statistics.delimited_line_count > 2
        && let Some(text) = translation::strip_inline_translations(&text)
    {
        write_lyric_lines(&text, cleaned_text);
    }
    placeholder_detection::detect_missing_lyrics(raw_text, cleaned_text).map_or(Ok(()), |reason| {
        cleaned_text.clear();
        Err(reason)
    })
}

fn write_lyric_lines(text: &str, cleaned_text: &mut String) -> lines::LineStatistics {
    cleaned_text.clear();
    cleaned_text.reserve(text.len() + 2);
    let mut cleaner = LineCleaner::new(cleaned_text);
    let body = genius::strip_heading_and_buttons(characters::trim_invisible(text));
    let mut rest = description::strip_description(title::strip_headings(body));
    while let Some((before, after)) = genius::split_at_advert(rest) {
        cleaner.process_text(before);
        cleaner.process_advert();
        rest = after;
    }
    cleaner.process_text(rest);
    cleaner.finish()
}
