//! The results of an evaluation: one run per configuration, and the setup needed to interpret them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use serde::Serialize;

use super::label_alignment::LabelAlignment;
use super::label_audit::Misclassification;
use super::learning_curve::LearningCurve;
use super::run::EvaluationRun;
use super::test_set::collect_outcomes;
use crate::dataset::evaluation_protocol::{EvaluationProtocol, EvaluationUnit, PoolingOptions, Split};
use crate::dataset::{HoldoutGrouping, LabelledDataset, TrainTestOverlap};
use crate::metadata::SongGrouping;
use crate::metadata::taxonomy::LabelKind;
use crate::ml::metrics::PairedDifference;

pub struct GenreEvaluation {
    pub setup: EvaluationSetup,
    /// In the requested order.
    pub runs: Vec<EvaluationRun>,
    best_index: usize,
    /// The learning curve of the best run, if it was requested.
    pub learning_curve: Option<LearningCurve>,
    /// The misclassifications of the best run in the first repetition, by descending confidence.
    pub misclassifications: Vec<Misclassification>,
    /// Sorted by repetition, and then in input order.
    pub units: Vec<UnitDescription>,
    pub alignment: LabelAlignment,
    pub label_kind: LabelKind,
}

pub struct UnitDescription {
    /// The index into each run's `scored`.
    pub index: usize,
    pub id: OsString,
    pub artist: Option<String>,
    pub repeat: usize,
    pub fold: Option<usize>,
    pub fold_name: Option<String>,
}

/// The test data and the protocol of an evaluation.
#[derive(Default, Serialize)]
pub struct EvaluationSetup {
    /// `None` with a test set.
    #[serde(rename = "folds")]
    pub fold_count: Option<usize>,
    #[serde(rename = "repeats")]
    pub repeat_count: usize,
    #[serde(skip)]
    pub requested_fold_count: usize,
    #[serde(rename = "held_out")]
    pub holdout_grouping: Option<HoldoutGrouping>,
    /// The column that defines or groups the folds.
    pub split_column: Option<String>,
    #[serde(rename = "songs")]
    pub song_count: usize,
    #[serde(rename = "songs_without_artist")]
    pub missing_artist_count: usize,
    #[serde(skip)]
    pub has_bags_of_words: bool,
    #[serde(skip)]
    pub pooled_by: Option<SongGrouping>,
    /// The number of songs in the test units of one repetition.
    #[serde(skip)]
    pub tested_song_count: usize,
    /// The number of test units in one repetition.
    #[serde(skip)]
    pub unit_count: usize,
    /// `tested_song_count` with pooling, and `None` without.
    #[serde(rename = "pooled_songs")]
    pub pooled_song_count: Option<usize>,
    /// Genres whose songs are all in one fold, so that no model is both trained and tested on them.
    #[serde(rename = "genres_of_one_artist")]
    pub single_fold_genres: Vec<String>,
    /// Test-set genres that the model cannot predict, from songs with no predictable genre.
    pub unknown_genres: Vec<String>,
    /// Maps each model genre that is scored as an ancestor in the test set to that ancestor.
    #[serde(rename = "widened_genres")]
    pub ancestor_mappings: BTreeMap<String, String>,
    /// Set only if the built-in model is evaluated or is the base model.
    #[serde(rename = "known_to_builtin")]
    pub builtin_overlap: Option<TrainTestOverlap>,
    /// The overlap between the test songs and the model's training set.
    #[serde(rename = "known_to_model")]
    pub model_overlap: Option<TrainTestOverlap>,
    /// Whether the main metrics exclude the songs in `builtin_overlap`.
    #[serde(skip)]
    pub excludes_builtin_overlap: bool,
}

fn compare_by_descending_accuracy(left: &EvaluationRun, right: &EvaluationRun) -> std::cmp::Ordering {
    right.metrics.summary.any_label_accuracy.total_cmp(&left.metrics.summary.any_label_accuracy)
}

