//! Exact nearest-neighbour search over low-dimensional dense vectors.

use serde::{Deserialize, Serialize};
use wide::f32x4;

use super::neighbour_metadata::NeighbourMetadata;
use super::neighbours::{NearestNeighbour, TopKCollector};
use super::topic_projection::{TOPIC_DIMENSION, TopicCoordinates};
use crate::base::store::StoredArray;
use crate::ml::dense::{LANES, Lanes, argmax, mul_add_lanes, normalise, prefetch, simd, softmax};

/// Topic coordinates are quantised to `i8` with this step, so that the whole index fits in the CPU cache.
pub const TOPIC_QUANTISATION_STEP: f32 = 1.0 / 128.0;
/// In blocks. With many genres, consecutive blocks are too far apart for the hardware prefetcher.
const PREFETCH_DISTANCE: usize = 8;

/// A song's coordinates in the search space.
#[derive(Clone, Default)]
pub struct QueryPoint {
    /// One non-negative coordinate per genre, with unit L2 norm.
    pub genre_coordinates: Vec<f32>,
    pub topic_coordinates: TopicCoordinates,
}

impl QueryPoint {
    /// Sets the genre coordinates to the L2-normalised softmax of `log_odds`.
    pub fn set_genre_coordinates(&mut self, log_odds: &[f32], sharpness: f32) {
        self.genre_coordinates.clear();
        self.genre_coordinates.extend(log_odds.iter().map(|value| value * sharpness));
        softmax(&mut self.genre_coordinates);
        normalise(&mut self.genre_coordinates);
    }
}

/// Points are stored in coordinate-major blocks of [`LANES`], so that a block's distances are computed with SIMD.
#[derive(Clone, Serialize, Deserialize)]
pub struct DenseNeighbourIndex {
    #[serde(rename = "roster")]
    pub metadata: NeighbourMetadata,
    #[serde(rename = "genres")]
    pub(crate) genre_coordinates: StoredArray<Lanes>,
    /// Empty if the model has no topic projection.
    #[serde(rename = "content")]
    pub(crate) topic_coordinates: StoredArray<[i8; LANES]>,
    /// For each genre, the minimum of that genre's coordinate over its own points.
    #[serde(rename = "floors")]
    pub(crate) min_own_coordinates: StoredArray<f32>,
}

impl DenseNeighbourIndex {
    /// `points` are in the order of `metadata`. Search is fastest if each genre's points are sorted by descending
    /// coordinate on its axis.
    pub fn new(metadata: NeighbourMetadata, points: &[QueryPoint]) -> Self {
        let min_own_coordinate = |genre: usize| {
            metadata
                .get_song_range(genre)
                .map(|song_index| points[song_index].genre_coordinates[genre])
                .fold(1.0, f32::min)
        };
        let quantise = |lanes: Lanes| lanes.map(|value| (value / TOPIC_QUANTISATION_STEP).round() as i8);
        Self {
            genre_coordinates: pack_blocks(points, metadata.get_genre_count(), |point| &point.genre_coordinates).into(),
            topic_coordinates: pack_blocks(points, TOPIC_DIMENSION, |point| &point.topic_coordinates)
                .into_iter()
                .map(quantise)
                .collect(),
            min_own_coordinates: (0..metadata.get_genre_count()).map(min_own_coordinate).collect(),
            metadata,
        }
    }

    pub fn has_valid_shape(&self, genre_count: usize) -> bool {
        let block_count = self.metadata.len().div_ceil(LANES);
        self.metadata.has_valid_shape(genre_count)
            && self.genre_coordinates.len() == block_count * genre_count
            && [0, block_count * TOPIC_DIMENSION].contains(&self.topic_coordinates.len())
            && self.min_own_coordinates.len() == genre_count
    }

    /// Writes the `k` nearest songs that satisfy `is_allowed`, if given, to `neighbours` in ascending order of
    /// distance.
    pub fn search_neighbours(
        &self,
        query: &QueryPoint,
        word_count: f64,
        k: usize,
        is_allowed: Option<&dyn Fn(usize) -> bool>,
        neighbours: &mut Vec<NearestNeighbour>,
    ) {
        scan_blocks(self, query, word_count, is_allowed, &mut TopKCollector::new(k, neighbours));
    }
}

