//! The unsupervised method of the Mood-Tunes study: CBOW vectors, 2-means on the stems, and a TF-IDF vote.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::anchors;
use super::labels::MoodDataset;
use super::sentiment_lexicon::{Bf16Array, SentimentLexicon};
use super::settings::{MoodSettings, select_thread_count};
use super::token_counter::TokenCounter;
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::features::input_filter::InputFilter;
use crate::features::key_table::KeyTable;
use crate::ml::dense::{dot, normalise};
use crate::ml::kmeans::KMeans;
use crate::song::Song;
use crate::text::lexicon;
use crate::text::lexicon::{FIRST_WORD_ID, Lexicon, hash_word};
use crate::text::vectors::{WordVectors, word2vec};
use crate::{Error, Result};

const KMEANS_RESTART_COUNT: usize = 50;
const KMEANS_MAX_ITERATIONS: usize = 1000;
const NEAREST_STEM_COUNT: usize = 15;
/// In a corpus with fewer tokens than this, `min_count` is 1, so every stem gets a vector.
const SMALL_CORPUS_TOKEN_COUNT: usize = 20_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct MoodClusters {
    /// Above 0 for a stem in the positive cluster, and below 0 otherwise; from -1 to 1.
    #[serde(rename = "sides")]
    pub polarities: Bf16Array,
    /// The mean TF-IDF of the corpus. Terms with a lower weight are ignored.
    #[serde(rename = "least_weight")]
    pub(super) min_term_weight: f32,
    #[serde(rename = "nearest")]
    pub nearest_stems: NearestStems,
}

pub fn join_title_and_lyrics(song: &Song) -> Cow<'_, str> {
    match &song.title {
        Some(title) => format!("{}\n{}", title.replace('’', "'"), song.lyrics).into(),
        None => song.lyrics.as_str().into(),
    }
}

pub fn fit_clusters(
    songs: &MoodDataset,
    settings: &MoodSettings,
    progress: &dyn Progress,
) -> Result<(SentimentLexicon, MoodClusters)> {
    let (text_settings, usable_rows) = (&songs.dataset.text_settings, songs.get_usable_rows());
    let usable_songs: Vec<&Song> = usable_rows.iter().map(|&row| songs.dataset.get_song(row)).collect();
    let (words, encoded) = Lexicon::encode_all(&usable_songs, |song| join_title_and_lyrics(song));
    let mut stems = Lexicon::default();
    let intern_stem =
        |word: &String| text_settings.is_content_word(word).then(|| stems.intern(&text_settings.stem_word(word)));
    let stem_ids: Vec<Option<u32>> = words.words().iter().map(intern_stem).collect();
    let map_to_stems = |ids: Vec<u32>| -> Vec<u32> {
        ids.into_iter().filter_map(|id| if id < FIRST_WORD_ID { Some(id) } else { stem_ids[id as usize] }).collect()
    };
    let encoded: Vec<Vec<u32>> = encoded.into_iter().map(map_to_stems).collect();
    let lines: Vec<&[u32]> = encoded.iter().flat_map(|ids| lexicon::split_lines(ids)).collect();

    let token_count = lines.iter().map(|line| line.len()).sum();
    let defaults = word2vec::Word2VecSettings::default();
    let (min_count, thread_count) =
        (if token_count < SMALL_CORPUS_TOKEN_COUNT { 1 } else { defaults.min_count }, select_thread_count(token_count));
    let cbow_settings = word2vec::Word2VecSettings { min_count, thread_count, seed: settings.seed, ..defaults };
    let vectors = word2vec::train_word2vec(stems.words(), &lines, &cbow_settings, progress).map_err(|_| {
        Error::unusable_data(
            format!("cannot train word vectors for clustering: too few stems reach min_count {min_count}"),
            "add more songs",
        )
    })?;
    let positive_stems: Vec<String> =
        anchors::get_positive_anchors(settings).iter().map(|word| text_settings.stem_word(word)).collect();
    let (polarities, nearest_stems) = cluster_stems(&vectors, &positive_stems, settings.seed)?;

    // For each stem: (number of lines that contain it, occurrence count, index of the last such line).
    let mut counts = vec![(0_usize, 0_usize, usize::MAX); stems.words().len()];
    for (line_index, id) in
        lines.iter().enumerate().flat_map(|(line_index, line)| line.iter().map(move |&id| (line_index, id)))
    {
        let (line_frequency, occurrence_count, last_line_index) = counts[id as usize];
        counts[id as usize] =
            (line_frequency + usize::from(last_line_index != line_index), occurrence_count + 1, line_index);
    }
    let compute_idf = |line_frequency: usize| libm::log((1 + lines.len()) as f64 / (1 + line_frequency) as f64) + 1.0;
    let total_weight: f64 = counts
        .iter()
        .map(|&(line_frequency, occurrence_count, _)| occurrence_count as f64 * compute_idf(line_frequency))
        .sum();
    let min_term_weight = (total_weight / counts.iter().map(|count| count.0).sum::<usize>() as f64) as f32;

    let build_entry = |(stem, polarity): (&str, f32)| {
        (hash_word(stem), compute_idf(counts[stems.intern(stem) as usize].0) as f32, polarity)
    };
    let mut entries: Vec<(u32, f32, f32)> = vectors.words().iter().zip(polarities).map(build_entry).collect();
    entries.sort_by_key(|entry| entry.0);
    entries.dedup_by_key(|entry| entry.0);
    let sentiment_lexicon = SentimentLexicon {
        text_settings: text_settings.clone(),
        negators: Default::default(),
        input_filter: Some(InputFilter::fit(&songs.dataset, &usable_rows)),
        has_stems: true,
        table: KeyTable::new(entries.iter().map(|entry| entry.0).collect()),
        word_weights: entries.iter().map(|entry| entry.1).collect(),
        anchor_scores: None,
        prior_scores: Vec::new(),
    };
    let mut clusters =
        MoodClusters { polarities: entries.iter().map(|entry| entry.2).collect(), min_term_weight, nearest_stems };
    clusters.centre_polarities(&sentiment_lexicon, &usable_songs);
    Ok((sentiment_lexicon, clusters))
}

