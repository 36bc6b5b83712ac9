//! k-medoids clustering by partitioning around medoids (PAM).

use super::partition::Partition;
use crate::melody::distance_matrix::DistanceMatrix;

#[derive(Clone, Copy)]
struct NearestMedoids {
    /// Index into the list of medoids.
    medoid_index: usize,
    nearest_distance: f64,
    second_nearest_distance: f64,
}

/// Returns a partition for each of `cluster_counts`, which must be ascending.
pub fn partition_around_medoids(matrix: &DistanceMatrix, cluster_counts: &[usize]) -> Vec<Partition> {
    let mut initial_medoids = Vec::new();
    let mut min_distances = vec![f64::INFINITY; matrix.size()];
    let build_partition = |&cluster_count: &usize| {
        while initial_medoids.len() < cluster_count {
            let costs = matrix
                .map_rows(&|_, row| row.iter().zip(&min_distances).map(|(left, right)| left.min(*right)).sum::<f64>());
            // Iterate in reverse so that ties go to the last candidate, as in R.
            let candidates = (0..matrix.size()).rev().filter(|tune_index| !initial_medoids.contains(tune_index));
            let medoid = candidates
                .min_by(|&left, &right| costs[left].total_cmp(&costs[right]))
                .expect("the tune count is at least the cluster count");
            min_distances
                .iter_mut()
                .zip(matrix.get_row(medoid))
                .for_each(|(min_distance, distance)| *min_distance = min_distance.min(distance));
            initial_medoids.push(medoid);
        }
        refine_medoids(matrix, initial_medoids.clone())
    };
    cluster_counts.iter().map(build_partition).collect()
}

fn refine_medoids(matrix: &DistanceMatrix, mut medoids: Vec<usize>) -> Partition {
    loop {
        medoids.sort_unstable();
        let nearest = assign_to_medoids(matrix, &medoids);
        let swaps = matrix.map_rows(&|_, row| find_best_swap(row, &nearest, medoids.len()));
        let best = swaps.iter().enumerate().min_by(|left, right| left.1.0.total_cmp(&right.1.0));
        let tolerance = 1e-12 * nearest.iter().map(|entry| entry.nearest_distance).sum::<f64>();
        match best {
            Some((tune_index, &(cost_change, medoid_index))) if cost_change < -tolerance => {
                medoids[medoid_index] = tune_index
            }
            _ => return Partition::new(&nearest.iter().map(|entry| entry.medoid_index).collect::<Vec<_>>(), medoids),
        }
    }
}

fn assign_to_medoids(matrix: &DistanceMatrix, medoids: &[usize]) -> Vec<NearestMedoids> {
    let unassigned =
        NearestMedoids { medoid_index: 0, nearest_distance: f64::INFINITY, second_nearest_distance: f64::INFINITY };
    let mut nearest = vec![unassigned; matrix.size()];
    for (medoid_index, &medoid) in medoids.iter().enumerate() {
        for (tune_index, (nearest, distance)) in nearest.iter_mut().zip(matrix.get_row(medoid)).enumerate() {
            if distance < nearest.nearest_distance || tune_index == medoid {
                *nearest = NearestMedoids {
                    medoid_index,
                    nearest_distance: distance,
                    second_nearest_distance: nearest.nearest_distance,
                };
            } else {
                nearest.second_nearest_distance = nearest.second_nearest_distance.min(distance);
            }
        }
    }
    nearest
}

/// Returns the lowest cost change from making the tune of `row` a medoid, and the index of the medoid to replace. All
/// swaps are evaluated in one pass (Schubert and Rousseeuw, 2019).
fn find_best_swap(row: &[f64], nearest: &[NearestMedoids], cluster_count: usize) -> (f64, usize) {
    let (mut shared_cost_change, mut cost_changes) = (0.0, vec![0.0; cluster_count]);
    for (&distance, entry) in row.iter().zip(nearest) {
        shared_cost_change += (distance - entry.nearest_distance).min(0.0);
        cost_changes[entry.medoid_index] +=
            (distance.min(entry.second_nearest_distance) - entry.nearest_distance).max(0.0);
    }
    let medoid_index =
        (0..cluster_count).min_by(|&left, &right| cost_changes[left].total_cmp(&cost_changes[right])).unwrap_or(0);
    (shared_cost_change + cost_changes[medoid_index], medoid_index)
}
