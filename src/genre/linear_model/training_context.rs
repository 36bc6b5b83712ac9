//! The training input shared by all methods, and the feature groups that can be excluded for ablation.

use super::language_balancing::LanguageStrata;
use super::model::LinearModel;
use crate::base::progress::Progress;
use crate::dataset::LabelledDataset;
use crate::features::style;
use crate::features::terms::SongTerms;
use crate::ml::dense::LabelWeight;
use crate::text::language::TextSettings;

/// A `song_index` is an index into `rows`, and a `row` is an index into `dataset`.
#[derive(Clone, Copy)]
pub struct TrainingContext<'a> {
    pub dataset: &'a LabelledDataset,
    pub rows: &'a [usize],
    /// The cross-validation group of each song for calibration. Pseudo-groups replace missing artists.
    pub groups: &'a [u32],
    /// The cross-validation group of each song for stacking and model selection. It never uses pseudo-groups, whose
    /// out-of-fold scores are biased against the true label.
    pub training_groups: &'a [u32],
    pub base_model: Option<BaseModel<'a>>,
    /// Set if the languages are balanced.
    pub languages: Option<&'a LanguageStrata>,
    pub excluded_groups: &'a [FeatureGroup],
    pub seed: u64,
    pub progress: &'a dyn Progress,
}

/// A trained model whose scores and embeddings are features of a new model (transfer learning).
#[derive(Clone, Copy)]
pub struct BaseModel<'a> {
    pub model: &'a LinearModel,
    pub text_settings: &'a TextSettings,
    /// For each genre of the dataset, the base model's genre that equals or contains it.
    pub matched_genres: &'a [Option<usize>],
    /// Returns the out-of-fold scores of a row that is in the base model's training set. Its in-sample scores would
    /// leak the label.
    pub get_out_of_fold_scores: &'a (dyn Fn(usize) -> Option<Vec<f32>> + Sync),
}

impl<'a> TrainingContext<'a> {
    pub fn count_genres(&self) -> usize {
        self.dataset.genres.len()
    }

    /// False only if the languages are balanced and the song is in a secondary one.
    pub fn is_primary_language(&self, song_index: usize) -> bool {
        self.languages.is_none_or(|languages| languages.is_primary(song_index))
    }

    pub fn get_label(&self, song_index: usize) -> usize {
        self.dataset.labels[self.rows[song_index]] as usize
    }

    /// Returns the primary genre of each song.
    pub fn get_labels(&self) -> Vec<u32> {
        self.dataset.get_labels(self.rows)
    }

    pub fn get_soft_labels(&self, song_index: usize) -> &'a [LabelWeight] {
        self.dataset.get_soft_labels(self.rows[song_index])
    }

    pub fn get_token_ids(&self, song_index: usize) -> &'a [u32] {
        self.dataset.get_token_ids(self.rows[song_index])
    }

    /// Iterates over the genres that count as correct: all labels, or only those with the maximum weight if the weights
    /// are explicit.
    pub fn iter_correct_genres(&self, song_index: usize) -> impl Iterator<Item = usize> + 'a {
        let (soft_labels, has_explicit_weights) =
            (self.get_soft_labels(song_index), self.dataset.get_song(self.rows[song_index]).has_explicit_weights);
        let correct_labels =
            soft_labels.iter().take_while(move |label| !has_explicit_weights || label.1 == soft_labels[0].1);
        correct_labels.map(|&(genre, _)| genre as usize)
    }

    /// Returns the genres of [`Self::iter_correct_genres`] as a soft label. Explicit weights are replaced by equal ones.
    pub fn list_correct_labels(&self, song_index: usize) -> Vec<LabelWeight> {
        let (soft_labels, label_count) =
            (self.get_soft_labels(song_index), self.iter_correct_genres(song_index).count());
        let weight = soft_labels.iter().map(|label| label.1).sum::<f32>() / label_count as f32;
        soft_labels[..label_count].iter().map(|&(genre, _)| (genre, weight)).collect()
    }

    pub fn is_correct(&self, song_index: usize, predicted_genre: usize) -> bool {
        self.iter_correct_genres(song_index).any(|genre| genre == predicted_genre)
    }

    /// False if the song has explicit label weights and [`Self::has_clear_label`] is false.
    pub fn is_scorable(&self, song_index: usize) -> bool {
        !self.dataset.get_song(self.rows[song_index]).has_explicit_weights || self.has_clear_label(song_index)
    }

    /// Whether one genre has a weight above 0.5, or all weights are equal.
    pub fn has_clear_label(&self, song_index: usize) -> bool {
        let soft_labels = self.get_soft_labels(song_index);
        soft_labels[0].1 > 0.5 || soft_labels.iter().all(|label| label.1 == soft_labels[0].1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum FeatureGroup {
    /// The stem of each word
    Stems,
    /// Word bigrams within a line, and the first and last word of each line
    Pairs,
    /// Length, repetition, pronouns, g-dropping and similar word statistics
    Voice,
    /// Line lengths and repeated lines
    Structure,
    /// End rhyme and assonance
    Rhyme,
    /// Scaling terms by their naive Bayes log-count ratio
    BayesWeights,
    /// Character n-grams within words
    Characters,
}

/// Removes the terms of `excluded_groups` from `terms`.
pub fn remove_excluded_terms(terms: &mut SongTerms, excluded_groups: &[FeatureGroup]) {
    if excluded_groups.contains(&FeatureGroup::Pairs) {
        remove_term_range(terms, terms.bigram_offset..terms.char_ngram_offset);
    }
    if excluded_groups.contains(&FeatureGroup::Stems) {
        remove_term_range(terms, terms.word_counts.len()..terms.bigram_offset);
        terms.bigram_offset = terms.word_counts.len();
        terms.stem_ids.clear();
    }
}

fn remove_term_range(terms: &mut SongTerms, range: std::ops::Range<usize>) {
    terms.char_ngram_offset -= range.len();
    terms.keys.drain(range.clone());
    terms.frequencies.drain(range);
}

/// Sets the style features of `excluded_groups` to NaN.
pub fn mask_excluded_features(features: &mut [f32], excluded_groups: &[FeatureGroup]) {
    for group in excluded_groups {
        match group {
            FeatureGroup::Voice => features[style::VOICE_FEATURE_RANGE].fill(f32::NAN),
            FeatureGroup::Structure => features[style::STRUCTURE_FEATURE_RANGE].fill(f32::NAN),
            FeatureGroup::Rhyme => features[style::RHYME_FEATURE_RANGE].fill(f32::NAN),
            _ => {}
        }
    }
}
