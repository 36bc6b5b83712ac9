//! Expands a tune's tokens into playback order, resolving parts, repeats, endings and ties.

use std::ops::Range;

use super::cursor::AbcCursor;
use crate::melody::tune::{MAX_NOTE_COUNT, NoteSequence, TuneError};

/// Maximum ratio of the expanded token count to the written token count.
const MAX_EXPANSION_FACTOR: usize = 32;
/// Maximum number of parts in the header's `P:` order, after its repeat counts are expanded.
const MAX_PART_COUNT: usize = 256;

#[derive(Clone, Copy)]
pub struct AbcNote {
    /// `None` for a rest.
    pub pitch: Option<u8>,
    /// The pitch of the note letter without accidentals or key signature.
    pub natural_pitch: i32,
    pub has_accidental: bool,
    pub length: f64,
    pub is_tied: bool,
}

impl AbcNote {
    pub const REST: Self = Self { pitch: None, natural_pitch: 0, has_accidental: false, length: 0.0, is_tied: false };
}

#[derive(Clone, Copy)]
pub enum AbcToken {
    Note(AbcNote),
    Bar,
    DoubleBar,
    /// Holds the total number of passes through the section.
    RepeatStart(u32),
    RepeatEnd(u32),
    /// Holds a mask with one bit per pass that uses this ending.
    Ending(u32),
    Part(u8),
}

/// Returns the letter of a part label such as `A` or `B (slowly)`.
pub fn parse_part_name(label: &str) -> Option<u8> {
    match label.as_bytes() {
        [letter @ b'A'..=b'Z', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphabetic) => Some(*letter),
        _ => None,
    }
}

pub fn expand_tokens(tokens: &[AbcToken], part_order: &str) -> Result<NoteSequence, TuneError> {
    let remaining_token_budget = MAX_EXPANSION_FACTOR * tokens.len();
    let mut collector =
        NoteCollector { pitches: Vec::new(), durations: Vec::new(), tied_note: None, remaining_token_budget };
    for range in get_part_ranges(tokens, part_order)? {
        let (mut rest, mut implicit_repeat) = (&tokens[range], ImplicitRepeat::FromStart);
        while !rest.is_empty() {
            let (section, length) = RepeatSection::parse_first(rest, &mut implicit_repeat);
            for pass in 0..section.pass_count {
                collector.append_notes(&rest[section.body.clone()])?;
                if let Some((_, ending)) = section.endings.iter().find(|(pass_mask, _)| pass_mask >> pass & 1 == 1) {
                    collector.append_notes(&rest[ending.clone()])?;
                }
            }
            rest = &rest[length..];
        }
    }
    NoteSequence::new(collector.pitches, collector.durations)
}

fn make_expansion_error() -> TuneError {
    let problem =
        format!("repeats and parts expand the tune to more than {MAX_EXPANSION_FACTOR} times its written length");
    TuneError::new(problem, "shorten the `P:` order in its header")
}

/// Returns the ranges of `tokens` in `part_order`, or one range of all tokens if `part_order` names an undefined part.
fn get_part_ranges(tokens: &[AbcToken], part_order: &str) -> Result<Vec<Range<usize>>, TuneError> {
    let mut labels: Vec<(u8, usize)> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if let AbcToken::Part(name) = *token
            && labels.iter().all(|label| label.0 != name)
        {
            labels.push((name, index));
        }
    }
    let find_part_range = |name: u8| {
        let index = labels.iter().position(|label| label.0 == name)?;
        Some(labels[index].1..labels.get(index + 1).map_or(tokens.len(), |next| next.1))
    };
    let is_valid_order =
        part_order.bytes().all(|byte| b"0123456789(). ".contains(&byte) || find_part_range(byte).is_some());
    let part_order = if is_valid_order { expand_part_order(part_order)? } else { Vec::new() };
    let first_part_start = if part_order.is_empty() { tokens.len() } else { labels[0].1 };
    let mut ranges = Vec::from_iter(std::iter::once(0..first_part_start));
    for run in part_order.chunk_by(|left, right| left == right) {
        let Some(part_range) = find_part_range(run[0]) else { continue };
        // `A4` with four numbered endings means four passes in total, not four expansions of the part.
        let is_last_ending = |token: &AbcToken| matches!(token, AbcToken::Ending(pass_mask) if get_highest_pass(*pass_mask) as usize == run.len());
        let has_ending_per_pass = run.len() > 2 && tokens[part_range.clone()].iter().any(is_last_ending);
        ranges.extend(std::iter::repeat_n(part_range, if has_ending_per_pass { 1 } else { run.len() }));
    }
    if ranges.iter().map(Range::len).sum::<usize>() > MAX_EXPANSION_FACTOR * tokens.len() {
        return Err(make_expansion_error());
    }
    Ok(ranges)
}

