//! Python bindings for genre models: training, saving, loading, prediction and feature extraction.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use lyricknn::{Answer, FallbackModel, Families, LanguageTag, Reason, TrainingSong};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::arguments::{NamedParameters, SharedText, to_optional_string};
use crate::errors::to_python_error;
use crate::jobs;

/// Genres, lyrics, artist and sample weight.
type TrainingTuple = (Vec<String>, SharedText, Option<SharedText>, Option<f32>);
/// The bytes of a fallback's model, `checks_artists` and `assumes_known_artist`.
type PickledFallback<'py> = (Bound<'py, PyBytes>, bool, bool);

/// A genre model, and its fallback for the songs that the built-in model was trained on.
#[derive(Clone)]
#[pyclass(frozen, module = "lyricknn._native")]
pub struct Model(pub Arc<Cow<'static, lyricknn::Model>>, pub Option<Arc<FallbackModel>>);

/// Predictions in columnar form, with one entry per song.
#[derive(Default, IntoPyObject)]
pub struct PredictionColumns {
    /// The names that `genres` and `label_sets` index: the model's genres, then any predicted families.
    names: Vec<String>,
    genres: Vec<Option<usize>>,
    confidences: Vec<Option<f32>>,
    reasons: Vec<Option<&'static str>>,
    languages: Vec<Option<&'static str>>,
    /// Empty unless multi-label predictions were requested.
    label_sets: Vec<Vec<usize>>,
    /// One row of native-endian `f32` per song, filled with NaN if the song has no prediction.
    probabilities: Vec<u8>,
}

/// Features in columnar form, with one entry per song.
#[derive(IntoPyObject)]
pub struct FeatureColumns {
    word_counts: Vec<Option<u32>>,
    /// One row of native-endian `f32` per song, in the order of `feature_names`.
    values: Vec<u8>,
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (bytes, fallback=None))]
    fn from_bytes(py: Python<'_>, bytes: &[u8], fallback: Option<PickledFallback<'_>>) -> PyResult<Self> {
        let load_model = |bytes: &[u8]| py.detach(|| lyricknn::Model::from_bytes(bytes)).map_err(to_python_error);
        let load_fallback = |(bytes, checks_artists, assumes_known_artist): PickledFallback<'_>| {
            load_model(bytes.as_bytes()).map(|model| FallbackModel { model, checks_artists, assumes_known_artist })
        };
        Ok(Self::new(load_model(bytes)?, fallback.map(load_fallback).transpose()?))
    }

    #[staticmethod]
    fn builtin() -> Self {
        Self(Arc::new(Cow::Borrowed(lyricknn::Model::builtin())), None)
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Ok(Self::new(py.detach(|| lyricknn::Model::open(path)).map_err(to_python_error)?, None))
    }

    #[staticmethod]
    fn train(
        py: Python<'_>,
        songs: Vec<TrainingTuple>,
        parameters: Bound<'_, PyDict>,
        thread_count: usize,
    ) -> PyResult<Self> {
        let parameters = NamedParameters(parameters);
        let settings = parameters.to_training_settings()?;
        let is_leak_free = parameters.get("leak_free", "True or False")?.unwrap_or(true);
        let to_training_song = |(genres, lyrics, artist, weight): &TrainingTuple| {
            let mut song = TrainingSong::default();
            (song.genres, song.lyrics, song.weight) = (genres.clone(), lyrics.to_string(), *weight);
            song.artist = to_optional_string(artist.as_ref());
            song
        };
        let train_models = move |cancellation: &jobs::CancellationToken| {
            let (iter_songs, base_model) = (|| songs.iter().map(to_training_song), Some(lyricknn::Model::builtin()));
            let model = lyricknn::Model::train_with(iter_songs(), base_model, &settings, cancellation)?;
            let fallback =
                is_leak_free.then(|| FallbackModel::train(&model, iter_songs().collect(), &settings, cancellation));
            let fallback = fallback.transpose()?.flatten();
            lyricknn::Result::Ok(Self::new(model, fallback))
        };
        jobs::run_job(py, thread_count, train_models)?.map_err(to_python_error)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(to_python_error)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>, Option<PickledFallback<'py>>)) {
        let to_bytes = |model: &lyricknn::Model| PyBytes::new(py, &py.detach(|| model.to_bytes()));
        let pickle_fallback = |fallback: &FallbackModel| {
            (to_bytes(&fallback.model), fallback.checks_artists, fallback.assumes_known_artist)
        };
        (py.get_type::<Self>(), (to_bytes(&self.0), self.1.as_deref().map(pickle_fallback)))
    }

    /// The model is immutable, so a deep copy returns the same object.
    fn __deepcopy__(this: Py<Self>, _memo: Bound<'_, PyAny>) -> Py<Self> {
        this
    }

    #[getter]
    fn genres(&self) -> Vec<&str> {
        self.0.genres().collect()
    }

    #[getter]
    fn song_counts(&self) -> Vec<usize> {
        self.0.song_counts().collect()
    }

    #[getter]
    fn method(&self) -> String {
        self.0.method().to_string()
    }

    #[getter]
    fn k(&self) -> usize {
        self.0.k()
    }

    #[getter]
    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names()
    }

    #[getter]
    fn feature_defaults(&self) -> Vec<f32> {
        self.0.feature_defaults()
    }

    /// `artists` has one element per song, or is empty.
    fn classify(
        &self,
        py: Python<'_>,
        songs: Vec<SharedText>,
        artists: Vec<Option<SharedText>>,
        min_confidence: f32,
        is_multi_label: bool,
        thread_count: usize,
    ) -> PyResult<PredictionColumns> {
        let (model, fallback) = (Arc::clone(&self.0), self.1.clone());
        let known_artists = self.find_known_artists(py, &artists, songs.len(), thread_count)?;
        jobs::run_song_job(py, thread_count, songs, move |songs, executor| {
            let predictions = match &fallback {
                None => executor.map_songs(
                    songs,
                    || model.classifier(),
                    |classifier, song| (classifier.classify(song), classifier.language()),
                ),
                Some(fallback) => executor.map_indexes(
                    songs.len(),
                    || fallback.classifier(&model),
                    |classifier, index| {
                        (classifier.classify(&songs[index], known_artists[index]), classifier.language())
                    },
                ),
            };
            PredictionColumns::new(&model, &predictions, min_confidence, is_multi_label)
        })
    }

    fn extract_features(
        &self,
        py: Python<'_>,
        songs: Vec<SharedText>,
        thread_count: usize,
    ) -> PyResult<FeatureColumns> {
        let model = Arc::clone(&self.0);
        jobs::run_song_job(py, thread_count, songs, move |songs, executor| {
            let rows =
                executor.map_songs(songs, || model.feature_extractor(), |extractor, song| extractor.extract(song));
            let values = rows.iter().flat_map(|row| &row.values).flat_map(|value| value.to_ne_bytes()).collect();
            FeatureColumns { word_counts: rows.iter().map(|row| row.word_count).collect(), values }
        })
    }
}

