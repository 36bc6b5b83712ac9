//! Summaries of groups of songs: each group's genre shares, moods and style, with confidence intervals.

mod grouping;
mod measurement;
mod report;
mod summary;

pub use grouping::GroupBy;
pub use measurement::{GenreSource, SongMeasurer, SummaryOptions};
pub use report::GroupReport;
pub use summary::GroupCollector;
