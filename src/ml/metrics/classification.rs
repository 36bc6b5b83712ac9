//! Metrics of one predicted label per sample. A sample may have several true labels, and an abstention is incorrect.

use std::collections::BTreeMap;

use serde::Serialize;

use super::calibration::CalibrationMetrics;
use super::intervals::ClusteredEstimate;
use super::label_counts::LabelCounts;
use super::outcome::{GroundTruth, PredictionOutcome};
use crate::ml::statistics::compute_ratio;

/// The two accuracies are equal if every sample has one true label.
#[derive(Clone, Copy, Serialize)]
pub struct SummaryMetrics {
    /// The fraction of samples whose prediction is their only true label.
    pub accuracy: f64,
    pub accuracy_interval: [f64; 2],
    /// The fraction of samples whose prediction is any of their true labels.
    pub any_label_accuracy: f64,
    pub any_label_accuracy_interval: [f64; 2],
    /// The mean F1 of the labels that are true or predicted for some sample.
    pub macro_f1: f64,
    pub macro_f1_interval: [f64; 2],
    #[serde(rename = "scored")]
    pub sample_count: usize,
}

#[derive(Serialize)]
pub struct ClassificationMetrics {
    #[serde(flatten)]
    pub summary: SummaryMetrics,
    /// The mean F1 of the labels that are true for some sample.
    pub supported_macro_f1: f64,
    pub micro_f1: f64,
    /// The mean F1 of the labels, weighted by support.
    pub weighted_f1: f64,
    /// The any-label accuracy of always predicting `baseline_label`, the most frequent true label.
    #[serde(rename = "baseline")]
    pub baseline_accuracy: f64,
    pub baseline_label: String,
    pub top3_accuracy: f64,
    /// The number of abstentions per reason.
    #[serde(rename = "unanswered")]
    pub abstention_counts: BTreeMap<&'static str, usize>,
    pub labels: Vec<LabelMetrics>,
    /// Non-zero counts, keyed by [`PredictionOutcome::get_confusion_row`] and then by predicted label.
    pub confusion: BTreeMap<String, BTreeMap<String, usize>>,
    #[serde(flatten)]
    pub calibration: CalibrationMetrics,
    /// Whether any sample has several true labels.
    #[serde(skip)]
    pub is_multi_label: bool,
}

#[derive(Serialize)]
pub struct LabelMetrics {
    pub label: String,
    pub support: usize,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub f1_interval: [f64; 2],
    /// The number of abstentions on samples with this primary label.
    #[serde(rename = "unanswered")]
    pub abstention_count: usize,
}

impl LabelMetrics {
    pub(super) fn from_counts<'a>(
        label_names: &[String],
        counts: &LabelCounts,
        abstentions: impl Iterator<Item = &'a GroundTruth>,
    ) -> Vec<Self> {
        let mut abstention_counts = vec![0; label_names.len()];
        abstentions.for_each(|truth| abstention_counts[truth.labels[0]] += 1);
        let labels = counts.iter_labels().zip(counts.compute_f1_intervals());
        let metrics = labels.map(|((label, counts), f1_interval)| Self {
            label: label_names[label].clone(),
            support: counts.support,
            precision: counts.compute_precision(),
            recall: counts.compute_recall(),
            f1: counts.compute_f1(),
            f1_interval,
            abstention_count: abstention_counts[label],
        });
        metrics.collect()
    }
}

fn count_labels(outcomes: &[PredictionOutcome]) -> LabelCounts {
    outcomes.iter().map(PredictionOutcome::as_label_sets).collect()
}

impl SummaryMetrics {
    pub fn new(outcomes: &[PredictionOutcome]) -> Self {
        Self::from_counts(outcomes, &count_labels(outcomes))
    }

    fn from_counts(outcomes: &[PredictionOutcome], counts: &LabelCounts) -> Self {
        let [exact, any_label] = [PredictionOutcome::is_exact_match, PredictionOutcome::is_correct].map(|is_correct| {
            let samples = outcomes.iter().map(|outcome| (outcome.ground_truth.cluster, f64::from(is_correct(outcome))));
            ClusteredEstimate::from_samples(samples)
        });
        Self {
            accuracy: exact.value,
            accuracy_interval: exact.compute_wilson_interval(),
            any_label_accuracy: any_label.value,
            any_label_accuracy_interval: any_label.compute_wilson_interval(),
            macro_f1: counts.compute_macro_f1(),
            macro_f1_interval: counts.compute_macro_f1_interval(),
            sample_count: outcomes.len(),
        }
    }
}

