//! Runs jobs with the GIL released, and cancels them on Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use lyricknn::Progress;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::arguments::SharedText;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The number of songs that a thread claims at a time.
const SONGS_PER_BLOCK: usize = 32;
/// Input up to this size is processed faster than a thread pool can start.
const MAX_INLINE_BYTES: usize = 32 << 10;

/// Signals to a job that its caller has stopped waiting.
#[derive(Default)]
pub struct CancellationToken(AtomicBool);

impl CancellationToken {
    /// Unwinds a cancelled job without calling the panic hook, which frees its resources and prints nothing.
    pub fn unwind_if_cancelled(&self) {
        if self.0.load(Ordering::Relaxed) {
            resume_unwind(Box::new("cancelled"));
        }
    }
}

impl Progress for CancellationToken {
    fn start(&self, _stage: &str, _total: u64) {
        self.unwind_if_cancelled();
    }

    fn advance(&self, _step_count: u64) {
        self.unwind_if_cancelled();
    }
}

/// Runs `job` on `thread_count` new threads. A signal's exception is raised immediately, and the job ends at its next
/// cancellation check.
///
/// The pool is not kept between calls, because a forked process would deadlock waiting for its parent's threads.
pub fn run_job<T: Send + 'static>(
    py: Python<'_>,
    thread_count: usize,
    job: impl FnOnce(&CancellationToken) -> T + Send + 'static,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
    let pool = pool.map_err(|error| PyOSError::new_err(format!("{error}; lower `n_jobs`")))?;
    let (cancellation, (sender, mut receiver)) = (Arc::new(CancellationToken::default()), mpsc::channel());
    let job_cancellation = Arc::clone(&cancellation);
    pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| job(&job_cancellation)))));
    loop {
        let receiver = &mut receiver;
        if let Ok(result) = py.detach(move || receiver.recv_timeout(SIGNAL_POLL_INTERVAL)) {
            return Ok(result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        py.check_signals().inspect_err(|_| cancellation.0.store(true, Ordering::Relaxed))?;
    }
}

/// The threads on which a per-song job runs.
pub enum SongExecutor<'a> {
    CallingThread,
    ThreadPool(&'a CancellationToken),
}

/// Like [`run_job`], but small inputs are processed on the calling thread.
pub fn run_song_job<T: Send + 'static>(
    py: Python<'_>,
    thread_count: usize,
    songs: Vec<SharedText>,
    job: impl FnOnce(&[SharedText], SongExecutor) -> T + Send + 'static,
) -> PyResult<T> {
    if songs.len() <= SONGS_PER_BLOCK && songs.iter().map(|song| song.len()).sum::<usize>() <= MAX_INLINE_BYTES {
        return Ok(py.detach(|| job(&songs, SongExecutor::CallingThread)));
    }
    // The job returns `songs`, so that they are dropped on a thread that holds the GIL.
    let thread_count = thread_count.min(songs.len().div_ceil(SONGS_PER_BLOCK));
    run_job(py, thread_count, move |cancellation| (job(&songs, SongExecutor::ThreadPool(cancellation)), songs))
        .map(|(result, _)| result)
}

impl SongExecutor<'_> {
    /// Returns the result for each song, in order. Each thread reuses one `State`, and so its word cache, for all its
    /// songs.
    pub fn map_songs<State, T: Send>(
        &self,
        songs: &[SharedText],
        new_state: impl Fn() -> State + Sync,
        process_song: impl Fn(&mut State, &str) -> T + Sync,
    ) -> Vec<T> {
        self.map_indexes(songs.len(), new_state, |state, index| process_song(state, &songs[index]))
    }

    /// Like [`Self::map_songs`], for the indexes below `song_count`.
    pub fn map_indexes<State, T: Send>(
        &self,
        song_count: usize,
        new_state: impl Fn() -> State + Sync,
        process_index: impl Fn(&mut State, usize) -> T + Sync,
    ) -> Vec<T> {
        let Self::ThreadPool(cancellation) = self else {
            let mut state = new_state();
            return (0..song_count).map(|index| process_index(&mut state, index)).collect();
        };
        let next_index = AtomicUsize::new(0);
        let thread_results = rayon::broadcast(|_| {
            let (mut state, mut blocks) = (new_state(), Vec::new());
            loop {
                let start = next_index.fetch_add(SONGS_PER_BLOCK, Ordering::Relaxed);
                if start >= song_count {
                    return blocks;
                }
                cancellation.unwind_if_cancelled();
                let indexes = start..song_count.min(start + SONGS_PER_BLOCK);
                blocks.push((start, indexes.map(|index| process_index(&mut state, index)).collect::<Vec<T>>()));
            }
        });
        let mut blocks: Vec<_> = thread_results.into_iter().flatten().collect();
        blocks.sort_unstable_by_key(|block| block.0);
        blocks.into_iter().flat_map(|block| block.1).collect()
    }
}
