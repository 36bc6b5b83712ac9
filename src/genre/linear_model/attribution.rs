//! Decomposes a weighted sum of the genre scores into the contributions of terms and dense features.

use super::model::{DenseFeatureKind, LinearModel, ScoringBuffers};
use super::quantised_weights::{IDF_STEP, decode_scale};
use crate::features::embedding::QuantisedEmbedding;
use crate::features::terms::SongTerms;
use crate::ml::dense::{LANES, Lanes, add_scaled, dot, simd, sum_lanes};

impl LinearModel {
    /// Decomposes the sum of a song's scores, weighted by `genre_weights`. `buffers` must have just scored the song.
    /// Returns the contribution of each of `terms.keys` and of each dense feature; the remainder of the
    /// sum is the bias.
    ///
    /// A base model's scores are decomposed recursively, so their own contributions are 0. A word's contribution
    /// includes its first-order effect on the direction of the mean embedding; these effects sum to 0.
    pub fn compute_contributions(
        &self,
        terms: &SongTerms,
        buffers: &ScoringBuffers,
        genre_weights: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let mut contributions = (vec![0.0; terms.keys.len()], vec![0.0; buffers.dense_values.len()]);
        self.accumulate_contributions(terms, buffers, genre_weights, &[], &mut contributions);
        contributions
    }

    /// Returns the summed `dense_contributions` of the embeddings, and of the numeric columns.
    pub fn sum_embedding_and_column_contributions(&self, dense_contributions: &[f32]) -> [f32; 2] {
        let layout = self.dense_features.get_layout();
        [DenseFeatureKind::Embedding, DenseFeatureKind::NumericColumns].map(|requested_kind| {
            let kinds = layout.iter().flat_map(|&(kind, width)| std::iter::repeat_n(kind, width));
            let matching = kinds.zip(dense_contributions).filter(|&(kind, _)| kind == requested_kind);
            matching.fold(0.0, |sum, (_, contribution)| sum + contribution)
        })
    }

    /// A derived model's dense features start with those of its base model, so the base model receives their gradients
    /// as `derived_gradients`.
    fn accumulate_contributions(
        &self,
        terms: &SongTerms,
        buffers: &ScoringBuffers,
        genre_weights: &[f32],
        derived_gradients: &[f32],
        contributions: &mut (Vec<f32>, Vec<f32>),
    ) {
        let (term_contributions, dense_contributions) = contributions;
        let genre_weights = self.pad_to_blocks(genre_weights);
        let (dense_values, caches) = (buffers.dense_values(), buffers.get_caches(&self.dense_features));
        add_term_contributions(self, terms, &caches.term_rows, &genre_weights, term_contributions);

        let mut gradients = self.compute_dense_weights(&genre_weights);
        for (index, (gradient, scaler)) in gradients.iter_mut().zip(&*self.scalers).enumerate() {
            let (deviation, z_score) = (dense_values[index] - scaler.mean, scaler.transform(dense_values[index]));
            dense_contributions[index] += *gradient * z_score;
            // The secant slope keeps the decomposition exact if the z-score is clamped.
            *gradient *= if z_score == 0.0 { scaler.inverse_std_dev } else { z_score / deviation };
        }
        add_scaled(&mut gradients, 1.0, derived_gradients);

        let features = &self.dense_features;
        if let Some((embedding, range)) =
            features.embedding.as_ref().zip(features.find_feature_range(DenseFeatureKind::Embedding))
        {
            // The mean vector has unit norm, so only the gradient's component orthogonal to it has an effect.
            let (mean_vector, gradients) = (&dense_values[range.clone()], &mut gradients[range]);
            add_scaled(gradients, -dot(gradients, mean_vector), mean_vector);
            add_embedding_contributions(embedding, &caches.lookup.vector_rows, gradients, term_contributions);
        }
        if let Some((base_model, range)) =
            features.base_model.as_ref().zip(features.find_feature_range(DenseFeatureKind::BaseModelScores))
        {
            dense_contributions[range.clone()].fill(0.0);
            // The base model's scores are mean-centred before they are used as features.
            let mean = gradients[range.clone()].iter().sum::<f32>() / range.len() as f32;
            let genre_weights: Vec<f32> = gradients[range.clone()].iter().map(|gradient| gradient - mean).collect();
            let shared_gradients = &gradients[..range.start];
            base_model.accumulate_contributions(terms, buffers, &genre_weights, shared_gradients, contributions);
        }
    }

