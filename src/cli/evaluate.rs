//! `lyricknn evaluate`

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;

use super::console::TerminalProgress;
use super::input::{ReadFlags, format_paths};
use super::model_selection::BUILTIN_MODEL_NAME;
use super::output::HtmlFlag;
use super::training_flags::{GenreTrainingFlags, MethodFlags};
use super::{ExitStatus, console, dataset_loading, model_selection, output};
use crate::base::output_file::OutputFile;
use crate::dataset::evaluation_protocol::PoolingOptions;
use crate::dataset::{CrossValidation, DEFAULT_FOLD_COUNT, FoldSource};
use crate::genre::evaluate;
use crate::genre::evaluate::{EvaluationPlan, LabelAudit, ScoringOptions};
use crate::genre::methods::Method;
use crate::genre::methods::han::Variant;
use crate::genre::model::Model;
use crate::genre::report::evaluate::{GenreEvaluationReport, is_predictions_file, write_predictions};
use crate::input::InputConfig;
use crate::metadata::SongGrouping;
use crate::report::RecordSink;
use crate::report::provenance::{Provenance, hash_bytes, hash_dataset};
use crate::report::records::OutputFormat;
use crate::text::language::Language;

const ALL_VALUES_NAME: &str = "all";
const SPLIT_HELP_HEADING: &str = "Cross-validation";
const MAX_REPEAT_COUNT: i64 = 100;
const MAX_K_VALUE_COUNT: usize = 200;

/// Measure genre accuracy on songs that are held out from training
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn evaluate --k 5
  lyricknn evaluate songs.csv --k 1-25 --method all --html report.html
  lyricknn evaluate songs.csv --repeats 10 --group-column album --learning-curve
  lyricknn evaluate --model builtin --test labelled.csv --by artist")]
pub struct EvaluateArgs {
    /// Directories with one subdirectory per genre, tables or tagged audio [default: ./genres]
    #[arg(value_name = "DATA")]
    data: Vec<PathBuf>,
    /// Evaluate on this labelled test set instead of cross-validating
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    /// Score one prediction for each group of songs
    #[arg(long, value_name = "GROUP", ignore_case = true)]
    by: Option<SongGrouping>,
    /// Split each artist's songs (or each group's, with --by) into pools of N, and drop the remainder
    #[arg(long, value_name = "N", value_parser = super::value_parsers::parse_positive_count)]
    pool_size: Option<NonZeroUsize>,
    /// List the songs that are probably mislabelled, and the duplicates
    #[arg(long, conflicts_with_all = ["test", "model", "by", "pool_size", "repeats"])]
    suspects: bool,
    /// Also train on 1/16 to 1/2 of the training songs, and report whether more songs would help
    #[arg(long, conflicts_with = "model")]
    learning_curve: bool,
    /// Also save every run's predictions and probabilities as CSV, or as TSV or JSON Lines according to the file
    /// extension
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// The output format
    #[arg(long, value_name = "FORMAT", ignore_case = true, default_value = "text")]
    format: OutputFormat,
    #[command(flatten)]
    html: HtmlFlag,
    /// The number of folds
    #[arg(long, value_name = "N", default_value_t = DEFAULT_FOLD_COUNT, value_parser = parse_fold_count, conflicts_with_all = ["test", "model"], help_heading = SPLIT_HELP_HEADING)]
    folds: usize,
    /// Repeat cross-validation N times, with consecutive seeds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=MAX_REPEAT_COUNT), conflicts_with_all = ["test", "model"], help_heading = SPLIT_HELP_HEADING)]
    repeats: u8,
    /// Keep songs with equal values in this table column in one fold [default: each artist's songs]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["test", "model"], help_heading = SPLIT_HELP_HEADING)]
    group_column: Option<String>,
    /// Read each song's fold from this table column; songs with -1 or no value serve only for training
    #[arg(long, value_name = "NAME", conflicts_with_all = ["test", "model", "folds", "repeats", "group_column"], help_heading = SPLIT_HELP_HEADING)]
    fold_column: Option<String>,
    /// Evaluate this model file written by `lyricknn train`, or `builtin`, on --test or DATA
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["seed", "no_fold"], help_heading = "Model")]
    model: Option<PathBuf>,
    /// Methods to compare, such as knn,bayes [default: knn]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = build_list_parser::<Method>("Every method except han, which is slow and must be listed explicitly"), help_heading = "Model")]
    method: Vec<String>,
    /// The numbers of neighbours to compare, such as 5, 1,3,5 or 1-25 [default: 5]
    #[arg(short, long, value_name = "LIST", value_parser = parse_k_values, allow_hyphen_values = true, help_heading = "Model")]
    k: Option<BTreeSet<usize>>,
    /// The networks to compare for --method han, such as lines,sections [default: lines]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = build_list_parser::<Variant>("Every network"), help_heading = "Model")]
    variant: Vec<String>,
    #[command(flatten)]
    train: GenreTrainingFlags,
    #[command(flatten)]
    read: ReadFlags,
}

