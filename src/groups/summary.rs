//! Collects song measurements by group, and estimates each group's means.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::grouping::GroupId;
use super::measurement::{GenreSource, SongMeasurement, SummaryOptions};
use crate::features::style::STYLE_FEATURES;
use crate::metadata::taxonomy::normalise_genre_name;
use crate::ml::metrics::ClusteredEstimate;

/// A share or a mean over the songs of a group that have a value.
#[derive(Serialize)]
pub struct GroupEstimate {
    pub name: String,
    /// `None` if no song has a value.
    pub value: Option<f64>,
    /// The 95% confidence interval; `None` for fewer than two songs.
    pub interval: Option<[f64; 2]>,
    #[serde(rename = "songs")]
    pub song_count: usize,
}

/// Every group has the same estimates in the same order.
#[derive(Serialize)]
pub struct GroupSummary {
    #[serde(rename = "id")]
    pub name: String,
    #[serde(rename = "songs")]
    pub song_count: usize,
    #[serde(rename = "artists")]
    pub artist_count: usize,
    /// `labels` or `predictions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub genre_source: Option<&'static str>,
    /// By descending share of all songs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub genres: Vec<GroupEstimate>,
    /// The share of each mood, then the mean score.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moods: Vec<GroupEstimate>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub style: Vec<GroupEstimate>,
}

#[derive(Default)]
pub struct GroupCollector {
    groups: HashMap<GroupId, (String, Vec<SongMeasurement>)>,
    /// The number of songs with no value to group by.
    pub ungrouped_count: usize,
}

impl GroupCollector {
    pub fn add_song(&mut self, group: Option<(GroupId, String)>, measurement: SongMeasurement) {
        match group {
            Some((id, name)) => self.groups.entry(id).or_insert_with(|| (name, Vec::new())).1.push(measurement),
            None => self.ungrouped_count += 1,
        }
    }

    /// Returns the summaries in ascending order of name, with numbers compared by value.
    pub fn summarise_groups(self, options: SummaryOptions) -> Vec<GroupSummary> {
        let mut groups: Vec<(String, Vec<SongMeasurement>)> = self.groups.into_values().collect();
        groups.sort_by(|(left, _), (right, _)| {
            let [left_number, right_number] = [left, right].map(|name| parse_axis_value(name).unwrap_or(f64::INFINITY));
            left_number.total_cmp(&right_number).then_with(|| left.cmp(right))
        });
        let has_labels = groups.iter().flat_map(|(_, songs)| songs).any(|song| !song.labels.is_empty());
        if !has_labels {
            for song in groups.iter_mut().flat_map(|(_, songs)| songs) {
                song.labels.extend(song.predicted_genre.take().map(|genre| (genre, 1.0)));
            }
        }
        let genres = unify_genres(&mut groups, options.genres.filter(|_| !has_labels));
        let genre_source = options.genres.map(|_| if has_labels { "labels" } else { "predictions" });
        groups
            .into_par_iter()
            .map(|(name, songs)| GroupSummary { genre_source, ..summarise_group(name, &songs, &genres, options) })
            .collect()
    }
}

/// Returns the number that a group name such as `1985` or `1980s` stands for.
pub fn parse_axis_value(name: &str) -> Option<f64> {
    name.trim_suffix('s').parse().ok().filter(|value: &f64| value.is_finite())
}

/// Gives each genre's labels one spelling, and returns the genres by descending total weight. They include every genre
/// of the model in `source`, so that the output's columns do not depend on the songs.
fn unify_genres(groups: &mut [(String, Vec<SongMeasurement>)], source: Option<GenreSource>) -> Vec<String> {
    let mut totals: HashMap<String, (String, f64)> = HashMap::default();
    if let Some(GenreSource::Predictions { model, .. } | GenreSource::LabelsOrPredictions(model)) = source {
        totals.extend(model.genres().map(|genre| (normalise_genre_name(genre), (genre.to_owned(), 0.0))));
    }
    for (label, weight) in groups.iter_mut().flat_map(|(_, songs)| songs).flat_map(|song| &mut song.labels) {
        let (name, total) = totals.entry(normalise_genre_name(label)).or_insert_with(|| (label.clone(), 0.0));
        label.clone_from(name);
        *total += f64::from(*weight);
    }
    let mut genres: Vec<(String, f64)> = totals.into_values().collect();
    genres.sort_by(|left, right| right.1.total_cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
    genres.into_iter().map(|(name, _)| name).collect()
}

fn summarise_group(
    name: String,
    songs: &[SongMeasurement],
    genres: &[String],
    options: SummaryOptions,
) -> GroupSummary {
    // A song's cluster is the index of its artist's first song. A song with no artist is its own cluster.
    let mut first_songs: HashMap<&str, u32> = HashMap::default();
    let mut clusters = Vec::with_capacity(songs.len());
    for (song, index) in songs.iter().zip(0..) {
        clusters.push(song.artist_key.as_deref().map_or(index, |key| *first_songs.entry(key).or_insert(index)));
    }
    let estimate = |name: &str,
                    compute_interval: fn(ClusteredEstimate) -> [f64; 2],
                    get_value: &dyn Fn(&SongMeasurement) -> Option<f32>| {
        let samples: Vec<(u32, f64)> = clusters
            .iter()
            .zip(songs)
            .filter_map(|(&cluster, song)| Some((cluster, get_value(song)?.into())))
            .collect();
        // The songs of a single artist are treated as independent, so the interval describes that artist.
        let mut mean = ClusteredEstimate::from_samples(samples.iter().copied());
        if mean.cluster_count < 2 {
            mean = ClusteredEstimate::from_samples((0..).zip(samples.iter().map(|&(_, value)| value)));
        }
        GroupEstimate {
            name: name.into(),
            value: (!samples.is_empty()).then_some(mean.value),
            interval: (samples.len() > 1).then(|| compute_interval(mean)),
            song_count: samples.len(),
        }
    };
    let (wilson_interval, t_interval) =
        (ClusteredEstimate::compute_wilson_interval, ClusteredEstimate::compute_t_interval);
    let estimate_genre = |genre: &String| {
        estimate(genre, wilson_interval, &|song| {
            let weight = song.labels.iter().find(|(label, _)| label == genre).map_or(0.0, |&(_, weight)| weight);
            (!song.labels.is_empty()).then_some(weight)
        })
    };
    let mut moods = Vec::new();
    if let Some((_, label_scheme)) = options.moods {
        for &mood in label_scheme.get_classes() {
            moods.push(estimate(mood.as_str(), wilson_interval, &|song| Some(f32::from(song.mood?.0 == mood))));
        }
        moods.push(estimate("score", t_interval, &|song| Some(song.mood?.1)));
    }
    let estimate_style = |(index, (name, _)): (usize, &(&str, _))| {
        estimate(name, t_interval, &|song| Some(song.style.as_ref()?.0[index]).filter(|value| value.is_finite()))
    };
    GroupSummary {
        name,
        song_count: songs.len(),
        artist_count: first_songs.len(),
        genre_source: None,
        genres: genres.iter().map(estimate_genre).collect(),
        moods,
        style: STYLE_FEATURES.iter().enumerate().filter(|_| options.has_style).map(estimate_style).collect(),
    }
}
