//! Finds the songs of a collection that are most similar to a query.
//!
//! Similarity is a weighted sum of two dot products: one over words and bigrams, computed with an inverted index, and
//! one over a short dense vector of topic, genre and style. Every song is scored, so the search is exact.

mod dense_vectors;
mod diversity;
mod index;
mod postings;
mod profile;
#[cfg(feature = "cli")]
pub mod report;
mod search;
mod song_text;
#[cfg(all(test, feature = "tracks"))]
mod style_axes_fit;
mod weights;

pub use diversity::{DiversityFilter, DiversityOptions};
pub use index::{IndexEntry, SimilarityIndex};
pub use profile::ProfileExtractor;
pub use search::{IndexSearcher, Match, Relation, SearchOptions};
pub use song_text::SongText;
