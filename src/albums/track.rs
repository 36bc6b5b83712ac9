//! The input of album planning: one track's metadata, lyrics scores and stored user decision.

use std::path::{Path, PathBuf};

use crate::Reason;
use crate::genre::methods::RawPrediction;
use crate::genre::model::Classifier;
use crate::metadata::taxonomy::is_genre_name;
use crate::song::Song;

/// The metadata and lyrics scores of one track. Start from [`Track::default`].
#[derive(Clone, Default)]
pub struct Track {
    /// The directory that contains the file. It distinguishes albums with the same title, and a genre name in the path
    /// is evidence.
    pub folder: Option<PathBuf>,
    /// The album's id in the caller's database. If set, it distinguishes albums in place of `folder`.
    pub album_id: Option<u64>,
    /// The track title.
    pub title: Option<String>,
    /// The artist tag, including featured artists.
    pub artist: Option<String>,
    /// The MusicBrainz id of the first artist, which distinguishes artists with the same name.
    pub artist_id: Option<String>,
    /// The album artist tag. It is not sufficient to group tracks by different artists into one album.
    pub album_artist: Option<String>,
    /// The album's title, with or without a disc number.
    pub album: Option<String>,
    /// Whether the track is flagged as part of a compilation.
    pub compilation: bool,
    /// The genre tags. Placeholders such as `Unknown` are ignored.
    pub genres: Vec<String>,
    /// Whether lyricknn wrote `genres`, in which case they are not used as evidence.
    pub is_guess: bool,
    /// Whether `genres` is an encoder's default value, such as ID3v1 genre 0, and so is not evidence.
    pub is_default_genre: bool,
    /// The values of the `STYLE` tag.
    pub styles: Vec<String>,
    /// The genres in the album's cue sheet or NFO file.
    pub album_file_genres: Vec<String>,
    /// The user's response to an earlier proposal for this track.
    pub user_decision: Option<UserDecision>,
    pub(crate) lyrics: Option<Result<RawPrediction, Reason>>,
}

/// The user's response to a proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UserDecision {
    /// The user rejected these genres. The album gets no genre, unless the user's own tags on it give a different one.
    Rejected(Vec<String>),
    /// The user chose these genres. They are never replaced, and are evidence for the album and the artist.
    Corrected(Vec<String>),
}

impl Track {
    pub(crate) fn from_song(song: Song, prediction: Result<RawPrediction, Reason>) -> Self {
        Self {
            lyrics: Some(prediction),
            folder: song.path.as_deref().and_then(Path::parent).map(|directory| Path::new(".").join(directory)),
            title: song.title,
            artist: song.artist,
            artist_id: song.artist_ids.into_iter().next(),
            album_artist: song.album_artist,
            album: song.album,
            compilation: song.is_compilation,
            user_decision: song.is_genre_corrected.then(|| UserDecision::Corrected(song.genre_tags.clone())),
            genres: song.genre_tags,
            is_guess: song.is_genre_predicted,
            is_default_genre: song.is_default_genre,
            styles: song.style_tags,
            ..Self::default()
        }
    }

    /// Scores `lyrics`, in any format that [`Model::classify`](crate::Model::classify) accepts. The text is not stored.
    ///
    /// `classifier` must belong to the model that is passed to [`plan`](super::plan).
    pub fn set_lyrics(&mut self, classifier: &mut Classifier<'_>, lyrics: &str) {
        self.lyrics = Some(classifier.predict_raw_text(lyrics).cloned());
    }

    pub(crate) fn get_prediction(&self) -> Result<&RawPrediction, Reason> {
        self.lyrics.as_ref().map_or(Err(Reason::NoLyrics), |lyrics| lyrics.as_ref().map_err(|&reason| reason))
    }

    /// Whether `genres` is empty or contains only placeholders.
    pub fn is_blank(&self) -> bool {
        !self.genres.iter().any(|genre| is_genre_name(genre))
    }
}
