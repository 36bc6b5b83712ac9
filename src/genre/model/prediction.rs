//! The calibrated prediction for one song or one group of songs.

use std::fmt;

use super::Model;
use super::calibration::ConfidenceScalers;
use super::families::Families;
use crate::genre::methods::RawPrediction;
use crate::text::language_detection::LanguageTag;

/// A further genre joins the label set if its estimated marginal probability reaches this threshold. The threshold that
/// maximises F1 is about half of the achievable F1 (Lipton et al., 2014).
const MIN_LABEL_PROBABILITY: f32 = 0.25;

/// A predicted genre with its calibrated confidence, and the probability of every genre.
#[derive(Clone)]
pub struct Answer<'model> {
    model: &'model Model,
    scalers: &'model ConfidenceScalers,
    language: Option<LanguageTag>,
    pub(crate) predicted_genre: usize,
    /// In the order of the model's genres.
    pub(crate) probabilities: Vec<f32>,
    log_odds: Vec<f32>,
}

impl<'model> Answer<'model> {
    /// Returns the predicted genre.
    pub fn genre(&self) -> &'model str {
        &self.model.genres[self.predicted_genre].name
    }

    /// Returns the probability that [`Answer::genre`] is correct, for songs distributed like the training set.
    pub fn confidence(&self) -> f32 {
        self.probabilities[self.predicted_genre]
    }

    /// Returns the detected language of the song, or the main language of a group. It is `None` if the text is too
    /// short to tell.
    pub fn language(&self) -> Option<LanguageTag> {
        self.language
    }

    /// Returns each genre's probability, in the order of [`Model::genres`]. They sum to 1, and the predicted genre has
    /// the maximum.
    pub fn probabilities(&self) -> &[f32] {
        &self.probabilities
    }

    /// Returns the predicted genre, or else the most specific family, whose confidence is at least `min_confidence`,
    /// with that confidence.
    ///
    /// ```
    /// let model = lyricknn::Model::builtin();
    /// let answer = model.classify(&std::fs::read_to_string("examples/song.txt")?)?;
    /// assert_eq!(answer.narrowest(0.7, &model.families()).map(|(genre, _)| genre), Some("country"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn narrowest<'a>(&self, min_confidence: f32, families: &'a Families) -> Option<(&'a str, f32)>
    where
        'model: 'a,
    {
        let genre_prediction = (self.genre(), self.confidence());
        [genre_prediction]
            .into_iter()
            .chain(self.iter_family_confidences(families))
            .find(|&(_, confidence)| confidence >= min_confidence)
    }

    /// Iterates over the families and their calibrated probabilities, most specific first.
    pub(crate) fn iter_family_confidences<'a>(&self, families: &'a Families) -> impl Iterator<Item = (&'a str, f32)> {
        families
            .iter_probability_sums(&self.probabilities)
            .map(|(name, sum)| (name, self.scalers.compute_family_confidence(sum)))
    }

    /// Iterates over all genres and their probabilities: the predicted genre first, then the others in descending
    /// order.
    pub fn ranking(&self) -> impl Iterator<Item = (&'model str, f32)> {
        self.rank_genres().into_iter().map(|genre| self.get_name_and_probability(genre))
    }

    /// Iterates over the multi-label prediction: the predicted genre, and every other genre that is likely to be a
    /// label of the song too. The items are the first one or more items of [`Answer::ranking`].
    ///
    /// ```
    /// let answer = lyricknn::Model::builtin().classify(&std::fs::read_to_string("examples/song.txt")?)?;
    /// assert_eq!(answer.labels().next(), Some((answer.genre(), answer.confidence())));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn labels(&self) -> impl Iterator<Item = (&'model str, f32)> {
        self.select_label_set().into_iter().map(|genre| self.get_name_and_probability(genre))
    }

    /// Returns the genre indices of [`Answer::labels`].
    pub(crate) fn select_label_set(&self) -> Vec<usize> {
        // `probabilities` sum to 1, so they understate the further labels of a song. The confidence is calibrated as a
        // marginal probability, and the log-odds give the other genres' probabilities relative to it.
        let max_log_odds = self.log_odds.iter().copied().fold(f32::MIN, f32::max);
        let min_log_odds = max_log_odds + libm::logf(MIN_LABEL_PROBABILITY / self.confidence());
        let is_label = |&genre: &usize| genre == self.predicted_genre || self.log_odds[genre] >= min_log_odds;
        self.rank_genres().into_iter().take_while(is_label).collect()
    }

    fn get_name_and_probability(&self, genre: usize) -> (&'model str, f32) {
        (self.model.genres[genre].name.as_str(), self.probabilities[genre])
    }

    fn rank_genres(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.probabilities.len()).collect();
        order.sort_by_key(|&genre| {
            (genre != self.predicted_genre, std::cmp::Reverse(self.probabilities[genre].to_bits()))
        });
        order
    }
}

impl fmt::Debug for Answer<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.ranking()).finish()
    }
}

impl Model {
    /// Returns the calibrated prediction from a vote of the `k` nearest neighbours in `raw_prediction`.
    pub(crate) fn make_prediction(&self, raw_prediction: &RawPrediction, k: usize) -> Answer<'_> {
        let calibration = self.select_calibration(raw_prediction.language).0;
        let factor = calibration.inverse_temperature * (1.0 - raw_prediction.short_text_discount);
        let log_odds = raw_prediction.scores.iter().map(|score| score * factor).collect();
        self.calibrate_prediction(
            log_odds,
            raw_prediction.predict_label(k),
            &calibration.song_scalers,
            raw_prediction.language,
        )
    }

    pub(crate) fn calibrate_prediction<'a>(
        &'a self,
        mut log_odds: Vec<f32>,
        predicted_genre: usize,
        scalers: &'a ConfidenceScalers,
        language: Option<LanguageTag>,
    ) -> Answer<'a> {
        static IDENTITY_SCALERS: ConfidenceScalers = ConfidenceScalers::IDENTITY;
        let dominant_genre =
            self.get_language_adjustment().and_then(|adjustment| adjustment.limit_log_odds(language, &mut log_odds));
        // The scalers were fitted on genres that can be separated, and would undo the limit.
        let scalers = if dominant_genre == Some(predicted_genre) { &IDENTITY_SCALERS } else { scalers };
        let probabilities = scalers.compute_probabilities(log_odds.clone(), predicted_genre, &self.genres);
        Answer { model: self, scalers, language, predicted_genre, probabilities, log_odds }
    }
}
