//! The charts that compare methods, values of k and training set sizes.

use crate::genre::evaluate::{EvaluationRun, GenreEvaluation, LearningCurve};
use crate::ml::metrics::{LabelMetrics, SummaryMetrics};
use crate::report::html::{HtmlFigure, XyChart};

/// A value and its 95% interval.
type Estimate = (f64, [f64; 2]);

fn get_accuracy(metrics: &SummaryMetrics) -> Estimate {
    (metrics.any_label_accuracy, metrics.any_label_accuracy_interval)
}

fn get_macro_f1(metrics: &SummaryMetrics) -> Estimate {
    (metrics.macro_f1, metrics.macro_f1_interval)
}

/// Draws one row with an error bar for each named estimate.
fn build_interval_chart(x_title: &str, estimates: impl Iterator<Item = (String, Estimate)>) -> XyChart {
    let (names, estimates): (Vec<String>, Vec<Estimate>) = estimates.unzip();
    let rows = estimates.iter().zip((0..).map(f64::from));
    let points: Vec<_> = rows.clone().map(|(&(value, _), y)| (value, y)).collect();
    let segments: Vec<_> = rows.map(|(&(_, [low, high]), y)| ((low, y), (high, y))).collect();
    XyChart::new(x_title, "").with_y_categories(&names).with_segments("", &segments).with_points("", &points)
}

/// Adds a line with a band for its intervals. `estimates` are sorted by x.
fn add_curve(chart: XyChart, name: &str, estimates: impl Iterator<Item = (usize, Estimate)>) -> XyChart {
    let (points, band): (Vec<_>, Vec<_>) =
        estimates.map(|(x, (value, [low, high]))| ((x as f64, value), (x as f64, low, high))).unzip();
    chart.with_band(name, &band).with_line(name, &points).with_points(name, &points)
}

pub fn build_method_figures(ranking: &[&EvaluationRun], accuracy_name: &str) -> [HtmlFigure; 2] {
    let build_chart = |x_title: &str, get_estimate: fn(&SummaryMetrics) -> Estimate| {
        build_interval_chart(
            x_title,
            ranking.iter().map(|run| (run.configuration.to_string(), get_estimate(&run.metrics.summary))),
        )
    };
    let accuracy_chart =
        build_chart(accuracy_name, get_accuracy).with_vertical_reference(ranking[0].metrics.baseline_accuracy);
    [
        HtmlFigure::new(
            &format!("{accuracy_name} by method"),
            "With 95% intervals. The dashed line is the majority baseline.",
            accuracy_chart.render(),
        ),
        HtmlFigure::new("Macro-F1 by method", "With 95% intervals.", build_chart("Macro-F1", get_macro_f1).render()),
    ]
}

pub fn build_k_figure(evaluation: &GenreEvaluation, accuracy_name: &str) -> HtmlFigure {
    let mut chart = XyChart::new("k", accuracy_name);
    for runs in evaluation.group_runs_by_method().filter(|runs| runs.len() > 1) {
        let estimates = runs.iter().filter_map(|run| Some((run.configuration.k?, get_accuracy(&run.metrics.summary))));
        chart = add_curve(chart, &runs[0].configuration.format_method(), estimates);
    }
    HtmlFigure::new(&format!("{accuracy_name} against k"), "The bands are 95% intervals.", chart.render())
}

pub fn build_learning_curve_figure(curve: &LearningCurve, accuracy_name: &str) -> HtmlFigure {
    let iter_estimates = |get_estimate: fn(&SummaryMetrics) -> Estimate| {
        curve.points.iter().map(move |point| (point.training_song_count, get_estimate(&point.metrics)))
    };
    let chart = add_curve(XyChart::new("Training songs", "Score"), accuracy_name, iter_estimates(get_accuracy));
    let chart = add_curve(chart, "Macro-F1", iter_estimates(get_macro_f1));
    let caption = "Every point has the same test songs. The bands are 95% intervals.";
    HtmlFigure::new("Scores against training set size", caption, chart.render())
}

pub fn build_f1_figure(labels: &[LabelMetrics], label_noun: &str) -> HtmlFigure {
    let chart =
        build_interval_chart("F1", labels.iter().map(|label| (label.label.clone(), (label.f1, label.f1_interval))));
    HtmlFigure::new(&format!("F1 by {label_noun}"), "With 95% intervals.", chart.with_x_range(0.0, 1.0).render())
}
