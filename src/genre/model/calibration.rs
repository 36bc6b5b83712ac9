//! Probability calibration for songs and groups, fitted on held-out songs.
//!
//! Temperature scaling (Guo et al., 2017) gives a probability for each genre. Platt scaling (Platt, 1999) then corrects
//! the probability of the predicted genre.

use serde::{Deserialize, Serialize};

use super::families::Families;
use super::group_stage::{CalibrationExample, GroupStage, fit_group_stage};
use super::summary::GenreInfo;
use crate::genre::linear_model::TrainingContext;
use crate::genre::linear_model::hyperparameters::{
    GENRE_INTERCEPT_L2, MAX_TEMPERATURE_SCORES, MIN_EXAMPLES_FOR_GENRE_INTERCEPTS, OUTVOTED_SHRINKAGE,
    PLATT_SCALING_L2, VOTE_MARGIN,
};
use crate::genre::methods::HeldOutPrediction;
use crate::ml::dense::{argmax, dot, sigmoid, softmax};
use crate::ml::folds::sample_evenly;
use crate::ml::lbfgs::minimise_objective;

#[derive(Clone, Serialize, Deserialize)]
pub struct Calibration {
    /// Multiplies the scores before the softmax.
    pub inverse_temperature: f32,
    /// The log-odds of a text with fewer distinct words are scaled down proportionally.
    #[serde(rename = "full_evidence_words")]
    pub full_evidence_word_count: u32,
    #[serde(rename = "song")]
    pub song_scalers: ConfidenceScalers,
    pub group_stage: GroupStage,
    #[serde(rename = "group")]
    pub group_scalers: ConfidenceScalers,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ConfidenceScalers {
    pub genre: PlattScaling,
    pub family: PlattScaling,
    /// Added to the logit of `genre` for each predicted genre, or empty. They undo the decision offsets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub genre_intercepts: Vec<f64>,
}

/// A logistic regression from the softmax probability and relative size of the predicted genre to the probability that
/// it is correct. It is needed because the vote can disagree with the scores, and the scores favour small genres.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PlattScaling(pub [f64; 3]);

impl Calibration {
    pub fn fit(
        context: &TrainingContext,
        calibration_set: &[HeldOutPrediction],
        genres: &[GenreInfo],
        families: &Families,
        full_evidence_word_count: u32,
    ) -> Self {
        let inverse_temperature = fit_inverse_temperature(context, calibration_set);
        let make_prediction = |held_out_song: &HeldOutPrediction| CalibrationExample {
            song_index: held_out_song.song_index,
            predicted_genre: held_out_song.predicted_label,
            log_odds: held_out_song.scores.iter().map(|score| score * inverse_temperature).collect(),
            weight: get_importance_weight(context, held_out_song.song_index),
        };
        let song_predictions: Vec<CalibrationExample> = calibration_set.iter().map(make_prediction).collect();
        let song_scalers = ConfidenceScalers::IDENTITY.refit(context, &song_predictions, genres, families);
        let (group_stage, group_predictions) = fit_group_stage(context, &song_predictions);
        let group_scalers = song_scalers.clone().refit(context, &group_predictions, genres, families);
        Self { inverse_temperature, full_evidence_word_count, song_scalers, group_stage, group_scalers }
    }

    pub fn has_valid_shape(&self, genre_count: usize) -> bool {
        self.group_stage.affine_map.has_valid_shape(genre_count)
    }

    /// Returns the fraction, from 0 to 1, by which `distinct_word_count` is below `full_evidence_word_count`.
    pub fn compute_short_text_discount(&self, distinct_word_count: usize) -> f32 {
        1.0 - (distinct_word_count as f32 / self.full_evidence_word_count.max(1) as f32).min(1.0)
    }
}

impl ConfidenceScalers {
    pub const IDENTITY: Self =
        Self { genre: PlattScaling::IDENTITY, family: PlattScaling::IDENTITY, genre_intercepts: Vec::new() };

    /// Returns each genre's probability. `predicted_genre` gets the maximum, and the others keep the order of their
    /// `log_odds`.
    pub fn compute_probabilities(&self, log_odds: Vec<f32>, predicted_genre: usize, genres: &[GenreInfo]) -> Vec<f32> {
        let mut probabilities = compute_vote_adjusted_softmax(log_odds, predicted_genre);
        let (softmax_probability, uniform_probability) = (probabilities[predicted_genre], 1.0 / genres.len() as f32);
        let inputs = make_platt_inputs(softmax_probability, compute_log_relative_size(predicted_genre, genres));
        let intercept = self.genre_intercepts.get(predicted_genre).copied().unwrap_or(0.0);
        let confidence = sigmoid(self.genre.compute_logit(inputs) + intercept) as f32;
        if confidence >= softmax_probability {
            let factor = (1.0 - confidence) / (1.0 - softmax_probability);
            probabilities.iter_mut().for_each(|probability| *probability *= factor);
            probabilities[predicted_genre] = confidence;
        } else {
            // Interpolate towards the uniform distribution, which preserves the strict order of the probabilities.
            let retained_fraction =
                ((confidence - uniform_probability) / (softmax_probability - uniform_probability)).max(0.1);
            probabilities.iter_mut().for_each(|probability| {
                *probability = uniform_probability + retained_fraction * (*probability - uniform_probability)
            });
        }
        probabilities
    }

