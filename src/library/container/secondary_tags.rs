//! Copies the fields of a file's secondary tags (APE, ID3v1, RIFF INFO, or ID3v2 in FLAC) into its primary tag.
//!
//! Players display only the first tag that has any field, so a genre in an empty primary tag would hide the others.

use std::io::Cursor;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::AudioFile;
use lofty::flac::FlacFile;
use lofty::id3::v2::Frame;
use lofty::mpeg::MpegFile;

use super::audio_container::{AppendedFields, AudioContainer};
use super::genre_fields::TagFormat;
use super::{field_names, id3};
use crate::input::audio::id3_tags::Id3v1Tag;
use crate::input::audio::{AudioFormat, PROVENANCE_TAG, legacy_text};

const ID3V1_FIELD_NAMES: [&str; 5] = ["TITLE", "ARTIST", "ALBUM", "DATE", "COMMENT"];

/// A common name and NUL-separated values. The values are in an unknown code page if they are not valid UTF-8.
type TagField = (String, Vec<u8>);

/// Copies the fields that players display from the secondary tags of `file`, if its primary tag has no text.
pub fn copy_secondary_fields(container: &mut AudioContainer, file: &[u8], format: AudioFormat) -> AppendedFields {
    let fields = if container.has_text_fields() { Vec::new() } else { read_secondary_fields(file, format) };
    let encoded_fields = fields.iter().flat_map(|(name, value)| match container.tag_format {
        TagFormat::Id3(version) | TagFormat::Wave(version) => vec![encode_frame(version, name, value, is_utf8(value))],
        TagFormat::Vorbis => encode_comments(name, value),
        TagFormat::Mp4 => Vec::new(),
    });
    let encoded_fields = encoded_fields.collect();
    container.append_fields(encoded_fields)
}

/// Reverses [`copy_secondary_fields`]. `copies` is `None` for a journal from before version 0.3.0.
pub fn remove_copied_fields(
    container: &mut AudioContainer,
    file: &[u8],
    format: AudioFormat,
    copies: Option<AppendedFields>,
) {
    match copies {
        Some(copies) => container.remove_appended_fields(copies),
        None if container.has_default_layout => {
            let (candidates, frames) = (encode_old_journal_copies(file, format), container.get_other_fields());
            if frames.iter().all(|frame| candidates.iter().any(|candidate| candidate == frame)) {
                container.remove_last_fields(frames.len());
            }
        }
        None => {}
    }
}

/// Returns every frame that version 0.1.0, which kept the bytes, or 0.2.0, which decoded them, may have copied.
fn encode_old_journal_copies(file: &[u8], format: AudioFormat) -> Vec<Vec<u8>> {
    let mut fields = read_secondary_fields(file, format);
    if let Some(tag) = Id3v1Tag::from_file_end(file) {
        let decoded_values = legacy_text::decode_fields(tag.fields, None).map(String::into_bytes);
        fields.extend(ID3V1_FIELD_NAMES.map(String::from).into_iter().zip(decoded_values));
    }
    fields
        .iter()
        .flat_map(|(name, value)| [false, is_utf8(value)].map(|is_utf8| encode_frame(3, name, value, is_utf8)))
        .collect()
}

