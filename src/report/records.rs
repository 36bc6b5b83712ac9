//! Encodes records as TSV, CSV, JSON Lines or plain text.
//!
//! All output is valid UTF-8, and control characters other than the format's own delimiters are escaped.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::io::Write;
use std::sync::Arc;

use serde::Serialize;

use super::escape;
use crate::input::table::normalise_column_name;
use crate::song::{FieldKind, SourceField, SourceRow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum OutputFormat {
    /// Human-readable text
    Text,
    /// Tab-separated, without a header
    Tsv,
    /// With a header, safe to open in a spreadsheet
    Csv,
    /// JSON Lines: one object per line
    Json,
}

/// A field value. `Option`s, strings and counts convert with `.into()`.
#[derive(Clone, Copy, Debug)]
pub enum RecordValue<'a> {
    /// `null` in JSON; empty in other formats.
    Null,
    Text(&'a str),
    /// A file name or id, which need not be UTF-8.
    OsText(&'a OsStr),
    Integer(i64),
    /// A number and its count of decimal digits; null if it is not finite.
    Fixed(f64, u8),
    /// A number in its shortest round-trip representation; null if it is not finite.
    Number(f64),
    Bool(bool),
    /// Valid JSON: embedded as a value in JSON output, and as text in other formats.
    Json(&'a str),
}

impl<'a> From<&'a str> for RecordValue<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<usize> for RecordValue<'_> {
    fn from(count: usize) -> Self {
        Self::Integer(count as i64)
    }
}

impl<'a, T: Into<RecordValue<'a>>> From<Option<T>> for RecordValue<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

impl<'a> From<&'a SourceField> for RecordValue<'a> {
    fn from(field: &'a SourceField) -> Self {
        match field.kind {
            FieldKind::Absent | FieldKind::Null => Self::Null,
            FieldKind::Text => Self::Text(&field.text),
            FieldKind::Json => Self::Json(&field.text),
        }
    }
}

/// The encoded output for one song, with the metadata needed to write the header.
#[derive(Debug, Default)]
pub struct EncodedRecord {
    pub bytes: Vec<u8>,
    /// Names of the input columns that precede the output fields.
    pub input_columns: Option<Arc<[String]>>,
    /// A JSON key of the input that was dropped because the output has fixed columns.
    pub dropped_key: Option<String>,
    /// Printed to standard error when the record is written.
    pub warning: Option<String>,
}

/// Wraps text that is already escaped and formatted. Its ANSI styles apply when the text format is written to a
/// terminal.
impl From<String> for EncodedRecord {
    fn from(text: String) -> Self {
        Self { bytes: text.into_bytes(), ..Self::default() }
    }
}

/// Encodes records with the same field names. It can be shared between threads.
#[derive(Clone, Debug)]
pub struct RecordEncoder {
    pub format: OutputFormat,
    field_names: Vec<String>,
}

impl RecordEncoder {
    pub fn new(format: OutputFormat, names: &[impl AsRef<str>]) -> Self {
        Self { format, field_names: names.iter().map(|name| name.as_ref().to_owned()).collect() }
    }

    /// Appends the header line, which only CSV has.
    pub fn write_header(&self, input_columns: &[String], output: &mut Vec<u8>) {
        if self.format == OutputFormat::Csv {
            let renamed: Vec<_> =
                input_columns.iter().map(|name| self.disambiguate_column_name(name, input_columns)).collect();
            let names = renamed.iter().map(|name| &**name).chain(self.field_names.iter().map(String::as_str));
            self.write_line(&mut names.map(|name| (name, RecordValue::Text(name))), output);
        }
    }

    /// Appends one line, with one element of `values` per field name.
    pub fn write_record(&self, values: &[RecordValue<'_>], output: &mut Vec<u8>) {
        self.write_line(&mut self.zip_with_names(values), output);
    }

    /// Like [`Self::write_record`] without the line terminator, for an element of a JSON array.
    pub fn write_element(&self, values: &[RecordValue<'_>], output: &mut Vec<u8>) {
        self.write_fields(&mut self.zip_with_names(values), output);
    }

    /// Encodes one song: its `input_columns`, if any, followed by `values`.
    pub fn encode_record(&self, input_columns: Option<&SourceRow>, values: &[RecordValue<'_>]) -> EncodedRecord {
        let mut record = EncodedRecord { bytes: Vec::with_capacity(128), ..EncodedRecord::default() };
        let Some(SourceRow { column_names: names, fields, extra_fields: extra }) = input_columns else {
            self.write_record(values, &mut record.bytes);
            return record;
        };
        let is_json = self.format == OutputFormat::Json;
        let declared_fields = names.iter().enumerate().map(|(index, name)| (name, fields.get(index)));
        let declared_fields =
            declared_fields.filter(|(_, field)| !is_json || field.is_some_and(|field| field.kind != FieldKind::Absent));
        let all_fields =
            declared_fields.chain(extra.iter().filter(|_| is_json).map(|(name, field)| (name, Some(field))));
        let input_columns: Vec<(Cow<'_, str>, RecordValue<'_>)> = all_fields
            .map(|(name, field)| {
                (if is_json { self.disambiguate_column_name(name, names) } else { name.into() }, field.into())
            })
            .collect();
        self.write_line(
            &mut input_columns.iter().map(|(name, value)| (&**name, *value)).chain(self.zip_with_names(values)),
            &mut record.bytes,
        );
        if !is_json {
            record.input_columns = Some(names.clone());
            record.dropped_key = extra.first().map(|(name, _)| name.clone());
        }
        record
    }

    fn zip_with_names<'a>(&'a self, values: &'a [RecordValue<'a>]) -> impl Iterator<Item = (&'a str, RecordValue<'a>)> {
        debug_assert_eq!(values.len(), self.field_names.len());
        self.field_names.iter().map(String::as_str).zip(values.iter().copied())
    }

    /// Prefixes an input column with `input_` if its name collides with an output field.
    pub fn disambiguate_column_name<'a>(&self, name: &'a str, input_names: &[String]) -> Cow<'a, str> {
        if !self.field_names.iter().any(|field_name| field_name.eq_ignore_ascii_case(name)) {
            return name.into();
        }
        let mut renamed = format!("input_{name}");
        while input_names.iter().any(|input_name| normalise_column_name(input_name) == normalise_column_name(&renamed))
        {
            renamed.insert_str(0, "input_");
        }
        renamed.into()
    }

    fn write_line<'a>(&self, fields: &mut dyn Iterator<Item = (&'a str, RecordValue<'a>)>, output: &mut Vec<u8>) {
        self.write_fields(fields, output);
        output.push(b'\n');
    }

    fn write_fields<'a>(&self, fields: &mut dyn Iterator<Item = (&'a str, RecordValue<'a>)>, output: &mut Vec<u8>) {
        let is_json = self.format == OutputFormat::Json;
        output.extend(is_json.then_some(b'{'));
        for (index, (name, value)) in fields.enumerate() {
            match self.format {
                _ if index == 0 => {}
                OutputFormat::Text => output.extend(b"  "),
                OutputFormat::Tsv => output.push(b'\t'),
                OutputFormat::Csv | OutputFormat::Json => output.push(b','),
            }
            if is_json {
                escape::write_json_string(name, output);
                output.push(b':');
            }
            self.write_value(name, value, output);
        }
        output.extend(is_json.then_some(b'}'));
    }

    fn write_value(&self, name: &str, value: RecordValue<'_>, output: &mut Vec<u8>) {
        let is_json = self.format == OutputFormat::Json;
        // Writing to a vector cannot fail.
        match value {
            RecordValue::Integer(number) => drop(serde_json::to_writer(output, &number)),
            RecordValue::Bool(boolean) => drop(serde_json::to_writer(output, &boolean)),
            RecordValue::Number(number) if number.is_finite() => drop(serde_json::to_writer(output, &number)),
            RecordValue::Fixed(number, decimal_count) if number.is_finite() => {
                write_fixed_point(number, decimal_count, output)
            }
            RecordValue::Null | RecordValue::Number(_) | RecordValue::Fixed(..) => {
                output.extend_from_slice(if is_json { b"null" } else { b"" })
            }
            RecordValue::Json(json) if is_json => escape::write_json_value(json, output),
            RecordValue::Text(text) if is_json => escape::write_json_string(text, output),
            RecordValue::OsText(id) if is_json => {
                escape::write_json_string(&id.to_string_lossy(), output);
                if id.to_str().is_none() {
                    let _ = write!(output, ",\"{name}_bytes\":");
                    drop(serde_json::to_writer(output, id.as_encoded_bytes()));
                }
            }
            RecordValue::Text(text) | RecordValue::Json(text) => self.write_text(text.as_bytes(), output),
            RecordValue::OsText(id) => self.write_text(id.as_encoded_bytes(), output),
        }
    }

    fn write_text(&self, text: &[u8], output: &mut Vec<u8>) {
        if self.format == OutputFormat::Csv {
            escape::write_csv_field(text, output)
        } else {
            escape::write_tsv_field(text, output)
        }
    }
}

