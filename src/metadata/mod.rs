//! Song metadata: the genre taxonomy, artist credits, and the keys that group songs by artist, album or directory.

pub mod accents;
pub mod artist_credits;
mod disc_numbers;
pub mod taxonomy;
pub mod title_key;
pub mod year;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::song::Song;
use accents::strip_accents;
pub use disc_numbers::get_album_directory;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum SongGrouping {
    /// Songs with no artist are classified individually
    Artist,
    /// One artist's tracks on an album, across all discs; songs with no album are classified individually
    Album,
    /// The directory that contains each file
    Folder,
}

/// The artist key, album title and directory. Parts that the grouping does not use are `None`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GroupKey(Option<String>, Option<String>, Option<PathBuf>);

impl SongGrouping {
    /// Returns the key and display name of the group of `song`, or `None` if it is classified individually.
    pub fn get_group_key(self, song: &Song) -> Option<(GroupKey, OsString)> {
        let directory = song.path.as_deref().and_then(Path::parent);
        let directory =
            directory.map(|directory| if directory.as_os_str().is_empty() { Path::new(".") } else { directory });
        match self {
            Self::Artist => {
                let artist = artist_credits::parse_primary_artist(song.artist.as_deref()?);
                Some((GroupKey(Some(artist_credits::make_artist_key(artist)?), None, None), artist.into()))
            }
            Self::Folder => Some((GroupKey(None, None, Some(directory?.into())), directory?.into())),
            Self::Album => {
                let album = song.album.as_deref()?;
                let ReleaseKey { title, directory } = ReleaseKey::from_album(album, directory)?;
                let credit = artist_credits::ArtistCredit::from_tags(
                    song.artist.as_deref(),
                    song.album_artist.as_deref(),
                    song.is_compilation,
                )?;
                let name = format_album_name(credit.primary_artist, parse_album_title(album));
                Some((GroupKey(credit.get_lead_artist_key().cloned(), Some(title), directory), name.into()))
            }
        }
    }
}

/// The placeholders that CD rippers write for an unknown album, often followed by a date. Each is in lowercase, without
/// accents or spaces.
const UNKNOWN_ALBUM_PREFIXES: &str = "unknownalbum unknowndisc unbekanntesalbum albuminconnu albumdesconocido \
    albumdesconhecido albumsconosciuto onbekendalbum nieznanyalbum albumnieznany okantalbum ukendtalbum ukjentalbum \
    tuntematonalbumi tuntematonlevy neznamealbum ismeretlenalbum bilinmeyenalbum неизвестныиальбом невідомииальбом \
    未知专辑 未知專輯 未知唱片集 不明なアルバム 알수없는앨범";
/// Placeholders that must match the entire title.
const UNKNOWN_ALBUM_TITLES: [&str; 11] = [
    "",
    "unknown",
    "non-album tracks",
    "no album",
    "unbekannt",
    "inconnu",
    "desconocido",
    "desconhecido",
    "sconosciuto",
    "onbekend",
    "неизвестно",
];

/// The key shared by all tracks of an album, regardless of disc and artist.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReleaseKey {
    title: String,
    directory: Option<PathBuf>,
}

impl ReleaseKey {
    /// Returns `None` if `album` is empty or a placeholder.
    pub fn from_album(album: &str, directory: Option<&Path>) -> Option<Self> {
        let title = parse_album_title(album).to_lowercase();
        let unbracketed = title.trim_matches(['[', ']', '<', '>', '(', ')']);
        // Tags vary in accents, quotes and spaces. Titles without letters, such as `+` and `÷`, are kept unchanged.
        let letters: String = strip_accents(&title).filter(|c| c.is_alphanumeric()).collect();
        let is_unknown = UNKNOWN_ALBUM_TITLES.contains(&unbracketed)
            || UNKNOWN_ALBUM_PREFIXES.split(' ').any(|prefix| letters.starts_with(prefix));
        let title = if letters.is_empty() { title } else { letters };
        (!is_unknown).then(|| Self { title, directory: directory.map(get_album_directory) })
    }
}

/// Formats a name such as `Ada Vale - Roads`.
pub fn format_album_name(artist: Option<&str>, title: &str) -> String {
    artist.map_or_else(|| title.to_owned(), |artist| format!("{artist} - {title}"))
}

/// Returns `Roads` for `Roads (Disc 2)`.
pub fn parse_album_title(album: &str) -> &str {
    Some(disc_numbers::strip_disc_suffix(album)).filter(|title| !title.is_empty()).unwrap_or(album.trim())
}
