//! The cache of models trained by `classify --genres`.
#![cfg(feature = "cli")]

use std::fs;
use std::fs::File;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::common::songs::{generate_songs, to_json_lines};
use crate::common::{CommandOutput, Sandbox};

const CLASSIFY_ARGS: [&str; 8] = ["classify", "song.txt", "--genres", "data", "--language", "none", "--top", "3"];

/// Creates `song.txt` and the `data` directory. `data` has an empty song, so every training run prints a warning.
fn create_dataset_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_genre_directories("data", &generate_songs(&[6, 6], 1));
    sandbox.write_file("data/g0/empty.txt", "");
    sandbox.write_file("song.txt", generate_songs(&[1], 2)[0]["lyrics"].as_str().unwrap());
    sandbox
}

fn run_classify(sandbox: &Sandbox, flags: &[&str]) -> CommandOutput {
    sandbox.run_cli(&[&CLASSIFY_ARGS, flags].concat()).assert_success()
}

fn has_trained(run: &CommandOutput) -> bool {
    run.stderr.contains("from training")
}

fn list_cache_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    fs::read_dir(sandbox.get_path(".cache/lyricknn")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Replaces `from` with `to` in the file, preserving its size and modification time.
fn edit_preserving_metadata(path: &PathBuf, from: &str, to: &str) {
    let (text, modified) = (fs::read_to_string(path).unwrap(), fs::metadata(path).unwrap().modified().unwrap());
    assert!(text.contains(from) && from.len() == to.len());
    fs::write(path, text.replace(from, to)).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

#[test]
fn repeated_run_hits_cache_and_changed_settings_miss() {
    let sandbox = create_dataset_sandbox();
    let (first, second) = (run_classify(&sandbox, &[]), run_classify(&sandbox, &["--threads", "1"]));
    assert!(has_trained(&first) && !has_trained(&second));
    assert_eq!(first.stdout, second.stdout);
    for flags in [["--k", "3"], ["--method", "bayes"], ["--seed", "2"], ["--penalty", "1"], ["--alias", "g1=other"]] {
        assert!(has_trained(&run_classify(&sandbox, &flags)), "{flags:?}");
    }
    assert!(!has_trained(&run_classify(&sandbox, &[])));
}

#[test]
fn changed_added_moved_or_removed_song_invalidates_cache() {
    let sandbox = create_dataset_sandbox();
    let added = sandbox.get_path("data/g1/added.txt");
    let changes: [&dyn Fn(); 5] = [
        &|| {},
        &|| fs::write(&added, "kamoti lavuse").unwrap(),
        &|| edit_preserving_metadata(&added, "kamoti", "dorike"),
        &|| fs::rename(&added, sandbox.get_path("data/g0/added.txt")).unwrap(),
        &|| fs::remove_file(sandbox.get_path("data/g1/1-1-0.txt")).unwrap(),
    ];
    for (step, change) in changes.iter().enumerate() {
        change();
        assert!(has_trained(&run_classify(&sandbox, &[])) && !has_trained(&run_classify(&sandbox, &[])), "step {step}");
    }
}

#[cfg(unix)]
#[test]
fn large_input_change_invalidates_cache_despite_restored_mtime() {
    let (sandbox, mut songs) = (Sandbox::new(), generate_songs(&[6, 6], 1));
    songs[0]["notes"] = "x".repeat(2 << 20).into();
    let table = sandbox.write_file("songs.jsonl", to_json_lines(&songs));
    let get_second_genre = || -> Value {
        sandbox.run_cli(&["info", "--genres", "songs.jsonl", "--format", "json"]).assert_success().parse_json_lines()[0]
            ["genres"][1]["name"]
            .take()
    };
    assert_eq!(
        (get_second_genre(), get_second_genre(), list_cache_files(&sandbox).len()),
        (json!("g1"), json!("g1"), 1)
    );
    edit_preserving_metadata(&table, "\"g1\"", "\"g7\"");
    assert_eq!(get_second_genre(), "g7");
}

#[test]
fn changed_alias_file_invalidates_cache() {
    let sandbox = create_dataset_sandbox();
    for name in ["first", "other"] {
        sandbox.write_file("aliases.txt", format!("g0={name}\n"));
        assert!(
            run_classify(&sandbox, &["--aliases", "aliases.txt"]).stdout.starts_with(&format!("song.txt\t{name}\t"))
        );
    }
}

#[test]
fn cache_hit_preserves_input_error_status() {
    let sandbox = create_dataset_sandbox();
    sandbox.write_file("songs.jsonl", to_json_lines(&generate_songs(&[6, 6], 1)) + "{\"lyrics\": broken}\n");
    let run_command = || sandbox.run_cli(&["classify", "song.txt", "--genres", "songs.jsonl"]);
    assert_eq!(
        run_command().assert_exit(1, &["songs.jsonl"]).stdout,
        run_command().assert_exit(1, &["could not be read"]).stdout
    );
}

#[test]
fn concurrent_runs_agree_and_create_one_entry() {
    let sandbox = create_dataset_sandbox();
    let outputs = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| run_classify(&sandbox, &[]).stdout)).map(|handle| handle.join().unwrap())
    });
    let later_run = run_classify(&sandbox, &[]);
    assert!(!has_trained(&later_run) && outputs.iter().all(|output| *output == later_run.stdout));
    assert_eq!(list_cache_files(&sandbox).len(), 1);
}

