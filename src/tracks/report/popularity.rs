//! The report for `tracks popularity`.

use super::formatting::{
    format_integer, format_list, format_p_statement, format_percent, format_significant, format_two_decimals,
};
use super::sections::{AssumptionSummary, describe_effects, describe_violations};
use super::{ReportBuilder, charts};
use crate::report::terminal::format_count;
use crate::tracks::diagnostics::ResidualDiagnostics;
use crate::tracks::linear::LinearFit;
use crate::tracks::popularity::{CorrelationMatrix, PopularityAnalysis};

pub fn build_popularity_report(analysis: &PopularityAnalysis, table_name: &str, with_page: bool) -> ReportBuilder {
    let (response, model) = (&analysis.response, analysis.get_final_model());
    let (fit, assumptions) = (&model.fit, list_assumptions(&model.checks));
    let mut report =
        ReportBuilder::new(&format!("Predictors of {response}"), &format!("Least squares on {table_name}"), with_page);
    report.update_page(|page| {
        page.add_key_metrics(&[
            ("Tracks fitted", format_integer(fit.row_count)),
            ("Predictors kept", format!("{} of {}", fit.predictors.len(), analysis.full.predictors.len())),
            ("R²", format!("{:.3}", fit.r_squared)),
            ("Residual standard error", format_significant(fit.sigma)),
        ])
    });
    report.add_callout(&format!(
        "Across {}, the model explains {} of the variation in {response}, with a residual standard error of {}. {} {}",
        format_count(fit.row_count, "track"),
        format_percent(fit.r_squared),
        format_significant(fit.sigma),
        describe_effects(response, &fit.coefficients),
        describe_violations(&assumptions),
    ));
    report.add_row_counts(&analysis.row_counts);
    add_correlations(&mut report, &analysis.correlation);
    report.add_figures(|| {
        let scatters = charts::plot_scatters(&analysis.selected.sample, &analysis.correlation);
        let heat_map = charts::plot_correlations(&analysis.correlation);
        [if scatters.len() > 7 { heat_map.with_full_width() } else { heat_map }].into_iter().chain(scatters).collect()
    });
    add_predictor_selection(&mut report, analysis);
    report.add_section(if analysis.refit.is_some() {
        "Coefficients, without the influential rows"
    } else {
        "Coefficients"
    });
    let robust_suffix = if fit.robust { " The standard errors are robust (HC3)." } else { "" };
    report
        .add_paragraph(&format!("Each is the change in {response} per unit increase in the predictor.{robust_suffix}"));
    report.add_coefficient_table(&fit.coefficients, "t");
    if let Some(test) = &fit.f_test {
        let (f_statistic, p_value_text) = (format_significant(test.statistic), format_p_statement(test.p_value));
        report.add_paragraph(&format!(
            "Against the intercept-only model: F = {f_statistic} on {} and {} df, {p_value_text}.",
            test.df1,
            format_integer(test.df2)
        ));
        report.add_figures(|| vec![charts::plot_confidence_intervals(&fit.coefficients, response).with_full_width()]);
    }
    report.add_assumptions(&assumptions, fit.row_count);
    report.add_figures(|| charts::plot_diagnostics(model));
    add_recommendations(&mut report, analysis);
    report
}

fn add_correlations(report: &mut ReportBuilder, correlation: &CorrelationMatrix) {
    report.add_section("Correlations");
    let numbers: Vec<String> = (1..correlation.variables.len()).map(|number| number.to_string()).collect();
    let header: Vec<&str> = [""].into_iter().chain(numbers.iter().map(String::as_str)).collect();
    let build_row = |(index, name): (usize, &String)| {
        let cells = correlation.pearson[index][..index].iter().map(|&r| format_two_decimals(r));
        [format!("{} {name}", index + 1)].into_iter().chain(cells).collect()
    };
    report.add_text_table(&header, &Vec::from_iter(correlation.variables.iter().enumerate().map(build_row)));
}

