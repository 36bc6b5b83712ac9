//! Tests of `lyricknn vectors` and its file formats.
#![cfg(feature = "cli")]

use std::fs;
use std::io::Write;

use proptest::prelude::*;

use crate::common;
use crate::common::{CommandOutput, Sandbox};

const TOPICS: [[&str; 6]; 3] = [
    ["truck", "whiskey", "barn", "boots", "gravel", "rodeo"],
    ["ocean", "wave", "sail", "tide", "harbour", "anchor"],
    ["neon", "disco", "glitter", "laser", "strobe", "mirror"],
];

/// Creates `songs.jsonl`, in which each song uses the words of one topic.
fn create_sandbox_with_songs() -> Sandbox {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let generate_song = |index: usize| {
        let generate_line = |_| (0..6).map(|_| TOPICS[index % 3][rng.usize(..6)]).collect::<Vec<_>>().join(" ");
        let lines: Vec<String> = (0..8).map(generate_line).collect();
        format!("{}\n", serde_json::json!({ "lyrics": lines.join("\n") }))
    };
    sandbox.write_file("songs.jsonl", (0..150).map(generate_song).collect::<String>());
    sandbox
}

fn run_train(sandbox: &Sandbox, output: &str, flags: &[&str]) -> CommandOutput {
    sandbox.run_cli(&[&["vectors", "train", "songs.jsonl", "-o", output, "--sample", "0"], flags].concat())
}

fn run_near(file: impl AsRef<[u8]>, words: &[&str]) -> CommandOutput {
    let sandbox = Sandbox::new();
    sandbox.write_file("v.txt", file);
    sandbox.run_cli(&[&["vectors", "near", "--vectors", "v.txt"], words].concat())
}

