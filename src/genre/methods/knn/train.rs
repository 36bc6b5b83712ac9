//! Training of `knn`: prototype selection and tuning of the penalty weight.

use rayon::prelude::*;

use super::dense_index::{DenseNeighbourIndex, QueryPoint};
use super::neighbour_metadata::{NeighbourMetadata, compute_mean_word_counts};
use super::topic_projection::{TopicCoordinates, TopicProjection};
use super::{KnnEstimator, find_majority_genre};
use crate::genre::linear_model::hyperparameters::{
    MAX_PENALTY_SCORES, MIN_POINTS_PER_GENRE, PENALTY_CANDIDATES, PENALTY_K, POINT_SHARPNESS, TARGET_POINT_COUNT,
    get_out_of_fold_weight,
};
use crate::genre::linear_model::{HeldOutScores, LinearModelFit, TrainingContext};
use crate::genre::methods::predictor::TrainingOutput;
use crate::genre::methods::{Settings, linear};
use crate::ml::dense::argmax;
use crate::ml::folds::sample_evenly;
use crate::text::lexicon::count_words;

pub fn train_knn(context: &TrainingContext, settings: &Settings) -> TrainingOutput<KnnEstimator> {
    let fit = linear::fit_linear_model(context, settings);
    let word_counts: Vec<u32> = (0..context.rows.len())
        .into_par_iter()
        .map(|song_index| count_words(context.get_token_ids(song_index)) as u32)
        .collect();
    let prototypes = select_prototypes(context, &fit, settings.k);
    let topic_projection = TopicProjection::fit(context, &prototypes, &fit.model, &fit.word_table);
    let project_topics = |songs: &[usize]| match &topic_projection {
        Some(topic_projection) => topic_projection.project_training_songs(context, songs, &fit.model, &fit.word_table),
        None => vec![TopicCoordinates::default(); songs.len()],
    };
    let mut index = build_index(context, &fit, &prototypes, &project_topics(&prototypes), &word_counts);

    let make_queries = |held_out| HeldOutQueries::new(held_out, &prototypes, project_topics, &word_counts);
    let mut queries = make_queries(&fit.validation);
    index.metadata.penalty_weight =
        settings.penalty.unwrap_or_else(|| tune_penalty_weight(context, &queries, &mut index));
    if let Some(held_out) = &fit.calibration {
        queries = make_queries(held_out);
    }
    let predicted_labels = queries.predict_labels(&index, &Vec::from_iter(0..queries.topics.len()), settings.k);
    linear::build_training_output(fit, predicted_labels).map(|linear| KnnEstimator {
        linear,
        topic_projection,
        neighbour_index: index,
        sharpness: Some(POINT_SHARPNESS),
    })
}

/// Selects prototypes by Wilson's editing (1972), sorted by genre. Songs that are misclassified out of fold are often
/// mislabelled, so they are used only to fill a genre up to `min_count`.
fn select_prototypes(context: &TrainingContext, fit: &LinearModelFit, k: usize) -> Vec<usize> {
    let min_count = MIN_POINTS_PER_GENRE.max(k);

    let mut songs_by_genre = vec![Vec::new(); context.count_genres()];
    context
        .get_labels()
        .into_iter()
        .enumerate()
        .for_each(|(song_index, label)| songs_by_genre[label as usize].push(song_index));
    let is_correct = |song_index: usize| argmax(&fit.validation.log_odds[song_index]) == context.get_label(song_index);
    // With equal quotas, the points of a large genre would be too sparse to win the vote near its boundary.
    let quotas: Vec<f32> = songs_by_genre
        .iter()
        .map(|songs| (songs.iter().filter(|&&song| is_correct(song)).count() as f32).sqrt())
        .collect();
    let points_per_quota = TARGET_POINT_COUNT as f32 / quotas.iter().sum::<f32>().max(1.0);
    let mut selected = Vec::new();
    for (genre, mut songs) in songs_by_genre.into_iter().enumerate() {
        // Artists are interleaved, so that prolific artists do not dominate the genre.
        songs.sort_by_key(|&song_index| (!context.has_clear_label(song_index), fit.ranks_in_artist[song_index]));
        let (correct, misclassified): (Vec<usize>, Vec<usize>) =
            songs.iter().partition(|&&song_index| is_correct(song_index));
        let start_index = selected.len();
        selected.extend(correct.iter().take(min_count.max((quotas[genre] * points_per_quota) as usize)));
        if correct.len() < min_count {
            let own_coordinate = |song_index: usize| {
                (
                    build_point(&fit.final_scores[song_index], TopicCoordinates::default()).genre_coordinates[genre],
                    song_index,
                )
            };
            let mut fallbacks: Vec<(f32, usize)> = misclassified.into_iter().map(own_coordinate).collect();
            fallbacks.sort_by(|left, right| right.0.total_cmp(&left.0));
            selected.extend(fallbacks.into_iter().take(min_count - correct.len()).map(|(_, song_index)| song_index));
        }
        let axis_coordinate = |song_index: usize| {
            build_point(&blend_log_odds(context, fit, song_index), TopicCoordinates::default()).genre_coordinates[genre]
        };
        selected[start_index..]
            .sort_by_cached_key(|&song_index| std::cmp::Reverse(axis_coordinate(song_index).to_bits()));
    }
    selected
}

