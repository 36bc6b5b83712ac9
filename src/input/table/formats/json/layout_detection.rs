//! Locates the rows of a JSON document from its buffered prefix.
//!
//! Rows are the objects that have the expected columns, at any depth. Wrapper key names are not used.

use super::columnar_layouts::ColumnarLayout;
use super::groups::SongRepresentation;
use super::scanner::RawJsonValue;
use super::value_heuristics::{
    MAX_SEARCH_DEPTH, MAX_SEARCHED_VALUES, ROW_SAMPLE_SIZE, compute_column_weight, has_timed_lines, is_keyed_by_title,
    is_long_string, is_lyric_line_array,
};
use super::{columnar_layouts, groups};
use crate::input::table::rows::ExpectedColumns;

pub enum JsonLayout {
    /// The value is one row.
    Row,
    Rows(RowLocation),
    /// Rows are not separate objects. Holds the layout and the byte offset of the table within the value.
    Columnar(ColumnarLayout, usize),
}

/// The location of the rows in a document.
#[derive(Default)]
pub struct RowLocation {
    /// The nesting depth of a row.
    pub depth: usize,
    /// The rows are the values of an object, and not the items of an array.
    pub is_keyed: bool,
    /// The keys of a representative row, used to recognise further row collections.
    pub keys: Vec<Vec<u8>>,
    /// The row key that is the highest-weighted primary column, if any.
    pub primary_column_key: Option<Vec<u8>>,
    /// The result of [`find_inner_key`] for the representative row.
    pub inner_key: Option<String>,
}

/// `has_siblings` means that more top-level values follow, as in JSON Lines, which makes `JsonLayout::Row` the default.
pub fn detect_layout(
    value: RawJsonValue<'_>,
    expected_columns: &ExpectedColumns<'_>,
    has_siblings: bool,
) -> JsonLayout {
    if !has_siblings && is_keyed_by_title(value, expected_columns) {
        return JsonLayout::Columnar(ColumnarLayout::Groups(SongRepresentation::Texts), 0);
    }
    if let Some(representation) = groups::detect_grouped_songs(value, expected_columns, MAX_SEARCH_DEPTH) {
        return JsonLayout::Columnar(ColumnarLayout::Groups(representation), 0);
    }
    if let Some((columnar_layout, table)) =
        columnar_layouts::detect_columnar_layout(value, expected_columns).filter(|_| !has_siblings)
    {
        return JsonLayout::Columnar(columnar_layout, table.get_offset_in(value.text));
    }
    if !has_siblings && groups::is_text_collection(value, expected_columns, MAX_SEARCH_DEPTH) {
        return JsonLayout::Columnar(ColumnarLayout::Groups(SongRepresentation::Texts), 0);
    }
    let mut candidates = Vec::new();
    collect_candidates(value, 1, expected_columns, &mut candidates);
    let value_weight = compute_column_weight(value, expected_columns);
    let has_text = value.iter_children().any(|child| is_long_string(child) || has_timed_lines(child, expected_columns));
    candidates.retain(|candidate| match candidate.weight {
        // In JSON Lines, an object that contains an object is a row with nested fields, not a one-row table.
        _ if candidate.location.is_keyed && has_siblings => false,
        0 => value.is_array() || (value_weight == 0 && !has_siblings && !has_text),
        // One of the keys of a collection may be a title that equals a column name.
        _ if candidate.location.is_keyed && candidate.location.depth == 1 && value.iter_children().nth(2).is_some() => {
            true
        }
        weight => weight > value_weight,
    });
    match candidates.into_iter().rev().max_by_key(CollectionCandidate::get_rank) {
        Some(best) => JsonLayout::Rows(best.location),
        None if value.is_array() => JsonLayout::Rows(RowLocation { depth: 1, ..RowLocation::default() }),
        None => JsonLayout::Row,
    }
}

struct CollectionCandidate {
    location: RowLocation,
    weight: usize,
    byte_count: usize,
}

