//! `lyricknn classify`

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};

use super::dataset_loading::MissingValueCounter;
use super::input::{InputFlags, KeepColumnsFlag, ReadFlags};
use super::model_selection::{ModelFlags, SelectedModel};
use super::output::{FormatFlag, HtmlFlag, RecordPrinter};
use super::{ExitStatus, console, groups, input};
use crate::albums::Track;
use crate::dataset::aggregation::GroupAggregators;
use crate::genre::aggregation::GenreAggregator;
use crate::genre::methods::RawPrediction;
use crate::genre::model::{Answer, Classifier, Families, Model};
use crate::genre::report::predictions::{PredictionLayout, PredictionWriter, RecordSubject, ReportedPrediction};
use crate::groups::{GenreSource, GroupBy, SummaryOptions};
use crate::input::InputConfig;
use crate::metadata::SongGrouping;
use crate::report::records::{EncodedRecord, OutputFormat};
use crate::report::terminal::format_count;
use crate::song::Song;
use crate::text::language_detection::LanguageTag;
use crate::{Reason, albums};

/// Predict the genre of each song
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn classify song.txt
  lyricknn classify songs.csv --model builtin --format csv --keep-columns
  lyricknn classify ~/Music --by album --min-confidence 0.7")]
pub struct ClassifyArgs {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    format: FormatFlag,
    /// The number of genres to list [default: 3 as text and json, else 1]
    #[arg(long, value_name = "N", value_parser = super::value_parsers::parse_positive_count)]
    top: Option<NonZeroUsize>,
    /// Add a column for each genre, with its probability
    #[arg(long, conflicts_with = "genre_only")]
    probabilities: bool,
    /// Add a column with the detected language, as a BCP 47 code; json always has it
    #[arg(long, conflicts_with = "genre_only")]
    show_language: bool,
    /// Also predict the set of all genres that apply, in the column `genres`
    #[arg(long, conflicts_with = "min_confidence")]
    multi_label: bool,
    /// The confidence threshold, from 0 to 1. Below it, predict a parent genre such as rock if that reaches it, or else
    /// no genre
    #[arg(long, value_name = "P", value_parser = parse_probability)]
    min_confidence: Option<f32>,
    /// Make one prediction for each artist, album or folder, or summarise the predictions of each decade or each value
    /// of a table column
    #[arg(long, value_name = "GROUP", conflicts_with = "keep_columns")]
    by: Option<GroupBy>,
    /// Print only the genre, or an empty line for a song with no prediction
    #[arg(long, conflicts_with_all = ["format", "top", "keep_columns"])]
    genre_only: bool,
    #[command(flatten)]
    keep: KeepColumnsFlag,
    #[command(flatten)]
    html: HtmlFlag,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

/// Parses the value of `--min-confidence`.
pub fn parse_probability(text: &str) -> Result<f32, String> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or_else(|| "expected a number from 0 to 1, such as 0.7".into())
}

impl ClassifyArgs {
    /// Rejects flags that apply only to single predictions, or only to a summary.
    fn validate_summary_flags(&self, summary_grouping: Option<&GroupBy>) -> Result<()> {
        let prediction_flags = [
            ("--top", self.top.is_some()),
            ("--probabilities", self.probabilities),
            ("--genre-only", self.genre_only),
            ("--multi-label", self.multi_label),
            ("--show-language", self.show_language),
        ];
        match (summary_grouping, prediction_flags.iter().find(|(_, is_set)| *is_set)) {
            (Some(group_by), Some((flag, _))) => {
                bail!("--by {} prints genre shares, so {flag} does not apply; omit it", group_by.as_str())
            }
            (None, _) if self.html.html.is_some() => {
                bail!("--html plots genre shares; add --by decade or --by COLUMN, or use `lyricknn explain --html`")
            }
            _ => Ok(()),
        }
    }
}

pub fn run_classify(args: ClassifyArgs) -> Result<ExitStatus> {
    let summary_grouping = args.by.as_ref().filter(|group_by| group_by.as_pooled().is_none());
    args.validate_summary_flags(summary_grouping)?;
    let inputs = args.input.build_inputs(&args.read)?;
    let SelectedModel { model, name: model_name, exit_status: model_status } =
        args.model.select_model(&args.read, true)?;
    let inputs = InputConfig {
        keep_columns: args.keep.keep_columns,
        number_columns: model.get_numeric_columns().to_vec(),
        infer_artists: args.by.is_some(),
        ..inputs
    };
    if let Some(group_by) = summary_grouping {
        let source = GenreSource::Predictions { model: &model, min_confidence: args.min_confidence.unwrap_or(0.0) };
        let (options, format) =
            (SummaryOptions { genres: Some(source), ..SummaryOptions::default() }, args.format.resolve_for_records());
        return Ok(groups::print_group_summaries(inputs, group_by, options, format, &args.html)?.max(model_status));
    }
    let format = if args.genre_only { OutputFormat::Tsv } else { args.format.resolve_for_records() };
    let layout = PredictionLayout {
        format,
        has_language: args.show_language || format == OutputFormat::Json,
        top_count: args.top.map(NonZeroUsize::get),
        is_pooled: args.by.is_some(),
        has_probabilities: args.probabilities,
        is_multi_label: args.multi_label,
    };
    let families = match args.min_confidence {
        Some(_) => model.build_families(&args.model.train.labels.load_genre_tree()?),
        None => Families::default(),
    };
    let runner = ClassifyRunner {
        args: &args,
        model: &model,
        families,
        reports_language: layout.has_language,
        writer: PredictionWriter::new(&model, &model_name, layout),
        missing_values: MissingValueCounter::new(&inputs.number_columns),
        training_song_count: AtomicUsize::new(0),
    };
    let input_status = match args.by.as_ref().and_then(GroupBy::as_pooled) {
        Some(SongGrouping::Album) => runner.classify_albums(&inputs)?,
        Some(grouping) => runner.classify_groups(&inputs, grouping)?,
        None => runner.classify_songs(&inputs)?,
    };
    runner.print_warnings();
    Ok(input_status.max(model_status))
}