/// Returns the first non-empty field with each name, except the genre.
fn read_secondary_fields(file: &[u8], format: AudioFormat) -> Vec<TagField> {
    let options = ParseOptions::new().read_properties(false).read_cover_art(false).parsing_mode(ParsingMode::Relaxed);
    let mut reader = Cursor::new(file);
    let mut fields: Vec<TagField> = Vec::new();
    match format {
        AudioFormat::Mp3 => {
            let mpeg_file = MpegFile::read_from(&mut reader, options).ok();
            let items = mpeg_file.iter().filter_map(MpegFile::ape).flatten();
            fields.extend(
                items.filter_map(|item| Some((field_names::convert_ape_key(item.key()), item.value().text()?.into()))),
            );
        }
        AudioFormat::Flac => {
            let flac_file = FlacFile::read_from(&mut reader, options).ok();
            fields.extend(flac_file.iter().filter_map(FlacFile::id3v2).flatten().flat_map(convert_frame));
        }
        AudioFormat::Wave => {
            let info_list = legacy_text::read_info_list(&mut reader).unwrap_or_default();
            let items = legacy_text::iter_info_items(&info_list);
            fields.extend(
                items.map(|(id, text)| (field_names::convert_info_id(&legacy_text::decode_latin1(id)), text.into())),
            );
        }
        _ => {}
    }
    if let Some(tag) = Id3v1Tag::from_file_end(file).filter(|_| matches!(format, AudioFormat::Mp3 | AudioFormat::Flac))
    {
        fields.extend(ID3V1_FIELD_NAMES.map(String::from).into_iter().zip(tag.fields.map(Vec::from)));
        fields.extend(tag.track.map(|track| ("TRACKNUMBER".into(), track.to_string().into())));
    }
    let mut names = foldhash::HashSet::from_iter(["", "GENRE", PROVENANCE_TAG].map(String::from));
    fields.retain(|(name, value)| !value.is_empty() && names.insert(name.clone()));
    fields
}

fn convert_frame(frame: &Frame) -> Vec<TagField> {
    let name = field_names::convert_frame_id(frame.id_str());
    let qualify_name = |description: &str| match description {
        "" => name.clone(),
        _ => format!("{name}:{}", description.to_ascii_uppercase()),
    };
    let (name, value) = match frame {
        Frame::Text(frame) => (name, frame.value.to_string()),
        Frame::Url(frame) => (name, frame.url().into()),
        Frame::Timestamp(frame) => (name, frame.timestamp.to_string()),
        Frame::Comment(frame) => (qualify_name(&frame.description), frame.content.to_string()),
        Frame::UnsynchronizedText(frame) => (qualify_name(&frame.description), frame.content.to_string()),
        Frame::UserUrl(frame) => (qualify_name(&frame.description), frame.content.to_string()),
        Frame::UserText(frame) => {
            (field_names::convert_user_text_description(&frame.description), frame.content.to_string())
        }
        Frame::UniqueFileIdentifier(frame) if frame.owner == "http://musicbrainz.org" => {
            return vec![("MUSICBRAINZ_TRACKID".into(), frame.identifier.to_vec())];
        }
        Frame::KeyValue(frame) => {
            let prefix = if name == "TMCL" { "PERFORMER:" } else { "" };
            let pairs = frame.key_value_pairs.iter();
            return pairs
                .map(|(role, person)| (format!("{prefix}{role}").to_ascii_uppercase(), person.as_bytes().into()))
                .collect();
        }
        _ => return Vec::new(),
    };
    vec![(name, value.into_bytes())]
}

fn is_utf8(value: &[u8]) -> bool {
    str::from_utf8(value).is_ok()
}

/// Unless `is_utf8`, keeps the bytes of `value` and labels them Latin-1, so that a player's code page setting applies.
fn encode_frame(version: u8, name: &str, value: &[u8], is_utf8: bool) -> Vec<u8> {
    let id = field_names::find_frame_id(name, version);
    let has_language = matches!(name, "COMMENT" | "LYRICS");
    let description =
        if has_language { Some("") } else { id.is_none().then(|| field_names::get_user_text_description(name)) };
    let strings =
        description.map_or_else(|| value.to_vec(), |description| [description.as_bytes(), &[0], value].concat());
    let mut content = if is_utf8 {
        id3::encode_text(version, &String::from_utf8_lossy(&strings))
    } else {
        [&[0], &strings[..]].concat()
    };
    if has_language {
        // `XXX` is the code for an unknown language.
        content.splice(1..1, *b"XXX");
    }
    id3::encode_frame(version, id.unwrap_or(id3::get_frame_ids(version).1), &content)
}

fn encode_comments(name: &str, value: &[u8]) -> Vec<Vec<u8>> {
    let name = name.replace(|character| !matches!(character, ' '..='<' | '>'..='}'), "_");
    let text = str::from_utf8(value).map_or_else(|_| legacy_text::decode_latin1(value), Into::into);
    text.split('\0').map(|value| format!("{name}={value}").into_bytes()).collect()
}
