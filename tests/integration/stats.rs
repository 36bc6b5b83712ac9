//! `lyricknn stats`
#![cfg(feature = "cli")]

use regex::Regex;
use serde_json::{Value, json};

use crate::common::{Sandbox, browser, get_repo_path, get_shared_path};

/// Each element of `songs` is a genre, an artist, a title and lyrics.
fn create_table_sandbox(songs: impl IntoIterator<Item = [String; 4]>) -> Sandbox {
    let format_line = |[genre, artist, title, lyrics]: [String; 4]| {
        format!("{}\n", json!({"genre": genre, "artist": artist, "title": title, "lyrics": lyrics}))
    };
    let sandbox = Sandbox::new();
    sandbox.write_file("a.jsonl", songs.into_iter().map(format_line).collect::<String>());
    sandbox
}

fn run_stats(sandbox: &Sandbox) -> Vec<Value> {
    sandbox
        .run_cli(&["stats", "a.jsonl", "--language", "english", "--format", "json"])
        .assert_success()
        .parse_json_lines()
}

/// Returns twenty random words from a shared vocabulary of 216.
fn generate_filler(seed: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let mut generate_syllable = |_| ["ka", "ro", "mi", "tu", "ne", "sho"][rng.usize(..6)];
    (0..20).map(|_| (0..3).map(&mut generate_syllable).collect::<String>() + " ").collect()
}

fn get_keywords(genre: &Value) -> Vec<&str> {
    genre["telling_words"].as_array().unwrap().iter().map(|keyword| keyword["word"].as_str().unwrap()).collect()
}

#[test]
fn single_genre_stats_match_manual_counts() {
    let songs = [
        ["folk", "Ann", "1", "[Chorus]\nthe river runs"],
        ["Folk", "ann", "2", "rivers running under a cold moon"],
        ["folk", "Bo", "3", "river boats and\nriver stones, and a well-worn moon over me"],
        ["folk", "Cy", "4", "[Instrumental]"],
    ];
    let genres = run_stats(&create_table_sandbox(songs.map(|song| song.map(String::from))));
    assert_eq!(genres.len(), 1);
    let metric_names = ["songs", "artists", "median_words", "min_words", "max_words", "lexicon"];
    // river, run, cold, moon, boat, stone, well, worn
    assert_eq!(metric_names.map(|name| genres[0][name].as_f64().unwrap()), [3.0, 2.0, 6.0, 3.0, 11.0, 8.0]);
    assert_eq!(genres[0]["mean_words"], 20.0 / 3.0);
    assert_eq!(get_keywords(&genres[0]), ["moon", "river"]);
}

#[test]
fn single_artist_word_is_not_a_keyword() {
    let build_song = |index: usize| {
        let (genre, artist, distinctive_text) = match index {
            0..60 => ("rap", 0, "skrrt skrrt skrrt skrrt"),
            60..70 => ("rap", index, "cipher"),
            _ => ("folk", index, "meadow"),
        };
        [genre.into(), format!("a{artist}"), index.to_string(), generate_filler(index) + distinctive_text]
    };
    let genres = run_stats(&create_table_sandbox((0..90).map(build_song)));
    assert_eq!((get_keywords(&genres[0])[0], get_keywords(&genres[1])[0]), ("meadow", "cipher"));
    assert!(!get_keywords(&genres[1]).contains(&"skrrt"));
    // 10 of 15 weighted songs (the prolific artist is capped at 5), against 0 of 20.
    let expected_score =
        (2.0 * (10.0 * (7.0_f64 / 3.0).ln() + 5.0 * (7.0_f64 / 15.0).ln() + 20.0 * 1.4_f64.ln())).sqrt();
    assert!((genres[1]["telling_words"][0]["score"].as_f64().unwrap() - expected_score).abs() < 1e-9);
}

