//! Frequent-word subsampling and negative sampling for word2vec.

use fastrand::Rng;

/// Converts `probability` to a threshold for a uniform random `u32`.
fn to_u32_threshold(probability: f64) -> u32 {
    (probability * f64::from(u32::MAX)) as u32
}

/// Randomly discards occurrences of words whose relative frequency exceeds `sample`.
pub struct Subsampler(Vec<u32>);

impl Subsampler {
    pub fn new(counts: &[u64], sample: f64) -> Self {
        let threshold_count = sample * counts.iter().sum::<u64>() as f64;
        let compute_keep_threshold = |&count: &u64| {
            let ratio = threshold_count / count as f64;
            to_u32_threshold(if sample > 0.0 { ratio.sqrt() + ratio } else { 1.0 })
        };
        Self(counts.iter().map(compute_keep_threshold).collect())
    }

    #[inline(always)]
    pub fn should_keep(&self, word: u32, rng: &mut Rng) -> bool {
        rng.u32(..) <= self.0[word as usize]
    }
}

/// Samples words in proportion to count^0.75, in constant time, with Walker's alias method.
pub struct NegativeSampler(Vec<AliasEntry>);

struct AliasEntry {
    keep_threshold: u32,
    alias: u32,
}

impl NegativeSampler {
    pub fn new(counts: &[u64]) -> Self {
        // `sqrt` is correctly rounded on every platform; `powf` is not.
        let mut weights: Vec<f64> = counts.iter().map(|&count| (count as f64 * (count as f64).sqrt()).sqrt()).collect();
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        weights.iter_mut().for_each(|weight| *weight /= mean);
        let mut entries: Vec<AliasEntry> =
            (0..counts.len() as u32).map(|alias| AliasEntry { keep_threshold: u32::MAX, alias }).collect();
        let (mut underfull, mut overfull): (Vec<usize>, Vec<usize>) =
            (0..counts.len()).partition(|&word| weights[word] < 1.0);
        while let (Some(word), Some(&donor)) = (underfull.pop(), overfull.last()) {
            entries[word] = AliasEntry { keep_threshold: to_u32_threshold(weights[word]), alias: donor as u32 };
            weights[donor] -= 1.0 - weights[word];
            if weights[donor] < 1.0 {
                underfull.extend(overfull.pop());
            }
        }
        Self(entries)
    }

    #[inline(always)]
    pub fn sample_word(&self, rng: &mut Rng) -> u32 {
        let bits = rng.u64(..);
        let word = (((bits >> 32) * self.0.len() as u64) >> 32) as u32;
        let entry = &self.0[word as usize];
        std::hint::select_unpredictable(bits as u32 <= entry.keep_threshold, word, entry.alias)
    }
}
