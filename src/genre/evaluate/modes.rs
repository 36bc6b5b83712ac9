//! The three evaluation modes: cross-validation, a train/test split, and a test set for an already trained model.

use std::collections::BTreeSet;

use super::experiment::{Experiment, UnitResults};
use super::label_alignment::LabelAlignment;
use super::learning_curve::LearningCurve;
use super::plan::{EvaluationPlan, RunConfiguration, ScoringOptions, select_calibration_k};
use super::results::{EvaluationSetup, GenreEvaluation};
use super::run::EvaluationRun;
use super::test_set::{ScoredUnit, UnitScorer, collect_outcomes};
use crate::base::progress::Progress;
use crate::dataset::evaluation_protocol::EvaluationProtocol;
use crate::dataset::{CrossValidation, LabelledDataset, TrainingSetMembership};
use crate::error::Setting;
use crate::genre::model::Model;
use crate::metadata::taxonomy::LabelKind;
use crate::ml::metrics::SummaryMetrics;
use crate::{Error, Result};

/// Predicts every song with a model trained on the other folds.
pub fn cross_validate(
    dataset: &LabelledDataset,
    options: &CrossValidation,
    plan: &EvaluationPlan,
    progress: &dyn Progress,
) -> Result<GenreEvaluation> {
    let protocol = EvaluationProtocol::from_folds(dataset, options, plan.settings.seed, plan.scoring.pooling)?;
    protocol.validate_units(plan.scoring.pooling)?;
    let alignment = LabelAlignment::from_identity(dataset);
    let setup = EvaluationSetup {
        requested_fold_count: options.fold_count,
        split_column: options.source.get_column().map(Into::into),
        single_fold_genres: find_single_fold_genres(&protocol),
        ..EvaluationSetup::new(&protocol, &alignment, plan.scoring.pooling)
    };
    validate_folds(&protocol, plan, &setup)?;
    compare_methods(dataset, &protocol, &alignment, plan, setup, progress)
}

/// Trains on all of `training_data`, and evaluates on `test_data`.
pub fn train_and_test(
    training_data: &LabelledDataset,
    test_data: &LabelledDataset,
    plan: &EvaluationPlan,
    progress: &dyn Progress,
) -> Result<GenreEvaluation> {
    let protocol = EvaluationProtocol::from_test_set(test_data, training_data.list_rows(), plan.scoring.pooling);
    protocol.validate_units(plan.scoring.pooling)?;
    let alignment = LabelAlignment::new(training_data.genres.clone(), test_data);
    let setup = EvaluationSetup::new(&protocol, &alignment, plan.scoring.pooling);
    compare_methods(training_data, &protocol, &alignment, plan, setup, progress)
}

/// Evaluates `model` on `test_data`. `k_values` are ascending; if empty, the model's own k is used.
pub fn evaluate_trained_model(
    mut model: Model,
    is_builtin: bool,
    test_data: &LabelledDataset,
    k_values: &[usize],
    scoring: ScoringOptions,
) -> Result<GenreEvaluation> {
    let k_values = if k_values.is_empty() {
        vec![model.k]
    } else {
        model.set_vote_parameters(k_values.last().copied(), None)?;
        model.set_vote_parameters(Some(select_calibration_k(k_values)), None)?;
        k_values.into()
    };
    let mut protocol = EvaluationProtocol::from_test_set(test_data, Vec::new(), scoring.pooling);
    protocol.validate_units(scoring.pooling)?;
    let alignment = LabelAlignment::new(model.genres().map(Into::into).collect(), test_data);
    let mut setup = EvaluationSetup::new(&protocol, &alignment, scoring.pooling);
    let scorer = UnitScorer::new(&protocol, &alignment, scoring);
    let results = scorer.score_units(&mut model, &protocol.splits[0].units.iter().collect::<Vec<_>>(), &k_values);

    // A saved model cannot be retrained without its base model, so the units that the latter was trained on are excluded.
    let builtin = Model::builtin();
    setup.builtin_overlap = (is_builtin || model.has_base_model()).then(|| protocol.find_overlap(builtin)).flatten();
    let excluded_overlap = setup.builtin_overlap.as_ref().filter(|overlap| overlap.has_unseen_units());
    if excluded_overlap.is_some() {
        protocol.retain_units(|unit| !unit.rows.iter().any(|&row| builtin.overlaps_song(test_data, row)));
    }
    setup.excludes_builtin_overlap = excluded_overlap.is_some();
    setup.model_overlap = (!is_builtin).then(|| protocol.find_overlap(&model)).flatten();

    let variant = model.estimator.as_han().map(|han| han.variant());
    let build_run = |(k_index, &k): (usize, &usize)| {
        let all_units: Vec<ScoredUnit> = results.iter().map(|by_k| by_k[k_index].clone()).collect();
        let metrics_with_leakage = excluded_overlap.map(|_| SummaryMetrics::new(&collect_outcomes(&all_units)));
        let scored = excluded_overlap.map(|overlap| overlap.filter_unseen(&all_units)).unwrap_or(all_units);
        let configuration = RunConfiguration::new(model.method, variant, k);
        EvaluationRun::new(
            configuration,
            &protocol,
            &alignment,
            scored,
            metrics_with_leakage,
            setup.model_overlap.as_ref(),
        )
    };
    let runs = k_values.iter().enumerate().map(build_run).collect();
    Ok(GenreEvaluation::new(setup, runs, &protocol, &alignment))
}

