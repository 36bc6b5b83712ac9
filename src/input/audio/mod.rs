//! Reads songs from the tags of audio files.

pub mod format;
pub mod id3_tags;
pub mod legacy_text;
mod tags;

use std::path::Path;
use std::time::Duration;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::AudioFile;
use lofty::probe::Probe;

use crate::base::decode::Encoding;
use crate::metadata::taxonomy::remove_placeholders;
use crate::song::{Reason, Song};
use crate::{Error, Result};
pub use format::{AudioFormat, read_bytes_at};
pub use tags::{AudioTags, PROVENANCE_TAG, clean_genres};

pub const AUDIO_EXTENSIONS: &[&str] =
    &["mp3", "flac", "m4a", "ogg", "oga", "opus", "wav", "wave", "aif", "aiff", "aifc"];
/// Extensions of audio formats whose tags are not supported.
pub const UNSUPPORTED_AUDIO_EXTENSIONS: &[&str] = &[
    "3ga", "aa", "aac", "aax", "ac3", "adts", "alac", "amr", "ape", "asf", "au", "caf", "dff", "dsf", "dts", "eac3",
    "f4a", "it", "kar", "m4b", "m4p", "m4r", "mid", "midi", "mka", "mlp", "mod", "mp1", "mp2", "mp4", "mpa", "mpc",
    "mpga", "mpp", "ofr", "ogx", "oma", "ra", "rf64", "s3m", "shn", "spx", "tak", "thd", "tta", "w64", "weba", "webm",
    "wma", "wv", "xm",
];

/// Reads the embedded lyrics and tags. Sets `missing` to `NoLyrics` if there are no embedded lyrics. Genre tags become
/// the label unless `lyricknn tag` wrote them, so that a model never trains on its own predictions.
pub fn read_audio_song(path: &Path, encoding: Option<&'static Encoding>) -> Result<Song> {
    let tags = AudioTags::read_file(path, encoding)?;
    if tags.lyrics.as_ref().is_some_and(|lyrics| lyrics.len() > super::limits::MAX_SONG_BYTES) {
        return Err(Error::invalid_input(
            path.display(),
            super::limits::format_song_size_error(),
            "shorten or remove its lyrics in a tag editor",
        ));
    }
    let [title, artist, album] = tags.recoded_names.clone();
    Ok(Song {
        id: path.into(),
        path: Some(path.into()),
        label: (!tags.is_predicted()).then(|| remove_placeholders(&tags.genres).join(";")),
        is_genre_predicted: tags.is_predicted(),
        is_genre_corrected: tags.is_corrected(),
        is_default_genre: tags.is_default_genre,
        artist_ids: tags.artist_ids,
        style_tags: tags.styles,
        missing_reason: tags.lyrics.is_none().then_some(Reason::NoLyrics),
        lyrics: tags.lyrics.unwrap_or_default(),
        genre_tags: tags.genres,
        title: title.or(tags.title),
        artist: artist.or(tags.artist),
        album: album.or(tags.album),
        album_artist: tags.album_artist,
        is_compilation: tags.compilation,
        ..Song::default()
    })
}

/// Returns the playing time, or `None` if the audio properties cannot be read.
pub fn read_duration(path: &Path) -> Option<Duration> {
    let options = ParseOptions::new().read_tags(false).parsing_mode(ParsingMode::Relaxed);
    let file = Probe::open(path).ok()?.options(options).guess_file_type().ok()?.read().ok()?;
    Some(file.properties().duration()).filter(|duration| !duration.is_zero())
}
