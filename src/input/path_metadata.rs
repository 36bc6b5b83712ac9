//! Infers labels, artists and titles from directory and file names.

use std::path::Path;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;

use super::bytes::get_file_stem;
use super::columns::{ARTIST_COLUMNS, resolve_column_names};
use super::config::InputConfig;
use super::naming;
use super::naming::DirectoryLevels;
use super::song_file::SongFile;
use super::table::normalise_column_name;

/// Returns the directory levels of `files`, and the directory index of each file.
fn build_directory_levels(files: &[&mut SongFile], root: &Path, inputs: &InputConfig) -> (DirectoryLevels, Vec<usize>) {
    let mut directories: Vec<&Path> = Vec::new();
    let mut directory_indices = Vec::with_capacity(files.len());
    for file in files {
        let directory = file.path.parent().unwrap_or(root);
        if directories.last().is_none_or(|last| last.as_os_str() != directory.as_os_str()) {
            directories.push(directory);
        }
        directory_indices.push(directories.len() - 1);
    }
    let relative_paths: Vec<_> =
        directories.iter().map(|directory| directory.strip_prefix(root).unwrap_or(Path::new(""))).collect();
    (DirectoryLevels::new(&relative_paths, &inputs.label_rules.tree), directory_indices)
}

/// Whether `files` are in several directories below `root`, at least half of which are known genres.
pub fn has_genre_directories(files: &[&mut SongFile], root: &Path, inputs: &InputConfig) -> bool {
    let (levels, _) = build_directory_levels(files, root, inputs);
    let names = Vec::from_iter(levels.get_distinct_names(0));
    inputs.get_genre_tree().is_some_and(|tree| naming::infer_labels(&names, Some(tree)).is_some())
}

/// Returns the directories after which most of `files` are named and numbered, as in `Angry/angry_1.txt`. Data sets name
/// files after their class in this way, so these directories are not artists.
fn find_numbered_directories(files: &[&mut SongFile]) -> HashSet<String> {
    let find_directory = |file: &&mut SongFile| {
        let directory = file.path.parent()?.file_name()?.to_str()?;
        let stem = get_file_stem(&file.path);
        let is_numbered = stem.ends_with(|c: char| c.is_ascii_digit())
            && normalise_column_name(&stem)
                .strip_prefix(&normalise_column_name(directory))
                .is_some_and(naming::is_noise);
        is_numbered.then(|| directory.to_owned())
    };
    let directories: Vec<_> = files.iter().filter_map(find_directory).collect();
    if 2 * directories.len() > files.len() { directories.into_iter().collect() } else { HashSet::default() }
}

/// Returns the genre in each file name, as in `blues.00001.txt`, if the names are only a few genres and numbers.
fn infer_labels_from_file_names(files: &[&mut SongFile], inputs: &InputConfig) -> Option<Vec<Option<String>>> {
    let stems: Vec<_> = files.iter().map(|file| get_file_stem(&file.path)).collect();
    let names: Vec<_> = stems.iter().map(|stem| stem.trim_end_matches(|c: char| c.is_ascii_digit())).collect();
    let labels = naming::infer_labels(&names, Some(inputs.get_genre_tree()?))?;
    (2 * labels.iter().collect::<HashSet<_>>().len() <= labels.len()).then_some(labels)
}

/// Sets the label, artist and title of lyric files under `root`. If `has_labels`, level 0 holds the labels.
pub fn infer_lyric_file_metadata(files: &mut [&mut SongFile], root: &Path, has_labels: bool, inputs: &InputConfig) {
    let (levels, directory_indices) = build_directory_levels(files, root, inputs);
    let labels: Vec<_> = levels.get_distinct_names(0).into_iter().filter(|_| has_labels).collect();
    let file_name_artist_count = infer_credits_from_file_names(files, &labels, inputs);
    // If file names contain artists, ignore level 0 and any level with more directories than artists (albums).
    let numbered_directories = find_numbered_directories(files);
    let has_label_level =
        has_labels || levels.get_distinct_names(0).iter().any(|name| numbered_directories.contains(*name));
    let artist_level = levels.find_artist_level(has_label_level, &inputs.label_rules.tree).filter(|&level| {
        file_name_artist_count == 0 || (level > 0 && levels.get_distinct_names(level).len() <= file_name_artist_count)
    });
    for (file, directory_index) in files.iter_mut().zip(directory_indices) {
        file.label = levels.get_name(directory_index, 0).filter(|_| has_labels).map(str::to_owned);
        if let Some(artist) = artist_level.and_then(|level| levels.get_name(directory_index, level)) {
            file.artist = Some(artist.to_owned());
        }
    }
    if has_labels && labels.is_empty() {
        let labels = infer_labels_from_file_names(files, inputs).unwrap_or_default();
        files.iter_mut().zip(labels).for_each(|(file, label)| file.label = label);
    }
}

