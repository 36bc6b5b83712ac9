//! Validation and normalisation of the sample weights of training songs.

use crate::error::Setting;
use crate::genre::methods::Method;
use crate::song::Song;
use crate::{Error, Result};

/// Scales the sample weights of `songs` to a mean of 1, so that only their ratios matter. Equal weights are removed.
pub fn normalise_sample_weights(songs: &mut [Song], method: Method) -> Result<()> {
    let weights: Vec<f64> = songs.iter().map(|song| song.sample_weight.map_or(1.0, f64::from)).collect();
    if let Some(weight) = weights.iter().find(|weight| !(weight.is_finite() && **weight > 0.0)) {
        let problem = format!("the sample weight {weight} is out of range");
        return Err(Error::unusable_data(problem, "use finite weights of at least 0"));
    }
    let is_weighted = weights.iter().any(|&weight| weight != weights[0]);
    if is_weighted && !(method.is_linear() || matches!(method, Method::Bayes | Method::BayesMultinomial)) {
        let problem = format!("the {method} method does not support sample or class weights");
        return Err(Error::unusable_data(problem, format!("use {} knn, linear or bayes", Setting("method"))));
    }
    let mean_weight = weights.iter().sum::<f64>() / weights.len() as f64;
    for (song, weight) in songs.iter_mut().zip(weights) {
        song.sample_weight = is_weighted.then_some(((weight / mean_weight) as f32).max(f32::MIN_POSITIVE));
    }
    Ok(())
}
