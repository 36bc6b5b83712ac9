//! Writes lyric lines stanza by stanza and expands repeat markers.

use std::ops::Range;

use super::keywords::SectionKind;
use super::label::{SectionId, SectionLabel};
use crate::text::formats::plain_text::RepeatBudget;

/// Larger repeat counts are clamped to this value.
const MAX_REPEAT_COUNT: u8 = 16;
/// Maximum number of stanzas that later headers can refer to.
const MAX_STORED_STANZA_COUNT: usize = 32;
/// A longer line is treated as a song without line breaks, in which the scope of a repeat marker is unknown.
pub const MAX_LINE_BYTES: usize = 250;

/// The state set by the labels that precede the current stanza.
#[derive(Default)]
struct StanzaHeader {
    section: Option<SectionId>,
    repeat_count: Option<u8>,
    has_repeat_keyword: bool,
    /// A blank line separates the header from the following lyrics.
    has_blank_line: bool,
}

/// A stanza already written to `cleaned_text`.
struct WrittenStanza {
    section: Option<SectionId>,
    range: Range<usize>,
    has_blank_line: bool,
}

pub struct SectionWriter<'a> {
    cleaned_text: &'a mut String,
    /// Byte offset of the current stanza in `cleaned_text`.
    stanza_start: usize,
    header: StanzaHeader,
    /// The header may refer to an earlier section instead of introducing new lyrics; the next line resolves this.
    is_header_pending: bool,
    written_stanzas: Vec<WrittenStanza>,
    previous_stanza: Range<usize>,
    repeat_budget: RepeatBudget,
}

impl<'a> SectionWriter<'a> {
    pub fn new(cleaned_text: &'a mut String) -> Self {
        let (header, written_stanzas) = (StanzaHeader::default(), Vec::with_capacity(MAX_STORED_STANZA_COUNT / 2));
        Self {
            cleaned_text,
            stanza_start: 0,
            header,
            is_header_pending: false,
            written_stanzas,
            previous_stanza: 0..0,
            repeat_budget: RepeatBudget::default(),
        }
    }

    pub fn is_at_stanza_start(&self) -> bool {
        self.cleaned_text.len() == self.stanza_start
    }

    pub fn is_empty(&self) -> bool {
        self.cleaned_text.is_empty()
    }

    pub fn has_pending_header(&self) -> bool {
        self.is_header_pending
    }

    pub fn has_header(&self) -> bool {
        self.header.section.is_some()
    }

    #[inline(always)]
    pub fn write_line(&mut self, line: &str) {
        if self.is_header_pending {
            self.resolve_pending_header(line);
        }
        self.cleaned_text.push_str(line);
        self.cleaned_text.push('\n');
    }

    /// Expands the pending header to the section that it refers to, unless `line` starts that section's full text.
    fn resolve_pending_header(&mut self, line: &str) {
        self.is_header_pending = false;
        let is_written_in_full = |stanza: &WrittenStanza| {
            stanza.has_blank_line && !self.header.has_repeat_keyword
                || has_same_prefix(&self.cleaned_text[stanza.range.clone()], line)
        };
        if !self.has_header() || self.find_referenced_stanza().is_some_and(|stanza| !is_written_in_full(stanza)) {
            self.close_stanza();
        }
    }

    pub fn write_blank_line(&mut self) {
        if !self.is_at_stanza_start() {
            self.close_stanza();
        } else if self.has_header() || self.header.repeat_count.is_some() {
            (self.is_header_pending, self.header.has_blank_line) = (true, true);
        }
    }

    /// Handles a line that names a performer or a sound.
    pub fn process_annotation(&mut self) {
        if self.is_header_pending && self.find_referenced_stanza().is_some() {
            self.close_stanza();
        }
    }

    /// Handles a section header, or a repeat marker on its own line.
    pub fn process_label(&mut self, label: &SectionLabel) {
        let repeat_count = label.repeat_count.or(label.has_repeat_keyword.then_some(2));
        match (label.section, repeat_count) {
            (Some(_), _) => {
                self.close_stanza();
                self.header = StanzaHeader {
                    section: label.section,
                    repeat_count: label.repeat_count,
                    has_repeat_keyword: label.has_repeat_keyword,
                    has_blank_line: false,
                };
                self.is_header_pending = label.has_repeat_keyword;
            }
            (None, Some(repeat_count)) if label.applies_to_line => self.repeat_line(repeat_count),
            (None, Some(repeat_count)) => self.repeat_stanza(repeat_count, label.repeat_count.is_some()),
            (None, None) => self.process_annotation(),
        }
    }

