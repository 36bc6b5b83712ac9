//! The similarity index of a collection.

use std::ffi::{OsStr, OsString};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dense_vectors::DenseVectors;
use super::postings::InvertedIndex;
use super::profile::{ProfileExtractor, SongProfile};
use super::song_text::SongText;
use crate::base::store::{StoredArray, StoredModel, StringArray};
use crate::dataset::duplicates::MinHash;
use crate::metadata::artist_credits;
use crate::song::Song;
use crate::text::lexicon::hash_word;
use crate::{Error, Result};

/// Finds the songs of a collection whose lyrics are most similar to a query's.
///
/// ```
/// use lyricknn::{SearchOptions, SimilarityIndex, SongText};
///
/// let songs = ["Row me home across the harbour", "Neon lights on the dance floor"].map(SongText::from);
/// let index = SimilarityIndex::build(&songs)?;
/// let results = index.search(&["The harbour bells will call me home".into()], &SearchOptions::default());
/// let best = &results[0].as_ref().unwrap()[0];
/// assert_eq!((best.position, best.shared_words.join(" ").as_str()), (0, "harbour home"));
/// # Ok::<(), lyricknn::Error>(())
/// ```
#[derive(Serialize, Deserialize)]
pub struct SimilarityIndex {
    pub(crate) postings: InvertedIndex,
    pub(crate) vectors: DenseVectors,
    pub(crate) signatures: StoredArray<MinHash>,
    pub(crate) artist_keys: StoredArray<u32>,
    /// Each song's index in the input, which may also contain songs without lyrics.
    pub(crate) positions: StoredArray<u32>,
    pub(crate) artists: StringArray,
    pub(crate) titles: StringArray,
    ids: StringArray,
    /// The ids that are not UTF-8, sorted by song index.
    #[serde(rename = "raw_ids")]
    non_utf8_ids: Vec<(usize, OsString)>,
}

/// The data of one song from which the index is built.
pub struct IndexEntry {
    profile: SongProfile,
    id: OsString,
    artist: String,
    title: String,
}

impl IndexEntry {
    /// `song` must be cleaned. Returns `None` if it has no usable lyrics.
    pub fn new(extractor: &mut ProfileExtractor, song: Song) -> Option<Self> {
        Some(Self {
            profile: extractor.extract_profile(&song).ok()?,
            id: song.id,
            artist: song.artist.unwrap_or_default(),
            title: song.title.unwrap_or_default(),
        })
    }
}

impl SimilarityIndex {
    /// Indexes songs in any language, using all cores. Songs without usable lyrics are skipped.
    ///
    /// # Errors
    /// [`Error::Unusable`] if no song has lyrics, or if there are more than about eight million.
    pub fn build(songs: &[SongText<'_>]) -> Result<Self> {
        let build_entry = |(extractor, scratch): &mut (ProfileExtractor, String),
                           (position, song): (usize, &SongText)| {
            let id = song.id.map_or_else(|| position.to_string(), Into::into).into();
            IndexEntry::new(extractor, Song { id, ..song.to_cleaned_song(scratch) })
        };
        let songs = songs.par_iter().enumerate().with_min_len(compute_min_chunk_size(songs.len()));
        Self::from_entries(&songs.map_init(Default::default, build_entry).collect::<Vec<_>>())
    }

    pub(crate) fn from_entries(input_entries: &[Option<IndexEntry>]) -> Result<Self> {
        let entries: Vec<&IndexEntry> = input_entries.iter().flatten().collect();
        check_index_size(&entries)?;
        let profiles: Vec<&SongProfile> = entries.iter().map(|entry| &entry.profile).collect();
        let terms: Vec<&[u32]> = profiles.iter().map(|profile| profile.terms.as_slice()).collect();
        let (postings, vectors) = rayon::join(|| InvertedIndex::new(&terms), || DenseVectors::new(&profiles));
        let non_utf8_ids = entries.iter().enumerate().filter(|(_, entry)| entry.id.to_str().is_none());
        Ok(Self {
            postings,
            vectors,
            signatures: profiles.iter().map(|profile| profile.signature).collect(),
            artist_keys: entries.iter().map(|entry| hash_artist(&entry.artist)).collect(),
            positions: input_entries
                .iter()
                .zip(0..)
                .filter_map(|(entry, position)| entry.as_ref().and(Some(position)))
                .collect(),
            artists: entries.iter().map(|entry| &entry.artist).collect(),
            titles: entries.iter().map(|entry| &entry.title).collect(),
            ids: entries.iter().map(|entry| entry.id.to_str().unwrap_or_default()).collect(),
            non_utf8_ids: non_utf8_ids.map(|(song_index, entry)| (song_index, entry.id.clone())).collect(),
        })
    }

    /// Returns the number of indexed songs.
    pub fn song_count(&self) -> usize {
        self.positions.len()
    }

    pub(crate) fn get_song_id(&self, song_index: usize) -> &OsStr {
        match self.non_utf8_ids.binary_search_by_key(&song_index, |raw_id| raw_id.0) {
            Ok(raw_index) => &self.non_utf8_ids[raw_index].1,
            Err(_) => self.ids.get(song_index).as_ref(),
        }
    }
}

impl StoredModel for SimilarityIndex {
    const KIND: &'static str = "similarity index";
    const CREATE_COMMAND: &'static str = "lyricknn similar";

    fn has_valid_shape(&self) -> bool {
        let song_count = self.song_count();
        self.postings.has_valid_shape(song_count)
            && self.vectors.has_valid_shape(song_count)
            && self.signatures.len() == song_count
            && self.artist_keys.len() == song_count
    }
}

impl std::fmt::Debug for SimilarityIndex {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("SimilarityIndex").field("songs", &self.song_count()).finish_non_exhaustive()
    }
}

/// The artist hash of a song without an artist.
pub const NO_ARTIST: u32 = 0;

/// Returns the same hash for all variants of the lead artist's name.
pub fn hash_artist(artist: &str) -> u32 {
    artist_credits::parse_lead_artist_key(artist).map_or(NO_ARTIST, |name| hash_word(&name))
}

/// Each chunk starts with an empty word cache, so there are only about two chunks per thread.
pub fn compute_min_chunk_size(song_count: usize) -> usize {
    (song_count / (2 * rayon::current_num_threads())).max(1)
}

fn check_index_size(entries: &[&IndexEntry]) -> Result<()> {
    if entries.is_empty() {
        return Err(Error::unusable_data(
            "the collection contains no songs with usable lyrics",
            "pass songs that have lyrics",
        ));
    }
    // Offsets in the index are 32-bit.
    let get_entry_size =
        |entry: &&IndexEntry| entry.profile.terms.len().max(entry.id.len() + entry.artist.len() + entry.title.len());
    if u32::try_from(entries.iter().map(get_entry_size).sum::<usize>()).is_err() {
        return Err(Error::unusable_data(
            "the index size exceeds the 32-bit offset limit of 4294967295",
            "split the collection",
        ));
    }
    Ok(())
}
