//! The album logic of `lyricknn tag`, for tracks managed by another program.

use std::path::PathBuf;
use std::sync::Arc;

use lyricknn::albums::{self, Policy, Replace, Verdict};
use lyricknn::{Classifier, SidecarFinder};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rayon::prelude::*;

use crate::arguments::{NamedParameters, SharedText, to_optional_string};
use crate::genre::Model;
use crate::jobs;

/// Amortises the cost of filling a classifier's word cache.
const MIN_TRACKS_PER_JOB: usize = 256;

/// A track whose lyrics have been scored.
#[pyclass(frozen, module = "lyricknn._native")]
pub struct Track(albums::Track);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct TrackTags {
    path: PathBuf,
    album_id: Option<u64>,
    title: Option<SharedText>,
    artist: Option<SharedText>,
    artist_id: Option<SharedText>,
    album_artist: Option<SharedText>,
    album: Option<SharedText>,
    is_compilation: bool,
    genres: Vec<SharedText>,
    is_predicted: bool,
    styles: Vec<SharedText>,
}

/// An album with at least one track whose genre may be written.
#[derive(IntoPyObject)]
pub struct AlbumResult {
    artist: Option<String>,
    title: Option<String>,
    /// The predicted genres, which may be below the confidence threshold.
    genres: Vec<String>,
    confidence: Option<f32>,
    basis: Option<&'static str>,
    /// The sources that disagree, if any.
    conflict: Option<String>,
    /// The reason why there is no confident prediction.
    reason: Option<&'static str>,
    /// The indices of the tracks that receive the prediction, or would if it were confident.
    tracks: Vec<usize>,
}

#[pymethods]
impl Track {
    #[getter]
    fn is_blank(&self) -> bool {
        self.0.is_blank()
    }
}

impl TrackTags {
    fn to_track(&self) -> albums::Track {
        let mut track = albums::Track::default();
        track.folder = self.path.parent().map(Into::into);
        track.album_id = self.album_id;
        track.title = to_optional_string(self.title.as_ref());
        track.artist = to_optional_string(self.artist.as_ref());
        track.artist_id = to_optional_string(self.artist_id.as_ref());
        track.album_artist = to_optional_string(self.album_artist.as_ref());
        track.album = to_optional_string(self.album.as_ref());
        track.compilation = self.is_compilation;
        track.genres = self.genres.iter().map(|genre| genre.to_string()).collect();
        track.is_guess = self.is_predicted;
        track.styles = self.styles.iter().map(|style| style.to_string()).collect();
        track
    }
}

/// Scores each track's `lyrics`, or its sidecar if they are unusable, and reads its album's cue sheet or NFO file.
#[pyfunction]
pub fn score_tracks(
    py: Python<'_>,
    model: &Model,
    tags: Vec<TrackTags>,
    lyrics: Vec<String>,
    threads: usize,
) -> PyResult<Vec<Track>> {
    let model = Arc::clone(&model.0);
    let inputs: Vec<_> =
        tags.iter().zip(lyrics).map(|(tags, lyrics)| (tags.to_track(), tags.path.clone(), lyrics)).collect();
    jobs::run_job(py, threads, move |cancellation| {
        let sidecars = SidecarFinder::default();
        let score_track = |classifier: &mut Classifier<'_>,
                           (mut track, path, lyrics): (albums::Track, PathBuf, String)| {
            cancellation.unwind_if_cancelled();
            let lyrics = Some(lyrics.as_str()).filter(|lyrics| !lyrics.is_empty());
            let [artist, title, album] = [&track.artist, &track.title, &track.album].map(Option::as_deref);
            // An unreadable sidecar counts as missing, so that one file does not stop the whole library.
            let sidecar = sidecars.find_lyrics(lyrics, &path, artist, title, album).ok().flatten();
            if let Some(lyrics) = sidecar.as_deref().or(lyrics) {
                track.set_lyrics(classifier, lyrics);
            }
            track
        };
        let mut tracks: Vec<_> = inputs
            .into_par_iter()
            .with_min_len(MIN_TRACKS_PER_JOB)
            .map_init(|| model.classifier(), score_track)
            .collect();
        lyricknn::read_album_file_genres(&mut tracks);
        tracks.into_iter().map(Track).collect()
    })
}

#[pyfunction]
pub fn plan_albums(
    py: Python<'_>,
    model: &Model,
    tracks: Vec<Py<Track>>,
    policy: Bound<'_, PyDict>,
    threads: usize,
) -> PyResult<Vec<AlbumResult>> {
    let (model, policy) = (Arc::clone(&model.0), read_policy(&NamedParameters(policy))?);
    let tracks: Vec<albums::Track> = tracks.iter().map(|track| track.get().0.clone()).collect();
    jobs::run_job(py, threads, move |_| {
        let plan = albums::plan(&tracks, &model, &policy);
        plan.albums.into_iter().filter_map(|album| AlbumResult::new(album, &plan.verdicts)).collect()
    })
}

fn read_policy(parameters: &NamedParameters) -> PyResult<Policy> {
    let mut policy = Policy::default();
    policy.min_confidence = parameters.get("min_confidence", "a number")?.unwrap_or(policy.min_confidence);
    if parameters.get("redo", "True or False")? == Some(true) {
        policy.replace = Replace::Guesses;
    }
    Ok(policy)
}

impl AlbumResult {
    fn new(album: albums::Album, decisions: &[Verdict]) -> Option<Self> {
        let mut tracks = album.tracks;
        tracks.retain(|&track| matches!(decisions[track], Verdict::Write | Verdict::NoAnswer(_)));
        let reason = match decisions[*tracks.first()?] {
            Verdict::NoAnswer(reason) => Some(reason.as_str()),
            _ => None,
        };
        let proposal = album.proposal.ok();
        Some(Self {
            artist: album.artist,
            title: album.title,
            confidence: proposal.as_ref().map(|proposal| proposal.confidence),
            basis: proposal.as_ref().map(|proposal| proposal.basis.as_str()),
            conflict: proposal.as_ref().and_then(albums::Proposal::format_conflict),
            genres: proposal.map(|proposal| proposal.genres).unwrap_or_default(),
            reason,
            tracks,
        })
    }
}
