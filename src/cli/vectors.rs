//! `lyricknn vectors`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;

use super::console::TerminalProgress;
use super::input::{InputFlags, ReadFlags};
use super::model_selection::ModelFlags;
use super::output::FormatFlag;
use super::value_parsers::build_count_parser;
use super::{ExitStatus, console, input, output};
use crate::base::output_file::OutputFile;
use crate::dataset::EncodedCorpus;
use crate::report::records::RecordValue;
use crate::report::terminal::format_count;
use crate::text::vectors::word2vec::{Word2VecMode, Word2VecSettings};
use crate::text::vectors::{WordVectors, text_format, word2vec};

/// Train word vectors on songs, and list a word's nearest neighbours
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lyricknn vectors train songs.csv -o songs.vec\n  lyricknn vectors near whiskey")]
pub struct VectorsArgs {
    #[command(subcommand)]
    command: VectorsCommand,
}

#[derive(Subcommand)]
enum VectorsCommand {
    Train(VectorsTrainArgs),
    Near(VectorsNearArgs),
}

/// Train word2vec vectors on songs; no labels are needed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn vectors train songs.csv -o songs.vec --mode skip-gram")]
struct VectorsTrainArgs {
    #[command(flatten)]
    input: InputFlags,
    /// The output file, in word2vec text format; gzipped if the name ends in .gz
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The word2vec architecture
    #[arg(long, value_enum, ignore_case = true, default_value_t = Word2VecSettings::default().mode)]
    mode: Word2VecMode,
    /// The vector dimension
    #[arg(long, value_name = "N", default_value_t = Word2VecSettings::default().dimension, value_parser = build_count_parser(1..=2048))]
    dimension: usize,
    /// The maximum number of context words on each side
    #[arg(long, value_name = "N", default_value_t = Word2VecSettings::default().window, value_parser = build_count_parser(1..=100))]
    window: usize,
    /// The number of negative samples per word
    #[arg(long, value_name = "N", default_value_t = Word2VecSettings::default().negative_count, value_parser = build_count_parser(1..=100))]
    negatives: usize,
    /// Subsample words whose relative frequency is above this; 0 disables subsampling
    #[arg(long, value_name = "SHARE", default_value_t = Word2VecSettings::default().sample, value_parser = parse_fraction)]
    sample: f64,
    /// Ignore words that occur fewer than N times
    #[arg(long, value_name = "N", default_value_t = Word2VecSettings::default().min_count as usize, value_parser = build_count_parser(1..=1_000_000))]
    min_count: usize,
    /// The number of training epochs
    #[arg(long, value_name = "N", default_value_t = Word2VecSettings::default().epoch_count, value_parser = build_count_parser(1..=1_000_000))]
    epochs: usize,
    /// The initial learning rate
    #[arg(long, default_value_t = Word2VecSettings::default().learning_rate, value_parser = parse_learning_rate)]
    rate: f32,
    /// The random seed; with --threads 1, the same seed gives the same file
    #[arg(long, value_name = "N", default_value_t = Word2VecSettings::default().seed)]
    seed: u64,
    #[command(flatten)]
    read: ReadFlags,
}

/// List the words whose vectors are nearest to a word's, by cosine similarity
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  lyricknn vectors near whiskey\n  lyricknn vectors near rain --vectors songs.vec --top 5"
)]
struct VectorsNearArgs {
    /// The words to look up; case is ignored
    #[arg(value_name = "WORD", required = true)]
    words: Vec<String>,
    /// A word2vec text, GloVe or fastText .vec file, plain or gzipped [default: the model's own vectors]
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// Use the vectors of this model [default: $LYRICKNN_MODEL, else builtin]
    #[arg(short, long, value_name = "FILE", conflicts_with = "vectors")]
    model: Option<PathBuf>,
    /// The number of neighbours to list for each word
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = build_count_parser(1..=1_000_000))]
    top: usize,
    #[command(flatten)]
    format: FormatFlag,
}

