//! Fits the style axes to the training songs. `models/rebuild-style-axes` runs this test and saves the result.

use std::collections::BTreeMap;
use std::fs;
use std::fs::File;
use std::io::{BufRead, BufReader};

use nalgebra::DMatrix;

use super::profile::{BUILTIN_STYLE_AXES, STYLE_AXIS_COUNT, StyleAxes};
use crate::features::extractor::FeatureExtractor;
use crate::features::style::{STYLE_FEATURE_COUNT, StyleFeatures};
use crate::genre::model::Model;
use crate::text::clean::clean_lyrics;

const MAX_SONGS_PER_ARTIST: usize = 20;
/// Added to each variance, so that no axis depends on the difference between two nearly collinear features.
const RIDGE_PENALTY: f32 = 0.05;

fn load_styles_by_artist() -> Vec<Vec<StyleFeatures>> {
    let file = File::open("../shared/data/corpus/train.jsonl.gz").unwrap();
    let mut artists: BTreeMap<String, Vec<StyleFeatures>> = BTreeMap::new();
    let (mut extractor, mut cleaned_text) = (FeatureExtractor::default(), String::new());
    for line in BufReader::new(flate2::read::GzDecoder::new(file)).lines() {
        let song: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
        let styles = artists.entry(song["artist"].to_string()).or_default();
        if styles.len() < MAX_SONGS_PER_ARTIST
            && clean_lyrics(song["lyrics"].as_str().unwrap(), &mut cleaned_text).is_ok()
            && extractor.extract_features(&cleaned_text, &Model::builtin().text_settings).is_ok()
        {
            styles.push(extractor.terms.style);
        }
    }
    artists.into_values().filter(|styles| !styles.is_empty()).collect()
}

fn compute_mean_and_deviation(styles: &[StyleFeatures], feature_index: usize) -> (f32, f32) {
    let values: Vec<f32> = styles.iter().map(|style| style.0[feature_index]).filter(|value| !value.is_nan()).collect();
    let values = nalgebra::DVector::from_vec(values);
    (values.mean(), values.variance().sqrt())
}

/// The sums of squares and products about the mean.
fn compute_scatter_matrix(scaler: &StyleAxes, styles: &[StyleFeatures]) -> DMatrix<f32> {
    let features = styles.iter().flat_map(|style| scaler.standardise_features(style));
    let mut songs = DMatrix::from_iterator(STYLE_FEATURE_COUNT, styles.len(), features);
    let mean = songs.column_mean();
    songs.column_iter_mut().for_each(|mut song| song -= &mean);
    &songs * songs.transpose()
}

fn fit_style_axes(artists: &[Vec<StyleFeatures>]) -> StyleAxes {
    let all_styles = artists.concat();
    let (means, deviations) =
        (0..STYLE_FEATURE_COUNT).map(|feature_index| compute_mean_and_deviation(&all_styles, feature_index)).unzip();
    let mut fitted = StyleAxes { means, deviations, axes: Vec::new() };
    let ridge = DMatrix::identity(STYLE_FEATURE_COUNT, STYLE_FEATURE_COUNT) * RIDGE_PENALTY;
    let total_covariance = compute_scatter_matrix(&fitted, &all_styles) / (all_styles.len() - 1) as f32 + &ridge;
    let within_covariance: DMatrix<f32> = artists.iter().map(|styles| compute_scatter_matrix(&fitted, styles)).sum();
    let within_covariance = within_covariance / (all_styles.len() - artists.len()) as f32 + ridge;

    let whitening = within_covariance.cholesky().unwrap().l().try_inverse().unwrap();
    let eigen = (&whitening * total_covariance * whitening.transpose()).symmetric_eigen();
    let mut order: Vec<usize> = (0..STYLE_FEATURE_COUNT).collect();
    order.sort_by(|&left, &right| eigen.eigenvalues[right].total_cmp(&eigen.eigenvalues[left]));
    for &axis in &order[..STYLE_AXIS_COUNT] {
        // The coefficient of this axis in the log-odds that two songs have the same artist, under a Gaussian model.
        let between_variance = (eigen.eigenvalues[axis] - 1.0).max(0.0);
        let weight = between_variance / (1.0 + 2.0 * between_variance);
        let axis = whitening.transpose() * eigen.eigenvectors.column(axis) * weight.sqrt();
        fitted.axes.push(axis.iter().map(|value| (value * 1e4).round() / 1e4).collect());
    }
    fitted
}

/// The sign of an axis is arbitrary, so axes are compared by the inner product that they define.
fn compute_metric_matrix(axes: &StyleAxes) -> DMatrix<f32> {
    let axes = DMatrix::from_vec(STYLE_FEATURE_COUNT, STYLE_AXIS_COUNT, axes.axes.concat());
    &axes * axes.transpose()
}

#[test]
#[ignore = "needs ../shared"]
fn builtin_style_axes_match_refitted_axes() {
    let fitted = fit_style_axes(&load_styles_by_artist());
    if let Some(path) = std::env::var_os("SAVE_STYLE_AXES") {
        return fs::write(path, serde_json::to_string(&fitted).unwrap() + "\n").unwrap();
    }
    let relative_error = (compute_metric_matrix(&fitted) - compute_metric_matrix(&BUILTIN_STYLE_AXES)).norm()
        / compute_metric_matrix(&fitted).norm();
    assert!(relative_error < 0.25, "relative error {relative_error} exceeds 0.25; run models/rebuild-style-axes");
}
