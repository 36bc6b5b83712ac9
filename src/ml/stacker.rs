//! Stacking (Wolpert, 1992): a softmax regression on out-of-fold scores converts SVM scores to log-odds.
//!
//! It is regularised towards a map in which the log-odds of each class depend only on its own score.

use super::dense::LabelWeight;
use super::dense::{add_scaled, dot};
use super::folds::sample_evenly;
use super::hyperparameters;
use super::hyperparameters::{MAX_CALIBRATION_SCORES, MIN_PRIOR_COUNT};
use super::out_of_fold::ScoreMatrix;
use super::softmax_regression;
use super::softmax_regression::{AffineMap, RegressionExample};

pub struct Stacker {
    pub affine_map: AffineMap,
    /// The regularised negative log-likelihood of the training samples.
    pub loss: f64,
}

impl Stacker {
    /// A sample with weight 0 has no out-of-fold score, and contributes only to its class size.
    pub fn fit(scores: &ScoreMatrix, targets: &[&[LabelWeight]], weights: &[f32]) -> Self {
        let class_count = scores.class_count();
        let class_sizes = compute_class_sizes(targets, weights, class_count);
        let priors: Vec<f32> = class_sizes.iter().map(|&class_size| compute_prior(class_size)).collect();
        // Reweight the samples so that the total weight of each class is proportional to its prior.
        let normaliser = class_sizes.iter().sum::<f32>() / priors.iter().sum::<f32>();
        let reweight_label = |&(class, label_weight): &LabelWeight| {
            (class, label_weight * priors[class as usize] / class_sizes[class as usize] * normaliser)
        };
        let samples: Vec<usize> = sample_evenly(targets.len(), MAX_CALIBRATION_SCORES / class_count).collect();
        let balanced_targets: Vec<Vec<LabelWeight>> =
            samples.iter().map(|&sample| targets[sample].iter().map(reweight_label).collect()).collect();
        let make_example = |(&sample, target)| RegressionExample {
            scores: scores[sample].to_vec(),
            identity_factor: 0.0,
            affine_factor: 1.0,
            offsets: &[],
            target,
            weight: weights[sample],
        };
        let mut examples: Vec<RegressionExample> =
            samples.iter().zip(balanced_targets.iter().map(Vec::as_slice)).map(make_example).collect();
        let (class_means, std_dev) = standardise_scores(&mut examples, class_count);

        let bias = priors.iter().map(|&prior| libm::logf(prior.max(1e-20))).collect();
        let initial_map = AffineMap { gain: 1.0, matrix: Vec::new(), bias };
        let (mut affine_map, loss) = softmax_regression::fit_softmax_regression(
            &examples,
            &initial_map,
            hyperparameters::get_stacker_l2(samples.len()),
            1e-3 + 2e-5 * samples.len() as f64,
        );

        // Compose the map with the standardisation, so that it applies to raw SVM scores.
        affine_map.gain /= std_dev;
        affine_map.matrix.iter_mut().for_each(|weight| *weight /= std_dev);
        let mut shift = vec![0.0; class_count];
        affine_map.apply_linear(&class_means, &mut shift);
        add_scaled(&mut affine_map.bias, -1.0, &shift);
        Self { affine_map, loss }
    }
}

fn compute_class_sizes(targets: &[&[LabelWeight]], weights: &[f32], class_count: usize) -> Vec<f32> {
    let mut class_sizes = vec![0.0; class_count];
    for (soft_labels, &weight) in targets.iter().zip(weights) {
        for &(class, label_weight) in *soft_labels {
            class_sizes[class as usize] += label_weight * if weight > 0.0 { weight } else { 1.0 };
        }
    }
    class_sizes
}

fn compute_prior(class_size: f32) -> f32 {
    if class_size > 0.0 { libm::powf(class_size.max(MIN_PRIOR_COUNT), hyperparameters::PRIOR_EXPONENT) } else { 0.0 }
}

/// Subtracts the per-class means from the scores and divides by the pooled standard deviation. Returns both.
fn standardise_scores(examples: &mut [RegressionExample], class_count: usize) -> (Vec<f32>, f32) {
    let sum_label_weights =
        |example: &RegressionExample| example.target.iter().map(|&(_, label_weight)| label_weight).sum::<f32>();
    let (total_weight, mut class_means) = (examples.iter().map(sum_label_weights).sum::<f32>(), vec![0.0; class_count]);
    examples
        .iter()
        .for_each(|example| add_scaled(&mut class_means, sum_label_weights(example) / total_weight, &example.scores));
    let mut sum_of_squares = 0.0;
    for example in examples.iter_mut() {
        add_scaled(&mut example.scores, -1.0, &class_means);
        sum_of_squares += f64::from(dot(&example.scores, &example.scores));
    }
    let std_dev = ((sum_of_squares / (examples.len() * class_count) as f64).sqrt() as f32).max(1e-6);
    examples.iter_mut().flat_map(|example| &mut example.scores).for_each(|score| *score /= std_dev);
    (class_means, std_dev)
}
