//! Reads a music library and plans the genre of each file, without writing anything.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::file_operation::{FileAction, FileOperation, WritePrecondition};
use super::locked_file::check_replaceable;
use crate::albums::{Album, Policy, Track, UserDecision, Verdict};
use crate::base::decode::Encoding;
use crate::base::progress::Progress;
use crate::dataset::clean_song;
use crate::genre::model::Model;
#[cfg(feature = "fetch")]
use crate::input::fetch::{FetchedLyrics, LyricsFetcher, LyricsQuery, can_replace_lyrics};
use crate::input::{SongFile, read_album_file_genres};
use crate::metadata::taxonomy::GenreTree;
use crate::song::Song;
use crate::{Reason, Result, albums};

#[derive(Default)]
pub struct TagPlan {
    /// One operation per input file, in input order.
    pub operations: Vec<FileOperation>,
    /// `Album::tracks` contains indices into `operations`.
    pub albums: Vec<Album>,
}

/// Reads song files with reusable buffers. Each thread needs its own.
pub struct SongFileReader {
    /// The encoding of sidecar files.
    encoding: Option<&'static Encoding>,
    buffer: Vec<u8>,
    scratch: String,
}

impl SongFileReader {
    pub fn new(encoding: Option<&'static Encoding>) -> Self {
        Self { encoding, buffer: Vec::new(), scratch: String::new() }
    }

    /// Reads `file` and cleans its lyrics.
    pub fn read_song(&mut self, file: &SongFile) -> Result<Song> {
        let mut song = file.read_song(self.encoding, &mut self.buffer)?;
        clean_song(&mut song, &mut self.scratch)?;
        Ok(song)
    }
}

/// The tags and lyrics scores of a library, before any decision.
pub struct LibraryScan {
    /// One operation per input file, in input order.
    operations: Vec<FileOperation>,
    /// One track per distinct, readable file.
    tracks: Vec<Track>,
    /// The index in `operations` of each track.
    operation_indices: Vec<usize>,
}

impl LibraryScan {
    /// Reads the tags, sidecars and album files of `files`. Lyrics are scored at once, so that no text stays in memory.
    pub fn read(
        files: &[SongFile],
        model: &Model,
        encoding: Option<&'static Encoding>,
        progress: &dyn Progress,
    ) -> Self {
        progress.start("reading", files.len() as u64);
        let results: Vec<Result<(Track, bool)>> = (files.par_iter().with_min_len(256))
            .map_init(
                || (SongFileReader::new(encoding), model.classifier()),
                |(reader, classifier), file| {
                    progress.advance(1);
                    let song = reader.read_song(file)?;
                    let prediction = classifier.predict_song(&song).cloned();
                    Ok((Track::from_song(song, prediction), file.path.is_symlink()))
                },
            )
            .collect();

        let mut scan =
            Self { operations: Vec::new(), tracks: Vec::with_capacity(files.len()), operation_indices: Vec::new() };
        let mut visited_files = VisitedFiles::default();
        for (file, result) in files.iter().zip(results) {
            let action = match result {
                Err(error) => FileAction::Failed(error),
                Ok((_, is_symlink)) if !visited_files.insert_path(&file.path, is_symlink) => {
                    FileAction::Skipped("listed twice")
                }
                Ok((track, _)) => {
                    scan.operation_indices.push(scan.operations.len());
                    scan.tracks.push(track);
                    FileAction::Kept("has a genre")
                }
            };
            scan.operations.push(FileOperation::new(file.path.clone(), action));
        }
        read_album_file_genres(&mut scan.tracks);
        scan
    }

    pub fn iter_tracks_mut(&mut self) -> impl Iterator<Item = (&Path, &mut Track)> {
        self.operation_indices.iter().map(|&index| self.operations[index].path.as_path()).zip(&mut self.tracks)
    }

    /// Fetches missing lyrics in rounds, until every album that needs them has enough.
    #[cfg(feature = "fetch")]
    pub fn fetch_lyrics(&mut self, fetcher: &LyricsFetcher, model: &Model, policy: &Policy, progress: &dyn Progress) {
        /// An estimate for the progress bar: the mean number of later lookups per album in the current round.
        const LATER_LOOKUPS_PER_ALBUM: usize = 3;
        let build_query = |(path, track): (&Path, &mut Track)| {
            track.get_prediction().err().filter(|&reason| can_replace_lyrics(reason))?;
            let query = LyricsQuery::new(track.artist.as_ref().or(track.album_artist.as_ref())?, track.title.as_ref()?);
            Some(query.with_album(track.album.as_deref()).with_audio_file(path))
        };
        let mut queries: Vec<Option<LyricsQuery>> = self.iter_tracks_mut().map(build_query).collect();
        let mut is_miss = vec![false; queries.len()];
        loop {
            let is_requestable: Vec<bool> = queries.iter().map(Option::is_some).collect();
            let album_requests = albums::list_lyrics_requests(&self.tracks, &is_requestable, &is_miss, model, policy);
            if album_requests.is_empty() {
                return;
            }
            let indices = album_requests.concat();
            let later_count =
                (LATER_LOOKUPS_PER_ALBUM * album_requests.len()).min(queries.iter().flatten().count() - indices.len());
            progress.start("fetching lyrics", (indices.len() + later_count) as u64);
            let batch: Vec<LyricsQuery> = indices.iter().filter_map(|&index| queries[index].take()).collect();
            let mut classifier = model.classifier();
            for (index, result) in indices.into_iter().zip(fetcher.fetch_batch(&batch, progress)) {
                let track = &mut self.tracks[index];
                match result {
                    Ok(FetchedLyrics::Lyrics(lyrics)) => track.set_lyrics(&mut classifier, &lyrics),
                    Ok(FetchedLyrics::Instrumental) => track.lyrics = Some(Err(Reason::Instrumental)),
                    // The fetcher records errors in its statistics.
                    _ => {}
                }
                is_miss[index] = track.get_prediction().is_err();
            }
        }
    }

