//! Reads album genres from the cue sheets and NFO files beside audio files.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::bytes::has_extension;
use crate::albums::Track;
use crate::base::decode;
use crate::metadata::{ReleaseKey, get_album_directory};

/// Only this prefix of a file is read.
const MAX_ALBUM_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, PartialEq)]
struct AlbumFile {
    title: Option<String>,
    genres: Vec<String>,
}

/// Sets [`Track::album_file_genres`] from the `.cue` and `.nfo` files in each track's directory, or in the parent of a
/// disc directory. If a directory contains several albums, a file applies only to the album that it names. Unreadable
/// files are ignored.
pub fn read_album_file_genres(tracks: &mut [Track]) {
    let mut directories = HashMap::<_, Vec<&mut Track>>::default();
    for track in tracks {
        let Some(directory) = &track.folder else { continue };
        match directories.get_mut(directory) {
            Some(directory_tracks) => directory_tracks.push(track),
            None => _ = directories.insert(directory.clone(), vec![track]),
        }
    }
    Vec::from_iter(directories).into_par_iter().for_each(|(directory, mut tracks)| {
        let mut files = read_album_files(&directory);
        let make_key = |title: &Option<String>| ReleaseKey::from_album(title.as_deref()?, None);
        let mut may_have_other_albums = false;
        if files.is_empty() {
            let album_directory = get_album_directory(&directory);
            if album_directory != directory && directory.starts_with(&album_directory) {
                // A numbered album directory, such as `01 - Roads`, resembles a disc directory.
                (files, may_have_other_albums) = (read_album_files(&album_directory), true);
            }
        }
        if files.is_empty() {
            return;
        }
        let album_count = tracks.iter().filter_map(|track| make_key(&track.album)).collect::<HashSet<_>>().len();
        for track in &mut tracks {
            let key = make_key(&track.album);
            let named_file = files.iter().find(|file| key.is_some() && make_key(&file.title) == key);
            let file = named_file.or(files.first().filter(|_| album_count <= 1 && !may_have_other_albums));
            track.album_file_genres = file.map_or_default(|file| file.genres.clone());
        }
    });
}

/// Returns the files in `directory` that state a genre, sorted by name.
fn read_album_files(directory: &Path) -> Vec<AlbumFile> {
    let names = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut paths: Vec<_> =
        names.filter(|name| has_extension(name.as_ref(), &["cue", "nfo"])).map(|name| directory.join(name)).collect();
    paths.sort();
    let read_file = |path: &Path| {
        let mut bytes = Vec::new();
        path.is_file().then(|| File::open(path))?.ok()?.take(MAX_ALBUM_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let text = decode::decode_text(&bytes, None);
        Some(if has_extension(path, &["cue"]) { parse_cue_sheet(&text) } else { parse_nfo(&text) })
    };
    paths.iter().filter_map(|path| read_file(path)).filter(|file| !file.genres.is_empty()).collect()
}

/// Reads the commands before the first `TRACK`, which describe the whole disc.
fn parse_cue_sheet(text: &str) -> AlbumFile {
    let mut file = AlbumFile::default();
    for line in text.split(['\n', '\r']) {
        let line = line.trim();
        let command = strip_keyword(line, "REM").unwrap_or(line);
        let unquote = |value: &str| Some(value.trim_matches('"').trim().to_owned()).filter(|value| !value.is_empty());
        if strip_keyword(line, "TRACK").is_some() {
            break;
        }
        file.genres.extend(strip_keyword(command, "GENRE").and_then(unquote));
        file.title = file.title.or(strip_keyword(line, "TITLE").and_then(unquote));
    }
    file
}

fn strip_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (first_word, rest) = line.split_once(char::is_whitespace)?;
    first_word.eq_ignore_ascii_case(keyword).then(|| rest.trim())
}

/// Reads the `<album>` XML of Kodi and Jellyfin, or else the `Genre...: Rock` line of a plain-text NFO.
fn parse_nfo(text: &str) -> AlbumFile {
    // Kodi allows a URL after the root element.
    let xml = text
        .find("<album")
        .zip(text.rfind("</album>"))
        .and_then(|(start, end)| text.get(start..end + "</album>".len()));
    if let Some(document) = xml.and_then(|xml| roxmltree::Document::parse(xml).ok()) {
        let get_values = |name: &str| -> Vec<String> {
            let elements = document.root_element().children().filter(|node| node.has_tag_name(name));
            elements
                .filter_map(|node| node.text())
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
                .collect()
        };
        let genres =
            Some(get_values("genre")).filter(|genres| !genres.is_empty()).unwrap_or_else(|| get_values("style"));
        return AlbumFile { title: get_values("title").into_iter().next(), genres };
    }
    let find_field = |name: &str| text.split(['\n', '\r']).find_map(|line| parse_text_field(line, name));
    AlbumFile {
        title: find_field("album").or_else(|| find_field("title")),
        genres: Vec::from_iter(find_field("genre")),
    }
}

/// Returns the value of `name: value`, without the borders and padding of ASCII art.
fn parse_text_field(line: &str, name: &str) -> Option<String> {
    let (label, value) = line.split_once(':')?;
    let letters: String = label.chars().filter(char::is_ascii_alphabetic).collect();
    let value = value.trim_start_matches(|c: char| !c.is_alphanumeric()).split("  ").next()?;
    let value = value.trim_end_matches(|c: char| !c.is_alphanumeric());
    (letters.eq_ignore_ascii_case(name) && !value.is_empty()).then(|| value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn album_files_give_title_and_genres() {
        let cue_sheet =
            "rem genre \"Hard Rock\"\r\nTITLE \"Roads\"\r\n TRACK 01 AUDIO\r\n TITLE \"A\"\r\n REM GENRE Pop";
        let xml =
            "<?xml version=\"1.0\"?><album><title>Roads</title><genre>R&amp;B</genre><genre>Soul</genre></album>\nx";
        for (file, title, genres) in [
            (parse_cue_sheet(cue_sheet), Some("Roads"), &["Hard Rock"][..]),
            (parse_cue_sheet("GENRE Jazz\nREM GENRE \"\""), None, &["Jazz"]),
            (parse_nfo(xml), Some("Roads"), &["R&B", "Soul"]),
            (parse_nfo("<album><genre/><style>Dub</style></album>"), None, &["Dub"]),
            (parse_nfo("<artist><genre>Dub</genre><album><title>A</title></album></artist>"), Some("A"), &[]),
            (parse_nfo("█ Album....: Roads   █\n█ GENRE....: [Drum & Bass]   █"), Some("Roads"), &["Drum & Bass"]),
            (parse_nfo("A review of the genre: it is loud"), None, &[]),
        ] {
            assert_eq!(file.title.as_deref(), title);
            assert_eq!(file.genres, genres);
        }
    }
}
