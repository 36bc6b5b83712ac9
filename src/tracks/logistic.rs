//! Logistic regression by Newton's method.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::equation::LinearPredictor;
use super::moments::{ROWS_PER_BLOCK, compute_cross_products, invert_cross_products, multiply_symmetric};
use super::sample::TrackSample;
use crate::ml::statistics::{compute_mean, dot};

/// Newton's method converges in about 10 iterations, unless separation makes the weights diverge.
const MAX_ITERATIONS: usize = 60;

pub struct LogisticFit {
    pub linear_predictor: LinearPredictor,
    pub covariance: DMatrix<f64>,
    pub deviance: f64,
    /// Each row's response minus its fitted probability.
    pub residuals: Vec<f64>,
}

impl LogisticFit {
    /// Returns `None` if the likelihood has no maximum, for example when the predictors separate the classes.
    pub fn fit(sample: &TrackSample, predictors: &[usize]) -> Option<Self> {
        let mut linear_predictor = compute_initial_weights(sample, predictors)?;
        let coefficient_count = linear_predictor.weights.len();
        let mut residuals = vec![0.0; sample.len()];
        let mut deviance = write_residuals(&linear_predictor, sample, &mut residuals);
        let mut initial_scales = None;
        for _ in 0..MAX_ITERATIONS {
            let products = compute_cross_products(sample.len(), coefficient_count + 1, &|rows, block| {
                let residuals = &residuals[rows.clone()];
                let compute_sqrt_weight = |residual: &f64| (residual.abs() * (1.0 - residual.abs())).max(1e-200).sqrt();
                let scales: Vec<f64> = residuals.iter().map(compute_sqrt_weight).collect();
                linear_predictor.write_design(sample, rows, &scales, block);
                block[coefficient_count]
                    .extend(residuals.iter().zip(&scales).map(|(residual, scale)| residual / scale));
            });
            let covariance =
                invert_cross_products(DMatrix::from_fn(coefficient_count, coefficient_count, |i, j| products[(i, j)]))?;
            let mut step = multiply_symmetric(
                &covariance,
                &products.as_slice()[coefficient_count * (coefficient_count + 1)..][..coefficient_count],
            );
            // Measure the step in log odds, with scales fixed at the first iteration, so that it does not converge to 0
            // under separation.
            let scales: &Vec<f64> = initial_scales.get_or_insert_with(|| {
                (0..coefficient_count).map(|index| products[(index, index)] / products[(0, 0)]).collect()
            });
            if dot(&Vec::from_iter(step.iter().map(|step| step * step)), scales) < 1e-18 {
                return Some(Self { linear_predictor, covariance, deviance, residuals });
            }
            let (previous_weights, previous_deviance) = (linear_predictor.weights.clone(), deviance);
            for _ in 0..30 {
                linear_predictor.weights =
                    previous_weights.iter().zip(&step).map(|(weight, step)| weight + step).collect();
                deviance = write_residuals(&linear_predictor, sample, &mut residuals);
                if deviance <= previous_deviance * (1.0 + 1e-10) + 1e-10 {
                    break;
                }
                step.iter_mut().for_each(|step| *step /= 2.0);
            }
        }
        None
    }
}

/// For a large `sample`, returns a fit to a subsample, which saves most iterations. Otherwise returns the
/// intercept-only model.
fn compute_initial_weights(sample: &TrackSample, predictors: &[usize]) -> Option<LinearPredictor> {
    if sample.is_large()
        && let Some(subsample_fit) =
            LogisticFit::fit(&sample.create_subsample(predictors), &Vec::from_iter(0..predictors.len()))
    {
        return Some(LinearPredictor { predictors: predictors.to_vec(), ..subsample_fit.linear_predictor });
    }
    let positive_rate = compute_mean(sample.get_response());
    let mut weights = vec![0.0; predictors.len() + 1];
    weights[0] = libm::log(positive_rate / (1.0 - positive_rate));
    let centres = predictors.iter().map(|&column| compute_mean(&sample.columns[column])).collect();
    weights[0].is_finite().then(|| LinearPredictor { predictors: predictors.to_vec(), centres, weights })
}

/// Fills `residuals` and returns the deviance.
fn write_residuals(linear_predictor: &LinearPredictor, sample: &TrackSample, residuals: &mut [f64]) -> f64 {
    let write_block = |(block_index, residuals): (usize, &mut [f64])| {
        linear_predictor.write_values(sample, block_index * ROWS_PER_BLOCK, residuals);
        // Take one logarithm per block. Each factor is at most 2, so the product of `ROWS_PER_BLOCK` factors cannot
        // overflow.
        let (mut product, mut negative_margin_sum) = (1.0, 0.0);
        for (residual, y) in residuals.iter_mut().zip(&sample.get_response()[block_index * ROWS_PER_BLOCK..]) {
            let sign = 2.0 * y - 1.0;
            let margin = sign * *residual;
            let odds = libm::exp(-margin.abs());
            product *= 1.0 + odds;
            negative_margin_sum += (-margin).max(0.0);
            *residual = sign * if margin > 0.0 { odds } else { 1.0 } / (1.0 + odds);
        }
        2.0 * (libm::log(product) + negative_margin_sum)
    };
    let block_deviances: Vec<f64> = residuals.par_chunks_mut(ROWS_PER_BLOCK).enumerate().map(write_block).collect();
    block_deviances.iter().sum()
}
