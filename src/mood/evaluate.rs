//! Evaluates a mood method on labelled songs. The predicted class is the sign of the score, even if the song would be
//! reported as neutral.

use serde::Serialize;

use super::features::MoodFeatures;
use super::labels::{Mood, MoodDataset};
use super::model::MoodModel;
use super::scorer::MoodPrediction;
use super::settings::{MoodMethod, MoodSettings};
use super::train;
use crate::base::progress::Progress;
use crate::dataset::evaluation_protocol::{EvaluationProtocol, EvaluationUnit, Split};
use crate::dataset::{CrossValidation, DEFAULT_FOLD_COUNT, HoldoutGrouping, TrainTestOverlap, TrainingSetMembership};
use crate::ml::metrics::{ClassificationMetrics, GroundTruth, PredictionOutcome, SummaryMetrics};
use crate::ml::statistics::compute_ratio;
use crate::{Error, Result};

/// How the evaluated model is obtained.
#[derive(Clone, Copy)]
pub enum MoodEvaluationStrategy<'a> {
    /// Cross-validation with this many folds. An unsupervised method is trained once, on the text of all songs.
    CrossValidation(usize),
    TrainTest(&'a MoodDataset),
    Pretrained(&'a MoodModel),
    /// The built-in model, and cross-validation for the songs and artists that it was trained on. The choice is made for
    /// each song, so the metrics change smoothly with the overlap.
    BuiltinOrCrossValidation,
}

impl MoodEvaluationStrategy<'_> {
    /// The strategy when no model or test set is given: the built-in model, as far as it is compatible with `settings`
    /// and was not trained on `songs`.
    pub fn select_default(
        songs: &MoodDataset,
        method: MoodMethod,
        fold_count: Option<usize>,
        settings: &MoodSettings,
    ) -> Self {
        let (builtin, dataset) = (MoodModel::builtin(), &songs.dataset);
        let cross_validation = Self::CrossValidation(fold_count.unwrap_or(DEFAULT_FOLD_COUNT));
        let overlap_count = (0..dataset.len()).filter(|&row| builtin.overlaps_song(dataset, row)).count();
        match method {
            _ if !settings.is_builtin_compatible() || dataset.text_settings.language != builtin.get_language() => {
                cross_validation
            }
            MoodMethod::Anchors => Self::Pretrained(builtin),
            MoodMethod::Supervised if fold_count.is_none() => match overlap_count {
                0 => Self::Pretrained(builtin),
                _ if !can_cross_validate(songs, settings.seed) => Self::Pretrained(builtin),
                _ if overlap_count < dataset.len() => Self::BuiltinOrCrossValidation,
                _ => cross_validation,
            },
            _ => cross_validation,
        }
    }
}

/// Whether the training set of every default fold has both polarities.
fn can_cross_validate(songs: &MoodDataset, seed: u64) -> bool {
    EvaluationProtocol::from_folds(&songs.dataset, &CrossValidation::by_artist(DEFAULT_FOLD_COUNT), seed, None)
        .is_ok_and(|protocol| {
            protocol.splits.iter().all(|split| train::require_both_polarities(songs, &split.training_rows).is_ok())
        })
}

#[derive(Serialize)]
pub struct MoodEvaluation {
    pub method: MoodMethod,
    #[serde(rename = "folds")]
    pub fold_count: Option<usize>,
    /// The grouping of the cross-validation folds.
    pub held_out: Option<HoldoutGrouping>,
    #[serde(flatten)]
    pub scores: ClassificationMetrics,
    /// The fraction of songs predicted as neutral; `None` with four moods.
    #[serde(rename = "neutral_share")]
    pub neutral_ratio: Option<f64>,
    /// The accuracy on the songs predicted as positive or negative.
    pub accuracy_outside_neutral: Option<f64>,
    /// The number of evaluated songs that are in the model's training set.
    #[serde(rename = "known_songs")]
    pub training_song_count: usize,
    /// The evaluated songs and artists that are in the model's training set.
    #[serde(rename = "known_to_model")]
    pub training_overlap: Option<TrainTestOverlap>,
    /// Metrics on the songs that share no text or artist with the training set, if the overlap is partial.
    #[serde(rename = "unseen")]
    pub unseen_metrics: Option<SummaryMetrics>,
}

