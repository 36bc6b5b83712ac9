//! The metrics of one configuration.

use serde::Serialize;

use super::family_accuracy::FamilyBreakdown;
use super::label_alignment::LabelAlignment;
use super::plan::RunConfiguration;
use super::test_set::{ScoredUnit, collect_outcomes};
use crate::dataset::TrainTestOverlap;
use crate::dataset::evaluation_protocol::{EvaluationProtocol, Split};
use crate::ml::metrics::{
    ClassificationMetrics, MultiLabelMetrics, PairedDifference, PredictionOutcome, SummaryMetrics,
};
use crate::ml::statistics::compute_mean;

#[derive(Serialize)]
pub struct EvaluationRun {
    #[serde(flatten)]
    pub configuration: RunConfiguration,
    /// Computed on the predictions of all folds and repetitions together.
    #[serde(flatten)]
    pub metrics: ClassificationMetrics,
    /// `None` if every song has one label.
    pub multi_label: Option<MultiLabelMetrics>,
    #[serde(flatten)]
    pub family_breakdown: FamilyBreakdown,
    /// Empty for a test set.
    pub fold_metrics: Vec<FoldMetrics>,
    /// `None` unless cross-validation is repeated.
    pub repeat_metrics: Option<RepeatMetrics>,
    /// Metrics that include leakage from the built-in model, whose training set has some test songs or artists.
    #[serde(rename = "helped")]
    pub metrics_with_leakage: Option<SummaryMetrics>,
    /// Metrics on the test songs that share no text and no artist with the training set.
    #[serde(rename = "unseen")]
    pub unseen_metrics: Option<SummaryMetrics>,
    /// `None` for the best run itself.
    #[serde(rename = "against_best")]
    pub difference_from_best: Option<PairedDifference>,
    /// In the order of the protocol's units.
    #[serde(skip)]
    pub scored: Vec<ScoredUnit>,
}

#[derive(Serialize)]
pub struct FoldMetrics {
    pub repeat: usize,
    pub fold: usize,
    /// The value of the fold column, if the folds are predefined.
    pub name: Option<String>,
    #[serde(flatten)]
    pub metrics: SummaryMetrics,
}

/// The metrics of each repetition, and their sample standard deviations.
#[derive(Serialize)]
pub struct RepeatMetrics {
    pub accuracy_std: f64,
    pub any_label_accuracy_std: f64,
    pub macro_f1_std: f64,
    pub repeats: Vec<SummaryMetrics>,
}

impl EvaluationRun {
    pub(super) fn new(
        configuration: RunConfiguration,
        protocol: &EvaluationProtocol,
        alignment: &LabelAlignment,
        scored: Vec<ScoredUnit>,
        metrics_with_leakage: Option<SummaryMetrics>,
        model_overlap: Option<&TrainTestOverlap>,
    ) -> Self {
        let (names, outcomes) = (&alignment.names, collect_outcomes(&scored));
        let label_sets: Option<Vec<_>> =
            scored.iter().map(|unit| Some((&unit.outcome.ground_truth, unit.label_set.as_deref()?))).collect();
        let folds = summarise_splits(protocol.splits.chunks(1), &outcomes).filter_map(|(split, metrics)| {
            Some(FoldMetrics { repeat: split.repeat, fold: split.fold?, name: split.fold_name.clone(), metrics })
        });
        Self {
            configuration,
            metrics: ClassificationMetrics::new(names, &outcomes),
            multi_label: label_sets.map(|label_sets| MultiLabelMetrics::new(names, &label_sets)),
            family_breakdown: FamilyBreakdown::new(protocol.dataset, names, &outcomes),
            fold_metrics: folds.collect(),
            repeat_metrics: RepeatMetrics::new(protocol, &outcomes),
            metrics_with_leakage,
            unseen_metrics: model_overlap.and_then(|overlap| overlap.compute_unseen_metrics(&outcomes)),
            difference_from_best: None,
            scored,
        }
    }
}

impl RepeatMetrics {
    fn new(protocol: &EvaluationProtocol, outcomes: &[PredictionOutcome]) -> Option<Self> {
        let splits_by_repeat = protocol.splits.chunk_by(|left, right| left.repeat == right.repeat);
        if splits_by_repeat.clone().count() < 2 {
            return None;
        }
        let repeats: Vec<_> = summarise_splits(splits_by_repeat, outcomes).map(|(_, metrics)| metrics).collect();
        let compute_std = |get_value: fn(&SummaryMetrics) -> f64| {
            let values: Vec<f64> = repeats.iter().map(get_value).collect();
            let mean = compute_mean(&values);
            (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt()
        };
        Some(Self {
            accuracy_std: compute_std(|metrics| metrics.accuracy),
            any_label_accuracy_std: compute_std(|metrics| metrics.any_label_accuracy),
            macro_f1_std: compute_std(|metrics| metrics.macro_f1),
            repeats,
        })
    }
}

/// Returns the first split and the metrics of each chunk of consecutive splits that has test units.
fn summarise_splits<'a>(
    chunks: impl Iterator<Item = &'a [Split]>,
    mut outcomes: &[PredictionOutcome],
) -> impl Iterator<Item = (&'a Split, SummaryMetrics)> {
    chunks.filter_map(move |splits| {
        let chunk_outcomes = outcomes.split_off(..splits.iter().map(|split| split.units.len()).sum::<usize>())?;
        (!chunk_outcomes.is_empty()).then(|| (&splits[0], SummaryMetrics::new(chunk_outcomes)))
    })
}
