//! Models, journals and plans written by a released version open with their original results.
//! The fixtures were written by those versions and must never be regenerated.
#![cfg(feature = "cli")]

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;

use lyricknn::Model;
use serde_json::{Value, json};

use crate::common;
use crate::common::songs::to_json_lines;
use crate::common::{Sandbox, get_repo_path, get_shared_path};

const RELEASES: [&str; 2] = ["0.1.0", "0.2.0"];

fn get_fixture_path(name: &str) -> String {
    get_repo_path(&format!("tests/fixtures/format-2/{name}"))
}

fn list_file_names(directory: &str) -> Vec<String> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// The command that uses the model file, and the JSON key of its predicted label.
fn get_command_and_label_key(model_name: &str) -> (&'static str, &'static str) {
    if model_name.ends_with(".mood") { ("mood", "mood") } else { ("classify", "genre") }
}

/// Adds the dotted path of every object key in `value` to `paths`.
fn collect_key_paths(value: &Value, prefix: &str, paths: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_key_paths(item, prefix, paths)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            paths.insert(format!("{prefix}{key}"));
            collect_key_paths(field, &format!("{prefix}{key}."), paths);
        }),
        _ => {}
    }
}

/// The key paths of a model file's JSON metadata, whose offset is in bytes 16 to 24 of the header.
fn read_metadata_keys(model_bytes: &[u8]) -> BTreeSet<String> {
    let offset = u64::from_le_bytes(model_bytes[16..24].try_into().unwrap()) as usize;
    let mut paths = BTreeSet::new();
    collect_key_paths(&serde_json::from_slice(&model_bytes[offset..]).unwrap(), "", &mut paths);
    paths
}

/// A renamed optional field would load as `None` without an error; here it shows as a missing key.
#[track_caller]
fn assert_keys_survive_saving(path: &str) {
    let expected = read_metadata_keys(&fs::read(path).unwrap());
    let actual = read_metadata_keys(&Model::open(path).unwrap().to_bytes());
    assert!(expected.is_subset(&actual), "{path} loses {:?}", expected.difference(&actual));
}

/// Copies `library` into the sandbox, and `stored_file` with its `LABEL_COUNTS` placeholder replaced.
fn create_library_sandbox(library: &str, stored_file: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in list_file_names(library) {
        sandbox.write_file(format!("music/{name}"), fs::read(format!("{library}/{name}")).unwrap());
    }
    let text = fs::read_to_string(stored_file).unwrap();
    sandbox.write_file("stored", text.replace("LIBRARY", sandbox.get_path("music").to_str().unwrap()));
    sandbox
}

#[track_caller]
fn assert_library_equals(sandbox: &Sandbox, expected_directory: &str) {
    for name in list_file_names(expected_directory) {
        let expected = fs::read(format!("{expected_directory}/{name}")).unwrap();
        assert!(fs::read(sandbox.get_path(format!("music/{name}"))).unwrap() == expected, "{name} differs");
    }
}

#[track_caller]
fn assert_journal_and_plan_apply(directory: &str) {
    let (untagged, tagged) = (get_repo_path("examples/library"), format!("{directory}/library"));
    let sandbox = create_library_sandbox(&tagged, &format!("{directory}/journal.jsonl"));
    sandbox.run_cli(&["tag", "--undo", "stored"]).assert_success();
    assert_library_equals(&sandbox, &untagged);

    let sandbox = create_library_sandbox(&untagged, &format!("{directory}/plan.csv"));
    sandbox.run_cli(&["tag", "--apply", "stored"]).assert_success();
    assert_library_equals(&sandbox, &tagged);
}

#[test]
fn format_2_models_keep_their_labels_and_scores() {
    let (sandbox, table) = (Sandbox::new(), fs::read_to_string(get_fixture_path("predictions.tsv")).unwrap());
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 44);
    for expected in rows.chunk_by(|left, right| left[0] == right[0]) {
        let model_path = get_fixture_path(expected[0][0]);
        let (command, _) = get_command_and_label_key(&model_path);
        let output = sandbox
            .run_cli(&[command, &get_fixture_path("songs.jsonl"), "--model", &model_path])
            .assert_success()
            .stdout;
        let actual: Vec<Vec<&str>> = output.lines().map(|line| line.split('\t').skip(1).take(2).collect()).collect();
        assert_eq!(actual, expected.iter().map(|row| &row[1..]).collect::<Vec<_>>(), "{model_path}");
        if command == "classify" {
            assert_keys_survive_saving(&model_path);
        }
    }
}

