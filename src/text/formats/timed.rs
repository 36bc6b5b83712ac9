//! Shared code of the timed formats: ordering lines by time, and removal of translations.

use std::time::Duration;

use super::translation;
use crate::text::language::Language;

pub struct TimedLine {
    /// Simultaneous lines have equal values.
    pub start: Duration,
    pub words: String,
}

/// Joins `lines` in chronological order and removes translations.
pub fn to_plain_text(mut lines: Vec<TimedLine>) -> String {
    lines.sort_by_key(|line| line.start);
    let mut groups: Vec<&[TimedLine]> = lines.chunk_by(|left, right| left.start == right.start).collect();
    let lyric_groups: Vec<Vec<&str>> =
        groups.iter().map(|group| collect_lyric_lines(group)).filter(|words| !words.is_empty()).collect();
    let is_translated = has_translations(&lyric_groups);
    let is_delayed = is_translated && has_delayed_translations(&lyric_groups);
    groups.truncate(
        groups.iter().rposition(|group| is_delayed && !collect_lyric_lines(group).is_empty()).unwrap_or(groups.len()),
    );
    let mut plain_text = String::new();
    for group in groups {
        let mut lyric_line_count = 0;
        for line in &group[if is_delayed { group.len() - 1 } else { 0 }..] {
            lyric_line_count += usize::from(has_words(&line.words));
            if !is_translated || lyric_line_count <= count_original_lines(group.len()) {
                plain_text.extend([&line.words, "\n"]);
            }
        }
    }
    translation::strip_inline_translations(&plain_text).unwrap_or(plain_text)
}

fn has_words(line: &str) -> bool {
    line.contains(char::is_alphabetic)
}

fn collect_lyric_lines(lines: &[TimedLine]) -> Vec<&str> {
    lines.iter().map(|line| line.words.as_str()).filter(|line| has_words(line)).collect()
}

/// Three simultaneous lines are an original, a transliteration and a translation. With more, the first half is a
/// wrapped original.
fn count_original_lines(line_count: usize) -> usize {
    (line_count / 2).max(1)
}

/// Whether at least a quarter of the groups have several lines, with the last in another language.
fn has_translations(lyric_groups: &[Vec<&str>]) -> bool {
    let pairs: Vec<_> =
        lyric_groups.iter().filter(|lines| lines.len() > 1).map(|lines| (lines[0], lines[lines.len() - 1])).collect();
    4 * pairs.len() >= lyric_groups.len() && translation::are_translation_pairs(&pairs)
}

/// Detects translations that have the end time of their original, which is the start time of the next line. The first
/// and last groups then have one line each.
fn has_delayed_translations(lyric_groups: &[Vec<&str>]) -> bool {
    let is_single_line = |lines: &&Vec<&str>| lines.len() == 1;
    let (Some(first), Some(last)) =
        (lyric_groups.iter().take_while(is_single_line).last(), lyric_groups.last().filter(is_single_line))
    else {
        return false;
    };
    let join_column = |index: usize| {
        lyric_groups.iter().filter(|lines| lines.len() == 2).map(|lines| lines[index]).collect::<Vec<_>>().join("\n")
    };
    Language::are_different_languages(first[0], &join_column(0))
        && Language::are_different_languages(last[0], &join_column(1))
}
