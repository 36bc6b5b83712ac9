//! Parses the fields and music lines of one tune into the tokens of its first voice.

use std::rc::Rc;

use super::cursor::{AbcCursor, MAX_REPEAT_PASSES, WrittenPitch};
use super::key::KeyState;
use super::playback::{self, AbcNote, AbcToken};
use crate::melody::tune::{MAJOR_SCALE_SEMITONES, MAX_NOTE_COUNT, NoteSequence, TuneError, format_excerpt};

/// Maximum number of notes, rests and bar lines before repeat expansion. Bounds memory use.
const MAX_TOKEN_COUNT: usize = 20 * MAX_NOTE_COUNT;

/// Which subsequent notes in the bar an accidental applies to.
#[derive(Clone, Copy, PartialEq)]
enum AccidentalScope {
    SingleNote,
    SameOctave,
    EveryOctave,
}

#[derive(Clone)]
pub struct TuneParser {
    in_header: bool,
    key: KeyState,
    meter: Option<(u32, u32)>,
    unit_length: Option<f64>,
    accidental_scope: AccidentalScope,
    /// Letters that denote a decoration, with one bit per ASCII code.
    decoration_mask: u128,
    part_order: Rc<str>,
    first_voice: Option<Rc<str>>,
    in_other_voice: bool,
    /// Whether the current line contains a bar line. Used to distinguish music from prose.
    line_has_bar: bool,
    /// Whether the parser is in a voice overlay, which runs from `&` to the end of the bar.
    in_overlay: bool,
    /// The accidentals in the current bar, as (degree, octave, semitones).
    accidentals: Vec<(usize, i32, i32)>,
    /// The number of notes remaining in the current tuplet, and their length factor.
    tuplet: (u32, f64),
    /// Length factor that a broken rhythm (`>` or `<`) applies to the next note.
    broken_rhythm_factor: f64,
    last_note_index: Option<usize>,
    tokens: Vec<AbcToken>,
}

impl TuneParser {
    pub fn new() -> Self {
        Self {
            in_header: true,
            key: KeyState::default(),
            meter: None,
            unit_length: None,
            accidental_scope: AccidentalScope::EveryOctave,
            decoration_mask: b"HIJKLMNOPQRSTUVWkuv"
                .iter()
                .fold(0, |decoration_mask, letter| decoration_mask | 1 << letter),
            part_order: "".into(),
            first_voice: None,
            in_other_voice: false,
            line_has_bar: false,
            in_overlay: false,
            accidentals: Vec::new(),
            tuplet: (0, 1.0),
            broken_rhythm_factor: 1.0,
            last_note_index: None,
            tokens: Vec::new(),
        }
    }

    pub fn is_in_header(&self) -> bool {
        self.in_header
    }

    pub fn has_notes(&self) -> bool {
        self.last_note_index.is_some()
    }

    pub fn into_notes(self) -> Result<NoteSequence, TuneError> {
        playback::expand_tokens(&self.tokens, &self.part_order)
    }

    /// Sets the default `unit_length` from the meter. Later meter changes do not affect it.
    pub fn end_header(&mut self) {
        let is_short_meter =
            self.meter.is_some_and(|(numerator, denominator)| f64::from(numerator) < 0.75 * f64::from(denominator));
        self.unit_length.get_or_insert(if is_short_meter { 0.0625 } else { 0.125 });
        (self.in_header, self.in_other_voice) = (false, false);
    }

