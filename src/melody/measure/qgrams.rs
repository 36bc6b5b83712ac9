//! Counts of pitch class q-grams, and their dot products with one tune per SIMD lane.

use foldhash::HashMap;

use super::lanes::LANE_COUNT;
use crate::ml::label_encoding::encode_labels;

pub struct QgramCounts {
    /// The id and count of each distinct q-gram.
    counts: Vec<(usize, u32)>,
    /// The sum of the squared counts.
    pub squared_norm: f64,
}

/// Counts the q-grams of length `q` in each melody, capping each count at `max_count`.
pub fn count_qgrams(melodies: &[Vec<u8>], q: usize, max_count: u32) -> Vec<QgramCounts> {
    let (mut all_ids, _) = encode_labels(melodies.iter().flat_map(|melody| melody.windows(q)));
    let mut start = 0;
    let count_melody = |melody: &Vec<u8>| {
        let ids = &mut all_ids[start..][..melody.windows(q).len()];
        start += ids.len();
        ids.sort_unstable();
        let counts: Vec<_> = ids.chunk_by(usize::eq).map(|run| (run[0], max_count.min(run.len() as u32))).collect();
        QgramCounts { squared_norm: counts.iter().map(|&(_, count)| f64::from(count * count)).sum(), counts }
    };
    melodies.iter().map(count_melody).collect()
}

/// Maps each q-gram id to its count in each SIMD lane.
pub struct QgramBlock(HashMap<usize, [u32; LANE_COUNT]>);

impl QgramBlock {
    pub fn new(members: &[&QgramCounts]) -> Self {
        let mut lane_counts = HashMap::<usize, [u32; LANE_COUNT]>::default();
        for (lane, qgrams) in members.iter().enumerate() {
            qgrams.counts.iter().for_each(|&(qgram_id, count)| lane_counts.entry(qgram_id).or_default()[lane] = count);
        }
        Self(lane_counts)
    }

    pub fn compute_dot_products(&self, target: &QgramCounts) -> [u32; LANE_COUNT] {
        let mut dot_products = [0_u32; LANE_COUNT];
        for (lane_counts, count) in
            target.counts.iter().filter_map(|(qgram_id, count)| Some((self.0.get(qgram_id)?, *count)))
        {
            dot_products =
                std::array::from_fn(|lane| dot_products[lane].wrapping_add(lane_counts[lane].wrapping_mul(count)));
        }
        dot_products
    }
}
