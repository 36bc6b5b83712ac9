//! Ordinary least squares: fit statistics, residuals and backward selection.

use std::f64::consts::TAU;

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::Serialize;

use super::equation::{CoefficientEstimate, LinearPredictor};
use super::moments::{
    LeastSquaresSolution, ROWS_PER_BLOCK, SampleMoments, compute_cross_products, compute_quadratic_form,
    multiply_symmetric,
};
use super::sample::TrackSample;
use crate::error::Setting;
use crate::ml::statistics::{compute_f_survival, dot};
use crate::{Error, Result};

#[derive(Serialize)]
pub struct LinearFit {
    #[serde(rename = "n")]
    pub row_count: usize,
    pub predictors: Vec<String>,
    pub coefficients: Vec<CoefficientEstimate>,
    /// Whether the standard errors are HC3.
    pub robust: bool,
    pub r_squared: f64,
    pub adj_r_squared: f64,
    pub rss: f64,
    pub sigma: f64,
    pub df_residual: usize,
    /// The F test against the intercept-only model; `None` if there are no predictors.
    #[serde(rename = "f")]
    pub f_test: Option<FTest>,
    pub log_likelihood: f64,
    pub aic: f64,
    #[serde(skip)]
    pub linear_predictor: LinearPredictor,
    /// (XᵀX)⁻¹ of the centred design matrix.
    #[serde(skip)]
    pub unscaled_covariance: DMatrix<f64>,
}

#[derive(Serialize)]
pub struct FTest {
    pub statistic: f64,
    pub df1: usize,
    pub df2: usize,
    #[serde(rename = "p")]
    pub p_value: f64,
}

impl FTest {
    /// Tests `df1` added terms that lower the residual sum of squares from `restricted_rss` to `full_rss`.
    pub fn new(restricted_rss: f64, full_rss: f64, df1: usize, df2: usize) -> Self {
        let statistic = ((restricted_rss - full_rss).max(0.0) / df1 as f64)
            / (full_rss.max(f64::EPSILON * restricted_rss) / df2 as f64);
        Self { statistic, df1, df2, p_value: compute_f_survival(statistic, df1, df2) }
    }
}

/// The residual and leverage of each row of the sample.
pub struct RowDiagnostics {
    pub residuals: Vec<f64>,
    pub leverages: Vec<f64>,
}

/// A leverage at or above this is treated as 1: the fit passes exactly through the row.
const MAX_LEVERAGE: f64 = 1.0 - 1e-9;

impl LinearFit {
    pub fn new(sample: &TrackSample, moments: &SampleMoments, predictors: &[usize]) -> Self {
        let LeastSquaresSolution { slopes, inverse, rss, tss, .. } = moments.fit_response(predictors);
        let (row_count, predictor_count) = (moments.row_count, predictors.len());
        let df_residual = row_count - predictor_count - 1;
        let variance = rss / df_residual as f64;
        let linear_predictor = LinearPredictor {
            predictors: predictors.to_vec(),
            centres: predictors.iter().map(|&column| moments.means[column]).collect(),
            weights: [&[moments.means[sample.get_response_index()]], &slopes[..]].concat(),
        };
        let unscaled_covariance = DMatrix::from_fn(predictor_count + 1, predictor_count + 1, |i, j| match (i, j) {
            (0, 0) => 1.0 / row_count as f64,
            (0, _) | (_, 0) => 0.0,
            _ => inverse[(i - 1, j - 1)],
        });
        Self {
            row_count,
            predictors: sample.get_column_names(predictors),
            coefficients: linear_predictor.summarise_coefficients(
                &sample.names,
                moments,
                &(&unscaled_covariance * variance),
                Some(df_residual),
            ),
            robust: false,
            r_squared: 1.0 - rss / tss,
            adj_r_squared: 1.0 - variance / (tss / (row_count - 1) as f64),
            rss,
            sigma: variance.sqrt(),
            df_residual,
            f_test: (predictor_count > 0).then(|| FTest::new(tss, rss, predictor_count, df_residual)),
            log_likelihood: compute_log_likelihood(row_count, rss),
            aic: compute_aic(row_count, rss, predictor_count),
            linear_predictor,
            unscaled_covariance,
        }
    }

    pub fn compute_residuals(&self, sample: &TrackSample) -> Vec<f64> {
        let mut residuals = vec![0.0; self.row_count];
        residuals.par_chunks_mut(ROWS_PER_BLOCK).enumerate().for_each(|(block_index, residuals)| {
            self.linear_predictor.write_values(sample, block_index * ROWS_PER_BLOCK, residuals);
            residuals
                .iter_mut()
                .zip(&sample.get_response()[block_index * ROWS_PER_BLOCK..])
                .for_each(|(fitted, y)| *fitted = y - *fitted);
        });
        residuals
    }

    pub fn compute_row_diagnostics(&self, sample: &TrackSample) -> RowDiagnostics {
        let mut leverages = vec![self.unscaled_covariance[(0, 0)]; self.row_count];
        leverages.par_chunks_mut(ROWS_PER_BLOCK).enumerate().for_each(|(block_index, leverages)| {
            let rows = block_index * ROWS_PER_BLOCK..block_index * ROWS_PER_BLOCK + leverages.len();
            for (i, j) in (0..self.predictors.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let weight = self.unscaled_covariance[(i + 1, j + 1)] * if i == j { 1.0 } else { 2.0 };
                let pairs = self
                    .linear_predictor
                    .iter_centred(sample, i, rows.clone())
                    .zip(self.linear_predictor.iter_centred(sample, j, rows.clone()));
                leverages
                    .iter_mut()
                    .zip(pairs)
                    .for_each(|(leverage, (left, right))| *leverage += weight * left * right);
            }
        });
        RowDiagnostics { residuals: self.compute_residuals(sample), leverages }
    }

