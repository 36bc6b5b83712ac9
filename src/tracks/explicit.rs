//! Logistic regression of explicitness: fit on the training period, run diagnostics, and evaluate on the test period.

use serde::Serialize;

use super::diagnostics::AssumptionTest;
use super::equation::{CoefficientEstimate, LinearPredictor};
use super::logistic::LogisticFit;
use super::moments::{RemovedPredictor, SampleMoments};
use super::ranking::{BinaryMetrics, BinnedResiduals, RankedPredictions};
use super::read::RowCounts;
use super::sample::TrackSample;
use super::specification::{AnalysisSpec, VariableTransform, YearRange};
use crate::error::Setting;
use crate::ml::dense::sigmoid;
use crate::ml::statistics::{compute_chi_squared_survival, find_min_max};
use crate::{Error, Result};

/// Minimum reduction in deviance, on the subsample, for a transform to be suggested.
const MIN_DEVIANCE_REDUCTION: f64 = 4.0;

#[derive(Serialize)]
pub struct ExplicitAnalysis {
    #[serde(rename = "rows")]
    pub row_counts: RowCounts,
    #[serde(flatten)]
    pub model: ExplicitModel,
    pub test: PeriodSummary,
    #[serde(flatten)]
    pub performance: BinaryMetrics,
}

#[derive(Serialize)]
pub struct ExplicitModel {
    pub response: String,
    pub train: PeriodSummary,
    pub predictors: Vec<String>,
    pub max_vif: f64,
    pub vif_removed: Vec<RemovedPredictor>,
    pub coefficients: Vec<CoefficientEstimate>,
    /// One per predictor.
    pub odds_ratios: Vec<OddsRatio>,
    pub null_deviance: f64,
    pub residual_deviance: f64,
    pub df_residual: usize,
    pub deviance_test: DevianceTest,
    pub aic: f64,
    pub binned_residuals: BinnedResiduals,
    pub independence: AssumptionTest,
    /// Transforms, as `column=kind`, that lower the deviance by more than `MIN_DEVIANCE_REDUCTION`. Computed only if
    /// the binned residual test fails.
    pub suggested_transforms: Vec<String>,
    #[serde(skip)]
    pub linear_predictor: LinearPredictor,
}

#[derive(Serialize)]
pub struct PeriodSummary {
    pub years: String,
    #[serde(rename = "n")]
    pub row_count: usize,
    #[serde(rename = "positive")]
    pub positive_count: usize,
}

#[derive(Serialize)]
pub struct DevianceTest {
    pub statistic: f64,
    pub df: usize,
    #[serde(rename = "p")]
    pub p_value: f64,
}

/// Each array holds the estimate and the lower and upper bounds of its 95% confidence interval.
#[derive(Serialize)]
pub struct OddsRatio {
    pub name: String,
    pub per_unit: [f64; 3],
    pub per_sd: [f64; 3],
}

impl PeriodSummary {
    /// Returns an error unless `sample` contains both classes. `role` is `training` or `test`.
    fn from_sample(
        sample: &TrackSample,
        years: YearRange,
        row_counts: &RowCounts,
        (role, years_setting): (&str, Setting),
    ) -> Result<Self> {
        let (row_count, positive_count) = (sample.len(), sample.get_response().iter().filter(|&&y| y == 1.0).count());
        if row_count == 0 {
            let problem = format!("the {role} period, {years}, is empty: {}", row_counts.format_summary());
            return Err(Error::unusable_data(problem, format!("change {years_setting} or {}", Setting("filter"))));
        }
        if positive_count == 0 || positive_count == row_count {
            let (name, value) = (&sample.names[sample.get_response_index()], u8::from(positive_count > 0));
            let problem =
                format!("only one class: {name} is {value} in all {row_count} rows of the {role} period, {years}");
            return Err(Error::unusable_data(
                problem,
                format!("both classes are required; change {years_setting} or {}", Setting("response")),
            ));
        }
        Ok(Self { years: years.to_string(), row_count, positive_count })
    }

    fn compute_null_deviance(&self) -> f64 {
        let compute_term = |count: usize| -2.0 * count as f64 * libm::log(count as f64 / self.row_count as f64);
        compute_term(self.positive_count) + compute_term(self.row_count - self.positive_count)
    }
}

