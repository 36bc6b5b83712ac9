//! Each song's topic, genre and style as one vector quantised to `i8`, with an exhaustive scan and top-k selection.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::profile::{STYLE_AXIS_COUNT, SongProfile};
use super::{profile, weights};
use crate::base::store::StoredArray;
use crate::ml::dense::{LANES, add_scaled, dot, normalise, simd};
use crate::ml::folds::sample_evenly;

/// The number of independent accumulators in the scan, which hides the latency of additions.
const ACCUMULATOR_COUNT: usize = 4;
/// The pseudo-count that shrinks the centroid towards zero. Without it, two centred songs would always have cosine -1.
const CENTROID_PRIOR_COUNT: usize = 20;
/// Hubness is measured against a sample of this many songs, so that indexing takes linear time.
const HUBNESS_SAMPLE_SIZE: usize = 512;
const HUBNESS_NEIGHBOUR_COUNT: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct DenseVectors {
    #[serde(rename = "centre")]
    centroid: ProfileCentroid,
    /// The quantisation scale of each dimension.
    #[serde(rename = "steps")]
    scales: StoredArray<f32>,
    /// Blocks of `LANES` songs, stored dimension by dimension.
    blocks: StoredArray<[i8; LANES]>,
    /// The hubness sample, in the same layout as `blocks`.
    #[serde(rename = "sample")]
    sample_blocks: StoredArray<[i8; LANES]>,
    hubness: StoredArray<f32>,
}

/// The mean of the collection. Subtracting it removes what all songs share, such as their language.
#[derive(Serialize, Deserialize)]
struct ProfileCentroid {
    style: StoredArray<f32>,
    topic: StoredArray<f32>,
}

impl ProfileCentroid {
    fn from_profiles(profiles: &[&SongProfile]) -> Self {
        Self {
            style: compute_shrunk_mean(profiles.iter().map(|profile| &profile.style[..]), STYLE_AXIS_COUNT),
            topic: compute_shrunk_mean(
                profiles.iter().map(|profile| &profile.topic[..]),
                profile::get_profile_dimensions().0,
            ),
        }
    }

    /// Returns a vector whose dot product with another song's is the weighted sum of the component similarities.
    fn embed_profile(&self, profile: &SongProfile) -> Vec<f32> {
        let mut vector = Vec::with_capacity(get_dimension_count());
        append_direction(&profile.style, &self.style, weights::STYLE, &mut vector);
        append_direction(&profile.topic, &self.topic, weights::TOPIC, &mut vector);
        vector.extend(
            profile.genre_probabilities.iter().map(|probability| (probability * weights::GENRE_OVERLAP).sqrt()),
        );
        vector.extend(profile.genre_probabilities.iter().map(|probability| probability * weights::SAME_GENRE.sqrt()));
        vector.resize(get_dimension_count(), 0.0);
        vector
    }
}

impl DenseVectors {
    pub fn new(profiles: &[&SongProfile]) -> Self {
        let (centroid, dimension_count) = (ProfileCentroid::from_profiles(profiles), get_dimension_count());
        let embeddings = profiles.par_iter().with_min_len(256).map(|profile| centroid.embed_profile(profile));
        let scales: Vec<f32> = embeddings
            .reduce(|| vec![f32::EPSILON; dimension_count], merge_max_magnitudes)
            .iter()
            .map(|max_magnitude| max_magnitude / f32::from(i8::MAX))
            .collect();
        let sample: Vec<&SongProfile> =
            sample_evenly(profiles.len(), HUBNESS_SAMPLE_SIZE).map(|song_index| profiles[song_index]).collect();
        let (blocks, sample) =
            (quantise_profiles(profiles, &centroid, &scales), quantise_profiles(&sample, &centroid, &scales));
        let mut vectors =
            Self { centroid, scales: scales.into(), blocks, sample_blocks: sample, hubness: StoredArray::default() };
        let measure_hubness = |profile: &&SongProfile| {
            vectors.compute_hubness(&vectors.apply_scales(vectors.centroid.embed_profile(profile)), profiles.len())
        };
        vectors.hubness = profiles.par_iter().with_min_len(256).map(measure_hubness).collect::<Vec<_>>().into();
        vectors
    }

    pub fn has_valid_shape(&self, song_count: usize) -> bool {
        self.scales.len() == get_dimension_count()
            && self.hubness.len() == song_count
            && self.centroid.style.len() == STYLE_AXIS_COUNT
            && self.centroid.topic.len() == profile::get_profile_dimensions().0
            && self.blocks.len() == song_count.div_ceil(LANES) * get_dimension_count()
    }

    /// Adds to `scores` each song's dot product with `query`, plus the query's hubness minus the song's. Returns the
    /// query's dot product with itself.
    pub fn add_scores(&self, query: &SongProfile, scores: &mut Vec<f32>) -> f32 {
        let vector = self.centroid.embed_profile(query);
        let self_score = dot(&vector, &vector);
        let vector = self.apply_scales(vector);
        let query_hubness = self.compute_hubness(&vector, scores.len());
        scores.iter_mut().zip(&*self.hubness).for_each(|(score, hubness)| *score += query_hubness - hubness);
        add_dot_products(&self.blocks, &vector, scores);
        self_score
    }

    fn apply_scales(&self, mut vector: Vec<f32>) -> Vec<f32> {
        vector.iter_mut().zip(&*self.scales).for_each(|(value, scale)| *value *= scale);
        vector
    }

