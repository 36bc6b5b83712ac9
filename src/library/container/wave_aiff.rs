//! WAV and AIFF files, which store an ID3 tag in a separate chunk.
//!
//! Some players read only the RIFF INFO list of a WAV file that has one, so the genre is also written there.

use super::audio_container::AudioContainer;
use super::genre_fields::{INFO_GENRE_ID, TagFormat};
use super::id3::Id3Envelope;
use super::raw_bytes::{CORRUPT_TAG, ContainerError, TAG_TOO_LARGE, TRUNCATED_FILE, take_bytes};
use crate::input::audio::AudioFormat;
use crate::input::audio::id3_tags::read_id3v2_length;

const CHUNK_HEADER_BYTES: usize = 8;

#[derive(Clone, Copy)]
struct IffChunk<'a> {
    content: &'a [u8],
    /// Includes the header and, if present, the byte that pads the chunk to an even length.
    raw_bytes: &'a [u8],
}

impl IffChunk<'_> {
    fn has_id(&self, id: &[u8; 4]) -> bool {
        self.raw_bytes.starts_with(id)
    }

    fn is_id3(&self) -> bool {
        self.raw_bytes[..4].eq_ignore_ascii_case(b"id3 ")
    }

    fn is_info_list(&self) -> bool {
        self.has_id(b"LIST") && self.content.starts_with(b"INFO")
    }
}

fn take_chunk<'a>(bytes: &mut &'a [u8], format: AudioFormat) -> Result<IffChunk<'a>, ContainerError> {
    let &[_, _, _, _, size @ ..] = bytes.first_chunk::<CHUNK_HEADER_BYTES>().ok_or(TRUNCATED_FILE)?;
    let size = if format == AudioFormat::Wave { u32::from_le_bytes(size) } else { u32::from_be_bytes(size) } as usize;
    let content = bytes[CHUNK_HEADER_BYTES..].get(..size).ok_or(TRUNCATED_FILE)?;
    Ok(IffChunk { content, raw_bytes: take_bytes(bytes, (CHUNK_HEADER_BYTES + size + size % 2).min(bytes.len()))? })
}

