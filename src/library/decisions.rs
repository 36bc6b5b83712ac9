//! The decision store: the proposals that the user has accepted, corrected or rejected, one record per track.
//!
//! The file is JSON with a format version. A record finds its track by artist, album and title, or else by audio
//! fingerprint, so it stays valid when the library moves.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file_search::count_common_suffix;
use super::journal::StoredPath;
use super::planning::LibraryScan;
use super::tag_writer::read_fingerprint;
use crate::albums::UserDecision;
use crate::base::decode::Encoding;
use crate::base::files::write_atomically;
use crate::input::audio::{read_audio_song, read_duration};
use crate::metadata::ReleaseKey;
use crate::metadata::artist_credits::{make_artist_key, parse_primary_artist};
use crate::{Error, Result};

const STORE_FILE_NAME: &str = "user-decisions.json";
const STORE_KIND: &str = "lyricknn decisions";
const STORE_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DecisionKind {
    Accepted,
    Corrected,
    Rejected,
}

/// The kind of proposal that a decision is about. A track can have one decision of each scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DecisionScope {
    /// A predicted genre.
    #[default]
    Genre,
    /// A normalised form of the existing genres.
    Spelling,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    #[serde(rename = "decision")]
    pub kind: DecisionKind,
    pub scope: DecisionScope,
    /// The rejected proposal, or else the genres that the user chose.
    pub genres: Vec<String>,
}

/// A track's path and the tags that identify it.
#[derive(Clone, Copy)]
pub struct TrackIdentity<'a> {
    pub path: &'a Path,
    pub artist: Option<&'a str>,
    pub album: Option<&'a str>,
    pub title: Option<&'a str>,
}

impl<'a> TrackIdentity<'a> {
    fn new(path: &'a Path, artist: &'a Option<String>, album: &'a Option<String>, title: &'a Option<String>) -> Self {
        Self { path, artist: artist.as_deref(), album: album.as_deref(), title: title.as_deref() }
    }

