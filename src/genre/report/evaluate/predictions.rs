//! The file that `evaluate --predictions` writes: one record for each test unit and repetition.

use std::io;

use crate::genre::evaluate::{GenreEvaluation, ScoredUnit};
use crate::genre::report::predictions::PROBABILITY_PREFIX;
use crate::report::RecordSink;
use crate::report::records::RecordValue;

const PREDICTION_COLUMNS: [&str; 8] = ["id", "label", "artist", "fold", "answer", "confidence", "right", "reason"];

/// Returns whether a file that starts with `file_prefix` is a predictions file, which may be overwritten.
pub fn is_predictions_file(file_prefix: &[u8]) -> bool {
    let line = String::from_utf8_lossy(file_prefix.split(|&byte| byte == b'\n').next().unwrap_or_default());
    let is_table = [",", "\t"].iter().any(|separator| line.starts_with(&PREDICTION_COLUMNS.join(separator)));
    is_table || line.starts_with("{\"id\":") && line.contains(",\"fold\":") && line.contains(",\"answer\":")
}

/// The number of [`PREDICTION_COLUMNS`] that describe the unit. The others, and the probabilities, describe one run.
const UNIT_COLUMN_COUNT: usize = 4;

/// Writes the best run's predictions. If several runs are compared, each one's columns follow, prefixed with its name.
pub fn write_predictions(evaluation: &GenreEvaluation, sink: &mut RecordSink<'_>) -> io::Result<()> {
    let (names, best_run) = (&evaluation.alignment.names, evaluation.get_best_run());
    let labels: Vec<usize> = (0..names.len()).filter(|&label| evaluation.alignment.can_predict(label)).collect();
    let compared_runs = evaluation.runs.iter().filter(|_| evaluation.runs.len() > 1);
    let prefixed_runs = compared_runs.map(|run| (run.configuration.format_identifier() + "_", run));
    let runs: Vec<_> = [(String::new(), best_run)].into_iter().chain(prefixed_runs).collect();

    let (unit_columns, run_columns) = PREDICTION_COLUMNS.split_at(UNIT_COLUMN_COUNT);
    let mut header: Vec<String> = unit_columns.iter().map(|&column| column.into()).collect();
    for (prefix, run) in &runs {
        header.extend(run_columns.iter().map(|column| format!("{prefix}{column}")));
        header.extend(labels.iter().map(|&label| format!("{prefix}{PROBABILITY_PREFIX}{}", names[label])));
        header.extend(run.multi_label.is_some().then(|| format!("{prefix}label_set")));
    }
    let is_repeated = evaluation.setup.repeat_count > 1;
    header.extend(is_repeated.then(|| "repeat".into()));
    sink.write_header(&header.iter().map(String::as_str).collect::<Vec<_>>())?;

    let join_names = |labels: &[usize]| labels.iter().map(|&label| &*names[label]).collect::<Vec<_>>().join("; ");
    for unit in &evaluation.units {
        let true_labels = join_names(&best_run.scored[unit.index].outcome.ground_truth.labels);
        let results = runs.iter().map(|(_, run)| &run.scored[unit.index]);
        let label_sets: Vec<Option<String>> =
            results.clone().map(|result| result.label_set.as_ref().map(|set| join_names(&set.labels))).collect();
        let mut cells = vec![
            RecordValue::OsText(&unit.id),
            RecordValue::Text(&true_labels),
            unit.artist.as_deref().into(),
            unit.fold_name.as_deref().map_or(unit.fold.into(), RecordValue::Text),
        ];
        for (result, label_set) in results.zip(&label_sets) {
            append_result_cells(result, names, &labels, &mut cells);
            cells.extend(label_set.as_deref().map(RecordValue::Text));
        }
        cells.extend(is_repeated.then_some(RecordValue::from(unit.repeat)));
        sink.write_row(&cells)?;
    }
    Ok(())
}

fn append_result_cells<'a>(
    result: &ScoredUnit,
    names: &'a [String],
    labels: &[usize],
    cells: &mut Vec<RecordValue<'a>>,
) {
    let to_cell =
        |probability: Option<f32>| RecordValue::from(probability.map(|value| RecordValue::Fixed(value.into(), 4)));
    let prediction = result.outcome.prediction;
    cells.extend([
        prediction.ok().map(|prediction| names[prediction.label].as_str()).into(),
        to_cell(prediction.ok().map(|prediction| prediction.confidence)),
        RecordValue::Bool(result.outcome.is_correct()),
        prediction.err().into(),
    ]);
    cells.extend(
        labels.iter().map(|&label| to_cell(result.probabilities.as_ref().map(|probabilities| probabilities[label]))),
    );
}
