//! One training step: the gradient of a batch, then an RMSprop update.
//!
//! A batch is split into shards of `SHARD_SIZE` whose gradients are summed in order, so the result does not depend on
//! the thread count.

use fastrand::Rng;
use foldhash::HashMap;
use rayon::prelude::*;

use super::checkpoint::TrainingState;
use super::dense_layer::BackwardContext;
use super::matrix::{HIDDEN_SIZE, PaddedMatrix};
use super::network::{HanNetwork, NetworkWeights, PassBuffers};
use super::sequences::SegmentedSong;
use crate::ml::aligned::AlignedVector;
use crate::ml::dense::{add_scaled, dot, simd, softmax};

pub const BATCH_SIZE: usize = 64;
const SHARD_SIZE: usize = 8;
const LEARNING_RATE: f32 = 0.002;
const EMBEDDING_LEARNING_RATE: f32 = 0.001;
const RMSPROP_DECAY: f32 = 0.99;
const WEIGHT_AVERAGE_DECAY: f32 = 0.99;
/// The gradient is clipped to this L2 norm.
const MAX_GRADIENT_NORM: f32 = 1.0;

pub struct TrainingExample {
    pub song: SegmentedSong,
    pub label: usize,
    /// The sample weight in the loss.
    pub weight: f32,
}

/// The gradient of the loss with respect to the layer weights and to the embeddings of `words`.
#[derive(Default)]
pub struct NetworkGradient {
    pub layers: AlignedVector,
    pub words: Vec<u32>,
    pub embeddings: PaddedMatrix,
}

pub struct RmsPropOptimiser<'a> {
    network: &'a HanNetwork,
    /// Aligned copies of the layers, which the matrix kernel reads faster.
    layers: AlignedVector,
    transposed: AlignedVector,
    shards: Vec<NetworkGradient>,
    /// One set of buffers per thread.
    pass_buffers: Vec<PassBuffers>,
    total: NetworkGradient,
}

impl<'a> RmsPropOptimiser<'a> {
    pub fn new(network: &'a HanNetwork) -> Self {
        let create_zero_gradient =
            || NetworkGradient { layers: AlignedVector::zeros(network.layout.length), ..NetworkGradient::default() };
        Self {
            network,
            layers: AlignedVector::zeros(network.layout.length),
            transposed: AlignedVector::zeros(network.layout.transposed_length),
            shards: Vec::from_fn(BATCH_SIZE / SHARD_SIZE, |_| create_zero_gradient()),
            pass_buffers: Vec::from_fn(rayon::current_num_threads(), |_| PassBuffers::default()),
            total: create_zero_gradient(),
        }
    }

    /// Computes the gradient of the mean cross-entropy of `batch`. `seed` seeds the dropout masks.
    pub fn compute_gradient(
        &mut self,
        weights: NetworkWeights,
        batch: &[&TrainingExample],
        seed: u64,
    ) -> &NetworkGradient {
        let network = self.network;
        self.layers.copy_from_slice(weights.layers);
        network.layout.transpose_weights(weights.layers, &mut self.transposed);
        let (weights, transposed) = (NetworkWeights { layers: &self.layers, ..weights }, &*self.transposed);
        let mut rng = Rng::with_seed(seed);
        let mut jobs: Vec<_> = batch.chunks(SHARD_SIZE).zip(&mut self.shards).map(|job| (job, rng.fork())).collect();
        let (shard_count, jobs_per_thread) = (jobs.len(), jobs.len().div_ceil(self.pass_buffers.len()));
        jobs.par_chunks_mut(jobs_per_thread).zip(&mut self.pass_buffers).for_each(|(jobs, buffers)| {
            for ((examples, gradient), rng) in jobs {
                let songs: Vec<&SegmentedSong> = examples.iter().map(|example| &example.song).collect();
                network.forward(weights, &songs, Some(rng), buffers);
                for (row, example) in examples.iter().enumerate() {
                    let d_scores = &mut buffers.scores.get_row_mut(row)[..network.get_genre_count()];
                    softmax(d_scores);
                    d_scores[example.label] -= 1.0;
                    d_scores.iter_mut().for_each(|d_score| *d_score *= example.weight / batch.len() as f32);
                }
                gradient.layers.fill(0.0);
                let mut context =
                    BackwardContext { weights: weights.layers, transposed, gradient: &mut gradient.layers };
                network.backward(&mut context, buffers);
                std::mem::swap(&mut gradient.words, &mut buffers.words);
                std::mem::swap(&mut gradient.embeddings, &mut buffers.d_embedded);
            }
        });
        sum_gradients(&self.shards[..shard_count], &mut self.total);
        &self.total
    }