impl CollectionCandidate {
    /// Ties prefer arrays, since the rows of `[{"row": {…}}]` are not keyed by `row`, and then the larger collection.
    fn get_rank(&self) -> (usize, bool, usize) {
        (self.weight, !self.location.is_keyed, self.byte_count)
    }
}

/// Appends to `candidates` every collection of objects in `value`, including `value` itself.
fn collect_candidates(
    value: RawJsonValue<'_>,
    depth: usize,
    expected_columns: &ExpectedColumns<'_>,
    candidates: &mut Vec<CollectionCandidate>,
) {
    let children: Vec<_> = value.iter_children().take(MAX_SEARCHED_VALUES).collect();
    let sample = &children[..children.len().min(ROW_SAMPLE_SIZE)];
    let rows: Vec<_> = sample
        .iter()
        .filter(|child| child.is_object())
        .map(|&row| (row, compute_row_weight(row, expected_columns)))
        .collect();
    let weighted_row_count = rows.iter().filter(|(_, weight)| *weight > 0).count();
    let is_keyed = value.is_object();
    let is_collection = match is_keyed {
        true => {
            rows.len() == sample.len()
                && (2 * weighted_row_count > rows.len() || (weighted_row_count == 0 && rows.len() > 1))
        }
        false => !is_lyric_line_array(value, expected_columns),
    };
    let best = rows.iter().rev().max_by_key(|(_, weight)| *weight).filter(|_| is_collection);
    if let Some(&(row, weight)) = best {
        let keys: Vec<_> = row.iter_children().map(|member| member.get_key_name().to_vec()).collect();
        let primary_column_key = keys
            .iter()
            .filter(|key| expected_columns.is_primary(key))
            .max_by_key(|key| expected_columns.get_weight(key))
            .cloned();
        // A keyed collection with no primary column only groups other collections, so its weight is 0.
        let collection_weight = if is_keyed && primary_column_key.is_none() { 0 } else { weight };
        let location =
            RowLocation { depth, is_keyed, keys, primary_column_key, inner_key: find_inner_key(row, expected_columns) };
        candidates.push(CollectionCandidate { location, weight: collection_weight, byte_count: value.text.len() });
        // Do not descend into the nested fields of a row, such as its comments.
        if self::compute_column_weight(row, expected_columns) > 0
            && !row.iter_children().any(|member| has_higher_weight_rows(member, weight, expected_columns))
        {
            return;
        }
    }
    if depth < MAX_SEARCH_DEPTH {
        children.into_iter().for_each(|child| collect_candidates(child, depth + 1, expected_columns, candidates));
    }
}

fn has_higher_weight_rows(member: RawJsonValue<'_>, threshold: usize, expected_columns: &ExpectedColumns<'_>) -> bool {
    member.is_array()
        && member
            .iter_children()
            .take(ROW_SAMPLE_SIZE)
            .any(|row| compute_column_weight(row, expected_columns) > threshold)
}

fn compute_row_weight(row: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> usize {
    compute_column_weight(find_inner_row(row, expected_columns).unwrap_or(row), expected_columns)
}

/// Returns the only member of `row` that has primary columns, if `row` itself has none.
fn find_inner_row<'a>(row: RawJsonValue<'a>, expected_columns: &ExpectedColumns<'_>) -> Option<RawJsonValue<'a>> {
    let mut inner =
        row.iter_children().filter(|&member| row.is_object() && compute_column_weight(member, expected_columns) > 0);
    let first = (compute_column_weight(row, expected_columns) == 0).then(|| inner.next())??;
    inner.next().is_none().then_some(first)
}

pub fn find_inner_key(row: RawJsonValue<'_>, expected_columns: &ExpectedColumns<'_>) -> Option<String> {
    find_inner_row(row, expected_columns).map(|inner| String::from_utf8_lossy(inner.get_key_name()).into_owned())
}
