//! Detects the format of an audio file from its content. The file extension is ignored.

use std::io;
use std::io::{Read, Seek, SeekFrom};

use super::id3_tags;

/// Covers three MP3 frames of the maximum length, which is enough for most files.
const INITIAL_PROBE_BYTES: u64 = 6 << 10;
/// The limit on padding or invalid data before the first MP3 frame.
const MAX_PROBE_BYTES: u64 = 1 << 20;

/// The offset, signature and name of each unsupported format.
const UNSUPPORTED_SIGNATURES: [(usize, &[u8], &str); 17] = [
    (28, b"\x7fFLAC", "FLAC inside Ogg"),
    (28, b"\x80theora", "Ogg Theora video"),
    (28, b"Speex", "Ogg Speex"),
    (0, b"OggS", "an Ogg stream with an unknown codec"),
    (0, b"\x30\x26\xb2\x75", "Windows Media"),
    (0, b"\x1a\x45\xdf\xa3", "Matroska or WebM"),
    (8, b"AVI ", "AVI video"),
    (0, b"RF64", "RF64"),
    (0, b"MAC ", "Monkey's Audio"),
    (0, b"wvpk", "WavPack"),
    (0, b"MPCK", "Musepack"),
    (0, b"DSD ", "DSD"),
    (0, b"caff", "Core Audio"),
    (0, b"FLV\x01", "Flash video"),
    (0, b"\0\0\x01\xba", "MPEG video"),
    (0, b"\xff\xf1", "raw AAC"),
    (0, b"\xff\xf9", "raw AAC"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AudioFormat {
    Mp3,
    Flac,
    Mp4,
    Vorbis,
    Opus,
    Wave,
    Aiff,
}

pub enum DetectedAudioContent {
    Audio(AudioFormat),
    /// Holds the name of the format.
    Unsupported(&'static str),
    /// The file ends inside its ID3 tag.
    Truncated,
    Unknown,
}

pub fn detect_audio_format(reader: &mut (impl Read + Seek)) -> io::Result<DetectedAudioContent> {
    let length = reader.seek(SeekFrom::End(0))?;
    let mut start = 0;
    let mut head = read_bytes_at(reader, start, INITIAL_PROBE_BYTES)?;
    while let tag_length @ 1.. = id3_tags::read_id3v2_length(&head) {
        start += tag_length as u64;
        if start > length {
            return Ok(DetectedAudioContent::Truncated);
        }
        head = read_bytes_at(reader, start, INITIAL_PROBE_BYTES)?;
    }
    let has_signature =
        |offset: usize, signature: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    // Of the formats with a signature, only FLAC can follow an ID3 tag.
    if let Some(format) = match_signature(has_signature).filter(|&format| start == 0 || format == AudioFormat::Flac) {
        return Ok(DetectedAudioContent::Audio(format));
    }
    if let Some((.., name)) =
        UNSUPPORTED_SIGNATURES.iter().find(|(offset, signature, _)| has_signature(*offset, signature))
    {
        return Ok(DetectedAudioContent::Unsupported(name));
    }
    let is_mp3 =
        starts_with_mpeg_frames(&head) || contains_mpeg_frames(&read_bytes_at(reader, start, MAX_PROBE_BYTES)?);
    Ok(if is_mp3 { DetectedAudioContent::Audio(AudioFormat::Mp3) } else { DetectedAudioContent::Unknown })
}

fn match_signature(has_signature: impl Fn(usize, &[u8]) -> bool) -> Option<AudioFormat> {
    let formats = [
        (AudioFormat::Flac, has_signature(0, b"fLaC")),
        (AudioFormat::Mp4, has_signature(4, b"ftyp")),
        (AudioFormat::Vorbis, has_signature(0, b"OggS") && has_signature(28, b"\x01vorbis")),
        (AudioFormat::Opus, has_signature(0, b"OggS") && has_signature(28, b"OpusHead")),
        (AudioFormat::Wave, has_signature(0, b"RIFF") && has_signature(8, b"WAVE")),
        (AudioFormat::Aiff, has_signature(0, b"FORM") && (has_signature(8, b"AIFF") || has_signature(8, b"AIFC"))),
    ];
    formats.into_iter().find_map(|(format, matches)| matches.then_some(format))
}

pub fn read_bytes_at(reader: &mut (impl Read + Seek), start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(INITIAL_PROBE_BYTES) as usize);
    reader.seek(SeekFrom::Start(start))?;
    reader.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Random data contains this many consecutive frames about once in 10¹³ bytes.
const MIN_CONSECUTIVE_FRAMES: usize = 3;

/// In kbit/s, for the indices 1 to 14.
const MPEG_1_BITRATES: [[u16; 14]; 3] = [
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
    [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
];
const MPEG_2_LAYER_1_BITRATES: [u16; 14] = [32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256];
const MPEG_2_BITRATES: [u16; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];

pub fn starts_with_mpeg_frames(mut bytes: &[u8]) -> bool {
    let mut stream_parameters = None;
    for _ in 0..MIN_CONSECUTIVE_FRAMES {
        let Some((parameters, length)) = parse_frame_header(bytes) else { return false };
        if *stream_parameters.get_or_insert(parameters) != parameters {
            return false;
        }
        bytes = bytes.get(length..).unwrap_or_default();
    }
    true
}

pub fn contains_mpeg_frames(bytes: &[u8]) -> bool {
    memchr::memchr_iter(0xff, bytes).any(|start| starts_with_mpeg_frames(&bytes[start..]))
}

/// Returns the stream parameters (version, layer and sample rate index) and the frame length in bytes.
fn parse_frame_header(bytes: &[u8]) -> Option<([u8; 3], usize)> {
    let &[0xff, second_byte @ 0xe0..=0xff, third_byte, _] = bytes.first_chunk()? else { return None };
    let (version, layer, sample_rate_index) = (second_byte >> 3 & 3, 4 - (second_byte >> 1 & 3), third_byte >> 2 & 3);
    let (bitrates, sample_count) = match (version, layer) {
        (1, _) | (_, 4) => return None,
        (3, _) => (MPEG_1_BITRATES[usize::from(layer) - 1], if layer == 1 { 384 } else { 1152 }),
        (_, 1) => (MPEG_2_LAYER_1_BITRATES, 384),
        _ => (MPEG_2_BITRATES, if layer == 2 { 1152 } else { 576 }),
    };
    let bitrate = usize::from(*bitrates.get(usize::from(third_byte >> 4).checked_sub(1)?)?) * 1000;
    let sample_rate =
        [44_100, 48_000, 32_000].get(usize::from(sample_rate_index))? / [4, 1, 2, 1][usize::from(version)];
    let slot_bytes = if layer == 1 { 4 } else { 1 };
    let slot_count = sample_count / 8 / slot_bytes * bitrate / sample_rate + usize::from(third_byte >> 1 & 1);
    Some(([version, layer, sample_rate_index], slot_count * slot_bytes))
}
