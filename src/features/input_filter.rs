//! Out-of-distribution detection: rejects text that is in another language or is not lyrics.
//!
//! Both checks cost far more than classification. Language detection therefore runs only on songs with a low ratio of
//! common training words, and the not-lyrics score is skipped for typical songs.

use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::key_table::KeyTable;
use super::terms::SongTerms;
use crate::Reason;
use crate::dataset::LabelledDataset;
use crate::ml::folds::sample_evenly;
use crate::text::language::Language;
use crate::text::language_detection::LanguageTag;
use crate::text::lexicon::hash_word;
use crate::text::not_lyrics;

const COMMON_WORD_COUNT: usize = 200;
/// Number of songs sampled to find the common words.
const COMMON_WORD_SAMPLE_SIZE: usize = 1500;
/// `min_common_word_ratio` is the 1/200 quantile of the training sample, or half its median if that is higher.
const THRESHOLD_QUANTILE_DIVISOR: usize = 200;
/// Sample sizes for language detection, per genre and in total.
const MAX_LANGUAGE_SAMPLES_PER_GENRE: usize = 12;
const MAX_LANGUAGE_SAMPLES: usize = 1000;
/// The number of a genre's songs that a language needs, however small the genre.
const MIN_GENRE_LANGUAGE_SONGS: usize = 3;
/// Number of songs searched for minority languages. Such a language is supported if it has at least
/// `MIN_MINORITY_LANGUAGE_SONGS` songs and at least one in `MINORITY_LANGUAGE_DIVISOR`.
const OUTLIER_SAMPLE_SIZE: usize = 4000;
const MIN_MINORITY_LANGUAGE_SONGS: usize = 8;
const MINORITY_LANGUAGE_DIVISOR: usize = 400;
/// Fast path: the first `PREFIX_WORD_COUNT` distinct words must reach `PREFIX_RATIO_FACTOR × min_common_word_ratio`.
const PREFIX_WORD_COUNT: usize = 32;
const PREFIX_RATIO_FACTOR: f32 = 1.2;
/// The fast path also checks words from the middle, in case only the intro is in the model's language. Those words are
/// rarer, so their factor is lower.
const MIDDLE_WORD_COUNT: usize = 24;
const MIDDLE_RATIO_FACTOR: f32 = 0.3;
/// Distinct word counts at which language detection is unreliable, and words shared between languages have a large
/// effect.
const SHORT_TEXT_WORD_RANGE: std::ops::RangeInclusive<usize> = 3..=16;
/// A text is in a supported language if at least this ratio of its words is known.
const MIN_KNOWN_WORD_RATIO: f64 = 0.65;
/// Sample sizes for the not-lyrics score, per genre and in total.
const MAX_SCORE_SAMPLES_PER_GENRE: usize = 40;
const MAX_SCORE_SAMPLES: usize = 2000;
/// A training text with a higher not-lyrics score is atypical. The threshold is raised if at least 1 in 10 texts of a
/// genre, or 1 in 30 overall, is atypical (`ATYPICAL_TEXT_DIVISORS`).
const ATYPICAL_SCORE_THRESHOLD: f32 = -1.5;
const ATYPICAL_TEXT_DIVISORS: (usize, usize) = (10, 30);

#[derive(Clone, Serialize, Deserialize)]
pub struct InputFilter {
    /// The model's primary language, and any other with enough training songs.
    pub languages: Vec<Language>,
    #[serde(rename = "common")]
    pub(crate) common_words: KeyTable,
    /// A song passes without language detection if at least this ratio of its distinct words is in `common_words`.
    #[serde(rename = "usual_share")]
    pub(crate) min_common_word_ratio: f32,
    /// The maximum accepted not-lyrics score: 0, or higher if the training texts were not lyrics. `None` disables the
    /// check, as for format 1 models.
    #[serde(rename = "highest_score")]
    pub(crate) max_not_lyrics_score: Option<f32>,
    /// For a multilingual model, the detected languages that pass. The other fields then describe the primary language,
    /// and decide only for a text whose language cannot be determined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted_languages: Vec<LanguageTag>,
}

