//! Walks a directory tree to find songs, tables and melody files.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::bytes::has_extension;
use super::config::InputConfig;
use super::sidecars::{LYRIC_EXTENSIONS, SidecarFilter, SidecarFinder};
use super::song_file::SongFile;
use super::table::has_table_extension;
use super::{audio, song_file};
use crate::base::output_file::OutputFile;
use crate::{Error, Result};

/// The number of skipped files per extension.
pub type SkippedFileCounts = BTreeMap<String, usize>;

/// A song file, or an unreadable path with its error.
pub type WalkResult = Result<SongFile, (PathBuf, Error)>;

/// Iterates over the songs and tables in a directory tree depth first, in byte order of their names.
pub struct SongFileWalker {
    pub root: PathBuf,
    entries: DirectoryEntries,
    sidecar_finder: Arc<SidecarFinder>,
    /// The files of the current directory, buffered until their sidecars are known.
    siblings: Vec<DirEntry>,
    /// Consecutive errors, sorted here because `walkdir` yields them unsorted.
    pending_errors: BTreeMap<PathBuf, Error>,
    ready: VecDeque<WalkResult>,
    pub top_directories: BTreeSet<PathBuf>,
    pub skipped: SkippedFileCounts,
}

impl SongFileWalker {
    pub fn new(root: &Path, inputs: &InputConfig) -> Self {
        Self {
            root: root.to_owned(),
            entries: DirectoryEntries::new(root, is_song_file),
            sidecar_finder: Arc::clone(&inputs.sidecar_finder),
            siblings: Vec::new(),
            pending_errors: BTreeMap::new(),
            ready: VecDeque::new(),
            top_directories: BTreeSet::new(),
            skipped: SkippedFileCounts::new(),
        }
    }

    fn visit_entry(&mut self, entry: DirEntry) {
        // A change of directory always changes the depth, because an entry of the parent comes first.
        if self.siblings.last().is_some_and(|last| last.depth() != entry.depth()) {
            self.flush_siblings();
        }
        if !entry.file_type().is_dir() {
            self.siblings.extend(Some(entry).filter(|entry| !is_stdout_entry(entry)));
        } else if entry.depth() == 1 {
            self.top_directories.insert(entry.into_path());
        }
    }

    fn flush_siblings(&mut self) {
        let entries = std::mem::take(&mut self.siblings);
        let Some(first) = entries.first() else { return };
        let directory = first.path().parent().unwrap_or(&self.root);
        let sidecar_filter = SidecarFilter::new(entries.iter().map(DirEntry::path), directory, first.depth() > 1);
        for entry in entries.iter().filter(|entry| !sidecar_filter.is_sidecar(entry.path())) {
            let path = entry.path();
            if entry.file_type().is_file() && (is_song_file(path) || is_table_or_archive(path)) {
                let file = SongFile { path: path.to_owned(), is_in_collection: true, ..SongFile::default() };
                self.ready.push_back(Ok(file.with_finder(&self.sidecar_finder)));
            } else {
                count_skipped_file(&mut self.skipped, path);
            }
        }
    }
}

impl Iterator for SongFileWalker {
    type Item = WalkResult;

    fn next(&mut self) -> Option<WalkResult> {
        while self.ready.is_empty() {
            let entry = self.entries.next();
            if !matches!(entry, Some(Err(_))) {
                self.ready.extend(std::mem::take(&mut self.pending_errors).into_iter().map(Err));
            }
            match entry {
                Some(Ok(entry)) => self.visit_entry(entry),
                Some(Err((path, error))) => {
                    self.flush_siblings();
                    self.pending_errors.insert(path, error);
                }
                None if self.siblings.is_empty() => break,
                None => self.flush_siblings(),
            }
        }
        self.ready.pop_front()
    }
}

/// Whether standard output is redirected to `entry`.
fn is_stdout_entry(entry: &DirEntry) -> bool {
    // Comparing inodes first avoids opening every file.
    #[cfg(unix)]
    if !entry.path_is_symlink()
        && OutputFile::get_stdout_file().is_none_or(|file| file.ino() != walkdir::os::unix::DirEntryExt::ino(entry))
    {
        return false;
    }
    OutputFile::is_stdout(entry.path())
}

pub fn count_skipped_file(skipped: &mut SkippedFileCounts, path: &Path) {
    let extension = path.extension().map(|extension| format!(".{}", extension.to_string_lossy().to_lowercase()));
    *skipped.entry(extension.unwrap_or("no extension".into())).or_default() += 1;
}

