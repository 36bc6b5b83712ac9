//! One-vs-rest linear SVMs with the squared hinge loss, trained in blocks of 16 classes on quantised sparse rows.
//!
//! The solver is LIBLINEAR's dual coordinate descent (Hsieh et al., 2008). Terms are scaled by their naive Bayes
//! log-count ratio, as in NBSVM (Wang and Manning, 2012).

use super::dense::LabelWeight;
use super::dense::{LANES, Lanes, approximate_ln, mul_add_lanes, prefetch, simd};
use super::hyperparameters;
use super::hyperparameters::BIAS_FEATURE;
use crate::base::memory::HugePageArray;

/// The quantised value of the mean log-count ratio.
const RATIO_UNIT: f32 = 16.0;

/// A term's log-count ratio for each class of a block, in units of 1 / [`RATIO_UNIT`].
type LogCountRatios = [u8; LANES];

#[derive(Clone, Copy)]
pub struct SvmProblem<'a> {
    pub rows: &'a [SparseRow],
    pub targets: &'a [&'a [LabelWeight]],
    pub sample_weights: &'a [f32],
    pub term_count: usize,
    pub class_count: usize,
    /// The squared scale of each dense feature, relative to the terms.
    pub squared_scales: &'a [f32],
    pub uses_log_count_ratios: bool,
    /// The stratum of each sample, or empty. Log-count ratios then compare a term with the class distribution of the
    /// strata in which it occurs, so that a term which only identifies a stratum is neutral.
    pub strata: &'a [u8],
    /// The dense weights that are regularised towards a non-zero value.
    pub initial_weights: &'a [InitialWeight],
}

#[derive(Clone, Copy)]
pub struct InitialWeight {
    pub dense_feature: usize,
    pub class: usize,
    pub value: f32,
}

#[derive(Clone, Copy)]
pub struct SolverParameters {
    pub c: f32,
    pub epoch_count: usize,
    pub seed: u64,
}

impl SolverParameters {
    pub fn from_sample_count(sample_count: usize, seed: u64) -> Self {
        Self {
            c: hyperparameters::get_svm_c(sample_count),
            epoch_count: hyperparameters::get_svm_epoch_count(sample_count),
            seed,
        }
    }
}

/// The weights of one term, which occupy exactly one cache line.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct AlignedLanes(pub Lanes);

/// The SVMs of one block of classes.
pub struct SvmBlock {
    pub term_weights: HugePageArray<AlignedLanes>,
    /// The last element is the bias.
    pub dense_weights: Vec<Lanes>,
}

impl SvmBlock {
    pub fn zeros(problem: &SvmProblem) -> Self {
        let dense_weights = vec![[0.0; LANES]; problem.squared_scales.len() + 1];
        Self { term_weights: HugePageArray::zeros(problem.term_count), dense_weights }
    }

    pub fn add_scaled(&mut self, factor: f32, other: &Self) {
        self.term_weights
            .iter_mut()
            .zip(&*other.term_weights)
            .for_each(|(sum, row)| sum.0 = mul_add_lanes(sum.0, factor, &row.0));
        self.dense_weights
            .iter_mut()
            .zip(&other.dense_weights)
            .for_each(|(sum, row)| *sum = mul_add_lanes(*sum, factor, row));
    }

    /// Uses independent accumulators to break the dependency chain between additions.
    #[inline(always)]
    fn score_row(&self, row: &SparseRow) -> Lanes {
        let term_weights = &*self.term_weights;
        let (mut even, mut odd) = ([0.0; LANES], [0.0; LANES]);
        let (pairs, remainder) = row.entries.as_chunks::<2>();
        for [first, second] in pairs {
            even = mul_add_lanes(even, first.get_quantised_value(), &term_weights[first.get_term_index()].0);
            odd = mul_add_lanes(odd, second.get_quantised_value(), &term_weights[second.get_term_index()].0);
        }
        for last in remainder {
            even = mul_add_lanes(even, last.get_quantised_value(), &term_weights[last.get_term_index()].0);
        }
        let mut dense_sums = self.dense_weights[row.dense.len()];
        for (&value, weights) in row.dense.iter().zip(&self.dense_weights) {
            dense_sums = mul_add_lanes(dense_sums, value, weights);
        }
        mul_add_lanes(dense_sums, row.quantisation_step, &mul_add_lanes(even, 1.0, &odd))
    }

