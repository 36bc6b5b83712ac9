//! Tests labels that are stored apart from the lyrics: in a table, or in file names.

use super::{assert_genres, make_verse, run_stats};
use crate::common::Sandbox;
use crate::common::tables::{build_zip, get_field_values};

const EXPECTED_GENRES: [(&str, u64); 2] = [("folk", 2), ("rock", 1)];

fn create_sandbox_with_songs(paths: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    paths.iter().enumerate().for_each(|(index, path)| drop(sandbox.write_file(path, make_verse(index))));
    sandbox
}

#[test]
fn table_beside_lyric_files_supplies_labels() {
    for (name, table) in [
        ("labels.csv", "file,genre\n001.txt,Folk\n002.txt,Rock\n003.txt,Folk\n"),
        ("meta/labels.tsv", "Genre\tPath\r\nFolk\tlyrics\\001.TXT\r\nRock\t./lyrics/002.txt\r\nFolk\t003.mp3\r\n"),
        ("labels.csv", "id;label\n1;Folk\n2;Rock\n3;Folk\n4;Pop\n"),
        (
            "labels.json",
            r#"[{"filename": "001", "genre": "Folk"}, {"filename": "002", "genre": "Rock"}, {"filename": "003", "genre": "Folk"}]"#,
        ),
    ] {
        for directory in ["d", "d/lyrics"] {
            let paths = ["001", "002", "003"].map(|stem| format!("{directory}/{stem}.txt"));
            let sandbox = create_sandbox_with_songs(&paths.each_ref().map(String::as_str));
            let table_path = format!("d/{name}");
            sandbox.write_file(&table_path, table);
            assert_genres(&sandbox, &["d"], &EXPECTED_GENRES).assert_exit(0, &["reading labels from", name]);
            assert_genres(&sandbox, &[directory, "--label-table", &table_path], &EXPECTED_GENRES);
        }
    }
}

#[test]
fn label_table_in_archive_supplies_artists() {
    let verses = [0, 1, 2].map(make_verse);
    let table = "file,artist,genre\na.txt,Odile,Folk\nb.txt,Rue,Rock\nc.txt,Ada,Folk\n";
    let members = [("a.txt", &*verses[0]), ("b.txt", &verses[1]), ("c.txt", &verses[2]), ("labels.csv", table)];
    let sandbox = Sandbox::new();
    sandbox.write_file("s.zip", build_zip(&members.map(|(name, text)| (name, text.as_bytes()))));
    assert_eq!(run_stats(&sandbox, &["s.zip"]).0, [("folk".into(), 2, 2), ("rock".into(), 1, 1)]);
}

#[test]
fn genre_directories_take_precedence_over_table() {
    let sandbox = create_sandbox_with_songs(&["d/Folk/a.txt", "d/Folk/b.txt", "d/Rock/c.txt"]);
    sandbox.write_file("d/index.csv", "file,genre\na.txt,Pop\nb.txt,Pop\nc.txt,Jazz\n");
    assert_genres(&sandbox, &["d"], &EXPECTED_GENRES);
    assert_genres(&sandbox, &["d", "--label-column", "genre"], &[("jazz", 1), ("pop", 2)]);
}

#[test]
fn row_labels_only_its_own_file() {
    let sandbox = create_sandbox_with_songs(&["d/x/1.txt", "d/y/1.txt", "d/x/2.txt", "d/y/3.txt"]);
    sandbox.write_file("d/labels.csv", "file,genre\nx/1.txt,Folk\n2.txt,Rock\n3.txt,Folk\n");
    assert_genres(&sandbox, &["d"], &EXPECTED_GENRES).assert_exit(0, &["1 song with no label"]);
}

#[test]
fn unusable_label_table_is_rejected() {
    let sandbox = create_sandbox_with_songs(&["d/a.txt", "d/b.txt"]);
    for (table, expected_fragment) in
        [("a.txt,Folk\nb.txt,Rock\n", "add a header row"), ("file,genre\nz.txt,Folk\n", "file names or ids match")]
    {
        sandbox.write_file("labels.csv", table);
        sandbox.run_cli(&["stats", "d", "--label-table", "labels.csv"]).assert_exit(2, &[expected_fragment]);
    }
    sandbox.run_cli(&["stats", "labels.csv"]).assert_exit(2, &["--label-table"]);
}

