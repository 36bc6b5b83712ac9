//! Tests corruption detection, atomic writes and backward compatibility of model files.
#![cfg(feature = "cli")]

use std::fs;

use lyricknn::{Error, Model};

use crate::common::songs::{generate_songs, split_sample_songs};
use crate::common::{CommandOutput, Sandbox, get_repo_path};

/// Returns a sandbox that contains a trained `my.model`, and the bytes of that file.
fn train_small_model() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new();
    sandbox.train_model(&generate_songs(&[4, 4], 1), &["--language", "none"]);
    let bytes = fs::read(sandbox.get_path("my.model")).unwrap();
    (sandbox, bytes)
}

#[track_caller]
fn assert_model_rejected(sandbox: &Sandbox, bytes: &[u8], expected_fragments: &[&str]) -> CommandOutput {
    sandbox.write_file("bad.model", bytes);
    sandbox.run_cli(&["info", "bad.model"]).assert_exit(2, expected_fragments);
    let run = sandbox.run_cli(&["classify", "train.jsonl", "--model", "bad.model"]).assert_exit(2, expected_fragments);
    assert!(run.stdout.is_empty() && run.stderr.contains("bad.model"), "{run:?}");
    run
}

#[test]
fn open_reports_truncated_file() {
    let (sandbox, bytes) = train_small_model();
    for length in [3, 8, 40, 64, bytes.len() / 2, bytes.len() - 1] {
        assert_model_rejected(&sandbox, &bytes[..length], &["truncated", "copy it again"]);
    }
}

#[test]
fn open_reports_bad_magic_and_missing_file() {
    let sandbox = Sandbox::new();
    sandbox.write_file("train.jsonl", "");
    for bytes in [&b""[..], b"PK\x03\x04", &fs::read(get_repo_path("examples/song.txt")).unwrap()] {
        assert_model_rejected(&sandbox, bytes, &["not a lyricknn genre model", "lyricknn train"]);
    }
    sandbox.run_cli(&["info", "absent.model"]).assert_exit(2, &["absent.model", "check the path"]);
}

#[test]
fn open_reports_newer_format_version() {
    let (sandbox, mut bytes) = train_small_model();
    bytes[8] += 1;
    assert_model_rejected(&sandbox, &bytes, &["newer lyricknn", "upgrade"]);
}

#[test]
fn open_detects_single_bit_corruption() {
    let (sandbox, bytes) = train_small_model();
    let flip_bit = |bit: usize| {
        let mut bytes = bytes.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    };
    assert_model_rejected(&sandbox, &flip_bit(bytes.len() * 4), &["corrupt", "checksum", "copy it again"]);
    let header_bits = 0..64 * 8;
    for bit in header_bits.chain((64 * 8..bytes.len() * 8).step_by((bytes.len() / 25) | 1)) {
        let result = Model::open(sandbox.write_file("bad.model", flip_bit(bit)));
        // Bit 64 turns format 3 into format 2. The same types read both, so the model is unchanged.
        let is_unchanged = bit == 64 && result.as_ref().is_ok_and(|model| model.to_bytes() == bytes);
        assert!(is_unchanged || matches!(result, Err(Error::ModelFile { .. })), "bit {bit}: {result:?}");
    }
}

#[test]
fn train_overwrites_only_model_files_and_only_on_success() {
    let (sandbox, bytes) = train_small_model();
    let songs = fs::read(sandbox.get_path("train.jsonl")).unwrap();
    sandbox
        .run_cli(&["train", "train.jsonl", "-o", "train.jsonl"])
        .assert_exit(2, &["also an input", "different output path"]);
    assert_eq!(fs::read(sandbox.get_path("train.jsonl")).unwrap(), songs);
    sandbox.run_cli(&["train", "train.jsonl", "-o", "my.model", "--k", "99"]).assert_exit(2, &[]);
    assert_eq!(fs::read(sandbox.get_path("my.model")).unwrap(), bytes);

    let loaded_model = Model::open(sandbox.get_path("my.model")).unwrap();
    sandbox.train_model(&generate_songs(&[4, 4, 4], 2), &["--method", "bayes"]);
    assert_eq!(sandbox.get_model_info()["method"], "bayes");
    assert_eq!(loaded_model.classify(generate_songs(&[0, 1], 3)[0]["lyrics"].as_str().unwrap()).unwrap().genre(), "g1");
    assert_eq!(fs::read_dir(sandbox.get_path("")).unwrap().count(), 2);
}

