//! Near-duplicate detection for covers, remixes and copies.

use foldhash::HashMap;

use crate::ml::dense::{LANES, simd};
use crate::text::lexicon::{FIRST_WORD_ID, combine_hashes};

const SIGNATURE_LENGTH: usize = 16;
const SHINGLE_LENGTH: usize = 4;
/// Minimum number of the [`SIGNATURE_LENGTH`] hashes that near-duplicates share. Unrelated songs share far fewer.
const MIN_SHARED_HASHES: usize = 10;

/// A bottom-k MinHash signature (Broder, 1997) of a song's four-word shingles.
#[derive(Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct MinHash([u32; SIGNATURE_LENGTH]);

impl MinHash {
    /// `get_key` maps a word id to its hash key.
    pub fn new(ids: &[u32], get_key: impl Fn(usize) -> u32) -> Self {
        // The first shingles are zero-padded. Branchless filter: write every key, but advance `length` only for words.
        let (mut keys, mut length) = (vec![0; ids.len() + SHINGLE_LENGTH], SHINGLE_LENGTH - 1);
        let slots = keys.as_mut_slice();
        for &id in ids {
            slots[length] = get_key(id as usize);
            length += usize::from(id >= FIRST_WORD_ID);
        }
        Self(compute_min_shingle_hashes(&keys[..length]))
    }

    /// Returns a 32-bit hash that is equal for copies of a song and rarely collides otherwise.
    pub fn compute_fingerprint(&self) -> u32 {
        self.0[..4].iter().copied().fold(0, combine_hashes)
    }

    pub fn count_shared_hashes(&self, other: &Self) -> usize {
        self.0.iter().filter(|&&hash| hash != u32::MAX && other.0.contains(&hash)).count()
    }

    pub fn is_near_duplicate(&self, other: &Self) -> bool {
        self == other || self.count_shared_hashes(other) >= MIN_SHARED_HASHES
    }
}

simd! {
    /// Returns the smallest hashes in ascending order, padded with `u32::MAX`. One pass per hash is faster than a
    /// branching sorted insert.
    fn compute_min_shingle_hashes(keys: &[u32]) -> [u32; SIGNATURE_LENGTH] {
        // Pad to a multiple of the unrolled SIMD width to avoid a scalar remainder loop.
        let mut hashes = vec![u32::MAX; keys.len().next_multiple_of(4 * LANES)];
        for (hash, shingle) in hashes.iter_mut().zip(keys.windows(SHINGLE_LENGTH)) {
            *hash = combine_hashes(shingle[0] ^ shingle[1].rotate_left(11) ^ shingle[2].rotate_left(22), shingle[3]);
        }
        let (mut min_hashes, mut lower_bound) = ([u32::MAX; SIGNATURE_LENGTH], 0);
        for min_hash in &mut min_hashes {
            // Hashes below `lower_bound` wrap around to large offsets and are ignored.
            *min_hash = lower_bound + hashes.iter().fold(u32::MAX - lower_bound, |min_offset, hash| min_offset.min(hash.wrapping_sub(lower_bound)));
            lower_bound = min_hash.saturating_add(1);
        }
        min_hashes
    }
}

/// Disjoint sets of indices, with path halving. The root of a set is its lowest index.
#[derive(Clone)]
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    fn find_root(&mut self, mut index: usize) -> usize {
        while self.0[index] as usize != index {
            self.0[index] = self.0[self.0[index] as usize];
            index = self.0[index] as usize;
        }
        index
    }

    pub fn union(&mut self, left: usize, right: usize) {
        let (left, right) = (self.find_root(left), self.find_root(right));
        self.0[left.max(right)] = left.min(right) as u32;
    }

    pub fn into_roots(mut self) -> Vec<u32> {
        (0..self.0.len()).map(|index| self.find_root(index) as u32).collect()
    }
}

/// Groups near-duplicates by locality-sensitive hashing. A song is compared only with the first song in the bucket of
/// each hash pair, so the running time is linear. Songs with no words remain singletons.
pub fn find_near_duplicates(signatures: &[MinHash]) -> UnionFind {
    let mut sets = UnionFind((0..signatures.len() as u32).collect());
    let mut buckets = HashMap::default();
    for (song_index, signature) in signatures.iter().enumerate().filter(|(_, signature)| signature.0[0] != u32::MAX) {
        for pair in signature.0.windows(2).take(MIN_SHARED_HASHES) {
            let first_index = *buckets.entry(combine_hashes(pair[0], pair[1])).or_insert(song_index as u32) as usize;
            if first_index != song_index && signature.is_near_duplicate(&signatures[first_index]) {
                sets.union(first_index, song_index);
            }
        }
    }
    sets
}
