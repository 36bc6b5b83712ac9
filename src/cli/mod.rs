//! The command-line interface: the only module that prints or reads environment variables.

mod cache;
mod classify;
mod console;
mod dataset_loading;
mod evaluate;
mod exit_status;
mod explain;
mod features;
#[cfg(feature = "fetch")]
mod fetch;
mod flag_validation;
mod genres;
mod groups;
mod info;
mod input;
mod local_genres;
mod manual;
#[cfg(feature = "melody")]
mod melody;
mod model_selection;
mod mood;
mod output;
mod output_validation;
#[cfg(unix)]
mod signals;
mod similar;
mod stats;
mod tag;
#[cfg(feature = "tracks")]
mod tracks;
mod train;
mod training_flags;
mod value_parsers;
mod vectors;
mod words;

use std::ffi::OsString;
use std::io;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::Setting;
use exit_status::ExitStatus;

/// Predicts a song's genre from its lyrics
#[derive(Parser)]
#[command(name = "lyricknn", version, after_help = "Example:\n  lyricknn classify song.txt")]
struct CliArgs {
    #[command(subcommand)]
    command: CliCommand,
    /// The number of threads [default: one per core]
    #[arg(long, global = true, value_name = "N", display_order = 900, value_parser = value_parsers::parse_positive_count)]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum CliCommand {
    Classify(classify::ClassifyArgs),
    Evaluate(evaluate::EvaluateArgs),
    Train(train::TrainArgs),
    Explain(explain::ExplainArgs),
    Features(features::FeaturesArgs),
    Similar(similar::SimilarArgs),
    Stats(stats::StatsArgs),
    Genres(genres::GenresArgs),
    Info(info::InfoArgs),
    Words(words::WordsArgs),
    Tag(tag::TagArgs),
    Vectors(vectors::VectorsArgs),
    Mood(Box<mood::MoodArgs>),
    #[cfg(feature = "melody")]
    Melody(melody::MelodyArgs),
    #[cfg(feature = "tracks")]
    Tracks(tracks::TracksArgs),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    ExitCode::from(parse_and_run(std::env::args_os()) as u8)
}

/// Runs a command inside a host process, such as Python, and returns the exit code. `library_path` is the shared
/// library that contains this code.
pub fn run_embedded(library_path: PathBuf, arguments: Vec<OsString>) -> u8 {
    cache::PROGRAM_PATH.get_or_init(|| library_path);
    let exit_status = parse_and_run(arguments);
    // The host process does not flush Rust's stdout buffer on exit.
    let _ = io::stdout().flush();
    exit_status as u8
}

fn parse_and_run(arguments: impl IntoIterator<Item = OsString>) -> ExitStatus {
    Setting::set_formatter(format_flag_name);
    #[cfg(unix)]
    crate::base::files::set_pending_file_init_hook(signals::install_signal_handlers);
    input::suppress_caught_panics();
    let matches =
        CliArgs::command().try_get_matches_from(arguments).unwrap_or_else(|error| input::suggest_command(error).exit());
    dispatch_command(&matches).unwrap_or_else(|error| {
        if is_broken_pipe(&error) {
            return ExitStatus::Success;
        }
        console::print_error(format_args!("{error:#}"));
        ExitStatus::FatalError
    })
}

fn dispatch_command(arguments: &ArgMatches) -> anyhow::Result<ExitStatus> {
    flag_validation::reject_ignored_flags(arguments)?;
    output_validation::validate_output_paths(arguments)?;
    let cli = CliArgs::from_arg_matches(arguments)?;
    if let Some(thread_count) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(thread_count.get()).use_current_thread().build_global()?;
    }
    match cli.command {
        CliCommand::Classify(args) => classify::run_classify(args),
        CliCommand::Evaluate(args) => evaluate::run_evaluate(args),
        CliCommand::Train(args) => train::run_train(args),
        CliCommand::Explain(args) => explain::run_explain(args),
        CliCommand::Features(args) => features::run_features(args),
        CliCommand::Similar(args) => similar::run_similar(args),
        CliCommand::Stats(args) => stats::run_stats(args),
        CliCommand::Genres(args) => genres::run_genres(args),
        CliCommand::Info(args) => info::run_info(args),
        CliCommand::Words(args) => words::run_words(args),
        CliCommand::Tag(args) => tag::run_tag(args),
        CliCommand::Vectors(args) => vectors::run_vectors(args),
        CliCommand::Mood(args) => mood::run_mood(*args),
        #[cfg(feature = "melody")]
        CliCommand::Melody(args) => melody::run_melody(args),
        #[cfg(feature = "tracks")]
        CliCommand::Tracks(args) => tracks::run_tracks(args),
        CliCommand::Completions(args) => manual::print_completions(args, CliArgs::command()),
        CliCommand::Man(_) => manual::print_manual(CliArgs::command()),
    }
}

/// Converts a setting name such as `min_count` to its flag, `--min-count`.
fn format_flag_name(Setting(name): Setting) -> String {
    format!("--{}", name.replace('_', "-"))
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
