//! MP3 files, which start with an ID3v2 tag. Trailing ID3v1 and APE tags are not modified.

use super::audio_container::AudioContainer;
use super::genre_fields::TagFormat;
use super::id3::Id3Envelope;
use super::raw_bytes::{ContainerError, strip_trailing_tags, take_bytes};
use crate::input::audio::format;
use crate::input::audio::id3_tags::read_id3v2_length;

pub fn parse_container(file: &[u8]) -> Result<AudioContainer<'_>, ContainerError> {
    let mut audio = file;
    let (tag, fields) = Id3Envelope::parse(take_bytes(&mut audio, read_id3v2_length(file))?)?;
    let prefix = &audio[..audio.len().min(4096)];
    let prefix = &prefix[..memchr::memchr(0xff, prefix).unwrap_or(prefix.len())];
    if memchr::memmem::find(prefix, b"ID3").is_some() {
        return Err("the file has a second or misplaced ID3 tag");
    }
    let audio_payload = &audio[audio.iter().take_while(|&&byte| byte == 0).count()..];
    // Bytes before the first frame may be another container's header, which a prepended tag would make unreadable.
    if audio.len() == file.len() && !format::starts_with_mpeg_frames(audio_payload) {
        return Err("the file does not start with MP3 frames");
    }
    let (tag_format, has_default_layout) = (TagFormat::Id3(tag.get_version()), tag.has_default_layout());
    let serialise = move |fields: &[&[u8]]| {
        Ok(if has_default_layout && fields.is_empty() {
            audio.to_vec()
        } else {
            [&tag.serialise(fields)?, audio].concat()
        })
    };
    let mut container =
        AudioContainer::new(tag_format, fields, vec![audio], vec![strip_trailing_tags(audio_payload)], serialise);
    container.has_default_layout = has_default_layout;
    Ok(container)
}
