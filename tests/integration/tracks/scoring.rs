//! Predictions with `--score`.

use serde_json::json;

use super::{assert_json_includes, read_example_table, run_tracks, run_tracks_in, run_tracks_json};
use crate::common::Sandbox;

#[test]
fn score_ignores_row_filters() {
    for subcommand in ["popularity", "explicit"] {
        let scores = run_tracks(subcommand, &read_example_table(), "--score tracks.csv --format json")
            .assert_success()
            .parse_json_lines();
        assert_eq!(scores.len(), 500);
        for (row, score) in (1..).zip(&scores) {
            assert_eq!(score["id"], format!("synthetic{row:013}"));
            assert!(score["prediction"].is_number() && score["reason"].is_null(), "{score}");
        }
    }
}

#[test]
fn scores_match_statsmodels() {
    let get_first_score = |subcommand, flags| {
        run_tracks(subcommand, &read_example_table(), &format!("--score tracks.csv --format json {flags}"))
            .assert_success()
            .parse_json_lines()
            .remove(0)
    };
    assert_json_includes(
        &get_first_score("popularity", ""),
        &json!({"prediction": 46.012403852, "low": 11.545786154, "high": 80.47902155}),
        1e-8,
    );
    let back_transformed = json!({"prediction": 46.298180239, "low": 14.89768584, "high": 95.039124526});
    assert_json_includes(
        &get_first_score("popularity", "--transform popularity=sqrt --no-selection"),
        &back_transformed,
        1e-8,
    );
    assert_json_includes(
        &get_first_score("explicit", ""),
        &json!({"prediction": 0, "probability": 0.16430612575}),
        1e-8,
    );
    assert_eq!(get_first_score("explicit", "--threshold 0.01")["prediction"], 1);
}

#[test]
fn unscorable_row_is_output_in_order_with_reason() {
    let sandbox = Sandbox::new();
    sandbox.write_file("new.csv", "title,tempo\n=One,1\nTwo,\nThree,fast\nFour,0\nFive\n");
    let flags = "--predictors tempo --transform tempo=log --train-years all";
    let output =
        run_tracks_in(&sandbox, "explicit", &read_example_table(), &format!("{flags} --score new.csv --format json"));
    let scores = output.assert_exit(1, &["new.csv, line 4", "`fast`", "line 6"]).parse_json_lines();
    let reasons = Vec::from_iter(scores.iter().map(|score| score["reason"].as_str().unwrap_or("")));
    assert_eq!(reasons, ["", "no tempo", "unreadable", "log(tempo) is undefined", "unreadable"]);
    assert_json_includes(&scores[1], &json!({"id": "new.csv:3", "name": "Two", "probability": null}), 0.0);

    let csv =
        run_tracks_in(&sandbox, "explicit", &read_example_table(), &format!("{flags} --score new.csv --format csv"))
            .stdout;
    assert!(csv.starts_with("id,prediction,probability,name,reason\n") && !csv.contains(",=One"), "{csv}");
    run_tracks_in(&sandbox, "explicit", &read_example_table(), "--score new.csv")
        .assert_exit(2, &["new.csv", "no column `danceability`"]);
}

#[test]
fn score_requires_only_selected_predictors() {
    let selected = run_tracks_json("popularity", &read_example_table(), "")["selected"].take();
    let names = Vec::from_iter(selected["predictors"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()));
    assert!(names.len() < 7);
    let sandbox = Sandbox::new();
    sandbox.write_file("new.csv", format!("{}\n{}\n", names.join(","), vec!["0"; names.len()].join(",")));
    let scores = run_tracks_in(&sandbox, "popularity", &read_example_table(), "--score new.csv --format json")
        .assert_success()
        .parse_json_lines();
    assert_json_includes(&scores[0]["prediction"], &selected["coefficients"][0]["estimate"], 1e-12);
}
