//! The table formats. To add one, add a module and an entry in [`TABLE_FORMATS`].

mod bag_of_words;
mod delimited;
mod fasttext;
mod itunes;
mod json;
mod panics;
mod parquet;
mod workbook;
mod xml;

use std::path::Path;

use super::rows::record_splitter::find_line_end;
use super::rows::{ExpectedColumns, RawTable, TableOpenRequest};
use crate::Result;
use crate::base::decode;
use crate::base::decode::Encoding;
use crate::input::bytes::{BufferedInput, COMPRESSION_EXTENSIONS, ZIP_MAGIC, has_extension, unsupported_formats};
use crate::input::limits::MAX_SONG_BYTES;
use crate::text::formats::{find_declared_encoding, is_non_tabular_format, rtf};
pub use panics::is_catching_panics;

struct TableFormat {
    extensions: &'static [&'static str],
    signature: FormatSignature,
    /// Takes the input and returns its tables, or returns no tables and leaves the input for the next format.
    open: fn(&mut BufferedInput, &TableOpenRequest<'_>) -> Result<Vec<RawTable>>,
}

enum FormatSignature {
    /// The magic numbers of a binary format.
    Magic(&'static [&'static [u8]]),
    /// A test of the first line of a text format, cheap enough to run on every lyric file.
    FirstLine(fn(&[u8], &ExpectedColumns<'_>) -> bool),
}

/// The first format that matches an input reads it.
const TABLE_FORMATS: [TableFormat; 7] = [
    TableFormat {
        extensions: &["parquet", "pq"],
        signature: FormatSignature::Magic(&[b"PAR1"]),
        open: parquet::open_parquet,
    },
    TableFormat {
        extensions: &["xlsx", "xlsm", "xlsb", "xls", "ods"],
        signature: FormatSignature::Magic(&[ZIP_MAGIC, unsupported_formats::COMPOUND_FILE_MAGIC]),
        open: workbook::open_workbook,
    },
    TableFormat {
        extensions: &[],
        signature: FormatSignature::FirstLine(itunes::matches_first_line),
        open: itunes::open_itunes_library,
    },
    TableFormat {
        extensions: &[],
        signature: FormatSignature::FirstLine(bag_of_words::matches_first_line),
        open: bag_of_words::open_bag_of_words,
    },
    TableFormat {
        extensions: &["train", "valid", "test"],
        signature: FormatSignature::FirstLine(fasttext::matches_first_line),
        open: fasttext::open_fasttext,
    },
    TableFormat {
        extensions: &["json", "jsonl", "ndjson", "jsonlines"],
        signature: FormatSignature::FirstLine(json::matches_first_line),
        open: json::open_json,
    },
    TableFormat {
        extensions: &["csv", "tsv", "psv"],
        signature: FormatSignature::FirstLine(delimited::matches_first_line),
        open: delimited::open_delimited,
    },
];

/// Whether `path` has a table extension or is a part file, optionally followed by a compression extension.
pub fn has_table_extension(path: &Path) -> bool {
    let is_compressed = has_extension(path, COMPRESSION_EXTENSIONS);
    let name = if is_compressed { Path::new(path.file_stem().unwrap_or_default()) } else { path };
    TABLE_FORMATS.iter().any(|format| has_extension(name, format.extensions)) || is_part_file(name)
}

/// Whether `path` is named as Spark and Hadoop name their text output: `part-00000` or `part-r-00000`.
fn is_part_file(path: &Path) -> bool {
    let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("part-"));
    let number = number.map_or("", |number| number.trim_prefix("m-").trim_prefix("r-"));
    number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `path` has the extension of an uncompressed text table, whose data size equals its file size.
pub fn has_text_table_extension(path: &Path) -> bool {
    TABLE_FORMATS.iter().any(|format| {
        matches!(format.signature, FormatSignature::FirstLine(_)) && has_extension(path, format.extensions)
    })
}

/// Whether the first line of `text`, or its first line after `#` comments, matches a text table format.
pub fn may_be_table(text: &[u8], expected_columns: &ExpectedColumns<'_>) -> bool {
    let matches_format = |line: &[u8]| {
        TABLE_FORMATS.iter().any(|format| match format.signature {
            FormatSignature::FirstLine(matches_first_line) => matches_first_line(line, expected_columns),
            FormatSignature::Magic(_) => false,
        })
    };
    let text = text.trim_ascii_start();
    let mut lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    matches_format(&text[..find_line_end(text, 0).unwrap_or(text.len())])
        || (text.starts_with(b"#") && lines.find(|line| !line.starts_with(b"#")).is_some_and(matches_format))
}

/// The result of [`detect_and_open`].
pub enum DetectedFormat {
    Sheets(Vec<RawTable>),
    /// Text that is not a table, transcoded to UTF-8.
    Text(BufferedInput),
    Binary(BufferedInput),
}

pub fn detect_and_open(mut input: BufferedInput, request: &TableOpenRequest<'_>) -> Result<DetectedFormat> {
    let mut has_magic = false;
    for format in &TABLE_FORMATS {
        if matches!(format.signature, FormatSignature::Magic(magic) if magic.iter().any(|magic| input.starts_with(magic)))
        {
            has_magic = true;
            let sheets = (format.open)(&mut input, request)?;
            if !sheets.is_empty() {
                return Ok(DetectedFormat::Sheets(sheets));
            }
        }
    }
    // Skip the binary check for UTF-16, which contains many zero bytes.
    let encoding = Encoding::for_bom(&input.bytes).map(|(encoding, _)| encoding).or(request.encoding);
    if has_magic || (encoding.is_none_or(Encoding::is_ascii_compatible) && decode::is_binary(&input.bytes)) {
        return Ok(DetectedFormat::Binary(input));
    }
    // Each font of an RTF document has its own code page, so the stream cannot be transcoded.
    if input.starts_with(rtf::MAGIC.as_bytes()) {
        return Ok(DetectedFormat::Binary(input));
    }
    // Markup may have a long ASCII prefix, which does not show whether its declared encoding applies.
    if input.bytes.trim_ascii_start().starts_with(b"<") {
        input.fill_to(MAX_SONG_BYTES);
    }
    let declared_encoding = find_declared_encoding(&input.bytes);
    let mut input = input.into_utf8(request.encoding.or(declared_encoding));
    input.fill_buffer();
    unsupported_formats::check_text_format(request.path, &input.bytes)?;
    if is_non_tabular_format(&input.bytes) {
        return Ok(DetectedFormat::Text(input));
    }
    for format in TABLE_FORMATS.iter().filter(|format| matches!(format.signature, FormatSignature::FirstLine(_))) {
        let sheets = (format.open)(&mut input, request)?;
        if !sheets.is_empty() {
            return Ok(DetectedFormat::Sheets(sheets));
        }
    }
    Ok(DetectedFormat::Text(input))
}
