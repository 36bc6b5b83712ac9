//! Lists the entries of an M3U or M3U8 playlist.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::bytes::has_extension;
use super::config::InputConfig;
use super::song_file::SongFile;
use super::walk::WalkResult;
use crate::base::decode;
use crate::error::Setting;
use crate::song::{Reason, Song};
use crate::text::timestamp::parse_timestamp;
use crate::{Error, Result};

const MAX_PLAYLIST_BYTES: u64 = 32 << 20;
const MAX_ENTRY_COUNT: usize = 100_000;

pub fn is_playlist(path: &Path) -> bool {
    has_extension(path, &["m3u", "m3u8"])
}

/// Returns the file of each entry, in playlist order. A URL is never opened.
pub fn list_playlist_entries(path: &Path, inputs: &InputConfig) -> Result<Vec<WalkResult>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_PLAYLIST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::map_io(path))?;
    let text = decode::decode_text(&bytes, inputs.encoding.filter(|_| !has_extension(path, &["m3u8"])));
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    if bytes.len() as u64 > MAX_PLAYLIST_BYTES
        || lines.clone().filter(|line| !line.starts_with('#')).count() > MAX_ENTRY_COUNT
    {
        let problem =
            format!("the playlist exceeds the limit of {} MB or {MAX_ENTRY_COUNT} entries", MAX_PLAYLIST_BYTES >> 20);
        return Err(Error::invalid_input(path.display(), problem, "split it, or pass the music directory"));
    }
    let (mut entries, mut metadata) = (Vec::new(), Song::default());
    for line in lines {
        if let Some(directive) = line.strip_prefix("#EXTINF:") {
            metadata = Song { album: metadata.album, ..parse_track_information(directive) };
        } else if let Some(album) = line.strip_prefix("#EXTALB:") {
            metadata.album = Some(album.trim().to_owned());
        } else if !line.starts_with('#') {
            entries.push(create_entry(path, line, std::mem::take(&mut metadata), inputs));
        }
    }
    Ok(entries)
}

/// Parses `215 key="value",Artist - Title`.
fn parse_track_information(directive: &str) -> Song {
    let mut is_quoted = false;
    let is_delimiter = |c: char| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    };
    let (attributes, name) = directive.split_once(is_delimiter).unwrap_or((directive, ""));
    let (artist, title) = name.split_once(" - ").or_else(|| name.split_once(" – ")).unwrap_or(("", name));
    let to_field = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let duration = attributes.split_whitespace().next().and_then(parse_timestamp).filter(|time| !time.is_zero());
    Song { artist: to_field(artist), title: to_field(title), duration, ..Song::default() }
}

fn create_entry(playlist: &Path, location: &str, metadata: Song, inputs: &InputConfig) -> WalkResult {
    let candidates = resolve_location(playlist.parent().unwrap_or(Path::new("")), location);
    if let Some(path) = candidates.iter().find(|path| path.is_file() && !is_playlist(path)) {
        return Ok(SongFile {
            is_in_collection: true,
            listed_metadata: Some(Arc::new(metadata)),
            ..SongFile::from_path(path.clone()).with_finder(&inputs.sidecar_finder)
        });
    }
    let path = candidates.into_iter().next().unwrap_or_else(|| location.into());
    let has_names = metadata.artist.is_some() && metadata.title.is_some();
    if has_names && inputs.allows_missing_lyrics {
        let track = Song { id: path.clone().into(), missing_reason: Some(Reason::NoLyrics), ..metadata };
        return Ok(SongFile { path, listed_metadata: Some(Arc::new(track)), ..SongFile::default() });
    }
    let fetch_hint =
        if has_names { format!(", or fetch its lyrics with {}", Setting("fetch_lyrics")) } else { String::new() };
    let problem = format!("the entry `{location:.200}` is not a song file on this machine");
    Err((path, Error::invalid_input(playlist.display(), problem, format!("correct its path{fetch_hint}"))))
}

/// Returns the paths that `location` may mean: as written, and with Windows separators replaced. A remote URL has none.
fn resolve_location(directory: &Path, location: &str) -> Vec<PathBuf> {
    match location.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
            let path = percent_decode_str(rest.trim_prefix("localhost")).decode_utf8_lossy();
            let has_drive = cfg!(windows) && path.as_bytes().get(2) == Some(&b':');
            vec![directory.join(if has_drive { path.trim_prefix("/") } else { &path })]
        }
        Some(_) => Vec::new(),
        None => vec![directory.join(location), directory.join(location.replace('\\', "/"))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn track_information_has_duration_artist_and_title() {
        for (directive, expected) in [
            ("215,Odile Fen - Tin Moon - Live", (Some(215), Some("Odile Fen"), Some("Tin Moon - Live"))),
            (r#"-1 group="a, b", Gate, Rusted"#, (None, None, Some("Gate, Rusted"))),
            ("215.5", (Some(215), None, None)),
        ] {
            let song = parse_track_information(directive);
            let seconds = song.duration.map(|duration| duration.as_secs());
            assert_eq!((seconds, song.artist.as_deref(), song.title.as_deref()), expected, "{directive}");
        }
    }
}
