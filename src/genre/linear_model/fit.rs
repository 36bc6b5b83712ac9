//! Trains the linear model: selects the features, builds the design matrix, trains an SVM per fold, stacks the
//! out-of-fold scores and quantises the weights.

use super::decision_offsets::{DecisionExample, tune_decision_offsets};
use super::design_matrix::DesignMatrix;
use super::hyperparameters::MAX_CALIBRATION_SONGS_PER_ARTIST;
use super::language_balancing::LanguageAdjustment;
use super::model::{DenseFeatures, LinearModel};
use super::quantised_weights::QuantisedWeights;
use super::sample_weights::SampleWeights;
use super::training_context::{FeatureGroup, TrainingContext};
use super::{feature_selection, hyperparameters as hyper};
use crate::features::word_feature_table::WordFeatureTable;
use crate::ml::dense::LabelWeight;
use crate::ml::dense::{LANES, Lanes, add_scaled};
use crate::ml::folds;
use crate::ml::folds::StratifiedGroupFolds;
use crate::ml::hyperparameters::MAX_CALIBRATION_SCORES;
use crate::ml::out_of_fold::{OutOfFoldEnsemble, ScoreMatrix};
use crate::ml::softmax_regression::AffineMap;
use crate::ml::stacker::Stacker;
use crate::ml::svm::{SvmBlock, SvmProblem};

/// A trained model, with per-song results from training.
pub struct LinearModelFit {
    pub model: LinearModel,
    /// The features of each word in the training corpus.
    pub word_table: WordFeatureTable,
    /// Log-odds from the final model.
    pub final_scores: ScoreMatrix,
    /// From the folds of `training_groups`.
    pub validation: HeldOutScores,
    /// From the folds of `groups`, if they differ from `training_groups`.
    pub calibration: Option<HeldOutScores>,
    /// The out-of-fold log-odds before any language adjustment, if the model has an embedding and so can be a base model.
    pub transfer_scores: Option<ScoreMatrix>,
    /// The zero-based rank of each song among the songs of its artist.
    pub ranks_in_artist: Vec<u32>,
}

/// The result of one cross-validation.
pub struct HeldOutScores {
    /// Each song's log-odds from the SVM for which it was held out.
    pub log_odds: ScoreMatrix,
    pub fold_indices: Vec<usize>,
    /// The held-out songs with an unambiguous label, at most `MAX_CALIBRATION_SONGS_PER_ARTIST` per group.
    pub song_indices: Vec<usize>,
}

impl LinearModelFit {
    pub fn get_calibration_scores(&self) -> &HeldOutScores {
        self.calibration.as_ref().unwrap_or(&self.validation)
    }
}