    /// Pads `genre_weights` with zeros to whole blocks.
    fn pad_to_blocks(&self, genre_weights: &[f32]) -> Vec<Lanes> {
        let mut blocks = vec![[0.0; LANES]; genre_weights.len().div_ceil(LANES)];
        blocks.as_flattened_mut()[..genre_weights.len()].copy_from_slice(genre_weights);
        blocks
    }

    /// Returns the weight of each standardised dense feature in the weighted sum.
    fn compute_dense_weights(&self, genre_weights: &[Lanes]) -> Vec<f32> {
        let mut sums = vec![0.0; self.scalers.len()];
        for (weights, genre_weights) in self.dense_weights.chunks(self.scalers.len() + 1).zip(genre_weights) {
            sums.iter_mut().zip(weights).for_each(|(sum, weights)| *sum += dot(weights, genre_weights));
        }
        sums
    }
}

simd! {
    fn add_term_contributions(model: &LinearModel, terms: &SongTerms, row_indices: &[u32], genre_weights: &[Lanes], contributions: &mut [f32]) {
        let (bytes, block_count) = (&*model.term_weights.bytes, model.term_weights.block_count);
        let (mut raw_contributions, mut squared_norm) = (Vec::with_capacity(row_indices.len()), 0.0);
        for (&row, &frequency) in row_indices.iter().zip(&terms.frequencies) {
            let row = &bytes[row as usize * block_count..][..block_count];
            let [.., scale_code, idf] = row[block_count - 1];
            raw_contributions.push(frequency * decode_scale(scale_code as u8) * dot_quantised(row, genre_weights));
            let value = frequency * f32::from(idf as u8);
            squared_norm += value * value;
        }
        add_scaled(&mut contributions[..row_indices.len()], 1.0 / (squared_norm.sqrt() * IDF_STEP).max(f32::MIN_POSITIVE), &raw_contributions);
    }
}

simd! {
    fn add_embedding_contributions(embedding: &QuantisedEmbedding, row_indices: &[u32], gradients: &[f32], contributions: &mut [f32]) {
        let gradients = gradients.as_chunks::<LANES>().0;
        let (mut raw_contributions, mut sum) = (vec![0.0; row_indices.len()], vec![[0.0; LANES]; gradients.len()]);
        for (raw_contribution, &index) in raw_contributions.iter_mut().zip(row_indices) {
            let Some(&weight) = embedding.weights.get(index as usize) else { continue };
            let row = &embedding.rows[index as usize * gradients.len()..][..gradients.len()];
            *raw_contribution = weight * dot_quantised(row, gradients);
            for (sum, bytes) in sum.iter_mut().zip(row) {
                *sum = crate::ml::dense::mul_add_lanes(*sum, weight, &to_f32_lanes(bytes));
            }
        }
        let norm = dot(sum.as_flattened(), sum.as_flattened()).sqrt();
        add_scaled(contributions, 1.0 / norm.max(f32::MIN_POSITIVE), &raw_contributions);
    }
}

#[inline(always)]
fn to_f32_lanes(bytes: &[i8; LANES]) -> Lanes {
    std::array::from_fn(|lane| f32::from(bytes[lane]))
}

#[inline(always)]
fn dot_quantised(bytes: &[[i8; LANES]], genre_weights: &[Lanes]) -> f32 {
    let mut sums = [0.0; LANES];
    for (bytes, genre_weights) in bytes.iter().zip(genre_weights) {
        sums = std::array::from_fn(|lane| sums[lane] + f32::from(bytes[lane]) * genre_weights[lane]);
    }
    // Without `black_box`, the order of the final reduction makes the compiler vectorise the loop with only two lanes.
    sum_lanes(std::hint::black_box(sums))
}
