//! Misclassified songs, and the audit that lists probable label errors and near-duplicates.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::dataset::LabelledDataset;
use crate::dataset::evaluation_protocol::EvaluationUnit;
use crate::ml::metrics::PredictionOutcome;

#[derive(Clone, Serialize)]
pub struct Misclassification {
    pub id: String,
    pub artist: Option<String>,
    pub title: Option<String>,
    pub label: String,
    #[serde(rename = "answer")]
    pub predicted_label: String,
    pub confidence: f32,
    /// The predicted probability of the true label.
    pub label_probability: f32,
}

impl Misclassification {
    /// Returns `None` for a correct prediction or an abstention.
    pub(super) fn new(
        dataset: &LabelledDataset,
        names: &[String],
        unit: &EvaluationUnit,
        outcome: &PredictionOutcome,
    ) -> Option<Self> {
        let prediction = outcome.prediction.ok().filter(|_| !outcome.is_correct())?;
        let song = dataset.get_song(unit.rows[0]);
        let single_song = unit.name.is_none().then_some(song);
        Some(Self {
            id: unit.name.clone().unwrap_or_else(|| song.id.to_string_lossy().into()),
            artist: single_song.and_then(|song| song.artist.clone()),
            title: single_song.and_then(|song| song.title.clone()),
            label: names[outcome.get_confusion_row()].clone(),
            predicted_label: names[prediction.label].clone(),
            confidence: prediction.confidence,
            label_probability: prediction.true_label_probability,
        })
    }
}

/// A label error needs a prediction with at least this confidence, and at least `MIN_LABEL_ERROR_ODDS` times the
/// label's probability.
const MIN_LABEL_ERROR_CONFIDENCE: f32 = 0.5;
const MIN_LABEL_ERROR_ODDS: f32 = 4.0;

#[derive(Serialize)]
pub struct LabelAudit {
    /// Songs that an out-of-fold model confidently assigns to another genre, by descending margin.
    #[serde(rename = "suspects")]
    pub label_errors: Vec<Misclassification>,
    /// Clusters of near-duplicates; those with conflicting labels come first.
    pub duplicates: Vec<Vec<DuplicateSong>>,
}

#[derive(Serialize)]
pub struct DuplicateSong {
    pub id: String,
    pub label: String,
}

impl LabelAudit {
    /// Songs of `untrainable_genres` are always misclassified, so they are not reported as label errors.
    pub fn new(
        dataset: &LabelledDataset,
        misclassifications: &[Misclassification],
        untrainable_genres: &[String],
    ) -> Self {
        let is_label_error = |song: &&Misclassification| {
            song.confidence >= MIN_LABEL_ERROR_CONFIDENCE.max(MIN_LABEL_ERROR_ODDS * song.label_probability)
                && !untrainable_genres.contains(&song.label)
        };
        let mut label_errors: Vec<Misclassification> =
            misclassifications.iter().filter(is_label_error).cloned().collect();
        let margin = |song: &Misclassification| song.confidence - song.label_probability;
        label_errors.sort_by(|left, right| margin(right).total_cmp(&margin(left)));

        let mut clusters: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (row, original_row) in dataset
            .duplicate_groups
            .iter()
            .map(|&original_row| original_row as usize)
            .enumerate()
            .filter(|(row, original_row)| row != original_row)
        {
            clusters.entry(original_row).or_insert_with(|| vec![original_row]).push(row);
        }
        let mut clusters: Vec<Vec<usize>> = clusters.into_values().collect();
        clusters.sort_by_cached_key(|rows| {
            rows.iter().all(|&row| dataset.has_genre(row, dataset.labels[rows[0]] as usize))
        });
        let duplicate = |&row: &usize| DuplicateSong {
            id: dataset.get_song(row).id.to_string_lossy().into(),
            label: dataset.genres[dataset.labels[row] as usize].clone(),
        };
        Self { label_errors, duplicates: clusters.iter().map(|rows| rows.iter().map(duplicate).collect()).collect() }
    }
}
