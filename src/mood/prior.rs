//! Valence and arousal for every English word, extrapolated from a seed lexicon by kernel ridge regression.

use rayon::prelude::*;

use crate::ml::dense::{dot, simd};
use crate::text::vectors::WordVectors;

const SEED_LEXICON: &str = include_str!("words.txt");
/// The kernel is `exp(KERNEL_GAMMA * (cosine - 1))`.
const KERNEL_GAMMA: f32 = 4.0;
const RIDGE_PENALTY: f32 = 0.5;
const SOLVER_ITERATION_COUNT: usize = 40;

/// Returns each seed word with its valence and arousal.
fn parse_seed_lexicon() -> Vec<(&'static str, [f32; 2])> {
    let parse_paragraph = |parse_paragraph: &'static str| {
        let mut words = parse_paragraph.split_whitespace();
        let mut parse_rating = || words.next()?.parse().ok();
        let ratings = [parse_rating()?, parse_rating()?];
        Some(words.map(move |word| (word, ratings)))
    };
    SEED_LEXICON.split("\n\n").filter_map(parse_paragraph).flatten().collect()
}

simd! {
    fn compute_kernel_row(vectors: &WordVectors, row: usize, seed_vectors: &[f32]) -> Vec<f32> {
        let (vector, mut kernel_row) = (vectors.get_row(row), Vec::new());
        for seed_vector in seed_vectors.chunks_exact(vector.len()) {
            kernel_row.push(libm::expf(KERNEL_GAMMA * (dot(vector, seed_vector) - 1.0)));
        }
        kernel_row
    }
}

/// Returns the valence column and the arousal column for `vectors`, which must have unit length.
pub fn compute_prior_scores(vectors: &WordVectors) -> Vec<Vec<f32>> {
    let (rows, ratings): (Vec<usize>, Vec<[f32; 2]>) = parse_seed_lexicon()
        .into_iter()
        .filter_map(|(word, ratings)| Some((vectors.find_row_index(word)?, ratings)))
        .unzip();
    let seed_vectors: Vec<f32> = rows.iter().flat_map(|&row| vectors.get_row(row)).copied().collect();
    let kernel: Vec<Vec<f32>> = rows.iter().map(|&row| compute_kernel_row(vectors, row, &seed_vectors)).collect();
    let weights = [0, 1].map(|axis| {
        // Solve (K + RIDGE_PENALTY * I) w = ratings by Gauss-Seidel iteration.
        let mut weights = vec![0.0; rows.len()];
        for seed_index in (0..SOLVER_ITERATION_COUNT).flat_map(|_| 0..rows.len()) {
            let residual =
                ratings[seed_index][axis] - dot(&kernel[seed_index], &weights) - RIDGE_PENALTY * weights[seed_index];
            weights[seed_index] += residual / (1.0 + RIDGE_PENALTY);
        }
        weights
    });
    let predict_ratings = |row: usize| {
        let kernel_row = compute_kernel_row(vectors, row, &seed_vectors);
        (dot(&kernel_row, &weights[0]), dot(&kernel_row, &weights[1]))
    };
    let (mut valence, mut arousal): (Vec<f32>, Vec<f32>) =
        (0..vectors.words().len()).into_par_iter().map(predict_ratings).unzip();
    for (&row, ratings) in rows.iter().zip(ratings) {
        valence[row] += ratings[0] / 2.0;
        arousal[row] += ratings[1] / 2.0;
    }
    vec![valence, arousal]
}
