//! The genre list and validation metrics that a model stores.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct GenreInfo {
    pub name: String,
    #[serde(rename = "songs")]
    pub song_count: usize,
}

/// Cross-validated metrics on the training set.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ValidationMetrics {
    #[serde(rename = "songs")]
    pub song_count: usize,
    pub accuracy: f64,
    pub macro_f1: f64,
    #[serde(rename = "held_out_by")]
    pub holdout_unit: HoldoutUnit,
}

/// The unit that was held out in cross-validation, which determines how the metrics generalise.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldoutUnit {
    Artist,
    /// Pseudo-groups of similar songs, used when most songs have no artist or their genre has too few artists.
    SimilarSongs,
    Song,
}