#[test]
fn label_in_file_name_is_not_an_artist() {
    let paths: Vec<_> = ["Angry/angry", "Happy/happy"]
        .iter()
        .flat_map(|prefix| [1, 2, 3].map(|number| format!("d/{prefix}_{number}.txt")))
        .collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let sandbox = create_sandbox_with_songs(&paths);
    for inputs in [&["d"][..], &paths] {
        let run = sandbox.run_cli(&[&["words", "--format", "json"], inputs].concat()).assert_success();
        assert_eq!(get_field_values(&run, "artist"), [""; 6]);
    }
}

#[test]
fn genre_in_numbered_file_names_is_the_label() {
    let sandbox = create_sandbox_with_songs(&["d/folk.001.txt", "d/folk.002.txt", "d/hip_hop1.txt", "d/hip_hop2.txt"]);
    assert_genres(&sandbox, &["d"], &[("folk", 2), ("hip-hop", 2)]);
}

#[test]
fn empty_json_rows_are_skipped_in_training_data() {
    let sandbox = Sandbox::new();
    let song = serde_json::json!({"genre": "Folk", "lyrics": make_verse(0)});
    sandbox.write_file("s.jsonl", format!("{song}\n{{}}\n{{\"genre\": null, \"lyrics\": null}}\n"));
    assert!(!assert_genres(&sandbox, &["s.jsonl"], &[("folk", 1)]).stderr.contains("no label"));
}

#[test]
fn genre_without_usable_songs_is_not_trained() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "s.csv",
        format!(
            "genre,lyrics\nFolk,\"{}\"\nFolk,\nPop,\nRock,neon on the overpass and engines in my chest\n",
            make_verse(0)
        ),
    );
    sandbox
        .run_cli(&["train", "s.csv", "--k", "1", "--from-scratch", "-o", "m"])
        .assert_exit(0, &["2 genres, 2 songs", "(empty)"]);
}

#[test]
fn duplicate_key_with_different_artists_is_rejected() {
    let sandbox = create_sandbox_with_songs(&[
        "d/lyrics/Ann/Home.txt",
        "d/lyrics/Bob/Home.txt",
        "d/lyrics/Ann/Tin.txt",
        "d/lyrics/Bob/Rust.txt",
    ]);
    for arguments in [&["stats", "d"][..], &["stats", "d/lyrics", "--label-table", "d/labels.csv"]] {
        sandbox.write_file(
            "d/labels.csv",
            "artist,title,genre\nAnn,Home,Folk\nBob,Home,Rock\nAnn,Tin,Folk\nBob,Rust,Rock\n",
        );
        sandbox.run_cli(arguments).assert_exit(2, &["\"Home\" is ambiguous", "Ann", "Bob", "`file` column"]);
        let table = "artist,file,genre\nAnn,Ann/Home,Folk\nBob,Bob/Home,Rock\nAnn,Tin,Folk\nANN feat. Bob,Tin,Folk\nBob,Rust,Rock\n";
        sandbox.write_file("d/labels.csv", table);
        assert_genres(&sandbox, &arguments[1..], &[("folk", 2), ("rock", 2)]);
    }
}

#[test]
fn key_column_is_found_by_its_values() {
    for (table, expected) in [
        ("Index,Genre\nML1,Folk\nML2,Rock\n", &[("folk", 1), ("rock", 1)][..]),
        ("ML1.txt,Folk\nML2.txt,Rock\n", &[("folk", 1), ("rock", 1)]),
        ("ML1,Folk\nML2,Rock\n", &[("lyrics", 2)]),
    ] {
        let sandbox = Sandbox::new();
        (1..=2).for_each(|number| drop(sandbox.write_file(format!("d/lyrics/ML{number}.txt"), make_verse(number))));
        sandbox.write_file("d/labels.csv", table);
        assert_genres(&sandbox, &["d"], expected);
    }
}

#[test]
fn label_table_labels_transcripts() {
    let sandbox = Sandbox::new();
    let format_json = |text: String| serde_json::json!({"text": text, "language": "en"}).to_string();
    sandbox.write_file("d/a.json", format_json(make_verse(0)));
    sandbox.write_file("d/b.json", format_json(make_verse(1)));
    sandbox.write_file("d/c.tsv", "start\tend\ttext\n0\t1\t\"tin moon over the harbour\n2\t3\trow me home\"\n");
    sandbox.write_file("labels.csv", "file,genre\na.json,Folk\nb.mp3,Rock\nc,Folk\n");
    assert_genres(&sandbox, &["d", "--label-table", "labels.csv"], &EXPECTED_GENRES);
}
