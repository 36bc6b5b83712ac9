//! Reads song fields from each tag format. Lofty's generic tag is not used because it omits SYLT and custom fields.

use std::error::Error as _;
use std::fs::File;
use std::io;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::error::FileParseError;
use lofty::file::AudioFile;
use lofty::flac::FlacFile;
use lofty::id3::v2::{Frame, FrameId, Id3v2Tag, Id3v2Version, SyncTextContentType, SynchronizedTextFrame};
use lofty::iff::aiff::AiffFile;
use lofty::iff::wav::WavFile;
use lofty::mp4::{AtomData, AtomIdent, Ilst, Mp4File};
use lofty::mpeg::MpegFile;
use lofty::ogg::tag::VorbisComments;
use lofty::ogg::{OpusFile, VorbisFile};
use lofty::tag::Accessor;

use super::format::{AudioFormat, DetectedAudioContent, detect_audio_format, read_bytes_at};
use super::id3_tags::Id3v1Tag;
use super::{id3_tags, legacy_text};
use crate::base::decode::Encoding;
use crate::input::limits::MemoryCheckedReader;
use crate::{Error, Result};

/// The custom field in which `lyricknn tag` stores a copy of the genre that it wrote.
pub const PROVENANCE_TAG: &str = "LYRICKNN_GENRE";

/// The names of custom fields that hold lyrics.
const LYRICS_FIELDS: [&str; 5] = ["LYRICS", "UNSYNCEDLYRICS", "UNSYNCED LYRICS", "USLT", "SYNCEDLYRICS"];
const STYLE_FIELDS: [&str; 2] = ["STYLE", "STYLES"];
/// In order of preference.
const ARTIST_ID_FIELDS: [&str; 4] =
    ["MUSICBRAINZ_ARTISTID", "MusicBrainz Artist Id", "MUSICBRAINZ_ALBUMARTISTID", "MusicBrainz Album Artist Id"];

/// The song fields of an audio file. If several tags define a field, the format's primary tag takes precedence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AudioTags {
    pub lyrics: Option<String>,
    pub genres: Vec<String>,
    pub provenance_tag: Option<String>,
    pub title: Option<String>,
    pub artist: Option<String>,
    pub album: Option<String>,
    pub album_artist: Option<String>,
    pub compilation: bool,
    /// The MusicBrainz ids of the track's artists, or else of the album's artists.
    pub artist_ids: Vec<String>,
    pub styles: Vec<String>,
    /// Whether `genres` is ID3v1 genre 0, which encoders write by default.
    pub is_default_genre: bool,
    /// Whether the genre field stores one string, as it does before ID3v2.4.
    pub is_single_valued: bool,
    /// The title, artist and album in their code page, where an ID3v2 frame repeats the bytes of an ID3v1 or RIFF INFO
    /// field and labels them Latin-1.
    pub recoded_names: [Option<String>; 3],
}

impl AudioTags {
    /// Detects the format from the content and reads the tags. `path` is used only in error messages.
    pub fn read(reader: &mut (impl Read + Seek), path: &Path) -> Result<(AudioFormat, Self)> {
        Self::read_with_encoding(reader, path, None)
    }

    /// Reads the tags of the file at `path`. `encoding` applies to ID3v1 and RIFF INFO.
    pub fn read_file(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let file = File::open(path).map_err(Error::map_io(path))?;
        Ok(Self::read_with_encoding(&mut BufReader::new(file), path, encoding)?.1)
    }

    fn read_with_encoding(
        reader: &mut (impl Read + Seek),
        path: &Path,
        encoding: Option<&'static Encoding>,
    ) -> Result<(AudioFormat, Self)> {
        let (problem, hint) = match detect_audio_format(reader).map_err(Error::map_io(path))? {
            DetectedAudioContent::Audio(format) => {
                return Ok((format, Self::read_with_format(format, reader, path, encoding)?));
            }
            DetectedAudioContent::Truncated => {
                ("the file is truncated inside its ID3 tag".into(), "copy or download it again")
            }
            DetectedAudioContent::Unsupported(name) => (
                format!("cannot read tags from {name}: unsupported format"),
                "convert it, or set its genre in a tag editor",
            ),
            DetectedAudioContent::Unknown => (
                "the file is corrupt, or is not MP3, FLAC, M4A, Ogg Vorbis, Opus, WAV or AIFF audio".into(),
                "check that it plays",
            ),
        };
        Err(Error::invalid_input(path.display(), problem, hint))
    }

