//! Tests JSON layout detection.

use serde_json::{Value, json};

use super::{make_verse, run_stats};
use crate::common::tables::{HEADER, SONGS, assert_songs, build_json_objects, get_field_values, run_words_on_file};
use crate::common::{CommandOutput, Sandbox};

fn build_keyed_object(values: impl IntoIterator<Item = Value>, prefix: &str) -> Value {
    values.into_iter().enumerate().map(|(index, value)| (format!("{prefix}{index}"), value)).collect()
}

fn build_columnar_object(build_column: impl Fn(Vec<Value>) -> Value) -> Value {
    HEADER
        .iter()
        .enumerate()
        .map(|(index, name)| (*name, build_column(SONGS.map(|song| json!(song[index])).into())))
        .collect()
}

#[test]
fn all_json_layouts_yield_same_songs() {
    let rows = build_json_objects();
    let wrapped: Vec<_> = rows.iter().map(|row| json!({"row_idx": 0, "row": row, "truncated_cells": []})).collect();
    let fields = HEADER.map(|name| json!({"name": name, "type": "string"}));
    let layouts = [
        build_columnar_object(Value::Array),
        build_columnar_object(|cells| build_keyed_object(cells, "")),
        build_columnar_object(|cells| build_keyed_object(cells, "song ")),
        build_keyed_object(build_json_objects(), ""),
        json!({"version": 2, "by id": build_keyed_object(build_json_objects(), "x")}),
        json!({"columns": HEADER, "index": [0, 1, 2], "data": SONGS}),
        json!({"name": "mine", "version": 1, "data": build_columnar_object(Value::Array)}),
        json!([HEADER, SONGS[0], SONGS[1], SONGS[2]]),
        json!({"schema": {"fields": fields}, "data": rows}),
        json!({"features": fields, "rows": wrapped}),
        json!(wrapped),
        json!({"text": "about these", "authors": [{"name": "me"}], "corpus": rows}),
        json!({"lyrics": rows}),
        json!({"response": {"page": {"hits": rows}}}),
        json!({"train": rows[..2], "notes": [{"by": "me"}], "empty": [], "test": rows[2..]}),
        json!([{"name": "one", "tracks": rows[..1]}, {"name": "two", "tracks": rows[1..]}]),
    ];
    for layout in layouts {
        for text in [layout.to_string(), serde_json::to_string_pretty(&layout).unwrap()] {
            assert_songs(&run_words_on_file("s.json", &text, &[]), &text);
            assert_songs(
                &CommandOutput::from_command(
                    Sandbox::new().build_command(&["words", "--format", "json"]).write_stdin(text.clone()),
                ),
                &text,
            );
        }
    }
    assert_songs(
        &run_words_on_file("s.jsonl", wrapped.iter().map(|row| format!("{row}\n")).collect::<String>(), &[]),
        "lines",
    );
}

#[test]
fn columnar_layout_allows_missing_cells_and_metadata() {
    let songs = [make_verse(0), make_verse(1)];
    let sparse_table = json!({"title": {"1": "Tin"}, "lyrics": {"0": songs[0], "1": songs[1]}});
    let table_with_metadata =
        json!({"about": {"by": "me"}, "version": 1, "title": ["Tin", null], "lyrics": [songs[1], songs[0]]});
    for table in [sparse_table, table_with_metadata] {
        let run = run_words_on_file("s.json", table.to_string(), &[]).assert_success();
        assert_eq!(
            [get_field_values(&run, "title"), get_field_values(&run, "words")],
            [["Tin", ""], [&songs[1], &songs[0]]],
            "{table}"
        );
    }
    let stanzas = json!({"title": "Tin", "artists": ["Odile", "Rue"], "genre": "Folk", "lyrics": songs});
    assert_eq!(
        get_field_values(&run_words_on_file("s.json", stanzas.to_string(), &[]).assert_success(), "words"),
        [songs.join("\n")]
    );
}

