//! The trained linear model. Each genre's log-odds are a weighted sum of a song's terms and dense features: style, the
//! mean embedding, a base model's scores and numeric columns.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::language_balancing::LanguageAdjustment;
use super::quantised_weights::QuantisedWeights;
use crate::base::store::StoredArray;
use crate::features::embedding::{EmbeddingLookup, QuantisedEmbedding};
use crate::features::key_table::KeyTable;
use crate::features::row_cache::RowKind;
use crate::features::style;
use crate::features::terms::SongTerms;
use crate::ml::dense::{LANES, Lanes, mul_add_lanes, simd};
use crate::text::language_detection::LanguageTag;

#[derive(Clone, Serialize, Deserialize)]
pub struct LinearModel {
    #[serde(rename = "genres")]
    pub(crate) genre_count: usize,
    #[serde(rename = "table")]
    pub(crate) term_table: KeyTable,
    /// One row per term in `term_table`, followed by one row for out-of-vocabulary terms.
    #[serde(rename = "rows")]
    pub(crate) term_weights: QuantisedWeights,
    pub(crate) dense_features: DenseFeatures,
    #[serde(rename = "scaling")]
    pub(crate) scalers: StoredArray<StandardScaler>,
    /// For each block of genres: a weight for each dense feature, then the bias.
    #[serde(rename = "dense")]
    pub(crate) dense_weights: StoredArray<Lanes>,
    /// Set if the languages were balanced. It is applied to the output of [`Self::predict_scores`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) language_adjustment: Option<LanguageAdjustment>,
    /// Set in a base model, which receives the terms of a derived model that may have character n-grams.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) ignores_char_ngrams: bool,
}

/// Per-thread buffers for one model. They retain the dense features of the most recently scored song.
#[derive(Default)]
pub struct ScoringBuffers {
    pub(crate) dense_values: Vec<f32>,
    pub(crate) embedding_range: Range<usize>,
    pub(crate) caches: NestedModelCaches,
    term_scores: Vec<Lanes>,
    z_scores: Vec<f32>,
}

/// Caches for a model and each of its nested base models, indexed by nesting depth.
#[derive(Default)]
pub(crate) struct NestedModelCaches(Vec<ModelCaches>);

#[derive(Default)]
pub(crate) struct ModelCaches {
    pub lookup: EmbeddingLookup,
    pub term_rows: Vec<u32>,
}

impl NestedModelCaches {
    pub fn get_for_model(&mut self, features: &DenseFeatures) -> &mut ModelCaches {
        let depth = features.get_nesting_depth();
        self.0.resize_with(self.0.len().max(depth + 1), ModelCaches::default);
        &mut self.0[depth]
    }
}

impl ScoringBuffers {
    /// Returns the rows that the model with `features` found for the most recently scored song.
    pub(crate) fn get_caches(&self, features: &DenseFeatures) -> &ModelCaches {
        &self.caches.0[features.get_nesting_depth()]
    }

    /// Prefetches the row cache entries of `terms`.
    pub fn prefetch_rows(&self, terms: &SongTerms) {
        self.caches.0.iter().for_each(|caches| caches.lookup.cache.prefetch_rows(terms));
    }

    pub fn dense_values(&self) -> &[f32] {
        &self.dense_values
    }

    /// Returns the song's mean vector under [`LinearModel::find_embedding`], or an empty slice if there is no
    /// embedding.
    pub fn get_mean_vector(&self) -> &[f32] {
        &self.dense_values[self.embedding_range.clone()]
    }
}

impl LinearModel {
    pub fn count_terms(&self) -> usize {
        self.term_table.len()
    }

    /// Returns the copy of this model that a derived model stores.
    pub fn to_base_model(&self) -> Self {
        Self { language_adjustment: None, ignores_char_ngrams: true, ..self.clone() }
    }

