//! Classifies each line as lyrics, a header or boilerplate. Most lines take a fast path that skips the rules.

use std::mem;

use super::brackets::BracketContent;
use super::keywords::LyricLikelihood;
use super::label::SectionLabel;
use super::scan::LineFlags;
use super::sections::{MAX_LINE_BYTES, SectionWriter};
use super::{boilerplate, brackets, characters, genius, keywords, label, missing_line_breaks, names, scan};
use crate::text::formats::chords;
use crate::text::unicode::{is_alphanumeric, is_common_letter};

#[derive(Default)]
pub struct LineStatistics {
    /// At least one line may be chords or tablature. Confirming this requires the whole text.
    pub has_chord_candidate: bool,
    /// Number of lines containing `/` or `|`, which may separate a translation from its original.
    pub delimited_line_count: usize,
}

pub struct LineCleaner<'a> {
    writer: SectionWriter<'a>,
    statistics: LineStatistics,
    in_footer: bool,
    /// The previous line was a CCLI licence number, so a list of writers may follow.
    follows_licence: bool,
    /// Scratch buffers, reused between lines.
    normalised: String,
    words: String,
}

/// Bit masks of the line prefixes that cannot start a chord line or a label. Bit `p` of `[i][byte]` is set if pattern
/// `p` allows `byte` at index `i`.
static LYRIC_PREFIX_MASKS: [[u8; 256]; 3] = {
    let (mut masks, mut index) = ([[0; 256]; 3], 0);
    while index < 256 {
        let byte = index as u8;
        let (is_letter, is_root) = (byte.is_ascii_alphabetic(), matches!(byte, b'A'..=b'G'));
        let patterns = [
            [is_letter && !is_root, true, true],
            [is_root, byte != b' ' && byte != b'm', true],
            [is_root, byte == b'm', byte != b' '],
            [is_root, true, byte.is_ascii_lowercase()],
            [matches!(byte, b'\'' | b'"' | b'('), is_letter, true],
        ];
        let mut cell = 0;
        while cell < 3 * patterns.len() {
            masks[cell % 3][index] |= (patterns[cell / 3][cell % 3] as u8) << (cell / 3);
            cell += 1;
        }
        index += 1;
    }
    masks
};

/// Whether no rule can apply to `line`, which is trimmed and has only Latin letters and sentence punctuation.
#[inline(always)]
fn is_plain_lyric_line(line: &[u8]) -> bool {
    let (Some(prefix), Some(suffix)) = (line.first_chunk::<4>(), line.last_chunk::<4>()) else { return false };
    let patterns =
        (0..3).fold(u8::MAX, |patterns, index| patterns & LYRIC_PREFIX_MASKS[index][usize::from(prefix[index])]);
    let may_be_url = suffix[0] == b'.';
    patterns != 0 && !may_be_url && !keywords::has_label_prefix(prefix) && !boilerplate::has_notice_prefix(line)
}

/// A more precise check than [`is_plain_lyric_line`] for lines without markup. It is still cheaper than the full rules.
fn starts_with_lyric_word(line: &str) -> bool {
    let Some((before, first_token, _)) = keywords::split_next_token(line) else { return false };
    first_token.starts_with(char::is_alphabetic)
        && keywords::find_keyword(first_token).is_none()
        && !boilerplate::has_notice_prefix(&line.as_bytes()[before.len()..])
        && !chords::is_chord(first_token)
        && !chords::is_tablature(line)
}

/// Whether no parenthesis in `line` starts a label, a credit or a notice.
fn has_only_backing_vocals(line: &[u8]) -> bool {
    memchr::memchr_iter(b'(', line).all(|offset| {
        let content = line[offset + 1..].trim_ascii_start();
        content.first_chunk().is_none_or(|prefix| !keywords::has_label_prefix(prefix))
            && !boilerplate::has_notice_prefix(content)
    })
}

impl<'a> LineCleaner<'a> {
    pub fn new(cleaned_text: &'a mut String) -> Self {
        let (normalised, words) = Default::default();
        Self {
            writer: SectionWriter::new(cleaned_text),
            statistics: LineStatistics::default(),
            in_footer: false,
            follows_licence: false,
            normalised,
            words,
        }
    }

