//! The hyperparameters of the SVM and the stacker. Each comment starts with how the value was chosen:
//!
//! - "CV": grouped cross-validation on the built-in model's training set.
//! - "Subsampling": random sets of 10 to 100 samples per class from other datasets, evaluated on unseen groups.
//! - "Resource limit": set for time or memory, and verified not to reduce accuracy.

/// CV and subsampling: the SVM cost parameter C. Small datasets are regularised less, because their terms rarely recur.
pub fn get_svm_c(sample_count: usize) -> f32 {
    (2500.0 / sample_count as f32).clamp(0.25, 1.0)
}

/// Resource limit: the number of training epochs.
pub fn get_svm_epoch_count(sample_count: usize) -> usize {
    if sample_count < 10_000 { (20_000 / sample_count.max(1)).clamp(4, 10) } else { 3 }
}

/// CV: the value of the constant feature that carries the bias.
pub const BIAS_FEATURE: f32 = 0.3;

/// CV: the pseudo-count, distributed by the class prior, that is added to a term's counts in its log-count ratio.
pub const COUNT_SMOOTHING: f32 = 4.0;

/// Not tuned: the term occurrences, distributed by the class prior, that are added to each stratum.
pub const STRATUM_PSEUDO_COUNT: f32 = 1000.0;
/// CV: added to each absolute log-count ratio, so that neutral terms keep a non-zero weight.
pub const MIN_LOG_COUNT_RATIO: f32 = 0.25;

/// CV: a class's prior is proportional to its sample count raised to this exponent. Values below 1 trade accuracy for
/// macro-F1.
pub const PRIOR_EXPONENT: f32 = 0.7;

/// Subsampling: classes with up to this many samples have equal priors, because small counts are weak evidence of
/// frequency.
pub const MIN_PRIOR_COUNT: f32 = 50.0;

/// Resource limit: with more classes than this, the log-odds of a class depend only on its own score.
pub const MAX_FULL_MATRIX_CLASSES: usize = 32;

/// CV and subsampling: the stacker's L2 strengths for the log gain, the biases and the matrix weights. The last grows
/// with `sample_count`, because the samples of one group are not independent.
pub fn get_stacker_l2(sample_count: usize) -> [f64; 3] {
    [2.0, 8.0, (sample_count as f64 / 250.0).max(45.0)]
}

/// Resource limit on samples × classes in stacking and calibration.
pub const MAX_CALIBRATION_SCORES: usize = 1 << 21;
