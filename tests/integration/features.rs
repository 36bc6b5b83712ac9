//! `lyricknn features`
#![cfg(feature = "cli")]

use std::fs;

use lyricknn::Model;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::common::songs::{
    SPANISH_LYRICS, generate_songs, load_sample_songs, split_sample_songs, to_f64, to_json_lines,
};

/// Writes `songs.jsonl`: three songs with typed extra columns, and an instrumental.
fn create_sandbox_with_songs() -> (Sandbox, Vec<Value>) {
    let (sandbox, mut songs) = (Sandbox::new(), load_sample_songs("country")[..4].to_vec());
    songs[3]["lyrics"] = "[Instrumental]".into();
    for (index, song) in songs.iter_mut().enumerate() {
        (song["year"], song["rating"], song["live"]) =
            (json!(1990 + index), json!(index as f64 / 2.0), json!(index == 1));
    }
    songs[2]["year"] = Value::Null;
    sandbox.write_file("songs.jsonl", to_json_lines(&songs));
    (sandbox, songs)
}

fn run_json(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    sandbox.run_cli(&[arguments, &["--format", "json"]].concat()).assert_success().parse_json_lines()
}

#[track_caller]
fn assert_close(actual: &Value, expected: &Value, tolerance: f64, name: &str) {
    match (actual.as_f64(), expected.as_f64()) {
        (Some(actual), Some(expected)) => {
            assert!((actual - expected).abs() <= tolerance, "{name}: {actual}, {expected}")
        }
        _ => assert_eq!(actual, expected, "{name}"),
    }
}

#[test]
fn values_match_classify_mood_and_the_library() {
    let (sandbox, songs) = create_sandbox_with_songs();
    let records = run_json(&sandbox, &["features", "songs.jsonl"]);
    let predictions = run_json(&sandbox, &["classify", "songs.jsonl", "--probabilities"]);
    let moods = run_json(&sandbox, &["mood", "songs.jsonl"]);
    let (model, mut extractor) = (Model::builtin(), Model::builtin().feature_extractor());
    assert_eq!(records.len(), songs.len());
    for (index, record) in records.iter().enumerate() {
        let probability_names = model.genres().map(|genre| format!("p_{genre}"));
        for name in
            ["id", "genre", "confidence", "reason", "language"].map(String::from).into_iter().chain(probability_names)
        {
            assert_close(&record[&name], &predictions[index][&name], 6e-4, &name);
        }
        for (name, mood_key) in [("mood", "mood"), ("mood_score", "score"), ("mood_confidence", "confidence")] {
            assert_close(&record[name], &moods[index][mood_key], 6e-4, name);
        }
        let features = extractor.extract(songs[index]["lyrics"].as_str().unwrap());
        assert_eq!(features.values.len(), model.feature_names().len());
        for (name, value) in model.feature_names().iter().zip(features.values) {
            assert_close(record.get(name).unwrap(), &json!(value), 1e-6, name);
        }
    }
    let embedding = records[0].as_object().unwrap().iter().filter(|(name, _)| name.starts_with("embedding_"));
    assert!((embedding.map(|(_, value)| to_f64(value).powi(2)).sum::<f64>() - 1.0).abs() < 1e-4);
    assert!(records[3]["word_count"].is_null() && records[3]["embedding_0"].is_null());
}

#[test]
fn style_features_equal_their_definitions() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "song.txt",
        "I drive the truck all night\nWe never saw the light\nYou keep on rollin' home\nI drive the truck all night\n",
    );
    let record = run_json(&sandbox, &["features", "song.txt"]).remove(0);
    let sqrt_rate = |count: f64| (count / 22.0).sqrt();
    for (name, expected) in [
        ("word_count", 22.0),
        ("log_word_count", 22.0_f64.ln()),
        ("log_distinct_word_count", 15.0_f64.ln()),
        ("hapax_ratio", 9.0 / 15.0),
        ("sqrt_top_word_rate", sqrt_rate(3.0)),
        ("sqrt_first_person_singular_rate", sqrt_rate(2.0)),
        ("sqrt_second_person_rate", sqrt_rate(1.0)),
        ("sqrt_third_person_plural_rate", 0.0),
        ("sqrt_article_rate", sqrt_rate(3.0)),
        ("sqrt_negation_rate", sqrt_rate(1.0)),
        ("sqrt_g_dropping_rate", sqrt_rate(1.0)),
        ("log_mean_line_length", 5.5_f64.ln()),
        ("distinct_line_ratio", 0.75),
        ("line_length_deviation", 2.0 / 22.0),
        ("adjacent_rhyme_rate", 0.25),
        ("alternate_rhyme_rate", 0.25),
        ("adjacent_same_end_rate", 0.0),
    ] {
        assert_close(&record[name], &json!(expected), if name.starts_with("log_") { 0.01 } else { 1e-5 }, name);
    }
}

