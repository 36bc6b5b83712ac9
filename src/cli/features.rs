//! `lyricknn features`

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::dataset_loading::MissingValueCounter;
use super::input::{InputFlags, KeepColumnsFlag, ReadFlags};
use super::model_selection::{BUILTIN_MODEL_NAME, ModelFlags, SelectedModel, open_model};
use super::output::RecordPrinter;
use super::{ExitStatus, console, input};
use crate::base::output_file::OutputFile;
use crate::features::style::STYLE_FEATURES;
use crate::genre::model::Model;
use crate::genre::report::features::{FeatureParquetWriter, FeatureRow, create_feature_encoder};
use crate::genre::song_features::SongFeatureExtractor;
use crate::input::InputConfig;
use crate::mood::scorer::MoodLabelScheme;
use crate::mood::{MoodModel, MoodScorer};
use crate::report::records::OutputFormat;
use crate::song::Song;

/// The number of bytes of an existing file's first line that are searched for a feature name.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Export each song's style features, genre probabilities, embedding, language and mood
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn features songs.csv --model builtin --keep-columns -o features.parquet
  lyricknn features song.txt --format json")]
pub struct FeaturesArgs {
    #[command(flatten)]
    input: InputFlags,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The output format [default: from the extension of --output, else csv]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    format: Option<FeatureFormat>,
    #[command(flatten)]
    keep: KeepColumnsFlag,
    /// A model file written by `lyricknn mood train`, or `builtin`
    #[arg(long, value_name = "FILE", default_value = BUILTIN_MODEL_NAME, help_heading = "Model")]
    mood_model: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FeatureFormat {
    /// With a header, safe to open in a spreadsheet
    Csv,
    /// JSON Lines: one object per line
    #[value(aliases = ["jsonl", "ndjson"])]
    Json,
    /// Typed columns at full precision
    #[value(alias = "pq")]
    Parquet,
}

pub fn run_features(args: FeaturesArgs) -> Result<ExitStatus> {
    let output_path = args.output.as_deref().filter(|path| *path != Path::new("-"));
    let format = select_format(args.format, output_path)?;
    let open_output = |path| OutputFile::new(path, "a table of features", &|prefix| is_feature_table(path, prefix));
    let output_file = output_path.map(open_output).transpose()?;
    let inputs = args.input.build_inputs(&args.read)?;
    let mood_model = open_model::<MoodModel>(&args.mood_model, |_| None)?;
    let SelectedModel { model, exit_status: model_status, .. } = args.model.select_model(&args.read, true)?;
    let number_columns = model.get_numeric_columns().to_vec();
    let inputs = InputConfig { keep_columns: args.keep.keep_columns, number_columns, ..inputs };
    let exporter = FeatureExporter {
        inputs: &inputs,
        model: &model,
        mood_model: &mood_model,
        missing_values: MissingValueCounter::new(&inputs.number_columns),
        has_lyrics: AtomicBool::new(false),
    };
    let input_status = match &output_file {
        Some(file) => exporter.export_to_file(format, file)?,
        None => exporter.export(format, &mut io::stdout())?,
    };
    exporter.missing_values.print_warnings();
    Ok(input_status.max(model_status))
}

fn select_format(requested_format: Option<FeatureFormat>, output_path: Option<&Path>) -> Result<FeatureFormat> {
    match (requested_format, output_path) {
        (Some(FeatureFormat::Parquet), None) if io::stdout().is_terminal() => {
            bail!("Parquet is a binary format; pass --output FILE, or redirect standard output")
        }
        (Some(format), _) => Ok(format),
        (None, None) => Ok(FeatureFormat::Csv),
        (None, Some(path)) => {
            match clap::ValueEnum::from_str(&path.extension().unwrap_or_default().to_string_lossy(), true) {
                Ok(format) => Ok(format),
                Err(_) => bail!(
                    "{}: the extension is not .csv, .jsonl or .parquet; rename it, or pass --format",
                    path.display()
                ),
            }
        }
    }
}

/// Whether the existing file at `path`, which starts with `prefix`, has a style feature's column.
fn is_feature_table(path: &Path, prefix: &[u8]) -> bool {
    let (feature_name, Ok(file)) = (STYLE_FEATURES[0].0, File::open(path)) else { return false };
    if prefix.starts_with(b"PAR1") {
        return SerializedFileReader::new(file).is_ok_and(|reader| {
            reader
                .metadata()
                .file_metadata()
                .schema_descr()
                .columns()
                .iter()
                .any(|column| column.name() == feature_name)
        });
    }
    let mut first_line = String::new();
    BufReader::new(file.take(MAX_HEADER_BYTES)).read_line(&mut first_line).is_ok() && first_line.contains(feature_name)
}

struct FeatureExporter<'a> {
    inputs: &'a InputConfig,
    model: &'a Model,
    mood_model: &'a MoodModel,
    missing_values: MissingValueCounter<'a>,
    /// Whether any song so far had lyrics.
    has_lyrics: AtomicBool,
}

