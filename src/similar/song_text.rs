//! The input type of the similarity search.

use crate::dataset::clean_song;
use crate::song::Song;

/// A song to index or to query with a [`SimilarityIndex`](crate::SimilarityIndex). Only the lyrics are compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct SongText<'a> {
    /// The lyrics, in any format that the command line reads.
    pub lyrics: &'a str,
    /// A song with the query's id and lyrics is excluded from the results. When indexing, the default is the song's
    /// position.
    pub id: Option<&'a str>,
    /// Distinguishes a cover from a duplicate, and is used by [`other_artists`](crate::SearchOptions::other_artists).
    pub artist: Option<&'a str>,
    /// Returned in [`Match::title`](crate::Match::title).
    pub title: Option<&'a str>,
}

impl<'a> From<&'a str> for SongText<'a> {
    fn from(lyrics: &'a str) -> Self {
        Self { lyrics, ..Self::default() }
    }
}

impl SongText<'_> {
    pub(super) fn to_cleaned_song(self, scratch: &mut String) -> Song {
        let mut song = Song {
            id: self.id.unwrap_or_default().into(),
            lyrics: self.lyrics.into(),
            artist: self.artist.map(Into::into),
            title: self.title.map(Into::into),
            ..Song::default()
        };
        // The error can be ignored, because `clean_song` also stores the reason in `song`.
        let _ = clean_song(&mut song, scratch);
        song
    }
}
