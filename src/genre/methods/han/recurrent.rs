//! One direction of a recurrent layer, over all the sequences of a batch at once.

use std::ops::Range;

use super::cell::{CellGradients, CellKind, STEP_CACHE_WIDTH};
use super::dense_layer::{BackwardContext, DenseLayer, WeightLayout};
use super::matrix::{HIDDEN_SIZE, PaddedMatrix, UNIT_COUNT};
use super::sequences::PackedSequences;
use crate::ml::dense::simd;

#[derive(Clone)]
pub struct RecurrentLayer {
    cell: CellKind,
    is_reversed: bool,
    input: DenseLayer,
    recurrent: DenseLayer,
}

/// The activations that the forward pass saves for the backward pass, and scratch buffers for both.
#[derive(Default)]
pub struct RecurrentCache {
    /// The projection of each distinct input; in the backward pass, its gradient.
    projected: PaddedMatrix,
    /// The cell's cache at each position.
    step_caches: PaddedMatrix,
    step_projection: PaddedMatrix,
    carried: PaddedMatrix,
    carried_cell: PaddedMatrix,
}

impl RecurrentLayer {
    pub fn new(layout: &mut WeightLayout, cell: CellKind, is_reversed: bool) -> Self {
        Self {
            cell,
            is_reversed,
            input: layout.add_layer(HIDDEN_SIZE, cell.get_gate_width()),
            recurrent: layout.add_layer(UNIT_COUNT, cell.get_gate_width()),
        }
    }

    /// Returns the offset of this direction's units in a row of hidden states.
    fn get_column_offset(&self) -> usize {
        if self.is_reversed { UNIT_COUNT } else { 0 }
    }

    /// Returns the positions processed at `step`, and the predecessor positions of those that continue a sequence.
    fn get_step_positions(&self, packed: &PackedSequences, step: usize) -> (Range<usize>, Range<usize>) {
        let get_positions = |step: usize| {
            packed.get_step_range(if self.is_reversed { packed.get_step_count() - 1 - step } else { step })
        };
        let (positions, previous_positions) = (get_positions(step), step.checked_sub(1).map_or(0..0, get_positions));
        let continued_count = positions.len().min(previous_positions.len());
        (positions, previous_positions.start..previous_positions.start + continued_count)
    }

    pub fn forward(
        &self,
        weights: &[f32],
        packed: &PackedSequences,
        inputs: &PaddedMatrix,
        cache: &mut RecurrentCache,
        states: &mut PaddedMatrix,
    ) {
        self.input.forward(weights, inputs.as_view(), &mut cache.projected);
        cache.step_caches.reshape(packed.items.len(), STEP_CACHE_WIDTH);
        for step in 0..packed.get_step_count() {
            let (positions, previous_positions) = self.get_step_positions(packed, step);
            self.recurrent.forward(
                weights,
                states.slice_rows(previous_positions.clone(), self.get_column_offset()),
                &mut cache.step_projection,
            );
            run_forward_step(
                self,
                &weights[self.recurrent.get_bias_range()],
                packed,
                positions,
                previous_positions,
                cache,
                states,
            );
        }
    }

    /// Accumulates into the gradient in `context` and into `d_inputs`.
    pub fn backward(
        &self,
        context: &mut BackwardContext,
        packed: &PackedSequences,
        cache: &mut RecurrentCache,
        (states, d_states): (&PaddedMatrix, &PaddedMatrix),
        (inputs, d_inputs): (&PaddedMatrix, &mut PaddedMatrix),
    ) {
        cache.projected.reset_to_zeros(inputs.row_count(), self.cell.get_gate_width());
        cache.carried.reset_to_zeros(packed.get_sequence_count(), UNIT_COUNT);
        cache.carried_cell.reset_to_zeros(packed.get_sequence_count(), UNIT_COUNT);
        for step in (0..packed.get_step_count()).rev() {
            let (positions, previous_positions) = self.get_step_positions(packed, step);
            cache.step_projection.reshape(positions.len(), self.cell.get_gate_width());
            run_backward_step(self, packed, positions, previous_positions.clone(), cache, d_states);
            self.recurrent.backward(
                context,
                states.slice_rows(previous_positions, self.get_column_offset()),
                &cache.step_projection,
                &mut cache.carried,
            );
        }
        self.input.backward(context, inputs.as_view(), &cache.projected, d_inputs);
    }
}

/// The all-zero cache before a sequence's first step.
static INITIAL_STEP_CACHE: [f32; STEP_CACHE_WIDTH] = [0.0; STEP_CACHE_WIDTH];

simd! {
    fn run_forward_step(
        layer: &RecurrentLayer,
        biases: &[f32],
        packed: &PackedSequences,
        positions: Range<usize>,
        previous_positions: Range<usize>,
        cache: &mut RecurrentCache,
        states: &mut PaddedMatrix,
    ) {
        for (rank, position) in positions.enumerate() {
            let (recurrent, (previous_cache, step_cache)) = if rank < previous_positions.len() {
                (cache.step_projection.get_row(rank), cache.step_caches.get_row_pair(previous_positions.start + rank, position))
            } else {
                (biases, (&INITIAL_STEP_CACHE[..], cache.step_caches.get_row_mut(position)))
            };
            let input = cache.projected.get_row(packed.items[position] as usize);
            layer.cell.forward(input, recurrent, previous_cache, step_cache, &mut states.get_row_mut(position)[layer.get_column_offset()..]);
        }
    }
}

simd! {
    fn run_backward_step(
        layer: &RecurrentLayer,
        packed: &PackedSequences,
        positions: Range<usize>,
        previous_positions: Range<usize>,
        cache: &mut RecurrentCache,
        d_states: &PaddedMatrix,
    ) {
        for (rank, position) in positions.enumerate() {
            let previous_cache = if rank < previous_positions.len() { cache.step_caches.get_row(previous_positions.start + rank) } else { &INITIAL_STEP_CACHE };
            let gradients = CellGradients {
                state: &d_states.get_row(position)[layer.get_column_offset()..],
                carried: cache.carried.get_row_mut(rank),
                carried_cell: cache.carried_cell.get_row_mut(rank),
                input: cache.projected.get_row_mut(packed.items[position] as usize),
                recurrent: cache.step_projection.get_row_mut(rank),
            };
            layer.cell.backward(previous_cache, cache.step_caches.get_row(position), gradients);
        }
    }
}
