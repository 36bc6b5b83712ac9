//! Reader for format 1 genre models, written by release 0.1.0. The serialised form of these types is frozen; change
//! only their conversions.

use serde::Deserialize;

use super::calibration::{ConfidenceScalers, PlattScaling};
use super::group_stage::GroupStage;
use super::{HoldoutUnit, calibration, fingerprints};
use crate::base::store::{StoredArray, StringArray};
use crate::features::{bag_of_words, embedding, input_filter, key_table};
use crate::genre::methods::bag_of_words::{BagOfWordsKnn, NaiveBayesEstimator};
use crate::genre::methods::{han, knn, naive_bayes};
use crate::genre::{linear_model, methods, model};
use crate::ml::softmax_regression::AffineMap;
use crate::text::language;
use crate::text::language::Language;

#[derive(Deserialize)]
pub struct ModelV1 {
    method: MethodV1,
    k: usize,
    seed: u64,
    genres: Vec<GenreV1>,
    #[serde(rename = "text")]
    text_settings: TextSettingsV1,
    #[serde(rename = "guard")]
    input_filter: InputFilterV1,
    #[serde(rename = "fitted")]
    estimator: FittedEstimatorV1,
    calibration: CalibrationV1,
    #[serde(rename = "figures")]
    validation_metrics: Option<ValidationMetricsV1>,
    #[serde(rename = "known")]
    training_set: TrainingSetFingerprintsV1,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum MethodV1 {
    Knn,
    Classic,
    Cosine,
    Bayes,
    BayesMultinomial,
    Linear,
    Han,
}

#[derive(Deserialize)]
struct GenreV1 {
    name: String,
    #[serde(rename = "songs")]
    song_count: usize,
}

#[derive(Deserialize)]
pub struct TextSettingsV1 {
    language: Language,
    stop_words: StringArray,
}

#[derive(Deserialize)]
pub struct InputFilterV1 {
    languages: Vec<Language>,
    #[serde(rename = "common")]
    common_words: KeyTableV1,
    #[serde(rename = "usual_share")]
    min_common_word_ratio: f32,
}

#[derive(Deserialize)]
pub struct KeyTableV1 {
    keys: StoredArray<u32>,
    #[serde(rename = "starts")]
    bucket_offsets: StoredArray<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "each model holds a single value")]
enum FittedEstimatorV1 {
    Knn(LinearModelV1, DenseNeighbourIndexV1),
    Linear(LinearModelV1),
    Bags(BagVocabularyV1, PostingsV1),
    Bayes(BagVocabularyV1, NaiveBayesV1),
    Han(HanV1),
}

#[derive(Deserialize)]
struct LinearModelV1 {
    #[serde(rename = "genres")]
    genre_count: usize,
    table: KeyTableV1,
    rows: QuantisedWeightsV1,
    #[serde(rename = "context")]
    dense_features: DenseFeaturesV1,
    /// `[mean, inverse_std_dev]` pairs.
    #[serde(rename = "scaling")]
    scalers: StoredArray<[f32; 2]>,
    #[serde(rename = "dense")]
    dense_weights: StoredArray<[f32; 16]>,
}

#[derive(Deserialize)]
struct QuantisedWeightsV1 {
    #[serde(rename = "blocks")]
    block_count: usize,
    bytes: StoredArray<[i8; 16]>,
}

#[derive(Deserialize)]
struct DenseFeaturesV1 {
    #[serde(rename = "teacher")]
    base_model: Option<Box<LinearModelV1>>,
    embedding: Option<EmbeddingV1>,
    #[serde(rename = "features")]
    numeric_columns: Vec<String>,
}

#[derive(Deserialize)]
struct EmbeddingV1 {
    table: KeyTableV1,
    words: StringArray,
    dimension: usize,
    rows: StoredArray<[i8; 16]>,
    weights: StoredArray<f32>,
}

