//! Exports the features and probabilities that a model computes for a song, under stable names.

use super::model::{Answer, Classifier, Model};
use crate::Reason;
use crate::features::style::{STYLE_FEATURE_COUNT, STYLE_FEATURES};
use crate::song::Song;
use crate::text::clean::clean_lyrics;
use crate::text::language_detection::LanguageTag;

/// The prefix of a genre's probability column, which prevents collisions with other column names.
pub const PROBABILITY_PREFIX: &str = "p_";

/// Extracts the features of songs one at a time, with the code that training and prediction use. Create one per thread.
///
/// ```
/// let model = lyricknn::Model::builtin();
/// let features = model.feature_extractor().extract(&std::fs::read_to_string("examples/song.txt")?);
/// for (name, value) in model.feature_names().iter().zip(&features.values) {
///     println!("{name}\t{value}");
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct SongFeatureExtractor<'model> {
    model: &'model Model,
    classifier: Classifier<'model>,
    embedding_dimension: usize,
}

/// The features of one song.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SongFeatures<'model> {
    /// The result of [`Model::classify`].
    pub prediction: Result<Answer<'model>, Reason>,
    /// The detected language, which a song without a prediction can have too.
    pub language: Option<LanguageTag>,
    /// The number of words in the cleaned lyrics; `None` if the song has no features.
    pub word_count: Option<u32>,
    /// One value per name in [`Model::feature_names`]; NaN where a feature is undefined. A song in a language that the
    /// model does not cover has style features only.
    pub values: Vec<f32>,
}

impl Model {
    /// Creates a feature extractor for one thread.
    pub fn feature_extractor(&self) -> SongFeatureExtractor<'_> {
        let embedding_dimension = self.get_embedding_dimension();
        SongFeatureExtractor { model: self, classifier: self.classifier(), embedding_dimension }
    }

    /// Returns the names of [`SongFeatures::values`]: the style features, `p_GENRE` for each genre's probability and,
    /// if the model has word vectors, `embedding_0`, `embedding_1` and so on for their weighted mean.
    pub fn feature_names(&self) -> Vec<String> {
        let style_names = STYLE_FEATURES.iter().map(|&(name, _)| name.to_owned());
        let probability_names = self.genres().map(|genre| format!("{PROBABILITY_PREFIX}{genre}"));
        let embedding_names = (0..self.get_embedding_dimension()).map(|index| format!("embedding_{index}"));
        style_names.chain(probability_names).chain(embedding_names).collect()
    }

    /// Returns a replacement for each undefined feature: the training mean of a style feature, the class prior of a
    /// genre, and 0 for the embedding. A method that stores no means uses those of the built-in model.
    pub fn feature_defaults(&self) -> Vec<f32> {
        let linear_model = self.estimator.get_linear_model().or_else(|| Self::builtin().estimator.get_linear_model());
        let get_style_mean = |index: usize| linear_model.map_or(0.0, |linear_model| linear_model.scalers[index].mean);
        let song_count: usize = self.song_counts().sum();
        let priors = self.song_counts().map(|genre_song_count| genre_song_count as f32 / song_count as f32);
        let zeros = std::iter::repeat_n(0.0, self.get_embedding_dimension());
        (0..STYLE_FEATURE_COUNT).map(get_style_mean).chain(priors).chain(zeros).collect()
    }

    fn get_embedding_dimension(&self) -> usize {
        let embedding = self.estimator.get_linear_model().and_then(|linear_model| linear_model.find_embedding());
        embedding.map_or(0, |embedding| embedding.dimension)
    }
}

impl<'model> SongFeatureExtractor<'model> {
    /// Extracts the features of `lyrics`, which may be in any lyric format that the command line reads.
    pub fn extract(&mut self, lyrics: &str) -> SongFeatures<'model> {
        let mut song = Song::default();
        song.missing_reason = clean_lyrics(lyrics, &mut song.lyrics).err();
        self.extract_song(&song)
    }

    /// The lyrics of `song` must already be cleaned.
    pub(crate) fn extract_song(&mut self, song: &Song) -> SongFeatures<'model> {
        let model = self.model;
        let prediction = self.classifier.predict_song(song).map(|scores| model.make_prediction(scores, model.k));
        let value_count = STYLE_FEATURE_COUNT + model.genres.len() + self.embedding_dimension;
        let (mut values, mut word_count) = (Vec::with_capacity(value_count), None);
        // The input filter rejects another language only after the terms are extracted.
        if matches!(prediction, Ok(_) | Err(Reason::OtherLanguage)) {
            let terms = &self.classifier.extractor.terms;
            values.extend(terms.style.0);
            word_count = Some(terms.word_count);
        }
        if let Ok(prediction) = &prediction {
            values.extend(prediction.probabilities());
            values.extend(&self.classifier.buffers.linear.get_mean_vector()[..self.embedding_dimension]);
        }
        values.resize(value_count, f32::NAN);
        SongFeatures { prediction, language: self.classifier.language(), word_count, values }
    }
}
