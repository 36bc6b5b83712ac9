//! The report for `tracks explicit`.

use std::cmp::Ordering;

use super::formatting::{format_integer, format_p_statement, format_percent, format_significant};
use super::sections::{AssumptionSummary, describe_effects, describe_violations};
use super::{ReportBuilder, charts};
use crate::report::terminal::format_count;
use crate::tracks::diagnostics::SIGNIFICANCE_LEVEL;
use crate::tracks::explicit::{ExplicitAnalysis, ExplicitModel, OddsRatio, PeriodSummary};

pub fn build_explicit_report(analysis: &ExplicitAnalysis, table_name: &str, with_page: bool) -> ReportBuilder {
    let ExplicitAnalysis { model, test, performance: metrics, .. } = analysis;
    let (response, assumptions) = (&model.response, list_assumptions(model));
    let subtitle = format!("Logistic regression on {table_name}");
    let mut report = ReportBuilder::new(&format!("Which tracks are {response}"), &subtitle, with_page);
    let [accuracy, baseline] = [metrics.accuracy, metrics.majority_accuracy].map(format_percent);
    report.update_page(|page| {
        page.add_key_metrics(&[
            ("Tracks tested", format_integer(test.row_count)),
            ("Accuracy", accuracy.clone()),
            ("Majority baseline", baseline.clone()),
            ("AUC", format!("{:.3}", metrics.auc)),
        ])
    });
    let comparison = match metrics.accuracy.total_cmp(&metrics.majority_accuracy) {
        Ordering::Less => "is more accurate",
        Ordering::Equal => "is equally accurate",
        Ordering::Greater => "is less accurate",
    };
    report.add_callout(&format!(
        "Tested on {} from {}, the model's accuracy is {accuracy}. Always predicting \"{}{response}\" {comparison}, at \
         {baseline}. The AUC is {:.3}, where 0.5 is random and 1 a perfect ranking. {} {}",
        format_count(test.row_count, "track"),
        test.years,
        if 2 * test.positive_count > test.row_count { "" } else { "not " },
        metrics.auc,
        describe_effects(&format!("the probability of being {response}"), &model.coefficients),
        describe_violations(&assumptions),
    ));
    report.add_row_counts(&analysis.row_counts);
    let describe_period = |period: &PeriodSummary| {
        format!(
            "{} from {} ({} {response})",
            format_count(period.row_count, "track"),
            period.years,
            format_integer(period.positive_count)
        )
    };
    report.add_paragraph(&format!(
        "Fitted on {}, and tested on {}.",
        describe_period(&model.train),
        describe_period(test)
    ));
    add_coefficient_sections(&mut report, model);
    report.add_assumptions(&assumptions, model.train.row_count);
    report.add_figures(|| vec![charts::plot_binned_residuals(&model.binned_residuals).with_full_width()]);
    if !model.suggested_transforms.is_empty() {
        let transforms = model.suggested_transforms.join(",");
        report.add_callout(&format!("Transformed predictors fit better. Try: --transform {transforms}"));
    } else if !model.binned_residuals.check.passes {
        report.add_callout("No further --transform of a predictor (log, log1p, sqrt, square) fits significantly better: try other --predictors.");
    }
    add_test_results(&mut report, analysis);
    report
}

fn add_coefficient_sections(report: &mut ReportBuilder, model: &ExplicitModel) {
    report.add_section("Coefficients");
    report.add_paragraph("Each is the change in log odds per unit increase in the predictor.");
    report.add_coefficient_table(&model.coefficients, "z");
    report.add_vif_summary(&model.vif_removed, model.max_vif);
    let test = &model.deviance_test;
    report.add_paragraph(&format!(
        "The model {} one with no predictors: the deviance falls from {:.2} to {:.2} (χ² = {:.2} on {} df, {}).",
        if test.p_value < SIGNIFICANCE_LEVEL { "fits better than" } else { "does not fit significantly better than" },
        model.null_deviance,
        model.residual_deviance,
        test.statistic,
        test.df,
        format_p_statement(test.p_value),
    ));
    report.add_section("Odds ratios");
    report.add_paragraph("Each ratio multiplies the odds per increase of one unit or one standard deviation (SD).");
    let build_row = |ratio: &OddsRatio| {
        [ratio.name.clone()]
            .into_iter()
            .chain(ratio.per_unit.into_iter().chain(ratio.per_sd).map(format_significant))
            .collect()
    };
    let header = ["", "per unit", "95% from", "to", "per SD", "95% from", "to"];
    report.add_table(&header, &Vec::from_iter(model.odds_ratios.iter().map(build_row)));
    report.add_figures(|| vec![charts::plot_confidence_intervals(&model.coefficients, "log odds").with_full_width()]);
}

fn list_assumptions(model: &ExplicitModel) -> [AssumptionSummary<'static>; 2] {
    let binned = &model.binned_residuals;
    let failure_message = format!(
        "{} of {} bins of residuals lie outside their 95% band, so the probabilities are miscalibrated in some ranges.",
        binned.outlier_count,
        binned.bins.len()
    );
    [
        AssumptionSummary {
            name: "linearity",
            test_name: "fraction of binned residuals outside the band",
            check: Some(binned.check),
            failure_message,
        },
        AssumptionSummary::from_independence_test(Some(model.independence)),
    ]
}

fn add_test_results(report: &mut ReportBuilder, analysis: &ExplicitAnalysis) {
    let (response, metrics) = (&analysis.model.response, &analysis.performance);
    let (confusion, negative_label) = (&metrics.confusion, format!("not {response}"));
    report.add_section(&format!("Test on {}", analysis.test.years));
    report.add_paragraph(&format!(
        "A track is predicted as {response} when its probability is above {}.",
        metrics.threshold
    ));
    report.add_table(
        &["", &format!("predicted {negative_label}"), &format!("predicted {response}"), "recall"],
        &[
            vec![
                negative_label,
                format_integer(confusion.true_negatives),
                format_integer(confusion.false_positives),
                format_percent(metrics.specificity),
            ],
            vec![
                response.clone(),
                format_integer(confusion.false_negatives),
                format_integer(confusion.true_positives),
                format_percent(metrics.sensitivity),
            ],
        ],
    );
    let threshold_hint = if metrics.sensitivity < 0.5 && metrics.auc > 0.5 {
        format!(
            " Most {response} tracks are false negatives: a lower --threshold raises recall, with more false positives."
        )
    } else {
        String::new()
    };
    report.add_paragraph(&format!(
        "Accuracy {:.3}, majority baseline {:.3}, AUC {:.3}.{threshold_hint}",
        metrics.accuracy, metrics.majority_accuracy, metrics.auc
    ));
    let false_positive_rates = [0.05, 0.1, 0.2, 0.3, 0.5, 0.75];
    let get_true_positive_rate =
        |max_rate: f64| metrics.roc.iter().rfind(|point| point.0 <= max_rate).map_or(0.0, |point| point.1);
    let build_row = |name: &str, rates: [f64; 6]| {
        Vec::from_iter([name.to_owned()].into_iter().chain(rates.map(|rate| format!("{:.0}%", rate * 100.0))))
    };
    let header = build_row("ROC curve: false positive rate", false_positive_rates);
    report.add_text_table(
        &Vec::from_iter(header.iter().map(String::as_str)),
        &[build_row(&format!("true positive rate ({response})"), false_positive_rates.map(get_true_positive_rate))],
    );
    report.add_figures(|| vec![charts::plot_roc_curve(metrics)]);
}
