//! End-to-end tests of `lyricknn tracks`.
#![cfg(feature = "tracks")]

mod reading;
mod reference;
mod rejected_inputs;
mod reports;
mod scoring;
mod statistics;

use serde_json::Value;

use crate::common::json::assert_json_includes;
use crate::common::{CommandOutput, Sandbox, get_repo_path};

fn read_example_table() -> String {
    std::fs::read_to_string(get_repo_path("examples/tracks.csv")).unwrap()
}

/// Writes `table` to tracks.csv and runs `tracks SUBCOMMAND tracks.csv FLAGS`.
fn run_tracks(subcommand: &str, table: &str, flags: &str) -> CommandOutput {
    run_tracks_in(&Sandbox::new(), subcommand, table, flags)
}

fn run_tracks_in(sandbox: &Sandbox, subcommand: &str, table: &str, flags: &str) -> CommandOutput {
    sandbox.write_file("tracks.csv", table);
    sandbox.run_cli(&Vec::from_iter(["tracks", subcommand, "tracks.csv"].into_iter().chain(flags.split_whitespace())))
}

fn run_tracks_json(subcommand: &str, table: &str, flags: &str) -> Value {
    run_tracks(subcommand, table, &format!("{flags} --format json")).assert_success().parse_json_lines().remove(0)
}

/// Returns the text report with each run of whitespace collapsed to one space.
fn run_tracks_text(subcommand: &str, table: &str, flags: &str) -> String {
    Vec::from_iter(run_tracks(subcommand, table, flags).assert_success().stdout.split_whitespace()).join(" ")
}

/// Generates a CSV table with columns year, a, b, c and y. `build_row` receives the row index and four uniform random
/// numbers.
fn generate_table(row_count: usize, build_row: impl Fn(usize, [f64; 4]) -> [f64; 4]) -> String {
    let mut rng = fastrand::Rng::with_seed(7);
    let lines = (0..row_count).map(|index| {
        let [a, b, c, y] = build_row(index, [(); 4].map(|()| rng.f64()));
        format!("{},{a},{b},{c},{y}\n", 2010 + index % 10)
    });
    format!("year,a,b,c,y\n{}", lines.collect::<String>())
}

const MODEL_FLAGS: &str = "--response y --predictors a,b,c";