fn build_index(
    context: &TrainingContext,
    fit: &LinearModelFit,
    prototypes: &[usize],
    topics: &[TopicCoordinates],
    word_counts: &[u32],
) -> DenseNeighbourIndex {
    let labels = context.get_labels();
    let songs: Vec<_> = prototypes
        .iter()
        .map(|&song_index| (labels[song_index], context.dataset.get_song(context.rows[song_index])))
        .collect();
    let metadata = NeighbourMetadata::new(
        &songs,
        compute_mean_word_counts(&labels, word_counts.iter().copied(), context.count_genres()),
        0.0,
    );
    let point = |(&song_index, &topics): (&usize, &TopicCoordinates)| {
        build_point(&blend_log_odds(context, fit, song_index), topics)
    };
    let points: Vec<QueryPoint> = prototypes.iter().zip(topics).map(point).collect();
    DenseNeighbourIndex::new(metadata, &points)
}

fn blend_log_odds(context: &TrainingContext, fit: &LinearModelFit, song_index: usize) -> Vec<f32> {
    let blend_ratio = get_out_of_fold_weight(context.rows.len() / context.count_genres());
    let scores = fit.final_scores[song_index].iter().zip(&fit.validation.log_odds[song_index]);
    scores.map(|(in_sample, out_of_fold)| in_sample + blend_ratio * (out_of_fold - in_sample)).collect()
}

fn build_point(log_odds: &[f32], topics: TopicCoordinates) -> QueryPoint {
    let mut point = QueryPoint { genre_coordinates: Vec::new(), topic_coordinates: topics };
    point.set_genre_coordinates(log_odds, POINT_SHARPNESS);
    point
}

/// Held-out songs as nearest-neighbour queries.
struct HeldOutQueries<'a> {
    held_out: &'a HeldOutScores,
    prototypes: &'a [usize],
    topics: Vec<TopicCoordinates>,
    word_counts: &'a [u32],
}

impl<'a> HeldOutQueries<'a> {
    fn new(
        held_out: &'a HeldOutScores,
        prototypes: &'a [usize],
        project_topics: impl Fn(&[usize]) -> Vec<TopicCoordinates>,
        word_counts: &'a [u32],
    ) -> Self {
        Self { held_out, prototypes, topics: project_topics(&held_out.song_indices), word_counts }
    }

    /// Predicts the songs at `query_indices` by majority vote among the prototypes of the other folds.
    fn predict_labels(&self, index: &DenseNeighbourIndex, query_indices: &[usize], k: usize) -> Vec<usize> {
        let HeldOutScores { log_odds, fold_indices: folds, song_indices } = self.held_out;
        let predict_query = |neighbours: &mut Vec<_>, &query_index: &usize| {
            let song_index = song_indices[query_index];
            let in_other_fold = |point: usize| folds[self.prototypes[point]] != folds[song_index];
            let query = build_point(&log_odds[song_index], self.topics[query_index]);
            index.search_neighbours(
                &query,
                f64::from(self.word_counts[song_index]),
                k,
                Some(&in_other_fold),
                neighbours,
            );
            find_majority_genre(neighbours)
        };
        query_indices
            .par_iter()
            .with_min_len(4096 / index.metadata.get_genre_count() + 1)
            .map_init(Vec::new, predict_query)
            .collect()
    }
}

/// Returns the weight with the largest accuracy gain over weight 0 that is significant by McNemar's test, or else 0.
fn tune_penalty_weight(context: &TrainingContext, queries: &HeldOutQueries, index: &mut DenseNeighbourIndex) -> f64 {
    let songs = &queries.held_out.song_indices;
    let sample: Vec<usize> = sample_evenly(songs.len(), MAX_PENALTY_SCORES / context.count_genres()).collect();
    let mut evaluate_weight = |weight: f64| -> Vec<bool> {
        index.metadata.penalty_weight = weight;
        let predicted_labels = queries.predict_labels(index, &sample, PENALTY_K);
        sample
            .iter()
            .zip(predicted_labels)
            .map(|(&query_index, predicted_label)| context.is_correct(songs[query_index], predicted_label))
            .collect()
    };
    let (baseline_correct, variance) = (evaluate_weight(0.0), compute_variance(queries.word_counts).max(1.0));
    let mut best = (0.0, 0.0);
    for weight in PENALTY_CANDIDATES.map(|units| units / variance) {
        let candidate_correct = evaluate_weight(weight);
        let count = |outcome: (bool, bool)| {
            candidate_correct
                .iter()
                .zip(&baseline_correct)
                .filter(|&(&candidate, &baseline)| (candidate, baseline) == outcome)
                .count() as f64
        };
        let (gain_count, loss_count) = (count((true, false)), count((false, true)));
        if gain_count - loss_count > best.0 && gain_count - loss_count > 2.0 * (gain_count + loss_count).sqrt() {
            best = (gain_count - loss_count, weight);
        }
    }
    best.1
}

fn compute_variance(counts: &[u32]) -> f64 {
    let mean = counts.iter().copied().map(f64::from).sum::<f64>() / counts.len() as f64;
    counts.iter().map(|&count| (f64::from(count) - mean) * (f64::from(count) - mean)).sum::<f64>() / counts.len() as f64
}
