//! Lists the songs and tables of a directory, an archive or a playlist, with the metadata inferred from their paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::bytes::{ArchiveReader, has_extension};
use super::config::InputConfig;
use super::label_table::join_label_table;
use super::path_metadata::infer_table_labels;
use super::song_file::SongFile;
use super::walk::{SkippedFileCounts, SongFileWalker, WalkResult, is_table_or_archive};
use super::{path_metadata, playlist, walk};
use crate::{Error, Result};

/// File stems of data set documentation and metadata, which are not songs.
#[rustfmt::skip]
const AUXILIARY_FILE_STEMS: &[&str] = &[
    "readme", "license", "licence", "copying", "notice", "requirements", "description", "citation", "changelog",
    "stopwords", "dataset_info", "dataset_infos", "dataset_dict", "dataset-metadata", "datapackage", "croissant",
];

#[derive(Default)]
pub struct DirectoryListing {
    pub files: Vec<WalkResult>,
    pub skipped: SkippedFileCounts,
    /// The tables that supplied the labels of `files`.
    pub label_tables: Vec<PathBuf>,
}

impl DirectoryListing {
    pub fn from_directory(root: &Path, inputs: &InputConfig) -> Result<Self> {
        let mut walk = SongFileWalker::new(root, inputs);
        let files = walk.by_ref().collect();
        Self { files, skipped: walk.skipped, ..Self::default() }.with_inferred_metadata(
            root,
            walk.top_directories,
            inputs,
        )
    }

    pub fn from_playlist(path: &Path, inputs: &InputConfig) -> Result<Self> {
        Ok(Self { files: playlist::list_playlist_entries(path, inputs)?, ..Self::default() })
    }

    /// Whether `file` is a song regardless of its siblings, so that it can be read before the walk finishes.
    pub fn is_unambiguous_song(file: &SongFile) -> bool {
        !is_table_or_archive(&file.path) && !is_auxiliary_file(&file.path)
    }

    /// Lists `next` and the rest of a `walk` that has already yielded `song_count` songs. Infers no labels or artists
    /// for lyric files.
    pub fn from_remaining_walk(
        walk: &mut SongFileWalker,
        song_count: usize,
        next: Option<WalkResult>,
        inputs: &InputConfig,
    ) -> Self {
        let files = next.into_iter().chain(walk.by_ref()).collect();
        let mut listing = Self { files, skipped: std::mem::take(&mut walk.skipped), ..Self::default() };
        listing.select_tables_or_files(&walk.root, false, song_count);
        let mut tables: Vec<_> =
            listing.files.iter_mut().flatten().filter(|file| is_table_or_archive(&file.path)).collect();
        infer_table_labels(&mut tables, &walk.root, inputs);
        listing
    }

    /// Audio members are skipped.
    pub fn from_archive(archive: ArchiveReader, path: &Path, inputs: &InputConfig) -> Result<Self> {
        let mut listing = Self::default();
        let is_visible = |member: &Path| {
            member
                .ancestors()
                .take_while(|ancestor| *ancestor != path)
                .all(|ancestor| !super::walk::is_ignored(ancestor))
        };
        for (path, member) in archive.into_members(inputs.encoding).into_iter().filter(|(member, _)| is_visible(member))
        {
            let file = SongFile { path, member: Some(member), is_in_collection: true, ..SongFile::default() };
            if is_table_or_archive(&file.path) || (walk::is_song_file(&file.path) && !file.is_audio()) {
                listing.files.push(Ok(file));
            } else {
                walk::count_skipped_file(&mut listing.skipped, &file.path);
            }
        }
        // If all members are in one top-level directory that is not a genre, use it as the root.
        let top_directories: BTreeSet<_> =
            listing.files.iter().flatten().map(|file| get_top_directory(&file.path, path)).collect();
        let is_genre = |directory: &PathBuf| {
            directory
                .file_name()
                .and_then(|name| inputs.get_genre_tree()?.find_canonical_name(name.to_str()?))
                .is_some()
        };
        let wrapper_directory = top_directories
            .first()
            .filter(|_| top_directories.len() == 1)
            .cloned()
            .flatten()
            .filter(|directory| !is_genre(directory));
        listing.with_inferred_metadata(wrapper_directory.as_deref().unwrap_or(path), BTreeSet::new(), inputs)
    }

