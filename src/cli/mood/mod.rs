//! `lyricknn mood`

mod dataset_loading;
mod evaluate;
mod train;
mod training_flags;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::classify::parse_probability;
use super::console::TerminalProgress;
use super::input::{InputFlags, KeepColumnsFlag, ReadFlags};
use super::model_selection::BUILTIN_MODEL_NAME;
use super::output::{FormatFlag, HtmlFlag, RecordPrinter};
use super::training_flags::MODEL_HELP_HEADING;
use super::{ExitStatus, console, groups, input};
use crate::Reason;
use crate::genre::report::predictions::RecordSubject;
use crate::groups::{GroupBy, SummaryOptions};
use crate::input::InputConfig;
use crate::mood::report::MoodRecordWriter;
use crate::mood::report::page::MoodPageBuilder;
use crate::mood::scorer::MoodLabelScheme;
use crate::mood::{
    Mood, MoodAggregator, MoodDataset, MoodGroupMember, MoodMethod, MoodModel, MoodModelSource, MoodScorer,
};
use crate::report::records::EncodedRecord;
use crate::song::Song;
use dataset_loading::MoodDatasetBuilder;
use training_flags::MoodTrainingFlags;

/// Predict each song's mood: positive, negative or neutral
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    after_help = "Examples:
  lyricknn mood song.txt --html song.html
  lyricknn mood songs.csv --by artist --four
  lyricknn mood songs.csv --positive calm,gentle,peace --negative rage,fight,scream"
)]
pub struct MoodArgs {
    #[command(subcommand)]
    command: Option<MoodCommand>,
    #[command(flatten)]
    predict: MoodPredictArgs,
}

#[derive(clap::Subcommand)]
enum MoodCommand {
    Train(train::MoodTrainArgs),
    Evaluate(evaluate::MoodEvaluateArgs),
}

