//! SRT and WebVTT, including roll-up captions, which repeat each line in several cues.

use std::collections::HashMap;
use std::time::Duration;

use super::plain_text::{contains_any, replace_spans, split_lines};
use super::timed;
use crate::text::timestamp::parse_timestamp;

/// Maximum number of lines that roll-up captions carry over to the next cue.
const MAX_ROLL_UP_LINE_COUNT: usize = 4;
const SOUND_KEYWORDS: &[&str] = &["music", "música", "musique", "musik", "playing", "applause", "singing"];

struct SubtitleCue {
    /// The sequence number of the cue. Cues with identical timings share one.
    index: u64,
    lines: Vec<CueLine>,
}

struct CueLine {
    words: String,
    /// Roll-up captions have word timestamps only in the first occurrence of a line.
    has_word_timestamps: bool,
}

pub fn matches_format(text: &str) -> bool {
    text.starts_with("WEBVTT") || text.contains("-->") && split_lines(text).take(40).any(is_timing_line)
}

/// Matches a timestamp or a cue number.
fn is_numeric_time(text: &str) -> bool {
    parse_timestamp(text).is_some()
}

fn is_timing_line(line: &str) -> bool {
    line.split_once("-->").is_some_and(|(start, end)| {
        // Some editors write a colon before the milliseconds, so the last field is parsed separately.
        let start = start.trim();
        start.rsplit_once(':').is_some_and(|(clock, seconds)| is_numeric_time(clock) && is_numeric_time(seconds))
            && end.trim_start().starts_with(|c: char| c.is_ascii_digit())
    })
}

pub fn extract_text(text: &str) -> String {
    let cues = parse_cues(text);
    let uses_roll_up = is_roll_up(&cues);
    let mut timed_lines = Vec::new();
    let mut previous_lines: &[CueLine] = &[];
    for cue in &cues {
        let new_lines = cue.lines[if uses_roll_up { count_overlapping_lines(previous_lines, &cue.lines) } else { 0 }..]
            .iter()
            .map(|line| line.words.clone());
        let new_lines = if uses_roll_up { new_lines.collect() } else { join_wrapped_lines(new_lines) };
        timed_lines.extend(
            new_lines.into_iter().map(|words| timed::TimedLine { start: Duration::from_secs(cue.index), words }),
        );
        previous_lines = &cue.lines;
    }
    timed::to_plain_text(timed_lines)
}

/// Returns the lyric lines in one line of cue text.
pub fn extract_lyric_lines(text: &str) -> Vec<String> {
    join_wrapped_lines(parse_cue_lines(text).into_iter().map(|line| line.words))
}

/// Joins the lines that were wrapped to fit the screen.
fn join_wrapped_lines(display_lines: impl Iterator<Item = String>) -> Vec<String> {
    let (mut lines, mut previous_line) = (Vec::<String>::new(), String::new());
    for line in display_lines {
        match lines.last_mut().filter(|_| is_wrapped(&previous_line, &line)) {
            Some(last) => last.extend([" ", &line]),
            None => lines.push(line.clone()),
        }
        previous_line = line;
    }
    lines
}

fn is_wrapped(previous_line: &str, line: &str) -> bool {
    let between_notes = previous_line.starts_with('♪') && !previous_line.ends_with('♪') && !line.starts_with('♪');
    let is_cased = previous_line.contains(char::is_uppercase) || !previous_line.contains(char::is_alphabetic);
    between_notes || line.starts_with(char::is_lowercase) && !previous_line.starts_with(char::is_lowercase) && is_cased
}