#[test]
fn journal_version_2_and_plan_version_1_apply() {
    assert_journal_and_plan_apply(&get_fixture_path(""));
}

/// Keys may be added, but a released key is never renamed or removed.
#[test]
fn every_command_keeps_its_json_keys() {
    let (sandbox, snapshot) =
        (Sandbox::new(), fs::read_to_string(get_repo_path("tests/fixtures/json-keys.txt")).unwrap());
    let lines: Vec<&str> = snapshot.lines().collect();
    assert!(lines.len() >= 50);
    for [command_line, keys] in lines.as_chunks().0 {
        let arguments: Vec<&str> = command_line.split(' ').chain(["--format", "json"]).collect();
        let records =
            common::CommandOutput::from_command(sandbox.build_command(&arguments).current_dir(get_repo_path("")))
                .assert_success()
                .parse_json_lines();
        let mut actual = BTreeSet::new();
        collect_key_paths(&Value::Array(records), "", &mut actual);
        let missing: Vec<&str> = keys.split_whitespace().filter(|key| !actual.contains(*key)).collect();
        assert!(missing.is_empty(), "`{command_line}` lost the keys {missing:?}");
    }
}

/// 200 songs from `first_index`, with the numeric columns that the released predictions used.
fn read_query_songs(data_set: &str, first_index: usize) -> String {
    let mut text = String::new();
    let file = fs::File::open(get_shared_path(&format!("data/genres/{data_set}.jsonl.gz"))).unwrap();
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    let parse_song = |(index, line): (usize, &str)| {
        let mut song: Value = serde_json::from_str(line).unwrap();
        (song["valence"], song["energy"]) = (json!((index % 10) as f64 / 10.0), json!((index % 7) as f64 / 7.0));
        song
    };
    to_json_lines(&text.lines().skip(first_index).take(200).enumerate().map(parse_song).collect::<Vec<_>>())
}

#[test]
#[ignore = "needs ../shared"]
fn every_released_model_keeps_its_predictions() {
    let sandbox = Sandbox::new();
    sandbox.write_file("english.jsonl", read_query_songs("test", 0));
    sandbox.write_file("portuguese.jsonl", read_query_songs("portuguese", 400));
    for release in RELEASES {
        let directory = get_shared_path(&format!("released/{release}"));
        let expected: Value = serde_json::from_slice(&fs::read(format!("{directory}/answers.json")).unwrap()).unwrap();
        let mut names = list_file_names(&directory);
        names.retain(|name| name.ends_with(".model") || name.ends_with(".mood"));
        assert_eq!(names.len(), expected.as_object().unwrap().len());
        for name in names {
            let (path, (command, label_key)) = (format!("{directory}/{name}"), get_command_and_label_key(&name));
            let input = if name == "portuguese.model" { "portuguese.jsonl" } else { "english.jsonl" };
            let predict = |model: &str| {
                sandbox
                    .run_cli(&[command, input, "--model", model, "--format", "json"])
                    .assert_success()
                    .parse_json_lines()
            };
            let predictions = predict(&path);
            let pairs = predictions.iter().zip(expected[&name].as_array().unwrap());
            let unchanged_count = pairs.filter(|(actual, expected)| actual[label_key] == expected[0]).count();
            assert!(unchanged_count >= 196, "{path} keeps {unchanged_count} of 200 predictions");

            if command == "classify" {
                Model::open(&path).unwrap().save(sandbox.get_path("resaved.model")).unwrap();
                let list_top =
                    |records: &[Value]| records.iter().map(|record| record["top"].clone()).collect::<Vec<_>>();
                assert_eq!(list_top(&predict("resaved.model")), list_top(&predictions), "{path} changes when saved");
                if release != "0.1.0" {
                    assert_keys_survive_saving(&path);
                }
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_released_journal_and_plan_of_0_2_0_apply() {
    assert_journal_and_plan_apply(&get_shared_path("released/0.2.0"));
}
