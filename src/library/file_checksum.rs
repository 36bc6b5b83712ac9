//! Checksums that detect changes to a file without reading all of its audio data.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crate::input::audio::{AudioTags, read_bytes_at};
use crate::{Error, Result};

/// The number of bytes hashed at the start and at the end of a file, where tags are stored.
const EDGE_BYTES: u64 = 64 << 10;

pub type FileChecksum = u32;

/// Hashes the file's length, tags, and first and last `EDGE_BYTES`. The modification time is excluded, so a plan stays
/// valid after an undo.
pub fn compute_checksum(file: &mut (impl Read + Seek), path: &Path) -> Result<FileChecksum> {
    let (_, tags) = AudioTags::read(file, path)?;
    let mut checksum = crc32fast::Hasher::new_with_initial(compute_tag_checksum(&tags));
    checksum.update(AudioTags::format_provenance_tag(&tags.genres).as_bytes());
    let length = file.seek(SeekFrom::End(0)).map_err(Error::map_io(path))?;
    checksum.update(&length.to_le_bytes());
    for offset in [0, length.saturating_sub(EDGE_BYTES)] {
        checksum.update(&read_bytes_at(file, offset, EDGE_BYTES).map_err(Error::map_io(path))?);
    }
    Ok(checksum.finalize())
}

pub fn compute_file_checksum(path: &Path) -> Result<FileChecksum> {
    compute_checksum(&mut BufReader::new(File::open(path).map_err(Error::map_io(path))?), path)
}

/// Hashes the title, artist, album and lyrics. Journals store this value.
pub fn compute_tag_checksum(tags: &AudioTags) -> u32 {
    let values =
        [&tags.title, &tags.artist, &tags.album, &tags.lyrics].map(|value| value.as_deref().unwrap_or_default());
    crc32fast::hash(values.join("\0").as_bytes())
}
