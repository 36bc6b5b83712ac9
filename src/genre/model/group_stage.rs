//! The second stage for albums and artists: a softmax regression on the mean log-odds of a group's songs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::genre::linear_model::decision_offsets::{DecisionExample, tune_decision_offsets};
use crate::genre::linear_model::hyperparameters::GROUP_SIZES;
use crate::genre::linear_model::{TrainingContext, hyperparameters as hyper};
use crate::ml::dense::{add_scaled, argmax};
use crate::ml::folds::sample_evenly;
use crate::ml::softmax_regression::{AffineMap, RegressionExample, fit_softmax_regression};

/// The prediction for a held-out song or song subset. Its true labels are those of `song_index`.
pub struct CalibrationExample {
    pub song_index: usize,
    pub predicted_genre: usize,
    pub log_odds: Vec<f32>,
    pub weight: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GroupStage {
    /// The correlation between the scores of songs in one group, from 0 to 1.
    pub correlation: f32,
    /// The adjustment added to a group's mean log-odds in the limit of many songs. It is a softmax regression trained
    /// on random subsets of each artist's held-out songs. For example, it can predict punk for an album whose songs
    /// each score slightly below rock for punk.
    #[serde(rename = "map")]
    pub affine_map: AffineMap,
}

impl GroupStage {
    /// Returns the log-odds of a group. `effective_song_count` counts short texts as fractions of a song. `log_prior`
    /// is a part of `mean_log_odds` that is not evidence, and so does not grow with the song count; it may be empty.
    pub fn compute_log_odds(&self, mean_log_odds: &[f32], effective_song_count: f32, log_prior: &[f32]) -> Vec<f32> {
        let (mut log_odds, mut adjustment) =
            (extract_evidence(mean_log_odds, log_prior), vec![0.0; mean_log_odds.len()]);
        self.affine_map.apply(&log_odds, &mut adjustment);
        add_scaled(&mut log_odds, compute_variance_reduction(effective_song_count, self.correlation), &adjustment);
        log_odds.iter_mut().zip(log_prior).for_each(|(log_odds, prior)| *log_odds += prior);
        log_odds
    }
}

/// Returns the fraction of the reducible variance that averaging correlated songs removes: 0 for one song, approaching
/// 1 for many.
fn compute_variance_reduction(effective_song_count: f32, correlation: f32) -> f32 {
    let redundancy = (effective_song_count - 1.0).max(0.0) * correlation;
    redundancy / (1.0 + redundancy)
}

/// Subtracts `log_prior`, and then the mean.
fn extract_evidence(log_odds: &[f32], log_prior: &[f32]) -> Vec<f32> {
    let mut evidence = log_odds.to_vec();
    evidence.iter_mut().zip(log_prior).for_each(|(value, prior)| *value -= prior);
    let mean = evidence.iter().sum::<f32>() / evidence.len() as f32;
    evidence.iter().map(|value| value - mean).collect()
}

/// A subset of one artist's held-out songs.
struct SongSubset {
    song_index: usize,
    mean_log_odds: Vec<f32>,
    size: f32,
    weight: f32,
}

/// Returns the fitted stage and its predictions for the training subsets.
pub fn fit_group_stage(
    context: &TrainingContext,
    song_predictions: &[CalibrationExample],
) -> (GroupStage, Vec<CalibrationExample>) {
    let (subsets, correlation) = (sample_artist_subsets(context, song_predictions), hyper::GROUP_CORRELATION);
    let get_log_prior = |subset: &SongSubset| {
        let languages = context.languages.filter(|languages| !languages.is_primary(subset.song_index));
        languages.map_or(&[][..], |languages| languages.get_target_log_prior(subset.song_index))
    };
    let make_example = |subset: &SongSubset| RegressionExample {
        scores: extract_evidence(&subset.mean_log_odds, get_log_prior(subset)),
        offsets: get_log_prior(subset),
        identity_factor: 1.0,
        affine_factor: compute_variance_reduction(subset.size, correlation),
        target: context.get_soft_labels(subset.song_index),
        weight: subset.weight,
    };
    let initial_map = AffineMap { gain: 1.0, matrix: Vec::new(), bias: vec![0.0; context.count_genres()] };
    let examples: Vec<RegressionExample> = subsets.iter().map(make_example).collect();
    let tolerance = 1e-3 + 1e-5 * subsets.len() as f64;
    let mut stage = GroupStage {
        correlation,
        affine_map: fit_softmax_regression(&examples, &initial_map, hyper::GROUP_L2, tolerance).0,
    };
    let predict_subset = |stage: &GroupStage, subset: &SongSubset| {
        stage.compute_log_odds(&subset.mean_log_odds, subset.size, get_log_prior(subset))
    };
    let log_odds: Vec<Vec<f32>> = subsets.iter().map(|subset| predict_subset(&stage, subset)).collect();
    let decision_examples: Vec<DecisionExample> = (subsets.iter().zip(&log_odds))
        .filter(|(subset, _)| context.is_primary_language(subset.song_index))
        .map(|(subset, log_odds)| DecisionExample {
            log_odds,
            offset_factor: compute_variance_reduction(subset.size, correlation),
            label: context.get_label(subset.song_index),
            weight: subset.weight,
        })
        .collect();
    add_scaled(
        &mut stage.affine_map.bias,
        1.0,
        &tune_decision_offsets(&decision_examples, context.count_genres(), hyper::GROUP_MACRO_F1_WEIGHT),
    );
    let make_prediction = |subset: &SongSubset| {
        let log_odds = predict_subset(&stage, subset);
        CalibrationExample {
            song_index: subset.song_index,
            predicted_genre: argmax(&log_odds),
            log_odds,
            weight: subset.weight,
        }
    };
    let predictions = subsets.iter().map(make_prediction).collect();
    (stage, predictions)
}

/// Samples a subset of each size in `GROUP_SIZES` per artist. An artist's subsets together weigh as much as one song.
fn sample_artist_subsets(context: &TrainingContext, song_predictions: &[CalibrationExample]) -> Vec<SongSubset> {
    let mut artist_predictions: BTreeMap<(u32, u32), Vec<&CalibrationExample>> = BTreeMap::new();
    for prediction in song_predictions {
        artist_predictions
            .entry((context.groups[prediction.song_index], context.dataset.labels[context.rows[prediction.song_index]]))
            .or_default()
            .push(prediction);
    }
    let mut artist_predictions: Vec<Vec<&CalibrationExample>> =
        artist_predictions.into_values().filter(|song_predictions| song_predictions.len() > 1).collect();
    let (mut rng, mut subsets) = (fastrand::Rng::with_seed(context.seed), Vec::new());
    for artist_index in sample_evenly(artist_predictions.len(), hyper::MAX_GROUP_SCORES / context.count_genres()) {
        let song_predictions = &mut artist_predictions[artist_index];
        let (mut sizes, weight) =
            (GROUP_SIZES.map(|size| size.min(song_predictions.len())).to_vec(), 1.0 / GROUP_SIZES.len() as f32);
        // Subsets that contain all of the artist's songs are identical, so keep one and multiply its weight.
        let full_subset_count = sizes.iter().filter(|&&size| size == song_predictions.len()).count();
        sizes.truncate(sizes.len() - full_subset_count.saturating_sub(1));
        for size in sizes {
            rng.shuffle(song_predictions);
            let mut mean_log_odds = vec![0.0; context.count_genres()];
            song_predictions[..size]
                .iter()
                .for_each(|prediction| add_scaled(&mut mean_log_odds, 1.0 / size as f32, &prediction.log_odds));
            let multiplicity = if size == song_predictions.len() { full_subset_count as f32 } else { 1.0 };
            subsets.push(SongSubset {
                song_index: song_predictions[0].song_index,
                mean_log_odds,
                size: size as f32,
                weight: weight * multiplicity * song_predictions[0].weight,
            });
        }
    }
    subsets
}
