//! Ogg Vorbis and Opus files: the comment packet and its pages (RFC 3533).

use std::ops::Range;

use super::audio_container::AudioContainer;
use super::genre_fields::TagFormat;
use super::raw_bytes::{ContainerError, take_bytes};
use super::vorbis_comments::CommentEnvelope;

const CORRUPT_PAGES: ContainerError = "its Ogg pages are corrupt or contain multiplexed streams";

const FLAGS_OFFSET: usize = 5;
const GRANULE_POSITION_RANGE: Range<usize> = 6..14;
const SERIAL_RANGE: Range<usize> = 14..18;
const SEQUENCE_RANGE: Range<usize> = 18..22;
const CHECKSUM_RANGE: Range<usize> = 22..26;
const SEGMENT_COUNT_OFFSET: usize = 26;
const PAGE_HEADER_BYTES: usize = 27;
const CONTINUATION_FLAG: u8 = 1;
/// A segment shorter than this ends its packet.
const MAX_SEGMENT_BYTES: usize = 255;

/// Removes and returns the next page, if it is complete and its checksum is valid.
fn take_page<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let segment_count = usize::from(*bytes.get(SEGMENT_COUNT_OFFSET).filter(|_| bytes.starts_with(b"OggS"))?);
    let content_length: usize = bytes
        .get(PAGE_HEADER_BYTES..PAGE_HEADER_BYTES + segment_count)?
        .iter()
        .map(|&length| usize::from(length))
        .sum();
    let page = bytes
        .get(..PAGE_HEADER_BYTES + segment_count + content_length)
        .filter(|page| page[CHECKSUM_RANGE] == compute_page_checksum(page))?;
    bytes.split_off(..page.len())
}

fn compute_page_checksum(page: &[u8]) -> [u8; 4] {
    ogg_pager::crc32(&[&page[..CHECKSUM_RANGE.start], &[0; 4], &page[CHECKSUM_RANGE.end..]].concat()).to_le_bytes()
}

pub fn parse_container(file: &[u8]) -> Result<AudioContainer<'_>, ContainerError> {
    let mut remaining_bytes = file;
    let first_page = take_page(&mut remaining_bytes).ok_or(CORRUPT_PAGES)?;
    let is_opus = first_page.get(PAGE_HEADER_BYTES + 1..).is_some_and(|packet| packet.starts_with(b"OpusHead"));
    // Vorbis has a setup packet after the comment packet. In both formats the audio starts on a new page.
    let (signature, expected_packet_count): (&[u8], _) = if is_opus { (b"OpusTags", 1) } else { (b"\x03vorbis", 2) };
    let (mut packets, mut packet, mut preserved_slices) = (Vec::new(), Vec::new(), vec![first_page]);
    while packets.len() < expected_packet_count {
        let page = take_page(&mut remaining_bytes)
            .filter(|page| page[SERIAL_RANGE] == first_page[SERIAL_RANGE])
            .ok_or(CORRUPT_PAGES)?;
        let (lengths, mut content) = page[PAGE_HEADER_BYTES..].split_at(page[SEGMENT_COUNT_OFFSET].into());
        for &length in lengths {
            let segment = take_bytes(&mut content, length.into())?;
            packet.extend(segment);
            preserved_slices.extend((!packets.is_empty()).then_some(segment));
            if segment.len() < MAX_SEGMENT_BYTES {
                packets.push(std::mem::take(&mut packet));
            }
        }
    }
    if packets.len() > expected_packet_count || !packet.is_empty() {
        return Err("its audio starts on the same Ogg page as its tags");
    }
    let (envelope, fields) = CommentEnvelope::parse(packets[0].strip_prefix(signature).ok_or(CORRUPT_PAGES)?)?;
    let audio_pages: Vec<_> = std::iter::from_fn(|| take_page(&mut remaining_bytes)).collect();
    if memchr::memmem::find(remaining_bytes, b"OggS").is_some() {
        return Err(CORRUPT_PAGES);
    }
    preserved_slices.extend(
        audio_pages
            .iter()
            .flat_map(|page| [&page[..SEQUENCE_RANGE.start], &page[CHECKSUM_RANGE.end..]])
            .chain([remaining_bytes]),
    );
    let audio_payload =
        audio_pages.iter().map(|page| &page[PAGE_HEADER_BYTES + usize::from(page[SEGMENT_COUNT_OFFSET])..]).collect();
    let serialise = move |fields: &[&[u8]]| {
        let comments = [signature, &envelope.serialise(fields)].concat();
        let header_pages = paginate_packets(
            first_page,
            &[&comments[..]].into_iter().chain(packets[1..].iter().map(Vec::as_slice)).collect::<Vec<_>>(),
        );
        let (mut output, mut sequence) = (first_page.to_vec(), 0_u32);
        for page in header_pages.iter().map(Vec::as_slice).chain(audio_pages.iter().copied()) {
            let start = output.len();
            output.extend(page);
            // A chained stream has another serial number, and its own sequence.
            if page[SERIAL_RANGE] == first_page[SERIAL_RANGE] {
                sequence += 1;
                let page = &mut output[start..];
                page[SEQUENCE_RANGE].copy_from_slice(&sequence.to_le_bytes());
                let page_checksum = compute_page_checksum(page);
                page[CHECKSUM_RANGE].copy_from_slice(&page_checksum);
            }
        }
        output.extend(remaining_bytes);
        Ok(output)
    };
    Ok(AudioContainer::new(TagFormat::Vorbis, fields, preserved_slices, audio_payload, serialise))
}

/// Builds pages for the header `packets` in the stream of `first_page`. The caller sets sequence numbers and checksums.
fn paginate_packets(first_page: &[u8], packets: &[&[u8]]) -> Vec<Vec<u8>> {
    let mut segments: Vec<&[u8]> = Vec::new();
    for packet in packets {
        let (full_segments, remainder) = packet.as_chunks::<MAX_SEGMENT_BYTES>();
        segments.extend(full_segments.iter().map(|segment| segment.as_slice()).chain([remainder]));
    }
    let mut is_continuation = false;
    let pages = segments.chunks(MAX_SEGMENT_BYTES).map(|segments| {
        let mut page = first_page[..PAGE_HEADER_BYTES].to_vec();
        page[FLAGS_OFFSET] = if is_continuation { CONTINUATION_FLAG } else { 0 };
        // A page on which no packet ends has granule position -1.
        page[GRANULE_POSITION_RANGE].fill(if segments.iter().all(|segment| segment.len() == MAX_SEGMENT_BYTES) {
            0xff
        } else {
            0
        });
        page[SEGMENT_COUNT_OFFSET] = segments.len() as u8;
        page.extend(segments.iter().map(|segment| segment.len() as u8));
        page.extend(segments.concat());
        is_continuation = segments.last().is_some_and(|segment| segment.len() == MAX_SEGMENT_BYTES);
        page
    });
    pages.collect()
}
