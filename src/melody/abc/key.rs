//! The `K:` field: key signatures, modes and transposition.

use crate::melody::tune::{TuneError, format_excerpt};

/// The index of each letter, C to B, in the order of sharps (F C G D A E B).
const SHARP_ORDER: [i32; 7] = [1, 3, 5, 0, 2, 4, 6];
/// Each mode's sharp count relative to the major key with the same tonic.
const MODES: [(&str, i32); 9] =
    [("maj", 0), ("ion", 0), ("min", -3), ("aeo", -3), ("mix", -1), ("dor", -2), ("phr", -4), ("lyd", 1), ("loc", -5)];
const CLEFS: [&str; 8] = ["treble", "bass", "alto", "tenor", "baritone", "soprano", "mezzo", "perc"];

#[derive(Clone, Default)]
pub struct KeyState {
    /// Semitones added to each of the letters C to B.
    pub signature: [i32; 7],
    transpose: i32,
    octave: i32,
    clef_octave: i32,
}

/// Returns the scale degree of `letter`: 0 for C to 6 for B.
pub fn parse_degree(letter: u8) -> Option<usize> {
    b"CDEFGAB".iter().position(|&name| name == letter.to_ascii_uppercase())
}

/// Parses the accidental at the start of `text`. Returns its semitone offset and its length in bytes.
pub fn parse_accidental(text: &[u8]) -> Option<(i32, usize)> {
    match text {
        [b'^', b'^', ..] => Some((2, 2)),
        [b'_', b'_', ..] => Some((-2, 2)),
        [b'^', ..] => Some((1, 1)),
        [b'_', ..] => Some((-1, 1)),
        [b'=', ..] => Some((0, 1)),
        _ => None,
    }
}

impl KeyState {
    /// Returns the offset in semitones from written pitch to sounding pitch.
    pub fn get_transposition(&self) -> i32 {
        self.transpose + 12 * (self.octave + self.clef_octave)
    }

    pub fn apply_key_field(&mut self, field: &str) -> Result<(), TuneError> {
        let make_invalid_key_error = || {
            let problem = format!("`K:{}` is not a valid key", format_excerpt(field.as_bytes()));
            TuneError::new(problem, "use a key such as G, F#m, Bb or ADor")
        };
        let lowercase = field.replace('♯', "#").replace('♭', "b").to_ascii_lowercase();
        let first_word = lowercase.split_whitespace().next().unwrap_or("");
        let is_setting =
            first_word.split_once('=').is_some_and(|(name, _)| name.len() > 3 || name == "t" || name == "m");
        let rest = if first_word == "none" || first_word == "hp" {
            // `K:HP` and `K:Hp` (Highland pipes) both imply F sharp and C sharp.
            self.signature = build_signature(if first_word == "hp" { 2 } else { 0 });
            &lowercase[first_word.len()..]
        } else if first_word.is_empty()
            || is_setting
            || is_clef(first_word)
            || parse_accidental(first_word.as_bytes()).is_some()
        {
            &lowercase
        } else {
            let (sharp_count, rest) = parse_tonic_and_mode(&lowercase).ok_or_else(make_invalid_key_error)?;
            self.signature = build_signature(sharp_count);
            rest
        };
        for word in rest.split_whitespace() {
            if word == "exp" {
                self.signature = [0; 7];
            }
            let mut accidentals = word.as_bytes();
            while let Some((semitones, length)) = parse_accidental(accidentals)
                && let Some(degree) = accidentals.get(length).and_then(|&letter| parse_degree(letter))
            {
                self.signature[degree] = semitones;
                accidentals = &accidentals[length + 1..];
            }
        }
        self.apply_transposition(rest);
        Ok(())
    }

    /// Applies the clef and transposition settings of a `K:` or `V:` field.
    pub fn apply_transposition(&mut self, settings: &str) {
        for word in settings.split_whitespace() {
            let (name, value) = word.split_once('=').unwrap_or(("clef", word));
            match (name, value.parse::<i8>()) {
                ("transpose" | "t", Ok(semitones)) => self.transpose = semitones.into(),
                ("octave", Ok(octaves)) => self.octave = octaves.into(),
                ("clef", _) if is_clef(value) => {
                    self.clef_octave = i32::from(value.ends_with("+8")) - i32::from(value.ends_with("-8"));
                }
                _ => {}
            }
        }
    }
}

fn is_clef(word: &str) -> bool {
    CLEFS.iter().any(|clef| word.starts_with(clef))
}

/// Parses the lowercase `key`. Returns its sharp count (negative for flats) and the remaining text.
fn parse_tonic_and_mode(key: &str) -> Option<(i32, &str)> {
    let natural_sharp_count = SHARP_ORDER[parse_degree(*key.as_bytes().first()?)?] - 1;
    let (sharp_count, rest) = match key.as_bytes().get(1) {
        Some(b'#') => (natural_sharp_count + 7, &key[2..]),
        Some(b'b') => (natural_sharp_count - 7, &key[2..]),
        _ => (natural_sharp_count, &key[1..]),
    };
    let trimmed = rest.trim_start();
    let (word, suffix) = trimmed.split_at(trimmed.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(trimmed.len()));
    let mode = if word == "m" && !suffix.starts_with('=') { "min" } else { word };
    match MODES.iter().find(|(name, _)| mode.starts_with(name)) {
        Some((_, mode_offset)) => Some((sharp_count + mode_offset, suffix)),
        None if word.is_empty() || word == "exp" || trimmed.len() < rest.len() => Some((sharp_count, rest)),
        None => None,
    }
}

fn build_signature(sharp_count: i32) -> [i32; 7] {
    SHARP_ORDER.map(|index| (sharp_count - index + 6).div_euclid(7))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tonic_and_mode_determine_the_sharp_count() {
        let cases = [
            ("c", Some(0)),
            ("f#m", Some(3)),
            ("bb", Some(-2)),
            ("ador", Some(1)),
            ("e mixolydian", Some(3)),
            ("q", None),
            ("gx", None),
        ];
        for (key, expected) in cases {
            assert_eq!(parse_tonic_and_mode(key).map(|(sharp_count, _)| sharp_count), expected, "{key}");
        }
    }
}