/// Sets artists and titles from the file names, and returns the number of distinct artists.
pub fn infer_credits_from_file_names(files: &mut [&mut SongFile], labels: &[&str], inputs: &InputConfig) -> usize {
    let stems: Vec<_> = files.iter().map(|file| get_file_stem(&file.path)).collect();
    let numbered_directories = find_numbered_directories(files);
    let labels: Vec<&str> = labels.iter().copied().chain(numbered_directories.iter().map(String::as_str)).collect();
    let credits =
        naming::infer_credits(&stems.iter().map(|stem| &**stem).collect::<Vec<_>>(), &labels, &inputs.label_rules.tree);
    let artist_count = credits.iter().flatten().map(|(artist, _)| artist).collect::<HashSet<_>>().len();
    let credits: Vec<_> =
        credits.into_iter().map(|credit| credit.map(|(artist, title)| (artist.to_owned(), title.to_owned()))).collect();
    files.iter_mut().zip(credits).for_each(|(file, credit)| (file.artist, file.title) = credit.unzip());
    artist_count
}

/// Sets the fallback label and artist of each table from a partition such as `genre=Rock`. Without partitions, infers
/// the label from the directory or file names.
pub fn infer_table_labels(tables: &mut [&mut SongFile], root: &Path, inputs: &InputConfig) {
    let label_names = resolve_column_names(&inputs.label_column, inputs.default_label_columns);
    for table in tables.iter_mut() {
        (table.label, table.artist) =
            (find_partition_value(&table.path, &label_names), find_partition_value(&table.path, ARTIST_COLUMNS));
    }
    if !inputs.requires_labels || inputs.label_column.is_some() || tables.iter().any(|table| table.label.is_some()) {
        return;
    }
    let (levels, directory_indices) = build_directory_levels(tables, root, inputs);
    let get_level_names = |level: usize| {
        directory_indices
            .iter()
            .map(|&directory_index| levels.get_name(directory_index, level).unwrap_or(""))
            .collect::<Vec<_>>()
    };
    let stems: Vec<_> = tables.iter().map(|table| get_file_stem(&table.path)).collect();
    let candidate_names =
        (0..levels.get_depth()).map(get_level_names).chain([stems.iter().map(|stem| &**stem).collect()]);
    let genre_labels =
        candidate_names.into_iter().find_map(|names| naming::infer_labels(&names, inputs.get_genre_tree()));
    // As for lyric files, level 0 directories are labels even if they are not known genres.
    let is_unpartitioned = |names: &Vec<&str>| root != Path::new("") && names.iter().all(|name| !name.contains('='));
    let labels =
        genre_labels.or_else(|| naming::infer_labels(&Some(get_level_names(0)).filter(is_unpartitioned)?, None));
    tables.iter_mut().zip(labels.unwrap_or_default()).for_each(|(table, label)| table.label = label);
}

/// Returns the value of a Hive-style `NAME=VALUE` directory in `path` whose `NAME` is in `names`.
fn find_partition_value(path: &Path, names: &[&str]) -> Option<String> {
    let mut pairs = path.parent()?.iter().filter_map(|directory| directory.to_str()?.split_once('='));
    let (_, value) =
        pairs.find(|(key, _)| names.iter().any(|name| normalise_column_name(name) == normalise_column_name(key)))?;
    (value != "__HIVE_DEFAULT_PARTITION__").then(|| percent_decode_str(value).decode_utf8_lossy().into_owned())
}
