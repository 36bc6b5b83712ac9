//! Finds the first occurrence of each hash in a list.

use foldhash::HashSet;

/// A list up to this length gets eight slots per key, and a longer one gets two.
const MAX_SPARSE_KEY_COUNT: usize = 8192;

/// Reusable buffers. Unlike a hash set, the slots need no clearing, and no loop reads what it has just written.
#[derive(Default)]
pub struct Deduplicator {
    /// The index of the first key that maps to each slot.
    first_indices: Vec<u32>,
    /// The keys whose slot belongs to another key.
    collided_keys: HashSet<u32>,
}

impl Deduplicator {
    /// Calls `visit` with the index of each of `keys`, and whether it is the first occurrence of that key.
    #[inline(always)]
    pub fn visit_keys(&mut self, keys: &[u32], mut visit: impl FnMut(usize, bool)) {
        let slot_count = (keys.len() * if keys.len() < MAX_SPARSE_KEY_COUNT { 8 } else { 2 }).next_power_of_two();
        self.first_indices.resize(self.first_indices.len().max(slot_count), 0);
        self.collided_keys.clear();
        let (first_indices, mask) = (&mut self.first_indices[..slot_count], slot_count - 1);
        assert!(mask < first_indices.len());
        for (index, &key) in keys.iter().enumerate().rev() {
            first_indices[key as usize & mask] = index as u32;
        }
        for (index, &key) in keys.iter().enumerate() {
            let first_index = first_indices[key as usize & mask] as usize;
            if keys[first_index] == key {
                visit(index, first_index == index);
            } else {
                std::hint::cold_path();
                visit(index, self.collided_keys.insert(key));
            }
        }
    }

    /// Appends the first occurrence of each of `keys` to `output`, except `excluded_key`.
    #[inline(always)]
    pub fn append_distinct_keys(&mut self, keys: &[u32], excluded_key: u32, output: &mut Vec<u32>) {
        let mut length = output.len();
        output.resize(length + keys.len(), 0);
        let slots = output.as_mut_slice();
        self.visit_keys(keys, |index, is_first| {
            slots[length] = keys[index];
            length += usize::from(is_first & (keys[index] != excluded_key));
        });
        output.truncate(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_keys_match_a_hash_set() {
        let (mut rng, mut deduplicator) = (fastrand::Rng::with_seed(1), Deduplicator::default());
        for key_count in [0, 1, 300, 20_000, 7] {
            // The shift makes many keys share a slot.
            let keys: Vec<u32> = (0..key_count).map(|_| rng.u32(..500) << rng.u32(..20)).collect();
            let (mut seen_keys, mut actual) = (std::collections::HashSet::from([0]), Vec::new());
            deduplicator.append_distinct_keys(&keys, 0, &mut actual);
            assert_eq!(actual, Vec::from_iter(keys.iter().copied().filter(|&key| seen_keys.insert(key))));
        }
    }
}