fn parse_cues(text: &str) -> Vec<SubtitleCue> {
    let lines: Vec<&str> = split_lines(text).map(str::trim).collect();
    let timings = lines.iter().filter(|line| is_timing_line(line));
    let mut blocks = lines.split(|line| is_timing_line(line)).skip(1).zip(timings).peekable();
    let (mut cues, mut indices_by_timing) = (Vec::new(), HashMap::new());
    while let Some((mut block, timing)) = blocks.next() {
        // The line before a timing line is the identifier of the next cue.
        if blocks.peek().is_some()
            && let [preceding @ .., identifier] = block
            && (is_numeric_time(identifier) || preceding.last() == Some(&""))
        {
            block = preceding;
        }
        // A `NOTE` block after an empty cue is a comment.
        let is_comment = |line: &str| block[0].is_empty() && line.split([' ', '\t']).next() == Some("NOTE");
        let body = block.iter().skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
        let lines: Vec<CueLine> =
            body.take_while(|line| !is_comment(line)).flat_map(|line| parse_cue_lines(line)).collect();
        if !lines.is_empty() {
            let times: Vec<&str> = timing.split_whitespace().take(3).collect();
            cues.push(SubtitleCue { index: *indices_by_timing.entry(times).or_insert(cues.len() as u64), lines });
        }
    }
    cues
}

/// SubStation's `\N`, `\n` and `\h` are common in SRT too.
fn parse_cue_lines(text: &str) -> Vec<CueLine> {
    text.replace("\\h", " ").replace("\\n", "\\N").split("\\N").filter_map(parse_cue_line).collect()
}

/// Removes ruby annotations. The `</rt>` before `</ruby>` is optional.
fn strip_ruby_text(line: &str) -> String {
    let mut segments = line.split("<rt");
    let mut output = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        output.push_str(
            &segment[["</rt>", "</ruby>"].iter().filter_map(|end| segment.find(end)).min().unwrap_or(segment.len())..],
        );
    }
    output
}

/// Matches the content of `{\an8}`, `{i}`, `{/i}` or `{y:i}`.
fn is_style_tag(content: &str) -> bool {
    let name = content.trim_start_matches('/').split(':').next().unwrap_or_default();
    content.starts_with('\\') || name.len() == 1 && (content.contains(':') || "biusBIUS".contains(name))
}

fn parse_cue_line(line: &str) -> Option<CueLine> {
    let is_tag =
        |content: &str| is_numeric_time(content) || content.trim_start_matches('/').starts_with(char::is_alphabetic);
    let words = replace_spans(&strip_ruby_text(line).replace("<br>", " "), ['<', '>'], "", is_tag);
    let words = replace_spans(&words, ['{', '}'], "", is_style_tag);
    let words = words.trim_start_matches("&gt;").trim_start_matches(['-', '>', ' ']).trim_matches(['#', ' ']);
    let is_sound = words.starts_with(['(', '['])
        && words.ends_with([')', ']'])
        && words.split(' ').count() <= 3
        && contains_any(&words.to_lowercase(), SOUND_KEYWORDS);
    let has_word_timestamps =
        line.split('<').skip(1).any(|tag| tag.split_once('>').is_some_and(|(content, _)| is_numeric_time(content)));
    (!words.is_empty() && !is_sound).then(|| CueLine { words: words.to_owned(), has_word_timestamps })
}

/// Counts the leading lines of `cue` that repeat the end of `previous_lines`.
fn count_overlapping_lines(previous_lines: &[CueLine], cue: &[CueLine]) -> usize {
    let max_overlap = (cue.len() - 1).clamp(1, MAX_ROLL_UP_LINE_COUNT).min(previous_lines.len());
    let is_repeated = |(old, new): (&CueLine, &CueLine)| !new.has_word_timestamps && old.words == new.words;
    (1..=max_overlap)
        .rev()
        .find(|&count| previous_lines[previous_lines.len() - count..].iter().zip(cue).all(is_repeated))
        .unwrap_or(0)
}

/// Whether more than half of the multi-line cues overlap the previous cue.
fn is_roll_up(cues: &[SubtitleCue]) -> bool {
    let iter_multi_line_pairs = || cues.windows(2).filter(|pair| pair[1].lines.len() > 1);
    let overlapping_count =
        iter_multi_line_pairs().filter(|pair| count_overlapping_lines(&pair[0].lines, &pair[1].lines) > 0).count();
    2 * overlapping_count > iter_multi_line_pairs().count()
}
