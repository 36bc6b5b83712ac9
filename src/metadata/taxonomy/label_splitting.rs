//! Splits a table cell or a genre tag into labels.

use serde_json::Value;

use super::tree::GenreTree;
use crate::base::literal;
use crate::text::formats::{decode_entities, has_entities};

/// Characters that always separate labels.
const SEPARATORS: [char; 7] = [';', '|', '\0', '\n', '；', '、', '•'];
/// Separators that also occur inside names, as in `Drum & Bass` or `AC/DC`, from lowest to highest precedence.
const AMBIGUOUS_SEPARATORS: [&str; 15] =
    [",", "，", "\\", "/", "->", " > ", " · ", " - ", " + ", " & ", " and ", " und ", " et ", " y ", " e "];
/// A longer item is not split at `AMBIGUOUS_SEPARATORS`.
const MAX_AMBIGUOUS_SPLIT_BYTES: usize = 2000;

/// A label and its weight, if the cell specifies one.
pub type LabelItem = (String, Option<f32>);

impl GenreTree {
    /// Returns the labels of `cell` in order, including placeholders.
    pub fn split_labels(&self, cell: &str) -> Vec<String> {
        parse_label_items(cell).iter().flat_map(|(item, _)| self.split_item_names(item)).collect()
    }

    /// Returns the labels of `item`, expanding a shared last word: `Death/Thrash Metal` gives `Death Metal` and `Thrash
    /// Metal`.
    pub(crate) fn split_item_names(&self, item: &str) -> Vec<String> {
        let mut names: Vec<String> = self.split_item(item).into_iter().map(str::to_owned).collect();
        for next_index in (1..names.len()).rev() {
            let (name, Some((_, last_word))) = (&names[next_index - 1], names[next_index].rsplit_once(' ')) else {
                continue;
            };
            let full_name = format!("{name} {last_word}");
            let is_abbreviated = self.find_canonical_name(name).is_none() || last_word.eq_ignore_ascii_case("metal");
            if is_abbreviated && item.contains(&format!("{name}/")) && self.find_canonical_name(&full_name).is_some() {
                names[next_index - 1] = full_name;
            }
        }
        names
    }

    /// Splits `item` at the ambiguous separators that separate genres, but not at those inside one name.
    fn split_item<'a>(&self, item: &'a str) -> Vec<&'a str> {
        let separator = AMBIGUOUS_SEPARATORS.into_iter().find(|separator| item.contains(separator));
        let Some(separator) = separator.filter(|_| item.len() <= MAX_AMBIGUOUS_SPLIT_BYTES) else { return vec![item] };
        if self.is_single_genre(item, separator) {
            return vec![item];
        }
        let segments = self.split_segments(item, separator);
        let parts: Vec<&str> =
            segments.into_iter().flat_map(|segment| self.split_segment(segment, separator)).collect();
        let are_all_in_tree = parts.iter().all(|part| self.resolve_genre(part).is_some());
        // `Rock, seen live` is a list, but `Stage & Dance School` is one name.
        let is_list = !separator.starts_with(' ') && parts.iter().any(|part| self.find_canonical_name(part).is_some());
        if are_all_in_tree || is_list { parts } else { vec![item] }
    }

    /// Whether `text` is one genre. Keys ignore punctuation, but `Pop/Rock` and `Punk, Rock` are two genres each,
    /// unlike `R&B/Soul`.
    fn is_single_genre(&self, text: &str, separator: &str) -> bool {
        let Some(full_name) = self.find_canonical_name(text) else { return false };
        let has_same_family =
            |part| self.get_family(part).is_none_or(|family| self.get_family(full_name) == Some(family));
        match separator {
            "," | "，" => false,
            "/" | "\\" => text.split(separator).all(has_same_family),
            _ => true,
        }
    }

    fn split_segment<'a>(&self, segment: &'a str, separator: &str) -> Vec<&'a str> {
        if segment.contains(separator) { vec![segment] } else { self.split_item(segment) }
    }

    /// Splits `item` at `separator`, but keeps two adjacent segments together if they form one genre, as in
    /// `Folk/Singer/Songwriter`.
    fn split_segments<'a>(&self, item: &'a str, separator: &str) -> Vec<&'a str> {
        let mut segments = Vec::new();
        let mut rest = item;
        while !rest.is_empty() {
            let mut ends = rest.match_indices(separator).map(|(offset, _)| offset).chain([rest.len()]);
            let first_end = ends.next().unwrap_or(rest.len());
            let end = ends
                .next()
                .filter(|&second_end| self.is_single_genre(&rest[..second_end], separator))
                .unwrap_or(first_end);
            segments.push(rest[..end].trim().trim_start_matches("& "));
            rest = rest.get(end + separator.len()..).unwrap_or_default();
        }
        segments.retain(|segment| !segment.is_empty());
        segments
    }
}

/// Returns the items of a JSON or Python list or object, or else `cell` split at `SEPARATORS`. Does not use the genre
/// tree.
pub fn parse_label_items(cell: &str) -> Vec<LabelItem> {
    let decoded = has_entities(cell).then(|| decode_entities(cell));
    let cell = decoded.as_deref().unwrap_or(cell).trim();
    let mut items = Vec::new();
    match literal::parse_collection_literal(cell) {
        Some(value) => add_json_items(&value, &mut items),
        None => match strip_list_delimiters(cell) {
            Some(list) => list.split(',').for_each(|item| add_text_items(item.trim().trim_matches('"'), &mut items)),
            None => add_text_items(cell, &mut items),
        },
    }
    items
}

/// Returns the content of a list with unquoted items, as Spark, YAML and PostgreSQL write it.
fn strip_list_delimiters(cell: &str) -> Option<&str> {
    let strip_call_syntax = || literal::strip_list_constructor(cell)?.strip_prefix('(')?.strip_suffix(')');
    cell.strip_prefix(['[', '{']).and_then(|rest| rest.strip_suffix([']', '}'])).or_else(strip_call_syntax)
}

fn add_text_items(text: &str, items: &mut Vec<LabelItem>) {
    let names = text
        .split(SEPARATORS)
        .flat_map(|names| names.split("__label__"))
        .map(str::trim)
        .filter(|name| !name.is_empty());
    items.extend(names.map(|name| (name.to_owned(), None)));
}

fn add_json_items(value: &Value, items: &mut Vec<LabelItem>) {
    match value {
        Value::String(text) => add_text_items(text, items),
        Value::Number(number) => add_text_items(&number.to_string(), items),
        Value::Array(values) => match &values[..] {
            [Value::String(name), Value::Number(count)] => items.extend(make_weighted_item(name, count.as_f64())),
            _ => values.iter().for_each(|value| add_json_items(value, items)),
        },
        Value::Object(object) if object.contains_key("name") => add_json_items(&object["name"], items),
        Value::Object(object) => {
            items.extend(object.iter().filter_map(|(name, weight)| make_weighted_item(name, weight.as_f64())))
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn make_weighted_item(name: &str, weight: Option<f64>) -> Option<LabelItem> {
    let weight = weight.map(|weight| weight as f32).filter(|&weight| weight > 0.0 && weight.is_finite())?;
    Some((name.trim().to_owned(), Some(weight)))
}