pub type NearestStems = [Vec<(String, f32)>; 2];

/// Runs 2-means on `vectors`. Returns each stem's polarity, and the stems nearest to the positive and the negative
/// centre.
fn cluster_stems(vectors: &WordVectors, positive_stems: &[String], seed: u64) -> Result<(Vec<f32>, NearestStems)> {
    let (stem_count, dimension) = (vectors.words().len(), vectors.dimension());
    let anchor_rows: Vec<usize> = positive_stems.iter().filter_map(|stem| vectors.find_row_index(stem)).collect();
    if anchor_rows.is_empty() {
        return Err(Error::unusable_data(
            "the songs contain no positive anchor word, so neither cluster can be labelled positive",
            format!("add more songs, or list words that occur in them with {}", Setting("positive")),
        ));
    }
    let mut points: Vec<f32> = (0..stem_count).flat_map(|row| vectors.get_row(row)).copied().collect();
    let mut partition =
        KMeans { cluster_count: 2, restart_count: KMEANS_RESTART_COUNT, max_iterations: KMEANS_MAX_ITERATIONS, seed }
            .fit(&points, dimension);
    partition.centroids.resize(2 * dimension, 0.0);
    points.chunks_mut(dimension).chain(partition.centroids.chunks_mut(dimension)).for_each(normalise);
    let compute_cosine = |row: usize, cluster: usize| {
        dot(&points[row * dimension..][..dimension], &partition.centroids[cluster * dimension..][..dimension])
    };
    let sum_anchor_cosines = |cluster: usize| anchor_rows.iter().map(|&row| compute_cosine(row, cluster)).sum::<f32>();
    let positive_cluster = usize::from(sum_anchor_cosines(1) > sum_anchor_cosines(0));
    let nearest_stems = [positive_cluster, 1 - positive_cluster].map(|cluster| {
        let mut ranked: Vec<(usize, f32)> = (0..stem_count).map(|row| (row, compute_cosine(row, cluster))).collect();
        ranked.sort_by(|left, right| right.1.total_cmp(&left.1));
        ranked
            .into_iter()
            .take(NEAREST_STEM_COUNT)
            .map(|(row, cosine)| (vectors.words().get(row).to_owned(), cosine))
            .collect()
    });
    Ok((
        partition.labels.iter().map(|&cluster| if cluster == positive_cluster { 1.0 } else { -1.0 }).collect(),
        nearest_stems,
    ))
}

impl MoodClusters {
    /// Shifts the polarities so that the mean score of `songs` is 0. One cluster usually holds the frequent stems, and
    /// would otherwise outweigh the other in nearly every song.
    fn centre_polarities(&mut self, sentiment_lexicon: &SentimentLexicon, songs: &[&Song]) {
        let (mut counter, mut contributions) = (TokenCounter::default(), Vec::new());
        let compute_score = |song: &&Song| {
            counter.count_text(&join_title_and_lyrics(song), sentiment_lexicon).ok()?;
            contributions.resize(counter.words.len(), [0.0; 2]);
            self.compute_contributions(&counter, &mut contributions);
            Some(counter.distinct_ids.iter().map(|&id| f64::from(contributions[id as usize][0])).sum::<f64>())
        };
        let scores: Vec<f64> = songs.iter().filter_map(compute_score).collect();
        let mean = (scores.iter().sum::<f64>() / scores.len().max(1) as f64) as f32;
        self.polarities =
            self.polarities.to_vec().iter().map(|polarity| (polarity - mean) / (1.0 + mean.abs())).collect();
    }

    /// Sets each word's contribution to the score, which is the mean polarity of the terms, weighted by TF-IDF.
    pub fn compute_contributions(&self, counter: &TokenCounter, contributions: &mut [[f32; 2]]) {
        counter.distinct_ids.iter().for_each(|&id| contributions[id as usize] = [0.0; 2]);
        let (mut terms, mut total_weight) = (Vec::new(), f32::MIN_POSITIVE);
        for line in counter.tokens.split(|token| token.id < FIRST_WORD_ID) {
            terms.clear();
            terms.extend(line.iter().map(|token| (counter.words[token.id as usize].row as usize, token.id as usize)));
            terms.sort_by_key(|&(row, _)| row);
            for repeats in terms.chunk_by(|left, right| left.0 == right.0) {
                let (polarity, idf) = (self.polarities.get(repeats[0].0), counter.words[repeats[0].1].weight);
                if idf * repeats.len() as f32 >= self.min_term_weight {
                    repeats.iter().for_each(|&(_, id)| contributions[id][0] += polarity * idf);
                    total_weight += idf * repeats.len() as f32;
                }
            }
        }
        counter.distinct_ids.iter().for_each(|&id| contributions[id as usize][0] /= total_weight);
    }
}
