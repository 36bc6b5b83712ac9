//! Renders classification metrics as text and HTML. `label_noun` is `genre` or `mood`.

use super::html::{ColourScale, HeatMap, HtmlFigure, HtmlPage, XyChart};
use super::terminal;
use super::terminal::{ACCENT_STYLE, BOLD_STYLE, DIM_STYLE, apply_style, escape_controls, format_count};
use crate::ml::metrics::{ClassificationMetrics, LabelMetrics, MultiLabelMetrics, SummaryMetrics};
use crate::ml::statistics::compute_ratio;

/// With more labels than this, the most frequent confusions replace the confusion matrix.
const MAX_MATRIX_LABEL_COUNT: usize = 16;
const MAX_CONFUSION_ROW_COUNT: usize = 20;
/// The coverage levels printed in the accuracy-coverage table.
const REPORTED_COVERAGES: [f64; 6] = [1.0, 0.9, 0.75, 0.5, 0.25, 0.1];

/// A header row and data rows.
pub type TextTable = (Vec<String>, Vec<Vec<String>>);

pub fn format_metric(value: f64) -> String {
    format!("{value:.3}")
}

pub fn format_interval([low, high]: [f64; 2]) -> String {
    format!("{low:.3} to {high:.3}")
}

pub fn make_header(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// Renders a blank line, `title` and the table.
pub fn render_titled_table(title: &str, (header, rows): &TextTable) -> String {
    format!("\n{}\n{}", apply_style(ACCENT_STYLE, title), terminal::render_table(header, rows))
}

pub fn add_table(page: &mut HtmlPage, (header, rows): &TextTable) {
    page.add_table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows);
}

fn format_metric_line(name: &str, value: f64, remark: &str) -> String {
    let remark = if remark.is_empty() { String::new() } else { format!("  {}", apply_style(DIM_STYLE, remark)) };
    format!("{} {value:.3}{remark}\n", apply_style(BOLD_STYLE, format_args!("{name:18}")))
}

/// The name, value and remark of one line of a summary.
pub type MetricLine = (&'static str, f64, String);

pub fn render_metric_lines(lines: impl IntoIterator<Item = MetricLine>) -> String {
    lines.into_iter().map(|(name, value, remark)| format_metric_line(name, value, &remark)).collect()
}

/// Shows each value in large type, followed by the remarks.
pub fn add_metric_lines(page: &mut HtmlPage, lines: &[MetricLine]) {
    page.add_key_metrics(&lines.iter().map(|(name, value, _)| (*name, format_metric(*value))).collect::<Vec<_>>());
    let remarks = lines.iter().filter(|line| !line.2.is_empty()).map(|(name, _, remark)| format!("{name}: {remark}."));
    page.add_paragraph(&remarks.collect::<Vec<_>>().join(" "));
}

fn make_interval_line(name: &'static str, value: f64, interval: [f64; 2]) -> MetricLine {
    (name, value, format!("95% interval {}", format_interval(interval)))
}

/// Summarises the metrics of a subset or a variant of the main evaluation. The value is the any-label accuracy.
pub fn make_secondary_metric(name: &'static str, summary: &SummaryMetrics) -> MetricLine {
    let (_, value, interval) =
        make_interval_line(name, summary.any_label_accuracy, summary.any_label_accuracy_interval);
    (name, value, format!("{interval}, macro-F1 {:.3}, {} scored", summary.macro_f1, summary.sample_count))
}

/// Returns the name of the any-label accuracy in tables and charts. With single labels, it is the plain accuracy.
pub fn get_accuracy_name(metrics: &ClassificationMetrics) -> &'static str {
    if metrics.is_multi_label { "Any-label accuracy" } else { "Accuracy" }
}

fn build_summary_lines(metrics: &ClassificationMetrics) -> Vec<MetricLine> {
    let summary = &metrics.summary;
    let mut lines = vec![make_interval_line(
        get_accuracy_name(metrics),
        summary.any_label_accuracy,
        summary.any_label_accuracy_interval,
    )];
    if metrics.is_multi_label {
        lines.push(("Subset accuracy", summary.accuracy, "the prediction is the song's only label".into()));
    }
    lines.push(make_interval_line("Macro-F1", summary.macro_f1, summary.macro_f1_interval));
    let supported_count = metrics.labels.iter().filter(|label| label.support > 0).count();
    if supported_count < metrics.labels.len() {
        let remark = format!("over the {supported_count} of {} labels that have test songs", metrics.labels.len());
        lines.push(("Supported macro-F1", metrics.supported_macro_f1, remark));
    }
    lines.push(("Majority baseline", metrics.baseline_accuracy, format!("always {}", metrics.baseline_label)));
    lines.extend((metrics.labels.len() > 3).then(|| ("Top-3 accuracy", metrics.top3_accuracy, String::new())));
    lines.push(("Calibration error", metrics.calibration.expected_error, "expected, over 10 bins".into()));
    lines
}

