//! A read-only hash table from term keys to row indices, usable directly from a model file.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use wide::i32x8;

use crate::base::store::StoredArray;
use crate::ml::dense::prefetch;

/// Number of keys compared in one SIMD probe. A bucket holds about three keys.
const PROBE_WIDTH: usize = 8;

/// Sorted keys with the offset of each bucket. The row of a key is its index in sorted order.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeyTable {
    /// Padded with `PROBE_WIDTH` sentinels, so that a probe stays in bounds.
    pub(crate) keys: StoredArray<u32>,
    #[serde(rename = "starts")]
    pub(crate) bucket_offsets: StoredArray<u32>,
}

impl KeyTable {
    /// `keys` must be sorted. A duplicated key maps to its first row.
    pub fn new(mut keys: Vec<u32>) -> Self {
        let bucket_count = keys.len() / 3 + 1;
        let mut bucket_offsets = Vec::with_capacity(bucket_count);
        for (row, &key) in keys.iter().enumerate() {
            bucket_offsets.resize(get_bucket_index(key, bucket_count) + 1, row as u32);
        }
        bucket_offsets.resize(bucket_count, keys.len() as u32);
        keys.extend([u32::MAX; PROBE_WIDTH]);
        Self { keys: keys.into(), bucket_offsets: bucket_offsets.into() }
    }

    pub fn len(&self) -> usize {
        self.keys.len() - PROBE_WIDTH
    }

    /// Returns the keys in row order.
    pub fn keys(&self) -> &[u32] {
        &self.keys[..self.len()]
    }

    pub fn has_valid_shape(&self) -> bool {
        self.keys.ends_with(&[u32::MAX; PROBE_WIDTH]) && !self.bucket_offsets.is_empty()
    }

    /// Returns the row of `key`, or `len()` if it is absent.
    pub fn find_row(&self, key: u32) -> u32 {
        let start = self.bucket_offsets[get_bucket_index(key, self.bucket_offsets.len())];
        probe_key(&self.keys, (start as usize).min(self.len()), key)
    }

    /// Replaces `rows` with the result of [`Self::find_row`] for each of `query_keys`.
    #[inline(always)]
    pub fn find_rows(&self, query_keys: &[u32], rows: &mut Vec<u32>) {
        rows.clear();
        self.append_rows(rows, query_keys, |_| {});
    }

    /// Like [`Self::find_rows`], but appends to `rows`, and calls `on_row` with each row so that it can be prefetched.
    #[inline(always)]
    pub fn append_rows(&self, rows: &mut Vec<u32>, query_keys: &[u32], on_row: impl Fn(usize)) {
        let (keys, bucket_offsets, missing_row, start_index) =
            (&*self.keys, &*self.bucket_offsets, self.len(), rows.len());
        // Three passes, so that the cache misses of each overlap.
        rows.resize(start_index + query_keys.len(), 0);
        let rows = &mut rows[start_index..];
        for (row, &key) in rows.iter_mut().zip(query_keys) {
            *row = get_bucket_index(key, bucket_offsets.len()) as u32;
            prefetch(bucket_offsets, *row as usize);
        }
        for row in rows.iter_mut() {
            *row = bucket_offsets[*row as usize].min(missing_row as u32);
            prefetch(keys, *row as usize);
            prefetch(keys, *row as usize + PROBE_WIDTH - 1);
        }
        for (row, &key) in rows.iter_mut().zip(query_keys) {
            *row = probe_key(keys, *row as usize, key);
            on_row(*row as usize);
        }
    }
}

/// Searches the padded `keys` for `key`, starting at `index`, the offset of its bucket.
#[inline(always)]
fn probe_key(keys: &[u32], mut index: usize, key: u32) -> u32 {
    let missing_row = keys.len() - PROBE_WIDTH;
    while keys[index + PROBE_WIDTH - 1] < key {
        index += PROBE_WIDTH;
    }
    let candidates: &[u32; PROBE_WIDTH] = keys[index..].first_chunk().expect("the keys are padded");
    let match_mask = bytemuck::cast::<_, i32x8>(*candidates).simd_eq(i32x8::splat(key as i32)).to_bitmask();
    std::hint::select_unpredictable(match_mask != 0, index + match_mask.trailing_zeros() as usize, missing_row)
        .min(missing_row) as u32
}

#[inline(always)]
fn get_bucket_index(key: u32, bucket_count: usize) -> usize {
    ((u64::from(key) * bucket_count as u64) >> 32) as usize
}

/// Occurrence counts per key, sharded so that each shard fits in the CPU cache.
pub struct ShardedKeyCounts(Vec<HashMap<u32, u32>>);

impl Default for ShardedKeyCounts {
    fn default() -> Self {
        Self(vec![HashMap::default(); 128])
    }
}

impl ShardedKeyCounts {
    /// Counts the keys that `get_keys` returns for each of `items`. `S` is a per-thread buffer.
    pub fn add_items<T: Sync, S: Default>(
        &mut self,
        items: &[T],
        get_keys: impl for<'a> Fn(&'a mut S, &T) -> &'a [u32] + Sync,
    ) {
        let shard_count = self.0.len();
        let partition_keys = |items: &[T]| {
            let (mut buffer, mut shards) = (S::default(), vec![Vec::new(); shard_count]);
            for item in items {
                get_keys(&mut buffer, item)
                    .iter()
                    .for_each(|&key| shards[get_bucket_index(key, shard_count)].push(key));
            }
            shards
        };
        let partitions: Vec<Vec<Vec<u32>>> =
            items.par_chunks(items.len().div_ceil(4).max(64)).map(partition_keys).collect();
        self.0.par_iter_mut().enumerate().with_min_len(8).for_each(|(shard_index, counts)| {
            partitions
                .iter()
                .flat_map(|shards| &shards[shard_index])
                .for_each(|&key| *counts.entry(key).or_default() += 1);
        });
    }

    /// Returns the `(key, count)` pairs with `count >= min_count`, in arbitrary order.
    pub fn into_frequent_keys(self, min_count: u32) -> Vec<(u32, u32)> {
        self.0.into_iter().flatten().filter(|&(_, count)| count >= min_count).collect()
    }
}
