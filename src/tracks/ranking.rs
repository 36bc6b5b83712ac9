//! Evaluation of predicted probabilities: binned residuals, the confusion matrix and the ROC curve.

use rayon::prelude::*;
use serde::Serialize;

use super::diagnostics::AssumptionTest;
use crate::ml::statistics::{compute_binomial_survival, compute_normal_quantile, compute_ratio};

/// Maximum number of steps along each axis of the reported ROC curve. The AUC is computed from all rows.
const MAX_ROC_STEPS: f64 = 200.0;

/// Rows in ascending order of probability. Each key is the probability's bit pattern, which sorts numerically, shifted
/// left by one, with the outcome in the low bit.
pub struct RankedPredictions(Vec<u64>);

/// A group of rows with equal probability.
struct TieGroup {
    probability: f64,
    row_count: usize,
    positive_count: usize,
}

#[derive(Serialize)]
pub struct BinnedResiduals {
    #[serde(rename = "outside")]
    pub outlier_count: usize,
    /// A binomial test of whether more than the expected 5% of bins are outside their band.
    pub check: AssumptionTest,
    pub bins: Vec<ResidualBin>,
}

#[derive(Serialize)]
pub struct ResidualBin {
    #[serde(rename = "n")]
    pub row_count: usize,
    pub probability: f64,
    pub residual: f64,
    /// Half-width of the 95% band of the mean residual under the fitted model.
    #[serde(rename = "band")]
    pub band_half_width: f64,
}

impl ResidualBin {
    pub fn is_outside_band(&self) -> bool {
        self.residual.abs() > self.band_half_width
    }
}

#[derive(Serialize)]
pub struct BinaryMetrics {
    pub threshold: f64,
    pub confusion: BinaryConfusionMatrix,
    pub accuracy: f64,
    /// The accuracy of always predicting the majority class of these rows.
    pub majority_accuracy: f64,
    pub sensitivity: f64,
    pub specificity: f64,
    pub auc: f64,
    /// The ROC curve as (false positive rate, true positive rate) points.
    pub roc: Vec<(f64, f64)>,
}

#[derive(Default, Serialize)]
pub struct BinaryConfusionMatrix {
    #[serde(rename = "tn")]
    pub true_negatives: usize,
    #[serde(rename = "fp")]
    pub false_positives: usize,
    #[serde(rename = "fn")]
    pub false_negatives: usize,
    #[serde(rename = "tp")]
    pub true_positives: usize,
}

impl RankedPredictions {
    pub fn new(probabilities: impl Iterator<Item = f64>, outcomes: &[f64]) -> Self {
        let mut keys: Vec<u64> = probabilities
            .zip(outcomes)
            .map(|(probability, &outcome)| probability.to_bits() << 1 | outcome as u64)
            .collect();
        keys.par_sort_unstable();
        Self(keys)
    }

    fn iter_tie_groups(&self) -> impl DoubleEndedIterator<Item = TieGroup> {
        self.0.chunk_by(|left, right| left >> 1 == right >> 1).map(|keys| TieGroup {
            probability: f64::from_bits(keys[0] >> 1),
            row_count: keys.len(),
            positive_count: keys.iter().filter(|&key| key & 1 == 1).count(),
        })
    }

    /// Groups the rows into about √n bins of equal size, keeping rows with equal probability in one bin.
    pub fn compute_binned_residuals(&self) -> BinnedResiduals {
        let (total_row_count, critical_value) = (self.0.len(), compute_normal_quantile(0.975));
        let (target_bin_count, mut bins) = (total_row_count.isqrt(), Vec::new());
        let (mut cumulative_count, mut bin_row_count, mut positive_count, mut expected_positives, mut variance) =
            (0, 0, 0, 0.0, 0.0);
        for group in self.iter_tie_groups() {
            (cumulative_count, bin_row_count, positive_count) = (
                cumulative_count + group.row_count,
                bin_row_count + group.row_count,
                positive_count + group.positive_count,
            );
            expected_positives += group.row_count as f64 * group.probability;
            variance += group.row_count as f64 * group.probability * (1.0 - group.probability);
            if cumulative_count * target_bin_count / total_row_count
                > (cumulative_count - bin_row_count) * target_bin_count / total_row_count
            {
                let size = bin_row_count as f64;
                let (residual, band_half_width) =
                    ((positive_count as f64 - expected_positives) / size, critical_value * f64::sqrt(variance) / size);
                bins.push(ResidualBin {
                    row_count: bin_row_count,
                    probability: expected_positives / size,
                    residual,
                    band_half_width,
                });
                (bin_row_count, positive_count, expected_positives, variance) = (0, 0, 0.0, 0.0);
            }
        }
        let outlier_count = bins.iter().filter(|bin| bin.is_outside_band()).count();
        let check = AssumptionTest::new(
            outlier_count as f64 / bins.len() as f64,
            compute_binomial_survival(outlier_count, bins.len(), 0.05),
        );
        BinnedResiduals { outlier_count, check, bins }
    }

    /// A row is predicted positive if its probability is above `threshold`. Both classes must be present.
    pub fn compute_metrics(&self, threshold: f64) -> BinaryMetrics {
        let positive_count = self.0.iter().filter(|&key| key & 1 == 1).count();
        let negative_count = self.0.len() - positive_count;
        let (mut confusion, mut roc) = (BinaryConfusionMatrix::default(), vec![(0.0, 0.0)]);
        let (mut true_positives, mut false_positives, mut concordant_pairs) = (0, 0, 0.0);
        let to_grid_cell = |(x, y): (f64, f64)| ((x * MAX_ROC_STEPS) as usize, (y * MAX_ROC_STEPS) as usize);
        for group in self.iter_tie_groups().rev() {
            concordant_pairs += (group.row_count - group.positive_count) as f64
                * (true_positives as f64 + group.positive_count as f64 / 2.0);
            (true_positives, false_positives) =
                (true_positives + group.positive_count, false_positives + group.row_count - group.positive_count);
            if group.probability > threshold {
                (confusion.true_positives, confusion.false_positives) = (true_positives, false_positives);
            }
            let point = (false_positives as f64 / negative_count as f64, true_positives as f64 / positive_count as f64);
            if to_grid_cell(point) != to_grid_cell(roc[roc.len() - 1]) {
                roc.push(point);
            }
        }
        (confusion.true_negatives, confusion.false_negatives) =
            (negative_count - confusion.false_positives, positive_count - confusion.true_positives);

        BinaryMetrics {
            threshold,
            accuracy: compute_ratio(
                confusion.true_positives + confusion.true_negatives,
                positive_count + negative_count,
            ),
            majority_accuracy: compute_ratio(positive_count.max(negative_count), positive_count + negative_count),
            sensitivity: compute_ratio(confusion.true_positives, positive_count),
            specificity: compute_ratio(confusion.true_negatives, negative_count),
            auc: concordant_pairs / (positive_count as f64 * negative_count as f64),
            confusion,
            roc,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auc_counts_tied_pairs_as_half() {
        let cases = [
            ([0.1, 0.2, 0.8, 0.9], 1.0, 1.0),
            ([0.9, 0.8, 0.2, 0.1], 0.0, 0.0),
            ([0.5; 4], 0.5, 0.5),
            ([0.1, 0.6, 0.6, 0.9], 0.875, 0.75),
        ];
        for (probabilities, auc, accuracy) in cases {
            let metrics = RankedPredictions::new(probabilities.into_iter(), &[0.0, 0.0, 1.0, 1.0]).compute_metrics(0.5);
            assert_eq!((metrics.auc, metrics.accuracy), (auc, accuracy), "{probabilities:?}");
        }
    }
}