impl ExplicitModel {
    pub fn fit(sample: &TrackSample, years: YearRange, row_counts: &RowCounts, spec: &AnalysisSpec) -> Result<Self> {
        let train = PeriodSummary::from_sample(sample, years, row_counts, ("training", Setting("train_years")))?;
        let moments = SampleMoments::from_sample(sample, "training rows")?;
        let mut predictors = Vec::from_iter(0..sample.get_response_index());
        let vif_removed = moments.drop_collinear_predictors(&mut predictors, spec.max_vif, &sample.names);
        let fit = LogisticFit::fit(sample, &predictors).ok_or_else(|| make_separation_error(sample, &predictors))?;
        let coefficients = fit.linear_predictor.summarise_coefficients(&sample.names, &moments, &fit.covariance, None);
        let (null_deviance, df) = (train.compute_null_deviance(), predictors.len());
        let statistic = (null_deviance - fit.deviance).max(0.0);
        let binned_residuals = rank_predictions(&fit.linear_predictor, sample).compute_binned_residuals();
        let suggested_transforms =
            if binned_residuals.check.passes { Vec::new() } else { suggest_transforms(sample, &predictors, spec) };
        Ok(Self {
            response: spec.response.to_string(),
            predictors: sample.get_column_names(&predictors),
            max_vif: spec.max_vif,
            vif_removed,
            odds_ratios: coefficients.iter().filter_map(OddsRatio::from_coefficient).collect(),
            coefficients,
            null_deviance,
            residual_deviance: fit.deviance,
            df_residual: train.row_count - df - 1,
            deviance_test: DevianceTest { statistic, df, p_value: compute_chi_squared_survival(statistic, df) },
            aic: fit.deviance + 2.0 * (df + 1) as f64,
            binned_residuals,
            independence: AssumptionTest::from_serial_correlation(&fit.residuals),
            suggested_transforms,
            linear_predictor: fit.linear_predictor,
            train,
        })
    }

    pub fn evaluate_on_test_set(
        self,
        sample: &TrackSample,
        years: YearRange,
        row_counts: RowCounts,
        threshold: f64,
    ) -> Result<ExplicitAnalysis> {
        let test = PeriodSummary::from_sample(sample, years, &row_counts, ("test", Setting("test_years")))?;
        let performance = rank_predictions(&self.linear_predictor, sample).compute_metrics(threshold);
        Ok(ExplicitAnalysis { row_counts, model: self, test, performance })
    }
}

impl OddsRatio {
    fn from_coefficient(slope: &CoefficientEstimate) -> Option<Self> {
        let compute_ratios =
            |step: f64| [slope.estimate, slope.ci_low, slope.ci_high].map(|value| libm::exp(value * step));
        Some(Self { name: slope.name.clone(), per_sd: compute_ratios(slope.std_dev?), per_unit: compute_ratios(1.0) })
    }
}

fn rank_predictions(linear_predictor: &LinearPredictor, sample: &TrackSample) -> RankedPredictions {
    let mut log_odds = vec![0.0; sample.len()];
    linear_predictor.write_values(sample, 0, &mut log_odds);
    RankedPredictions::new(log_odds.into_iter().map(sigmoid), sample.get_response())
}

fn make_separation_error(sample: &TrackSample, predictors: &[usize]) -> Error {
    let separates_classes = |&column: &usize| {
        let iter_rows = || sample.columns[column].iter().zip(sample.get_response());
        let [negative_range, positive_range] =
            [0.0, 1.0].map(|class| find_min_max(iter_rows().filter(|row| *row.1 == class).map(|row| *row.0)));
        negative_range.1 <= positive_range.0 || positive_range.1 <= negative_range.0
    };
    let (cause, hint) = match predictors.iter().copied().find(separates_classes) {
        Some(column) => {
            (format!("{} alone", sample.names[column]), format!("remove it from {}", Setting("predictors")))
        }
        None => (
            format!("a combination of {}", sample.get_column_names(predictors).join(", ")),
            format!("use fewer {}", Setting("predictors")),
        ),
    };
    let response = &sample.names[sample.get_response_index()];
    let problem =
        format!("perfect separation: {cause} separates the training rows by {response}, so no finite fit exists");
    Error::unusable_data(problem, format!("{hint}, or train on more rows"))
}

/// Greedily tries each transform of each untransformed predictor, and returns those that lower the deviance.
fn suggest_transforms(full_sample: &TrackSample, predictors: &[usize], spec: &AnalysisSpec) -> Vec<String> {
    let (mut sample, mut suggestions) = (full_sample.create_subsample(predictors), Vec::new());
    let compute_deviance =
        |sample: &TrackSample| Some(LogisticFit::fit(sample, &Vec::from_iter(0..predictors.len()))?.deviance);
    let Some(mut min_deviance) = compute_deviance(&sample) else { return suggestions };
    for (index, &column) in
        predictors.iter().enumerate().filter(|(_, column)| spec.predictors[**column].transform.is_none())
    {
        let trials = VariableTransform::find_applicable(&full_sample.columns[column]).filter_map(|transform| {
            let trial = sample.with_transform(index, transform)?;
            Some((compute_deviance(&trial)?, transform, trial))
        });
        if let Some((deviance, transform, trial)) = trials.min_by(|left, right| left.0.total_cmp(&right.0))
            && deviance < min_deviance - MIN_DEVIANCE_REDUCTION
        {
            (min_deviance, sample) = (deviance, trial);
            suggestions.push(format!("{}={transform}", spec.predictors[column].column));
        }
    }
    suggestions
}