impl GenreEvaluation {
    pub(super) fn new(
        setup: EvaluationSetup,
        mut runs: Vec<EvaluationRun>,
        protocol: &EvaluationProtocol,
        alignment: &LabelAlignment,
    ) -> Self {
        let best_index = (0..runs.len())
            .min_by(|&left, &right| compare_by_descending_accuracy(&runs[left], &runs[right]))
            .unwrap_or(0);
        let (dataset, best_outcomes) = (protocol.dataset, collect_outcomes(&runs[best_index].scored));
        for (_, run) in runs.iter_mut().enumerate().filter(|&(index, _)| index != best_index) {
            run.difference_from_best = Some(PairedDifference::new(&collect_outcomes(&run.scored), &best_outcomes));
        }
        let first_repeat = protocol.iter_units().zip(&best_outcomes).take_while(|((split, _), _)| split.repeat == 1);
        let mut misclassifications: Vec<Misclassification> = first_repeat
            .filter_map(|((_, unit), outcome)| Misclassification::new(dataset, &alignment.names, unit, outcome))
            .collect();
        misclassifications.sort_by(|left, right| right.confidence.total_cmp(&left.confidence));
        let mut units: Vec<_> = protocol.iter_units().enumerate().collect();
        units.sort_by_key(|(_, (split, unit))| (split.repeat, unit.rows[0]));
        Self {
            setup,
            runs,
            best_index,
            learning_curve: None,
            misclassifications,
            units: units
                .into_iter()
                .map(|(index, (split, unit))| UnitDescription::new(index, dataset, split, unit))
                .collect(),
            alignment: alignment.clone(),
            label_kind: dataset.label_kind,
        }
    }

    /// Returns the run with the highest any-label accuracy; the first one if tied.
    pub fn get_best_run(&self) -> &EvaluationRun {
        &self.runs[self.best_index]
    }

    /// Returns the best run of each method and variant, by descending accuracy.
    pub fn rank_methods(&self) -> Vec<&EvaluationRun> {
        let compare = |left: &&EvaluationRun, right: &&EvaluationRun| compare_by_descending_accuracy(left, right);
        let mut best_runs: Vec<_> =
            self.group_runs_by_method().filter_map(|runs| runs.iter().min_by(compare)).collect();
        best_runs.sort_by(compare);
        best_runs
    }

    /// Iterates over the groups of runs that differ only in k.
    pub fn group_runs_by_method(&self) -> impl Iterator<Item = &[EvaluationRun]> {
        let get_key = |run: &EvaluationRun| (run.configuration.method, run.configuration.variant);
        self.runs.chunk_by(move |left, right| get_key(left) == get_key(right))
    }
}

impl UnitDescription {
    fn new(index: usize, dataset: &LabelledDataset, split: &Split, unit: &EvaluationUnit) -> Self {
        let song = dataset.get_song(unit.rows[0]);
        let has_one_artist = unit.rows.iter().all(|&row| dataset.get_song(row).artist == song.artist);
        Self {
            index,
            id: unit.name.as_ref().map_or_else(|| song.id.clone(), Into::into),
            artist: song.artist.clone().filter(|_| has_one_artist),
            repeat: split.repeat,
            fold: split.fold,
            fold_name: split.fold_name.clone(),
        }
    }
}

impl EvaluationSetup {
    pub(super) fn new(
        protocol: &EvaluationProtocol,
        alignment: &LabelAlignment,
        pooling: Option<PoolingOptions>,
    ) -> Self {
        let dataset = protocol.dataset;
        let units: Vec<_> =
            protocol.iter_units().filter(|(split, _)| split.repeat == 1).map(|(_, unit)| unit).collect();
        let primary_labels = units.iter().map(|unit| alignment.map_true_labels(&unit.labels)[0]);
        let unknown_labels: BTreeSet<usize> = primary_labels.filter(|&label| !alignment.can_predict(label)).collect();
        let tested_song_count = units.iter().map(|unit| unit.rows.len()).sum();
        Self {
            fold_count: protocol.get_fold_count(),
            repeat_count: protocol.splits.last().map_or(1, |split| split.repeat),
            holdout_grouping: protocol.holdout_grouping,
            song_count: dataset.len(),
            missing_artist_count: dataset.artist_hashes.iter().filter(|artist| artist.is_none()).count(),
            has_bags_of_words: (0..dataset.len()).any(|row| dataset.get_song(row).is_bag_of_words),
            pooled_by: pooling.map(|pooling| pooling.grouping),
            tested_song_count,
            unit_count: units.len(),
            pooled_song_count: pooling.map(|_| tested_song_count),
            unknown_genres: unknown_labels.into_iter().map(|label| alignment.names[label].clone()).collect(),
            ancestor_mappings: alignment.ancestor_mappings.clone(),
            ..Self::default()
        }
    }
}
