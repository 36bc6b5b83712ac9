//! Scores every indexed song against a query, and selects the best matches.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use rayon::prelude::*;

use super::dense_vectors::select_top_k;
use super::diversity::{DiversityFilter, DiversityOptions};
use super::index::{NO_ARTIST, SimilarityIndex, compute_min_chunk_size, hash_artist};
use super::profile::ProfileExtractor;
use super::song_text::SongText;
use super::weights;
use crate::Reason;
use crate::dataset::duplicates::MinHash;
use crate::song::Song;

const MAX_SHARED_WORD_COUNT: usize = 6;
/// A word in at most this many songs is never treated as a stop word.
const MIN_STOP_WORD_CUTOFF: usize = 10;
/// The minimum number of the 16 MinHash values that a cover shares, which is about a third of the word 4-grams.
const MIN_COVER_HASH_COUNT: usize = 5;

/// The options of [`SimilarityIndex::search`].
#[derive(Clone, Copy, Debug)]
pub struct SearchOptions {
    /// The maximum number of matches per query; 10 by default.
    pub top: usize,
    /// Excludes songs by the query's artist.
    pub other_artists: bool,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { top: 10, other_artists: false }
    }
}

/// A song that is similar to the query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The song's zero-based index in the input to [`SimilarityIndex::build`].
    pub position: usize,
    /// The song's id, which for a file is its path.
    pub id: OsString,
    /// The similarity from 0 to 1, where 1 is the query's similarity to itself.
    pub score: f32,
    /// The artist, if the indexed song had one.
    pub artist: Option<String>,
    /// The title, if the indexed song had one.
    pub title: Option<String>,
    /// Set if the match is a duplicate or a cover of the query.
    pub relation: Option<Relation>,
    /// Up to six words that occur in both songs, in ascending order of document frequency.
    pub shared_words: Vec<String>,
}

/// How two texts of one song are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relation {
    /// Nearly identical lyrics, by the same or an unknown artist.
    Duplicate,
    /// The same lyrics by another artist, or a version that keeps much of the text, such as a remix.
    Cover,
}

impl Relation {
    /// Returns the `relation` value that the command line prints.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Duplicate => "duplicate",
            Self::Cover => "cover",
        }
    }
}

impl SimilarityIndex {
    /// Returns for each query the most similar songs, best first, or the reason why it has no usable lyrics. Uses all
    /// cores.
    pub fn search(&self, queries: &[SongText<'_>], options: &SearchOptions) -> Vec<Result<Vec<Match>, Reason>> {
        self.search_with_diversity(queries, options, &DiversityOptions::default())
    }

    /// Like [`search`](Self::search), but skips each song that would violate `diversity` and continues down the ranking.
    pub fn search_with_diversity(
        &self,
        queries: &[SongText<'_>],
        options: &SearchOptions,
        diversity: &DiversityOptions,
    ) -> Vec<Result<Vec<Match>, Reason>> {
        let queries = queries.par_iter().with_min_len(compute_min_chunk_size(queries.len()));
        let create_searcher = || (IndexSearcher::new(self, *options, *diversity), String::new());
        queries
            .map_init(create_searcher, |(searcher, scratch), query| searcher.search(&query.to_cleaned_song(scratch)))
            .collect()
    }
}

/// Runs queries with reusable buffers. Each thread needs its own.
pub struct IndexSearcher<'a> {
    index: &'a SimilarityIndex,
    options: SearchOptions,
    diversity: DiversityOptions,
    /// Only songs whose id passes this predicate are matched.
    pub is_eligible_id: fn(&OsStr) -> bool,
    profile_extractor: ProfileExtractor,
    scores: Vec<f32>,
}

/// The data used to detect whether an indexed song is the query, a duplicate or a cover.
struct QueryIdentity<'a> {
    id: &'a OsStr,
    artist_hash: u32,
    signature: MinHash,
}

impl<'a> IndexSearcher<'a> {
    pub fn new(index: &'a SimilarityIndex, options: SearchOptions, diversity: DiversityOptions) -> Self {
        let profile_extractor = ProfileExtractor::default();
        Self { index, options, diversity, is_eligible_id: |_| true, profile_extractor, scores: Vec::new() }
    }