    /// Returns the prefix of `terms.keys` that this model scores.
    #[inline(always)]
    pub fn get_term_keys<'a>(&self, terms: &'a SongTerms) -> &'a [u32] {
        if self.ignores_char_ngrams { &terms.keys[..terms.char_ngram_offset] } else { &terms.keys }
    }

    /// Converts the output of [`Self::predict_scores`] to the log-odds of a song in `language`.
    pub fn adjust_scores(&self, language: Option<LanguageTag>, scores: &mut [f32]) {
        self.language_adjustment.iter().for_each(|adjustment| adjustment.adjust_scores(language, scores));
    }

    /// Converts the `coefficients` of a weighted sum of adjusted scores to those of the unadjusted scores.
    pub fn backpropagate_coefficients(&self, language: Option<LanguageTag>, coefficients: &[f32]) -> Vec<f32> {
        let mut coefficients = coefficients.to_vec();
        self.language_adjustment
            .iter()
            .for_each(|adjustment| adjustment.backpropagate_coefficients(language, &mut coefficients));
        coefficients
    }

    pub fn dense_features(&self) -> &DenseFeatures {
        &self.dense_features
    }

    /// Returns the model's own embedding, or else that of its base model.
    pub fn find_embedding(&self) -> Option<&QuantisedEmbedding> {
        self.dense_features.embedding.as_ref().or_else(|| self.dense_features.base_model.as_ref()?.find_embedding())
    }

    pub fn has_valid_shape(&self, genre_count: usize) -> bool {
        self.genre_count == genre_count
            && self.term_table.has_valid_shape()
            && self.term_weights.has_valid_shape(self.term_table.len() + 1, genre_count)
            && self.dense_features.has_valid_shape()
            && self.language_adjustment.as_ref().is_none_or(|adjustment| adjustment.has_valid_shape(genre_count))
            && self.scalers.len() == self.dense_features.count_features()
            && self.dense_weights.len() == genre_count.div_ceil(LANES) * (self.scalers.len() + 1)
    }

    /// Writes each genre's log-odds to `scores`. Returns whether any word of the song is in the vocabulary.
    pub fn predict_scores(
        &self,
        terms: &SongTerms,
        numeric_features: &[f32],
        buffers: &mut ScoringBuffers,
        scores: &mut [f32],
    ) -> bool {
        self.dense_features.find_rows(terms, buffers);
        find_term_rows(self, terms, buffers.caches.get_for_model(&self.dense_features));
        let base_model_has_known_word =
            self.dense_features.extract_features_from_rows(terms, numeric_features, buffers);
        compute_scores(self, terms, buffers, scores) || base_model_has_known_word
    }
}

simd! {
    fn find_term_rows(model: &LinearModel, terms: &SongTerms, caches: &mut ModelCaches) {
        let (term_table, cache, term_rows) = (&model.term_table, &mut caches.lookup.cache, &mut caches.term_rows);
        let (stem_keys, prefetch_row) = (&terms.keys[terms.word_counts.len()..terms.bigram_offset], model.term_weights.make_prefetcher());
        term_rows.clear();
        cache.append_rows(term_rows, RowKind::Word, term_table, terms.iter_word_ids(), terms.get_word_keys());
        cache.append_rows(term_rows, RowKind::Stem, term_table, terms.stem_ids.iter().copied(), stem_keys);
        term_rows.iter().for_each(|&row| prefetch_row(row as usize));
        term_table.append_rows(term_rows, &model.get_term_keys(terms)[terms.bigram_offset..], prefetch_row);
    }
}

simd! {
    /// Scores a song whose term rows and dense features are in `buffers`. Returns whether any of its words is in the
    /// vocabulary.
    fn compute_scores(model: &LinearModel, terms: &SongTerms, buffers: &mut ScoringBuffers, scores: &mut [f32]) -> bool {
        let term_rows = &buffers.caches.get_for_model(&model.dense_features).term_rows;
        let (term_scores, z_scores) = (&mut buffers.term_scores, &mut buffers.z_scores);
        term_scores.resize(scores.len().div_ceil(LANES), [0.0; LANES]);
        model.term_weights.compute_scores(term_rows, &terms.frequencies, term_scores);
        z_scores.resize(model.scalers.len(), 0.0);
        for (z_score, (&value, scaler)) in z_scores.iter_mut().zip(buffers.dense_values.iter().zip(&*model.scalers)) {
            *z_score = scaler.transform(value);
        }
        let dense_weights = model.dense_weights.chunks(z_scores.len() + 1);
        for ((scores, &term_scores), dense_weights) in scores.chunks_mut(LANES).zip(&*term_scores).zip(dense_weights) {
            let mut sums = mul_add_lanes(term_scores, 1.0, &dense_weights[z_scores.len()]);
            for (&z_score, weights) in z_scores.iter().zip(dense_weights) {
                sums = mul_add_lanes(sums, z_score, weights);
            }
            scores.copy_from_slice(&sums[..scores.len()]);
        }
        term_rows[..terms.word_counts.len()].iter().any(|&row| row as usize != model.term_table.len())
    }
}

