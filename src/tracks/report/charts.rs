//! The charts of the track reports.

use super::formatting::format_two_decimals;
use crate::ml::statistics::compute_normal_quantile;
use crate::report::html::{ColourScale, HeatMap, HtmlFigure, XyChart};
use crate::report::terminal::format_count;
use crate::tracks::equation::CoefficientEstimate;
use crate::tracks::popularity::{CorrelationMatrix, PopularityModel};
use crate::tracks::ranking::{BinaryMetrics, BinnedResiduals, ResidualBin};
use crate::tracks::sample::TrackSample;

/// Limits on the points per scatter plot and the number of scatter plots, which dominate the page size.
const MAX_SCATTER_POINTS: usize = 1000;
const MAX_SCATTER_PLOTS: usize = 12;
/// The Q-Q plot includes this many ranks at each tail, and about twice as many evenly spaced ranks.
const QQ_TAIL_POINT_COUNT: usize = 150;

pub fn plot_correlations(correlation: &CorrelationMatrix) -> HtmlFigure {
    let heat_map = HeatMap {
        row_title: "",
        column_title: "",
        rows: &correlation.variables,
        columns: &correlation.variables,
        get_value: &|row, column| correlation.pearson[row][column],
        format_value: &format_two_decimals,
        colour_scale: ColourScale::Diverging(1.0),
    };
    HtmlFigure::new("Correlation of each pair", "Pearson's r: 0 means no linear correlation.", heat_map.render())
}

/// Plots the response against each predictor, in descending order of absolute correlation.
pub fn plot_scatters(sample: &TrackSample, correlation: &CorrelationMatrix) -> Vec<HtmlFigure> {
    let (rows, response) = (sample.sample_row_indices(MAX_SCATTER_POINTS), &sample.names[sample.get_response_index()]);
    let get_correlation = |column: usize| correlation.pearson[0][column + 1];
    let mut columns = Vec::from_iter(0..sample.get_response_index());
    columns.sort_by(|&left, &right| get_correlation(right).abs().total_cmp(&get_correlation(left).abs()));
    let sample_suffix = if rows.len() < sample.len() {
        format!(" The plot shows a sample of {}.", format_count(rows.len(), "track"))
    } else {
        String::new()
    };
    let plot_predictor = |&column: &usize| {
        let points: Vec<_> =
            rows.iter().map(|&row| (sample.columns[column][row], sample.get_response()[row])).collect();
        let (name, caption) =
            (&sample.names[column], format!("r = {}.{sample_suffix}", format_two_decimals(get_correlation(column))));
        HtmlFigure::new(
            &format!("{response} and {name}"),
            &caption,
            XyChart::new(name, response).with_points("", &points).render(),
        )
    };
    columns.iter().take(MAX_SCATTER_PLOTS).map(plot_predictor).collect()
}

/// Plots the slopes per standard deviation, so that predictors with different units are comparable.
pub fn plot_confidence_intervals(coefficients: &[CoefficientEstimate], unit: &str) -> HtmlFigure {
    let (mut names, mut points, mut segments) = (Vec::new(), Vec::new(), Vec::new());
    for (slope, std_dev) in coefficients.iter().filter_map(|slope| Some((slope, slope.std_dev?))) {
        let y = names.len() as f64;
        names.push(slope.name.clone());
        points.push((slope.estimate * std_dev, y));
        segments.push(((slope.ci_low * std_dev, y), (slope.ci_high * std_dev, y)));
    }
    let chart = XyChart::new(&format!("change in {unit} per standard deviation"), "").with_y_categories(&names);
    let chart = chart.with_vertical_reference(0.0).with_segments("", &segments).with_points("", &points);
    HtmlFigure::new(
        "Effects with 95% intervals",
        "An effect whose interval includes zero is not significant.",
        chart.render(),
    )
}

