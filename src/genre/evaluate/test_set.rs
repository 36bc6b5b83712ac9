//! Predicts the test units at several values of k with a single neighbour search.

use std::sync::Arc;

use rayon::prelude::*;

use super::label_alignment::LabelAlignment;
use super::plan::ScoringOptions;
use crate::Reason;
use crate::dataset::evaluation_protocol::{EvaluationProtocol, EvaluationUnit};
use crate::dataset::{LabelledDataset, TrainingSetMembership};
use crate::genre::aggregation::GenreAggregator;
use crate::genre::model::{Answer, Classifier, Model};
use crate::ml::metrics::{GroundTruth, LabelSetPrediction, PredictionOutcome};

/// The minimum chunk size per thread, which amortises the classifier's word cache.
const MIN_SONGS_PER_THREAD: usize = 256;

#[derive(Clone, Copy)]
pub struct UnitScorer<'a> {
    dataset: &'a LabelledDataset,
    alignment: &'a LabelAlignment,
    keeps_probabilities: bool,
    is_multi_label: bool,
}

#[derive(Clone)]
pub struct ScoredUnit {
    pub outcome: PredictionOutcome,
    /// Set if any unit of the test set has several labels.
    pub label_set: Option<Arc<LabelSetPrediction>>,
    /// Set if probabilities are retained and the model did not abstain.
    pub probabilities: Option<Arc<[f32]>>,
}

pub fn collect_outcomes(scored: &[ScoredUnit]) -> Vec<PredictionOutcome> {
    scored.iter().map(|scored| scored.outcome.clone()).collect()
}

impl TrainingSetMembership for Model {
    fn has_song(&self, dataset: &LabelledDataset, row: usize) -> bool {
        self.training_set.has_song(dataset, row)
    }

    fn has_artist(&self, dataset: &LabelledDataset, row: usize) -> bool {
        self.training_set.has_artist(dataset, row)
    }
}

impl<'a> UnitScorer<'a> {
    pub fn new(protocol: &EvaluationProtocol<'a>, alignment: &'a LabelAlignment, options: ScoringOptions) -> Self {
        let is_multi_label = protocol.iter_units().any(|(_, unit)| alignment.map_true_labels(&unit.labels).len() > 1);
        Self { dataset: protocol.dataset, alignment, keeps_probabilities: options.keeps_probabilities, is_multi_label }
    }

    /// Returns, for each unit, its result at each of `k_values`, which are ascending.
    pub fn score_units(
        &self,
        model: &mut Model,
        units: &[&EvaluationUnit],
        k_values: &[usize],
    ) -> Vec<Vec<ScoredUnit>> {
        if units.iter().all(|unit| unit.rows.len() == 1) {
            self.score_songs(model, units, k_values)
        } else {
            self.score_pools(model, units, k_values)
        }
    }

    fn score_songs(&self, model: &Model, units: &[&EvaluationUnit], k_values: &[usize]) -> Vec<Vec<ScoredUnit>> {
        map_units(model, units, k_values[k_values.len() - 1], &|classifier, unit| {
            let truth = self.get_ground_truth(unit);
            let raw_result = classifier.predict_song(self.dataset.get_song(unit.rows[0]));
            let predict = |k: usize| raw_result.map(|raw_prediction| model.make_prediction(raw_prediction, k));
            k_values.iter().map(|&k| self.score_prediction(truth.clone(), predict(k))).collect()
        })
    }

    fn score_pools(&self, model: &mut Model, units: &[&EvaluationUnit], k_values: &[usize]) -> Vec<Vec<ScoredUnit>> {
        let (mut pools, mut results) = (Vec::new(), vec![Vec::new(); units.len()]);
        for &k in k_values {
            model.k = k;
            // Linear scores do not depend on k, but vote fractions do.
            if pools.is_empty() || !model.method.is_linear() {
                pools = map_units(model, units, k_values[k_values.len() - 1], &|classifier, unit| {
                    let mut pool = GenreAggregator::default();
                    for &row in &unit.rows {
                        pool.add_prediction(classifier.predict_song(self.dataset.get_song(row)).cloned());
                    }
                    pool
                });
            }
            for ((unit, pool), by_k) in units.iter().zip(&pools).zip(&mut results) {
                by_k.push(self.score_prediction(self.get_ground_truth(unit), pool.predict_genre(model)));
            }
        }
        results
    }

    fn get_ground_truth(&self, unit: &EvaluationUnit) -> GroundTruth {
        GroundTruth { labels: self.alignment.map_true_labels(&unit.labels).into(), cluster: unit.cluster }
    }

    fn score_prediction(&self, truth: GroundTruth, prediction: Result<Answer, Reason>) -> ScoredUnit {
        let (genres, probabilities) = match &prediction {
            Ok(prediction) if self.is_multi_label => (prediction.select_label_set(), prediction.probabilities()),
            Ok(prediction) => (vec![prediction.predicted_genre], prediction.probabilities()),
            Err(_) => (Vec::new(), &[][..]),
        };
        let (labels, probabilities) =
            (self.alignment.map_predicted_labels(&genres), self.alignment.map_probabilities(probabilities));
        let top_label = prediction.as_ref().map(|_| (labels[0], &probabilities[..])).map_err(|reason| reason.as_str());
        let outcome = PredictionOutcome::new(truth, top_label);
        let label_set = self
            .is_multi_label
            .then(|| Arc::new(LabelSetPrediction::new(labels.into(), &probabilities, &outcome.ground_truth.labels)));
        let keeps_probabilities = self.keeps_probabilities && prediction.is_ok();
        ScoredUnit { outcome, label_set, probabilities: keeps_probabilities.then(|| probabilities.into()) }
    }
}

fn map_units<T: Send>(
    model: &Model,
    units: &[&EvaluationUnit],
    neighbour_count: usize,
    operation: &(dyn Fn(&mut Classifier, &EvaluationUnit) -> T + Sync),
) -> Vec<T> {
    let min_chunk_size = MIN_SONGS_PER_THREAD / units.first().map_or(1, |unit| unit.rows.len());
    let chunk_size = units.len().div_ceil(rayon::current_num_threads()).max(min_chunk_size).max(1);
    let process_chunk = |units: &[&EvaluationUnit]| {
        let mut classifier = model.classifier();
        classifier.neighbour_count = neighbour_count;
        units.iter().map(|unit| operation(&mut classifier, unit)).collect::<Vec<T>>()
    };
    units.par_chunks(chunk_size).flat_map_iter(process_chunk).collect()
}
