//! Finds the audio files of a library that has moved.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::file_checksum::{FileChecksum, compute_file_checksum};
use crate::input::{InputConfig, SongFile};
use crate::{Error, Result, input};

pub fn canonicalise_paths(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    paths.iter().map(|path| fs::canonicalize(path).map_err(Error::map_io(path))).collect()
}

/// Returns the sorted canonical paths of the audio files under `search_paths`.
pub fn list_audio_files(search_paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files = input::list_files(&InputConfig::new(search_paths.to_vec()))?.into_iter().filter(SongFile::is_audio);
    let mut paths: Vec<_> = files.filter_map(|file| fs::canonicalize(file.path).ok()).collect();
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// Returns the number of trailing components that the paths have in common.
pub fn count_common_suffix(left: &Path, right: &Path) -> usize {
    left.iter().rev().zip(right.iter().rev()).take_while(|(left, right)| left == right).count()
}

/// Returns the path that is to `new_base` as `path` is to `old_base`. All paths are absolute.
pub fn rebase_path(path: &Path, old_base: &Path, new_base: &Path) -> Option<PathBuf> {
    let mut base_pairs = old_base.ancestors().zip(new_base.ancestors());
    base_pairs.find_map(|(old_base, new_base)| Some(new_base.join(path.strip_prefix(old_base).ok()?)))
}

/// Looks up a file's new path from its old path and its checksum.
pub struct MovedFileIndex<'a> {
    paths: &'a [PathBuf],
    by_suffix: HashMap<&'a Path, Vec<&'a Path>>,
    /// Built on first use, because it opens every file.
    by_checksum: Option<HashMap<FileChecksum, Vec<&'a Path>>>,
}

impl<'a> MovedFileIndex<'a> {
    pub fn new(paths: &'a [PathBuf]) -> Self {
        let mut by_suffix = HashMap::<_, Vec<&Path>>::default();
        for path in paths {
            iter_suffixes(path).for_each(|suffix| by_suffix.entry(suffix).or_default().push(path));
        }
        Self { paths, by_suffix, by_checksum: None }
    }

    /// Prefers a file with `checksum`. Without one, a file that has changed is recognised by its name and directory name.
    pub fn find_file(&mut self, old_path: &Path, checksum: FileChecksum) -> Option<&'a Path> {
        let suffix_match = iter_suffixes(old_path).find_map(|suffix| self.by_suffix.get(suffix));
        let suffix_match = suffix_match.filter(|paths| paths.len() == 1).map(|paths| paths[0]);
        if suffix_match.is_some_and(|path| compute_file_checksum(path).is_ok_and(|actual| actual == checksum)) {
            return suffix_match;
        }
        let by_checksum = self.by_checksum.get_or_insert_with(|| {
            let mut by_checksum = HashMap::<_, Vec<&Path>>::default();
            for path in self.paths {
                compute_file_checksum(path)
                    .into_iter()
                    .for_each(|checksum| by_checksum.entry(checksum).or_default().push(path));
            }
            by_checksum
        });
        let checksum_matches = by_checksum.get(&checksum).into_iter().flatten().copied();
        let suffix_match = suffix_match.filter(|path| count_common_suffix(path, old_path) > 1);
        checksum_matches.max_by_key(|path| count_common_suffix(path, old_path)).or(suffix_match)
    }
}

/// Yields `path` without its first 0, 1, 2, … components, down to the file name.
fn iter_suffixes(path: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(path), |path| {
        let mut components = path.components();
        components.next();
        Some(components.as_path()).filter(|suffix| !suffix.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_rebased() {
        for (path, old_base, new_base, expected) in [
            ("/music/a/1.mp3", "/music", "/disk/moved", Some("/disk/moved/a/1.mp3")),
            ("/home/music/1.mp3", "/home/plans", "/disk/plans", Some("/disk/music/1.mp3")),
            ("/music/1.mp3", "/a/b/c", "/d", None),
        ] {
            let actual = rebase_path(Path::new(path), Path::new(old_base), Path::new(new_base));
            assert_eq!(actual.as_deref(), expected.map(Path::new));
        }
    }
}
