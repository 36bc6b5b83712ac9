//! Repetitions, folds from columns, compared runs, the learning curve and the provenance record.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{assert_near, build_song, create_sandbox, generate_corpus, get_f64, run_command, run_evaluate};
use crate::common::songs::{SAMPLE_GENRES, load_sample_songs};
use crate::common::{Sandbox, get_repo_path};

fn read_predictions(sandbox: &Sandbox) -> Vec<Value> {
    let text = std::fs::read_to_string(sandbox.get_path("p.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_repetition_equals_single_run_with_its_seed() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(3, 8, 0.04, 0))]);
    let flags = "a.jsonl --method bayes --folds 3";
    let report = &run_evaluate(&sandbox, &format!("{flags} --seed 7 --repeats 2 --predictions p.jsonl"))[0];
    let single_runs = [7, 8].map(|seed| run_evaluate(&sandbox, &format!("{flags} --seed {seed}")).remove(0));
    for (index, single_run) in single_runs.iter().enumerate() {
        assert_eq!(report["repeat_metrics"]["repeats"][index]["macro_f1"], single_run["macro_f1"]);
    }
    assert_near(&report["accuracy"], single_runs.iter().map(|run| get_f64(&run["accuracy"])).sum::<f64>() / 2.0, 1e-12);
    assert_eq!((&report["songs"], &report["scored"], &report["repeats"]), (&json!(96), &json!(192), &json!(2)));

    let predictions = read_predictions(&sandbox);
    let pairs = || predictions[..96].iter().zip(&predictions[96..]);
    assert!(
        pairs().all(|(first, second)| first["id"] == second["id"] && first["repeat"] == 1 && second["repeat"] == 2)
    );
    assert!(pairs().any(|(first, second)| first["fold"] != second["fold"]));
}

#[test]
fn fold_column_defines_folds_and_reports_artist_leakage() {
    let mut songs = generate_corpus(2, 8, 0.3, 0);
    for (index, song) in songs.iter_mut().enumerate() {
        song["by_artist"] = [json!(10), json!("2.0"), json!(-1), Value::Null][index / 4 % 4].clone();
        song["by_song"] = ["a", "b"][index % 2].into();
    }
    let sandbox = create_sandbox(&[("a.jsonl", &songs)]);
    let report = &run_evaluate(&sandbox, "a.jsonl --method bayes --fold-column by_artist --predictions p.jsonl")[0];
    assert_eq!((&report["folds"], &report["scored"], &report["warnings"]), (&json!(2), &json!(32), &json!([])));
    assert_eq!((&report["held_out"], &report["fold_metrics"][0]["name"]), (&json!("fold_column"), &json!("2")));
    for (index, prediction) in read_predictions(&sandbox).iter().enumerate() {
        assert_eq!(prediction["fold"], ["10", "2"][index / 4 % 2]);
    }
    let leaky_report = &run_evaluate(&sandbox, "a.jsonl --method bayes --fold-column by_song")[0];
    assert_eq!(leaky_report["known_to_model"], json!({"songs": 0, "songs_by_artists": 64}));
    assert!(leaky_report["warnings"].to_string().contains("data leakage"));
    run_command(&sandbox, "evaluate a.jsonl --fold-column missing").assert_exit(2, &["missing", "by_song"]);
    run_command(&sandbox, "evaluate a.jsonl --fold-column genre").assert_exit(2, &["same `genre`", "G0, G1"]);
}

#[test]
fn group_column_keeps_equal_values_in_one_fold() {
    let mut songs = generate_corpus(2, 8, 0.3, 0);
    songs.iter_mut().enumerate().for_each(|(index, song)| song["producer"] = json!(index / 4 % 4));
    let sandbox = create_sandbox(&[("a.jsonl", &songs)]);
    let report = &run_evaluate(&sandbox, "a.jsonl --method bayes --group-column producer --predictions p.jsonl")[0];
    assert_eq!((&report["folds"], &report["split_column"]), (&json!(4), &json!("producer")));
    assert!(report["warnings"].to_string().contains("4 groups by `producer`"));
    let predictions = read_predictions(&sandbox);
    let pairs = songs.iter().zip(&predictions).map(|(song, row)| format!("{} {}", song["producer"], row["fold"]));
    assert_eq!(pairs.collect::<BTreeSet<_>>().len(), 4);
    sandbox
        .run_cli(&["evaluate", &get_repo_path("genres"), "--group-column", "producer"])
        .assert_exit(2, &["`producer`"]);
}

#[test]
fn predictions_file_has_columns_for_every_run() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(3, 6, 0.04, 0))]);
    let runs = run_evaluate(&sandbox, "a.jsonl --method cosine,bayes-multinomial --k 1,3 --predictions p.jsonl");
    let predictions = read_predictions(&sandbox);
    for (run, prefix) in runs.iter().zip(["cosine_k1", "cosine_k3", "bayes_multinomial"]) {
        let column = format!("{prefix}_answer");
        let correct_count = predictions.iter().filter(|row| row[&column] == row["label"]).count();
        assert_near(&run["accuracy"], correct_count as f64 / 72.0, 1e-12);
        assert!(predictions.iter().all(|row| row[format!("{prefix}_p_G2")].is_number()));
        assert!(!run["against_best"].is_null() || predictions.iter().all(|row| row[&column] == row["answer"]));
    }
}