    /// Adds `dual_delta` times `row` to the weights, and prefetches the weights of `next_row`.
    #[inline(always)]
    fn update_weights(
        &mut self,
        row: &SparseRow,
        next_row: &SparseRow,
        dual_delta: &Lanes,
        ratios: &[LogCountRatios],
        squared_scales: &[f32],
    ) {
        let (term_weights, term_delta) =
            (&mut *self.term_weights, mul_add_lanes([0.0; LANES], row.quantisation_step / RATIO_UNIT, dual_delta));
        let mut next_terms = next_row.entries.iter().map(|entry| entry.get_term_index());
        let prefetch_term = |term: usize, term_weights: &[AlignedLanes]| {
            prefetch(term_weights, term);
            prefetch(ratios, term);
        };
        for entry in &row.entries {
            prefetch_term(next_terms.next().unwrap_or(0), term_weights);
            let (target, ratios) = (&mut term_weights[entry.get_term_index()].0, &ratios[entry.get_term_index()]);
            *target = mul_add_lanes(
                *target,
                entry.get_quantised_value(),
                &std::array::from_fn(|lane| term_delta[lane] * f32::from(ratios[lane])),
            );
        }
        next_terms.for_each(|term| prefetch_term(term, term_weights));
        for (target, (value, squared_scale)) in self.dense_weights.iter_mut().zip(row.dense.iter().zip(squared_scales))
        {
            *target = mul_add_lanes(*target, value * squared_scale, dual_delta);
        }
        let bias = &mut self.dense_weights[squared_scales.len()];
        *bias = mul_add_lanes(*bias, BIAS_FEATURE * BIAS_FEATURE, dual_delta);
    }
}

simd! {
    pub fn score_samples(svm: &SvmBlock, rows: &[SparseRow], samples: &[usize]) -> Vec<Lanes> {
        let mut scores = Vec::with_capacity(samples.len());
        for &sample in samples {
            scores.push(svm.score_row(&rows[sample]));
        }
        scores
    }
}

simd! {
    /// Trains the block of classes that starts at `block * LANES` on the rows indexed by `samples`.
    pub fn train_svm(problem: &SvmProblem<'_>, samples: &[usize], block: usize, solver: SolverParameters) -> SvmBlock {
        let mut svm = SvmBlock::zeros(problem);
        let ratios = if problem.uses_log_count_ratios {
            compute_log_count_ratios(problem, samples, block, &mut svm.term_weights)
        } else {
            vec![[RATIO_UNIT as u8; LANES]; problem.term_count]
        };
        for weight in problem.initial_weights.iter().filter(|weight| weight.class / LANES == block) {
            svm.dense_weights[weight.dense_feature][weight.class % LANES] = weight.value;
        }
        let class_weights = compute_class_weights(problem, samples, block);
        let mut duals = vec![[0.0_f32; LANES]; samples.len()];
        let mut squared_norms = vec![[0.0_f32; LANES]; samples.len()];
        let mut order: Vec<usize> = (0..samples.len()).collect();
        let mut rng = fastrand::Rng::with_seed(solver.seed);
        for epoch in 0..solver.epoch_count {
            rng.shuffle(&mut order);
            for (iteration, &index) in order.iter().enumerate() {
                let get_row_ahead = |offset: usize| &problem.rows[samples[order[(iteration + offset) % order.len()]]];
                get_row_ahead(2).prefetch();
                let (sample, row) = (samples[index], get_row_ahead(0));
                if epoch == 0 {
                    squared_norms[index] = compute_squared_norm(row, &ratios, problem.squared_scales);
                }
                let (label_weights, c) = (get_block_label_weights(problem.targets[sample], block), solver.c * problem.sample_weights[sample]);
                let dual_delta = update_duals(&mut duals[index], &svm.score_row(row), &squared_norms[index], &label_weights, &class_weights, c);
                svm.update_weights(row, get_row_ahead(1), &dual_delta, &ratios, problem.squared_scales);
            }
        }
        svm
    }
}

/// Sets a sample's signed dual variables to their coordinate-wise optimum, and returns the change.
///
/// A sample with a fractional label weight is both a positive and a negative example of the class. Inside the margin,
/// the two losses sum to a squared error around a target between −1 and 1, so its dual variable is unconstrained.
#[inline(always)]
fn update_duals(
    duals: &mut Lanes,
    scores: &Lanes,
    squared_norms: &Lanes,
    label_weights: &Lanes,
    class_weights: &Lanes,
    c: f32,
) -> Lanes {
    let mut dual_delta = [0.0; LANES];
    for lane in 0..LANES {
        let (positive, negative) = (label_weights[lane] * class_weights[lane], 1.0 - label_weights[lane]);
        let (target, ridge) = ((positive - negative) / (positive + negative), 0.5 / (c * (positive + negative)));
        let unconstrained_dual =
            duals[lane] - (scores[lane] - target + ridge * duals[lane]) / (squared_norms[lane] + ridge);
        let violates_bound =
            (positive == 0.0) & (unconstrained_dual > 0.0) | (negative == 0.0) & (unconstrained_dual < 0.0);
        let projected_dual = if violates_bound { 0.0 } else { unconstrained_dual };
        dual_delta[lane] = projected_dual - duals[lane];
        duals[lane] = projected_dual;
    }
    dual_delta
}

