//! The margin of the predicted genre over the contrast classes, as a continuous function of the text.

use crate::features::bag_of_words::BagBuffers;
use crate::genre::methods::FittedEstimator;
use crate::genre::methods::bag_of_words::BagOfWordsKnn;
use crate::genre::methods::knn::NearestNeighbour;
use crate::genre::model::{Answer, Classifier, Model};

/// Computes one prediction's margin on perturbed versions of its song.
pub struct MarginScorer<'a> {
    model: &'a Model,
    predicted_label: usize,
    contrast_class: Option<usize>,
    /// The margin is the dot product of these with the scores: 1 for the predicted genre and, for each contrast class,
    /// minus its fraction of their total probability. This is the gradient of the prediction's log-odds.
    pub coefficients: Vec<f32>,
    numeric_features: Vec<f32>,
    classifier: Classifier<'a>,
    bag_extractor: BagBuffers,
}

impl<'a> MarginScorer<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut classifier = model.classifier();
        classifier.applies_input_filter = false;
        let (coefficients, numeric_features, bag_extractor) = Default::default();
        Self {
            model,
            predicted_label: 0,
            contrast_class: None,
            coefficients,
            numeric_features,
            classifier,
            bag_extractor,
        }
    }

    /// Sets the prediction to explain. With a `contrast_class`, the margin is over that genre only.
    pub fn set_target(&mut self, prediction: &Answer, contrast_class: Option<usize>, numeric_features: &[f32]) {
        (self.predicted_label, self.contrast_class) = (prediction.predicted_genre, contrast_class);
        numeric_features.clone_into(&mut self.numeric_features);
        // The other genres' probabilities can underflow to 0, so clamp them to avoid a division by zero.
        let contrast_weight = |(genre, probability): (usize, &f32)| {
            if self.is_contrast_class(genre) { probability.max(f32::MIN_POSITIVE) } else { 0.0 }
        };
        let weights: Vec<f32> = prediction.probabilities.iter().enumerate().map(contrast_weight).collect();
        let total: f32 = weights.iter().sum();
        self.coefficients = weights.iter().map(|weight| -weight / total).collect();
        self.coefficients[prediction.predicted_genre] = 1.0;
    }

    /// Returns the margin on the full song, reusing its `scores`.
    pub fn compute_song_margin(&mut self, cleaned_text: &str, scores: &[f32]) -> f64 {
        self.compute_distance_margin(cleaned_text, |neighbour| neighbour.distance)
            .unwrap_or_else(|| compute_score_margin(scores, self.predicted_label, &self.coefficients))
    }

    /// Returns the margin on `cleaned_text`, or 0 if the model abstains.
    pub fn compute_text_margin(&mut self, cleaned_text: &str) -> f64 {
        if let Some(distance_margin) = self.compute_distance_margin(cleaned_text, |neighbour| neighbour.distance) {
            return distance_margin;
        }
        let raw_result = self.classifier.predict_cleaned_text(cleaned_text, &self.numeric_features);
        raw_result.map_or(0.0, |raw_prediction| {
            compute_score_margin(&raw_prediction.scores, self.predicted_label, &self.coefficients)
        })
    }

    pub fn is_dominated_by_penalty(&mut self, cleaned_text: &str, margin: f64) -> bool {
        self.compute_distance_margin(cleaned_text, |neighbour| neighbour.penalty)
            .is_some_and(|distance_margin| distance_margin > 0.0 && distance_margin > margin / 2.0)
    }

    fn is_contrast_class(&self, genre: usize) -> bool {
        self.contrast_class.map_or(genre != self.predicted_label, |contrast_class| genre == contrast_class)
    }

    /// The scores of `classic` and `cosine` are discrete vote fractions, so their margin is the mean `get_distance` of
    /// the k nearest contrast-class songs minus that of the k nearest predicted-genre songs. Returns `None` for other
    /// methods.
    fn compute_distance_margin(
        &mut self,
        cleaned_text: &str,
        get_distance: fn(&NearestNeighbour) -> f64,
    ) -> Option<f64> {
        let FittedEstimator::Bags(BagOfWordsKnn { vocabulary, postings: index }) = &self.model.estimator else {
            return None;
        };
        let bag = vocabulary.vectorise_text(cleaned_text, &self.model.text_settings, &mut self.bag_extractor);
        let (mut dot_products, mut neighbours) = (Vec::new(), Vec::new());
        index.search_neighbours(&bag, 1, &mut dot_products, &mut neighbours);
        let mut mean_distance = |is_included: &dyn Fn(usize) -> bool| {
            index.search_genres(&bag, self.model.k, &dot_products, is_included, &mut neighbours);
            neighbours.iter().map(get_distance).sum::<f64>() / neighbours.len() as f64
        };
        let distance_margin = mean_distance(&|genre| self.is_contrast_class(genre))
            - mean_distance(&|genre| genre == self.predicted_label);
        Some(if bag.terms.is_empty() { 0.0 } else { distance_margin })
    }
}

/// Subtracts the predicted genre's score first, to avoid cancellation between large, nearly equal scores.
fn compute_score_margin(scores: &[f32], predicted_label: usize, coefficients: &[f32]) -> f64 {
    let predicted_score = f64::from(scores[predicted_label]);
    scores
        .iter()
        .zip(coefficients)
        .map(|(&score, &coefficient)| (f64::from(score) - predicted_score) * f64::from(coefficient))
        .sum()
}
