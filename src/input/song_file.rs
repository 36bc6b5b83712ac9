//! Reads files that contain one song: lyric files, word-processor documents, and audio files with their sidecars.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bytes::{
    ArchiveMember, BufferedInput, ZIP_MAGIC, document, format_input_name, get_file_stem, has_extension,
    is_standard_input, map_read_error, unsupported_formats,
};
use super::limits::{MAX_SONG_BYTES, format_song_size_error};
use super::sidecars::{DATA_EXTENSIONS, SidecarFinder, TrackNames};
use super::{audio, naming};
use crate::base::decode;
use crate::base::decode::Encoding;
use crate::song::{Reason, Song};
use crate::text::clean::clean_lyrics;
use crate::text::formats::{self, rtf};
use crate::{Error, Result};

/// The text of a song, and the reason if it is known to have no lyrics.
type DecodedLyrics = (String, Option<Reason>);

/// A lyric file, audio file or table, with the metadata inferred from its path.
#[derive(Clone, Debug, Default)]
pub struct SongFile {
    pub path: PathBuf,
    /// Shared between files so that each directory is listed once. `None` makes a new finder for this file.
    pub(super) sidecar_finder: Option<Arc<SidecarFinder>>,
    /// Set if the file is an archive member.
    pub(super) member: Option<ArchiveMember>,
    /// The file was found in a directory or an archive, not passed explicitly.
    pub(super) is_in_collection: bool,
    pub(super) label: Option<String>,
    pub(super) artist: Option<String>,
    pub(super) title: Option<String>,
    /// The file's row in a label table, or its entry in a playlist. `Reason::NoLyrics` marks an entry with no file.
    pub(super) listed_metadata: Option<Arc<Song>>,
}

