//! Bag-of-words vectors over an unhashed vocabulary, for the `classic`, `cosine` and `bayes` methods.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

use crate::base::store::{StoredArray, StringArray};
use crate::text::language::TextSettings;
use crate::text::lexicon::{Lexicon, WordCache};

const NO_TERM: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TermWeighting {
    /// Counts of stems, after punctuation is deleted and stop words are dropped.
    Stems,
    /// Like `Stems`, but without stemming.
    Words,
    /// Every word, weighted as by scikit-learn's `TfidfVectorizer(sublinear_tf=True)`.
    TfIdf,
}

#[derive(Default)]
pub struct BagOfWords {
    /// `(term index, value)` pairs, sorted by index.
    pub terms: Vec<(u32, f32)>,
    /// Number of whitespace-separated words, before filtering.
    pub word_count: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BagVocabulary {
    #[serde(rename = "counting")]
    pub(crate) weighting: TermWeighting,
    /// Sorted.
    pub(crate) terms: StringArray,
    pub(crate) idf: StoredArray<f32>,
}

/// Per-thread caches and buffers, reused between songs.
#[derive(Default)]
pub struct BagBuffers {
    lexicon: Lexicon,
    term_index_by_id: WordCache<u32>,
    token_ids: Vec<u32>,
}

impl TermWeighting {
    fn to_term(self, word: &str, text_settings: &TextSettings) -> Option<String> {
        match self {
            _ if word.is_empty() => None,
            Self::Stems => (!text_settings.is_stop_word(word)).then(|| text_settings.stem_word(word)),
            Self::Words => (!text_settings.is_stop_word(word)).then(|| word.to_owned()),
            Self::TfIdf => Some(word.to_owned()),
        }
    }

    fn preprocess_text(self, cleaned_text: &str) -> Cow<'_, str> {
        if self == Self::TfIdf {
            return cleaned_text.into();
        }
        let mut filtered_text = cleaned_text.to_owned();
        filtered_text.retain(|c| c.is_alphanumeric() || c.is_whitespace() || !c.is_ascii() && is_combining_mark(c));
        filtered_text.into()
    }
}

impl BagVocabulary {
    /// Builds the vocabulary of the cleaned `texts`, and returns it with the bag of words of each text.
    pub fn fit(weighting: TermWeighting, texts: &[&str], text_settings: &TextSettings) -> (Self, Vec<BagOfWords>) {
        let songs: Vec<(TermWeighting, &str)> = texts.iter().map(|&cleaned_text| (weighting, cleaned_text)).collect();
        let (lexicon, encoded) =
            Lexicon::encode_all(&songs, |(weighting, cleaned_text)| weighting.preprocess_text(cleaned_text));
        let word_terms: Vec<Option<String>> =
            lexicon.words().par_iter().map(|word| weighting.to_term(word, text_settings)).collect();
        let mut sorted_terms: Vec<(&String, usize)> =
            word_terms.iter().zip(0..).filter_map(|(term, id)| Some((term.as_ref()?, id))).collect();
        sorted_terms.par_sort_unstable();
        let mut term_index_by_id = vec![NO_TERM; word_terms.len()];
        let term_groups = || sorted_terms.chunk_by(|left, right| left.0 == right.0);
        for (group, term) in term_groups().zip(0..) {
            group.iter().for_each(|&(_, id)| term_index_by_id[id] = term);
        }
        let terms: StringArray = term_groups().map(|group| group[0].0).collect();

        let mut bags: Vec<BagOfWords> = encoded
            .into_par_iter()
            .zip(texts)
            .map(|(token_ids, cleaned_text)| count_terms(&token_ids, &term_index_by_id, cleaned_text))
            .collect();
        let mut idf = Vec::new();
        if weighting == TermWeighting::TfIdf {
            let mut document_frequencies = vec![0; terms.len()];
            bags.iter().flat_map(|bag| &bag.terms).for_each(|&(term, _)| document_frequencies[term as usize] += 1);
            idf.extend(
                document_frequencies
                    .into_iter()
                    .map(|document_frequency| super::compute_idf(document_frequency, bags.len())),
            );
        }
        let vocabulary = Self { weighting, terms, idf: idf.into() };
        bags.par_iter_mut().for_each(|bag| vocabulary.apply_weighting(bag));
        (vocabulary, bags)
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn has_valid_shape(&self) -> bool {
        self.weighting != TermWeighting::TfIdf || self.idf.len() == self.len()
    }

    /// Returns the bag of words of a query. Out-of-vocabulary words are ignored.
    pub fn vectorise_text(
        &self,
        cleaned_text: &str,
        text_settings: &TextSettings,
        buffers: &mut BagBuffers,
    ) -> BagOfWords {
        buffers.lexicon.encode_next(&self.weighting.preprocess_text(cleaned_text), &mut buffers.token_ids, |_| {});
        let term_index_by_id = buffers.term_index_by_id.update(&buffers.lexicon, |word| {
            let term = self.weighting.to_term(word, text_settings).and_then(|term| self.terms.binary_search(&term));
            term.map_or(NO_TERM, |term| term as u32)
        });
        let mut bag = count_terms(&buffers.token_ids, term_index_by_id, cleaned_text);
        self.apply_weighting(&mut bag);
        bag
    }

    fn apply_weighting(&self, bag: &mut BagOfWords) {
        if self.weighting == TermWeighting::TfIdf {
            let idf = &*self.idf;
            for (term, value) in &mut bag.terms {
                *value = if *value > 1.0 { 1.0 + libm::logf(*value) } else { 1.0 } * idf[*term as usize];
            }
            let norm = bag.compute_squared_norm().sqrt();
            bag.terms.iter_mut().for_each(|(_, value)| *value /= norm);
        }
    }
}

impl BagOfWords {
    pub fn compute_squared_norm(&self) -> f32 {
        self.terms.iter().map(|(_, value)| value * value).sum()
    }
}

fn count_terms(token_ids: &[u32], term_index_by_id: &[u32], cleaned_text: &str) -> BagOfWords {
    let mut term_indices: Vec<u32> =
        token_ids.iter().map(|&id| term_index_by_id[id as usize]).filter(|&term| term != NO_TERM).collect();
    term_indices.sort_unstable();
    let terms = term_indices.chunk_by(|left, right| left == right).map(|run| (run[0], run.len() as f32)).collect();
    // Cleaned text ends each word with one ASCII space or line break.
    let bytes = cleaned_text.as_bytes();
    let word_count = bytes
        .iter()
        .zip(bytes.iter().skip(1))
        .map(|(&current, &next)| u32::from((current > b' ') & (next <= b' ')))
        .sum();
    BagOfWords { terms, word_count }
}
