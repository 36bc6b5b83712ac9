//! `lyricknn genres`

use std::path::PathBuf;

use anyhow::Result;

use super::input::{LabelFlags, ReadFlags};
use super::{ExitStatus, input, output};
use crate::genre::report::genres::{GenreTreeReport, LabelReport};
use crate::metadata::taxonomy::{LabelMappings, LabelReader, LabelRules};
use crate::report::records::OutputFormat;
use crate::song::Song;

/// Show how each label is parsed: its position in the genre tree, and the genre it is trained as
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn genres songs.csv
  lyricknn genres --name 'Swedish death metal; Hip-Hop/Rap'
  lyricknn genres --tree")]
pub struct GenresArgs {
    /// Directories with one subdirectory per genre, tables or tagged audio [default: ./genres]
    #[arg(value_name = "DATA")]
    data: Vec<PathBuf>,
    /// Parse this tag or cell value instead. May be repeated
    #[arg(long, value_name = "TEXT", conflicts_with = "data")]
    name: Vec<String>,
    /// Print the whole genre tree instead
    #[arg(long, conflicts_with_all = ["data", "name"])]
    tree: bool,
    /// The output format
    #[arg(long, value_name = "FORMAT", ignore_case = true, default_value = "text")]
    format: OutputFormat,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_genres(args: GenresArgs) -> Result<ExitStatus> {
    let rules = args.labels.load_label_rules()?;
    if args.tree {
        output::print_report(args.format, &GenreTreeReport(&rules.tree))?;
        return Ok(ExitStatus::Success);
    }
    let (mut songs, exit_status) = if args.name.is_empty() {
        input::collect_songs(&args.labels.build_inputs(&args.data, &args.read)?)?
    } else {
        (create_songs_from_labels(&args.name, &rules), ExitStatus::Success)
    };
    super::dataset_loading::exclude_genres_without_lyrics(&mut songs);
    super::dataset_loading::warn_about_unlabelled(&songs);
    let mappings = LabelMappings::from_songs(&songs, &rules.rollup_mode, &rules.tree);
    output::print_report(args.format, &LabelReport::new(&songs, &mappings, &rules.tree))?;
    Ok(exit_status)
}

fn create_songs_from_labels(labels: &[String], rules: &LabelRules) -> Vec<Song> {
    let mut reader = LabelReader::new(rules, true);
    let mut songs: Vec<Song> =
        labels.iter().map(|label| Song { label: Some(label.clone()), ..Song::default() }).collect();
    songs.iter_mut().for_each(|song| reader.read_labels(song));
    songs
}
