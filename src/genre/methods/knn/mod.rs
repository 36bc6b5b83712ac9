//! Nearest-neighbour search and majority voting.

mod dense_index;
mod estimator;
mod neighbour_metadata;
mod neighbours;
mod sparse_index;
#[cfg(test)]
mod tests;
mod topic_projection;
mod train;

pub use dense_index::{DenseNeighbourIndex, QueryPoint};
pub use estimator::KnnEstimator;
pub use neighbour_metadata::{NeighbourMetadata, compute_mean_word_counts};
pub use neighbours::{NearestNeighbour, find_majority_genre};
pub use sparse_index::{DistanceMetric, SparseNeighbourIndex};
pub use train::train_knn;