#[test]
fn han_variants_are_compared_in_one_paired_run() {
    let sandbox =
        create_sandbox(&[("a.jsonl", &generate_corpus(2, 3, 0.5, 0)), ("b.jsonl", &generate_corpus(2, 2, 0.5, 1))]);
    let runs =
        run_evaluate(&sandbox, "a.jsonl --test b.jsonl --variant lstm,average,lstm --epochs 1 --predictions p.jsonl");
    assert_eq!(
        runs.iter().map(|run| json!([run["method"], run["variant"]])).collect::<Value>(),
        json!([["han", "lstm"], ["han", "average"]])
    );
    assert_eq!(runs.iter().filter(|run| run["against_best"]["macro_f1_interval"].is_array()).count(), 1);
    assert!(read_predictions(&sandbox).iter().any(|row| row["han_lstm_p_G0"] != row["han_average_p_G0"]));
}

#[test]
fn unstemmed_classic_does_not_match_inflected_words() {
    let build_songs = |words: [&str; 2], artist: &str| {
        [0, 1].map(|genre| build_song(&format!("G{genre}"), &format!("{artist}{genre}"), words[genre], words[genre]))
    };
    let sandbox = create_sandbox(&[
        (
            "a.jsonl",
            &build_songs(
                ["trucks trucks trucks roads roads summer", "dancing dancing dancing lights lights winter"],
                "a",
            ),
        ),
        ("b.jsonl", &build_songs(["truck truck truck road road winter", "dance dance dance light light summer"], "b")),
    ]);
    let command =
        "evaluate a.jsonl --test b.jsonl --method classic,classic-unstemmed --k 1 --language en --format json";
    let runs = run_command(&sandbox, command).assert_success().parse_json_lines();
    assert_eq!((&runs[0]["accuracy"], &runs[1]["accuracy"]), (&json!(1.0), &json!(0.0)));
}

#[test]
fn learning_curve_distinguishes_rising_from_flat() {
    let sandbox = create_sandbox(&[
        ("hard.jsonl", &generate_corpus(4, 32, 0.06, 0)),
        ("easy.jsonl", &generate_corpus(2, 32, 0.6, 0)),
    ]);
    for (table, song_count, expected_verdict) in [("hard.jsonl", 256, "rising"), ("easy.jsonl", 128, "flat")] {
        let report = &run_evaluate(&sandbox, &format!("{table} --method bayes --folds 2 --learning-curve"))[0];
        let curve = &report["learning_curve"];
        let sizes: Value =
            curve["points"].as_array().unwrap().iter().map(|point| point["training_songs"].clone()).collect();
        assert_eq!(sizes, json!([16, 8, 4, 2, 1].map(|divisor| song_count / divisor)));
        assert_eq!(
            (&curve["verdict"], &curve["points"][4]["macro_f1"]),
            (&json!(expected_verdict), &report["macro_f1"]),
            "{curve}"
        );
    }
}

#[test]
fn learning_curve_omits_subsets_too_small_to_train() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(2, 2, 0.6, 0))]);
    let curve = &run_evaluate(&sandbox, "a.jsonl --method cosine --folds 2 --learning-curve")[0]["learning_curve"];
    assert_eq!((curve["points"].as_array().unwrap().len(), &curve["verdict"]), (1, &json!("inconclusive")));
}