    /// `top_directories` are the direct children of `root`.
    fn with_inferred_metadata(
        mut self,
        root: &Path,
        top_directories: BTreeSet<PathBuf>,
        inputs: &InputConfig,
    ) -> Result<Self> {
        if inputs.requires_labels && inputs.label_table.is_none() {
            self.join_label_tables(root, inputs)?;
        }
        let uses_path_labels = inputs.requires_labels && inputs.label_table.is_none() && self.label_tables.is_empty();
        let has_tables = self.select_tables_or_files(root, uses_path_labels, 0);
        let (audio_files, other_files): (Vec<_>, Vec<_>) =
            self.files.iter_mut().flatten().partition(|file| file.is_audio());
        let (mut tables, mut lyric_files): (Vec<_>, Vec<_>) =
            other_files.into_iter().partition(|file| has_tables && is_table_or_archive(&file.path));
        // If most songs are audio files, this is a music library, whose directories are artists and not labels.
        let has_labels = uses_path_labels && audio_files.len() < lyric_files.len();
        path_metadata::infer_lyric_file_metadata(&mut lyric_files, root, has_labels, inputs);
        infer_table_labels(&mut tables, root, inputs);
        if has_labels && !has_tables {
            self.check_label_directories(root, top_directories, inputs.get_label_noun())?;
        }
        Ok(self)
    }

    /// Labels the lyric files from the tables that name them, unless their directories are known genres.
    fn join_label_tables(&mut self, root: &Path, inputs: &InputConfig) -> Result<()> {
        let files = self.files.iter_mut().flatten().filter(|file| !file.is_audio() && !is_auxiliary_file(&file.path));
        let (tables, mut lyric_files): (Vec<_>, Vec<_>) = files.partition(|file| is_table_or_archive(&file.path));
        if tables.is_empty()
            || tables.len() >= lyric_files.len()
            || (inputs.label_column.is_none() && path_metadata::has_genre_directories(&lyric_files, root, inputs))
        {
            return Ok(());
        }
        for table in tables {
            if join_label_table(table, &mut lyric_files, inputs)? > 0 {
                self.label_tables.push(table.path.clone());
            }
        }
        let is_song = |file: &SongFile| !self.label_tables.contains(&file.path) && !is_auxiliary_file(&file.path);
        if !self.label_tables.is_empty() {
            self.files.retain(|entry| entry.as_ref().ok().is_none_or(is_song));
        }
        Ok(())
    }

    /// Keeps tables only if they outnumber the songs, since they are otherwise indexes, playlists or results. Returns
    /// whether tables are kept.
    fn select_tables_or_files(&mut self, root: &Path, is_labelled: bool, previous_song_count: usize) -> bool {
        let table_count = self.files.iter().flatten().filter(|file| is_table_or_archive(&file.path)).count();
        if table_count == 0 {
            return false;
        }
        let is_unlabelled = |file: &SongFile| is_labelled && !file.is_audio() && file.path.parent() == Some(root);
        let is_song = |file: &&SongFile| Self::is_unambiguous_song(file) && !is_unlabelled(file);
        let has_tables = table_count > previous_song_count + self.files.iter().flatten().filter(is_song).count();
        // Spark's metadata files and directories start with `_`.
        let is_spark_metadata = |path: &Path| {
            path.strip_prefix(root).is_ok_and(|path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"_")))
        };
        let is_skipped = |path: &Path| {
            if has_tables {
                is_auxiliary_file(path) || (is_table_or_archive(path) && is_spark_metadata(path))
            } else {
                is_table_or_archive(path)
            }
        };
        for entry in
            self.files.extract_if(.., |entry| entry.as_ref().is_ok_and(|file| is_skipped(&file.path))).flatten()
        {
            walk::count_skipped_file(&mut self.skipped, &entry.path);
        }
        has_tables
    }

    /// Rejects a label directory with no songs, which would otherwise drop a class silently.
    fn check_label_directories(&self, root: &Path, mut empty_directories: BTreeSet<PathBuf>, noun: &str) -> Result<()> {
        for path in self.files.iter().map(|entry| entry.as_ref().map_or_else(|(path, _)| path, |file| &file.path)) {
            if empty_directories.is_empty() {
                break;
            }
            // An unreadable path may be the top-level directory itself.
            empty_directories.remove(&get_top_directory(path, root).unwrap_or_else(|| path.clone()));
        }
        empty_directories.first().map_or(Ok(()), |directory| {
            let hint = "put lyric files (.txt, .lrc and so on) in it, or remove it";
            Err(Error::invalid_input(directory.display(), format!("this {noun} directory has no songs"), hint))
        })
    }
}

fn get_top_directory(file: &Path, root: &Path) -> Option<PathBuf> {
    Some(root.join(file.parent()?.strip_prefix(root).ok()?.iter().next()?))
}

fn is_auxiliary_file(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| AUXILIARY_FILE_STEMS.iter().any(|name| stem.eq_ignore_ascii_case(name)))
        && has_extension(path, &["txt", "html", "rtf", "json"])
}
