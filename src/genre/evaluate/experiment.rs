//! Trains one configuration on every split, and scores the test units without leakage from the base model.

use super::plan::{EvaluationPlan, RunConfiguration};
use super::test_set::{ScoredUnit, UnitScorer};
use crate::Result;
use crate::base::progress::Progress;
use crate::dataset::evaluation_protocol::{EvaluationProtocol, EvaluationUnit, Split};
use crate::dataset::{LabelledDataset, TrainTestOverlap, TrainingSetMembership};
use crate::genre::methods::Settings;
use crate::genre::model::Model;

#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    pub training_data: &'a LabelledDataset,
    pub protocol: &'a EvaluationProtocol<'a>,
    pub scorer: UnitScorer<'a>,
    pub plan: &'a EvaluationPlan,
}

/// The results of one unit, with one element per k.
pub struct UnitResults {
    pub leak_free: Vec<ScoredUnit>,
    /// The results of transfer learning, if they were replaced because the base model was trained on this unit.
    pub with_leakage: Option<Vec<ScoredUnit>>,
}

impl Experiment<'_> {
    /// Returns the results of each unit of the protocol, and the overlap of the units with their training sets.
    pub fn run_configuration(
        &self,
        configuration: RunConfiguration,
        k_values: &[usize],
        progress: &dyn Progress,
    ) -> Result<(Vec<UnitResults>, Option<TrainTestOverlap>)> {
        let settings = self.plan.build_settings(configuration);
        self.protocol.run_splits(&configuration.format_method(), progress, |split, progress| {
            let settings = Settings { seed: split.derive_seed(settings.seed), ..settings.clone() };
            self.run_split(split, &settings, k_values, progress)
        })
    }

    /// The base model's scores leak the labels of its training songs and artists, so those units are scored by a model
    /// trained from scratch. The choice is made for each unit, so the metrics change smoothly with the overlap.
    fn run_split(
        &self,
        split: &Split,
        settings: &Settings,
        k_values: &[usize],
        progress: &dyn Progress,
    ) -> Result<(Model, Vec<UnitResults>)> {
        let fit_and_score = |base_model: Option<&Model>, units: &[&EvaluationUnit]| -> Result<_> {
            let mut model = Model::fit(self.training_data, &split.training_rows, base_model, settings, progress)?;
            progress.start("Scoring", 0);
            let scored_units = self.scorer.score_units(&mut model, units, k_values);
            Ok((model, scored_units))
        };
        let (base_model, units) = (self.plan.base_model, split.units.iter().collect::<Vec<_>>());
        let (model, scored_units) = fit_and_score(Some(base_model), &units)?;
        let mut results: Vec<UnitResults> =
            scored_units.into_iter().map(|leak_free| UnitResults { leak_free, with_leakage: None }).collect();

        let is_leaked = |unit: &EvaluationUnit| {
            model.has_base_model() && unit.rows.iter().any(|&row| base_model.overlaps_song(self.protocol.dataset, row))
        };
        let (leaked_units, leaked_results): (Vec<&EvaluationUnit>, Vec<&mut UnitResults>) =
            units.into_iter().zip(&mut results).filter(|(unit, _)| is_leaked(unit)).unzip();
        if !leaked_units.is_empty() {
            for (result, from_scratch) in leaked_results.into_iter().zip(fit_and_score(None, &leaked_units)?.1) {
                result.with_leakage = Some(std::mem::replace(&mut result.leak_free, from_scratch));
            }
        }
        Ok((model, results))
    }
}
