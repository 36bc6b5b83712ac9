//! `--method han`: training, saving, resuming and edge-case inputs. Gradients are checked in
//! `src/genre/methods/han/tests.rs`.
#![cfg(all(feature = "cli", feature = "han"))]

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::{BINARY_PATH, CommandOutput, Sandbox, get_repo_path};

const FILLER_WORDS: [&str; 8] = ["the", "night", "is", "long", "and", "we", "are", "here"];

/// Both genres have the same word frequencies and differ only in word order.
fn generate_table(song_count: usize, seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut generate_song = |index: usize| {
        let (genre, pair) = [("dawn", "moon sun"), ("dusk", "sun moon")][index % 2];
        let mut generate_filler =
            || (0..rng.usize(2..5)).map(|_| FILLER_WORDS[rng.usize(..8)]).collect::<Vec<_>>().join(" ");
        let lines: Vec<String> =
            (0..4).map(|_| format!("{} {pair} {}", generate_filler(), generate_filler())).collect();
        let lyrics = format!("{}\n\n{}", lines[..2].join("\n"), lines[2..].join("\n"));
        format!("{}\n", serde_json::json!({ "id": genre, "genre": genre, "lyrics": lyrics }))
    };
    (0..song_count).map(&mut generate_song).collect()
}

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("train.jsonl", generate_table(80, 1));
    sandbox.write_file("test.jsonl", generate_table(20, 2));
    sandbox
}

fn build_train_args<'a>(output: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&["train", "train.jsonl", "--method", "han", "--from-scratch", "--language", "none", "-o", output], flags].concat()
}

fn train_han(sandbox: &Sandbox, output: &str, flags: &[&str]) -> (CommandOutput, Vec<u8>) {
    (sandbox.run_cli(&build_train_args(output, flags)).assert_success(), fs::read(sandbox.get_path(output)).unwrap())
}

#[test]
fn every_variant_distinguishes_word_order() {
    let sandbox = create_sandbox();
    for variant in ["lines", "sections", "average", "lstm"] {
        train_han(&sandbox, "m", &["--variant", variant, "--epochs", "12"]);
        let predictions = sandbox
            .run_cli(&["classify", "test.jsonl", "--model", "m", "--format", "json"])
            .assert_success()
            .parse_json_lines();
        let correct_count = predictions.iter().filter(|prediction| prediction["genre"] == prediction["id"]).count();
        assert!(correct_count >= 18, "{variant}: {correct_count} of 20");
        assert_eq!(
            sandbox.run_cli(&["info", "m", "--format", "json"]).assert_success().parse_json_lines()[0]["variant"],
            variant
        );
    }
}

#[test]
fn model_depends_on_seed_but_not_thread_count() {
    let sandbox = create_sandbox();
    let train_model = |flags: &[&str]| train_han(&sandbox, "m", &[&["--epochs", "1"], flags].concat()).1;
    assert!(train_model(&["--threads", "1"]) == train_model(&["--threads", "3"]));
    let classify_songs = |threads| {
        sandbox.run_cli(&["classify", "test.jsonl", "--model", "m", "--threads", threads]).assert_success().stdout
    };
    let first = classify_songs("1");
    assert_eq!(first, classify_songs("4"));
    train_model(&["--seed", "2"]);
    assert_ne!(first, classify_songs("1"));
}

#[test]
fn resuming_from_checkpoint_produces_identical_model() {
    let sandbox = create_sandbox();
    let checkpoint = sandbox.get_path("m.han-checkpoint");
    // Without `--epochs`, training continues long after epoch 1, so the process can be killed mid-run.
    let mut child =
        sandbox.build_process(BINARY_PATH).args(build_train_args("m", &[])).stderr(Stdio::piped()).spawn().unwrap();
    let mut log_lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log_lines.any(|line| line.unwrap().contains("epoch 1: held-out loss")));
    child.kill().unwrap();
    child.wait().unwrap();
    let checkpoint_bytes = fs::read(&checkpoint).unwrap();

    let (resumed, model) = train_han(&sandbox, "m", &["--epochs", "3"]);
    assert!(resumed.stderr.contains("resuming") && !resumed.stderr.contains("epoch 1:"), "{resumed:?}");
    assert!(!checkpoint.exists());
    assert!(model == train_han(&sandbox, "uninterrupted", &["--epochs", "3"]).1);

    let train_with_checkpoint = |bytes: &[u8], flags: &[&str]| {
        fs::write(&checkpoint, bytes).unwrap();
        train_han(&sandbox, "m", &[&["--epochs", "1"], flags].concat()).0.stderr
    };
    assert!(
        train_with_checkpoint(&checkpoint_bytes[..checkpoint_bytes.len() / 2], &[])
            .contains("cannot be read; restarting training")
    );
    assert!(train_with_checkpoint(&checkpoint_bytes, &["--seed", "2"]).contains("other songs or settings"));
    assert!(train_with_checkpoint(&checkpoint_bytes, &["--variant", "sections"]).contains("other songs or settings"));
    sandbox.write_file("train.jsonl", generate_table(80, 1).replacen("night", "day", 1));
    assert!(train_with_checkpoint(&checkpoint_bytes, &[]).contains("other songs or settings"));
}

