//! Column means and centred cross products, which suffice to solve least squares on any subset of columns without
//! another pass over the rows.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::Serialize;

use super::sample::TrackSample;
use crate::error::Setting;
use crate::ml::statistics::{compute_mean, dot};
use crate::{Error, Result};

/// A column is collinear with others if regressing it on them leaves at most this fraction of its variance.
pub const COLLINEARITY_TOLERANCE: f64 = 1e-10;

pub struct SampleMoments {
    pub row_count: usize,
    pub means: Vec<f64>,
    pub products: DMatrix<f64>,
}

/// Least squares with an intercept.
pub struct LeastSquaresSolution {
    pub predictors: Vec<usize>,
    pub slopes: Vec<f64>,
    /// The inverse of the predictors' centred cross products.
    pub inverse: DMatrix<f64>,
    pub rss: f64,
    pub tss: f64,
}

/// A predictor that was removed because its variance inflation factor reached `max_vif`.
#[derive(Serialize)]
pub struct RemovedPredictor {
    pub predictor: String,
    pub vif: f64,
}

impl SampleMoments {
    /// Returns an error if `sample` has too few rows, a constant column or collinear predictors. `rows_description`
    /// names the rows in the message.
    pub fn from_sample(sample: &TrackSample, rows_description: &str) -> Result<Self> {
        let (row_count, min_row_count) = (sample.len(), sample.get_response_index() + 2);
        if row_count < min_row_count {
            let problem = format!(
                "too few {rows_description}: {row_count}, but these predictors require at least {min_row_count}"
            );
            return Err(Error::unusable_data(
                problem,
                format!("extend the year range, relax the filter, or use fewer {}", Setting("predictors")),
            ));
        }
        let means: Vec<f64> = sample.columns.iter().map(|column| compute_mean(column)).collect();
        let products = compute_cross_products(row_count, means.len(), &|rows, block| {
            for (column, values) in block.iter_mut().enumerate() {
                values.extend(sample.iter_centred(column, rows.clone(), means[column]));
            }
        });
        let moments = Self { row_count, means, products };
        for (column, name) in sample.names.iter().enumerate() {
            let is_response = column == sample.get_response_index();
            let value = moments.means[column];
            if moments.compute_std_dev(column) <= (1e-13 * value.abs()).max(1e-60) {
                let hint = if is_response {
                    "choose a response that varies".into()
                } else {
                    format!("remove it from {}", Setting("predictors"))
                };
                return Err(Error::unusable_data(
                    format!("{name} is constant: it is {value} in all {row_count} {rows_description}"),
                    hint,
                ));
            }
            if !is_response && let Some(source_columns) = moments.find_collinear_columns(column) {
                let source_names = sample.get_column_names(&source_columns).join(", ");
                let problem = format!(
                    "collinear predictors: in the {rows_description}, {name} is a linear combination of {source_names}"
                );
                return Err(Error::unusable_data(
                    problem,
                    format!("remove one of them from {}", Setting("predictors")),
                ));
            }
        }
        Ok(moments)
    }

    /// Builds the moments from uncentred cross products. The first column of the data must be all ones, and is dropped.
    pub fn from_raw_products(raw: &DMatrix<f64>) -> Self {
        let (row_count, column_count) = (raw[(0, 0)], raw.nrows() - 1);
        let means: Vec<f64> = (1..=column_count).map(|column| raw[(0, column)] / row_count).collect();
        let products =
            DMatrix::from_fn(column_count, column_count, |i, j| raw[(i + 1, j + 1)] - row_count * means[i] * means[j]);
        Self { row_count: row_count as usize, means, products }
    }

    pub fn compute_std_dev(&self, column: usize) -> f64 {
        (self.products[(column, column)] / (self.row_count - 1) as f64).sqrt()
    }

    pub fn compute_correlation(&self, left: usize, right: usize) -> f64 {
        self.products[(left, right)] / (self.products[(left, left)] * self.products[(right, right)]).sqrt()
    }

    /// If `column` is an exact linear combination of earlier columns, returns their indices.
    pub fn find_collinear_columns(&self, column: usize) -> Option<Vec<usize>> {
        let fit = self.solve_least_squares(&Vec::from_iter(0..column), column)?;
        let is_contributing = |&source_column: &usize| {
            fit.slopes[source_column].abs() * self.compute_std_dev(source_column) > 1e-4 * self.compute_std_dev(column)
        };
        (fit.rss <= COLLINEARITY_TOLERANCE * fit.tss).then(|| (0..column).filter(is_contributing).collect())
    }

