//! Least-squares regression of popularity: fit, select predictors, run diagnostics and apply the requested corrections.

use serde::Serialize;

use super::diagnostics::{ResidualDiagnostics, compute_jarque_bera};
use super::linear::{LinearFit, RowDiagnostics, SelectionStep, run_backward_selection};
use super::moments::{COLLINEARITY_TOLERANCE, RemovedPredictor, SampleMoments};
use super::read::RowCounts;
use super::sample::TrackSample;
use super::specification::{AnalysisSpec, VariableTransform};
use crate::error::Setting;
use crate::ml::statistics::compute_skewness_and_kurtosis;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct PopularityOptions {
    pub select_predictors: bool,
    pub robust: bool,
    pub drop_influential: bool,
}

#[derive(Serialize)]
pub struct PopularityAnalysis {
    pub response: String,
    #[serde(rename = "rows")]
    pub row_counts: RowCounts,
    pub correlation: CorrelationMatrix,
    pub full: LinearFit,
    pub steps: Vec<SelectionStep>,
    pub max_vif: f64,
    pub vif_removed: Vec<RemovedPredictor>,
    pub selected: PopularityModel,
    pub influential: InfluentialRows,
    /// The selected model refitted without the influential rows, if `drop_influential` is set.
    pub refit: Option<PopularityModel>,
    /// A transform of the response that at least halves the Jarque-Bera statistic of the residuals.
    pub suggested_transform: Option<VariableTransform>,
}

#[derive(Serialize)]
pub struct CorrelationMatrix {
    pub variables: Vec<String>,
    pub pearson: Vec<Vec<f64>>,
}

/// A fit with its diagnostics and training sample.
#[derive(Serialize)]
pub struct PopularityModel {
    #[serde(flatten)]
    pub fit: LinearFit,
    pub checks: ResidualDiagnostics,
    #[serde(skip)]
    pub sample: TrackSample,
    #[serde(skip)]
    pub row_diagnostics: RowDiagnostics,
}

/// The rows whose Cook's distance is above 4/n.
#[derive(Serialize)]
pub struct InfluentialRows {
    pub threshold: f64,
    #[serde(rename = "max")]
    pub max_distance: f64,
    pub rows: Vec<usize>,
}

impl PopularityAnalysis {
    pub fn from_sample(
        sample: TrackSample,
        row_counts: RowCounts,
        spec: &AnalysisSpec,
        options: PopularityOptions,
    ) -> Result<Self> {
        let moments = compute_validated_moments(&sample, "rows kept")?;
        let mut predictors = Vec::from_iter(0..sample.get_response_index());
        let correlation = CorrelationMatrix::from_moments(&sample, &moments);
        let full = LinearFit::new(&sample, &moments, &predictors);
        let steps = if options.select_predictors {
            run_backward_selection(&sample, &moments, &mut predictors)
        } else {
            Vec::new()
        };
        let vif_removed = moments.drop_collinear_predictors(&mut predictors, spec.max_vif, &sample.names);
        let selected = PopularityModel::new(sample, &moments, &predictors, options)?;
        let (influential, remaining_indices) = selected.split_by_influence();
        let refit = options.drop_influential.then(|| {
            let sample = selected.sample.select_subset(&remaining_indices, &predictors);
            let moments =
                compute_validated_moments(&sample, &format!("rows remaining after {}", Setting("drop_influential")))?;
            PopularityModel::new(sample, &moments, &Vec::from_iter(0..predictors.len()), options)
        });
        let refit = refit.transpose()?;
        let final_model = refit.as_ref().unwrap_or(&selected);
        let needs_transform = spec.response.transform.is_none() && !final_model.checks.normality.passes;
        let suggested_transform = needs_transform.then(|| final_model.suggest_response_transform()).flatten();
        let (response, max_vif) = (spec.response.to_string(), spec.max_vif);
        Ok(Self {
            response,
            row_counts,
            correlation,
            full,
            steps,
            max_vif,
            vif_removed,
            selected,
            influential,
            refit,
            suggested_transform,
        })
    }

