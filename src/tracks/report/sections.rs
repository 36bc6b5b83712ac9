//! The summary sentences and the sections that both track reports contain.

use super::ReportBuilder;
use super::formatting::{format_integer, format_list, format_p_value, format_significant};
use crate::report::terminal::format_count;
use crate::tracks::diagnostics::{AssumptionTest, SIGNIFICANCE_LEVEL};
use crate::tracks::equation::CoefficientEstimate;
use crate::tracks::moments::RemovedPredictor;
use crate::tracks::read::RowCounts;

/// At or above this row count, the report warns that the tests detect negligible deviations.
const MIN_LARGE_SAMPLE_ROWS: usize = 10_000;

/// Returns a sentence that lists the predictors with significant positive and negative effects on `subject`, largest
/// effect first.
pub fn describe_effects(subject: &str, coefficients: &[CoefficientEstimate]) -> String {
    let get_effect_size = |slope: &CoefficientEstimate| slope.estimate.abs() * slope.std_dev.unwrap_or(0.0);
    let mut significant: Vec<_> = coefficients[1..].iter().filter(|slope| slope.p_value < SIGNIFICANCE_LEVEL).collect();
    significant.sort_by(|left, right| get_effect_size(right).total_cmp(&get_effect_size(left)));
    let build_phrase = |(verb, is_positive): (&str, bool)| {
        let names: Vec<_> =
            significant.iter().filter(|slope| (slope.estimate > 0.0) == is_positive).map(|slope| &slope.name).collect();
        (!names.is_empty()).then(|| format!("{verb} with {}", format_list(&names)))
    };
    let phrases: Vec<String> = [("rises", true), ("falls", false)].into_iter().filter_map(build_phrase).collect();
    if phrases.is_empty() {
        return "No single predictor has a significant effect.".into();
    }
    format!("Other things being equal, {subject} {}.", phrases.join(", and "))
}

/// A model assumption, its test result, and the message shown if the test fails.
pub struct AssumptionSummary<'a> {
    pub name: &'a str,
    pub test_name: &'a str,
    pub check: Option<AssumptionTest>,
    pub failure_message: String,
}

impl AssumptionSummary<'_> {
    pub fn from_independence_test(check: Option<AssumptionTest>) -> Self {
        let relation = if check.is_some_and(|check| check.p_value > 0.5) { "opposite" } else { "similar" };
        let failure_message = format!(
            "adjacent rows have {relation} residuals, as when a table is sorted or lists whole albums. \
             If the tracks are related, the confidence intervals are unreliable."
        );
        Self { name: "independence", test_name: "Durbin-Watson", check, failure_message }
    }

    pub fn is_violated(&self) -> bool {
        self.check.is_some_and(|check| !check.passes)
    }
}

/// Returns one sentence that lists the violated assumptions.
pub fn describe_violations(assumptions: &[AssumptionSummary]) -> String {
    let failed: Vec<&str> =
        assumptions.iter().filter(|assumption| assumption.is_violated()).map(|assumption| assumption.name).collect();
    match failed.len() {
        0 => "No check of the model's assumptions fails.".into(),
        1 => format!("The check of {} fails.", failed[0]),
        _ => format!("The checks of {} fail.", format_list(&failed)),
    }
}

impl ReportBuilder {
    pub(super) fn add_row_counts(&mut self, row_counts: &RowCounts) {
        self.add_section("Rows");
        let mut rows = vec![vec!["read".into(), format_integer(row_counts.read_count)]];
        rows.extend(
            row_counts
                .dropped
                .iter()
                .map(|dropped| vec![format!("dropped: {}", dropped.reason), format_integer(dropped.row_count)]),
        );
        rows.push(vec!["kept".into(), format_integer(row_counts.kept_count)]);
        self.add_table(&["", "rows"], &rows);
    }

    pub(super) fn add_vif_summary(&mut self, removed: &[RemovedPredictor], max_vif: f64) {
        let removed: Vec<String> = removed
            .iter()
            .map(|removed_predictor| format!("{} (VIF {:.2})", removed_predictor.predictor, removed_predictor.vif))
            .collect();
        self.add_paragraph(&if removed.is_empty() {
            format!(
                "No predictor is strongly collinear with the others: every variance inflation factor (VIF) is below {max_vif}."
            )
        } else {
            let removed = removed.join(", then ");
            format!("Removed for collinearity, with a variance inflation factor of {max_vif} or more: {removed}.")
        });
    }

    /// `statistic_name` is `t` or `z`.
    pub(super) fn add_coefficient_table(&mut self, coefficients: &[CoefficientEstimate], statistic_name: &str) {
        let build_row = |coefficient: &CoefficientEstimate| {
            let [estimate, standard_error, low, high] =
                [coefficient.estimate, coefficient.standard_error, coefficient.ci_low, coefficient.ci_high]
                    .map(format_significant);
            let vif = coefficient.vif.map_or_default(|vif| format!("{vif:.2}"));
            vec![
                coefficient.name.clone(),
                estimate,
                standard_error,
                format!("{:.2}", coefficient.statistic),
                format_p_value(coefficient.p_value),
                low,
                high,
                vif,
            ]
        };
        let header = ["", "estimate", "std. error", statistic_name, "p", "95% from", "to", "VIF"];
        self.add_table(&header, &Vec::from_iter(coefficients.iter().map(build_row)));
    }

    pub(super) fn add_assumptions(&mut self, assumptions: &[AssumptionSummary], row_count: usize) {
        self.add_section("Assumptions");
        let build_row = |assumption: &AssumptionSummary| {
            let (result, statistic, p_value) =
                assumption.check.map_or(("cannot be tested", String::new(), String::new()), |check| {
                    (
                        if check.passes { "holds" } else { "FAILS" },
                        format_significant(check.statistic),
                        format_p_value(check.p_value),
                    )
                });
            vec![assumption.name.into(), result.into(), assumption.test_name.into(), statistic, p_value]
        };
        self.add_table(&["", "result", "test", "statistic", "p"], &Vec::from_iter(assumptions.iter().map(build_row)));
        for assumption in assumptions.iter().filter(|assumption| assumption.is_violated()) {
            self.add_paragraph(&format!(
                "{}{} fails: {}",
                assumption.name[..1].to_uppercase(),
                &assumption.name[1..],
                assumption.failure_message
            ));
        }
        if row_count >= MIN_LARGE_SAMPLE_ROWS && assumptions.iter().any(AssumptionSummary::is_violated) {
            let row_count = format_count(row_count, "row");
            self.add_paragraph(&format!(
                "With {row_count} even a small deviation fails a test: assess its size from the charts in the HTML report."
            ));
        }
    }
}
