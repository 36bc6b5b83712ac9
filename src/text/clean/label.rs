//! Parses a section header or a repeat marker, such as "Verse 2", "Repeat chorus twice" or "x3".

use super::keywords;
use super::keywords::{LabelKeyword, LyricLikelihood, SectionKind};

/// Maximum number of tokens in a label, excluding performer names.
const MAX_LABEL_TOKEN_COUNT: usize = 12;

/// Identifies a section of a song.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SectionId {
    pub kind: SectionKind,
    /// -1 for a pre-chorus and 1 for a post-chorus.
    pub relative_position: i8,
    pub number: Option<u8>,
}

/// A section header or repeat marker, parsed from the leading tokens of a text.
#[derive(Default)]
pub struct SectionLabel<'a> {
    pub section: Option<SectionId>,
    /// Total number of occurrences, including the first.
    pub repeat_count: Option<u8>,
    pub has_repeat_keyword: bool,
    /// The repeat applies to one line instead of a stanza.
    pub applies_to_line: bool,
    /// The label is a performance direction, such as "spoken".
    pub is_direction: bool,
    pub lyric_likelihood: LyricLikelihood,
    /// The unparsed remainder, including the punctuation before its first token.
    pub rest: &'a str,
    relative_position: i8,
    number: Option<u8>,
    /// Determines how a following number is interpreted.
    previous_keyword: Option<LabelKeyword>,
    /// A number that a following "x" or "times" turns into `repeat_count`, and the previous value of `number`.
    pending_count: Option<(u8, Option<u8>)>,
    has_instrument: bool,
}

impl<'a> SectionLabel<'a> {
    /// Parses tokens up to the first that is not part of a label. Returns `None` if they do not form a label.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut label = Self { rest: text, ..Self::default() };
        for _ in 0..MAX_LABEL_TOKEN_COUNT {
            let Some((before, token, after)) = keywords::split_next_token(label.rest) else {
                label.rest = "";
                break;
            };
            // A colon is followed by performers or lyrics; only a repeat count continues the label.
            if label.section.is_some() && before.contains(':') && !is_repeat_count(label.rest) {
                break;
            }
            if !label.consume_token(before, token) {
                break;
            }
            label.rest = after;
        }
        if let Some(section) = &mut label.section {
            (section.relative_position, section.number) = (label.relative_position, label.number);
            if label.has_instrument {
                section.kind = SectionKind::Other;
            }
        } else if label.number.is_some() && label.has_repeat_keyword {
            // "Repeat 1" refers to a numbered passage that cannot be resolved.
            (label.has_repeat_keyword, label.is_direction) = (false, true);
        } else if label.number.is_some() || label.has_instrument || label.relative_position != 0 {
            return None;
        }
        (label.section.is_some() || label.repeat_count.is_some() || label.has_repeat_keyword || label.is_direction)
            .then_some(label)
    }

    /// Fast path for the most frequent headers: "[Chorus]", "[Chorus:]" and "[Verse 2]".
    pub fn parse_common_header(line: &[u8]) -> Option<Self> {
        let content = line.strip_circumfix(b"[", b"]")?;
        let (word, number) = match content.trim_suffix(b":") {
            [word @ .., b' ', digit @ b'0'..=b'9'] => (word, Some(digit - b'0')),
            word => (word, None),
        };
        let LabelKeyword::Section(kind, lyric_likelihood) = keywords::find_ascii_keyword(word)? else { return None };
        Some(Self {
            section: Some(SectionId { kind, relative_position: 0, number }),
            lyric_likelihood,
            ..Self::default()
        })
    }

    /// Adds `token` to the label. Returns false if it is not part of the label.
    fn consume_token(&mut self, before: &str, token: &str) -> bool {
        let has_started = self.section.is_some() || self.has_repeat_keyword;
        if token.as_bytes()[0].is_ascii_digit() {
            return token.parse().is_ok_and(|number| self.consume_number(before, number));
        }
        let Some(keyword) = keywords::find_keyword(token) else { return false };
        match keyword {
            LabelKeyword::Section(..) | LabelKeyword::Repeat | LabelKeyword::Count(_)
                if self.previous_keyword == Some(keyword) =>
            {
                return false;
            }
            LabelKeyword::Section(kind, lyric_likelihood) => self.consume_section(kind, lyric_likelihood),
            LabelKeyword::PreChorus => {
                self.relative_position = -1;
                self.consume_section(SectionKind::Chorus, LyricLikelihood::Never);
            }
            LabelKeyword::PrePrefix | LabelKeyword::PostPrefix if self.section.is_none() => {
                self.relative_position = if keyword == LabelKeyword::PrePrefix { -1 } else { 1 }
            }
            LabelKeyword::Ordinal(number) => self.number = Some(number),
            LabelKeyword::Cardinal(number) if has_started => {
                self.pending_count = Some((number, self.number.replace(number)))
            }
            LabelKeyword::Instrument => self.has_instrument = true,
            LabelKeyword::Repeat if !self.has_repeat_keyword => {
                self.has_repeat_keyword = true;
                self.lyric_likelihood = self.lyric_likelihood.max(if self.section.is_some() {
                    LyricLikelihood::Never
                } else {
                    LyricLikelihood::Seldom
                });
            }
            LabelKeyword::Multiplier | LabelKeyword::Times => match self.pending_count.take() {
                // In "Chorus 2 x3" the "x" belongs to the number after it.
                Some((repeat_count, number))
                    if before.is_empty() || keyword == LabelKeyword::Times || self.section.is_none() =>
                {
                    (self.repeat_count, self.number) = (Some(repeat_count), number);
                    self.lyric_likelihood =
                        self.lyric_likelihood.max(if keyword == LabelKeyword::Multiplier || has_started {
                            LyricLikelihood::Never
                        } else {
                            LyricLikelihood::Often
                        });
                }
                pending if keyword == LabelKeyword::Multiplier => self.pending_count = pending,
                _ => return false,
            },
            LabelKeyword::Count(repeat_count) if has_started || token.eq_ignore_ascii_case("bis") => {
                self.repeat_count = Some(repeat_count)
            }
            LabelKeyword::Line if self.has_repeat_keyword => self.applies_to_line = true,
            LabelKeyword::Direction => {
                self.is_direction = true;
                self.lyric_likelihood =
                    if self.has_repeat_keyword { LyricLikelihood::Never } else { self.lyric_likelihood };
            }
            LabelKeyword::Filler
                if self.has_repeat_keyword || self.is_direction || self.lyric_likelihood == LyricLikelihood::Never => {}
            // The "nd" of "2nd".
            LabelKeyword::Filler if before.is_empty() && self.pending_count.is_some() => {}
            LabelKeyword::Modifier => {}
            _ => return false,
        }
        self.previous_keyword = Some(keyword);
        true
    }

    fn consume_section(&mut self, kind: SectionKind, lyric_likelihood: LyricLikelihood) {
        let is_qualified = self.has_instrument || self.has_repeat_keyword || self.relative_position != 0;
        self.lyric_likelihood =
            self.lyric_likelihood.max(if is_qualified && lyric_likelihood != LyricLikelihood::Often {
                LyricLikelihood::Never
            } else {
                lyric_likelihood
            });
        // The first section keyword takes precedence, so "Instrumental chorus" does not refer to the chorus.
        self.section.get_or_insert(SectionId { kind, relative_position: 0, number: None });
    }

    fn consume_number(&mut self, before: &str, number: u8) -> bool {
        let follows_asterisk = before.ends_with('*') && !before.ends_with("**");
        if self.repeat_count.is_none() && (self.previous_keyword == Some(LabelKeyword::Multiplier) || follows_asterisk)
        {
            // "4 x 4" is lyrics.
            if self.section.is_none() && !self.has_repeat_keyword && self.number.is_some() {
                return false;
            }
            (self.repeat_count, self.lyric_likelihood, self.pending_count) =
                (Some(number), LyricLikelihood::Never, None);
        } else if self.repeat_count.is_some() && self.section.is_none() && !self.has_repeat_keyword {
            return false;
        } else {
            self.pending_count = Some((number, self.number.replace(number)));
            if self.section.is_some() {
                self.lyric_likelihood = if self.lyric_likelihood == LyricLikelihood::Often {
                    LyricLikelihood::Seldom
                } else {
                    LyricLikelihood::Never
                };
            }
        }
        self.previous_keyword = None;
        true
    }
}