pub fn build_multi_label_lines(metrics: &MultiLabelMetrics) -> [MetricLine; 7] {
    [
        ("Micro-F1", metrics.micro_f1, String::new()),
        make_interval_line("Macro-F1", metrics.macro_f1, metrics.macro_f1_interval),
        make_interval_line("Sample F1", metrics.sample_f1, metrics.sample_f1_interval),
        ("Hamming loss", metrics.hamming_loss, String::new()),
        ("LRAP", metrics.ranking_average_precision, "label ranking average precision".into()),
        ("Subset accuracy", metrics.subset_accuracy, String::new()),
        (
            "Predicted labels",
            metrics.predicted_cardinality,
            format!("per song; the songs have {:.3}", metrics.true_cardinality),
        ),
    ]
}

/// Formats the data leakage warning. `overlap` describes the test songs or artists that are in the training set.
pub fn format_leakage_warning(overlap: impl std::fmt::Display, has_unseen_songs: bool) -> String {
    let advice = if has_unseen_songs { "see the metrics for unseen songs" } else { "no song is unseen" };
    format!("The model was trained on {overlap}. The metrics overestimate accuracy (data leakage); {advice}.")
}

/// Renders accuracy and macro-F1 with their intervals, the baseline, the calibration error and the abstention counts.
pub fn render_summary(metrics: &ClassificationMetrics) -> String {
    let abstentions = format_abstentions(metrics).map(|sentence| escape_controls(&sentence).into_owned() + "\n");
    render_metric_lines(build_summary_lines(metrics)) + &abstentions.unwrap_or_default()
}

/// Renders the per-label, confusion, calibration and coverage tables.
pub fn render_details(metrics: &ClassificationMetrics, label_noun: &str) -> String {
    let confusion = if metrics.labels.len() <= MAX_MATRIX_LABEL_COUNT {
        render_titled_table(
            &format!("Confusion matrix: a row for each true {label_noun}, a column for each prediction"),
            &build_confusion_table(metrics, label_noun),
        )
    } else {
        render_titled_table(
            "Confusion: the most frequent errors (--format json has the full matrix)",
            &build_top_confusions_table(metrics, label_noun),
        )
    };
    render_titled_table(&format!("Each {label_noun}"), &build_per_label_table(&metrics.labels, label_noun))
        + &confusion
        + &render_titled_table("Calibration: accuracy for each confidence range", &build_calibration_table(metrics))
        + &render_titled_table(
            "Accuracy against coverage: predicting only at or above --min-confidence",
            &build_coverage_table(metrics),
        )
}

/// Adds the content of [`render_summary`] to `page`.
pub fn add_summary(page: &mut HtmlPage, metrics: &ClassificationMetrics) {
    add_metric_lines(page, &build_summary_lines(metrics));
    if let Some(sentence) = format_abstentions(metrics) {
        page.add_paragraph(&sentence);
    }
}

/// Adds the content of [`render_details`] to `page`, with charts.
pub fn add_details(page: &mut HtmlPage, metrics: &ClassificationMetrics, label_noun: &str) {
    page.add_section(&format!("Each {label_noun}")).add_figures(vec![build_confusion_heat_map(metrics, label_noun)]);
    if metrics.labels.len() > MAX_MATRIX_LABEL_COUNT {
        add_table(page, &build_top_confusions_table(metrics, label_noun));
    }
    add_table(page, &build_per_label_table(&metrics.labels, label_noun));

    let bins: Vec<_> = metrics.calibration.bins.iter().map(|bin| (bin.confidence, bin.accuracy)).collect();
    let bin_titles =
        metrics.calibration.bins.iter().map(|bin| format_count(bin.prediction_count, "prediction")).collect();
    let chart =
        |x_title: &str| XyChart::new(x_title, get_accuracy_name(metrics)).with_x_range(0.0, 1.0).with_y_range(0.0, 1.0);
    let reliability = chart("Confidence")
        .with_reference_line(0.0, 1.0)
        .with_line("", &bins)
        .with_titled_points("", &bins, bin_titles);
    let curve: Vec<_> = metrics.calibration.coverage.iter().map(|point| (point.coverage, point.accuracy)).collect();
    let flags =
        metrics.calibration.coverage.iter().map(|point| format!("--min-confidence {}", point.min_confidence)).collect();
    let coverage_chart = chart("Coverage")
        .with_reference_line(metrics.baseline_accuracy, 0.0)
        .with_line("", &curve)
        .with_titled_points("", &curve, flags);
    page.add_section("Confidence").add_figures(vec![
        HtmlFigure::new("Calibration", "On the dashed line, confidence equals accuracy.", reliability.render()),
        HtmlFigure::new(
            "Accuracy against coverage",
            "A higher --min-confidence lowers the coverage. The dashed line is the majority baseline.",
            coverage_chart.render(),
        ),
    ]);
    add_table(page, &build_coverage_table(metrics));
}

fn format_abstentions(metrics: &ClassificationMetrics) -> Option<String> {
    let reasons: Vec<String> =
        metrics.abstention_counts.iter().map(|(reason, song_count)| format!("{song_count} {reason}")).collect();
    let abstention_count: usize = metrics.abstention_counts.values().sum();
    (abstention_count > 0).then(|| {
        format!(
            "No prediction, counted as incorrect: {abstention_count} of {} ({}).",
            metrics.summary.sample_count,
            reasons.join(", ")
        )
    })
}