    pub fn read_with_format(
        format: AudioFormat,
        reader: &mut (impl Read + Seek),
        path: &Path,
        encoding: Option<&'static Encoding>,
    ) -> Result<Self> {
        reader.rewind().map_err(Error::map_io(path))?;
        // These formats get an ID3v2.3 tag if they have no ID3v2 tag.
        let is_single_valued = matches!(format, AudioFormat::Mp3 | AudioFormat::Wave | AudioFormat::Aiff);
        let mut tags = Self { is_single_valued, ..Self::default() };
        let mut reader = MemoryCheckedReader::new(reader);
        let result = tags.add_file(format, &mut reader, encoding);
        if reader.is_out_of_memory {
            let problem = "there is not enough memory for the file's tags";
            return Err(Error::invalid_input(path.display(), problem, "remove its large fields in a tag editor"));
        }
        let Err(error) = result else { return Ok(tags) };
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let problem = format!("the file is corrupt or truncated ({})", cause.unwrap_or(&error));
        Err(Error::invalid_input(
            path.display(),
            problem,
            "check that it plays, and save its tags again in a tag editor",
        ))
    }

    /// Returns the `PROVENANCE_TAG` value that records that `lyricknn tag` wrote `genres`.
    pub fn format_provenance_tag(genres: &[String]) -> String {
        genres.join("; ")
    }

    /// Returns `genres` as they will be read back after they are written to this file.
    pub fn to_stored_genres(&self, genres: &[String]) -> Vec<String> {
        if self.is_single_valued && genres.len() > 1 { vec![genres.join("/")] } else { genres.to_vec() }
    }

    /// Whether `lyricknn tag` wrote the genres and they are unchanged since.
    pub fn is_predicted(&self) -> bool {
        self.provenance_tag.is_some() && self.matches_provenance_tag(&Self::format_provenance_tag(&self.genres))
    }

    /// Whether the user has replaced genres that `lyricknn tag` wrote.
    pub fn is_corrected(&self) -> bool {
        self.provenance_tag.is_some() && !self.genres.is_empty() && !self.is_default_genre && !self.is_predicted()
    }

    /// Ignores the separator, because a tagger that converts to ID3v2.3 joins the genres with a slash.
    fn matches_provenance_tag(&self, joined_genres: &str) -> bool {
        let [expected, actual] = [self.provenance_tag.as_deref().unwrap_or_default(), joined_genres]
            .map(|text| text.split([';', '/']).map(str::trim));
        expected.eq(actual)
    }

    fn add_file(
        &mut self,
        format: AudioFormat,
        reader: &mut (impl Read + Seek),
        encoding: Option<&'static Encoding>,
    ) -> Result<(), FileParseError> {
        let options =
            ParseOptions::new().read_properties(false).read_cover_art(false).parsing_mode(ParsingMode::Relaxed);
        match format {
            AudioFormat::Mp3 => {
                let file = MpegFile::read_from(reader, options)?;
                file.id3v2().inspect(|tag| self.add_id3v2(tag));
                if let Some(tag) = file.ape() {
                    let fields = tag.into_iter().filter_map(|item| Some((item.key(), item.value().text()?)));
                    self.add_fields(&fields.collect::<Vec<_>>());
                }
                if file.id3v1().is_some() {
                    self.add_id3v1(reader, encoding)?;
                }
            }
            AudioFormat::Flac => {
                let file = FlacFile::read_from(reader, options)?;
                file.vorbis_comments().inspect(|tag| self.add_vorbis_comments(tag));
                file.id3v2().inspect(|tag| self.add_id3v2(tag));
                if self.title.is_none() && self.artist.is_none() {
                    self.add_id3v1(reader, encoding)?;
                }
                self.is_single_valued = false;
            }
            AudioFormat::Mp4 => _ = Mp4File::read_from(reader, options)?.ilst().inspect(|tag| self.add_mp4_atoms(tag)),
            AudioFormat::Vorbis => self.add_vorbis_comments(VorbisFile::read_from(reader, options)?.vorbis_comments()),
            AudioFormat::Opus => self.add_vorbis_comments(OpusFile::read_from(reader, options)?.vorbis_comments()),
            AudioFormat::Wave => {
                let file = WavFile::read_from(reader, options)?;
                file.id3v2().inspect(|tag| self.add_id3v2(tag));
                self.add_riff_info(reader, encoding)?;
            }
            AudioFormat::Aiff => {
                let file = AiffFile::read_from(reader, options)?;
                file.id3v2().inspect(|tag| self.add_id3v2(tag));
                file.text_chunks().inspect(|&tag| self.add_basic_fields(tag));
            }
        }
        Ok(())
    }

