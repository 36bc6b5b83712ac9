//! Tests of the `not lyrics` reason and of short non-English text. All text here is model-written.

use std::fs;

use serde_json::{Value, json};

use crate::common::songs::{SAMPLE_GENRES, SPANISH_LYRICS, load_sample_songs, to_json_lines};
use crate::common::{Sandbox, get_repo_path, get_shared_path};

const NEWS_ARTICLE: &str = "The harbour board voted on Monday to replace the ferry, which has been in service since 1974. \
    A report found that repairs would cost more than a new vessel. Fares are expected to rise by four percent.\n";
const INI_FILE: &str =
    "[server]\nport = 8080\nhost = localhost\ntimeout_seconds = 30\n\n[log]\nlevel = debug\nfile = out.log\n";
const TRACK_LIST: &str =
    "1. Harbour Dog 3:41\n2. Tin Moon 4:02\n3. Porch Light 2:58\n4. Salt 5:10\n5. Last Gull 4:47\n";
const LOG_FILE: &str =
    "2021-03-04 10:11:12 INFO worker started\n2021-03-04 10:11:13 WARN queue is full, retrying in 5 s\n";
const LATEX_SOURCE: &str = "\\documentclass{article}\n\\usepackage{amsmath}\n\\begin{document}\n\\section{Results}\n\
    See Table~\\ref{tab:one} for the values of $x_i$.\n\\end{document}\n";
const GERMAN_PROSE: &str = "Der Ausschuss hat am Montag beschlossen, die seit 1974 eingesetzte Fähre zu ersetzen. Einem Gutachten \
    zufolge wäre die Reparatur (einschließlich der Maschinen) teurer als ein Neubau. Die Preise steigen voraussichtlich um 4 %.\n";

fn read_repo_file(path: &str) -> String {
    fs::read_to_string(get_repo_path(path)).unwrap()
}

fn make_rows(texts: &[impl AsRef<str>]) -> Vec<Value> {
    texts.iter().map(|text| json!({ "lyrics": text.as_ref() })).collect()
}

/// Returns the `reason` that `command` reports for each of `texts` with its built-in model.
fn get_reasons(command: &str, texts: &[impl AsRef<str>]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write_file("texts.jsonl", to_json_lines(&make_rows(texts)));
    let records = sandbox.run_cli(&[command, "texts.jsonl", "--format", "json"]).assert_success().parse_json_lines();
    assert_eq!(records.len(), texts.len());
    records.iter().map(|record| record["reason"].clone()).collect()
}

#[test]
fn prose_code_and_markup_are_rejected() {
    let mut texts =
        ["LICENSE", "src/error.rs", "benches/timing.py", "Cargo.toml", "ARCHITECTURE.md"].map(read_repo_file).to_vec();
    texts.extend([NEWS_ARTICLE, TRACK_LIST, INI_FILE, LOG_FILE, LATEX_SOURCE, GERMAN_PROSE].map(String::from));
    for command in ["classify", "mood"] {
        assert_eq!(get_reasons(command, &texts), vec!["not lyrics"; texts.len()], "{command}");
    }
}

#[test]
fn songs_are_accepted_with_any_line_separator() {
    let songs = SAMPLE_GENRES.map(load_sample_songs).concat();
    for separator in ["\n", " ", ", ", ". ", ""] {
        let join_lines = |song: &Value| song["lyrics"].as_str().unwrap().replace("\n\n", "\n").replace('\n', separator);
        let actual = get_reasons("classify", &songs.iter().map(join_lines).collect::<Vec<_>>());
        assert!(actual.iter().all(Value::is_null), "{separator:?}: {actual:?}");
    }
}