    /// `song` must be cleaned.
    pub fn search(&mut self, song: &Song) -> Result<Vec<Match>, Reason> {
        let index = self.index;
        let profile = self.profile_extractor.extract_profile(song)?;
        let posting_lists = index.postings.get_posting_lists(&profile.terms);
        let self_score = index.postings.compute_scores(&posting_lists, weights::TERMS, &mut self.scores)
            + index.vectors.add_scores(&profile, &mut self.scores);

        let artist_hash = song.artist.as_deref().map_or(NO_ARTIST, hash_artist);
        let query = QueryIdentity { id: &song.id, artist_hash, signature: profile.signature };
        let top_matches = self.select_matches(&query);
        let words = self.rank_query_words(&posting_lists);
        let to_non_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let build_match = |(song_index, score): (usize, f32)| Match {
            position: index.positions[song_index] as usize,
            id: index.get_song_id(song_index).into(),
            score: (score / self_score.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0),
            artist: to_non_empty(index.artists.get(song_index)),
            title: to_non_empty(index.titles.get(song_index)),
            relation: self.detect_relation(&query, song_index),
            shared_words: find_shared_words(&words, song_index as u32),
        };
        Ok(top_matches.into_iter().map(build_match).collect())
    }

    /// Returns the index and score of each match. Ranks more candidates until enough pass the diversity filter.
    fn select_matches(&self, query: &QueryIdentity) -> Vec<(usize, f32)> {
        let (match_count, mut candidate_count) = (self.options.top, self.options.top);
        loop {
            let candidates =
                select_top_k(&self.scores, candidate_count, |song_index| self.is_eligible(query, song_index));
            let is_exhausted = candidates.len() < candidate_count;
            let mut filter = DiversityFilter::new(self.index, self.diversity);
            let matches: Vec<_> = candidates
                .into_iter()
                .filter(|&(song_index, _)| filter.insert_song(song_index))
                .take(match_count)
                .collect();
            if is_exhausted || matches.len() == match_count {
                return matches;
            }
            candidate_count = candidate_count.saturating_mul(8);
        }
    }

    fn is_eligible(&self, query: &QueryIdentity, song_index: usize) -> bool {
        let index = self.index;
        let is_same_artist = || query.artist_hash != NO_ARTIST && index.artist_keys[song_index] == query.artist_hash;
        let is_query_song =
            index.signatures[song_index] == query.signature && is_same_id(index.get_song_id(song_index), query.id);
        !(is_query_song || self.options.other_artists && is_same_artist())
            && (self.is_eligible_id)(index.get_song_id(song_index))
    }

    fn detect_relation(&self, query: &QueryIdentity, song_index: usize) -> Option<Relation> {
        let (signature, artist_hash) = (&self.index.signatures[song_index], self.index.artist_keys[song_index]);
        let is_other_artist =
            artist_hash != query.artist_hash && artist_hash != NO_ARTIST && query.artist_hash != NO_ARTIST;
        if signature.is_near_duplicate(&query.signature) {
            return Some(if is_other_artist { Relation::Cover } else { Relation::Duplicate });
        }
        (signature.count_shared_hashes(&query.signature) >= MIN_COVER_HASH_COUNT).then_some(Relation::Cover)
    }

    /// Returns the query's words with their posting lists, rarest first. Words in over half of the songs are excluded,
    /// because they may be stop words of another language.
    fn rank_query_words<'b>(&'b self, posting_lists: &[Option<&'b [u32]>]) -> Vec<(&'b str, &'b [u32])> {
        let frequency_range = 1..=(self.index.song_count() / 2).max(MIN_STOP_WORD_CUTOFF);
        let indexed_words = self
            .profile_extractor
            .iter_content_words()
            .zip(posting_lists)
            .filter_map(|(word, &postings)| word.zip(postings));
        let mut words: Vec<_> =
            indexed_words.filter(|(_, postings)| frequency_range.contains(&postings.len())).collect();
        words.sort_by_key(|(_, postings)| postings.len());
        words
    }
}

fn find_shared_words(words: &[(&str, &[u32])], song_index: u32) -> Vec<String> {
    let shared = words.iter().filter(|(_, postings)| postings.binary_search(&song_index).is_ok());
    shared.take(MAX_SHARED_WORD_COUNT).map(|&(word, _)| word.to_owned()).collect()
}

/// An id is often a path, optionally with a line number, so directories are compared after canonicalisation.
fn is_same_id(left: &OsStr, right: &OsStr) -> bool {
    let (left, right) = (Path::new(left), Path::new(right));
    let resolve_directory = |path: &Path| Path::new(".").join(path.parent()?).canonicalize().ok();
    left == right
        || left.file_name() == right.file_name()
            && resolve_directory(left).is_some_and(|left_directory| Some(left_directory) == resolve_directory(right))
}
