//! The content words of each song, grouped by genre.

use rayon::prelude::*;

use crate::dataset::LabelledDataset;
use crate::{Error, Result};

/// A corpus's usable songs, reduced to their content words.
pub struct ContentWordCorpus<'a> {
    pub dataset: &'a LabelledDataset,
    /// The usable rows of each genre.
    pub(super) rows_by_genre: Vec<Vec<usize>>,
    /// Each row's distinct words that are not stop words, as ascending ids.
    pub(super) content_word_ids: Vec<Vec<u32>>,
}

impl<'a> ContentWordCorpus<'a> {
    pub fn new(dataset: &'a LabelledDataset) -> Result<Self> {
        let mut rows_by_genre = vec![Vec::new(); dataset.genres.len()];
        for row in (0..dataset.len()).filter(|&row| dataset.get_song(row).missing_reason.is_none()) {
            dataset.get_soft_labels(row).iter().for_each(|&(genre, _)| rows_by_genre[genre as usize].push(row));
        }
        if rows_by_genre.iter().all(Vec::is_empty) {
            return Err(Error::unusable_data("no labelled song has usable words", "pass songs with lyrics and labels"));
        }
        let is_content: Vec<bool> =
            dataset.corpus.get_words().iter().map(|word| dataset.text_settings.is_content_word(word)).collect();
        let collect_distinct_ids = |row: usize| {
            let mut ids: Vec<u32> =
                dataset.get_token_ids(row).iter().copied().filter(|&id| is_content[id as usize]).collect();
            ids.sort_unstable();
            ids.dedup();
            ids
        };
        Ok(Self {
            dataset,
            rows_by_genre,
            content_word_ids: (0..dataset.len()).into_par_iter().map(collect_distinct_ids).collect(),
        })
    }

    /// Counts the usable songs. A song with several genres is counted once.
    pub fn count_songs(&self) -> usize {
        self.dataset.filter_usable_rows(&self.dataset.list_rows()).len()
    }
}