    /// Cleans `text`. Consecutive plain lines are written with a single copy.
    pub fn process_text(&mut self, text: &str) {
        let bytes = text.as_bytes();
        let (mut pending_start, mut is_fast_path_disabled) = (0, self.is_fast_path_disabled());
        scan::for_each_line(
            text,
            #[inline(always)]
            |scan::ScannedLine { start, end, has_parenthesis, has_special_bytes }| {
                let line = bytes[start..end].trim_ascii_end();
                let is_plain = !(has_special_bytes | is_fast_path_disabled)
                    && is_plain_lyric_line(line)
                    && (!has_parenthesis || has_only_backing_vocals(line));
                if is_plain && bytes.get(start + line.len()) == Some(&b'\n') {
                    return;
                }
                if is_plain {
                    self.writer.write_line(&text[pending_start..start + line.len()]);
                } else {
                    if pending_start < start {
                        self.writer.write_line(&text[pending_start..start - 1]);
                    }
                    if line.is_empty() & !has_special_bytes {
                        self.writer.write_blank_line();
                    } else if let Some(label) = self.parse_common_header(line) {
                        self.writer.process_label(&label);
                    } else {
                        self.process_special_line(&text[start..], end - start);
                    }
                    is_fast_path_disabled = self.is_fast_path_disabled();
                }
                pending_start = end + 1;
            },
        );
        if pending_start < text.len() {
            self.writer.write_line(&text[pending_start..text.len() - 1]);
        }
    }