fn pack_blocks(points: &[QueryPoint], width: usize, get_coordinates: impl Fn(&QueryPoint) -> &[f32]) -> Vec<Lanes> {
    let mut blocks = vec![[0.0; LANES]; points.len().div_ceil(LANES) * width];
    for (song_index, point) in points.iter().enumerate() {
        for (axis, &value) in get_coordinates(point).iter().enumerate() {
            blocks[song_index / LANES * width + axis][song_index % LANES] = value;
        }
    }
    blocks
}

/// Returns the squared distance from `query` to each point of `block`. Two accumulators halve the dependency chain.
#[inline(always)]
fn compute_squared_distances<T: Copy + Into<f32>>(block: &[[T; LANES]], query: &[f32]) -> Lanes {
    let add_square = |sums: Lanes, coordinates: &[T; LANES], query_value: f32| -> Lanes {
        let differences: Lanes = std::array::from_fn(|lane| coordinates[lane].into() - query_value);
        std::array::from_fn(|lane| sums[lane] + differences[lane] * differences[lane])
    };
    let (mut even, mut odd) = ([0.0; LANES], [0.0; LANES]);
    let ((block_pairs, block_remainder), (query_pairs, query_remainder)) =
        (block.as_chunks::<2>(), query.as_chunks::<2>());
    for (coordinates, query_value) in block_pairs.iter().zip(query_pairs) {
        (even, odd) =
            (add_square(even, &coordinates[0], query_value[0]), add_square(odd, &coordinates[1], query_value[1]));
    }
    for (coordinates, &query_value) in block_remainder.iter().zip(query_remainder) {
        even = add_square(even, coordinates, query_value);
    }
    std::array::from_fn(|lane| even[lane] + odd[lane])
}

#[inline(always)]
fn compute_topic_distances(block: Option<&[[i8; LANES]]>, scaled_topics: &TopicCoordinates) -> Lanes {
    let Some(block) = block else { return [0.0; LANES] };
    let squared_distances = compute_squared_distances(block, scaled_topics);
    std::array::from_fn(|lane| squared_distances[lane] * (TOPIC_QUANTISATION_STEP * TOPIC_QUANTISATION_STEP))
}

/// Returns a lower bound on the squared distance between two unit vectors whose coordinates on `N` distinct axes are
/// `point` and `query`. It applies the Cauchy-Schwarz inequality to the remaining axes.
#[inline(always)]
fn compute_distance_lower_bound<const N: usize>(point: [f32; N], query: [f32; N]) -> f32 {
    // The epsilons keep the bound conservative under rounding.
    let (mut product, mut point_remainder, mut query_remainder) = (0.0, 1.0 + 1e-5_f32, 1.0 + 1e-5_f32);
    for axis in 0..N {
        product += point[axis] * query[axis];
        point_remainder -= point[axis] * point[axis];
        query_remainder -= query[axis] * query[axis];
    }
    2.0 - 2.0 * (product + (point_remainder * query_remainder).sqrt()) - 1e-4
}

/// Applies [`compute_distance_lower_bound`] to each point of a block, given its coordinates on `N` axes.
#[inline(always)]
fn compute_block_lower_bounds<const N: usize>(axes: [&Lanes; N], query: [f32; N]) -> Lanes {
    let mut lower_bounds = [0.0; LANES];
    for (lane, lower_bound) in lower_bounds.iter_mut().enumerate() {
        *lower_bound = compute_distance_lower_bound(std::array::from_fn(|axis| axes[axis][lane]), query);
    }
    lower_bounds
}

/// Returns a bitmask of the lanes whose squared distance is at most `squared_radius`.
#[inline(always)]
fn get_in_radius_mask(squared_distances: Lanes, squared_radius: f32) -> u32 {
    let quarters: [f32x4; 4] = bytemuck::cast(squared_distances);
    quarters
        .iter()
        .rev()
        .fold(0, |bits, quarter| bits << 4 | quarter.simd_le(f32x4::splat(squared_radius)).to_bitmask())
}

