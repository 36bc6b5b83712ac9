//! `lyricknn mood evaluate`

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::dataset_loading;
use super::training_flags::MoodTrainingFlags;
use crate::cli::console::TerminalProgress;
use crate::cli::input::{LabelFlags, ReadFlags, format_paths};
use crate::cli::model_selection::BUILTIN_MODEL_NAME;
use crate::cli::output::{FormatFlag, HtmlFlag};
use crate::cli::training_flags::MODEL_HELP_HEADING;
use crate::cli::{ExitStatus, output};
use crate::mood;
use crate::mood::report::evaluation;
use crate::mood::report::evaluation::MoodEvaluationReport;
use crate::mood::{MoodEvaluationStrategy, MoodMethod, MoodModel};
use crate::report::provenance::{Provenance, hash_dataset};

/// Measure mood accuracy on labelled songs
///
/// The built-in model is evaluated on DATA. Songs and artists that it was trained on are cross-validated instead, as is
/// DATA in another language.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn mood evaluate moods.csv
  lyricknn mood evaluate moods.csv --folds 5 --method supervised,anchors,clusters
  lyricknn mood evaluate moods.csv --test other.csv --four")]
pub struct MoodEvaluateArgs {
    /// Tables with a mood column, or directories with one subdirectory per mood
    #[arg(value_name = "DATA", required = true)]
    data: Vec<PathBuf>,
    /// Train on DATA, and evaluate on this test set
    #[arg(long, value_name = "DATA", conflicts_with_all = ["folds", "model"])]
    test: Option<PathBuf>,
    /// Cross-validate on DATA with N folds, grouped by artist
    #[arg(long, value_name = "N", conflicts_with = "model", value_parser = crate::cli::evaluate::parse_fold_count)]
    folds: Option<usize>,
    /// Evaluate the four moods: happy, relaxed, sad and angry
    #[arg(long)]
    four: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    html: HtmlFlag,
    /// Evaluate a model file written by `lyricknn mood train`, or `builtin`
    #[arg(short, long, value_name = "FILE", help_heading = MODEL_HELP_HEADING)]
    model: Option<PathBuf>,
    /// The methods to compare [default: supervised, or anchors if --positive is given]
    #[arg(long, value_delimiter = ',', ignore_case = true, help_heading = MODEL_HELP_HEADING)]
    method: Vec<MoodMethod>,
    #[command(flatten)]
    training: MoodTrainingFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub(super) fn run_evaluate(args: MoodEvaluateArgs) -> Result<ExitStatus> {
    let saved_model = args.model.as_deref().map(|path| args.training.open_mood_model(path)).transpose()?;
    let settings = args.training.build_settings(&args.method)?;
    let default_method = saved_model.as_ref().map_or(settings.get_default_method(), MoodModel::get_method);
    let methods = if args.method.is_empty() { vec![default_method] } else { args.method.clone() };
    if args.folds.is_some() && !methods.contains(&MoodMethod::Supervised) {
        bail!(
            "--folds applies only to the supervised method, since the others use no labels; omit it, or add supervised to --method"
        );
    }
    let load_dataset =
        |paths: &[PathBuf]| dataset_loading::load_labelled_songs(paths, &args.labels, &args.read, settings.language);
    let (songs, exit_status) = load_dataset(&args.data)?;
    let test_set = args.test.is_some().then(|| load_dataset(args.test.as_slice())).transpose()?;

    let (data_name, progress) = (format_paths(&args.data), TerminalProgress::new());
    let evaluation_set = test_set.as_ref().map_or(&songs, |test_set| &test_set.0);
    let select_strategy = |&method: &MoodMethod| match &saved_model {
        Some(model) => MoodEvaluationStrategy::Pretrained(model),
        None if test_set.is_some() => MoodEvaluationStrategy::TrainTest(&songs),
        None => MoodEvaluationStrategy::select_default(&songs, method, args.folds, &settings),
    };
    let strategies: Vec<_> = methods.iter().map(select_strategy).collect();
    let trains_models = strategies.iter().any(|strategy| !matches!(strategy, MoodEvaluationStrategy::Pretrained(_)));
    if args.training.common.seed.is_some() && !trains_models {
        bail!("--seed does not apply to a model that is already trained; omit it, or cross-validate with --folds");
    }
    let mut runs = Vec::new();
    for (&method, strategy) in methods.iter().zip(strategies) {
        let evaluation = mood::evaluate_mood_method(evaluation_set, strategy, method, args.four, &settings, &progress)?;
        let source = match (strategy, evaluation.fold_count.zip(evaluation.held_out)) {
            (MoodEvaluationStrategy::BuiltinOrCrossValidation, _) => {
                "the built-in model, with its own training songs and artists cross-validated".into()
            }
            (_, Some((fold_count, held_out))) => format!("{fold_count} folds {}", held_out.describe_folds()),
            (MoodEvaluationStrategy::CrossValidation(_), None) => "trained without labels".into(),
            (MoodEvaluationStrategy::TrainTest(_), _) => format!("trained on {data_name}"),
            (MoodEvaluationStrategy::Pretrained(_), _) => {
                format!("the model {}", args.model.as_deref().unwrap_or(BUILTIN_MODEL_NAME.as_ref()).display())
            }
        };
        runs.push(evaluation::MoodEvaluationRun { evaluation, model_description: source });
    }
    drop(progress);

    let provenance = Provenance {
        seed: trains_models.then_some(settings.seed),
        data_sha256: Some(hash_dataset(&songs.dataset)),
        test_data_sha256: test_set.as_ref().map(|(test_songs, _)| hash_dataset(&test_songs.dataset)),
        ..Provenance::new(json!({
            "methods": methods,
            "four": args.four,
            "language": songs.dataset.text_settings.language.name(),
            "from_scratch": args.training.common.from_scratch,
        }))
    };
    let report = MoodEvaluationReport {
        dataset_name: if test_set.is_some() { format_paths(args.test.as_slice()) } else { data_name },
        runs,
        provenance,
    };
    args.html.write_page(|| report.render_page())?;
    output::print_report(args.format.resolve_for_report(), &report)?;
    Ok(test_set.map_or(exit_status, |test_set| exit_status.max(test_set.1)))
}
