//! Renders genre results as text, records and HTML pages.

pub mod evaluate;
pub mod explain;
pub mod features;
pub mod genres;
pub mod info;
pub mod predictions;
pub mod stats;
