//! Tests directories of tables, and directory levels that are not genres.

use super::{assert_genres, make_verse, run_stats};
use crate::common::Sandbox;
use crate::common::tables::{
    assert_songs, build_json_lines, build_parquet, compress_gzip, get_field_values, get_song_rows, to_csv,
};

/// Writes a two-song table with no genre column at each path in `names`.
fn create_sandbox_with_tables(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (index, name) in names.iter().enumerate() {
        sandbox.write_file(
            name,
            to_csv(&[vec!["lyrics"], vec![&make_verse(2 * index)], vec![&make_verse(2 * index + 1)]], b','),
        );
    }
    sandbox
}

#[test]
fn table_parts_are_read_in_order() {
    let (sandbox, rows) = (Sandbox::new(), get_song_rows());
    sandbox.write_file("parts/part-0.csv", to_csv(&rows[..2], b','));
    sandbox.write_file("parts/part-1.csv", "");
    sandbox.write_file("parts/part-2.csv.gz", compress_gzip(to_csv(&[&rows[..1], &rows[2..]].concat(), b';')));
    assert_songs(&sandbox.run_cli(&["words", "parts", "--format", "json"]), "parts");

    sandbox.write_file("s.parquet/part-00000-c000.snappy.parquet", build_parquet());
    for name in ["_SUCCESS", ".part-00000-c000.snappy.parquet.crc", "_delta_log/0.json", "README.txt"] {
        sandbox.write_file(format!("s.parquet/{name}"), "{\"text\": \"no song\"}");
    }
    assert_genres(&sandbox, &["s.parquet"], &[("folk", 2), ("hip-hop", 1)]);
}

#[test]
fn tables_are_read_only_if_they_outnumber_song_files() {
    let sandbox = create_sandbox_with_tables(&["files/index.csv", "tables/b.csv", "tables/d.csv"]);
    for name in ["files/a.txt", "files/z.txt", "tables/README.txt", "tables/a.txt"] {
        sandbox.write_file(name, make_verse(9));
    }
    let expected_ids = ["tables/a.txt", "tables/b.csv:2", "tables/b.csv:4", "tables/d.csv:2", "tables/d.csv:4"];
    // `classify` starts reading before the directory walk finishes.
    for command in ["words", "classify"] {
        let read_ids = |directory| {
            get_field_values(&sandbox.run_cli(&[command, directory, "--format", "json"]).assert_success(), "id")
        };
        assert_eq!(read_ids("files"), ["files/a.txt", "files/z.txt"]);
        assert_eq!(read_ids("tables"), expected_ids);
    }
}

#[test]
fn table_without_lyrics_is_skipped_with_warning() {
    let sandbox = Sandbox::new();
    sandbox.write_file("set/artists.csv", "artist,born\nOdile Fen,1980\n");
    sandbox.write_file("set/data/train.jsonl", build_json_lines());
    assert_genres(&sandbox, &["set"], &[("folk", 2), ("hip-hop", 1)])
        .assert_exit(0, &["skipped 1 table", "artists.csv"]);
}

#[test]
fn genre_is_inferred_from_table_path() {
    let cases: [[&str; 2]; 6] = [
        ["d/folk.csv", "d/hip_hop.csv"],
        ["d/kaggle_Folk_lyrics.csv", "d/kaggle_Hip-Hop_lyrics.csv"],
        ["d/train/folk-01.csv", "d/test/hip hop (train).csv"],
        ["d/Folk/songs.csv", "d/Hip-Hop/songs.csv"],
        ["d/data/folk.csv/part-0.csv", "d/data/hip-hop.csv/part-0.csv"],
        ["d/year=1/genre=Folk/part-0.csv", "d/year=2/genre=Hip%20Hop/part-0.csv"],
    ];
    for names in cases {
        let sandbox = create_sandbox_with_tables(&names);
        assert_genres(&sandbox, &["d"], &[("folk", 2), ("hip-hop", 2)])
            .assert_exit(0, &["from its file or directory name"]);
        assert_genres(&sandbox, &names, &[("folk", 2), ("hip-hop", 2)]);
    }
}

#[test]
fn non_genre_table_names_yield_no_labels() {
    for names in
        [["d/train.csv", "d/test.csv"], ["d/part-0.csv", "d/part-1.csv"], ["d/Odile Fen.csv", "d/Rue Marsh.csv"]]
    {
        create_sandbox_with_tables(&names)
            .run_cli(&["stats", "d"])
            .assert_exit(2, &["no genre column", "--label-column"]);
    }
}

