//! Tests that input past a limit gets an error, and not an abort, with 256 MB of address space.
#![cfg(target_os = "linux")]

use std::io::{Cursor, Write};

use super::workbooks::{build_song_sheet, format_ods_cell, format_ods_row};
use crate::common::tables::{
    build_ods_from_xml, build_xlsx, build_zip, compress_gzip, get_field_values, run_words_on_file,
};
use crate::common::{BINARY_PATH, CommandOutput, Sandbox, get_repo_path};

#[track_caller]
fn assert_rejected(name: &str, bytes: &[u8], expected_fragment: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_file(name, bytes);
    let mut shell = assert_cmd::Command::from_std(sandbox.build_process("sh"));
    shell.args(["-c", r#"ulimit -v 262144; exec "$0" words --threads 2 "$1""#, BINARY_PATH, name]);
    CommandOutput::from_command(&mut shell).assert_exit(1, &[name, expected_fragment]);
}

/// Returns a gzip stream of `prefix` and then `megabytes` of repeated `filler`.
fn build_gzip_bomb(prefix: &str, filler: &str, megabytes: usize) -> Vec<u8> {
    [compress_gzip(prefix), compress_gzip(filler.repeat((1 << 20) / filler.len())).repeat(megabytes)].concat()
}

#[test]
fn oversized_text_formats_are_rejected() {
    for (name, prefix, filler, expected_fragment) in [
        ("song.txt.gz", "", "tin moon\n", "2 MB per song"),
        ("row.csv.gz", "id,lyrics\n1,", "tin moon ", "limit of 8 MB"),
        ("quote.csv.gz", "id,lyrics\n1,\"", "tin moon over the harbour, row me home\n", "found no row in 64 MB"),
        ("row.jsonl.gz", "{\"lyrics\": \"rust\"}\n{\"lyrics\": \"", "tin moon ", "limit of 8 MB"),
        ("row.json.gz", "[{\"lyrics\": \"rust\"}, {\"lyrics\": \"", "tin moon ", "limit of 8 MB"),
        ("deep.json.gz", "[{\"lyrics\": ", "[", "levels deep"),
        ("grid.json.gz", "[[\"id\", \"lyrics\"], [1, \"rust\"], [2, \"", "tin moon ", "available memory"),
        ("row.train.gz", "__label__folk rust\n__label__folk ", "tin moon ", "limit of 8 MB"),
        ("timed.tsv.gz", "start\tend\ttext\n0\t1\trust\n", "1\t2\ttin moon over the harbour\n", "2 MB per song"),
        ("long.xml.gz", "<plist><dict><key>a</key><string>", "tin moon ", "limit of 8 MB"),
        ("deep.xml.gz", "<plist><dict><key>a</key>", "<a>", "levels deep"),
    ] {
        assert_rejected(name, &build_gzip_bomb(prefix, filler, 300), expected_fragment);
    }
    let build_song = |id| format!("{id},0,1,rust\n{}", format!("{id},1,2,{}\n", "tin moon ".repeat(50)).repeat(2000));
    let members = (0..300).flat_map(|id| compress_gzip(build_song(id)));
    let songs: Vec<u8> = compress_gzip("song_id,start,end,text\n").into_iter().chain(members).collect();
    assert_rejected("songs.csv.gz", &songs, "available memory");
    // A zstd frame header that declares a window of 1 GB.
    assert_rejected("window.csv.zst", b"\x28\xb5\x2f\xfd\x00\xa0\x39\x00\x00lyrics\n", "window exceeds the limit");
    assert_rejected("counts.txt", b"%tin,moon\nTRA,1,1:4000000000\n", "2 MB per song");
    assert_rejected("words.txt", format!("%{}a\nTRA,1,1:1\n", "a,".repeat(3 << 20)).as_bytes(), "1000000 words");
    assert_rejected("long.m3u", "a.mp3\n".repeat(100_001).as_bytes(), "100000 entries");
}

#[test]
fn lines_of_oversized_quoted_cell_are_not_rows() {
    for closing_quote in ["", "\""] {
        let cell = "tin moon over the harbour, row me home\n".repeat(300_000);
        let table = format!("id,lyrics\n1,rust\n2,\"{cell}{closing_quote}\n3,rain\n4\n");
        let run = run_words_on_file("s.csv", table, &[]).assert_exit(1, &["line 3: a quote", "line 300005"]);
        assert_eq!(get_field_values(&run, "words"), ["rust", "", "rain", ""]);
    }
}

#[test]
fn oversized_packages_are_rejected() {
    assert_rejected("sheets.ods", &build_ods_from_xml(&"<table:table/>".repeat(10_001)), "10000 sheets");
    let document = format!("<document xmlns='wordprocessingml'><body>{}</body></document>", "<p/>".repeat(500_000));
    let parts = [("[Content_Types].xml", &b""[..]), ("word/document.xml", document.as_bytes())];
    assert_rejected("nodes.docx", &build_zip(&parts), "exceeds a size or nesting limit");
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    (0..250_000).for_each(|index| archive.start_file(format!("{index}.txt"), options).unwrap());
    assert_rejected("members.zip", archive.finish().unwrap().get_ref(), "250000 members");
}

#[test]
fn oversized_audio_tag_is_rejected() {
    let encode_syncsafe = |length: usize| [21, 14, 7, 0].map(|shift| (length >> shift) as u8 & 0x7f);
    let body = [&b"\x03eng\0"[..], &b"tin moon\n".repeat(14 << 20)].concat();
    let audio = std::fs::read(get_repo_path("tests/fixtures/audio/silence.mp3")).unwrap();
    let (tag_size, frame_size) = (encode_syncsafe(body.len() + 10), encode_syncsafe(body.len()));
    let file = [&b"ID3\x04\0\0"[..], &tag_size, b"USLT", &frame_size, b"\0\0", &body, &audio].concat();
    assert_rejected("long.mp3", &file, "not enough memory");
}

#[test]
fn repeated_ods_cells_are_rejected() {
    let wide_row = [format_ods_cell("tin moon", r#"table:number-columns-repeated="90""#)];
    assert_rejected("wide.ods", &build_song_sheet(&[format_ods_row(&wide_row, 1_000_000)]), "10000000 cells");
    let long_row = [format_ods_cell("Folk", ""), format_ods_cell(&"tin moon ".repeat(1000), "")];
    assert_rejected("long.ods", &build_song_sheet(&[format_ods_row(&long_row, 1_000_000)]), "1 GB");
}

#[test]
fn shared_xlsx_string_is_counted_for_each_cell() {
    let mut archive = zip::ZipArchive::new(Cursor::new(build_xlsx(&[("Songs", Vec::new())], ""))).unwrap();
    let mut read_member = |name| std::io::read_to_string(archive.by_name(name).unwrap()).unwrap();
    let rows: String =
        (1..=5000).map(|row| format!(r#"<row r="{row}"><c r="A{row}" t="s"><v>0</v></c></row>"#)).collect();
    let mut members = Vec::from(
        ["[Content_Types].xml", "_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"]
            .map(|name| (name, read_member(name))),
    );
    members.push(("xl/worksheets/1.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")));
    members.push(("xl/sharedStrings.xml", format!("<sst><si><t>{}</t></si></sst>", "tin moon ".repeat(30_000))));
    let members: Vec<_> = members.iter().map(|(name, xml)| (*name, xml.as_bytes())).collect();
    assert_rejected("shared.xlsx", &build_zip(&members), "1 GB");
}

#[test]
fn distant_xls_cell_is_rejected() {
    // Two BIFF `Number` records, at A1 and IV65536.
    let build_record =
        |row: u16, column: u16| [&[3, 2, 14, 0][..], &row.to_le_bytes(), &column.to_le_bytes(), &[0; 10]].concat();
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream("Workbook")
        .unwrap()
        .write_all(&[build_record(0, 0), build_record(65_535, 255)].concat())
        .unwrap();
    assert_rejected("far.xls", file.into_inner().get_ref(), "not enough memory");
}
