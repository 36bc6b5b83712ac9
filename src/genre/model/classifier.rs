//! Classification of single songs, batches and groups, with reusable per-thread buffers.

use rayon::prelude::*;

use super::Model;
use super::prediction::Answer;
use crate::Reason;
use crate::dataset::aggregation::ScoreAggregator;
use crate::features::extractor::FeatureExtractor;
use crate::features::input_filter::InputFilter;
use crate::genre::linear_model::{FeatureGroup, remove_excluded_terms};
use crate::genre::methods::RawPrediction;
use crate::genre::methods::predictor::{PredictionBuffers, PredictionQuery};
use crate::song::Song;
use crate::text::clean::clean_lyrics;
use crate::text::language_detection::LanguageTag;

/// After this many songs, copying the built-in model to huge pages is likely to save more time than it takes.
const HUGE_PAGE_SONG_COUNT: usize = 1000;

/// Classifies songs sequentially, reusing its caches and buffers. Create one per thread.
///
/// ```
/// let mut classifier = lyricknn::Model::builtin().classifier();
/// for entry in std::fs::read_dir("genres/hip-hop")? {
///     let answer = classifier.classify(&std::fs::read_to_string(entry?.path())?)?;
///     println!("{} {:.2}", answer.genre(), answer.confidence());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Classifier<'model> {
    model: &'model Model,
    /// Number of neighbours to retrieve, which may exceed the `k` that vote.
    pub(crate) neighbour_count: usize,
    /// False when classifying an excerpt of a song that already passed the input filter.
    pub(crate) applies_input_filter: bool,
    /// Whether a model that does not need the language detects it anyway.
    pub(crate) reports_language: bool,
    /// Whether the order of the current song's words is meaningless.
    is_bag_of_words: bool,
    /// The model's input filter without the not-lyrics check, which needs lines.
    bag_of_words_filter: Option<InputFilter>,
    song_count: usize,
    cleaned_text: String,
    pub(crate) extractor: FeatureExtractor,
    row_buffer: Vec<u32>,
    pub(crate) buffers: PredictionBuffers,
    raw_prediction: RawPrediction,
}

impl<'model> Classifier<'model> {
    pub(super) fn new(model: &'model Model) -> Self {
        let raw_prediction = RawPrediction::with_genre_count(model.genres.len());
        Self {
            model,
            neighbour_count: model.k,
            applies_input_filter: true,
            reports_language: true,
            is_bag_of_words: false,
            bag_of_words_filter: None,
            song_count: 0,
            cleaned_text: String::new(),
            extractor: FeatureExtractor::default(),
            row_buffer: Vec::new(),
            buffers: PredictionBuffers::default(),
            raw_prediction,
        }
    }

