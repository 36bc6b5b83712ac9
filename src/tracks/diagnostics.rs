//! Hypothesis tests of a regression's assumptions about its residuals.

use nalgebra::DMatrix;
use serde::Serialize;

use super::linear::{FTest, LinearFit};
use super::moments::{SampleMoments, compute_cross_products};
use super::sample::TrackSample;
use crate::ml::statistics::{
    compute_chi_squared_survival, compute_normal_survival, compute_skewness_and_kurtosis, dot,
};

/// An assumption fails when its test's p-value is below this.
pub const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// A test is `None` if it is undefined for the model.
#[derive(Serialize)]
pub struct ResidualDiagnostics {
    /// Ramsey's RESET with the squares and cubes of the fitted values.
    pub linearity: Option<AssumptionTest>,
    /// The studentised Breusch-Pagan test.
    pub equal_variance: Option<AssumptionTest>,
    /// The Durbin-Watson test.
    pub independence: Option<AssumptionTest>,
    /// The Jarque-Bera test.
    pub normality: AssumptionTest,
    pub skewness: f64,
    pub excess_kurtosis: f64,
}

#[derive(Clone, Copy, Serialize)]
pub struct AssumptionTest {
    pub statistic: f64,
    #[serde(rename = "p")]
    pub p_value: f64,
    pub passes: bool,
}

impl AssumptionTest {
    pub fn new(statistic: f64, p_value: f64) -> Self {
        Self { statistic, p_value, passes: p_value >= SIGNIFICANCE_LEVEL }
    }

    /// The p-value is one-sided, for positive autocorrelation. Strong negative autocorrelation (p > 0.999) also fails.
    fn from_durbin_watson(residuals: &[f64], mean: f64, variance: f64) -> Self {
        let squared_differences: f64 = residuals.windows(2).map(|pair| (pair[1] - pair[0]) * (pair[1] - pair[0])).sum();
        let statistic = squared_differences / dot(residuals, residuals);
        let p_value = compute_normal_survival((mean - statistic) / variance.sqrt());
        Self { statistic, p_value, passes: (SIGNIFICANCE_LEVEL..=0.999).contains(&p_value) }
    }

    /// The Durbin-Watson test with its asymptotic mean and variance, for models other than least squares.
    pub fn from_serial_correlation(residuals: &[f64]) -> Self {
        Self::from_durbin_watson(residuals, 2.0, 4.0 / residuals.len() as f64)
    }
}

impl ResidualDiagnostics {
    pub fn from_fit(fit: &LinearFit, sample: &TrackSample, residuals: &[f64]) -> Self {
        let predictor_count = fit.predictors.len();
        let auxiliary = compute_auxiliary_moments(fit, sample, residuals);
        let [square_column, cube_column, residual_column, squared_residual_column] =
            [predictor_count, predictor_count + 1, predictor_count + 2, predictor_count + 3];
        let linearity = [cube_column, square_column].into_iter().find_map(|last_column| {
            let added_term_count = last_column + 1 - predictor_count;
            let df = fit.df_residual.checked_sub(added_term_count).filter(|&df| df > 0 && predictor_count > 0)?;
            // If there are only two or three distinct fitted values, their powers are collinear with the predictors.
            let is_independent =
                |power| auxiliary.compute_std_dev(power) > 1e-6 && auxiliary.find_collinear_columns(power).is_none();
            let polynomial_fit = auxiliary
                .solve_least_squares(&Vec::from_iter(0..=last_column), residual_column)
                .filter(|_| (square_column..=last_column).all(is_independent))?;
            let test = FTest::new(polynomial_fit.tss, polynomial_fit.rss, added_term_count, df);
            Some(AssumptionTest::new(test.statistic, test.p_value))
        });
        let variance_fit = auxiliary.solve_least_squares(&Vec::from_iter(0..predictor_count), squared_residual_column);
        let equal_variance =
            variance_fit.filter(|variance_fit| predictor_count > 0 && variance_fit.tss > 1e-9).map(|variance_fit| {
                let statistic = fit.row_count as f64 * (1.0 - variance_fit.rss / variance_fit.tss);
                AssumptionTest::new(statistic, compute_chi_squared_survival(statistic, predictor_count))
            });
        let (skewness, excess_kurtosis) = compute_skewness_and_kurtosis(residuals);
        let jarque_bera = fit.row_count as f64 * compute_jarque_bera((skewness, excess_kurtosis));
        let normality = AssumptionTest::new(jarque_bera, compute_chi_squared_survival(jarque_bera, 2));
        let independence = test_independence(fit, sample, residuals);
        Self { linearity, equal_variance, independence, normality, skewness, excess_kurtosis }
    }
}