    /// Computes hubness from the mean dot product with the nearest sample songs, as in cross-domain similarity local
    /// scaling (CSLS). The nearest one is skipped, because it may be the song itself.
    fn compute_hubness(&self, vector: &[f32], song_count: usize) -> f32 {
        let mut products = vec![0.0; song_count.min(HUBNESS_SAMPLE_SIZE)];
        add_dot_products(&self.sample_blocks, vector, &mut products);
        let nearest = select_top_k(&products, 1 + HUBNESS_NEIGHBOUR_COUNT, |_| true);
        weights::HUBNESS * nearest.iter().skip(1).map(|(_, product)| product).sum::<f32>()
            / HUBNESS_NEIGHBOUR_COUNT as f32
    }
}

fn quantise_profiles(
    profiles: &[&SongProfile],
    centroid: &ProfileCentroid,
    scales: &[f32],
) -> StoredArray<[i8; LANES]> {
    let mut blocks = vec![[0; LANES]; profiles.len().div_ceil(LANES) * scales.len()];
    blocks.par_chunks_mut(scales.len()).zip(profiles.par_chunks(LANES)).for_each(|(block, profiles)| {
        for (lane, profile) in profiles.iter().enumerate() {
            for ((bytes, value), scale) in block.iter_mut().zip(centroid.embed_profile(profile)).zip(scales) {
                bytes[lane] = (value / scale + 0.5_f32.copysign(value)) as i8;
            }
        }
    });
    blocks.into()
}

fn add_dot_products(blocks: &[[i8; LANES]], vector: &[f32], scores: &mut Vec<f32>) {
    let song_count = scores.len();
    scores.resize(song_count.next_multiple_of(LANES), 0.0);
    scan_blocks(blocks.as_chunks().0, vector.as_chunks().0, scores.as_chunks_mut().0);
    scores.truncate(song_count);
}

simd! {
    fn scan_blocks(blocks: &[[[i8; LANES]; ACCUMULATOR_COUNT]], query: &[[f32; ACCUMULATOR_COUNT]], scores: &mut [[f32; LANES]]) {
        for (block, scores) in blocks.chunks_exact(query.len()).zip(scores) {
            let mut sums = [[0.0; LANES]; ACCUMULATOR_COUNT];
            for (bytes, values) in block.iter().zip(query) {
                for accumulator in 0..ACCUMULATOR_COUNT {
                    sums[accumulator] = multiply_add(sums[accumulator], values[accumulator], &bytes[accumulator]);
                }
            }
            *scores = std::array::from_fn(|lane| scores[lane] + ((sums[0][lane] + sums[1][lane]) + (sums[2][lane] + sums[3][lane])));
        }
    }
}

#[inline(always)]
fn multiply_add(sums: [f32; LANES], factor: f32, bytes: &[i8; LANES]) -> [f32; LANES] {
    std::array::from_fn(|lane| sums[lane] + factor * f32::from(bytes[lane]))
}

fn get_dimension_count() -> usize {
    let (topic_dimensions, genre_count) = profile::get_profile_dimensions();
    (STYLE_AXIS_COUNT + topic_dimensions + 2 * genre_count).next_multiple_of(ACCUMULATOR_COUNT)
}

/// Empty slices in `parts` are skipped.
fn compute_shrunk_mean<'a>(parts: impl Iterator<Item = &'a [f32]>, dimension_count: usize) -> StoredArray<f32> {
    let (mut sums, mut count) = (vec![0.0; dimension_count], CENTROID_PRIOR_COUNT);
    for part in parts.filter(|part| !part.is_empty()) {
        add_scaled(&mut sums, 1.0, part);
        count += 1;
    }
    sums.iter().map(|sum| sum / count as f32).collect()
}

/// Appends `part - centroid` to `vector`, scaled to squared norm `weight`.
fn append_direction(part: &[f32], centroid: &[f32], weight: f32, vector: &mut Vec<f32>) {
    let start = vector.len();
    vector.extend(part.iter().zip(centroid).map(|(value, mean)| value - mean));
    normalise(&mut vector[start..]);
    vector[start..].iter_mut().for_each(|value| *value *= weight.sqrt());
}

fn merge_max_magnitudes(mut left: Vec<f32>, right: Vec<f32>) -> Vec<f32> {
    left.iter_mut().zip(right).for_each(|(left, right)| *left = left.abs().max(right.abs()));
    left
}

/// Returns the index and score of the `max_count` highest `scores` that pass `is_eligible`. Ties go to the lower index.
pub fn select_top_k(scores: &[f32], max_count: usize, is_eligible: impl Fn(usize) -> bool) -> Vec<(usize, f32)> {
    let compare_descending =
        |left: &(usize, f32), right: &(usize, f32)| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0));
    let (mut candidates, mut threshold) = (Vec::new(), f32::NEG_INFINITY);
    for (block_index, scores) in scores.chunks(LANES).enumerate() {
        if !scores.iter().fold(false, |any, &score| any | (score > threshold)) {
            continue;
        }
        let indexed_scores = (block_index * LANES..).zip(scores.iter().copied());
        candidates.extend(indexed_scores.filter(|&(index, score)| score > threshold && is_eligible(index)));
        if candidates.len() / 2 > max_count {
            threshold = candidates.select_nth_unstable_by(max_count, compare_descending).1.1;
            candidates.truncate(max_count);
        }
    }
    candidates.sort_unstable_by(compare_descending);
    candidates.truncate(max_count);
    candidates
}