#[test]
fn row_key_is_default_id() {
    let table = r#"{"first": {"lyrics": "tin moon", "year": NaN}, "second": {"id": 7, "lyrics": "rust"}}"#;
    assert_eq!(get_field_values(&run_words_on_file("s.json", table, &[]).assert_success(), "id"), ["first", "7"]);
}

#[test]
fn layout_is_detected_when_document_exceeds_row_limit() {
    let songs: Vec<_> = (0..3).map(make_verse).collect();
    let padding = vec!["x".repeat(3 << 20); 3];
    let rows = songs.iter().zip(&padding).map(|(song, padding)| json!({"lyrics": song, "padding": padding}));
    let layouts = [
        json!({"padding": padding, "lyrics": songs}),
        build_keyed_object(rows.clone(), "id"),
        json!({"any": rows.collect::<Vec<_>>()}),
    ];
    for layout in layouts {
        assert_eq!(
            get_field_values(&run_words_on_file("s.json", layout.to_string(), &[]).assert_success(), "words"),
            songs
        );
    }
}

#[test]
fn timed_lines_are_joined_into_one_song() {
    let build_lines = |time_key: &str, text_key: &str| -> Value {
        ["tin moon", "row me home"].iter().map(|line| json!({time_key: "1200", text_key: line})).collect()
    };
    let layouts = [
        json!({"lyrics": {"syncType": "LINE_SYNCED", "lines": build_lines("startTimeMs", "words")}, "colors": {"text": 1}}),
        json!({"lyrics": build_lines("time", "text")}),
        json!({"title": "Tin", "lines": build_lines("start", "text")}),
        json!({"data": {"lines": build_lines("begin", "line")}}),
        json!({"text": "tin moon\nrow me home", "segments": build_lines("start", "text")}),
        build_lines("start", "text"),
        json!({"lyrics": ["tin moon", "row me home"]}),
        json!({"title": "Tin", "writers": [{"name": "Odile", "body": "x"}], "lyrics": "tin moon\nrow me home"}),
    ];
    for layout in layouts {
        assert_eq!(
            get_field_values(&run_words_on_file("s.json", layout.to_string(), &[]).assert_success(), "words"),
            ["tin moon\nrow me home"],
            "{layout}"
        );
    }
    let songs = json!([{"time": 200, "title": "A", "text": "tin moon"}, {"time": 180, "title": "B", "text": "rust"}]);
    assert_eq!(
        get_field_values(&run_words_on_file("s.json", songs.to_string(), &[]).assert_success(), "words"),
        ["tin moon", "rust"]
    );
}

