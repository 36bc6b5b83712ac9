//! Tests that errors name unsupported formats and give hints for usage mistakes.

use std::fs;
use std::fs::File;

use crate::common::tables::{build_json_lines, compress_gzip, get_field_values, run_words_on_file};
use crate::common::{BINARY_PATH, CommandOutput, Sandbox};

#[test]
fn unsupported_binary_format_is_named_in_error() {
    let tar = [&[0; 257][..], b"ustar\x0000", &[0; 300]].concat();
    let cases: [(&[u8], &str); 8] = [
        (b"%PDF-1.7\n1 0 obj\n", "a PDF document"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "an image (PNG)"),
        (b"SQLite format 3\0\x10\0\x01\x01", "an SQLite database"),
        (b"ARROW1\0\0\xff\xff\xff\xff\x01\0\0\0", "an Arrow (Feather) table"),
        (b"\x80\x04\x95\x05\0\0\0\0\0\0\0]\x94K\x01a.", "a Python pickle"),
        (b"7z\xbc\xaf\x27\x1c\0\x04\0\0\0", "an archive (7Z)"),
        (b"MThd\0\0\0\x06\0\0\0\x01\0\x60", "a MIDI file"),
        (&compress_gzip(tar), "an archive (TAR)"),
    ];
    for (bytes, format_name) in cases {
        for name in ["song", "song.txt", "songs.csv"] {
            assert_eq!(
                get_field_values(&run_words_on_file(name, bytes, &[]).assert_exit(1, &[name, format_name]), "reason"),
                ["unreadable"]
            );
        }
        CommandOutput::from_command(Sandbox::new().build_command(&["words"]).write_stdin(bytes))
            .assert_exit(1, &["standard input", format_name]);
    }
}

#[test]
fn lyrics_passed_as_path_produce_hint() {
    let sandbox = Sandbox::new();
    for lyrics in ["tin moon over the dock", "tin moon.\nrow me home", &"row me home / ".repeat(400)] {
        sandbox.run_cli(&["words", lyrics]).assert_exit(1, &["if these are lyrics", "standard input"]);
    }
    sandbox.run_cli(&["words", "Odile Fen - Tin Moon.txt"]).assert_exit(1, &["check the path"]);
}

#[test]
fn file_passed_as_subcommand_produces_hint() {
    Sandbox::new().run_cli(&["song.txt"]).assert_exit(2, &["lyricknn classify FILE"]);
    assert!(!Sandbox::new().run_cli(&["clasify"]).stderr.contains("classify FILE"));
}

#[cfg(unix)]
#[test]
fn input_that_is_stdout_is_not_read_or_modified() {
    let sandbox = Sandbox::new();
    let table = sandbox.write_file("d/s.jsonl", build_json_lines());
    sandbox.write_file("song.txt", "tin moon");
    sandbox.write_file("list", "song.txt\nlink.jsonl\n");
    fs::hard_link(&table, sandbox.get_path("link.jsonl")).unwrap();
    let run_appending_to_table = |args: &[&str]| {
        let mut process = sandbox.build_process(BINARY_PATH);
        process
            .args(args)
            .stdin(File::open(&table).unwrap())
            .stdout(File::options().append(true).open(&table).unwrap());
        let output = process.output().unwrap();
        assert_eq!(fs::read_to_string(&table).unwrap(), build_json_lines(), "{args:?}");
        assert!(!output.status.success(), "{args:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    for args in [
        &["classify", "d/s.jsonl"][..],
        &["words", "song.txt", "link.jsonl"],
        &["words"],
        &["words", "--files-from", "list"],
    ] {
        assert!(run_appending_to_table(args).contains("is also the output"), "{args:?}");
    }
    assert!(run_appending_to_table(&["words", "d"]).contains("no songs"));

    sandbox.write_file("m/a.txt", "tin moon");
    let results = sandbox.get_path("m/results.txt");
    assert!(
        sandbox
            .build_process(BINARY_PATH)
            .args(["words", "m"])
            .stdout(File::create(&results).unwrap())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(fs::read_to_string(results).unwrap(), "tin moon\n");
}

#[test]
fn unsupported_text_format_is_named_in_error() {
    let utf16_bytes: Vec<u8> = "tin moon over the harbour wall".bytes().flat_map(|byte| [byte, 0]).collect();
    let files: [(&str, &[u8], &str); 3] = [
        ("s.csv", b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
        ("s.xml", b"<?xml version=\"1.0\"?><score-partwise></score-partwise>", "MusicXML"),
        ("s.txt", &utf16_bytes, "--encoding utf-16le"),
    ];
    let sandbox = Sandbox::new();
    for (name, bytes, message) in files {
        sandbox.write_file(name, bytes);
        sandbox.run_cli(&["classify", name]).assert_exit(1, &[message]);
    }
    sandbox.write_file("bare.csv", "genre,lyrics\n");
    sandbox.run_cli(&["stats", "bare.csv"]).assert_exit(2, &["has no rows"]);
}

#[test]
fn xml_and_html_tables_are_rejected() {
    let xml = format!("<data>{}</data>", "<row><title>A</title><lyrics>tin moon</lyrics></row>".repeat(2));
    let html = "<table><tr><th>Genre</th><th>Lyrics</th></tr><tr><td>Folk</td><td>tin moon</td></tr></table>";
    for (name, text) in [
        ("s.xml", xml.as_str()),
        ("s.html", html),
        ("s.fods", "<office:document><office:body><office:spreadsheet/></office:body></office:document>"),
        ("s.xml", r#"<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"/>"#),
    ] {
        run_words_on_file(name, text, &[]).assert_exit(1, &["a table in XML or HTML", "CSV"]);
    }
}
