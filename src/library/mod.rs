//! Plans and writes the genres of audio files losslessly, undoes those writes, and stores the user's decisions.

pub mod album_summary;
mod container;
pub mod decisions;
mod file_checksum;
mod file_operation;
mod file_search;
pub mod journal;
mod locked_file;
mod normalisation;
#[cfg(feature = "cli")]
pub mod plan_file;
mod planning;
#[cfg(feature = "cli")]
pub mod report;
mod tag_writer;
mod undo;

#[cfg(fuzzing)]
pub use container::{copy_secondary_fields, is_preserved_in, parse_container};
pub use file_operation::{FileAction, FileOperation, WritePrecondition};
pub use locked_file::ModificationTime;
pub use normalisation::build_normalisation_plan;
pub use planning::{LibraryScan, SongFileReader, TagPlan, find_album_keywords};
pub use tag_writer::TagWriter;
pub use undo::undo_entries;
