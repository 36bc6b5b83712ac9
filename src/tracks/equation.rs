//! The linear predictor shared by both models, and the statistics of its coefficients.

use std::ops::Range;

use nalgebra::DMatrix;
use serde::Serialize;

use super::moments::{SampleMoments, compute_quadratic_form};
use super::sample::TrackSample;
use crate::ml::statistics::{
    compute_normal_quantile, compute_normal_survival, compute_t_critical_95, compute_two_sided_t_p_value, dot,
};

#[derive(Clone)]
pub struct LinearPredictor {
    /// Column indices in the sample.
    pub predictors: Vec<usize>,
    pub centres: Vec<f64>,
    /// The intercept of the centred model, followed by one slope per predictor.
    pub weights: Vec<f64>,
}

#[derive(Serialize)]
pub struct CoefficientEstimate {
    pub name: String,
    pub estimate: f64,
    #[serde(rename = "se")]
    pub standard_error: f64,
    /// t for least squares, z for logistic regression.
    pub statistic: f64,
    #[serde(rename = "p")]
    pub p_value: f64,
    pub ci_low: f64,
    pub ci_high: f64,
    /// The predictor's standard deviation; `None` for the intercept.
    #[serde(rename = "sd")]
    pub std_dev: Option<f64>,
    /// The variance inflation factor: 1/(1 − R²) of the predictor regressed on the others.
    pub vif: Option<f64>,
}

impl LinearPredictor {
    /// Evaluates the linear predictor for one track's predictor `values`.
    pub fn evaluate_row(&self, values: &[f64]) -> f64 {
        dot(&self.weights, &self.build_design_row(values))
    }

    pub fn build_design_row(&self, values: &[f64]) -> Vec<f64> {
        [1.0].into_iter().chain(values.iter().zip(&self.centres).map(|(value, centre)| value - centre)).collect()
    }

    /// Fills `values` with the linear predictor for the rows of `sample` from index `start`.
    pub fn write_values(&self, sample: &TrackSample, start: usize, values: &mut [f64]) {
        values.fill(self.weights[0]);
        for (index, slope) in self.weights[1..].iter().enumerate() {
            let column = self.iter_centred(sample, index, start..start + values.len());
            values.iter_mut().zip(column).for_each(|(value, centred_value)| *value += slope * centred_value);
        }
    }

    pub fn iter_centred(&self, sample: &TrackSample, index: usize, rows: Range<usize>) -> impl Iterator<Item = f64> {
        sample.iter_centred(self.predictors[index], rows, self.centres[index])
    }

    /// Fills the first columns of `block` with `rows` of the design matrix, each multiplied by its entry in `scales`.
    pub fn write_design(&self, sample: &TrackSample, rows: Range<usize>, scales: &[f64], block: &mut [Vec<f64>]) {
        block[0].extend(scales);
        for index in 0..self.predictors.len() {
            block[index + 1].extend(
                self.iter_centred(sample, index, rows.clone())
                    .zip(scales)
                    .map(|(centred_value, scale)| centred_value * scale),
            );
        }
    }

    /// Returns the statistics of the intercept and slopes, given the `covariance` of the weights. Uses t tests if `df`
    /// is set, and z tests otherwise.
    pub fn summarise_coefficients(
        &self,
        names: &[String],
        moments: &SampleMoments,
        covariance: &DMatrix<f64>,
        df: Option<usize>,
    ) -> Vec<CoefficientEstimate> {
        let critical_value = df.map_or(compute_normal_quantile(0.975), compute_t_critical_95);
        let build_estimate = |name: &str, estimate: f64, variance: f64| {
            let standard_error = variance.sqrt();
            let statistic = estimate / standard_error;
            let p_value = df.map_or(2.0 * compute_normal_survival(statistic.abs()), |df| {
                compute_two_sided_t_p_value(statistic, df)
            });
            let (ci_low, ci_high) =
                (estimate - critical_value * standard_error, estimate + critical_value * standard_error);
            CoefficientEstimate {
                name: name.to_owned(),
                estimate,
                standard_error,
                statistic,
                p_value,
                ci_low,
                ci_high,
                std_dev: None,
                vif: None,
            }
        };
        let origin = self.build_design_row(&vec![0.0; self.predictors.len()]);
        let intercept =
            build_estimate("(intercept)", dot(&self.weights, &origin), compute_quadratic_form(covariance, &origin));
        let vifs = moments.compute_vif(&moments.fit_response(&self.predictors));
        let slopes = self.predictors.iter().zip(vifs).zip(1..).map(|((&column, vif), index)| CoefficientEstimate {
            std_dev: Some(moments.compute_std_dev(column)),
            vif: Some(vif),
            ..build_estimate(&names[column], self.weights[index], covariance[(index, index)])
        });
        [intercept].into_iter().chain(slopes).collect()
    }
}
