//! The table that `features` writes, as CSV, JSON Lines or Parquet.

mod parquet;

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, bail};

use self::parquet::{ColumnType, ParquetWriter};
use crate::genre::model::Model;
use crate::genre::song_features::SongFeatures;
use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder, RecordValue};
use crate::song::Song;

/// The number of decimals in CSV and JSON.
const FEATURE_DECIMALS: u8 = 6;
/// Bounds memory use. The types of the input columns are inferred from the first row group.
const ROWS_PER_ROW_GROUP: usize = 50_000;

type GetValue = for<'a> fn(&'a FeatureRow) -> RecordValue<'a>;

/// The columns that precede those of [`Model::feature_names`].
const FIXED_COLUMNS: &[(&str, ColumnType, GetValue)] = &[
    ("id", ColumnType::Text, |row| RecordValue::OsText(&row.song.id)),
    ("label", ColumnType::Text, |row| row.song.label.as_deref().into()),
    ("artist", ColumnType::Text, |row| row.song.artist.as_deref().into()),
    ("title", ColumnType::Text, |row| row.song.title.as_deref().into()),
    ("genre", ColumnType::Text, |row| row.features.prediction.as_ref().ok().map(|answer| answer.genre()).into()),
    ("confidence", ColumnType::Float32, |row| {
        to_float_value(row.features.prediction.as_ref().ok().map(|answer| answer.confidence()))
    }),
    ("reason", ColumnType::Text, |row| row.features.prediction.as_ref().err().map(|reason| reason.as_str()).into()),
    ("language", ColumnType::Text, |row| row.features.language.map(|language| language.code()).into()),
    ("mood", ColumnType::Text, |row| row.mood.map(|(mood, _, _)| mood).into()),
    ("mood_score", ColumnType::Float32, |row| to_float_value(row.mood.map(|(_, score, _)| score))),
    ("mood_confidence", ColumnType::Float32, |row| to_float_value(row.mood.map(|(_, _, confidence)| confidence))),
    ("word_count", ColumnType::Int64, |row| row.features.word_count.map(|count| count as usize).into()),
];

pub struct FeatureRow<'model> {
    pub song: Song,
    pub features: SongFeatures<'model>,
    /// The mood, its score and its confidence.
    pub mood: Option<(&'static str, f32, f32)>,
}

impl FeatureRow<'_> {
    pub fn encode_record(&self, encoder: &RecordEncoder) -> EncodedRecord {
        let column_indices = 0..FIXED_COLUMNS.len() + self.features.values.len();
        let values: Vec<RecordValue> = column_indices.map(|index| self.get_value(index)).collect();
        encoder.encode_record(self.song.source_row.as_deref(), &values)
    }

    #[inline]
    fn get_value(&self, column_index: usize) -> RecordValue<'_> {
        match column_index.checked_sub(FIXED_COLUMNS.len()) {
            Some(feature_index) => to_float_value(Some(self.features.values[feature_index])),
            None => FIXED_COLUMNS[column_index].2(self),
        }
    }

    fn get_input_value(&self, column_index: usize) -> RecordValue<'_> {
        self.song.source_row.as_ref().and_then(|row| row.fields.get(column_index)).into()
    }
}

fn to_float_value(value: Option<f32>) -> RecordValue<'static> {
    let finite_value = value.filter(|value| value.is_finite());
    finite_value.map_or(RecordValue::Null, |value| RecordValue::Fixed(value.into(), FEATURE_DECIMALS))
}

fn list_columns(model: &Model) -> Vec<(String, ColumnType)> {
    let fixed_columns = FIXED_COLUMNS.iter().map(|&(name, column_type, _)| (name.to_owned(), column_type));
    fixed_columns.chain(model.feature_names().into_iter().map(|name| (name, ColumnType::Float32))).collect()
}

pub fn create_feature_encoder(model: &Model, format: OutputFormat) -> RecordEncoder {
    RecordEncoder::new(format, &list_columns(model).into_iter().map(|(name, _)| name).collect::<Vec<_>>())
}

pub struct FeatureParquetWriter<'model, W: Write + Send> {
    model: &'model Model,
    /// Moved into `writer` when the first row group determines the schema.
    output: Option<W>,
    writer: Option<ParquetWriter<W>>,
    input_columns: Arc<[String]>,
    pending_rows: Vec<FeatureRow<'model>>,
}

impl<'model, W: Write + Send> FeatureParquetWriter<'model, W> {
    pub fn new(model: &'model Model, output: W) -> Self {
        Self { model, output: Some(output), writer: None, input_columns: Arc::default(), pending_rows: Vec::new() }
    }

    pub fn append_rows(&mut self, rows: Vec<FeatureRow<'model>>) -> Result<()> {
        for source_row in rows.iter().filter_map(|row| row.song.source_row.as_deref()) {
            if self.input_columns.is_empty() && self.writer.is_none() {
                self.input_columns = source_row.column_names.clone();
            }
            if source_row.column_names != self.input_columns || !source_row.extra_fields.is_empty() {
                bail!("--keep-columns needs the same columns in every row of a Parquet file; use --format json");
            }
        }
        self.pending_rows.extend(rows);
        if self.pending_rows.len() >= ROWS_PER_ROW_GROUP { self.write_row_group() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_row_group()?;
        Ok(self.writer.map_or(Ok(()), ParquetWriter::finish)?)
    }

    fn write_row_group(&mut self) -> Result<()> {
        let (rows, input_columns) = (std::mem::take(&mut self.pending_rows), &self.input_columns);
        if let Some(output) = self.output.take() {
            let encoder = create_feature_encoder(self.model, OutputFormat::Csv);
            let describe_input_column = |(index, name): (usize, &String)| {
                let column_type = ColumnType::infer(rows.iter().map(|row| row.get_input_value(index)));
                (encoder.disambiguate_column_name(name, input_columns).into_owned(), column_type)
            };
            let columns = input_columns.iter().enumerate().map(describe_input_column).chain(list_columns(self.model));
            self.writer = Some(ParquetWriter::new(output, columns.collect())?);
        }
        if let Some(writer) = self.writer.as_mut().filter(|_| !rows.is_empty()) {
            writer.write_row_group(&rows, |row, index| match index.checked_sub(input_columns.len()) {
                Some(output_index) => row.get_value(output_index),
                None => row.get_input_value(index),
            })?;
        }
        Ok(())
    }
}
