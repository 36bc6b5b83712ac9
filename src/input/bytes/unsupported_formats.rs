//! Detects unsupported file formats, and builds an error with a hint for each.

use std::path::Path;

use infer::MatcherType;

use super::buffered_input::format_input_name;
use crate::error::Setting;
use crate::{Error, Result};

const SAVE_AS_TEXT_HINT: &str = "save the lyrics as plain text";
const EXPORT_AS_M3U_HINT: &str = "export it as M3U or CSV";
const EXPORT_AS_TABLE_HINT: &str = "export the songs as CSV, JSON Lines or Parquet";

/// The signature of legacy Word and Excel files, and of password-protected Office files.
pub const COMPOUND_FILE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

/// The magic number, name and hint of each format that `infer` does not detect or distinguish.
const BINARY_SIGNATURES: [(&[u8], &str, &str); 16] = [
    (
        COMPOUND_FILE_MAGIC,
        "a legacy Word document or password-protected Office file",
        "save it as docx, xlsx or plain text",
    ),
    (b"ARROW1", "an Arrow (Feather) table", EXPORT_AS_TABLE_HINT),
    (b"\xff\xff\xff\xff", "an Arrow stream", EXPORT_AS_TABLE_HINT),
    (b"ORC", "an ORC table", EXPORT_AS_TABLE_HINT),
    (b"Obj\x01", "an Avro table", EXPORT_AS_TABLE_HINT),
    (b"\x89HDF", "an HDF5 file", EXPORT_AS_TABLE_HINT),
    (b"\x93NUMPY", "a NumPy array", EXPORT_AS_TABLE_HINT),
    (b"\x80\x02", "a Python pickle", EXPORT_AS_TABLE_HINT),
    (b"\x80\x03", "a Python pickle", EXPORT_AS_TABLE_HINT),
    (b"\x80\x04", "a Python pickle", EXPORT_AS_TABLE_HINT),
    (b"\x80\x05", "a Python pickle", EXPORT_AS_TABLE_HINT),
    (b"X\n\0\0\0", "an R data file", EXPORT_AS_TABLE_HINT),
    (b"<stata_dta>", "a Stata data file", EXPORT_AS_TABLE_HINT),
    (b"$FL2", "an SPSS data file", EXPORT_AS_TABLE_HINT),
    (b"RDX", "an R data file", EXPORT_AS_TABLE_HINT),
    (b"PK\x05\x06", "an empty zip archive", "create the archive again"),
];

/// The prefix, required marker, name and hint of each unsupported text format.
const TEXT_SIGNATURES: &[(&str, &str, &str, &str)] = &[
    ("#EXTM3U", "", "an M3U playlist that is piped or renamed", "pass its path, with the extension .m3u"),
    ("[playlist]", "File1=", "a PLS playlist", EXPORT_AS_M3U_HINT),
    ("<", "xspf.org/ns/", "an XSPF playlist", EXPORT_AS_M3U_HINT),
    ("version https://git-lfs", "", "a Git LFS pointer", "fetch the real file with `git lfs pull`"),
    ("<", "<score-partwise", "a MusicXML score", SAVE_AS_TEXT_HINT),
    ("<", "<museScore", "a MuseScore score", SAVE_AS_TEXT_HINT),
    ("%!PS", "", "a PostScript document", SAVE_AS_TEXT_HINT),
    ("{", "\"cell_type\":", "a Jupyter notebook", EXPORT_AS_TABLE_HINT),
];
const PROBE_BYTES: usize = 512;

fn make_unsupported_format_error(path: &Path, name: &str, hint: &str) -> Error {
    Error::invalid_input(format_input_name(path), format!("unsupported format: {name}"), hint)
}

