//! The tune, note sequence and tune error types, and the helpers that the tune parsers share.

/// Maximum number of notes in one melody, after repeats are expanded.
pub const MAX_NOTE_COUNT: usize = 10_000;

/// The names of the 12 pitch classes, as in the reference study; `h` is B.
pub const NOTE_NAMES: [&str; 12] = ["c", "c#", "d", "d#", "e", "f", "f#", "g", "g#", "a", "a#", "h"];

/// Semitones above C of the letters C to B.
pub const MAJOR_SCALE_SEMITONES: [i32; 7] = [0, 2, 4, 5, 7, 9, 11];

#[derive(Clone)]
pub struct Tune {
    pub name: String,
    /// Empty for a melody given on the command line.
    pub file: std::sync::Arc<str>,
    pub label: Option<String>,
    pub notes: NoteSequence,
}

/// From 1 to [`MAX_NOTE_COUNT`] notes, without rests.
#[derive(Clone)]
pub struct NoteSequence {
    pitches: Vec<u8>,
    durations: Vec<f64>,
}

/// An error in one tune. `into_error` adds its location.
pub struct TuneError {
    pub problem: String,
    pub hint: String,
}

impl TuneError {
    pub fn new(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { problem: problem.into(), hint: hint.into() }
    }

    pub fn too_many_notes() -> Self {
        Self::new(format!("the melody has more than {MAX_NOTE_COUNT} notes"), "split it into movements")
    }

    pub fn into_error(self, location: impl std::fmt::Display) -> crate::Error {
        crate::Error::invalid_input(location, self.problem, self.hint)
    }
}

impl NoteSequence {
    pub fn new(pitches: Vec<u8>, durations: Vec<f64>) -> Result<Self, TuneError> {
        if pitches.is_empty() {
            return Err(TuneError::new("the tune has no notes", "add notes or remove the tune"));
        }
        if pitches.len() > MAX_NOTE_COUNT {
            return Err(TuneError::too_many_notes());
        }
        if !durations.is_empty() && durations.len() != pitches.len() {
            let problem = format!("note count {} differs from duration count {}", pitches.len(), durations.len());
            return Err(TuneError::new(problem, "give one duration for each note"));
        }
        Ok(Self { pitches, durations })
    }

    /// Lowers the note at `index` by one semitone.
    pub fn flatten_note(&mut self, index: usize) {
        self.pitches[index] -= 1;
    }

    pub fn len(&self) -> usize {
        self.pitches.len()
    }

    /// MIDI note numbers, or pitch classes from 0 to 11 if the source has no octaves.
    pub fn pitches(&self) -> &[u8] {
        &self.pitches
    }

    /// Durations in whole notes. Empty if the source has none.
    pub fn durations(&self) -> &[f64] {
        &self.durations
    }

    pub fn iter_pitch_classes(&self) -> impl ExactSizeIterator<Item = u8> + '_ {
        self.pitches.iter().map(|pitch| pitch % 12)
    }

    /// The ascending interval from each note to the next, in semitones modulo 12.
    pub fn iter_intervals(&self) -> impl Iterator<Item = u8> + '_ {
        self.pitches.windows(2).map(|pair| ((132 + u16::from(pair[1]) - u16::from(pair[0])) % 12) as u8)
    }

    /// The names of the notes in `range`, joined by dashes.
    pub fn format_note_names(&self, range: std::ops::Range<usize>) -> String {
        self.pitches[range].iter().map(|pitch| NOTE_NAMES[usize::from(pitch % 12)]).collect::<Vec<_>>().join("-")
    }
}

/// Returns the first 24 characters of `text`, for use in an error message.
pub fn format_excerpt(text: &[u8]) -> String {
    format!("{:.24}", String::from_utf8_lossy(text))
}

/// Parses a decimal number, saturating at `u32::MAX`. Returns `None` if `digits` is empty or contains a non-digit.
pub fn parse_digits(digits: &[u8]) -> Option<u32> {
    let append_digit =
        |number: u32, &digit: &u8| Some(number.saturating_mul(10).saturating_add(char::from(digit).to_digit(10)?));
    digits.iter().try_fold(0, append_digit).filter(|_| !digits.is_empty())
}
