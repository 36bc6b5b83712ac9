//! `lyricknn melody`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use super::console::TerminalProgress;
use super::output::{FormatFlag, HtmlFlag};
use super::value_parsers::build_count_parser;
use super::{ExitStatus, console, input, output};
use crate::base::decode::Encoding;
use crate::melody::cluster::agreement::compute_label_agreement;
use crate::melody::cluster::{ClusteringMethod, ClusteringSettings};
use crate::melody::distance_matrix::DistanceMatrix;
use crate::melody::evaluate::RetrievalEvaluator;
use crate::melody::measure::{DistanceCalculator, DistanceMeasure};
use crate::melody::midi::MidiPartFilter;
use crate::melody::read::TuneReader;
use crate::melody::report::{
    ClusterReport, DistanceReport, GridReport, GridResult, NotesReport, RetrievalReport, SearchReport, get_cli_name,
    page,
};
use crate::melody::search::{MelodyQuery, MelodySearch, compute_fragment_threshold};
use crate::melody::tune::Tune;
use crate::melody::{distance_matrix, read};
use crate::report::terminal::format_count;

/// Compare, cluster and search melodies
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lyricknn melody cluster examples/tunes.abc\n  \
                        lyricknn melody search e-e-f-g-g-f-e-d examples/tunes.abc")]
pub struct MelodyArgs {
    #[command(subcommand)]
    command: MelodyCommand,
}

#[derive(clap::Subcommand)]
enum MelodyCommand {
    Distances(MelodyDistancesArgs),
    Cluster(MelodyClusterArgs),
    Search(MelodySearchArgs),
    Evaluate(MelodyEvaluateArgs),
    Notes(MelodyNotesArgs),
}

pub fn run_melody(args: MelodyArgs) -> Result<ExitStatus> {
    let failure_count = match args.command {
        MelodyCommand::Distances(args) => run_distances(args),
        MelodyCommand::Cluster(args) => run_cluster(args),
        MelodyCommand::Search(args) => run_search(args),
        MelodyCommand::Evaluate(args) => run_evaluate(args),
        MelodyCommand::Notes(args) => run_notes(args),
    };
    failure_count.map(ExitStatus::from_failure_count)
}

#[derive(clap::Args)]
struct TuneSourceFlags {
    /// Tables, ABC tune books, MIDI files or directories of them; `-` reads a table from standard input
    #[arg(required = true, value_name = "COLLECTION")]
    paths: Vec<PathBuf>,
    /// The MIDI track of the melody, by name or number from 1 [default: detected]
    #[arg(long, value_name = "TRACK", help_heading = "Reading")]
    track: Option<String>,
    /// The MIDI channel of the melody, from 1 to 16 [default: detected]
    #[arg(long, value_name = "N", value_parser = build_count_parser(1..=16), help_heading = "Reading")]
    channel: Option<usize>,
    /// The encoding of text without a byte order mark, such as windows-1251 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = input::parse_encoding, help_heading = "Reading")]
    encoding: Option<&'static Encoding>,
}

impl TuneSourceFlags {
    /// Returns the tunes and the number of read failures. Fails if no tune was read.
    fn read_tunes(&self, label: Option<&str>) -> Result<(Vec<Tune>, usize)> {
        self.read_tunes_from_paths(&self.paths, label)
    }

    fn read_tunes_from_paths(&self, paths: &[PathBuf], label: Option<&str>) -> Result<(Vec<Tune>, usize)> {
        let part_filter = MidiPartFilter { track: self.track.clone(), channel: self.channel };
        let mut loaded =
            TuneReader { label: label.map(str::to_owned), part_filter, encoding: self.encoding }.read_paths(paths);
        let fatal_error = loaded.errors.pop_if(|_| loaded.tunes.is_empty());
        loaded.errors.iter().for_each(console::print_error);
        if loaded.skipped_count > 0 {
            console::print_warning(format_args!(
                "skipped {}: not ABC, MIDI or a table",
                format_count(loaded.skipped_count, "file")
            ));
        }
        if let Some(error) = fatal_error {
            bail!(error);
        }
        ensure!(
            !loaded.tunes.is_empty(),
            "{} contains no tunes; pass ABC, MIDI, CSV or JSON Lines files",
            paths[0].display()
        );
        if let Some(label) = label.filter(|_| loaded.tunes.iter().all(|tune| tune.label.is_none())) {
            bail!("no tune has a `{label}`; set --label to a column, an ABC field, `file` or `folder`");
        }
        Ok((loaded.tunes, loaded.errors.len()))
    }
}

