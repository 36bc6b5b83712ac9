//! Reads the cells of xlsx, xlsb and xls workbooks with `calamine`.

use std::fs::File;
use std::io::{BufReader, Read};

use calamine::{Cell, Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Sheets};
use foldhash::HashMap;

use super::sheet::{MAX_SHEET_COUNT, MergedCell, WorkbookError, WorkbookSize, Worksheet};
use crate::input::table::rows::CellSpan;
use crate::song::FieldKind;

pub type ExcelWorkbook = Sheets<BufReader<File>>;

pub fn to_corrupt_error(cause: impl ToString) -> WorkbookError {
    WorkbookError::Corrupt(cause.to_string())
}

/// Returns the name and cells of each visible sheet.
pub fn read_sheets(
    mut workbook: ExcelWorkbook,
    size: &mut WorkbookSize,
) -> Result<Vec<(String, Worksheet)>, WorkbookError> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    (sheets.len() <= MAX_SHEET_COUNT).ok_or(WorkbookError::TooLarge)?;
    sheets
        .into_iter()
        .map(|sheet| read_sheet(&mut workbook, &sheet.name, size).map(|cells| (sheet.name, cells)))
        .collect()
}

fn read_sheet(workbook: &mut ExcelWorkbook, name: &str, size: &mut WorkbookSize) -> Result<Worksheet, WorkbookError> {
    let mut sheet = Worksheet::default();
    let mut shared_spans = HashMap::default();
    let mut add_streamed_cell = |cell: Cell<DataRef<'_>>| {
        let span = match cell.get_value() {
            // A shared string is stored once, however many cells refer to it.
            DataRef::SharedString(text) => {
                shared_spans.try_reserve(1).map_err(|_| WorkbookError::OutOfMemory)?;
                let key = (text.as_ptr().addr(), text.len());
                match shared_spans.get(&key) {
                    Some(&span) => span,
                    None => *shared_spans.entry(key).or_insert(sheet.add_text(FieldKind::Text, text)?),
                }
            }
            value => add_value(&mut sheet, &value.clone().into())?,
        };
        let (row, column) = cell.get_position();
        span.map_or(Ok(()), |span| sheet.add_cells(row..=row, column..=column, span, size))
    };
    // Cells are streamed where possible, since one distant cell makes a dense range huge.
    let merged_ranges = match workbook {
        Sheets::Xlsx(workbook) => {
            let merged_ranges = workbook.merge_cells_by_sheet_name(name).map_err(to_corrupt_error)?;
            let mut reader = workbook.worksheet_cells_reader(name).map_err(to_corrupt_error)?;
            while let Some(cell) = reader.next_cell().map_err(to_corrupt_error)? {
                add_streamed_cell(cell)?;
            }
            merged_ranges
        }
        Sheets::Xlsb(workbook) => {
            let merged_ranges = workbook.merge_cells_by_sheet_name(name).map_err(to_corrupt_error)?;
            let mut reader = workbook.worksheet_cells_reader(name).map_err(to_corrupt_error)?;
            while let Some(cell) = reader.next_cell().map_err(to_corrupt_error)? {
                add_streamed_cell(cell)?;
            }
            merged_ranges
        }
        Sheets::Xls(workbook) => {
            let range = workbook.worksheet_range(name).map_err(to_corrupt_error)?;
            let (first_row, first_column) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                let (row, column) = (first_row + row as u32, first_column + column as u32);
                if let Some(span) = add_value(&mut sheet, value)? {
                    sheet.add_cells(row..=row, column..=column, span, size)?;
                }
            }
            workbook.merge_cells_by_sheet_name(name).map_err(to_corrupt_error)?
        }
        Sheets::Ods(_) => Vec::new(),
    };
    sheet.merged_cells =
        merged_ranges.into_iter().map(|range| MergedCell(range.start.0..=range.end.0, range.start.1)).collect();
    Ok(sheet)
}

fn add_value(sheet: &mut Worksheet, value: &Data) -> Result<Option<CellSpan>, WorkbookError> {
    match value {
        Data::String(text) => sheet.add_text(FieldKind::Text, text),
        Data::Int(_) | Data::Float(_) | Data::Bool(_) => sheet.add_text(FieldKind::Json, &value.to_string()),
        Data::DateTime(time) => sheet.add_text(FieldKind::Text, &format_date_time(time)),
        // Error values such as `#N/A`.
        Data::Error(_) => Ok(None),
        _ => sheet.add_text(FieldKind::Text, &value.to_string()),
    }
}

