//! The layers of each variant, and the forward and backward passes over a batch of songs.

use fastrand::Rng;
use foldhash::HashMap;

use super::Variant;
use super::cell::CellKind;
use super::dense_layer::{BackwardContext, DenseLayer, WeightLayout};
use super::matrix::{HIDDEN_SIZE, PaddedMatrix, UNIT_COUNT};
use super::pooling::{PoolingCache, PoolingLayer};
use super::recurrent::{RecurrentCache, RecurrentLayer};
use super::sequences::{PackedSequences, SegmentedSong};

/// The dropout rate of line vectors and song vectors.
const POOLED_DROPOUT: f32 = 0.5;
/// The dropout rates of whole words, and of the embedding elements of the remaining words.
const WORD_DROPOUT: f32 = 0.15;
const EMBEDDING_DROPOUT: f32 = 0.2;

/// The network architecture, without weights.
#[derive(Clone)]
pub struct HanNetwork {
    pub layout: WeightLayout,
    /// A word-level and a line-level encoder, or a single word-level encoder for the flat LSTM.
    encoders: Vec<SequenceEncoder>,
    output: DenseLayer,
}

#[derive(Clone)]
struct SequenceEncoder {
    directions: Vec<RecurrentLayer>,
    pooling: PoolingLayer,
}

/// Borrowed embedding and layer weights.
#[derive(Clone, Copy)]
pub struct NetworkWeights<'a> {
    /// [`HIDDEN_SIZE`] values per word.
    pub embeddings: &'a [f32],
    pub layers: &'a [f32],
}

/// The activations and gradients of one pass, reused by the next pass through the same network.
#[derive(Default)]
pub struct PassBuffers {
    /// The embedding row of each distinct word of the batch.
    pub words: Vec<u32>,
    embedded: PaddedMatrix,
    mask: DropoutMask,
    /// After the backward pass, the gradient with respect to the embedding of each of `words`.
    pub d_embedded: PaddedMatrix,
    levels: [EncoderBuffers; 2],
    /// The logits per song and genre. The caller overwrites them with their gradient before the backward pass.
    pub scores: PaddedMatrix,
}

#[derive(Default)]
struct EncoderBuffers {
    packed: PackedSequences,
    directions: [RecurrentCache; 2],
    pooling: PoolingCache,
    states: PaddedMatrix,
    d_states: PaddedMatrix,
    pooled: PaddedMatrix,
    d_pooled: PaddedMatrix,
    mask: DropoutMask,
}

/// The element-wise dropout factors of a matrix; empty during inference.
#[derive(Default)]
struct DropoutMask(Vec<f32>);

impl DropoutMask {
    /// Zeroes rows at `row_dropout_rate` and elements at `dropout_rate`, and rescales for `dropout_rate` only. Does
    /// nothing without `rng`.
    fn apply_dropout(
        &mut self,
        matrix: &mut PaddedMatrix,
        row_dropout_rate: f32,
        dropout_rate: f32,
        rng: Option<&mut Rng>,
    ) {
        self.0.clear();
        let Some(rng) = rng else { return };
        let (mut bytes, drop_threshold) = (vec![0; matrix.stride()], (dropout_rate * 256.0) as u8);
        for _ in 0..matrix.row_count() {
            let factor = f32::from(rng.f32() >= row_dropout_rate) * 256.0 / (256.0 - f32::from(drop_threshold));
            rng.fill(&mut bytes);
            self.0.extend(bytes.iter().map(|&byte| if byte < drop_threshold { 0.0 } else { factor }));
        }
        self.apply_mask(matrix);
    }

    fn apply_mask(&self, matrix: &mut PaddedMatrix) {
        matrix.values_mut().iter_mut().zip(&self.0).for_each(|(value, factor)| *value *= factor);
    }
}

impl HanNetwork {
    pub fn new(variant: Variant, genre_count: usize) -> Self {
        let mut layout = WeightLayout::default();
        let mut create_bidirectional_encoder = || SequenceEncoder {
            directions: [false, true]
                .map(|is_reversed| RecurrentLayer::new(&mut layout, CellKind::Gru, is_reversed))
                .into(),
            pooling: if variant == Variant::Average {
                PoolingLayer::Mean
            } else {
                PoolingLayer::with_attention(&mut layout)
            },
        };
        let encoders = if variant == Variant::Lstm {
            vec![SequenceEncoder {
                directions: vec![RecurrentLayer::new(&mut layout, CellKind::Lstm, false)],
                pooling: PoolingLayer::Max,
            }]
        } else {
            vec![create_bidirectional_encoder(), create_bidirectional_encoder()]
        };
        let output = layout.add_layer(encoders[0].get_output_size(), genre_count);
        Self { layout, encoders, output }
    }

    pub fn get_genre_count(&self) -> usize {
        self.output.output_size
    }

    /// Glorot uniform initialisation with zero biases. A layer with no inputs is a weight vector, so its biases are
    /// randomised.
    pub fn initialise_weights(&self, rng: &mut Rng) -> Vec<f32> {
        let mut weights = vec![0.0; self.layout.length];
        for layer in &self.layout.layers {
            let limit = (6.0 / (layer.input_size + layer.output_size) as f32).sqrt();
            let random_range = if layer.input_size == 0 { layer.get_bias_range() } else { layer.get_matrix_range() };
            for row in weights[random_range].chunks_mut(layer.get_stride()) {
                row[..layer.output_size].fill_with(|| (rng.f32() * 2.0 - 1.0) * limit);
            }
        }
        weights
    }

