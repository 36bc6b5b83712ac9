//! Overwrite protection for every file that the user names as an output.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io, path};

use same_file::Handle;

use super::files::write_atomically_with;
use crate::{Error, Result};

/// The number of leading bytes that identify the format of an existing file.
const PREFIX_BYTES: u64 = 512;

/// Set if standard output is redirected to a regular file.
static STDOUT_FILE: LazyLock<Option<Handle>> = LazyLock::new(|| Handle::stdout().ok().filter(is_regular_file));

/// A path that can be written without destroying an unrelated file.
#[derive(Clone, Debug)]
pub struct OutputFile(PathBuf);

impl OutputFile {
    /// Fails if the parent directory of `path` is missing, or if `path` is a directory, read-only, or a non-empty file
    /// whose first 512 bytes `matches_format` rejects. This stops `--html *.txt` from overwriting an input.
    ///
    /// `format_name` completes the message "this file exists and is not …". Call this before any slow work.
    pub fn new(path: &Path, format_name: &str, matches_format: &dyn Fn(&[u8]) -> bool) -> Result<Self> {
        let reject = |problem: &str, hint: &str| Err(Error::invalid_input(path.display(), problem, hint));
        if let Some(directory) = path.parent().filter(|directory| !directory.is_empty()) {
            fs::metadata(directory).map_err(Error::map_io(directory))?;
        }
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => return reject("the output path is a directory", "specify a file"),
            Ok(metadata) if metadata.is_file() => {
                let mut prefix = Vec::new();
                let read_result = File::open(path).and_then(|file| file.take(PREFIX_BYTES).read_to_end(&mut prefix));
                if read_result.map_err(Error::map_io(path))? > 0 && !matches_format(&prefix) {
                    let problem = format!("this file exists and is not {format_name}");
                    return reject(&problem, "choose another name, or delete it first");
                }
                // A rename ignores the permissions of the target, so check them explicitly.
                if metadata.permissions().readonly() {
                    return reject("this file is read-only", "choose another name, or make it writable");
                }
            }
            _ => {}
        }
        Ok(Self(path.to_owned()))
    }

    pub fn get_path(&self) -> &Path {
        &self.0
    }

    /// Atomically replaces the contents of the file with `bytes`.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|writer| writer.write_all(bytes))
    }

    /// Like [`Self::write`], with a buffered writer. The existing file is unchanged if `write_contents` fails.
    pub fn write_with(&self, write_contents: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<()> {
        write_atomically_with(&self.0, write_contents)
    }

    /// Fails if one of `outputs` is the same file as another output or as one of `inputs`, including through a link.
    pub fn check_distinct(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
        for (index, &output) in outputs.iter().enumerate() {
            let reject = |problem: &str, hint: &str| Err(Error::invalid_input(output.display(), problem, hint));
            let output_file = open_regular_file(output);
            let is_same_file = |other: &&Path| output_file.is_some() && open_regular_file(other) == output_file;
            let is_same_path = |other: &&Path| resolve_new_path(other) == resolve_new_path(output);
            if outputs[..index].iter().any(|other| is_same_file(other) || is_same_path(other)) {
                return reject("two outputs have this path", "use a different path for each");
            }
            if inputs.iter().any(is_same_file) {
                return reject("this output is also an input", "use a different output path");
            }
        }
        Ok(())
    }

    /// Returns the regular file that standard output is redirected to.
    pub fn get_stdout_file() -> Option<&'static Handle> {
        STDOUT_FILE.as_ref()
    }

    /// Whether standard output is redirected to `input`, where `-` is standard input.
    pub fn is_stdout(input: &Path) -> bool {
        let open_input = || if input.as_os_str() == "-" { Handle::stdin().ok() } else { open_regular_file(input) };
        STDOUT_FILE.is_some() && open_input() == *STDOUT_FILE
    }
}

/// Opening a FIFO would block, and a device may be both an input and an output.
fn open_regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

fn is_regular_file(handle: &Handle) -> bool {
    handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file())
}

/// Resolves the directory of a file that may not exist yet.
fn resolve_new_path(path: &Path) -> PathBuf {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = absolute.parent().and_then(|directory| directory.canonicalize().ok()).zip(absolute.file_name());
    resolved.map_or_else(|| absolute.clone(), |(directory, name)| directory.join(name))
}
