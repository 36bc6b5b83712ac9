//! `lyricknn tracks`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::output::{FormatFlag, HtmlFlag};
use super::{ExitStatus, console, input, output};
use crate::base::decode::Encoding;
use crate::input::bytes::format_input_name;
use crate::input::table::{RowBatch, normalise_column_name};
use crate::report::records::{OutputFormat, RecordEncoder, RecordValue};
use crate::report::terminal::{format_count, render_table};
use crate::tracks::equation::{CoefficientEstimate, LinearPredictor};
use crate::tracks::popularity::{PopularityAnalysis, PopularityOptions};
use crate::tracks::read::{LoadedSamples, MAX_REPORTED_ERRORS, ResponseKind, TrackTableSource};
use crate::tracks::report::{RegressionReport, ReportBuilder};
use crate::tracks::score::{PredictorReader, UnscoredReason, make_linear_scorer, predict_probability};
use crate::tracks::specification::{AnalysisSpec, ModelVariable, RowFilter, YearRange};
use crate::tracks::{explicit, read, report};

const DEFAULT_POPULARITY_PREDICTORS: &str =
    "acousticness,danceability,energy,instrumentalness,tempo,loudness,speechiness";
const DEFAULT_EXPLICIT_PREDICTORS: &str = "danceability,energy,speechiness,tempo";

/// Model popularity or explicitness from a table of track features
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn tracks popularity examples/tracks.csv --html report.html")]
pub struct TracksArgs {
    #[command(subcommand)]
    command: TracksCommand,
}

#[derive(clap::Subcommand)]
enum TracksCommand {
    Popularity(PopularityArgs),
    Explicit(ExplicitArgs),
}

/// Linear regression of popularity on track features, with model diagnostics
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn tracks popularity examples/tracks.csv
  lyricknn tracks popularity examples/tracks.csv --robust --drop-influential --html report.html
  lyricknn tracks popularity examples/tracks.csv --score examples/tracks.csv --format csv")]
struct PopularityArgs {
    /// The column to predict
    #[arg(long, value_name = "COLUMN", default_value = "popularity")]
    response: String,
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help = format_predictors_help(DEFAULT_POPULARITY_PREDICTORS))]
    predictors: Vec<String>,
    /// The years to fit on: a year, a range, or `all`
    #[arg(long, value_name = "FIRST-LAST", default_value = "2010-2019")]
    years: YearRange,
    /// Skip backward selection by AIC
    #[arg(long)]
    no_selection: bool,
    /// Report heteroscedasticity-robust (HC3) standard errors
    #[arg(long)]
    robust: bool,
    /// Refit without the rows whose Cook's distance is above 4/n
    #[arg(long)]
    drop_influential: bool,
    #[command(flatten)]
    common: RegressionFlags,
}

/// Logistic regression of explicitness on track features, tested on later years
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn tracks explicit examples/tracks.csv
  lyricknn tracks explicit examples/tracks.csv --transform speechiness=log --threshold 0.3 --html report.html")]
struct ExplicitArgs {
    /// The binary column to predict
    #[arg(long, value_name = "COLUMN", default_value = "explicit")]
    response: String,
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help = format_predictors_help(DEFAULT_EXPLICIT_PREDICTORS))]
    predictors: Vec<String>,
    /// The years to fit on; `all` only with --score
    #[arg(long, value_name = "FIRST-LAST", default_value = "2010-2017")]
    train_years: YearRange,
    /// The years to test on
    #[arg(long, value_name = "FIRST-LAST", default_value = "2018-2019")]
    test_years: YearRange,
    /// Predict yes if the probability is above P
    #[arg(long, value_name = "P", default_value = "0.5", value_parser = parse_threshold)]
    threshold: f64,
    #[command(flatten)]
    common: RegressionFlags,
}

fn format_predictors_help(default_predictors: &str) -> String {
    format!("The predictor columns, comma-separated [default: {}]", default_predictors.replace(',', ", "))
}

pub fn run_tracks(args: TracksArgs) -> Result<ExitStatus> {
    let unreadable_count = match args.command {
        TracksCommand::Popularity(args) => run_popularity(args)?,
        TracksCommand::Explicit(args) => run_explicit(args)?,
    };
    Ok(ExitStatus::from_failure_count(unreadable_count))
}

