//! Projects songs onto the first two principal components of their TF-IDF vectors. It needs no word vectors, so it
//! works in any language.

use super::ContentWordCorpus;
use crate::ml::dense::normalise;
use crate::ml::folds::sample_evenly;
use crate::ml::randomised_pca::{SparseRow, compute_principal_axes, project_row};

/// The maximum number of songs in the scatter plot.
const MAX_PLOTTED_SONGS: usize = 2000;
const POWER_ITERATION_COUNT: usize = 60;
const WORDS_PER_AXIS_END: usize = 3;

pub struct PcaProjection {
    /// The row and the coordinates of each sampled song, scaled by 100.
    pub points: Vec<(usize, (f64, f64))>,
    /// For each axis, the words with the most negative and the most positive loadings.
    pub axis_words: [[Vec<String>; 2]; 2],
}

impl PcaProjection {
    pub fn new(corpus: &ContentWordCorpus) -> Self {
        let mut rows = sample_rows(&corpus.rows_by_genre);
        // A song with several genres is plotted once.
        let mut seen_rows = foldhash::HashSet::default();
        rows.retain(|&row| seen_rows.insert(row));
        let (terms, vectors) = vectorise_songs(corpus, &rows);
        let mut mean = vec![0.0; terms.len()];
        vectors.iter().flatten().for_each(|&(term, weight)| mean[term as usize] += weight / vectors.len() as f32);
        let axes = compute_principal_axes::<2>(&vectors, &mean, POWER_ITERATION_COUNT);
        let origin = project_row(&(0..).zip(mean).collect::<SparseRow>(), &axes);
        let coordinates =
            vectors.iter().map(|vector| project_row(vector, &axes)).map(|[x, y]| (x - origin[0], y - origin[1]));
        let get_axis_words = |axis_index: usize| {
            let axis: Vec<f32> = axes.iter().map(|loadings| loadings[axis_index]).collect();
            let mut order: Vec<usize> = (0..axis.len()).collect();
            [-1.0_f32, 1.0].map(|sign| {
                order.sort_by(|&left, &right| (sign * axis[right]).total_cmp(&(sign * axis[left])));
                let top_terms = order.iter().take(WORDS_PER_AXIS_END).filter(|&&term| sign * axis[term] > 0.0);
                top_terms.map(|&term| corpus.dataset.corpus.get_words()[terms[term]].clone()).collect()
            })
        };
        let points =
            rows.into_iter().zip(coordinates.map(|(x, y)| (100.0 * f64::from(x), 100.0 * f64::from(y)))).collect();
        Self { points, axis_words: [0, 1].map(get_axis_words) }
    }
}

/// Divides `MAX_PLOTTED_SONGS` evenly among the genres, so that small genres remain visible.
fn sample_rows(rows_by_genre: &[Vec<usize>]) -> Vec<usize> {
    let mut by_size: Vec<&Vec<usize>> = rows_by_genre.iter().collect();
    by_size.sort_by_key(|rows| rows.len());
    let mut sampled_rows = Vec::new();
    for (index, rows) in by_size.iter().enumerate() {
        let quota = (MAX_PLOTTED_SONGS - sampled_rows.len()) / (by_size.len() - index);
        sampled_rows.extend(sample_evenly(rows.len(), quota).map(|index| rows[index]));
    }
    sampled_rows
}

/// Returns the ids of the words with a document frequency of at least 2, and each song's L2-normalised binary TF-IDF
/// vector.
fn vectorise_songs(corpus: &ContentWordCorpus, rows: &[usize]) -> (Vec<usize>, Vec<SparseRow>) {
    let mut document_frequency = vec![0_u32; corpus.dataset.corpus.get_words().len()];
    rows.iter().flat_map(|&row| &corpus.content_word_ids[row]).for_each(|&id| document_frequency[id as usize] += 1);
    let terms: Vec<usize> = (0..document_frequency.len()).filter(|&id| document_frequency[id] >= 2).collect();
    let vectorise_song = |&row: &usize| {
        let term_indices: Vec<usize> =
            corpus.content_word_ids[row].iter().filter_map(|&id| terms.binary_search(&(id as usize)).ok()).collect();
        let compute_idf = |&term: &usize| 1.0 + libm::logf(rows.len() as f32 / document_frequency[terms[term]] as f32);
        let mut weights: Vec<f32> = term_indices.iter().map(compute_idf).collect();
        normalise(&mut weights);
        term_indices.into_iter().map(|term| term as u32).zip(weights).collect()
    };
    let vectors = rows.iter().map(vectorise_song).collect();
    (terms, vectors)
}