/// Parses the chunks after the 4-byte form type or list type of `parent`.
fn parse_child_chunks(parent: IffChunk<'_>, format: AudioFormat) -> Result<Vec<IffChunk<'_>>, ContainerError> {
    let mut remaining_bytes = parent.content.get(4..).ok_or(TRUNCATED_FILE)?;
    std::iter::from_fn(|| (!remaining_bytes.is_empty()).then(|| take_chunk(&mut remaining_bytes, format))).collect()
}

fn encode_chunk_header(id: &[u8], size: usize, format: AudioFormat) -> Result<Vec<u8>, ContainerError> {
    let size = u32::try_from(size).map_err(|_| TAG_TOO_LARGE)?;
    Ok([&id[..4], &if format == AudioFormat::Wave { size.to_le_bytes() } else { size.to_be_bytes() }].concat())
}

fn encode_chunk(id: &[u8], content: &[u8], format: AudioFormat) -> Result<Vec<u8>, ContainerError> {
    Ok([&encode_chunk_header(id, content.len(), format)?, content, &[0][..content.len() % 2]].concat())
}

fn find_unique_chunk<'a>(
    chunks: &[IffChunk<'a>],
    predicate: fn(&IffChunk<'a>) -> bool,
) -> Result<Option<usize>, ContainerError> {
    let mut indices = (0..chunks.len()).filter(|&index| predicate(&chunks[index]));
    let first = indices.next();
    if indices.next().is_some() { Err("the file has more than one ID3 chunk or RIFF INFO list") } else { Ok(first) }
}

pub fn parse_container(file: &[u8], format: AudioFormat) -> Result<AudioContainer<'_>, ContainerError> {
    let form = take_chunk(&mut { file }, format)?;
    let (chunks, trailing_bytes) =
        (parse_child_chunks(form, format)?, &file[CHUNK_HEADER_BYTES + form.content.len()..]);
    if trailing_bytes.windows(4).take(2).any(|id| id.eq_ignore_ascii_case(b"id3 ") || id == b"LIST") {
        return Err("its tag is located beyond the size declared in the file header");
    }
    let audio_payload =
        chunks.iter().find(|chunk| chunk.has_id(b"data") || chunk.has_id(b"SSND")).ok_or(TRUNCATED_FILE)?.content;
    let (id3_index, info_index) =
        (find_unique_chunk(&chunks, IffChunk::is_id3)?, find_unique_chunk(&chunks, IffChunk::is_info_list)?);

    let mut after_tag = id3_index.map_or(&[][..], |index| chunks[index].content);
    let tag_size = read_id3v2_length(after_tag);
    if id3_index.is_some() && tag_size == 0 {
        return Err(CORRUPT_TAG);
    }
    let (tag, mut fields) = Id3Envelope::parse(take_bytes(&mut after_tag, tag_size)?)?;
    let mut info_items = info_index.map_or(Ok(Vec::new()), |index| parse_child_chunks(chunks[index], format))?;
    let genre_index = info_items.iter().position(|item| item.has_id(INFO_GENRE_ID)).unwrap_or(info_items.len());
    if info_items.iter().any(|item| item.raw_bytes.len() % 2 == 1) {
        return Err(CORRUPT_TAG);
    }
    let tag_format = if format == AudioFormat::Wave {
        TagFormat::Wave(tag.get_version())
    } else {
        TagFormat::Id3(tag.get_version())
    };
    let has_default_layout = tag.has_default_layout() && after_tag.is_empty();
    fields.extend(info_items.extract_if(.., |item| item.has_id(INFO_GENRE_ID)).map(|genre| genre.raw_bytes.to_vec()));
    // FFmpeg ignores the ID3 chunk if the list has any item, so an empty list stays empty.
    let info_index = info_index.filter(|&index| chunks[index].content.len() > b"INFO".len());

    let other_chunks = chunks.iter().filter(|chunk| !chunk.is_id3() && !chunk.is_info_list());
    let preserved_slices = other_chunks
        .chain(&info_items)
        .map(|chunk| chunk.raw_bytes)
        .chain([&form.content[..4], after_tag, trailing_bytes])
        .collect();
    let serialise = move |fields: &[&[u8]]| {
        let (genres, frames): (Vec<&[u8]>, Vec<&[u8]>) =
            fields.iter().partition(|field| field.starts_with(INFO_GENRE_ID));
        let mut items: Vec<&[u8]> = info_items.iter().map(|item| item.raw_bytes).collect();
        items.splice(genre_index..genre_index, genres);
        let info_list = encode_chunk(b"LIST", &[b"INFO", &items.concat()[..]].concat(), format)?;
        let default_id = if format == AudioFormat::Wave { b"id3 " } else { b"ID3 " };
        let id = id3_index.map_or(&default_id[..], |index| chunks[index].raw_bytes);
        let id3_chunk = if has_default_layout && frames.is_empty() {
            Vec::new()
        } else {
            encode_chunk(id, &[&tag.serialise(&frames)?, after_tag].concat(), format)?
        };

        let mut parts: Vec<&[u8]> = chunks.iter().map(|chunk| chunk.raw_bytes).collect();
        if let Some(index) = info_index {
            parts[index] = &info_list;
        }
        match id3_index {
            Some(index) => parts[index] = &id3_chunk,
            // If the last chunk lacks its padding byte, insert the ID3 chunk before it.
            None => parts.insert(parts.len() - parts.last().map_or(0, |last| last.len() % 2), &id3_chunk),
        }
        let header = encode_chunk_header(file, 4 + parts.iter().map(|part| part.len()).sum::<usize>(), format)?;
        Ok([&[&header, &form.content[..4]], &parts[..], &[trailing_bytes]].concat().concat())
    };
    let mut container = AudioContainer::new(tag_format, fields, preserved_slices, vec![audio_payload], serialise);
    container.has_default_layout = has_default_layout;
    Ok(container)
}