/// Returns the number of unreadable rows, as does [`run_explicit`].
fn run_popularity(args: PopularityArgs) -> Result<usize> {
    let flags = &args.common;
    let spec = flags.build_spec(&args.response, &args.predictors, DEFAULT_POPULARITY_PREDICTORS)?;
    let loaded =
        read::load_samples(&flags.build_table_source(&flags.table), &spec, ResponseKind::Numeric, &[args.years])?;
    let LoadedSamples { mut samples, row_counts, unreadable_count, errors } = loaded;
    print_row_errors(&errors, unreadable_count);
    if row_counts.kept_count == 0 {
        bail!("no row is left to fit: {}; change --years or --filter", row_counts.format_summary());
    }
    let options = PopularityOptions {
        select_predictors: !args.no_selection,
        robust: args.robust,
        drop_influential: args.drop_influential,
    };
    let analysis = PopularityAnalysis::from_sample(samples.remove(0), row_counts, &spec, options)?;
    let fit = &analysis.get_final_model().fit;
    write_analysis(flags, &analysis, &fit.coefficients, report::build_popularity_report)?;
    let predict = make_linear_scorer(fit, spec.response.transform);
    let append_prediction =
        |values: &[f64], cells: &mut Vec<RecordValue<'_>>| cells.extend(predict(values).map(RecordValue::Number));
    Ok(unreadable_count
        + print_predictions(flags, &spec, &fit.linear_predictor, &["prediction", "low", "high"], &append_prediction)?)
}

fn run_explicit(args: ExplicitArgs) -> Result<usize> {
    let ExplicitArgs { common: ref flags, train_years, test_years, threshold, .. } = args;
    let spec = flags.build_spec(&args.response, &args.predictors, DEFAULT_EXPLICIT_PREDICTORS)?;
    if spec.response.transform.is_some() {
        bail!("a binary response cannot be transformed; apply --transform to predictors only");
    }
    let needs_test_set = flags.score.is_none() || flags.html.html.is_some();
    if needs_test_set && train_years.overlaps(test_years) {
        bail!(
            "the training years ({train_years}) overlap the test years ({test_years}), which would overestimate accuracy; \
             use disjoint --train-years and --test-years"
        );
    }
    let periods = if needs_test_set { &[train_years, test_years][..] } else { &[train_years] };
    let LoadedSamples { samples, row_counts, unreadable_count, errors } =
        read::load_samples(&flags.build_table_source(&flags.table), &spec, ResponseKind::Binary, periods)?;
    print_row_errors(&errors, unreadable_count);
    let model = explicit::ExplicitModel::fit(&samples[0], train_years, &row_counts, &spec)?;
    let linear_predictor = model.linear_predictor.clone();
    if let Some(test_sample) = samples.get(1) {
        let analysis = model.evaluate_on_test_set(test_sample, test_years, row_counts, threshold)?;
        write_analysis(flags, &analysis, &analysis.model.coefficients, report::build_explicit_report)?;
    }
    let append_prediction = |values: &[f64], cells: &mut Vec<RecordValue<'_>>| {
        let probability = predict_probability(&linear_predictor, values);
        cells.extend([RecordValue::Integer((probability > threshold).into()), RecordValue::Number(probability)]);
    };
    Ok(unreadable_count
        + print_predictions(flags, &spec, &linear_predictor, &["prediction", "probability"], &append_prediction)?)
}

fn print_row_errors(errors: &[crate::Error], unreadable_count: usize) {
    errors.iter().for_each(console::print_error);
    if unreadable_count > errors.len() {
        console::print_error(format_args!(
            "{} could not be read",
            format_count(unreadable_count - errors.len(), "more row")
        ));
    }
}

/// Writes the HTML page if requested, and prints the analysis unless `--score` is given.
fn write_analysis<T: Serialize>(
    flags: &RegressionFlags,
    analysis: &T,
    coefficients: &[CoefficientEstimate],
    build_report: fn(&T, &str, bool) -> ReportBuilder,
) -> Result<()> {
    let builder = build_report(analysis, &flags.get_table_name(), flags.html.html.is_some());
    if let Some(page) = builder.page {
        flags.html.write_page(|| page.render())?;
    }
    if flags.score.is_some() {
        return Ok(());
    }
    output::print_report(
        flags.format.resolve_for_report(),
        &RegressionReport { text: builder.text, analysis, coefficients },
    )
}

