//! Descriptive statistics for each genre of a corpus.

mod content_words;
mod keywords;
mod pca_projection;

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

use crate::ml::label_encoding::encode_labels;
use crate::ml::statistics::compute_ratio;
pub use content_words::ContentWordCorpus;
pub use keywords::GenreKeyword;
pub use pca_projection::PcaProjection;

#[derive(Serialize)]
pub struct GenreStats {
    pub genre: String,
    #[serde(rename = "songs")]
    pub song_count: usize,
    #[serde(rename = "artists")]
    pub artist_count: usize,
    #[serde(rename = "mean_words")]
    pub mean_word_count: f64,
    #[serde(rename = "median_words")]
    pub median_word_count: f64,
    #[serde(rename = "min_words")]
    pub min_word_count: usize,
    #[serde(rename = "max_words")]
    pub max_word_count: usize,
    /// The number of distinct stems, excluding stop words.
    #[serde(rename = "lexicon")]
    pub vocabulary_size: usize,
    #[serde(rename = "telling_words")]
    pub keywords: Vec<GenreKeyword>,
    /// Each song's word count, ascending.
    #[serde(skip)]
    pub word_counts: Vec<usize>,
}

impl ContentWordCorpus<'_> {
    /// Returns the statistics of every genre that has a usable song, with up to `keyword_count` keywords each.
    pub fn compute_genre_stats(&self, keyword_count: usize) -> Vec<GenreStats> {
        let dataset = self.dataset;
        let stems: Vec<String> =
            dataset.corpus.get_words().par_iter().map(|word| dataset.text_settings.stem_word(word)).collect();
        let (stem_ids, _) = encode_labels(&stems);
        let build_stats = |(genre, keywords): (usize, Vec<GenreKeyword>)| {
            let rows = &self.rows_by_genre[genre];
            let mut word_counts: Vec<usize> =
                rows.iter().map(|&row| dataset.get_song(row).lyrics.split_ascii_whitespace().count()).collect();
            word_counts.sort_unstable();
            let stems = rows.iter().flat_map(|&row| &self.content_word_ids[row]).map(|&id| stem_ids[id as usize]);
            Some(GenreStats {
                min_word_count: *word_counts.first()?,
                max_word_count: *word_counts.last()?,
                genre: dataset.genres[genre].clone(),
                song_count: rows.len(),
                artist_count: rows.iter().filter_map(|&row| dataset.artist_hashes[row]).collect::<HashSet<_>>().len(),
                mean_word_count: compute_ratio(word_counts.iter().sum(), rows.len()),
                median_word_count: compute_quantile(&word_counts, 0.5),
                vocabulary_size: stems.collect::<HashSet<_>>().len(),
                keywords,
                word_counts,
            })
        };
        keywords::extract_keywords(self, keyword_count).into_par_iter().enumerate().filter_map(build_stats).collect()
    }
}

/// Returns the `fraction` quantile by linear interpolation. `sorted` must be ascending and not empty.
pub fn compute_quantile(sorted: &[usize], fraction: f64) -> f64 {
    let position = fraction * (sorted.len() - 1) as f64;
    let (lower, upper) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    lower as f64 + (upper - lower) as f64 * position.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_interpolated_linearly() {
        for (fraction, expected) in [(0.0, 10.0), (0.25, 15.0), (0.5, 20.0), (0.75, 40.0), (1.0, 60.0)] {
            assert_eq!(compute_quantile(&[10, 20, 60], fraction), expected, "{fraction}");
        }
    }
}
