//! The bag-of-words methods: `classic`, `cosine` and naive Bayes.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::knn::{DistanceMetric, NeighbourMetadata, SparseNeighbourIndex};
use super::naive_bayes::NaiveBayesParameters;
use super::predictor::{
    HeldOutPrediction, PredictionBuffers, PredictionQuery, Predictor, RawPrediction, TrainingOutput,
};
use super::{Method, Settings, knn};
use crate::dataset::LabelledDataset;
use crate::features::bag_of_words::{BagOfWords, BagVocabulary, TermWeighting};
use crate::features::extractor::FeatureExtractor;
use crate::genre::linear_model::TrainingContext;
use crate::ml::folds::{StratifiedGroupFolds, sample_evenly};
use crate::song::Song;

/// No further fold is evaluated once the calibration set has this many songs. Also the sample limit per fold.
const TARGET_CALIBRATION_SONG_COUNT: usize = 500;
const FOLD_COUNT: usize = 5;

/// The k-nearest-neighbour estimator of the `classic` and `cosine` methods.
#[derive(Clone, Serialize, Deserialize)]
pub struct BagOfWordsKnn {
    pub vocabulary: BagVocabulary,
    pub postings: SparseNeighbourIndex,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NaiveBayesEstimator {
    pub vocabulary: BagVocabulary,
    #[serde(rename = "bayes")]
    pub parameters: NaiveBayesParameters,
}

/// Fits an estimator on the given rows of the dataset.
type FitFunction<Estimator> = fn(&LabelledDataset, Vec<usize>, &Settings) -> Estimator;

pub fn train_bag_of_words_knn(context: &TrainingContext, settings: &Settings) -> TrainingOutput<BagOfWordsKnn> {
    train_with_calibration_set(context, settings, fit_bag_of_words_knn)
}

pub fn train_naive_bayes(context: &TrainingContext, settings: &Settings) -> TrainingOutput<NaiveBayesEstimator> {
    train_with_calibration_set(context, settings, fit_naive_bayes)
}

/// Fits the final estimator on all rows and, in parallel, per-fold estimators that produce the calibration set.
fn train_with_calibration_set<Estimator: Predictor + Send>(
    context: &TrainingContext,
    settings: &Settings,
    fit: FitFunction<Estimator>,
) -> TrainingOutput<Estimator> {
    context.progress.start("Counting words", 0);
    let (estimator, calibration_set) = rayon::join(
        || fit(context.dataset, context.rows.to_vec(), settings),
        || predict_held_out_folds(context, settings, fit),
    );
    TrainingOutput::new(estimator, calibration_set)
}

fn predict_held_out_folds(
    context: &TrainingContext,
    settings: &Settings,
    fit: FitFunction<impl Predictor>,
) -> Vec<HeldOutPrediction> {
    let folds = StratifiedGroupFolds::new(&context.get_labels(), context.groups, FOLD_COUNT, context.seed);
    let mut calibration_set = Vec::new();
    for (fold_songs, training_songs) in &folds.splits {
        let held_out: Vec<usize> =
            fold_songs.iter().copied().filter(|&song_index| folds.can_hold_out[song_index]).collect();
        if calibration_set.len() >= TARGET_CALIBRATION_SONG_COUNT || held_out.is_empty() {
            continue;
        }
        let estimator =
            fit(context.dataset, training_songs.iter().map(|&song_index| context.rows[song_index]).collect(), settings);
        let sample: Vec<usize> =
            sample_evenly(held_out.len(), TARGET_CALIBRATION_SONG_COUNT).map(|index| held_out[index]).collect();
        let sampled_songs = sample.into_par_iter().with_min_len(200);
        calibration_set.par_extend(
            sampled_songs
                .map_init(Default::default, |state, song_index| {
                    predict_held_out_song(context, &estimator, settings.k, song_index, state)
                })
                .flatten(),
        );
    }
    calibration_set
}

fn predict_held_out_song(
    context: &TrainingContext,
    estimator: &dyn Predictor,
    k: usize,
    song_index: usize,
    (extractor, buffers): &mut (FeatureExtractor, PredictionBuffers),
) -> Option<HeldOutPrediction> {
    let (cleaned_text, text_settings) =
        (&context.dataset.get_song(context.rows[song_index]).lyrics, &context.dataset.text_settings);
    extractor.extract_features(cleaned_text, text_settings).ok()?;
    let mut prediction = RawPrediction::with_genre_count(context.count_genres());
    estimator.predict_scores(
        &PredictionQuery { cleaned_text, extractor, numeric_features: &[], text_settings, k, search_count: k },
        buffers,
        &mut prediction,
    );
    Some(HeldOutPrediction { song_index, predicted_label: prediction.predict_label(k), scores: prediction.scores })
}

fn build_bags_of_words(
    dataset: &LabelledDataset,
    rows: &[usize],
    weighting: TermWeighting,
) -> (BagVocabulary, Vec<BagOfWords>) {
    let texts: Vec<&str> = rows.iter().map(|&row| dataset.get_song(row).lyrics.as_str()).collect();
    BagVocabulary::fit(weighting, &texts, &dataset.text_settings)
}

fn fit_bag_of_words_knn(dataset: &LabelledDataset, mut rows: Vec<usize>, settings: &Settings) -> BagOfWordsKnn {
    let (weighting, metric, penalty) = match settings.method {
        Method::Classic => (TermWeighting::Stems, DistanceMetric::Euclidean, 1.0),
        Method::ClassicUnstemmed => (TermWeighting::Words, DistanceMetric::Euclidean, 1.0),
        _ => (TermWeighting::TfIdf, DistanceMetric::Cosine, 0.0),
    };
    rows.sort_by_key(|&row| dataset.labels[row]);
    let (vocabulary, bags) = build_bags_of_words(dataset, &rows, weighting);
    let songs: Vec<(u32, &Song)> = rows.iter().map(|&row| (dataset.labels[row], dataset.get_song(row))).collect();
    let mean_word_counts = knn::compute_mean_word_counts(
        &dataset.get_labels(&rows),
        bags.iter().map(|bag| bag.word_count),
        dataset.genres.len(),
    );
    let metadata = NeighbourMetadata::new(&songs, mean_word_counts, settings.penalty.unwrap_or(penalty));
    BagOfWordsKnn { postings: SparseNeighbourIndex::new(metadata, metric, &bags, vocabulary.len()), vocabulary }
}

fn fit_naive_bayes(dataset: &LabelledDataset, rows: Vec<usize>, settings: &Settings) -> NaiveBayesEstimator {
    let (vocabulary, bags) = build_bags_of_words(dataset, &rows, TermWeighting::TfIdf);
    let weight_labels = |&row: &usize| -> Vec<_> {
        let sample_weight = dataset.get_song(row).sample_weight.unwrap_or(1.0);
        dataset.get_soft_labels(row).iter().map(|&(genre, weight)| (genre, weight * sample_weight)).collect()
    };
    let soft_labels: Vec<_> = rows.iter().map(weight_labels).collect();
    let parameters = NaiveBayesParameters::fit(
        &bags,
        &soft_labels.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        dataset.genres.len(),
        vocabulary.len(),
        settings.method == Method::Bayes,
    );
    NaiveBayesEstimator { vocabulary, parameters }
}

impl Predictor for BagOfWordsKnn {
    fn predict_scores(
        &self,
        query: &PredictionQuery,
        buffers: &mut PredictionBuffers,
        prediction: &mut RawPrediction,
    ) -> bool {
        let bag = self.vocabulary.vectorise_text(query.cleaned_text, query.text_settings, &mut buffers.bag_extractor);
        self.postings.search_neighbours(
            &bag,
            query.search_count,
            &mut buffers.dot_products,
            &mut prediction.neighbours,
        );
        prediction.word_count = bag.word_count;
        prediction.scores.fill(0.0);
        for neighbour in prediction.neighbours.iter().take(query.k) {
            prediction.scores[neighbour.genre as usize] += 1.0 / query.k as f32;
        }
        !bag.terms.is_empty()
    }

