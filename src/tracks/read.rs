//! Loads the samples of an analysis from a table, counting the dropped rows by reason.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::columns::{self, VariableColumn};
use super::sample::TrackSample;
use super::specification::{AnalysisSpec, RowFilter, YearRange};
use crate::base::decode::Encoding;
use crate::error::Setting;
use crate::input::bytes::format_input_name;
use crate::input::table::{RowBatch, TableReader, TableRow};
use crate::metadata::year::DATE_COLUMNS;
use crate::{Error, Result};

/// Loading fails if more than 1 in this many rows is unreadable, because the remaining rows may be unrepresentative.
const MIN_ROWS_PER_UNREADABLE_ROW: usize = 100;
/// Maximum number of row errors that are kept for display.
pub const MAX_REPORTED_ERRORS: usize = 5;

/// First-column labels of a spreadsheet's summary row. A row with such a label is a track only if it has a date.
const SUMMARY_ROW_LABELS: [&str; 5] = ["total", "totals", "grand total", "sum", "average"];

pub struct TrackTableSource<'a> {
    pub path: &'a Path,
    pub encoding: Option<&'static Encoding>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ResponseKind {
    Numeric,
    Binary,
}

pub struct LoadedSamples {
    /// One for each period.
    pub samples: Vec<TrackSample>,
    pub row_counts: RowCounts,
    pub unreadable_count: usize,
    /// Errors for the first `MAX_REPORTED_ERRORS` unreadable rows.
    pub errors: Vec<Error>,
}

#[derive(Serialize)]
pub struct RowCounts {
    #[serde(rename = "read")]
    pub read_count: usize,
    /// Each dropped row is counted under the first reason that applies.
    pub dropped: Vec<DroppedRows>,
    #[serde(rename = "kept")]
    pub kept_count: usize,
    pub kept_by_year: BTreeMap<u16, usize>,
}

#[derive(Serialize)]
pub struct DroppedRows {
    pub reason: String,
    #[serde(rename = "rows")]
    pub row_count: usize,
}

impl RowCounts {
    pub fn format_summary(&self) -> String {
        let dropped =
            self.dropped.iter().map(|dropped| format!(", {} dropped ({})", dropped.row_count, dropped.reason));
        format!("{} rows read{}", self.read_count, dropped.collect::<String>())
    }
}

/// The reasons for dropping a row, in the order in which they are checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DropReason {
    SummaryRow,
    Unreadable,
    MissingDate,
    YearOutOfRange,
    Filtered(usize),
    MissingFilterValue(usize),
    MissingValue(usize),
}

struct TrackRowParser<'a> {
    periods: &'a [YearRange],
    response_kind: ResponseKind,
    date_column: Option<usize>,
    filters: Vec<(&'a RowFilter, usize)>,
    /// The predictors, then the response.
    columns: Vec<VariableColumn<'a>>,
}

/// The result of parsing one batch of rows.
#[derive(Default)]
struct ParsedBatch {
    read_count: usize,
    /// Each kept row's 1-based number within the batch, period index and year.
    kept_rows: Vec<(usize, usize, Option<u16>)>,
    /// The values of `kept_rows`, in row-major order.
    values: Vec<f64>,
    dropped: BTreeMap<DropReason, usize>,
    errors: Vec<Error>,
    /// The first error from a transform that is undefined for a kept row.
    fatal_error: Option<Error>,
}

