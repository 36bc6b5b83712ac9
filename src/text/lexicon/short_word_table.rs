//! An open-addressing hash table from short words to ids, with 4 entries per cache line and allocation-free lookup.
//!
//! A general hash map incurs two cache misses per word. This table computes the slot in advance, so that the words of a
//! song can be prefetched, and it copies the frequent words to a small direct-mapped cache.

use std::hash::BuildHasher;

use crate::ml::dense::prefetch;
use crate::text::bitmask::load_padded;

/// Number of bytes loaded to pack a word, regardless of its length.
pub const PACK_WINDOW_BYTES: usize = 16;
/// The result of a cache miss.
pub const MISSING_ID: u32 = u32::MAX - 1;
/// The cache takes 256 KiB, so it stays in the CPU cache and the TLB.
const MAX_CACHE_SLOT_COUNT: usize = 1 << 14;
const INITIAL_SLOT_COUNT: usize = 512;
const EMPTY_SLOT: (PackedWord, u32) = (PackedWord::TOO_LONG, MISSING_ID);

/// A word of up to 12 bytes, zero-padded, with lowercase ASCII letters.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, packed(4))]
pub struct PackedWord(u64, u32);

impl PackedWord {
    /// Sentinel for any word longer than 12 bytes.
    pub const TOO_LONG: Self = Self(0, 0);

    /// `word` must be lowercase.
    pub fn from_bytes(word: &[u8]) -> Self {
        Self::from_window(&load_padded(word, 0), word.len())
    }

    /// Packs the first `length` bytes of `window`.
    #[inline(always)]
    pub fn from_window(window: &[u8; PACK_WINDOW_BYTES], length: usize) -> Self {
        const MASKS: [u128; 14] = {
            let (mut masks, mut length) = ([0; 14], 0);
            while length <= 12 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let bytes = u128::from_le_bytes(*window) & MASKS[length.min(13)];
        Self(bytes as u64, (bytes >> 64) as u32)
    }

    /// A collision only costs a cache miss, so this hash needs no random seed.
    #[inline(always)]
    fn compute_cache_hash(self) -> usize {
        ((self.0 ^ u64::from(self.1)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MAX_CACHE_SLOT_COUNT.ilog2()))
            as usize
    }
}

pub struct ShortWordTable {
    /// The length is a power of two and the load factor at most 0.5. Empty slots contain `TOO_LONG`.
    slots: Vec<(PackedWord, u32)>,
    /// For each slot, the word with the lowest id that maps to it. Words that occur early are usually frequent.
    cache: Vec<(PackedWord, u32)>,
    entry_count: usize,
    /// Random, to prevent hash flooding.
    seeds: [u64; 2],
}

impl Default for ShortWordTable {
    fn default() -> Self {
        let hasher = foldhash::fast::RandomState::default();
        let slots = vec![EMPTY_SLOT; INITIAL_SLOT_COUNT];
        Self { cache: slots.clone(), slots, entry_count: 0, seeds: [hasher.hash_one(0), hasher.hash_one(1)] }
    }
}

impl ShortWordTable {
    pub fn len(&self) -> usize {
        self.entry_count
    }

    #[inline(always)]
    pub fn compute_hash(&self, PackedWord(low, high): PackedWord) -> u32 {
        let product = u128::from(low ^ self.seeds[0]) * u128::from(u64::from(high) ^ self.seeds[1]);
        ((product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    #[inline(always)]
    pub fn prefetch_slot(&self, hash: u32) {
        prefetch(&self.slots, hash as usize & (self.slots.len() - 1));
    }

    /// Returns a branchless function that gives the id of a cached word, or else [`MISSING_ID`].
    #[inline(always)]
    pub fn make_frequent_word_finder(&self) -> impl Fn(PackedWord) -> u32 {
        let cache = self.cache.as_slice();
        assert!(!cache.is_empty());
        #[inline(always)]
        move |word| {
            let (cached_word, id) = cache[word.compute_cache_hash() & (cache.len() - 1)];
            let difference = cached_word.0 ^ word.0 | u64::from(cached_word.1 ^ word.1);
            std::hint::select_unpredictable(difference == 0, id, MISSING_ID)
        }
    }

    #[inline(always)]
    pub fn get(&self, packed_word: PackedWord, hash: u32) -> Option<u32> {
        let (stored_word, id) = self.slots[self.find_slot(packed_word, hash)];
        (stored_word != PackedWord::TOO_LONG).then_some(id)
    }

    /// Does nothing for `TOO_LONG`.
    pub fn insert(&mut self, packed_word: PackedWord, id: u32) {
        if packed_word == PackedWord::TOO_LONG {
            return;
        }
        if self.entry_count * 2 >= self.slots.len() {
            let new_slots = vec![EMPTY_SLOT; self.slots.len() * 2];
            (self.cache, self.entry_count) = (vec![EMPTY_SLOT; new_slots.len().min(MAX_CACHE_SLOT_COUNT)], 0);
            for (packed_word, id) in std::mem::replace(&mut self.slots, new_slots) {
                self.insert(packed_word, id);
            }
        }
        let cache_slot = packed_word.compute_cache_hash() & (self.cache.len() - 1);
        if id < self.cache[cache_slot].1 {
            self.cache[cache_slot] = (packed_word, id);
        }
        let slot = self.find_slot(packed_word, self.compute_hash(packed_word));
        self.entry_count += usize::from(self.slots[slot].0 != packed_word);
        self.slots[slot] = (packed_word, id);
    }

    /// Returns the index of the slot that contains `packed_word`, or of the first empty slot, by linear probing.
    #[inline(always)]
    fn find_slot(&self, packed_word: PackedWord, hash: u32) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot].0 != packed_word && self.slots[slot].0 != PackedWord::TOO_LONG {
            slot = (slot + 1) & mask;
        }
        slot
    }
}
