//! Metrics of predicted label sets.

use serde::Serialize;

use super::classification::LabelMetrics;
use super::intervals::ClusteredEstimate;
use super::label_counts::{BinaryCounts, LabelCounts, LabelSetPair};
use super::outcome::GroundTruth;
use crate::ml::statistics::compute_ratio;

/// The predicted label set of one sample, with the quality of its label ranking.
#[derive(Clone)]
pub struct LabelSetPrediction {
    /// Distinct; empty for an abstention.
    pub labels: Box<[usize]>,
    average_precision: f64,
}

impl LabelSetPrediction {
    /// `scores` has one element for every label. For an abstention they are all equal.
    pub fn new(labels: Box<[usize]>, scores: &[f32], true_labels: &[usize]) -> Self {
        let compute_precision_at = |&label: &usize| {
            let true_rank = true_labels.iter().filter(|&&other| scores[other] >= scores[label]).count();
            compute_ratio(true_rank, scores.iter().filter(|&&score| score >= scores[label]).count())
        };
        let average_precision = true_labels.iter().map(compute_precision_at).sum::<f64>() / true_labels.len() as f64;
        Self { labels, average_precision }
    }
}

/// The macro average and the Hamming loss cover the labels that are true or predicted for some sample.
#[derive(Serialize)]
pub struct MultiLabelMetrics {
    pub micro_f1: f64,
    pub macro_f1: f64,
    pub macro_f1_interval: [f64; 2],
    pub sample_f1: f64,
    pub sample_f1_interval: [f64; 2],
    pub hamming_loss: f64,
    pub ranking_average_precision: f64,
    /// The fraction of samples whose predicted set equals the true set.
    pub subset_accuracy: f64,
    /// The mean number of true labels per sample.
    pub true_cardinality: f64,
    pub predicted_cardinality: f64,
    pub labels: Vec<LabelMetrics>,
}

impl MultiLabelMetrics {
    pub fn new(label_names: &[String], samples: &[(&GroundTruth, &LabelSetPrediction)]) -> Self {
        let pairs = samples.iter().map(|(truth, prediction)| LabelSetPair {
            cluster: truth.cluster,
            true_labels: &truth.labels,
            predicted_labels: &prediction.labels,
        });
        let counts: LabelCounts = pairs.clone().collect();
        let (total, sample_count) = (counts.sum_labels(), samples.len());
        let sample_counts = pairs.map(|pair| (pair.cluster, BinaryCounts::from_label_sets(pair)));
        let sample_f1 = ClusteredEstimate::from_samples(
            sample_counts.clone().map(|(cluster, counts)| (cluster, counts.compute_f1())),
        );
        let exact_match_count = sample_counts.filter(|(_, counts)| counts.count_errors() == 0).count();
        let precision_sum: f64 = samples.iter().map(|(_, prediction)| prediction.average_precision).sum();
        let abstentions = samples.iter().filter(|(_, prediction)| prediction.labels.is_empty());
        Self {
            micro_f1: total.compute_f1(),
            macro_f1: counts.compute_macro_f1(),
            macro_f1_interval: counts.compute_macro_f1_interval(),
            sample_f1: sample_f1.value,
            sample_f1_interval: sample_f1.compute_wilson_interval(),
            hamming_loss: compute_ratio(total.count_errors(), sample_count * counts.iter_labels().len()),
            ranking_average_precision: precision_sum / sample_count.max(1) as f64,
            subset_accuracy: compute_ratio(exact_match_count, sample_count),
            true_cardinality: compute_ratio(total.support, sample_count),
            predicted_cardinality: compute_ratio(total.predicted_count, sample_count),
            labels: LabelMetrics::from_counts(label_names, &counts, abstentions.map(|(truth, _)| *truth)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn average_precision_matches_scikit_learn() {
        let cases: [(&[f32], &[usize], f64); 4] = [
            (&[0.75, 0.5, 1.0], &[0], 0.5),
            (&[1.0, 0.2, 0.1], &[2], 1.0 / 3.0),
            (&[0.5, 0.3, 0.2], &[0, 2], 5.0 / 6.0),
            (&[0.0; 4], &[1, 3], 0.5),
        ];
        for (scores, true_labels, expected) in cases {
            let actual = LabelSetPrediction::new([].into(), scores, true_labels).average_precision;
            assert!((actual - expected).abs() < 1e-12, "{scores:?}, {true_labels:?}: {actual}");
        }
    }
}
