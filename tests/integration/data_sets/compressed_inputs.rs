//! Tests workbooks, archives and compression.

use std::io::Read;

use super::{assert_genres, make_verse};
use crate::common::tables::{
    assert_songs, build_delimited_table, build_json_lines, build_ods, build_xlsx, build_zip, compress_gzip,
    get_field_values, get_song_rows, run_words_on_file, to_csv,
};
use crate::common::{CommandOutput, Sandbox};

/// The `xz` output for a two-line table: the header `lyrics` and the row `tin moon`.
const XZ_FIXTURE: &[u8] =
    b"\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\
\x0f\x6c\x79\x72\x69\x63\x73\x0a\x74\x69\x6e\x20\x6d\x6f\x6f\x6e\x0a\x00\xf1\xe3\x89\x0f\x2f\x7a\xa6\xea\
\x00\x01\x28\x10\xe5\x0b\x6c\x60\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a";

#[test]
fn all_containers_yield_same_songs_from_path_or_pipe() {
    let csv = build_delimited_table(b',');
    let mut bzipped = Vec::new();
    bzip2::read::BzEncoder::new(csv.as_bytes(), bzip2::Compression::fast()).read_to_end(&mut bzipped).unwrap();
    let indented = get_song_rows().into_iter().map(|row| [vec![""], row].concat());
    let titled = [vec!["My songs"], vec![]].into_iter().chain(indented).chain([vec![], vec!["", "title"]]).collect();
    let cases = [
        ("s.xlsx", build_xlsx(&[("Songs", get_song_rows())], "")),
        ("titled.xlsx", build_xlsx(&[("Empty", vec![]), ("Songs", titled)], "")),
        ("s.ods", build_ods(&get_song_rows())),
        ("s.zip", build_zip(&[("s.csv", csv.as_bytes())])),
        (
            "mac.zip",
            build_zip(&[("set/s.jsonl.gz", &compress_gzip(build_json_lines())), ("__MACOSX/set/._s.csv", b"\0\x05")]),
        ),
        ("book.zip", build_zip(&[("s.xlsx", &build_xlsx(&[("Songs", get_song_rows())], ""))])),
        ("s.csv.bz2", bzipped),
        ("padded.csv.gz", [compress_gzip(&csv), vec![0; 512]].concat()),
    ];
    for (name, bytes) in cases {
        assert_songs(&run_words_on_file(name, &bytes, &[]), name);
        assert_songs(&run_words_on_file("no-extension", &bytes, &[]), name);
        assert_songs(
            &CommandOutput::from_command(
                Sandbox::new().build_command(&["words", "--format", "json"]).write_stdin(bytes),
            ),
            name,
        );
    }
    assert_eq!(
        get_field_values(&run_words_on_file("s.csv.xz", XZ_FIXTURE, &[]).assert_success(), "words"),
        ["tin moon"]
    );
}

