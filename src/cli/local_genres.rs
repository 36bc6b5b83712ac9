//! Inspects the `./genres` directory. In a clone of the repository it contains the sample, which is too small to
//! classify real songs.

use std::fs;
use std::path::Path;

use crate::input;
use crate::input::InputConfig;

pub const GENRES_DIRECTORY: &str = "genres";

/// The sorted results of [`compute_checksum`] for the sample songs.
const SAMPLE_CHECKSUMS: [u32; 48] = [
    0x1225a027, 0x1cc88737, 0x22f88274, 0x253a53b1, 0x27a79391, 0x29ae3695, 0x3b35aa0a, 0x3ba9cda0, 0x3c4deb85,
    0x4214b8a1, 0x44a8843f, 0x483397d3, 0x5dc82859, 0x625bec43, 0x62c56497, 0x630c1136, 0x6980cac3, 0x6e526d64,
    0x703b32a0, 0x7b30f9e7, 0x80922b24, 0x834c5d61, 0x878a8cf6, 0x879a331e, 0x921f6a0a, 0x9acf605e, 0x9e6ee4dd,
    0x9fa5058d, 0xa14fc0cf, 0xab5ab885, 0xae986c3c, 0xb4047c40, 0xb633ed0b, 0xb899a88c, 0xc9e8e40b, 0xca95c518,
    0xca9c18d1, 0xd227f55e, 0xd823d5ce, 0xdab3d3a0, 0xddb355e4, 0xe2fbc202, 0xe5da6eef, 0xe969f206, 0xf4f0ff99,
    0xf57fbca0, 0xf9cee57f, 0xfbf60024,
];
const MAX_SAMPLE_SONG_BYTES: u64 = 16 << 10;

pub enum LocalGenresContents {
    Absent,
    /// No subdirectory contains a song.
    NoGenreDirectories,
    /// Only sample songs, under any file names.
    SampleSongs,
    UserSongs,
}

pub fn inspect_local_genres() -> LocalGenresContents {
    let directory = Path::new(GENRES_DIRECTORY);
    if !directory.is_dir() {
        return LocalGenresContents::Absent;
    }
    // If listing fails, let training report the error.
    let Ok(mut songs) = input::list_files(&InputConfig::new(vec![directory.into()])) else {
        return LocalGenresContents::UserSongs;
    };
    songs.retain(|song| song.path.parent() != Some(directory));
    if songs.is_empty() {
        LocalGenresContents::NoGenreDirectories
    } else if songs.iter().all(|song| is_sample_song(&song.path)) {
        LocalGenresContents::SampleSongs
    } else {
        LocalGenresContents::UserSongs
    }
}

fn is_sample_song(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SAMPLE_SONG_BYTES)
        && fs::read(path).is_ok_and(|bytes| SAMPLE_CHECKSUMS.contains(&compute_checksum(bytes)))
}

/// CRC-32 of `bytes` without whitespace, because a checkout may convert line endings.
fn compute_checksum(mut bytes: Vec<u8>) -> u32 {
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    crc32fast::hash(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sample_checksums_match_bundled_songs() {
        let songs = crate::input::list_files(&InputConfig::new(vec![GENRES_DIRECTORY.into()])).unwrap();
        let mut actual: Vec<u32> = songs.iter().map(|song| compute_checksum(fs::read(&song.path).unwrap())).collect();
        actual.sort_unstable();
        assert_eq!(actual, SAMPLE_CHECKSUMS, "{actual:#010x?}");
    }
}