    pub fn train_batch(&mut self, state: &mut TrainingState, batch: &[&TrainingExample], seed: u64) {
        let weights = NetworkWeights { embeddings: &state.embeddings.weights, layers: &state.layers.weights };
        let gradient = self.compute_gradient(weights, batch, seed);
        state.step_count += 1;
        apply_gradient(state, gradient);
    }
}

simd! {
    fn sum_gradients(shards: &[NetworkGradient], total: &mut NetworkGradient) {
        let mut rows: HashMap<u32, usize> = HashMap::default();
        total.words.clear();
        total.layers.fill(0.0);
        for shard in shards {
            add_scaled(&mut total.layers, 1.0, &shard.layers);
            for (index, &word) in shard.words.iter().enumerate() {
                let row = *rows.entry(word).or_insert(total.words.len());
                if row == total.words.len() {
                    total.words.push(word);
                    total.embeddings.reshape(row + 1, HIDDEN_SIZE);
                    total.embeddings.get_row_mut(row).fill(0.0);
                }
                add_scaled(total.embeddings.get_row_mut(row), 1.0, shard.embeddings.get_row(index));
            }
        }
    }
}

simd! {
    /// Updates only the embeddings of the batch's words, and lazily applies the decay for the steps that they skipped.
    fn apply_gradient(state: &mut TrainingState, gradient: &NetworkGradient) {
        let (layers, embeddings) = (&*gradient.layers, gradient.embeddings.values());
        let norm = (dot(layers, layers) + dot(embeddings, embeddings)).sqrt();
        let scale = MAX_GRADIENT_NORM / norm.max(MAX_GRADIENT_NORM);
        let compute_decay = |step_count: usize| libm::powf(RMSPROP_DECAY, step_count as f32);
        // `mean_squares` start at zero, so without bias correction the first updates would be ten times too large.
        let bias_correction = (1.0 - compute_decay(state.step_count)).sqrt();
        let trainable = &mut state.layers;
        apply_rmsprop(&mut trainable.weights, &mut trainable.mean_squares, layers, scale, RMSPROP_DECAY, LEARNING_RATE * bias_correction);
        for (row, &word) in gradient.words.iter().enumerate() {
            let last_step = std::mem::replace(&mut state.last_update_steps[word as usize], state.step_count as u32);
            let (range, trainable) = (word as usize * HIDDEN_SIZE..(word as usize + 1) * HIDDEN_SIZE, &mut state.embeddings);
            let (weights, mean_squares) = (&mut trainable.weights[range.clone()], &mut trainable.mean_squares[range]);
            let decay = compute_decay(state.step_count - last_step as usize);
            apply_rmsprop(weights, mean_squares, gradient.embeddings.get_row(row), scale, decay, EMBEDDING_LEARNING_RATE * bias_correction);
        }
        let update_rate = (1.0 - WEIGHT_AVERAGE_DECAY).max(4.0 / (3 + state.step_count) as f32);
        for (average, weight) in state.averaged_layers.iter_mut().zip(&state.layers.weights) {
            *average += update_rate * (weight - *average);
        }
    }
}

#[inline(always)]
fn apply_rmsprop(
    weights: &mut [f32],
    mean_squares: &mut [f32],
    gradient: &[f32],
    scale: f32,
    decay: f32,
    learning_rate: f32,
) {
    for ((weight, mean_square), derivative) in weights.iter_mut().zip(mean_squares).zip(gradient) {
        let derivative = derivative * scale;
        *mean_square = decay * *mean_square + (1.0 - RMSPROP_DECAY) * derivative * derivative;
        *weight -= learning_rate * derivative / (mean_square.sqrt() + 1e-8);
    }
}
