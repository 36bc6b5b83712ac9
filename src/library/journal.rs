//! The journal of a run's changes, which undo reads.
//!
//! A journal is JSON Lines: a header with the format version, then one line per change, synced to disk before the
//! change is made. Format 2 adds the keys `identity` and `by_owner`, and optionally `copies`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::container::{AppendedFields, TagFormat};
use super::locked_file::sync_parent_directory;
use crate::{Error, Result};

const JOURNAL_KIND: &str = "lyricknn tag";
const JOURNAL_VERSION: u64 = 2;
/// Lists the file names of the journals that have been undone, one per line.
const UNDONE_LIST_NAME: &str = "undone-journals.txt";
/// Enough for about one million entries.
const MAX_JOURNAL_BYTES: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct JournalHeader {
    #[serde(rename = "journal")]
    kind: String,
    version: u64,
}

/// The change made to one file.
#[derive(Debug, Serialize, Deserialize)]
pub struct JournalEntry {
    /// The absolute path, with symbolic links resolved.
    pub path: StoredPath,
    #[serde(rename = "identity")]
    pub fingerprint: Option<FileFingerprint>,
    /// The written genres, joined into one string.
    #[serde(rename = "new")]
    pub new_genres: String,
    /// Whether the user entered the genres, in which case no provenance tag was written.
    #[serde(default)]
    #[serde(rename = "by_owner")]
    pub is_user_edited: bool,
    #[serde(rename = "old")]
    pub old_genres: Vec<String>,
    #[serde(rename = "old_mark")]
    pub old_provenance_tag: Option<String>,
    #[serde(rename = "scheme")]
    pub tag_format: TagFormat,
    /// The raw bytes of the old genre and provenance tag fields.
    pub old_fields: Vec<Vec<u8>>,
    /// The fields that were copied from secondary tags. Absent before version 0.3.0.
    #[serde(rename = "copies")]
    pub copied_fields: Option<AppendedFields>,
}

/// Identifies a file independently of its path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileFingerprint {
    /// The length and CRC-32 of the encoded audio.
    #[serde(rename = "audio")]
    pub audio_fingerprint: String,
    /// A checksum of the title, artist, album and lyrics, which distinguishes files with identical audio.
    #[serde(rename = "names")]
    pub tag_checksum: u32,
}

/// A path, serialised as a string if it is UTF-8 and as native bytes otherwise.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Native(std::ffi::OsString),
}

impl StoredPath {
    pub fn new(path: &Path) -> Self {
        path.to_str().map_or_else(|| Self::Native(path.into()), |text| Self::Text(text.into()))
    }

    pub fn as_path(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Native(name) => Path::new(name),
        }
    }
}

pub struct Journal {
    pub path: PathBuf,
    file: File,
    entry_count: usize,
    has_failed: bool,
}

impl Journal {
    /// Creates a journal in `directory`, with a name that sorts after those of earlier runs.
    pub fn create(directory: &Path) -> Result<Self> {
        let create_journal = || {
            fs::create_dir_all(directory)?;
            let timestamp_millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
            let prefix = format!("tag-{timestamp_millis}-");
            let mut file =
                tempfile::Builder::new().prefix(&prefix).rand_bytes(4).suffix(".jsonl").tempfile_in(directory)?;
            append_line(file.as_file_mut(), &JournalHeader { kind: JOURNAL_KIND.into(), version: JOURNAL_VERSION })?;
            let (file, path) = file.keep()?;
            path.ancestors().take(3).for_each(sync_parent_directory);
            Ok(Self { path, file, entry_count: 0, has_failed: false })
        };
        create_journal().map_err(Error::map_io(directory))
    }

    pub fn append_entry(&mut self, entry: &JournalEntry) -> Result<()> {
        self.entry_count += 1;
        append_line(&mut self.file, entry).inspect_err(|_| self.has_failed = true).map_err(Error::map_io(&self.path))
    }