    pub fn parse_field(&mut self, letter: char, value: &str) -> Result<(), TuneError> {
        match letter {
            'V' => self.select_voice(value),
            'P' if self.in_header => self.part_order = value.into(),
            'P' => self.tokens.extend(playback::parse_part_name(value).map(AbcToken::Part)),
            'U' => self.decoration_mask |= value.bytes().next().filter(u8::is_ascii).map_or(0, |symbol| 1 << symbol),
            _ if self.in_other_voice && !self.in_header => {}
            'K' => {
                self.key.apply_key_field(value)?;
                self.accidentals.clear();
                self.end_header();
            }
            'M' => self.meter = parse_meter(value),
            'L' => self.unit_length = Some(parse_unit_length(value)?),
            'I' => match value.strip_prefix("propagate-accidentals").map(str::trim) {
                Some("not") => self.accidental_scope = AccidentalScope::SingleNote,
                Some("octave") => self.accidental_scope = AccidentalScope::SameOctave,
                Some("pitch") => self.accidental_scope = AccidentalScope::EveryOctave,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn select_voice(&mut self, value: &str) {
        let (name, settings) = value.split_once(char::is_whitespace).unwrap_or((value, ""));
        // Music before the first `V:` field belongs to voice 1.
        let default_voice = if self.has_notes() { "1" } else { name };
        self.in_other_voice = &**self.first_voice.get_or_insert_with(|| default_voice.into()) != name;
        if !self.in_other_voice {
            self.key.apply_transposition(settings);
        }
    }

    pub fn parse_line(&mut self, line: &str) -> Result<(), TuneError> {
        self.line_has_bar = line.contains('|');
        let cursor = &mut AbcCursor(line.as_bytes());
        loop {
            match *cursor.0 {
                _ if self.tokens.len() > MAX_TOKEN_COUNT => return Err(TuneError::too_many_notes()),
                [] => return Ok(()),
                [b'"', ..] => {
                    cursor.skip_bytes(1);
                    while cursor.take_until(b'"').ends_with(b"\\") {}
                }
                [b'[', letter, b':', ..] if letter.is_ascii_alphabetic() => {
                    cursor.skip_bytes(3);
                    self.parse_field(letter.into(), String::from_utf8_lossy(cursor.take_until(b']')).trim())?;
                }
                _ if self.in_other_voice => cursor.skip_bytes(1),
                [b'[', b'|', b']', ..] => {
                    cursor.skip_bytes(3);
                    self.start_bar();
                }
                [b'|' | b':', ..] | [b'[', b'|', ..] => self.parse_bar_line(cursor)?,
                _ if self.in_overlay => cursor.skip_bytes(1),
                [b'[', b'0'..=b'9', ..] => {
                    cursor.skip_bytes(1);
                    self.tokens.push(AbcToken::Ending(cursor.parse_pass_mask()?));
                }
                [b'[', ..] => self.parse_chord(cursor)?,
                [b'A'..=b'G' | b'a'..=b'g' | b'^' | b'_' | b'=', ..] => {
                    let note = self.parse_note(cursor)?;
                    self.push_note(note);
                }
                [b'z' | b'x' | b'Z' | b'X', ..] => {
                    cursor.skip_bytes(1);
                    self.push_note(AbcNote { length: cursor.parse_length()?, ..AbcNote::REST });
                }
                [b'-', ..] => {
                    cursor.skip_bytes(1);
                    self.update_last_note(|note| note.is_tied = true);
                }
                [symbol @ (b'>' | b'<'), ..] => {
                    let short_factor = 1.0 / f64::from(1 << cursor.take_while(|byte| byte == symbol).len().min(4));
                    let (first_factor, second_factor) = if symbol == b'>' {
                        (2.0 - short_factor, short_factor)
                    } else {
                        (short_factor, 2.0 - short_factor)
                    };
                    if self.broken_rhythm_factor == 1.0 {
                        self.update_last_note(|note| note.length *= first_factor);
                        self.broken_rhythm_factor = second_factor;
                    }
                }
                [b'(', b'1'..=b'9', ..] => self.start_tuplet(cursor),
                [b'{', ..] => _ = cursor.take_until(b'}'),
                [b'&', ..] => self.in_overlay = true,
                _ => self.skip_non_note(cursor)?,
            }
        }
    }

    /// Skips one slur, decoration, space or reserved character.
    fn skip_non_note(&self, cursor: &mut AbcCursor) -> Result<(), TuneError> {
        match *cursor.0 {
            [symbol @ (b'!' | b'+'), ..] => cursor.skip_decoration(symbol),
            [b'y', ..] => _ = cursor.take_while(|byte| byte == b'y' || byte.is_ascii_digit()),
            [0xc2, 0xa0, ..] => cursor.skip_bytes(2),
            [byte, ..] if b" \t()].~`\\$#*;?@\x1a".contains(&byte) => cursor.skip_bytes(1),
            [byte @ 0..128, ..] if self.decoration_mask >> byte & 1 == 1 => cursor.skip_bytes(1),
            [b'h'..=b'w', ..] => self.skip_undeclared_symbols(cursor)?,
            _ => return Err(cursor.make_syntax_error()),
        }
        Ok(())
    }

    /// Skips the letters h to w, which may denote decorations without a `U:` field. The next byte distinguishes them
    /// from prose, whose letters a to g would otherwise be parsed as notes.
    fn skip_undeclared_symbols(&self, cursor: &mut AbcCursor) -> Result<(), TuneError> {
        let start = AbcCursor(cursor.0);
        let letters = cursor.take_while(|byte| matches!(byte, b'h'..=b'w'));
        // Letters in `decoration_mask`, such as up-bow and down-bow, are always decorations.
        let undeclared_count = letters.iter().filter(|&&letter| self.decoration_mask >> letter & 1 == 0).count();
        match cursor.0 {
            [b'A'..=b'Z' | b'^' | b'_' | b'=' | b'[' | b'(' | b'{' | b'|' | b'~' | b'"', ..] => Ok(()),
            [b'a'..=b'g' | b'x'..=b'z' | b'!' | b'.' | b':', ..] if undeclared_count == 1 && self.line_has_bar => {
                Ok(())
            }
            _ => Err(start.make_syntax_error()),
        }
    }

    fn start_bar(&mut self) {
        self.accidentals.clear();
        self.in_overlay = false;
    }

    fn parse_bar_line(&mut self, cursor: &mut AbcCursor) -> Result<(), TuneError> {
        self.start_bar();
        let mut leading_colon_count = cursor.take_while(|byte| byte == b':').len();
        let bar_stroke_count = usize::from(cursor.0.starts_with(b"[|") && cursor.consume_byte(b'['))
            + cursor.take_while(|byte| byte == b'|' || byte == b']').len();
        let mut trailing_colon_count = cursor.take_while(|byte| byte == b':').len();
        if bar_stroke_count == 0 {
            (leading_colon_count, trailing_colon_count) = (leading_colon_count / 2, leading_colon_count / 2);
        }
        if leading_colon_count.max(trailing_colon_count) >= MAX_REPEAT_PASSES as usize {
            return Err(TuneError::new(
                format!("a section is played more than {MAX_REPEAT_PASSES} times"),
                "use fewer colons in the repeat bar",
            ));
        }
        self.tokens.push(match (leading_colon_count, bar_stroke_count) {
            (0, 0 | 1) => AbcToken::Bar,
            (0, _) => AbcToken::DoubleBar,
            _ => AbcToken::RepeatEnd(leading_colon_count as u32 + 1),
        });
        // As in abc2midi, `:|:` ends a repeat without starting one; the next `:|` infers its start.
        if trailing_colon_count > 0 && (leading_colon_count, bar_stroke_count, trailing_colon_count) != (1, 1, 1) {
            self.tokens.push(AbcToken::RepeatStart(trailing_colon_count as u32 + 1));
        }
        if cursor.0.first().is_some_and(u8::is_ascii_digit) {
            self.tokens.push(AbcToken::Ending(cursor.parse_pass_mask()?));
        }
        Ok(())
    }

    fn start_tuplet(&mut self, cursor: &mut AbcCursor) {
        cursor.skip_bytes(1);
        let note_count = cursor.parse_number().unwrap_or(3);
        let mut parse_next_number =
            || if cursor.consume_byte(b':') { cursor.parse_number().filter(|&number| number > 0) } else { None };
        let (time_unit_count, affected_note_count) = (parse_next_number(), parse_next_number());
        let is_compound = self.meter.is_some_and(|(numerator, _)| numerator > 3 && numerator % 3 == 0);
        let default_time_unit_count = match note_count {
            2 | 4 | 8 => 3,
            3 | 6 => 2,
            _ => 2 + u32::from(is_compound),
        };
        self.tuplet = (
            affected_note_count.unwrap_or(note_count),
            f64::from(time_unit_count.unwrap_or(default_time_unit_count).min(64)) / f64::from(note_count),
        );
    }

    /// Reduces a chord to its highest pitch, with the length of its first note.
    fn parse_chord(&mut self, cursor: &mut AbcCursor) -> Result<(), TuneError> {
        let start = cursor.0;
        cursor.skip_bytes(1);
        let mut notes: Vec<AbcNote> = Vec::new();
        while !cursor.consume_byte(b']') {
            match *cursor.0 {
                // A tuplet cannot start inside a chord, so assume that the closing bracket is missing.
                [b'(', b'1'..=b'9', ..] => break,
                [] | [b'|', ..] => {
                    return Err(TuneError::new(
                        format!("the chord `{}` is not closed", format_excerpt(start)),
                        "add the closing ]",
                    ));
                }
                [b'A'..=b'G' | b'a'..=b'g' | b'^' | b'_' | b'=', ..] => notes.push(self.parse_note(cursor)?),
                [b'-', ..] => {
                    cursor.skip_bytes(1);
                    notes.last_mut().into_iter().for_each(|note| note.is_tied = true);
                }
                [b'z' | b'x', ..] => {
                    cursor.skip_bytes(1);
                    notes.push(AbcNote { length: cursor.parse_length()?, ..AbcNote::REST });
                }
                [b'"', ..] => {
                    cursor.skip_bytes(1);
                    cursor.take_until(b'"');
                    // `["Coda"` is a named ending, not a chord.
                    if notes.is_empty() && cursor.0.iter().take(40).find(|byte| b"[]|".contains(byte)) != Some(&b']') {
                        return Ok(());
                    }
                }
                _ => self.skip_non_note(cursor)?,
            }
        }
        let factor = cursor.parse_length()?;
        if let Some(&highest_note) = notes.iter().max_by_key(|note| note.pitch) {
            self.push_note(AbcNote { length: notes[0].length * factor, ..highest_note });
        }
        Ok(())
    }

    fn parse_note(&mut self, cursor: &mut AbcCursor) -> Result<AbcNote, TuneError> {
        let WrittenPitch { accidental, degree, octave } = cursor.parse_pitch()?;
        let scope = if self.accidental_scope == AccidentalScope::EveryOctave { 0 } else { octave };
        let is_same =
            |&(other_degree, other_scope, _): &(usize, i32, i32)| (other_degree, other_scope) == (degree, scope);
        if let Some(semitones) = accidental.filter(|_| self.accidental_scope != AccidentalScope::SingleNote) {
            self.accidentals.retain(|previous| !is_same(previous));
            self.accidentals.push((degree, scope, semitones));
        }
        let bar_accidental = self.accidentals.iter().find(|previous| is_same(previous)).map(|previous| previous.2);
        let natural_pitch = 60 + 12 * octave + MAJOR_SCALE_SEMITONES[degree] + self.key.get_transposition();
        let pitch = natural_pitch + accidental.or(bar_accidental).unwrap_or(self.key.signature[degree]);
        if !(0..128).contains(&pitch) {
            return Err(TuneError::new(
                format!("pitch {pitch} is outside the MIDI range 0 to 127"),
                "check the note's octave modifiers",
            ));
        }
        let (pitch, length) = (Some(pitch as u8), cursor.parse_length()?);
        Ok(AbcNote { pitch, natural_pitch, has_accidental: accidental.is_some(), length, is_tied: false })
    }

    fn push_note(&mut self, mut note: AbcNote) {
        note.length *= self.unit_length.unwrap_or(0.125) * std::mem::replace(&mut self.broken_rhythm_factor, 1.0);
        if self.tuplet.0 > 0 {
            self.tuplet.0 -= 1;
            note.length *= self.tuplet.1;
        }
        self.last_note_index = Some(self.tokens.len());
        self.tokens.push(AbcToken::Note(note));
    }

    fn update_last_note(&mut self, update: impl FnOnce(&mut AbcNote)) {
        if let Some(AbcToken::Note(note)) = self.last_note_index.map(|index| &mut self.tokens[index]) {
            update(note);
        }
    }
}

/// Parses an `M:` value into (numerator, denominator). Returns `None` for free meter.
fn parse_meter(value: &str) -> Option<(u32, u32)> {
    let (numerator, denominator) = match value {
        "C" => ("4", "4"),
        "C|" => ("2", "2"),
        _ => value.split_once('/')?,
    };
    let numerator =
        numerator.split(['+', '(', ')', ' ']).filter_map(|part| part.parse().ok()).fold(0, u32::saturating_add);
    Some((numerator, AbcCursor(denominator.trim().as_bytes()).parse_number()?))
}

fn parse_unit_length(value: &str) -> Result<f64, TuneError> {
    let fraction = value.replace(' ', "");
    let length = AbcCursor(fraction.as_bytes()).parse_length().ok();
    length.filter(|&length| length > 0.0 && fraction.starts_with(|c: char| c.is_ascii_digit())).ok_or_else(|| {
        TuneError::new(
            format!("`L:{}` is not a valid unit note length", format_excerpt(value.as_bytes())),
            "use a fraction such as L:1/8",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_meter_accepts_symbols_and_additive_numerators() {
        let cases = [
            ("6/8", Some((6, 8))),
            ("C", Some((4, 4))),
            ("C|", Some((2, 2))),
            ("(2+3)/8", Some((5, 8))),
            ("none", None),
        ];
        for (value, expected) in cases {
            assert_eq!(parse_meter(value), expected, "{value}");
        }
    }
}