/// Accepts the values of `T`, and `all`.
fn build_list_parser<T: ValueEnum>(all_help: &'static str) -> PossibleValuesParser {
    let all_value = PossibleValue::new(ALL_VALUES_NAME).help(all_help);
    PossibleValuesParser::new(T::value_variants().iter().filter_map(T::to_possible_value).chain([all_value]))
}

/// Parses the `names` that [`build_list_parser`] accepted, without duplicates. `all` expands to `list_all()`.
fn expand_list<T: ValueEnum + PartialEq>(names: &[String], list_all: impl Fn() -> Vec<T>) -> Vec<T> {
    let mut values = Vec::new();
    for value in names.iter().flat_map(|name| T::from_str(name, true).map_or_else(|_| list_all(), |value| vec![value]))
    {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

pub(super) fn parse_fold_count(text: &str) -> Result<usize, &'static str> {
    text.parse()
        .ok()
        .filter(|&fold_count| fold_count >= 2)
        .ok_or("cross-validation needs a test fold and a training fold; expected an integer of 2 or more")
}

fn parse_k_values(text: &str) -> Result<BTreeSet<usize>, String> {
    let parse_k = |text: &str| match text.trim().parse::<usize>() {
        Ok(0) => Err("k is 0, so no neighbour would vote; set --k to 1 or more"),
        parsed => parsed.map_err(|_| "expected an integer of 1 or more, a list such as 1,3,5 or a range such as 1-25"),
    };
    let mut k_values = BTreeSet::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last) = (parse_k(first)?, parse_k(last)?);
        k_values.extend((first.min(last)..=first.max(last)).take(MAX_K_VALUE_COUNT + 1));
    }
    if k_values.len() > MAX_K_VALUE_COUNT {
        Err(format!("--k exceeds the limit of {MAX_K_VALUE_COUNT} values; list fewer"))
    } else {
        Ok(k_values)
    }
}

pub fn run_evaluate(args: EvaluateArgs) -> Result<ExitStatus> {
    if let Some(path) = &args.predictions {
        infer_predictions_format(path)?;
        check_predictions_path(path)?;
    }
    match &args.model {
        Some(path) => args.evaluate_saved_model(path),
        None => args.train_and_evaluate(),
    }
}

impl EvaluateArgs {
    fn train_and_evaluate(&self) -> Result<ExitStatus> {
        let (plan, cross_validation) = (self.build_plan()?, self.build_cross_validation());
        let mut inputs = self.train.build_inputs(&self.data, &self.read)?;
        inputs.requested_columns.extend(cross_validation.source.get_column().map(String::from));
        let (dataset, mut exit_status) = dataset_loading::load_training_set(&inputs, plan.settings.language)?;
        let language = dataset.text_settings.language;
        let mut provenance = Provenance {
            seed: Some(plan.settings.seed),
            data_sha256: Some(hash_dataset(&dataset)),
            ..Provenance::new(self.describe_settings(&plan, language))
        };
        let data_name = format_paths(&inputs.paths);
        let (evaluation, test_set_name, model_name) = if let Some(path) = &self.test {
            let test_inputs = self.train.build_inputs(std::slice::from_ref(path), &self.read)?;
            let (test_set, test_status) = dataset_loading::load_evaluation_set(&test_inputs, Some(language))?;
            exit_status = exit_status.max(test_status);
            provenance.test_data_sha256 = Some(hash_dataset(&test_set));
            let evaluation = evaluate::train_and_test(&dataset, &test_set, &plan, &TerminalProgress::new())?;
            (evaluation, format_paths(&test_inputs.paths), Some(format!("a model trained on {data_name}")))
        } else {
            (evaluate::cross_validate(&dataset, &cross_validation, &plan, &TerminalProgress::new())?, data_name, None)
        };
        let label_audit = self
            .suspects
            .then(|| LabelAudit::new(&dataset, &evaluation.misclassifications, &evaluation.setup.single_fold_genres));
        self.write_outputs(&GenreEvaluationReport {
            evaluation: &evaluation,
            label_audit,
            test_set_name,
            model_name,
            provenance,
        })?;
        Ok(exit_status)
    }

