//! Aggregates song scores into one mood per artist, album or directory, with the same weighting as for genres.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::scorer::{MoodScorer, MoodScores, select_top_weights};
use crate::Reason;
use crate::dataset::aggregation::{GroupAggregators, WeightedScores};
use crate::dataset::duplicates::MinHash;
use crate::genre::linear_model::hyperparameters::FULL_EVIDENCE_WORD_COUNT;
use crate::metadata::SongGrouping;
use crate::song::Song;

/// A song's scores, with its aggregation weight and its signature for duplicate detection.
#[derive(Clone, Default)]
pub struct MoodGroupMember {
    pub song_scores: MoodScores,
    weight: f32,
    signature: Option<MinHash>,
}

impl WeightedScores for MoodGroupMember {
    fn get_scores(&self) -> &[f32] {
        &self.song_scores.log_odds
    }

    fn get_weight(&self) -> f32 {
        self.weight
    }

    fn get_signature(&self) -> Option<MinHash> {
        self.signature
    }
}

impl MoodScorer<'_> {
    /// Like [`MoodScorer::score_song`], and adds the song's aggregation weight and MinHash signature.
    pub fn score_group_member(&mut self, song: &Song) -> Result<MoodGroupMember, Reason> {
        let song_scores = self.score_song(song)?;
        let weight = (self.counter.distinct_ids.len() as f32 / FULL_EVIDENCE_WORD_COUNT as f32).min(1.0);
        Ok(MoodGroupMember { song_scores, weight, signature: Some(self.counter.compute_signature()) })
    }
}

#[derive(Default)]
pub struct MoodAggregator {
    aggregators: GroupAggregators<MoodGroupMember>,
    /// For each group, the weighted sum of each top word's contribution over its songs.
    word_weight_sums: Vec<BTreeMap<String, f32>>,
}

pub struct GroupMood {
    pub name: OsString,
    /// The number of songs with a prediction, including duplicates.
    pub song_count: usize,
    /// The weighted mean of the songs' scores.
    pub song_scores: Result<MoodScores, Reason>,
}

impl MoodAggregator {
    pub fn add_song(&mut self, grouping: SongGrouping, song: &Song, member: &Result<MoodGroupMember, Reason>) {
        let index = self.aggregators.get_or_insert_index(grouping.get_group_key(song), song.id.clone());
        self.word_weight_sums.resize_with(self.aggregators.aggregators.len(), BTreeMap::new);
        let aggregator = &mut self.aggregators.aggregators[index];
        let previous_weight = aggregator.get_total_weight();
        aggregator.add_prediction(member.clone());
        let added_weight = aggregator.get_total_weight() - previous_weight;
        for (word, weight) in member.iter().flat_map(|member| &member.song_scores.words) {
            *self.word_weight_sums[index].entry(word.clone()).or_default() += added_weight * weight;
        }
    }

    /// Yields the groups in order of first appearance.
    pub fn into_groups(self) -> impl Iterator<Item = GroupMood> {
        self.aggregators.aggregators.into_iter().zip(self.word_weight_sums).map(|(aggregator, sums)| {
            let means: Vec<(String, f32)> =
                sums.into_iter().map(|(word, sum)| (word, sum / aggregator.get_total_weight())).collect();
            let words = select_top_weights(&means).into_iter().map(|(word, mean)| (word.clone(), mean)).collect();
            let song_scores = aggregator
                .compute_mean_scores()
                .map(|mean| MoodScores { log_odds: std::array::from_fn(|index| mean[index]), words });
            GroupMood { name: aggregator.name, song_count: aggregator.song_count, song_scores }
        })
    }
}
