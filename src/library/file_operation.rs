//! The planned or completed change to the genres of one file.

use std::path::PathBuf;

use super::file_checksum::FileChecksum;
use crate::Error;

/// The condition that a file must meet at the time it is written.
#[derive(Clone, Copy)]
pub enum WritePrecondition {
    /// The file's genres equal `FileOperation::old_genres`.
    UnchangedGenres,
    UnchangedChecksum(FileChecksum),
}

/// The pending or completed action on a file.
pub enum FileAction {
    Write(WritePrecondition),
    Written,
    Restored,
    Kept(&'static str),
    Skipped(&'static str),
    Failed(Error),
}

impl FileAction {
    pub fn get_name_and_reason(&self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Write(_) => ("would write", None),
            Self::Written => ("written", None),
            Self::Restored => ("restored", None),
            Self::Kept(reason) => ("kept", Some(reason)),
            Self::Skipped(reason) => ("skipped", Some(reason)),
            Self::Failed(_) => ("failed", None),
        }
    }

    pub fn is_change(&self) -> bool {
        matches!(self, Self::Write(_) | Self::Written | Self::Restored)
    }

    pub fn get_error(&self) -> Option<&Error> {
        if let Self::Failed(error) = self { Some(error) } else { None }
    }
}

pub struct FileOperation {
    pub path: PathBuf,
    /// The genres to write; empty if no prediction meets the confidence threshold.
    pub genres: Vec<String>,
    /// Whether the genres are the user's own, in which case no provenance tag is written.
    pub is_user_edited: bool,
    /// Whether the genres are a normalised form of `old_genres`, and not a prediction.
    pub is_normalisation: bool,
    /// The file's genres before this run.
    pub old_genres: Vec<String>,
    pub action: FileAction,
    /// An index into `TagPlan::albums`.
    pub album_index: Option<usize>,
    /// Whether the policy allows the file's genre to change.
    pub is_replaceable: bool,
}

impl FileOperation {
    pub fn new(path: PathBuf, action: FileAction) -> Self {
        Self {
            path,
            genres: Vec::new(),
            is_user_edited: false,
            is_normalisation: false,
            old_genres: Vec::new(),
            action,
            album_index: None,
            is_replaceable: false,
        }
    }
}
