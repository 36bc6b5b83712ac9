//! Melodic similarity: reading tunes, distance measures, clustering, search and evaluation.

pub mod abc;
pub mod cluster;
pub mod distance_matrix;
pub mod evaluate;
pub mod measure;
pub mod midi;
mod note_lists;
mod prefilter;
pub mod read;
pub mod report;
pub mod search;
pub mod tune;
