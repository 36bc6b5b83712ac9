//! Reads songs from files, directories, tables and audio tags.

mod album_files;
pub mod audio;
pub mod bytes;
mod cell_values;
mod column_mapping;
mod columns;
mod config;
mod directory;
#[cfg(feature = "fetch")]
pub mod fetch;
mod jobs;
mod label_table;
mod limits;
mod naming;
mod open;
mod path_list;
mod path_metadata;
mod playlist;
mod sidecars;
pub(super) mod song_file;
pub mod stream;
pub mod table;
mod timed_table;
mod validation;
mod walk;

pub use album_files::read_album_file_genres;
pub use config::InputConfig;
pub use path_list::{list_files, list_files_counting_skipped};
pub use sidecars::SidecarFinder;
pub use song_file::SongFile;
pub use stream::{SongResults, stream_songs};
pub use validation::{InputSummary, format_skipped_extensions};
pub use walk::DirectoryEntries;
