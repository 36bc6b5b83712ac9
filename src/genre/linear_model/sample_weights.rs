//! Sample weights in the linear model.
//!
//! The stacker rebalances the genres, which would cancel a weight that all songs of a genre share. Each weight is
//! therefore factored into the mean of its genre, which shifts the prior, and a ratio, which scales the loss.

use super::training_context::TrainingContext;
use crate::ml::hyperparameters::PRIOR_EXPONENT;

pub struct SampleWeights {
    /// Each song's weight divided by the mean weight of its genres.
    ratios: Vec<f32>,
    genre_means: Vec<f32>,
}

impl SampleWeights {
    pub fn new(context: &TrainingContext) -> Self {
        let weights: Vec<f32> =
            context.rows.iter().map(|&row| context.dataset.get_song(row).sample_weight.unwrap_or(1.0)).collect();
        let mut sums = vec![(0.0_f64, 0.0_f64); context.count_genres()];
        for (song_index, &weight) in weights.iter().enumerate() {
            for &(genre, label_weight) in context.get_soft_labels(song_index) {
                let (weighted_size, size) = &mut sums[genre as usize];
                *weighted_size += f64::from(weight) * f64::from(label_weight);
                *size += f64::from(label_weight);
            }
        }
        let genre_means: Vec<f32> =
            sums.iter().map(|&(weighted, size)| if size > 0.0 { (weighted / size) as f32 } else { 1.0 }).collect();
        let compute_ratio = |(song_index, weight): (usize, &f32)| {
            let labels = context.get_soft_labels(song_index);
            weight * labels.len() as f32 / labels.iter().map(|&(genre, _)| genre_means[genre as usize]).sum::<f32>()
        };
        Self { ratios: weights.iter().enumerate().map(compute_ratio).collect(), genre_means }
    }

    /// Multiplies each song's element of `weights` by its ratio.
    pub fn scale_weights(&self, weights: impl IntoIterator<Item = f32>) -> Vec<f32> {
        weights.into_iter().zip(&self.ratios).map(|(weight, ratio)| weight * ratio).collect()
    }

    /// Shifts each genre's `bias` as if its song count were multiplied by its mean weight.
    pub fn shift_priors(&self, bias: &mut [f32]) {
        bias.iter_mut().zip(&self.genre_means).for_each(|(bias, &mean)| *bias += PRIOR_EXPONENT * libm::logf(mean));
    }
}