impl SongFile {
    /// Creates an explicitly passed file.
    pub fn from_path(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub(super) fn with_finder(self, finder: &Arc<SidecarFinder>) -> Self {
        Self { sidecar_finder: Some(Arc::clone(finder)), ..self }
    }

    pub fn is_audio(&self) -> bool {
        has_extension(&self.path, audio::AUDIO_EXTENSIONS)
    }

    pub(super) fn open_input(&self) -> Result<BufferedInput> {
        self.member.as_ref().map_or_else(|| BufferedInput::open(&self.path), |member| member.open(&self.path))
    }

    /// Returns the size in bytes, or 0 if it is unknown.
    pub(super) fn get_size(&self) -> u64 {
        self.member.as_ref().map_or_else(|| self.path.metadata().map_or(0, |file| file.len()), ArchiveMember::get_size)
    }

    /// `buffer` is reused between files.
    pub fn read_song(&self, encoding: Option<&'static Encoding>, buffer: &mut Vec<u8>) -> Result<Song> {
        if self.member.is_some() {
            buffer.clear();
            *buffer = self.open_input()?.into_prefix(MAX_SONG_BYTES + 1).map_err(map_read_error(&self.path))?;
            return self.parse_song(buffer, encoding);
        }
        if !self.is_audio() {
            read_song_bytes(&self.path, buffer)?;
            return self.parse_song(buffer, encoding);
        }
        let mut song = audio::read_audio_song(&self.path, encoding)?;
        let embedded_lyrics = song.missing_reason.is_none().then_some(song.lyrics.as_str());
        let artist = song.artist.as_deref().or(song.album_artist.as_deref());
        let names = TrackNames { artist, title: song.title.as_deref(), album: song.album.as_deref() };
        let finder = self.sidecar_finder.clone().unwrap_or_default();
        if let Some(lyrics) = finder.read_sidecar(embedded_lyrics, &self.path, names, encoding, buffer)? {
            (song.lyrics, song.missing_reason) = lyrics;
        }
        Ok(song)
    }

    pub(super) fn parse_song(&self, bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Song> {
        let (lyrics, missing) = self.parse_lyrics(bytes, encoding)?;
        let mut song = Song { id: self.path.clone().into(), lyrics, missing_reason: missing, ..Song::default() };
        if !is_standard_input(&self.path) {
            song.artist = self.artist.clone();
            song.title =
                self.title.clone().or_else(|| Some(naming::extract_title(&get_file_stem(&self.path)).to_owned()));
            song.label = self.label.clone();
            song.is_directory_label = true;
            song.path = Some(self.path.clone());
        }
        Ok(song)
    }

    fn parse_lyrics(&self, bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<DecodedLyrics> {
        self.read_document(bytes)?.map_or_else(|| decode_lyrics(&self.path, bytes, encoding), |text| Ok((text, None)))
    }

    /// Reads the text if `bytes` is the start of a docx or odt file. Reopens a file that exceeds
    /// `MAX_SONG_BYTES`, as one with images can.
    fn read_document(&self, bytes: &[u8]) -> Result<Option<String>> {
        if !bytes.starts_with(ZIP_MAGIC) {
            Ok(None)
        } else if bytes.len() > MAX_SONG_BYTES && (self.member.is_some() || self.path.is_file()) {
            document::read_document(self.open_input()?.as_file(&self.path)?, &self.path)
        } else {
            document::read_document(Cursor::new(bytes), &self.path)
        }
    }
}

impl SidecarFinder {
    /// Returns the text of the best sidecar of `audio_path`, as the command line chooses it. Returns `None` if there is
    /// none, or if `embedded_lyrics` are usable and so take precedence.
    ///
    /// # Errors
    /// [`Error::Io`] or [`Error::Input`] if the track's only lyrics are in a sidecar that cannot be read.
    pub fn find_lyrics(
        &self,
        embedded_lyrics: Option<&str>,
        audio_path: &Path,
        artist: Option<&str>,
        title: Option<&str>,
        album: Option<&str>,
    ) -> Result<Option<String>> {
        let names = TrackNames { artist, title, album };
        let lyrics = self.read_sidecar(embedded_lyrics, audio_path, names, None, &mut Vec::new())?;
        Ok(lyrics.filter(|(_, reason)| reason.is_none()).map(|(text, _)| text))
    }

    /// Returns the first sidecar with usable lyrics. If there is none and no embedded text, returns the first sidecar's
    /// text or error, so that the caller reports why it is unusable.
    fn read_sidecar(
        &self,
        embedded_lyrics: Option<&str>,
        audio_path: &Path,
        names: TrackNames,
        encoding: Option<&'static Encoding>,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<DecodedLyrics>> {
        let is_usable = |text: &str| clean_lyrics(text, &mut String::new()).is_ok();
        if embedded_lyrics.is_some_and(is_usable) {
            return Ok(None);
        }
        let mut fallback = None;
        for file in self.find_sidecars(audio_path, names).into_iter().map(SongFile::from_path) {
            let result = read_song_bytes(&file.path, buffer).and_then(|()| file.parse_lyrics(buffer, encoding));
            if matches!(&result, Ok((text, None)) if has_lyric_schema(&file.path, text) && is_usable(text)) {
                return result.map(Some);
            }
            if embedded_lyrics.is_none() && !has_extension(&file.path, DATA_EXTENSIONS) {
                fallback.get_or_insert(result);
            }
        }
        fallback.transpose()
    }
}

/// Rejects XML and YAML metadata, whose values the cleaner would accept as lyrics.
fn has_lyric_schema(path: &Path, text: &str) -> bool {
    if has_extension(path, &["yaml", "yml"]) {
        formats::is_lyricsfile(text)
    } else {
        !has_extension(path, &["xml"]) || is_xml_song(path)
    }
}

fn read_song_bytes(path: &Path, buffer: &mut Vec<u8>) -> Result<()> {
    buffer.clear();
    buffer.reserve(16 << 10);
    let result = File::open(path).and_then(|file| file.take(MAX_SONG_BYTES as u64 + 1).read_to_end(buffer));
    result.map(drop).map_err(Error::map_io(path))
}

fn decode_lyrics(path: &Path, bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<DecodedLyrics> {
    let text = decode::decode_text(bytes, encoding.or_else(|| formats::find_declared_encoding(bytes)));
    if decode::is_binary(text.as_bytes()) {
        unsupported_formats::diagnose_binary_format(path, bytes).map_or(Ok((String::new(), Some(Reason::NotText))), Err)
    } else if bytes.len() > MAX_SONG_BYTES {
        Err(Error::invalid_input(
            format_input_name(path),
            format_song_size_error(),
            "use one file or one table row per song",
        ))
    } else if encoding.is_none() && bytes.starts_with(rtf::MAGIC.as_bytes()) && str::from_utf8(bytes).is_err() {
        let problem = "the RTF document has an unsupported code page, or exceeds the nesting limit";
        let make_error = |_| Error::invalid_input(format_input_name(path), problem, "save the lyrics as plain text");
        rtf::extract_text_from_bytes(bytes).map(|text| (text, None)).map_err(make_error)
    } else {
        unsupported_formats::check_text_format(path, text.as_bytes()).map(|()| (text.into_owned(), None))
    }
}

/// The root element must start within this prefix.
const XML_PROBE_BYTES: u64 = 4096;

/// Whether `path` is an XML song. The content is checked because unrelated XML files are common in music directories,
/// and OpenSong files have no extension.
pub fn is_xml_song(path: &Path) -> bool {
    let is_xml = has_extension(path, &["xml"]);
    if !is_xml && path.extension().is_some() {
        return false;
    }
    // Archive members can be checked only by extension.
    if !path.is_file() {
        return is_xml;
    }
    let mut head = Vec::new();
    let is_read = File::open(path).and_then(|file| file.take(XML_PROBE_BYTES).read_to_end(&mut head)).is_ok();
    is_read && matches!(formats::get_root_name(&decode::decode_text(&head, None)), Some("song" | "tt"))
}
