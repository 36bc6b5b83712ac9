//! `lyricknn train`

use std::path::PathBuf;

use anyhow::Result;

use super::console::TerminalProgress;
use super::input::ReadFlags;
use super::training_flags::{GenreTrainingFlags, MethodFlags};
use super::{ExitStatus, console, dataset_loading};
use crate::genre::model::Model;
use crate::genre::model_comparison::BaselineAccuracy;
use crate::genre::report::info;
use crate::metadata::taxonomy::LabelKind;

/// Train a genre model on labelled songs, and save it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn train genres -o mine.model
  lyricknn train songs.csv --label-column style --method bayes -o bayes.model")]
pub struct TrainArgs {
    /// Directories with one subdirectory per genre, tables or tagged audio [default: ./genres]
    #[arg(value_name = "DATA")]
    data: Vec<PathBuf>,
    /// The path of the model file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    train: GenreTrainingFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_train(args: TrainArgs) -> Result<ExitStatus> {
    crate::base::store::validate_model_output_path::<Model>(&args.output)?;
    let mut settings = args.train.build_settings(&args.method)?;
    // No checkpoint is written if the output is a device or a pipe.
    let is_regular_file = args.output.is_file() || !args.output.exists();
    settings.checkpoint_path = is_regular_file.then(|| args.output.with_added_extension("han-checkpoint"));
    let (dataset, exit_status) =
        dataset_loading::load_training_set(&args.train.build_inputs(&args.data, &args.read)?, settings.language)?;
    let few_artist_genres = dataset_loading::format_truncated_list(&Vec::from_iter(
        dataset.find_genres_with_few_artists().into_iter().map(String::from),
    ));
    let is_music_library = dataset.label_kind == LabelKind::Genre
        && dataset.corpus.songs.iter().any(|entry| !entry.song.genre_tags.is_empty());
    let baseline = is_music_library.then(|| BaselineAccuracy::measure(Model::builtin(), &dataset)).flatten();
    let model = Model::fit_all(dataset, Some(Model::builtin()), &settings, &TerminalProgress::new())?;
    model.save(&args.output)?;
    if !few_artist_genres.is_empty() {
        console::print_warning(format_args!(
            "a genre with fewer than 3 artists overfits to those artists; add songs by others to: {few_artist_genres}"
        ));
    }
    console::print_warning(format_args!("wrote {}: {}", args.output.display(), info::format_model_summary(&model)));
    baseline.inspect(|baseline| print_model_recommendation(&model, baseline));
    Ok(exit_status)
}

fn print_model_recommendation(model: &Model, baseline: &BaselineAccuracy) {
    let accuracy = model.validation_metrics.map(|metrics| metrics.accuracy);
    let recommendation = if accuracy.is_some_and(|accuracy| baseline.is_exceeded_by(accuracy)) {
        "this model is better, so pass it to `lyricknn tag` with --model"
    } else {
        "this model is not reliably better, so use the built-in model for `lyricknn tag`"
    };
    console::print_warning(format_args!(
        "accuracy on these songs: this model {}, the built-in model {:.3}; {recommendation}",
        accuracy.map_or("unknown (too few songs)".into(), |accuracy| format!("{accuracy:.3} (cross-validated)")),
        baseline.accuracy,
    ));
}