    /// Equivalent to [`Model::classify`].
    pub fn classify(&mut self, lyrics: &str) -> Result<Answer<'model>, Reason> {
        let model = self.model;
        Ok(model.make_prediction(self.predict_raw_text(lyrics)?, model.k))
    }

    /// Returns the detected language of the most recent song, even if it got no prediction.
    pub fn language(&self) -> Option<LanguageTag> {
        self.raw_prediction.language
    }

    pub(crate) fn predict_raw_text(&mut self, lyrics: &str) -> Result<&RawPrediction, Reason> {
        (self.raw_prediction.language, self.is_bag_of_words) = (None, false);
        let mut cleaned_text = std::mem::take(&mut self.cleaned_text);
        let result = clean_lyrics(lyrics, &mut cleaned_text)
            .and_then(|()| self.predict_cleaned_text(&cleaned_text, &[]).map(drop));
        self.cleaned_text = cleaned_text;
        result.map(|()| &self.raw_prediction)
    }

    /// Returns the uncalibrated prediction for `song`, which must be cleaned.
    pub(crate) fn predict_song(&mut self, song: &Song) -> Result<&RawPrediction, Reason> {
        (self.raw_prediction.language, self.is_bag_of_words) = (None, song.is_bag_of_words);
        song.missing_reason.map_or_else(|| self.predict_cleaned_text(&song.lyrics, &song.numeric_features), Err)
    }

    /// Returns the uncalibrated prediction for `cleaned_text`.
    pub(crate) fn predict_cleaned_text(
        &mut self,
        cleaned_text: &str,
        numeric_features: &[f32],
    ) -> Result<&RawPrediction, Reason> {
        let model = self.model;
        self.song_count += 1;
        if self.song_count == HUGE_PAGE_SONG_COUNT {
            model.input_filter.common_words.keys.copy_file_to_huge_pages();
        }
        self.extractor.extract_features(cleaned_text, &model.text_settings)?;
        self.buffers.linear.prefetch_rows(&self.extractor.terms);
        let detects_language = self.reports_language || !model.languages().is_empty();
        let language = detects_language.then(|| self.extractor.detect_language(cleaned_text)).flatten();
        self.raw_prediction.language = language;
        let mut input_filter = &model.input_filter;
        if self.is_bag_of_words {
            remove_excluded_terms(&mut self.extractor.terms, &[FeatureGroup::Pairs]);
            input_filter = self
                .bag_of_words_filter
                .get_or_insert_with(|| InputFilter { max_not_lyrics_score: None, ..input_filter.clone() });
        }
        if self.applies_input_filter {
            // A song that mixes languages passes if its main language is the model's.
            let get_language =
                || if detects_language { language } else { self.extractor.detect_language(cleaned_text) };
            let is_in_model_language =
                || model.languages().is_empty() && get_language() == Some(model.language().into());
            match input_filter.check_terms(cleaned_text, &self.extractor.terms, language, &mut self.row_buffer) {
                Err(Reason::OtherLanguage) if is_in_model_language() => {}
                result => result?,
            }
        }
        let (extractor, neighbour_count) = (&self.extractor, self.neighbour_count.max(model.k));
        self.raw_prediction.word_count = extractor.terms.word_count;
        self.raw_prediction.short_text_discount =
            model.calibration.compute_short_text_discount(extractor.terms.word_counts.len());
        self.raw_prediction.signature = Some(extractor.compute_signature());
        let query = PredictionQuery {
            cleaned_text,
            extractor,
            numeric_features,
            text_settings: &model.text_settings,
            k: model.k,
            search_count: neighbour_count,
        };
        let has_known_word = model.estimator.predict_scores(&query, &mut self.buffers, &mut self.raw_prediction);
        if has_known_word { Ok(&self.raw_prediction) } else { Err(Reason::NoUsableWords) }
    }
}

/// Minimum number of songs per thread, which amortises the cost of filling the per-thread word caches.
const MIN_SONGS_PER_THREAD: usize = 64;

impl Model {
    /// Classifies `songs` in parallel on the rayon thread pool, and returns the results in input order.
    ///
    /// ```
    /// let lyrics = std::fs::read_to_string("examples/song.txt")?;
    /// let answers = lyricknn::Model::builtin().classify_batch(&[lyrics.as_str(), ""]);
    /// assert!(answers[0].is_ok() && answers[1].is_err());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn classify_batch(&self, songs: &[impl AsRef<str> + Sync]) -> Vec<Result<Answer<'_>, Reason>> {
        let chunk_size = songs.len().div_ceil(rayon::current_num_threads()).max(MIN_SONGS_PER_THREAD);
        let classify_chunk = |songs: &[_]| {
            let mut classifier = self.classifier();
            songs.iter().map(|lyrics| classifier.classify(AsRef::as_ref(lyrics))).collect::<Vec<_>>()
        };
        songs.par_chunks(chunk_size).flat_map_iter(classify_chunk).collect()
    }

    /// Predicts one genre for the `songs` of an album or artist. Near-duplicates count once, and songs with no
    /// prediction are skipped.
    ///
    /// ```
    /// let album = std::fs::read_dir("genres/hip-hop")?.map(|entry| std::fs::read_to_string(entry?.path()));
    /// let answer = lyricknn::Model::builtin().classify_group(album.collect::<Result<Vec<_>, _>>()?)?;
    /// assert_eq!(answer.genre(), "hip-hop");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn classify_group(&self, songs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Answer<'_>, Reason> {
        let (mut classifier, mut aggregator) = (self.classifier(), ScoreAggregator::default());
        songs
            .into_iter()
            .for_each(|lyrics| aggregator.add_prediction(classifier.predict_raw_text(lyrics.as_ref()).cloned()));
        aggregator.predict_genre(self)
    }
}