fn format_date_time(time: &ExcelDateTime) -> String {
    // A time without a date is stored as a fraction of day 0.
    if time.is_duration() || time.as_f64() < 1.0 {
        format_time(time.as_f64())
    } else {
        format_date(time.to_ymd_hms_milli())
    }
}

fn format_time(day_count: f64) -> String {
    let milliseconds = (day_count.abs() * 86_400_000.0).round() as u64;
    let (sign, seconds) = (if day_count < 0.0 { "-" } else { "" }, milliseconds / 1000);
    let time =
        format!("{sign}{:02}:{:02}:{:02}.{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, milliseconds % 1000);
    time.trim_suffix(".000").to_owned()
}

fn format_date((year, month, day, hour, minute, second, _): (u16, u8, u8, u8, u8, u8, u16)) -> String {
    match (hour, minute, second) {
        (0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"),
    }
}

/// Estimates the memory that `calamine` needs to open an xls file: a dense matrix for each sheet, and a copy of a
/// shared string for each cell. Returns `None` if `file` has no workbook stream. The record layouts are from MS-XLS.
pub fn estimate_xls_bytes(file: &File) -> Option<u64> {
    const END_OF_SHEET: u16 = 0x000a;
    const SHARED_STRING_CELL: u16 = 0x00fd;
    const SHARED_STRING_TABLE: u16 = 0x00fc;
    const CONTINUATION: u16 = 0x003c;
    /// Formula, MulRk, RString, LabelSst, Number, Label, BoolErr and RK, which start with a row and a column.
    const CELL_RECORDS: [u16; 8] = [0x0006, 0x00bd, 0x00d6, SHARED_STRING_CELL, 0x0203, 0x0204, 0x0205, 0x027e];
    let mut compound_file = cfb::CompoundFile::open(file).ok()?;
    let mut stream = compound_file.open_stream("Workbook").or_else(|_| compound_file.open_stream("Book")).ok()?;
    let (mut header, mut body, mut record_type) = ([0; 4], Vec::new(), 0);
    let (mut row_count, mut column_count, mut dense_cell_count) = (0, 0, 0);
    let (mut string_bytes, mut string_count, mut reference_count) = (0, 1, 0);
    let read_u16 = |bytes: &[u8], offset: usize| {
        bytes.get(offset..offset + 2).map_or(0, |pair| u16::from_le_bytes([pair[0], pair[1]]))
    };
    while stream.read_exact(&mut header).is_ok() {
        body.resize(read_u16(&header, 2).into(), 0);
        if stream.read_exact(&mut body).is_err() {
            break;
        }
        let is_continuation = read_u16(&header, 0) == CONTINUATION;
        record_type = if is_continuation { record_type } else { read_u16(&header, 0) };
        match record_type {
            SHARED_STRING_TABLE if is_continuation => string_bytes += body.len() as u64,
            SHARED_STRING_TABLE => {
                string_bytes = body.len() as u64;
                string_count = (u64::from(read_u16(&body, 4)) | u64::from(read_u16(&body, 6)) << 16).max(1);
            }
            END_OF_SHEET => dense_cell_count += std::mem::take(&mut row_count) * std::mem::take(&mut column_count),
            _ if CELL_RECORDS.contains(&record_type) && !is_continuation => {
                row_count = u64::max(row_count, u64::from(read_u16(&body, 0)) + 1);
                column_count = u64::max(column_count, u64::from(read_u16(&body, 2)) + 1);
                reference_count += u64::from(record_type == SHARED_STRING_CELL);
            }
            _ => {}
        }
    }
    let matrix_bytes = (dense_cell_count + row_count * column_count) * size_of::<Data>() as u64;
    Some(matrix_bytes + string_bytes + reference_count * (string_bytes / string_count))
}

#[cfg(test)]
mod tests {
    use calamine::ExcelDateTimeType;

    use super::*;

    #[test]
    fn time_without_date_is_clock_time() {
        for (day_count, kind, expected) in [
            (62.5 / 86_400.0, ExcelDateTimeType::DateTime, "00:01:02.500"),
            (1.5, ExcelDateTimeType::TimeDelta, "36:00:00"),
            (36_526.5, ExcelDateTimeType::DateTime, "2000-01-01 12:00:00"),
        ] {
            assert_eq!(format_date_time(&ExcelDateTime::new(day_count, kind, false)), expected);
        }
    }
}
