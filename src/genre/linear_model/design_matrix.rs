//! The design matrix: training songs as rows of TF-IDF terms and standardised dense features.

use rayon::prelude::*;

use super::hyperparameters::MAX_WEIGHT_COUNT;
use super::model::{DenseFeatureKind, DenseFeatures, ScoringBuffers, StandardScaler};
use super::quantised_weights::IDF_STEP;
use super::training_context::{FeatureGroup, TrainingContext};
use super::{hyperparameters as hyper, training_context};
use crate::base::memory::release_free_memory;
use crate::features::compute_idf;
use crate::features::key_table::{KeyTable, ShardedKeyCounts};
use crate::features::terms::SongTerms;
use crate::features::word_feature_table::WordFeatureTable;
use crate::ml::dense::{LANES, normalise, simd};
use crate::ml::svm::SparseRow;

/// Number of songs whose terms are counted per batch, which bounds memory use.
const COUNT_BATCH_SIZE: usize = 8192;

pub struct DesignMatrix {
    pub table: KeyTable,
    /// IDF in units of [`IDF_STEP`] for each term, followed by the IDF of out-of-vocabulary terms.
    pub idf: Vec<u8>,
    pub scalers: Vec<StandardScaler>,
    pub rows: Vec<SparseRow>,
}

/// Per-thread buffers.
#[derive(Default)]
struct RowBuffers {
    terms: SongTerms,
    scoring: ScoringBuffers,
    term_indices: Vec<u32>,
}

impl DesignMatrix {
    /// Makes two passes over the songs, to select the terms and then to build the rows, so that only selected terms use
    /// memory.
    pub fn new(context: &TrainingContext, dense_features: &DenseFeatures, word_table: &WordFeatureTable) -> Self {
        let (table, idf) = select_terms(context, word_table);
        if context.rows.len() > COUNT_BATCH_SIZE {
            release_free_memory();
        }
        let build_row = |buffers: &mut RowBuffers, song_index: usize| {
            let features = build_dense_row(context, song_index, dense_features, word_table, buffers);
            build_sparse_row(buffers, &table, &idf, features)
        };
        let song_indices = (0..context.rows.len()).into_par_iter().with_min_len(256);
        let mut rows: Vec<SparseRow> = song_indices.map_init(RowBuffers::default, build_row).collect();
        let scalers = fit_scalers(&rows, &dense_features.get_layout());
        rows.par_iter_mut().with_min_len(256).for_each(|row| {
            row.dense.iter_mut().zip(&scalers).for_each(|(value, scaler)| *value = scaler.transform(*value));
        });
        Self { table, idf, scalers, rows }
    }
}

fn select_terms(context: &TrainingContext, word_table: &WordFeatureTable) -> (KeyTable, Vec<u8>) {
    let mut counts = ShardedKeyCounts::default();
    let get_multiplicity =
        |song_index| if context.is_primary_language(song_index) { 1 } else { hyper::SECONDARY_DOCUMENT_COUNT };
    let counted_rows: Vec<usize> = context
        .rows
        .iter()
        .zip(0..)
        .flat_map(|(&row, song_index)| std::iter::repeat_n(row, get_multiplicity(song_index)))
        .collect();
    let song_count = counted_rows.len();
    for batch in counted_rows.chunks(COUNT_BATCH_SIZE) {
        counts.add_items(batch, |terms: &mut SongTerms, &row| {
            word_table.extract_terms(context.dataset.get_token_ids(row), terms);
            training_context::remove_excluded_terms(terms, context.excluded_groups);
            &terms.keys
        });
    }
    let mut kept_terms = counts.into_frequent_keys(hyper::get_min_document_frequency(song_count));
    let max_term_count = hyper::MAX_TERM_COUNT.min(MAX_WEIGHT_COUNT / context.count_genres().next_multiple_of(LANES));
    if kept_terms.len() > max_term_count {
        kept_terms.select_nth_unstable_by_key(max_term_count, |&(key, document_frequency)| {
            (std::cmp::Reverse(document_frequency), key)
        });
        kept_terms.truncate(max_term_count);
    }
    kept_terms.sort_unstable();
    // IDF to the power 0.75, because plain IDF overweights rare terms.
    let quantise_idf = |document_frequency: u32| {
        let sqrt_idf = compute_idf(document_frequency as usize, song_count).sqrt();
        (sqrt_idf * sqrt_idf.sqrt() / IDF_STEP + 0.5) as u8
    };
    // Queries still contain the excluded terms, which must not contribute to the norm.
    let excludes_terms =
        context.excluded_groups.iter().any(|group| matches!(group, FeatureGroup::Stems | FeatureGroup::Pairs));
    let unknown_term_idf = if excludes_terms { 0 } else { quantise_idf(1) };
    let idf = kept_terms
        .iter()
        .map(|&(_, document_frequency)| quantise_idf(document_frequency))
        .chain([unknown_term_idf])
        .collect();
    (KeyTable::new(kept_terms.into_iter().map(|(key, _)| key).collect()), idf)
}