fn parse_fraction(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..1.0).contains(number))
        .ok_or("expected a number from 0 to below 1, such as 0.001")
}

fn parse_learning_rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|&rate| rate > 0.0 && rate < 1.0).ok_or("expected a number between 0 and 1, such as 0.025")
}

pub fn run_vectors(args: VectorsArgs) -> Result<ExitStatus> {
    match args.command {
        VectorsCommand::Train(args) => run_train(args),
        VectorsCommand::Near(args) => run_near(args),
    }
}

fn run_train(args: VectorsTrainArgs) -> Result<ExitStatus> {
    let output_file =
        OutputFile::new(&args.output, "a file of word vectors", &|_| text_format::is_word2vec_file(&args.output))?;
    let (mut songs, exit_status) = input::collect_songs(&args.input.build_inputs(&args.read)?)?;
    songs.retain(|song| song.missing_reason.is_none());
    let corpus = EncodedCorpus::from_songs(songs);
    let settings = Word2VecSettings {
        mode: args.mode,
        dimension: args.dimension,
        window: args.window,
        negative_count: args.negatives,
        sample: args.sample,
        min_count: args.min_count as u64,
        epoch_count: args.epochs,
        learning_rate: args.rate,
        seed: args.seed,
        thread_count: rayon::current_num_threads(),
    };
    let vectors =
        word2vec::train_word2vec(corpus.get_words(), &corpus.collect_token_ids(), &settings, &TerminalProgress::new())?;
    text_format::write_vectors(&vectors, &output_file)?;
    let (word_count_text, song_count_text) =
        (format_count(vectors.words().len(), "word"), format_count(corpus.songs.len(), "song"));
    console::print_warning(format_args!(
        "wrote {}: {word_count_text}, trained on {song_count_text}",
        args.output.display()
    ));
    Ok(exit_status)
}

fn run_near(args: VectorsNearArgs) -> Result<ExitStatus> {
    let vectors = match &args.vectors {
        Some(path) => text_format::read_vectors(path, usize::MAX)?,
        None => {
            let selected =
                ModelFlags { model: args.model, ..ModelFlags::default() }.select_model(&ReadFlags::default(), false)?;
            let hint = "use --model builtin, or pass a file with --vectors";
            selected
                .model
                .estimator
                .export_word_vectors()
                .with_context(|| format!("the model `{}` has no word vectors; {hint}", selected.name))?
        }
    };
    let (mut rows, mut unknown_count) = (Vec::new(), 0);
    for word in &args.words {
        let normalised_word = text_format::normalise_vector_word(word);
        let Some(index) = vectors.find_row_index(&normalised_word) else {
            let hint = suggest_word(&vectors, &normalised_word)
                .map_or_default(|suggestion| format!("; did you mean `{suggestion}`?"));
            console::print_error(format_args!("`{word}` has no vector{hint}"));
            unknown_count += 1;
            continue;
        };
        let build_row = |(neighbour, cosine): (_, f32)| {
            vec![RecordValue::Text(word), RecordValue::Text(neighbour), RecordValue::Fixed(cosine.into(), 4)]
        };
        rows.extend(vectors.find_nearest(index, args.top).into_iter().map(build_row));
    }
    if !rows.is_empty() {
        output::print_table(args.format.resolve_for_records(), &["word", "neighbour", "cosine"], &rows)?;
    }
    Ok(ExitStatus::from_failure_count(unknown_count))
}

/// Returns the word with the smallest edit distance to `word`, if that is at most 2 and at most a third of its length.
/// Ties go to the most frequent word.
fn suggest_word<'a>(vectors: &'a WordVectors, word: &str) -> Option<&'a str> {
    let max_distance = (word.chars().count() / 3).min(2);
    let candidates = vectors.words().iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= max_distance);
    let (distance, suggestion) = candidates
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .min_by_key(|scored_candidate| scored_candidate.0)?;
    (distance <= max_distance).then_some(suggestion)
}