/// Expands groups and repeat counts: `(AB)2C` becomes `ABABC`.
fn expand_part_order(part_order: &str) -> Result<Vec<u8>, TuneError> {
    let mut cursor = AbcCursor(part_order.as_bytes());
    let (mut parts, mut group_starts, mut repeat_start) = (Vec::new(), Vec::new(), 0);
    while let Some(&byte) = cursor.0.first() {
        if let Some(repeat_count) = cursor.parse_number() {
            let end = parts.len();
            (1..repeat_count.min(MAX_PART_COUNT as u32 + 1)).for_each(|_| parts.extend_from_within(repeat_start..end));
            repeat_start = parts.len();
        } else {
            cursor.skip_bytes(1);
            match byte {
                b'(' => group_starts.push(parts.len()),
                b')' => repeat_start = group_starts.pop().unwrap_or(0),
                b'A'..=b'Z' => {
                    repeat_start = parts.len();
                    parts.push(byte);
                }
                _ => {}
            }
        }
        if parts.len() > MAX_PART_COUNT {
            return Err(TuneError::new(format!("the `P:` order has more than {MAX_PART_COUNT} parts"), "shorten it"));
        }
    }
    Ok(parts)
}

fn get_highest_pass(pass_mask: u32) -> u32 {
    u32::BITS - pass_mask.leading_zeros()
}

/// Where a `:|` without a matching `|:` repeats from. The standard leaves this open. As in abc2midi, the state advances
/// through these variants during a tune.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ImplicitRepeat {
    FromStart,
    /// After the first repeat: repeat from the last repeat bar or double bar.
    FromDoubleBar,
    /// After numbered endings: do not repeat, until the next part starts.
    NotRepeated,
}

/// A `body` that is played `pass_count` times, each followed by the ending for that pass, if any.
struct RepeatSection {
    body: Range<usize>,
    pass_count: u32,
    endings: Vec<(u32, Range<usize>)>,
}

impl RepeatSection {
    /// Parses the section at the start of `tokens`. Returns it with the number of tokens consumed, which is at least 1.
    fn parse_first(tokens: &[AbcToken], implicit_repeat: &mut ImplicitRepeat) -> (Self, usize) {
        let explicit_repeat_count =
            if let AbcToken::RepeatStart(repeat_count) = tokens[0] { Some(repeat_count) } else { None };
        if matches!(tokens[0], AbcToken::Part(_)) && *implicit_repeat == ImplicitRepeat::NotRepeated {
            *implicit_repeat = ImplicitRepeat::FromDoubleBar;
        }
        let is_repeated = explicit_repeat_count.is_some() || *implicit_repeat != ImplicitRepeat::NotRepeated;
        let stops_at_double_bar = explicit_repeat_count.is_none() && *implicit_repeat == ImplicitRepeat::FromDoubleBar;
        let make_plain_section = |end: usize, pass_count| (Self { body: 0..end, pass_count, endings: Vec::new() }, end);
        for (index, token) in tokens.iter().enumerate() {
            match *token {
                AbcToken::RepeatStart(_) if index > 0 => return make_plain_section(index, 1),
                AbcToken::Part(_) if explicit_repeat_count.is_none() && index > 0 => {
                    return make_plain_section(index, 1);
                }
                AbcToken::DoubleBar
                    if stops_at_double_bar && !matches!(tokens.get(index + 1), Some(AbcToken::Ending(_))) =>
                {
                    return make_plain_section(index + 1, 1);
                }
                AbcToken::RepeatEnd(repeat_count) => {
                    *implicit_repeat = ImplicitRepeat::FromDoubleBar.max(*implicit_repeat);
                    return make_plain_section(
                        index + 1,
                        if is_repeated { repeat_count.max(explicit_repeat_count.unwrap_or(0)) } else { 1 },
                    );
                }
                AbcToken::Ending(_) => {
                    *implicit_repeat = ImplicitRepeat::NotRepeated;
                    let (mut section, length) = Self::parse_with_endings(tokens, index);
                    if !is_repeated {
                        let last = section.endings.pop().map(|(_, ending)| (1, ending));
                        (section.pass_count, section.endings) = (1, last.into_iter().collect());
                    }
                    return (section, length);
                }
                _ => {}
            }
        }
        make_plain_section(tokens.len(), 1)
    }

