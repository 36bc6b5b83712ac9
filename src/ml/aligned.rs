//! Vectors padded to a multiple of the SIMD width, so that loops need no scalar remainder.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use super::dense::{LANES, sum_lanes};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct AlignedBlock([f32; LANES]);

/// A cache-line-aligned `f32` vector whose length is a multiple of [`LANES`].
#[derive(Clone, Default)]
pub struct AlignedVector(Vec<AlignedBlock>);

impl AlignedVector {
    pub fn zeros(length: usize) -> Self {
        Self(vec![AlignedBlock::zeroed(); length.div_ceil(LANES)])
    }

    /// Extends the vector with zeros to at least `length` elements, preserving existing values.
    pub fn ensure_length(&mut self, length: usize) {
        self.0.resize(length.div_ceil(LANES).max(self.0.len()), AlignedBlock::zeroed());
    }
}

impl Deref for AlignedVector {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for AlignedVector {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Stops the compiler from vectorising across blocks with gather instructions instead of within each block.
#[inline(always)]
fn prevent_outer_loop_vectorisation() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    // Without `black_box`, the order of the final reduction makes the compiler vectorise the loop with only two lanes.
    sum_lanes(std::hint::black_box(sums))
}

/// `target += factor * source`
#[inline(always)]
pub fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    for (target, &source) in target.as_chunks_mut::<LANES>().0.iter_mut().zip(source.as_chunks::<LANES>().0) {
        let mut sums = *target;
        for lane in 0..LANES {
            sums[lane] += factor * source[lane];
        }
        *target = sums;
        prevent_outer_loop_vectorisation();
    }
}