    /// Returns the model used for charts and predictions: `refit` if present, otherwise `selected`.
    pub fn get_final_model(&self) -> &PopularityModel {
        self.refit.as_ref().unwrap_or(&self.selected)
    }
}

fn compute_validated_moments(sample: &TrackSample, rows_description: &str) -> Result<SampleMoments> {
    let moments = SampleMoments::from_sample(sample, rows_description)?;
    let fit = moments.fit_response(&Vec::from_iter(0..sample.get_response_index()));
    if fit.rss <= COLLINEARITY_TOLERANCE * fit.tss {
        let source_names = sample
            .get_column_names(&moments.find_collinear_columns(sample.get_response_index()).unwrap_or_default())
            .join(", ");
        let problem = format!(
            "in the {rows_description}, {} is a linear combination of {source_names}",
            sample.names[sample.get_response_index()]
        );
        return Err(Error::unusable_data(
            problem,
            format!("the residual variance is 0; change {}", Setting("predictors")),
        ));
    }
    Ok(moments)
}

impl CorrelationMatrix {
    fn from_moments(sample: &TrackSample, moments: &SampleMoments) -> Self {
        let order: Vec<usize> =
            [sample.get_response_index()].into_iter().chain(0..sample.get_response_index()).collect();
        let build_row = |&left: &usize| order.iter().map(|&right| moments.compute_correlation(left, right)).collect();
        Self { variables: sample.get_column_names(&order), pearson: order.iter().map(build_row).collect() }
    }
}

impl PopularityModel {
    fn new(
        sample: TrackSample,
        moments: &SampleMoments,
        predictors: &[usize],
        options: PopularityOptions,
    ) -> Result<Self> {
        let mut fit = LinearFit::new(&sample, moments, predictors);
        let row_diagnostics = fit.compute_row_diagnostics(&sample);
        if options.robust {
            fit.apply_robust_errors(&sample, moments, &row_diagnostics)?;
        }
        Ok(Self {
            checks: ResidualDiagnostics::from_fit(&fit, &sample, &row_diagnostics.residuals),
            fit,
            sample,
            row_diagnostics,
        })
    }

    /// Returns the influential rows and the sample indices of the remaining rows.
    fn split_by_influence(&self) -> (InfluentialRows, Vec<usize>) {
        let mut influential =
            InfluentialRows { threshold: self.fit.get_influence_threshold(), max_distance: 0.0, rows: Vec::new() };
        let mut remaining_indices = Vec::new();
        for (index, &row) in self.sample.row_numbers.iter().enumerate() {
            let distance = self.fit.compute_cooks_distance(&self.row_diagnostics, index);
            influential.max_distance = influential.max_distance.max(distance);
            if distance > influential.threshold { influential.rows.push(row) } else { remaining_indices.push(index) }
        }
        (influential, remaining_indices)
    }

    /// Returns the transform with the lowest Jarque-Bera statistic, if that is less than half the untransformed one.
    fn suggest_response_transform(&self) -> Option<VariableTransform> {
        let sample = self.sample.create_subsample(&self.fit.linear_predictor.predictors);
        let response_index = sample.get_response_index();
        let compute_non_normality = |sample: &TrackSample| {
            let fit = LinearFit::new(
                sample,
                &compute_validated_moments(sample, "").ok()?,
                &Vec::from_iter(0..response_index),
            );
            Some(compute_jarque_bera(compute_skewness_and_kurtosis(&fit.compute_residuals(sample))))
        };
        let baseline = compute_non_normality(&sample)?;
        let trials = VariableTransform::find_applicable(self.sample.get_response()).filter_map(|transform| {
            Some((transform, compute_non_normality(&sample.with_transform(response_index, transform)?)?))
        });
        trials
            .min_by(|left, right| left.1.total_cmp(&right.1))
            .filter(|best| best.1 < baseline / 2.0)
            .map(|best| best.0)
    }
}