#[test]
fn columns_of_different_lengths_are_rejected() {
    let table = json!({"genre": ["Folk"], "lyrics": [make_verse(0), make_verse(1)]});
    run_words_on_file("s.json", table.to_string(), &[]).assert_exit(1, &["\"genre\" has 1", "\"lyrics\" has 2"]);
    run_words_on_file("s.json", r#"{"columns": ["a", "lyrics"], "data": [["tin moon"]]}"#, &[])
        .assert_exit(1, &["row 1 has 1 values"]);
}

#[test]
fn songs_inherit_genre_and_artist_from_groups() {
    let build_artist_song = |artist: &str, number| json!({"artist": artist, "lyrics": make_verse(number)});
    let build_song = |number| json!({"title": "Tin", "lyrics": make_verse(number)});
    let build_folk_group =
        |artist: &str, number| json!({"artist": artist, "genre": "Folk", "songs": [build_song(number)]});
    let (folk, pop) = (
        [build_artist_song("Odile", 0), build_artist_song("Rue", 1)],
        [build_artist_song("Ada", 2), build_artist_song("Bo", 3)],
    );
    let layouts = [
        json!({"Folk": folk, "Pop": pop}).to_string(),
        json!({"author": "me", "train": {"Folk": folk[..1], "Pop": pop}, "test": {"Folk": folk[1..]}}).to_string(),
        json!([{"genre": "Folk", "items": folk}, {"genre": "Pop", "items": pop}]).to_string(),
        json!({"genres": [{"name": "Folk", "lyrics": folk}, {"name": "Pop", "lyrics": pop}]}).to_string(),
        json!({"Folk": {"Odile": {"Tin": make_verse(0)}, "Rue": {"Tin": make_verse(1)}}, "Pop": {"Ada": [make_verse(2)], "Bo": [make_verse(3)]}})
            .to_string(),
        format!("{}\n{}\n{}\n", build_folk_group("Odile", 0), build_folk_group("Rue", 1), json!({"genre": "Pop", "songs": pop})),
    ];
    for layout in layouts {
        let sandbox = Sandbox::new();
        sandbox.write_file("s.json", &layout);
        assert_eq!(run_stats(&sandbox, &["s.json"]).0, [("folk".into(), 2, 2), ("pop".into(), 2, 2)], "{layout}");
    }
}

#[test]
fn long_strings_are_songs_and_short_strings_are_lines() {
    let songs = [make_verse(0), make_verse(1)];
    for layout in
        [json!(songs), json!({"Gate": songs[0], "Tin": songs[1]}), json!({"rock": songs[..1], "ska": songs[1..]})]
    {
        assert_eq!(
            get_field_values(&run_words_on_file("s.json", layout.to_string(), &[]).assert_success(), "words"),
            songs,
            "{layout}"
        );
    }
    let build_event = |words: &[&str]| json!({"tStartMs": 1, "segs": words.iter().map(|word| json!({"utf8": word})).collect::<Vec<_>>()});
    for layout in [
        json!(["tin moon", "row me home"]),
        json!([[1.5, "tin moon"], [3, "row me home"]]),
        json!([{"t": 1, "l": "tin moon"}, {"t": 3, "l": "row me home"}]),
        json!({"events": [build_event(&["tin", "moon"]), build_event(&["row me", "home"])]}),
    ] {
        assert_eq!(
            get_field_values(&run_words_on_file("s.json", layout.to_string(), &[]).assert_success(), "words"),
            ["tin moon\nrow me home"],
            "{layout}"
        );
    }
}

#[test]
fn title_that_equals_column_name_is_still_a_title() {
    let verses = [0, 1, 2].map(make_verse);
    for title in ["Body", "Text", "Lyrics", "Style", "Name", "content"] {
        for position in 0..3 {
            let mut titles = vec!["Tin Moon", "Overpass"];
            titles.insert(position, title);
            let build_songs = |convert: fn(&String) -> Value| {
                titles.iter().copied().zip(verses.iter().map(convert)).collect::<Value>()
            };
            let texts = build_songs(|verse| json!(verse));
            let lines = build_songs(|verse| verse.lines().collect());
            for layout in [json!({"Odile Fen": texts}), json!({"Folk": {"Odile Fen": texts}}), texts, lines] {
                let run = run_words_on_file("s.json", layout.to_string(), &[]).assert_success();
                assert_eq!(get_field_values(&run, "title"), titles, "{layout}");
                assert_eq!(get_field_values(&run, "words"), verses, "{layout}");
            }
            let rows = build_songs(|verse| json!({"lyrics": verse}));
            assert_eq!(
                get_field_values(&run_words_on_file("s.json", rows.to_string(), &[]), "words"),
                verses,
                "{rows}"
            );
        }
    }
}

#[test]
fn song_with_several_long_fields_is_one_row() {
    let (song, other) = (make_verse(0), make_verse(1));
    for layout in [
        json!({"lyrics": song, "romanized": other, "english": other}),
        json!({"Lyrics": song, "Translation": other}),
        json!({"title": "Tin", "text": song, "Liner Notes": other, "History": other}),
    ] {
        assert_eq!(
            get_field_values(&run_words_on_file("s.json", layout.to_string(), &[]).assert_success(), "words"),
            [&*song]
        );
    }
}
