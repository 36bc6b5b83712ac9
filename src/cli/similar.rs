//! `lyricknn similar`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};

use super::exit_status::ExitStatus;
use super::input::{InputFlags, ReadFlags};
use super::output::{FormatFlag, RecordPrinter};
use super::value_parsers::parse_positive_count;
use super::{cache, console, input};
use crate::base::output_file::OutputFile;
use crate::input::InputConfig;
use crate::input::bytes::is_standard_input;
use crate::report::terminal::format_count;
use crate::similar::report::matches::MatchWriter;
use crate::similar::report::playlist::{M3uPlaylist, is_audio_path, is_generated_playlist};
use crate::similar::{
    DiversityFilter, DiversityOptions, IndexEntry, IndexSearcher, ProfileExtractor, SearchOptions, SimilarityIndex,
};
use crate::song::Song;

/// For each song, list the songs in a collection with the most similar lyrics
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn similar song.txt --in songs.csv
  lyricknn similar track.mp3 --in ~/Music --max-per-artist 2 --playlist similar.m3u8
  lyricknn similar songs.csv --in songs.csv --top 5 --format json")]
pub struct SimilarArgs {
    #[command(flatten)]
    input: InputFlags,
    /// The songs to search: a directory, a table or a file. May be repeated; the index is cached
    #[arg(long = "in", value_name = "COLLECTION", required = true)]
    collection: Vec<PathBuf>,
    /// The number of songs to list
    #[arg(long, value_name = "N", default_value = "10", value_parser = parse_positive_count)]
    top: NonZeroUsize,
    /// Exclude songs by the same artist
    #[arg(long)]
    other_artists: bool,
    /// List only one copy of each song; implied by --playlist
    #[arg(long)]
    distinct: bool,
    /// List at most N songs by one artist
    #[arg(long, value_name = "N", value_parser = parse_positive_count)]
    max_per_artist: Option<NonZeroUsize>,
    /// Match only audio files, and also write them as an M3U playlist
    #[arg(long, value_name = "FILE")]
    playlist: Option<PathBuf>,
    /// Write paths relative to the playlist, so that it can move with the library
    #[arg(long, requires = "playlist")]
    relative_paths: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_similar(args: SimilarArgs) -> Result<ExitStatus> {
    let check_path = |path| OutputFile::new(path, "a playlist that lyricknn wrote", &is_generated_playlist);
    let playlist_file = args.playlist.as_deref().map(check_path).transpose()?;
    let queries = args.input.build_inputs(&args.read)?;
    let collection = InputConfig { paths: args.collection.clone(), files_from: None, ..queries.clone() };
    if count_standard_inputs(&queries) + count_standard_inputs(&collection) > 1 {
        bail!("standard input can be read only once; pass a file path for the song or for the collection");
    }
    let (index, index_status) = cache::get_or_build_index(&collection, &|| build_index(&collection))?;

    let options = SearchOptions { top: args.top.get(), other_artists: args.other_artists };
    let diversity =
        DiversityOptions { distinct: args.distinct || args.playlist.is_some(), max_per_artist: args.max_per_artist };
    let create_searcher = || {
        let mut searcher = IndexSearcher::new(&index, options, diversity);
        if args.playlist.is_some() {
            searcher.is_eligible_id = is_audio_path;
        }
        searcher
    };
    let writer = MatchWriter::new(args.format.resolve_for_records());
    let no_artist_count = AtomicUsize::new(0);
    let search_song = |searcher: &mut IndexSearcher, song: Song| {
        let search_result = searcher.search(&song);
        if args.other_artists && search_result.is_ok() && song.artist.is_none() {
            no_artist_count.fetch_add(1, Ordering::Relaxed);
        }
        (writer.encode_record(&song.id, &search_result), search_result.ok().filter(|_| args.playlist.is_some()))
    };
    let mut printer = RecordPrinter::with_deferred_errors(&writer.encoder, args.playlist.is_some());
    let base_directory = args.playlist.as_deref().filter(|_| args.relative_paths).map(resolve_parent_directory);
    let mut playlist = M3uPlaylist::new(DiversityFilter::new(&index, diversity), base_directory.transpose()?);
    let input_status = input::process_songs(&queries, create_searcher, search_song, |results| {
        let (records, matches): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        matches.iter().flatten().flatten().for_each(|song_match| playlist.add_match(song_match));
        printer.print_batch(records)
    })?;
    if let song_count @ 1.. = no_artist_count.into_inner() {
        console::print_warning(format_args!(
            "--other-artists had no effect for {} with no artist",
            format_count(song_count, "song")
        ));
    }
    let playlist_status = playlist_file.map_or(Ok(ExitStatus::Success), |file| save_playlist(&playlist, &file))?;
    printer.finish()?;
    Ok(input_status.max(index_status).max(playlist_status))
}

fn count_standard_inputs(inputs: &InputConfig) -> usize {
    inputs.paths.iter().chain(&inputs.files_from).filter(|path| is_standard_input(path)).count()
}

fn resolve_parent_directory(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)?.with_file_name(".").canonicalize()?)
}

fn build_index(collection: &InputConfig) -> Result<(SimilarityIndex, ExitStatus)> {
    let mut entries = Vec::new();
    let collect_batch = |batch: Vec<Option<IndexEntry>>| {
        entries.extend(batch);
        Ok(())
    };
    let exit_status = input::process_songs(collection, ProfileExtractor::default, IndexEntry::new, collect_batch)?;
    let index = SimilarityIndex::from_entries(&entries)?;
    if let song_count @ 1.. = entries.len() - index.song_count() {
        console::print_warning(format_args!(
            "excluded {} of the collection with no usable lyrics",
            format_count(song_count, "song")
        ));
    }
    Ok((index, exit_status))
}

/// Writes `playlist` to `file`, unless it is empty, so that an existing file is not replaced by an empty one.
fn save_playlist(playlist: &M3uPlaylist, file: &OutputFile) -> Result<ExitStatus> {
    let path = file.get_path();
    if playlist.track_count == 0 {
        let path = path.display();
        console::print_error(format_args!(
            "{path} was not written: no audio file was found; pass a music directory to --in"
        ));
        return Ok(ExitStatus::InputError);
    }
    file.write(&playlist.bytes)?;
    console::print_warning(format_args!("wrote {} to {}", format_count(playlist.track_count, "track"), path.display()));
    if let song_count @ 1.. = playlist.invalid_path_count {
        console::print_warning(format_args!(
            "omitted {} whose file is missing or whose path contains a line break",
            format_count(song_count, "song")
        ));
    }
    Ok(ExitStatus::Success)
}
