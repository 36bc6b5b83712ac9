//! The options and results of album planning.

use crate::Reason;
use crate::metadata::taxonomy::LabelRules;

/// The default confidence threshold, below which a prediction is not written.
pub const MIN_CONFIDENCE: f32 = 0.56;

/// Which existing genres may be replaced. Missing genres are always filled in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replace {
    /// No existing genre.
    #[default]
    Nothing,
    /// Genres that lyricknn wrote.
    Guesses,
    /// Any genre that the lyrics contradict. A genre that the model cannot predict is never contradicted.
    Disagreeing,
}

/// The options of [`plan`](super::plan). Start from [`Policy::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Policy {
    /// Which genres may be replaced.
    pub replace: Replace,
    /// If false, each track is classified separately from its own lyrics.
    pub by_album: bool,
    /// The minimum confidence at which a genre is written.
    pub min_confidence: f32,
    pub(crate) label_rules: LabelRules,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            replace: Replace::Nothing,
            by_album: true,
            min_confidence: MIN_CONFIDENCE,
            label_rules: LabelRules::default(),
        }
    }
}

/// The proposed genre changes for a library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The albums, ordered by their first track.
    pub albums: Vec<Album>,
    /// The decision for each track, in input order.
    pub verdicts: Vec<Verdict>,
}

/// Tracks that share one prediction: an album, one artist's part of a compilation, or one artist's tracks without an
/// album tag in one directory.
#[derive(Debug)]
#[non_exhaustive]
pub struct Album {
    /// The primary artist, without featured artists.
    pub artist: Option<String>,
    /// The title, without a disc number.
    pub title: Option<String>,
    /// Indices into the tracks passed to [`plan`](super::plan).
    pub tracks: Vec<usize>,
    /// The prediction, which may be below the confidence threshold, or the reason why there is none.
    pub proposal: Result<Proposal, Reason>,
}

/// The predicted genre of an album.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// The genre names, in the form that the library uses. There are several only if the user's tags have several.
    pub genres: Vec<String>,
    /// The probability that the album belongs to `genres`, given all the evidence.
    pub confidence: f32,
    /// Whether the prediction is reliable enough to write, which requires [`Policy::min_confidence`].
    pub is_sure: bool,
    /// The most direct source that supports `genres`.
    pub basis: Basis,
    /// The next most probable genres with their probabilities, in descending order.
    pub alternatives: Vec<(Vec<String>, f32)>,
    /// The prediction of each source in isolation, most direct first.
    pub evidence: Vec<EvidenceSummary>,
}

impl Proposal {
    /// Returns a text such as `album tags: Classical; lyrics: Hip-Hop` if any source conflicts with the proposal.
    pub fn format_conflict(&self) -> Option<String> {
        let sources = self.evidence.iter().filter(|source| source.is_conflicting || source.basis == self.basis);
        let descriptions = sources.map(|source| format!("{}: {}", source.basis.as_str(), source.genres.join(", ")));
        self.evidence.iter().any(|source| source.is_conflicting).then(|| descriptions.collect::<Vec<_>>().join("; "))
    }
}

/// The prediction of one evidence source in isolation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EvidenceSummary {
    /// The source.
    pub basis: Basis,
    /// The source's most probable genre.
    pub genres: Vec<String>,
    /// The probability of `genres` given only this source.
    pub probability: f32,
    /// Whether the source is confident of a family other than the proposal's.
    pub is_conflicting: bool,
}

/// The source of the evidence for a proposal. Variants are ordered from the most direct to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Basis {
    /// A genre that the user chose in a review.
    Owner,
    /// The user's tags on the album's other tracks.
    AlbumTags,
    /// The album's cue sheet or NFO file.
    AlbumFile,
    /// The `STYLE` tags of the album's tracks.
    StyleTags,
    /// Keywords in the album title or the track titles.
    Titles,
    /// A genre name in the album's path.
    Directory,
    /// The user's tags on the artist's other albums.
    ArtistTags,
    /// The album's lyrics.
    Lyrics,
    /// The lyrics of the artist's other albums, with the album's own if it has any.
    ArtistLyrics,
}

impl Basis {
    /// Returns the `basis` value that the command line prints.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::AlbumTags => "album tags",
            Self::AlbumFile => "album file",
            Self::StyleTags => "style tags",
            Self::Titles => "titles",
            Self::Directory => "directory",
            Self::ArtistTags => "artist tags",
            Self::Lyrics => "lyrics",
            Self::ArtistLyrics => "artist lyrics",
        }
    }

    pub(crate) fn is_lyrics(self) -> bool {
        matches!(self, Self::Lyrics | Self::ArtistLyrics)
    }
}

/// The decision about one track's genre.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Write the album's proposal to the track.
    Write,
    /// The track has a genre that the policy does not allow to be replaced.
    Leave,
    /// The track's genre is replaceable, but agrees with the prediction.
    Agrees,
    /// The track's genre may be written, but there is no confident prediction, or the user rejected it.
    NoAnswer(Reason),
}
