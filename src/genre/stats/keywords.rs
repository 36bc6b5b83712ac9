//! Extracts each genre's keywords by Dunning's log-likelihood ratio, with counts capped per artist.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::ContentWordCorpus;
use crate::ml::top_k::sort_top_k;

/// An artist's songs are downweighted to total at most this count.
const MAX_SONGS_PER_ARTIST: usize = 5;

#[derive(Serialize)]
pub struct GenreKeyword {
    pub word: String,
    /// The square root of the log-likelihood ratio against the other genres, comparable to a z-score; `None` if there
    /// is only one genre.
    pub score: Option<f64>,
    /// The weighted fraction of the genre's songs that contain the word.
    #[serde(rename = "share")]
    pub song_ratio: f64,
    #[serde(rename = "share_elsewhere")]
    pub other_genres_ratio: Option<f64>,
}

/// The artist-weighted word frequencies of one genre. A song with no artist counts as a separate artist.
struct GenreWordUsage {
    artist_count: usize,
    weighted_song_count: f64,
    words: HashMap<u32, WordFrequency>,
}

/// The weighted count of songs that contain a word: in total, and for the two artists with the highest counts.
#[derive(Default)]
struct WordFrequency {
    weighted_song_count: f64,
    top_artist_counts: [f64; 2],
}

impl GenreWordUsage {
    fn new(corpus: &ContentWordCorpus, rows: &[usize]) -> Self {
        let mut rows_by_artist: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        rows.iter().for_each(|&row| rows_by_artist.entry(corpus.dataset.groups[row]).or_default().push(row));
        let mut usage =
            Self { artist_count: rows_by_artist.len(), weighted_song_count: 0.0, words: HashMap::default() };
        for artist_rows in rows_by_artist.values() {
            let weight = artist_rows.len().min(MAX_SONGS_PER_ARTIST) as f64;
            usage.weighted_song_count += weight;
            let mut ids: Vec<u32> =
                artist_rows.iter().flat_map(|&row| &corpus.content_word_ids[row]).copied().collect();
            ids.sort_unstable();
            for occurrences in ids.chunk_by(u32::eq) {
                let weighted_count = weight * occurrences.len() as f64 / artist_rows.len() as f64;
                let frequency = usage.words.entry(occurrences[0]).or_default();
                frequency.weighted_song_count += weighted_count;
                frequency.top_artist_counts = [
                    frequency.top_artist_counts[0].max(weighted_count),
                    frequency.top_artist_counts[1].max(frequency.top_artist_counts[0].min(weighted_count)),
                ];
            }
        }
        usage
    }
}

/// Returns the top `keyword_count` keywords of each genre or, if there is only one genre, its most frequent words.
pub fn extract_keywords(corpus: &ContentWordCorpus, keyword_count: usize) -> Vec<Vec<GenreKeyword>> {
    let usages: Vec<GenreWordUsage> =
        corpus.rows_by_genre.par_iter().map(|rows| GenreWordUsage::new(corpus, rows)).collect();
    let vocabulary = corpus.dataset.corpus.get_words();
    let mut totals = vec![0.0; vocabulary.len()];
    usages
        .iter()
        .flat_map(|usage| &usage.words)
        .for_each(|(&id, frequency)| totals[id as usize] += frequency.weighted_song_count);
    let total_song_count: f64 = usages.iter().map(|usage| usage.weighted_song_count).sum();
    let rank_words = |usage: &GenreWordUsage| {
        let (genre_total, other_total) = (usage.weighted_song_count, total_song_count - usage.weighted_song_count);
        let has_other_genres = other_total > 0.0;
        let score_word = |(&id, frequency): (&u32, &WordFrequency)| {
            // The top artist's count is clipped to the second artist's, so a word used by only one artist scores
            // nothing.
            let genre_frequency = if usage.artist_count > 1 {
                frequency.weighted_song_count - frequency.top_artist_counts[0] + frequency.top_artist_counts[1]
            } else {
                frequency.weighted_song_count
            };
            let other_frequency = (totals[id as usize] - frequency.weighted_song_count).max(0.0);
            let other_ratio = other_frequency / other_total.max(1.0);
            (genre_frequency / genre_total > other_ratio).then(|| {
                let score = if has_other_genres {
                    compute_log_likelihood_ratio([genre_frequency, other_frequency], [genre_total, other_total]).sqrt()
                } else {
                    genre_frequency
                };
                (score, &vocabulary[id as usize], frequency.weighted_song_count / genre_total, other_ratio)
            })
        };
        let mut ranked: Vec<_> = usage.words.iter().filter_map(score_word).collect();
        sort_top_k(&mut ranked, keyword_count, |left, right| right.0.total_cmp(&left.0).then(left.1.cmp(right.1)));
        let to_keyword = |(score, word, song_ratio, other_ratio): (f64, &String, f64, f64)| GenreKeyword {
            word: word.clone(),
            score: has_other_genres.then_some(score),
            song_ratio,
            other_genres_ratio: has_other_genres.then_some(other_ratio),
        };
        ranked.into_iter().map(to_keyword).collect()
    };
    usages.par_iter().map(rank_words).collect()
}

/// Returns G² for two groups, given the counts of songs with the word (`frequencies`) and of all songs (`totals`).
fn compute_log_likelihood_ratio(frequencies: [f64; 2], totals: [f64; 2]) -> f64 {
    let rate = (frequencies[0] + frequencies[1]) / (totals[0] + totals[1]);
    let compute_term = |observed: f64, expected: f64| {
        if observed.min(expected) > 0.0 { observed * libm::log(observed / expected) } else { 0.0 }
    };
    let compute_group_term = |index: usize| {
        compute_term(frequencies[index], totals[index] * rate)
            + compute_term(totals[index] - frequencies[index], totals[index] * (1.0 - rate))
    };
    2.0 * (compute_group_term(0) + compute_group_term(1)).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_likelihood_ratio_matches_closed_forms() {
        let cases = [
            ([5.0, 10.0], [10.0, 20.0], 0.0),
            ([0.0, 0.0], [3.0, 4.0], 0.0),
            ([10.0, 0.0], [10.0, 10.0], 40.0 * std::f64::consts::LN_2),
        ];
        for (frequencies, totals, expected) in cases {
            assert!((compute_log_likelihood_ratio(frequencies, totals) - expected).abs() < 1e-9, "{frequencies:?}");
        }
    }
}
