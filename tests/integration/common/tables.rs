//! Three fixture songs, and functions that serialise them as tables, workbooks and archives.

use std::io::{Cursor, Write};
use std::sync::Arc;

use parquet::data_type::ByteArrayType;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use serde_json::Value;

use super::{CommandOutput, Sandbox};

/// Title, artist, genre and lyrics.
pub const SONGS: [[&str; 4]; 3] = [
    [
        "Gate, Rusted",
        "Odile Fen",
        "Folk",
        "rust on the gate, moss on the stone\nshe said \"walk on\" and i walked home",
    ],
    ["808", "Zoë Métro", "Hip-Hop", "café receipts; the meter runs\nwe count the stairs in threes and ones"],
    ["Tin Moon", "Odile Fen", "Folk", "tin moon over the loading dock"],
];
pub const HEADER: [&str; 4] = ["title", "artist", "genre", "lyrics"];

/// Returns the header row and the song rows.
pub fn get_song_rows() -> Vec<Vec<&'static str>> {
    [HEADER].iter().chain(&SONGS).map(|row| row.to_vec()).collect()
}

pub fn to_csv(rows: &[Vec<&str>], separator: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

pub fn build_delimited_table(separator: u8) -> String {
    to_csv(&get_song_rows(), separator)
}

pub fn build_json_objects() -> Vec<Value> {
    SONGS.iter().map(|song| HEADER.into_iter().zip(*song).collect()).collect()
}

pub fn build_json_lines() -> String {
    build_json_objects().iter().map(|object| format!("{object}\n")).collect()
}

pub fn compress_gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn build_zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, bytes) in members {
        let method = if name == "mimetype" { zip::CompressionMethod::Stored } else { zip::CompressionMethod::Deflated };
        writer.start_file(name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// Each of `sheets` is a name and its rows. `trailing_xml` is inserted after the cell data of every sheet.
pub fn build_xlsx(sheets: &[(&str, Vec<Vec<&str>>)], trailing_xml: &str) -> Vec<u8> {
    const RELATIONSHIP_NAMESPACE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let format_relationship = |id: usize, relationship_type: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{RELATIONSHIP_NAMESPACE}/{relationship_type}" Target="{target}"/>"#)
    };
    let (mut sheet_elements, mut relationships, mut parts) = (String::new(), String::new(), Vec::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        sheet_elements += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        relationships += &format_relationship(id, "worksheet", &format!("worksheets/{id}.xml"));
        let data: String = (1..).zip(rows).map(|(row_number, row)| format_xlsx_row(row_number, row)).collect();
        let sheet = format!("<worksheet><sheetData>{data}</sheetData>{trailing_xml}</worksheet>");
        parts.push((format!("xl/worksheets/{id}.xml"), sheet));
    }
    let workbook_relationship = format_relationship(1, "officeDocument", "xl/workbook.xml");
    parts.extend([
        ("[Content_Types].xml".into(), "<Types/>".into()),
        ("_rels/.rels".into(), format!("<Relationships>{workbook_relationship}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{RELATIONSHIP_NAMESPACE}"><sheets>{sheet_elements}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{relationships}</Relationships>")),
    ]);
    build_zip(&parts.iter().map(|(name, xml)| (name.as_str(), xml.as_bytes())).collect::<Vec<_>>())
}

fn format_xlsx_row(row_number: usize, row: &[&str]) -> String {
    let format_cell = |(column, text): (char, &&str)| match text.parse::<f64>() {
        Ok(value) => format!(r#"<c r="{column}{row_number}"><v>{value}</v></c>"#),
        Err(_) => format!(r#"<c r="{column}{row_number}" t="inlineStr"><is><t>{}</t></is></c>"#, escape_xml(text)),
    };
    format!(r#"<row r="{row_number}">{}</row>"#, ('A'..='Z').zip(row).map(format_cell).collect::<String>())
}

pub fn build_ods(rows: &[Vec<&str>]) -> Vec<u8> {
    let format_cell = |text: &&str| {
        let lines: String = text.lines().map(|line| format!("<text:p>{}</text:p>", escape_xml(line))).collect();
        format!(r#"<table:table-cell office:value-type="string">{lines}</table:table-cell>"#)
    };
    let row = |row: &Vec<&str>| {
        format!("<table:table-row>{}</table:table-row>", row.iter().map(format_cell).collect::<String>())
    };
    let table =
        format!(r#"<table:table table:name="Songs">{}</table:table>"#, rows.iter().map(row).collect::<String>());
    build_ods_from_xml(&table)
}

/// `tables` is the content of the `office:spreadsheet` element.
pub fn build_ods_from_xml(tables: &str) -> Vec<u8> {
    let content =
        format!("<office:document-content><office:spreadsheet>{tables}</office:spreadsheet></office:document-content>");
    build_zip(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest/>"),
        ("content.xml", content.as_bytes()),
    ])
}

pub type RowGroupWriter<'a> = SerializedRowGroupWriter<'a, Vec<u8>>;

/// `write_columns` is called once for each of the `row_group_count` row groups.
pub fn build_custom_parquet(
    fields: &str,
    properties: WriterProperties,
    row_group_count: usize,
    write_columns: impl Fn(usize, &mut RowGroupWriter<'_>),
) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type(&format!("message song {{ {fields} }}")).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties)).unwrap();
    for index in 0..row_group_count {
        let mut group = writer.next_row_group().unwrap();
        write_columns(index, &mut group);
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

/// Writes the next column. `levels` are its definition and repetition levels, if it needs them.
pub fn write_column<T: parquet::data_type::DataType>(
    group: &mut RowGroupWriter<'_>,
    values: &[T::T],
    levels: Option<[&[i16]; 2]>,
) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, levels.map(|levels| levels[0]), levels.map(|levels| levels[1])).unwrap();
    column.close().unwrap();
}

pub fn build_parquet_with_properties(properties: WriterProperties) -> Vec<u8> {
    let fields: String = HEADER.iter().map(|name| format!("required binary {name} (UTF8);")).collect();
    build_custom_parquet(&fields, properties, 1, |_, group| {
        (0..HEADER.len())
            .for_each(|index| write_column::<ByteArrayType>(group, &SONGS.map(|song| song[index].into()), None));
    })
}

pub fn build_parquet() -> Vec<u8> {
    build_parquet_with_properties(WriterProperties::default())
}

/// Runs `words` on one file, with JSON output unless `flags` contains `--format`.
pub fn run_words_on_file(name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> CommandOutput {
    let sandbox = Sandbox::new();
    sandbox.write_file(name, bytes);
    let format: &[&str] = if flags.contains(&"--format") { &[] } else { &["--format", "json"] };
    sandbox.run_cli(&[&["words", name], format, flags].concat())
}

/// Returns the field `name` of each record, with an empty string for null.
pub fn get_field_values(output: &CommandOutput, name: &str) -> Vec<String> {
    output.parse_json_lines().iter().map(|record| record[name].as_str().unwrap_or_default().to_owned()).collect()
}

#[track_caller]
pub fn assert_songs(output: &CommandOutput, case_name: &str) {
    assert_eq!((output.exit_code, output.stderr.as_str()), (0, ""), "{case_name}");
    for (index, name) in ["title", "artist", "label", "words"].into_iter().enumerate() {
        assert_eq!(get_field_values(output, name), SONGS.map(|song| song[index]), "{case_name}");
    }
}
