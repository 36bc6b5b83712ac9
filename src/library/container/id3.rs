//! The frames of an ID3v2.2, 2.3 or 2.4 tag.

use super::raw_bytes::{CORRUPT_TAG, ContainerError, TAG_TOO_LARGE, read_big_endian, take_bytes};
use crate::input::audio::PROVENANCE_TAG;
use crate::input::audio::id3_tags::{ID3V2_FOOTER_FLAG, ID3V2_HEADER_BYTES, decode_syncsafe};

const UNSYNCHRONISATION_FLAG: u8 = 0x80;
const EXTENDED_HEADER_FLAG: u8 = 0x40;
/// The version, revision and flags of a new tag. More players read 2.3 than 2.4.
const DEFAULT_HEADER: [u8; 3] = [3, 0, 0];

/// The header and padding around the frames of an ID3v2 tag.
pub struct Id3Envelope {
    header: [u8; 3],
    padding: Vec<u8>,
}

impl Id3Envelope {
    /// Parses a complete tag into its envelope and frames. Empty input yields a tag with `DEFAULT_HEADER`.
    pub fn parse(tag: &[u8]) -> Result<(Self, Vec<Vec<u8>>), ContainerError> {
        let Some(&[_, _, _, version, revision, mut flags, ref size @ ..]) = tag.first_chunk::<ID3V2_HEADER_BYTES>()
        else {
            return Ok((Self { header: DEFAULT_HEADER, padding: Vec::new() }, Vec::new()));
        };
        if !(2..=4).contains(&version) || (version == 2 && flags & EXTENDED_HEADER_FLAG != 0) {
            return Err("its ID3 version is not 2.3, 2.4 or uncompressed 2.2");
        }
        let mut body = tag[ID3V2_HEADER_BYTES..ID3V2_HEADER_BYTES + decode_syncsafe(size)].to_vec();
        if version < 4 && flags & UNSYNCHRONISATION_FLAG != 0 {
            let mut previous_byte = 0;
            body.retain(|&byte| (std::mem::replace(&mut previous_byte, byte), byte) != (0xff, 0));
            flags &= !UNSYNCHRONISATION_FLAG;
        }
        let mut body = &body[..];
        // The extended header stores the checksum and padding size of the old frames, so it is dropped.
        if flags & EXTENDED_HEADER_FLAG != 0 {
            let size = body.get(..4).ok_or(CORRUPT_TAG)?;
            take_bytes(&mut body, if version == 4 { decode_syncsafe(size) } else { read_big_endian(size) + 4 })?;
            flags &= !EXTENDED_HEADER_FLAG;
        }
        let mut fields = Vec::new();
        while body.first().is_some_and(|&byte| byte != 0) {
            let (id_length, header_length) = get_frame_layout(version);
            let (id, size) = body.get(..2 * id_length).ok_or(CORRUPT_TAG)?.split_at(id_length);
            if !id.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | 0)) {
                return Err(CORRUPT_TAG);
            }
            let size = if version == 4 { decode_syncsafe(size) } else { read_big_endian(size) };
            fields.push(take_bytes(&mut body, header_length + size)?.to_vec());
        }
        // Some writers use non-syncsafe frame sizes in version 2.4. Non-zero padding then means that parsing stopped
        // inside a frame.
        if version == 4 && body.iter().any(|&byte| byte != 0) {
            return Err(CORRUPT_TAG);
        }

        Ok((Self { header: [version, revision, flags], padding: body.to_vec() }, fields))
    }

    pub fn get_version(&self) -> u8 {
        self.header[0]
    }

    /// Whether the tag has `DEFAULT_HEADER` and no padding, like the tags that this module creates.
    pub fn has_default_layout(&self) -> bool {
        self.header == DEFAULT_HEADER && self.padding.is_empty()
    }

    pub fn serialise(&self, frames: &[&[u8]]) -> Result<Vec<u8>, ContainerError> {
        let [version, _, flags] = self.header;
        let frames = frames.concat();
        let size = Some(frames.len() + self.padding.len()).filter(|size| size >> 28 == 0).ok_or(TAG_TOO_LARGE)?;
        let header = [&self.header[..], &to_syncsafe(size)].concat();
        let footer =
            if version == 4 && flags & ID3V2_FOOTER_FLAG != 0 { [b"3DI", &header[..]].concat() } else { Vec::new() };
        Ok([b"ID3", &header[..], &frames, &self.padding, &footer].concat())
    }
}