impl InputFilter {
    pub fn fit(dataset: &LabelledDataset, rows: &[usize]) -> Self {
        let get_distinct_words = |row: usize| dataset.list_distinct_word_ids(row);
        let sample: Vec<Vec<u32>> =
            sample_evenly(rows.len(), COMMON_WORD_SAMPLE_SIZE).map(|index| get_distinct_words(rows[index])).collect();
        let words = dataset.corpus.get_words();
        let mut document_frequencies = vec![0_u32; words.len()];
        sample.iter().flatten().for_each(|&id| document_frequencies[id as usize] += 1);
        let mut ranked_ids: Vec<usize> = (0..words.len()).filter(|&id| document_frequencies[id] > 1).collect();
        ranked_ids.sort_by_key(|&id| (std::cmp::Reverse(document_frequencies[id]), &words[id]));
        ranked_ids.truncate(COMMON_WORD_COUNT);
        let mut is_common = vec![false; words.len()];
        ranked_ids.iter().for_each(|&id| is_common[id] = true);
        let compute_common_word_ratio =
            |ids: &Vec<u32>| ids.iter().filter(|&&id| is_common[id as usize]).count() as f32 / ids.len() as f32;
        let mut ratios: Vec<f32> = sample.iter().map(compute_common_word_ratio).collect();
        ratios.sort_by(f32::total_cmp);
        let mut keys: Vec<u32> = ranked_ids.iter().map(|&id| hash_word(&words[id])).collect();
        keys.sort_unstable();
        keys.dedup();
        // The lower bound of half the median stops a few songs in another language from lowering the threshold to 0.
        let min_common_word_ratio =
            ratios[ratios.len() / THRESHOLD_QUANTILE_DIVISOR].max(ratios[ratios.len() / 2] / 2.0);
        let sampled_rows: Vec<usize> =
            sample_evenly(rows.len(), OUTLIER_SAMPLE_SIZE).map(|index| rows[index]).collect();
        let outlier_rows: Vec<usize> = sampled_rows
            .iter()
            .copied()
            .filter(|&row| compute_common_word_ratio(&get_distinct_words(row)) < min_common_word_ratio)
            .collect();
        let min_song_count = MIN_MINORITY_LANGUAGE_SONGS.max(sampled_rows.len() / MINORITY_LANGUAGE_DIVISOR);
        Self {
            languages: detect_supported_languages(dataset, rows, &outlier_rows, min_song_count),
            common_words: KeyTable::new(keys),
            min_common_word_ratio,
            max_not_lyrics_score: Some(compute_max_not_lyrics_score(dataset, rows)),
            accepted_languages: Vec::new(),
        }
    }

    /// Returns a copy whose `max_not_lyrics_score` also accepts texts like those in `rows`.
    #[cfg(feature = "mood")]
    pub fn with_training_rows(&self, dataset: &LabelledDataset, rows: &[usize]) -> Self {
        let max_not_lyrics_score =
            self.max_not_lyrics_score.map(|score| score.max(compute_max_not_lyrics_score(dataset, rows)));
        Self { max_not_lyrics_score, ..self.clone() }
    }

    pub fn has_valid_shape(&self) -> bool {
        self.common_words.has_valid_shape()
    }

    /// Returns the reason to reject the song, if any. `language` is its detected language, which only a multilingual
    /// filter uses. `row_buffer` is reused between calls.
    pub fn check_terms(
        &self,
        cleaned_text: &str,
        terms: &SongTerms,
        language: Option<LanguageTag>,
        row_buffer: &mut Vec<u32>,
    ) -> Result<(), Reason> {
        let (keys, word_count) = (terms.get_word_keys(), terms.word_count as usize);
        if self.accepted_languages.is_empty() {
            return self.check_keys(cleaned_text, keys, word_count, row_buffer);
        }
        let is_primary = |tag: LanguageTag| self.languages.first() == Some(&tag.language());
        let is_accepted = match language {
            Some(tag) if is_primary(tag) => {
                self.check_is_lyrics(cleaned_text, keys, word_count, self.has_typical_prefix(keys, row_buffer))?;
                self.accepted_languages.contains(&tag)
            }
            Some(tag) => {
                self.check_is_lyrics(cleaned_text, keys, word_count, true)?;
                self.accepted_languages.contains(&tag)
            }
            None => {
                self.check_keys(cleaned_text, keys, word_count, row_buffer)?;
                self.accepted_languages.iter().copied().any(is_primary)
            }
        };
        is_accepted.ok_or(Reason::OtherLanguage)
    }

