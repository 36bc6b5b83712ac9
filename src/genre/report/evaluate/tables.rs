//! The tables that the text and HTML output of `evaluate` share.

use crate::genre::evaluate::{EvaluationRun, FamilyBreakdown, LabelAudit, LearningCurve, Misclassification};
use crate::ml::metrics::SummaryMetrics;
use crate::report::classification_metrics::{TextTable, format_interval, format_metric, make_header};

pub fn build_family_table(breakdown: &FamilyBreakdown) -> TextTable {
    let rows = breakdown.families.iter().map(|family| {
        vec![
            family.family.clone(),
            family.support.to_string(),
            format_metric(family.accuracy),
            format_metric(family.family_accuracy),
        ]
    });
    (make_header(&["family", "support", "genre accuracy", "family accuracy"]), rows.collect())
}

/// Formats a paired difference with its interval, and an asterisk if the interval excludes 0.
fn format_difference(value: f64, [low, high]: [f64; 2]) -> String {
    format!("{value:+.3} ({low:+.3} to {high:+.3}){}", if low > 0.0 || high < 0.0 { "*" } else { "" })
}

pub const COMPARISON_NOTE: &str =
    "Differences are from the best run, with paired 95% intervals; * marks an interval without 0.";

pub fn build_comparison_table(runs: &[&EvaluationRun], accuracy_name: &str) -> TextTable {
    let build_row = |run: &&EvaluationRun| {
        let (summary, difference) = (&run.metrics.summary, run.difference_from_best);
        vec![
            run.configuration.format_method(),
            run.configuration.k.map(|k| k.to_string()).unwrap_or_default(),
            format_metric(summary.any_label_accuracy),
            difference.map_or("best".into(), |difference| {
                format_difference(difference.any_label_accuracy, difference.any_label_accuracy_interval)
            }),
            format_metric(summary.macro_f1),
            difference
                .map(|difference| format_difference(difference.macro_f1, difference.macro_f1_interval))
                .unwrap_or_default(),
        ]
    };
    let header = make_header(&["method", "k", &accuracy_name.to_lowercase(), "difference", "macro-F1", "difference"]);
    (header, runs.iter().map(build_row).collect())
}

/// Returns one row of metrics for each `(key, metrics)` pair.
fn build_summary_table<'a>(
    key_name: &str,
    accuracy_name: &str,
    rows: impl Iterator<Item = (String, &'a SummaryMetrics)>,
) -> TextTable {
    let build_row = |(key, metrics): (String, &SummaryMetrics)| {
        vec![
            key,
            metrics.sample_count.to_string(),
            format_metric(metrics.any_label_accuracy),
            format_interval(metrics.any_label_accuracy_interval),
            format_metric(metrics.macro_f1),
            format_interval(metrics.macro_f1_interval),
        ]
    };
    let header = [key_name, "scored", &accuracy_name.to_lowercase(), "95% interval", "macro-F1", "95% interval"];
    (make_header(&header), rows.map(build_row).collect())
}

/// Returns the titled table of the repetitions if there are several, or else of the folds. A test set has neither.
pub fn build_split_table(run: &EvaluationRun, accuracy_name: &str) -> Option<(&'static str, TextTable)> {
    if let Some(repeat_metrics) = &run.repeat_metrics {
        let rows = repeat_metrics.repeats.iter().zip(1..).map(|(metrics, repeat)| (format!("{repeat}"), metrics));
        let mut table = build_summary_table("repetition", accuracy_name, rows);
        let [accuracy_std, macro_f1_std] =
            [repeat_metrics.any_label_accuracy_std, repeat_metrics.macro_f1_std].map(format_metric);
        table.1.push(make_header(&["standard deviation", "", &accuracy_std, "", &macro_f1_std, ""]));
        return Some(("Each repetition", table));
    }
    let rows =
        run.fold_metrics.iter().map(|fold| (fold.name.clone().unwrap_or_else(|| fold.fold.to_string()), &fold.metrics));
    (run.fold_metrics.len() > 1).then(|| ("Each fold", build_summary_table("fold", accuracy_name, rows)))
}

pub fn build_learning_curve_table(curve: &LearningCurve, accuracy_name: &str) -> TextTable {
    let rows = curve.points.iter().map(|point| (point.training_song_count.to_string(), &point.metrics));
    build_summary_table("training songs", accuracy_name, rows)
}

pub fn build_misclassification_table(misclassifications: &[Misclassification], limit: usize) -> TextTable {
    let build_row = |song: &Misclassification| {
        let credits: Vec<&str> = [&song.artist, &song.title].into_iter().flatten().map(String::as_str).collect();
        // A file name usually contains the title already.
        let id_contains_title = song.title.as_ref().is_none_or(|title| song.id.contains(title));
        let name = if id_contains_title { song.id.clone() } else { format!("{} ({})", credits.join(" - "), song.id) };
        vec![song.label.clone(), song.predicted_label.clone(), format_metric(song.confidence.into()), name]
    };
    (
        make_header(&["label", "predicted", "confidence", "song"]),
        misclassifications.iter().take(limit).map(build_row).collect(),
    )
}

/// Returns the titled tables of label errors and of duplicates. Either may be empty.
pub fn build_label_audit_tables(label_audit: &LabelAudit) -> [(String, TextTable); 2] {
    const MAX_SHOWN_ROWS: usize = 30;
    let format_title = |heading: &str, total: usize| match total {
        0 => format!("{heading}: none"),
        1..=MAX_SHOWN_ROWS => format!("{heading}: {total}"),
        _ => format!("{heading}: the first {MAX_SHOWN_ROWS} of {total} (--format csv lists all)"),
    };
    let clusters = label_audit.duplicates.iter().take(MAX_SHOWN_ROWS).zip(1..);
    let rows = clusters.flat_map(|(cluster, number)| {
        cluster.iter().map(move |song| vec![format!("{number}"), song.label.clone(), song.id.clone()])
    });
    [
        (
            format_title("Likely mislabelled", label_audit.label_errors.len()),
            build_misclassification_table(&label_audit.label_errors, MAX_SHOWN_ROWS),
        ),
        (
            format_title("Sets of duplicates", label_audit.duplicates.len()),
            (make_header(&["set", "label", "song"]), rows.collect()),
        ),
    ]
}