/// Returns the dense features of a song, and leaves its terms in `buffers`.
fn build_dense_row(
    context: &TrainingContext,
    song_index: usize,
    dense_features: &DenseFeatures,
    word_table: &WordFeatureTable,
    buffers: &mut RowBuffers,
) -> Box<[f32]> {
    let row = context.rows[song_index];
    word_table.extract_terms(context.get_token_ids(song_index), &mut buffers.terms);
    dense_features.extract_features(
        &buffers.terms,
        &context.dataset.get_song(row).numeric_features,
        &mut buffers.scoring,
    );
    let mut features: Box<[f32]> = buffers.scoring.dense_values().into();
    let base_scores = dense_features.find_feature_range(DenseFeatureKind::BaseModelScores).zip(context.base_model);
    if let Some((range, scores)) =
        base_scores.and_then(|(range, base_model)| Some((range, (base_model.get_out_of_fold_scores)(row)?)))
    {
        features[range].copy_from_slice(&scores);
    }
    training_context::mask_excluded_features(&mut features, context.excluded_groups);
    training_context::remove_excluded_terms(&mut buffers.terms, context.excluded_groups);
    features
}

simd! {
    /// Applies IDF weighting and L2 normalisation, then drops the terms that are not in `table`.
    fn build_sparse_row(buffers: &mut RowBuffers, table: &KeyTable, idf: &[u8], dense_features: Box<[f32]>) -> SparseRow {
        let (term_indices, values) = (&mut buffers.term_indices, &mut buffers.terms.frequencies);
        table.find_rows(&buffers.terms.keys, term_indices);
        values.iter_mut().zip(&*term_indices).for_each(|(value, &term)| *value *= f32::from(idf[term as usize]));
        normalise(values);
        let (mut kept_count, missing_row) = (0, table.len() as u32);
        for index in 0..term_indices.len() {
            let term = term_indices[index];
            (term_indices[kept_count], values[kept_count]) = (term, values[index]);
            kept_count += usize::from(term != missing_row);
        }
        SparseRow::new(&term_indices[..kept_count], &values[..kept_count], dense_features)
    }
}

/// The count, sum and sum of squares of a feature's finite values.
#[derive(Clone, Copy, Default)]
struct FeatureMoments([f64; 3]);

impl FeatureMoments {
    fn compute_mean(self) -> f64 {
        self.0[1] / self.0[0].max(1.0)
    }

    fn compute_variance(self) -> f64 {
        self.0[2] / self.0[0].max(1.0) - self.compute_mean() * self.compute_mean()
    }
}

/// Style features and numeric columns are scaled separately. The embedding dimensions share a pooled variance, as do
/// the base model's scores.
fn fit_scalers(rows: &[SparseRow], layout: &[(DenseFeatureKind, usize)]) -> Vec<StandardScaler> {
    let mut moments = vec![FeatureMoments::default(); rows[0].dense.len()];
    for row in rows {
        for (FeatureMoments(sums), &value) in moments.iter_mut().zip(&row.dense).filter(|(_, value)| value.is_finite())
        {
            let value = f64::from(value);
            *sums = [sums[0] + 1.0, sums[1] + value, sums[2] + value * value];
        }
    }
    let mut scalers = Vec::new();
    for &(kind, width) in layout {
        let moments = &moments[scalers.len()..][..width];
        let pooled_variance = moments.iter().copied().map(FeatureMoments::compute_variance).sum::<f64>() / width as f64;
        let is_scaled_separately = matches!(kind, DenseFeatureKind::Style | DenseFeatureKind::NumericColumns);
        scalers.extend(moments.iter().map(|feature_moments| {
            StandardScaler::new(
                feature_moments.compute_mean(),
                if is_scaled_separately { feature_moments.compute_variance() } else { pooled_variance },
            )
        }));
    }
    scalers
}
