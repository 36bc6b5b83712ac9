//! Vorbis comments, and the FLAC metadata block that contains them.

use super::audio_container::AudioContainer;
use super::genre_fields::TagFormat;
use super::raw_bytes::{CORRUPT_TAG, ContainerError, TAG_TOO_LARGE, read_big_endian, strip_trailing_tags, take_bytes};
use crate::input::audio::id3_tags;

const COMMENT_BLOCK_TYPE: u8 = 4;
const LAST_BLOCK_FLAG: u8 = 0x80;

/// The bytes before and after the list of comments.
#[derive(Default)]
pub struct CommentEnvelope {
    vendor: Vec<u8>,
    /// The framing bit, padding or binary data.
    trailing_bytes: Vec<u8>,
}

impl CommentEnvelope {
    pub fn parse(mut bytes: &[u8]) -> Result<(Self, Vec<Vec<u8>>), ContainerError> {
        fn read_length(bytes: &mut &[u8]) -> Result<usize, ContainerError> {
            Ok(u32::from_le_bytes(take_bytes(bytes, 4)?.try_into().map_err(|_| CORRUPT_TAG)?) as usize)
        }
        fn read_string(bytes: &mut &[u8]) -> Result<Vec<u8>, ContainerError> {
            let length = read_length(bytes)?;
            Ok(take_bytes(bytes, length)?.to_vec())
        }
        let vendor = read_string(&mut bytes)?;
        let fields = (0..read_length(&mut bytes)?).map(|_| read_string(&mut bytes)).collect::<Result<_, _>>()?;
        Ok((Self { vendor, trailing_bytes: bytes.to_vec() }, fields))
    }

    pub fn serialise(&self, fields: &[&[u8]]) -> Vec<u8> {
        let encode_length = |length: usize| (length as u32).to_le_bytes();
        let mut bytes = [&encode_length(self.vendor.len())[..], &self.vendor, &encode_length(fields.len())].concat();
        for field in fields {
            bytes.extend(encode_length(field.len()));
            bytes.extend(*field);
        }
        bytes.extend(&self.trailing_bytes);
        bytes
    }
}

pub fn parse_flac_container(file: &[u8]) -> Result<AudioContainer<'_>, ContainerError> {
    let mut audio = file;
    let prefix = take_bytes(&mut audio, id3_tags::read_id3v2_length(file) + 4)?;
    if !prefix.ends_with(b"fLaC") {
        return Err(CORRUPT_TAG);
    }
    let mut blocks = Vec::new();
    let mut comments = None;
    loop {
        let header = take_bytes(&mut audio, 4)?;
        let (block_type, content) =
            (header[0] & !LAST_BLOCK_FLAG, take_bytes(&mut audio, read_big_endian(&header[1..]))?);
        if block_type != COMMENT_BLOCK_TYPE {
            blocks.push((block_type, content));
        } else if comments.replace((blocks.len(), CommentEnvelope::parse(content)?)).is_some() {
            return Err("the file has more than one Vorbis comment block");
        }
        if header[0] & LAST_BLOCK_FLAG != 0 {
            break;
        }
    }
    let (comment_index, (envelope, fields)) = comments.unwrap_or((blocks.len(), Default::default()));
    let preserved_slices = blocks.iter().map(|block| block.1).chain([prefix, audio]).collect();
    let serialise = move |fields: &[&[u8]]| {
        let comments = envelope.serialise(fields);
        let mut blocks = blocks.clone();
        if !(fields.is_empty() && envelope.vendor.is_empty()) {
            blocks.insert(comment_index, (COMMENT_BLOCK_TYPE, &comments));
        }
        let mut output = prefix.to_vec();
        for (index, &(block_type, content)) in blocks.iter().enumerate() {
            let [0, size @ ..] = (content.len() as u32).to_be_bytes() else { return Err(TAG_TOO_LARGE) };
            output.push(if index + 1 == blocks.len() { block_type | LAST_BLOCK_FLAG } else { block_type });
            output.extend(size);
            output.extend(content);
        }
        output.extend(audio);
        Ok(output)
    };
    Ok(AudioContainer::new(TagFormat::Vorbis, fields, preserved_slices, vec![strip_trailing_tags(audio)], serialise))
}
