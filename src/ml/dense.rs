//! Dense vector operations. Sums use a fixed order, so results are bit-identical on every instruction set.

/// Number of `f32` SIMD lanes.
pub const LANES: usize = 16;

pub type Lanes = [f32; LANES];

/// `sums + factor * row`
#[inline(always)]
pub fn mul_add_lanes(sums: Lanes, factor: f32, row: &Lanes) -> Lanes {
    std::array::from_fn(|lane| sums[lane] + factor * row[lane])
}

/// Compiles a function once for each instruction set, and picks one at run time.
macro_rules! simd {
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512vl+avx512dq+avx2+fma+bmi1+bmi2+popcnt",
            "x86_64+avx2+fma+bmi1+bmi2+popcnt"
        ))]
        $function
    };
}
pub(crate) use simd;

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_remainder), (b_blocks, b_remainder)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sum_lanes(sums) + a_remainder.iter().zip(b_remainder).map(|(a, b)| a * b).sum::<f32>()
}

#[inline(always)]
pub fn sum_lanes(sums: [f32; LANES]) -> f32 {
    let sums_8: [f32; 8] = std::array::from_fn(|lane| sums[lane] + sums[lane + 8]);
    let sums_4: [f32; 4] = std::array::from_fn(|lane| sums_8[lane] + sums_8[lane + 4]);
    (sums_4[0] + sums_4[2]) + (sums_4[1] + sums_4[3])
}

/// `target += factor * source`
#[inline(always)]
pub fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// Scales `vector` to unit L2 norm. A zero vector is unchanged.
#[inline(always)]
pub fn normalise(vector: &mut [f32]) {
    let norm = dot(vector, vector).sqrt();
    if norm > 0.0 {
        vector.iter_mut().for_each(|value| *value /= norm);
    }
}

/// Returns the index of the maximum value; ties resolve to the lowest index.
pub fn argmax(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best_index, index| if values[index] > values[best_index] { index } else { best_index })
}

#[inline(always)]
pub fn softmax(values: &mut [f32]) {
    let max_value = values.iter().fold(f32::MIN, |max_value, &value| if value > max_value { value } else { max_value });
    values.iter_mut().for_each(|value| *value = approximate_exp(*value - max_value));
    let total: f32 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
}

pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

/// Vectorisable approximation of `exp(value)` for `value <= 0`, accurate to about six digits.
#[inline(always)]
fn approximate_exp(value: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to the nearest integer and stores it in the low mantissa bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let value = if value > -80.0 { value } else { -80.0 };
    let rounded = value * std::f32::consts::LOG2_E + ROUNDING_OFFSET;
    let remainder = value - (rounded - ROUNDING_OFFSET) * std::f32::consts::LN_2;
    let series = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]
        .iter()
        .fold(1.0 / 720.0, |sum, coefficient| sum * remainder + coefficient);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// Vectorisable approximation of `ln(value)` for `value > 0`, accurate to about five digits.
#[inline(always)]
pub fn approximate_ln(value: f32) -> f32 {
    let bits = value.to_bits();
    let exponent = (bits >> 23) as i32 - 127;
    let mantissa = f32::from_bits(bits & 0x007f_ffff | 0x3f80_0000);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    exponent as f32 * std::f32::consts::LN_2 + ratio * (2.0 + square * (2.0 / 3.0 + square * (0.4 + square * 0.31)))
}

/// Prefetches `values[index]` into the CPU cache. Classification time is dominated by cache misses on random rows, and
/// prefetching overlaps them.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    prefetch_address(values.as_ptr().wrapping_add(index).addr());
}

#[inline(always)]
pub fn prefetch_address(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// A class index and its weight in a soft label.
pub type LabelWeight = (u32, f32);
