//! Group summaries: `--by` with any column or `decade`, in `stats`, `classify` and `mood`.
#![cfg(feature = "cli")]

use serde_json::{Value, json};

use crate::common::Sandbox;

const GENRES: [&str; 2] = ["country", "hip-hop"];

/// Writes `songs.jsonl`: 12 country songs from the 1970s and 12 hip-hop songs from the 1990s and 2000s, and one song
/// with no year.
fn create_sandbox() -> (Sandbox, Vec<Value>) {
    let mut songs: Vec<Value> = GENRES.into_iter().flat_map(crate::common::songs::load_sample_songs).collect();
    for (index, song) in songs.iter_mut().enumerate() {
        song["year"] = json!(if index < 12 { 1970 + index % 10 } else { 1982 + index });
        song["region"] = json!(["North", " north ", "<b>South"][index % 3]);
    }
    let undated = json!({"lyrics": songs[0]["lyrics"], "year": null, "region": ""});
    let sandbox = Sandbox::new();
    sandbox
        .write_file("songs.jsonl", songs.iter().chain([&undated]).map(|song| format!("{song}\n")).collect::<String>());
    (sandbox, songs)
}

fn run_json(sandbox: &Sandbox, command_line: &str) -> Vec<Value> {
    let arguments: Vec<&str> = command_line.split(' ').chain(["songs.jsonl", "--format", "json"]).collect();
    sandbox.run_cli(&arguments).assert_success().parse_json_lines()
}

fn find_estimate<'a>(group: &'a Value, section: &str, name: &str) -> &'a Value {
    group[section].as_array().unwrap().iter().find(|estimate| estimate["name"] == name).unwrap()
}

#[test]
fn stats_by_decade_reports_label_shares_mood_and_style() {
    let (sandbox, _) = create_sandbox();
    let groups = run_json(&sandbox, "stats --by Decade");
    let sizes: Vec<Value> = groups.iter().map(|group| json!([group["id"], group["songs"]])).collect();
    assert_eq!(sizes, [json!(["1970s", 12]), json!(["1990s", 6]), json!(["2000s", 6])]);
    assert_eq!(groups[0]["genre_source"], "labels");
    let country = find_estimate(&groups[0], "genres", "country");
    assert_eq!((&country["value"], &country["interval"][1]), (&json!(1.0), &json!(1.0)));
    assert!(country["interval"][0].as_f64().unwrap() < 0.8);
    let get_length = |group| find_estimate(group, "style", "log_word_count")["value"].as_f64().unwrap();
    assert!(get_length(&groups[1]) > get_length(&groups[0]));
    assert_eq!(find_estimate(&groups[0], "moods", "score")["songs"], 12);
    sandbox.run_cli(&["stats", "songs.jsonl", "--by", "decade"]).assert_exit(0, &["skipped 1 song with no decade"]);
}

#[test]
fn shares_by_column_equal_shares_of_per_song_predictions() {
    let (sandbox, _) = create_sandbox();
    for (command, section, key) in [("classify", "genres", "genre"), ("mood", "moods", "mood")] {
        let predictions = run_json(&sandbox, command);
        let groups = run_json(&sandbox, &format!("{command} --by REGION"));
        assert_eq!(json!([groups[0]["id"], groups[1]["id"], groups[1]["songs"]]), json!(["<b>South", "North", 16]));
        let south: Vec<&Value> = predictions[..24].iter().skip(2).step_by(3).map(|record| &record[key]).collect();
        for label in &south {
            let expected = south.iter().filter(|other| *other == label).count() as f64 / 8.0;
            let estimate = find_estimate(&groups[0], section, label.as_str().unwrap());
            let [value, low, high] =
                [&estimate["value"], &estimate["interval"][0], &estimate["interval"][1]].map(|x| x.as_f64().unwrap());
            assert!((value - expected).abs() < 1e-9 && low < value && value <= high, "{estimate}");
        }
    }
}

#[test]
fn records_and_page_contain_every_group() {
    let (sandbox, _) = create_sandbox();
    let csv = sandbox.run_cli(&["mood", "songs.jsonl", "--by", "year", "--format", "csv", "--html", "years.html"]);
    let csv = csv.assert_success().stdout;
    assert!(csv.starts_with("id,songs,artists,mood_positive,mood_positive_low,mood_positive_high,"), "{csv}");
    assert_eq!(csv.lines().count(), 1 + 10 + 12);
    sandbox.run_cli(&["stats", "songs.jsonl", "--by", "region", "--html", "regions.html"]).assert_success();
    let page = std::fs::read_to_string(sandbox.get_path("regions.html")).unwrap();
    assert!(page.contains("&lt;b&gt;South") && !page.contains("<b>South"));
}

#[test]
fn missing_group_values_and_unused_flags_are_errors() {
    let (sandbox, songs) = create_sandbox();
    sandbox.write_file("song.txt", songs[0]["lyrics"].as_str().unwrap());
    sandbox.run_cli(&["classify", "song.txt", "--by", "decade"]).assert_exit(2, &["`year`"]);
    sandbox.run_cli(&["classify", "songs.jsonl", "--by", "year", "--top", "2"]).assert_exit(2, &["--top"]);
    sandbox.run_cli(&["classify", "songs.jsonl", "--by", "artist", "--html", "a.html"]).assert_exit(2, &["--html"]);
    sandbox.run_cli(&["stats", "songs.jsonl", "--by", "label_name"]).assert_exit(2, &["label_name", "region"]);
}

#[test]
fn label_column_is_grouped_by_parsed_label_and_sentinel_year_has_no_decade() {
    let (sandbox, mut songs) = create_sandbox();
    songs.truncate(5);
    for (song, genre) in songs.iter_mut().zip(["hip-hop", "Hip Hop", "rap", "country; rap", "folk"]) {
        (song["genre"], song["style"]) = (json!(genre), json!(genre));
    }
    songs[0]["year"] = json!(9999);
    sandbox.write_file("songs.jsonl", songs.iter().map(|song| format!("{song}\n")).collect::<String>());
    for (command_line, expected) in [
        ("stats --by genre", json!([["country", 1], ["folk", 1], ["hip-hop", 3]])),
        ("classify --by Genre", json!([["country", 1], ["folk", 1], ["hip-hop", 3]])),
        ("mood --by genre", json!([["country", 1], ["folk", 1], ["hip-hop", 3]])),
        ("stats --by genre --alias folk=country", json!([["country", 2], ["hip-hop", 3]])),
        ("stats --by style", json!([["Hip Hop", 1], ["country; rap", 1], ["folk", 1], ["hip-hop", 1], ["rap", 1]])),
        ("stats --by decade", json!([["1970s", 4]])),
    ] {
        let groups = run_json(&sandbox, command_line);
        let sizes: Value = groups.iter().map(|group| json!([group["id"], group["songs"]])).collect();
        assert_eq!(sizes, expected, "{command_line}");
    }
}
