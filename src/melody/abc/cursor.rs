//! A byte cursor that parses the lexical elements of a line of ABC music.

use super::key::{parse_accidental, parse_degree};
use crate::melody::tune::{TuneError, format_excerpt, parse_digits};

/// Maximum number of passes through a repeated section, and the highest valid ending number.
pub const MAX_REPEAT_PASSES: u32 = 16;

/// The unparsed bytes of a line.
pub struct AbcCursor<'a>(pub &'a [u8]);

/// A pitch as notated, before the key signature is applied.
pub struct WrittenPitch {
    pub accidental: Option<i32>,
    pub degree: usize,
    /// Octave offset; 0 is the octave that starts at middle C.
    pub octave: i32,
}

impl<'a> AbcCursor<'a> {
    pub fn skip_bytes(&mut self, byte_count: usize) {
        self.0 = &self.0[byte_count.min(self.0.len())..];
    }

    pub fn consume_byte(&mut self, byte: u8) -> bool {
        let is_match = self.0.first() == Some(&byte);
        self.skip_bytes(usize::from(is_match));
        is_match
    }

    pub fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> &'a [u8] {
        let prefix;
        (prefix, self.0) = self.0.split_at(self.0.iter().take_while(|&&byte| predicate(byte)).count());
        prefix
    }

    /// Returns the bytes before `delimiter` or the end of the line, and consumes `delimiter`.
    pub fn take_until(&mut self, delimiter: u8) -> &'a [u8] {
        let prefix = self.take_while(|byte| byte != delimiter);
        self.skip_bytes(1);
        prefix
    }

    pub fn parse_number(&mut self) -> Option<u32> {
        parse_digits(self.take_while(|byte| byte.is_ascii_digit()))
    }

    pub fn make_syntax_error(&self) -> TuneError {
        TuneError::new(
            format!("`{}` is not valid ABC notation", format_excerpt(self.0)),
            "correct it, or put % before a comment",
        )
    }

    pub fn parse_pitch(&mut self) -> Result<WrittenPitch, TuneError> {
        let start = AbcCursor(self.0);
        let accidental = parse_accidental(self.0).map(|(semitones, length)| {
            self.skip_bytes(length);
            // Ignore the fraction of a microtonal accidental such as `^/` or `_3/4`.
            self.take_while(|byte| byte.is_ascii_digit() || byte == b'/');
            semitones
        });
        let letter = self.0.first().copied().unwrap_or(b' ');
        let degree = parse_degree(letter).ok_or_else(|| start.make_syntax_error())?;
        self.skip_bytes(1);
        let octave_modifiers = self.take_while(|byte| byte == b',' || byte == b'\'').iter().take(20);
        let octave = octave_modifiers.map(|&modifier| if modifier == b',' { -1 } else { 1 }).sum::<i32>();
        Ok(WrittenPitch { accidental, degree, octave: octave + i32::from(letter.is_ascii_lowercase()) })
    }

    /// Parses a length multiplier such as `3`, `/`, `//` or `3/2`. Returns 1 if there is none.
    pub fn parse_length(&mut self) -> Result<f64, TuneError> {
        let start = self.0;
        let mut length = f64::from(self.parse_number().unwrap_or(1));
        while self.consume_byte(b'/') {
            length /= f64::from(self.parse_number().unwrap_or(2));
        }
        if length == 0.0 || (1.0 / 1024.0..=1024.0).contains(&length) {
            return Ok(length);
        }
        let problem = format!("`{}` is not a valid note length", format_excerpt(&start[..start.len() - self.0.len()]));
        Err(TuneError::new(problem, "use a length from /1024 to 1024"))
    }

    /// Parses ending numbers such as `1`, `1,3` or `1-3` into a mask with one bit per pass.
    pub fn parse_pass_mask(&mut self) -> Result<u32, TuneError> {
        let mut pass_mask = 0;
        while let Some(first) = self.parse_number() {
            let last = if self.consume_byte(b'-') { self.parse_number().unwrap_or(first) } else { first };
            if first == 0 || first > last || last > MAX_REPEAT_PASSES {
                return Err(TuneError::new(
                    format!("invalid ending range {first}-{last}"),
                    format!("use 1 to {MAX_REPEAT_PASSES}"),
                ));
            }
            pass_mask = (first..=last).fold(pass_mask, |pass_mask, pass| pass_mask | 1 << (pass - 1));
            if !self.consume_byte(b',') {
                break;
            }
        }
        Ok(pass_mask)
    }

    /// Skips `!trill!` or `+trill+`. An unpaired `!` is a legacy line break.
    pub fn skip_decoration(&mut self, delimiter: u8) {
        self.skip_bytes(1);
        let delimiter_offset = self.0.iter().take(40).position(|byte| *byte == delimiter || b" []|:".contains(byte));
        if let Some(end) = delimiter_offset.filter(|&end| self.0[end] == delimiter) {
            self.skip_bytes(end + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_length_accepts_multipliers_and_divisors() {
        let cases = [
            ("", Some(1.0)),
            ("3", Some(3.0)),
            ("/", Some(0.5)),
            ("//", Some(0.25)),
            ("3/2", Some(1.5)),
            ("1/0", None),
            ("99999999999", None),
        ];
        for (text, expected) in cases {
            assert_eq!(AbcCursor(text.as_bytes()).parse_length().ok(), expected, "{text}");
        }
    }

    #[test]
    fn parse_pass_mask_sets_one_bit_per_pass() {
        for (text, expected) in
            [("2", Some(0b10)), ("1,3", Some(0b101)), ("2-4", Some(0b1110)), ("0", None), ("3-2", None), ("17", None)]
        {
            assert_eq!(AbcCursor(text.as_bytes()).parse_pass_mask().ok(), expected, "{text}");
        }
    }
}
