//! Detects JSON layouts in which rows are not separate objects.

use super::groups::SongRepresentation;
use super::scanner::RawJsonValue;
use super::value_heuristics::{
    MAX_SEARCHED_VALUES, ROW_SAMPLE_SIZE, compute_column_weight, contains_rows, is_long_string,
    is_plain_line_collection, is_timed_line_array,
};
use crate::input::table::rows::ExpectedColumns;

/// The maximum number of wrapper objects around a table.
const MAX_WRAPPER_DEPTH: usize = 3;

#[derive(Clone, Copy)]
pub enum ColumnarLayout {
    /// `{"title": […], "lyrics": […]}`, or the same with objects keyed by row instead of arrays.
    Columns,
    /// `{"columns": […], "data": [[…], …]}`.
    Split,
    /// `[["title", "lyrics"], […], …]`, with or without that header.
    Grid,
    /// The lines of one song.
    Lines,
    /// Grouped songs, such as `{"rock": […], "pop": […]}`.
    Groups(SongRepresentation),
}

/// Returns the layout, and the value within `document` that has it.
pub fn detect_columnar_layout<'a>(
    document: RawJsonValue<'a>,
    expected_columns: &ExpectedColumns<'_>,
) -> Option<(ColumnarLayout, RawJsonValue<'a>)> {
    if is_timed_line_array(document, expected_columns) || is_plain_line_collection(document, expected_columns) {
        return Some((ColumnarLayout::Lines, document));
    }
    if is_array_of_arrays(document)
        && document.iter_children().flat_map(RawJsonValue::iter_children).next().is_some_and(|cell| !cell.is_object())
    {
        return Some((ColumnarLayout::Grid, document));
    }
    search_object(document, expected_columns, 0)
}

fn search_object<'a>(
    object: RawJsonValue<'a>,
    expected_columns: &ExpectedColumns<'_>,
    wrapper_depth: usize,
) -> Option<(ColumnarLayout, RawJsonValue<'a>)> {
    if !object.is_object() || wrapper_depth > MAX_WRAPPER_DEPTH {
        return None;
    }
    if is_split_layout(object) {
        return Some((ColumnarLayout::Split, object));
    }
    let members: Vec<_> = object.iter_children().take(MAX_SEARCHED_VALUES).collect();
    let has_primary_column = members.iter().any(|member| expected_columns.is_primary(member.get_key_name()));
    // Inside a wrapper, require a primary column to distinguish a table from a song's nested fields.
    if (has_primary_column || wrapper_depth == 0)
        && (has_keyed_columns(&members, expected_columns) || has_array_columns(object, &members, expected_columns))
    {
        return Some((ColumnarLayout::Columns, object));
    }
    let may_be_wrapper = compute_column_weight(object, expected_columns) == 0
        && members.iter().filter(|member| member.is_object()).count() <= 2;
    members
        .into_iter()
        .filter(|_| may_be_wrapper)
        .find_map(|member| search_object(member, expected_columns, wrapper_depth + 1))
}

fn is_split_layout(object: RawJsonValue<'_>) -> bool {
    // A long `index` array may push the rows beyond the buffered prefix.
    let has_rows = |member: RawJsonValue<'_>| {
        is_array_of_arrays(member) || (!member.is_complete && member.get_key_name() == b"index")
    };
    object.iter_children().any(|member| member.get_key_name() == b"columns" && member.is_array())
        && object.iter_children().any(has_rows)
}

pub fn is_array_of_arrays(value: RawJsonValue<'_>) -> bool {
    value.is_array() && value.iter_children().next().is_some_and(RawJsonValue::is_array)
}

/// Whether `members` are objects with shared keys that are not column names.
fn has_keyed_columns(members: &[RawJsonValue<'_>], expected_columns: &ExpectedColumns<'_>) -> bool {
    let columns: Vec<_> = members.iter().filter(|member| member.is_object()).collect();
    let Some(cells) = columns.first().map(|column| column.iter_children().take(ROW_SAMPLE_SIZE).collect::<Vec<_>>())
    else {
        return false;
    };
    let shares_keys = |column: &&RawJsonValue<'_>| {
        column
            .iter_children()
            .take(ROW_SAMPLE_SIZE)
            .any(|cell| cells.iter().any(|first_column_cell| first_column_cell.key == cell.key))
            || column.iter_children().next().is_none()
    };
    let are_numbered = cells.iter().all(|cell| cell.get_key_name().iter().all(u8::is_ascii_digit));
    let has_primary_column = columns.iter().any(|column| expected_columns.is_primary(column.get_key_name()));
    let are_all_columns = columns.len() == members.len();
    !cells.is_empty()
        && cells.iter().all(|cell| !cell.is_object() && !expected_columns.is_primary(cell.get_key_name()))
        && columns.iter().all(shares_keys)
        && ((are_numbered && are_all_columns) || (has_primary_column && columns.len() > 1))
}

/// Whether `members` are arrays with one value per song, as opposed to the lines and artists of one song.
fn has_array_columns(
    object: RawJsonValue<'_>,
    members: &[RawJsonValue<'_>],
    expected_columns: &ExpectedColumns<'_>,
) -> bool {
    let (columns, other_members): (Vec<RawJsonValue<'_>>, Vec<_>) =
        members.iter().partition(|member| member.is_array());
    let has_primary_column = columns.iter().any(|column| expected_columns.is_primary(column.get_key_name()));
    let contains_objects =
        |column: RawJsonValue<'_>| column.iter_children().next().is_some_and(RawJsonValue::is_object);
    if columns.is_empty()
        || columns
            .iter()
            .any(|&column| contains_objects(column) && (contains_rows(column, expected_columns) || !has_primary_column))
    {
        return false;
    }
    let has_songs = columns.iter().any(|column| column.iter_children().take(ROW_SAMPLE_SIZE).any(is_long_string));
    let mut lengths = columns.iter().filter(|column| column.is_complete).map(|column| column.iter_children().count());
    let have_equal_length =
        columns.len() > 1 && lengths.next().is_none_or(|first| lengths.all(|length| length == first));
    if other_members.is_empty() {
        return !object.is_complete || has_songs || have_equal_length;
    }
    // The object may have metadata members in addition to its columns.
    let count_expected = |members: &[RawJsonValue<'_>]| {
        members.iter().filter(|member| expected_columns.get_weight(member.get_key_name()).is_some()).count()
    };
    has_primary_column
        && has_songs
        && have_equal_length
        && count_expected(&columns) > count_expected(&other_members).max(1)
}