#[test]
fn early_stopping_ends_three_epochs_after_best() {
    let sandbox = create_sandbox();
    let mut rng = fastrand::Rng::with_seed(3);
    let relabel = |line: &str| line.replace("dawn", "dusk").replace("dusk", ["dawn", "dusk"][rng.usize(..2)]) + "\n";
    sandbox.write_file("train.jsonl", generate_table(40, 1).lines().map(relabel).collect::<String>());
    let (run, model) = train_han(&sandbox, "m", &[]);
    let epoch_count = run.stderr.matches("held-out loss").count();
    assert!((4..30).contains(&epoch_count), "{run:?}");
    assert!(model == train_han(&sandbox, "best", &["--epochs", &(epoch_count - 3).to_string()]).1);
}

#[test]
fn classify_handles_long_lines_long_songs_and_unknown_words() {
    let sandbox = create_sandbox();
    train_han(&sandbox, "m", &["--epochs", "8"]);
    let classify_lyrics = |lyrics: String| {
        sandbox.write_file("song.txt", lyrics);
        sandbox
            .run_cli(&["classify", "song.txt", "--model", "m", "--format", "json"])
            .assert_success()
            .parse_json_lines()[0]["genre"]
            .clone()
    };
    // The discriminative words come after the tenth word, where the original paper truncates lines.
    let build_long_line =
        |pair: &str| format!("the night is long and we are here the night is long {pair} and we {pair} are here\n");
    assert_eq!(classify_lyrics(build_long_line("moon sun").repeat(4)), "dawn");
    assert_eq!(classify_lyrics(build_long_line("sun moon").repeat(4)), "dusk");
    assert_eq!(classify_lyrics("we are here long sun moon the night is long ".repeat(300)), "dusk");
    assert!(classify_lyrics("zebra quartz jigsaw ".repeat(9)).is_null());
}

#[test]
fn embeddings_initialise_from_vectors_of_any_dimension() {
    let sandbox = create_sandbox();
    for dimension in [7, 100, 130] {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut generate_components = || (0..dimension).map(|_| format!(" {}", rng.f32() - 0.5)).collect::<String>();
        let (sun, filler_vectors) =
            (generate_components(), FILLER_WORDS.map(|word| format!("{word}{}\n", generate_components())).concat());
        sandbox.write_file("v.txt", format!("sun{sun}\nSol{sun}\n{filler_vectors}"));
        train_han(&sandbox, "m", &["--vectors", "v.txt", "--epochs", "1"]);
        // No song contains this word, so its embedding can only come from `v.txt`.
        let nearest = sandbox.run_cli(&["vectors", "near", "sol", "--model", "m", "--top", "1"]).assert_success();
        assert!(
            nearest.stdout.starts_with("sol\tsun\t0.9") || nearest.stdout.starts_with("sol\tsun\t1.0"),
            "{nearest:?}"
        );
    }
}

#[test]
fn training_fits_forty_sample_songs() {
    let sandbox = Sandbox::new();
    for genre in ["country", "hip-hop", "pop", "rock"] {
        let mut songs: Vec<_> =
            fs::read_dir(get_repo_path(&format!("genres/{genre}"))).unwrap().map(|file| file.unwrap().path()).collect();
        songs.sort();
        for (index, song) in songs.iter().take(10).enumerate() {
            sandbox.write_file(format!("songs/{genre}/{index}.txt"), fs::read(song).unwrap());
        }
    }
    sandbox.run_cli(&["train", "songs", "--method", "han", "--epochs", "4", "-o", "m"]).assert_success();
    let predictions =
        sandbox.run_cli(&["classify", "songs", "--model", "m", "--format", "json"]).assert_success().parse_json_lines();
    let is_correct = |prediction: &&serde_json::Value| {
        prediction["id"].as_str().unwrap().contains(prediction["genre"].as_str().unwrap())
    };
    assert!(predictions.iter().filter(is_correct).count() >= 26, "{predictions:?}");
}

#[test]
fn invalid_flags_and_too_few_songs_are_rejected() {
    let sandbox = create_sandbox();
    sandbox
        .run_cli(&["train", "train.jsonl", "--method", "bayes", "--variant", "lstm", "-o", "m"])
        .assert_exit(2, &["--method han"]);
    sandbox.run_cli(&build_train_args("m", &["--variant", "section"])).assert_exit(2, &["sections"]);
    train_han(&sandbox, "m", &["--epochs", "1"]);
    sandbox
        .run_cli(&["classify", "test.jsonl", "--model", "m", "--variant", "lstm"])
        .assert_exit(2, &["already trained"]);
    sandbox.write_file("train.jsonl", generate_table(2, 1));
    sandbox.run_cli(&build_train_args("m", &[])).assert_exit(2, &["too few", "two different songs"]);
    sandbox.write_file("train.jsonl", generate_table(3, 1));
    train_han(&sandbox, "m", &["--epochs", "1"]);
}
