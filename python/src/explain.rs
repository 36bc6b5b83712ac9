//! Python bindings for explanations.

use lyricknn::{Explainer, Explanation, FallbackModel, LeakFreeClassifier, Reason, Voter, WeightedWord};
use pyo3::prelude::*;

use crate::arguments::SharedText;
use crate::errors::to_python_error;
use crate::genre::Model;
use crate::jobs;

type WordTuple = (String, usize, f32, bool);
type NeighbourTuple = (String, Option<String>, Option<String>, f64, f64);

#[derive(IntoPyObject)]
pub struct ExplanationDetails {
    genre: String,
    confidence: f32,
    ranking: Vec<(String, f32)>,
    against: Option<String>,
    basis: &'static str,
    lead: Option<f32>,
    parts: Vec<(&'static str, f32)>,
    words_for: Vec<String>,
    words_against: Vec<String>,
    words: Vec<WordTuple>,
    lines: Vec<(String, f32)>,
    neighbours: Vec<NeighbourTuple>,
    cautions: Vec<String>,
}

#[derive(IntoPyObject)]
#[expect(clippy::large_enum_variant, reason = "most songs have a prediction")]
pub enum ExplanationResult {
    Prediction(ExplanationDetails),
    Abstention(&'static str),
}

impl ExplanationDetails {
    fn new(explanation: Explanation, top_word_count: usize) -> Self {
        let to_word_tuple = |word: WeightedWord| (word.word, word.count, word.weight, word.is_stop_word);
        let to_neighbour_tuple = |neighbour: Voter| {
            (neighbour.genre, neighbour.artist, neighbour.title, neighbour.distance, neighbour.penalty)
        };
        Self {
            words_for: explanation.words_for().take(top_word_count).map(|word| word.word.clone()).collect(),
            words_against: explanation.words_against().take(top_word_count).map(|word| word.word.clone()).collect(),
            genre: explanation.genre,
            confidence: explanation.confidence,
            ranking: explanation.ranking,
            against: explanation.against,
            basis: explanation.basis.as_str(),
            lead: explanation.lead,
            parts: explanation.parts,
            words: explanation.words.into_iter().map(to_word_tuple).collect(),
            lines: explanation.lines.into_iter().map(|line| (line.text, line.weight)).collect(),
            neighbours: explanation.neighbours.into_iter().map(to_neighbour_tuple).collect(),
            cautions: explanation.cautions,
        }
    }
}

/// Explains each song with the model that predicts it: the main model, or its fallback.
struct ModelExplainer<'model> {
    main: Explainer<'model>,
    fallback: Option<(&'model FallbackModel, LeakFreeClassifier<'model>, Explainer<'model>)>,
}

impl<'model> ModelExplainer<'model> {
    fn new(model: &'model Model, against: Option<&str>) -> lyricknn::Result<Self> {
        let create_explainer =
            |model: &'model lyricknn::Model| against.into_iter().try_fold(model.explainer(), Explainer::against);
        let fallback = match model.1.as_deref() {
            Some(fallback) => Some((fallback, fallback.classifier(&model.0), create_explainer(&fallback.model)?)),
            None => None,
        };
        Ok(Self { main: create_explainer(&model.0)?, fallback })
    }

    fn explain(&mut self, lyrics: &str) -> Result<Explanation, Reason> {
        if let Some((fallback, classifier, explainer)) = &mut self.fallback
            && classifier.requires_fallback(lyrics, fallback.assumes_known_artist)
        {
            return explainer.explain(lyrics);
        }
        self.main.explain(lyrics)
    }
}

#[pyfunction]
pub fn explain_songs<'py>(
    py: Python<'py>,
    model: &Model,
    songs: Vec<SharedText>,
    against: Option<String>,
    top_word_count: usize,
    thread_count: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let model = model.clone();
    ModelExplainer::new(&model, against.as_deref()).map_err(to_python_error)?;
    let results = jobs::run_job(py, thread_count, move |cancellation| {
        let create_explainer = || ModelExplainer::new(&model, against.as_deref()).expect("`against` was validated");
        // Check for cancellation before each song, because some methods take a second per song.
        jobs::SongExecutor::ThreadPool(cancellation).map_songs(&songs, create_explainer, |explainer, song| {
            cancellation.unwind_if_cancelled();
            match explainer.explain(song) {
                Ok(explanation) => ExplanationResult::Prediction(ExplanationDetails::new(explanation, top_word_count)),
                Err(reason) => ExplanationResult::Abstention(reason.as_str()),
            }
        })
    })?;
    results.into_iter().map(|song| py.check_signals().and_then(|()| song.into_pyobject(py))).collect()
}

/// Returns `None` if the song has no prediction.
#[pyfunction]
pub fn render_explanation_html(
    py: Python<'_>,
    model: &Model,
    song: SharedText,
    against: Option<String>,
    show_slurs: bool,
) -> PyResult<Option<String>> {
    let model = model.clone();
    let render_html = move |_: &_| {
        let explanation = ModelExplainer::new(&model, against.as_deref())?.explain(&song);
        Ok(explanation.ok().map(|explanation| explanation.to_html(show_slurs)))
    };
    jobs::run_job(py, 1, render_html)?.map_err(to_python_error)
}
