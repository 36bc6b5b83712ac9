//! Pools the hidden states of each sequence into one vector.

use super::cell::tanh;
use super::dense_layer::{BackwardContext, DenseLayer, WeightLayout};
use super::matrix::{HIDDEN_SIZE, PaddedMatrix, UNIT_COUNT, pad_to_lanes};
use super::sequences::PackedSequences;
use crate::ml::aligned::{add_scaled, dot};
use crate::ml::dense::{simd, softmax};

#[derive(Clone)]
pub enum PoolingLayer {
    /// u = tanh(Wh + b), weights = softmax(u · context). `context` is stored as a bias-only layer.
    Attention {
        hidden: DenseLayer,
        context: DenseLayer,
    },
    Mean,
    /// The maximum of each unit over time, for one direction.
    Max,
}

#[derive(Default)]
pub struct PoolingCache {
    /// Each position's weight in its sequence's pooled vector. With `Max`, the fraction of units whose maximum is at
    /// that position.
    pub attention_weights: Vec<f32>,
    /// The attention activation u at each position; in the backward pass, the gradient with respect to Wh + b.
    hidden: PaddedMatrix,
    /// With `Max`, the position of the maximum for each unit of each sequence.
    argmax_positions: Vec<u32>,
}

impl PoolingLayer {
    pub fn with_attention(layout: &mut WeightLayout) -> Self {
        Self::Attention {
            hidden: layout.add_layer(HIDDEN_SIZE, HIDDEN_SIZE),
            context: layout.add_layer(0, HIDDEN_SIZE),
        }
    }

    /// `pooled` must be zeroed. The row of an empty sequence stays zero.
    pub fn forward(
        &self,
        weights: &[f32],
        packed: &PackedSequences,
        states: &PaddedMatrix,
        cache: &mut PoolingCache,
        pooled: &mut PaddedMatrix,
    ) {
        cache.attention_weights.clear();
        cache.attention_weights.resize(states.row_count(), 0.0);
        match self {
            Self::Attention { hidden, context } => {
                hidden.forward(weights, states.as_view(), &mut cache.hidden);
                compute_attention_scores(&weights[context.get_bias_range()], cache);
                pool_by_softmax(packed, states, &mut cache.attention_weights, pooled);
            }
            Self::Mean => pool_by_softmax(packed, states, &mut cache.attention_weights, pooled),
            Self::Max => pool_by_max(packed, states, cache, pooled),
        }
    }

    /// `d_states` must be zeroed.
    pub fn backward(
        &self,
        backward_context: &mut BackwardContext,
        packed: &PackedSequences,
        cache: &mut PoolingCache,
        d_pooled: &PaddedMatrix,
        (states, d_states): (&PaddedMatrix, &mut PaddedMatrix),
    ) {
        if let Self::Max = self {
            for (sequence, argmax_positions) in cache.argmax_positions.chunks(UNIT_COUNT).enumerate() {
                let gradients = argmax_positions.iter().zip(d_pooled.get_row(sequence)).enumerate();
                for (unit, (&position, &gradient)) in gradients.filter(|(_, (position, _))| **position != NO_POSITION) {
                    d_states.get_row_mut(position as usize)[unit] = gradient;
                }
            }
            return;
        }
        backpropagate_weighted_sum(packed, &cache.attention_weights, d_pooled, d_states);
        if let Self::Attention { hidden, context } = self {
            let (context, d_context) = (
                &backward_context.weights[context.get_bias_range()],
                &mut backward_context.gradient[context.get_bias_range()],
            );
            backpropagate_attention_scores(packed, states, d_pooled, context, d_context, cache);
            hidden.backward(backward_context, states.as_view(), &cache.hidden, d_states);
        }
    }
}

const NO_POSITION: u32 = u32::MAX;

