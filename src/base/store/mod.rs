//! The model file container: a header, zero-copy numeric arrays and JSON metadata.
//!
//! A stored type derives the serde traits and keeps its large data in [`StoredArray`]s.

mod array;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::output_file::OutputFile;
use crate::{Error, Result};
use array::{ALIGNMENT, BackingBuffer};
pub use array::{EmbeddedFile, StoredArray, StringArray};

#[cfg(target_endian = "big")]
compile_error!("model files are mapped as little-endian");

const MAGIC: [u8; 8] = *b"LYRICKNN";
/// Format 3 only adds optional fields to format 2, so the same types read both.
const LATEST_FORMAT_VERSION: u32 = 3;

/// The root type of a model file.
pub trait StoredModel: Serialize + DeserializeOwned {
    /// The file kind, such as `genre model`, stored in the header and shown in messages. At most 32 bytes.
    const KIND: &'static str;
    /// The format that it is written in. A release that would ignore one of its fields must reject this version.
    const FORMAT_VERSION: u32 = 2;
    /// The command that creates a file of this kind.
    const CREATE_COMMAND: &'static str;
    /// Whether all dimensions agree, so that using the value cannot index out of bounds.
    fn has_valid_shape(&self) -> bool;

    /// Parses format 1 `metadata`. Returns `None` for types that can be regenerated and so do not support format 1.
    fn from_format_1(_metadata: &[u8]) -> Option<serde_json::Result<Self>> {
        None
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FileHeader {
    magic: [u8; 8],
    version: u32,
    /// CRC-32 of all bytes after this field.
    checksum: u32,
    metadata_offset: u64,
    file_length: u64,
    kind: [u8; 32],
}

const CHECKSUM_START_OFFSET: usize = std::mem::offset_of!(FileHeader, metadata_offset);
const _: () = assert!(size_of::<FileHeader>() == ALIGNMENT);

pub fn to_bytes<T: StoredModel>(value: &T) -> Vec<u8> {
    let (metadata, mut bytes) =
        array::with_write_buffer(vec![0; size_of::<FileHeader>()], || serde_json::to_vec(value));
    let metadata_offset = bytes.len() as u64;
    bytes.extend(metadata.expect("stored types have string keys"));
    let mut header = FileHeader {
        magic: MAGIC,
        version: T::FORMAT_VERSION,
        metadata_offset,
        file_length: bytes.len() as u64,
        ..FileHeader::zeroed()
    };
    header.kind[..T::KIND.len()].copy_from_slice(T::KIND.as_bytes());
    bytes[..size_of::<FileHeader>()].copy_from_slice(bytemuck::bytes_of(&header));
    header.checksum = crc32fast::hash(&bytes[CHECKSUM_START_OFFSET..]);
    bytes[..size_of::<FileHeader>()].copy_from_slice(bytemuck::bytes_of(&header));
    bytes
}

/// Writes `value` atomically. Fails as [`validate_model_output_path`] does.
pub fn save_model<T: StoredModel>(value: &T, path: &Path) -> Result<()> {
    create_output_file::<T>(path)?.write(&to_bytes(value))
}

/// Fails if the parent directory of `path` is missing, or if `path` is an existing file that does not contain a `T`.
/// Call it before training.
pub fn validate_model_output_path<T: StoredModel>(path: &Path) -> Result<()> {
    create_output_file::<T>(path).map(drop)
}

fn create_output_file<T: StoredModel>(path: &Path) -> Result<OutputFile> {
    OutputFile::new(path, &format!("a {}", T::KIND), &|prefix| {
        let header: Option<FileHeader> = prefix.get(..size_of::<FileHeader>()).map(bytemuck::pod_read_unaligned);
        header.is_some_and(|header| {
            header.magic == MAGIC && header.kind.split(|&byte| byte == 0).next() == Some(T::KIND.as_bytes())
        })
    })
}

/// Reads the entire file into memory, so that later changes to the file cannot affect the value.
pub fn load_model<T: StoredModel>(path: &Path) -> Result<T> {
    let (mut file, file_length) = open_regular_file::<T>(path)?;
    let mut header = Vec::new();
    (&file).take(size_of::<FileHeader>() as u64).read_to_end(&mut header).map_err(Error::map_io(path))?;
    // Validate the header first, because a file of another format may be arbitrarily large.
    parse_header::<T>(&header, file_length, path)?;
    let backing = BackingBuffer::allocate_with(file_length as usize, |bytes| {
        bytes[..header.len()].copy_from_slice(&header);
        file.read_exact(&mut bytes[header.len()..])
    });
    deserialise_model(backing.map_err(Error::map_io(path))?, true, path)
}

/// Memory-maps a file in lyricknn's cache directory, and verifies its checksum.
pub fn map_cached_model<T: StoredModel>(path: &Path) -> Result<T> {
    let (file, _) = open_regular_file::<T>(path)?;
    // SAFETY: a mapping is sound while nobody changes the file in place. Only lyricknn writes to its cache, and it
    // replaces files by renaming, which leaves the mapped one as it was.
    let map = unsafe { memmap2::Mmap::map(&file) }.map_err(Error::map_io(path))?;
    let file_length = map.len();
    deserialise_model(BackingBuffer::Mapped(Arc::new(map), 0..file_length), true, path)
}

pub fn from_bytes<T: StoredModel>(bytes: &[u8]) -> Result<T> {
    let path = Path::new("the bytes");
    deserialise_model(BackingBuffer::from_bytes(bytes).map_err(Error::map_io(path))?, true, path)
}

/// Loads a file that is embedded in the binary, without verifying its checksum.
pub fn load_embedded_model<T: StoredModel>(bytes: &'static EmbeddedFile<[u8]>) -> Result<T> {
    deserialise_model(BackingBuffer::Embedded(bytes, Arc::default()), false, Path::new("built-in model"))
}

fn open_regular_file<T: StoredModel>(path: &Path) -> Result<(File, u64)> {
    let file = File::open(path).map_err(Error::map_io(path))?;
    let metadata = file.metadata().map_err(Error::map_io(path))?;
    if !metadata.is_file() {
        return Err(make_model_file_error(path, "not a regular file", &format_wrong_file_hint::<T>()));
    }
    Ok((file, metadata.len()))
}

/// Parses and validates the header in `prefix`, the first bytes of a file of `file_length` bytes.
fn parse_header<T: StoredModel>(prefix: &[u8], file_length: u64, path: &Path) -> Result<FileHeader> {
    if prefix.is_empty() || !prefix.starts_with(&MAGIC[..prefix.len().min(MAGIC.len())]) {
        return Err(make_model_file_error(
            path,
            &format!("not a lyricknn {}", T::KIND),
            &format_wrong_file_hint::<T>(),
        ));
    }
    match prefix.get(..size_of::<FileHeader>()).map(bytemuck::pod_read_unaligned::<FileHeader>) {
        Some(FileHeader { version, .. }) if version > LATEST_FORMAT_VERSION => {
            let problem = format!(
                "written by a newer lyricknn (format {version}; the latest supported format is {LATEST_FORMAT_VERSION})"
            );
            Err(make_model_file_error(path, &problem, "upgrade lyricknn"))
        }
        Some(header) if header.file_length <= file_length && prefix.len() as u64 <= file_length => Ok(header),
        _ => Err(make_model_file_error(path, "the file is truncated", &format_recreate_hint::<T>())),
    }
}

fn deserialise_model<T: StoredModel>(backing: BackingBuffer, verify_checksum: bool, path: &Path) -> Result<T> {
    let bytes = backing.as_bytes();
    let header = parse_header::<T>(bytes, bytes.len() as u64, path)?;
    let make_corruption_error = |detail: &str| {
        make_model_file_error(path, &format!("the file is corrupt: {detail}"), &format_recreate_hint::<T>())
    };
    if verify_checksum && compute_checksum(&bytes[CHECKSUM_START_OFFSET..]) != header.checksum {
        return Err(make_corruption_error("its checksum does not match"));
    }
    let kind = String::from_utf8_lossy(&header.kind);
    let kind = kind.trim_end_matches('\0');
    if kind != T::KIND {
        return Err(make_model_file_error(
            path,
            &format!("this is a {kind}, not a {}", T::KIND),
            &format_wrong_file_hint::<T>(),
        ));
    }
    let metadata = bytes.get(header.metadata_offset as usize..).unwrap_or_default();
    let parsed = array::with_read_buffer(backing.clone(), || match header.version {
        2..=LATEST_FORMAT_VERSION => Some(serde_json::from_slice::<T>(metadata)),
        1 => T::from_format_1(metadata),
        _ => None,
    });
    match parsed {
        Some(Ok(value)) if value.has_valid_shape() => Ok(value),
        Some(Ok(_)) => Err(make_corruption_error("its array dimensions are inconsistent")),
        Some(Err(cause)) => Err(make_model_file_error(
            path,
            &format!("cannot parse its JSON metadata ({cause})"),
            &format_recreate_hint::<T>(),
        )),
        None => Err(make_corruption_error(&format!("format version {} is not supported for a {kind}", header.version))),
    }
}

/// Returns the CRC-32 of `bytes`, in parallel for a large file such as a similarity index.
fn compute_checksum(bytes: &[u8]) -> u32 {
    const CHUNK_BYTES: usize = 32 << 20;
    if bytes.len() <= CHUNK_BYTES {
        return crc32fast::hash(bytes);
    }
    let hash_chunk = |chunk: &[u8]| crc32fast::Hasher::new_with_initial_len(crc32fast::hash(chunk), chunk.len() as u64);
    let chunk_hashers: Vec<_> = bytes.par_chunks(CHUNK_BYTES).map(hash_chunk).collect();
    let mut hasher = crc32fast::Hasher::new();
    chunk_hashers.iter().for_each(|chunk_hasher| hasher.combine(chunk_hasher));
    hasher.finalize()
}

fn format_recreate_hint<T: StoredModel>() -> String {
    format!("copy it again, or recreate it with `{}`", T::CREATE_COMMAND)
}

fn format_wrong_file_hint<T: StoredModel>() -> String {
    format!("specify a file created by `{}`", T::CREATE_COMMAND)
}

fn make_model_file_error(path: &Path, problem: &str, hint: &str) -> Error {
    Error::ModelFile { path: path.to_owned(), problem: problem.to_owned(), remedy: hint.to_owned() }
}

#[test]
fn parallel_checksum_equals_sequential_checksum() {
    let bytes = b"lyricknn!".repeat(8 << 20);
    assert_eq!(compute_checksum(&bytes), crc32fast::hash(&bytes));
}
