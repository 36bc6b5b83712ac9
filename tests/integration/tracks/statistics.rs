//! Regression statistics. The fixtures are the output of benches/tracks_peer.py (statsmodels) for examples/tracks.csv.

use serde_json::json;

use super::{
    MODEL_FLAGS, assert_json_includes, generate_table, read_example_table, run_tracks, run_tracks_json, run_tracks_text,
};

#[test]
fn statistics_match_statsmodels() {
    let correction_flags = "--transform popularity=sqrt --robust --drop-influential";
    for (subcommand, flags, fixture) in [
        ("popularity", "", include_str!("../../fixtures/reference/tracks-popularity.json")),
        ("popularity", correction_flags, include_str!("../../fixtures/reference/tracks-remedies.json")),
        ("explicit", "", include_str!("../../fixtures/reference/tracks-explicit.json")),
    ] {
        assert_json_includes(
            &run_tracks_json(subcommand, &read_example_table(), flags),
            &serde_json::from_str(fixture).unwrap(),
            1e-7,
        );
    }
}

#[test]
fn predictor_with_highest_vif_is_removed() {
    // c is approximately a + b, so it has the highest VIF.
    let numeric_table = generate_table(400, |_, [a, b, c, noise]| [a, b, a + b + c / 5.0, a + b + c + noise]);
    let fit = run_tracks_json("popularity", &numeric_table, &format!("{MODEL_FLAGS} --no-selection"));
    let max_vif = &fit["full"]["coefficients"][3]["vif"];
    let expected = json!({"vif_removed": [{"predictor": "c", "vif": max_vif}], "selected": {"predictors": ["a", "b"]}});
    assert_json_includes(&fit, &expected, 1e-9);
    assert_eq!(
        run_tracks_json("popularity", &numeric_table, &format!("{MODEL_FLAGS} --no-selection --max-vif 1000"))["vif_removed"],
        json!([])
    );

    let binary_table = generate_table(400, |_, [a, b, c, noise]| [a, b, a + b + c / 5.0, f64::from(noise < a)]);
    assert_eq!(run_tracks_json("explicit", &binary_table, MODEL_FLAGS)["predictors"], json!(["a", "b"]));
}

#[test]
fn each_diagnostic_detects_only_its_violation() {
    let get_failed_checks = |build_row: fn(usize, [f64; 4]) -> [f64; 4]| {
        let checks = run_tracks_json("popularity", &generate_table(600, build_row), "--response y --predictors a")["selected"]["checks"].take();
        let names = ["linearity", "equal_variance", "independence", "normality"];
        Vec::from_iter(names.into_iter().filter(|&name| checks[name]["p"].as_f64().unwrap() < 1e-4))
    };
    fn sample_normal(u: f64, v: f64) -> f64 {
        (-2.0 * u.ln()).sqrt() * (std::f64::consts::TAU * v).cos()
    }
    assert_eq!(get_failed_checks(|_, [a, b, c, _]| [a, b, c, 3.0 * a + sample_normal(b, c)]), [""; 0]);
    assert_eq!(get_failed_checks(|_, [a, b, c, _]| [a, b, c, 6.0 * a * a + sample_normal(b, c)]), ["linearity"]);
    assert_eq!(
        get_failed_checks(|_, [a, b, c, _]| [a, b, c, 3.0 * a + (1.0 + a) * sample_normal(b, c)]),
        ["equal_variance"]
    );
    assert_eq!(
        get_failed_checks(|index, [a, b, c, _]| [a, b, c, 3.0 * a + index as f64 / 200.0 + sample_normal(b, c)]),
        ["independence"]
    );
    assert_eq!(get_failed_checks(|_, [a, b, c, _]| [a, b, c, 3.0 * a - b.ln()]), ["normality"]);
}

#[test]
fn backward_selection_can_remove_all_predictors() {
    let uncorrelated_table = generate_table(40, |index, [_, b, c, _]| [(index % 2) as f64, b, c, (index / 2) as f64]);
    let flags = "--response y --predictors a --robust --drop-influential --html page.html";
    let expected =
        json!({"predictors": [], "f": null, "coefficients": [{"estimate": 9.5}], "checks": {"linearity": null}});
    assert_json_includes(&run_tracks_json("popularity", &uncorrelated_table, flags)["selected"], &expected, 1e-12);
    assert!(run_tracks_text("popularity", &uncorrelated_table, flags).contains("Kept: none."));
}

#[test]
fn suggested_transforms_match_generating_model() {
    let numeric_table = generate_table(500, |_, [a, b, c, noise]| [a, b, c, (2.0 * a + b + c + noise).exp()]);
    assert!(run_tracks_text("popularity", &numeric_table, MODEL_FLAGS).contains("--transform y=log"));

    let binary_table = generate_table(8000, |_, [a, b, c, noise]| {
        [(8.0 * a).exp(), b, c, f64::from(noise < 1.0 / (1.0 + (4.0 - 8.0 * a).exp()))]
    });
    assert!(run_tracks_text("explicit", &binary_table, MODEL_FLAGS).contains("Try: --transform a=log"));
    let transformed_fit = run_tracks_json("explicit", &binary_table, &format!("{MODEL_FLAGS} --transform a=log"));
    assert_eq!(transformed_fit["binned_residuals"]["check"]["passes"], true);
}

#[test]
fn contingency_table_gives_exact_odds_ratio_and_tied_auc() {
    // In each year, a = 1 has odds of 3 to 1 and a = 0 of 1 to 3.
    let binary_table = generate_table(80, |index, _| {
        [f64::from(index >= 40), 0.0, 0.0, f64::from((index / 10 % 4 == 0) != (index >= 40))]
    });
    let expected = json!({"auc": 0.75, "accuracy": 0.75, "confusion": {"tn": 6, "fp": 2, "fn": 2, "tp": 6},
        "coefficients": [{"estimate": -3_f64.ln()}, {"estimate": 9_f64.ln(), "se": (2.0 / 8.0 + 2.0 / 24_f64).sqrt()}]});
    assert_json_includes(&run_tracks_json("explicit", &binary_table, "--response y --predictors a"), &expected, 1e-8);
    let high_threshold_fit = run_tracks_json("explicit", &binary_table, "--response y --predictors a --threshold 0.8");
    assert_eq!(high_threshold_fit["confusion"], json!({"tn": 8, "fp": 0, "fn": 8, "tp": 0}));
}

#[test]
fn fit_is_invariant_to_scale_and_offset() {
    for (subcommand, json_pointer) in [("popularity", "/full/r_squared"), ("explicit", "/residual_deviance")] {
        let fit_rescaled = |scale: f64, offset: f64| {
            let rows = generate_table(300, |_, [a, b, c, noise]| {
                [a * scale, b + offset, c / scale, f64::from(2.0 * noise < a + b)]
            });
            run_tracks_json(subcommand, &rows, MODEL_FLAGS).pointer(json_pointer).unwrap().clone()
        };
        assert_json_includes(&fit_rescaled(1e12, 1e7), &fit_rescaled(1.0, 0.0), 1e-7);
    }
}

#[test]
fn output_is_independent_of_thread_count() {
    let rows = generate_table(45_000, |_, [a, b, c, noise]| [a, b, c, f64::from(2.0 * noise < a + b)]);
    for subcommand in ["popularity", "explicit"] {
        let get_output = |threads| {
            run_tracks(subcommand, &rows, &format!("{MODEL_FLAGS} --format json --threads {threads}"))
                .assert_success()
                .stdout
        };
        assert_eq!(get_output(1), get_output(3));
    }
}