simd! {
    fn compute_attention_scores(context: &[f32], cache: &mut PoolingCache) {
        for value in cache.hidden.values_mut() {
            *value = tanh(*value);
        }
        for (position, score) in cache.attention_weights.iter_mut().enumerate() {
            *score = dot(cache.hidden.get_row(position), context);
        }
    }
}

simd! {
    /// Replaces each sequence's `scores` with their softmax, and adds the weighted sum of its `states` to `pooled`.
    fn pool_by_softmax(packed: &PackedSequences, states: &PaddedMatrix, scores: &mut [f32], pooled: &mut PaddedMatrix) {
        let mut attention_weights = Vec::new();
        for sequence in (0..packed.get_sequence_count()).filter(|&sequence| packed.iter_positions(sequence).len() > 0) {
            attention_weights.clear();
            attention_weights.extend(packed.iter_positions(sequence).map(|position| scores[position]));
            softmax(&mut attention_weights);
            for (position, &weight) in packed.iter_positions(sequence).zip(&attention_weights) {
                scores[position] = weight;
                add_scaled(pooled.get_row_mut(sequence), weight, states.get_row(position));
            }
        }
    }
}

simd! {
    fn pool_by_max(packed: &PackedSequences, states: &PaddedMatrix, cache: &mut PoolingCache, pooled: &mut PaddedMatrix) {
        cache.argmax_positions.clear();
        cache.argmax_positions.resize(packed.get_sequence_count() * UNIT_COUNT, NO_POSITION);
        for (sequence, argmax_positions) in cache.argmax_positions.chunks_mut(UNIT_COUNT).enumerate() {
            let maxima = pooled.get_row_mut(sequence);
            for position in packed.iter_positions(sequence) {
                for ((argmax_position, maximum), &value) in argmax_positions.iter_mut().zip(&mut *maxima).zip(states.get_row(position)) {
                    let is_new_maximum = (*argmax_position == NO_POSITION) | (value > *maximum);
                    (*argmax_position, *maximum) = if is_new_maximum { (position as u32, value) } else { (*argmax_position, *maximum) };
                }
            }
            for &position in argmax_positions.iter().filter(|&&position| position != NO_POSITION) {
                cache.attention_weights[position as usize] += 1.0 / UNIT_COUNT as f32;
            }
        }
    }
}

simd! {
    fn backpropagate_weighted_sum(packed: &PackedSequences, attention_weights: &[f32], d_pooled: &PaddedMatrix, d_states: &mut PaddedMatrix) {
        for sequence in 0..packed.get_sequence_count() {
            for position in packed.iter_positions(sequence) {
                add_scaled(d_states.get_row_mut(position), attention_weights[position], d_pooled.get_row(sequence));
            }
        }
    }
}

simd! {
    fn backpropagate_attention_scores(
        packed: &PackedSequences,
        states: &PaddedMatrix,
        d_pooled: &PaddedMatrix,
        context: &[f32],
        d_context: &mut [f32],
        cache: &mut PoolingCache,
    ) {
        let context: [f32; pad_to_lanes(HIDDEN_SIZE)] = context.try_into().expect("the context vector must be one padded row");
        let mut d_weights = Vec::new();
        for sequence in 0..packed.get_sequence_count() {
            d_weights.clear();
            let mut mean = 0.0;
            for position in packed.iter_positions(sequence) {
                let d_weight = dot(d_pooled.get_row(sequence), states.get_row(position));
                mean += cache.attention_weights[position] * d_weight;
                d_weights.push(d_weight);
            }
            for (position, d_weight) in packed.iter_positions(sequence).zip(&d_weights) {
                let d_score = cache.attention_weights[position] * (d_weight - mean);
                let hidden = &mut cache.hidden.get_row_mut(position)[..context.len()];
                add_scaled(d_context, d_score, hidden);
                for (hidden, context) in hidden.iter_mut().zip(&context) {
                    *hidden = d_score * context * (1.0 - *hidden * *hidden);
                }
            }
        }
    }
}
