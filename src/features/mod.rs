//! Label-independent feature extraction from lyrics, and out-of-distribution input filtering.

pub mod bag_of_words;
mod deduplicator;
pub mod embedding;
pub mod extractor;
pub mod input_filter;
pub mod key_table;
pub mod multilingual_embedding;
pub mod row_cache;
pub mod stop_words;
pub mod style;
pub mod terms;
pub mod word_feature_table;
pub mod word_features;

/// Smoothed inverse document frequency, as scikit-learn defines it.
pub fn compute_idf(document_frequency: usize, document_count: usize) -> f32 {
    libm::logf((1 + document_count) as f32 / (1 + document_frequency) as f32) + 1.0
}