/// Matches "x2" and "repeat 2x".
fn is_repeat_count(text: &str) -> bool {
    let repeat_token =
        keywords::split_next_token(text).filter(|token| keywords::find_keyword(token.1) == Some(LabelKeyword::Repeat));
    parse_repeat_count(repeat_token.map_or(text, |token| token.2)).is_some()
}

/// Parses a text that consists only of a repeat count: "x2", "(3x)", "× 4".
pub fn parse_repeat_count(text: &str) -> Option<u8> {
    if text.len() > 12 {
        return None;
    }
    let (_, first, rest) = keywords::split_next_token(text)?;
    let (_, second, rest) = keywords::split_next_token(rest)?;
    let is_multiplier = |token| keywords::find_keyword(token) == Some(LabelKeyword::Multiplier);
    let number = if is_multiplier(first) { second } else { is_multiplier(second).then_some(first)? };
    number.parse().ok().filter(|_| keywords::split_next_token(rest).is_none())
}

/// Splits a trailing repeat count from `text`.
pub fn split_repeat_count(text: &str) -> Option<(&str, u8)> {
    let bytes = text.as_bytes();
    let tail_start = bytes.len().saturating_sub(8);
    if !bytes[tail_start..].iter().any(u8::is_ascii_digit) {
        return None;
    }
    (tail_start..bytes.len()).rev().filter(|&offset| b" .,!?)".contains(&bytes[offset])).find_map(|offset| {
        let (before, marker) = text.split_at(offset + 1);
        let before = before.trim_end();
        let is_product = before.ends_with(|c: char| c.is_ascii_digit());
        Some((before, parse_repeat_count(marker).filter(|_| !is_product)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_repeat_count_requires_a_multiplier() {
        let cases = [
            ("Row me home x2", Some(("Row me home", 2))),
            ("Row me home (3x)", Some(("Row me home", 3))),
            ("Row me home × 4", Some(("Row me home", 4))),
            ("Driving my 4 x4", None),
            ("Row me home at 2", None),
        ];
        for (text, expected) in cases {
            assert_eq!(split_repeat_count(text), expected, "{text}");
        }
    }
}