simd! {
    fn scan_blocks(index: &DenseNeighbourIndex, query: &QueryPoint, word_count: f64, is_allowed: Option<&dyn Fn(usize) -> bool>, nearest: &mut TopKCollector<'_>) {
        let (genre_coordinates, topic_coordinates, min_own_coordinates, width) = (&*index.genre_coordinates, &*index.topic_coordinates, &*index.min_own_coordinates, query.genre_coordinates.len());
        let scaled_topics = query.topic_coordinates.map(|value| value / TOPIC_QUANTISATION_STEP);
        // Scanning the most probable genre first shrinks the search radius enough to prune most other genres.
        let most_probable_genre = argmax(&query.genre_coordinates);
        for genre in (most_probable_genre..width).chain(0..most_probable_genre) {
            let (songs, penalty) = (index.metadata.get_song_range(genre), index.metadata.compute_penalty(genre, word_count));
            let (mut squared_radius, query_value) = (nearest.get_squared_radius(penalty), query.genre_coordinates[genre]);
            if songs.is_empty() || compute_distance_lower_bound([min_own_coordinates[genre].max(query_value)], [query_value]) > squared_radius {
                continue;
            }
            // Points are sorted by their genre's coordinate, so start at the block whose coordinate is closest to the
            // query's.
            let (blocks, own_axis) = (songs.start / LANES..songs.end.div_ceil(LANES), |block: usize| &genre_coordinates[block * width + genre]);
            let start_block = blocks.clone().find(|&block| genre != most_probable_genre || own_axis(block)[LANES - 1] <= query_value).unwrap_or(blocks.start);
            for block in (start_block..blocks.end).chain((blocks.start..start_block).rev()) {
                // A point and the query have most of their norms on the axes of their own genres.
                let lower_bounds = if genre == most_probable_genre {
                    compute_block_lower_bounds([own_axis(block)], [query_value])
                } else {
                    let query_axis_index = block * width + most_probable_genre;
                    prefetch(genre_coordinates, query_axis_index + PREFETCH_DISTANCE * width);
                    compute_block_lower_bounds([own_axis(block), &genre_coordinates[query_axis_index]], [query_value, query.genre_coordinates[most_probable_genre]])
                };
                if get_in_radius_mask(lower_bounds, squared_radius) == 0 {
                    continue;
                }
                // The lower-dimensional part of the distance is computed first, because it often prunes the block.
                let (genre_block, topic_block) = (&genre_coordinates[block * width..][..width], topic_coordinates.get(block * TOPIC_DIMENSION..(block + 1) * TOPIC_DIMENSION));
                let squared_distances = if width > TOPIC_DIMENSION {
                    let topic_distances = compute_topic_distances(topic_block, &scaled_topics);
                    if get_in_radius_mask(mul_add_lanes(lower_bounds, 1.0, &topic_distances), squared_radius) == 0 {
                        continue;
                    }
                    mul_add_lanes(compute_squared_distances(genre_block, &query.genre_coordinates), 1.0, &topic_distances)
                } else {
                    let squared_distances = compute_squared_distances(genre_block, &query.genre_coordinates);
                    if get_in_radius_mask(squared_distances, squared_radius) == 0 {
                        continue;
                    }
                    mul_add_lanes(squared_distances, 1.0, &compute_topic_distances(topic_block, &scaled_topics))
                };
                let mut lane_mask = get_in_radius_mask(squared_distances, squared_radius);
                while lane_mask != 0 {
                    let lane = lane_mask.trailing_zeros() as usize;
                    lane_mask &= lane_mask - 1;
                    let (song_index, squared_distance) = (block * LANES + lane, squared_distances[lane]);
                    if squared_distance <= squared_radius && songs.contains(&song_index) && is_allowed.is_none_or(|is_allowed| is_allowed(song_index)) {
                        nearest.insert_candidate(song_index, genre, f64::from(squared_distance).sqrt(), penalty);
                        squared_radius = nearest.get_squared_radius(penalty);
                    }
                }
            }
        }
    }
}
