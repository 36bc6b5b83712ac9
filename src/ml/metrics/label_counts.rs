//! One-vs-rest counts for each label, and the precision, recall and F1 that follow from them.

use std::collections::BTreeMap;

use super::intervals::ClusteredEstimate;
use crate::ml::statistics::compute_ratio;

/// The true and the predicted labels of one sample. Neither has duplicates.
#[derive(Clone, Copy)]
pub struct LabelSetPair<'a> {
    pub cluster: u32,
    pub true_labels: &'a [usize],
    pub predicted_labels: &'a [usize],
}

/// A ratio whose denominator is 0 is defined as 0.
#[derive(Clone, Copy, Default)]
pub struct BinaryCounts {
    pub true_positive_count: usize,
    /// The number of true positives and false negatives.
    pub support: usize,
    /// The number of true positives and false positives.
    pub predicted_count: usize,
}

impl BinaryCounts {
    /// Counts the labels of one sample.
    pub fn from_label_sets(pair: LabelSetPair) -> Self {
        Self {
            true_positive_count: pair.predicted_labels.iter().filter(|label| pair.true_labels.contains(label)).count(),
            support: pair.true_labels.len(),
            predicted_count: pair.predicted_labels.len(),
        }
    }

    pub fn compute_precision(self) -> f64 {
        compute_ratio(self.true_positive_count, self.predicted_count)
    }

    pub fn compute_recall(self) -> f64 {
        compute_ratio(self.true_positive_count, self.support)
    }

    pub fn compute_f1(self) -> f64 {
        compute_ratio(2 * self.true_positive_count, self.support + self.predicted_count)
    }

    /// Counts the false positives and false negatives.
    pub fn count_errors(self) -> usize {
        self.support + self.predicted_count - 2 * self.true_positive_count
    }

    fn combine(self, other: Self, operation: fn(usize, usize) -> usize) -> Self {
        Self {
            true_positive_count: operation(self.true_positive_count, other.true_positive_count),
            support: operation(self.support, other.support),
            predicted_count: operation(self.predicted_count, other.predicted_count),
        }
    }
}

/// The counts of every label that is true or predicted for some sample, in total and by cluster.
#[derive(Default)]
pub struct LabelCounts {
    totals: BTreeMap<usize, BinaryCounts>,
    /// Keyed by cluster and label.
    cells: BTreeMap<(u32, usize), BinaryCounts>,
}

impl<'a> FromIterator<LabelSetPair<'a>> for LabelCounts {
    fn from_iter<I: IntoIterator<Item = LabelSetPair<'a>>>(pairs: I) -> Self {
        let mut counts = Self::default();
        pairs.into_iter().for_each(|pair| counts.add_sample(pair.cluster, pair.true_labels, pair.predicted_labels));
        counts
    }
}

impl LabelCounts {
    pub fn add_sample(&mut self, cluster: u32, true_labels: &[usize], predicted_labels: &[usize]) {
        let false_positives = predicted_labels.iter().filter(|label| !true_labels.contains(label));
        for &label in true_labels.iter().chain(false_positives) {
            let [support, predicted_count] =
                [true_labels, predicted_labels].map(|set| usize::from(set.contains(&label)));
            let increment = BinaryCounts { true_positive_count: support * predicted_count, support, predicted_count };
            for counts in [self.totals.entry(label).or_default(), self.cells.entry((cluster, label)).or_default()] {
                *counts = counts.combine(increment, usize::strict_add);
            }
        }
    }

    /// Iterates in ascending order of label.
    pub fn iter_labels(&self) -> impl ExactSizeIterator<Item = (usize, BinaryCounts)> {
        self.totals.iter().map(|(&label, &counts)| (label, counts))
    }

    /// Sums the counts over the labels, for micro-averaging.
    pub fn sum_labels(&self) -> BinaryCounts {
        self.totals.values().fold(BinaryCounts::default(), |sum, &counts| sum.combine(counts, usize::strict_add))
    }

    pub fn compute_macro_f1(&self) -> f64 {
        self.average_f1(|_| 1)
    }

    /// Averages the F1 of the labels with the weights from `get_weight`.
    pub fn average_f1(&self, get_weight: impl Fn(BinaryCounts) -> usize) -> f64 {
        let weight_sum: usize = self.totals.values().map(|&counts| get_weight(counts)).sum();
        let weighted_scores = self.totals.values().map(|&counts| get_weight(counts) as f64 * counts.compute_f1());
        weighted_scores.fold(0.0, |sum, score| sum + score) / weight_sum.max(1) as f64
    }

    pub fn compute_macro_f1_interval(&self) -> [f64; 2] {
        ClusteredEstimate::from_jackknife(self.compute_macro_f1(), &self.compute_jackknife_changes())
            .compute_wilson_interval()
    }

    /// Returns the change in macro-F1 when each cluster is omitted, in ascending order of cluster. Only the labels of
    /// that cluster change, so the total cost is linear in the number of samples.
    pub(super) fn compute_jackknife_changes(&self) -> Vec<f64> {
        let mut changes: BTreeMap<u32, f64> = BTreeMap::new();
        for (&(cluster, label), &counts) in &self.cells {
            let total = self.totals[&label];
            let f1_change = total.combine(counts, usize::strict_sub).compute_f1() - total.compute_f1();
            *changes.entry(cluster).or_default() += f1_change / self.totals.len() as f64;
        }
        changes.into_values().collect()
    }

    /// Returns the interval of each label's F1, in the order of [`Self::iter_labels`]. F1 is the monotonic function
    /// 2J / (1 + J) of the Jaccard index J, which is a proportion and so has a Wilson interval.
    pub(super) fn compute_f1_intervals(&self) -> Vec<[f64; 2]> {
        let mut cluster_totals: BTreeMap<usize, Vec<(f64, f64)>> = BTreeMap::new();
        for (&(_, label), counts) in &self.cells {
            let union_size = counts.true_positive_count + counts.count_errors();
            cluster_totals.entry(label).or_default().push((counts.true_positive_count as f64, union_size as f64));
        }
        let jaccard_intervals = cluster_totals
            .values()
            .map(|totals| ClusteredEstimate::from_cluster_totals(totals).compute_wilson_interval());
        jaccard_intervals.map(|interval| interval.map(|jaccard| 2.0 * jaccard / (1.0 + jaccard))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cluster, true labels and predicted labels of each sample.
    const SAMPLES: [(u32, &[usize], &[usize]); 6] =
        [(0, &[0, 1], &[0]), (0, &[1], &[1, 2]), (1, &[0], &[]), (1, &[1], &[1]), (2, &[0], &[0, 2]), (3, &[1], &[0])];

    fn count_samples(omitted_cluster: Option<u32>) -> LabelCounts {
        let samples = SAMPLES.into_iter().filter(|sample| Some(sample.0) != omitted_cluster);
        samples
            .map(|(cluster, true_labels, predicted_labels)| LabelSetPair { cluster, true_labels, predicted_labels })
            .collect()
    }

    #[test]
    fn macro_f1_includes_labels_that_are_only_predicted() {
        assert!((count_samples(None).compute_macro_f1() - (4.0 / 6.0 + 4.0 / 6.0 + 0.0) / 3.0).abs() < 1e-12);
    }

    #[test]
    fn jackknife_changes_equal_recomputation() {
        let counts = count_samples(None);
        for (change, cluster) in counts.compute_jackknife_changes().into_iter().zip(0..) {
            let expected = count_samples(Some(cluster)).compute_macro_f1() - counts.compute_macro_f1();
            assert!((change - expected).abs() < 1e-12, "cluster {cluster}: {change} is not {expected}");
        }
    }
}