/// Trains each configuration of `plan` on `training_data`, and evaluates all of them with the same `protocol`.
fn compare_methods(
    training_data: &LabelledDataset,
    protocol: &EvaluationProtocol,
    alignment: &LabelAlignment,
    plan: &EvaluationPlan,
    mut setup: EvaluationSetup,
    progress: &dyn Progress,
) -> Result<GenreEvaluation> {
    validate_k_values(training_data, protocol, plan)?;
    let experiment =
        Experiment { training_data, protocol, scorer: UnitScorer::new(protocol, alignment, plan.scoring), plan };
    let mut runs = Vec::new();
    for (configuration, k_values) in plan.list_fits() {
        let (results, model_overlap) = experiment.run_configuration(configuration, k_values, progress)?;
        let has_leakage = results.iter().any(|result| result.with_leakage.is_some());
        for (k_index, &k) in k_values.iter().enumerate() {
            let get_leaked_outcome = |result: &UnitResults| {
                result.with_leakage.as_ref().unwrap_or(&result.leak_free)[k_index].outcome.clone()
            };
            runs.push(EvaluationRun::new(
                RunConfiguration::new(configuration.method, configuration.variant, k),
                protocol,
                alignment,
                results.iter().map(|result| result.leak_free[k_index].clone()).collect(),
                has_leakage.then(|| SummaryMetrics::new(&results.iter().map(get_leaked_outcome).collect::<Vec<_>>())),
                model_overlap.as_ref(),
            ));
        }
        setup.model_overlap = model_overlap;
        if has_leakage {
            setup.builtin_overlap = protocol.find_overlap(plan.base_model);
        }
    }
    let mut evaluation = GenreEvaluation::new(setup, runs, protocol, alignment);
    if plan.has_learning_curve {
        let best_run = evaluation.get_best_run();
        let outcomes = collect_outcomes(&best_run.scored);
        evaluation.learning_curve = Some(LearningCurve::new(experiment, best_run.configuration, &outcomes, progress)?);
    }
    Ok(evaluation)
}

/// Fails unless every fold's training set has at least two genres.
fn validate_folds(protocol: &EvaluationProtocol, plan: &EvaluationPlan, setup: &EvaluationSetup) -> Result<()> {
    let dataset = protocol.dataset;
    let is_trainable = |rows: &[usize]| list_usable_genres(dataset, rows).len() >= 2;
    if !is_trainable(&dataset.list_rows()) {
        // Training fails with a more specific error.
        Model::fit(dataset, &dataset.list_rows(), Some(plan.base_model), &plan.settings, &())?;
    }
    if protocol.splits.iter().all(|split| is_trainable(&split.training_rows)) {
        return Ok(());
    }
    let (constraint, remedy) = match (&setup.split_column, dataset.label_kind) {
        (Some(column), _) => (format!("songs with the same `{column}`"), "choose a column with more values"),
        (None, LabelKind::Artist) => ("near-duplicates".into(), "add more songs"),
        (None, _) => ("an artist's songs and near-duplicates".into(), "add songs by other artists"),
    };
    Err(Error::unusable_data(
        format!(
            "{constraint} stay in one fold, which leaves a fold with fewer than two {}s to train on (only in one fold: {})",
            dataset.label_kind.as_noun(),
            setup.single_fold_genres.join(", ")
        ),
        format!("{remedy}, or evaluate on a test set with {}", Setting("test")),
    ))
}

fn validate_k_values(dataset: &LabelledDataset, protocol: &EvaluationProtocol, plan: &EvaluationPlan) -> Result<()> {
    let song_counts = protocol.splits.iter().map(|split| dataset.filter_usable_rows(&split.training_rows).len());
    let (min_song_count, k) = (song_counts.min().unwrap_or(0), plan.k_values.last().copied().unwrap_or(0));
    if (1..k).contains(&min_song_count) && plan.methods.iter().any(|method| method.uses_neighbours()) {
        let subject = if protocol.splits.len() > 1 { "one fold has" } else { "there are" };
        let problem = format!("k is {k}, but {subject} only {min_song_count} training songs to vote");
        return Err(Error::unusable_data(problem, format!("choose a {} from 1 to {min_song_count}", Setting("k"))));
    }
    Ok(())
}

fn list_usable_genres(dataset: &LabelledDataset, rows: &[usize]) -> BTreeSet<usize> {
    let song_counts = dataset.count_songs_by_genre(&dataset.filter_usable_rows(rows));
    (0..song_counts.len()).filter(|&genre| song_counts[genre] > 0).collect()
}

/// Returns the genres whose songs are all in one fold, and so are absent from the training set of that fold.
fn find_single_fold_genres(protocol: &EvaluationProtocol) -> Vec<String> {
    let dataset = protocol.dataset;
    let (all_genres, mut untrained_genres) =
        (list_usable_genres(dataset, &dataset.list_rows()), BTreeSet::<usize>::new());
    for split in &protocol.splits {
        untrained_genres.extend(all_genres.difference(&list_usable_genres(dataset, &split.training_rows)));
    }
    untrained_genres.into_iter().map(|genre| dataset.genres[genre].clone()).collect()
}
