//! Removes copies of a song from a ranking, and limits the number of songs per artist.

use std::num::NonZeroUsize;

use foldhash::{HashMap, HashSet};

use super::index::{NO_ARTIST, SimilarityIndex};
use crate::metadata::title_key::{make_title_key, strip_qualifiers};

/// The constraints of [`SimilarityIndex::search_with_diversity`]. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiversityOptions {
    /// Keeps only the best-ranked copy of each song. Copies have nearly identical lyrics, or the same artist and title.
    pub distinct: bool,
    /// The maximum number of songs by one lead artist. Songs with no artist are not limited.
    pub max_per_artist: Option<NonZeroUsize>,
}

/// Accepts songs in rank order for as long as they satisfy the options.
pub struct DiversityFilter<'a> {
    index: &'a SimilarityIndex,
    options: DiversityOptions,
    accepted_indices: Vec<usize>,
    accepted_names: HashSet<(u32, String)>,
    song_counts_by_artist: HashMap<u32, usize>,
}

impl<'a> DiversityFilter<'a> {
    pub fn new(index: &'a SimilarityIndex, options: DiversityOptions) -> Self {
        let (accepted_indices, accepted_names, song_counts_by_artist) = Default::default();
        Self { index, options, accepted_indices, accepted_names, song_counts_by_artist }
    }

    /// Like [`insert_song`](Self::insert_song), for a song's position in the input.
    pub fn insert_position(&mut self, position: usize) -> bool {
        self.index.positions.binary_search(&(position as u32)).is_ok_and(|song_index| self.insert_song(song_index))
    }

    /// Returns whether the song is accepted, and if so records it.
    pub fn insert_song(&mut self, song_index: usize) -> bool {
        if self.options == DiversityOptions::default() {
            return true;
        }
        let (index, artist_hash) = (self.index, self.index.artist_keys[song_index]);
        let song_count = self.song_counts_by_artist.entry(artist_hash).or_default();
        if artist_hash != NO_ARTIST && self.options.max_per_artist.is_some_and(|limit| *song_count >= limit.get()) {
            return false;
        }
        if self.options.distinct {
            let (signatures, title) = (&*index.signatures, index.titles.get(song_index));
            let has_name = artist_hash != NO_ARTIST && !title.is_empty();
            if self.accepted_indices.iter().any(|&other| signatures[other].is_near_duplicate(&signatures[song_index]))
                || has_name && !self.accepted_names.insert((artist_hash, make_title_key(strip_qualifiers(title))))
            {
                return false;
            }
            self.accepted_indices.push(song_index);
        }
        *song_count += 1;
        true
    }
}
