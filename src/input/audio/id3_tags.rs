//! Parses ID3v2 tag headers, ID3v1 tags and numeric ID3 genres.

use lofty::id3::v1::GENRES;

pub const ID3V1_TAG_BYTES: usize = 128;
pub const ID3V2_HEADER_BYTES: usize = 10;
pub const ID3V2_FOOTER_FLAG: u8 = 0x10;
/// The length of the shortest ID3v1 text field, which is the comment of ID3v1.1.
const MIN_FIELD_BYTES: usize = 28;

pub struct Id3v1Tag<'a> {
    /// Title, artist, album, year and comment, in an unspecified encoding.
    pub fields: [&'a [u8]; 5],
    pub track: Option<u8>,
    pub genre_index: u8,
}

impl<'a> Id3v1Tag<'a> {
    pub fn from_file_end(file: &'a [u8]) -> Option<Self> {
        let tag = file.last_chunk::<ID3V1_TAG_BYTES>().filter(|tag| tag.starts_with(b"TAG"))?;
        // The `APETAGEX` signature of an APE tag can overlap the offset of `TAG`.
        if file[..file.len() - ID3V1_TAG_BYTES].ends_with(b"APE") && tag.starts_with(b"TAGEX") {
            return None;
        }
        let fields = [3..33, 33..63, 63..93, 93..97, 97..127]
            .map(|range| tag[range].split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end())
            .map(trim_partial_character);
        Some(Self { fields, track: (tag[125] == 0 && tag[126] != 0).then_some(tag[126]), genre_index: tag[127] })
    }

    pub fn get_genre(&self) -> Option<&'static str> {
        GENRES.get(usize::from(self.genre_index)).copied()
    }
}

/// Removes the incomplete last character of UTF-8 text that was truncated to the field length.
fn trim_partial_character(field: &[u8]) -> &[u8] {
    match str::from_utf8(field) {
        Err(error)
            if error.error_len().is_none()
                && field.len() >= MIN_FIELD_BYTES
                && !field[..error.valid_up_to()].is_ascii() =>
        {
            &field[..error.valid_up_to()]
        }
        _ => field,
    }
}

/// Replaces the leading ID3v1 genre numbers of `value` with their names: `(17)(2)Folk` is Rock, Country and Folk.
pub fn expand_genre_numbers(mut value: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let split_number = || {
            let (number, rest) = value.strip_prefix('(')?.split_once(')')?;
            Some((*GENRES.get(number.parse::<usize>().ok()?)?, rest.trim_start()))
        };
        let (genre, rest) = split_number().unwrap_or((value, ""));
        value = rest;
        (!genre.is_empty()).then_some(genre)
    })
}

/// Returns the length of the ID3v2 tag at the start of `file`, including header and footer, or 0 if there is no tag.
pub fn read_id3v2_length(file: &[u8]) -> usize {
    match file.first_chunk::<ID3V2_HEADER_BYTES>() {
        Some([b'I', b'D', b'3', version, _, flags, size @ ..]) => {
            ID3V2_HEADER_BYTES
                + decode_syncsafe(size)
                + if *version == 4 && flags & ID3V2_FOOTER_FLAG != 0 { ID3V2_HEADER_BYTES } else { 0 }
        }
        _ => 0,
    }
}

pub fn decode_syncsafe(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 7 | usize::from(byte & 0x7f))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn genre_numbers_are_expanded() {
        for (value, expected) in [
            ("(17)", &["Rock"][..]),
            ("(17)(2) Folk", &["Rock", "Country", "Folk"]),
            ("(255)", &["(255)"]),
            ("(Live) Rock", &["(Live) Rock"]),
            ("", &[]),
        ] {
            assert_eq!(expand_genre_numbers(value).collect::<Vec<_>>(), expected);
        }
    }
}