/// Loads one sample per entry of `periods`, which must not overlap.
pub fn load_samples(
    source: &TrackTableSource,
    spec: &AnalysisSpec,
    response_kind: ResponseKind,
    periods: &[YearRange],
) -> Result<LoadedSamples> {
    let iter_variables = || spec.predictors.iter().chain([&spec.response]);
    let column_names =
        iter_variables().map(|variable| &variable.column).chain(spec.filters.iter().map(|filter| &filter.column));
    let expected_columns: Vec<&str> =
        column_names.chain(&spec.date_column).map(String::as_str).chain(DATE_COLUMNS.iter().copied()).collect();
    let table = TableReader::open(source.path, &expected_columns, source.encoding)?;
    let parser = TrackRowParser::new(&table, spec, response_kind, periods)?;
    let names: Vec<String> = iter_variables().map(ToString::to_string).collect();
    let column_count = names.len();
    let mut samples =
        vec![TrackSample { names, columns: vec![Vec::new(); column_count], row_numbers: Vec::new() }; periods.len()];
    let (mut read_count, mut kept_by_year, mut dropped, mut errors) = (0, BTreeMap::new(), BTreeMap::new(), Vec::new());
    let merge_batch = |parsed: ParsedBatch| {
        for (&(row, period, year), values) in parsed.kept_rows.iter().zip(parsed.values.chunks(column_count)) {
            samples[period].row_numbers.push(read_count + row);
            samples[period].columns.iter_mut().zip(values).for_each(|(column, &value)| column.push(value));
            year.into_iter().for_each(|year| *kept_by_year.entry(year).or_default() += 1);
        }
        read_count += parsed.read_count;
        parsed.dropped.into_iter().for_each(|(reason, row_count)| *dropped.entry(reason).or_default() += row_count);
        errors.extend(parsed.errors.into_iter().take(MAX_REPORTED_ERRORS - errors.len()));
        parsed.fatal_error.map_or(Ok(()), Err)
    };
    table.map_batches(|batch| parser.parse_batch(batch), merge_batch)?;
    if read_count == 0 {
        return Err(Error::invalid_input(
            format_input_name(source.path),
            "the table has a header but no rows",
            "add a row for each track",
        ));
    }
    let unreadable_count = dropped.get(&DropReason::Unreadable).copied().unwrap_or(0);
    if unreadable_count * MIN_ROWS_PER_UNREADABLE_ROW > read_count {
        let hint = format!(
            "cannot fit a model: {unreadable_count} of {read_count} rows are unreadable, which exceeds the limit of 1%"
        );
        return Err(Error::unusable_data(&errors[0], hint));
    }
    let dropped = dropped
        .into_iter()
        .map(|(reason, row_count)| DroppedRows { reason: parser.describe_drop_reason(reason), row_count })
        .collect();
    let row_counts =
        RowCounts { read_count, dropped, kept_count: samples.iter().map(TrackSample::len).sum(), kept_by_year };
    Ok(LoadedSamples { samples, row_counts, unreadable_count, errors })
}

impl<'a> TrackRowParser<'a> {
    fn new(
        table: &TableReader,
        spec: &'a AnalysisSpec,
        response_kind: ResponseKind,
        periods: &'a [YearRange],
    ) -> Result<Self> {
        let predictors = spec.predictors.iter().map(|variable| {
            VariableColumn::from_table(table, variable, &format!("choose other columns with {}", Setting("predictors")))
        });
        let columns = predictors.chain([VariableColumn::from_table(
            table,
            &spec.response,
            &format!("choose another column with {}", Setting("response")),
        )]);
        let columns = columns.collect::<Result<_>>()?;
        let date_column = match &spec.date_column {
            None if periods == [YearRange::ALL] => table.find_column(DATE_COLUMNS),
            Some(name) => Some(columns::find_column_index(table, name, "choose an existing column")?),
            None => Some(table.find_column(DATE_COLUMNS).ok_or_else(|| {
                let hint = &format!("set the date column with {}, or use `all` years", Setting("date_column"));
                table.make_missing_column_error("column `release_date` or `year`", &DATE_COLUMNS[..2], hint)
            })?),
        };
        let filters =
            spec.filters.iter().filter(|filter| !filter.is_optional || table.find_column(&[&filter.column]).is_some());
        let filters = filters.map(|filter| {
            Ok((filter, columns::find_column_index(table, &filter.column, &format!("change {}", Setting("filter")))?))
        });
        Ok(Self { periods, response_kind, date_column, filters: filters.collect::<Result<_>>()?, columns })
    }