const MAX_PREDICTOR_COUNT: usize = 100;
const FORMAT_HELP: &str =
    "The report as text or json, or its coefficients as tsv or csv [default: text; tsv for piped scores]";

#[derive(clap::Args)]
#[command(about = None, long_about = None, mut_arg("format", |format| format.help(FORMAT_HELP)))]
struct RegressionFlags {
    /// A table with a row for each track (CSV, TSV, JSON or Parquet); `-` for standard input
    #[arg(value_name = "TABLE")]
    table: PathBuf,
    /// Fit only the rows that satisfy this condition; may be repeated, and replaces the default [default:
    /// speechiness<=0.66, tempo>0]
    #[arg(long, value_name = "CONDITION", value_delimiter = ',')]
    filter: Vec<RowFilter>,
    /// Disable the default filters
    #[arg(long, conflicts_with = "filter")]
    no_filter: bool,
    /// Transform a column by log, log1p, sqrt or square, as in speechiness=log; may be repeated
    #[arg(long, value_name = "COLUMN=KIND", value_delimiter = ',')]
    transform: Vec<ModelVariable>,
    /// Drop the most collinear predictor while any variance inflation factor is at least VIF
    #[arg(long, value_name = "VIF", default_value = "5", value_parser = parse_max_vif)]
    max_vif: f64,
    /// Print a prediction for every row of this table, instead of the report
    #[arg(long, value_name = "TABLE")]
    score: Option<PathBuf>,
    /// The column of dates or years [default: release_date, else year]
    #[arg(long, value_name = "COLUMN")]
    date_column: Option<String>,
    /// The encoding of a table without a byte order mark, such as windows-1251 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = input::parse_encoding)]
    encoding: Option<&'static Encoding>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    html: HtmlFlag,
}

fn parse_threshold(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|probability| (0.0..=1.0).contains(probability))
        .ok_or("expected a probability from 0 to 1, such as 0.3")
}

fn parse_max_vif(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&vif: &f64| vif > 1.0 && vif.is_finite()).ok_or("expected a number above 1, such as 10")
}

impl RegressionFlags {
    fn build_table_source<'a>(&self, path: &'a Path) -> TrackTableSource<'a> {
        TrackTableSource { path, encoding: self.encoding }
    }

    /// Returns the table's file name without its directory, because the report may be shared.
    fn get_table_name(&self) -> String {
        format_input_name(self.table.file_name().map_or(&self.table, Path::new)).into()
    }

    /// `default_predictors` is a comma-separated list, used if `requested_predictors` is empty.
    fn build_spec(
        &self,
        response: &str,
        requested_predictors: &[String],
        default_predictors: &str,
    ) -> Result<AnalysisSpec> {
        if self.table == Path::new("-") && self.score.as_ref() == Some(&self.table) {
            bail!("standard input can be read only once; pass a file path for TABLE or --score");
        }
        let is_same_column = |left: &str, right: &str| {
            left == right
                || (normalise_column_name(left) == normalise_column_name(right)
                    && !normalise_column_name(left).is_empty())
        };
        let mut names: Vec<&str> =
            requested_predictors.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        if names.iter().any(|name| is_same_column(name, response)) {
            bail!("{response} is the response, so it cannot be a predictor too; remove it from --predictors");
        } else if names.len() > MAX_PREDICTOR_COUNT {
            bail!(
                "--predictors has {} columns, which exceeds the limit of {MAX_PREDICTOR_COUNT}; list fewer",
                names.len()
            );
        } else if names.is_empty() {
            names.extend(default_predictors.split(',').filter(|name| !is_same_column(name, response)));
        }
        let create_variable = |name: &str| ModelVariable { column: name.to_owned(), transform: None };
        let (mut predictors, mut response_variable) =
            (Vec::from_iter(names.iter().copied().map(create_variable)), create_variable(response));
        for ModelVariable { column, transform } in &self.transform {
            match predictors
                .iter_mut()
                .chain([&mut response_variable])
                .find(|variable| is_same_column(&variable.column, column))
            {
                Some(ModelVariable { transform: slot @ None, .. }) => *slot = *transform,
                Some(_) => bail!("--transform lists {column} twice; specify one transform per column"),
                None => bail!(
                    "--transform lists {column}, which is not in the model; use {response} or one of {}",
                    names.join(", ")
                ),
            }
        }
        let filters =
            if self.filter.is_empty() && !self.no_filter { RowFilter::get_defaults() } else { self.filter.clone() };
        Ok(AnalysisSpec {
            response: response_variable,
            predictors,
            filters,
            date_column: self.date_column.clone(),
            max_vif: self.max_vif,
        })
    }
}