#[inline(always)]
fn get_block_label_weights(soft_labels: &[LabelWeight], block: usize) -> Lanes {
    let mut lanes = [0.0; LANES];
    for &(class, label_weight) in soft_labels {
        if let Some(lane) = lanes.get_mut((class as usize).wrapping_sub(block * LANES)) {
            *lane = label_weight;
        }
    }
    lanes
}

/// Returns the weight of the positive examples of each class, proportional to the inverse square root of the class
/// size.
fn compute_class_weights(problem: &SvmProblem, samples: &[usize], block: usize) -> Lanes {
    let (mut class_sizes, mut total_weight) = ([0.0; LANES], 0.0);
    for &sample in samples {
        class_sizes = mul_add_lanes(
            class_sizes,
            problem.sample_weights[sample],
            &get_block_label_weights(problem.targets[sample], block),
        );
        total_weight += problem.sample_weights[sample];
    }
    class_sizes.map(|class_size| {
        if class_size > 0.0 { (total_weight / problem.class_count as f32 / class_size).sqrt() } else { 1.0 }
    })
}

/// Returns the quantised absolute naive Bayes log-count ratio of each term and class. `counts` is a buffer that is zero
/// on entry and on return.
#[inline(always)]
fn compute_log_count_ratios(
    problem: &SvmProblem,
    samples: &[usize],
    block: usize,
    counts: &mut [AlignedLanes],
) -> Vec<LogCountRatios> {
    let mut term_totals = vec![0.0_f32; problem.term_count];
    let (mut class_priors, mut total_weight) = ([1e-3_f32; LANES], 2e-3);
    for &sample in samples {
        let (entries, weight) = (&problem.rows[sample].entries, problem.sample_weights[sample]);
        entries.iter().for_each(|entry| term_totals[entry.get_term_index()] += weight);
        total_weight += weight * entries.len() as f32;
        let label_weights = get_block_label_weights(problem.targets[sample], block);
        if label_weights != [0.0; LANES] {
            for entry in entries {
                counts[entry.get_term_index()].0 =
                    mul_add_lanes(counts[entry.get_term_index()].0, weight, &label_weights);
            }
            class_priors = mul_add_lanes(class_priors, weight * entries.len() as f32, &label_weights);
        }
    }
    let class_priors: Lanes = std::array::from_fn(|lane| (class_priors[lane] / total_weight).clamp(1e-6, 1.0 - 1e-6));
    let mut mean = [1e-6; LANES];
    let (smoothing, min_ratio) = (hyperparameters::COUNT_SMOOTHING, hyperparameters::MIN_LOG_COUNT_RATIO);
    let term_priors = compute_term_priors(problem, samples, block, &class_priors);
    for (term, (AlignedLanes(counts), &total)) in counts.iter_mut().zip(&term_totals).enumerate() {
        let class_priors = term_priors.get(term).unwrap_or(&class_priors);
        for lane in 0..LANES {
            let positive_count = counts[lane] / class_priors[lane] + smoothing;
            let negative_count = (total - counts[lane]).max(0.0) / (1.0 - class_priors[lane]) + smoothing;
            counts[lane] = approximate_ln(positive_count / negative_count).abs() + min_ratio;
        }
        mean = mul_add_lanes(mean, total / total_weight, counts);
    }
    let mut ratios = vec![[0; LANES]; counts.len()];
    for (ratios, AlignedLanes(counts)) in ratios.iter_mut().zip(counts) {
        for lane in 0..LANES {
            // Adding 2²³ stores the rounded value in the low byte. Unlike a cast, this vectorises.
            ratios[lane] = ((counts[lane] / mean[lane] * RATIO_UNIT).min(255.0) + 8_388_608.0).to_bits() as u8;
        }
        *counts = [0.0; LANES];
    }
    ratios
}

