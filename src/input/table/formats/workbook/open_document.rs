//! Streams the cells of an OpenDocument spreadsheet. `calamine` is not used because it expands repeated rows and
//! columns to a dense matrix, and ignores merged cells.

use std::io::Read;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use quick_xml::events::BytesStart;

use super::sheet::{MAX_SHEET_COUNT, MergedCell, WorkbookError, WorkbookSize, Worksheet};
use crate::input::table::formats::xml::{XmlEvent, XmlReader, append_bounded, get_attribute};
use crate::song::FieldKind;

/// Limits the expansion of one `text:s` element.
const MAX_SPACE_COUNT: u32 = 100;

/// Returns the name and cells of each visible sheet in `content`, the `content.xml` member.
pub fn read_sheets(content: impl Read, size: &mut WorkbookSize) -> Result<Vec<(String, Worksheet)>, WorkbookError> {
    let mut reader = XmlReader::new(content);
    let (mut sheets, mut hidden_styles, mut style_name) = (Vec::new(), HashSet::default(), String::new());
    loop {
        let element = match reader.read_event()? {
            XmlEvent::Start(element) => element.into_owned(),
            XmlEvent::Eof => return Ok(sheets),
            _ => continue,
        };
        let get_value = |name| get_attribute(&element, name).unwrap_or_default().into_owned();
        match element.name().into_inner() {
            "style:style" => style_name = get_value("style:name"),
            "style:table-properties" if get_value("table:display") == "false" => {
                hidden_styles.insert(style_name.clone());
            }
            "table:table" if !hidden_styles.contains(&get_value("table:style-name")) => {
                (sheets.len() < MAX_SHEET_COUNT).ok_or(WorkbookError::TooLarge)?;
                let mut sheet = Worksheet::default();
                read_rows(&mut reader, &mut sheet, &mut 0, size)?;
                sheets.push((get_value("table:name"), sheet));
            }
            // A DDE link contains a cached table.
            "table:table" | "table:dde-links" => reader.skip_element()?,
            _ => {}
        }
    }
}

/// Reads the children of a table or of a group of rows.
fn read_rows(
    reader: &mut XmlReader<impl Read>,
    sheet: &mut Worksheet,
    next_row: &mut u32,
    size: &mut WorkbookSize,
) -> Result<(), WorkbookError> {
    while let Some(element) = reader.read_child()? {
        match element.name().into_inner() {
            "table:table-row" => {
                let rows = advance_index(next_row, parse_count(&element, "table:number-rows-repeated"));
                read_cells(reader, sheet, rows, size)?;
            }
            "table:table-header-rows" | "table:table-rows" | "table:table-row-group" => {
                read_rows(reader, sheet, next_row, size)?;
            }
            _ => reader.skip_element()?,
        }
    }
    Ok(())
}

fn read_cells(
    reader: &mut XmlReader<impl Read>,
    sheet: &mut Worksheet,
    rows: RangeInclusive<u32>,
    size: &mut WorkbookSize,
) -> Result<(), WorkbookError> {
    let mut next_column = 0;
    while let Some(cell) = reader.read_child()? {
        let columns = advance_index(&mut next_column, parse_count(&cell, "table:number-columns-repeated"));
        let mut content = String::new();
        read_content(reader, &mut content)?;
        let (kind, text) = convert_cell(&cell, content);
        let Some(span) = sheet.add_text(kind, &text)? else { continue };
        sheet.add_cells(rows.clone(), columns.clone(), span, size)?;
        if let row_count @ 2.. = parse_count(&cell, "table:number-rows-spanned") {
            sheet.merged_cells.push(MergedCell(advance_index(&mut { *rows.start() }, row_count), *columns.start()));
        }
    }
    Ok(())
}

/// Appends the paragraphs of the current element to `text`, without comments and drawings.
fn read_content(reader: &mut XmlReader<impl Read>, text: &mut String) -> Result<(), String> {
    let mut is_first_paragraph = true;
    while let Some(child) = reader.read_child()? {
        if matches!(child.name().into_inner(), "text:p" | "text:h") {
            append_bounded(text, if std::mem::take(&mut is_first_paragraph) { "" } else { "\n" });
            read_paragraph(reader, text)?;
        } else {
            reader.skip_element()?;
        }
    }
    Ok(())
}

fn read_paragraph(reader: &mut XmlReader<impl Read>, text: &mut String) -> Result<(), String> {
    let mut depth = 1;
    while depth > 0 {
        match reader.read_event()? {
            XmlEvent::Text(fragment) => append_bounded(text, &fragment),
            XmlEvent::End | XmlEvent::Eof => depth -= 1,
            XmlEvent::Start(element) => {
                depth += 1;
                match element.name().into_inner() {
                    "text:line-break" => append_bounded(text, "\n"),
                    "text:tab" => append_bounded(text, "\t"),
                    "text:s" => {
                        append_bounded(
                            text,
                            &" ".repeat(parse_count(&element, "text:c").min(MAX_SPACE_COUNT) as usize),
                        );
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// Prefers the typed value of `cell` to `content`, which is formatted for display.
fn convert_cell(cell: &BytesStart<'_>, content: String) -> (FieldKind, String) {
    let find_value = |names: &[&str]| names.iter().find_map(|name| get_attribute(cell, name)).map(String::from);
    if find_value(&["calcext:value-type", "office:value-type"]).is_some_and(|value_type| value_type == "error") {
        return (FieldKind::Null, String::new());
    }
    let number =
        find_value(&["office:value"]).and_then(|value| value.parse::<f64>().ok()).filter(|number| number.is_finite());
    let boolean = || find_value(&["office:boolean-value"]).map(|value| value.eq_ignore_ascii_case("true").to_string());
    match number.map(|number| number.to_string()).or_else(boolean) {
        Some(json) => (FieldKind::Json, json),
        None => {
            let value = find_value(&["office:string-value", "office:date-value", "office:time-value"]);
            (FieldKind::Text, value.unwrap_or(content))
        }
    }
}

/// Parses a repeat or span count, which is at least 1.
fn parse_count(element: &BytesStart<'_>, attribute: &str) -> u32 {
    let count = get_attribute(element, attribute).and_then(|count| count.parse::<u64>().ok());
    count.map_or(1, |count| count.clamp(1, u32::MAX.into()) as u32)
}

/// Returns the `count` indices that start at `next_index`, and moves it past them.
fn advance_index(next_index: &mut u32, count: u32) -> RangeInclusive<u32> {
    let start = *next_index;
    *next_index = start.saturating_add(count);
    start..=start.saturating_add(count - 1)
}