#[test]
fn corrupt_cache_entry_is_rebuilt() {
    let sandbox = create_dataset_sandbox();
    let expected = run_classify(&sandbox, &[]).stdout;
    let corruptions: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| bytes.truncate(200), |bytes| bytes[200] ^= 1];
    for corrupt in corruptions {
        let file = list_cache_files(&sandbox).remove(0);
        let mut bytes = fs::read(&file).unwrap();
        corrupt(&mut bytes);
        fs::write(file, bytes).unwrap();
        let run = run_classify(&sandbox, &[]);
        assert!(has_trained(&run) && run.stdout == expected && !has_trained(&run_classify(&sandbox, &[])));
    }
}

#[test]
fn uncreatable_cache_directory_falls_back_to_training() {
    let sandbox = create_dataset_sandbox();
    sandbox.write_file(".cache", "a file in the folder's place");
    let (first, second) = (run_classify(&sandbox, &[]), run_classify(&sandbox, &[]));
    assert!(has_trained(&second) && first.stdout == second.stdout && second.stderr.lines().count() == 1);
}

#[cfg(unix)]
#[test]
fn cache_is_owner_only_and_usable_when_read_only() {
    use std::os::unix::fs::PermissionsExt;
    let (sandbox, set_mode) =
        (create_dataset_sandbox(), |path: &PathBuf, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)));
    let (expected, cache_directory) = (run_classify(&sandbox, &[]).stdout, sandbox.get_path(".cache/lyricknn"));
    assert_eq!(fs::metadata(&cache_directory).unwrap().permissions().mode() & 0o077, 0);
    set_mode(&list_cache_files(&sandbox)[0], 0o400).and_then(|()| set_mode(&cache_directory, 0o500)).unwrap();
    let (hit, miss) = (run_classify(&sandbox, &[]), run_classify(&sandbox, &["--k", "5"]));
    set_mode(&cache_directory, 0o700).unwrap();
    assert!(!has_trained(&hit) && hit.stdout == expected && miss.stdout == expected);
}

#[test]
fn cache_evicts_least_recently_used_beyond_limits() {
    let sandbox = create_dataset_sandbox();
    run_classify(&sandbox, &[]);
    for seed in 1..=20 {
        run_classify(&sandbox, &["--seed", &seed.to_string()]);
        assert!(!has_trained(&run_classify(&sandbox, &[])));
    }
    assert_eq!(list_cache_files(&sandbox).len(), 16);

    // A sparse file, so it uses no disk space.
    let oversized_file = File::create(sandbox.get_path(".cache/lyricknn/0000000000000000-0.model")).unwrap();
    oversized_file.set_len(600 << 20).unwrap();
    run_classify(&sandbox, &["--k", "1"]);
    assert!(list_cache_files(&sandbox).iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>() < 512 << 20);
}

#[test]
fn eviction_preserves_unrelated_files() {
    let sandbox = create_dataset_sandbox();
    let unrelated_files = ["mine.model", "notes.txt", "0000000000000000-0.model.bak", "+000000000000000-0.model"]
        .map(|name| sandbox.write_file(format!(".cache/lyricknn/{name}"), "mine"));
    for key in 0..20 {
        sandbox.write_file(format!(".cache/lyricknn/{key:016x}-0.model"), "");
    }
    run_classify(&sandbox, &[]);
    assert!(unrelated_files.iter().all(|path| path.exists()));
    assert_eq!(list_cache_files(&sandbox).len(), 16 + unrelated_files.len());
}