/// Appends a track's result cells, given its predictor values.
type AppendPredictionFn<'a> = dyn Fn(&[f64], &mut Vec<RecordValue<'_>>) + Sync + 'a;

/// Prints a record for each row of the `--score` table, if given, and returns the number of unreadable rows.
fn print_predictions(
    flags: &RegressionFlags,
    spec: &AnalysisSpec,
    linear_predictor: &LinearPredictor,
    result_columns: &[&str],
    append_prediction: &AppendPredictionFn,
) -> Result<usize> {
    let Some(path) = &flags.score else { return Ok(0) };
    let (predictor_reader, table) = PredictorReader::open(&flags.build_table_source(path), spec, linear_predictor)?;
    let (format, column_names) =
        (flags.format.resolve_for_records(), [&["id"], result_columns, &["name", "reason"]].concat());
    let (encoder, mut header) = (RecordEncoder::new(format, &column_names), Vec::new());
    encoder.write_header(&[], &mut header);
    output::print_bytes(&header)?;
    let encode_batch = |batch: &RowBatch| {
        let (mut bytes, mut text_rows, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        predictor_reader.for_each_track(batch, &mut |track| {
            let mut cells = Vec::with_capacity(column_names.len());
            cells.push(RecordValue::Text(track.id));
            let reason = match track.values {
                Ok(values) => {
                    append_prediction(values, &mut cells);
                    None
                }
                Err(UnscoredReason::InvalidValue(reason)) => Some(reason),
                Err(UnscoredReason::Unreadable(error)) => {
                    errors.push(error);
                    Some("unreadable".into())
                }
            };
            cells.resize(1 + result_columns.len(), RecordValue::Null);
            cells.extend([RecordValue::from(track.name), RecordValue::from(reason.as_deref())]);
            match format {
                OutputFormat::Text => text_rows.push(cells.iter().map(format_text_cell).collect()),
                _ => encoder.write_record(&cells, &mut bytes),
            }
        });
        // Each batch is aligned under its own header, so that memory use does not grow with the table.
        if !text_rows.is_empty() {
            bytes = render_table(&column_names, &text_rows).into_bytes();
        }
        (bytes, errors)
    };
    let (mut reported_errors, mut unreadable_count, mut print_result) = (Vec::new(), 0, Ok(()));
    let read_result = table.map_batches(encode_batch, |(bytes, errors)| {
        unreadable_count += errors.len();
        reported_errors.extend(errors.into_iter().take(MAX_REPORTED_ERRORS - reported_errors.len()));
        // The placeholder error below only stops the reader. `print_result` keeps the real error, so that `main` can
        // recognise a broken pipe.
        print_result = if format == OutputFormat::Text {
            output::print_text(String::from_utf8_lossy(&bytes))
        } else {
            output::print_bytes(&bytes)
        };
        print_result.is_ok().ok_or_else(|| crate::Error::unusable_data("cannot write to standard output", "try again"))
    });
    print_result?;
    read_result?;
    print_row_errors(&reported_errors, unreadable_count);
    Ok(unreadable_count)
}

fn format_text_cell(cell: &RecordValue<'_>) -> String {
    match cell {
        RecordValue::Text(text) => format!("{text:.60}"),
        RecordValue::Integer(number) => number.to_string(),
        RecordValue::Number(number) => format!("{number:.3}"),
        _ => String::new(),
    }
}