    fn has_typical_prefix(&self, keys: &[u32], row_buffer: &mut Vec<u32>) -> bool {
        let prefix = &keys[..keys.len().min(PREFIX_WORD_COUNT)];
        self.has_common_word_ratio(prefix, PREFIX_RATIO_FACTOR * self.min_common_word_ratio, row_buffer)
    }

    /// If `has_typical_words`, the structure of a song is enough to pass.
    fn check_is_lyrics(
        &self,
        cleaned_text: &str,
        keys: &[u32],
        word_count: usize,
        has_typical_words: bool,
    ) -> Result<(), Reason> {
        let is_lyrics = self.max_not_lyrics_score.is_none_or(|max_score| {
            has_typical_words && not_lyrics::has_lyric_structure(cleaned_text, word_count, keys.len())
                || not_lyrics::has_lyric_vocabulary(keys)
                || not_lyrics::compute_not_lyrics_score(cleaned_text) <= max_score
        });
        is_lyrics.ok_or(Reason::NotLyrics)
    }

    /// `keys` holds the keys of the song's distinct words, in order of first occurrence.
    pub fn check_keys(
        &self,
        cleaned_text: &str,
        keys: &[u32],
        word_count: usize,
        row_buffer: &mut Vec<u32>,
    ) -> Result<(), Reason> {
        let has_typical_prefix = self.has_typical_prefix(keys, row_buffer);
        self.check_is_lyrics(cleaned_text, keys, word_count, has_typical_prefix)?;
        let middle_keys = &keys[keys.len() / 2..keys.len().min(keys.len() / 2 + MIDDLE_WORD_COUNT)];
        let is_other_language = match keys.len() {
            _ if self.languages.is_empty() => false,
            distinct_word_count if SHORT_TEXT_WORD_RANGE.contains(&distinct_word_count) => {
                self.is_short_text_other_language(cleaned_text, keys, row_buffer)
            }
            _ if has_typical_prefix
                && self.has_common_word_ratio(
                    middle_keys,
                    MIDDLE_RATIO_FACTOR * self.min_common_word_ratio,
                    row_buffer,
                ) =>
            {
                false
            }
            _ if self.has_common_word_ratio(keys, self.min_common_word_ratio, row_buffer) => false,
            _ if self.languages.contains(&Language::ENGLISH)
                && not_lyrics::compute_english_ratio(keys) >= MIN_KNOWN_WORD_RATIO =>
            {
                false
            }
            _ => Language::is_other_language(&self.languages, cleaned_text),
        };
        if is_other_language { Err(Reason::OtherLanguage) } else { Ok(()) }
    }

    /// Whether at least one of `keys`, and at least `min_ratio` of them, is in `common_words`.
    fn has_common_word_ratio(&self, keys: &[u32], min_ratio: f32, row_buffer: &mut Vec<u32>) -> bool {
        self.common_words.find_rows(keys, row_buffer);
        let missing_row = self.common_words.len() as u32;
        let common_word_count = row_buffer.iter().filter(|&&row| row != missing_row).count();
        common_word_count > 0 && common_word_count as f32 >= min_ratio * keys.len() as f32
    }

    /// The detector margin required for another language grows with the ratio of known words.
    fn is_short_text_other_language(&self, cleaned_text: &str, keys: &[u32], row_buffer: &mut Vec<u32>) -> bool {
        self.common_words.find_rows(keys, row_buffer);
        let supports_english = self.languages.contains(&Language::ENGLISH);
        let is_known_word = |&(&key, &row): &(&u32, &u32)| {
            row != self.common_words.len() as u32 || supports_english && not_lyrics::is_english_word(key)
        };
        let known_word_ratio = keys.iter().zip(&*row_buffer).filter(is_known_word).count() as f64 / keys.len() as f64;
        // Other languages have only `common_words` as a word list, so they get a lower ratio and a higher margin.
        let (min_known_ratio, base_margin) =
            if self.languages == [Language::ENGLISH] { (MIN_KNOWN_WORD_RATIO, 0.0) } else { (0.3, 0.5) };
        known_word_ratio < min_known_ratio
            && Language::compute_other_language_margin(&self.languages, cleaned_text)
                > base_margin + known_word_ratio / 2.0
    }
}

