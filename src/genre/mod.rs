//! Genre classification: training, prediction, evaluation and explanation.

pub mod aggregation;
pub mod evaluate;
pub mod explain;
pub mod fallback;
pub mod linear_model;
pub mod methods;
pub mod model;
pub mod model_comparison;
#[cfg(feature = "cli")]
pub mod report;
pub mod song_features;
pub mod stats;
