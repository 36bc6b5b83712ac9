//! Reads Parquet files, decoding only the columns that the caller may request.

mod pages;
mod values;

use std::sync::Arc;

use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type};

use super::panics::catch_panic;
use crate::Result;
use crate::input::bytes::BufferedInput;
use crate::input::table::rows::timed_columns::{END_COLUMNS, START_COLUMNS, find_time_name, is_song_id_name};
use crate::input::table::rows::{
    ChunkBuilder, ChunkSource, ExpectedColumns, RawTable, RecordChunk, RowError, TableOpenRequest,
};
use pages::{MAX_PAGE_BYTES, PageLimitedFile};
use values::ColumnDecoder;

/// Rows decoded per batch. The library's default of 1,024 uses too much memory for long songs.
const DECODE_BATCH_SIZE: usize = 64;
/// Rejects decompression bombs: run-length encoding stores any number of equal list values in a few bytes.
const MAX_VALUES_PER_ROW: i64 = 100_000;

pub fn open_parquet(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    let file = PageLimitedFile(input.as_file(request.path)?);
    let (header, rows) = catch_panic(|| ParquetRows::open(file, request.expected_columns)).map_err(|cause| {
        request.make_error(format!("the Parquet file is corrupt ({cause})"), "copy or export it again")
    })?;
    Ok(vec![RawTable::from_cell_source(header, rows)])
}

struct ParquetRows {
    file: SerializedFileReader<PageLimitedFile>,
    /// The projected schema. `columns` has the header index and decoder of each of its columns.
    projection: SchemaDescPtr,
    columns: Vec<(usize, ColumnDecoder)>,
    column_count: usize,
    next_group_index: usize,
    group_reader: Option<ReaderIter>,
    /// The number of rows read, and in `group_end` that number at the end of the current row group.
    read_row_count: u64,
    group_end: u64,
}

impl ParquetRows {
    fn open(
        file: PageLimitedFile,
        expected_columns: &ExpectedColumns<'_>,
    ) -> Result<(Vec<String>, Self), ParquetError> {
        let file = SerializedFileReader::new(file)?;
        let metadata = file.metadata().file_metadata();
        let fields = metadata.schema().get_fields();
        let has_primary_column = fields.iter().any(|field| expected_columns.is_primary(field.name().as_bytes()));
        let lacks_label =
            expected_columns.needs_label && !fields.iter().any(|field| expected_columns.is_label(field.name()));
        let is_time = |field: &Type| {
            [START_COLUMNS, END_COLUMNS].iter().any(|names| find_time_name(field.name(), names).is_some())
        };
        let may_be_timed = expected_columns.expects_songs() && fields.iter().any(|field| is_time(field));
        // If no column has a known name, any text column may hold the lyrics or the label.
        let is_needed = |field: &Type| {
            expected_columns.needs_all_columns
                || expected_columns.get_weight(field.name().as_bytes()).is_some()
                || (may_be_timed && (is_time(field) || is_song_id_name(field.name())))
                || ((!has_primary_column || lacks_label) && is_text_field(field))
                || (lacks_label
                    && field.is_group()
                    && field.get_fields().iter().any(|inner| expected_columns.is_label(inner.name())))
        };
        let projected_fields: Vec<_> = fields.iter().enumerate().filter(|(_, field)| is_needed(field)).collect();
        let features = values::read_hugging_face_features(metadata);
        let columns = projected_fields
            .iter()
            .map(|&(column, field)| (column, ColumnDecoder::from_column(field, &features)))
            .collect();
        let schema = Type::group_type_builder(metadata.schema().name())
            .with_fields(projected_fields.iter().map(|&(_, field)| field.clone()).collect());
        let projection = Arc::new(SchemaDescriptor::new(Arc::new(schema.build()?)));
        let header: Vec<_> = fields.iter().map(|field| field.name().to_owned()).collect();
        let column_count = header.len();
        Ok((
            header,
            Self {
                file,
                projection,
                columns,
                column_count,
                next_group_index: 0,
                group_reader: None,
                read_row_count: 0,
                group_end: 0,
            },
        ))
    }

    fn open_next_group(&mut self) -> Result<ReaderIter, ParquetError> {
        self.next_group_index += 1;
        let row_count = self.file.metadata().row_group(self.next_group_index - 1).num_rows();
        self.group_end = self.read_row_count.saturating_add(row_count.max(0) as u64);
        let group = self.file.get_row_group(self.next_group_index - 1)?;
        let is_projected = |chunk: &&ColumnChunkMetaData| {
            self.projection.columns().iter().any(|column| column.path() == chunk.column_path())
        };
        let chunks: Vec<_> = group.metadata().columns().iter().filter(is_projected).collect();
        if chunks.iter().any(|chunk| chunk.num_values() / row_count.max(1) > MAX_VALUES_PER_ROW) {
            return Err(ParquetError::General(format!(
                "a list column exceeds the limit of {MAX_VALUES_PER_ROW} values per row"
            )));
        }
        // Each buffered row may keep a separate page in memory.
        let is_large = chunks.iter().any(|chunk| chunk.uncompressed_size() as u64 > MAX_PAGE_BYTES);
        let batch_size = if is_large { 1 } else { DECODE_BATCH_SIZE };
        TreeBuilder::new().with_batch_size(batch_size).as_iter(self.projection.clone(), &*group)
    }

    /// Appends one row to `builder`, or opens the next row group. Returns false at the end of the file.
    fn read_next_row(&mut self, builder: &mut ChunkBuilder) -> Result<bool, ParquetError> {
        match self.group_reader.as_mut().and_then(Iterator::next).transpose()? {
            Some(row) => {
                for ((column, decoder), (_, field)) in self.columns.iter().zip(row.get_column_iter()) {
                    let (kind, text) = decoder.decode_cell(field);
                    builder.set_cell(*column, kind, &text);
                }
                self.read_row_count += 1;
                builder.end_row(self.read_row_count);
            }
            None if self.next_group_index == self.file.num_row_groups() || self.columns.is_empty() => return Ok(false),
            None => self.group_reader = Some(self.open_next_group()?),
        }
        Ok(true)
    }
}

impl ChunkSource for ParquetRows {
    fn next_chunk(&mut self) -> Option<RecordChunk> {
        let mut builder = ChunkBuilder::new(self.column_count);
        while !builder.is_full() {
            match catch_panic(|| self.read_next_row(&mut builder)) {
                Ok(true) => {}
                Ok(false) => break,
                Err(cause) => {
                    let (first, last) = (self.read_row_count.saturating_add(1), self.group_end);
                    let cause = cause.rsplit("rror: ").next().unwrap_or_default().trim_start_matches("External: ");
                    let row_description =
                        if last > first { format!("rows {first} to {last}") } else { "this row".into() };
                    let hint = "export the file again, with the default page size and smaller cells";
                    builder.fail_row(first, RowError(format!("{row_description} cannot be read ({cause})"), hint));
                    (self.group_reader, self.read_row_count) = (None, last.max(first));
                }
            }
        }
        builder.into_chunk()
    }
}

/// Whether `field` is a string, or a list or group that contains only strings.
fn is_text_field(field: &Type) -> bool {
    if field.is_group() {
        return field.get_fields().iter().all(|field| is_text_field(field));
    }
    field.get_physical_type() == PhysicalType::BYTE_ARRAY
        && field.get_basic_info().converted_type() == ConvertedType::UTF8
}