#[derive(Deserialize)]
struct DenseNeighbourIndexV1 {
    #[serde(rename = "roster")]
    metadata: NeighbourMetadataV1,
    blocks: StoredArray<[f32; 16]>,
    floors: StoredArray<f32>,
}

#[derive(Deserialize)]
struct NeighbourMetadataV1 {
    #[serde(rename = "ends")]
    genre_end_offsets: Vec<u32>,
    artists: StringArray,
    titles: StringArray,
    #[serde(rename = "mean_words")]
    mean_word_counts: Vec<f64>,
    penalty_weight: f64,
}

#[derive(Deserialize)]
struct BagVocabularyV1 {
    #[serde(rename = "counting")]
    weighting: TermWeightingV1,
    terms: StringArray,
    idf: StoredArray<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum TermWeightingV1 {
    Stems,
    TfIdf,
}

#[derive(Deserialize)]
struct PostingsV1 {
    #[serde(rename = "roster")]
    metadata: NeighbourMetadataV1,
    metric: DistanceMetricV1,
    #[serde(rename = "starts")]
    posting_ranges: StoredArray<[u64; 2]>,
    #[serde(rename = "songs")]
    song_indices: StoredArray<u32>,
    values: StoredArray<f32>,
    #[serde(rename = "squared_lengths")]
    squared_norms: StoredArray<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum DistanceMetricV1 {
    Euclidean,
    Cosine,
}

#[derive(Deserialize)]
struct NaiveBayesV1 {
    weights: StoredArray<f32>,
    priors: StoredArray<f32>,
}

#[cfg(not(feature = "han"))]
type HanV1 = han::HanEstimator;

#[cfg(feature = "han")]
#[derive(Deserialize)]
struct HanV1 {
    variant: HanVariantV1,
    #[serde(rename = "genres")]
    genre_count: usize,
    words: StringArray,
    #[serde(rename = "alphabetical")]
    sorted_word_indices: StoredArray<u32>,
    embeddings: StoredArray<f32>,
    layers: StoredArray<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum HanVariantV1 {
    Lines,
    Sections,
    Average,
    Lstm,
}

#[derive(Deserialize)]
struct CalibrationV1 {
    #[serde(rename = "sharpness")]
    inverse_temperature: f32,
    #[serde(rename = "overlap")]
    group_correlation: f32,
    #[serde(rename = "pooled_prior_cut")]
    group_prior_discount: f32,
    #[serde(rename = "single")]
    song_platt_parameters: [f64; 3],
    #[serde(rename = "pooled")]
    group_platt_parameters: [f64; 3],
    #[serde(rename = "full_evidence_words")]
    full_evidence_word_count: u32,
}

#[derive(Deserialize)]
struct ValidationMetricsV1 {
    #[serde(rename = "songs")]
    song_count: usize,
    accuracy: f64,
    macro_f1: f64,
}

#[derive(Deserialize)]
struct TrainingSetFingerprintsV1 {
    #[serde(rename = "songs")]
    song_fingerprints: StoredArray<u32>,
    #[serde(rename = "artists")]
    artist_hashes: StoredArray<u32>,
    #[serde(rename = "scores")]
    out_of_fold_scores: StoredArray<i8>,
}

impl From<ModelV1> for model::Model {
    fn from(stored: ModelV1) -> Self {
        let TrainingSetFingerprintsV1 { song_fingerprints, artist_hashes, out_of_fold_scores } = stored.training_set;
        let holdout_unit = if artist_hashes.is_empty() { HoldoutUnit::Song } else { HoldoutUnit::Artist };
        let convert_metrics = |ValidationMetricsV1 { song_count, accuracy, macro_f1 }| model::ValidationMetrics {
            song_count,
            accuracy,
            macro_f1,
            holdout_unit,
        };
        Self {
            secondary_calibration: None,
            method: stored.method.into(),
            k: stored.k,
            seed: stored.seed,
            calibration: stored.calibration.into_current_format(&stored.genres),
            genres: stored
                .genres
                .into_iter()
                .map(|GenreV1 { name, song_count }| model::GenreInfo { name, song_count })
                .collect(),
            text_settings: stored.text_settings.into(),
            input_filter: stored.input_filter.into(),
            estimator: stored.estimator.into(),
            validation_metrics: stored.validation_metrics.map(convert_metrics),
            training_set: fingerprints::TrainingSetFingerprints {
                song_fingerprints: key_table::KeyTable::new(song_fingerprints.to_vec()),
                artist_hashes,
                out_of_fold_scores,
            },
        }
    }
}

impl From<MethodV1> for methods::Method {
    fn from(stored: MethodV1) -> Self {
        match stored {
            MethodV1::Knn => Self::Knn,
            MethodV1::Classic => Self::Classic,
            MethodV1::Cosine => Self::Cosine,
            MethodV1::Bayes => Self::Bayes,
            MethodV1::BayesMultinomial => Self::BayesMultinomial,
            MethodV1::Linear => Self::Linear,
            MethodV1::Han => Self::Han,
        }
    }
}

impl From<TextSettingsV1> for language::TextSettings {
    fn from(TextSettingsV1 { language, stop_words }: TextSettingsV1) -> Self {
        Self { language, stop_words, use_character_ngrams: false, base_settings: None }
    }
}

impl From<InputFilterV1> for input_filter::InputFilter {
    fn from(InputFilterV1 { languages, common_words, min_common_word_ratio }: InputFilterV1) -> Self {
        Self {
            languages,
            common_words: common_words.into(),
            min_common_word_ratio,
            max_not_lyrics_score: None,
            accepted_languages: Vec::new(),
        }
    }
}

impl From<KeyTableV1> for key_table::KeyTable {
    fn from(KeyTableV1 { keys, bucket_offsets }: KeyTableV1) -> Self {
        Self { keys, bucket_offsets }
    }
}

impl From<FittedEstimatorV1> for methods::FittedEstimator {
    fn from(stored: FittedEstimatorV1) -> Self {
        match stored {
            FittedEstimatorV1::Knn(linear, DenseNeighbourIndexV1 { metadata, blocks, floors }) => {
                let points = knn::DenseNeighbourIndex {
                    metadata: metadata.into(),
                    genre_coordinates: blocks,
                    topic_coordinates: StoredArray::default(),
                    min_own_coordinates: floors,
                };
                Self::Knn(knn::KnnEstimator {
                    linear: linear.into(),
                    topic_projection: None,
                    sharpness: None,
                    neighbour_index: points,
                })
            }
            FittedEstimatorV1::Linear(linear) => Self::Linear(linear.into()),
            FittedEstimatorV1::Bags(vocabulary, postings) => {
                Self::Bags(BagOfWordsKnn { vocabulary: vocabulary.into(), postings: postings.into() })
            }
            FittedEstimatorV1::Bayes(vocabulary, NaiveBayesV1 { weights, priors }) => {
                Self::Bayes(NaiveBayesEstimator {
                    vocabulary: vocabulary.into(),
                    parameters: naive_bayes::NaiveBayesParameters { weights, priors },
                })
            }
            #[cfg_attr(not(feature = "han"), allow(clippy::useless_conversion, unreachable_code))]
            FittedEstimatorV1::Han(network) => Self::Han(network.into()),
        }
    }
}

impl From<LinearModelV1> for linear_model::LinearModel {
    fn from(stored: LinearModelV1) -> Self {
        let dense_features = linear_model::DenseFeatures {
            base_model: stored.dense_features.base_model.map(|base_model| Box::new((*base_model).into())),
            embedding: stored.dense_features.embedding.map(Into::into),
            numeric_columns: stored.dense_features.numeric_columns,
        };
        Self {
            language_adjustment: None,
            ignores_char_ngrams: false,
            genre_count: stored.genre_count,
            term_table: stored.table.into(),
            term_weights: linear_model::QuantisedWeights {
                block_count: stored.rows.block_count,
                bytes: stored.rows.bytes,
            },
            dense_features,
            scalers: stored
                .scalers
                .iter()
                .map(|&[mean, inverse_std_dev]| linear_model::StandardScaler { mean, inverse_std_dev })
                .collect(),
            dense_weights: stored.dense_weights,
        }
    }
}

impl From<EmbeddingV1> for embedding::QuantisedEmbedding {
    fn from(EmbeddingV1 { table, words, dimension, rows, weights }: EmbeddingV1) -> Self {
        Self { table: table.into(), words, dimension, rows, weights }
    }
}

impl From<NeighbourMetadataV1> for knn::NeighbourMetadata {
    fn from(
        NeighbourMetadataV1 { genre_end_offsets, artists, titles, mean_word_counts, penalty_weight }: NeighbourMetadataV1,
    ) -> Self {
        Self { genre_ends: genre_end_offsets, artists, titles, mean_word_counts, penalty_weight }
    }
}

impl From<BagVocabularyV1> for bag_of_words::BagVocabulary {
    fn from(BagVocabularyV1 { weighting, terms, idf }: BagVocabularyV1) -> Self {
        let weighting = match weighting {
            TermWeightingV1::Stems => bag_of_words::TermWeighting::Stems,
            TermWeightingV1::TfIdf => bag_of_words::TermWeighting::TfIdf,
        };
        Self { weighting, terms, idf }
    }
}

impl From<PostingsV1> for knn::SparseNeighbourIndex {
    fn from(PostingsV1 { metadata, metric, posting_ranges, song_indices, values, squared_norms }: PostingsV1) -> Self {
        let metric = match metric {
            DistanceMetricV1::Euclidean => knn::DistanceMetric::Euclidean,
            DistanceMetricV1::Cosine => knn::DistanceMetric::Cosine,
        };
        Self {
            metadata: metadata.into(),
            metric,
            term_offsets: posting_ranges,
            songs: song_indices,
            values,
            squared_norms,
        }
    }
}

#[cfg(feature = "han")]
impl From<HanV1> for han::HanEstimator {
    fn from(HanV1 { variant, genre_count, words, sorted_word_indices, embeddings, layers }: HanV1) -> Self {
        let variant = match variant {
            HanVariantV1::Lines => han::Variant::Lines,
            HanVariantV1::Sections => han::Variant::Sections,
            HanVariantV1::Average => han::Variant::Average,
            HanVariantV1::Lstm => han::Variant::Lstm,
        };
        Self {
            variant,
            genre_count,
            words,
            sorted_word_indices,
            embeddings,
            layers,
            network: han::LazyNetwork::default(),
        }
    }
}

impl CalibrationV1 {
    /// Format 1 multiplied a group's mean scores by its effective sample size, and subtracted a fraction of each
    /// genre's log prior. The group stage built here is equivalent.
    fn into_current_format(self, genres: &[GenreV1]) -> calibration::Calibration {
        let prior_discount = self.inverse_temperature * self.group_prior_discount / self.group_correlation;
        let bias = genres.iter().map(|genre| -prior_discount * libm::logf(genre.song_count.max(1) as f32)).collect();
        let affine_map = AffineMap { gain: 1.0 / self.group_correlation - 1.0, matrix: Vec::new(), bias };
        calibration::Calibration {
            inverse_temperature: self.inverse_temperature,
            full_evidence_word_count: self.full_evidence_word_count,
            song_scalers: ConfidenceScalers {
                genre: PlattScaling(self.song_platt_parameters),
                family: PlattScaling::IDENTITY,
                genre_intercepts: Vec::new(),
            },
            group_stage: GroupStage { correlation: self.group_correlation, affine_map },
            group_scalers: ConfidenceScalers {
                genre: PlattScaling(self.group_platt_parameters),
                family: PlattScaling::IDENTITY,
                genre_intercepts: Vec::new(),
            },
        }
    }
}
