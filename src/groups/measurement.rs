//! Measures the genre, mood and style of one song for a group summary.

use crate::features::extractor::FeatureExtractor;
use crate::features::style::StyleFeatures;
use crate::genre::model::{Classifier, Model};
use crate::metadata::artist_credits::{make_artist_key, parse_primary_artist};
use crate::mood::scorer::MoodLabelScheme;
use crate::mood::{Mood, MoodModel, MoodScorer};
use crate::song::Song;

#[derive(Clone, Copy)]
pub enum GenreSource<'a> {
    /// A song whose confidence is below `min_confidence` has no genre.
    Predictions { model: &'a Model, min_confidence: f32 },
    /// The songs' labels or, if no song has one, the model's predictions.
    LabelsOrPredictions(&'a Model),
}

/// The parts of a summary.
#[derive(Clone, Copy, Default)]
pub struct SummaryOptions<'a> {
    pub genres: Option<GenreSource<'a>>,
    pub moods: Option<(&'a MoodModel, MoodLabelScheme)>,
    pub has_style: bool,
}

/// A part is empty if it was not requested, or if the model abstained.
#[derive(Default)]
pub struct SongMeasurement {
    pub artist_key: Option<String>,
    /// Each label with its weight.
    pub labels: Vec<(String, f32)>,
    pub predicted_genre: Option<String>,
    /// The mood and its score.
    pub mood: Option<(Mood, f32)>,
    pub style: Option<Box<StyleFeatures>>,
}

/// Holds the buffers of one thread.
pub struct SongMeasurer<'a> {
    options: SummaryOptions<'a>,
    classifier: Option<Classifier<'a>>,
    mood_scorer: Option<MoodScorer<'a>>,
    extractor: FeatureExtractor,
}

impl<'a> SongMeasurer<'a> {
    pub fn new(options: SummaryOptions<'a>) -> Self {
        Self { options, classifier: None, mood_scorer: None, extractor: FeatureExtractor::default() }
    }

    /// `song` must be cleaned.
    pub fn measure_song(&mut self, song: &Song) -> SongMeasurement {
        let artist_key = song.artist.as_deref().and_then(|artist| make_artist_key(parse_primary_artist(artist)));
        let mut measurement = SongMeasurement { artist_key, ..SongMeasurement::default() };
        match self.options.genres {
            Some(GenreSource::LabelsOrPredictions(_)) if song.label.is_some() => {
                measurement.labels = song.iter_label_weights().map(|(name, weight)| (name.into(), weight)).collect();
            }
            Some(GenreSource::LabelsOrPredictions(model)) => {
                measurement.predicted_genre = self.predict_genre(model, 0.0, song)
            }
            Some(GenreSource::Predictions { model, min_confidence }) => {
                measurement.predicted_genre = self.predict_genre(model, min_confidence, song);
            }
            None => {}
        }
        if let Some((model, label_scheme)) = self.options.moods
            && let Ok(scores) = self.mood_scorer.get_or_insert_with(|| model.create_scorer()).score_song(song)
        {
            let prediction = model.predict_from_log_odds(&scores.log_odds);
            measurement.mood = Some((label_scheme.select_label(prediction).0, prediction.score));
        }
        if self.options.has_style
            && song.missing_reason.is_none()
            && self.extractor.extract_features(&song.lyrics, &Model::builtin().text_settings).is_ok()
        {
            measurement.style = Some(Box::new(self.extractor.terms.style));
        }
        measurement
    }

    fn predict_genre(&mut self, model: &'a Model, min_confidence: f32, song: &Song) -> Option<String> {
        let raw_prediction = self.classifier.get_or_insert_with(|| model.classifier()).predict_song(song).ok()?;
        let prediction = model.make_prediction(raw_prediction, model.k);
        (prediction.confidence() >= min_confidence).then(|| prediction.genre().into())
    }
}