    /// Fails if a flag applies to none of the methods.
    fn build_plan(&self) -> Result<EvaluationPlan> {
        let mut variants = self.list_variants();
        let settings =
            self.train.build_settings(&MethodFlags { variant: variants.first().copied(), ..MethodFlags::default() })?;
        variants.extend(variants.is_empty().then_some(settings.variant));
        let methods = if self.method.is_empty() { vec![settings.method] } else { self.list_methods() };
        if (self.k.is_some() || settings.penalty.is_some()) && !methods.iter().any(|method| method.uses_neighbours()) {
            console::print_warning(format_args!(
                "--k and --penalty have no effect: method {} does not use neighbours",
                methods[0]
            ));
        }
        if settings.method == Method::Han && !methods.contains(&Method::Han) {
            bail!("--variant and --epochs apply only to the han method; add han to --method, or omit them");
        }
        if settings.vectors.is_some() && !methods.iter().any(|&method| method.is_linear() || method == Method::Han) {
            bail!("--vectors applies only to the knn, linear and han methods; add one to --method, or omit --vectors");
        }
        Ok(EvaluationPlan {
            methods,
            variants,
            k_values: if self.k.is_some() { self.list_k_values() } else { vec![settings.k] },
            settings,
            scoring: self.build_scoring_options(),
            has_learning_curve: self.learning_curve,
            base_model: Model::builtin(),
        })
    }

    fn build_cross_validation(&self) -> CrossValidation {
        let column_source = self
            .fold_column
            .clone()
            .map(FoldSource::FoldColumn)
            .or(self.group_column.clone().map(FoldSource::GroupColumn));
        CrossValidation {
            source: column_source.unwrap_or(FoldSource::Artists),
            fold_count: self.folds,
            repeat_count: self.repeats.into(),
        }
    }

    /// Returns the effective training settings, for the provenance record.
    fn describe_settings(&self, plan: &EvaluationPlan, language: Language) -> serde_json::Value {
        let (settings, has_han) = (&plan.settings, plan.methods.contains(&Method::Han));
        let has_random_folds = self.test.is_none() && self.fold_column.is_none();
        json!({
            "methods": plan.methods,
            "k": plan.methods.iter().any(|method| method.uses_neighbours()).then_some(&plan.k_values),
            "penalty": settings.penalty,
            "variants": has_han.then_some(&plan.variants),
            "epochs": has_han.then_some(settings.epochs),
            "language": language.name(),
            "from_scratch": settings.from_scratch,
            "without": self.train.without.iter().map(<&str>::from).collect::<Vec<_>>(),
            "features": self.train.features,
            "vectors": self.train.common.vectors.as_deref().map(Path::to_string_lossy),
            "folds": has_random_folds.then_some(self.folds),
            "repeats": has_random_folds.then_some(self.repeats),
            "group_column": self.group_column,
            "fold_column": self.fold_column,
        })
    }

