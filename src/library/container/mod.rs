//! Splits an audio file into the raw bytes of its tag fields and the raw bytes of everything else.
//!
//! Lofty reads the tags, but saving through it re-encodes every field: it converts ID3v2.2 to 2.4, and drops ID3v2.3
//! sort names, empty comments, repeated frames and anything it cannot parse. Splicing the raw bytes is lossless.

mod audio_container;
mod field_names;
mod genre_fields;
mod id3;
mod mp3;
mod mp4;
mod ogg;
mod raw_bytes;
mod secondary_tags;
mod vorbis_comments;
mod wave_aiff;

use crate::input::audio::AudioFormat;
pub use audio_container::{AppendedFields, AudioContainer};
pub use genre_fields::TagFormat;
pub use raw_bytes::ContainerError;
pub use secondary_tags::{copy_secondary_fields, remove_copied_fields};

pub fn parse_container(file: &[u8], format: AudioFormat) -> Result<AudioContainer<'_>, ContainerError> {
    match format {
        AudioFormat::Mp3 => mp3::parse_container(file),
        AudioFormat::Flac => vorbis_comments::parse_flac_container(file),
        AudioFormat::Mp4 => mp4::parse_container(file),
        AudioFormat::Vorbis | AudioFormat::Opus => ogg::parse_container(file),
        AudioFormat::Wave | AudioFormat::Aiff => wave_aiff::parse_container(file, format),
    }
}

/// Whether `copy` equals `original` except for the genre and the provenance tag.
pub fn is_preserved_in(original: &AudioContainer, copy: &[u8], format: AudioFormat) -> bool {
    let is_tag_removed = original.get_other_fields().is_empty() && original.preserved_slices == [copy];
    is_tag_removed
        || parse_container(copy, format).is_ok_and(|copy| {
            original.tag_format == copy.tag_format
                && original.get_other_fields() == copy.get_other_fields()
                && original.preserved_slices == copy.preserved_slices
        })
}