/// Samples at most `max_per_genre` rows of each genre, and about `max_total` rows in all.
fn sample_rows_by_genre(
    dataset: &LabelledDataset,
    rows: &[usize],
    max_per_genre: usize,
    max_total: usize,
) -> Vec<Vec<usize>> {
    let mut rows_by_genre = vec![Vec::new(); dataset.genres.len()];
    rows.iter().for_each(|&row| rows_by_genre[dataset.labels[row] as usize].push(row));
    let sample_size = max_per_genre.min(max_total.div_ceil(rows_by_genre.len().max(1)));
    rows_by_genre
        .iter()
        .map(|song_rows| sample_evenly(song_rows.len(), sample_size).map(|index| song_rows[index]).collect())
        .collect()
}

/// Returns 0, unless many texts of a genre or of the dataset are atypical. In that case, returns a threshold above
/// their maximum score.
fn compute_max_not_lyrics_score(dataset: &LabelledDataset, rows: &[usize]) -> f32 {
    let score_rows = |song_rows: &Vec<usize>| {
        song_rows.iter().map(|&row| not_lyrics::compute_not_lyrics_score(&dataset.get_song(row).lyrics)).collect()
    };
    let scores_by_genre: Vec<Vec<f32>> =
        sample_rows_by_genre(dataset, rows, MAX_SCORE_SAMPLES_PER_GENRE, MAX_SCORE_SAMPLES)
            .par_iter()
            .map(score_rows)
            .collect();
    let all_scores = scores_by_genre.concat();
    let mut max_score = 0.0_f32;
    for (scores, divisor) in scores_by_genre
        .iter()
        .map(|scores| (scores, ATYPICAL_TEXT_DIVISORS.0))
        .chain([(&all_scores, ATYPICAL_TEXT_DIVISORS.1)])
    {
        let atypical_count = scores.iter().filter(|&&score| score > ATYPICAL_SCORE_THRESHOLD).count();
        if atypical_count > 0 && atypical_count * divisor >= scores.len() {
            max_score = max_score.max(1.5 * scores.iter().copied().fold(0.0, f32::max) + 6.0);
        }
    }
    max_score
}

/// Returns the primary language, any language of at least 1/6 of a genre, and any language of at least `min_song_count`
/// of `outlier_rows`. Returns an empty list for [`Language::NONE`].
fn detect_supported_languages(
    dataset: &LabelledDataset,
    rows: &[usize],
    outlier_rows: &[usize],
    min_song_count: usize,
) -> Vec<Language> {
    if dataset.text_settings.language == Language::NONE {
        return Vec::new();
    }
    let with_min_count = |song_rows: Vec<usize>| {
        let min_song_count = song_rows.len().div_ceil(6).max(MIN_GENRE_LANGUAGE_SONGS);
        (song_rows, min_song_count)
    };
    let genre_samples = sample_rows_by_genre(dataset, rows, MAX_LANGUAGE_SAMPLES_PER_GENRE, MAX_LANGUAGE_SAMPLES);
    let samples: Vec<(Vec<usize>, usize)> =
        genre_samples.into_iter().map(with_min_count).chain([(outlier_rows.to_vec(), min_song_count)]).collect();

    let primary_language = [dataset.text_settings.language];
    // `whatlang` takes a Korean song with English lines for English, unlike the detector that reports the language.
    let sampled_rows: Vec<usize> = samples.iter().flat_map(|(song_rows, _)| song_rows).copied().collect();
    let primary_rows: HashSet<usize> = (sampled_rows.iter().zip(dataset.detect_languages(&sampled_rows)))
        .filter_map(|(&row, tag)| (tag == Some(primary_language[0].into())).then_some(row))
        .collect();
    let detect_other_languages = |(song_rows, min_song_count): &(Vec<usize>, usize)| {
        let texts =
            song_rows.iter().filter(|row| !primary_rows.contains(row)).map(|&row| &dataset.get_song(row).lyrics);
        let detected_languages: Vec<Language> = texts
            .filter(|cleaned_text| Language::is_other_language(&primary_language, cleaned_text))
            .map(|cleaned_text| Language::from_text(cleaned_text))
            .collect();
        let is_frequent = |language: &&Language| {
            detected_languages.iter().filter(|other| other == language).count() >= *min_song_count
        };
        detected_languages.iter().filter(is_frequent).copied().collect::<Vec<_>>()
    };
    let mut languages = primary_language.to_vec();
    for language in samples.par_iter().flat_map_iter(detect_other_languages).collect::<Vec<_>>() {
        if !languages.contains(&language) {
            languages.push(language);
        }
    }
    languages
}