impl Model {
    fn new(model: lyricknn::Model, fallback: Option<FallbackModel>) -> Self {
        Self(Arc::new(Cow::Owned(model)), fallback.map(Arc::new))
    }

    /// Returns one element per song, or none if there is no fallback.
    fn find_known_artists(
        &self,
        py: Python<'_>,
        artists: &[Option<SharedText>],
        song_count: usize,
        thread_count: usize,
    ) -> PyResult<Vec<bool>> {
        let Some(fallback) = self.1.clone() else { return Ok(Vec::new()) };
        if artists.is_empty() {
            return Ok(vec![fallback.assumes_known_artist; song_count]);
        }
        let artists: Vec<_> = (0..song_count).map(|index| to_optional_string(artists.get(index)?.as_ref())).collect();
        jobs::run_job(py, thread_count, move |_| fallback.find_known_artists(&artists))
    }
}

impl PredictionColumns {
    fn new(
        model: &lyricknn::Model,
        predictions: &[(Result<Answer, Reason>, Option<LanguageTag>)],
        min_confidence: f32,
        is_multi_label: bool,
    ) -> Self {
        let families = if min_confidence > 0.0 { model.families() } else { Families::default() };
        let mut columns = Self { names: model.genres().map(String::from).collect(), ..Self::default() };
        let nan_row = vec![f32::NAN; columns.names.len()];
        columns.probabilities.reserve(size_of_val(&nan_row[..]) * predictions.len());
        for (prediction, language) in predictions {
            let (prediction, reason) = (prediction.as_ref().ok(), prediction.as_ref().err().copied());
            let confident_genre = prediction.and_then(|prediction| prediction.narrowest(min_confidence, &families));
            let genre_index = confident_genre.map(|(name, _)| columns.intern_name(name));
            columns.genres.push(genre_index);
            columns
                .confidences
                .push(confident_genre.map(|(_, confidence)| confidence).or(prediction.map(Answer::confidence)));
            columns.reasons.push(reason.or(confident_genre.is_none().then_some(Reason::Unsure)).map(Reason::as_str));
            columns.languages.push(language.map(|language| language.code()));
            if is_multi_label {
                let labels = prediction.into_iter().flat_map(|prediction| prediction.labels());
                let label_set = labels.map(|(name, _)| columns.intern_name(name)).collect();
                columns.label_sets.push(label_set);
            }
            let probabilities = prediction.map_or(&nan_row[..], Answer::probabilities);
            columns.probabilities.extend(probabilities.iter().flat_map(|probability| probability.to_ne_bytes()));
        }
        columns
    }

    fn intern_name(&mut self, name: &str) -> usize {
        self.names.iter().position(|existing_name| existing_name == name).unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }
}

#[pyfunction]
pub fn normalise_genre_name(label: SharedText) -> String {
    lyricknn::genre_key(&label)
}
