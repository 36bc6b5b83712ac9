//! Softmax (multinomial logistic) regression from class scores to log-odds, L2-regularised towards an initial map.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dense::LabelWeight;
use super::dense::{add_scaled, dot, simd, softmax};
use super::hyperparameters::MAX_FULL_MATRIX_CLASSES;
use super::lbfgs::minimise_objective;

/// Number of scores per parallel chunk. It is fixed, so that sums do not depend on the thread count.
const SCORES_PER_CHUNK: usize = 1 << 15;

/// The map `gain × scores + matrix × scores + bias`.
#[derive(Clone, Serialize, Deserialize)]
pub struct AffineMap {
    pub gain: f32,
    /// Row-major with one row per input class, or empty.
    pub matrix: Vec<f32>,
    pub bias: Vec<f32>,
}

/// A training example whose log-odds are `identity_factor × scores + affine_factor × affine_map(scores) + offsets`.
pub struct RegressionExample<'a> {
    pub scores: Vec<f32>,
    pub identity_factor: f32,
    pub affine_factor: f32,
    /// One per class, or empty.
    pub offsets: &'a [f32],
    pub target: &'a [LabelWeight],
    pub weight: f32,
}

impl AffineMap {
    pub fn has_valid_shape(&self, class_count: usize) -> bool {
        self.bias.len() == class_count && [0, class_count * class_count].contains(&self.matrix.len())
    }

    /// Applies the map without its bias. This part is linear, so it can also be applied to SVM weights.
    #[inline(always)]
    pub fn apply_linear(&self, scores: &[f32], output: &mut [f32]) {
        output.iter_mut().zip(scores).for_each(|(output, score)| *output = self.gain * score);
        for (&score, row) in scores.iter().zip(self.matrix.chunks_exact(scores.len())) {
            add_scaled(output, score, row);
        }
    }

    #[inline(always)]
    pub fn apply(&self, scores: &[f32], output: &mut [f32]) {
        self.apply_linear(scores, output);
        add_scaled(output, 1.0, &self.bias);
    }

    /// `parameters` holds the log of a factor on `gain`, then an offset for each bias, then the matrix.
    fn with_parameters(&self, parameters: &[f64]) -> Self {
        Self {
            gain: self.gain * libm::exp(parameters[0]) as f32,
            bias: self
                .bias
                .iter()
                .zip(&parameters[1..])
                .map(|(initial_bias, &delta)| initial_bias + delta as f32)
                .collect(),
            matrix: parameters[1 + self.bias.len()..].iter().map(|&weight| weight as f32).collect(),
        }
    }
}

/// Returns the optimal map and its regularised loss. `l2` holds the strengths for the gain, the biases and the matrix
/// weights.
pub fn fit_softmax_regression(
    examples: &[RegressionExample],
    initial_map: &AffineMap,
    l2: [f64; 3],
    tolerance: f64,
) -> (AffineMap, f64) {
    let class_count = initial_map.bias.len();
    let get_l2_strength = |index: usize| l2[usize::from(index > 0) + usize::from(index > class_count)];
    let objective = |parameters: &[f64]| {
        let affine_map = initial_map.with_parameters(parameters);
        let chunk_results: Vec<_> = examples
            .par_chunks(SCORES_PER_CHUNK / class_count + 1)
            .map(|chunk| compute_loss_and_gradient(&affine_map, chunk))
            .collect();
        let mut gradient: Vec<f64> =
            parameters.iter().enumerate().map(|(index, value)| get_l2_strength(index) * value).collect();
        let mut loss =
            gradient.iter().zip(parameters).map(|(penalty_gradient, value)| penalty_gradient * value / 2.0).sum();
        for (chunk_loss, chunk_gradient) in chunk_results {
            loss += chunk_loss;
            gradient.iter_mut().zip(chunk_gradient).for_each(|(sum, derivative)| *sum += f64::from(derivative));
        }
        (loss, gradient)
    };
    let matrix_size = if class_count <= MAX_FULL_MATRIX_CLASSES { class_count * class_count } else { 0 };
    let best_parameters = minimise_objective(vec![0.0; 1 + class_count + matrix_size], tolerance, &objective);
    (initial_map.with_parameters(&best_parameters), objective(&best_parameters).0)
}

simd! {
    fn compute_loss_and_gradient(affine_map: &AffineMap, examples: &[RegressionExample<'_>]) -> (f64, Vec<f32>) {
        let class_count = affine_map.bias.len();
        let (mut loss, mut gradient) = (0.0, vec![0.0; 1 + class_count + affine_map.matrix.len()]);
        let mut errors = vec![0.0; class_count];
        for RegressionExample { scores, identity_factor, affine_factor, offsets, target, weight } in examples {
            affine_map.apply(scores, &mut errors);
            errors.iter_mut().zip(scores).for_each(|(log_odds, score)| *log_odds = affine_factor * *log_odds + identity_factor * score);
            errors.iter_mut().zip(*offsets).for_each(|(log_odds, offset)| *log_odds += offset);
            softmax(&mut errors);
            let total_label_weight: f32 = target.iter().map(|&(_, label_weight)| label_weight).sum();
            for &(class, label_weight) in *target {
                loss -= f64::from(weight * label_weight * libm::logf(errors[class as usize].max(1e-30)));
                errors[class as usize] -= label_weight / total_label_weight;
            }
            let factor = weight * total_label_weight * affine_factor;
            gradient[0] += factor * affine_map.gain * dot(&errors, scores);
            for (row, input) in gradient[1..].chunks_exact_mut(class_count).zip([&1.0].into_iter().chain(scores)) {
                add_scaled(row, factor * input, &errors);
            }
        }
        (loss, gradient)
    }
}
