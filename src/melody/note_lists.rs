//! Parser for melodies given as lists of note names or MIDI numbers, with optional lists of durations.

use super::tune::{MAJOR_SCALE_SEMITONES, MAX_NOTE_COUNT, NoteSequence, TuneError, format_excerpt, parse_digits};

/// The accepted range of durations, in any unit. The upper limit keeps their squares and sums finite.
const VALID_DURATIONS: std::ops::RangeInclusive<f64> = 0.0..=1e9;

/// Evidence of a melody's note naming convention. In German naming, `h` is B and `b` is B flat.
#[derive(Default)]
pub struct NoteNaming {
    pub has_h: bool,
    /// Indices of the notes written as `b` without an accidental.
    plain_b_indices: Vec<usize>,
}

impl NoteNaming {
    pub fn apply_german_naming(&self, notes: &mut NoteSequence) {
        self.plain_b_indices.iter().for_each(|&note_index| notes.flatten_note(note_index));
    }
}

/// Parses `melody`, such as `c-d-f#` or `[60, 62, 66]`, and `durations`, such as `0.25-1/8-0.5` or an empty string. `b`
/// is parsed as B natural.
pub fn parse_note_lists(melody: &str, durations: &str) -> Result<(NoteSequence, NoteNaming), TuneError> {
    let (pitches, naming) = parse_pitches(melody)?;
    Ok((NoteSequence::new(pitches, parse_durations(durations)?)?, naming))
}

/// Parses `melody` without durations, detecting German naming from this melody only.
pub fn parse_single_melody(melody: &str) -> Result<NoteSequence, TuneError> {
    let (mut notes, naming) = parse_note_lists(melody, "")?;
    if naming.has_h {
        naming.apply_german_naming(&mut notes);
    }
    Ok(notes)
}

/// Splits `list` at whitespace, brackets, quotes, `;`, `|` and the bytes matched by `is_separator`, which must match
/// only ASCII.
fn split_items(list: &str, is_separator: impl Fn(u8) -> bool) -> impl Iterator<Item = &[u8]> {
    let is_delimiter = move |&byte: &u8| byte <= b' ' || b"[]\"';|".contains(&byte) || is_separator(byte);
    list.as_bytes().split(is_delimiter).filter(|item| !item.is_empty())
}

fn parse_pitches(list: &str) -> Result<(Vec<u8>, NoteNaming), TuneError> {
    let is_array = list.trim_start().starts_with('[');
    let mut naming = NoteNaming::default();
    let mut pitches = Vec::with_capacity(list.len() / 3 + 1);
    for item in split_items(list, |byte| byte == b',' || (byte == b'-' && !is_array)).take(MAX_NOTE_COUNT + 1) {
        match item {
            [b'b' | b'B'] | [b'b' | b'B', b'0'..=b'9'] => naming.plain_b_indices.push(pitches.len()),
            [b'h' | b'H', ..] => naming.has_h = true,
            _ => {}
        }
        pitches.push(parse_pitch(item).ok_or_else(|| {
            let hint = "use note names such as c, f#, eb or g4, or MIDI numbers from 0 to 127";
            TuneError::new(format!("note {} has invalid pitch `{}`", pitches.len() + 1, format_excerpt(item)), hint)
        })?);
    }
    Ok((pitches, naming))
}

fn parse_pitch(item: &[u8]) -> Option<u8> {
    let (&first, mut rest) = item.split_first()?;
    let mut pitch_class = match first.to_ascii_lowercase() {
        b'0'..=b'9' => {
            return parse_digits(item.trim_suffix(b".0")).filter(|&pitch| pitch < 128).map(|pitch| pitch as u8);
        }
        b'h' => 11,
        letter @ b'a'..=b'g' => MAJOR_SCALE_SEMITONES[usize::from(letter - b'a' + 5) % 7],
        _ => return None,
    };
    for _ in 0..2 {
        (pitch_class, rest) = match rest {
            [b'#', rest @ ..] | [0xe2, 0x99, 0xaf, rest @ ..] => (pitch_class + 1, rest),
            [b'b' | b'B', rest @ ..] | [0xe2, 0x99, 0xad, rest @ ..] => (pitch_class - 1, rest),
            [b'i' | b'I', b's' | b'S', rest @ ..] => (pitch_class + 1, rest),
            [b'e' | b'E', b's' | b'S', rest @ ..] => (pitch_class - 1, rest),
            // German shortens `aes` and `ees` to `as` and `es`. After other letters, `s` means sharp in English and is
            // rejected.
            [b's' | b'S', rest @ ..] if b"aAeE".contains(&first) => (pitch_class - 1, rest),
            _ => break,
        };
    }
    match rest {
        [] => Some(pitch_class.rem_euclid(12) as u8),
        [octave @ b'0'..=b'8'] => Some((i32::from(octave - b'0' + 1) * 12 + pitch_class) as u8),
        _ => None,
    }
}

fn parse_durations(list: &str) -> Result<Vec<f64>, TuneError> {
    let is_array = list.trim_start().starts_with('[');
    // In a dash-separated list, a comma is a decimal separator.
    let separator = if !is_array && list.contains('-') { b'-' } else { b',' };
    let mut durations = Vec::with_capacity(list.len() / 5);
    for item in split_items(list, |byte| byte == separator).take(MAX_NOTE_COUNT + 1) {
        durations.push(parse_duration(item).filter(|duration| VALID_DURATIONS.contains(duration)).ok_or_else(
            || {
                let problem = format!("duration {} has invalid value `{}`", durations.len() + 1, format_excerpt(item));
                TuneError::new(problem, "use fractions of a whole note, such as 0.25 or 1/4")
            },
        )?);
    }
    Ok(durations)
}

fn parse_duration(item: &[u8]) -> Option<f64> {
    let item = std::str::from_utf8(item).ok()?;
    item.parse().ok().or_else(|| match item.split_once('/') {
        Some((numerator, denominator)) => Some(numerator.parse::<f64>().ok()? / denominator.parse::<f64>().ok()?),
        None => item.replace(',', ".").parse().ok(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_pitch_accepts_note_names_and_midi_numbers() {
        let valid_cases =
            [("60", 60), ("60.0", 60), ("c4", 60), ("F♯", 6), ("cb", 11), ("fisis", 7), ("es", 3), ("h3", 59)];
        for (item, expected) in valid_cases {
            assert_eq!(parse_pitch(item.as_bytes()), Some(expected), "{item}");
        }
        for item in ["128", "316", "6x", "fs", "c9", "x"] {
            assert_eq!(parse_pitch(item.as_bytes()), None, "{item}");
        }
    }

    #[test]
    fn parse_durations_detects_the_separator() {
        for list in ["0.5-0.25", "0,5-0,25", "1/2, 1/4", "[5e-1, 0.25]"] {
            assert_eq!(parse_durations(list).ok(), Some(vec![0.5, 0.25]), "{list}");
        }
    }
}
