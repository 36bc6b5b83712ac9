//! Parallel map over a stream of jobs that emits the results in input order.

use std::collections::BTreeMap;
use std::mem::DropGuard;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// No job starts while the jobs whose results have not reached the sink total at least this many input bytes.
const MAX_IN_FLIGHT_BYTES: usize = 8 << 20;
/// The allocator retains each thread's peak memory. Once this many threads have run a job of at least
/// `LARGE_JOB_BYTES`, the other threads exit.
const MAX_LARGE_JOB_THREADS: usize = 2;
const LARGE_JOB_BYTES: usize = 1 << 20;

/// Applies `process_job` to each job in parallel, and passes the results to `sink` in input order.
///
/// `next_job` returns each job with its size in bytes. Any thread may call `next_job` and `sink`, each under its own
/// lock, so results are emitted while another thread blocks on input. No thread is spawned until there is a second job.
pub fn map_ordered<Job: Send, State, Output: Send, E: Send>(
    next_job: &mut (dyn FnMut() -> Option<(Job, usize)> + Send),
    init_state: &(dyn Fn() -> State + Sync),
    process_job: &(dyn Fn(&mut State, Job) -> Output + Sync),
    sink: &mut (dyn FnMut(Output) -> Result<(), E> + Send),
) -> Result<(), E> {
    let Some((first_job, _)) = next_job() else { return Ok(()) };
    let mut state = init_state();
    sink(process_job(&mut state, first_job))?;
    let Some(second_job) = next_job() else { return Ok(()) };

    let thread_count = rayon::current_num_threads();
    let source = Mutex::new((Some(second_job), std::iter::from_fn(next_job).fuse().enumerate(), Vec::new()));
    let sink = Mutex::new(sink);
    let queue = ReorderQueue { state: Mutex::new(ReorderQueueState::new()), capacity_available: Condvar::new() };
    let take_job = || {
        let (second_job, remaining_jobs, large_job_threads) = &mut *lock_ignoring_poison(&source);
        let has_run_large_job = large_job_threads.contains(&thread::current().id());
        if !has_run_large_job && large_job_threads.len() == MAX_LARGE_JOB_THREADS {
            return None;
        }
        queue.wait_for_capacity(4 * thread_count)?;
        let (sequence_number, (job, byte_count)) = second_job
            .take()
            .map(|job| (0, job))
            .or_else(|| remaining_jobs.next().map(|(index, job)| (index + 1, job)))?;
        large_job_threads.extend((byte_count >= LARGE_JOB_BYTES && !has_run_large_job).then(|| thread::current().id()));
        let mut queue_state = lock_ignoring_poison(&queue.state);
        queue_state.job_count += 1;
        queue_state.byte_count += byte_count;
        Some((sequence_number, job, byte_count))
    };
    let run_worker = |mut state: Option<State>| {
        // If a worker panics, the other workers must not wait for its result.
        let _panic_guard = DropGuard::new(&queue, |queue| {
            if thread::panicking() {
                lock_ignoring_poison(&queue.state).is_stopped = true;
                queue.capacity_available.notify_all();
            }
        });
        while let Some((sequence_number, job, byte_count)) = take_job() {
            let output = process_job(state.get_or_insert_with(init_state), job);
            queue.submit_result(sequence_number, output, byte_count, &|output| lock_ignoring_poison(&sink)(output));
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread_count {
            // A failed spawn only reduces parallelism.
            let _ = thread::Builder::new().spawn_scoped(scope, || run_worker(None));
        }
        run_worker(Some(state));
    });
    lock_ignoring_poison(&queue.state).error.take().map_or(Ok(()), Err)
}

struct ReorderQueue<Output, E> {
    state: Mutex<ReorderQueueState<Output, E>>,
    capacity_available: Condvar,
}

struct ReorderQueueState<Output, E> {
    results: BTreeMap<usize, (Output, usize)>,
    next_sequence_number: usize,
    job_count: usize,
    byte_count: usize,
    is_stopped: bool,
    error: Option<E>,
}

impl<Output, E> ReorderQueueState<Output, E> {
    fn new() -> Self {
        Self {
            results: BTreeMap::new(),
            next_sequence_number: 0,
            job_count: 0,
            byte_count: 0,
            is_stopped: false,
            error: None,
        }
    }
}

impl<Output, E> ReorderQueue<Output, E> {
    /// Blocks until the queue is below `max_job_count` and `MAX_IN_FLIGHT_BYTES`. Returns `None` if the queue is
    /// stopped.
    fn wait_for_capacity(&self, max_job_count: usize) -> Option<()> {
        let is_full = |state: &mut ReorderQueueState<Output, E>| {
            !state.is_stopped && (state.job_count >= max_job_count || state.byte_count >= MAX_IN_FLIGHT_BYTES)
        };
        let queue_state = self
            .capacity_available
            .wait_while(lock_ignoring_poison(&self.state), is_full)
            .unwrap_or_else(PoisonError::into_inner);
        (!queue_state.is_stopped).then_some(())
    }

    /// Stores `output`, then passes all consecutive ready results to `sink`. `next_sequence_number` advances only after
    /// `sink` returns.
    fn submit_result(
        &self,
        sequence_number: usize,
        output: Output,
        byte_count: usize,
        sink: &dyn Fn(Output) -> Result<(), E>,
    ) {
        let mut queue_state = lock_ignoring_poison(&self.state);
        queue_state.results.insert(sequence_number, (output, byte_count));
        while !queue_state.is_stopped {
            let sequence_number = queue_state.next_sequence_number;
            let Some((output, byte_count)) = queue_state.results.remove(&sequence_number) else { break };
            drop(queue_state);
            let error = sink(output).err();
            queue_state = lock_ignoring_poison(&self.state);
            queue_state.next_sequence_number += 1;
            queue_state.job_count -= 1;
            queue_state.byte_count -= byte_count;
            queue_state.is_stopped |= error.is_some();
            queue_state.error = error;
            self.capacity_available.notify_all();
        }
    }
}

pub fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