/// Formats `number` with `decimal_count` decimals. Several times faster than `{:.3}`, and never writes `-0.000`.
fn write_fixed_point(number: f64, decimal_count: u8, output: &mut Vec<u8>) {
    let scaled = (number.abs() * 10_u64.pow(decimal_count.min(15).into()) as f64).round();
    if scaled >= 1e15 || decimal_count > 15 {
        let _ = write!(output, "{number:.*}", usize::from(decimal_count));
        return;
    }
    output.extend((number < 0.0 && scaled > 0.0).then_some(b'-'));
    let (start, mut rest, mut digit_index) = (output.len(), scaled as u64, 0);
    while rest > 0 || digit_index <= decimal_count {
        output.extend((digit_index == decimal_count && digit_index > 0).then_some(b'.'));
        output.push(b'0' + (rest % 10) as u8);
        rest /= 10;
        digit_index += 1;
    }
    output[start..].reverse();
}

/// Serialises `value` as one line of JSON.
pub fn to_json_line(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = Vec::new();
    escape::write_json_value(&serde_json::to_string(value)?, &mut line);
    line.push(b'\n');
    Ok(line)
}

pub struct RecordSink<'a> {
    format: OutputFormat,
    output: &'a mut dyn Write,
    /// The encoder of the current table.
    encoder: RecordEncoder,
    line_buffer: Vec<u8>,
}

