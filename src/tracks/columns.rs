//! Reads numbers, years and booleans from the rows of a track table.

use super::specification::ModelVariable;
use crate::Result;
use crate::error::Setting;
use crate::input::table::{TableReader, TableRow, normalise_column_name};
use crate::metadata::year::extract_year;
use crate::text::formats::plain_text::get_prefix;

/// Larger values could overflow the sums of higher powers.
const MAX_ABSOLUTE_VALUE: f64 = 1e30;
/// An error message quotes at most this much of a cell.
const MAX_EXCERPT_BYTES: usize = 40;

/// Boolean values in addition to those of the table reader. Spreadsheets localise TRUE and FALSE.
const TRUE_VALUES: &[&str] = &["explicit", "e", "y", "t", "wahr", "vrai", "verdadero", "verdadeiro", "vero"];
const FALSE_VALUES: &[&str] = &["clean", "cleaned", "notexplicit", "nonexplicit", "n", "f", "falsch", "faux", "falso"];

/// A variable and its column index in the table.
pub struct VariableColumn<'a> {
    pub variable: &'a ModelVariable,
    index: usize,
}

impl<'a> VariableColumn<'a> {
    pub fn from_table(table: &TableReader, variable: &'a ModelVariable, hint: &str) -> Result<Self> {
        Ok(Self { variable, index: find_column_index(table, &variable.column, hint)? })
    }

    /// Returns the untransformed value, or `None` if it is missing.
    pub fn read_number(&self, row: &TableRow<'_>) -> Result<Option<f64>> {
        match row.get_number(self.index)? {
            Some(value) if value.abs() > MAX_ABSOLUTE_VALUE => {
                let problem = format!(
                    "{value:e} in column `{}` exceeds the limit of {MAX_ABSOLUTE_VALUE:e}",
                    self.variable.column
                );
                Err(row.make_error(problem, "correct it, or scale the column down"))
            }
            value => Ok(value),
        }
    }

    pub fn apply_transform(&self, value: f64, row: &TableRow<'_>) -> Result<f64> {
        let Some(transform) = self.variable.transform else { return Ok(value) };
        transform.apply(value).ok_or_else(|| {
            let problem = format!("{} is undefined for value {value}", self.variable);
            row.make_error(problem, "log needs values above 0, sqrt and square 0 or more, and log1p above -1")
        })
    }

    /// Returns 1 for true, 0 for false, or `None` if the value is missing.
    pub fn read_boolean(&self, row: &TableRow<'_>) -> Result<Option<f64>> {
        let text = row.get_text(self.index);
        let numeric_value =
            row.get_number(self.index).ok().filter(|value| value.is_none_or(|value| value == 0.0 || value == 1.0));
        let parse_word = || {
            let key = normalise_column_name(text);
            [(TRUE_VALUES, 1.0), (FALSE_VALUES, 0.0)]
                .into_iter()
                .find(|(words, _)| words.contains(&&*key))
                .map(|(_, value)| Some(value))
        };
        numeric_value.or_else(parse_word).ok_or_else(|| {
            let problem = format!(
                "`{}` in column `{}` is not a boolean value",
                get_prefix(text, MAX_EXCERPT_BYTES),
                self.variable.column
            );
            row.make_error(problem, "use 1 or 0, true or false, yes or no, or explicit or clean")
        })
    }
}

pub fn find_column_index(table: &TableReader, name: &str, hint: &str) -> Result<usize> {
    table
        .find_column(&[name])
        .ok_or_else(|| table.make_missing_column_error(&format!("column `{name}`"), &[name], hint))
}

/// Returns the year of the date or year in `column`, or `None` if it is missing.
pub fn read_year(row: &TableRow<'_>, column: usize) -> Result<Option<u16>> {
    let text = row.get_text(column);
    if let Some(year) = extract_year(text) {
        return Ok(Some(year));
    }
    match row.get_number(column) {
        Ok(None) => Ok(None),
        Ok(Some(year @ 1000.0..=9999.0)) if year.fract() == 0.0 => Ok(Some(year as u16)),
        _ => Err(row.make_error(
            format!("the date `{}` has no four-digit year", get_prefix(text, MAX_EXCERPT_BYTES)),
            format!("write it as 2017-08-25 or 2017, or name another column with {}", Setting("date_column")),
        )),
    }
}
