//! Compares a model trained on a music library with the built-in model, on the library's own genres.

use foldhash::HashSet;

use super::model::Model;
use crate::dataset::LabelledDataset;
use crate::ml::folds::sample_evenly;

const MAX_SAMPLE_SIZE: usize = 2000;
/// The one-sided 95% quantile of the normal distribution.
const SIGNIFICANCE_Z_SCORE: f64 = 1.645;

/// The accuracy of an existing model on a training set.
pub struct BaselineAccuracy {
    pub accuracy: f64,
    /// The number of independent observations: songs by one artist are correlated.
    artist_count: usize,
}

impl BaselineAccuracy {
    /// Maps each genre of `model` to its nearest ancestor among the labels, or else to the most frequent label in its
    /// family. An abstention is incorrect. Returns `None` if `dataset` has no usable song.
    pub fn measure(model: &Model, dataset: &LabelledDataset) -> Option<Self> {
        let (tree, rows) = (&dataset.genre_tree, dataset.filter_usable_rows(&dataset.list_rows()));
        let song_counts = dataset.count_songs_by_genre(&rows);
        let find_label = |genre: &str| {
            let has_same_family = |&label: &usize| tree.get_family(&dataset.genres[label]) == tree.get_family(genre);
            tree.find_nearest_ancestor(genre, &dataset.genres)
                .or_else(|| (0..dataset.genres.len()).filter(has_same_family).max_by_key(|&label| song_counts[label]))
        };
        let labels: Vec<Option<usize>> = model.genres().map(find_label).collect();
        let mut classifier = model.classifier();
        let is_correct = |row: usize| {
            let prediction = classifier.predict_song(dataset.get_song(row));
            let label = prediction
                .ok()
                .and_then(|prediction| labels[model.make_prediction(prediction, model.k).predicted_genre]);
            label.is_some_and(|label| dataset.has_genre(row, label))
        };
        let results: Vec<bool> =
            sample_evenly(rows.len(), MAX_SAMPLE_SIZE).map(|index| rows[index]).map(is_correct).collect();
        (!results.is_empty()).then(|| Self {
            accuracy: results.iter().filter(|&&is_correct| is_correct).count() as f64 / results.len() as f64,
            artist_count: rows.iter().map(|&row| dataset.groups[row]).collect::<HashSet<_>>().len(),
        })
    }

    /// Whether `accuracy` exceeds the baseline by more than sampling noise.
    pub fn is_exceeded_by(&self, accuracy: f64) -> bool {
        let mean_accuracy = accuracy.midpoint(self.accuracy);
        let standard_error = (mean_accuracy * (1.0 - mean_accuracy) / self.artist_count as f64).sqrt();
        accuracy - self.accuracy > SIGNIFICANCE_Z_SCORE * standard_error
    }
}
