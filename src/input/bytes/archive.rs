//! Reads zip archives, including workbooks and word-processor documents.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, io};

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, IBM866, SHIFT_JIS, WINDOWS_874, WINDOWS_1251};
use yore::code_pages::CP437;
use zip::ZipArchive;
use zip::result::ZipError;

use super::buffered_input::{BufferedInput, format_input_name, map_read_error};
use crate::base::decode;
use crate::base::ordered_parallel_map::lock_ignoring_poison;
use crate::input::limits::can_allocate;
use crate::{Error, Result};

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Rejects decompression bombs. Lyrics have a compression ratio of about 3.
const MAX_COMPRESSION_RATIO: u64 = 200;
/// `MAX_COMPRESSION_RATIO` is not enforced up to this uncompressed size.
const RATIO_CHECK_THRESHOLD_BYTES: u64 = 64 << 20;
const MAX_UNCOMPRESSED_BYTES: u64 = 16 << 30;
/// The approximate size of a member's name and metadata in a listing.
const BYTES_PER_MEMBER: u64 = 400;
/// A larger member is extracted to an anonymous temporary file.
const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

pub struct ArchiveReader {
    path: PathBuf,
    zip: Mutex<ZipArchive<BufReader<File>>>,
    /// The sum of the members' declared sizes, which the `zip` crate enforces.
    pub uncompressed_bytes: u64,
}

/// A file in an archive.
#[derive(Clone)]
pub struct ArchiveMember {
    archive: Arc<ArchiveReader>,
    index: usize,
}

impl ArchiveReader {
    pub fn open(input: &mut BufferedInput, path: &Path) -> Result<Self> {
        let file = input.as_file(path)?;
        let compressed_bytes = file.metadata().map_err(Error::map_io(path))?.len();
        let zip = ZipArchive::new(BufReader::new(file)).map_err(|error| convert_zip_error(error, path))?;
        if !can_allocate(zip.len() as u64 * BYTES_PER_MEMBER) {
            let problem = format!("there is not enough memory to list the archive's {} members", zip.len());
            return Err(Error::invalid_input(format_input_name(path), problem, "extract it first"));
        }
        let uncompressed_bytes = (0..zip.len())
            .filter_map(|index| zip.by_index_data(index).ok())
            .fold(0, |sum: u64, member| sum.saturating_add(member.size()));
        if uncompressed_bytes
            > compressed_bytes
                .saturating_mul(MAX_COMPRESSION_RATIO)
                .clamp(RATIO_CHECK_THRESHOLD_BYTES, MAX_UNCOMPRESSED_BYTES)
        {
            let (uncompressed_megabytes, max_gigabytes) = (uncompressed_bytes >> 20, MAX_UNCOMPRESSED_BYTES >> 30);
            let problem = format!(
                "uncompressed size {uncompressed_megabytes} MB exceeds the limit of {MAX_COMPRESSION_RATIO} times its size or {max_gigabytes} GB"
            );
            return Err(Error::invalid_input(
                format_input_name(path),
                problem,
                "if you trust the archive, extract it first",
            ));
        }
        Ok(Self { path: path.to_owned(), zip: Mutex::new(zip), uncompressed_bytes })
    }

