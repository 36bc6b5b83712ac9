//! Atomic file writes, and the removal of their temporary files on a signal.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::{fs, io};

use tempfile::{NamedTempFile, TempPath};

use super::ordered_parallel_map::lock_ignoring_poison;
use crate::{Error, Result};

static PENDING_FILES: Mutex<PendingFileRegistry> =
    Mutex::new(PendingFileRegistry { files: Vec::new(), init_hook: None });

struct PendingFileRegistry {
    files: Vec<TempPath>,
    init_hook: Option<fn()>,
}

fn lock_registry() -> MutexGuard<'static, PendingFileRegistry> {
    lock_ignoring_poison(&PENDING_FILES)
}

/// Registers `hook` to run once, before the first [`PendingFile`] is created.
pub fn set_pending_file_init_hook(hook: fn()) {
    lock_registry().init_hook = Some(hook);
}

/// Deletes every [`PendingFile`], then calls `terminate` with the registry locked, so that none is created or persisted
/// meanwhile.
pub fn discard_pending_files(terminate: impl FnOnce()) {
    let mut registry = lock_registry();
    registry.files.clear();
    terminate();
}

/// A temporary file that will replace another file. It is deleted on drop and by [`discard_pending_files`].
pub struct PendingFile(PathBuf);

impl PendingFile {
    pub fn new(create: impl FnOnce() -> io::Result<(File, TempPath)>) -> io::Result<(File, Self)> {
        let mut registry = lock_registry();
        if let Some(hook) = registry.init_hook.take() {
            hook();
        }
        let (file, path) = create()?;
        let pending_file = Self(path.to_path_buf());
        registry.files.push(path);
        Ok((file, pending_file))
    }

    /// Atomically renames the file to `target`.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        let mut registry = lock_registry();
        let path = registry.files.extract_if(.., |path| **path == self.0).next().ok_or(io::ErrorKind::Interrupted)?;
        Ok(path.persist(target)?)
    }
}

impl AsRef<Path> for PendingFile {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        lock_registry().files.retain(|path| **path != self.0);
    }
}

/// Atomically replaces the contents of `path` with `bytes`. Use it for lyricknn's own cache and state files, and
/// `OutputFile` for a path from the user.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically_with(path, |writer| writer.write_all(bytes))
}

/// Follows symbolic links and preserves the mode of an existing file.
pub(super) fn write_atomically_with(
    path: &Path,
    write_contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<()> {
    let write_buffered = |file: &File| {
        let mut writer = BufWriter::with_capacity(64 << 10, file);
        write_contents(&mut writer).and_then(|()| writer.flush())
    };
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let write = || {
        let existing_metadata = fs::metadata(&target).ok();
        // Write to devices and pipes directly, because a rename would replace them.
        if existing_metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return write_buffered(&File::create(&target)?);
        }
        let (file, pending_file) = PendingFile::new(|| create_temporary_file(&target).map(NamedTempFile::into_parts))?;
        if let Some(existing_metadata) = existing_metadata {
            file.set_permissions(existing_metadata.permissions())?;
        }
        write_buffered(&file)?;
        file.sync_all()?;
        pending_file.persist(&target)
    };
    write().map_err(Error::map_io(path))
}

/// Creates a hidden file in the directory of `target`, with the default permissions of a new file.
pub fn create_temporary_file(target: &Path) -> io::Result<NamedTempFile> {
    let directory = target.parent().filter(|directory| !directory.is_empty());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.prefix(".lyricknn-").tempfile_in(directory.unwrap_or(Path::new(".")))
}

/// Creates `path` and its missing ancestors, accessible only to the user.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Returns lyricknn's cache directory, or `None` if the user has no home directory.
#[cfg(any(feature = "cli", feature = "fetch"))]
pub fn get_cache_directory() -> Option<PathBuf> {
    let base_directories = etcetera::choose_base_strategy().ok()?;
    Some(etcetera::BaseStrategy::cache_dir(&base_directories).join("lyricknn"))
}