pub fn is_genre_frame(version: u8, frame: &[u8]) -> bool {
    let (id_length, header_length) = get_frame_layout(version);
    let (genre_id, custom_text_id) = get_frame_ids(version);
    // Without the encoding byte, byte order mark and zero bytes, the description is ASCII in every encoding.
    let is_provenance_tag = || {
        let has_length_indicator = version == 4 && frame.get(9).is_some_and(|flags| flags & 1 != 0);
        let text = frame.iter().skip(header_length + 1 + if has_length_indicator { 4 } else { 0 });
        text.filter(|byte| !matches!(byte, 0 | 0xfe | 0xff)).take(PROVENANCE_TAG.len()).eq(PROVENANCE_TAG.as_bytes())
    };
    frame
        .get(..id_length)
        .is_some_and(|id| id == genre_id.as_bytes() || (id == custom_text_id.as_bytes() && is_provenance_tag()))
}

/// Whether `frame` is a text, comment or lyrics frame that is not empty.
pub fn has_text(version: u8, frame: &[u8]) -> bool {
    let text_offset = match frame {
        [b'T', ..] => 1,
        [b'C', b'O', b'M', b'M', ..] | [b'U', b'S', b'L', b'T', ..] => 4,
        [b'C', b'O', b'M', ..] | [b'U', b'L', b'T', ..] if version == 2 => 4,
        _ => return false,
    };
    frame.iter().skip(get_frame_layout(version).1 + text_offset).any(|byte| !matches!(byte, 0 | 0xfe | 0xff))
}

pub fn encode_genre_frames(version: u8, genres: &[String], provenance_tag: Option<&str>) -> Vec<Vec<u8>> {
    let (genre_id, custom_text_id) = get_frame_ids(version);
    let genres = genres.join(if version == 4 { "\0" } else { "/" });
    let mut frames = vec![encode_frame(version, genre_id, &encode_text(version, &genres))];
    frames.extend(provenance_tag.map(|provenance_tag| {
        encode_frame(version, custom_text_id, &encode_text(version, &format!("{PROVENANCE_TAG}\0{provenance_tag}")))
    }));
    frames
}

/// Encodes NUL-separated `strings` after an encoding byte. Only version 2.4 supports UTF-8.
pub fn encode_text(version: u8, strings: &str) -> Vec<u8> {
    if version == 4 || strings.is_ascii() {
        return [&[if version == 4 { 3 } else { 0 }], strings.as_bytes()].concat();
    }
    let text_with_boms = format!("\u{feff}{}", strings.replace('\0', "\0\u{feff}"));
    [1].into_iter().chain(text_with_boms.encode_utf16().flat_map(u16::to_le_bytes)).collect()
}

pub fn encode_frame(version: u8, id: &str, content: &[u8]) -> Vec<u8> {
    let size = if version == 4 { to_syncsafe(content.len()) } else { (content.len() as u32).to_be_bytes() };
    let (size, flags): (&[u8], &[u8]) = if version == 2 { (&size[1..], &[]) } else { (&size, &[0, 0]) };
    [id.as_bytes(), size, flags, content].concat()
}

/// Returns the ids of the genre frame and the user-defined text frame.
pub fn get_frame_ids(version: u8) -> (&'static str, &'static str) {
    if version == 2 { ("TCO", "TXX") } else { ("TCON", "TXXX") }
}

/// Returns the length in bytes of a frame's id (equal to that of its size field) and of its header.
fn get_frame_layout(version: u8) -> (usize, usize) {
    if version == 2 { (3, 6) } else { (4, 10) }
}

fn to_syncsafe(number: usize) -> [u8; 4] {
    [21, 14, 7, 0].map(|shift| (number >> shift) as u8 & 0x7f)
}
