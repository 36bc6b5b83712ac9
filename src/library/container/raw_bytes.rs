//! The errors and byte-level helpers that the container parsers share.

use crate::input::audio::id3_tags;

/// The reason why a file cannot be rewritten safely.
pub type ContainerError = &'static str;

pub const CORRUPT_TAG: ContainerError = "its tag is corrupt";
pub const TRUNCATED_FILE: ContainerError = "the file is corrupt or truncated";
pub const TAG_TOO_LARGE: ContainerError = "its tag would exceed the size limit of the format";

/// Removes the ID3v1 and APE tags that tag editors and ReplayGain tools append to MP3 and FLAC audio.
pub fn strip_trailing_tags(mut audio: &[u8]) -> &[u8] {
    const APE_FOOTER_BYTES: usize = 32;
    if id3_tags::Id3v1Tag::from_file_end(audio).is_some() {
        audio = &audio[..audio.len() - id3_tags::ID3V1_TAG_BYTES];
    }
    let Some(footer) = audio.last_chunk::<APE_FOOTER_BYTES>().filter(|footer| footer.starts_with(b"APETAGEX")) else {
        return audio;
    };
    let size = u32::from_le_bytes([footer[12], footer[13], footer[14], footer[15]]) as usize;
    let header_length = if footer[23] & 0x80 != 0 { APE_FOOTER_BYTES } else { 0 };
    &audio[..audio.len().saturating_sub(size.saturating_add(header_length))]
}

/// Removes and returns the first `length` bytes.
pub fn take_bytes<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], ContainerError> {
    bytes.split_off(..length).ok_or(CORRUPT_TAG)
}

pub fn read_big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
