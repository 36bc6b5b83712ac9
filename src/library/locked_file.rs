//! An exclusively locked file that can be replaced atomically.

use std::fs::{File, Metadata};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempPath;

use crate::base::files::PendingFile;
use crate::{Error, Result};

/// Bounds memory use, because a file is rewritten in memory.
const MAX_AUDIO_FILE_BYTES: u64 = 2 << 30;

/// The modification time that a replaced file gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModificationTime {
    Now,
    Preserved,
}

pub struct LockedFile {
    /// The canonical path, so that a rename replaces the target and not a symbolic link.
    pub path: PathBuf,
    file: File,
    metadata: Metadata,
}

impl LockedFile {
    /// Opens the file, blocking until the exclusive lock is acquired.
    pub fn open(path: &Path) -> Result<Self> {
        let open_and_lock = || loop {
            let path = fs::canonicalize(path)?;
            // NFS locks only a file that is open for writing.
            let file = File::options().read(true).write(true).open(&path).or_else(|_| File::open(&path))?;
            file.lock()?;
            let locked_file = Self { metadata: file.metadata()?, path, file };
            // The previous lock holder may have replaced the file.
            if locked_file.is_unchanged()? {
                // A killed process may have left its temporary copy behind.
                let _ = fs::remove_file(locked_file.get_copy_path());
                return Ok(locked_file);
            }
        };
        open_and_lock().map_err(Error::map_io(path))
    }

    pub fn read_bytes(&self) -> Result<Vec<u8>> {
        if self.metadata.len() > MAX_AUDIO_FILE_BYTES {
            return Err(make_size_error(&self.path));
        }
        let mut bytes = Vec::new();
        (&self.file).read_to_end(&mut bytes).map_err(Error::map_io(&self.path))?;
        Ok(bytes)
    }

    /// Writes and syncs a temporary copy in the same directory, with the same owner, mode and extended attributes. The
    /// copy is deleted on drop.
    pub fn write_copy(&self, bytes: &[u8], modification_time: ModificationTime) -> Result<PendingFile> {
        check_replaceable(&self.path)?;
        let path = self.get_copy_path();
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let create_copy = || Ok((options.write(true).create_new(true).open(&path)?, TempPath::try_from_path(&path)?));
        let (mut file, copy) = PendingFile::new(create_copy).map_err(Error::map_io(&self.path))?;
        file.write_all(bytes).map_err(Error::map_io(&self.path))?;
        if modification_time == ModificationTime::Preserved {
            self.metadata.modified().and_then(|time| file.set_modified(time)).map_err(Error::map_io(&self.path))?;
        }
        #[cfg(unix)]
        self.copy_owner_and_xattrs(&file)?;
        if file.metadata().is_ok_and(|copy| copy.permissions() != self.metadata.permissions()) {
            file.set_permissions(self.metadata.permissions()).map_err(Error::map_io(&self.path))?;
        }
        file.sync_all().map_err(Error::map_io(&self.path))?;
        Ok(copy)
    }

    pub fn replace_with(self, copy: PendingFile) -> Result<()> {
        if !self.is_unchanged().map_err(Error::map_io(&self.path))? {
            return Err(Error::invalid_input(
                self.path.display(),
                "another process modified the file during the update",
                "retry later",
            ));
        }
        // Windows cannot rename over an open file. For the same reason, the rename fails if another process opens the
        // file first.
        #[cfg(windows)]
        drop(self.file);
        copy.persist(&self.path).map_err(Error::map_io(&self.path))?;
        sync_parent_directory(&self.path);
        Ok(())
    }

    /// The name is deterministic, so the next lock holder can delete a leftover copy.
    fn get_copy_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&self.metadata);
        #[cfg(not(unix))]
        let inode = 0;
        self.path.with_file_name(format!(".lyricknn-{inode:x}-{:08x}.tmp", crc32fast::hash(name)))
    }

    fn is_unchanged(&self) -> io::Result<bool> {
        let (current_metadata, original_metadata) = (fs::metadata(&self.path)?, &self.metadata);
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::ino(&current_metadata)
            != std::os::unix::fs::MetadataExt::ino(original_metadata)
        {
            return Ok(false);
        }
        Ok(current_metadata.len() == original_metadata.len()
            && current_metadata.modified().ok() == original_metadata.modified().ok())
    }

    #[cfg(unix)]
    fn copy_owner_and_xattrs(&self, copy: &File) -> Result<()> {
        use std::os::unix::fs::{MetadataExt, fchown};
        use xattr::FileExt;

        let owner = (self.metadata.uid(), self.metadata.gid());
        if !copy.metadata().is_ok_and(|copy| (copy.uid(), copy.gid()) == owner) {
            fchown(copy, Some(owner.0), Some(owner.1)).map_err(|_| {
                Error::invalid_input(
                    self.path.display(),
                    "cannot set the file's owner and group on the temporary copy",
                    "run as the file's owner",
                )
            })?;
        }
        for name in self.file.list_xattr().into_iter().flatten() {
            let Ok(Some(value)) = self.file.get_xattr(&name) else { continue };
            // The operating system sets security labels, and may forbid copying them.
            let is_security_label = name.as_encoded_bytes().starts_with(b"security.");
            match copy.set_xattr(&name, &value) {
                Err(error) if !is_security_label && error.kind() != io::ErrorKind::PermissionDenied => {
                    return Err(Error::map_io(&self.path)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Rejects a file that is read-only, has other hard links or exceeds `MAX_AUDIO_FILE_BYTES`. A rename alone ignores the
/// file mode.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let metadata = fs::metadata(path).map_err(Error::map_io(path))?;
    if metadata.permissions().readonly() {
        return Err(Error::invalid_input(path.display(), "the file is read-only", "make it writable with `chmod u+w`"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        let problem = "the file has other hard links, which replacing it would break";
        return Err(Error::invalid_input(path.display(), problem, "tag a copy of it, or use symbolic links"));
    }
    if metadata.len() > MAX_AUDIO_FILE_BYTES { Err(make_size_error(path)) } else { Ok(()) }
}

fn make_size_error(path: &Path) -> Error {
    Error::invalid_input(path.display(), "the file size exceeds the limit of 2 GiB", "set its genre in a tag editor")
}

/// Makes the directory entry of `path` durable, on file systems that support syncing a directory.
pub fn sync_parent_directory(path: &Path) {
    if let Some(Ok(directory)) = path.parent().map(File::open) {
        let _ = directory.sync_all();
    }
}
