//! Reads a table of timed lines, such as a Whisper transcript, as one song for each group of rows.

mod detection;
mod grouping;
mod reader;

pub use detection::TimedColumns;
pub use reader::read_timed_songs;
