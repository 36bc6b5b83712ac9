//! The CSV and TSV records of `evaluate`.

use crate::genre::evaluate::{EvaluationRun, LabelAudit, Misclassification};
use crate::report::provenance::Provenance;
use crate::report::records::RecordValue;

pub const LABEL_AUDIT_COLUMNS: [&str; 6] = ["id", "label", "problem", "answer", "confidence", "duplicate_of"];

/// Returns the name and value of each column of `run`.
pub fn build_run_record<'a>(run: &EvaluationRun, provenance: &'a Provenance) -> Vec<(&'static str, RecordValue<'a>)> {
    let (metrics, summary, multi_label) = (&run.metrics, &run.metrics.summary, run.multi_label.as_ref());
    let to_cell = |value: f64| RecordValue::Fixed(value, 4);
    let to_optional_cell = |value: Option<f64>| RecordValue::from(value.map(to_cell));
    vec![
        ("method", RecordValue::Text(run.configuration.method.into())),
        ("k", run.configuration.k.into()),
        ("accuracy", to_cell(summary.accuracy)),
        ("macro_f1", to_cell(summary.macro_f1)),
        ("accuracy_low", to_cell(summary.accuracy_interval[0])),
        ("accuracy_high", to_cell(summary.accuracy_interval[1])),
        ("baseline", to_cell(metrics.baseline_accuracy)),
        ("top3_accuracy", to_cell(metrics.top3_accuracy)),
        ("calibration_error", to_cell(metrics.calibration.expected_error)),
        ("scored", summary.sample_count.into()),
        ("unanswered", metrics.abstention_counts.values().sum::<usize>().into()),
        ("helped_accuracy", to_optional_cell(run.metrics_with_leakage.map(|metrics| metrics.accuracy))),
        ("unseen_accuracy", to_optional_cell(run.unseen_metrics.map(|metrics| metrics.accuracy))),
        ("against_best", to_optional_cell(run.difference_from_best.map(|difference| difference.accuracy))),
        ("family_accuracy", to_optional_cell(run.family_breakdown.family_accuracy)),
        ("variant", run.configuration.variant.map(<&str>::from).into()),
        ("macro_f1_low", to_cell(summary.macro_f1_interval[0])),
        ("macro_f1_high", to_cell(summary.macro_f1_interval[1])),
        ("any_label_accuracy", to_cell(summary.any_label_accuracy)),
        ("accuracy_std", to_optional_cell(run.repeat_metrics.as_ref().map(|repeats| repeats.accuracy_std))),
        ("macro_f1_std", to_optional_cell(run.repeat_metrics.as_ref().map(|repeats| repeats.macro_f1_std))),
        ("multi_label_micro_f1", to_optional_cell(multi_label.map(|metrics| metrics.micro_f1))),
        ("multi_label_macro_f1", to_optional_cell(multi_label.map(|metrics| metrics.macro_f1))),
        ("multi_label_sample_f1", to_optional_cell(multi_label.map(|metrics| metrics.sample_f1))),
        ("hamming_loss", to_optional_cell(multi_label.map(|metrics| metrics.hamming_loss))),
        ("ranking_average_precision", to_optional_cell(multi_label.map(|metrics| metrics.ranking_average_precision))),
        ("version", provenance.version.into()),
        ("data_sha256", provenance.data_sha256.as_deref().into()),
        ("test_data_sha256", provenance.test_data_sha256.as_deref().into()),
    ]
}

/// Returns rows in the order of [`LABEL_AUDIT_COLUMNS`].
pub fn build_label_audit_rows(label_audit: &LabelAudit) -> Vec<Vec<RecordValue<'_>>> {
    let mut rows = Vec::new();
    for Misclassification { id, label, predicted_label, confidence, .. } in &label_audit.label_errors {
        let texts = [id, label, "label", predicted_label].map(RecordValue::Text);
        rows.push([&texts[..], &[RecordValue::Fixed((*confidence).into(), 3), RecordValue::Null]].concat());
    }
    for cluster in &label_audit.duplicates {
        for song in &cluster[1..] {
            let texts = [&song.id, &song.label, "duplicate"].map(RecordValue::Text);
            rows.push(
                [&texts[..], &[RecordValue::Null, RecordValue::Null, RecordValue::Text(&cluster[0].id)]].concat(),
            );
        }
    }
    rows
}
