//! Accuracy regression tests on real songs. The thresholds are slightly below the values in docs/accuracy.md.
#![cfg(feature = "cli")]

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::common::{BINARY_PATH, Sandbox, get_repo_path, get_shared_path};

fn get_genre_dataset_path(name: &str) -> String {
    get_shared_path(&format!("data/genres/{name}.jsonl.gz"))
}

fn run_evaluate(args: &[&str]) -> Value {
    Sandbox::new()
        .run_cli(&[&["evaluate", "--format", "json"], args].concat())
        .assert_success()
        .parse_json_lines()
        .remove(0)
}

#[track_caller]
fn assert_metric_at_least(metrics: &Value, name: &str, minimum: f64) {
    assert!(metrics[name].as_f64().unwrap() >= minimum, "{name} is {}", metrics[name]);
}

#[test]
#[ignore = "needs ../shared"]
fn knn_meets_accuracy_thresholds_on_test_set() {
    let metrics = run_evaluate(&[&get_genre_dataset_path("train"), "--test", &get_genre_dataset_path("test")]);
    assert_metric_at_least(&metrics, "accuracy", 0.47);
    assert_metric_at_least(&metrics, "macro_f1", 0.425);
}

#[test]
#[ignore = "needs ../shared"]
fn builtin_model_meets_accuracy_and_calibration_thresholds() {
    let test_path = get_shared_path("data/corpus/test.jsonl.gz");
    let metrics = run_evaluate(&["--model", "builtin", "--test", &test_path]);
    // A few songs are excluded, because their artist has a namesake in the training set.
    assert_metric_at_least(&metrics, "scored", 4150.0);
    assert_metric_at_least(&metrics, "accuracy", 0.52);
    assert_metric_at_least(&metrics, "supported_macro_f1", 0.445);
    assert!(metrics["calibration_error"].as_f64().unwrap() <= 0.04);
    assert_metric_at_least(
        &run_evaluate(&["--model", "builtin", "--test", &get_genre_dataset_path("test")]),
        "accuracy",
        0.475,
    );
    assert_metric_at_least(
        &run_evaluate(&["--model", "builtin", "--test", &test_path, "--pool-size", "10"]),
        "accuracy",
        0.62,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn stored_song_is_among_its_own_neighbours() {
    let (model, training_path) = (lyricknn::Model::builtin(), get_shared_path("data/corpus/train.jsonl.gz"));
    let rows = BufReader::new(flate2::read::MultiGzDecoder::new(fs::File::open(training_path).unwrap())).lines();
    let (mut explainer, mut stored_credits, mut self_matches) = (model.explainer(), HashSet::new(), Vec::new());
    for row in rows {
        let song: Value = serde_json::from_str(&row.unwrap()).unwrap();
        let Ok(explanation) = explainer.explain(song["lyrics"].as_str().unwrap()) else { continue };
        let credit = ["artist", "title"].map(|key| song[key].as_str().map(String::from));
        let neighbour_credits: Vec<_> =
            explanation.neighbours.into_iter().map(|neighbour| [neighbour.artist, neighbour.title]).collect();
        self_matches.push((neighbour_credits.contains(&credit), credit));
        stored_credits.extend(neighbour_credits);
    }
    self_matches.retain(|(_, credit)| stored_credits.contains(credit));
    let self_match_count = self_matches.iter().filter(|(is_own_neighbour, _)| *is_own_neighbour).count();
    assert!(
        self_matches.len() > 1000 && self_match_count * 10 >= self_matches.len() * 9,
        "{self_match_count} of {}",
        self_matches.len()
    );
}

#[test]
#[ignore = "needs ../shared"]
fn input_filter_accepts_portuguese_and_english() {
    let get_rejection_rate = |name: &str| {
        let predictions = Sandbox::new().run_cli(&["classify", &get_genre_dataset_path(name)]).assert_success().stdout;
        predictions.matches("\tother language\n").count() as f64 / predictions.lines().count() as f64
    };
    assert!(get_rejection_rate("test") < 0.005);
    assert!(get_rejection_rate("portuguese") < 0.02);
    assert_metric_at_least(&run_evaluate(&[&get_genre_dataset_path("portuguese")]), "accuracy", 0.865);
}

#[test]
#[ignore = "needs ../shared"]
fn model_trained_on_sample_classifies_real_songs() {
    let expected = fs::read_to_string(get_shared_path("data/genres/forty/expected.tsv")).unwrap();
    let test_directory = get_shared_path("data/genres/forty/testing");
    let predictions = Sandbox::new()
        .run_cli(&["classify", &test_directory, "--genres", &get_repo_path("genres"), "--genre-only"])
        .assert_success()
        .stdout;
    let expected_genres =
        expected.lines().skip(1).map(|row| row.split('\t').nth(1).unwrap().to_lowercase().replace('_', "-"));
    assert!(
        expected_genres
            .zip(predictions.lines())
            .filter(|(expected_genre, prediction)| expected_genre == prediction)
            .count()
            >= 16
    );
}

#[test]
#[ignore = "needs ../shared, and about 8 minutes"]
fn builtin_genre_model_rebuilds_to_identical_bytes() {
    let sandbox = Sandbox::new();
    let mut rebuild = sandbox.build_process(&get_repo_path("models/rebuild-genres"));
    let output = rebuild.args([BINARY_PATH, "genres.model"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let builtin_bytes = fs::read(get_repo_path("models/genres.model")).unwrap();
    assert!(builtin_bytes.len() < 15_000_000);
    assert!(fs::read(sandbox.get_path("genres.model")).unwrap() == builtin_bytes, "run models/rebuild-genres");
}

#[test]
#[ignore = "needs ../shared"]
fn builtin_model_meets_thresholds_on_the_world_test_set() {
    let (sandbox, test_path) = (Sandbox::new(), get_shared_path("data/world/test.jsonl.gz"));
    let output = sandbox.run_cli(&["classify", &test_path, "--format", "json"]).assert_success().stdout;
    sandbox.write_file("predictions.jsonl", output);
    let mut command = sandbox.build_process("python3");
    command.args([&get_shared_path("data/world/score.py"), &test_path, "predictions.jsonl"]);
    let metrics: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    for (name, minimum) in
        [("english_accuracy", 0.55), ("english_macro_f1", 0.45), ("other_accuracy", 0.77), ("balanced_recall", 0.6)]
    {
        assert_metric_at_least(&metrics, name, minimum);
    }
    assert!(metrics["balanced_overconfidence"].as_f64().unwrap() <= 0.05, "{metrics}");
}
