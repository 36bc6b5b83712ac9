//! Predicts a song's genre from its lyrics: a linear SVM scores the genres, and the nearest training songs vote.
//!
//! ```
//! use lyricknn::Model;
//!
//! let lyrics = std::fs::read_to_string("examples/song.txt")?;
//! match Model::builtin().classify(&lyrics) {
//!     Ok(answer) => println!("{} ({:.2})", answer.genre(), answer.confidence()),
//!     Err(reason) => println!("no genre: {reason}"),
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`Model::train`] trains a model on your own genres, and [`Model::open`] loads a saved model.
#![warn(missing_docs)]
// Some private items are used only by optional features. The default build still reports dead code.
#![cfg_attr(
    not(all(feature = "fetch", feature = "han", feature = "melody", feature = "tracks")),
    allow(dead_code, unused_imports)
)]

pub mod albums;
mod base;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod dataset;
mod error;
mod features;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod genre;
#[cfg(feature = "cli")]
mod groups;
#[cfg(feature = "input")]
mod input;
#[cfg(feature = "library")]
mod library;
#[cfg(feature = "melody")]
mod melody;
mod metadata;
mod ml;
#[cfg(feature = "mood")]
mod mood;
#[cfg(feature = "cli")]
mod report;
mod similar;
mod song;
mod text;
#[cfg(feature = "tracks")]
mod tracks;

pub use base::progress::Progress;
pub use error::{Error, Result};
pub use genre::explain::{Basis, Explainer, Explanation, Mark, Voter, WeightedLine, WeightedWord};
pub use genre::fallback::{FallbackModel, LeakFreeClassifier};
pub use genre::methods::han::Variant;
pub use genre::methods::{Method, Settings};
pub use genre::model::{Answer, Classifier, Families, Model, TrainingSong};
pub use genre::song_features::{SongFeatureExtractor, SongFeatures};
#[cfg(feature = "input")]
pub use input::SidecarFinder;
#[cfg(feature = "fetch")]
pub use input::fetch::{FetchOptions, FetchStatistics, FetchedLyrics, LyricsFetcher, LyricsQuery};
#[cfg(feature = "input")]
pub use input::read_album_file_genres;
pub use metadata::taxonomy::normalise_genre_name as genre_key;
#[cfg(feature = "mood")]
pub use mood::analyser::{MoodAnalyser, MoodAnswer, MoodReader};
pub use similar::{DiversityOptions, Match, Relation, SearchOptions, SimilarityIndex, SongText};
pub use song::Reason;
pub use text::language::Language;
pub use text::language_detection::LanguageTag;
