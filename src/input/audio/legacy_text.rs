//! Reads the tags that declare no text encoding: ID3v1 and RIFF INFO. Taggers write the system code page or UTF-8.

use std::borrow::Cow;
use std::io;
use std::io::{Read, Seek};

use encoding_rs::WINDOWS_1252;

use super::format::read_bytes_at;
use crate::base::decode::{Encoding, decode_text};

/// Detection is unreliable with fewer non-ASCII bytes than this, so shorter text is read as the formats specify.
const MIN_DETECTION_BYTES: usize = 10;
const MAX_INFO_LIST_BYTES: u64 = 1 << 20;
const MAX_CHUNK_COUNT: usize = 1000;

/// Decodes the NUL-free `fields` of one tag together, because one field is too short a sample for detection.
pub fn decode_fields<const N: usize>(fields: [&[u8]; N], encoding: Option<&'static Encoding>) -> [String; N] {
    // An editor may have added a field in UTF-8 to a tag in a code page.
    let code_page_fields: Vec<&[u8]> = fields.into_iter().filter(|field| str::from_utf8(field).is_err()).collect();
    let bytes = code_page_fields.join(&b"\n\0"[..]);
    let is_short = bytes.iter().filter(|byte| !byte.is_ascii()).count() < MIN_DETECTION_BYTES;
    let encoding = encoding.filter(|encoding| encoding.is_ascii_compatible()).or(is_short.then_some(WINDOWS_1252));
    let text = decode_text(&bytes, encoding);
    let mut decoded_fields = text.split('\0').map(|field| field.trim_end_matches(['\n', '\u{fffd}']));
    fields.map(|field| str::from_utf8(field).unwrap_or_else(|_| decoded_fields.next().unwrap_or_default()).to_owned())
}

/// Maps each byte to the code point with the same value, as a reader of a Latin-1 ID3v2 frame does.
pub fn decode_latin1(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::mem::decode_latin1(bytes)
}

/// Returns the content of the RIFF INFO list of a WAV file, after its list type. Lofty drops items that are not UTF-8.
pub fn read_info_list(reader: &mut (impl Read + Seek)) -> io::Result<Vec<u8>> {
    let (mut offset, mut content) = (12, Vec::new());
    for _ in 0..MAX_CHUNK_COUNT {
        let header = read_bytes_at(reader, offset, 12)?;
        let [id, size, list_type] = header.as_chunks().0 else { break };
        let size = u64::from(u32::from_le_bytes(*size));
        if (id, list_type) == (b"LIST", b"INFO") && (4..MAX_INFO_LIST_BYTES).contains(&(size + content.len() as u64)) {
            content.extend(read_bytes_at(reader, offset + 12, size.saturating_sub(4))?);
        }
        offset += 8 + size + size % 2;
    }
    Ok(content)
}

/// Iterates over the id and text of each item in the `content` of a RIFF INFO list.
pub fn iter_info_items(mut content: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (&[ref id @ .., a, b, c, d], rest) = content.split_first_chunk::<8>()?;
        let size = u32::from_le_bytes([a, b, c, d]) as usize;
        let text = rest.get(..size)?.split(|&byte| byte == 0).next()?;
        content = rest.get(size + size % 2..).unwrap_or_default();
        Some((&id[..], text))
    })
}

#[cfg(test)]
mod tests {
    use encoding_rs::{WINDOWS_1251, WINDOWS_1254};

    use super::*;

    #[test]
    fn fields_are_decoded_together() {
        for (stored_encoding, option, expected) in [
            (WINDOWS_1251, None, ["Ночная дорога домой", "Рок"]),
            (WINDOWS_1252, None, ["Raï", ""]),
            (WINDOWS_1254, Some(WINDOWS_1254), ["Road", "Dağ Yolu"]),
            (encoding_rs::UTF_8, Some(WINDOWS_1254), ["Café", "夜"]),
        ] {
            let [first, second] = expected.map(|text| stored_encoding.encode(text).0);
            assert_eq!(decode_fields([&first, &second], option), expected);
        }
    }
}
