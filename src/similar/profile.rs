//! Extracts the features that the similarity search compares, using the built-in model.
//!
//! Style features are projected by linear discriminant analysis onto axes that separate artists.
//! `models/style-axes.json` stores the axes, and `models/rebuild-style-axes` refits them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::Reason;
use crate::dataset::duplicates::MinHash;
use crate::features::extractor::FeatureExtractor;
use crate::features::stop_words::StopWordCache;
use crate::features::style::{STYLE_FEATURE_COUNT, StyleFeatures};
use crate::genre::linear_model::{LinearModel, ScoringBuffers};
use crate::genre::model::Model;
use crate::ml::dense::{dot, softmax};
use crate::song::Song;

pub struct SongProfile {
    /// The hashes of the distinct words, followed by those of the bigrams.
    pub terms: Vec<u32>,
    pub style: [f32; STYLE_AXIS_COUNT],
    /// The mean word vector. Empty for a song in a language that the built-in model does not cover.
    pub topic: Vec<f32>,
    /// Each genre's probability. Empty if `topic` is empty.
    pub genre_probabilities: Vec<f32>,
    pub signature: MinHash,
}

/// Extracts profiles with reusable buffers. Each thread needs its own.
#[derive(Default)]
pub struct ProfileExtractor {
    extractor: FeatureExtractor,
    scoring_buffers: ScoringBuffers,
    row_buffer: Vec<u32>,
    stop_words: StopWordCache,
    /// The ids of the last song's distinct words, with `None` for a stop word.
    content_word_ids: Vec<Option<u32>>,
}

impl ProfileExtractor {
    /// `song` must be cleaned.
    pub(crate) fn extract_profile(&mut self, song: &Song) -> Result<SongProfile, Reason> {
        if let Some(reason) = song.missing_reason {
            return Err(reason);
        }
        let model = Model::builtin();
        self.extractor.extract_features(&song.lyrics, &model.text_settings)?;
        let terms = &self.extractor.terms;
        let (mut topic, mut genre_probabilities) = (Vec::new(), Vec::new());
        let language = self.extractor.detect_language(&song.lyrics);
        let FeatureExtractor { word_features, lexicon, .. } = &self.extractor;
        let other_language = language.filter(|tag| tag.language() != model.language());
        let stop_words = other_language.map(|tag| {
            self.stop_words.find_stop_words(terms.iter_word_ids(), lexicon, &model.text_settings, Some(tag))
        });
        let is_content_word = |index: usize, id: u32| {
            word_features[id as usize].is_content_word
                && stop_words.as_ref().is_none_or(|stop_words| !stop_words[index])
        };
        self.content_word_ids.clear();
        self.content_word_ids
            .extend(terms.iter_word_ids().enumerate().map(|(index, id)| is_content_word(index, id).then_some(id)));
        if model.input_filter.check_terms(&song.lyrics, terms, language, &mut self.row_buffer).is_ok() {
            genre_probabilities.resize(model.genres.len(), 0.0);
            get_linear_model().predict_scores(terms, &[], &mut self.scoring_buffers, &mut genre_probabilities);
            get_linear_model().adjust_scores(language, &mut genre_probabilities);
            softmax(&mut genre_probabilities);
            topic.extend(self.scoring_buffers.get_mean_vector());
        }
        Ok(SongProfile {
            terms: [terms.get_word_keys(), &terms.keys[terms.bigram_offset..terms.char_ngram_offset]].concat(),
            style: project_style(&terms.style),
            topic,
            genre_probabilities,
            signature: self.extractor.compute_signature(),
        })
    }

    /// Yields the distinct words of the last song in the order of [`SongProfile::terms`], with `None` for a stop word.
    pub(crate) fn iter_content_words(&self) -> impl Iterator<Item = Option<&str>> {
        self.content_word_ids.iter().map(|id| id.map(|id| self.extractor.lexicon.words()[id as usize].as_str()))
    }
}

fn get_linear_model() -> &'static LinearModel {
    Model::builtin().estimator.get_linear_model().expect("the built-in model has linear scores")
}

/// Returns the lengths of [`SongProfile::topic`] and [`SongProfile::genre_probabilities`].
pub fn get_profile_dimensions() -> (usize, usize) {
    (
        get_linear_model().find_embedding().map_or(0, |embedding| embedding.get_padded_dimension()),
        Model::builtin().genres.len(),
    )
}

pub const STYLE_AXIS_COUNT: usize = 20;
/// Standardised features are clamped to this many standard deviations.
const MAX_Z_SCORE: f32 = 3.0;

pub static BUILTIN_STYLE_AXES: LazyLock<StyleAxes> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../models/style-axes.json")).expect("models/style-axes.json is valid")
});

#[derive(Serialize, Deserialize)]
pub struct StyleAxes {
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
    pub axes: Vec<Vec<f32>>,
}

impl StyleAxes {
    /// A missing (NaN) feature is replaced by the mean.
    pub fn standardise_features(&self, style: &StyleFeatures) -> [f32; STYLE_FEATURE_COUNT] {
        std::array::from_fn(|feature_index| {
            let value = (style.0[feature_index] - self.means[feature_index]) / self.deviations[feature_index];
            if value.is_nan() { 0.0 } else { value.clamp(-MAX_Z_SCORE, MAX_Z_SCORE) }
        })
    }
}

pub fn project_style(style: &StyleFeatures) -> [f32; STYLE_AXIS_COUNT] {
    let features = BUILTIN_STYLE_AXES.standardise_features(style);
    std::array::from_fn(|axis| dot(&BUILTIN_STYLE_AXES.axes[axis], &features))
}
