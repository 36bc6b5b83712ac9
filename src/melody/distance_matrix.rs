//! The pairwise distance matrix of a set of tunes, and the check that it fits in memory.

use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::HumanCount;
use rayon::prelude::*;
use sysinfo::System;

use super::measure::{DistanceCalculator, LANE_COUNT, get_first_lane_after};
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::{Error, Result};

pub struct DistanceMatrix {
    size: usize,
    /// The upper triangle in row-major order, without the diagonal.
    condensed: Vec<f64>,
}

fn get_condensed_index(size: usize, left: usize, right: usize) -> usize {
    let (row, column) = (left.min(right), left.max(right));
    row * (2 * size - row - 3) / 2 + column - 1
}

impl DistanceMatrix {
    pub fn new(calculator: &DistanceCalculator, progress: &dyn Progress) -> Self {
        let size = calculator.lengths().len();
        let pair_count = size * size.saturating_sub(1) / 2;
        progress.start("Comparing", pair_count as u64);
        // A block's cost depends on its longest tune, so group tunes of similar length.
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by_key(|&tune_index| calculator.lengths()[tune_index]);
        let cells: Vec<AtomicU64> = (0..pair_count).into_par_iter().map(|_| AtomicU64::new(0)).collect();
        let blocks: Vec<(usize, &[usize])> = order.chunks(LANE_COUNT).enumerate().collect();
        // Also split each block's targets into chunks, so that all threads are used when there are few blocks.
        let chunk_size = size.div_ceil(4 * rayon::current_num_threads()).max(1);
        blocks.par_iter().with_max_len(1).for_each(|&(block_index, block)| {
            order[..block_index * LANE_COUNT + block.len()].par_chunks(chunk_size).for_each(|targets| {
                calculator.compute_distances(block, targets, &mut |target, distances| {
                    for (&member, distance) in block.iter().zip(distances).skip(get_first_lane_after(block, target)) {
                        cells[get_condensed_index(size, member, target)].store(distance.to_bits(), Ordering::Relaxed);
                    }
                });
            });
            progress.advance((block.len() * block_index * LANE_COUNT + block.len() * (block.len() - 1) / 2) as u64);
        });
        Self { size, condensed: cells.into_iter().map(|cell| f64::from_bits(cell.into_inner())).collect() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn condensed(&self) -> &[f64] {
        &self.condensed
    }

    pub fn get(&self, left: usize, right: usize) -> f64 {
        if left == right { 0.0 } else { self.condensed[get_condensed_index(self.size, left, right)] }
    }

    pub fn get_row(&self, row: usize) -> Vec<f64> {
        let mut distances = Vec::with_capacity(self.size);
        distances.extend((0..=row).map(|column| self.get(row, column)));
        if row + 1 < self.size {
            distances.extend_from_slice(
                &self.condensed[get_condensed_index(self.size, row, row + 1)..][..self.size - row - 1],
            );
        }
        distances
    }

    /// Applies `map_row` to each row index and row, in parallel.
    pub fn map_rows<T: Send>(&self, map_row: &(dyn Fn(usize, &[f64]) -> T + Sync)) -> Vec<T> {
        (0..self.size).into_par_iter().with_min_len(64).map(|row| map_row(row, &self.get_row(row))).collect()
    }
}

/// Bytes per cell of the square matrix: one `f64` upper triangle, plus the copy used for clustering.
const BYTES_PER_CELL: f64 = 8.0;
/// Allowance for per-thread buffers and the report.
const OVERHEAD_BYTES: f64 = 32e6;
const USE_SEARCH_HINT: &str = "use `melody search`, which needs no matrix";

/// Returns an error if a matrix of `tune_count` tunes exceeds `limit_gigabytes` (`--memory`) or the available memory.
pub fn check_matrix_memory(tune_count: usize, limit_gigabytes: f64) -> Result<()> {
    let required_bytes = tune_count as f64 * tune_count as f64 * BYTES_PER_CELL;
    let format_requirement = || {
        format!(
            "a full matrix of {} tunes needs {} GB",
            HumanCount(tune_count as u64),
            (required_bytes / 1e8).ceil() / 10.0
        )
    };
    let max_tune_count = (limit_gigabytes * 1e9 / BYTES_PER_CELL).sqrt() as u64;
    if tune_count as u64 > max_tune_count {
        return Err(Error::unusable_data(
            format!(
                "{}, but only {} tunes fit in the limit of {limit_gigabytes} GB",
                format_requirement(),
                HumanCount(max_tune_count)
            ),
            format!("use fewer tunes, raise {}, or {USE_SEARCH_HINT}", Setting("memory")),
        ));
    }
    if required_bytes > OVERHEAD_BYTES / 8.0 && !is_memory_available((required_bytes + OVERHEAD_BYTES) as u64) {
        return Err(Error::unusable_data(
            format!("{}, which exceeds the available memory", format_requirement()),
            format!("use fewer tunes, free some memory, or {USE_SEARCH_HINT}"),
        ));
    }
    Ok(())
}

fn is_memory_available(required_bytes: u64) -> bool {
    // A trial allocation detects process limits (rlimit). System and cgroup limits apply only when pages are touched,
    // so query those separately.
    let mut trial_allocation = Vec::<u8>::new();
    let is_allocated = usize::try_from(required_bytes)
        .is_ok_and(|required_bytes| trial_allocation.try_reserve_exact(required_bytes).is_ok());
    drop(std::hint::black_box(trial_allocation));
    is_allocated && get_available_bytes().is_none_or(|available_bytes| required_bytes <= available_bytes)
}

/// Returns `None` if the operating system does not report available memory.
fn get_available_bytes() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let system_bytes = system.available_memory() + system.free_swap();
    let container_bytes =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss) + limits.free_swap);
    (system_bytes > 0).then(|| system_bytes.min(container_bytes.unwrap_or(u64::MAX)))
}
