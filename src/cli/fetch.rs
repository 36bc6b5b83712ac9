//! The flags that fetch missing lyrics, and the fetching step of the commands that process songs one by one.

use std::sync::Arc;

use anyhow::Result;

use super::console;
use super::console::TerminalProgress;
use super::exit_status::ExitStatus;
use crate::Reason;
use crate::base::ordered_parallel_map::map_ordered;
use crate::base::progress::Progress;
use crate::dataset::clean_song;
use crate::input::InputConfig;
use crate::input::audio::AUDIO_EXTENSIONS;
use crate::input::bytes::has_extension;
use crate::input::fetch::{FetchOptions, FetchedLyrics, LyricsFetcher, LyricsQuery, can_replace_lyrics};
use crate::report::terminal::format_count;
use crate::song::Song;

/// Further errors of one kind are counted but not printed.
const MAX_PRINTED_ERROR_COUNT: usize = 5;
const SONGS_PER_JOB: usize = 64;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct FetchFlags {
    /// Fetch missing lyrics from LRCLIB. This sends each track's artist, title, and duration or album
    #[arg(long, help_heading = "Lyrics")]
    fetch_lyrics: bool,
    /// The root of a self-hosted LRCLIB server [default: $LYRICKNN_LRCLIB_URL, else https://lrclib.net]
    #[arg(long, value_name = "URL", requires = "fetch_lyrics", help_heading = "Lyrics")]
    lrclib_url: Option<String>,
    /// Save fetched lyrics beside each audio file as .lrc or .txt; an existing file is never replaced
    #[arg(long, requires = "fetch_lyrics", help_heading = "Lyrics")]
    save_lyrics: bool,
}

impl FetchFlags {
    /// Adds a fetcher to `inputs` if `--fetch-lyrics` is given.
    pub fn configure_inputs(&self, inputs: InputConfig) -> Result<InputConfig> {
        if !self.fetch_lyrics {
            return Ok(inputs);
        }
        let defaults = FetchOptions::from_environment();
        let lrclib_url = self.lrclib_url.clone().unwrap_or(defaults.lrclib_url);
        let fetcher = LyricsFetcher::new(FetchOptions { lrclib_url, save_lyrics: self.save_lyrics, ..defaults })?;
        Ok(InputConfig { fetcher: Some(Arc::new(fetcher)), allows_missing_lyrics: true, ..inputs })
    }
}

/// Fetches the missing lyrics of the cleaned `songs`, then passes the results of `process_song` to `sink` in order.
pub(super) fn fetch_and_process<State, T: Send>(
    inputs: &InputConfig,
    mut songs: Vec<Song>,
    create_state: &(dyn Fn() -> State + Sync),
    process_song: &(dyn Fn(&mut State, Song) -> T + Sync),
    sink: &mut (dyn FnMut(Vec<T>) -> Result<()> + Send),
) -> Result<ExitStatus> {
    inputs.fetcher.iter().for_each(|fetcher| fill_missing_lyrics(fetcher, &mut songs));
    let (exit_status, mut songs) = (report_fetching(inputs), songs.into_iter());
    let mut take_job = || (songs.len() > 0).then(|| (songs.by_ref().take(SONGS_PER_JOB).collect(), 0));
    let process_job =
        |state: &mut State, job: Vec<Song>| job.into_iter().map(|song| process_song(state, song)).collect();
    map_ordered(&mut take_job, create_state, &process_job, sink).map(|()| exit_status)
}

fn fill_missing_lyrics(fetcher: &LyricsFetcher, songs: &mut [Song]) {
    let mut unnamed_count = 0;
    let (songs, queries): (Vec<&mut Song>, Vec<LyricsQuery>) = (songs.iter_mut())
        .filter(|song| song.missing_reason.is_some_and(can_replace_lyrics))
        .filter_map(|song| {
            let query = build_query(song);
            unnamed_count += usize::from(query.is_none());
            Some((song, query?))
        })
        .unzip();
    if unnamed_count > 0 {
        let song_count_text = format_count(unnamed_count, "song");
        console::print_warning(format_args!("cannot fetch lyrics for {song_count_text} with no artist or no title"));
    }
    let (progress, mut buffer) = (TerminalProgress::new(), String::new());
    progress.start("fetching lyrics", queries.len() as u64);
    for (song, result) in songs.into_iter().zip(fetcher.fetch_batch(&queries, &progress)) {
        match result {
            Ok(FetchedLyrics::Lyrics(lyrics)) => {
                (song.lyrics, song.missing_reason) = (lyrics, None);
                // The fetcher returns only lyrics that the cleaner accepts.
                let _ = clean_song(song, &mut buffer);
            }
            Ok(FetchedLyrics::Instrumental) => song.missing_reason = Some(Reason::Instrumental),
            Ok(FetchedLyrics::NotFound) | Err(_) => {}
        }
    }
}

fn build_query(song: &Song) -> Option<LyricsQuery> {
    let query = LyricsQuery::new(song.artist.as_deref().or(song.album_artist.as_deref())?, song.title.as_deref()?)
        .with_album(song.album.as_deref())
        .with_duration(song.duration);
    Some(match song.path.as_deref().filter(|path| has_extension(path, AUDIO_EXTENSIONS) && path.is_file()) {
        Some(audio_path) => query.with_audio_file(audio_path),
        None => query,
    })
}

/// Prints the totals and errors since the previous report, if `inputs` has a fetcher.
pub(super) fn report_fetching(inputs: &InputConfig) -> ExitStatus {
    let Some(statistics) = inputs.fetcher.as_deref().map(LyricsFetcher::take_statistics) else {
        return ExitStatus::Success;
    };
    for (message, &track_count) in statistics.fetch_errors.iter().take(MAX_PRINTED_ERROR_COUNT) {
        console::print_error(format_args!("cannot fetch lyrics for {}: {message}", format_count(track_count, "track")));
    }
    for message in statistics.save_errors.iter().take(MAX_PRINTED_ERROR_COUNT) {
        console::print_error(format_args!("cannot save lyrics: {message}"));
    }
    if let Some(message) = &statistics.cache_error {
        console::print_warning(format_args!("cannot cache lyrics, so the next run will fetch them again: {message}"));
    }
    let failure_count = statistics.fetch_errors.values().sum();
    let totals = [
        (statistics.found_count, "found"),
        (statistics.instrumental_count, "instrumental"),
        (statistics.not_found_count, "not found"),
        (failure_count, "failed"),
        (statistics.saved_count, "saved"),
        (statistics.save_errors.len(), "not saved"),
    ];
    let totals: Vec<_> =
        totals.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).collect();
    if !totals.is_empty() {
        let request_count_text = format_count(statistics.request_count, "request");
        console::print_warning(format_args!("lyrics: {} ({request_count_text})", totals.join(", ")));
    }
    ExitStatus::from_failure_count(failure_count + statistics.save_errors.len())
}