    /// Returns the calibrated probability of a family from `probability_sum`, the sum over its genres.
    pub fn compute_family_confidence(&self, probability_sum: f32) -> f32 {
        self.family.apply(make_platt_inputs(probability_sum, 0.0)) as f32
    }

    fn refit(
        mut self,
        context: &TrainingContext,
        predictions: &[CalibrationExample],
        genres: &[GenreInfo],
        families: &Families,
    ) -> Self {
        let make_genre_example = |prediction: &CalibrationExample| PlattExample {
            inputs: make_platt_inputs(
                compute_vote_adjusted_softmax(prediction.log_odds.clone(), prediction.predicted_genre)
                    [prediction.predicted_genre],
                compute_log_relative_size(prediction.predicted_genre, genres),
            ),
            is_correct: context.is_correct(prediction.song_index, prediction.predicted_genre),
            weight: f64::from(prediction.weight),
        };
        let examples: Vec<PlattExample> = predictions.iter().map(make_genre_example).collect();
        self.genre = self.genre.refit(&examples);
        self.genre_intercepts.clear();
        if examples.len() >= MIN_EXAMPLES_FOR_GENRE_INTERCEPTS {
            let mut examples_by_genre = vec![Vec::new(); genres.len()];
            predictions
                .iter()
                .zip(&examples)
                .for_each(|(prediction, example)| examples_by_genre[prediction.predicted_genre].push(example));
            self.genre_intercepts =
                examples_by_genre.iter().map(|examples| self.genre.fit_intercept(examples)).collect();
        }
        let make_family_example = |prediction: &CalibrationExample| {
            let (members, probability_sum) = families.find_most_probable(&self.compute_probabilities(
                prediction.log_odds.clone(),
                prediction.predicted_genre,
                genres,
            ))?;
            let is_correct = context.iter_correct_genres(prediction.song_index).any(|genre| members.contains(&genre));
            Some(PlattExample {
                inputs: make_platt_inputs(probability_sum, 0.0),
                is_correct,
                weight: f64::from(prediction.weight),
            })
        };
        self.family = self.family.refit(&predictions.iter().filter_map(make_family_example).collect::<Vec<_>>());
        self
    }
}

/// Softmax that ranks `predicted_genre` first. When the vote and the scores disagree they are about equally accurate,
/// so the log-odds at or above that genre's shrink towards their mean, and it is set `VOTE_MARGIN` above them.
fn compute_vote_adjusted_softmax(mut log_odds: Vec<f32>, predicted_genre: usize) -> Vec<f32> {
    let predicted_log_odds = log_odds[predicted_genre];
    let top_log_odds = || log_odds.iter().copied().filter(|&value| value >= predicted_log_odds);
    if top_log_odds().count() > 1 {
        let mean = top_log_odds().sum::<f32>() / top_log_odds().count() as f32;
        log_odds
            .iter_mut()
            .filter(|value| **value >= predicted_log_odds)
            .for_each(|value| *value = mean + OUTVOTED_SHRINKAGE * (*value - mean));
        log_odds[predicted_genre] = log_odds[argmax(&log_odds)] + VOTE_MARGIN;
    }
    softmax(&mut log_odds);
    log_odds
}

/// Balances the genres of each secondary language, so that confidences do not depend on the training set's skew.
fn get_importance_weight(context: &TrainingContext, song_index: usize) -> f32 {
    let languages = context.languages.filter(|languages| !languages.is_primary(song_index));
    languages.map_or(1.0, |languages| languages.get_importance_weight(song_index, context.get_label(song_index)))
}

/// Initialised so that the mean margin of the top score corresponds to odds of 2:1.
fn fit_inverse_temperature(context: &TrainingContext, calibration_set: &[HeldOutPrediction]) -> f32 {
    let sample: Vec<&HeldOutPrediction> =
        sample_evenly(calibration_set.len(), (MAX_TEMPERATURE_SCORES / context.count_genres()).max(200))
            .map(|index| &calibration_set[index])
            .collect();
    let mean_margin = (sample.iter().map(|held_out_song| compute_top_margin(&held_out_song.scores)).sum::<f32>()
        / sample.len() as f32)
        .max(1e-3);
    let initial_value = if sample.is_empty() { 1.0 } else { 0.7 / mean_margin };
    let objective = |parameters: &[f64]| {
        let factor = initial_value * libm::exp(parameters[0]) as f32;
        let (mut loss, mut derivative) = (parameters[0] * parameters[0] * 2.0, parameters[0] * 4.0);
        for HeldOutPrediction { song_index, scores, .. } in &sample {
            let mut probabilities: Vec<f32> = scores.iter().map(|score| score * factor).collect();
            softmax(&mut probabilities);
            let (label, weight) = (context.get_label(*song_index), get_importance_weight(context, *song_index));
            loss -= f64::from(weight * libm::logf(probabilities[label].max(1e-30)));
            derivative += f64::from(weight * factor * (dot(&probabilities, scores) - scores[label]));
        }
        (loss, vec![derivative])
    };
    initial_value * libm::exp(minimise_objective(vec![0.0], 0.02, &objective)[0]) as f32
}

fn compute_top_margin(scores: &[f32]) -> f32 {
    let top_genre = argmax(scores);
    let other_scores = scores.iter().enumerate().filter(|&(genre, _)| genre != top_genre);
    scores[top_genre] - other_scores.fold(f32::MIN, |second_score, (_, &score)| second_score.max(score))
}

fn compute_log_relative_size(genre: usize, genres: &[GenreInfo]) -> f64 {
    let mean = genres.iter().map(|genre| genre.song_count).sum::<usize>() as f64 / genres.len() as f64;
    libm::log((genres[genre].song_count as f64 + 1.0) / (mean + 1.0))
}

fn make_platt_inputs(probability: f32, log_relative_size: f64) -> [f64; 3] {
    let probability = f64::from(probability).clamp(1e-3, 1.0 - 1e-3);
    [libm::log(probability / (1.0 - probability)), log_relative_size, 1.0]
}

struct PlattExample {
    inputs: [f64; 3],
    is_correct: bool,
    weight: f64,
}

impl PlattScaling {
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0]);

    fn apply(self, inputs: [f64; 3]) -> f64 {
        sigmoid(self.compute_logit(inputs))
    }

    fn compute_logit(self, inputs: [f64; 3]) -> f64 {
        self.0[0] * inputs[0] + self.0[1] * inputs[1] + self.0[2] * inputs[2]
    }

    /// Returns the L2-regularised addition to the logit that best fits `examples`.
    fn fit_intercept(self, examples: &[&PlattExample]) -> f64 {
        let objective = |parameters: &[f64]| {
            let mut derivative = GENRE_INTERCEPT_L2 * parameters[0];
            let mut loss = derivative * parameters[0] / 2.0;
            for PlattExample { inputs, is_correct, weight } in examples {
                let probability = sigmoid(self.compute_logit(*inputs) + parameters[0]).clamp(1e-12, 1.0 - 1e-12);
                loss -= weight * libm::log(if *is_correct { probability } else { 1.0 - probability });
                derivative += weight * (probability - f64::from(*is_correct));
            }
            (loss, vec![derivative])
        };
        minimise_objective(vec![0.0], 0.02, &objective)[0]
    }

    /// Fits the parameters to `examples`, L2-regularised towards the current values.
    fn refit(self, examples: &[PlattExample]) -> Self {
        // Platt's label smoothing, so that a set of only correct predictions does not give probability 1.
        let label_smoothing = 1.0 / (examples.iter().map(|example| example.weight).sum::<f64>() + 2.0);
        let objective = |parameters: &[f64]| {
            let candidate = Self([parameters[0], parameters[1], parameters[2]]);
            let mut gradient: Vec<f64> =
                (0..3).map(|index| PLATT_SCALING_L2 * (parameters[index] - self.0[index])).collect();
            let mut loss = (0..3).map(|index| gradient[index] * (parameters[index] - self.0[index]) / 2.0).sum();
            for PlattExample { inputs, is_correct, weight } in examples {
                let probability = candidate.apply(*inputs).clamp(1e-12, 1.0 - 1e-12);
                let target = if *is_correct { 1.0 - label_smoothing } else { label_smoothing };
                loss -= weight * (target * libm::log(probability) + (1.0 - target) * libm::log(1.0 - probability));
                (0..3).for_each(|index| gradient[index] += weight * (probability - target) * inputs[index]);
            }
            (loss, gradient)
        };
        let best_parameters = minimise_objective(self.0.to_vec(), 0.02, &objective);
        Self([best_parameters[0], best_parameters[1], best_parameters[2]])
    }
}
