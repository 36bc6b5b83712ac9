//! The relation between confidence and accuracy: reliability bins and the coverage curve.

use serde::Serialize;

use super::outcome::PredictionOutcome;
use crate::ml::statistics::compute_ratio;

const CALIBRATION_BIN_COUNT: usize = 10;
/// Number of equally spaced coverage levels on the coverage curve.
const COVERAGE_STEP_COUNT: usize = 20;
/// Confidence thresholds are rounded down to multiples of `1 / THRESHOLD_SCALE`.
const THRESHOLD_SCALE: f64 = 1000.0;

/// A prediction counts as correct if it is any of the true labels, which is the event that a confidence estimates.
#[derive(Serialize)]
pub struct CalibrationMetrics {
    /// The expected calibration error, excluding abstentions.
    #[serde(rename = "calibration_error")]
    pub expected_error: f64,
    /// The non-empty bins.
    #[serde(rename = "calibration")]
    pub bins: Vec<CalibrationBin>,
    /// In order of increasing `min_confidence`.
    pub coverage: Vec<CoveragePoint>,
}

/// The predictions whose confidence is in `range`.
#[derive(Serialize)]
pub struct CalibrationBin {
    pub range: [f64; 2],
    #[serde(rename = "answers")]
    pub prediction_count: usize,
    pub confidence: f64,
    pub accuracy: f64,
}

/// Coverage and accuracy at one `min_confidence` threshold.
#[derive(Serialize)]
pub struct CoveragePoint {
    pub min_confidence: f64,
    /// Fraction of all samples whose confidence is at least `min_confidence`.
    pub coverage: f64,
    pub accuracy: f64,
}

impl CalibrationMetrics {
    pub fn new(outcomes: &[PredictionOutcome]) -> Self {
        let mut predictions: Vec<(f32, bool)> = outcomes
            .iter()
            .filter_map(|outcome| Some((outcome.prediction.ok()?.confidence, outcome.is_correct())))
            .collect();
        predictions
            .sort_unstable_by_key(|&(confidence, is_correct)| std::cmp::Reverse((confidence.to_bits(), is_correct)));
        let bins = compute_calibration_bins(&predictions);
        let weighted_error_sum: f64 =
            bins.iter().map(|bin| bin.prediction_count as f64 * (bin.accuracy - bin.confidence).abs()).sum();
        Self {
            expected_error: weighted_error_sum.abs() / predictions.len().max(1) as f64,
            bins,
            coverage: compute_coverage_curve(&predictions, outcomes.len()),
        }
    }
}

fn compute_accuracy(predictions: &[(f32, bool)]) -> f64 {
    compute_ratio(predictions.iter().filter(|prediction| prediction.1).count(), predictions.len())
}

/// `predictions` holds `(confidence, is_correct)` pairs in descending order of confidence.
fn compute_calibration_bins(predictions: &[(f32, bool)]) -> Vec<CalibrationBin> {
    let get_bin_index = |prediction: &(f32, bool)| {
        ((prediction.0 * CALIBRATION_BIN_COUNT as f32) as usize).min(CALIBRATION_BIN_COUNT - 1)
    };
    let make_bin = |predictions: &[(f32, bool)]| CalibrationBin {
        range: [0, 1].map(|offset| compute_ratio(get_bin_index(&predictions[0]) + offset, CALIBRATION_BIN_COUNT)),
        prediction_count: predictions.len(),
        confidence: predictions.iter().map(|prediction| f64::from(prediction.0)).sum::<f64>()
            / predictions.len() as f64,
        accuracy: compute_accuracy(predictions),
    };
    predictions.chunk_by(|left, right| get_bin_index(left) == get_bin_index(right)).rev().map(make_bin).collect()
}

fn compute_coverage_curve(predictions: &[(f32, bool)], sample_count: usize) -> Vec<CoveragePoint> {
    let compute_point = |step: usize| {
        let last = predictions
            .get((sample_count * step).div_ceil(COVERAGE_STEP_COUNT).min(predictions.len()).checked_sub(1)?)?;
        let threshold = (f64::from(last.0) * THRESHOLD_SCALE).floor() / THRESHOLD_SCALE;
        let retained = &predictions[..predictions.partition_point(|prediction| prediction.0 >= threshold as f32)];
        let min_confidence = if retained.len() == predictions.len() { 0.0 } else { threshold };
        Some(CoveragePoint {
            min_confidence,
            coverage: compute_ratio(retained.len(), sample_count),
            accuracy: compute_accuracy(retained),
        })
    };
    let mut points: Vec<CoveragePoint> = (1..=COVERAGE_STEP_COUNT).rev().filter_map(compute_point).collect();
    points.dedup_by_key(|point| point.coverage);
    points
}