impl<'a> FeatureExporter<'a> {
    fn export_to_file(&self, format: FeatureFormat, file: &OutputFile) -> Result<ExitStatus> {
        let export_checked = |writer: &mut (dyn Write + Send)| match self.export(format, writer)? {
            ExitStatus::InputError if !self.has_lyrics.load(Ordering::Relaxed) => {
                bail!("no song could be read, so {} was not written", file.get_path().display())
            }
            status => Ok(status),
        };
        let mut export_result = Ok(ExitStatus::Success);
        // An error from the closure discards the temporary file; `export_result` holds its cause.
        let write_result = file.write_with(|writer| {
            export_result = export_checked(writer);
            if export_result.is_ok() { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
        });
        let status = export_result?;
        write_result?;
        console::print_warning(format_args!("wrote {}", file.get_path().display()));
        Ok(status)
    }

    fn export(&self, format: FeatureFormat, output: &mut (dyn Write + Send)) -> Result<ExitStatus> {
        let create_state = || (self.model.feature_extractor(), self.mood_model.create_scorer());
        if format == FeatureFormat::Parquet {
            let mut writer = FeatureParquetWriter::new(self.model, output);
            let build_row = |state: &mut _, song| self.build_row(state, song);
            let status = input::process_songs(self.inputs, create_state, build_row, |rows| writer.append_rows(rows))?;
            return writer.finish().map(|()| status);
        }
        let record_format = if format == FeatureFormat::Csv { OutputFormat::Csv } else { OutputFormat::Json };
        let encoder = create_feature_encoder(self.model, record_format);
        let mut printer = RecordPrinter::with_writer(&encoder, output);
        let encode_song = |state: &mut _, song| self.build_row(state, song).encode_record(&encoder);
        let status =
            input::process_songs(self.inputs, create_state, encode_song, |records| printer.print_batch(records))?;
        printer.finish().map(|()| status)
    }

    fn build_row(
        &self,
        (extractor, mood_scorer): &mut (SongFeatureExtractor<'a>, MoodScorer),
        song: Song,
    ) -> FeatureRow<'a> {
        self.missing_values.record_song(&song);
        if song.missing_reason.is_none() {
            self.has_lyrics.store(true, Ordering::Relaxed);
        }
        let mood = mood_scorer.score_song(&song).ok().map(|scores| {
            let prediction = self.mood_model.predict_from_log_odds(&scores.log_odds);
            let label_scheme = MoodLabelScheme::Ternary(self.mood_model.get_default_min_confidence());
            let (mood, confidence) = label_scheme.select_label(prediction);
            (mood.as_str(), prediction.score, confidence)
        });
        FeatureRow { features: extractor.extract_song(&song), mood, song: Song { lyrics: String::new(), ..song } }
    }
}
