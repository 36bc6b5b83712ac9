//! Infers labels from directory, table and sheet names, and finds the directory level that holds artists.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::words::{ArtistNameValidator, has_split_word, is_noise, is_split_name};
use crate::metadata::taxonomy::GenreTree;

/// The path components of each directory below the root, without data set splits such as `Train` and `Test`.
pub struct DirectoryLevels(Vec<Vec<String>>);

impl DirectoryLevels {
    /// `directories` are relative to the root.
    pub fn new(directories: &[&Path], tree: &GenreTree) -> Self {
        let split_path = |directory: &&Path| directory.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        let mut levels = Self(directories.iter().map(split_path).collect());
        for level in (0..levels.get_depth()).rev() {
            let names = levels.get_distinct_names(level);
            // A level is a split only if at least half its names are, since Train is also a band.
            if 2 * names.iter().filter(|name| is_split_name(name)).count() >= names.len() {
                for path in levels.0.iter_mut().filter(|path| path.get(level).is_some_and(|name| is_split_name(name))) {
                    path.remove(level);
                }
            }
        }
        while levels.has_wrapper_directory(tree) {
            levels.0.iter_mut().filter(|path| !path.is_empty()).for_each(|path| drop(path.remove(0)));
        }
        levels.strip_split_names();
        levels
    }

    /// Whether level 0 is a single directory, such as `data`, that only contains the actual first level.
    fn has_wrapper_directory(&self, tree: &GenreTree) -> bool {
        let (outer, inner) = (self.get_distinct_names(0), self.get_distinct_names(1));
        let is_genre = |name: &&&str| tree.find_canonical_name(name).is_some();
        let Some(wrapper) = outer.first().filter(|_| outer.len() == 1 && !inner.is_empty()) else { return false };
        is_noise(wrapper)
            || (tree.resolve_genre(wrapper).is_none() && 2 * inner.iter().filter(is_genre).count() > inner.len())
    }

    /// Maps `rock_train` and `rock_test` to `rock`.
    fn strip_split_names(&mut self) {
        let names: Vec<&str> = self.0.iter().filter_map(|path| path.first()).map(String::as_str).collect();
        let stripped = names.iter().all(|name| has_split_word(name)).then(|| infer_labels(&names, None)).flatten();
        for (name, stripped) in self.0.iter_mut().filter_map(|path| path.first_mut()).zip(stripped.unwrap_or_default())
        {
            *name = stripped.unwrap_or_else(|| name.clone());
        }
    }

    pub fn get_depth(&self) -> usize {
        self.0.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Returns the path component at `level` of the directory at `directory_index`.
    pub fn get_name(&self, directory_index: usize, level: usize) -> Option<&str> {
        self.0[directory_index].get(level).map(String::as_str)
    }

    pub fn get_distinct_names(&self, level: usize) -> BTreeSet<&str> {
        (0..self.0.len()).filter_map(|directory_index| self.get_name(directory_index, level)).collect()
    }

    /// Returns the first level whose names can be artists. Skips level 0 if `has_labels`.
    pub fn find_artist_level(&self, has_labels: bool, tree: &GenreTree) -> Option<usize> {
        let validator = ArtistNameValidator::new(&[], tree);
        (usize::from(has_labels)..self.get_depth()).find(|&level| {
            !self.is_repeated_under_each_parent(level)
                && validator.are_artists(self.get_distinct_names(level).into_iter())
        })
    }

    /// Whether several parents all have the same small set of subdirectories, such as `English` and `Spanish`.
    fn is_repeated_under_each_parent(&self, level: usize) -> bool {
        const MAX_REPEATED_NAME_COUNT: usize = 3;
        let pairs: BTreeSet<_> = self.0.iter().filter_map(|path| path.get(level.checked_sub(1)?..=level)).collect();
        let parents: BTreeSet<_> = pairs.iter().map(|pair| &pair[0]).collect();
        let name_count = self.get_distinct_names(level).len();
        parents.len() > 1 && name_count <= MAX_REPEATED_NAME_COUNT && pairs.len() == parents.len() * name_count
    }
}

/// Extracts a label from each of `names`, such as `lyrics_hip_hop_train`, by trimming numbers, filler words and words
/// common to all names. Returns `None` unless there are at least two distinct labels. With a `tree`, at least half must
/// be known genres, since one table per artist is also common.
pub fn infer_labels(names: &[&str], tree: Option<&GenreTree>) -> Option<Vec<Option<String>>> {
    let occurs_in =
        |word: &str, name: &str| iter_word_ranges(name).any(|word_range| name[word_range].eq_ignore_ascii_case(word));
    let is_genre = |word: &str| tree.is_some_and(|tree| tree.find_canonical_name(word).is_some());
    let first = names.first()?;
    let mut shared_words: Vec<_> = iter_word_ranges(first).map(|word| &first[word]).collect();
    shared_words.retain(|word| names.iter().all(|name| occurs_in(word, name)) && !is_genre(word));
    let is_distinctive =
        |word: &str| !is_noise(word) && !shared_words.iter().any(|shared_word| shared_word.eq_ignore_ascii_case(word));
    let labels: Vec<_> =
        names.iter().map(|name| find_label_span(name, &is_distinctive).map(|label| label.replace('_', " "))).collect();
    let distinct: BTreeSet<_> = labels.iter().flatten().collect();
    let known_count =
        distinct.iter().filter(|label| tree.is_none_or(|tree| tree.resolve_genre(label).is_some())).count();
    (distinct.len() > 1 && 2 * known_count >= distinct.len()).then_some(labels)
}

/// Returns the part of `name` from its first distinctive word to its last.
fn find_label_span<'a>(name: &'a str, is_distinctive: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    let word_ranges: Vec<_> = iter_word_ranges(name).filter(|word| is_distinctive(&name[word.clone()])).collect();
    Some(&name[word_ranges.first()?.start..word_ranges.last()?.end])
}

/// Splits `name` at delimiters and at camel-case boundaries, as in `RockLyrics`.
fn iter_word_ranges(name: &str) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut is_after_lowercase) = (0, false);
    name.char_indices().chain([(name.len(), ' ')]).filter_map(move |(offset, c)| {
        let is_delimiter = "_- .()[]".contains(c);
        let is_end = is_delimiter || (is_after_lowercase && c.is_uppercase());
        is_after_lowercase = c.is_lowercase();
        is_end.then(|| std::mem::replace(&mut start, offset + usize::from(is_delimiter))..offset)
    })
}
