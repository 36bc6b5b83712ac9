//! The library's error type. Each error states a cause and, where possible, a hint for fixing it.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fmt, io};

/// A result whose error is this library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason that an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be read or written.
    #[error("{}: {cause}{}", path.display(), get_io_hint(cause))]
    Io {
        /// The path of the file or directory.
        path: PathBuf,
        /// The underlying I/O error.
        cause: io::Error,
    },
    /// An input is malformed, ambiguous or exceeds a limit.
    #[error("{place}: {problem}; {remedy}")]
    Input {
        /// The location: the file path, with the line number if known.
        place: String,
        /// A description of the error.
        problem: String,
        /// A hint for fixing the error.
        remedy: String,
    },
    /// The training songs have no labels.
    #[error(transparent)]
    Unlabelled(Box<Self>),
    /// The data was read, but is insufficient for the operation or incompatible with the settings.
    #[error("{problem}; {remedy}")]
    Unusable {
        /// A description of the error.
        problem: String,
        /// A hint for fixing the error.
        remedy: String,
    },
    /// A model file is truncated, corrupt, of another format, or from a newer release.
    #[error("{}: {problem}; {remedy}", path.display())]
    ModelFile {
        /// The path of the model file.
        path: PathBuf,
        /// A description of the error.
        problem: String,
        /// A hint for fixing the error.
        remedy: String,
    },
    /// A lyrics server is unreachable, or its response is an error or is invalid.
    #[error("{url}: {problem}; {remedy}")]
    Fetch {
        /// The root URL of the server, without credentials.
        url: String,
        /// A description of the error.
        problem: String,
        /// A hint for fixing the error.
        remedy: String,
    },
}

impl Error {
    /// For `map_err`: attaches the path to an I/O error.
    pub(crate) fn map_io(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn invalid_input(location: impl Display, problem: impl Display, hint: impl Display) -> Self {
        Self::Input { place: location.to_string(), problem: problem.to_string(), remedy: hint.to_string() }
    }

    pub(crate) fn into_unlabelled(self) -> Self {
        Self::Unlabelled(Box::new(self))
    }

    pub(crate) fn unusable_data(problem: impl Display, hint: impl Display) -> Self {
        Self::Unusable { problem: problem.to_string(), remedy: hint.to_string() }
    }
}

fn get_io_hint(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::NotFound => "; check the path",
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => "; check the permissions",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "; free some disk space",
        io::ErrorKind::IsADirectory => "; specify a file",
        _ => "",
    }
}

/// The snake-case name of a setting in a message: `format!("lower {}", Setting("min_count"))`.
///
/// It displays as `` `min_count` `` unless a formatter is installed. The CLI installs one that prints the flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Setting(pub &'static str);

static SETTING_FORMATTER: OnceLock<fn(Setting) -> String> = OnceLock::new();

impl Setting {
    /// Installs the process-wide formatter. Call it once at startup, so that it also applies to warnings and per-item
    /// errors.
    pub(crate) fn set_formatter(format_setting: fn(Self) -> String) {
        SETTING_FORMATTER.get_or_init(|| format_setting);
    }
}

impl Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SETTING_FORMATTER.get() {
            Some(format_setting) => formatter.write_str(&format_setting(*self)),
            None => write!(formatter, "`{}`", self.0),
        }
    }
}