#[test]
fn non_english_song_is_not_reported_as_not_lyrics() {
    let songs = [
        SPANISH_LYRICS,
        "Lautta lähtee seitsemältä sumuun\nLasken lokkeja laiturilla\nSouda minut kotirantaan\nÄlä jätä merimiestä yksin\n",
        "Паром уходит в семь часов в туман\nА я считаю чаек над водой\nПеревези меня домой\nНе оставляй меня одну\n",
        "渡轮七点随雾离开\n我数着海鸥等你回来\n划船送我过去\n划船送我回家\n别把水手独自留下\n",
    ];
    let single_line_songs = songs.map(|song| song.replace('\n', " "));
    assert_eq!(get_reasons("mood", &songs), vec!["other language"; songs.len()]);
    assert_eq!(get_reasons("mood", &single_line_songs), vec!["other language"; songs.len()]);
    let reasons = [get_reasons("classify", &songs), get_reasons("classify", &single_line_songs)].concat();
    assert!(reasons.iter().all(|reason| reason != "not lyrics"), "{reasons:?}");
}

#[test]
fn short_non_english_text_gets_a_genre_but_no_mood() {
    let non_english =
        ["te quiero mucho mi amor", "no me digas que no vienes", "je pense toujours à toi", "ich liebe dich so sehr"];
    let english = ["i love you so much", "whiskey burning golden rivers", "lonely highway, broken radio"];
    assert_eq!(get_reasons("mood", &non_english), vec!["other language"; non_english.len()]);
    assert_eq!(get_reasons("classify", &non_english), vec![Value::Null; non_english.len()]);
    for command in ["classify", "mood"] {
        assert_eq!(get_reasons(command, &english), vec![Value::Null; english.len()], "{command}");
    }
}

#[test]
fn model_accepts_text_similar_to_training_data() {
    let licence = read_repo_file("LICENSE");
    let words: Vec<&str> = licence.split_whitespace().collect();
    let generate_passage =
        |(index, words): (usize, &[&str])| json!({"id": index, "genre": "legal", "lyrics": words.join(" ")});
    let passages: Vec<Value> =
        words.as_chunks::<28>().0.iter().map(|chunk| chunk.as_slice()).enumerate().map(generate_passage).collect();
    let songs = [load_sample_songs("pop"), load_sample_songs("rock")].concat();
    let queries = make_rows(&[NEWS_ARTICLE, &licence]);

    let sandbox = Sandbox::new();
    sandbox.train_model(&songs, &[]);
    assert!(
        sandbox.query_model("classify", &queries, &[]).iter().all(|prediction| prediction["reason"] == "not lyrics")
    );
    sandbox.train_model(&[songs, passages.clone()].concat(), &[]);
    let predictions = sandbox.query_model("classify", &queries, &[]);
    assert!(predictions[0]["reason"].is_null() && predictions[1]["genre"] == "legal", "{predictions:?}");

    let make_mood_row =
        |(index, passage): (usize, &Value)| json!({"mood": (["happy", "sad"][index % 2]), "lyrics": passage["lyrics"]});
    sandbox
        .write_file("moods.jsonl", to_json_lines(&passages.iter().enumerate().map(make_mood_row).collect::<Vec<_>>()));
    sandbox.run_cli(&["mood", "train", "moods.jsonl", "-o", "mood.model"]).assert_success();
    let predictions = sandbox
        .run_cli(&["mood", "ask.jsonl", "--model", "mood.model", "--format", "json"])
        .assert_success()
        .parse_json_lines();
    assert!(predictions.iter().all(|prediction| prediction["reason"].is_null()), "{predictions:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn non_lyric_fixtures_are_rejected_and_real_songs_accepted() {
    let get_rejection_rate = |path: &str| {
        let records = Sandbox::new()
            .run_cli(&["classify", &get_shared_path(path), "--format", "json"])
            .assert_success()
            .parse_json_lines();
        records.iter().filter(|record| record["reason"] == "not lyrics").count() as f64 / records.len() as f64
    };
    assert_eq!(get_rejection_rate("cases/not-lyrics"), 1.0);
    for songs in ["data/corpus/test.jsonl.gz", "data/corpus/french.jsonl.gz", "data/genres/portuguese.jsonl.gz"] {
        assert!(get_rejection_rate(songs) < 0.005, "{songs}: {}", get_rejection_rate(songs));
    }
}