#[derive(clap::Args)]
struct MeasureFlags {
    /// The distance measure
    #[arg(long, value_name = "MEASURE", default_value = "alignment", ignore_case = true)]
    measure: DistanceMeasure,
    /// The number of notes in a q-gram, for the qgrams measure [default: 2]
    #[arg(long, short, value_name = "N", value_parser = build_count_parser(1..))]
    q: Option<usize>,
}

impl MeasureFlags {
    /// Returns `--q`, or 2 by default. Fails if `--q` is given and `measures` lacks `qgrams`.
    fn get_qgram_length(&self, measures: &[DistanceMeasure]) -> Result<usize> {
        ensure!(
            self.q.is_none() || measures.contains(&DistanceMeasure::Qgrams),
            "--q applies only to --measure qgrams"
        );
        Ok(self.q.unwrap_or(2))
    }

    /// Returns `--measure` or, if `select_all` is true, every measure that applies to `tunes`.
    fn select_measures(&self, select_all: bool, tunes: &[Tune]) -> Vec<DistanceMeasure> {
        if !select_all {
            return vec![self.measure];
        }
        let all_measures = DistanceMeasure::value_variants();
        let applicable_measures: Vec<DistanceMeasure> =
            all_measures.iter().copied().filter(|measure| measure.check_tunes(tunes).is_ok()).collect();
        if applicable_measures.len() < all_measures.len() {
            console::print_warning("some tunes have no durations, so the two duration spectra are skipped");
        }
        applicable_measures
    }
}

#[derive(clap::Args)]
struct MemoryFlag {
    /// The memory limit for the distance matrix, in gigabytes
    #[arg(long, value_name = "GB", default_value_t = 2.0)]
    memory: f64,
}

impl MemoryFlag {
    fn compute_distance_matrix(
        &self,
        measure: DistanceMeasure,
        q: usize,
        tunes: &[Tune],
    ) -> Result<(DistanceMatrix, DistanceCalculator)> {
        let calculator = DistanceCalculator::from_tunes(measure, q, tunes)?;
        distance_matrix::check_matrix_memory(tunes.len(), self.memory)?;
        Ok((DistanceMatrix::new(&calculator, &TerminalProgress::new()), calculator))
    }
}

/// Find the tunes nearest to a tune or to a fragment given as notes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lyricknn melody search e-e-f-g-g-f-e-d examples/tunes.abc\n  \
                        lyricknn melody search 'K:G G2G2 d2d2|e2e2 d4' examples/tunes.abc\n  \
                        lyricknn melody search 'Ode to Joy' examples/tunes.abc")]
struct MelodySearchArgs {
    /// A file of one or more tunes, the name of a tune in the collection, note names, or ABC
    query: PathBuf,
    #[command(flatten)]
    sources: TuneSourceFlags,
    /// The number of tunes to list
    #[arg(long, short = 'n', visible_alias = "k", value_name = "N", default_value_t = 10, value_parser = build_count_parser(1..))]
    top: usize,
    #[command(flatten)]
    measure: MeasureFlags,
    /// Search for the query inside the tunes [default: if it is given as notes, or is under half the typical tune
    /// length]
    #[arg(long)]
    fragment: bool,
    /// Compare the query with whole tunes, however short it is
    #[arg(long, conflicts_with = "fragment")]
    whole: bool,
    /// Align the query with every tune, instead of prefiltering a large collection
    #[arg(long)]
    exhaustive: bool,
    #[command(flatten)]
    format: FormatFlag,
}

fn run_search(args: MelodySearchArgs) -> Result<usize> {
    let measure = args.measure.measure;
    let q = args.measure.get_qgram_length(&[measure])?;
    let (collection, mut failure_count) = args.sources.read_tunes(None)?;
    let query_text = args.query.to_string_lossy();
    let matches_query_name = |tune: &Tune| tune.name.eq_ignore_ascii_case(query_text.trim());
    let is_file = args.query.exists() || query_text == "-";
    let query_index = collection.iter().position(matches_query_name).filter(|_| !is_file);
    let query_tunes = match query_index {
        Some(index) => vec![collection[index].clone()],
        None if is_file || read::has_tune_extension(&args.query) => {
            let (tunes, query_failure_count) =
                args.sources.read_tunes_from_paths(std::slice::from_ref(&args.query), None)?;
            failure_count += query_failure_count;
            tunes
        }
        None => vec![parse_query_tune(&query_text, &collection)?],
    };
    measure.check_tunes(&query_tunes).and(measure.check_tunes(&collection))?;

    let fragment_length_threshold = compute_fragment_threshold(&collection);
    let is_fragment = |tune: &Tune| {
        args.fragment || tune.file.is_empty() || (query_index.is_none() && tune.notes.len() < fragment_length_threshold)
    };
    let queries: Vec<MelodyQuery> = query_tunes
        .iter()
        .map(|tune| MelodyQuery { tune, is_fragment: !args.whole && is_fragment(tune), collection_index: query_index })
        .collect();
    let hits = MelodySearch { measure, q, result_count: args.top, is_exhaustive: args.exhaustive }.find_nearest_tunes(
        &queries,
        &collection,
        &TerminalProgress::new(),
    );
    output::print_report(
        args.format.resolve_for_records(),
        &SearchReport { queries: &query_tunes, hits: &hits, collection: &collection },
    )?;
    // Skip deallocation, which takes longer than the search for a large collection.
    std::mem::forget(collection);
    Ok(failure_count)
}