#[test]
fn provenance_repeats_run_and_hashes_content() {
    let songs = generate_corpus(2, 5, 0.1, 0);
    let mut edited_songs = songs.clone();
    edited_songs[3]["genre"] = "G1".into();
    let sandbox = create_sandbox(&[("a.jsonl", &songs), ("copy.jsonl", &songs), ("edited.jsonl", &edited_songs)]);
    let evaluate = |table: &str| {
        run_command(&sandbox, &format!("evaluate {table} --method bayes --seed 3 --format json")).assert_success()
    };
    let output = evaluate("a.jsonl");
    let provenance = &output.parse_json_lines()[0]["provenance"];
    assert_eq!((&provenance["version"], &provenance["seed"]), (&json!(env!("CARGO_PKG_VERSION")), &json!(3)));
    assert_eq!((&provenance["settings"]["methods"], &provenance["settings"]["folds"]), (&json!(["bayes"]), &json!(5)));
    let arguments: Vec<&str> = provenance["arguments"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    assert_eq!(sandbox.run_cli(&arguments).stdout, output.stdout);
    let get_hash = |table: &str| evaluate(table).parse_json_lines()[0]["provenance"]["data_sha256"].clone();
    assert_eq!(provenance["data_sha256"].as_str().unwrap().len(), 64);
    assert!(
        get_hash("copy.jsonl") == provenance["data_sha256"] && get_hash("edited.jsonl") != provenance["data_sha256"]
    );
}

#[test]
fn artist_of_builtin_model_changes_only_own_predictions() {
    let mut songs: Vec<Value> = SAMPLE_GENRES.iter().flat_map(|genre| load_sample_songs(genre)).collect();
    let test_songs = [songs.remove(0), songs.pop().unwrap()];
    let mut renamed_songs = test_songs.clone();
    renamed_songs[0]["artist"] = "Alan Jackson".into();
    let sandbox =
        create_sandbox(&[("a.jsonl", &songs), ("unseen.jsonl", &test_songs), ("known.jsonl", &renamed_songs)]);
    let predict = |flags: &str| {
        run_command(&sandbox, &format!("evaluate a.jsonl --method linear --predictions p.jsonl --test {flags}"))
            .assert_success();
        read_predictions(&sandbox).iter().map(|row| json!([row["answer"], row["confidence"]])).collect::<Vec<_>>()
    };
    let (with_transfer, from_scratch) = (predict("unseen.jsonl"), predict("unseen.jsonl --from-scratch"));
    assert!(with_transfer[0] != from_scratch[0] && with_transfer[1] != from_scratch[1]);
    assert_eq!(predict("known.jsonl"), [from_scratch[0].clone(), with_transfer[1].clone()]);
}

#[test]
fn support_counts_every_label_of_song_whatever_the_prediction() {
    let mut songs = generate_corpus(2, 4, 0.6, 0);
    songs.iter_mut().zip(0..).for_each(|(song, index)| song["genre"] = ["Rock", "Jazz; Rock"][index / 16].into());
    let report =
        &run_evaluate(&create_sandbox(&[("a.jsonl", &songs)]), "a.jsonl --method bayes --folds 2 --no-fold")[0];
    for key in ["labels", "families"] {
        assert_eq!((&report[key][0]["support"], &report[key][1]["support"]), (&json!(16), &json!(32)), "{key}");
    }
    assert!(report["any_label_accuracy"] == 1.0 && get_f64(&report["accuracy"]) <= 0.5);
}

#[test]
fn inapplicable_flags_are_usage_errors() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(2, 5, 0.6, 0))]);
    sandbox.write_file("v.vec", "2 2\nbo 0.1 0.2\ndo 0.3 0.1\n");
    sandbox.write_file("m.csv", std::fs::read(get_repo_path("examples/moods.csv")).unwrap());
    for (command, expected_flag) in [
        ("evaluate a.jsonl --model builtin --seed 2", "--seed"),
        ("evaluate a.jsonl --model builtin --no-fold", "--no-fold"),
        ("evaluate a.jsonl --model builtin --variant lstm", "--variant"),
        ("evaluate a.jsonl --model builtin --learning-curve", "--learning-curve"),
        ("evaluate a.jsonl --method bayes,cosine --vectors v.vec", "--vectors"),
        ("evaluate a.jsonl --method bayes --variant all", "--variant"),
        ("evaluate a.jsonl --test a.jsonl --repeats 2", "--repeats"),
        ("evaluate a.jsonl --test a.jsonl --group-column artist", "--group-column"),
        ("evaluate a.jsonl --fold-column artist --folds 3", "--folds"),
        ("mood evaluate m.csv --seed 2", "--seed"),
        ("mood evaluate m.csv --model builtin --seed 2", "--seed"),
        ("mood evaluate m.csv --method anchors --folds 3", "--folds"),
        ("mood evaluate m.csv --fold-to happy", "--fold-to"),
        ("mood evaluate m.csv --no-fold", "--no-fold"),
    ] {
        run_command(&sandbox, command).assert_exit(2, &[expected_flag]);
    }
    let report = &run_evaluate(&sandbox, "a.jsonl --method bayes --by folder")[0];
    assert!(report["warnings"].to_string().contains("No two songs are pooled by folder"));
}