/// Standardised features are clamped to this many standard deviations. Stored models depend on this value.
const MAX_Z_SCORE: f32 = 4.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DenseFeatures {
    /// A complete copy of the base model, so that predictions do not change when the built-in model does.
    #[serde(rename = "teacher")]
    pub base_model: Option<Box<LinearModel>>,
    pub embedding: Option<QuantisedEmbedding>,
    #[serde(rename = "number_columns")]
    pub numeric_columns: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DenseFeatureKind {
    Style,
    Embedding,
    BaseModelScores,
    NumericColumns,
}

impl DenseFeatures {
    /// Returns each feature kind with its width, in the order in which [`Self::extract_features`] writes them.
    pub(crate) fn get_layout(&self) -> Vec<(DenseFeatureKind, usize)> {
        let mut layout = match &self.base_model {
            Some(base_model) => [
                base_model.dense_features.get_layout(),
                vec![(DenseFeatureKind::BaseModelScores, base_model.genre_count)],
            ]
            .concat(),
            None => vec![(DenseFeatureKind::Style, style::STYLE_FEATURE_COUNT)],
        };
        layout.extend(
            self.embedding.as_ref().map(|embedding| (DenseFeatureKind::Embedding, embedding.get_padded_dimension())),
        );
        layout.push((DenseFeatureKind::NumericColumns, self.numeric_columns.len()));
        layout.retain(|&(_, width)| width > 0);
        layout
    }

    /// Returns the index range of the last features of `requested_kind`.
    pub(crate) fn find_feature_range(&self, requested_kind: DenseFeatureKind) -> Option<Range<usize>> {
        let (mut offset, mut range) = (0, None);
        for (kind, width) in self.get_layout() {
            if kind == requested_kind {
                range = Some(offset..offset + width);
            }
            offset += width;
        }
        range
    }

    /// Returns the number of nested base models.
    pub(crate) fn get_nesting_depth(&self) -> usize {
        self.base_model.as_ref().map_or(0, |base_model| base_model.dense_features.get_nesting_depth() + 1)
    }

    pub(crate) fn count_features(&self) -> usize {
        self.get_layout().iter().map(|(_, width)| width).sum()
    }

    pub(crate) fn has_valid_shape(&self) -> bool {
        self.base_model.as_ref().is_none_or(|base_model| base_model.has_valid_shape(base_model.genre_count))
            && self.embedding.as_ref().is_none_or(QuantisedEmbedding::has_valid_shape)
    }

    /// Writes the dense features of a song to `buffers`; missing numeric values are NaN. Returns whether any word of
    /// the song is in a base model's vocabulary.
    pub(crate) fn extract_features(
        &self,
        terms: &SongTerms,
        numeric_features: &[f32],
        buffers: &mut ScoringBuffers,
    ) -> bool {
        self.find_rows(terms, buffers);
        self.extract_features_from_rows(terms, numeric_features, buffers)
    }

    pub(crate) fn find_rows(&self, terms: &SongTerms, buffers: &mut ScoringBuffers) {
        self.embedding
            .iter()
            .for_each(|embedding| embedding.find_rows(terms, &mut buffers.caches.get_for_model(self).lookup));
    }

    pub(crate) fn extract_features_from_rows(
        &self,
        terms: &SongTerms,
        numeric_features: &[f32],
        buffers: &mut ScoringBuffers,
    ) -> bool {
        let mut has_known_word = false;
        if let Some(base_model) = &self.base_model {
            let mut scores = vec![0.0; base_model.genre_count];
            has_known_word = base_model.predict_scores(terms, &[], buffers, &mut scores);
            let mean = scores.iter().sum::<f32>() / scores.len() as f32;
            buffers.dense_values.extend(scores.iter().map(|score| score - mean));
        } else {
            buffers.dense_values.clear();
            buffers.dense_values.extend(terms.style.0);
            buffers.embedding_range = 0..0;
        }
        if let Some(embedding) = &self.embedding {
            buffers.embedding_range =
                buffers.dense_values.len()..buffers.dense_values.len() + embedding.get_padded_dimension();
            embedding.append_mean_of_rows(&buffers.caches.get_for_model(self).lookup, &mut buffers.dense_values);
        }
        buffers.dense_values.extend(
            numeric_features.iter().copied().chain(std::iter::repeat(f32::NAN)).take(self.numeric_columns.len()),
        );
        has_known_word
    }
}

/// Converts a feature to its z-score.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct StandardScaler {
    pub mean: f32,
    pub inverse_std_dev: f32,
}

impl StandardScaler {
    pub fn new(mean: f64, variance: f64) -> Self {
        let has_variance = variance > 1e-11 * mean * mean + 1e-30;
        Self { mean: mean as f32, inverse_std_dev: if has_variance { (1.0 / variance.sqrt()) as f32 } else { 0.0 } }
    }

    /// Returns the clamped z-score of `value`. NaN is imputed with the mean.
    #[inline(always)]
    pub fn transform(self, value: f32) -> f32 {
        let scaled = (value - self.mean) * self.inverse_std_dev;
        if scaled.is_nan() { 0.0 } else { scaled.clamp(-MAX_Z_SCORE, MAX_Z_SCORE) }
    }
}