fn parse_query_tune(text: &str, collection: &[Tune]) -> Result<Tune> {
    let notes = read::parse_inline_melody(text).map_err(|error| {
        let compute_similarity = |tune: &Tune| strsim::jaro_winkler(&tune.name.to_lowercase(), &text.to_lowercase());
        let nearest = collection
            .iter()
            .map(|tune| (compute_similarity(tune), &tune.name))
            .max_by(|left, right| left.0.total_cmp(&right.0));
        let hint = match nearest {
            Some((similarity, name)) if similarity > 0.8 => format!("did you mean `{name}`?"),
            _ => "enter notes such as e-d-c, or ABC such as 'K:G GAB c2d'".into(),
        };
        anyhow!("the query `{text}` is not a file, a tune of the collection or a melody ({}); {hint}", error.problem)
    })?;
    ensure!(notes.len() >= 3, "the query `{text}` has fewer than 3 notes, so any tune would match; enter at least 3");
    Ok(Tune { name: text.into(), file: "".into(), label: None, notes })
}

/// Cluster similar tunes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lyricknn melody cluster examples/tunes.abc --html tunes.html\n  \
                        lyricknn melody cluster examples/melodies.csv --grid --label family")]
struct MelodyClusterArgs {
    #[command(flatten)]
    sources: TuneSourceFlags,
    #[command(flatten)]
    measure: MeasureFlags,
    /// The clustering method
    #[arg(long, value_name = "METHOD", default_value = "ward-d", ignore_case = true)]
    method: ClusteringMethod,
    /// The number of clusters [default: the number with the best silhouette]
    #[arg(long, value_name = "N", value_parser = build_count_parser(1..=1000))]
    clusters: Option<usize>,
    /// Compare the clusters with a column, an ABC field such as rhythm or C, `file` or `folder`
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// Summarise every combination of measure and method
    #[arg(long, conflicts_with_all = ["measure", "method", "html"])]
    grid: bool,
    /// The random seed for k-means initialisation
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    html: HtmlFlag,
    /// The tune whose note graph the page shows [default: the first]
    #[arg(long, value_name = "NAME", requires = "html")]
    graph: Option<String>,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    format: FormatFlag,
}

fn run_cluster(args: MelodyClusterArgs) -> Result<usize> {
    let (tunes, failure_count) = args.sources.read_tunes(args.label.as_deref())?;
    let MelodyClusterArgs { method, clusters: cluster_count, seed, .. } = args;
    let settings = ClusteringSettings { method, cluster_count, seed, evaluates_all_counts: args.html.html.is_some() };
    settings.check_tune_count(tunes.len())?;
    if args.grid { report_grid(&args, settings, &tunes) } else { report_clustering(&args, settings, &tunes) }?;
    Ok(failure_count)
}

fn report_clustering(args: &MelodyClusterArgs, settings: ClusteringSettings, tunes: &[Tune]) -> Result<()> {
    let graph_tune = args.graph.as_ref().map_or(Ok(&tunes[0]), |name| {
        let matching_tune = tunes.iter().find(|tune| tune.name.eq_ignore_ascii_case(name));
        matching_tune
            .with_context(|| format!("--graph: no tune is named `{name}`; `lyricknn melody notes` lists the names"))
    })?;
    let measure = args.measure.measure;
    let (matrix, calculator) =
        args.memory.compute_distance_matrix(measure, args.measure.get_qgram_length(&[measure])?, tunes)?;
    let clustering = settings.cluster_tunes(&matrix, calculator.get_spectra());
    let agreement = compute_label_agreement(clustering.get_selected_partition(), tunes);
    let report = ClusterReport { tunes, measure, settings, clustering, agreement };
    args.html.write_page(|| page::render_cluster_page(&report, &matrix, graph_tune))?;
    output::print_report(args.format.resolve_for_report(), &report)
}

