//! Assigns songs to cross-validation folds: grouped by artist, grouped by a column, or as a column specifies.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::labelled::LabelledDataset;
use crate::error::Setting;
use crate::metadata::taxonomy::LabelKind;
use crate::ml::folds;
use crate::{Error, Result};

pub const DEFAULT_FOLD_COUNT: usize = 5;
/// Folds count as grouped by artist if at most one song in this many has no artist.
const MIN_SONGS_PER_MISSING_ARTIST: usize = 20;
/// More distinct values indicate that the fold column contains ids. Each fold costs one model.
const MAX_PREDEFINED_FOLD_COUNT: usize = 200;
/// The fold of songs that are never tested, as in scikit-learn's `PredefinedSplit`. An empty cell means the same.
const TRAINING_ONLY_FOLD: &str = "-1";

pub struct CrossValidation {
    pub source: FoldSource,
    /// The maximum number of folds. It does not apply to [`FoldSource::FoldColumn`].
    pub fold_count: usize,
    pub repeat_count: usize,
}

/// A column must be among the `Song::columns` of the dataset.
pub enum FoldSource {
    /// Stratified folds that keep the songs of an artist, and near-duplicates, together.
    Artists,
    /// Stratified folds that keep the songs with equal values in this column together.
    GroupColumn(String),
    /// One fold for each distinct value in this column.
    FoldColumn(String),
}

pub(super) struct FoldAssignment {
    /// `None` for a song that is in every training set.
    pub fold_indices: Vec<Option<usize>>,
    /// One element per fold. Only predefined folds have names.
    pub names: Vec<Option<String>>,
}

impl FoldSource {
    pub fn get_column(&self) -> Option<&str> {
        match self {
            Self::Artists => None,
            Self::GroupColumn(column) | Self::FoldColumn(column) => Some(column),
        }
    }
}

impl CrossValidation {
    pub fn by_artist(fold_count: usize) -> Self {
        Self { source: FoldSource::Artists, fold_count, repeat_count: 1 }
    }

    /// Returns the group of dependent songs for each row. A song with an empty group cell keeps its artist group.
    pub(super) fn assign_groups(&self, dataset: &LabelledDataset) -> Vec<u32> {
        let FoldSource::GroupColumn(column) = &self.source else { return dataset.groups.clone() };
        let mut groups_by_value = HashMap::default();
        let assign_group = |row: usize| match get_cell(dataset, row, column) {
            // Artist groups are row indices, so the offset prevents collisions.
            Some(value) => *groups_by_value.entry(value).or_insert((dataset.len() + row) as u32),
            None => dataset.groups[row],
        };
        (0..dataset.len()).map(assign_group).collect()
    }

    pub(super) fn assign_folds(&self, dataset: &LabelledDataset, groups: &[u32], seed: u64) -> Result<FoldAssignment> {
        if let Some(column) = self.source.get_column()
            && (0..dataset.len()).all(|row| get_cell(dataset, row, column).is_none())
        {
            let problem = format!("no song has a value in the column `{column}`");
            return Err(Error::unusable_data(problem, "pass a table that has this column"));
        }
        if let FoldSource::FoldColumn(column) = &self.source {
            return read_predefined_folds(dataset, column);
        }
        let fold_count = self.fold_count.min(groups.iter().collect::<HashSet<_>>().len());
        let fold_indices = folds::assign_folds(&dataset.labels, groups, fold_count, seed);
        Ok(FoldAssignment { fold_indices: fold_indices.into_iter().map(Some).collect(), names: vec![None; fold_count] })
    }

    pub(super) fn get_holdout_grouping(&self, dataset: &LabelledDataset) -> HoldoutGrouping {
        let missing_artist_count = dataset.artist_hashes.iter().filter(|artist| artist.is_none()).count();
        match self.source {
            FoldSource::GroupColumn(_) => HoldoutGrouping::GroupColumn,
            FoldSource::FoldColumn(_) => HoldoutGrouping::FoldColumn,
            _ if dataset.label_kind == LabelKind::Artist => HoldoutGrouping::SongsOfEachArtist,
            _ if missing_artist_count * MIN_SONGS_PER_MISSING_ARTIST <= dataset.len() => HoldoutGrouping::Artists,
            _ if missing_artist_count < dataset.len() => HoldoutGrouping::SomeArtists,
            _ => HoldoutGrouping::Songs,
        }
    }
}

fn get_cell<'a>(dataset: &'a LabelledDataset, row: usize, column: &str) -> Option<&'a str> {
    dataset.get_song(row).get_column(column).map(str::trim).filter(|value| !value.is_empty())
}

fn read_predefined_folds(dataset: &LabelledDataset, column: &str) -> Result<FoldAssignment> {
    // pandas writes an integer column that has missing values as floats.
    let get_name = |row: usize| {
        let name = get_cell(dataset, row, column).map(|name| name.strip_suffix(".0").unwrap_or(name));
        name.filter(|&name| name != TRAINING_ONLY_FOLD)
    };
    let mut names: Vec<&str> = (0..dataset.len()).filter_map(get_name).collect::<BTreeSet<_>>().into_iter().collect();
    if !(1..=MAX_PREDEFINED_FOLD_COUNT).contains(&names.len()) {
        return Err(Error::unusable_data(
            format!("the column `{column}` defines {} folds; expected 1 to {MAX_PREDEFINED_FOLD_COUNT}", names.len()),
            format!("to keep songs with equal values in one fold, use {}", Setting("group_column")),
        ));
    }
    names.sort_by_key(|name| name.parse::<i64>().ok());
    let find_fold_index = |row: usize| get_name(row).and_then(|name| names.iter().position(|&other| other == name));
    Ok(FoldAssignment {
        fold_indices: (0..dataset.len()).map(find_fold_index).collect(),
        names: names.iter().map(|&name| Some(name.into())).collect(),
    })
}

/// The unit that is kept disjoint between training and held-out songs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldoutGrouping {
    Artists,
    /// Many songs have no artist.
    SomeArtists,
    /// No song has an artist.
    Songs,
    /// The labels are artists, so each artist's songs are distributed across the folds.
    SongsOfEachArtist,
    GroupColumn,
    FoldColumn,
}

impl HoldoutGrouping {
    /// Whether a column determines the folds, so that artists and near-duplicates may span several folds.
    pub fn is_from_column(self) -> bool {
        matches!(self, Self::GroupColumn | Self::FoldColumn)
    }

    /// Returns the phrase that follows "5 folds" in reports, and precedes the name of any column.
    pub fn describe_folds(self) -> &'static str {
        match self {
            Self::Artists => "that keep each artist together",
            Self::SomeArtists => "that keep only the named artists together",
            Self::Songs => "of single songs",
            Self::SongsOfEachArtist => "of single songs, since the labels are the artists",
            Self::GroupColumn => "grouped by the column",
            Self::FoldColumn => "defined by the column",
        }
    }

    /// Returns a warning if cross-validated metrics may overestimate performance on unseen artists.
    pub fn format_leakage_warning(self) -> Option<String> {
        let cause = match self {
            Self::SomeArtists => "Many songs have no artist",
            Self::Songs => "No song has an artist",
            _ => return None,
        };
        Some(format!(
            "{cause}, so one artist's songs may be in both the training and test folds. The metrics apply to the \
             same artists; expect lower accuracy for new artists. Specify artists in an `artist` column, or in directory \
             or file names."
        ))
    }
}