    /// Decides the genre of each album, and the action for each file.
    pub fn into_plan(self, model: &Model, policy: &Policy) -> TagPlan {
        let Self { mut operations, mut tracks, operation_indices } = self;
        let albums::Plan { mut albums, verdicts } = albums::plan(&tracks, model, policy);
        for (index, album) in albums.iter_mut().enumerate() {
            let confident_proposal = album.proposal.as_ref().ok().filter(|proposal| proposal.is_sure);
            for track_index in &mut album.tracks {
                let (operation, verdict) = (&mut operations[operation_indices[*track_index]], verdicts[*track_index]);
                let proposal = confident_proposal.filter(|_| verdict != Verdict::NoAnswer(Reason::Rejected));
                operation.album_index = Some(index);
                operation.genres = proposal.map_or_default(|proposal| proposal.genres.clone());
                apply_decision(verdict, &mut tracks[*track_index], operation);
                *track_index = operation_indices[*track_index];
            }
        }
        TagPlan { operations, albums }
    }
}

fn apply_decision(decision: Verdict, track: &mut Track, operation: &mut FileOperation) {
    operation.is_user_edited = matches!(track.user_decision, Some(UserDecision::Corrected(_)));
    operation.is_replaceable = decision != Verdict::Leave;
    operation.action = match decision {
        Verdict::Write => check_replaceable(&operation.path)
            .map_or_else(FileAction::Failed, |()| FileAction::Write(WritePrecondition::UnchangedGenres)),
        Verdict::Agrees => FileAction::Kept("same genre"),
        Verdict::NoAnswer(reason) if track.is_blank() => FileAction::Skipped(reason.as_str()),
        Verdict::NoAnswer(_) | Verdict::Leave => FileAction::Kept("has a genre"),
    };
    operation.old_genres = std::mem::take(&mut track.genres);
}

/// The canonical paths of the files visited so far. Directories are cached because canonicalisation is slow.
#[derive(Default)]
struct VisitedFiles<'a> {
    directories: HashMap<&'a Path, Option<PathBuf>>,
    files: HashSet<PathBuf>,
}

impl<'a> VisitedFiles<'a> {
    fn insert_path(&mut self, path: &'a Path, is_symlink: bool) -> bool {
        let target = match (path.parent(), path.file_name()) {
            (Some(directory), Some(name)) if !is_symlink => {
                let resolve_directory = || fs::canonicalize(Path::new(".").join(directory)).ok();
                self.directories
                    .entry(directory)
                    .or_insert_with(resolve_directory)
                    .as_ref()
                    .map(|directory| directory.join(name))
            }
            _ => fs::canonicalize(path).ok(),
        };
        self.files.insert(target.unwrap_or_else(|| path.to_owned()))
    }
}

/// Limits the cost per album: an explanation takes much longer than a prediction.
const MAX_EXPLAINED_SONG_COUNT: usize = 12;
const MAX_KEYWORD_COUNT: usize = 6;

/// Returns the highest-weighted words of the tracks whose own prediction is one of `genres`, an ancestor or a
/// descendant.
pub fn find_album_keywords<'a>(
    files: impl Iterator<Item = &'a SongFile>,
    genres: &[String],
    model: &Model,
    tree: &GenreTree,
    reader: &mut SongFileReader,
) -> Vec<String> {
    let mut explainer = model.explainer();
    let is_related = |predicted_genre: &str| {
        genres.iter().any(|genre| tree.is_within(genre, predicted_genre) || tree.is_within(predicted_genre, genre))
    };
    let explanations = files
        .filter_map(|file| explainer.explain_song(&reader.read_song(file).ok()?).ok())
        .take(MAX_EXPLAINED_SONG_COUNT);
    let mut weights = HashMap::<String, f32>::default();
    for word in explanations
        .filter(|song| is_related(&song.genre))
        .flat_map(|song| song.words)
        .filter(|word| !word.is_stop_word)
    {
        *weights.entry(word.word).or_default() += word.weight;
    }
    let mut ranked_words: Vec<_> = weights.into_iter().filter(|(_, weight)| *weight > 0.0).collect();
    ranked_words.sort_by(|left, right| right.1.total_cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
    ranked_words.into_iter().take(MAX_KEYWORD_COUNT).map(|(word, _)| word).collect()
}
