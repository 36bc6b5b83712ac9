//! The learning curve: the metrics of one configuration on the same test units, at doubling training set sizes.

use serde::Serialize;

use super::experiment::Experiment;
use super::plan::RunConfiguration;
use crate::base::progress::Progress;
use crate::dataset::evaluation_protocol::EvaluationProtocol;
use crate::ml::folds;
use crate::ml::metrics::{PairedDifference, PredictionOutcome, SummaryMetrics};
use crate::{Error, Result};

/// Each training set is partitioned into this many parts, and subsets of 1, 2, 4 and 8 parts are trained on.
const PART_COUNT: usize = 16;
/// The smallest gain in macro-F1 that justifies doubling the training set.
pub const MIN_USEFUL_GAIN: f64 = 0.02;

#[derive(Serialize)]
pub struct LearningCurve {
    /// In ascending order of size. The last point uses all training songs.
    pub points: Vec<LearningCurvePoint>,
    /// The last point minus the point at half the size; `None` if that subset is too small to train on.
    pub last_doubling: Option<PairedDifference>,
    pub verdict: LearningCurveVerdict,
}

#[derive(Serialize)]
pub struct LearningCurvePoint {
    /// The mean over the splits.
    #[serde(rename = "training_songs")]
    pub training_song_count: usize,
    #[serde(flatten)]
    pub metrics: SummaryMetrics,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LearningCurveVerdict {
    /// The last doubling raised macro-F1 significantly.
    Rising,
    /// The gain of the last doubling is significantly below [`MIN_USEFUL_GAIN`], and not significantly above 0.
    Flat,
    Inconclusive,
}

impl LearningCurveVerdict {
    fn from_gain_interval([low, high]: [f64; 2]) -> Self {
        match (low > 0.0, high < MIN_USEFUL_GAIN) {
            (true, _) => Self::Rising,
            (false, true) => Self::Flat,
            (false, false) => Self::Inconclusive,
        }
    }
}

impl LearningCurve {
    /// `full_outcomes` are the outcomes of `configuration` with all training songs.
    pub(super) fn new(
        experiment: Experiment,
        configuration: RunConfiguration,
        full_outcomes: &[PredictionOutcome],
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mut points, mut last_doubling) = (vec![LearningCurvePoint::new(experiment.protocol, full_outcomes)], None);
        let k_values = [configuration.k.unwrap_or(experiment.plan.settings.k)];
        for part_count in (0..PART_COUNT.ilog2()).rev().map(|exponent| 1 << exponent) {
            let protocol = &subsample_training_sets(experiment, part_count);
            // With few groups, some parts are empty.
            if count_mean_training_songs(protocol) == points[0].training_song_count {
                continue;
            }
            let results =
                match (Experiment { protocol, ..experiment }).run_configuration(configuration, &k_values, progress) {
                    Ok((results, _)) => results,
                    // The subset has fewer than two genres or fewer than k songs.
                    Err(Error::Unusable { .. }) => break,
                    Err(error) => return Err(error),
                };
            let outcomes: Vec<_> = results.iter().map(|result| result.leak_free[0].outcome.clone()).collect();
            last_doubling.get_or_insert_with(|| PairedDifference::new(full_outcomes, &outcomes));
            points.insert(0, LearningCurvePoint::new(protocol, &outcomes));
        }
        let verdict = last_doubling.map_or(LearningCurveVerdict::Inconclusive, |gain: PairedDifference| {
            LearningCurveVerdict::from_gain_interval(gain.macro_f1_interval)
        });
        Ok(Self { points, last_doubling, verdict })
    }
}

impl LearningCurvePoint {
    fn new(protocol: &EvaluationProtocol, outcomes: &[PredictionOutcome]) -> Self {
        Self { training_song_count: count_mean_training_songs(protocol), metrics: SummaryMetrics::new(outcomes) }
    }
}

fn count_mean_training_songs(protocol: &EvaluationProtocol) -> usize {
    protocol.splits.iter().map(|split| split.training_rows.len()).sum::<usize>() / protocol.splits.len()
}

/// Keeps `part_count` parts of each training set. The subsets are nested and stratified, and contain whole artists, so
/// the curve shows the effect of songs by further artists.
fn subsample_training_sets<'a>(experiment: Experiment<'a>, part_count: usize) -> EvaluationProtocol<'a> {
    let (dataset, mut protocol) = (experiment.training_data, experiment.protocol.clone());
    for split in &mut protocol.splits {
        let (rows, seed) = (&split.training_rows, split.derive_seed(experiment.plan.settings.seed));
        let parts =
            folds::assign_folds(&dataset.get_labels(rows), &dataset.compute_training_groups(rows), PART_COUNT, seed);
        // The largest groups are assigned to the first parts, so bit reversal spreads them evenly over the subsets.
        let is_kept = |part: usize| part.reverse_bits() >> (usize::BITS - PART_COUNT.ilog2()) < part_count;
        split.training_rows = rows.iter().zip(parts).filter(|&(_, part)| is_kept(part)).map(|(&row, _)| row).collect();
    }
    protocol
}

#[cfg(test)]
mod tests {
    use super::LearningCurveVerdict::{self, Flat, Inconclusive, Rising};

    #[test]
    fn verdict_follows_gain_interval() {
        let cases = [
            ([0.001, 0.015], Rising),
            ([0.03, 0.2], Rising),
            ([-0.01, 0.019], Flat),
            ([0.0, 0.0], Flat),
            ([-0.01, 0.05], Inconclusive),
        ];
        for (interval, expected) in cases {
            assert_eq!(LearningCurveVerdict::from_gain_interval(interval), expected, "{interval:?}");
        }
    }
}