fn add_predictor_selection(report: &mut ReportBuilder, analysis: &PopularityAnalysis) {
    report.add_section("Predictor selection");
    let dropped_predictors =
        analysis.steps.windows(2).filter_map(|pair| Some((pair[0].dropped_predictor.as_ref()?, pair[1].aic)));
    let dropped_predictors: Vec<String> = dropped_predictors.map(|(name, aic)| format!("{name} ({aic:.2})")).collect();
    let initial_aic = analysis.full.aic;
    match (analysis.steps.is_empty(), dropped_predictors.is_empty()) {
        (true, _) => {}
        (_, true) => {
            report.add_paragraph("Backward selection keeps every predictor: dropping any would raise the AIC.")
        }
        _ => report.add_paragraph(&format!(
            "Backward selection lowers the AIC from {initial_aic:.2} by dropping {}.",
            dropped_predictors.join(", then ")
        )),
    }
    report.add_vif_summary(&analysis.vif_removed, analysis.max_vif);
    let build_row = |name: &str, fit: &LinearFit| {
        let [r_squared, adjusted] = [fit.r_squared, fit.adj_r_squared].map(|value| format!("{value:.4}"));
        vec![
            name.into(),
            format_integer(fit.predictors.len()),
            format_integer(fit.row_count),
            r_squared,
            adjusted,
            format!("{:.2}", fit.aic),
        ]
    };
    let mut rows = vec![build_row("full", &analysis.full), build_row("selected", &analysis.selected.fit)];
    rows.extend(analysis.refit.iter().map(|refit| build_row("without influential rows", &refit.fit)));
    report.add_table(&["model", "predictors", "rows", "R²", "adjusted R²", "AIC"], &rows);
    report.add_paragraph(&format!("Kept: {}.", format_list(&analysis.selected.fit.predictors)));
}

fn list_assumptions(checks: &ResidualDiagnostics) -> [AssumptionSummary<'static>; 4] {
    let shape_description = match (checks.skewness, checks.excess_kurtosis) {
        (skewness, kurtosis) if 4.0 * skewness * skewness < kurtosis * kurtosis => {
            if kurtosis > 0.0 {
                "have heavier tails than a normal distribution"
            } else {
                "have lighter tails than a normal distribution"
            }
        }
        (..0.0, _) => "are left-skewed",
        _ => "are right-skewed",
    };
    let normality_message = format!(
        "the residuals {shape_description} (skewness {:.2}, excess kurtosis {:.2}). This affects prediction intervals, \
         but has little effect on the coefficients in a large sample.",
        checks.skewness, checks.excess_kurtosis
    );
    let linearity_message = "a curve fits better than a straight line, so each coefficient is only an average slope.";
    let variance_message =
        "the residual variance depends on the predictors, so ordinary standard errors and p-values are unreliable.";
    [
        AssumptionSummary {
            name: "linearity",
            test_name: "Ramsey's RESET",
            check: checks.linearity,
            failure_message: linearity_message.into(),
        },
        AssumptionSummary {
            name: "equal variance",
            test_name: "Breusch-Pagan",
            check: checks.equal_variance,
            failure_message: variance_message.into(),
        },
        AssumptionSummary::from_independence_test(checks.independence),
        AssumptionSummary {
            name: "normality",
            test_name: "Jarque-Bera",
            check: Some(checks.normality),
            failure_message: normality_message,
        },
    ]
}

fn add_recommendations(report: &mut ReportBuilder, analysis: &PopularityAnalysis) {
    report.add_section("Influential rows and recommendations");
    let (model, influential) = (analysis.get_final_model(), &analysis.influential);
    let (rows, max_distance) =
        (format_count(influential.rows.len(), "row"), format_significant(influential.max_distance));
    let refit_suffix = if analysis.refit.is_some() {
        " They were excluded from the final fit. Its R² and AIC are optimistic, because the largest residuals were removed."
    } else {
        ""
    };
    report.add_paragraph(&format!(
        "Cook's distance is above 4/n in {rows}; the largest is {max_distance}.{refit_suffix}"
    ));
    let [is_non_linear, has_unequal_variance, _, is_non_normal] =
        list_assumptions(&model.checks).map(|assumption| assumption.is_violated());
    let mut suggestions: Vec<[String; 2]> = Vec::new();
    if has_unequal_variance && !model.fit.robust {
        suggestions.push(["--robust".into(), "standard errors that allow for unequal variance".into()]);
    }
    if let Some(transform) = analysis.suggested_transform {
        let flag = format!("--transform {}={transform}", analysis.response);
        suggestions.push([flag, "residuals that are much closer to normal".into()]);
    } else if is_non_linear || is_non_normal {
        suggestions.push([
            "--transform COLUMN=KIND".into(),
            "log, log1p, sqrt or square of the response or a predictor".into(),
        ]);
    }
    if analysis.refit.is_none() && !influential.rows.is_empty() {
        suggestions
            .push(["--drop-influential".into(), "a refit that shows whether the results depend on those rows".into()]);
    }
    if !suggestions.is_empty() {
        report.add_table(&["try", "for"], &Vec::from_iter(suggestions.into_iter().map(Vec::from)));
    }
}