fn report_grid(args: &MelodyClusterArgs, settings: ClusteringSettings, tunes: &[Tune]) -> Result<()> {
    let measures = args.measure.select_measures(true, tunes);
    let q = args.measure.get_qgram_length(&measures)?;
    let mut results = Vec::new();
    for measure in measures {
        let (matrix, calculator) = args.memory.compute_distance_matrix(measure, q, tunes)?;
        for &method in ClusteringMethod::value_variants() {
            let clustering = ClusteringSettings { method, ..settings }.cluster_tunes(&matrix, calculator.get_spectra());
            let partition = clustering.get_selected_partition();
            let agreement = compute_label_agreement(partition, tunes);
            results.push(GridResult {
                measure: get_cli_name(measure),
                method: get_cli_name(method),
                cluster_count: partition.cluster_count,
                silhouette: partition.quality.silhouette,
                agreement: agreement.map(|agreement| (agreement.purity, agreement.adjusted_rand)),
            });
        }
    }
    output::print_report(args.format.resolve_for_report(), &GridReport(results))
}

/// Evaluate how well a measure retrieves tunes with the same label
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn melody evaluate examples/melodies.csv --label family --all")]
struct MelodyEvaluateArgs {
    #[command(flatten)]
    sources: TuneSourceFlags,
    /// The label to match: a column, an ABC field such as rhythm or C, `file` or `folder`
    #[arg(long, value_name = "COLUMN")]
    label: String,
    #[command(flatten)]
    measure: MeasureFlags,
    /// Evaluate every measure
    #[arg(long, conflicts_with = "measure")]
    all: bool,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    format: FormatFlag,
}

fn run_evaluate(args: MelodyEvaluateArgs) -> Result<usize> {
    let (mut tunes, failure_count) = args.sources.read_tunes(Some(&args.label))?;
    let unlabelled_count = tunes.extract_if(.., |tune| tune.label.is_none()).count();
    if unlabelled_count > 0 {
        console::print_warning(format_args!(
            "excluded {} with no `{}`",
            format_count(unlabelled_count, "tune"),
            args.label
        ));
    }
    let evaluator = RetrievalEvaluator::new(&tunes)?;
    let mut measures = args.measure.select_measures(args.all, &tunes);
    measures.retain(|&measure| !args.all || measure != DistanceMeasure::Length);
    let q = args.measure.get_qgram_length(&measures)?;
    let score_measure = |measure| -> Result<_> {
        Ok(evaluator.evaluate_matrix(&args.memory.compute_distance_matrix(measure, q, &tunes)?.0))
    };
    let scores = measures
        .iter()
        .map(|&measure| Ok((get_cli_name(measure), score_measure(measure)?)))
        .collect::<Result<Vec<_>>>()?;
    let (length_baseline, random_baseline) =
        (score_measure(DistanceMeasure::Length)?, evaluator.compute_random_baseline());
    let report = RetrievalReport {
        tune_count: tunes.len(),
        label_count: evaluator.get_label_count(),
        scores,
        length_baseline,
        random_baseline,
    };
    output::print_report(args.format.resolve_for_report(), &report)?;
    Ok(failure_count)
}

/// Print the pairwise distances between tunes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn melody distances examples/melodies.csv --measure spectrum-simple")]
struct MelodyDistancesArgs {
    #[command(flatten)]
    sources: TuneSourceFlags,
    #[command(flatten)]
    measure: MeasureFlags,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    format: FormatFlag,
}

fn run_distances(args: MelodyDistancesArgs) -> Result<usize> {
    let measure = args.measure.measure;
    let q = args.measure.get_qgram_length(&[measure])?;
    let (tunes, failure_count) = args.sources.read_tunes(None)?;
    let (matrix, calculator) = args.memory.compute_distance_matrix(measure, q, &tunes)?;
    let names = tunes.iter().map(|tune| &*tune.name).collect();
    output::print_report(
        args.format.resolve_for_records(),
        &DistanceReport { measure, names, matrix: &matrix, spectra: calculator.get_spectra() },
    )?;
    Ok(failure_count)
}

/// Print the parsed notes of each tune
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn melody notes examples/tunes.abc --format json")]
struct MelodyNotesArgs {
    #[command(flatten)]
    sources: TuneSourceFlags,
    #[command(flatten)]
    format: FormatFlag,
}

fn run_notes(args: MelodyNotesArgs) -> Result<usize> {
    let (tunes, failure_count) = args.sources.read_tunes(None)?;
    output::print_report(args.format.resolve_for_records(), &NotesReport(&tunes))?;
    Ok(failure_count)
}