    fn lock_zip(&self) -> MutexGuard<'_, ZipArchive<BufReader<File>>> {
        lock_ignoring_poison(&self.zip)
    }

    pub fn has_member(&self, name: &str) -> bool {
        self.lock_zip().index_for_name(name).is_some()
    }

    /// Whether the `mimetype` member of an OpenDocument package starts with `media_type`, as that of a template does.
    pub fn has_media_type(&self, media_type: &str) -> bool {
        let mut prefix = vec![0; media_type.len()];
        self.lock_zip().by_name("mimetype").is_ok_and(|mut member| member.read_exact(&mut prefix).is_ok())
            && prefix == media_type.as_bytes()
    }

    /// Whether this is an Office Open XML, OpenDocument or EPUB file.
    pub fn is_document(&self) -> bool {
        self.has_member("[Content_Types].xml") || self.has_member("mimetype")
    }

    /// Returns a warning if any member name is not UTF-8, because an archive does not record its code page.
    pub fn format_name_warning(&self, encoding: Option<&'static Encoding>) -> Option<String> {
        let zip = self.lock_zip();
        let bytes = zip.file_names_raw().find(|name| is_legacy_name(name))?;
        let encoding = select_name_encoding(&zip, encoding);
        Some(format!(
            "{}: member names are not UTF-8, and are read as {}, as in `{}`; if that is wrong, extract the archive \
             with its code page and pass the directory",
            format_input_name(&self.path),
            encoding.map_or("code page 437", Encoding::name),
            decode_member_name(bytes, encoding).escape_debug(),
        ))
    }

    /// Returns the members sorted by path. Each path is the member name joined to the archive path.
    pub fn into_members(self, encoding: Option<&'static Encoding>) -> Vec<(PathBuf, ArchiveMember)> {
        let encoding = select_name_encoding(&self.lock_zip(), encoding);
        let names: Vec<_> = self.lock_zip().file_names_raw().map(|name| decode_member_name(name, encoding)).collect();
        let archive = Arc::new(self);
        let mut members = Vec::new();
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty() && !name.ends_with('/')) {
            let mut path = archive.path.clone();
            path.extend(name.split('/').filter(|component| !["", ".", ".."].contains(component)));
            members.push((path, ArchiveMember { archive: archive.clone(), index }));
        }
        members.sort_by(|(left, _), (right, _)| left.cmp(right));
        members
    }
}

fn is_legacy_name(name: &[u8]) -> bool {
    str::from_utf8(name).is_err()
}

/// The zip specification prescribes UTF-8 or code page 437, for which this returns `None`, but Windows writes names in
/// the system's OEM code page. Detection cannot distinguish the Latin code pages from 437.
fn select_name_encoding(
    zip: &ZipArchive<BufReader<File>>,
    requested: Option<&'static Encoding>,
) -> Option<&'static Encoding> {
    let legacy_names: Vec<_> = zip.file_names_raw().filter(|name| is_legacy_name(name)).collect();
    let detected = decode::detect_encoding(&legacy_names.join(&b'\n'), true);
    // `requested` may describe only the contents, which use another code page on the same system.
    let is_oem = |encoding: &&Encoding| [IBM866, WINDOWS_874, SHIFT_JIS, GBK, BIG5, EUC_KR].contains(encoding);
    let is_detection_reliable = is_oem(&detected) || detected == WINDOWS_1251 || requested == Some(detected);
    requested.filter(is_oem).or(is_detection_reliable.then_some(detected))
}

fn decode_member_name(bytes: &[u8], encoding: Option<&'static Encoding>) -> String {
    let name = match encoding {
        _ if !is_legacy_name(bytes) => decode::decode_utf8(bytes),
        Some(_) => decode::decode_text(bytes, encoding),
        None => CP437.decode(bytes),
    };
    name.replace('\\', "/")
}

impl ArchiveMember {
    pub fn get_size(&self) -> u64 {
        self.archive.lock_zip().by_index_data(self.index).map_or(0, |member| member.size())
    }

    /// `path` is the path that [`ArchiveReader::into_members`] returned.
    pub fn open(&self, path: &Path) -> Result<BufferedInput> {
        let mut extracted_file = tempfile::spooled_tempfile(MAX_BYTES_IN_MEMORY);
        let mut zip = self.archive.lock_zip();
        let mut member = zip.by_index(self.index).map_err(|error| convert_zip_error(error, path))?;
        io::copy(&mut member, &mut extracted_file)
            .and_then(|_| extracted_file.rewind())
            .map_err(map_read_error(path))?;
        BufferedInput::from_reader(Box::new(extracted_file), path)
    }
}

impl fmt::Debug for ArchiveMember {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "member {} of {}", self.index, self.archive.path.display())
    }
}

fn convert_zip_error(error: ZipError, path: &Path) -> Error {
    map_read_error(path)(match error {
        ZipError::Io(cause) => cause,
        ZipError::InvalidArchive(_) => io::Error::other(error),
        _ => io::Error::new(io::ErrorKind::Unsupported, error),
    })
}
