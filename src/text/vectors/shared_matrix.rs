//! A matrix with one lock per row, for concurrent updates.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use memmap2::MmapMut;

use crate::base::memory::{CACHE_LINE_BYTES, map_huge_pages};
use crate::base::ordered_parallel_map::lock_ignoring_poison;
use crate::error::Setting;
use crate::ml::dense::{prefetch, prefetch_address};
use crate::{Error, Result};

/// Matrix storage, in huge pages where available: with small pages, most row accesses miss the TLB.
pub struct MatrixBuffer {
    memory: MmapMut,
    range: Range<usize>,
}

impl MatrixBuffer {
    pub fn zeros(element_count: usize) -> Result<Self> {
        let (memory, range) = map_huge_pages(element_count * size_of::<f32>()).map_err(|_| {
            let hint = format!("lower {}, or raise {}", Setting("dimension"), Setting("min_count"));
            Error::unusable_data(
                format!("the word vectors do not fit in memory: cannot allocate {element_count} f32 values"),
                hint,
            )
        })?;
        Ok(Self { memory, range })
    }

    pub fn as_mut_slice(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.memory[self.range.clone()])
    }
}

pub struct SharedMatrix<'a> {
    rows: Vec<LockedRow<'a>>,
    base_address: usize,
    row_bytes: usize,
}

/// Aligned to a cache line to prevent false sharing between locks.
#[repr(align(64))]
struct LockedRow<'a>(Mutex<&'a mut [f32]>);

impl<'a> SharedMatrix<'a> {
    pub fn new(values: &'a mut [f32], width: usize) -> Self {
        let (base_address, row_bytes) = (values.as_ptr().addr(), width * size_of::<f32>());
        Self { rows: values.chunks_mut(width).map(|row| LockedRow(Mutex::new(row))).collect(), base_address, row_bytes }
    }

    #[inline(always)]
    pub fn lock_row(&self, row_index: u32) -> MutexGuard<'_, &'a mut [f32]> {
        lock_ignoring_poison(&self.rows[row_index as usize].0)
    }

    /// Prefetches a row and its lock.
    #[inline(always)]
    pub fn prefetch_row(&self, row_index: u32) {
        prefetch(&self.rows, row_index as usize);
        let start = self.base_address + row_index as usize * self.row_bytes;
        (0..self.row_bytes / CACHE_LINE_BYTES).for_each(|line| prefetch_address(start + line * CACHE_LINE_BYTES));
    }
}