    /// `None` when the predictors are collinear.
    pub fn solve_least_squares(&self, predictors: &[usize], target: usize) -> Option<LeastSquaresSolution> {
        let predictor_count = predictors.len();
        let inverse = invert_cross_products(DMatrix::from_fn(predictor_count, predictor_count, |i, j| {
            self.products[(predictors[i], predictors[j])]
        }))?;
        let target_products: Vec<f64> = predictors.iter().map(|&column| self.products[(column, target)]).collect();
        let slopes = multiply_symmetric(&inverse, &target_products);
        let tss = self.products[(target, target)];
        let rss = (tss - dot(&slopes, &target_products)).max(0.0);
        Some(LeastSquaresSolution { predictors: predictors.to_vec(), slopes, inverse, rss, tss })
    }

    /// Regresses the response on `predictors`. The moments must come from [`Self::from_sample`], which rules out
    /// collinearity.
    pub fn fit_response(&self, predictors: &[usize]) -> LeastSquaresSolution {
        self.solve_least_squares(predictors, self.means.len() - 1)
            .expect("no subset of independent columns is collinear")
    }

    /// Returns each predictor's variance inflation factor: 1/(1 − R²) of its regression on the others.
    pub fn compute_vif(&self, fit: &LeastSquaresSolution) -> Vec<f64> {
        fit.predictors
            .iter()
            .enumerate()
            .map(|(index, &column)| fit.inverse[(index, index)] * self.products[(column, column)])
            .collect()
    }

    /// Repeatedly removes the predictor with the highest variance inflation factor while that is at least `max_vif`.
    pub fn drop_collinear_predictors(
        &self,
        predictors: &mut Vec<usize>,
        max_vif: f64,
        names: &[String],
    ) -> Vec<RemovedPredictor> {
        let mut removed = Vec::new();
        while predictors.len() > 1 {
            let vifs = self.compute_vif(&self.fit_response(predictors));
            // Two remaining predictors always have equal VIFs. The tolerance makes the tie-break independent of
            // rounding error.
            let max_index =
                (0..vifs.len()).fold(
                    0,
                    |max_index, index| if vifs[index] > vifs[max_index] * (1.0 - 1e-9) { index } else { max_index },
                );
            if vifs[max_index] < max_vif {
                break;
            }
            removed.push(RemovedPredictor {
                predictor: names[predictors.remove(max_index)].clone(),
                vif: vifs[max_index],
            });
        }
        removed
    }
}

/// Inverts a cross product matrix. Returns `None` if it is singular.
pub fn invert_cross_products(products: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let diagonal = products.diagonal();
    let factor = products.cholesky()?;
    let pivots = factor.l_dirty().diagonal();
    let is_well_conditioned = pivots
        .iter()
        .zip(&diagonal)
        .all(|(pivot, diagonal_entry)| pivot * pivot > COLLINEARITY_TOLERANCE / 100.0 * diagonal_entry);
    is_well_conditioned.then(|| factor.inverse())
}

/// Multiplies the symmetric `matrix` by `vector`. nalgebra's product may use fused multiply-add, which gives
/// machine-dependent results.
pub fn multiply_symmetric(matrix: &DMatrix<f64>, vector: &[f64]) -> Vec<f64> {
    matrix.as_slice().chunks(vector.len().max(1)).map(|column| dot(column, vector)).collect()
}

/// Returns vᵀMv for `vector` v and the symmetric `matrix` M.
pub fn compute_quadratic_form(matrix: &DMatrix<f64>, vector: &[f64]) -> f64 {
    dot(&multiply_symmetric(matrix, vector), vector)
}

/// Number of rows summed at a time. Small enough to fit in cache, and constant so that sums do not depend on the thread
/// count.
pub const ROWS_PER_BLOCK: usize = 512;

/// A callback that appends the given row range of a matrix to empty column buffers.
type FillBlockFn<'a> = dyn Fn(Range<usize>, &mut [Vec<f64>]) + Sync + 'a;

/// Computes XᵀX block by block, without materialising X.
pub fn compute_cross_products(row_count: usize, column_count: usize, fill_block: &FillBlockFn<'_>) -> DMatrix<f64> {
    const ROWS_PER_TASK: usize = 32 * ROWS_PER_BLOCK;
    let sum_task_rows = |task_index: usize| {
        let mut columns = vec![Vec::new(); column_count];
        let mut sums = DMatrix::zeros(column_count, column_count);
        for start in
            (task_index * ROWS_PER_TASK..row_count.min((task_index + 1) * ROWS_PER_TASK)).step_by(ROWS_PER_BLOCK)
        {
            columns.iter_mut().for_each(Vec::clear);
            fill_block(start..row_count.min(start + ROWS_PER_BLOCK), &mut columns);
            for (i, j) in (0..column_count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                sums[(i, j)] += dot(&columns[i], &columns[j]);
                sums[(j, i)] = sums[(i, j)];
            }
        }
        sums
    };
    let partial_sums: Vec<DMatrix<f64>> =
        (0..row_count.div_ceil(ROWS_PER_TASK)).into_par_iter().map(sum_task_rows).collect();
    partial_sums.iter().fold(DMatrix::zeros(column_count, column_count), |total, partial_sum| total + partial_sum)
}
