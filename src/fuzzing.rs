//! Entry points for the fuzz targets in `fuzz/`. Compiled only by `cargo fuzz`.

use std::io::{Cursor, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::albums::Track;
use crate::input::audio::AudioTags;
use crate::input::{InputConfig, list_files, read_album_file_genres, stream_songs};
use crate::library::{copy_secondary_fields, decisions, is_preserved_in, journal, parse_container, plan_file};
use crate::melody::{abc, midi};
use crate::text::clean::clean_lyrics;
use crate::text::lexicon::Lexicon;
use crate::text::vectors::text_format::read_vectors;

/// Cleans `raw_text` and asserts the postconditions of the cleaner.
pub fn fuzz_lyrics(raw_text: &str) {
    let mut cleaned_text = String::new();
    if clean_lyrics(raw_text, &mut cleaned_text).is_ok() {
        assert!(cleaned_text.ends_with('\n') && !cleaned_text.contains("\n\n\n"));
        assert!(!cleaned_text.contains(|c: char| c.is_control() && c != '\n'));
        Lexicon::default().encode(&cleaned_text, &mut Vec::new());
    }
}

/// Builds a zip archive, so that mutations reach the parts of a document or workbook without breaking a checksum.
/// `PART_SEPARATOR` separates the parts in `bytes`, and the first line of each part is its name.
pub fn build_package(mut bytes: &[u8]) -> Vec<u8> {
    const PART_SEPARATOR: &[u8] = b"\n--part--\n";
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    while let Some(name_end) = memchr::memchr(b'\n', bytes) {
        let (name, rest) = (String::from_utf8_lossy(&bytes[..name_end]), &bytes[name_end + 1..]);
        let (content, rest) = rest.split_at(memchr::memmem::find(rest, PART_SEPARATOR).unwrap_or(rest.len()));
        // A duplicate name is an error.
        if archive.start_file(name, options).is_ok() {
            archive.write_all(content).unwrap();
        }
        bytes = rest.trim_prefix(PART_SEPARATOR);
    }
    archive.finish().map_or_default(Cursor::into_inner)
}

/// Parses `bytes` as MIDI if it has the MIDI signature, otherwise as ABC.
pub fn fuzz_melody(bytes: &[u8]) {
    if bytes.starts_with(b"MThd") {
        drop(midi::parse_midi(bytes, &Default::default()));
    } else if let Ok(text) = str::from_utf8(bytes) {
        drop((abc::parse_book(text), abc::parse_fragment(text)));
    }
}

/// Parses `bytes` as an undo journal.
pub fn fuzz_journal(bytes: &[u8]) {
    drop(journal::parse_entries(bytes, Path::new("journal")));
}

/// Parses `bytes` as a decision store, and matches its records against a track.
pub fn fuzz_decisions(bytes: &[u8]) {
    let Ok(records) = decisions::parse_records(bytes, Path::new("decisions")) else { return };
    let track =
        decisions::TrackIdentity { path: Path::new("1.mp3"), artist: Some("Ada"), album: Some("Roads"), title: None };
    let store = decisions::DecisionStore { records };
    assert_eq!(store.find_decisions(&[track], decisions::DecisionScope::Genre).len(), 1);
}

/// Loads `path` as a tag plan, without applying it.
pub fn fuzz_plan(path: &Path) {
    drop(plan_file::load_plan(path, &[], None));
}

/// Reads `path` as a word vector file.
pub fn fuzz_vectors(path: &Path) {
    assert!(read_vectors(path, 100).ok().is_none_or(|vectors| vectors.has_valid_shape()));
}

/// Reads `path` as any input: a song, a document, a table, a workbook or an archive. Each mode has its own code paths.
pub fn fuzz_input(path: &Path) {
    let defaults = InputConfig::new(vec![path.to_owned()]);
    read_songs(&InputConfig { keep_columns: true, ..defaults.clone() });
    read_songs(&InputConfig { requires_labels: true, ..defaults.clone() });
    read_songs(&InputConfig { allows_missing_lyrics: true, ..defaults });
}

/// Reads `label_table` as the labels of `songs`.
pub fn fuzz_label_table(label_table: &Path, songs: &Path) {
    let defaults = InputConfig::new(vec![songs.to_owned()]);
    read_songs(&InputConfig { label_table: Some(label_table.to_owned()), requires_labels: true, ..defaults });
}

fn read_songs(inputs: &InputConfig) {
    drop(stream_songs(inputs, || (), |(), song| drop(song), |_| Ok::<_, crate::Error>(())));
}

/// Lists the entries of the playlist at `path`, without opening them.
pub fn fuzz_playlist(path: &Path) {
    drop(list_files(&InputConfig { allows_missing_lyrics: true, ..InputConfig::new(vec![path.to_owned()]) }));
}

/// Reads the cue sheets and NFO files in `directory`.
pub fn fuzz_album_files(directory: &Path) {
    let track = Track { folder: Some(directory.to_owned()), album: Some("Roads".into()), ..Track::default() };
    read_album_file_genres(&mut [track]);
}

/// Whether a panic on this thread comes from a dependency and will be caught.
pub fn is_panic_caught() -> bool {
    crate::input::table::is_catching_panics()
}

/// Parses `bytes` as audio, and asserts that writing a genre tag preserves the audio fingerprint.
pub fn fuzz_audio(bytes: &[u8]) {
    let Ok((format, _)) = AudioTags::read(&mut Cursor::new(bytes), Path::new("audio")) else { return };
    let Ok(mut container) = parse_container(bytes, format) else { return };
    copy_secondary_fields(&mut container, bytes, format);
    let fields = container.tag_format.encode_genre_fields(&["Folk".into()], Some("Folk"));
    if let Ok(copy) = container.serialise_with_genre_fields(&fields)
        && is_preserved_in(&container, &copy, format)
    {
        let copy_fingerprint = parse_container(&copy, format).ok().map(|copy| copy.compute_audio_fingerprint());
        assert_eq!(copy_fingerprint, Some(container.compute_audio_fingerprint()));
    }
}

/// Parses `bytes` as each kind of LRCLIB response, and its lines as the artist, title and lyrics of a record.
#[cfg(feature = "fetch")]
pub fn fuzz_lyrics_response(bytes: &[u8]) {
    use crate::input::fetch::{FetchedLyrics, LyricsQuery, response};

    let record = serde_json::from_slice(bytes).map(|record| vec![record]);
    let text = String::from_utf8_lossy(bytes);
    let [artist, title, lyrics] = [0, 1, 2].map(|index| text.splitn(3, '\n').nth(index).unwrap_or_default());
    let wrapped_records = serde_json::json!([
        {"artistName": artist, "trackName": title, "instrumental": false, "syncedLyrics": lyrics, "lyricsfile": lyrics}
    ]);
    response::is_track_not_found(bytes);
    for records in
        [record, serde_json::from_slice(bytes), serde_json::from_value(wrapped_records)].into_iter().flatten()
    {
        if let FetchedLyrics::Lyrics(lyrics) = response::select_lyrics(&LyricsQuery::new(artist, title), records) {
            fuzz_lyrics(&lyrics);
        }
    }
}