#[test]
fn sheets_with_lyrics_are_read_and_labelled_by_name() {
    let verses: Vec<_> = (0..3).map(make_verse).collect();
    let sheets = [
        ("Notes", vec![vec!["saved", "Monday"]]),
        ("Folk", vec![vec!["lyrics"], vec![&verses[0]], vec![&verses[1]]]),
        ("Pop", vec![vec!["year", "lyrics"], vec!["1999", &verses[2]]]),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_file("s.xlsx", build_xlsx(&sheets, ""));
    assert_genres(&sandbox, &["s.xlsx"], &[("folk", 2), ("pop", 1)]).assert_exit(0, &["skipped 1 table", "Notes"]);
    let ids = get_field_values(&sandbox.run_cli(&["words", "s.xlsx", "--format", "json"]).assert_success(), "id");
    assert_eq!(ids, ["s.xlsx/Folk:2", "s.xlsx/Folk:3", "s.xlsx/Pop:2"]);
}

#[test]
fn merged_cell_is_copied_to_each_row() {
    let rows = vec![vec!["genre", "lyrics"], vec!["Folk", "tin"], vec!["", "moon"], vec!["", "rust"]];
    let workbook = build_xlsx(&[("A", rows)], r#"<mergeCells><mergeCell ref="A2:A3"/></mergeCells>"#);
    assert_eq!(
        get_field_values(&run_words_on_file("s.xlsx", workbook, &[]).assert_success(), "label"),
        ["Folk", "Folk", ""]
    );
}

#[test]
fn archive_is_read_like_a_directory() {
    let verses: Vec<_> = (0..3).map(make_verse).collect();
    let sandbox = Sandbox::new();
    let names = ["set/Pop/c.txt", "set/Folk/b.lrc", "set/Folk/a.txt"];
    sandbox.write_file(
        "files.zip",
        build_zip(&names.into_iter().zip(verses.iter().map(String::as_bytes)).collect::<Vec<_>>()),
    );
    assert_genres(&sandbox, &["files.zip"], &[("folk", 2), ("pop", 1)]);
    let ids = get_field_values(&sandbox.run_cli(&["words", "files.zip", "--format", "json"]).assert_success(), "id");
    assert_eq!(ids, ["files.zip/set/Folk/a.txt", "files.zip/set/Folk/b.lrc", "files.zip/set/Pop/c.txt"]);

    let build_table = |verse: &str| to_csv(&[vec!["lyrics"], vec![verse]], b',');
    sandbox.write_file(
        "tables.zip",
        build_zip(&[("folk.csv", build_table(&verses[0]).as_bytes()), ("pop.csv", build_table(&verses[1]).as_bytes())]),
    );
    assert_genres(&sandbox, &["tables.zip"], &[("folk", 1), ("pop", 1)]);
}

#[test]
fn melody_table_is_selected_from_workbook_or_archive() {
    let tunes = vec![vec!["name", "melody"], vec!["up", "c-d-e"], vec!["down", "e-d-c"]];
    let sandbox = Sandbox::new();
    sandbox.write_file("s.csv", to_csv(&tunes, b','));
    sandbox.write_file(
        "s.zip",
        build_zip(&[("a.csv", b"saved,by\nMonday,me\n"), ("b.csv", to_csv(&tunes, b',').as_bytes())]),
    );
    sandbox.write_file("s.xlsx", build_xlsx(&[("Notes", vec![vec!["saved", "Monday"]]), ("Tunes", tunes)], ""));
    let run_distances = |name| sandbox.run_cli(&["melody", "distances", name]).assert_success().stdout;
    assert!(run_distances("s.csv").contains("down"));
    assert_eq!([run_distances("s.zip"), run_distances("s.xlsx")], [run_distances("s.csv"), run_distances("s.csv")]);
}

#[test]
fn oversized_corrupt_nested_and_songless_archives_are_rejected() {
    let mut bomb = build_zip(&[("s.csv", b"lyrics\ntin moon\n")]);
    // The offset of the uncompressed size in the central directory.
    let size_offset = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    bomb[size_offset..size_offset + 4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    run_words_on_file("s.zip", &bomb, &[]).assert_exit(1, &["1024 MB", "200 times its size"]);
    run_words_on_file("s.xlsx", &bomb, &[]).assert_exit(1, &["1024 MB"]);
    bomb[size_offset..size_offset + 4].copy_from_slice(&3u32.to_le_bytes());
    run_words_on_file("s.zip", &bomb, &[]).assert_exit(1, &["s.zip/s.csv", "corrupt"]);
    run_words_on_file("s.zip", build_zip(&[("inner.zip", &build_zip(&[("s.txt", b"tin moon")]))]), &[])
        .assert_exit(1, &["nested archives"]);
    run_words_on_file("s.zip", build_zip(&[("a.pdf", b"")]), &[]).assert_exit(1, &["no songs", ".pdf: 1"]);
}

#[test]
fn legacy_member_names_are_decoded() {
    for (expected, bytes, flags) in [
        ("Романс/Тихая гавань", encoding_rs::IBM866.encode("Романс/Тихая гавань").0, &[][..]),
        ("Романс/Тихая гавань", encoding_rs::IBM866.encode("Романс/Тихая гавань").0, &["--encoding", "windows-1251"]),
        ("ロック/港のソファ", encoding_rs::SHIFT_JIS.encode("ロック/港のソファ").0, &[]),
        ("演歌", encoding_rs::SHIFT_JIS.encode("演歌").0, &["--encoding", "shift_jis"]),
        ("Романс/Тихая гавань", encoding_rs::WINDOWS_1251.encode("Романс/Тихая гавань").0, &[]),
        ("Forró/Café", b"Forr\xa2/Caf\x82"[..].into(), &[]),
        ("Forró/Canção", b"Forr\xf3/Can\xe7\xe3o"[..].into(), &["--encoding", "windows-1252"]),
        // "Canção" in code page 850 and "Sokół" in 852, which only the warning can reveal.
        ("Canç╞o", b"Can\x87\xc6o"[..].into(), &[]),
        ("Sokóê", b"Sok\xa2\x88"[..].into(), &[]),
    ] {
        // The writer accepts only UTF-8, so a placeholder of the same length is replaced in both headers.
        let placeholder = "~".repeat(bytes.len());
        let mut archive = build_zip(&[(&format!("{placeholder}.txt"), b"tin moon")]);
        while let Some(offset) = archive.windows(bytes.len()).position(|window| window == placeholder.as_bytes()) {
            archive[offset..offset + bytes.len()].copy_from_slice(&bytes);
        }
        let run = run_words_on_file("s.zip", archive, flags).assert_exit(0, &["not UTF-8", expected, "extract"]);
        assert_eq!(get_field_values(&run, "id"), [format!("s.zip/{expected}.txt")]);
    }
}