    /// Reads the raw tag, because Lofty always assumes Latin-1 and misreads some APE tags as ID3v1.
    fn add_id3v1(&mut self, reader: &mut (impl Read + Seek), encoding: Option<&'static Encoding>) -> io::Result<()> {
        let trailer_length = (b"APE".len() + id3_tags::ID3V1_TAG_BYTES) as u64;
        let offset = reader.seek(SeekFrom::End(0))?.saturating_sub(trailer_length);
        let trailer = read_bytes_at(reader, offset, trailer_length)?;
        let Some(tag) = Id3v1Tag::from_file_end(&trailer) else { return Ok(()) };
        let [title, artist, album, _, comment] = tag.fields;
        self.is_default_genre = self.genres.is_empty() && tag.genre_index == 0;
        self.add_legacy_fields(
            [title, artist, album, tag.get_genre().unwrap_or_default().as_bytes(), comment],
            encoding,
        );
        Ok(())
    }

    fn add_riff_info(
        &mut self,
        reader: &mut (impl Read + Seek),
        encoding: Option<&'static Encoding>,
    ) -> io::Result<()> {
        let info_list = legacy_text::read_info_list(reader)?;
        let fields = [b"INAM", b"IART", b"IPRD", b"IGNR", b"ICMT"].map(|expected_id| {
            legacy_text::iter_info_items(&info_list).find(|(id, _)| id == expected_id).map_or(&[][..], |(_, text)| text)
        });
        // The genre is written to both ID3v2 and RIFF INFO, and some editors update only RIFF INFO.
        let info_genre = fields[3];
        if self.is_predicted()
            && !info_genre.is_empty()
            && !self.matches_provenance_tag(&String::from_utf8_lossy(info_genre))
        {
            self.genres.clear();
        }
        self.add_legacy_fields(fields, encoding);
        Ok(())
    }

    /// `fields` are the title, artist, album, genre and comment. The comment only enlarges the detection sample.
    fn add_legacy_fields(&mut self, fields: [&[u8]; 5], encoding: Option<&'static Encoding>) {
        let decoded = legacy_text::decode_fields(fields, encoding);
        for (index, name) in [&self.title, &self.artist, &self.album].into_iter().enumerate() {
            if !fields[index].is_ascii() && name.as_deref() == Some(legacy_text::decode_latin1(fields[index]).trim()) {
                self.recoded_names[index] = Some(decoded[index].trim().to_owned());
            }
        }
        let [title, artist, album, genre, _] = &decoded;
        self.add_fields(&[("TITLE", title), ("ARTIST", artist), ("ALBUM", album), ("GENRE", genre)]);
    }

    fn add_basic_fields(&mut self, tag: &impl Accessor) {
        let (title, artist, album, genre) = (tag.title(), tag.artist(), tag.album(), tag.genre());
        let fields = [("TITLE", &title), ("ARTIST", &artist), ("ALBUM", &album), ("GENRE", &genre)];
        self.add_fields(&fields.map(|(name, value)| (name, value.as_deref().unwrap_or_default())));
    }

    fn add_vorbis_comments(&mut self, tag: &VorbisComments) {
        self.add_fields(&tag.items().collect::<Vec<_>>());
    }

    fn add_id3v2(&mut self, tag: &Id3v2Tag) {
        self.is_single_valued = tag.original_version() != Id3v2Version::V4;
        let names = [
            ("TIT2", "TITLE"),
            ("TPE1", "ARTIST"),
            ("TALB", "ALBUM"),
            ("TPE2", "ALBUMARTIST"),
            ("TCMP", "COMPILATION"),
        ];
        let get_text = |id: &'static str| tag.get_text(&FrameId::Valid(id.into())).unwrap_or_default();
        let mut fields: Vec<_> = names.iter().map(|&(id, name)| (name, get_text(id))).collect();
        fields.extend(tag.genres().into_iter().flatten().map(|genre| ("GENRE", genre)));
        // Multiple USLT frames are translations or duplicates. Prefer the frame with an empty description.
        let unsynced_lyrics = tag.unsync_text().filter(|frame| !frame.content.trim().is_empty());
        let unsynced_lyrics = unsynced_lyrics.min_by_key(|frame| !frame.description.is_empty());
        self.lyrics = self.lyrics.take().or(unsynced_lyrics.map(|frame| frame.content.to_string()));
        fields.extend(tag.into_iter().filter_map(|frame| match frame {
            Frame::UserText(custom) => Some((&*custom.description, &*custom.content)),
            _ => None,
        }));
        self.add_fields(&fields);
        self.lyrics = self.lyrics.take().or_else(|| tag.into_iter().find_map(parse_synced_lyrics));
    }

