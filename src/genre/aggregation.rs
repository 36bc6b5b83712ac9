//! Predicts one genre for a group of songs from their aggregated scores.

use crate::Reason;
use crate::dataset::aggregation::{ScoreAggregator, WeightedScores};
use crate::dataset::duplicates::MinHash;
use crate::genre::methods::RawPrediction;
use crate::genre::model::{Answer, Model};
use crate::ml::dense::argmax;
use crate::text::language_detection::LanguageTag;

pub type GenreAggregator = ScoreAggregator<RawPrediction>;

impl WeightedScores for RawPrediction {
    fn get_scores(&self) -> &[f32] {
        &self.scores
    }

    fn get_weight(&self) -> f32 {
        1.0 - self.short_text_discount
    }

    fn get_signature(&self) -> Option<MinHash> {
        self.signature
    }

    fn get_language(&self) -> Option<LanguageTag> {
        self.language
    }
}

impl GenreAggregator {
    pub fn predict_genre<'model>(&self, model: &'model Model) -> Result<Answer<'model>, Reason> {
        if let Some(single_prediction) = self.get_single_prediction() {
            return Ok(model.make_prediction(single_prediction, model.k));
        }
        let language = self.find_main_language();
        let (calibration, log_prior) = model.select_calibration(language);
        let mean_log_odds: Vec<f32> =
            self.compute_mean_scores()?.iter().map(|score| score * calibration.inverse_temperature).collect();
        // Errors on short texts are correlated, so the discount uses their mean weight and does not shrink with their
        // number.
        let mean_weight = self.get_squared_weight_sum() / self.get_total_weight();
        let mut log_odds =
            calibration.group_stage.compute_log_odds(&mean_log_odds, self.get_squared_weight_sum(), log_prior);
        log_odds.iter_mut().for_each(|log_odds| *log_odds *= mean_weight);
        let predicted_genre = argmax(&log_odds);
        Ok(model.calibrate_prediction(log_odds, predicted_genre, &calibration.group_scalers, language))
    }
}
