//! Builders for minimal audio files.

use std::fs;

use super::get_repo_path;

pub const AUDIO_FORMATS: [&str; 7] = ["mp3", "flac", "m4a", "ogg", "opus", "wav", "aiff"];
/// The lyrics in the `tagged.*` fixtures.
pub const FIXTURE_LYRICS: &str = "Gravel road and a pickup truck\nWhiskey on the porch at the café";

pub fn read_audio_fixture(name: &str) -> Vec<u8> {
    fs::read(get_repo_path(&format!("tests/fixtures/audio/{name}"))).unwrap()
}

/// Returns a file with [`FIXTURE_LYRICS`] and the genres Americana and Folk.
pub fn build_tagged_file(format: &str) -> Vec<u8> {
    match format {
        "mp3" => build_mp3(
            4,
            &[
                ("TCON", encode_text_frame("Americana\0Folk")),
                ("USLT", encode_lyrics_frame(FIXTURE_LYRICS)),
                ("NCON", vec![1, 0xff, 3]),
            ],
        ),
        _ => read_audio_fixture(&format!("tagged.{format}")),
    }
}

/// Returns a silent MP3 file with an ID3v2 tag of minor version `version`.
pub fn build_mp3(version: u8, frames: &[(&str, Vec<u8>)]) -> Vec<u8> {
    [build_id3_tag(version, frames), read_audio_fixture("silence.mp3")].concat()
}

pub fn build_id3_tag(version: u8, frames: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut body = Vec::new();
    for (id, content) in frames {
        let size = if version == 4 { to_syncsafe(content.len()) } else { (content.len() as u32).to_be_bytes() };
        let header = if version == 2 { size[1..].to_vec() } else { [&size[..], &[0, 0]].concat() };
        body.extend([id.as_bytes(), &header, content].concat());
    }
    body.extend([0; 16]);
    [&b"ID3"[..], &[version, 0, 0], &to_syncsafe(body.len()), &body].concat()
}

pub fn to_syncsafe(number: usize) -> [u8; 4] {
    [21, 14, 7, 0].map(|shift| (number >> shift) as u8 & 0x7f)
}

/// Encodes the content of a text frame in Latin-1.
pub fn encode_text_frame(text: &str) -> Vec<u8> {
    [0].into_iter().chain(text.chars().map(|c| u8::try_from(c).unwrap())).collect()
}

/// Encodes the content of a USLT frame in UTF-16.
pub fn encode_lyrics_frame(lyrics: &str) -> Vec<u8> {
    let text = format!("\u{feff}\0\u{feff}{lyrics}");
    b"\x01eng".iter().copied().chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect()
}

pub fn build_id3v1_tag(title: &str, genre: u8) -> Vec<u8> {
    let mut tag = format!("TAG{title:\0<124}").into_bytes();
    tag.push(genre);
    tag
}
