//! Tests that one encoding is detected and applied per file.

use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

use crate::common::tables::{compress_gzip, get_field_values, run_words_on_file};
use crate::common::{CommandOutput, Sandbox};

const RUSSIAN_LINE: &str = "снег падает на крыши старых домов";

#[test]
fn header_is_decoded_with_row_encoding() {
    let table = format!("Год,lyrics\n{}", format!("1999,{RUSSIAN_LINE}\n").repeat(30));
    let run = run_words_on_file("s.csv", WINDOWS_1251.encode(&table).0, &["--id-column", "Год"]).assert_success();
    assert_eq!([get_field_values(&run, "id"), get_field_values(&run, "words")], [["1999"; 30], [RUSSIAN_LINE; 30]]);
}

#[test]
fn legacy_encoding_is_detected_after_long_ascii_prefix() {
    let table = format!(
        "id,lyrics\n{}{}",
        "1,tin moon over the loading dock\n".repeat(9000),
        format!("2,я и ты\n3,{RUSSIAN_LINE}\n").repeat(9)
    );
    let bytes = WINDOWS_1251.encode(&table).0;
    let piped = CommandOutput::from_command(
        Sandbox::new().build_command(&["words", "--format", "json"]).write_stdin(bytes.to_vec()),
    );
    for run in
        [run_words_on_file("s.csv", &bytes, &[]), run_words_on_file("s.csv.gz", compress_gzip(&bytes), &[]), piped]
    {
        assert_eq!(get_field_values(&run.assert_success(), "words")[9000..], ["я и ты", RUSSIAN_LINE].repeat(9));
    }
}

#[test]
fn shift_jis_trail_byte_is_not_a_separator() {
    // In Shift JIS, some of these characters have the trail byte `|` or `\`.
    let words = "ポケットの中のソファと、あなたの歌をわたしは忘れない";
    let table = format!("id|lyrics\n{}", format!("1|{words}\n").repeat(3));
    assert_eq!(
        get_field_values(
            &run_words_on_file("s.csv", SHIFT_JIS.encode(&table).0, &["--keep-columns"]).assert_success(),
            "lyrics"
        ),
        [words; 3]
    );
}

#[test]
fn final_non_ascii_byte_of_legacy_file_is_decoded() {
    let sandbox = Sandbox::new();
    sandbox.write_file("m/s.txt", WINDOWS_1252.encode("row me home to the café").0);
    sandbox.write_file("s.csv", WINDOWS_1252.encode("lyrics\nrow me home to the café").0);
    for input in ["m", "m/s.txt", "s.csv"] {
        assert_eq!(sandbox.run_cli(&["words", input]).assert_success().stdout, "row me home to the café\n", "{input}");
    }
}

#[test]
fn utf8_character_split_across_reads_is_decoded() {
    for length in 8170..8200 {
        let table = format!("id,lyrics\n{},月 café\n", "1".repeat(length));
        assert_eq!(
            get_field_values(&run_words_on_file("s.csv", table, &[]).assert_success(), "words"),
            ["月 café"],
            "{length}"
        );
    }
}

/// Asserts that `bytes` has the `expected` words as a file, in a directory, compressed and on standard input.
#[track_caller]
fn assert_decodes_to(bytes: &[u8], expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_file("m/s.txt", bytes);
    sandbox.write_file("s.txt.gz", compress_gzip(bytes));
    for input in ["m", "m/s.txt", "s.txt.gz", "-"] {
        let run = CommandOutput::from_command(sandbox.build_command(&["words", input]).write_stdin(bytes));
        assert_eq!(run.assert_success().stdout.trim_end(), expected, "{input}");
    }
}

#[test]
fn html_meta_element_declares_encoding() {
    let script = format!("<script>{}</script>", "0;".repeat(20_000));
    for (head, encoding, expected) in [
        ("<meta charset=iso-8859-15>", encoding_rs::ISO_8859_15, "mon cœur"),
        ("<META CHARSET='Macintosh'/>", encoding_rs::MACINTOSH, "café"),
        ("<meta charset=iso-2022-jp>", encoding_rs::ISO_2022_JP, "港の月"),
        (r#"<meta content="text/html; charset = 'koi8-r'" http-equiv="Content-Type">"#, encoding_rs::KOI8_R, "я"),
        ("<!-- <meta charset=koi8-r> --><meta name=a content='charset=gbk'><meta charset=cp1251>", WINDOWS_1251, "я"),
        ("<meta charset=windows-1251>", encoding_rs::UTF_8, RUSSIAN_LINE),
        ("<meta charset=utf-16>", WINDOWS_1251, RUSSIAN_LINE),
    ] {
        let page = format!("<!DOCTYPE html><head>{head}{script}</head><body><div>{expected}</div></body>");
        assert_decodes_to(&encoding.encode(&page).0, expected);
    }
}

#[test]
fn rtf_bytes_are_decoded_with_declared_code_page() {
    for (bytes, expected) in [
        (&b"{\\rtf1\\ansi\\ansicpg1251 \xff}"[..], "я"),
        (b"{\\rtf1\\ansi ni\xf1a}", "niña"),
        (b"{\\rtf1\\pc caf\x82 ni\\'a4a}", "café niña"),
        (b"{\\rtf1\\pca n\\'c6o}", "não"),
        (b"{\\rtf1\\mac caf\x8e}", "café"),
        (b"{\\rtf1\\ansicpg852 bia\x88y}", "biały"),
        (b"{\\rtf1{\\fonttbl{\\f0\\fcharset0 A;}{\\f1\\fcharset204 B;}}\\f0 caf\xe9 \\f1 \xff}", "café я"),
        // The trail bytes are a backslash and a closing brace.
        (b"{\\rtf1\\ansicpg932 \x83\\\x83}\\par}", "ソマ"),
        ("{\\rtf1\\ansicpg1251 café}".as_bytes(), "café"),
        (b"{\\rtf1\\ansicpg1361 tin moon}", "tin moon"),
    ] {
        assert_decodes_to(bytes, expected);
    }
    run_words_on_file("s.rtf", b"{\\rtf1\\ansicpg1361 \x88a}", &[])
        .assert_exit(1, &["s.rtf", "code page", "plain text"]);
}
