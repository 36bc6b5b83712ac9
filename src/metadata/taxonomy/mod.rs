//! The genre taxonomy: name normalisation, parsing of multi-label values, the genre tree and rollup.

mod label_reader;
mod label_splitting;
mod normalisation;
mod rollup;
#[cfg(test)]
mod tests;
mod tree;

use std::path::Path;

use foldhash::HashMap;

use crate::base::decode;
use crate::song::Song;
use crate::{Error, Result};
pub use label_reader::{LabelReader, LabelRules};
pub use normalisation::{
    LabelEncoder, is_descriptor, is_genre_name, is_track_role, is_valid_label, normalise_genre_name,
    remove_placeholders,
};
pub use rollup::{LabelMapping, LabelMappings, RollupMode};
pub use tree::GenreTree;

/// Reads a user's alias or genre tree file, and normalises line endings to LF.
fn read_rules_file(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::map_io(path))?;
    Ok(decode::decode_text(&bytes, None).replace("\r\n", "\n").replace('\r', "\n"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    Genre,
    Artist,
    /// Decades, moods, or any other labels that are not in the genre tree.
    Other,
}

impl LabelKind {
    /// Returns the kind of the majority of labels. A single label is unreliable: `Daft Punk` and `Iggy Pop` contain
    /// genre names.
    pub fn from_songs(songs: &[Song], tree: &GenreTree) -> Self {
        let iter_labelled = || songs.iter().filter(|song| song.label.is_some());
        let is_majority = |count: usize| 2 * count > iter_labelled().count();
        if is_majority(iter_labelled().filter(|song| is_labelled_by_artist(song)).count()) {
            return Self::Artist;
        }
        let mut lookup_cache: HashMap<&str, bool> = HashMap::default();
        let mut is_in_tree = |name| *lookup_cache.entry(name).or_insert_with(|| tree.resolve_genre(name).is_some());
        let genre_song_count =
            iter_labelled().filter(|song| song.iter_label_weights().any(|(name, _)| is_in_tree(name))).count();
        if is_majority(genre_song_count) { Self::Genre } else { Self::Other }
    }

    /// Returns the noun that messages use for a label of this kind.
    pub fn as_noun(self) -> &'static str {
        match self {
            Self::Genre => "genre",
            Self::Artist => "artist",
            Self::Other => "label",
        }
    }
}

fn is_labelled_by_artist(song: &Song) -> bool {
    let Some(artist) = song.artist.as_deref() else { return false };
    song.iter_label_weights().any(|(name, _)| name == artist)
        || song.label.as_deref().is_some_and(|name| normalise_genre_name(name) == normalise_genre_name(artist))
}
