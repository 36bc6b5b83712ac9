//! Python bindings for the similarity search.

use std::sync::Arc;

use lyricknn::{Match, Reason, Relation, SearchOptions, SongText};
use pyo3::prelude::*;

use crate::arguments::SharedText;
use crate::errors::to_python_error;
use crate::jobs;

/// The number of queries between cancellation checks.
const QUERIES_PER_BATCH: usize = 4096;

/// Lyrics, artist and title.
type SongTuple = (SharedText, Option<SharedText>, Option<SharedText>);

#[pyclass(frozen, module = "lyricknn._native")]
pub struct SimilarityIndex(Arc<lyricknn::SimilarityIndex>);

/// One row per match, and one row for each query without matches.
#[derive(Default, IntoPyObject)]
pub struct MatchColumns {
    id: Vec<usize>,
    rank: Vec<Option<usize>>,
    similar_id: Vec<Option<usize>>,
    score: Vec<Option<f32>>,
    artist: Vec<Option<String>>,
    title: Vec<Option<String>>,
    relation: Vec<Option<&'static str>>,
    shared_words: Vec<Vec<String>>,
    reason: Vec<Option<&'static str>>,
}

#[pymethods]
impl SimilarityIndex {
    #[new]
    fn new(py: Python<'_>, songs: Vec<SongTuple>, thread_count: usize) -> PyResult<Self> {
        let build_index =
            move |_: &_| lyricknn::SimilarityIndex::build(&songs.iter().map(to_song_text).collect::<Vec<_>>());
        jobs::run_job(py, thread_count, build_index)?.map(|index| Self(Arc::new(index))).map_err(to_python_error)
    }

    /// If `are_members` is true, `songs` are the indexed songs, and each is excluded from its own results.
    fn search(
        &self,
        py: Python<'_>,
        songs: Vec<SongTuple>,
        are_members: bool,
        top: usize,
        other_artists: bool,
        thread_count: usize,
    ) -> PyResult<MatchColumns> {
        let (index, options) = (Arc::clone(&self.0), SearchOptions { top, other_artists });
        jobs::run_job(py, thread_count, move |cancellation| {
            let ids: Vec<_> = (0..songs.len()).map(|position| are_members.then(|| position.to_string())).collect();
            let queries: Vec<_> =
                songs.iter().zip(&ids).map(|(song, id)| SongText { id: id.as_deref(), ..to_song_text(song) }).collect();
            let chunks = queries.chunks(QUERIES_PER_BATCH).inspect(|_| cancellation.unwind_if_cancelled());
            let mut columns = MatchColumns::default();
            for (query_index, result) in chunks.flat_map(|queries| index.search(queries, &options)).enumerate() {
                columns.add_result(query_index, result);
            }
            columns
        })
    }
}

fn to_song_text((lyrics, artist, title): &SongTuple) -> SongText<'_> {
    SongText { lyrics, id: None, artist: artist.as_deref(), title: title.as_deref() }
}

impl MatchColumns {
    fn add_result(&mut self, query_index: usize, result: Result<Vec<Match>, Reason>) {
        match result {
            Ok(matches) if !matches.is_empty() => {
                (1..).zip(matches).for_each(|ranked_match| self.add_row(query_index, Some(ranked_match), None));
            }
            _ => self.add_row(query_index, None, result.err()),
        }
    }

    fn add_row(&mut self, query_index: usize, ranked_match: Option<(usize, Match)>, reason: Option<Reason>) {
        let (rank, mut song_match) = ranked_match.unzip();
        self.id.push(query_index);
        self.rank.push(rank);
        self.similar_id.push(song_match.as_ref().map(|song_match| song_match.position));
        self.score.push(song_match.as_ref().map(|song_match| song_match.score));
        self.artist.push(song_match.as_mut().and_then(|song_match| song_match.artist.take()));
        self.title.push(song_match.as_mut().and_then(|song_match| song_match.title.take()));
        self.relation.push(song_match.as_ref().and_then(|song_match| song_match.relation).map(Relation::as_str));
        self.shared_words.push(song_match.map(|song_match| song_match.shared_words).unwrap_or_default());
        self.reason.push(reason.map(Reason::as_str));
    }
}
