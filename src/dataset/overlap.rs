//! Detects overlap between evaluation songs and a model's training set (data leakage).

use std::fmt;

use serde::Serialize;

use super::labelled::LabelledDataset;
use crate::metadata::taxonomy::LabelKind;
use crate::ml::metrics::{PredictionOutcome, SummaryMetrics};

/// Membership tests against the training set of a model.
pub trait TrainingSetMembership {
    fn has_song(&self, dataset: &LabelledDataset, row: usize) -> bool;
    fn has_artist(&self, dataset: &LabelledDataset, row: usize) -> bool;

    /// Whether the training set has the song or its artist. If the labels are artists, a shared artist is required, and
    /// is not leakage.
    fn overlaps_song(&self, dataset: &LabelledDataset, row: usize) -> bool {
        self.has_song(dataset, row) || dataset.label_kind != LabelKind::Artist && self.has_artist(dataset, row)
    }
}

#[derive(Default, Serialize)]
pub struct TrainTestOverlap {
    #[serde(rename = "songs")]
    pub song_count: usize,
    /// Number of other songs whose artist is in the training set.
    #[serde(rename = "songs_by_artists")]
    pub same_artist_song_count: usize,
    /// For each evaluation unit, whether any of its songs or artists is in the training set.
    #[serde(skip)]
    unit_overlaps: Vec<bool>,
}

impl TrainTestOverlap {
    /// Appends the unit of `rows`. `is_counted` is false for a song that was added before, in an earlier repetition.
    pub(super) fn add_unit(
        &mut self,
        model: &dyn TrainingSetMembership,
        dataset: &LabelledDataset,
        rows: &[usize],
        is_counted: bool,
    ) {
        let overlapping_rows = rows.iter().filter(|&&row| model.overlaps_song(dataset, row));
        self.unit_overlaps.push(overlapping_rows.clone().next().is_some());
        for &row in overlapping_rows.filter(|_| is_counted) {
            *if model.has_song(dataset, row) { &mut self.song_count } else { &mut self.same_artist_song_count } += 1;
        }
    }

    pub(super) fn into_non_empty(self) -> Option<Self> {
        self.unit_overlaps.contains(&true).then_some(self)
    }

    pub fn has_unseen_units(&self) -> bool {
        self.unit_overlaps.contains(&false)
    }

    /// Returns the `items`, one per unit, whose units do not overlap the training set.
    pub fn filter_unseen<T: Clone>(&self, items: &[T]) -> Vec<T> {
        items.iter().zip(&self.unit_overlaps).filter(|unit| !unit.1).map(|unit| unit.0.clone()).collect()
    }

    /// Computes the metrics of the units that do not overlap the training set, or returns `None` if there are none.
    pub fn compute_unseen_metrics(&self, outcomes: &[PredictionOutcome]) -> Option<SummaryMetrics> {
        self.has_unseen_units().then(|| SummaryMetrics::new(&self.filter_unseen(outcomes)))
    }
}

/// Formats the object of the sentence "The model was trained on …".
impl fmt::Display for TrainTestOverlap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.song_count, self.same_artist_song_count) {
            (song_count, 0) => write!(formatter, "{song_count} of the scored songs"),
            (0, same_artist_song_count) => {
                write!(formatter, "the artists of {same_artist_song_count} of the scored songs")
            }
            (song_count, same_artist_song_count) => {
                write!(formatter, "{song_count} of the scored songs, and the artists of {same_artist_song_count} more")
            }
        }
    }
}