    fn evaluate_saved_model(&self, path: &Path) -> Result<ExitStatus> {
        if self.test.is_some() && !self.data.is_empty() {
            bail!("--model is already trained, so with --test, DATA would be unused; omit DATA or --model");
        }
        if path.is_dir() && path != Path::new(BUILTIN_MODEL_NAME) {
            bail!("{} is a directory, not a model; to train on it, pass it without --model", path.display());
        }
        let model = model_selection::open_genre_model(path, &MethodFlags::default(), &self.train)?;
        let model_variant = model.estimator.as_han().map(|han| han.variant());
        if self.list_methods().iter().any(|&method| method != model.method)
            || self.list_variants().into_iter().any(|variant| Some(variant) != model_variant)
        {
            bail!(
                "the model is already trained ({}), so --method and --variant cannot apply; omit them or --model",
                model.method
            );
        }
        let paths = self.test.as_ref().map_or(&self.data[..], std::slice::from_ref);
        let inputs = InputConfig {
            number_columns: model.get_numeric_columns().into(),
            ..self.train.build_inputs(paths, &self.read)?
        };
        let (test_set, exit_status) = dataset_loading::load_evaluation_set(&inputs, Some(model.language()))?;
        let is_builtin = path == Path::new(BUILTIN_MODEL_NAME);
        let provenance = Provenance {
            test_data_sha256: Some(hash_dataset(&test_set)),
            model_sha256: (!is_builtin).then(|| hash_bytes(&model.to_bytes())),
            ..Provenance::new(json!({"model": path.to_string_lossy(), "k": self.k, "penalty": self.train.penalty}))
        };
        let evaluation = &evaluate::evaluate_trained_model(
            model.into_owned(),
            is_builtin,
            &test_set,
            &self.list_k_values(),
            self.build_scoring_options(),
        )?;
        let model_description = Some(if is_builtin { "the built-in model".into() } else { path.display().to_string() });
        self.write_outputs(&GenreEvaluationReport {
            evaluation,
            label_audit: None,
            test_set_name: format_paths(&inputs.paths),
            model_name: model_description,
            provenance,
        })?;
        Ok(exit_status)
    }

    fn list_k_values(&self) -> Vec<usize> {
        self.k.iter().flatten().copied().collect()
    }

    fn list_methods(&self) -> Vec<Method> {
        expand_list(&self.method, || self.expand_all_methods())
    }

    fn list_variants(&self) -> Vec<Variant> {
        expand_list(&self.variant, || Variant::value_variants().into())
    }

    fn expand_all_methods(&self) -> Vec<Method> {
        let needs_linear = !self.train.features.is_empty() || !self.train.without.is_empty();
        console::print_warning(if needs_linear {
            "with --features or --without, `all` selects only the methods that support them"
        } else {
            "`all` selects every method except the neural networks, which are slow and must be listed explicitly"
        });
        Method::value_variants()
            .iter()
            .copied()
            .filter(|method| method.is_fast_to_train() && (method.is_linear() || !needs_linear))
            .collect()
    }

    fn build_scoring_options(&self) -> ScoringOptions {
        let grouping = self.by.or(self.pool_size.map(|_| SongGrouping::Artist));
        let pooling = grouping.map(|grouping| PoolingOptions { grouping, size: self.pool_size.map(NonZeroUsize::get) });
        ScoringOptions { pooling, keeps_probabilities: self.predictions.is_some() }
    }

    fn write_outputs(&self, report: &GenreEvaluationReport) -> Result<()> {
        self.html.write_page(|| report.render_html())?;
        if let Some(path) = &self.predictions {
            save_predictions(report, path)?;
        }
        let format = self.format;
        if format != OutputFormat::Text {
            report.build_warnings().iter().for_each(console::print_warning);
        }
        output::print_report(format, report)
    }
}

fn infer_predictions_format(path: &Path) -> Result<OutputFormat> {
    if path == Path::new("-") {
        bail!(
            "--predictions needs a file, because the report is written to standard output; use a path such as predictions.csv"
        );
    }
    Ok(match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "json" | "jsonl" | "ndjson" => OutputFormat::Json,
        "tsv" | "tab" => OutputFormat::Tsv,
        "xlsx" | "xls" | "ods" | "parquet" | "gz" | "zip" => {
            bail!("{}: unsupported format for --predictions; use the extension .csv, .tsv or .jsonl", path.display())
        }
        _ => OutputFormat::Csv,
    })
}

fn check_predictions_path(path: &Path) -> Result<OutputFile> {
    Ok(OutputFile::new(path, "predictions that lyricknn wrote", &is_predictions_file)?)
}

fn save_predictions(report: &GenreEvaluationReport, path: &Path) -> Result<()> {
    let format = infer_predictions_format(path)?;
    check_predictions_path(path)?
        .write_with(|writer| write_predictions(report.evaluation, &mut RecordSink::new(format, writer)))?;
    console::print_warning(format_args!("wrote {}", path.display()));
    Ok(())
}
