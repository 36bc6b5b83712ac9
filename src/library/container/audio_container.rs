//! An audio file, split into the fields of its primary tag and the bytes that must not change.

use serde::{Deserialize, Serialize};

use super::genre_fields::{INFO_GENRE_ID, TagFormat};
use super::id3;
use super::raw_bytes::ContainerError;

type SerialiseFn<'a> = Box<dyn Fn(&[&[u8]]) -> Result<Vec<u8>, ContainerError> + 'a>;

pub struct AudioContainer<'a> {
    pub tag_format: TagFormat,
    fields: Vec<Vec<u8>>,
    /// The audio data and all other bytes outside `fields` that must not change.
    pub(super) preserved_slices: Vec<&'a [u8]>,
    /// The encoded audio only, which tag editors do not change.
    audio_payload: Vec<&'a [u8]>,
    /// Whether the tag has the header and padding of a new ID3v2 tag. Such a tag is omitted when it has no fields.
    pub(super) has_default_layout: bool,
    /// Serialises the complete file with the given fields.
    serialise: SerialiseFn<'a>,
}

/// Identifies the fields that a write appended to the primary tag. Journals store this value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AppendedFields {
    #[serde(rename = "count")]
    field_count: usize,
    /// The CRC-32 of all fields except the genre, including the appended ones.
    checksum: u32,
}

impl<'a> AudioContainer<'a> {
    pub(super) fn new(
        tag_format: TagFormat,
        fields: Vec<Vec<u8>>,
        preserved_slices: Vec<&'a [u8]>,
        audio_payload: Vec<&'a [u8]>,
        serialise: impl Fn(&[&[u8]]) -> Result<Vec<u8>, ContainerError> + 'a,
    ) -> Self {
        let serialise = Box::new(serialise);
        Self { tag_format, fields, preserved_slices, audio_payload, has_default_layout: false, serialise }
    }

    /// Formats the length and CRC-32 of `audio_payload`. Journals and the decision store contain this value.
    pub fn compute_audio_fingerprint(&self) -> String {
        let length: usize = self.audio_payload.iter().map(|part| part.len()).sum();
        format!("{length}-{:08x}", compute_slices_checksum(&self.audio_payload))
    }

    pub fn get_genre_fields(&self) -> Vec<Vec<u8>> {
        self.fields.iter().filter(|field| self.tag_format.is_genre_field(field)).cloned().collect()
    }

    pub(super) fn get_other_fields(&self) -> Vec<&[u8]> {
        self.fields.iter().map(Vec::as_slice).filter(|field| !self.tag_format.is_genre_field(field)).collect()
    }

    /// Whether the primary tag has any text. If it has none, players display a secondary tag.
    pub(super) fn has_text_fields(&self) -> bool {
        self.fields.iter().any(|field| match self.tag_format {
            TagFormat::Id3(version) | TagFormat::Wave(version) => {
                !field.starts_with(INFO_GENRE_ID) && id3::has_text(version, field)
            }
            TagFormat::Vorbis => field.splitn(2, |&byte| byte == b'=').nth(1).is_some_and(|value| !value.is_empty()),
            TagFormat::Mp4 => true,
        })
    }

    pub(super) fn append_fields(&mut self, fields: Vec<Vec<u8>>) -> AppendedFields {
        let field_count = fields.len();
        self.fields.extend(fields);
        AppendedFields { field_count, checksum: compute_slices_checksum(&self.get_other_fields()) }
    }

    /// Reverses [`Self::append_fields`], unless a field has been edited since: a partial tag would hide the rest.
    pub(super) fn remove_appended_fields(&mut self, appended: AppendedFields) {
        if compute_slices_checksum(&self.get_other_fields()) == appended.checksum {
            self.remove_last_fields(appended.field_count);
        }
    }

    /// Removes the last `field_count` fields other than the genre.
    pub(super) fn remove_last_fields(&mut self, field_count: usize) {
        for _ in 0..field_count {
            let Some(index) = self.fields.iter().rposition(|field| !self.tag_format.is_genre_field(field)) else {
                break;
            };
            self.fields.remove(index);
        }
    }

    /// Serialises the file with `genre_fields` instead of its genre and provenance tag.
    pub fn serialise_with_genre_fields(&self, genre_fields: &[Vec<u8>]) -> Result<Vec<u8>, ContainerError> {
        let mut fields = self.get_other_fields();
        let genre_index =
            self.fields.iter().position(|field| self.tag_format.is_genre_field(field)).unwrap_or(fields.len());
        fields.splice(genre_index..genre_index, genre_fields.iter().map(Vec::as_slice));
        (self.serialise)(&fields)
    }
}

fn compute_slices_checksum(slices: &[&[u8]]) -> u32 {
    let mut checksum = crc32fast::Hasher::new();
    slices.iter().for_each(|slice| checksum.update(slice));
    checksum.finalize()
}
