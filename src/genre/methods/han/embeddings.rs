//! The network's vocabulary and the initialisation of its embeddings.

use fastrand::Rng;
use foldhash::HashSet;

use super::matrix::HIDDEN_SIZE;
use crate::ml::dense::{add_scaled, normalise};
use crate::ml::randomised_pca::{DEFAULT_ITERATION_COUNT, SparseRow, compute_principal_axes, project_row};
use crate::text::vectors::{WordVectors, word2vec};

/// The maximum number of words with their own embedding.
const MAX_VOCABULARY_SIZE: usize = 30_000;
/// A less frequent word without a pretrained vector maps to the unknown token, which trains that token's embedding.
const MIN_WORD_COUNT: u64 = 3;
/// The initial L2 norms of pretrained and of random embeddings.
const PRETRAINED_EMBEDDING_NORM: f32 = 6.0;
const RANDOM_EMBEDDING_NORM: f32 = 0.5;

/// Returns the most frequent words of `songs`, then the other words of `vectors`, up to `MAX_VOCABULARY_SIZE`.
pub fn build_vocabulary<'a>(words: &'a [String], songs: &[&[u32]], vectors: Option<&'a WordVectors>) -> Vec<&'a str> {
    let has_vector = |word: &str| vectors.is_some_and(|vectors| vectors.find_row_index(word).is_some());
    let word_counts = word2vec::find_most_frequent_words(words, songs, 1, usize::MAX);
    let word_counts = word_counts.iter().map(|&(id, count)| (words[id as usize].as_str(), count));
    let trainable_words =
        word_counts.filter(|&(word, count)| count >= MIN_WORD_COUNT || has_vector(word)).map(|(word, _)| word);
    let mut seen = HashSet::default();
    let pretrained_words = vectors.into_iter().flat_map(|vectors| vectors.words().iter());
    trainable_words.chain(pretrained_words).filter(|&word| seen.insert(word)).take(MAX_VOCABULARY_SIZE).collect()
}

/// Returns the initial embedding table: one row for the unknown token, then one per word of `vocabulary`.
pub fn initialise_embeddings(vocabulary: &[&str], vectors: Option<&WordVectors>, rng: &mut Rng) -> Vec<f32> {
    let mut table = Vec::from_fn((vocabulary.len() + 1) * HIDDEN_SIZE, |_| rng.f32() - 0.5);
    table.chunks_mut(HIDDEN_SIZE).for_each(|row| scale_to_norm(row, RANDOM_EMBEDDING_NORM));
    let Some(vectors) = vectors else { return table };
    let pretrained =
        vocabulary.iter().enumerate().filter_map(|(index, word)| Some((index + 1, vectors.get_vector(word)?)));
    let (rows, pretrained): (Vec<usize>, Vec<&[f32]>) = pretrained.unzip();
    let mut initial_vectors = centre_vectors(&pretrained, vectors.dimension());
    if vectors.dimension() > HIDDEN_SIZE {
        initial_vectors = reduce_dimension(initial_vectors, vectors.dimension());
    }
    let width = vectors.dimension().min(HIDDEN_SIZE);
    for (index, row) in rows.into_iter().enumerate() {
        let target = &mut table[row * HIDDEN_SIZE..][..width];
        target.copy_from_slice(&initial_vectors[index][..width]);
        scale_to_norm(target, PRETRAINED_EMBEDDING_NORM);
    }
    table
}

fn scale_to_norm(vector: &mut [f32], norm: f32) {
    normalise(vector);
    vector.iter_mut().for_each(|value| *value *= norm);
}

/// Normalises `vectors` and subtracts their mean, which in word2vec is large and does not discriminate between words.
fn centre_vectors(vectors: &[&[f32]], dimension: usize) -> Vec<Vec<f32>> {
    let mut rows: Vec<Vec<f32>> = vectors.iter().map(|vector| vector.to_vec()).collect();
    let mut mean = vec![0.0; dimension];
    for row in &mut rows {
        normalise(row);
        add_scaled(&mut mean, 1.0 / vectors.len() as f32, row);
    }
    rows.iter_mut().for_each(|row| add_scaled(row, -1.0, &mean));
    rows
}

/// Projects `vectors` onto their [`HIDDEN_SIZE`] leading principal components.
fn reduce_dimension(vectors: Vec<Vec<f32>>, dimension: usize) -> Vec<Vec<f32>> {
    let rows: Vec<SparseRow> = vectors.into_iter().map(|vector| (0..).zip(vector).collect()).collect();
    let axes = compute_principal_axes::<HIDDEN_SIZE>(&rows, &vec![0.0; dimension], DEFAULT_ITERATION_COUNT);
    rows.iter().map(|row| project_row(row, &axes).to_vec()).collect()
}