/// Rejects unsupported text formats that would otherwise be parsed as a song or a table.
pub fn check_text_format(path: &Path, text: &[u8]) -> Result<()> {
    let head = &text[..text.len().min(PROBE_BYTES)];
    if text.starts_with(b"<") && is_markup_table(text) {
        return Err(make_unsupported_format_error(path, "a table in XML or HTML", EXPORT_AS_TABLE_HINT));
    }
    let signature = TEXT_SIGNATURES.iter().find(|(prefix, marker, ..)| {
        head.starts_with(prefix.as_bytes()) && memchr::memmem::find(head, marker.as_bytes()).is_some()
    });
    signature.map_or(Ok(()), |(.., name, hint)| Err(make_unsupported_format_error(path, name, hint)))
}

/// Whether `text` is a flat OpenDocument or Excel 2003 spreadsheet, XML with multiple songs, or an HTML table whose header row has song columns.
fn is_markup_table(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let header = text.split_once("</tr>").map_or("", |(header, _)| header);
    let has_column = |column: &str| header.contains(&format!(">{column}</th>"));
    let has_multiple = |tag: &str| text.matches(tag).nth(1).is_some();
    text.contains("<office:spreadsheet")
        || (text.contains("<workbook") && text.contains("office:spreadsheet\""))
        || has_multiple("</lyrics>") && (has_multiple("</title>") || has_multiple("</genre>"))
        || (has_column("lyrics") || has_column("text")) && ["genre", "title", "artist"].into_iter().any(has_column)
}

/// Returns the error for a binary file that starts with `bytes`, if its format is recognised.
pub fn diagnose_binary_format(path: &Path, bytes: &[u8]) -> Option<Error> {
    if let Some(encoding) = detect_utf16_without_bom(bytes) {
        let hint = format!("read it with {} {encoding}", Setting("encoding"));
        return Some(Error::invalid_input(
            format_input_name(path),
            "the file appears to be UTF-16 with no byte order mark",
            hint,
        ));
    }
    let signature = BINARY_SIGNATURES.iter().find(|(magic, ..)| bytes.starts_with(magic));
    let (name, hint) = signature.map(|&(_, name, hint)| (name.to_owned(), hint)).or_else(|| infer_format(bytes))?;
    Some(make_unsupported_format_error(path, &name, hint))
}

/// In UTF-16, one of the two bytes of each Latin character is zero.
fn detect_utf16_without_bom(bytes: &[u8]) -> Option<&'static str> {
    let pairs = bytes.first_chunk::<32>()?.as_chunks::<2>().0;
    let is_text = |byte_index: usize| pairs.iter().all(|pair| pair[byte_index] >= b'\t' && pair[1 - byte_index] == 0);
    [(0, "utf-16le"), (1, "utf-16be")].into_iter().find(|&(byte_index, _)| is_text(byte_index)).map(|(_, name)| name)
}

fn infer_format(bytes: &[u8]) -> Option<(String, &'static str)> {
    let file_type = infer::get(bytes)?;
    let format_name = file_type.extension().to_uppercase();
    Some(match (file_type.extension(), file_type.matcher_type()) {
        ("pdf", _) => ("a PDF document".into(), "save the lyrics as plain text, for instance with pdftotext"),
        ("sqlite", _) => ("an SQLite database".into(), EXPORT_AS_TABLE_HINT),
        ("midi", _) => ("a MIDI file".into(), "compare tunes with `lyricknn melody`, or save the lyrics as plain text"),
        (_, MatcherType::Audio) => (
            format!("{format_name} audio"),
            "tags are read only from a file with an audio extension; rename it or add lyrics",
        ),
        (_, MatcherType::Image) => (format!("an image ({format_name})"), SAVE_AS_TEXT_HINT),
        (_, MatcherType::Video) => {
            (format!("a video ({format_name})"), "save its subtitles or lyrics as a separate file")
        }
        (_, MatcherType::Doc | MatcherType::Book) => (format!("a document ({format_name})"), SAVE_AS_TEXT_HINT),
        (_, MatcherType::Archive) => (format!("an archive ({format_name})"), "extract it first"),
        (_, MatcherType::Text) => return None,
        _ => (format!("a binary file ({format_name})"), "pass a lyric file, a table or an audio file"),
    })
}
