//! Prepares word vectors that were trained on several languages together.

use foldhash::HashMap;

use super::embedding::QuantisedEmbedding;
use crate::dataset::LabelledDataset;
use crate::ml::dense::{add_scaled, argmax};
use crate::text::vectors::WordVectors;

/// A word in fewer songs is dropped. It is rarely seen again, and its vector is mostly noise.
const MIN_DOCUMENT_FREQUENCY: u32 = 8;
/// Added to each language's song count, so that a few songs do not assign a word to a small language.
const SONG_COUNT_SMOOTHING: f32 = 300.0;
/// The largest quantised magnitude. The error is about 5% of a component's standard deviation, and the model compresses
/// to about half.
const MAX_QUANTISED_VALUE: i8 = 15;

/// Subtracts from each vector the mean of its language, which is otherwise its largest component. `song_strata` has
/// the language index of each of `rows`.
pub fn build_multilingual_embedding(
    vectors: &WordVectors,
    dataset: &LabelledDataset,
    rows: &[usize],
    song_strata: &[u8],
) -> QuantisedEmbedding {
    let language_count = song_strata.iter().max().map_or(1, |&stratum| usize::from(stratum) + 1);
    let ranks: HashMap<&str, usize> = vectors.words().iter().zip(0..).collect();
    let ranks_by_id: Vec<_> = dataset.corpus.get_words().iter().map(|word| ranks.get(word.as_str()).copied()).collect();
    let mut frequencies = vec![vec![0_u32; language_count]; vectors.words().len()];
    let mut song_counts = vec![SONG_COUNT_SMOOTHING; language_count];
    for (&row, &stratum) in rows.iter().zip(song_strata) {
        song_counts[usize::from(stratum)] += 1.0;
        for rank in dataset.list_distinct_word_ids(row).into_iter().filter_map(|id| ranks_by_id[id as usize]) {
            frequencies[rank][usize::from(stratum)] += 1;
        }
    }
    let find_language = |counts: &[u32]| {
        argmax(&counts.iter().zip(&song_counts).map(|(&count, total)| count as f32 / total).collect::<Vec<f32>>())
    };
    let kept_words: Vec<(usize, usize)> = (frequencies.iter().enumerate())
        .filter(|(_, counts)| counts.iter().sum::<u32>() >= MIN_DOCUMENT_FREQUENCY)
        .map(|(rank, counts)| (rank, find_language(counts)))
        .collect();
    if kept_words.is_empty() {
        return QuantisedEmbedding::new(vectors);
    }

    let mut sums = vec![(vec![0.0; vectors.dimension()], 0.0); language_count];
    for &(rank, language) in &kept_words {
        add_scaled(&mut sums[language].0, 1.0, vectors.get_row(rank));
        sums[language].1 += 1.0;
    }
    let centred_rows = kept_words.iter().flat_map(|&(rank, language)| {
        let (sum, word_count) = &sums[language];
        vectors.get_row(rank).iter().zip(sum).map(move |(value, sum)| value - sum / word_count)
    });
    let words = kept_words.iter().map(|&(rank, _)| vectors.words().get(rank)).collect();
    let centred = WordVectors::new(words, vectors.dimension(), centred_rows.collect());
    QuantisedEmbedding::with_precision(&centred, MAX_QUANTISED_VALUE)
}
