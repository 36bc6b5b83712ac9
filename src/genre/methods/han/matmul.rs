//! Matrix multiplication kernels, which dominate the network's run time.
//!
//! Each output element is one chain of fused multiply-adds in a fixed order, so its bits depend on neither the
//! instruction set nor the other rows of the batch. The kernels use explicit intrinsics because the compiler does not
//! keep a tile of this size in registers.

use super::matrix::MatrixView;

/// The number of output rows held in registers. It divides every layer's input size.
const TILE_ROW_COUNT: usize = 5;
/// The number of rows that a transposed product accumulates per block, chosen to fit the L1 cache.
const DEPTH_BLOCK_SIZE: usize = 64;

/// `output = bias + a × b`, or `output += a × b` if `bias` is `None`. The rows of `output` and `b` have length `width`.
pub fn multiply_matrices(output: &mut [f32], width: usize, a: MatrixView, b: &[f32], bias: Option<&[f32]>) {
    dispatch_kernel(
        output,
        &MatmulOperands { a, b, width, bias, row_count: a.row_count, depth: b.len() / width, is_transposed: false },
    );
}

/// `output += aᵀ × b`. The rows of `output` and `b` have length `width`.
pub fn multiply_transposed(output: &mut [f32], width: usize, a: MatrixView, b: &[f32]) {
    let row_count = output.len() / width;
    assert!(row_count.is_multiple_of(TILE_ROW_COUNT));
    for first_row in (0..a.row_count).step_by(DEPTH_BLOCK_SIZE) {
        let depth = DEPTH_BLOCK_SIZE.min(a.row_count - first_row);
        let (a, b) = (MatrixView { values: &a.values[first_row * a.stride..], ..a }, &b[first_row * width..]);
        dispatch_kernel(output, &MatmulOperands { a, b, width, bias: None, row_count, depth, is_transposed: true });
    }
}

struct MatmulOperands<'a> {
    a: MatrixView<'a>,
    b: &'a [f32],
    width: usize,
    bias: Option<&'a [f32]>,
    row_count: usize,
    depth: usize,
    is_transposed: bool,
}

fn dispatch_kernel(output: &mut [f32], operands: &MatmulOperands) {
    #[cfg(target_arch = "x86_64")]
    if x86::try_avx512_kernel(output, operands) || x86::try_avx2_kernel(output, operands) {
        return;
    }
    run_portable_kernel(output, operands);
}