pub fn fit_linear_model(context: &TrainingContext, dense_features: DenseFeatures) -> LinearModelFit {
    let (song_count, genre_count, labels) = (context.rows.len(), context.count_genres(), context.get_labels());
    let targets: Vec<&[LabelWeight]> = (0..song_count).map(|song_index| context.get_soft_labels(song_index)).collect();
    let (artist_song_counts, ranks_in_artist) = folds::compute_group_sizes_and_ranks(context.training_groups);
    let make_folds = |groups, fold_count| StratifiedGroupFolds::new(&labels, groups, fold_count, context.seed);
    let folds = make_folds(context.training_groups, hyper::get_fold_count(song_count, genre_count));
    let calibration_folds = (context.groups != context.training_groups)
        .then(|| make_folds(context.groups, hyper::get_pseudo_group_fold_count(song_count, genre_count)));

    let mut features = feature_selection::select_features(context, dense_features);
    let mut design_matrix = DesignMatrix::new(context, &features.dense, &features.word_table);
    if let Some(languages) = context.languages {
        languages.add_indicator_features(&mut design_matrix.rows, &mut features.squared_scales);
    }
    let get_sample_weight = |song_index: usize| {
        let language_weight =
            if context.is_primary_language(song_index) { 1.0 } else { hyper::SECONDARY_SAMPLE_WEIGHT };
        hyper::get_song_weight(artist_song_counts[song_index]) * language_weight
    };
    let sample_weights = SampleWeights::new(context);
    let problem = SvmProblem {
        rows: &design_matrix.rows,
        targets: &targets,
        sample_weights: &sample_weights.scale_weights((0..song_count).map(get_sample_weight)),
        term_count: design_matrix.table.len(),
        class_count: genre_count,
        squared_scales: &features.squared_scales,
        uses_log_count_ratios: !context.excluded_groups.contains(&FeatureGroup::BayesWeights),
        strata: context.languages.map_or(&[], |languages| &languages.song_strata),
        initial_weights: &features.initial_weights,
    };
    let fold_count = folds.splits.len() + calibration_folds.as_ref().map_or(0, |folds| folds.splits.len());
    context.progress.start("Training the SVMs", (fold_count * genre_count.div_ceil(LANES)) as u64);
    let train_svms = |folds: &_| {
        let mut ensemble = OutOfFoldEnsemble::fit(&problem, folds, context.seed, context.progress);
        context.languages.iter().for_each(|languages| languages.remove_indicator_weights(&mut ensemble));
        ensemble
    };
    let calibration_scores = calibration_folds.map(|folds| (train_svms(&folds).scores, folds));
    let svms = train_svms(&folds);

    let stacker_weights = sample_weights.scale_weights(compute_stacker_weights(&artist_song_counts, &folds));
    // The stackers estimate which genre counts as correct, so a minor share of a label must not raise its probability.
    let correct_labels: Vec<Vec<LabelWeight>> = (0..song_count).map(|song| context.list_correct_labels(song)).collect();
    let targets: Vec<&[LabelWeight]> = correct_labels.iter().map(Vec::as_slice).collect();
    let mut stacker = fit_stacker(context, &svms.scores, &targets, &stacker_weights);
    sample_weights.shift_priors(&mut stacker.bias);
    let stack_scores = |scores: ScoreMatrix| scores.map_rows(|scores, output| stacker.apply(scores, output));
    let log_odds = stack_scores(svms.scores);
    let model = LinearModel {
        language_adjustment: context
            .languages
            .map(|languages| LanguageAdjustment::fit(languages, &log_odds, &targets, &stacker_weights)),
        ..build_linear_model(design_matrix, features.dense, &svms.mean_svms, &stacker)
    };

    let adjust_scores = |mut log_odds: ScoreMatrix| {
        if let Some(languages) = context.languages {
            (0..song_count).for_each(|song| model.adjust_scores(Some(languages.get_tag(song)), &mut log_odds[song]));
        }
        log_odds
    };
    let to_held_out_scores = |log_odds, folds: StratifiedGroupFolds, groups| HeldOutScores {
        log_odds: adjust_scores(log_odds),
        song_indices: select_scorable_songs(context, &folds, groups),
        fold_indices: folds.fold_indices,
    };
    LinearModelFit {
        word_table: features.word_table,
        transfer_scores: model.dense_features.embedding.is_some().then(|| log_odds.clone()),
        final_scores: adjust_scores(stack_scores(svms.final_scores)),
        validation: to_held_out_scores(log_odds, folds, context.training_groups),
        calibration: calibration_scores
            .map(|(scores, folds)| to_held_out_scores(stack_scores(scores), folds, context.groups)),
        ranks_in_artist,
        model,
    }
}

