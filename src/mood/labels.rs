//! Mood labels, and a data set of songs with optional mood labels.

use crate::dataset::LabelledDataset;
use crate::metadata::taxonomy;
use crate::song::Song;
use crate::text::language::Language;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mood {
    Positive,
    Negative,
    Neutral,
    Happy,
    Relaxed,
    Sad,
    Angry,
}

impl Mood {
    pub const BINARY_CLASSES: [Self; 2] = [Self::Positive, Self::Negative];
    pub const TERNARY_CLASSES: [Self; 3] = [Self::Positive, Self::Negative, Self::Neutral];
    pub const FOUR_CLASSES: [Self; 4] = [Self::Happy, Self::Relaxed, Self::Sad, Self::Angry];

    pub fn as_str(self) -> &'static str {
        ["positive", "negative", "neutral", "happy", "relaxed", "sad", "angry"][self as usize]
    }

    /// Parses a label or one of its synonyms, ignoring case.
    pub fn parse_label(label: &str) -> Option<Self> {
        Some(match taxonomy::normalise_genre_name(label).as_str() {
            "positive" | "pos" | "1" | "+1" | "1.0" => Self::Positive,
            "negative" | "neg" | "-1" | "-1.0" => Self::Negative,
            "neutral" | "neu" => Self::Neutral,
            "happy" | "happiness" | "joy" | "joyful" => Self::Happy,
            "relaxed" | "relaxing" | "relax" | "calm" => Self::Relaxed,
            "sad" | "sadness" => Self::Sad,
            "angry" | "anger" => Self::Angry,
            _ => return None,
        })
    }

    /// Maps happy and relaxed to positive, and sad and angry to negative.
    pub fn to_valence(self) -> Self {
        match self {
            Self::Happy | Self::Relaxed => Self::Positive,
            Self::Sad | Self::Angry => Self::Negative,
            _ => self,
        }
    }
}

/// Cleaned songs for training or evaluation.
pub struct MoodDataset {
    pub dataset: LabelledDataset,
    /// `None` for a song that is unlabelled or labelled neutral.
    pub moods: Vec<Option<Mood>>,
}

impl MoodDataset {
    pub fn new(songs: Vec<(Song, Option<Mood>)>, language: Option<Language>) -> Self {
        let (songs, moods): (Vec<Song>, Vec<Option<Mood>>) = songs.into_iter().unzip();
        let moods = moods.into_iter().map(|mood| mood.filter(|&mood| mood != Mood::Neutral)).collect();
        Self { dataset: LabelledDataset::new(songs, language), moods }
    }

    pub fn get_labelled_rows(&self) -> Vec<usize> {
        (0..self.moods.len()).filter(|&row| self.moods[row].is_some()).collect()
    }

    pub fn get_usable_rows(&self) -> Vec<usize> {
        (0..self.moods.len()).filter(|&row| self.dataset.get_song(row).missing_reason.is_none()).collect()
    }
}