struct ClassifyRunner<'a> {
    args: &'a ClassifyArgs,
    model: &'a Model,
    families: Families,
    reports_language: bool,
    writer: PredictionWriter<'a>,
    missing_values: MissingValueCounter<'a>,
    /// The number of classified songs that are in the model's training set.
    training_song_count: AtomicUsize,
}

impl ClassifyRunner<'_> {
    fn classify_songs(&self, inputs: &InputConfig) -> Result<ExitStatus> {
        let classify_song = |classifier: &mut Classifier, song: Song| {
            let (raw_prediction, is_training_song) = self.predict_scores(classifier, &song);
            let prediction = raw_prediction.map(|raw_scores| self.model.make_prediction(raw_scores, self.model.k));
            self.encode_prediction(
                &RecordSubject { id: &song.id, song_count: 1, columns: song.source_row.as_deref() },
                prediction,
                classifier.language(),
                is_training_song,
            )
        };
        input::print_records(inputs, &self.writer.encoder, || self.model.classifier(), classify_song)
    }

    fn classify_groups(&self, inputs: &InputConfig, grouping: SongGrouping) -> Result<ExitStatus> {
        let mut aggregators = GroupAggregators::default();
        let score_song = |classifier: &mut Classifier, song: Song| {
            (grouping.get_group_key(&song), self.predict_scores(classifier, &song).0.cloned(), song.id)
        };
        let input_status = input::process_songs(
            inputs,
            || self.model.classifier(),
            score_song,
            |songs| {
                songs
                    .into_iter()
                    .for_each(|(group, raw_prediction, id)| aggregators.add_prediction(group, id, raw_prediction));
                Ok(())
            },
        )?;
        self.print_group_predictions(aggregators.aggregators.into_iter()).map(|()| input_status)
    }

    /// Collects all tracks first, because guest artists can only be identified from a complete album.
    fn classify_albums(&self, inputs: &InputConfig) -> Result<ExitStatus> {
        let mut ids_and_tracks = (Vec::new(), Vec::new());
        let score_song = |classifier: &mut Classifier, song: Song| {
            let raw_prediction = self.predict_scores(classifier, &song).0.cloned();
            (song.id.clone(), Track::from_song(song, raw_prediction))
        };
        let collect_batch = |songs: Vec<_>| {
            ids_and_tracks.extend(songs);
            Ok(())
        };
        let input_status = input::process_songs(inputs, || self.model.classifier(), score_song, collect_batch)?;
        let (ids, tracks) = ids_and_tracks;
        self.print_group_predictions(albums::aggregate_album_scores(&tracks, &ids)).map(|()| input_status)
    }

    fn print_group_predictions(&self, aggregators: impl Iterator<Item = GenreAggregator>) -> Result<()> {
        let encode_group = |aggregator: GenreAggregator| {
            self.encode_prediction(
                &RecordSubject { id: &aggregator.name, song_count: aggregator.song_count, columns: None },
                aggregator.predict_genre(self.model),
                aggregator.find_main_language(),
                false,
            )
        };
        let mut printer = RecordPrinter::new(&self.writer.encoder);
        printer.print_batch(aggregators.map(encode_group))?;
        printer.finish()
    }

    fn predict_scores<'c>(
        &self,
        classifier: &'c mut Classifier,
        song: &Song,
    ) -> (Result<&'c RawPrediction, Reason>, bool) {
        self.missing_values.record_song(song);
        classifier.reports_language = self.reports_language;
        let raw_prediction = classifier.predict_song(song);
        let is_training_song = raw_prediction.is_ok_and(|raw_scores| self.model.is_in_training_set(raw_scores));
        if is_training_song {
            self.training_song_count.fetch_add(1, Ordering::Relaxed);
        }
        (raw_prediction, is_training_song)
    }

    fn encode_prediction(
        &self,
        subject: &RecordSubject,
        prediction: Result<Answer, Reason>,
        language: Option<LanguageTag>,
        is_training_song: bool,
    ) -> EncodedRecord {
        let mut reported = ReportedPrediction::new(
            prediction,
            self.args.min_confidence.unwrap_or(0.0),
            &self.families,
            is_training_song,
        );
        reported.language = language;
        if !self.args.genre_only {
            return self.writer.encode_record(subject, &reported);
        }
        let reason = reported.label.err().filter(|&reason| reason != Reason::Unreadable);
        EncodedRecord {
            warning: reason.map(|reason| format!("{}: {reason}", subject.id.display())),
            ..self.writer.encode_genre_only(&reported)
        }
    }

    fn print_warnings(self) {
        self.missing_values.print_warnings();
        let training_song_count = self.training_song_count.into_inner();
        if training_song_count > 0 {
            console::print_warning(format_args!(
                "the model was trained on {} of this input, so its accuracy on them is far higher than on unseen songs; \
                 use `lyricknn evaluate` for an unbiased estimate",
                format_count(training_song_count, "song")
            ));
        }
    }
}
