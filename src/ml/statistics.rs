//! Summary statistics, and survival and quantile functions of common distributions.

use std::f64::consts::SQRT_2;

use statrs::function::beta::beta_reg;
use statrs::function::erf::erfc_inv;
use statrs::function::gamma::gamma_ur;

/// Returns the mean of `values`, which must not be empty. The result is exact if all values are equal.
pub fn compute_mean(values: &[f64]) -> f64 {
    values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64
}

pub fn find_min_max(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}

/// Skewness and excess kurtosis, both 0 for a normal distribution.
pub fn compute_skewness_and_kurtosis(values: &[f64]) -> (f64, f64) {
    let mean = compute_mean(values);
    let mut sums = [0.0; 3];
    for value in values {
        let (deviation, square) = (value - mean, (value - mean) * (value - mean));
        sums = [sums[0] + square, sums[1] + square * deviation, sums[2] + square * square];
    }
    let [second_moment, third_moment, fourth_moment] = sums.map(|sum| sum / values.len() as f64);
    (third_moment / (second_moment * second_moment.sqrt()), fourth_moment / (second_moment * second_moment) - 3.0)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_blocks, a_remainder), (b_blocks, b_remainder)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_remainder.iter().zip(b_remainder).map(|(a, b)| a * b).sum::<f64>()
}

/// P(Z > z)
pub fn compute_normal_survival(z: f64) -> f64 {
    libm::erfc(z / SQRT_2) / 2.0
}

/// Inverse CDF of the standard normal distribution.
pub fn compute_normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability)
}

/// P(χ² > statistic)
pub fn compute_chi_squared_survival(statistic: f64, df: usize) -> f64 {
    if statistic > 0.0 { gamma_ur(df as f64 / 2.0, statistic / 2.0) } else { 1.0 }
}

/// P(F > statistic)
pub fn compute_f_survival(statistic: f64, df1: usize, df2: usize) -> f64 {
    let (df1, df2) = (df1 as f64, df2 as f64);
    beta_reg(df2 / 2.0, df1 / 2.0, df2 / (df2 + df1 * statistic.max(0.0)))
}

/// P(|T| > t)
pub fn compute_two_sided_t_p_value(t: f64, df: usize) -> f64 {
    compute_f_survival(t * t, 1, df)
}

/// Two-sided 95% critical value of Student's t distribution. Uses bisection, which is accurate for any `df`.
pub fn compute_t_critical_95(df: usize) -> f64 {
    let bisect = |(low, high): (f64, f64), _| {
        let middle = (low + high) / 2.0;
        if compute_two_sided_t_p_value(middle, df) > 0.05 { (middle, high) } else { (low, middle) }
    };
    (0..50).fold((1.9, 13.0), bisect).0
}

/// P(X ≥ `success_count`) for X ~ Binomial(`trial_count`, `probability`).
pub fn compute_binomial_survival(success_count: usize, trial_count: usize, probability: f64) -> f64 {
    if success_count == 0 {
        1.0
    } else {
        beta_reg(success_count as f64, (trial_count - success_count + 1) as f64, probability)
    }
}

/// Returns `numerator / denominator`, with 0 / 0 defined as 0.
pub fn compute_ratio(numerator: usize, denominator: usize) -> f64 {
    numerator as f64 / denominator.max(1) as f64
}