#[test]
fn all_formats_list_every_genre_for_any_thread_count() {
    let (sandbox, sample) = (Sandbox::new(), get_repo_path("genres"));
    let get_stdout = |flags: &[&str]| sandbox.run_cli(&[&["stats", &sample], flags].concat()).assert_success().stdout;
    assert!(get_stdout(&[]).contains("Most distinctive words") && get_stdout(&[]).contains("hip-hop"));
    assert_eq!(get_stdout(&["--format", "tsv"]).lines().count(), 4);
    assert!(get_stdout(&["--format", "csv"]).starts_with("genre,songs,artists,mean_words,"));
    let get_outputs = |threads: &str| {
        let json = get_stdout(&["--format", "json", "--threads", threads, "--html", "page.html"]);
        (json, std::fs::read(sandbox.get_path("page.html")).unwrap())
    };
    assert!(get_outputs("1") == get_outputs("3"));
}

#[test]
fn pca_separates_two_non_latin_vocabularies() {
    let build_song = |index: usize| {
        let (genre, distinctive_text) =
            [("north", "снег зима метель лёд ветер"), ("south", "море солнце пляж волна песок")][index % 2];
        [genre.into(), String::new(), format!("t{index}"), generate_filler(index) + distinctive_text]
    };
    let sandbox = create_table_sandbox((0..3000).map(build_song));
    sandbox.run_cli(&["stats", "a.jsonl", "--html", "page.html"]).assert_success();
    let page = std::fs::read_to_string(sandbox.get_path("page.html")).unwrap();
    assert!(page.len() < 400_000 && page.contains("Drawn: 2,000 songs"));
    let point_pattern = Regex::new(r#"x="([\d.]+)%" y="[\d.]+%"><title>t\d+ \((north|south)\)"#).unwrap();
    let sides: Vec<bool> = point_pattern
        .captures_iter(&page)
        .map(|captures| (captures[1].parse::<f64>().unwrap() < 50.0) == (&captures[2] == "north"))
        .collect();
    assert!(sides.len() == 2000 && sides.iter().all(|&side| side == sides[0]));
}

#[test]
fn single_song_renders_html_and_no_usable_song_fails() {
    let create_single_song_sandbox = |lyrics: &str| create_table_sandbox([["folk", "", "", lyrics].map(String::from)]);
    let sandbox = create_single_song_sandbox("river stones");
    sandbox.run_cli(&["stats", "a.jsonl", "--html", "page.html"]).assert_success();
    assert!(!std::fs::read_to_string(sandbox.get_path("page.html")).unwrap().contains("NaN"));
    create_single_song_sandbox("[Instrumental]").run_cli(&["stats", "a.jsonl"]).assert_exit(2, &["usable words"]);
}

fn generate_html_with_markup() -> Sandbox {
    let build_markup = |index: usize| format!("<script>alert({index})</script>\u{1b}[31m");
    let sandbox = create_table_sandbox(
        (0..40)
            .map(|index| [build_markup(index % 14), build_markup(index), build_markup(index), generate_filler(index)]),
    );
    assert!(!sandbox.run_cli(&["stats", "a.jsonl", "--html", "page.html"]).assert_success().stdout.contains('\u{1b}'));
    sandbox
}

#[test]
fn html_escapes_titles() {
    let page = std::fs::read_to_string(generate_html_with_markup().get_path("page.html")).unwrap();
    browser::assert_self_contained(&page);
    assert!(page.contains("<title>&lt;script&gt;alert(39)") && !page.contains('\u{1b}'));
}

#[test]
#[ignore = "needs chromium"]
fn html_renders_in_browser() {
    let dom = browser::render_in_browser(&generate_html_with_markup().get_path("page.html"));
    assert!(dom.contains("<title>&lt;script&gt;alert(39)") && dom.contains("other labels"));
}

#[test]
#[ignore = "needs ../shared"]
fn mean_word_counts_match_reference_study() {
    let genres = Sandbox::new()
        .run_cli(&["stats", &get_shared_path("data/genres/forty/genres"), "--format", "json"])
        .assert_success()
        .parse_json_lines();
    assert_eq!(genres.len(), 4);
    // The study counted section headers too.
    for (genre, mean) in genres.iter().zip([317.1, 749.5, 466.8, 249.1]) {
        assert!((genre["mean_words"].as_f64().unwrap() / mean - 1.0).abs() < 0.02, "{genre}");
    }
}