impl ClassificationMetrics {
    /// The labels in `outcomes` are indices into `label_names`.
    pub fn new(label_names: &[String], outcomes: &[PredictionOutcome]) -> Self {
        let counts = count_labels(outcomes);
        let (mut abstention_counts, mut cells) = (BTreeMap::new(), BTreeMap::new());
        for outcome in outcomes {
            *match outcome.prediction {
                Ok(prediction) => cells.entry((outcome.get_confusion_row(), prediction.label)).or_insert(0),
                Err(reason) => abstention_counts.entry(reason).or_insert(0),
            } += 1;
        }
        let build_row = |row: usize| {
            let row_cells = cells.range((row, 0)..(row + 1, 0));
            row_cells.map(|(&(_, column), &count)| (label_names[column].clone(), count)).collect()
        };
        let abstentions = outcomes.iter().filter(|outcome| outcome.prediction.is_err());
        let majority_label = counts.iter_labels().min_by_key(|(_, counts)| std::cmp::Reverse(counts.support));
        let top_three_hits =
            outcomes.iter().filter(|outcome| outcome.prediction.is_ok_and(|prediction| prediction.is_in_top_three));
        Self {
            summary: SummaryMetrics::from_counts(outcomes, &counts),
            supported_macro_f1: counts.average_f1(|counts| counts.support.min(1)),
            micro_f1: counts.sum_labels().compute_f1(),
            weighted_f1: counts.average_f1(|counts| counts.support),
            baseline_accuracy: compute_ratio(majority_label.map_or(0, |(_, counts)| counts.support), outcomes.len()),
            baseline_label: majority_label.map(|(label, _)| label_names[label].clone()).unwrap_or_default(),
            top3_accuracy: compute_ratio(top_three_hits.count(), outcomes.len()),
            abstention_counts,
            labels: LabelMetrics::from_counts(label_names, &counts, abstentions.map(|outcome| &outcome.ground_truth)),
            confusion: counts.iter_labels().map(|(row, _)| (label_names[row].clone(), build_row(row))).collect(),
            calibration: CalibrationMetrics::new(outcomes),
            is_multi_label: counts.sum_labels().support > outcomes.len(),
        }
    }

    /// Returns the number of samples in the row of `true_label` that were predicted as `predicted_label`.
    pub fn get_confusion_count(&self, true_label: &str, predicted_label: &str) -> usize {
        self.confusion.get(true_label).and_then(|row| row.get(predicted_label)).copied().unwrap_or(0)
    }

    /// Counts the samples in the confusion matrix row of `true_label`, including abstentions.
    pub fn sum_confusion_row(&self, true_label: &LabelMetrics) -> usize {
        self.confusion[&true_label.label].values().sum::<usize>() + true_label.abstention_count
    }
}

/// The differences between the metrics of two sets of predictions for the same samples, with paired intervals.
#[derive(Clone, Copy, Serialize)]
pub struct PairedDifference {
    pub accuracy: f64,
    #[serde(rename = "interval")]
    pub accuracy_interval: [f64; 2],
    pub any_label_accuracy: f64,
    pub any_label_accuracy_interval: [f64; 2],
    pub macro_f1: f64,
    pub macro_f1_interval: [f64; 2],
}

impl PairedDifference {
    /// Subtracts the metrics of `right` from those of `left`.
    pub fn new(left: &[PredictionOutcome], right: &[PredictionOutcome]) -> Self {
        let [exact, any_label] = [PredictionOutcome::is_exact_match, PredictionOutcome::is_correct].map(|is_correct| {
            ClusteredEstimate::from_samples(left.iter().zip(right).map(|(left, right)| {
                (left.ground_truth.cluster, f64::from(is_correct(left)) - f64::from(is_correct(right)))
            }))
        });
        let (left, right) = (count_labels(left), count_labels(right));
        let changes = left.compute_jackknife_changes().into_iter().zip(right.compute_jackknife_changes());
        let macro_f1 = ClusteredEstimate::from_jackknife(
            left.compute_macro_f1() - right.compute_macro_f1(),
            &changes.map(|(left, right)| left - right).collect::<Vec<_>>(),
        );
        Self {
            accuracy: exact.value,
            accuracy_interval: exact.compute_difference_interval(),
            any_label_accuracy: any_label.value,
            any_label_accuracy_interval: any_label.compute_difference_interval(),
            macro_f1: macro_f1.value,
            macro_f1_interval: macro_f1.compute_difference_interval(),
        }
    }
}
