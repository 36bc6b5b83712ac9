//! The hierarchical attention network of Yang et al. (2016), as Tsaptsinos (2017) applied it to lyrics.

mod cell;
mod checkpoint;
mod dense_layer;
mod embeddings;
mod estimator;
mod matmul;
mod matrix;
mod method;
mod network;
mod optimiser;
mod pooling;
mod recurrent;
mod sequences;
#[cfg(test)]
mod tests;
mod train;

pub use estimator::{HanBuffers, HanEstimator, LazyNetwork, SegmentAttention};
pub use method::train_han;

pub use super::settings::Variant;
