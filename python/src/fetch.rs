//! Python bindings for fetching lyrics.

use std::time::Duration;

use lyricknn::{FetchOptions, FetchedLyrics, LyricsFetcher, LyricsQuery, Reason};
use pyo3::prelude::*;

use crate::errors::make_setting_error;
use crate::jobs;

/// The artist, title, album and duration in seconds.
type TrackTuple = (String, String, Option<String>, Option<f64>);

/// One row per track.
#[derive(Default, IntoPyObject)]
pub struct LyricsColumns {
    lyrics: Vec<Option<String>>,
    reason: Vec<Option<&'static str>>,
}

/// Returns the columns and the warning messages.
#[pyfunction]
pub fn fetch_lyrics(
    py: Python<'_>,
    tracks: Vec<TrackTuple>,
    lrclib_url: Option<String>,
    cache: bool,
) -> PyResult<(LyricsColumns, Vec<String>)> {
    let mut options = FetchOptions::from_environment();
    options.lrclib_url = lrclib_url.unwrap_or(options.lrclib_url);
    options.cache_directory = options.cache_directory.filter(|_| cache);
    let fetcher = LyricsFetcher::new(options).map_err(make_setting_error)?;
    let queries: Vec<LyricsQuery> = tracks.into_iter().map(build_query).collect();
    jobs::run_job(py, 1, move |cancellation| {
        let mut columns = LyricsColumns::default();
        for result in fetcher.fetch_batch(&queries, cancellation) {
            let (lyrics, reason) = match result {
                Ok(FetchedLyrics::Lyrics(lyrics)) => (Some(lyrics), None),
                Ok(FetchedLyrics::Instrumental) => (None, Some(Reason::Instrumental.as_str())),
                Ok(FetchedLyrics::NotFound) => (None, Some(Reason::NoLyrics.as_str())),
                Err(_) => (None, Some("fetch failed")),
            };
            columns.lyrics.push(lyrics);
            columns.reason.push(reason);
        }
        let statistics = fetcher.take_statistics();
        let fetch_warnings = (statistics.fetch_errors.iter())
            .map(|(message, count)| format!("cannot fetch lyrics for {count} of {} tracks: {message}", queries.len()));
        let cache_warning = statistics.cache_error.map(|message| format!("cannot cache lyrics: {message}"));
        (columns, fetch_warnings.chain(cache_warning).collect())
    })
}

fn build_query((artist, title, album, seconds): TrackTuple) -> LyricsQuery {
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    LyricsQuery::new(&artist, &title).with_album(album.as_deref()).with_duration(duration)
}
