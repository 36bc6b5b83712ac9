//! Tests data set inputs: directories, workbooks, archives, JSON layouts and Parquet.
#![cfg(feature = "cli")]

mod bag_of_words;
mod columns;
mod compressed_inputs;
mod corrupt_inputs;
mod directories;
mod encodings;
mod json;
mod label_tables;
mod memory_limits;
mod naming;
mod parquet_files;
mod playlists;
mod rejected_inputs;
mod shared_cases;
mod timed_tables;
mod workbooks;

use crate::common::{CommandOutput, Sandbox};

/// Runs `stats`, and returns each genre with its song count and artist count.
fn run_stats(sandbox: &Sandbox, paths: &[&str]) -> (Vec<(String, u64, u64)>, CommandOutput) {
    let run = sandbox.run_cli(&[&["stats", "--format", "json"], paths].concat()).assert_success();
    let parse_count = |value: &serde_json::Value| value.as_u64().unwrap_or(0);
    let records = run.parse_json_lines();
    let genres = records.iter().map(|genre| {
        (
            genre["genre"].as_str().unwrap().to_lowercase().replace(' ', "-"),
            parse_count(&genre["songs"]),
            parse_count(&genre["artists"]),
        )
    });
    let mut genres: Vec<_> = genres.collect();
    genres.sort();
    (genres, run)
}

/// The genres in `expected` are lower case, with `-` for a space.
#[track_caller]
fn assert_genres(sandbox: &Sandbox, paths: &[&str], expected: &[(&str, u64)]) -> CommandOutput {
    let (genres, run) = run_stats(sandbox, paths);
    assert_eq!(
        genres.iter().map(|(name, song_count, _)| (name.as_str(), *song_count)).collect::<Vec<_>>(),
        expected,
        "{paths:?}"
    );
    run
}

/// Returns two lines of lyrics that are unique to `number`.
fn make_verse(number: usize) -> String {
    format!("rust on the gate and moss on the stone\ntin moon number{number} is rowing me home")
}
