//! The evaluation protocol for genre and mood models: the training rows and test units of each split.

use foldhash::HashMap;

use super::fold_assignment::{CrossValidation, HoldoutGrouping};
use super::labelled::LabelledDataset;
use super::overlap::{TrainTestOverlap, TrainingSetMembership};
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::metadata::SongGrouping;
use crate::{Error, Result};

#[derive(Clone)]
pub struct EvaluationProtocol<'a> {
    /// The dataset that contains the test songs.
    pub dataset: &'a LabelledDataset,
    /// Sorted by repeat and fold. A test set has one split.
    pub splits: Vec<Split>,
    /// The grouping that separates the folds; `None` for a test set.
    pub holdout_grouping: Option<HoldoutGrouping>,
}

/// The training rows and the test units of one model.
#[derive(Clone)]
pub struct Split {
    /// With a test set, these index a separate training dataset.
    pub training_rows: Vec<usize>,
    pub units: Vec<EvaluationUnit>,
    /// The 1-based repetition of cross-validation.
    pub repeat: usize,
    /// The 1-based fold number; `None` for a test set.
    pub fold: Option<usize>,
    /// The value of the fold column, if the folds are predefined.
    pub fold_name: Option<String>,
}

#[derive(Clone, Copy)]
pub struct PoolingOptions {
    pub grouping: SongGrouping,
    /// If set, each group is split into pools of exactly this many songs, and the remainder is dropped.
    pub size: Option<usize>,
}

/// A song or a pool of songs that receives one prediction.
#[derive(Clone)]
pub struct EvaluationUnit {
    pub rows: Vec<usize>,
    /// Indices into the dataset's genres, with the primary genre first.
    pub labels: Vec<usize>,
    /// Equal for units that confidence intervals treat as dependent.
    pub cluster: u32,
    pub name: Option<String>,
}

impl Split {
    /// Returns the seed of this repetition, so that it equals a single run with that seed.
    pub fn derive_seed(&self, seed: u64) -> u64 {
        derive_repeat_seed(seed, self.repeat)
    }
}

fn derive_repeat_seed(seed: u64, repeat: usize) -> u64 {
    seed.wrapping_add(repeat as u64 - 1)
}

impl<'a> EvaluationProtocol<'a> {
    /// Cross-validation: in each repetition, a song is predicted by the model that is trained on the other folds.
    pub fn from_folds(
        dataset: &'a LabelledDataset,
        options: &CrossValidation,
        seed: u64,
        pooling: Option<PoolingOptions>,
    ) -> Result<Self> {
        let (clusters, mut splits) = (options.assign_groups(dataset), Vec::new());
        for repeat in 1..=options.repeat_count {
            let assignment = options.assign_folds(dataset, &clusters, derive_repeat_seed(seed, repeat))?;
            for (fold_index, fold_name) in assignment.names.into_iter().enumerate() {
                let (test_rows, training_rows): (Vec<usize>, _) =
                    (0..dataset.len()).partition(|&row| assignment.fold_indices[row] == Some(fold_index));
                let units = build_units(dataset, &test_rows, &clusters, pooling);
                splits.push(Split { training_rows, units, repeat, fold: Some(fold_index + 1), fold_name });
            }
        }
        Ok(Self { dataset, splits, holdout_grouping: Some(options.get_holdout_grouping(dataset)) })
    }

    /// Every song is predicted by one model. `training_rows` is empty if that model is already trained.
    pub fn from_test_set(
        dataset: &'a LabelledDataset,
        training_rows: Vec<usize>,
        pooling: Option<PoolingOptions>,
    ) -> Self {
        let units = build_units(dataset, &dataset.list_rows(), &dataset.groups, pooling);
        let split = Split { training_rows, units, repeat: 1, fold: None, fold_name: None };
        Self { dataset, splits: vec![split], holdout_grouping: None }
    }

    /// Returns the number of folds in one repetition, or `None` for a test set.
    pub fn get_fold_count(&self) -> Option<usize> {
        self.splits.last()?.fold
    }

    /// Iterates over the test units of all splits, in the order of the results of [`Self::run_splits`].
    pub fn iter_units(&self) -> impl Iterator<Item = (&Split, &EvaluationUnit)> {
        self.splits.iter().flat_map(|split| split.units.iter().map(move |unit| (split, unit)))
    }

    pub fn retain_units(&mut self, mut predicate: impl FnMut(&EvaluationUnit) -> bool) {
        self.splits.iter_mut().for_each(|split| split.units.retain(&mut predicate));
    }

    /// Fails if there is no test unit.
    pub fn validate_units(&self, pooling: Option<PoolingOptions>) -> Result<()> {
        match pooling.and_then(|pooling| pooling.size) {
            _ if self.iter_units().next().is_some() => Ok(()),
            Some(size) => Err(Error::unusable_data(
                format!("no group has {size} songs to pool"),
                format!("choose a smaller {}", Setting("pool_size")),
            )),
            None => Err(Error::unusable_data("the test set has no labelled songs", "pass songs that have labels")),
        }
    }

