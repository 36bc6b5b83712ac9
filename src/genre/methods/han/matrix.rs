//! The network's layer sizes, and matrices with rows padded to whole SIMD registers.

use std::ops::Range;

use crate::ml::aligned::AlignedVector;
use crate::ml::dense::LANES;

/// The size of a recurrent state in one direction.
pub const UNIT_COUNT: usize = 50;
/// The size of an embedding, a line vector, a song vector and the attention layers.
pub const HIDDEN_SIZE: usize = 2 * UNIT_COUNT;

pub const fn pad_to_lanes(width: usize) -> usize {
    width.next_multiple_of(LANES)
}

/// A buffer that is reused from batch to batch. Its padding stays zero while its width stays the same.
#[derive(Default)]
pub struct PaddedMatrix {
    values: AlignedVector,
    stride: usize,
    row_count: usize,
}

/// A view of a range of rows, starting at a column offset.
#[derive(Clone, Copy)]
pub struct MatrixView<'a> {
    pub values: &'a [f32],
    pub stride: usize,
    pub row_count: usize,
}

impl PaddedMatrix {
    /// Sets the shape without clearing the values; the caller must overwrite them.
    pub fn reshape(&mut self, row_count: usize, width: usize) {
        (self.row_count, self.stride) = (row_count, pad_to_lanes(width));
        self.values.ensure_length(row_count * self.stride);
    }

    pub fn reset_to_zeros(&mut self, row_count: usize, width: usize) {
        self.reshape(row_count, width);
        self.values_mut().fill(0.0);
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    #[inline(always)]
    pub fn get_row(&self, row: usize) -> &[f32] {
        &self.values[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn get_row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.stride..][..self.stride]
    }

    /// Borrows `read_row` immutably and `write_row` mutably. They must differ.
    #[inline(always)]
    pub fn get_row_pair(&mut self, read_row: usize, write_row: usize) -> (&[f32], &mut [f32]) {
        let ranges = [read_row, write_row].map(|row| row * self.stride..(row + 1) * self.stride);
        let [read_row, write_row] =
            self.values.get_disjoint_mut(ranges).expect("row indices must be distinct and in bounds");
        (read_row, write_row)
    }

    pub fn values(&self) -> &[f32] {
        &self.values[..self.row_count * self.stride]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values[..self.row_count * self.stride]
    }

    pub fn as_view(&self) -> MatrixView<'_> {
        self.slice_rows(0..self.row_count, 0)
    }

    pub fn slice_rows(&self, rows: Range<usize>, first_column: usize) -> MatrixView<'_> {
        MatrixView {
            values: &self.values[rows.start * self.stride + first_column..],
            stride: self.stride,
            row_count: rows.len(),
        }
    }
}
