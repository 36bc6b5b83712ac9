//! Predictions for every row of a second table. Year ranges and filters do not apply.

use std::borrow::Cow;

use super::columns::VariableColumn;
use super::equation::LinearPredictor;
use super::linear::LinearFit;
use super::read::TrackTableSource;
use super::specification::{AnalysisSpec, VariableTransform};
use crate::input::bytes::format_input_name;
use crate::input::table::{RowBatch, TableReader, TableRow};
use crate::ml::dense::sigmoid;
use crate::ml::statistics::compute_t_critical_95;
use crate::{Error, Result};

const ID_COLUMNS: &[&str] = &["id", "track_id", "song_id", "track_uri", "uri"];
const NAME_COLUMNS: &[&str] = &["name", "track_name", "title", "song_name", "song", "track"];

/// Reads a model's predictors from the rows of a table.
pub struct PredictorReader<'a> {
    table_name: String,
    id_column: Option<usize>,
    name_column: Option<usize>,
    columns: Vec<VariableColumn<'a>>,
}

pub struct TrackRecord<'a> {
    pub id: &'a str,
    pub name: Option<&'a str>,
    pub values: Result<&'a [f64], UnscoredReason>,
}

pub enum UnscoredReason {
    /// A value is missing or outside its transform's domain. Holds the text of the `reason` field.
    InvalidValue(String),
    Unreadable(Error),
}

impl<'a> PredictorReader<'a> {
    pub fn open(
        source: &TrackTableSource,
        spec: &'a AnalysisSpec,
        linear_predictor: &LinearPredictor,
    ) -> Result<(Self, TableReader)> {
        let variables = linear_predictor.predictors.iter().map(|&column| &spec.predictors[column]);
        let expected_columns: Vec<&str> = variables.clone().map(|variable| &*variable.column).collect();
        let table = TableReader::open(
            source.path,
            &[&expected_columns[..], ID_COLUMNS, NAME_COLUMNS].concat(),
            source.encoding,
        )?;
        let columns = variables.map(|variable| {
            VariableColumn::from_table(&table, variable, "add the column, which the model uses as a predictor")
        });
        let (table_name, columns) = (format_input_name(source.path).into(), columns.collect::<Result<_>>()?);
        Ok((
            Self {
                table_name,
                id_column: table.find_column(ID_COLUMNS),
                name_column: table.find_column(NAME_COLUMNS),
                columns,
            },
            table,
        ))
    }

    /// Calls `visit` once per row of `batch`, including unreadable rows.
    pub fn for_each_track(&self, batch: &RowBatch, visit: &mut dyn FnMut(TrackRecord<'_>)) {
        let mut values = Vec::new();
        let format_location = |line_number: u64| format!("{}:{line_number}", self.table_name);
        batch.for_each_row(|row| match row {
            Ok(row) => {
                let get_cell =
                    |column: Option<usize>| column.map(|column| row.get_text(column)).filter(|text| !text.is_empty());
                let values = self.read_predictors(&row, &mut values).map(|()| &values[..]);
                let id = get_cell(self.id_column).map_or_else(|| format_location(row.line_number).into(), Cow::from);
                visit(TrackRecord { id: &id, name: get_cell(self.name_column), values })
            }
            Err(row) => visit(TrackRecord {
                id: &format_location(row.line_number),
                name: None,
                values: Err(UnscoredReason::Unreadable(row.error)),
            }),
        });
    }

    fn read_predictors(&self, row: &TableRow<'_>, values: &mut Vec<f64>) -> Result<(), UnscoredReason> {
        values.clear();
        for column in &self.columns {
            let value = column.read_number(row).map_err(UnscoredReason::Unreadable)?;
            let value = value.ok_or_else(|| UnscoredReason::InvalidValue(format!("no {}", column.variable.column)))?;
            let make_undefined_reason = |_| UnscoredReason::InvalidValue(format!("{} is undefined", column.variable));
            values.push(column.apply_transform(value, row).map_err(make_undefined_reason)?);
        }
        Ok(())
    }
}

/// Returns a function that maps predictor values to the prediction and the bounds of its 95% prediction interval, on
/// the untransformed response scale.
pub fn make_linear_scorer(fit: &LinearFit, transform: Option<VariableTransform>) -> impl Fn(&[f64]) -> [f64; 3] + Sync {
    let critical_value = compute_t_critical_95(fit.df_residual);
    move |values| {
        let (prediction, margin) =
            (fit.linear_predictor.evaluate_row(values), critical_value * fit.compute_prediction_std_error(values));
        [prediction, prediction - margin, prediction + margin]
            .map(|value| transform.map_or(value, |transform| transform.apply_inverse(value)))
    }
}

pub fn predict_probability(linear_predictor: &LinearPredictor, values: &[f64]) -> f64 {
    sigmoid(linear_predictor.evaluate_row(values))
}