fn compress_gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn cbow_and_skip_gram_cluster_words_by_topic() {
    let sandbox = create_sandbox_with_songs();
    for (mode, threads, file) in [("cbow", "1", "a.vec"), ("cbow", "4", "b.vec.gz"), ("skip-gram", "4", "c.vec")] {
        run_train(&sandbox, file, &["--mode", mode, "--threads", threads, "--dimension", "20"]).assert_success();
        for topic in TOPICS {
            let actual =
                sandbox.run_cli(&["vectors", "near", topic[0], "--vectors", file, "--top", "5", "--format", "json"]);
            let actual = actual.assert_success().parse_json_lines();
            assert_eq!(actual.len(), 5);
            assert!(
                actual.iter().all(|row| topic[1..].contains(&row["neighbour"].as_str().unwrap())),
                "{mode} {actual:?}"
            );
        }
    }
    assert!(fs::read(sandbox.get_path("b.vec.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
    let text = fs::read_to_string(sandbox.get_path("a.vec")).unwrap();
    assert!(text.starts_with("18 20\n"));
    assert!(text.lines().skip(1).map(|line| line.split(' ').count()).eq([21; 18]));
}

#[test]
fn single_threaded_training_is_deterministic_per_seed() {
    let sandbox = create_sandbox_with_songs();
    let train_with_seed = |seed| {
        run_train(&sandbox, "v.vec", &["--threads", "1", "--seed", seed]).assert_success();
        fs::read(sandbox.get_path("v.vec")).unwrap()
    };
    assert_eq!(train_with_seed("7"), train_with_seed("7"));
    assert_ne!(train_with_seed("7"), train_with_seed("8"));
}

#[test]
fn train_reports_invalid_settings_and_inputs() {
    let sandbox = create_sandbox_with_songs();
    run_train(&sandbox, "v.vec", &["--min-count", "100000"]).assert_exit(2, &["fewer than two words", "--min-count"]);
    run_train(&sandbox, "v.vec", &["--dimension", "0"]).assert_exit(2, &["--dimension"]);
    run_train(&sandbox, "v.vec", &["--mode", "skipgrm"]).assert_exit(2, &["skip-gram"]);
    assert!(!sandbox.get_path("v.vec").exists());
    let songs = fs::read(sandbox.get_path("songs.jsonl")).unwrap();
    run_train(&sandbox, "./songs.jsonl", &[]).assert_exit(2, &["also an input"]);
    assert_eq!(fs::read(sandbox.get_path("songs.jsonl")).unwrap(), songs);
    run_train(&sandbox, "v.vec", &["missing.txt"]).assert_exit(1, &["missing.txt", "wrote v.vec"]);
}

#[test]
fn all_vector_formats_yield_same_neighbours() {
    let glove = "sun 1 0\nmoon 3 4\nrain -2 0\nvoid 0 0\n";
    let word2vec = format!("4 2\n{glove}");
    let utf16 = format!("\u{feff}{word2vec}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 8] = [
        glove.into(),
        word2vec.replace('\n', " \n").into(),
        compress_gzip(&word2vec),
        format!("\u{feff}\n{word2vec}\n\n").replace('\n', "\r\n").into(),
        glove.replace(' ', "\t").trim_end().into(),
        utf16,
        format!("{glove}. . . 5 5\n").into(),
        format!("SUN 0 9\nSun 0 8\n{}MOON 1 0\n", glove.replace("moon", "Moon")).into(),
    ];
    for file in files {
        assert_eq!(
            run_near(file, &["Sun"]).assert_success().stdout,
            "Sun\tmoon\t0.6000\nSun\tvoid\t0.0000\nSun\train\t-1.0000\n"
        );
    }
}

#[test]
fn malformed_file_is_rejected_with_line_number() {
    run_near("2 2\nsun 1 0\n\nmoon 3\n", &["sun"]).assert_exit(2, &["v.txt", "line 4", "1 number where 2"]);
    run_near("sun 1 0\nmoon 3 4 5\n", &["sun"]).assert_exit(2, &["line 2", "3 numbers"]);
    run_near("sun 1 0\nmoon 3,5 4\n", &["sun"]).assert_exit(2, &["line 2", "`3,5`"]);
    run_near("sun 1 0\nmoon NaN 4\n", &["sun"]).assert_exit(2, &["line 2", "`NaN`"]);
    run_near("sun,1,0\n", &["sun"]).assert_exit(2, &["line 1", "separated by spaces"]);
    run_near("3 2\nsun 1 0\n", &["sun"]).assert_exit(2, &["declares 3 words", "after 1"]);
    run_near("1 99999\n", &["sun"]).assert_exit(2, &["limit of 8192"]);
    run_near(b"1 2\nsun \0\0\x80\x3f\0\0\0\0\n", &["sun"]).assert_exit(2, &["binary"]);
    run_near("sun 1 0\rmoon 3 4\r", &["sun"]).assert_exit(2, &["carriage return"]);
    run_near("", &["sun"]).assert_exit(2, &["no vectors"]);
    run_near("x".repeat(5 << 20), &["sun"]).assert_exit(2, &["line 1", "exceeds the limit of 4 MiB"]);
    run_near(&compress_gzip("sun 1 0\nmoon 3 4\n")[..20], &["sun"]).assert_exit(2, &["v.txt"]);
}

#[test]
fn line_numbers_are_correct_across_blocks() {
    let large_file: String = (0..3000).map(|index| format!("w{index} 1{}2\n", " ".repeat(3000))).collect();
    assert_eq!(run_near(&large_file, &["w0", "--top", "5000"]).assert_success().stdout.lines().count(), 2999);
    run_near(large_file + "last 1\n", &["w0"]).assert_exit(2, &["line 3001"]);
}

#[test]
fn unknown_word_gets_suggestion_and_other_queries_succeed() {
    let run = run_near("whiskey 1 0\nbeer 1 1\n", &["whisky", "beer"]).assert_exit(1, &["did you mean `whiskey`"]);
    assert_eq!(run.stdout, "beer\twhiskey\t0.7071\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn neighbours_are_sorted_by_exact_cosine_similarity(rows in prop::collection::vec(prop::array::uniform20(-9.0..9.0_f64), 2..30)) {
        let format_line = |(index, row): (usize, &[f64; 20])| format!("w{index} {}\n", row.map(|value| value.to_string()).join(" "));
        let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f64>();
        let compute_cosine = |row: &[f64; 20]| dot(row, &rows[0]) / (dot(row, row) * dot(&rows[0], &rows[0])).sqrt();
        let mut expected: Vec<f64> = rows[1..].iter().map(compute_cosine).collect();
        expected.sort_by(|left, right| right.total_cmp(left));
        let actual = run_near(rows.iter().enumerate().map(format_line).collect::<String>(), &["w0", "--format", "json"]).assert_success().parse_json_lines();
        prop_assert_eq!(actual.len(), expected.len().min(10));
        for (actual, expected) in actual.iter().zip(expected) {
            let index: usize = actual["neighbour"].as_str().unwrap()[1..].parse().unwrap();
            prop_assert!((actual["cosine"].as_f64().unwrap() - expected).abs() < 1e-4);
            prop_assert!((compute_cosine(&rows[index]) - expected).abs() < 1e-4);
        }
    }
}

#[test]
fn near_defaults_to_model_vectors() {
    let sandbox = Sandbox::new();
    let actual = sandbox.run_cli(&["vectors", "near", "whiskey", "--top", "20"]).assert_success().stdout;
    assert!(["\twine\t", "\tbeer\t", "\tgin\t"].iter().any(|drink| actual.contains(drink)), "{actual}");
    sandbox.run_cli(&["train", &common::get_repo_path("genres"), "--method", "bayes", "-o", "m"]).assert_success();
    sandbox.run_cli(&["vectors", "near", "whiskey", "--model", "m"]).assert_exit(2, &["no word vectors", "--vectors"]);
}
