//! Aggregates the scores of the songs of an album, artist or directory into one prediction.

use std::collections::VecDeque;
use std::ffi::OsString;

use foldhash::HashMap;

use super::duplicates::MinHash;
use crate::Reason;
use crate::metadata::GroupKey;
use crate::ml::dense::add_scaled;
use crate::text::language_detection::LanguageTag;

/// A new song is checked for duplicates against this many of the most recent songs of its group. In larger groups a
/// missed duplicate has little weight.
const MAX_COMPARED_SIGNATURES: usize = 200;

/// The contribution of one song to a [`ScoreAggregator`].
pub trait WeightedScores {
    fn get_scores(&self) -> &[f32];
    /// Returns 1 for a full-length song, and less for a short text.
    fn get_weight(&self) -> f32;
    /// Returns the signature used to detect near-duplicates.
    fn get_signature(&self) -> Option<MinHash>;
    fn get_language(&self) -> Option<LanguageTag> {
        None
    }
}

/// Accumulates the weighted scores of one group. Near-duplicates count once, and short texts have a lower weight.
#[derive(Clone, Default)]
pub struct ScoreAggregator<E> {
    pub name: OsString,
    /// Number of songs with a prediction, including duplicates.
    pub song_count: usize,
    /// Set while the group has exactly one distinct song.
    single_prediction: Option<E>,
    signatures: VecDeque<MinHash>,
    /// The weighted sum of the scores of the distinct songs.
    weighted_score_sums: Vec<f32>,
    weight_sum: f32,
    squared_weight_sum: f32,
    /// The total weight of each language, in order of first occurrence.
    language_weights: Vec<(LanguageTag, f32)>,
    first_reason: Option<Reason>,
}

impl<E: WeightedScores> ScoreAggregator<E> {
    pub fn add_prediction(&mut self, result: Result<E, Reason>) {
        let prediction = match result {
            Ok(prediction) => prediction,
            Err(reason) => return self.first_reason = self.first_reason.or(Some(reason)),
        };
        self.song_count += 1;
        if let Some(signature) = prediction.get_signature() {
            if self.signatures.iter().any(|previous| previous.is_near_duplicate(&signature)) {
                return;
            }
            self.signatures.truncate(MAX_COMPARED_SIGNATURES - 1);
            self.signatures.push_front(signature);
        }
        let weight = prediction.get_weight();
        self.weighted_score_sums.resize(prediction.get_scores().len(), 0.0);
        add_scaled(&mut self.weighted_score_sums, weight, prediction.get_scores());
        if let Some(language) = prediction.get_language() {
            match self.language_weights.iter_mut().find(|entry| entry.0 == language) {
                Some(entry) => entry.1 += weight,
                None => self.language_weights.push((language, weight)),
            }
        }
        self.weight_sum += weight;
        self.squared_weight_sum += weight * weight;
        self.single_prediction = (self.song_count == 1).then_some(prediction);
    }

    /// Returns the sum of the song weights, where a full-length song has weight 1.
    pub fn get_total_weight(&self) -> f32 {
        self.weight_sum
    }

    /// Returns the language with the largest total weight.
    pub fn find_main_language(&self) -> Option<LanguageTag> {
        self.language_weights.iter().rev().max_by(|left, right| left.1.total_cmp(&right.1)).map(|entry| entry.0)
    }

    /// Returns the sum of the squared song weights.
    pub fn get_squared_weight_sum(&self) -> f32 {
        self.squared_weight_sum
    }

    /// Returns the prediction of a group that has exactly one distinct song.
    pub fn get_single_prediction(&self) -> Option<&E> {
        self.single_prediction.as_ref()
    }

    /// Returns the weighted mean of the scores, or the first abstention reason if no song has a prediction.
    pub fn compute_mean_scores(&self) -> Result<Vec<f32>, Reason> {
        match self.song_count {
            0 => Err(self.first_reason.unwrap_or(Reason::Empty)),
            _ => Ok(self.weighted_score_sums.iter().map(|sum| sum / self.weight_sum).collect()),
        }
    }
}

/// One aggregator per group, in order of first occurrence.
#[derive(Default)]
pub struct GroupAggregators<E> {
    pub aggregators: Vec<ScoreAggregator<E>>,
    index_by_key: HashMap<GroupKey, usize>,
}

impl<E: WeightedScores + Default> GroupAggregators<E> {
    pub fn add_prediction(&mut self, group: Option<(GroupKey, OsString)>, id: OsString, result: Result<E, Reason>) {
        let index = self.get_or_insert_index(group, id);
        self.aggregators[index].add_prediction(result);
    }

    /// Returns the index of the aggregator for `group`, creating it if needed. A song without a group gets its own
    /// aggregator, named `id`.
    pub fn get_or_insert_index(&mut self, group: Option<(GroupKey, OsString)>, id: OsString) -> usize {
        let next_index = self.aggregators.len();
        let (index, name) =
            group.map_or((next_index, id), |(key, name)| (*self.index_by_key.entry(key).or_insert(next_index), name));
        if index == next_index {
            self.aggregators.push(ScoreAggregator { name, ..ScoreAggregator::default() });
        }
        index
    }
}