pub fn build_per_label_table(labels: &[LabelMetrics], label_noun: &str) -> TextTable {
    let rows = labels.iter().map(|label| {
        let values = [label.precision, label.recall, label.f1].map(format_metric);
        let cells = [label.label.clone(), label.support.to_string()].into_iter().chain(values);
        cells.chain([format_interval(label.f1_interval)]).collect()
    });
    (make_header(&[label_noun, "support", "precision", "recall", "F1", "95% interval of F1"]), rows.collect())
}

/// Column headers are the labels if they fit in 60 characters, and otherwise the row numbers.
fn build_confusion_table(metrics: &ClassificationMetrics, label_noun: &str) -> TextTable {
    let is_numbered = metrics.labels.iter().map(|label| label.label.chars().count() + 2).sum::<usize>() > 60;
    let has_abstentions = !metrics.abstention_counts.is_empty();
    let (mut header, mut rows) = (vec![label_noun.to_owned()], Vec::new());
    for (true_label, number) in metrics.labels.iter().zip(1..) {
        header.push(if is_numbered { format!("{number}") } else { true_label.label.clone() });
        let name = if is_numbered { format!("{number:2} {}", true_label.label) } else { true_label.label.clone() };
        let counts = metrics
            .labels
            .iter()
            .map(|predicted_label| metrics.get_confusion_count(&true_label.label, &predicted_label.label));
        let cells = counts
            .chain(has_abstentions.then_some(true_label.abstention_count))
            .map(|song_count| song_count.to_string());
        rows.push([name].into_iter().chain(cells).collect());
    }
    header.extend(has_abstentions.then(|| "none".into()));
    (header, rows)
}

fn build_top_confusions_table(metrics: &ClassificationMetrics, label_noun: &str) -> TextTable {
    let mut cells = Vec::new();
    for true_label in &metrics.labels {
        let errors = metrics.confusion[&true_label.label]
            .iter()
            .filter(|(predicted_label, _)| **predicted_label != true_label.label);
        cells.extend(errors.map(|(predicted_label, &song_count)| (true_label, predicted_label, song_count)));
    }
    cells.sort_by_key(|cell| std::cmp::Reverse(cell.2));
    let rows = cells.into_iter().take(MAX_CONFUSION_ROW_COUNT).map(|(true_label, predicted_label, song_count)| {
        vec![
            true_label.label.clone(),
            predicted_label.clone(),
            song_count.to_string(),
            format_metric(compute_ratio(song_count, metrics.sum_confusion_row(true_label))),
        ]
    });
    (make_header(&[label_noun, "predicted", "count", &format!("fraction of the {label_noun}")]), rows.collect())
}

fn build_calibration_table(metrics: &ClassificationMetrics) -> TextTable {
    let rows = metrics.calibration.bins.iter().map(|bin| {
        let range = format!("{:.1}-{:.1}", bin.range[0], bin.range[1]);
        vec![range, bin.prediction_count.to_string(), format_metric(bin.confidence), format_metric(bin.accuracy)]
    });
    (make_header(&["confidence", "predictions", "mean confidence", "accuracy"]), rows.collect())
}

fn build_coverage_table(metrics: &ClassificationMetrics) -> TextTable {
    let find_nearest = |target: &f64| {
        metrics
            .calibration
            .coverage
            .iter()
            .min_by(|left, right| (left.coverage - target).abs().total_cmp(&(right.coverage - target).abs()))
    };
    let points = REPORTED_COVERAGES.iter().filter_map(find_nearest);
    let mut rows: Vec<Vec<String>> =
        points.map(|point| [point.min_confidence, point.coverage, point.accuracy].map(format_metric).into()).collect();
    rows.dedup();
    (make_header(&["--min-confidence", "coverage", "accuracy"]), rows)
}

fn build_confusion_heat_map(metrics: &ClassificationMetrics, label_noun: &str) -> HtmlFigure {
    let rows: Vec<String> = metrics.labels.iter().map(|label| label.label.clone()).collect();
    let columns: Vec<String> =
        rows.iter().cloned().chain((!metrics.abstention_counts.is_empty()).then(|| "no prediction".into())).collect();
    let value = |row: usize, column: usize| {
        let true_label = &metrics.labels[row];
        compute_ratio(
            rows.get(column).map_or(true_label.abstention_count, |predicted_label| {
                metrics.get_confusion_count(&true_label.label, predicted_label)
            }),
            metrics.sum_confusion_row(true_label),
        )
    };
    let heat_map = HeatMap {
        row_title: &format!("True {label_noun}"),
        column_title: "Prediction",
        rows: &rows,
        columns: &columns,
        get_value: &value,
        format_value: &|fraction| format!("{:.0}%", fraction * 100.0),
        colour_scale: ColourScale::Sequential(1.0),
    };
    HtmlFigure::new(
        "Confusion",
        &format!("Each row shows the distribution of predictions for one true {label_noun}."),
        heat_map.render(),
    )
    .with_full_width()
}