    /// Writes the logits to `buffers.scores`. `dropout_rng` is `None` in inference.
    pub fn forward(
        &self,
        weights: NetworkWeights,
        songs: &[&SegmentedSong],
        mut dropout_rng: Option<&mut Rng>,
        buffers: &mut PassBuffers,
    ) {
        buffers.pack_batch(songs, self.encoders.len() == 1);
        buffers.embedded.reshape(buffers.words.len(), HIDDEN_SIZE);
        for (row, &word) in buffers.words.iter().enumerate() {
            buffers.embedded.get_row_mut(row)[..HIDDEN_SIZE]
                .copy_from_slice(&weights.embeddings[word as usize * HIDDEN_SIZE..][..HIDDEN_SIZE]);
        }
        buffers.mask.apply_dropout(&mut buffers.embedded, WORD_DROPOUT, EMBEDDING_DROPOUT, dropout_rng.as_deref_mut());
        let mut inputs = &buffers.embedded;
        for (encoder, level) in self.encoders.iter().zip(&mut buffers.levels) {
            encoder.forward(weights.layers, inputs, level);
            level.mask.apply_dropout(&mut level.pooled, 0.0, POOLED_DROPOUT, dropout_rng.as_deref_mut());
            inputs = &level.pooled;
        }
        self.output.forward(weights.layers, inputs.as_view(), &mut buffers.scores);
    }

    /// Accumulates the layer gradient into `context`, and writes `buffers.d_embedded`.
    pub fn backward(&self, context: &mut BackwardContext, buffers: &mut PassBuffers) {
        let top = &mut buffers.levels[self.encoders.len() - 1];
        top.d_pooled.reset_to_zeros(top.pooled.row_count(), self.output.input_size);
        self.output.backward(context, top.pooled.as_view(), &buffers.scores, &mut top.d_pooled);
        let [lower, upper] = &mut buffers.levels;
        if let Some(encoder) = self.encoders.get(1) {
            encoder.backward(context, upper, &lower.pooled, &mut lower.d_pooled);
        }
        self.encoders[0].backward(context, lower, &buffers.embedded, &mut buffers.d_embedded);
        buffers.mask.apply_mask(&mut buffers.d_embedded);
    }

    /// After a forward pass of one song, returns each segment's weight in the song and each word's weight in its
    /// segment.
    pub fn get_attention_weights(&self, buffers: &PassBuffers) -> (Vec<f32>, Vec<f32>) {
        let [lower, upper] = &buffers.levels;
        let get_word_weights = |segment: usize| {
            lower.packed.iter_positions(segment).map(|position| lower.pooling.attention_weights[position])
        };
        if self.encoders.len() == 1 {
            return (vec![1.0], get_word_weights(0).collect());
        }
        (
            upper.pooling.attention_weights.clone(),
            upper.packed.items.iter().flat_map(|&segment| get_word_weights(segment as usize)).collect(),
        )
    }
}

impl SequenceEncoder {
    fn get_output_size(&self) -> usize {
        self.directions.len() * UNIT_COUNT
    }

    fn forward(&self, weights: &[f32], inputs: &PaddedMatrix, level: &mut EncoderBuffers) {
        level.states.reshape(level.packed.items.len(), self.get_output_size());
        for (direction, cache) in self.directions.iter().zip(&mut level.directions) {
            direction.forward(weights, &level.packed, inputs, cache, &mut level.states);
        }
        level.pooled.reset_to_zeros(level.packed.get_sequence_count(), self.get_output_size());
        self.pooling.forward(weights, &level.packed, &level.states, &mut level.pooling, &mut level.pooled);
    }

    fn backward(
        &self,
        context: &mut BackwardContext,
        level: &mut EncoderBuffers,
        inputs: &PaddedMatrix,
        d_inputs: &mut PaddedMatrix,
    ) {
        let EncoderBuffers { packed, directions, pooling, states, d_states, d_pooled, mask, .. } = level;
        mask.apply_mask(d_pooled);
        d_states.reset_to_zeros(states.row_count(), self.get_output_size());
        self.pooling.backward(context, packed, pooling, d_pooled, (states, d_states));
        d_inputs.reset_to_zeros(inputs.row_count(), HIDDEN_SIZE);
        for (direction, cache) in self.directions.iter().zip(directions) {
            direction.backward(context, packed, cache, (states, d_states), (inputs, d_inputs));
        }
    }
}

impl PassBuffers {
    /// Packs `songs`, deduplicating words and, unless `is_flat`, segments.
    fn pack_batch(&mut self, songs: &[&SegmentedSong], is_flat: bool) {
        let mut word_rows: HashMap<u32, u32> = HashMap::default();
        let mut segment_rows: HashMap<&[u32], u32> = HashMap::default();
        let (mut words, mut segment_ends, mut segments, mut song_ends) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        self.words.clear();
        for song in songs {
            for segment in song.iter_segments() {
                let next_row = segment_ends.len() as u32;
                let row = if is_flat { next_row } else { *segment_rows.entry(segment).or_insert(next_row) };
                segments.push(row);
                if row == next_row {
                    words.extend(segment.iter().map(|&word| {
                        *word_rows.entry(word).or_insert_with(|| {
                            self.words.push(word);
                            self.words.len() as u32 - 1
                        })
                    }));
                    segment_ends.push(words.len());
                }
            }
            song_ends.push(segments.len());
        }
        self.levels[0].packed.pack_sequences(&words, &segment_ends);
        self.levels[1].packed.pack_sequences(&segments, &song_ends);
    }
}