/// Returns the Jarque-Bera statistic divided by the row count.
pub fn compute_jarque_bera((skewness, excess_kurtosis): (f64, f64)) -> f64 {
    skewness * skewness / 6.0 + excess_kurtosis * excess_kurtosis / 24.0
}

/// Returns the moments of the predictors, the squared and cubed standardised fitted values, the standardised residuals
/// and their squares.
fn compute_auxiliary_moments(fit: &LinearFit, sample: &TrackSample, residuals: &[f64]) -> SampleMoments {
    let coefficient_count = fit.coefficients.len();
    let fitted_std_dev = (fit.rss / (1.0 - fit.r_squared) * fit.r_squared / fit.row_count as f64).sqrt();
    let scale = if fitted_std_dev > 0.0 { 1.0 / fitted_std_dev } else { 0.0 };
    SampleMoments::from_raw_products(&compute_cross_products(fit.row_count, coefficient_count + 4, &|rows, block| {
        fit.linear_predictor.write_design(sample, rows.clone(), &vec![1.0; rows.len()], block);
        let pairs = sample.get_response()[rows.clone()].iter().zip(&residuals[rows.clone()]);
        let fitted = pairs.map(|(y, residual)| (y - residual - fit.linear_predictor.weights[0]) * scale);
        let residuals = residuals[rows].iter().map(|residual| residual / fit.sigma);
        block[coefficient_count].extend(fitted.clone().map(|value| value * value));
        block[coefficient_count + 1].extend(fitted.map(|value| value * value * value));
        block[coefficient_count + 2].extend(residuals.clone());
        block[coefficient_count + 3].extend(residuals.map(|residual| residual * residual));
    }))
}

/// The Durbin-Watson test by normal approximation, with the statistic's exact mean and variance for this design matrix.
fn test_independence(fit: &LinearFit, sample: &TrackSample, residuals: &[f64]) -> Option<AssumptionTest> {
    let (n, predictor_count) = (fit.row_count, fit.predictors.len());
    let compute_difference_products = |difference: fn(&[f64], usize) -> f64| {
        compute_cross_products(n, predictor_count, &|rows, block| {
            for (values, &column) in block.iter_mut().zip(&fit.linear_predictor.predictors) {
                values.extend(rows.clone().map(|row| difference(&sample.columns[column], row)));
            }
        })
    };
    let multiply_by_inverse = |products: DMatrix<f64>| {
        DMatrix::from_fn(predictor_count, predictor_count, |i, j| {
            (0..predictor_count).map(|k| products[(i, k)] * fit.unscaled_covariance[(k + 1, j + 1)]).sum::<f64>()
        })
    };
    let first_order = multiply_by_inverse(compute_difference_products(|x, row| x[row] - x[row.saturating_sub(1)]));
    let second_order = multiply_by_inverse(compute_difference_products(|x, row| {
        2.0 * x[row] - x[row.saturating_sub(1)] - x[(row + 1).min(x.len() - 1)]
    }));
    let (n, df) = (n as f64, fit.df_residual as f64);
    let sum = 2.0 * (n - 1.0) - first_order.trace();
    let squares = 2.0 * (3.0 * n - 4.0) - 2.0 * second_order.trace()
        + dot(first_order.as_slice(), first_order.transpose().as_slice());
    let variance = 2.0 * (squares - sum * sum / df) / (df * (df + 2.0));
    (fit.df_residual > 1 && variance > 0.0).then(|| AssumptionTest::from_durbin_watson(residuals, sum / df, variance))
}
