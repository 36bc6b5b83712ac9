//! Writes a table as Parquet, one row group at a time.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, Type};

use crate::report::records::RecordValue;

/// The type of a column. Every column is nullable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Boolean,
    Int64,
    Float32,
    Float64,
    Text,
}

impl ColumnType {
    /// Returns the narrowest type that holds all `values` without loss. Only JSON values can be booleans or numbers.
    pub fn infer<'a>(values: impl Iterator<Item = RecordValue<'a>>) -> Self {
        let get_type = |value: RecordValue| match value {
            RecordValue::Null => None,
            RecordValue::Json("true" | "false") => Some(Self::Boolean),
            RecordValue::Json(json) if json.parse::<i64>().is_ok() => Some(Self::Int64),
            // An integer beyond 64 bits is usually an identifier, which rounding would corrupt.
            RecordValue::Json(json) if json.contains(['.', 'e', 'E']) && json.parse::<f64>().is_ok() => {
                Some(Self::Float64)
            }
            _ => Some(Self::Text),
        };
        let unify = |left: Self, right: Self| match (left, right) {
            _ if left == right => left,
            (Self::Int64 | Self::Float64, Self::Int64 | Self::Float64) => Self::Float64,
            _ => Self::Text,
        };
        values.filter_map(get_type).reduce(unify).unwrap_or(Self::Text)
    }
}

pub struct ParquetWriter<W: Write + Send> {
    file_writer: SerializedFileWriter<W>,
    columns: Vec<(String, ColumnType)>,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(output: W, columns: Vec<(String, ColumnType)>) -> Result<Self> {
        // Measured floats neither repeat nor compress, so only text is compressed.
        let mut properties =
            WriterProperties::builder().set_dictionary_enabled(false).set_statistics_enabled(EnabledStatistics::None);
        let mut fields = Vec::new();
        for (name, column_type) in &columns {
            let physical_type = match column_type {
                ColumnType::Boolean => PhysicalType::BOOLEAN,
                ColumnType::Int64 => PhysicalType::INT64,
                ColumnType::Float32 => PhysicalType::FLOAT,
                ColumnType::Float64 => PhysicalType::DOUBLE,
                ColumnType::Text => PhysicalType::BYTE_ARRAY,
            };
            let mut field = Type::primitive_type_builder(name, physical_type).with_repetition(Repetition::OPTIONAL);
            if *column_type == ColumnType::Text {
                field = field.with_logical_type(Some(LogicalType::String));
                properties = properties.set_column_compression(ColumnPath::from(name.as_str()), Compression::SNAPPY);
            }
            fields.push(Arc::new(field.build()?));
        }
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        let file_writer = SerializedFileWriter::new(output, Arc::new(schema), Arc::new(properties.build()))?;
        Ok(Self { file_writer, columns })
    }

    /// Writes `rows` as one row group. `get_value` returns a row's value for a column index.
    pub fn write_row_group<Row>(
        &mut self,
        rows: &[Row],
        get_value: impl Fn(&Row, usize) -> RecordValue<'_>,
    ) -> Result<()> {
        let mut row_group = self.file_writer.next_row_group()?;
        for (index, (name, column_type)) in self.columns.iter().enumerate() {
            let mut writer = row_group.next_column()?.expect("the schema has one field per column");
            let values = rows.iter().map(|row| get_value(row, index));
            match column_type {
                ColumnType::Boolean => write_column::<BoolType>(&mut writer, name, values, parse_json),
                ColumnType::Int64 => write_column::<Int64Type>(&mut writer, name, values, |value| match value {
                    RecordValue::Integer(number) => Some(number),
                    _ => parse_json(value),
                }),
                ColumnType::Float32 => write_column::<FloatType>(&mut writer, name, values, |value| match value {
                    RecordValue::Fixed(number, _) => Some(number as f32),
                    _ => None,
                }),
                ColumnType::Float64 => write_column::<DoubleType>(&mut writer, name, values, parse_json),
                ColumnType::Text => write_column::<ByteArrayType>(&mut writer, name, values, |value| match value {
                    RecordValue::Text(text) | RecordValue::Json(text) => Some(text.into()),
                    RecordValue::OsText(text) => Some((&*text.to_string_lossy()).into()),
                    _ => None,
                }),
            }?;
            writer.close()?;
        }
        row_group.close().map(drop)
    }

    /// Writes the footer.
    pub fn finish(self) -> Result<()> {
        Ok(self.file_writer.into_inner()?.flush()?)
    }
}

fn parse_json<T: std::str::FromStr>(value: RecordValue) -> Option<T> {
    if let RecordValue::Json(json) = value { json.parse().ok() } else { None }
}

/// `convert` returns `None` for a value of another type, which is an error.
fn write_column<'a, T: DataType>(
    writer: &mut SerializedColumnWriter,
    name: &str,
    values: impl ExactSizeIterator<Item = RecordValue<'a>>,
    convert: impl Fn(RecordValue<'a>) -> Option<T::T>,
) -> Result<()> {
    let (mut present_values, mut definition_levels) =
        (Vec::with_capacity(values.len()), Vec::with_capacity(values.len()));
    let make_type_error = || {
        let message =
            format!("the column `{name}` changes its type after the first row group; write CSV or JSON instead");
        ParquetError::General(message)
    };
    for value in values {
        let is_present = !matches!(value, RecordValue::Null);
        definition_levels.push(i16::from(is_present));
        if is_present {
            present_values.push(convert(value).ok_or_else(make_type_error)?);
        }
    }
    writer.typed::<T>().write_batch(&present_values, Some(&definition_levels), None).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use RecordValue::{Json, Null, Text};

    #[test]
    fn infer_returns_the_narrowest_lossless_type() {
        let cases: [(&[RecordValue], ColumnType); 7] = [
            (&[Null], ColumnType::Text),
            (&[Json("1"), Null, Json("-2")], ColumnType::Int64),
            (&[Json("1"), Json("2.5")], ColumnType::Float64),
            (&[Json("true"), Json("false")], ColumnType::Boolean),
            (&[Json("1"), Text("2")], ColumnType::Text),
            (&[Json("[1.5]")], ColumnType::Text),
            (&[Json("123456789012345678901234567890")], ColumnType::Text),
        ];
        for (values, expected) in cases {
            assert_eq!(ColumnType::infer(values.iter().copied()), expected, "{values:?}");
        }
    }
}
