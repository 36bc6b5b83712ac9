//! Detects a description of the song above its first section header.

use super::keywords::LyricLikelihood;
use super::label::SectionLabel;
use crate::text::formats::plain_text::{contains_any, contains_ignoring_case, get_prefix, split_lines};

pub const MAX_DESCRIPTION_BYTES: usize = 6000;
/// Minimum length of a description paragraph. Almost all lyric lines are shorter.
pub const MIN_PARAGRAPH_BYTES: usize = 90;
/// Keywords that identify a song description.
pub const DESCRIPTION_KEYWORDS: &[&str] = &[" song", " track", " album", " single", " recorded ", " released "];
/// A description is in the third person, unlike a spoken introduction.
const PERSONAL_PRONOUNS: &[&str] = &["I", "me", "my", "we", "our", "you", "your", "y'all"];

/// Whether `line` and `next_line` are consecutive lines of a stanza, rather than paragraphs.
fn are_stanza_lines(line: &str, next_line: &str) -> bool {
    [line, next_line].iter().all(|line| (1..MIN_PARAGRAPH_BYTES).contains(&line.trim_ascii().len()))
}

/// Whether `text`, which precedes the first section header, has no stanza and has a sentence about the song.
pub fn is_description(text: &str) -> bool {
    let is_personal = |word: &str| contains_ignoring_case(PERSONAL_PRONOUNS, word);
    let is_about_song = |line: &str| {
        line.trim_end().trim_end_matches(['”', '"', ')']).ends_with(['.', ':'])
            && contains_any(line, DESCRIPTION_KEYWORDS)
            && !line.split(|c: char| !c.is_alphabetic()).any(is_personal)
    };
    !split_lines(text).zip(split_lines(text).skip(1)).any(|(line, next_line)| are_stanza_lines(line, next_line))
        && split_lines(text).any(is_about_song)
}

/// Removes the description above the first section header of `text`, if it has one.
pub fn strip_description(text: &str) -> &str {
    let (mut offset, mut previous_line) = (0, "");
    let line_terminator = if text.contains('\n') { '\n' } else { '\r' };
    for line in get_prefix(text, MAX_DESCRIPTION_BYTES).split_inclusive(line_terminator) {
        let is_header = || {
            SectionLabel::parse(line.trim()).is_some_and(|label| {
                let is_bare_header = label.rest.is_empty() && label.lyric_likelihood == LyricLikelihood::Never;
                label.section.is_some() && (line.starts_with('[') || is_bare_header)
            })
        };
        if offset > 0 && is_header() {
            return if is_description(&text[..offset]) { &text[offset..] } else { text };
        }
        if line.starts_with('[') || are_stanza_lines(previous_line, line) {
            break;
        }
        (offset, previous_line) = (offset + line.len(), line);
    }
    text
}