#[test]
fn all_formats_hold_the_same_table() {
    let (sandbox, songs) = create_sandbox_with_songs();
    let expected = run_json(&sandbox, &["features", "songs.jsonl", "--keep-columns"]);
    assert_eq!((&expected[1]["year"], &expected[1]["input_genre"]), (&songs[1]["year"], &songs[1]["genre"]));
    // The second round overwrites the files of the first.
    for path in ["out.jsonl", "out.csv", "out.parquet"].repeat(2) {
        assert_eq!(
            sandbox.run_cli(&["features", "songs.jsonl", "--keep-columns", "-o", path]).assert_success().stdout,
            ""
        );
    }
    let json_lines = fs::read_to_string(sandbox.get_path("out.jsonl")).unwrap();
    assert!(json_lines.lines().map(|line| line.parse::<Value>().unwrap()).eq(expected.iter().cloned()));

    let parquet_reader = SerializedFileReader::new(fs::File::open(sandbox.get_path("out.parquet")).unwrap()).unwrap();
    let parquet_rows: Vec<_> = parquet_reader.get_row_iter(None).unwrap().map(Result::unwrap).collect();
    let mut csv_reader = csv::Reader::from_path(sandbox.get_path("out.csv")).unwrap();
    assert!(csv_reader.headers().unwrap().iter().eq(expected[0].as_object().unwrap().keys()));
    let csv_rows: Vec<_> = csv_reader.records().map(Result::unwrap).collect();
    assert_eq!((parquet_rows.len(), csv_rows.len()), (songs.len(), songs.len()));
    for ((record, parquet_row), csv_row) in expected.iter().zip(&parquet_rows).zip(&csv_rows) {
        assert_eq!(parquet_row.len(), csv_row.len());
        for ((name, field), cell) in parquet_row.get_column_iter().zip(csv_row) {
            let parquet_value = match field {
                Field::Null => Value::Null,
                Field::Bool(value) => json!(value),
                Field::Long(value) => json!(value),
                Field::Float(value) => json!(value),
                Field::Double(value) => json!(value),
                Field::Str(value) => json!(value),
                _ => panic!("{name} has the unexpected type of {field}"),
            };
            assert_close(&parquet_value, &record[name], 1e-6, name);
            let csv_value = if cell.is_empty() { Value::Null } else { cell.parse().unwrap_or_else(|_| json!(cell)) };
            assert_eq!(csv_value, record[name], "{name}");
        }
    }
}

#[test]
fn song_in_other_language_keeps_style_features() {
    let sandbox = Sandbox::new();
    sandbox.train_model(&split_sample_songs(3).0, &["--method", "bayes", "--from-scratch"]);
    let songs = [&load_sample_songs("rock")[5], &json!({"lyrics": SPANISH_LYRICS})].map(Value::clone);
    let record = sandbox.query_model("features", &songs, &[]).remove(1);
    let actual = ["reason", "language", "word_count", "distinct_line_ratio", "p_rock"].map(|name| &record[name]);
    assert_eq!(json!(actual), json!(["other language", "es", SPANISH_LYRICS.split_whitespace().count(), 1.0, null]));
}

#[test]
fn model_without_word_vectors_has_no_embedding_columns() {
    let sandbox = Sandbox::new();
    sandbox.train_model(&generate_songs(&[6, 6], 1), &["--method", "bayes", "--language", "none"]);
    let record = sandbox.query_model("features", &generate_songs(&[1], 2), &[]).remove(0);
    assert!(record.as_object().unwrap().keys().rev().take(2).eq(["p_g1", "p_g0"]));
    assert_eq!(record["word_count"], 40);
}

#[test]
fn failure_leaves_existing_files_unchanged() {
    let (sandbox, _) = create_sandbox_with_songs();
    sandbox.write_file("notes.csv", "id,genre\n1,rock\n");
    sandbox.write_file("other.csv", "lyrics,tempo\ncold beer on a dirt road,90\n");
    sandbox.run_cli(&["features", "songs.jsonl", "-o", "out.parquet"]).assert_success();
    let read_files =
        || ["notes.csv", "songs.jsonl", "out.parquet"].map(|name| fs::read(sandbox.get_path(name)).unwrap());
    let original_files = read_files();
    let cases: [(&[&str], &str); 5] = [
        (&["songs.jsonl", "-o", "notes.csv"], "is not a table of features"),
        (&["songs.jsonl", "-o", "songs.jsonl"], "also an input"),
        (&["songs.jsonl", "-o", "out.xlsx"], "--format"),
        (&["absent.txt", "-o", "out.parquet"], "absent.txt"),
        (&["songs.jsonl", "other.csv", "--keep-columns", "-o", "out.parquet"], "same columns"),
    ];
    for (arguments, message) in cases {
        sandbox.run_cli(&[&["features"], arguments].concat()).assert_exit(2, &[message]);
        assert!(read_files() == original_files, "{arguments:?}");
    }
}
