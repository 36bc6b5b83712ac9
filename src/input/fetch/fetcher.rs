//! Looks up batches of tracks through the cache and the client, saves sidecars, and counts the results.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fmt, io, panic, thread};

use super::cache::{LookupCache, hash_key};
use super::client::{LrclibClient, MAX_CONNECTION_COUNT};
use super::query::LyricsQuery;
use super::response::{FetchedLyrics, TrackRecord, select_lyrics};
use crate::base::files::{create_temporary_file, get_cache_directory};
use crate::base::ordered_parallel_map::lock_ignoring_poison;
use crate::base::progress::Progress;
use crate::{Error, Result};

const PUBLIC_SERVER_URL: &str = "https://lrclib.net";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const KEY_LOCK_COUNT: usize = 256;

/// The settings of a [`LyricsFetcher`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FetchOptions {
    /// The root of the LRCLIB server.
    pub lrclib_url: String,
    /// The directory in which results are cached, or `None` for no cache.
    pub cache_directory: Option<PathBuf>,
    /// The time limit of one request; 10 seconds by default.
    pub timeout: Duration,
    /// Saves lyrics beside each [`LyricsQuery::with_audio_file`] as `.lrc` or `.txt`, unless that file exists.
    pub save_lyrics: bool,
}

impl FetchOptions {
    /// Returns the options for the server at `lrclib_url`, with no cache.
    pub fn new(lrclib_url: impl Into<String>) -> Self {
        Self { lrclib_url: lrclib_url.into(), cache_directory: None, timeout: DEFAULT_TIMEOUT, save_lyrics: false }
    }

    /// Returns the command line's defaults: the server in `LYRICKNN_LRCLIB_URL`, or else `https://lrclib.net`, and the
    /// user's cache directory.
    pub fn from_environment() -> Self {
        let url = std::env::var_os("LYRICKNN_LRCLIB_URL").filter(|url| !url.is_empty());
        Self {
            cache_directory: get_cache_directory().map(|directory| directory.join("lyrics")),
            ..Self::new(url.as_deref().map_or(PUBLIC_SERVER_URL.into(), |url| url.to_string_lossy()))
        }
    }
}

/// The totals of the queries of a [`LyricsFetcher`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FetchStatistics {
    /// The number of queries that returned lyrics.
    pub found_count: usize,
    /// The number of queries for instrumental tracks.
    pub instrumental_count: usize,
    /// The number of queries for which the server has no lyrics.
    pub not_found_count: usize,
    /// The number of failed queries for each error message.
    pub fetch_errors: BTreeMap<String, usize>,
    /// The number of HTTP requests, including retries.
    pub request_count: usize,
    /// The number of sidecar files written.
    pub saved_count: usize,
    /// The error message for each sidecar that could not be written.
    pub save_errors: Vec<String>,
    /// The first error from writing to the cache.
    pub cache_error: Option<String>,
}

/// Fetches lyrics from an [LRCLIB](https://lrclib.net) server. It sends only a track's artist, title, and duration or
/// album.
///
/// After an outage or a persistent rate limit, a fetcher sends no more requests: every query that is not cached fails
/// immediately. Create a new fetcher to try again.
///
/// ```no_run
/// use lyricknn::{FetchOptions, FetchedLyrics, LyricsFetcher, LyricsQuery, Model};
///
/// let fetcher = LyricsFetcher::new(FetchOptions::from_environment())?;
/// if let FetchedLyrics::Lyrics(lyrics) = fetcher.fetch_lyrics(&LyricsQuery::new("Ada Vale", "Roads"))? {
///     println!("{:?}", Model::builtin().classify(&lyrics).map(|prediction| prediction.genre().to_owned()));
/// }
/// # Ok::<(), lyricknn::Error>(())
/// ```
pub struct LyricsFetcher {
    client: LrclibClient,
    cache: Option<LookupCache>,
    save_lyrics: bool,
    statistics: Mutex<FetchStatistics>,
    /// Held by the running batch, so that concurrent callers share the connection limit.
    batch_lock: Mutex<()>,
    /// Indexed by the hash of the cache key, so that a repeated query waits for the first one's cache entry.
    key_locks: [Mutex<()>; KEY_LOCK_COUNT],
}

impl LyricsFetcher {
    /// Creates a fetcher, without connecting to the server.
    ///
    /// # Errors
    /// [`Error::Unusable`] if `options.lrclib_url` is not an HTTP or HTTPS URL.
    pub fn new(options: FetchOptions) -> Result<Self> {
        Ok(Self {
            client: LrclibClient::new(&options.lrclib_url, options.timeout)?,
            cache: options.cache_directory.map(|directory| LookupCache { directory }),
            save_lyrics: options.save_lyrics,
            statistics: Mutex::default(),
            batch_lock: Mutex::default(),
            key_locks: std::array::from_fn(|_| Mutex::default()),
        })
    }

    /// Looks up one track.
    ///
    /// # Errors
    /// [`Error::Fetch`] if the server is unreachable or its response is invalid. A failure is not cached.
    pub fn fetch_lyrics(&self, query: &LyricsQuery) -> Result<FetchedLyrics> {
        let _batch_guard = lock_ignoring_poison(&self.batch_lock);
        self.process_query(query, &())
    }