    /// Returns `None` unless the artist and the album are both known.
    fn make_name_key(&self) -> Option<(String, ReleaseKey, String)> {
        let title = self.title.map(Into::into).or(self.path.file_stem().map(|stem| stem.to_string_lossy()))?;
        let artist_key = make_artist_key(parse_primary_artist(self.artist?))?;
        Some((artist_key, ReleaseKey::from_album(self.album?, None)?, title.to_lowercase()))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DecisionRecord {
    #[serde(flatten)]
    pub decision: Decision,
    pub artist: Option<String>,
    pub album: Option<String>,
    pub title: Option<String>,
    /// The absolute path at the time of the decision.
    pub path: StoredPath,
    #[serde(rename = "milliseconds")]
    duration_millis: u64,
    #[serde(rename = "audio")]
    audio_fingerprint: Option<String>,
}

impl DecisionRecord {
    /// Returns `None` if the file is missing or unreadable.
    fn read_from_file(path: &Path, decision: &Decision, encoding: Option<&'static Encoding>) -> Option<Self> {
        let song = read_audio_song(path, encoding).ok()?;
        Some(Self {
            decision: decision.clone(),
            artist: song.artist,
            album: song.album,
            title: song.title,
            path: StoredPath::new(&std::path::absolute(path).ok()?),
            duration_millis: read_duration_millis(path),
            audio_fingerprint: read_audio_fingerprint(path),
        })
    }

    fn has_same_audio(&self, path: &Path) -> bool {
        self.audio_fingerprint.is_some() && self.audio_fingerprint == read_audio_fingerprint(path)
    }
}

fn read_duration_millis(path: &Path) -> u64 {
    read_duration(path).map_or(0, |duration| duration.as_millis() as u64)
}

fn read_audio_fingerprint(path: &Path) -> Option<String> {
    Some(read_fingerprint(path).ok()?.audio_fingerprint)
}

#[derive(Serialize, Deserialize)]
struct StoreContent<Records> {
    #[serde(rename = "store")]
    kind: String,
    version: u64,
    #[serde(rename = "decisions")]
    records: Records,
}

#[derive(Default)]
pub struct DecisionStore {
    /// Oldest first.
    pub records: Vec<DecisionRecord>,
}

impl DecisionStore {
    /// Reads the store in `directory`. A missing file is an empty store.
    pub fn open(directory: &Path) -> Result<Self> {
        let path = directory.join(STORE_FILE_NAME);
        let records = match fs::read(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Vec::new(),
            result => parse_records(&result.map_err(Error::map_io(&path))?, &path)?,
        };
        Ok(Self { records })
    }

    /// Applies `modify` to the store in `directory` and saves it atomically, under a lock that excludes other runs.
    pub fn update<T>(directory: &Path, modify: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let path = directory.join(STORE_FILE_NAME);
        let lock_path = path.with_extension("lock");
        let acquire_lock = || {
            fs::create_dir_all(directory)?;
            File::create(&lock_path).and_then(|file| file.lock().map(|()| file))
        };
        let _lock = acquire_lock().map_err(Error::map_io(&lock_path))?;
        let mut store = Self::open(directory)?;
        let result = modify(&mut store);
        let content = StoreContent { kind: STORE_KIND.into(), version: STORE_VERSION, records: &store.records };
        let bytes = serde_json::to_vec_pretty(&content).map_err(io::Error::from).map_err(Error::map_io(&path))?;
        write_atomically(&path, &bytes).map(|()| result)
    }

    /// Stores each decision for the file at its path, replacing any earlier one of the same scope.
    pub fn add_decisions(&mut self, decisions: &[(PathBuf, Decision)], encoding: Option<&'static Encoding>) {
        let paths: Vec<&Path> = decisions.iter().map(|(path, _)| path.as_path()).collect();
        let matches = self.match_files(&paths, encoding).into_iter();
        let outdated =
            matches.filter(|&(path_index, index)| self.records[index].decision.scope == decisions[path_index].1.scope);
        self.remove_records(&outdated.map(|(_, record_index)| record_index).collect());
        let read_record =
            |(path, decision): &(PathBuf, Decision)| DecisionRecord::read_from_file(path, decision, encoding);
        self.records.par_extend(decisions.par_iter().filter_map(read_record));
    }

    pub fn remove_records(&mut self, record_indices: &HashSet<usize>) {
        let mut is_kept = (0..).map(|index| !record_indices.contains(&index));
        self.records.retain(|_| is_kept.next() == Some(true));
    }

    /// Sets `Track::user_decision` from the stored decisions. A tag that the user has edited since takes precedence.
    pub fn annotate_tracks(&self, scan: &mut LibraryScan) {
        let mut tracks: Vec<_> = scan.iter_tracks_mut().collect();
        let identities =
            tracks.iter().map(|(path, track)| TrackIdentity::new(path, &track.artist, &track.album, &track.title));
        let decisions = self.find_decisions(&identities.collect::<Vec<_>>(), DecisionScope::Genre);
        for ((_, track), decision) in tracks.iter_mut().zip(decisions) {
            let Some(Decision { kind, genres, .. }) = decision.filter(|_| track.user_decision.is_none()) else {
                continue;
            };
            let has_user_tag = !(track.is_blank() || track.is_guess || track.is_default_genre);
            track.user_decision = match kind {
                DecisionKind::Rejected => Some(UserDecision::Rejected(genres.clone())),
                _ if has_user_tag => Some(UserDecision::Corrected(track.genres.clone())),
                _ => Some(UserDecision::Corrected(genres.clone())),
            };
        }
    }

    /// Like `match_tracks`, but reads the tags from `paths`.
    pub fn match_files(&self, paths: &[&Path], encoding: Option<&'static Encoding>) -> Vec<(usize, usize)> {
        if self.records.is_empty() {
            return Vec::new();
        }
        let read_names =
            |path: &&Path| read_audio_song(path, encoding).map_or_default(|song| (song.artist, song.album, song.title));
        let names: Vec<_> = paths.par_iter().map(read_names).collect();
        let tracks = paths
            .iter()
            .zip(&names)
            .map(|(path, (artist, album, title))| TrackIdentity::new(path, artist, album, title));
        self.match_tracks(&tracks.collect::<Vec<_>>())
    }

    /// Returns the latest decision of `scope` for each of `tracks`.
    pub fn find_decisions(&self, tracks: &[TrackIdentity], scope: DecisionScope) -> Vec<Option<&Decision>> {
        let mut decisions = vec![None; tracks.len()];
        for (track_index, record_index) in self.match_tracks(tracks) {
            let decision = &self.records[record_index].decision;
            if decision.scope == scope {
                decisions[track_index] = Some(decision);
            }
        }
        decisions
    }

    /// Returns the `(track_index, record_index)` pairs that refer to the same track, in record order.
    fn match_tracks(&self, tracks: &[TrackIdentity]) -> Vec<(usize, usize)> {
        if self.records.is_empty() {
            return Vec::new();
        }
        let index = TrackIndex::new(tracks);
        let match_record = |(record_index, record)| {
            index.find_tracks(record).into_iter().map(move |track_index| (track_index, record_index))
        };
        self.records.par_iter().enumerate().flat_map_iter(match_record).collect()
    }
}

/// Looks up the tracks of a library by name and by path.
struct TrackIndex<'a> {
    tracks: &'a [TrackIdentity<'a>],
    by_name: HashMap<(String, ReleaseKey, String), Vec<usize>>,
    by_path: HashMap<PathBuf, usize>,
    /// The tracks without a name key.
    unnamed_tracks: Vec<usize>,
    /// Built on first use, because it opens every file in `unnamed_tracks`.
    unnamed_by_duration: OnceLock<HashMap<u64, Vec<usize>>>,
}

