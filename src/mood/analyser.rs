//! The public API for mood prediction.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use super::model::MoodModel;
use super::scorer::{MAX_REPORTED_WORDS, MoodLabelScheme, MoodScorer, filter_supporting_words};
use crate::song::Song;
use crate::text::clean::clean_lyrics;
use crate::{Reason, Result};

/// Predicts the mood of lyrics, as `lyricknn mood` does.
///
/// ```
/// use lyricknn::MoodAnalyser;
///
/// let lyrics = "I cry alone in the cold, my broken heart is full of pain and sorrow";
/// assert_eq!(MoodAnalyser::builtin().analyse(lyrics)?.mood, "negative");
/// assert_eq!(MoodAnalyser::builtin().four_moods()?.analyse(lyrics)?.mood, "sad");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct MoodAnalyser {
    model: Cow<'static, MoodModel>,
    label_scheme: MoodLabelScheme,
}

/// Predicts the moods of many songs, reusing its buffers. Use one per thread.
pub struct MoodReader<'a> {
    analyser: &'a MoodAnalyser,
    scorer: MoodScorer<'a>,
    song: Song,
}

/// A song's predicted mood.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MoodAnswer {
    /// `positive`, `negative` or `neutral`; or `happy`, `relaxed`, `sad` or `angry`.
    pub mood: &'static str,
    /// The valence, from -1 (negative) to 1 (positive).
    pub score: f32,
    /// The probability that `mood` is correct; for neutral, that of the more probable of positive and negative.
    pub confidence: f32,
    /// Up to five words that support `mood`, highest weight first.
    pub words: Vec<String>,
}

impl MoodAnalyser {
    /// Creates an analyser with the built-in English model.
    pub fn builtin() -> Self {
        Self::new(Cow::Borrowed(MoodModel::builtin()))
    }

    /// Opens a model file written by `lyricknn mood train`.
    ///
    /// # Errors
    /// [`Error::ModelFile`](crate::Error::ModelFile) if the file is truncated, is not a mood model or is from a newer
    /// release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        MoodModel::open(path.as_ref()).map(Cow::Owned).map(Self::new)
    }

    fn new(model: Cow<'static, MoodModel>) -> Self {
        Self { label_scheme: MoodLabelScheme::Ternary(model.get_default_min_confidence()), model }
    }

    /// Predicts positive or negative, or neutral if the confidence is below `confidence`. With 0.5, only an exact tie
    /// is neutral.
    #[must_use]
    pub fn neutral_below(self, confidence: f32) -> Self {
        Self { label_scheme: MoodLabelScheme::Ternary(confidence), ..self }
    }

    /// Predicts one of four moods: happy, relaxed, sad or angry.
    ///
    /// # Errors
    /// [`Error::Unusable`](crate::Error::Unusable) if the model was trained only on positive and negative.
    pub fn four_moods(self) -> Result<Self> {
        self.model.require_four_classes()?;
        Ok(Self { label_scheme: MoodLabelScheme::FourClass, ..self })
    }

    /// Predicts the mood of one song in any lyric format, or returns the reason for abstaining. For many songs, a
    /// [`MoodReader`] is faster.
    pub fn analyse(&self, lyrics: &str) -> Result<MoodAnswer, Reason> {
        self.reader().analyse(lyrics)
    }

    /// Creates a single-threaded reader that caches word lookups between songs.
    pub fn reader(&self) -> MoodReader<'_> {
        MoodReader { analyser: self, scorer: self.model.create_scorer(), song: Song::default() }
    }
}

impl MoodReader<'_> {
    /// Predicts the mood of one song, like [`MoodAnalyser::analyse`].
    pub fn analyse(&mut self, lyrics: &str) -> Result<MoodAnswer, Reason> {
        clean_lyrics(lyrics, &mut self.song.lyrics)?;
        let song_scores = self.scorer.score_song(&self.song)?;
        let prediction = self.analyser.model.predict_from_log_odds(&song_scores.log_odds);
        let (mood, confidence) = self.analyser.label_scheme.select_label(prediction);
        let words =
            filter_supporting_words(&song_scores.words, mood).take(MAX_REPORTED_WORDS).map(String::from).collect();
        Ok(MoodAnswer { mood: mood.as_str(), score: prediction.score, confidence, words })
    }
}

impl fmt::Debug for MoodAnalyser {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("MoodAnalyser")
            .field("method", &self.model.get_method().as_str())
            .finish_non_exhaustive()
    }
}
