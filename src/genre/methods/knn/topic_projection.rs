//! A low-dimensional topic representation of a song: the principal components of its mean word vector.
//!
//! If the model has no word vectors, vectors for this projection are fitted by latent semantic analysis (LSA;
//! Deerwester et al., 1990).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::store::StoredArray;
use crate::features::compute_idf;
use crate::features::embedding::{EmbeddingLookup, QuantisedEmbedding};
use crate::features::terms::SongTerms;
use crate::features::word_feature_table::WordFeatureTable;
use crate::genre::linear_model::{LinearModel, TrainingContext, hyperparameters};
use crate::ml::dense::{add_scaled, normalise, simd};
use crate::ml::randomised_pca::{DEFAULT_ITERATION_COUNT, compute_principal_axes};
use crate::text::vectors::WordVectors;

pub const TOPIC_DIMENSION: usize = 32;
/// With fewer songs than this, LSA vectors are mostly noise, which would outweigh the genre scores in the distance.
const MIN_LSA_SONG_COUNT: usize = 3 * TOPIC_DIMENSION;
pub type TopicCoordinates = [f32; TOPIC_DIMENSION];

#[derive(Clone, Serialize, Deserialize)]
pub struct TopicProjection {
    /// `Some` only if the linear model has no word vectors.
    #[serde(rename = "own_vectors")]
    lsa_vectors: Option<QuantisedEmbedding>,
    /// The mean over training songs of the mean word vector.
    centre: StoredArray<f32>,
    /// The PCA loadings: one row per word-vector dimension, one column per component.
    axes: StoredArray<TopicCoordinates>,
    #[serde(rename = "length")]
    norm: f32,
}

impl TopicProjection {
    /// Fits the projection on `song_indices`. Returns `None` if there are too few songs or shared words for LSA.
    pub fn fit(
        context: &TrainingContext,
        song_indices: &[usize],
        linear: &LinearModel,
        word_tables: &WordFeatureTable,
    ) -> Option<Self> {
        let lsa_vectors = match linear.find_embedding() {
            Some(_) => None,
            None if song_indices.len() < MIN_LSA_SONG_COUNT => return None,
            None => Some(QuantisedEmbedding::new(&fit_lsa_vectors(context, song_indices, word_tables)?)),
        };
        let embedding = lsa_vectors.as_ref().or(linear.find_embedding())?;
        let mut means = compute_mean_vectors(context, song_indices, embedding, word_tables);
        let mut centre = vec![0.0; embedding.get_padded_dimension()];
        means.iter().for_each(|mean| add_scaled(&mut centre, 1.0 / song_indices.len() as f32, mean));
        means.iter_mut().for_each(|mean| add_scaled(mean, -1.0, &centre));
        let rows: Vec<Vec<(u32, f32)>> = means.into_iter().map(|mean| (0..).zip(mean).collect()).collect();
        let axes = compute_principal_axes(&rows, &vec![0.0; centre.len()], DEFAULT_ITERATION_COUNT);
        Some(Self { lsa_vectors, centre: centre.into(), axes: axes.into(), norm: hyperparameters::TOPIC_VECTOR_NORM })
    }

    pub fn has_valid_shape(&self) -> bool {
        self.lsa_vectors.as_ref().is_none_or(QuantisedEmbedding::has_valid_shape)
    }

    /// Returns a query's topic coordinates. `mean_vector` is computed from the linear model's word vectors.
    pub fn project_query(
        &self,
        terms: &SongTerms,
        mean_vector: &[f32],
        (lookup, mean): &mut (EmbeddingLookup, Vec<f32>),
    ) -> TopicCoordinates {
        let Some(embedding) = &self.lsa_vectors else { return project_mean_vector(self, mean_vector) };
        mean.clear();
        embedding.append_mean_vector(terms, lookup, mean);
        project_mean_vector(self, mean)
    }

