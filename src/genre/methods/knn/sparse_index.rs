//! Exact nearest-neighbour search over bags of words, with an inverted index.

use serde::{Deserialize, Serialize};

use super::neighbour_metadata::NeighbourMetadata;
use super::neighbours::{NearestNeighbour, TopKCollector};
use crate::base::store::StoredArray;
use crate::features::bag_of_words::BagOfWords;
use crate::ml::dense::{add_scaled, simd};

/// A term that occurs in more than 1/`DENSE_COLUMN_DIVISOR` of the songs is stored as a dense column, which vectorises.
const DENSE_COLUMN_DIVISOR: usize = 8;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DistanceMetric {
    Euclidean,
    /// 1 − cosine similarity, for L2-normalised bags.
    Cosine,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SparseNeighbourIndex {
    #[serde(rename = "roster")]
    pub metadata: NeighbourMetadata,
    pub(crate) metric: DistanceMetric,
    /// Each term's offsets into `songs` and `values`, followed by their lengths. A dense column has values but no song
    /// indices.
    #[serde(rename = "starts")]
    pub(crate) term_offsets: StoredArray<[u64; 2]>,
    pub(crate) songs: StoredArray<u32>,
    pub(crate) values: StoredArray<f32>,
    #[serde(rename = "squared_lengths")]
    pub(crate) squared_norms: StoredArray<f32>,
}

impl SparseNeighbourIndex {
    /// `bags` are in the order of `metadata`, over a vocabulary of `term_count` terms.
    pub fn new(metadata: NeighbourMetadata, metric: DistanceMetric, bags: &[BagOfWords], term_count: usize) -> Self {
        let mut document_frequencies = vec![0; term_count];
        bags.iter().flat_map(|bag| &bag.terms).for_each(|&(term, _)| document_frequencies[term as usize] += 1);
        let is_dense = |frequency: usize| frequency * DENSE_COLUMN_DIVISOR > bags.len();
        let mut term_offsets = vec![[0; 2]];
        let mut end = [0; 2];
        for &frequency in &document_frequencies {
            end = if is_dense(frequency) { [end[0], end[1] + bags.len()] } else { end.map(|end| end + frequency) };
            term_offsets.push(end);
        }
        let (mut songs, mut values, mut write_offsets) = (vec![0; end[0]], vec![0.0; end[1]], term_offsets.clone());
        for (song_index, bag) in bags.iter().enumerate() {
            for &(term, value) in &bag.terms {
                let offsets = &mut write_offsets[term as usize];
                if is_dense(document_frequencies[term as usize]) {
                    values[offsets[1] + song_index] = value;
                } else {
                    (songs[offsets[0]], values[offsets[1]]) = (song_index as u32, value);
                    *offsets = offsets.map(|offset| offset + 1);
                }
            }
        }
        let term_offsets = term_offsets.iter().map(|start| start.map(|start| start as u64)).collect();
        let squared_norms = bags.iter().map(BagOfWords::compute_squared_norm).collect();
        Self { metadata, metric, term_offsets, songs: songs.into(), values: values.into(), squared_norms }
    }

    pub fn has_valid_shape(&self, genre_count: usize, term_count: usize) -> bool {
        self.metadata.has_valid_shape(genre_count)
            && self.squared_norms.len() == self.metadata.len()
            && self.term_offsets.len() == term_count + 1
            && self.term_offsets.is_sorted_by(|left, right| left[0] <= right[0] && left[1] <= right[1])
            && self.term_offsets[term_count] == [self.songs.len() as u64, self.values.len() as u64]
    }

    /// Writes the `k` nearest songs to `neighbours` in ascending order of distance. `dot_products` is a scratch buffer.
    pub fn search_neighbours(
        &self,
        query: &BagOfWords,
        k: usize,
        dot_products: &mut Vec<f32>,
        neighbours: &mut Vec<NearestNeighbour>,
    ) {
        dot_products.clear();
        dot_products.resize(self.metadata.len(), 0.0);
        accumulate_dot_products(self, query, dot_products);
        self.search_genres(query, k, dot_products, &|_| true, neighbours);
    }

    /// Searches only the genres that satisfy `is_included`, reusing the `dot_products` of an earlier search for
    /// `query`.
    pub fn search_genres(
        &self,
        query: &BagOfWords,
        k: usize,
        dot_products: &[f32],
        is_included: &dyn Fn(usize) -> bool,
        neighbours: &mut Vec<NearestNeighbour>,
    ) {
        let (query_squared_norm, squared_norms) = (f64::from(query.compute_squared_norm()), &*self.squared_norms);
        let mut nearest = TopKCollector::new(k, neighbours);
        let penalty = |genre: usize| self.metadata.compute_penalty(genre, f64::from(query.word_count));
        let mut genres: Vec<usize> = (0..self.metadata.get_genre_count()).filter(|&genre| is_included(genre)).collect();
        genres.sort_by(|&left, &right| penalty(left).total_cmp(&penalty(right)));
        for genre in genres {
            let penalty = penalty(genre);
            let get_radius = |nearest: &TopKCollector| match self.metric {
                DistanceMetric::Euclidean => f64::from(nearest.get_squared_radius(penalty)),
                DistanceMetric::Cosine => nearest.get_radius() * (1.0 + 1e-12) - penalty,
            };
            let mut radius = get_radius(&nearest);
            if radius < 0.0 {
                break;
            }
            for song_index in self.metadata.get_song_range(genre) {
                let raw_distance = match self.metric {
                    DistanceMetric::Euclidean => {
                        query_squared_norm + f64::from(squared_norms[song_index])
                            - 2.0 * f64::from(dot_products[song_index])
                    }
                    DistanceMetric::Cosine => 1.0 - f64::from(dot_products[song_index]),
                }
                .max(0.0);
                if raw_distance <= radius {
                    let base_distance = if matches!(self.metric, DistanceMetric::Euclidean) {
                        raw_distance.sqrt()
                    } else {
                        raw_distance
                    };
                    nearest.insert_candidate(song_index, genre, base_distance, penalty);
                    radius = get_radius(&nearest);
                }
            }
        }
    }
}

simd! {
    fn accumulate_dot_products(index: &SparseNeighbourIndex, query: &BagOfWords, dot_products: &mut [f32]) {
        let (term_offsets, songs, values) = (&*index.term_offsets, &*index.songs, &*index.values);
        for &(term, weight) in &query.terms {
            let get_range = |array_index: usize| term_offsets[term as usize][array_index] as usize..term_offsets[term as usize + 1][array_index] as usize;
            let (songs, values) = (&songs[get_range(0)], &values[get_range(1)]);
            if songs.is_empty() {
                add_scaled(dot_products, weight, values);
            }
            for (&song_index, value) in songs.iter().zip(values) {
                if let Some(product) = dot_products.get_mut(song_index as usize) {
                    *product += weight * value;
                }
            }
        }
    }
}