impl<'a> RecordSink<'a> {
    pub fn new(format: OutputFormat, output: &'a mut dyn Write) -> Self {
        Self { format, output, encoder: RecordEncoder::new(format, &[""; 0]), line_buffer: Vec::new() }
    }

    /// Starts a table, to be filled with [`Self::write_row`].
    pub fn write_header(&mut self, names: &[&str]) -> io::Result<()> {
        self.encoder = RecordEncoder::new(self.format, names);
        self.line_buffer.clear();
        self.encoder.write_header(&[], &mut self.line_buffer);
        self.output.write_all(&self.line_buffer)
    }

    pub fn write_row(&mut self, values: &[RecordValue<'_>]) -> io::Result<()> {
        self.line_buffer.clear();
        self.encoder.write_record(values, &mut self.line_buffer);
        self.output.write_all(&self.line_buffer)
    }

    /// Writes the header and all `rows`.
    pub fn write_table<'c>(
        &mut self,
        names: &[&str],
        rows: impl IntoIterator<Item = impl AsRef<[RecordValue<'c>]>>,
    ) -> io::Result<()> {
        self.write_header(names)?;
        rows.into_iter().try_for_each(|row| self.write_row(row.as_ref()))
    }

    /// Writes `value` as one line of JSON.
    pub fn write_json_object(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.output.write_all(&to_json_line(value)?)
    }

    /// Returns the underlying writer, for streaming JSON that is too large for [`Self::write_json_object`].
    pub fn get_writer(&mut self) -> &mut dyn Write {
        self.output
    }
}
