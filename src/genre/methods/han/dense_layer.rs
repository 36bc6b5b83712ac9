//! A fully connected layer, stored as a range of the network's flat weight array.

use std::ops::Range;

use super::matmul::{multiply_matrices, multiply_transposed};
use super::matrix::{MatrixView, PaddedMatrix, pad_to_lanes};
use crate::ml::aligned::add_scaled;
use crate::ml::dense::simd;

/// The weights are one padded row per input, followed by one row of biases.
#[derive(Clone, Copy)]
pub struct DenseLayer {
    pub input_size: usize,
    pub output_size: usize,
    offset: usize,
    transposed_offset: usize,
}

/// Allocates consecutive ranges of the flat weight array to layers.
#[derive(Clone, Default)]
pub struct WeightLayout {
    pub layers: Vec<DenseLayer>,
    pub length: usize,
    pub transposed_length: usize,
}

/// The weights and the gradient buffer of a backward pass.
pub struct BackwardContext<'a> {
    pub weights: &'a [f32],
    /// The output of [`WeightLayout::transpose_weights`].
    pub transposed: &'a [f32],
    /// Has the same layout as `weights`.
    pub gradient: &'a mut [f32],
}

impl WeightLayout {
    pub fn add_layer(&mut self, input_size: usize, output_size: usize) -> DenseLayer {
        let layer =
            DenseLayer { input_size, output_size, offset: self.length, transposed_offset: self.transposed_length };
        (self.length, self.transposed_length) = (layer.get_bias_range().end, layer.get_transposed_range().end);
        self.layers.push(layer);
        layer
    }

    pub fn transpose_weights(&self, weights: &[f32], transposed: &mut [f32]) {
        for layer in &self.layers {
            let target = &mut transposed[layer.get_transposed_range()];
            for (input, row) in weights[layer.get_matrix_range()].chunks(layer.get_stride()).enumerate() {
                for (output, &weight) in row[..layer.output_size].iter().enumerate() {
                    target[output * pad_to_lanes(layer.input_size) + input] = weight;
                }
            }
        }
    }
}

impl DenseLayer {
    pub fn get_stride(&self) -> usize {
        pad_to_lanes(self.output_size)
    }

    pub fn get_matrix_range(&self) -> Range<usize> {
        self.offset..self.offset + self.input_size * self.get_stride()
    }

    pub fn get_bias_range(&self) -> Range<usize> {
        self.get_matrix_range().end..self.get_matrix_range().end + self.get_stride()
    }

    fn get_transposed_range(&self) -> Range<usize> {
        self.transposed_offset..self.transposed_offset + self.output_size * pad_to_lanes(self.input_size)
    }

    pub fn forward(&self, weights: &[f32], inputs: MatrixView, outputs: &mut PaddedMatrix) {
        outputs.reshape(inputs.row_count, self.output_size);
        multiply_matrices(
            outputs.values_mut(),
            self.get_stride(),
            inputs,
            &weights[self.get_matrix_range()],
            Some(&weights[self.get_bias_range()]),
        );
    }

    /// Accumulates into the layer's gradient and `d_inputs`. Rows of `d_outputs` beyond those of `inputs` correspond to
    /// zero inputs.
    pub fn backward(
        &self,
        context: &mut BackwardContext,
        inputs: MatrixView,
        d_outputs: &PaddedMatrix,
        d_inputs: &mut PaddedMatrix,
    ) {
        add_rows(&mut context.gradient[self.get_bias_range()], d_outputs);
        multiply_transposed(
            &mut context.gradient[self.get_matrix_range()],
            self.get_stride(),
            inputs,
            d_outputs.values(),
        );
        let (d_outputs, transposed) =
            (d_outputs.slice_rows(0..inputs.row_count, 0), &context.transposed[self.get_transposed_range()]);
        multiply_matrices(d_inputs.values_mut(), pad_to_lanes(self.input_size), d_outputs, transposed, None);
    }
}

simd! {
    fn add_rows(sum: &mut [f32], matrix: &PaddedMatrix) {
        for row in 0..matrix.row_count() {
            add_scaled(sum, 1.0, matrix.get_row(row));
        }
    }
}