    fn repeat_stanza(&mut self, repeat_count: u8, has_explicit_count: bool) {
        if !self.is_at_stanza_start() {
            self.header.repeat_count = Some(repeat_count);
            self.close_stanza();
        } else if self.has_header() && !has_explicit_count {
            // "Chorus (repeat)" adds one chorus.
            self.header.has_repeat_keyword = true;
        } else {
            self.header.repeat_count = Some(repeat_count);
        }
    }

    fn find_last_line(&self) -> Range<usize> {
        let end = self.cleaned_text.len();
        let search_start = self.stanza_start.max(end.saturating_sub(MAX_LINE_BYTES));
        match memchr::memrchr(
            b'\n',
            &self.cleaned_text.as_bytes()[search_start..end.saturating_sub(1).max(search_start)],
        ) {
            Some(offset) => search_start + offset + 1..end,
            None if search_start == self.stanza_start => search_start..end,
            None => end..end,
        }
    }

    /// Repeats the last line so that it occurs `repeat_count` times in total.
    pub fn repeat_line(&mut self, repeat_count: u8) {
        self.append_copies(self.find_last_line(), repeat_count.min(MAX_REPEAT_COUNT).saturating_sub(1));
    }

    /// Removes the last written line if `is_boilerplate` matches it.
    pub fn remove_last_line_if(&mut self, is_boilerplate: fn(&str) -> bool) {
        let line = self.find_last_line();
        if is_boilerplate(self.cleaned_text[line.clone()].trim_end()) {
            self.cleaned_text.truncate(line.start);
        }
    }

    fn append_copies(&mut self, range: Range<usize>, copy_count: u8) {
        for _ in (0..copy_count).take_while(|_| self.repeat_budget.try_spend(range.len())) {
            self.cleaned_text.extend_from_within(range.clone());
        }
    }

    /// Returns the earlier stanza that the current header refers to when no lyrics follow it.
    fn find_referenced_stanza(&self) -> Option<&WrittenStanza> {
        let is_refrain = |kind| matches!(kind, SectionKind::Chorus | SectionKind::Hook | SectionKind::Refrain);
        let section =
            self.header.section.filter(|section| self.header.has_repeat_keyword || is_refrain(section.kind))?;
        let find_latest = |predicate: &dyn Fn(SectionId) -> bool| {
            self.written_stanzas.iter().rev().find(|stanza| stanza.section.is_some_and(predicate))
        };
        find_latest(&|candidate| candidate == section).or_else(|| match (section.kind, section.number) {
            (SectionKind::Verse, Some(number)) => {
                let is_verse =
                    |stanza: &&WrittenStanza| stanza.section.is_none_or(|section| section.kind == SectionKind::Verse);
                self.written_stanzas.iter().filter(is_verse).nth(usize::from(number).checked_sub(1)?)
            }
            _ => find_latest(&|candidate| {
                candidate.kind == section.kind && candidate.relative_position == section.relative_position
            })
            .or_else(|| {
                find_latest(&|candidate| {
                    self.header.has_repeat_keyword
                        && is_refrain(section.kind)
                        && is_refrain(candidate.kind)
                        && candidate.relative_position == section.relative_position
                })
            }),
        })
    }

    fn close_stanza(&mut self) {
        let repeat_count = self.header.repeat_count.unwrap_or(1).clamp(1, MAX_REPEAT_COUNT);
        if !self.is_at_stanza_start() {
            let range = self.stanza_start..self.cleaned_text.len();
            self.previous_stanza = range.clone();
            self.append_copies(range.clone(), repeat_count - 1);
            if self.written_stanzas.len() < MAX_STORED_STANZA_COUNT {
                self.written_stanzas.push(WrittenStanza {
                    section: self.header.section,
                    range,
                    has_blank_line: self.header.has_blank_line,
                });
            }
        } else if !self.has_header() {
            self.append_copies(self.previous_stanza.clone(), repeat_count - 1);
        } else if let Some(range) = self.find_referenced_stanza().map(|stanza| stanza.range.clone()) {
            self.previous_stanza = range.clone();
            self.append_copies(range, repeat_count);
        }
        if !self.is_at_stanza_start() {
            self.cleaned_text.push('\n');
        }
        (self.stanza_start, self.header, self.is_header_pending) =
            (self.cleaned_text.len(), StanzaHeader::default(), false);
    }

    pub fn finish(mut self) {
        self.close_stanza();
        self.cleaned_text.pop();
    }
}

/// Whether `stanza` and `line` start with the same 12 alphanumeric bytes, ignoring case.
fn has_same_prefix(stanza: &str, line: &str) -> bool {
    fn normalise_prefix(text: &str) -> impl Iterator<Item = u8> {
        let line = text.bytes().take(24).take_while(|&byte| byte != b'\n');
        line.filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(|byte| byte | 0x20).take(12)
    }
    normalise_prefix(stanza).eq(normalise_prefix(line))
}
