//! k-means clustering: Lloyd's algorithm with k-means++ initialisation.

use rayon::prelude::*;

use super::dense::{LANES, simd, sum_lanes};

#[derive(Clone, Copy)]
pub struct KMeans {
    pub cluster_count: usize,
    /// Number of independent runs; the one with the lowest inertia is returned.
    pub restart_count: usize,
    /// Maximum number of iterations per run.
    pub max_iterations: usize,
    pub seed: u64,
}

pub struct KMeansClustering {
    /// The cluster index of each point.
    pub labels: Vec<usize>,
    /// Row-major matrix with one row per cluster.
    pub centroids: Vec<f32>,
    /// Sum of squared distances from the points to their centroids.
    pub inertia: f64,
}

/// An upper bound on a point's distance to its centroid, and a lower bound on its distance to any other (Hamerly,
/// 2010). A point is skipped while `upper_bound < lower_bound`.
#[derive(Clone, Copy)]
struct DistanceBounds {
    upper_bound: f32,
    lower_bound: f32,
}

impl KMeans {
    /// Clusters `points`, a row-major matrix with `dimension` columns. The result does not depend on the thread count.
    /// It has fewer than `cluster_count` centroids only if there are fewer distinct points.
    pub fn fit(&self, points: &[f32], dimension: usize) -> KMeansClustering {
        if dimension == 0 || points.len() < dimension {
            return KMeansClustering { labels: Vec::new(), centroids: Vec::new(), inertia: 0.0 };
        }
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let seeds: Vec<u64> = (0..self.restart_count.max(1)).map(|_| rng.u64(..)).collect();
        let runs = seeds.par_iter().map(|&seed| {
            self.run_lloyd_iterations(points, dimension, self.initialise_centroids(points, dimension, seed))
        });
        runs.reduce_with(|best, run| if run.inertia < best.inertia { run } else { best })
            .expect("there is at least 1 run")
    }

    /// k-means++: samples each centroid with probability proportional to the squared distance to the nearest existing
    /// centroid.
    fn initialise_centroids(&self, points: &[f32], dimension: usize, seed: u64) -> Vec<f32> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut min_squared_distances = vec![f32::INFINITY; points.len() / dimension];
        let mut centroids = Vec::new();
        let mut selected_index = rng.u64(..min_squared_distances.len() as u64) as usize;
        loop {
            let centroid = &points[selected_index * dimension..][..dimension];
            centroids.extend_from_slice(centroid);
            if centroids.len() >= self.cluster_count * dimension {
                return centroids;
            }
            for (min_squared_distance, point) in min_squared_distances.iter_mut().zip(points.chunks_exact(dimension)) {
                *min_squared_distance = min_squared_distance.min(compute_squared_distance(point, centroid));
            }
            let mut remaining_weight =
                rng.f64() * min_squared_distances.iter().map(|&weight| f64::from(weight)).sum::<f64>();
            let sampled_index = min_squared_distances.iter().position(|&weight| {
                remaining_weight -= f64::from(weight);
                remaining_weight < 0.0
            });
            let Some(sampled_index) = sampled_index else { return centroids };
            selected_index = sampled_index;
        }
    }

    fn run_lloyd_iterations(&self, points: &[f32], dimension: usize, mut centroids: Vec<f32>) -> KMeansClustering {
        const UNASSIGNED: usize = usize::MAX;
        let mut labels = vec![UNASSIGNED; points.len() / dimension];
        let mut bounds = vec![DistanceBounds { upper_bound: f32::INFINITY, lower_bound: 0.0 }; labels.len()];
        let mut sums = vec![0.0; centroids.len()];
        let mut cluster_sizes = vec![0_usize; centroids.len() / dimension];
        for _ in 0..self.max_iterations.max(1) {
            let mut has_changed = false;
            for ((point, label), bounds) in points.chunks_exact(dimension).zip(&mut labels).zip(&mut bounds) {
                if bounds.upper_bound < bounds.lower_bound {
                    continue;
                }
                let nearest_index;
                (nearest_index, *bounds) = find_nearest_centroid(point, &centroids);
                // Never reassign the last point of a cluster, so that no cluster becomes empty.
                if nearest_index == *label || cluster_sizes.get(*label) == Some(&1) {
                    bounds.lower_bound *= f32::from(nearest_index == *label);
                    continue;
                }
                if *label != UNASSIGNED {
                    accumulate_point(&mut sums[*label * dimension..][..dimension], -1.0, point);
                    cluster_sizes[*label] -= 1;
                }
                accumulate_point(&mut sums[nearest_index * dimension..][..dimension], 1.0, point);
                cluster_sizes[nearest_index] += 1;
                (*label, has_changed) = (nearest_index, true);
            }
            if !has_changed {
                break;
            }
            let shifts = update_centroids(&mut centroids, &sums, &cluster_sizes);
            let max_shift = shifts.iter().copied().fold(0.0, f32::max);
            for (bounds, &label) in bounds.iter_mut().zip(&labels) {
                bounds.upper_bound += shifts[label];
                bounds.lower_bound -= max_shift;
            }
        }
        let squared_error =
            |(point, &label)| f64::from(compute_squared_distance(point, &centroids[label * dimension..][..dimension]));
        let inertia = points.chunks_exact(dimension).zip(&labels).map(squared_error).sum();
        KMeansClustering { labels, centroids, inertia }
    }
}

fn find_nearest_centroid(point: &[f32], centroids: &[f32]) -> (usize, DistanceBounds) {
    let (mut nearest_index, mut min_distance, mut second_min_distance) = (0, f32::INFINITY, f32::INFINITY);
    for (index, centroid) in centroids.chunks_exact(point.len()).enumerate() {
        let distance = compute_squared_distance(point, centroid);
        if distance < min_distance {
            (nearest_index, min_distance, second_min_distance) = (index, distance, min_distance);
        } else {
            second_min_distance = second_min_distance.min(distance);
        }
    }
    (nearest_index, DistanceBounds { upper_bound: min_distance.sqrt(), lower_bound: second_min_distance.sqrt() })
}

/// Sets each centroid to the mean of its cluster, and returns the distance that each moved.
fn update_centroids(centroids: &mut [f32], sums: &[f64], cluster_sizes: &[usize]) -> Vec<f32> {
    let dimension = centroids.len() / cluster_sizes.len();
    let clusters = centroids.chunks_exact_mut(dimension).zip(sums.chunks_exact(dimension)).zip(cluster_sizes);
    let update_centroid = |((centroid, sums), &size): ((&mut [f32], &[f64]), &usize)| {
        let mean: Vec<f32> = sums.iter().map(|sum| (sum / size.max(1) as f64) as f32).collect();
        let distance = compute_squared_distance(centroid, &mean).sqrt();
        centroid.copy_from_slice(&mean);
        distance
    };
    clusters.map(update_centroid).collect()
}

simd! {
    fn accumulate_point(sums: &mut [f64], sign: f64, point: &[f32]) {
        for (sum, &value) in sums.iter_mut().zip(point) {
            *sum += sign * f64::from(value);
        }
    }
}

simd! {
    fn compute_squared_distance(a: &[f32], b: &[f32]) -> f32 {
        let ((a_blocks, a_remainder), (b_blocks, b_remainder)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a_blocks.iter().zip(b_blocks) {
            for lane in 0..LANES {
                sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
            }
        }
        sum_lanes(sums) + a_remainder.iter().zip(b_remainder).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
    }
}