/// Returns for each term the mean class distribution of the strata of its samples, or nothing if there are no strata.
fn compute_term_priors(problem: &SvmProblem, samples: &[usize], block: usize, class_priors: &Lanes) -> Vec<Lanes> {
    let Some(&max_stratum) = problem.strata.iter().max() else { return Vec::new() };
    // Each distribution is a weighted sum and its total weight. The overall distribution smooths it.
    let make_distribution = |weight: f32| (mul_add_lanes([0.0; LANES], weight, class_priors), weight);
    let mut strata = vec![make_distribution(hyperparameters::STRATUM_PSEUDO_COUNT); usize::from(max_stratum) + 1];
    for &sample in samples {
        let weight = problem.sample_weights[sample] * problem.rows[sample].entries.len() as f32;
        let (sum, total) = &mut strata[usize::from(problem.strata[sample])];
        *sum = mul_add_lanes(*sum, weight, &get_block_label_weights(problem.targets[sample], block));
        *total += weight;
    }
    let mut terms = vec![make_distribution(1e-3); problem.term_count];
    for &sample in samples {
        let (weight, (stratum_sum, stratum_total)) =
            (problem.sample_weights[sample], &strata[usize::from(problem.strata[sample])]);
        for entry in &problem.rows[sample].entries {
            let (sum, total) = &mut terms[entry.get_term_index()];
            *sum = mul_add_lanes(*sum, weight / stratum_total, stratum_sum);
            *total += weight;
        }
    }
    terms.iter().map(|(sum, total)| sum.map(|value| (value / total).clamp(1e-6, 1.0 - 1e-6))).collect()
}

/// Returns the squared norm of `row` under the feature scaling of each class.
#[inline(always)]
fn compute_squared_norm(row: &SparseRow, ratios: &[LogCountRatios], squared_scales: &[f32]) -> Lanes {
    let dense_squared_norm: f32 =
        row.dense.iter().zip(squared_scales).map(|(value, squared_scale)| value * value * squared_scale).sum();
    let mut sums = [0.0; LANES];
    for entry in &row.entries {
        let ratios = &ratios[entry.get_term_index()];
        sums = mul_add_lanes(
            sums,
            entry.get_quantised_value() * entry.get_quantised_value(),
            &std::array::from_fn(|lane| f32::from(ratios[lane])),
        );
    }
    mul_add_lanes(
        [dense_squared_norm + BIAS_FEATURE * BIAS_FEATURE; LANES],
        row.quantisation_step * row.quantisation_step / RATIO_UNIT,
        &sums,
    )
}

/// Number of bits of a [`SparseEntry`] that hold the value. The remaining bits hold the term index.
const VALUE_BITS: u32 = 12;
pub const MAX_SPARSE_TERM_COUNT: usize = 1 << (32 - VALUE_BITS);

/// A term index and its value in units of the row's `quantisation_step`, packed into four bytes.
#[derive(Clone, Copy)]
pub struct SparseEntry(u32);

impl SparseEntry {
    #[inline(always)]
    pub fn get_term_index(self) -> usize {
        self.0 as usize & (MAX_SPARSE_TERM_COUNT - 1)
    }

    #[inline(always)]
    pub fn get_quantised_value(self) -> f32 {
        (self.0 as i32 >> (32 - VALUE_BITS)) as f32
    }
}

#[derive(Clone)]
pub struct SparseRow {
    pub entries: Box<[SparseEntry]>,
    pub quantisation_step: f32,
    /// The standardised dense features.
    pub dense: Box<[f32]>,
}

impl SparseRow {
    #[inline(always)]
    pub fn new(term_indices: &[u32], values: &[f32], dense: Box<[f32]>) -> Self {
        let max_magnitude_bits =
            values.iter().fold(0, |max_magnitude_bits, value| value.abs().to_bits().max(max_magnitude_bits));
        let quantisation_step = f32::from_bits(max_magnitude_bits).max(1e-20) / ((1 << (VALUE_BITS - 1)) - 1) as f32;
        // Adding 1.5 × 2²³ stores the rounded value in the low mantissa bits. Unlike a cast, this vectorises.
        let make_entry = |(&term, &value): (&u32, &f32)| {
            SparseEntry((value / quantisation_step + 12_582_912.0).to_bits() << (32 - VALUE_BITS) | term)
        };
        Self { entries: term_indices.iter().zip(values).map(make_entry).collect(), quantisation_step, dense }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        (0..self.entries.len()).step_by(LANES).for_each(|index| prefetch(&self.entries, index));
        (0..self.dense.len()).step_by(LANES).for_each(|index| prefetch(&self.dense, index));
    }
}
