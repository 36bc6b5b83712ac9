//! 95% confidence intervals for clustered samples, such as songs that share an artist.

use std::collections::BTreeMap;

use crate::ml::statistics::compute_t_critical_95;

/// A statistic with its cluster-robust variance.
#[derive(Clone, Copy)]
pub struct ClusteredEstimate {
    pub value: f64,
    variance: f64,
    pub cluster_count: usize,
    /// The upper limit of the effective sample size.
    max_sample_size: f64,
}

impl ClusteredEstimate {
    /// Estimates the mean of `(cluster, value)` samples.
    pub fn from_samples(samples: impl Iterator<Item = (u32, f64)>) -> Self {
        let mut totals: BTreeMap<u32, (f64, f64)> = BTreeMap::new();
        for (cluster, value) in samples {
            let (sum, size) = totals.entry(cluster).or_default();
            (*sum, *size) = (*sum + value, *size + 1.0);
        }
        Self::from_cluster_totals(&totals.into_values().collect::<Vec<_>>())
    }

    /// Estimates a mean from the `(sum, sample count)` of each cluster, with the sandwich variance.
    pub fn from_cluster_totals(totals: &[(f64, f64)]) -> Self {
        let (cluster_count, sample_count) = (totals.len(), totals.iter().map(|total| total.1).sum::<f64>().max(1.0));
        let value = totals.iter().fold(0.0, |sum, total| sum + total.0) / sample_count;
        let sum_of_squares: f64 = totals.iter().map(|(sum, size)| (sum - value * size).powi(2)).sum();
        let variance = sum_of_squares / sample_count.powi(2) * cluster_count as f64 / (cluster_count as f64 - 1.0);
        Self { value, variance, cluster_count, max_sample_size: sample_count }
    }

    /// Computes the delete-one-cluster jackknife variance. `changes` holds, for each cluster, the change in `value`
    /// when that cluster is omitted.
    pub fn from_jackknife(value: f64, changes: &[f64]) -> Self {
        let cluster_count = changes.len() as f64;
        let mean_change = changes.iter().sum::<f64>() / cluster_count;
        let sum_of_squares: f64 = changes.iter().map(|change| (change - mean_change).powi(2)).sum();
        let variance = sum_of_squares * (cluster_count - 1.0) / cluster_count;
        let max_sample_size = if variance > f64::EPSILON { f64::INFINITY } else { cluster_count };
        Self { value, variance, cluster_count: changes.len(), max_sample_size }
    }

    /// Returns the Wilson score interval of a value from 0 to 1, at the effective sample size that the variance implies.
    pub fn compute_wilson_interval(self) -> [f64; 2] {
        if self.cluster_count < 2 {
            return [0.0, 1.0];
        }
        let (value, bernoulli_variance) = (self.value, self.value * (1.0 - self.value));
        // At 0 or 1 the correlation within a cluster cannot be estimated, so assume that it is 1.
        let effective_sample_size = if bernoulli_variance <= 0.0 {
            self.cluster_count as f64
        } else {
            (bernoulli_variance / self.variance).min(self.max_sample_size)
        };
        let shrinkage = compute_t_critical_95(self.cluster_count - 1).powi(2) / effective_sample_size;
        let half_width = (shrinkage * bernoulli_variance + shrinkage * shrinkage / 4.0).sqrt();
        let [low, high] =
            [-half_width, half_width].map(|offset| (value + shrinkage / 2.0 + offset) / (1.0 + shrinkage));
        [low.max(0.0).min(value), high.min(1.0).max(value)]
    }

    /// Returns Student's t interval, which is unbounded for fewer than two clusters.
    pub fn compute_t_interval(self) -> [f64; 2] {
        let half_width = match self.cluster_count {
            0 | 1 => f64::INFINITY,
            cluster_count => compute_t_critical_95(cluster_count - 1) * self.variance.sqrt(),
        };
        [self.value - half_width, self.value + half_width]
    }

    /// Returns the t interval of a difference between two proportions.
    pub(super) fn compute_difference_interval(self) -> [f64; 2] {
        self.compute_t_interval().map(|limit| limit.clamp(-1.0, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_interval_matches_values_from_t_table() {
        // With equal cluster sizes, the interval is the one-sample t interval of the cluster means.
        let independent: &[(u32, f64)] = &[(0, 1.0), (1, 2.0), (2, 3.0)];
        let duplicated: &[(u32, f64)] = &[(0, 1.0), (0, 1.0), (1, 2.0), (1, 2.0), (2, 3.0), (2, 3.0)];
        for samples in [independent, duplicated] {
            let [low, high] = ClusteredEstimate::from_samples(samples.iter().copied()).compute_t_interval();
            let half_width = 4.302_653 / 3.0_f64.sqrt();
            assert!((low - (2.0 - half_width)).abs() < 1e-5 && (high - (2.0 + half_width)).abs() < 1e-5);
        }
    }

    #[test]
    fn degenerate_samples_give_wide_intervals() {
        let cases: [(&[(f64, f64)], _); 4] = [
            (&[], [0.0, 1.0]),
            (&[(3.0, 4.0)], [0.0, 1.0]),
            // Wilson's limit for n successes in n trials is n / (n + t²), with t(9) = 2.262.
            (&[(5.0, 5.0); 10], [0.6615, 1.0]),
            (&[(0.0, 5.0); 10], [0.0, 0.3385]),
        ];
        for (totals, expected) in cases {
            let actual = ClusteredEstimate::from_cluster_totals(totals).compute_wilson_interval();
            assert!((0..2).all(|end| (actual[end] - expected[end]).abs() < 1e-4), "{totals:?}: {actual:?}");
        }
    }

    #[test]
    fn jackknife_of_mean_equals_sandwich_variance_for_equal_clusters() {
        let totals = [(1.0, 4.0), (4.0, 4.0), (2.0, 4.0), (3.0, 4.0)];
        let sandwich = ClusteredEstimate::from_cluster_totals(&totals);
        let changes = totals.map(|(sum, _)| (10.0 - sum) / 12.0 - sandwich.value);
        assert!(
            (ClusteredEstimate::from_jackknife(sandwich.value, &changes).variance - sandwich.variance).abs() < 1e-12
        );
    }
}
