//! Memory management: huge pages, and returning freed heap memory to the operating system.

use std::io;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
use memmap2::MmapMut;

const HUGE_PAGE_BYTES: usize = 2 << 20;
pub const CACHE_LINE_BYTES: usize = 64;

/// Maps zeroed memory, and returns it with an aligned range of `length` bytes. A large range gets huge pages, which
/// speed up both filling and random access.
pub fn map_huge_pages(length: usize) -> io::Result<(MmapMut, Range<usize>)> {
    let page_size = if length > HUGE_PAGE_BYTES / 4 { HUGE_PAGE_BYTES } else { CACHE_LINE_BYTES };
    let memory = MmapMut::map_anon(length.next_multiple_of(page_size) + page_size)?;
    #[cfg(target_os = "linux")]
    drop(memory.advise(memmap2::Advice::HugePage));
    let start = memory.as_ptr().align_offset(page_size);
    Ok((memory, start..start + length))
}

/// A fixed-length array for random access.
pub enum HugePageArray<T> {
    Mapped(MmapMut, Range<usize>),
    /// For an array that is too small for huge pages, or if mapping fails.
    Allocated(Vec<T>),
}

impl<T: Pod> HugePageArray<T> {
    pub fn zeros(length: usize) -> Self {
        let byte_count = length * size_of::<T>();
        match (byte_count >= 2 * HUGE_PAGE_BYTES).then(|| map_huge_pages(byte_count)) {
            Some(Ok((memory, range))) => Self::Mapped(memory, range),
            _ => Self::Allocated(vec![T::zeroed(); length]),
        }
    }
}

impl<T: Pod> Deref for HugePageArray<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Mapped(memory, range) => bytemuck::cast_slice(&memory[range.clone()]),
            Self::Allocated(values) => values,
        }
    }
}

impl<T: Pod> DerefMut for HugePageArray<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Mapped(memory, range) => bytemuck::cast_slice_mut(&mut memory[range.clone()]),
            Self::Allocated(values) => values,
        }
    }
}

/// glibc keeps freed memory in the arena of the thread that allocated it, where other threads cannot reuse it. Call
/// this after a stage that frees hundreds of megabytes. It does nothing with other allocators.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is the signature of glibc's `malloc_trim`, which is thread-safe and accepts any `pad`.
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