    pub fn project_training_songs(
        &self,
        context: &TrainingContext,
        song_indices: &[usize],
        linear: &LinearModel,
        word_tables: &WordFeatureTable,
    ) -> Vec<TopicCoordinates> {
        let embedding = self
            .lsa_vectors
            .as_ref()
            .or(linear.find_embedding())
            .expect("a fitted topic projection must have word vectors");
        compute_mean_vectors(context, song_indices, embedding, word_tables)
            .iter()
            .map(|mean| project_mean_vector(self, mean))
            .collect()
    }
}

simd! {
    fn project_mean_vector(projection: &TopicProjection, mean_vector: &[f32]) -> TopicCoordinates {
        let mut sums = [0.0; TOPIC_DIMENSION];
        for ((value, centre), axes) in mean_vector.iter().zip(&*projection.centre).zip(&*projection.axes) {
            sums = std::array::from_fn(|axis| sums[axis] + (value - centre) * axes[axis]);
        }
        normalise(&mut sums);
        sums.map(|sum| sum * projection.norm)
    }
}

fn compute_mean_vectors(
    context: &TrainingContext,
    song_indices: &[usize],
    embedding: &QuantisedEmbedding,
    word_tables: &WordFeatureTable,
) -> Vec<Vec<f32>> {
    let mean = |(terms, lookup): &mut (SongTerms, EmbeddingLookup), &song_index: &usize| {
        let mut mean = Vec::new();
        terms.extract_words(context.get_token_ids(song_index), &word_tables.word_features);
        embedding.append_mean_vector(terms, lookup, &mut mean);
        mean
    };
    song_indices.par_iter().with_min_len(512).map_init(Default::default, mean).collect()
}

/// Fits LSA vectors for the content words with a document frequency of at least 2, most frequent first.
fn fit_lsa_vectors(
    context: &TrainingContext,
    song_indices: &[usize],
    word_tables: &WordFeatureTable,
) -> Option<WordVectors> {
    let mut terms = SongTerms::default();
    let mut content_words = |song_index: usize| -> Vec<usize> {
        terms.extract_words(context.get_token_ids(song_index), &word_tables.word_features);
        terms
            .word_counts
            .iter()
            .map(|&(id, _)| id as usize)
            .filter(|&id| word_tables.word_features[id].is_content_word)
            .collect()
    };
    let bags: Vec<Vec<usize>> = song_indices.iter().map(|&song_index| content_words(song_index)).collect();
    let mut document_frequencies = vec![0; word_tables.word_features.len()];
    bags.iter().flatten().for_each(|&id| document_frequencies[id] += 1);
    let mut vocabulary_ids: Vec<usize> =
        (0..document_frequencies.len()).filter(|&id| document_frequencies[id] > 1).collect();
    vocabulary_ids.sort_by_key(|&id| std::cmp::Reverse(document_frequencies[id]));
    let mut columns = vec![None; document_frequencies.len()];
    vocabulary_ids
        .iter()
        .zip(0..)
        .for_each(|(&id, column)| columns[id] = Some((column, compute_idf(document_frequencies[id], bags.len()))));

    let unit_row = |bag: &Vec<usize>| {
        let (columns, mut values): (Vec<u32>, Vec<f32>) = bag.iter().filter_map(|&id| columns[id]).unzip();
        normalise(&mut values);
        columns.into_iter().zip(values).collect()
    };
    let rows: Vec<Vec<(u32, f32)>> = bags.iter().map(unit_row).collect();
    let axes = compute_principal_axes(&rows, &vec![0.0; vocabulary_ids.len()], DEFAULT_ITERATION_COUNT);
    let vocabulary = vocabulary_ids.iter().map(|&id| &context.dataset.corpus.get_words()[id]).collect();
    let to_unit_vector = |mut vector: TopicCoordinates| {
        normalise(&mut vector);
        vector
    };
    (!vocabulary_ids.is_empty())
        .then(|| WordVectors::new(vocabulary, TOPIC_DIMENSION, axes.into_iter().flat_map(to_unit_vector).collect()))
}