fn run_portable_kernel(output: &mut [f32], operands: &MatmulOperands) {
    let multiply_add =
        |factor: f32, b: [f32; 4], sum: [f32; 4]| std::array::from_fn(|lane| factor.mul_add(b[lane], sum[lane]));
    for column in (0..operands.width).step_by(16) {
        operands.compute_panel::<4, 4>(output, column, &multiply_add);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::MatmulOperands;

    /// Returns `false` without writing to `output` if the processor lacks the instruction set.
    pub fn try_avx512_kernel(output: &mut [f32], operands: &MatmulOperands) -> bool {
        // SAFETY: the feature was just detected.
        is_x86_feature_detected!("avx512f").then(|| unsafe { run_avx512_kernel(output, operands) }).is_some()
    }

    pub fn try_avx2_kernel(output: &mut [f32], operands: &MatmulOperands) -> bool {
        let is_supported = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        // SAFETY: the features were just detected.
        is_supported.then(|| unsafe { run_avx2_kernel(output, operands) }).is_some()
    }

    #[target_feature(enable = "avx512f")]
    fn run_avx512_kernel(output: &mut [f32], operands: &MatmulOperands) {
        // SAFETY: the register is sixteen floats, and any bits are valid in both types.
        let multiply_add = |factor: f32, b: [f32; 16], sum: [f32; 16]| unsafe {
            let [b, sum] = transmute::<[[f32; 16]; 2], [__m512; 2]>([b, sum]);
            transmute::<__m512, [f32; 16]>(_mm512_fmadd_ps(_mm512_set1_ps(factor), b, sum))
        };
        // A single-row GRU or LSTM step: computing the full row as one tile hides the multiply-add latency.
        match (operands.row_count, operands.width / 16) {
            (1, 10) => return operands.compute_tile::<1, 10, 16, false>(output, 0, 0, &multiply_add),
            (1, 13) => return operands.compute_tile::<1, 13, 16, false>(output, 0, 0, &multiply_add),
            _ => {}
        }
        let mut column = 0;
        while column < operands.width {
            column += match (operands.width - column) / 16 {
                1 | 2 => operands.compute_panel::<1, 16>(output, column, &multiply_add),
                3 | 6 => operands.compute_panel::<3, 16>(output, column, &multiply_add),
                4 | 7 | 8 => operands.compute_panel::<4, 16>(output, column, &multiply_add),
                _ => operands.compute_panel::<5, 16>(output, column, &multiply_add),
            };
        }
    }

    #[target_feature(enable = "avx2,fma")]
    fn run_avx2_kernel(output: &mut [f32], operands: &MatmulOperands) {
        let multiply_add = |factor: f32, b: [f32; 8], sum: [f32; 8]| {
            bytemuck::cast(_mm256_fmadd_ps(_mm256_set1_ps(factor), bytemuck::cast(b), bytemuck::cast(sum)))
        };
        for column in (0..operands.width).step_by(16) {
            operands.compute_panel::<2, 8>(output, column, &multiply_add);
        }
    }
}

/// `factor * b + sum` for a register of `N` lanes.
trait MultiplyAdd<const N: usize>: Fn(f32, [f32; N], [f32; N]) -> [f32; N] {}
impl<const N: usize, F: Fn(f32, [f32; N], [f32; N]) -> [f32; N]> MultiplyAdd<N> for F {}

impl MatmulOperands<'_> {
    /// Computes `REGISTER_COUNT * N` columns starting at `column`, and returns that column count.
    #[inline(always)]
    fn compute_panel<const REGISTER_COUNT: usize, const N: usize>(
        &self,
        output: &mut [f32],
        column: usize,
        multiply_add: &impl MultiplyAdd<N>,
    ) -> usize {
        let tiled_row_count = self.row_count - self.row_count % TILE_ROW_COUNT;
        for row in (0..tiled_row_count).step_by(TILE_ROW_COUNT) {
            if self.is_transposed {
                self.compute_tile::<TILE_ROW_COUNT, REGISTER_COUNT, N, true>(output, row, column, multiply_add);
            } else {
                self.compute_tile::<TILE_ROW_COUNT, REGISTER_COUNT, N, false>(output, row, column, multiply_add);
            }
        }
        for row in tiled_row_count..self.row_count {
            self.compute_tile::<1, REGISTER_COUNT, N, false>(output, row, column, multiply_add);
        }
        REGISTER_COUNT * N
    }

    #[inline(always)]
    fn compute_tile<const ROW_COUNT: usize, const REGISTER_COUNT: usize, const N: usize, const TRANSPOSED: bool>(
        &self,
        output: &mut [f32],
        first_row: usize,
        column: usize,
        multiply_add: &impl MultiplyAdd<N>,
    ) {
        let Self { a, b, width, depth, .. } = *self;
        let mut sums = [[[0.0; N]; REGISTER_COUNT]; ROW_COUNT];
        let mut a_rows = [a.values; ROW_COUNT];
        for row in 0..ROW_COUNT {
            let initial_values =
                &self.bias.unwrap_or(&output[(first_row + row) * width..])[column..][..REGISTER_COUNT * N];
            for (register, sum) in sums[row].iter_mut().enumerate() {
                *sum = initial_values.as_chunks().0[register];
            }
            if !TRANSPOSED {
                a_rows[row] = &a.values[(first_row + row) * a.stride..][..depth];
            }
        }
        for step in 0..depth {
            let b_row = b[step * width + column..][..REGISTER_COUNT * N].as_chunks().0;
            let a_column = if TRANSPOSED { &a.values[step * a.stride + first_row..][..ROW_COUNT] } else { &[] };
            for row in 0..ROW_COUNT {
                let factor = if TRANSPOSED { a_column[row] } else { a_rows[row][step] };
                for (register, sum) in sums[row].iter_mut().enumerate() {
                    *sum = multiply_add(factor, b_row[register], *sum);
                }
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            let target = output[(first_row + row) * width + column..][..REGISTER_COUNT * N].as_chunks_mut().0;
            for (register, sum) in sums.iter().enumerate() {
                target[register] = *sum;
            }
        }
    }
}

#[test]
fn every_kernel_matches_scalar_reference_bitwise() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut generate_values = |length: usize| (0..length).map(|_| rng.f32() - 0.5).collect::<Vec<f32>>();
    let kernels: &[fn(&mut [f32], &MatmulOperands) -> bool] = &[
        |output, operands| {
            run_portable_kernel(output, operands);
            true
        },
        #[cfg(target_arch = "x86_64")]
        x86::try_avx2_kernel,
        #[cfg(target_arch = "x86_64")]
        x86::try_avx512_kernel,
    ];
    let list_shapes = |block_count: usize| [(1, false), (13, false), (10, true)].map(|shape| (block_count * 16, shape));
    for (width, (row_count, is_transposed)) in (1..=14).flat_map(list_shapes) {
        let (depth, stride) = (11, 16);
        let (values, b, initial_values) =
            (generate_values(16 * stride), generate_values(depth * width), generate_values(row_count * width));
        let a = MatrixView { values: &values, stride, row_count };
        let compute_expected = |index: usize| {
            let get_factor = |step: usize| {
                values[if is_transposed { step * stride + index / width } else { index / width * stride + step }]
            };
            (0..depth)
                .fold(initial_values[index], |sum, step| get_factor(step).mul_add(b[step * width + index % width], sum))
        };
        for kernel in kernels {
            let mut output = initial_values.clone();
            if kernel(&mut output, &MatmulOperands { a, b: &b, width, bias: None, row_count, depth, is_transposed }) {
                assert_eq!(output, Vec::from_iter((0..row_count * width).map(compute_expected)));
            }
        }
    }
}