pub fn plot_diagnostics(model: &PopularityModel) -> Vec<HtmlFigure> {
    let PopularityModel { fit, sample, row_diagnostics, .. } = model;
    let residual_points: Vec<_> = sample
        .get_response()
        .iter()
        .zip(&row_diagnostics.residuals)
        .map(|(y, &residual)| (y - residual, residual))
        .collect();
    let residual_plot = XyChart::new("fitted value", "residual")
        .with_reference_line(0.0, 0.0)
        .with_points("", &residual_points)
        .render();
    let mut standardised_residuals =
        Vec::from_fn(fit.row_count, |row| fit.compute_standardised_residual(row_diagnostics, row));
    let (mut ordinary, mut influential) = (Vec::new(), Vec::new());
    for (row, point) in
        row_diagnostics.leverages.iter().copied().zip(standardised_residuals.iter().copied()).enumerate()
    {
        if fit.is_influential(row_diagnostics, row) { influential.push(point) } else { ordinary.push(point) }
    }
    let leverage_plot = XyChart::new("leverage", "standardised residual").with_reference_line(0.0, 0.0);
    let leverage_plot = leverage_plot
        .with_points("ordinary", &ordinary)
        .with_points("Cook's distance above 4/n", &influential)
        .render();
    let histogram = XyChart::new("standardised residual", "tracks")
        .with_histogram("", &standardised_residuals, fit.row_count.isqrt().min(50))
        .render();
    standardised_residuals.sort_unstable_by(f64::total_cmp);
    let is_plotted = |&rank: &usize| {
        rank.min(fit.row_count - 1 - rank) < QQ_TAIL_POINT_COUNT
            || rank % fit.row_count.div_ceil(2 * QQ_TAIL_POINT_COUNT) == 0
    };
    let to_quantile_point = |rank: usize| {
        (compute_normal_quantile((rank as f64 + 0.5) / fit.row_count as f64), standardised_residuals[rank])
    };
    let quantiles: Vec<_> = (0..fit.row_count).filter(is_plotted).map(to_quantile_point).collect();
    let qq_plot = XyChart::new("normal quantile", "standardised residual")
        .with_reference_line(0.0, 1.0)
        .with_points("", &quantiles);
    vec![
        HtmlFigure::new(
            "Residuals",
            "Residuals should scatter evenly around zero. Curvature indicates non-linearity, and changing spread indicates unequal variance.",
            residual_plot,
        ),
        HtmlFigure::new(
            "Leverage",
            "Tracks with high leverage and large residuals influence the fit most.",
            leverage_plot,
        ),
        HtmlFigure::new("Normal Q-Q", "Normally distributed residuals lie along the dashed line.", qq_plot.render()),
        HtmlFigure::new(
            "Distribution of the residuals",
            "Normally distributed residuals are symmetric around zero.",
            histogram,
        ),
    ]
}

pub fn plot_binned_residuals(binned: &BinnedResiduals) -> HtmlFigure {
    let band: Vec<_> =
        binned.bins.iter().map(|bin| (bin.probability, -bin.band_half_width, bin.band_half_width)).collect();
    let collect_points = |is_outside: bool| {
        let bins = binned.bins.iter().filter(|bin| bin.is_outside_band() == is_outside);
        Vec::from_iter(bins.map(|bin: &ResidualBin| (bin.probability, bin.residual)))
    };
    let chart = XyChart::new("fitted probability", "mean residual").with_reference_line(0.0, 0.0);
    let chart =
        chart.with_band("inside the 95% band", &band).with_points("inside the 95% band", &collect_points(false));
    let caption = format!(
        "{} of {} bins are outside the band. About 5% are expected if the model is correct.",
        binned.outlier_count,
        band.len()
    );
    HtmlFigure::new("Binned residuals", &caption, chart.with_points("outside", &collect_points(true)).render())
}

pub fn plot_roc_curve(metrics: &BinaryMetrics) -> HtmlFigure {
    let chart = XyChart::new("false positive rate", "true positive rate").with_x_range(0.0, 1.0).with_y_range(0.0, 1.0);
    let operating_point = [(1.0 - metrics.specificity, metrics.sensitivity)];
    let chart = chart.with_reference_line(0.0, 1.0).with_line(&format!("AUC {:.3}", metrics.auc), &metrics.roc);
    let chart = chart.with_points(&format!("threshold {}", metrics.threshold), &operating_point);
    HtmlFigure::new(
        "ROC curve",
        "Each point of the curve is a threshold. The dashed line is a random classifier.",
        chart.render(),
    )
}
