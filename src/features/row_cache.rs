//! Caches the model row indices of each word, by word id.
//!
//! Hash table lookups are random accesses, whereas frequent words have low ids, so their entries stay in the CPU cache.

use super::key_table::KeyTable;
use super::terms::SongTerms;
use crate::ml::dense::prefetch;

/// The kinds of row that a word maps to.
#[derive(Clone, Copy)]
pub enum RowKind {
    Word,
    Stem,
    Vector,
}

/// A `(key, row)` pair per [`RowKind`]. The key detects a word id that was reassigned; 0 marks an empty slot.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct RowCacheEntry([(u32, u32); 3]);

/// A per-thread cache, valid for one table per [`RowKind`].
#[derive(Default)]
pub struct RowCache {
    entries: Vec<RowCacheEntry>,
    /// The index and word id of each cache miss.
    misses: Vec<(usize, usize)>,
    missed_keys: Vec<u32>,
    missed_rows: Vec<u32>,
}

impl RowCache {
    /// Prefetches the cache entries of the words in `terms`.
    pub fn prefetch_rows(&self, terms: &SongTerms) {
        terms.iter_word_ids().for_each(|id| prefetch(&self.entries, id as usize));
    }

    /// Appends the result of [`KeyTable::find_row`] for each of `keys` to `rows`. `word_ids` holds the word id of each
    /// key.
    #[inline(always)]
    pub fn append_rows(
        &mut self,
        rows: &mut Vec<u32>,
        kind: RowKind,
        table: &KeyTable,
        word_ids: impl Iterator<Item = u32>,
        keys: &[u32],
    ) {
        let (start_index, entries) = (rows.len(), self.entries.as_slice());
        rows.resize(start_index + keys.len(), 0);
        for (index, ((id, &key), row)) in word_ids.zip(keys).zip(&mut rows[start_index..]).enumerate() {
            match entries.get(id as usize).map(|entry| entry.0[kind as usize]) {
                Some((cached_key, cached_row)) if cached_key == key => *row = cached_row,
                _ => self.misses.push((index, id as usize)),
            }
        }
        if !self.misses.is_empty() {
            self.resolve_misses(&mut rows[start_index..], kind, table, keys);
        }
    }

    fn resolve_misses(&mut self, rows: &mut [u32], kind: RowKind, table: &KeyTable, keys: &[u32]) {
        self.missed_keys.clear();
        self.missed_keys.extend(self.misses.iter().map(|&(index, _)| keys[index]));
        table.find_rows(&self.missed_keys, &mut self.missed_rows);
        for ((index, id), &row) in self.misses.drain(..).zip(&self.missed_rows) {
            self.entries.resize(self.entries.len().max(id + 1), RowCacheEntry::default());
            self.entries[id].0[kind as usize] = (keys[index], row);
            rows[index] = row;
        }
    }
}