    fn add_mp4_atoms(&mut self, tag: &Ilst) {
        let mut fields = Vec::new();
        for atom in tag {
            let name = match atom.ident() {
                AtomIdent::Freeform { name, .. } => name,
                AtomIdent::Fourcc(code) => match code {
                    b"\xa9lyr" => "LYRICS",
                    b"\xa9gen" => "GENRE",
                    b"\xa9nam" => "TITLE",
                    b"\xa9ART" => "ARTIST",
                    b"\xa9alb" => "ALBUM",
                    b"aART" => "ALBUMARTIST",
                    b"cpil" => "COMPILATION",
                    _ => continue,
                },
            };
            fields.extend(atom.data().filter_map(|data| match data {
                AtomData::UTF8(text) | AtomData::UTF16(text) => Some((name, text.as_str())),
                AtomData::Bool(true) => Some((name, "1")),
                _ => None,
            }));
        }
        self.add_fields(&fields);
    }

    /// Fills unset fields from `(name, value)` pairs that use Vorbis comment names.
    fn add_fields(&mut self, fields: &[(&str, &str)]) {
        let get_values = |field_name: &'static str| {
            let matching_fields = fields.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(field_name));
            matching_fields.flat_map(|(_, value)| value.split('\0')).map(str::trim).filter(|value| !value.is_empty())
        };
        for (field, names) in [
            (&mut self.title, &["TITLE"][..]),
            (&mut self.album, &["ALBUM"]),
            (&mut self.album_artist, &["ALBUMARTIST", "ALBUM ARTIST", "ALBUM_ARTIST"]),
            (&mut self.provenance_tag, &[PROVENANCE_TAG]),
        ] {
            *field = field.take().or_else(|| names.iter().find_map(|name| get_values(name).next()).map(String::from));
        }
        let join_artists =
            || Some(get_values("ARTIST").collect::<Vec<_>>().join("; ")).filter(|names| !names.is_empty());
        self.artist = self.artist.take().or_else(join_artists);
        self.compilation |= get_values("COMPILATION").any(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"));
        if self.genres.is_empty() {
            self.genres = clean_genres(get_values("GENRE").flat_map(id3_tags::expand_genre_numbers));
        }
        for (values, names) in [(&mut self.styles, &STYLE_FIELDS[..]), (&mut self.artist_ids, &ARTIST_ID_FIELDS)] {
            for name in names {
                if values.is_empty() {
                    values.extend(get_values(name).map(String::from));
                }
            }
        }
        if self.artist_ids.iter().any(|ids| ids.contains(['/', ';'])) {
            self.artist_ids =
                self.artist_ids.iter().flat_map(|ids| ids.split(['/', ';'])).map(|id| id.trim().into()).collect();
        }
        self.lyrics = self.lyrics.take().or_else(|| find_lyrics(fields));
    }
}

/// Splits `values` at line breaks and tabs, and removes other control characters and repeated names. ID3v2.3 writers
/// store `(17)Rock` for Rock.
pub fn clean_genres<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let names = values.into_iter().flat_map(|value| value.split(['\n', '\r', '\t']));
    let mut genres: Vec<String> = names.map(|name| name.replace(char::is_control, "").trim().into()).collect();
    genres.retain(|genre| !genre.is_empty());
    if genres.len() > 1 {
        let mut keys = foldhash::HashSet::default();
        genres.retain(|genre| keys.insert(genre.to_lowercase()));
    }
    genres
}

fn find_lyrics(fields: &[(&str, &str)]) -> Option<String> {
    // FFmpeg and others add a language to the name: `lyrics-eng`, `LYRICS:eng`.
    let matches_name = |name: &str, field_name| {
        name.split(['-', ':']).next().is_some_and(|stem| stem.eq_ignore_ascii_case(field_name))
    };
    let (name, first) = LYRICS_FIELDS.iter().find_map(|field_name| {
        fields.iter().find(|(name, value)| matches_name(name, field_name) && !value.trim().is_empty())
    })?;
    let values: Vec<&str> =
        fields.iter().filter(|field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1).collect();
    // Some taggers store one value per line or stanza; others store the complete lyrics twice.
    let text = if values.iter().all(|value| value == first) { (*first).into() } else { values.join("\n") };
    Some(text.replace('\0', "\n"))
}

/// Returns the text of a SYLT frame. Entries are syllables if any contains a line break, and otherwise lines.
fn parse_synced_lyrics(frame: &Frame) -> Option<String> {
    let Frame::Binary(binary) = frame else { return None };
    let synced_frame =
        (frame.id_str() == "SYLT").then(|| SynchronizedTextFrame::parse(&binary.data, frame.flags()))?.ok()?;
    let is_lyrics = matches!(
        synced_frame.content_type,
        SyncTextContentType::Lyrics | SyncTextContentType::TextTranscription | SyncTextContentType::Other
    );
    let entries: Vec<&str> = synced_frame.content.iter().map(|(_, text)| text.as_str()).collect();
    let has_line_breaks = entries.iter().any(|text| text.contains(['\n', '\r']) && !text.trim().is_empty());
    Some(entries.join(if has_line_breaks { "" } else { "\n" })).filter(|text| is_lyrics && !text.trim().is_empty())
}