    /// After a failed write the last line may be incomplete, so no further entry may be appended.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Returns whether the journal has any entries. An empty journal is deleted.
    pub fn close(self) -> bool {
        if self.entry_count == 0 {
            let _ = fs::remove_file(&self.path);
        }
        self.entry_count > 0
    }
}

/// Returns the paths of the journals in `directory`, newest first.
pub fn list_journals(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut journals: Vec<_> = paths.filter_map(|path| Some((parse_start_time(&path)?, path))).collect();
    journals.sort();
    journals.into_iter().rev().map(|(_, path)| path).collect()
}

/// Returns the newest journal in `directory` that has entries and is not undone. If `before` is given, only the
/// journals that precede it are considered.
pub fn find_latest_journal(directory: &Path, before: Option<&Path>) -> Option<PathBuf> {
    let undone_names = fs::read_to_string(directory.join(UNDONE_LIST_NAME)).unwrap_or_default();
    let mut journals = list_journals(directory).into_iter();
    if let Some(before) = before {
        journals.find(|path| path.file_name() == before.file_name())?;
    }
    journals.find(|path| {
        !undone_names.lines().any(|name| path.file_name() == Some(name.as_ref()))
            && !read_entries(path).is_ok_and(|entries| entries.is_empty())
    })
}

/// Excludes `journal_path` from the results of [`find_latest_journal`], if `directory` contains it.
pub fn mark_undone(directory: &Path, journal_path: &Path) -> Result<()> {
    let Some(name) = journal_path.file_name().filter(|name| directory.join(name).exists()) else { return Ok(()) };
    let list_path = directory.join(UNDONE_LIST_NAME);
    let file = File::options().append(true).create(true).open(&list_path);
    file.and_then(|mut file| file.write_all(format!("{}\n", name.display()).as_bytes()))
        .map_err(Error::map_io(&list_path))
}

fn parse_start_time(journal_path: &Path) -> Option<u128> {
    journal_path.file_name()?.to_str()?.strip_prefix("tag-")?.strip_suffix(".jsonl")?.split('-').next()?.parse().ok()
}

/// Returns the entries of the journal at `path`, oldest first.
pub fn read_entries(path: &Path) -> Result<Vec<JournalEntry>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_JOURNAL_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::map_io(path))?;
    parse_entries(&bytes, path)
}

fn append_line(file: &mut File, line: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(line)? + "\n").as_bytes())?;
    file.sync_data()
}

/// `path` is used only in error messages.
pub fn parse_entries(bytes: &[u8], path: &Path) -> Result<Vec<JournalEntry>> {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').zip(1_u64..);
    let header = lines.next().and_then(|(line, _)| serde_json::from_slice::<JournalHeader>(line).ok());
    let Some(header) = header.filter(|header| header.kind == JOURNAL_KIND && header.version > 0) else {
        let hint = "pass the journal path that `lyricknn tag` printed when it wrote the genres";
        return Err(Error::invalid_input(path.display(), "the file is not a journal of `lyricknn tag`", hint));
    };
    if header.version > JOURNAL_VERSION {
        let problem = format!("journal format {} exceeds the supported format {JOURNAL_VERSION}", header.version);
        return Err(Error::invalid_input(path.display(), problem, "undo it with a newer lyricknn"));
    }
    if bytes.len() as u64 > MAX_JOURNAL_BYTES {
        let hint = "split it into smaller files that each start with its header line";
        return Err(Error::invalid_input(path.display(), "the journal size exceeds the limit of 512 MiB", hint));
    }
    let mut entries = Vec::new();
    for (line, line_number) in lines.filter(|(line, _)| !line.trim_ascii().is_empty()) {
        match serde_json::from_slice(line) {
            Ok(entry) => entries.push(entry),
            // The run was interrupted while appending this line, so the change was never made.
            Err(_) if !line.ends_with(b"\n") => {}
            Err(_) => {
                let location = format!("{}:{line_number}", path.display());
                return Err(Error::invalid_input(
                    location,
                    "the journal entry is malformed",
                    "delete this line to undo the other changes",
                ));
            }
        }
    }
    Ok(entries)
}
