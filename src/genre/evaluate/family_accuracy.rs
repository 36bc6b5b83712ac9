//! Accuracy at the level of genre families: predicting punk for a metal song is incorrect, but both are in the rock
//! family.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::dataset::LabelledDataset;
use crate::metadata::taxonomy::LabelKind;
use crate::ml::metrics::PredictionOutcome;
use crate::ml::statistics::compute_ratio;

#[derive(Default, Serialize)]
pub struct FamilyBreakdown {
    /// `None` if the labels are not genres.
    pub family_accuracy: Option<f64>,
    pub families: Vec<FamilyMetrics>,
}

#[derive(Serialize)]
pub struct FamilyMetrics {
    pub family: String,
    /// A song counts once for each family of its labels.
    pub support: usize,
    /// The fraction of the family's songs whose predicted genre is correct and in this family.
    pub accuracy: f64,
    /// The fraction of the family's songs whose predicted genre is in this family.
    pub family_accuracy: f64,
}

#[derive(Default)]
struct FamilyCounts {
    song_count: usize,
    correct_count: usize,
    correct_family_count: usize,
}

impl FamilyBreakdown {
    /// The labels of `outcomes` index into `names`. A genre that is not in the tree is its own family.
    pub fn new(dataset: &LabelledDataset, names: &[String], outcomes: &[PredictionOutcome]) -> Self {
        if dataset.label_kind != LabelKind::Genre {
            return Self::default();
        }
        let families: Vec<&str> =
            names.iter().map(|name| dataset.genre_tree.get_family(name).unwrap_or(name)).collect();
        let mut counts: BTreeMap<&str, FamilyCounts> = BTreeMap::new();
        for outcome in outcomes {
            let predicted_family = outcome.prediction.ok().map(|prediction| families[prediction.label]);
            let true_families: BTreeSet<&str> =
                outcome.ground_truth.labels.iter().map(|&label| families[label]).collect();
            for family in true_families {
                let (counts, is_predicted) = (counts.entry(family).or_default(), predicted_family == Some(family));
                counts.song_count += 1;
                counts.correct_count += usize::from(is_predicted && outcome.is_correct());
                counts.correct_family_count += usize::from(is_predicted);
            }
        }
        let correct_family_count = counts.values().map(|counts| counts.correct_family_count).sum();
        let compute_metrics = |(name, counts): (&str, FamilyCounts)| FamilyMetrics {
            family: name.to_owned(),
            support: counts.song_count,
            accuracy: compute_ratio(counts.correct_count, counts.song_count),
            family_accuracy: compute_ratio(counts.correct_family_count, counts.song_count),
        };
        Self {
            family_accuracy: Some(compute_ratio(correct_family_count, outcomes.len())),
            families: counts.into_iter().map(compute_metrics).collect(),
        }
    }

    /// Returns whether any family's `family_accuracy` exceeds its `accuracy`.
    pub fn exceeds_genre_accuracy(&self) -> bool {
        self.families.iter().any(|family| family.family_accuracy > family.accuracy)
    }
}