impl<'a> TrackIndex<'a> {
    fn new(tracks: &'a [TrackIdentity<'a>]) -> Self {
        let (by_name, by_path, unnamed_tracks, unnamed_by_duration) = Default::default();
        let mut index = Self { tracks, by_name, by_path, unnamed_tracks, unnamed_by_duration };
        let working_directory = std::env::current_dir().unwrap_or_default();
        let name_keys: Vec<_> = tracks.par_iter().map(TrackIdentity::make_name_key).collect();
        for (track_index, (track, name_key)) in tracks.iter().zip(name_keys).enumerate() {
            index.by_path.insert(working_directory.join(track.path), track_index);
            match name_key {
                Some(name_key) => index.by_name.entry(name_key).or_default().push(track_index),
                None => index.unnamed_tracks.push(track_index),
            }
        }
        index
    }

    fn find_tracks(&self, record: &DecisionRecord) -> Vec<usize> {
        let name_key =
            TrackIdentity::new(record.path.as_path(), &record.artist, &record.album, &record.title).make_name_key();
        if let Some(track_indices) = name_key.as_ref().and_then(|name_key| self.by_name.get(name_key)) {
            return track_indices.clone();
        }
        let old_path = record.path.as_path();
        let same_path_track = self.by_path.get(old_path).copied().filter(|_| record.has_same_audio(old_path));
        same_path_track.or_else(|| self.find_moved_track(record).filter(|_| name_key.is_none())).into_iter().collect()
    }

    /// If the file is still at its old path, only a copy with the same file name and directory name matches.
    fn find_moved_track(&self, record: &DecisionRecord) -> Option<usize> {
        let by_duration = self.unnamed_by_duration.get_or_init(|| {
            let mut by_duration = HashMap::<_, Vec<usize>>::default();
            for &index in &self.unnamed_tracks {
                by_duration.entry(read_duration_millis(self.tracks[index].path)).or_default().push(index);
            }
            by_duration
        });
        let old_path = record.path.as_path();
        let count_suffix = |index: usize| count_common_suffix(self.tracks[index].path, old_path);
        let mut candidates = by_duration.get(&record.duration_millis)?.clone();
        candidates.retain(|&index| self.tracks[index].title == record.title.as_deref());
        if candidates.iter().any(|&index| count_suffix(index) < 2) && record.has_same_audio(old_path) {
            candidates.retain(|&index| count_suffix(index) >= 2);
        }
        candidates.sort_by_cached_key(|&index| std::cmp::Reverse(count_suffix(index)));
        candidates.into_iter().find(|&index| record.has_same_audio(self.tracks[index].path))
    }
}

/// `path` is used only in error messages.
pub fn parse_records(bytes: &[u8], path: &Path) -> Result<Vec<DecisionRecord>> {
    let bytes = bytes.trim_prefix(b"\xef\xbb\xbf");
    let make_error = |problem: &dyn std::fmt::Display| {
        let hint = "repair it, or delete it to forget every decision";
        Error::invalid_input(path.display(), format_args!("the decision store is malformed ({problem})"), hint)
    };
    let header: StoreContent<serde::de::IgnoredAny> =
        serde_json::from_slice(bytes).map_err(|error| make_error(&error))?;
    if header.kind != STORE_KIND {
        return Err(make_error(&format_args!("`store` is not `{STORE_KIND}`")));
    }
    if header.version > STORE_VERSION {
        let problem = format!("decision store format {} exceeds the supported format {STORE_VERSION}", header.version);
        return Err(Error::invalid_input(path.display(), problem, "use a newer lyricknn"));
    }
    serde_json::from_slice::<StoreContent<_>>(bytes).map(|content| content.records).map_err(|error| make_error(&error))
}
