//! Hashes of a model's training songs and artists, used to detect train-test overlap.

use serde::{Deserialize, Serialize};

use crate::base::store::StoredArray;
use crate::dataset::LabelledDataset;
use crate::features::key_table::KeyTable;
use crate::ml::out_of_fold::ScoreMatrix;

const SCORE_QUANTISATION_STEP: f32 = 1.0 / 16.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct TrainingSetFingerprints {
    #[serde(rename = "songs")]
    pub(super) song_fingerprints: KeyTable,
    /// Sorted.
    #[serde(rename = "artists")]
    pub(super) artist_hashes: StoredArray<u32>,
    /// Each song's quantised, mean-centred out-of-fold log-odds. Empty unless the model can be a base model.
    #[serde(rename = "scores")]
    pub(super) out_of_fold_scores: StoredArray<i8>,
}

impl TrainingSetFingerprints {
    pub fn new(dataset: &LabelledDataset, rows: &[usize], out_of_fold: Option<&ScoreMatrix>) -> Self {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&index| dataset.fingerprints[rows[index]]);
        let mut artist_hashes: Vec<u32> = rows.iter().filter_map(|&row| dataset.artist_hashes[row]).collect();
        artist_hashes.sort_unstable();
        artist_hashes.dedup();
        let quantise_scores = |&index: &usize| {
            let scores = out_of_fold.map_or(&[][..], |scores| &scores[index]);
            let mean = scores.iter().sum::<f32>() / scores.len() as f32;
            scores.iter().map(move |score| ((score - mean) / SCORE_QUANTISATION_STEP).round() as i8)
        };
        Self {
            song_fingerprints: KeyTable::new(order.iter().map(|&index| dataset.fingerprints[rows[index]]).collect()),
            artist_hashes: artist_hashes.into(),
            out_of_fold_scores: order.iter().flat_map(quantise_scores).collect(),
        }
    }

    pub fn has_song(&self, dataset: &LabelledDataset, row: usize) -> bool {
        self.has_fingerprint(dataset.fingerprints[row])
    }

    pub fn has_fingerprint(&self, fingerprint: u32) -> bool {
        self.find_song_index(fingerprint).is_some()
    }

    fn find_song_index(&self, fingerprint: u32) -> Option<usize> {
        Some(self.song_fingerprints.find_row(fingerprint) as usize)
            .filter(|&index| index < self.song_fingerprints.len())
    }

    pub fn has_valid_shape(&self) -> bool {
        self.song_fingerprints.has_valid_shape()
    }

    pub fn count_songs(&self) -> usize {
        self.song_fingerprints.len()
    }

    pub fn has_artist(&self, dataset: &LabelledDataset, row: usize) -> bool {
        dataset.artist_hashes[row].is_some_and(|artist_hash| self.artist_hashes.binary_search(&artist_hash).is_ok())
    }

    pub fn count_artists(&self) -> usize {
        self.artist_hashes.len()
    }

    pub fn get_out_of_fold_scores(&self, dataset: &LabelledDataset, row: usize) -> Option<Vec<f32>> {
        let index = self.find_song_index(dataset.fingerprints[row])?;
        let genre_count = self.out_of_fold_scores.len() / self.song_fingerprints.len();
        let scores = self.out_of_fold_scores[index * genre_count..][..genre_count]
            .iter()
            .map(|&score| f32::from(score) * SCORE_QUANTISATION_STEP);
        (genre_count > 0).then(|| scores.collect())
    }
}
