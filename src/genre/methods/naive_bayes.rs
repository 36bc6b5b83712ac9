//! Naive Bayes over TF-IDF, as scikit-learn's `MultinomialNB` and `ComplementNB` define it.

use serde::{Deserialize, Serialize};

use crate::base::store::StoredArray;
use crate::features::bag_of_words::BagOfWords;
use crate::ml::dense::LabelWeight;
use crate::ml::dense::add_scaled;

const COMPLEMENT_SMOOTHING: f64 = 0.3;
const MULTINOMIAL_SMOOTHING: f64 = 0.03;
/// The log prior of a genre with no training songs: finite, but too low for the genre to be predicted.
const EMPTY_CLASS_LOG_PRIOR: f32 = -1e4;

#[derive(Clone, Serialize, Deserialize)]
pub struct NaiveBayesParameters {
    /// A row-major matrix of `term_count` × `genre_count` log weights.
    pub(crate) weights: StoredArray<f32>,
    pub(crate) priors: StoredArray<f32>,
}

impl NaiveBayesParameters {
    /// With `is_complement`, each genre's weights are estimated from the other genres' songs, which suits imbalanced
    /// classes.
    pub fn fit(
        bags: &[BagOfWords],
        targets: &[&[LabelWeight]],
        genre_count: usize,
        term_count: usize,
        is_complement: bool,
    ) -> Self {
        let mut term_weights = vec![0.0_f64; term_count * genre_count];
        let mut song_counts = vec![0.0_f64; genre_count];
        for (bag, soft_labels) in bags.iter().zip(targets) {
            for &(genre, label_weight) in *soft_labels {
                song_counts[genre as usize] += f64::from(label_weight);
                for &(term, value) in &bag.terms {
                    term_weights[term as usize * genre_count + genre as usize] += f64::from(label_weight * value);
                }
            }
        }
        let mut totals = vec![0.0; genre_count];
        for row in term_weights.chunks_mut(genre_count) {
            let row_sum: f64 = row.iter().sum();
            for (term_weight, total) in row.iter_mut().zip(&mut totals) {
                *term_weight = if is_complement {
                    row_sum - *term_weight + COMPLEMENT_SMOOTHING
                } else {
                    *term_weight + MULTINOMIAL_SMOOTHING
                };
                *total += *term_weight;
            }
        }
        let sign = if is_complement { -1.0 } else { 1.0 };
        let weights = term_weights
            .iter()
            .zip(totals.iter().cycle())
            .map(|(term_weight, total)| (sign * libm::log(term_weight / total)) as f32);
        let log_prior = |&song_count: &f64| match song_count {
            0.0 => EMPTY_CLASS_LOG_PRIOR,
            _ if is_complement => 0.0,
            _ => libm::log(song_count / bags.len() as f64) as f32,
        };
        Self { weights: weights.collect(), priors: song_counts.iter().map(log_prior).collect() }
    }

    pub fn has_valid_shape(&self, genre_count: usize, term_count: usize) -> bool {
        self.priors.len() == genre_count && self.weights.len() == genre_count * term_count
    }

    /// Writes each genre's joint log-likelihood to `scores`.
    pub fn compute_scores(&self, bag: &BagOfWords, scores: &mut [f32]) {
        scores.copy_from_slice(&self.priors);
        let weights = &*self.weights;
        for &(term, value) in &bag.terms {
            add_scaled(scores, value, &weights[term as usize * scores.len()..]);
        }
    }
}
