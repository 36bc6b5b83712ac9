//! Stratified group k-fold assignment.

use std::collections::BTreeMap;

/// A partition of samples for cross-validation.
pub struct StratifiedGroupFolds {
    pub fold_indices: Vec<usize>,
    /// The `(held_out, training)` sample indices of each fold.
    pub splits: Vec<(Vec<usize>, Vec<usize>)>,
    /// False for a sample whose class is absent from the training split of its fold.
    pub can_hold_out: Vec<bool>,
}

impl StratifiedGroupFolds {
    pub fn new(labels: &[u32], groups: &[u32], fold_count: usize, seed: u64) -> Self {
        let fold_indices = assign_folds(labels, groups, fold_count, seed);
        let split = |fold: usize| (0..labels.len()).partition(|&sample| fold_indices[sample] == fold);
        let splits: Vec<(Vec<usize>, Vec<usize>)> =
            (0..=fold_indices.iter().copied().max().unwrap_or(0)).map(split).collect();
        let mut can_hold_out = vec![false; labels.len()];
        for (held_out, training) in &splits {
            let mut is_in_training = vec![false; labels.iter().max().map_or(0, |&label| label as usize + 1)];
            training.iter().for_each(|&sample| is_in_training[labels[sample] as usize] = true);
            held_out.iter().for_each(|&sample| can_hold_out[sample] = is_in_training[labels[sample] as usize]);
        }
        Self { fold_indices, splits, can_hold_out }
    }
}

/// Returns the fold index of each sample. Samples with the same `groups` value share a fold, and each label is
/// distributed as evenly as the groups allow. A fold is empty only if there are fewer groups than `fold_count`.
pub fn assign_folds(labels: &[u32], groups: &[u32], fold_count: usize, seed: u64) -> Vec<usize> {
    let mut group_members: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for (sample, &group) in groups.iter().enumerate() {
        group_members.entry(group).or_default().push(sample);
    }
    let mut group_members: Vec<Vec<usize>> = group_members.into_values().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut group_members);
    // Assign large groups first, so that small groups can balance the folds.
    group_members.sort_by_key(|samples| std::cmp::Reverse(samples.len().ilog2()));

    let label_count = labels.iter().max().map_or(0, |&label| label as usize + 1);
    let mut label_counts = vec![vec![0_usize; label_count]; fold_count];
    let mut fold_sizes = vec![0; fold_count];
    let mut fold_indices = vec![0; labels.len()];
    for samples in group_members {
        let count_same_label_samples =
            |fold: usize| samples.iter().map(|&sample| label_counts[fold][labels[sample] as usize]).sum::<usize>();
        let fold = (0..fold_count).min_by_key(|&fold| (count_same_label_samples(fold), fold_sizes[fold])).unwrap_or(0);
        fold_sizes[fold] += samples.len();
        for sample in samples {
            label_counts[fold][labels[sample] as usize] += 1;
            fold_indices[sample] = fold;
        }
    }
    fold_indices
}

/// Returns at most `limit` evenly spaced indices in `0..item_count`.
pub fn sample_evenly(item_count: usize, limit: usize) -> impl Iterator<Item = usize> {
    let sample_count = item_count.min(limit);
    (0..sample_count).map(move |step| step * item_count / sample_count)
}

/// Returns, for each sample, the size of its group and its zero-based rank within the group.
pub fn compute_group_sizes_and_ranks(groups: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let mut group_sizes: BTreeMap<u32, u32> = BTreeMap::new();
    let next_rank = |&group: &u32| *group_sizes.entry(group).and_modify(|size| *size += 1).or_insert(1) - 1;
    let ranks = groups.iter().map(next_rank).collect();
    (groups.iter().map(|group| group_sizes[group]).collect(), ranks)
}