/// All of `songs` must be labelled.
pub fn evaluate_mood_method(
    songs: &MoodDataset,
    strategy: MoodEvaluationStrategy,
    method: MoodMethod,
    is_four_class: bool,
    settings: &MoodSettings,
    progress: &dyn Progress,
) -> Result<MoodEvaluation> {
    let mut learner = MoodLearner { songs, strategy, method, is_four_class, settings, features: None };
    let fold_count = match (strategy, method) {
        (MoodEvaluationStrategy::CrossValidation(fold_count), MoodMethod::Supervised) => Some(fold_count),
        (MoodEvaluationStrategy::BuiltinOrCrossValidation, _) => Some(DEFAULT_FOLD_COUNT),
        _ => None,
    };
    let mut protocol = match fold_count.map(CrossValidation::by_artist) {
        Some(options) => EvaluationProtocol::from_folds(&songs.dataset, &options, settings.seed, None)?,
        None => EvaluationProtocol::from_test_set(&songs.dataset, Vec::new(), None),
    };
    protocol.retain_units(|unit| learner.get_ground_truth(unit).is_some());
    if protocol.iter_units().next().is_none() {
        let expected_labels =
            if is_four_class { "four moods: happy, relaxed, sad and angry" } else { "a positive or negative mood" };
        return Err(Error::unusable_data(
            format!("no songs are labelled with {expected_labels}"),
            "add songs with those labels",
        ));
    }
    if fold_count.is_some() {
        train::require_both_polarities(songs, &songs.get_labelled_rows())?;
        learner.features = Some(MoodFeatures::new(songs, settings, progress)?);
    }
    let (scored_songs, training_overlap) =
        protocol.run_splits(method.as_str(), progress, |split, progress| learner.run_split(split, progress))?;

    let class_names: Vec<String> = learner.get_classes().iter().map(|mood| mood.as_str().into()).collect();
    let outcomes: Vec<PredictionOutcome> = scored_songs.iter().map(|song| song.outcome.clone()).collect();
    let neutral_count = scored_songs.iter().filter(|song| song.is_neutral).count();
    let non_neutral: Vec<&ScoredMoodSong> =
        scored_songs.iter().filter(|song| song.outcome.prediction.is_ok() && !song.is_neutral).collect();
    let correct_non_neutral_count = non_neutral.iter().filter(|song| song.outcome.is_correct()).count();
    Ok(MoodEvaluation {
        method,
        fold_count: protocol.get_fold_count(),
        held_out: protocol.holdout_grouping,
        scores: ClassificationMetrics::new(&class_names, &outcomes),
        neutral_ratio: (!is_four_class).then(|| compute_ratio(neutral_count, scored_songs.len())),
        accuracy_outside_neutral: (!is_four_class && !non_neutral.is_empty())
            .then(|| compute_ratio(correct_non_neutral_count, non_neutral.len())),
        training_song_count: training_overlap.as_ref().map_or(0, |overlap| overlap.song_count),
        unseen_metrics: training_overlap.as_ref().and_then(|overlap| overlap.compute_unseen_metrics(&outcomes)),
        training_overlap,
    })
}

struct MoodLearner<'a> {
    /// The evaluation set.
    songs: &'a MoodDataset,
    strategy: MoodEvaluationStrategy<'a>,
    method: MoodMethod,
    is_four_class: bool,
    settings: &'a MoodSettings,
    /// Computed without labels, so all folds share them without leakage.
    features: Option<MoodFeatures>,
}

struct ScoredMoodSong {
    outcome: PredictionOutcome,
    is_neutral: bool,
}

impl MoodLearner<'_> {
    fn run_split(&self, split: &Split, progress: &dyn Progress) -> Result<(MoodModel, Vec<ScoredMoodSong>)> {
        let model = self.fit_model(&split.training_rows, progress)?;
        progress.start("Scoring", 0);
        let mut scored_songs = self.score_units(&model, &split.units)?;
        if let MoodEvaluationStrategy::BuiltinOrCrossValidation = self.strategy {
            let builtin = MoodModel::builtin();
            let builtin_results = self.score_units(builtin, &split.units)?;
            for ((scored_song, builtin_result), unit) in scored_songs.iter_mut().zip(builtin_results).zip(&split.units)
            {
                if !builtin.overlaps_song(&self.songs.dataset, unit.rows[0]) {
                    *scored_song = builtin_result;
                }
            }
        }
        Ok((model, scored_songs))
    }

    fn fit_model(&self, rows: &[usize], progress: &dyn Progress) -> Result<MoodModel> {
        let Self { songs, method, settings, .. } = *self;
        match (self.strategy, &self.features) {
            (MoodEvaluationStrategy::Pretrained(model), _) => model.clone().with_method(method),
            (MoodEvaluationStrategy::TrainTest(training_set), _) => {
                MoodModel::fit(training_set, method, settings, progress)
            }
            (_, Some(features)) => train::fit_supervised(features, songs, rows, settings.seed),
            (_, None) => MoodModel::fit(songs, method, settings, progress),
        }
    }

    fn score_units(&self, model: &MoodModel, units: &[EvaluationUnit]) -> Result<Vec<ScoredMoodSong>> {
        if self.is_four_class {
            model.require_four_classes()?;
        }
        let (mut scorer, mut scored_songs) = (model.create_scorer(), Vec::new());
        for (row, ground_truth) in units.iter().filter_map(|unit| Some((unit.rows[0], self.get_ground_truth(unit)?))) {
            let prediction = scorer
                .score_song(self.songs.dataset.get_song(row))
                .map(|song_scores| model.predict_from_log_odds(&song_scores.log_odds));
            let class_prediction = prediction.map(|prediction| self.get_class_probabilities(prediction));
            let class_prediction = class_prediction
                .as_ref()
                .map(|(mood, probabilities)| (*mood, probabilities.as_slice()))
                .map_err(|reason| reason.as_str());
            let is_neutral = prediction
                .is_ok_and(|prediction| prediction.select_mood(model.get_default_min_confidence()) == Mood::Neutral);
            scored_songs
                .push(ScoredMoodSong { outcome: PredictionOutcome::new(ground_truth, class_prediction), is_neutral });
        }
        Ok(scored_songs)
    }

    fn get_classes(&self) -> &'static [Mood] {
        if self.is_four_class { &Mood::FOUR_CLASSES } else { &Mood::BINARY_CLASSES }
    }

    /// Returns `None` if the label is not one of the classes, such as `positive` with four moods.
    fn get_ground_truth(&self, unit: &EvaluationUnit) -> Option<GroundTruth> {
        let mood =
            self.songs.moods[unit.rows[0]].map(|mood| if self.is_four_class { mood } else { mood.to_valence() })?;
        let label = self.get_classes().iter().position(|&candidate| candidate == mood)?;
        Some(GroundTruth { labels: [label].into(), cluster: unit.cluster })
    }

    fn get_class_probabilities(&self, prediction: MoodPrediction) -> (usize, Vec<f32>) {
        let (binary, four_class) = (prediction.predict_binary(), prediction.predict_four_class());
        if self.is_four_class { (four_class.0, four_class.1.into()) } else { (binary.0, binary.1.into()) }
    }
}