    fn parse_common_header(&self, line: &[u8]) -> Option<SectionLabel<'static>> {
        SectionLabel::parse_common_header(line).filter(|_| !(self.in_footer | self.follows_licence))
    }

    /// Whether the current state requires the full rules even for a plain line.
    fn is_fast_path_disabled(&self) -> bool {
        self.in_footer | self.follows_licence | self.writer.has_pending_header()
    }

    /// Processes the first `length` bytes of `text`. A carriage return also terminates a line.
    #[inline(never)]
    fn process_special_line(&mut self, text: &str, length: usize) {
        let line = text[..length].trim_suffix('\r');
        let flags = LineFlags::from_line(text.as_bytes(), line.len());
        if flags.needs_normalisation && line.contains('\r') {
            line.split('\r').for_each(|line| self.process_special_line(line, line.len()));
        } else if flags.needs_normalisation {
            self.process_unnormalised_line(line, flags);
        } else if flags.has_case_transition {
            self.process_joined_lines(line, flags);
        } else {
            self.process_normalised_line(line, flags);
        }
    }

    /// A Genius advert replaces a blank line, unless it occurs inside a section that has a header.
    pub fn process_advert(&mut self) {
        if !self.writer.has_header() {
            self.writer.write_blank_line();
        }
    }

    pub fn finish(self) -> LineStatistics {
        self.writer.finish();
        self.statistics
    }

    #[inline(never)]
    fn process_unnormalised_line(&mut self, line: &str, flags: LineFlags) {
        let mut normalised = mem::take(&mut self.normalised);
        normalised.reserve(MAX_LINE_BYTES);
        // The fast check of parentheses knows only the labels of Latin scripts.
        let flags = LineFlags {
            has_markup: flags.has_markup
                || flags.has_parenthesis && line.contains(|c| c > '\u{24f}' && is_common_letter(c)),
            ..flags
        };
        if characters::normalise_line(line, &mut normalised) {
            normalised.split('\n').for_each(|line| {
                self.process_joined_lines(line, LineFlags { has_markup: true, has_symbol: true, ..flags })
            });
        } else if flags.has_case_transition
            || !normalised.is_ascii() && missing_line_breaks::has_case_transition(&normalised)
        {
            self.process_joined_lines(&normalised, flags);
        } else {
            self.process_normalised_line(&normalised, flags);
        }
        self.normalised = normalised;
    }

    /// Processes a line that may have missing line breaks.
    #[inline(never)]
    fn process_joined_lines(&mut self, text: &str, flags: LineFlags) {
        match missing_line_breaks::split_joined_lines(text).filter(|_| !text.contains("://")) {
            Some(lines) => lines.into_iter().for_each(|line| self.process_normalised_line(line, flags)),
            None => self.process_normalised_line(text, flags),
        }
    }

    #[inline(always)]
    fn process_normalised_line(&mut self, line: &str, flags: LineFlags) {
        let line = line.trim_ascii();
        let may_end_in_count =
            flags.has_digit && (flags.has_parenthesis || line.bytes().rev().take(8).any(|byte| byte.is_ascii_digit()));
        if !(flags.has_markup | flags.has_symbol | may_end_in_count | self.in_footer | self.follows_licence)
            && (!flags.has_digit && is_plain_lyric_line(line.as_bytes()) || starts_with_lyric_word(line))
            && (!flags.has_parenthesis || has_only_backing_vocals(line.as_bytes()))
        {
            self.writer.write_line(line);
        } else if line.is_empty() {
            self.writer.write_blank_line();
        } else if !self.in_footer {
            self.apply_line_rules(line, flags);
        }
    }

    #[inline(never)]
    fn apply_line_rules(&mut self, line: &str, flags: LineFlags) {
        if mem::take(&mut self.follows_licence) && boilerplate::is_writer_list(line) {
            return;
        }
        if let Some(content) = line.strip_circumfix('[', ']') {
            // A header on its own line is the most frequent case.
            return match brackets::classify_bracketed_line(content) {
                Some(BracketContent::Label(label)) => self.writer.process_label(&label),
                Some(BracketContent::Annotation) => self.writer.process_annotation(),
                _ => self.write_without_brackets(line),
            };
        }
        if let Some((before, after)) = flags.has_symbol.then(|| genius::split_at_ticket_advert(line)).flatten() {
            if before.is_empty() {
                self.writer.remove_last_line_if(genius::is_ticket_advert_heading);
            }
            self.write_without_brackets(before);
            return self.write_without_brackets(after);
        }
        self.statistics.has_chord_candidate |= line.starts_with(|c| matches!(c, 'A'..='H' | '|'))
            && chords::is_chord_line(line)
            || chords::is_tablature(line);
        self.statistics.delimited_line_count +=
            usize::from(flags.has_symbol && memchr::memchr2(b'/', b'|', line.as_bytes()).is_some());
        let line = if line.len() > MAX_LINE_BYTES { boilerplate::strip_inline_footer(line) } else { line };
        let is_boilerplate = if flags.has_symbol | flags.has_digit | flags.has_parenthesis {
            boilerplate::is_boilerplate
        } else {
            boilerplate::is_notice_or_credit
        };
        if is_boilerplate(line) {
            self.in_footer = !self.writer.is_empty() && boilerplate::is_footer_start(line);
            self.follows_licence = boilerplate::is_ccli_licence(line);
            if self.follows_licence {
                self.writer.remove_last_line_if(boilerplate::is_writer_list);
            }
            return;
        }
        let mut rest = self.consume_header(line);
        while line.len() > MAX_LINE_BYTES
            && let Some((before, label)) = split_at_inline_header(rest)
        {
            self.write_without_brackets(before);
            self.writer.process_label(&label);
            rest = label.rest.trim_start_matches(':');
        }
        self.write_without_brackets(rest);
    }

    /// Consumes an unbracketed header or a performer name at the start of `line`, and returns the remainder.
    fn consume_header<'b>(&mut self, line: &'b str) -> &'b str {
        let Some(label) = SectionLabel::parse(line).filter(|_| !(line.starts_with('[') && line.contains(']'))) else {
            let name = line.strip_suffix(':').filter(|name| names::count_words(name) <= 5 && names::is_name_list(name));
            return name.map_or(line, |_| {
                self.writer.process_annotation();
                ""
            });
        };
        let after_colon = label.rest.trim_start().strip_prefix([':', '：']);
        let has_colon = after_colon.is_some() || label.rest.is_empty() && line.contains([':', '：']);
        let is_decorated = !line.starts_with(char::is_alphanumeric) && !line.starts_with(['"', '\'', '“', '.']);
        let is_header = match label.lyric_likelihood {
            LyricLikelihood::Never => !line.ends_with(['?', '!', ',']) || has_colon,
            LyricLikelihood::Seldom if has_colon => true,
            LyricLikelihood::Seldom => {
                self.writer.is_at_stanza_start() && (is_decorated || line.ends_with(char::is_alphanumeric))
            }
            LyricLikelihood::Often => has_colon && (label.rest.is_empty() || label.is_direction),
        };
        let rest = match after_colon {
            _ if !is_header => return line,
            _ if label.rest.is_empty() || label.section.is_some() && brackets::has_trailing_names(label.rest) => "",
            None if label.lyric_likelihood == LyricLikelihood::Never
                && label.section.is_some()
                && is_parenthesised(label.rest) =>
            {
                ""
            }
            None if brackets::has_trailing_remark(&label, false) => "",
            Some(words) if (label.section.is_some() || label.is_direction) && !line.starts_with('(') => words,
            _ => return line,
        };
        self.writer.process_label(&label);
        rest
    }

    /// Writes `line` without its bracketed headers, annotations, chords and repeat counts.
    fn write_without_brackets(&mut self, line: &str) {
        let mut next = brackets::split_at_brackets(line);
        if next.is_none() {
            return self.write_repeated_line(line, None);
        }
        let mut words = mem::take(&mut self.words);
        let mut repeat_count = None;
        while let Some((before, classification, after)) = next {
            append_text(&mut words, before);
            let has_words = !words.is_empty();
            let has_following_words = || after.chars().take(MAX_LINE_BYTES).any(char::is_alphabetic);
            let mut rest = after;
            match classification {
                BracketContent::Label(label) if label.section.is_none() && (has_words || has_following_words()) => {
                    // A repeat count in the middle of a line is ignored, because its scope is unknown.
                    let ends_line = !has_words || !has_following_words();
                    repeat_count = label
                        .repeat_count
                        .or(label.has_repeat_keyword.then_some(2))
                        .filter(|_| ends_line)
                        .or(repeat_count);
                    append_text(&mut words, " ");
                }
                BracketContent::Label(label) => {
                    self.flush_words(&mut words, repeat_count.take());
                    self.writer.process_label(&label);
                    rest = after.trim_start_matches(':');
                }
                BracketContent::Annotation if has_words => append_text(&mut words, " "),
                BracketContent::Annotation => {
                    self.writer.process_annotation();
                    rest = after.trim_start_matches(':');
                }
                BracketContent::Chord => {}
                BracketContent::Lyrics(lyrics) => append_text(&mut words, lyrics),
            }
            next = if rest.is_empty() { None } else { brackets::split_at_brackets(rest) };
            if next.is_none() {
                append_text(&mut words, rest);
            }
        }
        self.flush_words(&mut words, repeat_count);
        self.words = words;
    }

    /// Writes and clears `words`. NFC is applied again, since removing a chord can join a letter and a combining
    /// accent.
    fn flush_words(&mut self, words: &mut String, repeat_count: Option<u8>) {
        characters::normalise_to_nfc(words);
        self.write_repeated_line(words, repeat_count);
        words.clear();
    }

    /// Writes `line`, repeated according to its trailing count, or else `repeat_count`.
    fn write_repeated_line(&mut self, line: &str, repeat_count: Option<u8>) {
        let line = line.trim_ascii();
        if !line.contains(is_alphanumeric) {
            return;
        }
        if label::parse_repeat_count(line).is_some()
            && let Some(label) = SectionLabel::parse(line)
        {
            return self.writer.process_label(&label);
        }
        // An unbracketed count of 10 or more is treated as lyrics.
        let line_and_count = label::split_repeat_count(line)
            .filter(|(words, repeat_count)| (2..10).contains(repeat_count) && !words.is_empty());
        self.writer.write_line(line_and_count.map_or(line, |(words, _)| words));
        if let Some(repeat_count) = line_and_count.map(|(_, repeat_count)| repeat_count).or(repeat_count) {
            self.writer.repeat_line(repeat_count);
        }
    }
}