pub(super) fn run_mood(args: MoodArgs) -> Result<ExitStatus> {
    match args.command {
        None => run_predict(args.predict),
        Some(MoodCommand::Train(args)) => train::run_train(args),
        Some(MoodCommand::Evaluate(args)) => evaluate::run_evaluate(args),
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct MoodPredictArgs {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    format: FormatFlag,
    /// Predict one of four moods: happy, relaxed, sad or angry
    #[arg(long)]
    four: bool,
    /// Predict neutral if the confidence is below P; 0.5 always gives positive or negative [default: 0.6]
    #[arg(long, value_name = "P", value_parser = parse_probability, conflicts_with = "four")]
    min_confidence: Option<f32>,
    /// Make one prediction for each artist, album or folder, or summarise the predictions of each decade or each value
    /// of a table column
    #[arg(long, value_name = "GROUP", conflicts_with = "keep_columns")]
    by: Option<GroupBy>,
    #[command(flatten)]
    keep: KeepColumnsFlag,
    #[command(flatten)]
    html: HtmlFlag,
    /// A model file written by `lyricknn mood train`, or `builtin` [default: builtin]
    #[arg(short, long, value_name = "FILE", help_heading = MODEL_HELP_HEADING)]
    model: Option<PathBuf>,
    /// The prediction method [default: supervised, or anchors if --positive is given]
    #[arg(long, ignore_case = true, help_heading = MODEL_HELP_HEADING)]
    method: Option<MoodMethod>,
    #[command(flatten)]
    training: MoodTrainingFlags,
    #[command(flatten)]
    read: ReadFlags,
}

/// A song's output record, and the song with its scores if `--by` or `--html` needs them.
type SongPrediction = (Option<EncodedRecord>, Option<Box<(Song, Result<MoodGroupMember, Reason>)>>);

pub(crate) fn run_predict(args: MoodPredictArgs) -> Result<ExitStatus> {
    let inputs = InputConfig { keep_columns: args.keep.keep_columns, ..args.input.build_inputs(&args.read)? };
    let (model, model_name, preloaded) = select_mood_model(&args, &inputs)?;
    if args.four {
        model.require_four_classes()?;
    }
    let label_scheme = if args.four {
        MoodLabelScheme::FourClass
    } else {
        MoodLabelScheme::Ternary(args.min_confidence.unwrap_or(model.get_default_min_confidence()))
    };
    let pooling = args.by.as_ref().and_then(GroupBy::as_pooled);
    if let Some(group_by) = args.by.as_ref().filter(|_| pooling.is_none()) {
        if preloaded.is_some() {
            bail!("--by {} needs a trained model; run `lyricknn mood train`, then pass --model", group_by.as_str());
        }
        let options = SummaryOptions { moods: Some((&model, label_scheme)), ..SummaryOptions::default() };
        return groups::print_group_summaries(inputs, group_by, options, args.format.resolve_for_records(), &args.html);
    }
    let writer =
        MoodRecordWriter::new(&model, &model_name, label_scheme, args.format.resolve_for_records(), args.by.is_some());
    let predict_song = |scorer: &mut MoodScorer, song: Song| -> SongPrediction {
        let subject = RecordSubject { id: &song.id, song_count: 1, columns: song.source_row.as_deref() };
        if args.by.is_none() && args.html.html.is_none() {
            return (Some(writer.encode_record(&subject, &scorer.score_song(&song))), None);
        }
        let scored_song = scorer.score_group_member(&song);
        let record = args
            .by
            .is_none()
            .then(|| writer.encode_record(&subject, &scored_song.clone().map(|scored_song| scored_song.song_scores)));
        (record, Some(Box::new((song, scored_song))))
    };

    let (mut printer, mut aggregator) =
        (RecordPrinter::with_html_output(&writer.encoder, &args.html), MoodAggregator::default());
    let mut page_builder = MoodPageBuilder::new(&model, label_scheme, pooling);
    let mut has_predictions = false;
    let mut consume_batch = |predictions: Vec<SongPrediction>| {
        let (records, songs): (Vec<_>, Vec<_>) = predictions.into_iter().unzip();
        for (song, scored_song) in songs.into_iter().flatten().map(|boxed| *boxed) {
            if let Some(grouping) = pooling {
                aggregator.add_song(grouping, &song, &scored_song);
            }
            if args.html.html.is_some() {
                has_predictions |= song.missing_reason.is_none();
                page_builder.add_song(song, scored_song.map(|scored_song| scored_song.song_scores));
            }
        }
        printer.print_batch(records.into_iter().flatten())
    };
    let exit_status = if let Some((songs, exit_status)) = preloaded {
        let mut scorer = model.create_scorer();
        consume_batch(
            songs
                .dataset
                .list_rows()
                .into_iter()
                .map(|row| predict_song(&mut scorer, songs.dataset.get_song(row).clone()))
                .collect(),
        )?;
        exit_status
    } else {
        input::process_songs(&inputs, || model.create_scorer(), predict_song, &mut consume_batch)?
    };
    // Do not overwrite an existing page if the input failed and no song has a prediction.
    if exit_status == ExitStatus::Success || has_predictions {
        args.html.write_page(|| page_builder.render_page(&model_name))?;
    }
    printer.print_batch(aggregator.into_groups().map(|group| {
        writer.encode_record(
            &RecordSubject { id: &group.name, song_count: group.song_count, columns: None },
            &group.song_scores,
        )
    }))?;
    printer.finish()?;
    Ok(exit_status)
}

/// The model, its name, and the input songs if they were already read to train it.
type SelectedMoodModel = (MoodModel, String, Option<(MoodDataset, ExitStatus)>);

fn select_mood_model(args: &MoodPredictArgs, inputs: &InputConfig) -> Result<SelectedMoodModel> {
    let open_saved_model = |path: &Path| -> Result<SelectedMoodModel> {
        let model = args.training.open_mood_model(path)?;
        let method = args.method.unwrap_or(model.get_method());
        Ok((model.with_method(method)?, path.to_string_lossy().into(), None))
    };
    if let Some(path) = &args.model {
        return open_saved_model(path);
    }
    let settings = args.training.build_settings(args.method.as_slice())?;
    let method = args.method.unwrap_or(settings.get_default_method());
    let (source, mut loader) = (settings.select_model_source(method), MoodDatasetBuilder::new());
    let language = match source {
        MoodModelSource::Builtin => return open_saved_model(Path::new(BUILTIN_MODEL_NAME)),
        MoodModelSource::Vectors(language) => Some(language),
        MoodModelSource::Songs => {
            loader.add_unlabelled_songs(inputs)?;
            settings.language
        }
    };
    let (songs, exit_status) = loader.build(language);
    let model = MoodModel::fit(&songs, method, &settings, &TerminalProgress::new())?;
    for (mood, stems) in Mood::BINARY_CLASSES.iter().zip(model.get_nearest_stems().into_iter().flatten()) {
        let stems: Vec<&str> = stems.iter().map(|(stem, _)| stem.as_str()).collect();
        console::print_warning(format_args!("nearest the {} centre: {}", mood.as_str(), stems.join(", ")));
    }
    Ok((model, method.to_string(), (source == MoodModelSource::Songs).then_some((songs, exit_status))))
}
