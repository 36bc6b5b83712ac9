//! Compares every statistic that both lyricknn and the R reference report for the Spotify sample.

use std::fs;

use serde_json::{Value, json};

use super::{assert_json_includes, run_tracks_json};
use crate::common::get_shared_path;

fn load_reference_inputs() -> (String, Value) {
    let read_file = |name: &str| fs::read_to_string(get_shared_path(&format!("data/tracks/{name}"))).unwrap();
    (read_file("tracks_small.csv"), serde_json::from_str(&read_file("reference.json")).unwrap())
}

fn select_fields(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| (name, object.get(name).expect(name).clone())).collect()
}

fn convert_coefficients(model: &Value, statistic: &str, vif: &str) -> Value {
    let convert_coefficient = |(name, reference): (&String, &Value)| {
        let mut converted = select_fields(reference, "estimate se p ci_low ci_high");
        (converted["name"], converted["statistic"]) = (name.to_lowercase().into(), reference[statistic].clone());
        converted["vif"] = model[vif][name].clone();
        converted
    };
    model["coefficients"].as_object().unwrap().iter().map(convert_coefficient).collect()
}

fn convert_linear_fit(reference: &Value, with_checks: bool) -> Value {
    let mut converted =
        select_fields(reference, "n predictors rss sigma df_residual r_squared adj_r_squared f log_likelihood aic");
    converted["coefficients"] = convert_coefficients(reference, "t", "vif");
    if with_checks {
        let durbin_watson = &reference["durbin_watson"];
        let independence =
            json!({"statistic": durbin_watson["statistic"], "p": durbin_watson["p_greater_normal_approx"]});
        converted["checks"] = json!({"equal_variance": select_fields(&reference["breusch_pagan"], "statistic p"), "independence": independence});
    }
    converted
}

#[test]
#[ignore = "needs ../shared"]
fn popularity_matches_r() {
    let (table, reference) = load_reference_inputs();
    let to_number = |value: &Value| value.as_f64().unwrap();
    let convert_step = |reference_step: &Value| {
        let aic_offset = to_number(&reference_step["aic"]) - to_number(&reference_step["extract_aic"]);
        let mut converted = select_fields(reference_step, "predictors aic drops");
        let candidates = reference_step["extract_aic_if_dropped"].as_object().unwrap().values();
        converted["aic_if_dropped"] = candidates.map(|aic| to_number(aic) + aic_offset).collect();
        converted
    };
    let mut rows = select_fields(&reference["rows"], "read kept kept_by_year");
    rows["dropped"] = json!([
        {"reason": "year outside 2010-2019", "rows": to_number(&reference["rows"]["read"]) - to_number(&reference["rows"]["in_2010_2019"])},
        {"reason": "speechiness above 0.66", "rows": reference["rows"]["of_those_speechiness_above_0.66"]},
        {"reason": "tempo not above 0", "rows": reference["rows"]["of_those_tempo_zero"]},
    ]);
    let steps: Value = reference["linear"]["step"].as_array().unwrap().iter().map(convert_step).collect();
    let full = convert_linear_fit(&reference["linear"]["full"], false);
    let expected = json!({"rows": rows, "correlation": reference["correlation"], "full": full, "steps": steps});
    assert_json_includes(&run_tracks_json("popularity", &table, ""), &expected, 1e-6);

    for (model, flags) in [("selected", "--drop-influential"), ("full", "--drop-influential --no-selection")] {
        let (reference, cooks_distances) = (&reference["linear"][model], &reference["linear"][model]["cooks"]);
        let expected = json!({
            "selected": convert_linear_fit(reference, true),
            "influential": {"threshold": cooks_distances["threshold"], "max": cooks_distances["max"], "rows": cooks_distances["rows_above"]},
            "refit": convert_linear_fit(&reference["refit_without_influential"], true),
        });
        assert_json_includes(&run_tracks_json("popularity", &table, flags), &expected, 1e-6);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn explicit_matches_r() {
    let (table, reference) = load_reference_inputs();
    let (actual, reference) = (run_tracks_json("explicit", &table, ""), &reference["logistic"]);
    assert_json_includes(
        &actual,
        &select_fields(reference, "null_deviance residual_deviance df_residual deviance_test aic"),
        1e-6,
    );
    let test =
        select_fields(&reference["test"], "threshold confusion accuracy majority_accuracy sensitivity specificity auc");
    assert_json_includes(&actual, &test, 1e-6);
    for period in ["train", "test"] {
        assert_json_includes(
            &actual[period],
            &json!({"n": reference[period]["n"], "positive": reference[period]["explicit"]}),
            0.0,
        );
    }
    // R stops one iteration before convergence, so values derived from its standard errors need a larger tolerance.
    let converged = reference["se_fully_converged"].as_object().unwrap().values();
    for (index, (expected, standard_error)) in
        convert_coefficients(reference, "z", "vif_unweighted").as_array().unwrap().iter().zip(converged).enumerate()
    {
        let actual = &actual["coefficients"][index];
        assert_json_includes(actual, &select_fields(expected, "name estimate vif"), 1e-6);
        assert_json_includes(&actual["se"], standard_error, 1e-6);
        assert_json_includes(actual, &select_fields(expected, "statistic ci_low ci_high"), 1e-4);
        assert_json_includes(actual, &select_fields(expected, "p"), 2e-3);
    }
}
