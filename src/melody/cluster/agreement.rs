//! Purity and the adjusted Rand index of clusters against the tunes' labels.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::partition::Partition;
use crate::melody::tune::Tune;

/// Agreement between clusters and labels, computed on the labelled tunes only.
#[derive(Serialize)]
pub struct LabelAgreement<'a> {
    /// The fraction of tunes that have their cluster's most frequent label.
    pub purity: f64,
    /// The adjusted Rand index: 1 if clusters and labels are identical, about 0 for random clusters.
    pub adjusted_rand: f64,
    /// Each cluster's labels with their counts, most frequent first.
    #[serde(rename = "labels")]
    pub label_counts: Vec<Vec<(&'a str, usize)>>,
}

/// `None` if no tune has a label.
pub fn compute_label_agreement<'a>(partition: &Partition, tunes: &'a [Tune]) -> Option<LabelAgreement<'a>> {
    let count_labels = |members: &[usize]| {
        let mut counts = BTreeMap::<&'a str, usize>::new();
        members
            .iter()
            .filter_map(|&tune_index| tunes[tune_index].label.as_deref())
            .for_each(|label| *counts.entry(label).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts
    };
    let sum_counts = |counts: &[(&str, usize)]| counts.iter().map(|label| label.1).sum::<usize>();
    let count_pairs = |count: usize| (count * count.saturating_sub(1) / 2) as f64;
    let overall_counts = count_labels(&(0..tunes.len()).collect::<Vec<_>>());
    let labelled_count = Some(sum_counts(&overall_counts)).filter(|&labelled_count| labelled_count > 0)?;
    let label_counts: Vec<_> = partition.get_cluster_members().iter().map(|members| count_labels(members)).collect();
    let same_cluster_and_label_pairs: f64 = label_counts.iter().flatten().map(|label| count_pairs(label.1)).sum();
    let same_cluster_pairs: f64 = label_counts.iter().map(|counts| count_pairs(sum_counts(counts))).sum();
    let same_label_pairs: f64 = overall_counts.iter().map(|label| count_pairs(label.1)).sum();
    let expected = same_cluster_pairs * same_label_pairs / count_pairs(labelled_count);
    let rand_index =
        (same_cluster_and_label_pairs - expected) / (same_cluster_pairs.midpoint(same_label_pairs) - expected);
    let majority_label_count: usize =
        label_counts.iter().filter_map(|counts| counts.first()).map(|label| label.1).sum();
    let adjusted_rand = if rand_index.is_nan() { 1.0 } else { rand_index };
    Some(LabelAgreement { purity: majority_label_count as f64 / labelled_count as f64, adjusted_rand, label_counts })
}