#[test]
fn model_file_contains_no_lyric_lines() {
    let (sandbox, songs) = (Sandbox::new(), split_sample_songs(2).0);
    for method in ["knn", "classic", "bayes"] {
        sandbox.train_model(&songs, &["--method", method]);
        let model = String::from_utf8_lossy(&fs::read(sandbox.get_path("my.model")).unwrap()).to_ascii_lowercase();
        let lines = songs.iter().flat_map(|song| song["lyrics"].as_str().unwrap().lines().take(4));
        for line in lines.filter(|line| line.len() > 35) {
            assert!(!model.contains(&line.to_ascii_lowercase()), "{method}: {line}");
        }
    }
}

#[cfg(unix)]
mod interrupted {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{ExitStatus, Stdio};

    use super::*;

    fn has_pending_file(sandbox: &Sandbox) -> bool {
        let mut entries = fs::read_dir(sandbox.get_path("")).unwrap().flatten();
        entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(b".lyricknn-"))
    }

    /// Starts training after the shell command `prelude`, and sends `signal` as soon as the temporary file appears.
    fn send_signal_during_write(sandbox: &Sandbox, prelude: &str, signal: i32) -> Option<ExitStatus> {
        let script = format!("{prelude}; exec \"$0\" train train.jsonl -o my.model");
        let mut process = sandbox.build_process("sh");
        let mut child =
            process.args(["-c", &script, crate::common::BINARY_PATH]).stderr(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            if has_pending_file(sandbox) {
                // SAFETY: the call takes no pointer, and the id is that of a child not yet waited for.
                unsafe { libc::kill(child.id() as i32, signal) };
                return Some(child.wait().unwrap());
            }
        }
        None
    }

    #[test]
    fn signal_leaves_no_partial_file_and_ignored_signal_stays_ignored() {
        let sandbox = Sandbox::new();
        // The model embeds the built-in model, so it is large enough for the write to be interrupted.
        sandbox.train_model(&split_sample_songs(2).0, &[]);
        let expected_bytes = fs::read(sandbox.get_path("my.model")).unwrap();
        let run_attempts = |prelude: &'static str, signal: i32| {
            let (sandbox, expected_bytes) = (&sandbox, &expected_bytes);
            (0..300).filter_map(move |_| send_signal_during_write(sandbox, prelude, signal)).inspect(move |_| {
                assert!(
                    !has_pending_file(sandbox) && fs::read(sandbox.get_path("my.model")).unwrap() == *expected_bytes
                );
            })
        };
        for signal in [libc::SIGINT, libc::SIGTERM] {
            // The write may finish before the signal arrives, and the test runner may ignore SIGINT.
            let mut statuses = run_attempts(":", signal).take(if signal == libc::SIGINT { 3 } else { 300 });
            assert!(statuses.any(|status| status.signal() == Some(signal)) || signal == libc::SIGINT);
        }
        assert!(run_attempts("trap '' HUP", libc::SIGHUP).take(3).all(|status| status.success()));
    }
}

/// Never regenerate these fixtures or their expected predictions: they represent files that users have saved.
#[test]
fn format_1_models_open_and_reproduce_recorded_predictions() {
    let (sandbox, get_fixture_path) =
        (Sandbox::new(), |name: &str| get_repo_path(&format!("tests/fixtures/format-1/{name}")));
    let expected_predictions = fs::read_to_string(get_fixture_path("answers.tsv")).unwrap();
    assert_eq!(expected_predictions.lines().count(), 5);
    for (name, expected_prediction) in expected_predictions.lines().map(|line| line.split_once('\t').unwrap()) {
        let command = if name == "mood" { "mood" } else { "classify" };
        let run = sandbox
            .run_cli(&[command, &get_fixture_path("song.txt"), "--model", &get_fixture_path(&format!("{name}.model"))])
            .assert_success();
        let (expected_label, expected_confidence) = expected_prediction.split_once('\t').unwrap();
        let fields: Vec<&str> = run.stdout.split('\t').collect();
        // These votes were near ties, whose confidence calculation changed after format 1.
        let tolerance = if ["classic", "cosine"].contains(&name) { 0.025 } else { 0.0 };
        let difference = fields[2].parse::<f64>().unwrap() - expected_confidence.parse::<f64>().unwrap();
        assert!(fields[1] == expected_label && difference.abs() <= tolerance, "{name}: {run:?}");
    }
}

#[test]
fn save_overwrites_only_a_genre_model() {
    let (sandbox, bytes) = train_small_model();
    let model = Model::open(sandbox.get_path("my.model")).unwrap();
    let notes = sandbox.write_file("notes.txt", "my notes");
    assert!(model.save(&notes).unwrap_err().to_string().contains("is not a genre model"));
    assert_eq!(fs::read_to_string(notes).unwrap(), "my notes");
    for path in [sandbox.write_file("empty.model", ""), sandbox.get_path("my.model")] {
        model.save(&path).unwrap();
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}