    /// Returns the residual of `row` divided by its estimated standard deviation.
    pub fn compute_standardised_residual(&self, diagnostics: &RowDiagnostics, row: usize) -> f64 {
        let leverage = diagnostics.leverages[row];
        if leverage < MAX_LEVERAGE { diagnostics.residuals[row] / (self.sigma * (1.0 - leverage).sqrt()) } else { 0.0 }
    }

    pub fn compute_cooks_distance(&self, diagnostics: &RowDiagnostics, row: usize) -> f64 {
        let (residual, leverage) =
            (self.compute_standardised_residual(diagnostics, row), diagnostics.leverages[row].min(MAX_LEVERAGE));
        residual * residual * leverage / ((1.0 - leverage) * self.coefficients.len() as f64)
    }

    pub fn get_influence_threshold(&self) -> f64 {
        4.0 / self.row_count as f64
    }

    pub fn is_influential(&self, diagnostics: &RowDiagnostics, row: usize) -> bool {
        self.compute_cooks_distance(diagnostics, row) > self.get_influence_threshold()
    }

    /// Replaces the standard errors with HC3 ones, which do not assume equal variance.
    pub fn apply_robust_errors(
        &mut self,
        sample: &TrackSample,
        moments: &SampleMoments,
        diagnostics: &RowDiagnostics,
    ) -> Result<()> {
        if let Some(row) = diagnostics.leverages.iter().position(|&leverage| leverage >= MAX_LEVERAGE) {
            let problem = format!(
                "data row {} has leverage 1, so the HC3 robust standard errors are undefined",
                sample.row_numbers[row]
            );
            return Err(Error::unusable_data(
                problem,
                format!("remove the predictor that varies only in this row, or omit {}", Setting("robust")),
            ));
        }
        let coefficient_count = self.coefficients.len();
        let residual_products = compute_cross_products(self.row_count, coefficient_count, &|rows, block| {
            let scales: Vec<f64> =
                rows.clone().map(|row| diagnostics.residuals[row] / (1.0 - diagnostics.leverages[row])).collect();
            self.linear_predictor.write_design(sample, rows, &scales, block);
        });
        let inverse_columns: Vec<&[f64]> = self.unscaled_covariance.as_slice().chunks(coefficient_count).collect();
        let partial_product: Vec<Vec<f64>> =
            inverse_columns.iter().map(|column| multiply_symmetric(&residual_products, column)).collect();
        let covariance =
            DMatrix::from_fn(coefficient_count, coefficient_count, |i, j| dot(inverse_columns[i], &partial_product[j]));
        self.coefficients =
            self.linear_predictor.summarise_coefficients(&sample.names, moments, &covariance, Some(self.df_residual));
        self.robust = true;
        Ok(())
    }

    /// Returns the standard error of prediction for a new track with predictor `values`.
    pub fn compute_prediction_std_error(&self, values: &[f64]) -> f64 {
        self.sigma
            * (1.0 + compute_quadratic_form(&self.unscaled_covariance, &self.linear_predictor.build_design_row(values)))
                .sqrt()
    }
}

fn compute_log_likelihood(row_count: usize, rss: f64) -> f64 {
    -(row_count as f64) / 2.0 * (libm::log(TAU * rss / row_count as f64) + 1.0)
}

/// Matches R's `AIC()`, which counts the intercept and the variance as parameters.
fn compute_aic(row_count: usize, rss: f64, predictor_count: usize) -> f64 {
    2.0 * (predictor_count + 2) as f64 - 2.0 * compute_log_likelihood(row_count, rss)
}

/// One step of backward selection.
#[derive(Serialize)]
pub struct SelectionStep {
    pub predictors: Vec<String>,
    pub aic: f64,
    /// The AIC without each predictor in turn.
    pub aic_if_dropped: Vec<f64>,
    #[serde(rename = "drops")]
    pub dropped_predictor: Option<String>,
}

/// Removes predictors one at a time while that lowers the AIC.
pub fn run_backward_selection(
    sample: &TrackSample,
    moments: &SampleMoments,
    predictors: &mut Vec<usize>,
) -> Vec<SelectionStep> {
    let mut steps = Vec::new();
    loop {
        let (fit, predictor_count) = (moments.fit_response(predictors), predictors.len());
        let compute_rss_without =
            |index: usize| fit.rss + fit.slopes[index] * fit.slopes[index] / fit.inverse[(index, index)];
        let aic_if_dropped: Vec<f64> = (0..predictor_count)
            .map(|index| compute_aic(moments.row_count, compute_rss_without(index), predictor_count - 1))
            .collect();
        let current_aic = compute_aic(moments.row_count, fit.rss, predictor_count);
        let best = (0..predictor_count).min_by(|&left, &right| aic_if_dropped[left].total_cmp(&aic_if_dropped[right]));
        let best = best.filter(|&index| aic_if_dropped[index] < current_aic);
        let names = sample.get_column_names(predictors);
        steps.push(SelectionStep {
            dropped_predictor: best.map(|index| names[index].clone()),
            predictors: names,
            aic: current_aic,
            aic_if_dropped,
        });
        let Some(index) = best else { return steps };
        predictors.remove(index);
    }
}