/// Fits the stacker and its decision offsets on the songs in the primary language.
fn fit_stacker(
    context: &TrainingContext,
    scores: &ScoreMatrix,
    targets: &[&[LabelWeight]],
    weights: &[f32],
) -> AffineMap {
    let songs: Vec<usize> = (0..targets.len()).filter(|&song| context.is_primary_language(song)).collect();
    let mut primary_scores = ScoreMatrix::zeros(songs.len(), scores.class_count());
    songs.iter().enumerate().for_each(|(index, &song)| primary_scores[index].copy_from_slice(&scores[song]));
    let (targets, weights): (Vec<_>, Vec<_>) = songs.iter().map(|&song| (targets[song], weights[song])).unzip();
    let mut stacker = Stacker::fit(&primary_scores, &targets, &weights).affine_map;

    let log_odds = primary_scores.map_rows(|scores, output| stacker.apply(scores, output));
    let examples: Vec<DecisionExample> = (songs.iter().enumerate())
        .filter(|&(index, &song)| weights[index] > 0.0 && context.get_soft_labels(song)[0].1 > 0.5)
        .map(|(index, &song)| DecisionExample {
            log_odds: &log_odds[index],
            offset_factor: 1.0,
            label: context.get_label(song),
            weight: weights[index],
        })
        .collect();
    add_scaled(
        &mut stacker.bias,
        1.0,
        &tune_decision_offsets(&examples, scores.class_count(), hyper::SONG_MACRO_F1_WEIGHT),
    );
    stacker
}

fn compute_stacker_weights(artist_song_counts: &[u32], folds: &StratifiedGroupFolds) -> Vec<f32> {
    let capped_weights = artist_song_counts
        .iter()
        .map(|&song_count| (MAX_CALIBRATION_SONGS_PER_ARTIST as f32 / song_count as f32).min(1.0));
    capped_weights.zip(&folds.can_hold_out).map(|(weight, &can_hold_out)| weight * f32::from(can_hold_out)).collect()
}

fn select_scorable_songs(context: &TrainingContext, folds: &StratifiedGroupFolds, groups: &[u32]) -> Vec<usize> {
    let ranks_in_group = folds::compute_group_sizes_and_ranks(groups).1;
    let is_eligible = |&song_index: &usize| {
        folds.can_hold_out[song_index]
            && ranks_in_group[song_index] < MAX_CALIBRATION_SONGS_PER_ARTIST
            && context.is_scorable(song_index)
    };
    let eligible: Vec<usize> = (0..context.rows.len()).filter(is_eligible).collect();
    folds::sample_evenly(eligible.len(), MAX_CALIBRATION_SCORES / context.count_genres())
        .map(|index| eligible[index])
        .collect()
}

/// Multiplies the stacker into the SVM weights, so that prediction is one dot product, and quantises the term weights
/// to one byte each.
fn build_linear_model(
    design_matrix: DesignMatrix,
    dense_features: DenseFeatures,
    svms: &[SvmBlock],
    stacker: &AffineMap,
) -> LinearModel {
    let genre_count = stacker.bias.len();
    let write_term_weights = |term: usize, output: &mut [f32]| {
        stack_weights(svms, stacker, |svm| svm.term_weights.get(term).map_or([0.0; LANES], |row| row.0), output);
    };
    let rows = QuantisedWeights::new(&design_matrix.idf, genre_count, &write_term_weights);

    let feature_count = design_matrix.scalers.len() + 1;
    let mut dense_weights = vec![[0.0; LANES]; svms.len() * feature_count];
    let mut weights = vec![0.0; genre_count];
    for feature in 0..feature_count {
        stack_weights(svms, stacker, |svm| svm.dense_weights[feature], &mut weights);
        for (genre, weight) in weights.iter().enumerate() {
            let bias = if feature + 1 == feature_count { stacker.bias[genre] } else { 0.0 };
            dense_weights[genre / LANES * feature_count + feature][genre % LANES] = weight + bias;
        }
    }
    LinearModel {
        genre_count,
        term_table: design_matrix.table,
        term_weights: rows,
        dense_features,
        scalers: design_matrix.scalers.into(),
        dense_weights: dense_weights.into(),
        language_adjustment: None,
        ignores_char_ngrams: false,
    }
}

/// Applies the linear part of `stacker` to one feature's weights from all SVM blocks.
fn stack_weights(svms: &[SvmBlock], stacker: &AffineMap, get_weights: impl Fn(&SvmBlock) -> Lanes, output: &mut [f32]) {
    match svms {
        [svm] => stacker.apply_linear(&get_weights(svm)[..output.len()], output),
        _ => stacker.apply_linear(&svms.iter().flat_map(get_weights).take(output.len()).collect::<Vec<f32>>(), output),
    }
}
