//! Tests tables whose rows are the timed lines of one or more songs.

use proptest::prelude::*;
use serde_json::json;

use super::{assert_genres, make_verse};
use crate::common::Sandbox;
use crate::common::tables::{build_xlsx, get_field_values, run_words_on_file, to_csv};

const SONG: &str = "tin moon over the harbour\nrow me home\nleave the lantern burning";

/// Formats one row for each line of `SONG`, replacing `N` with the line index and `LINE` with its text.
fn format_rows(header: &str, template: &str) -> String {
    let rows = SONG
        .lines()
        .enumerate()
        .map(|(index, line)| template.replace("LINE", line).replace('N', &index.to_string()) + "\n");
    format!("{header}{}", rows.collect::<String>())
}

#[test]
fn timed_table_is_one_song() {
    for (name, header, template) in [
        ("s.tsv", "start\tend\ttext\n", "N000\tN900\tLINE"),
        ("s.csv", "start_time,end_time,lyrics_line\n", "N.25,N.75,LINE"),
        ("s.csv", "Start;End;Line\r\n", "00:00:0N,250;00:00:0N,750;LINE\r"),
        ("s.csv", "id,start,end,speaker,text\n", "N,N.0,N.5,A,LINE"),
        ("s.csv", "start,end,text\n", "N.0E+03,N.5E+03,LINE"),
        ("s.csv", "time,lyrics\n", "0:0N,LINE"),
        ("s.csv", "In,Out,Text\n", "00;00;0N;10,00;00;0N;20,LINE"),
        ("s.csv", "Anfang (s);Ende (s);Text\n", "N,5;N,9;LINE"),
        ("s.csv", "start,end,name,singer,label,text\n", "N,N.5,voiceN,voiceN,partN,LINE"),
        ("s.txt", "", "N.500000\tN.900000\tLINE"),
        ("s.txt", "start\tend\ttext\n", "N\tN\tLINE"),
        ("s.jsonl", "", r#"{"start": N.5, "end": N.9, "text": "LINE"}"#),
    ] {
        let run = run_words_on_file(name, format_rows(header, template), &[]).assert_success();
        assert_eq!([get_field_values(&run, "id"), get_field_values(&run, "words")], [[name], [SONG]], "{header}");
    }
    let rows =
        vec![vec!["title", "start", "end", "text"], vec!["Tin", "1", "2", "tin moon"], vec!["", "3", "4", "rust"]];
    let run = run_words_on_file("s.xlsx", build_xlsx(&[("A", rows)], ""), &[]).assert_success();
    assert_eq!([get_field_values(&run, "title"), get_field_values(&run, "words")], [["Tin"], ["tin moon\nrust"]]);
}

#[test]
fn table_of_songs_with_time_column_keeps_its_rows() {
    for (header, template, flags) in [
        ("title,time,lyrics\n", "Song N,3:0N,LINE", &[][..]),
        ("id,start,end,text\n", "clipN,30,60,LINE", &[]),
        ("ytid,start_s,end_s,lyrics\n", "vN,30,40,LINE", &[]),
        ("ytid,start_s,end_s,lyrics\n", "vN,N0,N9,LINE", &[]),
        ("timestamp,text\n", "170000000N,LINE", &[]),
        ("start,end,text\n", "N,N,LINE", &["--keep-columns"]),
    ] {
        let run = run_words_on_file("s.csv", format_rows(header, template), flags).assert_success();
        assert_eq!(get_field_values(&run, "words"), Vec::from_iter(SONG.lines()), "{header}");
    }
}

/// Formats the lines of two songs, replacing `KEY` with `a` or `b`.
fn format_two_songs(header: &str, template: &str) -> String {
    format_rows(header, &template.replace("KEY", "a")) + &format_rows("", &template.replace("KEY", "b"))
}

#[test]
fn timed_lines_are_grouped_by_song() {
    for (name, header, template, expected_ids) in [
        ("s.csv", "song_id,start,end,text\n", "KEY,N,N.5,LINE", ["a", "b"]),
        ("s.csv", "id,start,end,text\n", "KEY,N,N.5,LINE", ["a", "b"]),
        ("s.csv", "id,title,start,end,text\n", "KEYN,KEY,N,N.5,LINE", ["s.csv:2", "s.csv:5"]),
        ("s.csv", "title,singer,start,end,text\n", "Tin,KEY,N,N.5,LINE", ["s.csv:2", "s.csv:5"]),
        ("s.csv", "number,recording,start,end,text\n", "N,KEY,N,N.5,LINE", ["s.csv:2", "s.csv:5"]),
        ("s.csv", "audio_path,time,text\n", "KEY.mp3,0:0N,LINE", ["a.mp3", "b.mp3"]),
        ("s.jsonl", "", r#"{"file": "KEY", "start": N, "end": N.5, "text": "LINE"}"#, ["a", "b"]),
    ] {
        let run = run_words_on_file(name, format_two_songs(header, template), &[]).assert_success();
        assert_eq!(
            [get_field_values(&run, "id"), get_field_values(&run, "words")],
            [expected_ids, [SONG; 2]],
            "{header}"
        );
    }
    for key in ["id", "file"] {
        let rows = format_two_songs("", &format!(r#"{{"{key}": "KEY", "start": N, "end": N.5, "text": "LINE"}},"#));
        let run = run_words_on_file("s.json", format!("[{}]", rows.trim_suffix(",\n")), &[]).assert_success();
        assert_eq!([get_field_values(&run, "id"), get_field_values(&run, "words")], [["a", "b"], [SONG; 2]], "{key}");
    }
}

#[test]
fn song_has_the_metadata_of_its_first_row() {
    let table =
        "title,artist,genre,start,end,text\nTin,Ada,Folk,0,1,tin moon\n,,,1,2,row home\nTin,Bo,,0,1,neon\n,,,1,2,rust";
    let run = run_words_on_file("s.csv", table, &[]).assert_success();
    assert_eq!(
        ["title", "artist", "label", "words"].map(|name| get_field_values(&run, name)),
        [["Tin", "Tin"], ["Ada", "Bo"], ["Folk", ""], ["tin moon\nrow home", "neon\nrust"]]
    );
}

#[test]
fn id_column_groups_rows_after_the_sample() {
    let rows: String = (0..20_000).map(|index| format!("a,{index},{index}.5,tin moon over the harbour\n")).collect();
    let table = format!("take,start,end,text\n{rows}{}", rows.replace("a,", "b,"));
    run_words_on_file("s.csv", &table, &[]).assert_exit(1, &["line 20002", "several songs", "--id-column"]);
    let run = run_words_on_file("s.csv", &table, &["--id-column", "take"]).assert_success();
    assert_eq!(get_field_values(&run, "id"), ["a", "b"]);
}

#[test]
fn row_without_time_keeps_its_position() {
    let table = "title,start,end,text\n,s,s,\nTin,0,1,tin moon\nTin,n/a,,row home\nTin,4,5,rust\nTin,6,7,moss";
    let run = run_words_on_file("s.csv", table, &[]).assert_success();
    assert_eq!(get_field_values(&run, "words"), ["tin moon\nrow home\nrust\nmoss"]);
}

#[test]
fn error_affects_only_its_song() {
    for (bad_row, expected_cause) in [("b,1\n", "has 2 cells"), ("b,0,9,rust\nb,1,9,moss\n", "starts earlier")] {
        let table = format_two_songs("song_id,start,end,text\n", "KEY,N,N.5,LINE") + bad_row;
        let run = run_words_on_file("s.csv", table, &[]);
        assert_eq!(get_field_values(&run, "words"), [SONG, ""]);
        run.assert_exit(1, &["line 8", expected_cause]);
    }
}

#[test]
fn whisper_json_keeps_its_line_breaks() {
    let segments: Vec<_> = SONG.lines().zip(0..).map(|(line, start)| json!({"start": start, "text": line})).collect();
    for key in ["segments", "chunks"] {
        let document = json!({"text": SONG.replace('\n', " "), key: segments});
        let run = run_words_on_file("s.json", document.to_string(), &[]).assert_success();
        assert_eq!(get_field_values(&run, "words"), [SONG], "{key}");
    }
}

#[test]
fn timed_tables_in_genre_directories_are_labelled() {
    let sandbox = Sandbox::new();
    for (index, path) in ["d/Folk/a.tsv", "d/Folk/b.tsv", "d/Pop/c.tsv"].into_iter().enumerate() {
        sandbox.write_file(path, format!("start\tend\ttext\n0\t1\t{}\n", make_verse(index).replace('\n', "\n2\t3\t")));
    }
    assert_genres(&sandbox, &["d"], &[("folk", 2), ("pop", 1)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn shuffled_lines_are_grouped_and_sorted(order in Just(Vec::from_iter(0..24usize)).prop_shuffle(), song_count in 1..4usize, separator in prop::sample::select(&b",;\t|"[..])) {
        let format_line = |index: usize| format!("row me home, number{index} of the tide");
        let format_row = |&index: &usize| [(index % song_count).to_string(), format!("{index}.25"), format!("{index}.5"), format_line(index)];
        let cells: Vec<_> = order.iter().map(format_row).collect();
        let rows = [vec!["song_id", "start", "end", "text"]].into_iter().chain(cells.iter().map(|row| row.iter().map(String::as_str).collect()));
        let run = run_words_on_file("s.csv", to_csv(&Vec::from_iter(rows), separator), &[]).assert_success();
        let mut songs = Vec::from_iter(get_field_values(&run, "id").into_iter().zip(get_field_values(&run, "words")));
        songs.sort();
        let expected = (0..song_count).map(|song| (song.to_string(), Vec::from_iter((song..24).step_by(song_count).map(format_line)).join("\n")));
        prop_assert_eq!(songs, Vec::from_iter(expected));
    }
}
