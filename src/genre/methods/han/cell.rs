//! One step of a GRU or an LSTM for one sequence, forward and backward. Gates are in PyTorch's order.

use std::f32::consts::{LN_2, LOG2_E};

use super::matrix::UNIT_COUNT;
use crate::ml::dense::LANES;

/// One value per hidden unit, padded to whole SIMD registers: the last register overlaps the previous one.
type UnitVector = [f32; PADDED_UNIT_COUNT];
const PADDED_UNIT_COUNT: usize = UNIT_COUNT.next_multiple_of(LANES);
const LAST_REGISTER_OFFSET: usize = PADDED_UNIT_COUNT - LANES;

#[inline(always)]
fn load_units(row: &[f32], slot: usize) -> UnitVector {
    let (values, mut units) = (&row[slot * UNIT_COUNT..][..UNIT_COUNT], [0.0; PADDED_UNIT_COUNT]);
    units[..LAST_REGISTER_OFFSET].copy_from_slice(&values[..LAST_REGISTER_OFFSET]);
    units[LAST_REGISTER_OFFSET..].copy_from_slice(&values[UNIT_COUNT - LANES..]);
    units
}

#[inline(always)]
fn store_units(row: &mut [f32], slot: usize, units: &UnitVector) {
    let values = &mut row[slot * UNIT_COUNT..][..UNIT_COUNT];
    values[..LAST_REGISTER_OFFSET].copy_from_slice(&units[..LAST_REGISTER_OFFSET]);
    values[UNIT_COUNT - LANES..].copy_from_slice(&units[LAST_REGISTER_OFFSET..]);
}

/// Computes `$value` for each `$unit`. A macro, because a closure may be compiled without the caller's SIMD.
macro_rules! map_units {
    ($unit:ident => $value:expr) => {{
        let mut units = [0.0; PADDED_UNIT_COUNT];
        for $unit in 0..PADDED_UNIT_COUNT {
            units[$unit] = $value;
        }
        units
    }};
}

#[inline(always)]
fn sum_units(left: &[f32], right: &[f32], slot: usize) -> UnitVector {
    let (left, right) = (load_units(left, slot), load_units(right, slot));
    map_units!(u => left[u] + right[u])
}

#[inline(always)]
fn accumulate_units(row: &mut [f32], slot: usize, units: &UnitVector) {
    let previous = load_units(row, slot);
    store_units(row, slot, &map_units!(u => previous[u] + units[u]));
}

/// Flushes values below 1e-20 to zero. Vanishing gradients would become subnormal, which is slow on many processors.
#[inline(always)]
fn flush_to_zero(value: f32) -> f32 {
    if value.abs() < 1e-20 { 0.0 } else { value }
}

#[derive(Clone, Copy)]
pub enum CellKind {
    Gru,
    Lstm,
}

/// The cache slot that the next time step reads: the GRU hidden state, or the LSTM cell state.
const STATE_SLOT: usize = 4;
/// The width of one time step's cache: four gate slots, then [`STATE_SLOT`].
pub const STEP_CACHE_WIDTH: usize = (STATE_SLOT + 1) * UNIT_COUNT;

/// The input and output gradient buffers of one backward step.
pub struct CellGradients<'a> {
    /// The gradient with respect to this step's hidden state, from the layer above.
    pub state: &'a [f32],
    /// The hidden-state gradient from the next step. Overwritten with the previous step's gradient through the direct
    /// path, which bypasses the weights.
    pub carried: &'a mut [f32],
    /// As `carried`, for the LSTM cell state.
    pub carried_cell: &'a mut [f32],
    /// The gradient with respect to the projected input; accumulated.
    pub input: &'a mut [f32],
    /// The gradient with respect to the previous step's projected hidden state; overwritten.
    pub recurrent: &'a mut [f32],
}

impl CellKind {
    pub fn get_gate_width(self) -> usize {
        match self {
            Self::Gru => 3 * UNIT_COUNT,
            Self::Lstm => 4 * UNIT_COUNT,
        }
    }

