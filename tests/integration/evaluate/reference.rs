//! Compares every metric with scikit-learn, and the intervals with a cluster bootstrap.

use serde_json::Value;

use super::{assert_near, create_sandbox, generate_corpus, get_f64, run_command};
use crate::common::songs::to_json_lines;
use crate::common::{CommandOutput, Sandbox, get_repo_path, get_shared_path};

/// Runs `evaluate` with `flags`, checks its report against its predictions, and returns the report.
fn evaluate_and_compare(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let output = run_command(sandbox, &format!("evaluate {flags} --predictions p.csv --format json")).assert_success();
    sandbox.write_file("report.jsonl", &output.stdout);
    let mut python = assert_cmd::Command::from_std(sandbox.build_process("python3"));
    python.args([&get_repo_path("tests/compare_metrics.py"), "report.jsonl", "p.csv"]);
    let (reports, comparison) = (output.parse_json_lines(), CommandOutput::from_command(&mut python).assert_success());
    assert_eq!(comparison.stdout.trim(), format!("{} runs match", reports.len()));
    reports
}

/// Returns songs of four genres. Every fifth artist is mislabelled, so that errors are correlated within artists.
fn generate_noisy_corpus(batch: usize) -> Vec<Value> {
    let mut songs = generate_corpus(4, 50, 0.08, batch);
    for artist_songs in songs.chunks_mut(4).step_by(5) {
        artist_songs.iter_mut().for_each(|song| song["genre"] = "G0".into());
    }
    songs[9]["lyrics"] = "[Instrumental]".into();
    songs
}

#[test]
#[ignore = "needs python3 with scikit-learn"]
fn single_label_metrics_match_scikit_learn() {
    let mut partial_test_set = generate_noisy_corpus(1)[..600].to_vec();
    partial_test_set[40]["genre"] = "Polka".into();
    let sandbox = create_sandbox(&[("a.jsonl", &generate_noisy_corpus(0)), ("b.jsonl", &partial_test_set)]);
    evaluate_and_compare(&sandbox, "a.jsonl --language none --method bayes,cosine --folds 2 --repeats 2");
    let report = &evaluate_and_compare(&sandbox, "a.jsonl --language none --method bayes --test b.jsonl")[0];
    assert!(get_f64(&report["macro_f1"]) < get_f64(&report["supported_macro_f1"]) && report["multi_label"].is_null());
}

#[test]
#[ignore = "needs python3 with scikit-learn"]
fn multi_label_metrics_match_scikit_learn() {
    let mut songs = generate_noisy_corpus(0);
    for (index, song) in songs.iter_mut().enumerate().filter(|(index, _)| index / 4 % 3 == 0) {
        song["genre"] = format!("{}; G{}", song["genre"].as_str().unwrap(), (index / 200 + 1) % 4).into();
    }
    let flags = "a.jsonl --language none --method bayes,bayes-multinomial --folds 2";
    let report = &evaluate_and_compare(&create_sandbox(&[("a.jsonl", &songs)]), flags)[0];
    assert!(get_f64(&report["accuracy"]) < get_f64(&report["any_label_accuracy"]));
    assert!(get_f64(&report["multi_label"]["predicted_cardinality"]) > 1.0);
}

#[test]
#[ignore = "needs ../shared, and python3 with scikit-learn"]
fn label_sets_of_builtin_model_beat_single_predictions() {
    let file = std::fs::File::open(get_shared_path("data/corpus/test.jsonl.gz")).unwrap();
    let text = std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    let label_with_shares = |line: &str| {
        let mut song: Value = serde_json::from_str(line).unwrap();
        let genres: Vec<&str> = song["shares"].as_object()?.keys().map(String::as_str).collect();
        song["genre"] = genres.join("; ").into();
        Some(song)
    };
    let sandbox = Sandbox::new();
    sandbox.write_file("a.jsonl", to_json_lines(&text.lines().filter_map(label_with_shares).collect::<Vec<_>>()));
    let report = &evaluate_and_compare(&sandbox, "--model builtin --test a.jsonl")[0];
    let label_sets = &report["multi_label"];
    assert!(get_f64(&label_sets["micro_f1"]) > get_f64(&report["micro_f1"]) + 0.05, "{label_sets}");
    assert_near(&label_sets["predicted_cardinality"], get_f64(&label_sets["true_cardinality"]), 0.7);
}