/// Checks only the extension of `path`.
pub fn is_table_or_archive(path: &Path) -> bool {
    // Fast path for the most frequent extensions.
    !has_extension(path, &["txt", "lrc"]) && (has_table_extension(path) || has_extension(path, &["zip"]))
}

pub fn has_song_extension(path: &Path) -> bool {
    let is_lyricsfile = || path.file_stem().is_some_and(|stem| has_extension(stem.as_ref(), &["lyricsfile"]));
    has_extension(path, LYRIC_EXTENSIONS)
        || has_extension(path, audio::AUDIO_EXTENSIONS)
        || (has_extension(path, &["yaml", "yml"]) && is_lyricsfile())
}

pub fn is_song_file(path: &Path) -> bool {
    has_song_extension(path) || song_file::is_xml_song(path)
}

/// The recycle bins, snapshots and metadata directories of operating systems and NAS devices. Their names do not start
/// with a dot, and their letter case varies.
#[rustfmt::skip]
const SYSTEM_DIRECTORIES: &[&str] = &[
    "__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "@Recycle", "#snapshot", "@Recently-Snapshot",
    "Network Trash Folder", "System Volume Information", "lost+found",
];

/// Iterates over a directory tree depth first, in byte order of names. Follows symlinks and skips hidden entries.
pub struct DirectoryEntries {
    root: PathBuf,
    entries: walkdir::IntoIter,
    visited_link_targets: HashSet<PathBuf>,
    /// Selects the file names for which a broken symlink is reported as an error.
    is_relevant_file: fn(&Path) -> bool,
}

impl DirectoryEntries {
    pub fn new(root: &Path, is_relevant_file: fn(&Path) -> bool) -> Self {
        let compare_paths = |left: &DirEntry, right: &DirEntry| left.path().as_os_str().cmp(right.path().as_os_str());
        let entries = WalkDir::new(root).follow_links(true).min_depth(1).sort_by(compare_paths).into_iter();
        Self { root: root.to_owned(), entries, visited_link_targets: HashSet::default(), is_relevant_file }
    }

    /// Whether `entry` is a symlink to an ancestor of the root or to an already visited target.
    fn is_duplicate_link(&mut self, entry: &DirEntry) -> bool {
        entry.path_is_symlink()
            && fs::canonicalize(entry.path()).is_ok_and(|target| {
                fs::canonicalize(&self.root).is_ok_and(|root| root.starts_with(&target))
                    || !self.visited_link_targets.insert(target)
            })
    }

    /// Returns `None` for an error that affects no relevant file.
    fn convert_walk_error(&self, error: walkdir::Error) -> Option<(PathBuf, Error)> {
        let path = error.path().unwrap_or(&self.root).to_owned();
        let is_irrelevant_broken_link = path.is_symlink() && !path.exists() && !(self.is_relevant_file)(&path);
        if error.loop_ancestor().is_some() || is_irrelevant_broken_link || path != self.root && is_ignored(&path) {
            return None;
        }
        let error = Error::map_io(&path)(error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into()));
        Some((path, error))
    }
}

impl Iterator for DirectoryEntries {
    type Item = Result<DirEntry, (PathBuf, Error)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.entries.next()? {
                Ok(entry)
                    if entry.file_type().is_dir() && (is_ignored(entry.path()) || self.is_duplicate_link(&entry)) =>
                {
                    self.entries.skip_current_dir();
                }
                Ok(entry) if is_ignored(entry.path()) => {}
                Ok(entry) => return Some(Ok(entry)),
                Err(error) => {
                    if let Some(failure) = self.convert_walk_error(error) {
                        return Some(Err(failure));
                    }
                }
            }
        }
    }
}

/// Names such as `...And Justice for All` and `.38 Special` are albums or artists, not hidden files.
fn is_hidden(name: &[u8]) -> bool {
    match name {
        [b'.', b'.', b'.', ..] => false,
        [b'.', b'0'..=b'9' | b' ', ..] => !name.contains(&b' '),
        _ => name.starts_with(b"."),
    }
}

/// Whether `path` is a hidden file, an Office `~$` lock file, a README, Spark's success marker or a system directory.
pub fn is_ignored(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    is_hidden(name.as_encoded_bytes())
        || name.as_encoded_bytes().starts_with(b"~$")
        || name.eq_ignore_ascii_case("readme.md")
        || name == "_SUCCESS"
        || SYSTEM_DIRECTORIES.iter().any(|directory| name.eq_ignore_ascii_case(directory))
        // The recycle bin of Windows XP. `Recycler` is an album.
        || name == "RECYCLER"
}
