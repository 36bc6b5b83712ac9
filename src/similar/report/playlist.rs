//! Writes similar songs as an extended M3U playlist.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use foldhash::HashSet;

use super::matches::format_song_name;
use crate::input::audio::AUDIO_EXTENSIONS;
use crate::input::bytes::has_extension;
use crate::report::terminal::escape_controls;
use crate::similar::diversity::DiversityFilter;
use crate::similar::search::Match;

const PLAYLIST_HEADER: &str = "#EXTM3U\n#PLAYLIST:Similar songs, by lyricknn\n";

/// The matches of all queries that are audio files and pass one diversity filter.
pub struct M3uPlaylist<'a> {
    filter: DiversityFilter<'a>,
    /// The canonical directory that the paths are relative to, or `None` for absolute paths.
    base_directory: Option<PathBuf>,
    visited_positions: HashSet<usize>,
    pub bytes: Vec<u8>,
    pub track_count: usize,
    /// The number of matches whose path is missing or cannot be written in M3U.
    pub invalid_path_count: usize,
}

impl<'a> M3uPlaylist<'a> {
    pub fn new(filter: DiversityFilter<'a>, base_directory: Option<PathBuf>) -> Self {
        let (visited_positions, bytes) = (HashSet::default(), PLAYLIST_HEADER.into());
        Self { filter, base_directory, visited_positions, bytes, track_count: 0, invalid_path_count: 0 }
    }

    pub fn add_match(&mut self, song_match: &Match) {
        if !self.visited_positions.insert(song_match.position) {
            return;
        }
        let Some(path) = self.format_entry_path(song_match.id.as_ref()) else {
            self.invalid_path_count += 1;
            return;
        };
        if self.filter.insert_position(song_match.position) {
            self.bytes.extend(format!("#EXTINF:-1,{}\n", escape_controls(&format_song_name(song_match))).bytes());
            self.bytes.extend(path.as_os_str().as_encoded_bytes());
            self.bytes.push(b'\n');
            self.track_count += 1;
        }
    }

    /// Returns `None` for a missing file, or a path with a line break, which M3U cannot represent.
    fn format_entry_path(&self, id: &Path) -> Option<PathBuf> {
        let mut path = std::path::absolute(id).ok().filter(|path| path.is_file())?;
        if let Some(base_directory) = &self.base_directory {
            path = make_relative_path(&path.parent()?.canonicalize().ok()?.join(path.file_name()?), base_directory);
        }
        (!path.as_os_str().as_encoded_bytes().iter().any(|byte| b"\r\n".contains(byte))).then_some(path)
    }
}

pub fn is_audio_path(id: &OsStr) -> bool {
    has_extension(id.as_ref(), AUDIO_EXTENSIONS)
}

/// Returns whether a file that starts with `file_prefix` is a playlist written by lyricknn.
pub fn is_generated_playlist(file_prefix: &[u8]) -> bool {
    file_prefix.starts_with(PLAYLIST_HEADER.as_bytes())
}

/// Both arguments are absolute. Returns `path` unchanged if it is on another Windows drive.
fn make_relative_path(path: &Path, base_directory: &Path) -> PathBuf {
    let mut ancestors = base_directory.ancestors().enumerate();
    let Some((depth, suffix)) =
        ancestors.find_map(|(depth, ancestor)| Some((depth, path.strip_prefix(ancestor).ok()?)))
    else {
        return path.into();
    };
    // Players read a line that starts with `#` as a comment, trim spaces, and take `name:` for a URL scheme.
    let first_name = suffix.iter().next().unwrap_or_default().as_encoded_bytes();
    let is_ambiguous = depth == 0 && (matches!(first_name, [b'#' | b' ' | b'\t', ..]) || first_name.contains(&b':'));
    let prefix = std::iter::repeat_n(Component::ParentDir, depth).chain(is_ambiguous.then_some(Component::CurDir));
    prefix.chain(suffix.components()).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_are_valid_m3u_entries() {
        for (path, base_directory, expected) in [
            ("/music/a/1.mp3", "/music", "a/1.mp3"),
            ("/music/a/1.mp3", "/music/lists/new", "../../a/1.mp3"),
            ("/music/#1 Hits/1.mp3", "/music", "./#1 Hits/1.mp3"),
            ("/music/Live: Oslo/1.mp3", "/music", "./Live: Oslo/1.mp3"),
        ] {
            assert_eq!(make_relative_path(path.as_ref(), base_directory.as_ref()).as_os_str(), expected);
        }
    }
}
