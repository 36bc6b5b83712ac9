//! The report of `mood evaluate`.

use std::io;

use serde::Serialize;

use crate::dataset::HoldoutGrouping;
use crate::mood::evaluate::MoodEvaluation;
use crate::report;
use crate::report::classification_metrics::{MetricLine, TextTable, format_metric};
use crate::report::html::HtmlPage;
use crate::report::provenance::Provenance;
use crate::report::records::RecordValue;
use crate::report::terminal::{ACCENT_STYLE, WARNING_STYLE, apply_style, format_count};
use crate::report::{RecordSink, classification_metrics};

const COLUMN_NAMES: [&str; 10] = [
    "method",
    "accuracy",
    "macro_f1",
    "baseline",
    "neutral_share",
    "scored",
    "accuracy_low",
    "accuracy_high",
    "macro_f1_low",
    "macro_f1_high",
];

#[derive(Serialize)]
pub struct MoodEvaluationRun {
    #[serde(flatten)]
    pub evaluation: MoodEvaluation,
    /// How the evaluated model was obtained.
    #[serde(rename = "source")]
    pub model_description: String,
}

pub struct MoodEvaluationReport {
    pub dataset_name: String,
    pub runs: Vec<MoodEvaluationRun>,
    pub provenance: Provenance,
}

#[derive(Serialize)]
struct MoodEvaluationJson<'a> {
    #[serde(flatten)]
    run: &'a MoodEvaluationRun,
    provenance: &'a Provenance,
}

impl MoodEvaluationRun {
    fn format_headline(&self) -> String {
        format!(
            "{}, {}: {}",
            self.evaluation.method,
            self.model_description,
            format_count(self.evaluation.scores.summary.sample_count, "song")
        )
    }

    fn format_warning(&self) -> Option<String> {
        let MoodEvaluation { held_out, training_overlap, unseen_metrics, .. } = &self.evaluation;
        let leakage_warning = training_overlap
            .as_ref()
            .map(|overlap| classification_metrics::format_leakage_warning(overlap, unseen_metrics.is_some()));
        leakage_warning.or_else(|| held_out.and_then(HoldoutGrouping::format_leakage_warning))
    }

    fn summarise_unseen(&self) -> Option<MetricLine> {
        self.evaluation
            .unseen_metrics
            .as_ref()
            .map(|metrics| classification_metrics::make_secondary_metric("Unseen songs", metrics))
    }

    fn summarise_neutral(&self) -> Option<(f64, String)> {
        let accuracy_suffix =
            self.evaluation.accuracy_outside_neutral.map(|accuracy| format!("; accuracy on the rest is {accuracy:.3}"));
        Some((
            self.evaluation.neutral_ratio?,
            format!("counted above by the sign of their score{}", accuracy_suffix.unwrap_or_default()),
        ))
    }
}

impl MoodEvaluationReport {
    pub fn render_page(&self) -> String {
        let mut page = HtmlPage::new("Mood accuracy", &self.dataset_name);
        if let Some(table) = self.build_comparison_table() {
            classification_metrics::add_table(&mut page, &table);
        }
        for run in &self.runs {
            page.add_section(&run.format_headline());
            if let Some(warning) = run.format_warning() {
                page.add_callout(&warning);
            }
            classification_metrics::add_summary(&mut page, &run.evaluation.scores);
            if let Some((name, accuracy, description)) = run.summarise_unseen() {
                page.add_paragraph(&format!("{name}: accuracy {accuracy:.3}, {description}."));
            }
            if let Some((ratio, description)) = run.summarise_neutral() {
                page.add_paragraph(&format!("{:.0}% of the songs are neutral, and {description}.", ratio * 100.0));
            }
            classification_metrics::add_details(&mut page, &run.evaluation.scores, "mood");
        }
        classification_metrics::add_table(page.add_section("Provenance"), &self.provenance.build_table());
        page.render()
    }

    /// Returns one row of [`COLUMN_NAMES`] per method.
    fn build_rows(&self) -> Vec<Vec<RecordValue<'static>>> {
        let build_row = |MoodEvaluationRun {
                             evaluation: MoodEvaluation { method, scores, neutral_ratio, .. }, ..
                         }: &MoodEvaluationRun| {
            let metric_values = [
                scores.summary.accuracy,
                scores.summary.macro_f1,
                scores.baseline_accuracy,
                neutral_ratio.unwrap_or(f64::NAN),
            ];
            let metric_values = metric_values.map(|value| RecordValue::Fixed(value, 4));
            [RecordValue::Text(method.as_str())]
                .into_iter()
                .chain(metric_values)
                .chain([scores.summary.sample_count.into()])
                .chain(
                    [scores.summary.accuracy_interval, scores.summary.macro_f1_interval]
                        .into_iter()
                        .flatten()
                        .map(|limit| RecordValue::Fixed(limit, 4)),
                )
                .collect()
        };
        self.runs.iter().map(build_row).collect()
    }

    fn build_comparison_table(&self) -> Option<TextTable> {
        let build_row = |MoodEvaluationRun {
                             evaluation: MoodEvaluation { method, scores, neutral_ratio, .. }, ..
                         }: &MoodEvaluationRun| {
            let metric_values =
                [scores.summary.accuracy, scores.summary.macro_f1, scores.baseline_accuracy].map(format_metric);
            let neutral = neutral_ratio.map(format_metric).unwrap_or_default();
            [method.to_string()].into_iter().chain(metric_values).chain([neutral]).collect()
        };
        let header = classification_metrics::make_header(&["method", "accuracy", "macro-F1", "baseline", "neutral"]);
        (self.runs.len() > 1).then(|| (header, self.runs.iter().map(build_row).collect()))
    }
}

impl report::CommandReport for MoodEvaluationReport {
    fn render_text(&self) -> String {
        let mut sections: Vec<String> = Vec::new();
        for run in &self.runs {
            let mut text =
                apply_style(ACCENT_STYLE, format_args!("{} of {}", run.format_headline(), self.dataset_name)) + "\n";
            text.extend(run.format_warning().map(|warning| apply_style(WARNING_STYLE, warning) + "\n"));
            text += &classification_metrics::render_summary(&run.evaluation.scores);
            let neutral_line =
                run.summarise_neutral().map(|(ratio, description)| ("Neutral share", ratio, description));
            text +=
                &classification_metrics::render_metric_lines(run.summarise_unseen().into_iter().chain(neutral_line));
            sections.push(text + &classification_metrics::render_details(&run.evaluation.scores, "mood"));
        }
        sections.join("\n")
            + &self
                .build_comparison_table()
                .map(|table| classification_metrics::render_titled_table("Methods", &table))
                .unwrap_or_default()
            + &classification_metrics::render_titled_table("Provenance", &self.provenance.build_table())
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_table(&COLUMN_NAMES, self.build_rows())
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.runs
            .iter()
            .try_for_each(|run| sink.write_json_object(&MoodEvaluationJson { run, provenance: &self.provenance }))
    }
}