    fn get_term_count(&self) -> usize {
        self.vocabulary.len()
    }

    fn matches_method(&self, method: Method, genre_count: usize) -> bool {
        matches!(method, Method::Classic | Method::ClassicUnstemmed | Method::Cosine)
            && self.vocabulary.has_valid_shape()
            && self.postings.has_valid_shape(genre_count, self.vocabulary.len())
    }

    fn get_neighbour_metadata(&self) -> Option<&NeighbourMetadata> {
        Some(&self.postings.metadata)
    }
}

impl Predictor for NaiveBayesEstimator {
    fn predict_scores(
        &self,
        query: &PredictionQuery,
        buffers: &mut PredictionBuffers,
        prediction: &mut RawPrediction,
    ) -> bool {
        let bag = self.vocabulary.vectorise_text(query.cleaned_text, query.text_settings, &mut buffers.bag_extractor);
        self.parameters.compute_scores(&bag, &mut prediction.scores);
        !bag.terms.is_empty()
    }

    fn get_term_count(&self) -> usize {
        self.vocabulary.len()
    }

    fn matches_method(&self, method: Method, genre_count: usize) -> bool {
        matches!(method, Method::Bayes | Method::BayesMultinomial)
            && self.vocabulary.has_valid_shape()
            && self.parameters.has_valid_shape(genre_count, self.vocabulary.len())
    }
}
