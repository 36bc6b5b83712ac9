//! Recognises and encodes the genre field and the provenance field of each tag format.

use serde::{Deserialize, Serialize};

use super::id3;
use crate::input::audio::PROVENANCE_TAG;

pub const INFO_GENRE_ID: &[u8; 4] = b"IGNR";
pub const ATOM_HEADER_BYTES: usize = 8;

/// The encoding of a file's tag fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TagFormat {
    /// ID3v2 with this minor version.
    Id3(u8),
    Vorbis,
    Mp4,
    /// ID3 frames of this minor version, and a RIFF INFO genre.
    Wave(u8),
}

impl TagFormat {
    /// Whether `field` is a genre or the provenance tag.
    pub fn is_genre_field(self, field: &[u8]) -> bool {
        match self {
            Self::Id3(version) => id3::is_genre_frame(version, field),
            Self::Vorbis => is_genre_comment(field),
            Self::Mp4 => is_genre_atom(field),
            Self::Wave(version) => field.starts_with(INFO_GENRE_ID) || id3::is_genre_frame(version, field),
        }
    }

    /// Encodes `genres`, which must not be empty, and the optional `provenance_tag`.
    pub fn encode_genre_fields(self, genres: &[String], provenance_tag: Option<&str>) -> Vec<Vec<u8>> {
        match self {
            Self::Id3(version) => id3::encode_genre_frames(version, genres, provenance_tag),
            Self::Vorbis => encode_genre_comments(genres, provenance_tag),
            Self::Mp4 => encode_genre_atoms(genres, provenance_tag),
            Self::Wave(version) => {
                [id3::encode_genre_frames(version, genres, provenance_tag), vec![encode_info_genre(genres)]].concat()
            }
        }
    }
}

fn is_genre_comment(field: &[u8]) -> bool {
    let name = field.split(|&byte| byte == b'=').next().unwrap_or_default();
    name.eq_ignore_ascii_case(b"GENRE") || name.eq_ignore_ascii_case(PROVENANCE_TAG.as_bytes())
}

fn encode_genre_comments(genres: &[String], provenance_tag: Option<&str>) -> Vec<Vec<u8>> {
    let provenance_comment = provenance_tag.map(|value| format!("{PROVENANCE_TAG}={value}"));
    genres.iter().map(|genre| format!("GENRE={genre}")).chain(provenance_comment).map(String::into_bytes).collect()
}

fn encode_info_genre(genres: &[String]) -> Vec<u8> {
    let text = format!("{}\0", genres.join("; "));
    [INFO_GENRE_ID, &(text.len() as u32).to_le_bytes(), text.as_bytes(), &[0][..text.len() % 2]].concat()
}

fn is_genre_atom(item: &[u8]) -> bool {
    match item.get(4..ATOM_HEADER_BYTES) {
        Some(b"\xa9gen" | b"gnre") => true,
        Some(b"----") => memchr::memmem::find(item, &encode_provenance_name()).is_some(),
        _ => false,
    }
}

fn encode_genre_atoms(genres: &[String], provenance_tag: Option<&str>) -> Vec<Vec<u8>> {
    let encode_text = |text: &str| encode_atom(b"data", &[b"\0\0\0\x01\0\0\0\0", text.as_bytes()].concat());
    let mut items =
        vec![encode_atom(b"\xa9gen", &genres.iter().flat_map(|genre| encode_text(genre)).collect::<Vec<_>>())];
    let namespace_atom = encode_atom(b"mean", b"\0\0\0\0com.apple.iTunes");
    items.extend(provenance_tag.map(|provenance_tag| {
        encode_atom(b"----", &[namespace_atom, encode_provenance_name(), encode_text(provenance_tag)].concat())
    }));
    items
}

fn encode_provenance_name() -> Vec<u8> {
    encode_atom(b"name", &[&[0; 4], PROVENANCE_TAG.as_bytes()].concat())
}

pub fn encode_atom(name: &[u8; 4], content: &[u8]) -> Vec<u8> {
    [&((ATOM_HEADER_BYTES + content.len()) as u32).to_be_bytes(), name, content].concat()
}