/// Matches the "(both)" of "Chorus 2 (both)".
fn is_parenthesised(text: &str) -> bool {
    text.trim_start().starts_with('(') && text.trim_end_matches(':').ends_with(')')
}

/// Appends `text` to `words` without creating a double space.
fn append_text(words: &mut String, text: &str) {
    words.push_str(if words.is_empty() || words.ends_with(' ') { text.trim_ascii_start() } else { text });
}

/// Finds "Verse 2:" or "Chorus:" inside a song without line breaks.
fn split_at_inline_header(text: &str) -> Option<(&str, SectionLabel<'_>)> {
    const MAX_HEADER_BYTES: usize = 16;
    memchr::memchr_iter(b':', text.as_bytes()).find_map(|colon| {
        let starts_word = |&offset: &usize| offset > 0 && text.as_bytes()[offset - 1] == b' ';
        (colon.saturating_sub(MAX_HEADER_BYTES)..colon).filter(starts_word).find_map(|offset| {
            let header = &text[offset..colon];
            let mut label = SectionLabel::parse(header)
                .filter(|label| label.rest.is_empty() && label.lyric_likelihood != LyricLikelihood::Often)?;
            label.rest = &text[colon..];
            let in_brackets =
                text[text.floor_char_boundary(offset.saturating_sub(MAX_HEADER_BYTES))..colon].contains(['[', '(']);
            (header.starts_with(char::is_uppercase) && !in_brackets).then_some((&text[..offset], label))
        })
    })
}
