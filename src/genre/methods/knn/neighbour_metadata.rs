//! The genres, artists and titles of the indexed training songs, and each genre's word-count penalty.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::store::StringArray;
use crate::song::Song;

/// Artists and titles are truncated to this length, because a wrongly mapped column could contain lyrics.
const MAX_NAME_BYTES: usize = 80;

/// Songs are sorted by genre.
#[derive(Clone, Serialize, Deserialize)]
pub struct NeighbourMetadata {
    /// The exclusive end index of each genre's songs.
    #[serde(rename = "ends")]
    pub(crate) genre_ends: Vec<u32>,
    pub(crate) artists: StringArray,
    pub(crate) titles: StringArray,
    /// The mean word count of each genre's training songs.
    #[serde(rename = "mean_words")]
    pub mean_word_counts: Vec<f64>,
    pub penalty_weight: f64,
}

impl NeighbourMetadata {
    /// `songs` are (genre, song) pairs, sorted by genre.
    pub fn new(songs: &[(u32, &Song)], mean_word_counts: Vec<f64>, penalty_weight: f64) -> Self {
        let genre_ends =
            (0..mean_word_counts.len() as u32).map(|genre| songs.partition_point(|song| song.0 <= genre) as u32);
        let truncate_name = |name: &str| name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
        let file_name = |song: &Song| Some(song.path.as_ref()?.file_stem()?.to_string_lossy().into_owned());
        let title = |song: &Song| song.title.clone().or_else(|| file_name(song)).unwrap_or_default();
        Self {
            genre_ends: genre_ends.collect(),
            artists: songs.iter().map(|(_, song)| truncate_name(song.artist.as_deref().unwrap_or_default())).collect(),
            titles: songs.iter().map(|(_, song)| truncate_name(&title(song))).collect(),
            mean_word_counts,
            penalty_weight,
        }
    }

    pub fn len(&self) -> usize {
        self.genre_ends.last().map_or(0, |&end| end as usize)
    }

    pub fn get_genre_count(&self) -> usize {
        self.genre_ends.len()
    }

    pub fn has_valid_shape(&self, genre_count: usize) -> bool {
        self.get_genre_count() == genre_count
            && self.mean_word_counts.len() == genre_count
            && self.genre_ends.is_sorted()
            && self.titles.len() == self.len()
    }

    /// Returns the artist and the title, each empty if unknown.
    pub fn get_artist_and_title(&self, song_index: u32) -> (&str, &str) {
        (self.artists.get(song_index as usize), self.titles.get(song_index as usize))
    }

    pub(super) fn get_song_range(&self, genre: usize) -> Range<usize> {
        genre.checked_sub(1).map_or(0, |previous_genre| self.genre_ends[previous_genre] as usize)
            ..self.genre_ends[genre] as usize
    }

    pub(super) fn compute_penalty(&self, genre: usize, word_count: f64) -> f64 {
        let difference = word_count - self.mean_word_counts[genre];
        self.penalty_weight * difference * difference
    }
}

/// Returns the mean of `word_counts` for each label; 0 for a label with no songs.
pub fn compute_mean_word_counts(
    labels: &[u32],
    word_counts: impl Iterator<Item = u32>,
    genre_count: usize,
) -> Vec<f64> {
    let mut sums = vec![(0.0, 0.0_f64); genre_count];
    for (&label, word_count) in labels.iter().zip(word_counts) {
        sums[label as usize].0 += f64::from(word_count);
        sums[label as usize].1 += 1.0;
    }
    sums.iter().map(|(word_count, song_count)| word_count / song_count.max(1.0)).collect()
}
