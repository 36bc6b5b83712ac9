//! Arrays that either own their elements or are a zero-copy view of a stored file.
//!
//! The JSON metadata represents an array as a byte range. Serde cannot pass context to nested values, so the buffer
//! being written or read is held in a thread-local for the duration of the call.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::io;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::memory::map_huge_pages;

/// Alignment of each stored array, in bytes: one cache line.
pub const ALIGNMENT: usize = 64;

thread_local! {
    static WRITE_BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static READ_BUFFER: RefCell<Option<BackingBuffer>> = const { RefCell::new(None) };
}

/// Runs `serialize`, appending the contents of each serialised array to `bytes`.
pub fn with_write_buffer<T>(bytes: Vec<u8>, serialize: impl FnOnce() -> T) -> (T, Vec<u8>) {
    WRITE_BUFFER.set(bytes);
    (serialize(), WRITE_BUFFER.take())
}

/// Runs `deserialize`, resolving the byte range of each deserialised array against `backing`.
pub fn with_read_buffer<T>(backing: BackingBuffer, deserialize: impl FnOnce() -> T) -> T {
    READ_BUFFER.set(Some(backing));
    let value = deserialize();
    READ_BUFFER.set(None);
    value
}

/// Gives the bytes from `include_bytes!` the alignment of a mapped file.
#[repr(C, align(64))]
pub struct EmbeddedFile<Bytes: ?Sized>(pub Bytes);

/// An optional copy of an [`EmbeddedFile`], which its arrays use once it exists. The executable is mapped in small
/// pages, so random access to the copy causes far fewer TLB misses.
#[derive(Default)]
pub struct HugePageCopy(OnceLock<Option<BackingBuffer>>);

#[derive(Clone)]
pub enum BackingBuffer {
    /// A byte range of a file mapping or an anonymous mapping.
    Mapped(Arc<memmap2::Mmap>, Range<usize>),
    Embedded(&'static EmbeddedFile<[u8]>, Arc<HugePageCopy>),
}

impl BackingBuffer {
    /// Allocates `length` aligned bytes and initialises them with `fill`.
    pub fn allocate_with(length: usize, fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> io::Result<Self> {
        let (mut memory, range) = map_huge_pages(length)?;
        fill(&mut memory[range.clone()])?;
        Ok(Self::Mapped(Arc::new(memory.make_read_only()?), range))
    }

    /// Fills the [`HugePageCopy`] of an embedded file, unless memory is short.
    fn copy_to_huge_pages(&self) {
        if let Self::Embedded(file, copy) = self {
            copy.0.get_or_init(|| Self::from_bytes(&file.0).ok());
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        Self::allocate_with(bytes.len(), |buffer| {
            buffer.copy_from_slice(bytes);
            Ok(())
        })
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(map, range) => &map[range.clone()],
            Self::Embedded(file, copy) => match copy.0.get() {
                Some(Some(Self::Mapped(map, range))) => &map[range.clone()],
                _ => &file.0,
            },
        }
    }
}

/// Dereferences to a slice. Dereference it once, outside any hot loop.
#[derive(Clone)]
pub struct StoredArray<T>(ArrayStorage<T>);

#[derive(Clone)]
enum ArrayStorage<T> {
    Owned(Vec<T>),
    Shared(BackingBuffer, Range<usize>),
}

impl<T: Pod> Deref for StoredArray<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            ArrayStorage::Owned(values) => values,
            ArrayStorage::Shared(backing, range) => bytemuck::cast_slice(&backing.as_bytes()[range.clone()]),
        }
    }
}

impl<T> StoredArray<T> {
    /// Speeds up random access to all arrays of an embedded file. It takes a few milliseconds, once per process.
    pub fn copy_file_to_huge_pages(&self) {
        if let ArrayStorage::Shared(backing, _) = &self.0 {
            backing.copy_to_huge_pages();
        }
    }
}

impl<T> Default for StoredArray<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for StoredArray<T> {
    fn from(values: Vec<T>) -> Self {
        Self(ArrayStorage::Owned(values))
    }
}

impl<T> FromIterator<T> for StoredArray<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: Pod> Serialize for StoredArray<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let range = WRITE_BUFFER.with_borrow_mut(|bytes| {
            let start = bytes.len().next_multiple_of(ALIGNMENT);
            bytes.resize(start, 0);
            bytes.extend_from_slice(bytemuck::cast_slice(self));
            (start, bytes.len())
        });
        range.serialize(serializer)
    }
}

impl<'de, T: Pod> Deserialize<'de> for StoredArray<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (start, end) = Deserialize::deserialize(deserializer)?;
        let is_valid_range = |backing: &BackingBuffer| {
            backing.as_bytes().get(start..end).is_some_and(|bytes| bytemuck::try_cast_slice::<u8, T>(bytes).is_ok())
        };
        let backing = READ_BUFFER.with_borrow(Clone::clone).filter(is_valid_range);
        backing
            .map(|backing| Self(ArrayStorage::Shared(backing, start..end)))
            .ok_or_else(|| D::Error::custom(format!("array byte range {start}..{end} is out of bounds or misaligned")))
    }
}

/// A list of strings stored as concatenated bytes and end offsets, so that loading needs no parsing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StringArray {
    text: StoredArray<u8>,
    #[serde(rename = "ends")]
    end_offsets: StoredArray<u32>,
}

impl StringArray {
    pub fn len(&self) -> usize {
        self.end_offsets.len()
    }

    /// Returns an empty string if `index` is out of bounds.
    pub fn get(&self, index: usize) -> &str {
        let get_end_offset = |index: usize| self.end_offsets.get(index).map_or(0, |&end| end as usize);
        let bytes = self.text.get(index.checked_sub(1).map_or(0, get_end_offset)..get_end_offset(index));
        bytes.and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    /// Returns the index of `target`. The list must be sorted.
    pub fn binary_search(&self, target: &str) -> Option<usize> {
        let (text, end_offsets) = (&*self.text, &*self.end_offsets);
        let (mut low, mut high) = (0, end_offsets.len());
        while low < high {
            let middle = low.midpoint(high);
            let start = middle.checked_sub(1).map_or(0, |previous_index| end_offsets[previous_index]);
            match text.get(start as usize..end_offsets[middle] as usize)?.iter().cmp(target.as_bytes()) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl<S: AsRef<str>> FromIterator<S> for StringArray {
    fn from_iter<I: IntoIterator<Item = S>>(strings: I) -> Self {
        let mut text = Vec::new();
        let mut append = |string: S| {
            text.extend_from_slice(string.as_ref().as_bytes());
            text.len() as u32
        };
        let end_offsets = strings.into_iter().map(&mut append).collect();
        Self { text: text.into(), end_offsets }
    }
}