    /// `input` and `recurrent` are already projected, and `previous_cache` is the cache of the previous time step.
    #[inline(always)]
    pub fn forward(
        self,
        input: &[f32],
        recurrent: &[f32],
        previous_cache: &[f32],
        cache: &mut [f32],
        state: &mut [f32],
    ) {
        let previous_state = load_units(previous_cache, STATE_SLOT);
        let (first_gate, second_gate) = (sum_units(input, recurrent, 0), sum_units(input, recurrent, 1));
        let (first_gate, second_gate) =
            (map_units!(u => sigmoid(first_gate[u])), map_units!(u => sigmoid(second_gate[u])));
        store_units(cache, 0, &first_gate);
        store_units(cache, 1, &second_gate);
        match self {
            Self::Gru => {
                let (reset, update, input, recurrent_term) =
                    (first_gate, second_gate, load_units(input, 2), load_units(recurrent, 2));
                let candidate = map_units!(u => tanh(input[u] + reset[u] * recurrent_term[u]));
                let output = map_units!(u => candidate[u] + update[u] * (previous_state[u] - candidate[u]));
                store_units(cache, 2, &candidate);
                store_units(cache, 3, &recurrent_term);
                store_units(cache, STATE_SLOT, &output);
                store_units(state, 0, &output);
            }
            Self::Lstm => {
                let (input_gate, forget_gate, candidate, output_gate) =
                    (first_gate, second_gate, sum_units(input, recurrent, 2), sum_units(input, recurrent, 3));
                let (candidate, output_gate) =
                    (map_units!(u => tanh(candidate[u])), map_units!(u => sigmoid(output_gate[u])));
                let cell = map_units!(u => forget_gate[u] * previous_state[u] + input_gate[u] * candidate[u]);
                store_units(cache, 2, &candidate);
                store_units(cache, 3, &output_gate);
                store_units(cache, STATE_SLOT, &cell);
                store_units(state, 0, &map_units!(u => output_gate[u] * tanh(cell[u])));
            }
        }
    }

    #[inline(always)]
    pub fn backward(self, previous_cache: &[f32], cache: &[f32], gradients: CellGradients) {
        let (previous_state, candidate) = (load_units(previous_cache, STATE_SLOT), load_units(cache, 2));
        let d_state = sum_units(gradients.state, gradients.carried, 0);
        let d_state = map_units!(u => flush_to_zero(d_state[u]));
        match self {
            Self::Gru => {
                let (reset, update, recurrent_term) =
                    (load_units(cache, 0), load_units(cache, 1), load_units(cache, 3));
                let d_candidate = map_units!(u => d_state[u] * (1.0 - update[u]) * (1.0 - candidate[u] * candidate[u]));
                let d_reset = map_units!(u => d_candidate[u] * recurrent_term[u] * reset[u] * (1.0 - reset[u]));
                let d_update =
                    map_units!(u => d_state[u] * (previous_state[u] - candidate[u]) * update[u] * (1.0 - update[u]));
                accumulate_units(gradients.input, 0, &d_reset);
                accumulate_units(gradients.input, 1, &d_update);
                accumulate_units(gradients.input, 2, &d_candidate);
                store_units(gradients.recurrent, 0, &d_reset);
                store_units(gradients.recurrent, 1, &d_update);
                store_units(gradients.recurrent, 2, &map_units!(u => d_candidate[u] * reset[u]));
                store_units(gradients.carried, 0, &map_units!(u => d_state[u] * update[u]));
            }
            Self::Lstm => {
                let (input_gate, forget_gate, output_gate) =
                    (load_units(cache, 0), load_units(cache, 1), load_units(cache, 3));
                let (cell, d_next_cell) = (load_units(cache, STATE_SLOT), load_units(gradients.carried_cell, 0));
                let cell_activation = map_units!(u => tanh(cell[u]));
                let d_cell = map_units!(u => flush_to_zero(d_next_cell[u] + d_state[u] * output_gate[u] * (1.0 - cell_activation[u] * cell_activation[u])));
                let d_gates = [
                    map_units!(u => d_cell[u] * candidate[u] * input_gate[u] * (1.0 - input_gate[u])),
                    map_units!(u => d_cell[u] * previous_state[u] * forget_gate[u] * (1.0 - forget_gate[u])),
                    map_units!(u => d_cell[u] * input_gate[u] * (1.0 - candidate[u] * candidate[u])),
                    map_units!(u => d_state[u] * cell_activation[u] * output_gate[u] * (1.0 - output_gate[u])),
                ];
                for (slot, d_gate) in d_gates.iter().enumerate() {
                    accumulate_units(gradients.input, slot, d_gate);
                    store_units(gradients.recurrent, slot, d_gate);
                }
                store_units(gradients.carried_cell, 0, &map_units!(u => d_cell[u] * forget_gate[u]));
                gradients.carried.fill(0.0);
            }
        }
    }
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + approximate_exp2(x * -LOG2_E))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    2.0 / (1.0 + approximate_exp2(x * (-2.0 * LOG2_E))) - 1.0
}

#[inline(always)]
fn approximate_exp2(x: f32) -> f32 {
    /// Adding this rounds to an integer and leaves that integer, plus the exponent bias 127, in the low mantissa bits.
    const ROUNDING_OFFSET: f32 = (3 << 22) as f32 + 127.0;
    let x = x.clamp(-40.0, 40.0);
    let rounded = x + ROUNDING_OFFSET;
    let remainder = (x - (rounded - ROUNDING_OFFSET)) * LN_2;
    let series =
        remainder.mul_add(1.0 / 720.0, 1.0 / 120.0).mul_add(remainder, 1.0 / 24.0).mul_add(remainder, 1.0 / 6.0);
    series.mul_add(remainder, 0.5).mul_add(remainder, 1.0).mul_add(remainder, 1.0)
        * f32::from_bits(rounded.to_bits() << 23)
}
