//! Trains one SVM per fold. Their mean scores queries, and each training sample is scored by the SVM for which its
//! group was held out.

use std::ops::{Index, IndexMut};

use rayon::prelude::*;

use super::dense::{LANES, Lanes};
use super::folds::StratifiedGroupFolds;
use super::svm;
use super::svm::{SolverParameters, SvmBlock, SvmProblem};
use crate::base::progress::Progress;

pub struct OutOfFoldEnsemble {
    /// The mean of the per-fold SVMs, for each block of classes.
    pub mean_svms: Vec<SvmBlock>,
    /// Out-of-fold scores. Samples that cannot be held out are scored by `mean_svms`.
    pub scores: ScoreMatrix,
    /// Scores from `mean_svms`.
    pub final_scores: ScoreMatrix,
}

impl OutOfFoldEnsemble {
    pub fn fit(problem: &SvmProblem, folds: &StratifiedGroupFolds, seed: u64, progress: &dyn Progress) -> Self {
        let sample_indices: Vec<usize> = (0..problem.rows.len()).collect();
        let make_zero_matrix = || ScoreMatrix::zeros(sample_indices.len(), problem.class_count);
        let mut ensemble = Self { mean_svms: Vec::new(), scores: make_zero_matrix(), final_scores: make_zero_matrix() };
        for block in 0..problem.class_count.div_ceil(LANES) {
            let (mean_svm, held_out_scores) = fit_block(problem, folds, block, seed, progress);
            let final_scores: Vec<Lanes> = sample_indices
                .par_chunks(1024)
                .flat_map_iter(|samples| svm::score_samples(&mean_svm, problem.rows, samples))
                .collect();
            let width = LANES.min(problem.class_count - block * LANES);
            for (&sample, scores) in folds.splits.iter().flat_map(|(held_out, _)| held_out).zip(&held_out_scores) {
                let scores = if folds.can_hold_out[sample] { scores } else { &final_scores[sample] };
                ensemble.scores[sample][block * LANES..][..width].copy_from_slice(&scores[..width]);
                ensemble.final_scores[sample][block * LANES..][..width].copy_from_slice(&final_scores[sample][..width]);
            }
            ensemble.mean_svms.push(mean_svm);
        }
        ensemble
    }
}

/// Returns the mean SVM of `block`, and the out-of-fold scores in fold order.
fn fit_block(
    problem: &SvmProblem,
    folds: &StratifiedGroupFolds,
    block: usize,
    seed: u64,
    progress: &dyn Progress,
) -> (SvmBlock, Vec<Lanes>) {
    let train_fold = |(held_out, training): &(Vec<usize>, Vec<usize>)| {
        let samples = if training.is_empty() { held_out } else { training };
        let svm = svm::train_svm(problem, samples, block, SolverParameters::from_sample_count(samples.len(), seed));
        progress.advance(1);
        (svm::score_samples(&svm, problem.rows, held_out), svm)
    };
    let (scores, svms): (Vec<Vec<Lanes>>, Vec<SvmBlock>) =
        folds.splits.par_iter().with_max_len(1).map(train_fold).unzip();
    let mut mean_svm = SvmBlock::zeros(problem);
    svms.iter().for_each(|svm| mean_svm.add_scaled(1.0 / svms.len() as f32, svm));
    (mean_svm, scores.concat())
}

/// A row-major matrix of samples × classes. Indexing by sample returns its row.
#[derive(Clone, Default)]
pub struct ScoreMatrix {
    class_count: usize,
    scores: Vec<f32>,
}

impl ScoreMatrix {
    pub fn zeros(sample_count: usize, class_count: usize) -> Self {
        Self { class_count, scores: vec![0.0; sample_count * class_count] }
    }

    pub fn class_count(&self) -> usize {
        self.class_count
    }

    /// Replaces each row with the output that `transform` writes to its second argument.
    pub fn map_rows(mut self, transform: impl Fn(&[f32], &mut [f32])) -> Self {
        let mut input_row = vec![0.0; self.class_count];
        for scores in self.scores.chunks_mut(self.class_count) {
            input_row.copy_from_slice(scores);
            transform(&input_row, scores);
        }
        self
    }
}

impl Index<usize> for ScoreMatrix {
    type Output = [f32];

    fn index(&self, sample: usize) -> &[f32] {
        &self.scores[sample * self.class_count..][..self.class_count]
    }
}

impl IndexMut<usize> for ScoreMatrix {
    fn index_mut(&mut self, sample: usize) -> &mut [f32] {
        &mut self.scores[sample * self.class_count..][..self.class_count]
    }
}
