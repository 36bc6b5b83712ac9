//! Compares the solvers with scikit-learn reference values, which `solvers.py` generates.

use serde::Deserialize;

use super::dense::LabelWeight;
use super::dense::softmax;
use super::lbfgs::minimise_objective;
use super::out_of_fold::ScoreMatrix;
use super::softmax_regression::{AffineMap, RegressionExample};
use super::stacker::Stacker;
use super::svm::{SolverParameters, SparseRow, SvmProblem};
use super::{softmax_regression, svm};

const CLASS_COUNT: usize = 3;

#[derive(Deserialize)]
struct ReferenceValues {
    features: Vec<Vec<f32>>,
    labels: Vec<usize>,
    weights: Vec<f32>,
    svm: Vec<Vec<f32>>,
    softmax: Vec<Vec<f32>>,
    ridge: Vec<f32>,
}

fn load_reference_values() -> ReferenceValues {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/reference/solvers.json");
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn make_one_hot_targets(labels: &[usize]) -> Vec<&'static [LabelWeight]> {
    labels.iter().map(|&label| &[[(0, 1.0)], [(1, 1.0)], [(2, 1.0)]][label][..]).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert!(
        actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
        "expected {expected:?} within {tolerance}, got {actual:?}"
    );
}

fn compute_probabilities(affine_map: &AffineMap, scores: &[f32]) -> [f32; CLASS_COUNT] {
    let mut probabilities = [0.0; CLASS_COUNT];
    affine_map.apply(&scores[..CLASS_COUNT], &mut probabilities);
    softmax(&mut probabilities);
    probabilities
}

#[test]
fn svm_matches_sklearn_linear_svc() {
    let ReferenceValues { features, labels, weights, svm: expected, .. } = load_reference_values();
    // Five features are sparse and three are dense; the representation must not affect the result.
    let rows: Vec<SparseRow> =
        features.iter().map(|row| SparseRow::new(&[0, 1, 2, 3, 4], &row[..5], row[5..].into())).collect();
    let problem = SvmProblem {
        rows: &rows,
        targets: &make_one_hot_targets(&labels),
        sample_weights: &weights,
        term_count: 5,
        class_count: CLASS_COUNT,
        squared_scales: &[1.0; 3],
        uses_log_count_ratios: false,
        strata: &[],
        initial_weights: &[],
    };
    let samples: Vec<usize> = (0..rows.len()).collect();
    let trained_svm = svm::train_svm(&problem, &samples, 0, SolverParameters { c: 0.2, epoch_count: 150, seed: 1 });
    for (actual, expected) in svm::score_samples(&trained_svm, &rows, &samples).iter().zip(&expected) {
        assert_close(actual, expected, 2e-3);
    }
}

#[test]
fn softmax_regression_matches_sklearn_logistic_regression() {
    let ReferenceValues { features, labels, weights, softmax: expected, .. } = load_reference_values();
    let targets = make_one_hot_targets(&labels);
    let make_example = |sample: usize| RegressionExample {
        scores: features[sample][..CLASS_COUNT].to_vec(),
        identity_factor: 0.0,
        affine_factor: 1.0,
        offsets: &[],
        target: targets[sample],
        weight: weights[sample],
    };
    let initial_map = AffineMap { gain: 0.0, matrix: Vec::new(), bias: vec![0.0; CLASS_COUNT] };
    let examples: Vec<RegressionExample> = (0..labels.len()).map(make_example).collect();
    let (affine_map, _) = softmax_regression::fit_softmax_regression(&examples, &initial_map, [1.0, 0.0, 2.0], 1e-9);
    for (scores, expected) in features.iter().zip(&expected) {
        assert_close(&compute_probabilities(&affine_map, scores), expected, 2e-3);
    }
}

/// For scores drawn from unit Gaussians around `2 × one-hot + 5`, the true log-odds are twice the scores.
#[test]
fn stacker_recovers_posterior_of_gaussian_scores() {
    let (mut rng, labels) = (fastrand::Rng::with_seed(3), Vec::from_iter((0..6000).map(|sample| sample % CLASS_COUNT)));
    let mut scores = ScoreMatrix::zeros(labels.len(), CLASS_COUNT);
    for (sample, &label) in labels.iter().enumerate() {
        scores[sample].iter_mut().for_each(|score| *score = (0..12).map(|_| rng.f32()).sum::<f32>() - 1.0);
        scores[sample][label] += 2.0;
    }
    let stacker = Stacker::fit(&scores, &make_one_hot_targets(&labels), &vec![1.0; labels.len()]);
    let true_map = AffineMap { gain: 2.0, matrix: Vec::new(), bias: vec![0.0; CLASS_COUNT] };
    for sample in 0..50 {
        assert_close(
            &compute_probabilities(&stacker.affine_map, &scores[sample]),
            &compute_probabilities(&true_map, &scores[sample]),
            0.05,
        );
    }
}

#[test]
fn lbfgs_matches_sklearn_ridge() {
    let ReferenceValues { features, labels, ridge, .. } = load_reference_values();
    let objective = |point: &[f64]| {
        let mut loss = point.iter().map(|weight| 2.0 * weight * weight).sum();
        let mut gradient: Vec<f64> = point.iter().map(|weight| 4.0 * weight).collect();
        for (row, &label) in features.iter().zip(&labels) {
            let error = row.iter().zip(point).map(|(&x, weight)| f64::from(x) * weight).sum::<f64>() - label as f64;
            loss += error * error;
            gradient.iter_mut().zip(row).for_each(|(derivative, &x)| *derivative += 2.0 * error * f64::from(x));
        }
        (loss, gradient)
    };
    let actual: Vec<f32> =
        minimise_objective(vec![0.0; ridge.len()], 1e-12, &objective).iter().map(|&weight| weight as f32).collect();
    assert_close(&actual, &ridge, 1e-4);
}