#[test]
fn split_directories_are_neither_genres_nor_artists() {
    for layout in ["GENRE/SPLIT", "SPLIT/GENRE", "SPLIT/GENRE/Odile GENRE", "GENRE/SPLIT/Odile GENRE"] {
        let sandbox = Sandbox::new();
        let combinations =
            ["Folk", "Pop"].into_iter().flat_map(|genre| ["Train", "test_set", "valid"].map(|split| (genre, split)));
        for (index, (genre, split)) in combinations.enumerate() {
            sandbox.write_file(
                format!("d/{}/{index}.txt", layout.replace("GENRE", genre).replace("SPLIT", split)),
                make_verse(index),
            );
        }
        let artist_count = u64::from(layout.contains("Odile"));
        assert_eq!(
            run_stats(&sandbox, &["d"]).0,
            [("folk".into(), 3, artist_count), ("pop".into(), 3, artist_count)],
            "{layout}"
        );
    }
}

#[test]
fn train_directory_among_artists_is_an_artist() {
    let sandbox = Sandbox::new();
    ["Odile Fen", "Rue Marsh", "Train"]
        .iter()
        .for_each(|artist| drop(sandbox.write_file(format!("d/Rock/{artist}/a.txt"), make_verse(0))));
    assert_eq!(
        get_field_values(&sandbox.run_cli(&["words", "d", "--format", "json"]).assert_success(), "artist"),
        ["Odile Fen", "Rue Marsh", "Train"]
    );
}

#[test]
fn directory_without_songs_reports_its_contents() {
    let sandbox = Sandbox::new();
    ["d/a.pdf", "d/Rock/b.pdf", "d/c.jpg"].iter().for_each(|name| drop(sandbox.write_file(name, "")));
    sandbox.write_file("t/artists.csv", "artist,born\nOdile Fen,1980\n");
    sandbox.write_file("e/.hidden", "");
    sandbox.write_file("song.txt", make_verse(0));
    for (directory, expected_message) in
        [("d", ".pdf: 2, .jpg: 1"), ("t", "the columns are artist, born"), ("e", "it is empty")]
    {
        let run = sandbox
            .run_cli(&["words", directory, "song.txt", "--format", "json"])
            .assert_exit(1, &["no songs", expected_message]);
        assert_eq!(get_field_values(&run, "id"), ["song.txt"]);
        sandbox.run_cli(&["stats", directory]).assert_exit(2, &["no songs", expected_message]);
    }
}

#[test]
fn wrappers_splits_and_auxiliary_files_are_not_genres() {
    for paths in [
        ["set/lyrics/folk/a.txt", "set/lyrics/pop/b.txt"],
        ["set/harbour-main/folk/a.txt", "set/harbour-main/pop/b.txt"],
        ["set/folk_train/a.txt", "set/pop_test/b.txt"],
        ["set/FolkLyrics.csv", "set/PopLyrics.csv"],
        ["set/songs (folk).csv", "set/songs (pop).csv"],
    ] {
        let sandbox = Sandbox::new();
        for (index, path) in paths.into_iter().enumerate() {
            let song = make_verse(index);
            sandbox.write_file(path, if path.ends_with("csv") { format!("id,lyrics\n1,\"{song}\"\n") } else { song });
        }
        sandbox.write_file(
            "set/dataset_info.json",
            r#"{"features": {"lyrics": {"dtype": "string"}, "genre": {"dtype": "string"}}}"#,
        );
        assert_genres(&sandbox, &["set"], &[("folk", 1), ("pop", 1)]);
    }
}

#[test]
fn spark_text_parts_are_tables() {
    let (sandbox, lines) = (Sandbox::new(), build_json_lines());
    let (first, rest) = lines.split_once('\n').unwrap();
    sandbox.write_file("d/part-00000", first);
    sandbox.write_file("d/part-00001", "");
    sandbox.write_file("d/part-r-00002.gz", compress_gzip(rest));
    sandbox.write_file("d/_SUCCESS", "");
    assert_songs(&sandbox.run_cli(&["words", "d", "--format", "json"]), "parts");
}

#[test]
fn recycle_bins_are_ignored_in_any_letter_case() {
    let sandbox = Sandbox::new();
    for directory in ["$Recycle.Bin/S-1-5", "$RECYCLE.BIN", "x/$recycle.bin", "#recycle", "RECYCLER", "y/Recycler"] {
        sandbox.write_file(format!("d/{directory}/a.txt"), make_verse(0));
    }
    assert_eq!(get_field_values(&sandbox.run_cli(&["words", "d", "--format", "json"]), "id"), ["d/y/Recycler/a.txt"]);
}
