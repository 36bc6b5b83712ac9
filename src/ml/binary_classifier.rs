//! A binary classifier built from the SVM and the stacker, for rows that the caller provides.

use super::dense::LabelWeight;
use super::dense::Lanes;
use super::folds::StratifiedGroupFolds;
use super::out_of_fold::OutOfFoldEnsemble;
use super::stacker::Stacker;
use super::svm::{MAX_SPARSE_TERM_COUNT, SparseRow, SvmProblem};

const FOLD_COUNT: usize = 8;

pub struct BinaryTrainingRow {
    pub term_indices: Vec<u32>,
    pub values: Vec<f32>,
    pub dense_values: Vec<f32>,
}

/// Weights for the log-odds of label 1 against label 0.
pub struct BinaryClassifier {
    pub term_weights: Vec<f32>,
    pub dense_weights: Vec<f32>,
    pub bias: f32,
    /// The out-of-fold negative log-likelihood of the training samples.
    pub loss: f64,
}

impl BinaryClassifier {
    /// `squared_scales` has one value per dense feature, and `term_count` is the vocabulary size.
    pub fn fit(
        rows: &[BinaryTrainingRow],
        labels: &[u32],
        groups: &[u32],
        term_count: usize,
        squared_scales: &[f32],
        seed: u64,
    ) -> Self {
        assert!(
            term_count <= MAX_SPARSE_TERM_COUNT,
            "term_count {term_count} exceeds the limit of {MAX_SPARSE_TERM_COUNT}"
        );
        let rows: Vec<SparseRow> = rows
            .iter()
            .map(|row| SparseRow::new(&row.term_indices, &row.values, row.dense_values.as_slice().into()))
            .collect();
        let targets: Vec<&[LabelWeight]> =
            labels.iter().map(|&label| &[[(0, 1.0)], [(1, 1.0)]][label as usize][..]).collect();
        let (sample_weights, class_count) = (&vec![1.0; rows.len()], 2);
        let problem = SvmProblem {
            rows: &rows,
            targets: &targets,
            sample_weights,
            term_count,
            class_count,
            squared_scales,
            uses_log_count_ratios: true,
            strata: &[],
            initial_weights: &[],
        };
        let folds = StratifiedGroupFolds::new(labels, groups, FOLD_COUNT, seed);
        let svms = OutOfFoldEnsemble::fit(&problem, &folds, seed, &());
        let held_out_weights: Vec<f32> = folds.can_hold_out.iter().copied().map(f32::from).collect();
        let (Stacker { affine_map, loss }, mean_svm) =
            (Stacker::fit(&svms.scores, &targets, &held_out_weights), &svms.mean_svms[0]);
        let compute_margin = |weights: &Lanes| {
            let mut stacked_weights = [0.0; 2];
            affine_map.apply_linear(&weights[..2], &mut stacked_weights);
            stacked_weights[1] - stacked_weights[0]
        };
        Self {
            term_weights: mean_svm.term_weights.iter().map(|row| compute_margin(&row.0)).collect(),
            dense_weights: mean_svm.dense_weights[..squared_scales.len()].iter().map(compute_margin).collect(),
            bias: compute_margin(&mean_svm.dense_weights[squared_scales.len()]) + affine_map.bias[1]
                - affine_map.bias[0],
            loss,
        }
    }
}
