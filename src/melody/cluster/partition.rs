//! A partition of tunes into clusters, and its quality metrics.

use crate::melody::distance_matrix::DistanceMatrix;
use crate::ml::label_encoding::encode_labels;

/// An assignment of every tune to one of `cluster_count` clusters.
pub struct Partition {
    /// Each tune's cluster, numbered from 0 in order of first appearance.
    pub assignments: Vec<usize>,
    pub cluster_count: usize,
    /// Each cluster's medoid, as a tune index. Empty unless the method is k-medoids.
    pub medoids: Vec<usize>,
    pub quality: PartitionQuality,
}

impl Partition {
    pub(super) fn new(groups: &[usize], mut medoids: Vec<usize>) -> Self {
        let (assignments, cluster_count) = encode_labels(groups);
        medoids.sort_by_key(|&medoid| assignments[medoid]);
        Self { assignments, cluster_count, medoids, quality: PartitionQuality::default() }
    }

    pub fn get_cluster_members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.cluster_count];
        self.assignments.iter().enumerate().for_each(|(tune_index, &cluster)| members[cluster].push(tune_index));
        members
    }
}

#[derive(Clone, Copy, Default)]
pub struct PartitionQuality {
    /// The mean silhouette width, from -1 to 1.
    pub silhouette: f64,
    /// The within-cluster sum of squares, computed from the pairwise distances.
    pub within_sum_of_squares: f64,
}

/// Evaluates all `partitions` in one pass over `matrix`, by summing over groups of tunes that share a cluster in every
/// partition.
pub fn evaluate_partitions(matrix: &DistanceMatrix, partitions: &[Partition]) -> Vec<PartitionQuality> {
    let get_assignments =
        |tune_index: usize| partitions.iter().map(|partition| partition.assignments[tune_index]).collect::<Vec<_>>();
    let (group_ids, group_count) = encode_labels((0..matrix.size()).map(get_assignments));
    let mut representatives = vec![0; group_count];
    group_ids.iter().enumerate().for_each(|(tune_index, &group_id)| representatives[group_id] = tune_index);
    let sizes: Vec<Vec<f64>> = partitions
        .iter()
        .map(|partition| partition.get_cluster_members().iter().map(|members| members.len() as f64).collect())
        .collect();

    let contributions = matrix.map_rows(&|tune_index, row| {
        let mut sums = vec![(0.0, 0.0); group_count];
        for (distance, &group_id) in row.iter().zip(&group_ids) {
            sums[group_id] = (sums[group_id].0 + distance, sums[group_id].1 + distance * distance);
        }
        let compute_contribution = |(partition, sizes): (&Partition, &Vec<f64>)| {
            let own_cluster = partition.assignments[tune_index];
            let (mut totals, mut sum_of_squares) = (vec![0.0; partition.cluster_count], 0.0);
            for (&representative, (sum, square)) in representatives.iter().zip(&sums) {
                totals[partition.assignments[representative]] += sum;
                sum_of_squares += if partition.assignments[representative] == own_cluster { *square } else { 0.0 };
            }
            let mean_intra_distance = totals[own_cluster] / (sizes[own_cluster] - 1.0);
            let other_clusters = (0..partition.cluster_count).filter(|&cluster| cluster != own_cluster);
            let mean_nearest_distance =
                other_clusters.map(|cluster| totals[cluster] / sizes[cluster]).fold(f64::INFINITY, f64::min);
            let silhouette_width =
                (mean_nearest_distance - mean_intra_distance) / mean_nearest_distance.max(mean_intra_distance);
            // The width is NaN for a singleton cluster, a single cluster or identical tunes; use 0.
            PartitionQuality {
                silhouette: if silhouette_width.is_nan() { 0.0 } else { silhouette_width },
                within_sum_of_squares: sum_of_squares / (2.0 * sizes[own_cluster]),
            }
        };
        partitions.iter().zip(&sizes).map(compute_contribution).collect::<Vec<_>>()
    });
    let sum_contributions = |partition_index: usize| PartitionQuality {
        silhouette: contributions.iter().map(|qualities| qualities[partition_index].silhouette).sum::<f64>()
            / matrix.size() as f64,
        within_sum_of_squares: contributions
            .iter()
            .map(|qualities| qualities[partition_index].within_sum_of_squares)
            .sum(),
    };
    Vec::from_fn(partitions.len(), sum_contributions)
}
