//! Python bindings for mood analysis.

use std::path::PathBuf;

use lyricknn::MoodAnalyser;
use pyo3::prelude::*;

use crate::arguments::SharedText;
use crate::errors::to_python_error;
use crate::jobs;

/// Mood predictions in columnar form, with one entry per song.
#[derive(Default, IntoPyObject)]
pub struct MoodColumns {
    mood: Vec<Option<&'static str>>,
    score: Vec<Option<f32>>,
    confidence: Vec<Option<f32>>,
    reason: Vec<Option<&'static str>>,
    words: Vec<Vec<String>>,
}

#[pyfunction]
pub fn predict_moods(
    py: Python<'_>,
    model_path: Option<PathBuf>,
    songs: Vec<SharedText>,
    is_four_class: bool,
    min_confidence: Option<f32>,
    thread_count: usize,
) -> PyResult<MoodColumns> {
    let create_analyser = || {
        let analyser = model_path.map_or_else(|| Ok(MoodAnalyser::builtin()), MoodAnalyser::open)?;
        let analyser = min_confidence.into_iter().fold(analyser, MoodAnalyser::neutral_below);
        if is_four_class { analyser.four_moods() } else { Ok(analyser) }
    };
    let analyser = py.detach(create_analyser).map_err(to_python_error)?;
    jobs::run_song_job(py, thread_count, songs, move |songs, executor| {
        let mut columns = MoodColumns::default();
        for prediction in executor.map_songs(songs, || analyser.reader(), |reader, song| reader.analyse(song)) {
            columns.reason.push(prediction.as_ref().err().map(|reason| reason.as_str()));
            let prediction = prediction.ok();
            columns.mood.push(prediction.as_ref().map(|prediction| prediction.mood));
            columns.score.push(prediction.as_ref().map(|prediction| prediction.score));
            columns.confidence.push(prediction.as_ref().map(|prediction| prediction.confidence));
            columns.words.push(prediction.map(|prediction| prediction.words).unwrap_or_default());
        }
        columns
    })
}