    /// Returns the test songs and artists that occur in the training set of `model`.
    pub fn find_overlap(&self, model: &dyn TrainingSetMembership) -> Option<TrainTestOverlap> {
        let mut overlap = TrainTestOverlap::default();
        self.splits.iter().for_each(|split| self.add_overlap(&mut overlap, split, model));
        overlap.into_non_empty()
    }

    fn add_overlap(&self, overlap: &mut TrainTestOverlap, split: &Split, model: &dyn TrainingSetMembership) {
        split.units.iter().for_each(|unit| overlap.add_unit(model, self.dataset, &unit.rows, split.repeat == 1));
    }

    /// Calls `run_split` for each split that has test units. It returns the trained model and one result per unit.
    ///
    /// Returns the concatenated results, and the overlap between the test units and the training sets, unless the folds
    /// exclude it by construction.
    pub fn run_splits<M: TrainingSetMembership, T>(
        &self,
        run_name: &str,
        progress: &dyn Progress,
        run_split: impl Fn(&Split, &dyn Progress) -> Result<(M, Vec<T>)>,
    ) -> Result<(Vec<T>, Option<TrainTestOverlap>)> {
        let (mut results, mut overlap) = (Vec::new(), TrainTestOverlap::default());
        for (split, number) in self.splits.iter().zip(1..).filter(|(split, _)| !split.units.is_empty()) {
            let progress = PrefixedProgress { progress, prefix: format!("{run_name} {number}/{}", self.splits.len()) };
            let (model, split_results) = run_split(split, &progress)?;
            if self.holdout_grouping.is_none_or(HoldoutGrouping::is_from_column) {
                self.add_overlap(&mut overlap, split, &model);
            }
            results.extend(split_results);
        }
        Ok((results, overlap.into_non_empty()))
    }
}

/// Prefixes progress messages with the method and the fold number.
struct PrefixedProgress<'a> {
    progress: &'a dyn Progress,
    prefix: String,
}

impl Progress for PrefixedProgress<'_> {
    fn start(&self, stage: &str, total: u64) {
        self.progress.start(&format!("{}: {stage}", self.prefix), total);
    }

    fn advance(&self, step_count: u64) {
        self.progress.advance(step_count);
    }

    fn note(&self, message: &str) {
        self.progress.note(&format!("{}: {message}", self.prefix));
    }
}

/// Groups `rows`, the test songs of one model, into evaluation units.
fn build_units(
    dataset: &LabelledDataset,
    rows: &[usize],
    clusters: &[u32],
    pooling: Option<PoolingOptions>,
) -> Vec<EvaluationUnit> {
    let build_unit = |rows: &[usize], name: Option<String>| EvaluationUnit {
        rows: rows.into(),
        labels: select_unit_labels(dataset, rows),
        cluster: clusters[rows[0]],
        name,
    };
    let Some(PoolingOptions { grouping, size }) = pooling else {
        return rows.iter().map(|&row| build_unit(&[row], None)).collect();
    };
    let (mut groups, mut group_indices) = (Vec::<(Vec<usize>, Option<String>)>::new(), HashMap::default());
    for &row in rows {
        let (key, name) = grouping.get_group_key(dataset.get_song(row)).unzip();
        let group_index = key.map_or(groups.len(), |key| *group_indices.entry(key).or_insert(groups.len()));
        if group_index == groups.len() {
            groups.push((Vec::new(), name.map(|name| name.to_string_lossy().into())));
        }
        groups[group_index].0.push(row);
    }
    let pools = groups.iter().flat_map(|(rows, name)| {
        rows.chunks_exact(size.unwrap_or(rows.len())).map(|rows| build_unit(rows, name.clone()))
    });
    pools.collect()
}

/// Returns the genre with the largest total label weight in `rows`, then any other genre of more than half of them.
fn select_unit_labels(dataset: &LabelledDataset, rows: &[usize]) -> Vec<usize> {
    if let [row] = rows {
        return dataset.get_soft_labels(*row).iter().map(|&(genre, _)| genre as usize).collect();
    }
    let (mut weight_sums, song_counts) = (vec![0.0_f32; dataset.genres.len()], dataset.count_songs_by_genre(rows));
    rows.iter()
        .flat_map(|&row| dataset.get_soft_labels(row))
        .for_each(|&(genre, label_weight)| weight_sums[genre as usize] += label_weight);
    let mut genres: Vec<usize> = (0..weight_sums.len()).collect();
    genres.sort_by(|&left, &right| weight_sums[right].total_cmp(&weight_sums[left]));
    let primary_genre = genres[0];
    genres.retain(|&genre| genre == primary_genre || 2 * song_counts[genre] > rows.len());
    genres
}
