//! Enumerates the input paths: command-line arguments first, then the entries of `--files-from`.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::bytes::{check_input_is_not_stdout, format_input_name, is_standard_input};
use super::config::InputConfig;
use super::directory::DirectoryListing;
use super::song_file::SongFile;
use super::table::has_table_extension;
use super::validation::merge_skipped_counts;
use super::walk::SkippedFileCounts;
use super::{path_metadata, playlist, walk};
use crate::{Error, Result};

const MAX_PATH_BYTES: u64 = 64 << 10;
/// A path list may be unbounded, so the naming scheme is inferred per block of this many paths.
const MAX_PATHS_PER_BLOCK: usize = 100_000;

pub type InputFileIterator<'a> = Box<dyn Iterator<Item = Result<SongFile>> + Send + 'a>;
type PathIterator<'a> = Box<dyn Iterator<Item = Result<PathBuf>> + Send + 'a>;

/// Iterates over the input files, with metadata inferred from each block of names. An error is fatal.
pub fn iter_input_files(inputs: &InputConfig) -> Result<InputFileIterator<'_>> {
    let mut paths = iter_input_paths(inputs)?;
    let blocks = std::iter::from_fn(move || {
        // Check the whole block before any output is written, so that no output is appended to an input.
        let check_path = |path: Result<PathBuf>| {
            path.and_then(|path| {
                check_input_is_not_stdout(&path).map(|()| SongFile::from_path(path).with_finder(&inputs.sidecar_finder))
            })
        };
        let block: Result<Vec<_>> = paths.by_ref().take(MAX_PATHS_PER_BLOCK).map(check_path).collect();
        match block {
            Ok(files) if files.is_empty() => None,
            Ok(files) => Some(infer_path_metadata(files, inputs).into_iter().map(Ok).collect()),
            Err(error) => Some(vec![Err(error)]),
        }
    });
    Ok(Box::new(blocks.flatten()))
}

fn infer_path_metadata(mut files: Vec<SongFile>, inputs: &InputConfig) -> Vec<SongFile> {
    let (mut tables, mut lyric_files): (Vec<_>, Vec<_>) =
        files.iter_mut().partition(|file| has_table_extension(&file.path));
    lyric_files.retain(|file| inputs.infer_artists && walk::is_song_file(&file.path) && !file.is_audio());
    path_metadata::infer_credits_from_file_names(&mut lyric_files, &[], inputs);
    path_metadata::infer_table_labels(&mut tables, Path::new(""), inputs);
    files
}

fn iter_input_paths(inputs: &InputConfig) -> Result<PathIterator<'_>> {
    let argument_paths = inputs.paths.iter().cloned().map(Ok);
    let Some(list_path) = &inputs.files_from else { return Ok(Box::new(argument_paths)) };
    check_input_is_not_stdout(list_path)?;
    let reader: Box<dyn Read + Send> = if is_standard_input(list_path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(list_path).map_err(Error::map_io(list_path))?)
    };
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let mut reader = decoder.utf8_passthru(true).strip_bom(true).build(reader);
    // A path has at most 4096 bytes, so a NUL-separated list has a NUL in its first 4097.
    let mut head = Vec::new();
    reader.by_ref().take(4097).read_to_end(&mut head).map_err(Error::map_io(list_path))?;
    let delimiter = if head.contains(&0) { 0 } else { b'\n' };
    let mut reader = BufReader::new(io::Cursor::new(head).chain(reader));
    let listed_paths = std::iter::from_fn(move || {
        loop {
            let mut name = Vec::new();
            match reader.by_ref().take(MAX_PATH_BYTES).read_until(delimiter, &mut name) {
                Err(cause) => return Some(Err(Error::map_io(list_path)(cause))),
                Ok(0) => return None,
                Ok(length) if length as u64 == MAX_PATH_BYTES => {
                    let hint = "separate the paths with newlines or NUL";
                    return Some(Err(Error::invalid_input(
                        format_input_name(list_path),
                        format!("not a list of paths: an entry reaches the limit of {MAX_PATH_BYTES} bytes"),
                        hint,
                    )));
                }
                Ok(_) => {}
            }
            name.pop_if(|byte| *byte == delimiter);
            name.pop_if(|byte| *byte == b'\r' && delimiter == b'\n');
            if !name.is_empty() {
                // In a path list, `-` is a regular file name.
                return Some(Ok(if name == b"-" { "./-".into() } else { convert_bytes_to_path(name) }));
            }
        }
    });
    Ok(Box::new(argument_paths.chain(listed_paths)))
}

#[cfg(unix)]
fn convert_bytes_to_path(name: Vec<u8>) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(name).into()
}

#[cfg(not(unix))]
fn convert_bytes_to_path(name: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy_owned(name).into()
}

/// Lists the files that `stream_songs` would read, in the same order, without opening them.
///
/// The result includes explicit paths that are missing, tables or `-`, unreadable directory entries, and label tables.
pub fn list_files(inputs: &InputConfig) -> Result<Vec<SongFile>> {
    list_files_counting_skipped(inputs, &mut SkippedFileCounts::new())
}

/// Like [`list_files`], and adds the skipped files to `skipped`.
pub fn list_files_counting_skipped(inputs: &InputConfig, skipped: &mut SkippedFileCounts) -> Result<Vec<SongFile>> {
    let mut files = Vec::new();
    for file in iter_input_files(inputs)? {
        let file = file?;
        let listing = if !is_standard_input(&file.path) && file.path.is_dir() {
            DirectoryListing::from_directory(&file.path, inputs)?
        } else if playlist::is_playlist(&file.path) {
            DirectoryListing::from_playlist(&file.path, inputs)?
        } else {
            files.push(file);
            continue;
        };
        merge_skipped_counts(skipped, listing.skipped);
        files
            .extend(listing.files.into_iter().map(|entry| entry.unwrap_or_else(|(path, _)| SongFile::from_path(path))));
        files.extend(listing.label_tables.into_iter().map(SongFile::from_path));
    }
    files.extend(inputs.label_table.clone().map(SongFile::from_path));
    Ok(files)
}
