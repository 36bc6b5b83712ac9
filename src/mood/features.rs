//! Builds the sentiment lexicon from word vectors and song text, without using labels.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::labels::MoodDataset;
use super::sentiment_lexicon::{Bf16Array, SentimentLexicon, compute_rank_weight};
use super::settings::{MAX_SINGLE_THREAD_TOKEN_COUNT, MoodSettings, select_thread_count};
use super::token_counter::TokenCounter;
use super::{anchors, prior, token_counter};
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::features::embedding::QuantisedEmbedding;
use crate::features::input_filter::InputFilter;
use crate::features::key_table::KeyTable;
use crate::text::language::Language;
use crate::text::lexicon;
use crate::text::lexicon::hash_word;
use crate::text::vectors::word2vec::Word2VecMode;
use crate::text::vectors::{WordVectors, word2vec};
use crate::{Error, Result};

/// Additive smoothing: the mean score of a word's songs includes this many pseudo-songs with a score of 0.
const SMOOTHING_SONG_COUNT: f32 = 30.0;
/// The weight of the mean score of a word's songs, relative to the word's own score.
const CONTEXT_WEIGHT: f32 = 0.5;
/// The number of unlabelled songs at which the self-training update has weight 0.5.
const HALF_WEIGHT_SONG_COUNT: f32 = 2000.0;
/// A song as (lexicon row, signed weight) pairs.
pub type WordWeights = Vec<(u32, f32)>;

/// The per-word features, which do not depend on labels.
pub struct MoodFeatures {
    pub sentiment_lexicon: SentimentLexicon,
    /// Centred and of unit length.
    pub vectors: WordVectors,
    /// The row in `vectors` of each lexicon word, if it has a vector.
    pub vector_rows: Vec<Option<usize>>,
}

impl MoodFeatures {
    pub fn new(songs: &MoodDataset, settings: &MoodSettings, progress: &dyn Progress) -> Result<Self> {
        let (language, usable_rows) = (songs.dataset.text_settings.language, songs.get_usable_rows());
        let base_model = settings
            .base_model
            .filter(|base_model| base_model.get_language() == language && settings.vectors.is_none());
        let vectors = match (&settings.vectors, base_model.and_then(|base_model| base_model.embedding)) {
            (Some(vectors), _) => QuantisedEmbedding::new(vectors).to_vectors(),
            (None, Some(embedding)) => embedding.to_vectors(),
            (None, None) => QuantisedEmbedding::new(&train_word_vectors(songs, settings.seed, progress)?).to_vectors(),
        };
        let base_lexicon = base_model.map(|base_model| base_model.sentiment_lexicon);

        // Maps each word's hash to its row in `vectors` and its row in the base lexicon.
        let mut source_rows: BTreeMap<u32, [Option<usize>; 2]> = BTreeMap::new();
        for (row, word) in vectors.words().iter().enumerate() {
            source_rows.entry(hash_word(word)).or_default()[0] = Some(row);
        }
        for (row, &key) in base_lexicon.map_or(&[][..], |base_lexicon| base_lexicon.table.keys()).iter().enumerate() {
            source_rows.entry(key).or_default()[1] = Some(row);
        }
        let surface_forms = songs.dataset.corpus.get_words();
        for (rows, min_count) in [(&songs.get_labelled_rows(), 2), (&usable_rows, 10)] {
            let texts: Vec<&[u32]> = rows.iter().map(|&row| songs.dataset.get_token_ids(row)).collect();
            for (id, _) in word2vec::find_most_frequent_words(surface_forms, &texts, min_count, usize::MAX) {
                source_rows.entry(hash_word(&surface_forms[id as usize])).or_default();
            }
        }
        let build_column = |source_index: usize, values: &[f32]| -> Bf16Array {
            source_rows.values().map(|rows| rows[source_index].map_or(0.0, |row| values[row])).collect()
        };
        let transfer_column = |base_column: &Bf16Array| build_column(1, &base_column.to_vec());
        let anchors = match base_lexicon {
            Some(base_lexicon) if settings.positive_anchors.is_empty() => {
                base_lexicon.anchor_scores.as_ref().map(transfer_column)
            }
            _ => anchors::compute_anchor_scores(&vectors, settings, language, progress)?
                .map(|scores| build_column(0, &scores)),
        };
        let prior = match base_lexicon {
            Some(base_lexicon) => base_lexicon.prior_scores.iter().map(transfer_column).collect(),
            None if language == Language::ENGLISH => {
                prior::compute_prior_scores(&vectors).iter().map(|scores| build_column(0, scores)).collect()
            }
            None => Vec::new(),
        };
        let get_word_weight = |&[vector_row, base_row]: &[Option<usize>; 2]| match base_lexicon.zip(base_row) {
            Some((base_lexicon, row)) => base_lexicon.word_weights.get(row),
            None => compute_rank_weight(vector_row.unwrap_or(source_rows.len())),
        };
        let fit_input_filter = || (!usable_rows.is_empty()).then(|| InputFilter::fit(&songs.dataset, &usable_rows));
        let mut sentiment_lexicon = SentimentLexicon {
            text_settings: songs.dataset.text_settings.clone(),
            negators: token_counter::build_negator_list(&settings.negators, language),
            input_filter: base_lexicon.map_or_else(fit_input_filter, |base_lexicon| {
                Some(base_lexicon.input_filter.as_ref()?.with_training_rows(&songs.dataset, &usable_rows))
            }),
            has_stems: false,
            table: KeyTable::new(source_rows.keys().copied().collect()),
            word_weights: source_rows.values().map(get_word_weight).collect(),
            anchor_scores: anchors,
            prior_scores: prior,
        };

        let unlabelled_rows: Vec<usize> = usable_rows.into_iter().filter(|&row| songs.moods[row].is_none()).collect();
        let texts: Vec<WordWeights> =
            compute_word_weights(&sentiment_lexicon, songs, &unlabelled_rows).into_iter().flatten().collect();
        if texts.len() > 1 {
            sentiment_lexicon
                .anchor_scores
                .iter_mut()
                .chain(&mut sentiment_lexicon.prior_scores)
                .for_each(|column| apply_self_training(column, &texts));
        }
        Ok(Self { sentiment_lexicon, vectors, vector_rows: source_rows.values().map(|rows| rows[0]).collect() })
    }
}

