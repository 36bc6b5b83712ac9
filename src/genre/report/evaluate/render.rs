//! Renders the evaluation as text, as records and as an HTML page.

use std::io;

use super::content::{GenreEvaluationReport, format_learning_curve_verdict};
use super::records::{LABEL_AUDIT_COLUMNS, build_label_audit_rows, build_run_record};
use super::{charts, tables};
use crate::report::classification_metrics::{
    TextTable, add_metric_lines, add_table, build_multi_label_lines, build_per_label_table, render_metric_lines,
    render_titled_table,
};
use crate::report::html::HtmlPage;
use crate::report::terminal::{ACCENT_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, escape_controls};
use crate::report::{CommandReport, RecordSink, classification_metrics};

const MAX_SHOWN_MISCLASSIFICATIONS: usize = 15;
const MAX_CHARTED_LABEL_COUNT: usize = 40;
const MULTI_LABEL_TITLE: &str = "Multi-label prediction: a set of labels for each song";

impl GenreEvaluationReport<'_> {
    /// Returns the titled tables that end the report. Those of the label audit may have no rows.
    fn build_final_tables(&self) -> Vec<(String, TextTable)> {
        let best_run = self.evaluation.get_best_run();
        let families = &best_run.family_breakdown;
        let family_table =
            families.exceeds_genre_accuracy().then(|| ("Each family", tables::build_family_table(families)));
        let metric_tables =
            family_table.into_iter().chain(tables::build_split_table(best_run, self.get_accuracy_name()));
        metric_tables
            .map(|(title, table)| (title.into(), table))
            .chain(self.label_audit.iter().flat_map(tables::build_label_audit_tables))
            .chain([("Provenance".into(), self.provenance.build_table())])
            .collect()
    }

    pub fn render_html(&self) -> String {
        let (evaluation, noun, accuracy_name) = (self.evaluation, self.get_label_noun(), self.get_accuracy_name());
        let best_run = evaluation.get_best_run();
        let mut page = HtmlPage::new(&format!("Evaluation of {noun} prediction"), &self.format_summary());
        for warning in self.build_warnings() {
            page.add_callout(&warning);
        }
        classification_metrics::add_summary(page.add_section(&self.format_headline()), &best_run.metrics);
        for (name, accuracy, remark) in self.build_secondary_metrics() {
            page.add_paragraph(&format!("{name}: {accuracy:.3}, {remark}."));
        }
        if best_run.metrics.labels.len() <= MAX_CHARTED_LABEL_COUNT {
            page.add_figures(vec![charts::build_f1_figure(&best_run.metrics.labels, noun)]);
        }
        if evaluation.runs.len() > 1 {
            self.add_comparison(page.add_section("Comparison on the same songs"));
        }
        if let Some(curve) = &evaluation.learning_curve {
            page.add_section("Learning curve").add_callout(&format_learning_curve_verdict(curve));
            page.add_figures(vec![charts::build_learning_curve_figure(curve, accuracy_name)]);
            add_table(&mut page, &tables::build_learning_curve_table(curve, accuracy_name));
        }
        if let Some(metrics) = &best_run.multi_label {
            add_metric_lines(page.add_section(MULTI_LABEL_TITLE), &build_multi_label_lines(metrics));
            add_table(&mut page, &build_per_label_table(&metrics.labels, noun));
        }
        classification_metrics::add_details(&mut page, &best_run.metrics, noun);
        if !evaluation.misclassifications.is_empty() {
            let table =
                tables::build_misclassification_table(&evaluation.misclassifications, MAX_SHOWN_MISCLASSIFICATIONS);
            add_table(page.add_section("Most confident errors"), &table);
        }
        for (title, table) in self.build_final_tables() {
            page.add_section(&title);
            if !table.1.is_empty() {
                add_table(&mut page, &table);
            }
        }
        page.render()
    }

    fn add_comparison(&self, page: &mut HtmlPage) {
        let (ranking, accuracy_name, mut figures) =
            (self.evaluation.rank_methods(), self.get_accuracy_name(), Vec::new());
        if ranking.len() > 1 {
            figures.extend(charts::build_method_figures(&ranking, accuracy_name));
        }
        if self.evaluation.runs.len() > ranking.len() {
            figures.push(charts::build_k_figure(self.evaluation, accuracy_name));
        }
        page.add_figures(figures);
        if ranking.len() > 1 {
            add_table(page, &tables::build_comparison_table(&ranking, accuracy_name));
            page.add_paragraph(tables::COMPARISON_NOTE);
        }
    }

    fn render_comparison(&self) -> String {
        let (runs, ranking, accuracy_name) =
            (&self.evaluation.runs, self.evaluation.rank_methods(), self.get_accuracy_name());
        let mut text = String::new();
        if runs.len() > ranking.len() {
            let neighbour_runs: Vec<_> = runs.iter().filter(|run| run.configuration.k.is_some()).collect();
            let table = tables::build_comparison_table(&neighbour_runs, accuracy_name);
            text += &render_titled_table(&format!("{accuracy_name} against k"), &table);
        }
        if ranking.len() > 1 {
            let table = tables::build_comparison_table(&ranking, accuracy_name);
            text += &render_titled_table("Methods, ranked on the same songs", &table);
        }
        text.extend((runs.len() > 1).then(|| apply_style(DIM_STYLE, tables::COMPARISON_NOTE) + "\n"));
        text
    }
}

fn render_title(title: &str) -> String {
    format!("\n{}\n", apply_style(ACCENT_STYLE, title))
}

impl CommandReport for GenreEvaluationReport<'_> {
    fn render_text(&self) -> String {
        let best_run = self.evaluation.get_best_run();
        let mut text = format!("{}\n", escape_controls(&self.format_summary()));
        text.extend(self.build_warnings().iter().map(|warning| apply_style(WARNING_STYLE, warning) + "\n"));
        text += &self.render_comparison();
        text += &render_title(&self.format_headline());
        text += &classification_metrics::render_summary(&best_run.metrics);
        text += &render_metric_lines(self.build_secondary_metrics());
        if let Some(metrics) = &best_run.multi_label {
            text += &render_title(MULTI_LABEL_TITLE);
            text += &render_metric_lines(build_multi_label_lines(metrics));
        }
        if let Some(curve) = &self.evaluation.learning_curve {
            text += &render_titled_table(
                "Learning curve",
                &tables::build_learning_curve_table(curve, self.get_accuracy_name()),
            );
            text += &(format_learning_curve_verdict(curve) + "\n");
        }
        text += &classification_metrics::render_details(&best_run.metrics, self.get_label_noun());
        for (title, table) in self.build_final_tables() {
            text += &if table.1.is_empty() { render_title(&title) } else { render_titled_table(&title, &table) };
        }
        text
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        if let Some(label_audit) = &self.label_audit {
            return sink.write_table(&LABEL_AUDIT_COLUMNS, build_label_audit_rows(label_audit));
        }
        let records =
            self.evaluation.runs.iter().map(|run| build_run_record(run, &self.provenance).into_iter().unzip());
        let (names, rows): (Vec<Vec<_>>, Vec<Vec<_>>) = records.unzip();
        sink.write_table(&names[0], rows)
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.iter_json_objects().try_for_each(|object| sink.write_json_object(&object))
    }
}
