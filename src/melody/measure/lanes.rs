//! Fixed-size arrays that the compiler maps to SIMD registers.

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct AlignedLanes<T, const N: usize = LANE_COUNT>(pub [T; N]);

#[inline(always)]
pub fn build_lanes<T: Copy + Default, const N: usize>(compute_lane: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (lane, element) in lanes.iter_mut().enumerate() {
        *element = compute_lane(lane);
    }
    lanes
}

/// Number of tunes in a block.
pub const LANE_COUNT: usize = 32;
