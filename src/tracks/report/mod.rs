//! Reports for the `tracks` commands. One builder produces both the text report and the HTML page with charts.

mod charts;
mod explicit;
mod formatting;
mod popularity;
mod sections;

use std::io;

use serde::Serialize;

use super::equation::CoefficientEstimate;
use crate::report::html::{HtmlFigure, HtmlPage};
use crate::report::records::RecordValue;
use crate::report::terminal::{ACCENT_STYLE, BOLD_STYLE, apply_style, escape_controls};
use crate::report::{CommandReport, RecordSink, terminal};
pub use explicit::build_explicit_report;
pub use popularity::build_popularity_report;

const TEXT_WIDTH: usize = 100;

/// An analysis with its rendered text. Table formats output its coefficients.
pub struct RegressionReport<'a, T> {
    pub text: String,
    pub analysis: &'a T,
    pub coefficients: &'a [CoefficientEstimate],
}

impl<T: Serialize> CommandReport for RegressionReport<'_, T> {
    fn render_text(&self) -> String {
        self.text.clone()
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let rows = self.coefficients.iter().map(|coefficient| {
            let statistics = [
                coefficient.estimate,
                coefficient.standard_error,
                coefficient.statistic,
                coefficient.p_value,
                coefficient.ci_low,
                coefficient.ci_high,
            ]
            .map(RecordValue::Number);
            [
                &[RecordValue::Text(&coefficient.name)],
                &statistics[..],
                &[coefficient.vif.map_or(RecordValue::Null, RecordValue::Number)],
            ]
            .concat()
        });
        sink.write_table(&["name", "estimate", "se", "statistic", "p", "ci_low", "ci_high", "vif"], rows)
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_json_object(self.analysis)
    }
}

/// Builds the text report and, if requested, the HTML page.
pub struct ReportBuilder {
    pub text: String,
    pub page: Option<HtmlPage>,
}

impl ReportBuilder {
    fn new(title: &str, subtitle: &str, with_page: bool) -> Self {
        let text = format!("{}\n{}\n", apply_style(BOLD_STYLE, title), escape_controls(subtitle));
        Self { text, page: with_page.then(|| HtmlPage::new(title, subtitle)) }
    }

    fn update_page(&mut self, update: impl FnOnce(&mut HtmlPage) -> &mut HtmlPage) {
        self.page.as_mut().map(update);
    }

    fn add_section(&mut self, heading: &str) {
        self.text += &format!("\n{}\n{}", apply_style(ACCENT_STYLE, heading), "-".repeat(heading.chars().count()));
        self.update_page(|page| page.add_section(heading));
    }

    fn add_paragraph(&mut self, text: &str) {
        self.append_wrapped(text);
        self.update_page(|page| page.add_paragraph(text));
    }

    fn add_callout(&mut self, text: &str) {
        self.append_wrapped(text);
        self.update_page(|page| page.add_callout(text));
    }

    fn add_table(&mut self, header: &[&str], rows: &[Vec<String>]) {
        self.add_text_table(header, rows);
        self.update_page(|page| page.add_table(header, rows));
    }

    /// Adds a table to the text report only, for data that the page shows as a chart.
    fn add_text_table(&mut self, header: &[&str], rows: &[Vec<String>]) {
        self.text.push('\n');
        self.text.extend(terminal::render_table(header, rows).lines().map(|line| format!("  {line}\n")));
    }

    /// Adds figures to the page. `build_figures` is not called if there is no page.
    fn add_figures(&mut self, build_figures: impl FnOnce() -> Vec<HtmlFigure>) {
        self.update_page(|page| page.add_figures(build_figures()));
    }

    fn append_wrapped(&mut self, text: &str) {
        let mut line_length = TEXT_WIDTH;
        for word in escape_controls(text).split(' ') {
            let length = word.chars().count();
            let fits_on_line = line_length + 1 + length <= TEXT_WIDTH;
            self.text.push(if fits_on_line { ' ' } else { '\n' });
            self.text += word;
            line_length = if fits_on_line { line_length + 1 + length } else { length };
        }
        self.text.push('\n');
    }
}
