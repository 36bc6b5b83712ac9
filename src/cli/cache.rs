//! On-disk LRU cache of trained models and similarity indexes, keyed by their inputs and settings.
//!
//! Cache errors are ignored: a corrupt, full or read-only cache causes a rebuild, never a failure.

use std::ffi::OsStr;
use std::fs;
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::Result;
use rayon::prelude::*;

use super::console;
use super::exit_status::ExitStatus;
use crate::base::files::{create_private_directory, get_cache_directory, write_atomically};
use crate::base::store;
use crate::base::store::StoredModel;
use crate::genre::model::Model;
use crate::input;
use crate::input::InputConfig;
use crate::similar::SimilarityIndex;

const MAX_CACHE_FILE_COUNT: usize = 16;
const MAX_CACHE_BYTES: u64 = 512 << 20;
/// Inputs up to this total size are keyed by content, because a small file can change twice within the file system's
/// timestamp resolution. Larger inputs are keyed by size and timestamps.
const MAX_HASHED_BYTES: u64 = 1 << 20;
/// The exit statuses of reading the inputs; the entry's file name records which one occurred.
const CACHEABLE_STATUSES: [ExitStatus; 2] = [ExitStatus::Success, ExitStatus::InputError];

/// Path of the shared library that contains this code, when it runs inside another process such as Python.
pub static PROGRAM_PATH: OnceLock<PathBuf> = OnceLock::new();

/// `flags` is a serialisation of all training settings, and `vectors_path` is the value of `--vectors`.
pub(super) fn get_or_train_model(
    inputs: &InputConfig,
    vectors_path: Option<&Path>,
    flags: &str,
    train: &dyn Fn() -> Result<(Model, ExitStatus)>,
) -> Result<(Model, ExitStatus)> {
    let warning = "some training songs could not be read; `lyricknn stats DATA` lists them";
    get_or_build_entry(&|| compute_cache_key(inputs, vectors_path, flags), "model", store::load_model, warning, train)
}

pub(super) fn get_or_build_index(
    collection: &InputConfig,
    build: &dyn Fn() -> Result<(SimilarityIndex, ExitStatus)>,
) -> Result<(SimilarityIndex, ExitStatus)> {
    let warning = "some songs of the collection could not be read; `lyricknn words COLLECTION` lists them";
    get_or_build_entry(&|| compute_cache_key(collection, None, ""), "index", store::map_cached_model, warning, build)
}

/// The size limits apply per `extension`. `warning` is printed on a cache hit if some of the entry's inputs were
/// unreadable.
fn get_or_build_entry<T: StoredModel>(
    compute_key: &dyn Fn() -> Option<u64>,
    extension: &str,
    open: fn(&Path) -> crate::Result<T>,
    warning: &str,
    build: &dyn Fn() -> Result<(T, ExitStatus)>,
) -> Result<(T, ExitStatus)> {
    let Some((cache_directory, cache_key)) = get_cache_directory().zip(compute_key()) else { return build() };
    let get_entry_path =
        |exit_status: ExitStatus| cache_directory.join(format_entry_name(cache_key, exit_status, extension));
    for exit_status in CACHEABLE_STATUSES {
        if let Ok(value) = open(&get_entry_path(exit_status)) {
            let _ = File::open(get_entry_path(exit_status)).and_then(|file| file.set_modified(SystemTime::now()));
            if exit_status != ExitStatus::Success {
                console::print_error(warning);
            }
            return Ok((value, exit_status));
        }
    }
    let (value, exit_status) = build()?;
    // Do not cache the value if the inputs changed while it was being built.
    if compute_key() == Some(cache_key)
        && create_private_directory(&cache_directory).is_ok()
        && write_atomically(&get_entry_path(exit_status), &store::to_bytes(&value)).is_ok()
    {
        evict_entries(&cache_directory, extension);
    }
    Ok((value, exit_status))
}

/// Returns `None` if the songs are not determined by files that can be read twice, as with a pipe or fetched lyrics.
fn compute_cache_key(inputs: &InputConfig, vectors_path: Option<&Path>, flags: &str) -> Option<u64> {
    if inputs.allows_missing_lyrics {
        return None;
    }
    let files = input::list_files(inputs).ok()?;
    let audio_paths = files.iter().filter(|file| file.is_audio()).map(|file| file.path.as_path());
    let sidecar_paths = inputs.sidecar_finder.list_candidate_files(audio_paths);
    let song_paths = files.into_iter().map(|file| file.path).chain(sidecar_paths);
    let paths: Vec<PathBuf> = song_paths.chain(vectors_path.map(Into::into)).collect();
    let file_metadata: Vec<Option<Metadata>> =
        paths.par_iter().with_min_len(1024).map(|path| fs::metadata(path).ok()).collect();
    if paths.iter().any(|path| path == Path::new("-"))
        || file_metadata.iter().flatten().any(|metadata| !metadata.is_file() && !metadata.is_dir())
    {
        return None;
    }
    let is_small = file_metadata.iter().flatten().map(Metadata::len).sum::<u64>() <= MAX_HASHED_BYTES;
    let mut hasher = DefaultHasher::new();
    let program_metadata =
        PROGRAM_PATH.get().cloned().map_or_else(std::env::current_exe, Ok).and_then(fs::metadata).ok();
    (env!("CARGO_PKG_VERSION"), program_metadata.as_ref().map(get_file_version), flags, format!("{inputs:?}"))
        .hash(&mut hasher);
    for (path, metadata) in paths.iter().zip(&file_metadata) {
        path.hash(&mut hasher);
        if is_small {
            fs::read(path).ok().hash(&mut hasher)
        } else {
            metadata.as_ref().map(get_file_version).hash(&mut hasher)
        }
    }
    Some(hasher.finish())
}

/// Returns a value that changes when the file is modified. On Unix it includes `ctime`, so resetting `mtime` does not
/// hide a change.
fn get_file_version(metadata: &Metadata) -> impl Hash + use<> {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    (metadata.len(), metadata.modified().ok(), identity)
}

fn format_entry_name(cache_key: u64, exit_status: ExitStatus, extension: &str) -> String {
    format!("{cache_key:016x}-{}.{extension}", exit_status as u8)
}

/// Whether `name` matches [`format_entry_name`]. Other files in the cache directory must not be evicted.
fn is_cache_entry_name(name: &OsStr, extension: &str) -> bool {
    let cache_key = name.to_str().and_then(|name| u64::from_str_radix(name.get(..16)?, 16).ok());
    cache_key.is_some_and(|cache_key| {
        CACHEABLE_STATUSES.iter().any(|&exit_status| name == &*format_entry_name(cache_key, exit_status, extension))
    })
}

/// Removes the least recently used entries beyond `MAX_CACHE_FILE_COUNT` or `MAX_CACHE_BYTES`. The newest entry is
/// always kept.
fn evict_entries(cache_directory: &Path, extension: &str) {
    let entries = fs::read_dir(cache_directory)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| is_cache_entry_name(&entry.file_name(), extension));
    let read_metadata =
        |entry: fs::DirEntry| entry.metadata().ok().filter(Metadata::is_file).map(|metadata| (metadata, entry.path()));
    let mut files: Vec<(Metadata, PathBuf)> = entries.filter_map(read_metadata).collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    let mut total_bytes = 0;
    for (index, (metadata, path)) in files.iter().enumerate() {
        total_bytes += metadata.len();
        if index >= MAX_CACHE_FILE_COUNT || index > 0 && total_bytes > MAX_CACHE_BYTES {
            let _ = fs::remove_file(path);
        }
    }
}
