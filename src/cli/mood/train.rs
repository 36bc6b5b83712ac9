//! `lyricknn mood train`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::dataset_loading;
use super::dataset_loading::MoodDatasetBuilder;
use super::training_flags::MoodTrainingFlags;
use crate::base::store;
use crate::cli::console::TerminalProgress;
use crate::cli::input::{InputFlags, LabelFlags, ReadFlags};
use crate::cli::output::FormatFlag;
use crate::cli::training_flags::MODEL_HELP_HEADING;
use crate::cli::{ExitStatus, console, output};
use crate::mood::{Mood, MoodMethod, MoodModel};
use crate::report::records::RecordValue;
use crate::report::terminal::format_count;

/// Train a mood model on labelled or unlabelled songs, and save it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn mood train moods.csv -o mine.mood
  lyricknn mood train letras.csv --positive feliz,alegria --negative triste,dor -o letras.mood
  lyricknn mood train songs.csv --method clusters -o clusters.mood")]
pub struct MoodTrainArgs {
    /// Tables with a mood column, directories with one subdirectory per mood, or unlabelled songs
    #[arg(value_name = "DATA", required = true)]
    data: Vec<PathBuf>,
    /// The path of the model file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Additional songs, whose labels are ignored
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    unlabelled: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatFlag,
    /// The prediction method [default: supervised with labels, else anchors]
    #[arg(long, ignore_case = true, help_heading = MODEL_HELP_HEADING)]
    method: Option<MoodMethod>,
    #[command(flatten)]
    training: MoodTrainingFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub(super) fn run_train(args: MoodTrainArgs) -> Result<ExitStatus> {
    store::validate_model_output_path::<MoodModel>(&args.output)?;
    let settings = args.training.build_settings(args.method.as_slice())?;
    let (mut builder, mut unlabelled_paths) = (MoodDatasetBuilder::new(), args.unlabelled.clone());
    for path in &args.data {
        if args.method.is_some_and(|method| method != MoodMethod::Supervised) {
            unlabelled_paths.push(path.clone());
        } else if let Err(error) = builder.add_labelled_songs(path, &args.labels, &args.read) {
            let requires_labels = args.method.is_some() || args.labels.label_column.is_some();
            if requires_labels || path == Path::new("-") || !dataset_loading::is_unlabelled_error(&error) {
                return Err(error);
            }
            let path_name = path.display();
            console::print_warning(format_args!(
                "{path_name} has no mood labels, so only its words are used; see --label-column"
            ));
            unlabelled_paths.push(path.clone());
        }
    }
    if !unlabelled_paths.is_empty() {
        builder.add_unlabelled_songs(
            &InputFlags { input: unlabelled_paths, ..InputFlags::default() }.build_inputs(&args.read)?,
        )?;
    }
    let (songs, exit_status) = builder.build(settings.language);
    let usable_count = songs.get_usable_rows().len();
    if usable_count == 0 {
        bail!("cannot train: no song has usable words; pass songs with lyrics");
    }
    let has_labels = !songs.get_labelled_rows().is_empty();
    let method = args.method.unwrap_or(if has_labels { MoodMethod::Supervised } else { MoodMethod::Anchors });
    let model = MoodModel::fit(&songs, method, &settings, &TerminalProgress::new())?;
    store::save_model(&model, &args.output)?;

    if let Some(centres) = model.get_nearest_stems() {
        let rows = Mood::BINARY_CLASSES.iter().zip(centres).flat_map(|(mood, stems)| {
            stems.iter().map(|(stem, cosine)| {
                vec![mood.as_str().into(), RecordValue::Text(stem), RecordValue::Fixed((*cosine).into(), 4)]
            })
        });
        output::print_table(
            args.format.resolve_for_records(),
            &["cluster", "stem", "cosine"],
            &rows.collect::<Vec<_>>(),
        )?;
    }
    let labelled_suffix =
        if has_labels { format!(", {} of them labelled", model.count_training_songs(&songs)) } else { String::new() };
    console::print_warning(format_args!(
        "wrote {}: {method}, {} moods, {}, {}, trained on {}{labelled_suffix}",
        args.output.display(),
        if model.require_four_classes().is_ok() { "two or four" } else { "two" },
        model.get_language().name(),
        format_count(model.get_word_count(), "word"),
        format_count(usable_count, "song"),
    ));
    Ok(exit_status)
}
