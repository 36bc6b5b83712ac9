//! The true labels of one sample, paired with a model's prediction.

use std::sync::Arc;

use super::label_counts::LabelSetPair;

/// The true labels and the cluster of one sample.
#[derive(Clone)]
pub struct GroundTruth {
    /// Distinct and not empty, with the primary label first.
    pub labels: Arc<[usize]>,
    /// Equal for samples that are not independent.
    pub cluster: u32,
}

#[derive(Clone)]
pub struct PredictionOutcome {
    pub ground_truth: GroundTruth,
    /// The error is the reason for abstaining.
    pub prediction: Result<ScoredPrediction, &'static str>,
}

#[derive(Clone, Copy)]
pub struct ScoredPrediction {
    pub label: usize,
    pub confidence: f32,
    /// The highest probability assigned to any true label.
    pub true_label_probability: f32,
    pub(super) is_in_top_three: bool,
}

impl ScoredPrediction {
    fn new(label: usize, probabilities: &[f32], true_labels: &[usize]) -> Self {
        let is_in_top_three = true_labels.iter().any(|&true_label| {
            let true_probability = probabilities[true_label];
            let ranks_higher = |&(other_label, &probability): &(usize, &f32)| {
                other_label == label
                    || probability > true_probability
                    || probability == true_probability && other_label < true_label
            };
            true_label == label
                || true_probability > 0.0 && probabilities.iter().enumerate().filter(ranks_higher).count() < 3
        });
        let true_label_probability =
            true_labels.iter().map(|&true_label| probabilities[true_label]).fold(0.0, f32::max);
        Self { label, confidence: probabilities[label], true_label_probability, is_in_top_three }
    }
}

impl PredictionOutcome {
    /// `prediction` holds the predicted label and the probability of every label, or the reason for abstaining. A label
    /// that the model cannot predict has probability 0.
    pub fn new(ground_truth: GroundTruth, prediction: Result<(usize, &[f32]), &'static str>) -> Self {
        let prediction =
            prediction.map(|(label, probabilities)| ScoredPrediction::new(label, probabilities, &ground_truth.labels));
        Self { ground_truth, prediction }
    }

    /// Whether the predicted label is any of the true labels.
    pub fn is_correct(&self) -> bool {
        self.prediction.is_ok_and(|prediction| self.ground_truth.labels.contains(&prediction.label))
    }

    /// Whether the predicted label is the only true label.
    pub fn is_exact_match(&self) -> bool {
        self.ground_truth.labels.len() == 1 && self.is_correct()
    }

    /// Returns the confusion matrix row of this sample: the predicted label if it is correct, otherwise the primary
    /// true label.
    pub fn get_confusion_row(&self) -> usize {
        let correct_prediction = self.prediction.ok().filter(|_| self.is_correct());
        correct_prediction.map_or(self.ground_truth.labels[0], |prediction| prediction.label)
    }

    /// Treats the prediction as a set of one label, and an abstention as the empty set.
    pub(super) fn as_label_sets(&self) -> LabelSetPair<'_> {
        LabelSetPair {
            cluster: self.ground_truth.cluster,
            true_labels: &self.ground_truth.labels,
            predicted_labels: self
                .prediction
                .as_ref()
                .map_or(&[], |prediction| std::slice::from_ref(&prediction.label)),
        }
    }
}
