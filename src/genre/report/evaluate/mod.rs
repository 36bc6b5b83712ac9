//! The report of `evaluate`, and its predictions file.

mod charts;
mod content;
mod predictions;
mod records;
mod render;
mod tables;

pub use content::GenreEvaluationReport;
pub use predictions::{is_predictions_file, write_predictions};