/// Returns the word weights of each song in `rows`, or `None` for a song on which the model would abstain.
pub fn compute_word_weights(
    sentiment_lexicon: &SentimentLexicon,
    songs: &MoodDataset,
    rows: &[usize],
) -> Vec<Option<WordWeights>> {
    let weigh_song = |counter: &mut TokenCounter, &row: &usize| {
        counter.count_text(&songs.dataset.get_song(row).lyrics, sentiment_lexicon).ok()?;
        Some(counter.iter_weighted_rows().collect())
    };
    rows.par_iter().with_min_len(512).map_init(TokenCounter::default, weigh_song).collect()
}

fn train_word_vectors(songs: &MoodDataset, seed: u64, progress: &dyn Progress) -> Result<WordVectors> {
    let texts = songs.dataset.corpus.collect_token_ids();
    let token_count: usize = texts.iter().map(|ids| lexicon::count_words(ids)).sum();
    let settings = word2vec::Word2VecSettings {
        mode: Word2VecMode::SkipGram,
        dimension: 96,
        window: 8,
        sample: if token_count > MAX_SINGLE_THREAD_TOKEN_COUNT { 1e-4 } else { 1e-3 },
        min_count: (token_count as u64 / 100_000).clamp(2, 8),
        epoch_count: (5_000_000 / token_count.max(1)).clamp(5, 20),
        seed,
        thread_count: select_thread_count(token_count),
        ..Default::default()
    };
    word2vec::train_word2vec(songs.dataset.corpus.get_words(), &texts, &settings, progress).map_err(|_| {
        Error::unusable_data(
            format!(
                "cannot train word vectors: fewer than 2 words reach min_count {} in {} songs",
                settings.min_count,
                texts.len()
            ),
            format!("add songs or pass {}", Setting("vectors")),
        )
    })
}

/// Moves each word's score towards the mean score of the songs that contain it, and the mean song score towards 0.
fn apply_self_training(column: &mut Bf16Array, songs: &[WordWeights]) {
    let song_count = songs.len() as f32;
    let compute_centred_scores = |values: &[f32]| {
        let score_song =
            |song: &WordWeights| song.iter().map(|&(row, weight)| weight * values[row as usize]).sum::<f32>();
        let mut scores: Vec<f32> = songs.iter().map(score_song).collect();
        let mean = scores.iter().sum::<f32>() / song_count;
        scores.iter_mut().for_each(|score| *score -= mean);
        let standard_deviation = (scores.iter().map(|score| score * score).sum::<f32>() / song_count).sqrt();
        (scores, mean, standard_deviation)
    };
    let original = column.to_vec();
    let (scores, original_mean, original_deviation) = compute_centred_scores(&original);
    let mut context_sums = vec![(0.0, SMOOTHING_SONG_COUNT); original.len()];
    for (song, score) in songs.iter().zip(scores) {
        for &(row, _) in song {
            let (sum, smoothed_count) = &mut context_sums[row as usize];
            (*sum, *smoothed_count) = (*sum + score, *smoothed_count + 1.0);
        }
    }
    let context: Vec<f32> = context_sums.into_iter().map(|(sum, smoothed_count)| sum / smoothed_count).collect();
    let (_, context_mean, context_deviation) = compute_centred_scores(&context);
    let (update_weight, factor) = (
        song_count / (song_count + HALF_WEIGHT_SONG_COUNT),
        CONTEXT_WEIGHT * original_deviation / context_deviation.max(1e-9),
    );
    let update_score = |(original, context): (&f32, f32)| {
        (original + update_weight * (factor * (context - context_mean) - original_mean))
            / (1.0 + update_weight * CONTEXT_WEIGHT)
    };
    *column = original.iter().zip(context).map(update_score).collect();
}
