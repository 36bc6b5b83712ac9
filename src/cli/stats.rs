//! `lyricknn stats`

use std::path::PathBuf;

use anyhow::Result;

use super::input::{LabelFlags, ReadFlags, format_paths};
use super::output::HtmlFlag;
use super::{ExitStatus, dataset_loading, groups, output};
use crate::genre::model::Model;
use crate::genre::report::stats::GenreStatsReport;
use crate::genre::stats::ContentWordCorpus;
use crate::groups::{GenreSource, GroupBy, SummaryOptions};
use crate::input::InputConfig;
use crate::mood::MoodModel;
use crate::mood::scorer::MoodLabelScheme;
use crate::report::records::OutputFormat;
use crate::text::language::Language;

/// Summarise each genre: songs, artists, word counts, vocabulary and most distinctive words
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn stats
  lyricknn stats songs.csv --top 20 --html stats.html
  lyricknn stats songs.csv --by decade --html decades.html")]
pub struct StatsArgs {
    /// Directories with one subdirectory per genre, tables or tagged audio [default: ./genres]
    #[arg(value_name = "DATA")]
    data: Vec<PathBuf>,
    /// Summarise the genres, moods and style of each artist, album, folder, decade or value of a table column
    #[arg(long, value_name = "GROUP", conflicts_with_all = ["top", "language", "fold_to", "no_fold"])]
    by: Option<GroupBy>,
    /// The number of words to list for each genre
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// The language of the stemmer and stop words, or `none` [default: detected from the songs]
    #[arg(long, value_name = "NAME")]
    language: Option<Language>,
    /// The output format
    #[arg(long, value_name = "FORMAT", ignore_case = true, default_value = "text")]
    format: OutputFormat,
    #[command(flatten)]
    html: HtmlFlag,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_stats(args: StatsArgs) -> Result<ExitStatus> {
    let inputs = args.labels.build_inputs(&args.data, &args.read)?;
    if let Some(group_by) = &args.by {
        let mood_model = MoodModel::builtin();
        let options = SummaryOptions {
            genres: Some(GenreSource::LabelsOrPredictions(Model::builtin())),
            moods: Some((mood_model, MoodLabelScheme::Ternary(mood_model.get_default_min_confidence()))),
            has_style: true,
        };
        let inputs = InputConfig { requires_labels: false, ..inputs };
        return groups::print_group_summaries(inputs, group_by, options, args.format, &args.html);
    }
    let (dataset, exit_status) = dataset_loading::load_evaluation_set(&inputs, args.language)?;
    let statistics = ContentWordCorpus::new(&dataset)?;
    let report = GenreStatsReport {
        corpus: &statistics,
        genres: statistics.compute_genre_stats(args.top),
        input_name: format_paths(&inputs.paths),
    };
    args.html.write_page(|| report.render_html())?;
    output::print_report(args.format, &report)?;
    Ok(exit_status)
}
