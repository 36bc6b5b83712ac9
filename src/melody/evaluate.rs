//! Leave-one-out retrieval evaluation of a distance measure: tunes with the query's label are relevant.

use serde::Serialize;

use super::distance_matrix::DistanceMatrix;
use super::tune::Tune;
use crate::error::Setting;
use crate::ml::label_encoding::encode_labels;
use crate::{Error, Result};

#[derive(Clone, Copy, Serialize)]
pub struct RetrievalMetrics {
    /// The fraction of tunes whose nearest neighbour has the same label.
    pub top1: f64,
    /// Mean average precision, over the tunes that share their label with another.
    pub map: f64,
}

pub struct RetrievalEvaluator {
    label_ids: Vec<usize>,
    label_sizes: Vec<usize>,
}

impl RetrievalEvaluator {
    pub fn new(tunes: &[Tune]) -> Result<Self> {
        let (label_ids, label_count) = encode_labels(tunes.iter().map(|tune| &tune.label));
        let mut label_sizes = vec![0; label_count];
        label_ids.iter().for_each(|&label| label_sizes[label] += 1);
        if label_count < 2 || label_count == tunes.len() {
            let problem =
                if label_count < 2 { "the tunes have fewer than two labels" } else { "no two tunes share a label" };
            return Err(Error::unusable_data(
                problem,
                format!(
                    "set {} to a field with at least 2 values, one of them shared by 2 or more tunes",
                    Setting("label")
                ),
            ));
        }
        Ok(Self { label_ids, label_sizes })
    }

    pub fn get_label_count(&self) -> usize {
        self.label_sizes.len()
    }

    /// Computes the retrieval metrics for `matrix`. Distance ties are broken by input order.
    pub fn evaluate_matrix(&self, matrix: &DistanceMatrix) -> RetrievalMetrics {
        self.average_metrics(&matrix.map_rows(&|tune_index, row| {
            let is_relevant = |candidate: usize| self.label_ids[candidate] == self.label_ids[tune_index];
            // Distances are non-negative, so their bit patterns sort in numeric order.
            let iter_candidates = || {
                (0..row.len())
                    .filter(|&candidate| candidate != tune_index)
                    .map(|candidate| (row[candidate].to_bits(), candidate))
            };
            let mut relevant: Vec<(u64, usize)> =
                iter_candidates().filter(|candidate| is_relevant(candidate.1)).collect();
            relevant.sort_unstable();
            let mut rank_increments = vec![0_usize; relevant.len() + 1];
            iter_candidates().for_each(|candidate| {
                rank_increments[relevant.partition_point(|relevant_entry| *relevant_entry < candidate)] += 1
            });
            let (mut rank, mut precision_sum) = (0, 0.0);
            for (hit_index, rank_increment) in rank_increments[..relevant.len()].iter().enumerate() {
                rank += rank_increment;
                precision_sum += (hit_index + 1) as f64 / rank as f64;
            }
            RetrievalMetrics { top1: f64::from(rank_increments[0] == 1), map: precision_sum / relevant.len() as f64 }
        }))
    }

    /// Returns the expected metrics of a random ranking.
    pub fn compute_random_baseline(&self) -> RetrievalMetrics {
        let candidate_count = (self.label_ids.len() - 1) as f64;
        let harmonic_number: f64 = (1..self.label_ids.len()).map(|rank| 1.0 / rank as f64).sum();
        let compute_expected_metrics = |&label: &usize| {
            let relevant_count = (self.label_sizes[label] - 1) as f64;
            RetrievalMetrics {
                top1: relevant_count / candidate_count,
                map: (relevant_count - 1.0 + (candidate_count - relevant_count) * harmonic_number / candidate_count)
                    / (candidate_count - 1.0),
            }
        };
        self.average_metrics(&self.label_ids.iter().map(compute_expected_metrics).collect::<Vec<_>>())
    }

    fn average_metrics(&self, scores: &[RetrievalMetrics]) -> RetrievalMetrics {
        let iter_with_relevant =
            || scores.iter().zip(&self.label_ids).filter(|(_, label)| self.label_sizes[**label] > 1);
        RetrievalMetrics {
            top1: scores.iter().map(|score| score.top1).sum::<f64>() / scores.len() as f64,
            map: iter_with_relevant().map(|(score, _)| score.map).sum::<f64>() / iter_with_relevant().count() as f64,
        }
    }
}
