//! Reads Excel and OpenDocument workbooks, which are held in memory. Each visible, non-empty sheet is a table.

mod excel;
mod open_document;
mod sheet;

use std::fs::File;
use std::io::{BufReader, Seek};

use calamine::{Reader, Sheets, Xls, Xlsb, Xlsx};
use zip::ZipArchive;

use super::panics::catch_panic;
use crate::Result;
use crate::input::bytes::{ArchiveReader, BufferedInput, ZIP_MAGIC};
use crate::input::limits::can_allocate;
use crate::input::table::rows::{ExpectedColumns, RawTable, TableOpenRequest};
use excel::to_corrupt_error;
use sheet::{MAX_CELL_COUNT, MAX_SHEET_COUNT, MAX_WORKBOOK_BYTES, WorkbookError, WorkbookSize};

const OPEN_DOCUMENT_MEDIA_TYPE: &str = "application/vnd.oasis.opendocument.spreadsheet";

#[derive(Clone, Copy, PartialEq)]
enum WorkbookFormat {
    Xlsx,
    Xlsb,
    Xls,
    OpenDocument,
}

pub fn open_workbook(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    let archive = input.bytes.starts_with(ZIP_MAGIC).then(|| ArchiveReader::open(input, request.path)).transpose()?;
    let file = input.as_file(request.path)?;
    let (format, uncompressed_bytes) = match archive {
        Some(archive) if archive.has_member("xl/workbook.xml") => (WorkbookFormat::Xlsx, archive.uncompressed_bytes),
        Some(archive) if archive.has_member("xl/workbook.bin") => (WorkbookFormat::Xlsb, archive.uncompressed_bytes),
        Some(archive) if archive.has_media_type(OPEN_DOCUMENT_MEDIA_TYPE) => {
            (WorkbookFormat::OpenDocument, archive.uncompressed_bytes)
        }
        Some(_) => return Ok(Vec::new()),
        None => (WorkbookFormat::Xls, catch_panic(|| excel::estimate_xls_bytes(&file).ok_or("")).unwrap_or(0)),
    };
    let result =
        catch_panic(|| Ok::<_, String>(read_tables(file, format, uncompressed_bytes, request.expected_columns)));
    let (problem, hint) = match result.unwrap_or_else(|cause| Err(cause.into())) {
        Ok(tables) if !tables.is_empty() => return Ok(tables),
        Ok(_) => ("the workbook is empty".into(), "put the songs on a visible sheet"),
        // Legacy Word documents have the same magic number.
        Err(WorkbookError::Corrupt(_)) if format == WorkbookFormat::Xls && !request.is_table => return Ok(Vec::new()),
        Err(WorkbookError::Corrupt(cause)) => {
            (format!("the workbook cannot be read ({cause:.200})"), "save it again, with no password")
        }
        Err(WorkbookError::OutOfMemory) => {
            ("there is not enough memory for this workbook".into(), "save the sheet as CSV")
        }
        Err(WorkbookError::TooLarge) => {
            let gigabytes = MAX_WORKBOOK_BYTES >> 30;
            let problem = format!(
                "the uncompressed workbook exceeds the limit of {gigabytes} GB, {MAX_CELL_COUNT} cells or {MAX_SHEET_COUNT} sheets"
            );
            (problem, "save the sheet as CSV")
        }
    };
    Err(request.make_error(problem, hint))
}

fn read_tables(
    mut file: File,
    format: WorkbookFormat,
    uncompressed_bytes: u64,
    expected_columns: &ExpectedColumns<'_>,
) -> Result<Vec<RawTable>, WorkbookError> {
    (uncompressed_bytes <= MAX_WORKBOOK_BYTES).ok_or(WorkbookError::TooLarge)?;
    (format == WorkbookFormat::OpenDocument || can_allocate(uncompressed_bytes)).ok_or(WorkbookError::OutOfMemory)?;
    file.rewind().map_err(to_corrupt_error)?;
    let (file, size) = (BufReader::new(file), &mut WorkbookSize::default());
    let sheets = match format {
        WorkbookFormat::Xlsx => excel::read_sheets(Sheets::Xlsx(Xlsx::new(file).map_err(to_corrupt_error)?), size)?,
        WorkbookFormat::Xlsb => excel::read_sheets(Sheets::Xlsb(Xlsb::new(file).map_err(to_corrupt_error)?), size)?,
        WorkbookFormat::Xls => excel::read_sheets(Sheets::Xls(Xls::new(file).map_err(to_corrupt_error)?), size)?,
        WorkbookFormat::OpenDocument => {
            let mut archive = ZipArchive::new(file).map_err(to_corrupt_error)?;
            let content = archive.by_name("content.xml").map_err(to_corrupt_error)?;
            open_document::read_sheets(content, size)?
        }
    };
    sheets.into_iter().filter_map(|(name, sheet)| sheet.into_table(name, expected_columns, size).transpose()).collect()
}