    fn parse_with_endings(tokens: &[AbcToken], mut index: usize) -> (Self, usize) {
        let mut section = Self { body: 0..index, pass_count: 1, endings: Vec::new() };
        let (mut covered_passes, mut first_ending_bar_count) = (0, None);
        while let Some(&AbcToken::Ending(pass_mask)) = tokens.get(index)
            && pass_mask & covered_passes == 0
        {
            let mut end = (index + 1..tokens.len())
                .find(|&end| !matches!(tokens[end], AbcToken::Note(_) | AbcToken::Bar))
                .unwrap_or(tokens.len());
            let bar_indices: Vec<usize> = (index..end).filter(|&bar| matches!(tokens[bar], AbcToken::Bar)).collect();
            let first_ending_bar_count = *first_ending_bar_count.get_or_insert(bar_indices.len());
            // A final ending without a double bar has no delimiter, so limit it to the length of the first ending.
            let next = tokens.get(end + usize::from(matches!(tokens.get(end), Some(AbcToken::RepeatEnd(_)))));
            let has_next_ending =
                matches!(next, Some(AbcToken::Ending(next)) if next & (covered_passes | pass_mask) == 0);
            if bar_indices.len() > first_ending_bar_count + 2 && !has_next_ending {
                end = bar_indices[first_ending_bar_count];
            }
            section.endings.push((pass_mask, index..end));
            covered_passes |= pass_mask;
            section.pass_count = section.pass_count.max(get_highest_pass(covered_passes));
            index = end;
            if let Some(AbcToken::RepeatEnd(repeat_count)) = tokens.get(index) {
                section.pass_count = section.pass_count.max(*repeat_count);
            }
            let is_bar_line =
                |token: &&AbcToken| matches!(token, AbcToken::RepeatEnd(_) | AbcToken::DoubleBar | AbcToken::Bar);
            index += tokens[index..].iter().take_while(is_bar_line).count();
        }
        // Without a first ending, treat the endings as part of an unrepeated body.
        if covered_passes & 1 == 0 {
            (section.body, section.pass_count, section.endings) = (0..index, 1, Vec::new());
        }
        (section, index)
    }
}

struct NoteCollector {
    pitches: Vec<u8>,
    durations: Vec<f64>,
    /// The previous note, if it is tied to the next.
    tied_note: Option<AbcNote>,
    remaining_token_budget: usize,
}

impl NoteCollector {
    fn append_notes(&mut self, tokens: &[AbcToken]) -> Result<(), TuneError> {
        self.remaining_token_budget =
            self.remaining_token_budget.checked_sub(tokens.len()).ok_or_else(make_expansion_error)?;
        for token in tokens {
            let AbcToken::Note(mut note) = *token else { continue };
            // A tied note keeps its accidental across a bar line.
            let is_tie_continuation = |tied_note: &AbcNote| {
                tied_note.pitch == note.pitch || (tied_note.natural_pitch == note.natural_pitch && !note.has_accidental)
            };
            match (note.pitch, self.tied_note.take().filter(is_tie_continuation), self.durations.last_mut()) {
                (None, ..) => continue,
                (Some(_), Some(tied_note), Some(duration)) => {
                    *duration += note.length;
                    note.pitch = tied_note.pitch;
                }
                _ if note.length == 0.0 => continue,
                _ if self.pitches.len() == MAX_NOTE_COUNT => return Err(TuneError::too_many_notes()),
                (Some(pitch), ..) => {
                    self.pitches.push(pitch);
                    self.durations.push(note.length);
                }
            }
            self.tied_note = note.is_tied.then_some(note);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn part_order_expands_groups_and_repeat_counts() {
        let cases = [("AB", Some("AB")), ("A3.B", Some("AAAB")), ("((AB)2C)2", Some("ABABCABABC")), ("A257", None)];
        for (part_order, expected) in cases {
            assert_eq!(expand_part_order(part_order).ok().as_deref(), expected.map(str::as_bytes), "{part_order}");
        }
    }
}