    fn parse_batch(&self, batch: &RowBatch) -> ParsedBatch {
        let (mut parsed, mut values) = (ParsedBatch::default(), Vec::new());
        batch.for_each_row(|row| {
            parsed.read_count += 1;
            let result = row.map_err(Error::from).and_then(|row| Ok((self.parse_row(&row, &mut values)?, row)));
            let reason = match result {
                Ok((Ok((period, year)), row)) => {
                    match self.columns.iter().zip(&mut values).try_for_each(|(column, value)| {
                        column.apply_transform(*value, &row).map(|transformed| *value = transformed)
                    }) {
                        Ok(()) => parsed.values.extend(&values),
                        Err(error) => drop(parsed.fatal_error.get_or_insert(error)),
                    }
                    return parsed.kept_rows.push((parsed.read_count, period, year));
                }
                Ok((Err(reason), _)) => reason,
                Err(error) => {
                    parsed.errors.extend((parsed.errors.len() < MAX_REPORTED_ERRORS).then_some(error));
                    DropReason::Unreadable
                }
            };
            *parsed.dropped.entry(reason).or_default() += 1;
        });
        parsed
    }

    /// Fills `values`, using NaN for missing cells. Returns the row's period index and year, or the reason for dropping
    /// it.
    fn parse_row(&self, row: &TableRow<'_>, values: &mut Vec<f64>) -> Result<Result<(usize, Option<u16>), DropReason>> {
        let is_summary_label = |label: &&str| row.get_text(0).trim_end_matches(':').eq_ignore_ascii_case(label);
        if self.date_column.is_none_or(|date_column| date_column == 0 || row.get_text(date_column).is_empty())
            && SUMMARY_ROW_LABELS.iter().any(is_summary_label)
        {
            return Ok(Err(DropReason::SummaryRow));
        }
        values.clear();
        for (index, column) in self.columns.iter().enumerate() {
            let is_binary_response = self.response_kind == ResponseKind::Binary && index + 1 == self.columns.len();
            values.push(
                if is_binary_response { column.read_boolean(row)? } else { column.read_number(row)? }
                    .unwrap_or(f64::NAN),
            );
        }
        let (period, year) = match self
            .date_column
            .filter(|_| self.periods != [YearRange::ALL])
            .map(|date_column| columns::read_year(row, date_column))
            .transpose()?
        {
            None => (0, None),
            Some(None) => return Ok(Err(DropReason::MissingDate)),
            Some(Some(year)) => match self.periods.iter().position(|period| period.contains(year)) {
                Some(period) => (period, Some(year)),
                None => return Ok(Err(DropReason::YearOutOfRange)),
            },
        };
        for (index, (filter, column)) in self.filters.iter().enumerate() {
            match row.get_number(*column)? {
                None => return Ok(Err(DropReason::MissingFilterValue(index))),
                Some(value) if !filter.accepts_value(value) => return Ok(Err(DropReason::Filtered(index))),
                Some(_) => {}
            }
        }
        Ok(values
            .iter()
            .position(|value| value.is_nan())
            .map_or(Ok((period, year)), |index| Err(DropReason::MissingValue(index))))
    }

    fn describe_drop_reason(&self, reason: DropReason) -> String {
        match reason {
            DropReason::SummaryRow => "a row of totals".into(),
            DropReason::Unreadable => "unreadable".into(),
            DropReason::MissingDate => "no date".into(),
            DropReason::YearOutOfRange => {
                format!("year outside {}", Vec::from_iter(self.periods.iter().map(YearRange::to_string)).join(" and "))
            }
            DropReason::Filtered(index) => self.filters[index].0.describe_rejection(),
            DropReason::MissingFilterValue(index) => format!("no {}", self.filters[index].0.column),
            DropReason::MissingValue(index) => format!("no {}", self.columns[index].variable.column),
        }
    }
}