    /// Looks up `queries` over at most four connections, and returns the results in the same order. Advances `progress`
    /// by one step per query.
    pub fn fetch_batch(&self, queries: &[LyricsQuery], progress: &dyn Progress) -> Vec<Result<FetchedLyrics>> {
        let (_batch_guard, next_index) = (lock_ignoring_poison(&self.batch_lock), AtomicUsize::new(0));
        let process_next_query = || {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let result = self.process_query(queries.get(index)?, progress);
            progress.advance(1);
            Some((index, result))
        };
        let run_worker = || std::iter::from_fn(process_next_query).collect::<Vec<_>>();
        // The workers block on the network, so their number is independent of the CPU thread pool.
        let mut results = thread::scope(|scope| {
            let workers: Vec<_> = (1..queries.len().min(MAX_CONNECTION_COUNT))
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, run_worker).ok())
                .collect();
            let mut results = run_worker();
            for worker in workers {
                results.extend(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
            }
            results
        });
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Returns the totals since the previous call, and resets them.
    pub fn take_statistics(&self) -> FetchStatistics {
        let statistics = std::mem::take(&mut *lock_ignoring_poison(&self.statistics));
        FetchStatistics { request_count: self.client.take_request_count(), ..statistics }
    }

    fn process_query(&self, query: &LyricsQuery, progress: &dyn Progress) -> Result<FetchedLyrics> {
        let result = query.resolve().map_or(Ok(FetchedLyrics::NotFound), |query| self.look_up_track(&query, progress));
        let save_result = match (&result, &query.audio_path) {
            (Ok(FetchedLyrics::Lyrics(lyrics)), Some(path)) if self.save_lyrics => save_sidecar(path, lyrics),
            _ => Ok(false),
        };
        let mut statistics = lock_ignoring_poison(&self.statistics);
        match &result {
            Ok(FetchedLyrics::Lyrics(_)) => statistics.found_count += 1,
            Ok(FetchedLyrics::Instrumental) => statistics.instrumental_count += 1,
            Ok(FetchedLyrics::NotFound) => statistics.not_found_count += 1,
            Err(error) => *statistics.fetch_errors.entry(error.to_string()).or_default() += 1,
        }
        match save_result {
            Ok(is_saved) => statistics.saved_count += usize::from(is_saved),
            Err(error) => statistics.save_errors.push(error.to_string()),
        }
        result
    }

    fn look_up_track(&self, query: &LyricsQuery, progress: &dyn Progress) -> Result<FetchedLyrics> {
        let Some(cache) = &self.cache else { return self.request_track(query, progress) };
        let key = self.format_cache_key(query);
        let _key_guard = lock_ignoring_poison(&self.key_locks[hash_key(&key) as usize % KEY_LOCK_COUNT]);
        if let Some(result) = cache.read_entry(&key) {
            return Ok(result);
        }
        let result = self.request_track(query, progress)?;
        if let Err(error) = cache.write_entry(&key, &result) {
            lock_ignoring_poison(&self.statistics).cache_error.get_or_insert_with(|| error.to_string());
        }
        Ok(result)
    }

    /// Sends an exact lookup, then a search only if that can give another result.
    fn request_track(&self, query: &LyricsQuery, progress: &dyn Progress) -> Result<FetchedLyrics> {
        let record: Option<TrackRecord> = self.client.get_json("get", &query.build_get_parameters(), progress)?;
        let can_search_differ = record.is_some() || query.is_search_broader();
        match select_lyrics(query, Vec::from_iter(record)) {
            FetchedLyrics::NotFound if can_search_differ => {
                let records = self.client.get_json("search", &query.build_search_parameters(), progress)?;
                Ok(select_lyrics(query, records.unwrap_or_default()))
            }
            result => Ok(result),
        }
    }

    fn format_cache_key(&self, query: &LyricsQuery) -> String {
        serde_json::json!([self.client.display_url, query.get_cache_key()]).to_string()
    }
}

impl fmt::Debug for LyricsFetcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LyricsFetcher").field("url", &self.client.display_url).finish_non_exhaustive()
    }
}

/// Atomically creates the sidecar of `audio_path`. Returns `false` if a file of that name exists.
fn save_sidecar(audio_path: &Path, lyrics: &str) -> Result<bool> {
    let is_timed_line = |line: &str| matches!(line.as_bytes(), [b'[', b'0'..=b'9', ..]) && line.contains(':');
    let path = audio_path.with_extension(if lyrics.lines().any(is_timed_line) { "lrc" } else { "txt" });
    let write_sidecar = || {
        let mut file = create_temporary_file(&path)?;
        writeln!(file, "{}", lyrics.trim_end())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&path).map_err(io::Error::from)
    };
    match (!path.exists()).then(write_sidecar) {
        Some(Ok(_)) => Ok(true),
        Some(Err(cause)) if cause.kind() != io::ErrorKind::AlreadyExists => Err(Error::map_io(&path)(cause)),
        _ => Ok(false),
    }
}
