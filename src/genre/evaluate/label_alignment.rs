//! Maps a model's genres and a test set's genres to the coarser of their taxonomy levels, so that they can be compared.

use std::collections::BTreeMap;

use crate::dataset::LabelledDataset;
use crate::metadata::taxonomy::LabelKind;

#[derive(Clone)]
pub struct LabelAlignment {
    /// The model's genres that are not in `ancestor_mappings`, followed by those that occur only in the test set.
    pub names: Vec<String>,
    /// Maps each model genre that is scored as an ancestor to that ancestor.
    pub ancestor_mappings: BTreeMap<String, String>,
    /// For each test-set genre, its index in `names`.
    true_labels: Vec<usize>,
    /// For each model genre, the index in `names` that it is scored as.
    predicted_labels: Vec<usize>,
    /// For each of `names`, whether any model genre maps to it.
    is_predictable: Vec<bool>,
}

impl LabelAlignment {
    pub fn new(model_genres: Vec<String>, test_data: &LabelledDataset) -> Self {
        let are_genres = test_data.label_kind == LabelKind::Genre;
        let find_nearest = |name: &str, genres: &[String]| match are_genres {
            true => test_data.genre_tree.find_nearest_ancestor(name, genres),
            false => genres.iter().position(|genre| {
                test_data.genre_tree.get_canonical_key(genre) == test_data.genre_tree.get_canonical_key(name)
            }),
        };
        let mut names = model_genres.clone();
        // The prediction Rock is correct for the label Classic Rock.
        let mut true_labels = Vec::new();
        for genre in &test_data.genres {
            true_labels.push(find_nearest(genre, &model_genres).unwrap_or_else(|| {
                names.push(genre.clone());
                names.len() - 1
            }));
        }
        // The prediction Doom Metal is correct for the label Metal, unless the test set has both labels.
        let is_exact_match = |&genre: &usize| {
            test_data.genre_tree.get_canonical_key(&test_data.genres[genre])
                == test_data.genre_tree.get_canonical_key(&names[true_labels[genre]])
        };
        let (exact_names, exact_indices): (Vec<String>, Vec<usize>) = (0..true_labels.len())
            .filter(is_exact_match)
            .map(|genre| (test_data.genres[genre].clone(), true_labels[genre]))
            .unzip();
        let map_to_ancestor = |genre: usize| match true_labels.contains(&genre) {
            true => genre,
            false => find_nearest(&names[genre], &exact_names).map_or(genre, |ancestor| exact_indices[ancestor]),
        };
        let predicted_labels: Vec<usize> = (0..model_genres.len()).map(map_to_ancestor).collect();
        let merged_genres: Vec<usize> =
            (0..model_genres.len()).filter(|&genre| predicted_labels[genre] != genre).collect();
        let ancestor_mappings =
            merged_genres.iter().map(|&genre| (names[genre].clone(), names[predicted_labels[genre]].clone())).collect();

        // A merged genre is never a true or a predicted label, so it is removed from the label set.
        merged_genres.iter().rev().for_each(|&genre| drop(names.remove(genre)));
        let [true_labels, predicted_labels] = [true_labels, predicted_labels].map(|labels| -> Vec<usize> {
            labels.into_iter().map(|label| label - merged_genres.partition_point(|&genre| genre < label)).collect()
        });
        let is_predictable = (0..names.len()).map(|label| predicted_labels.contains(&label)).collect();
        Self { names, ancestor_mappings, true_labels, predicted_labels, is_predictable }
    }

    /// The identity mapping, for models trained on the genres of `dataset`.
    pub fn from_identity(dataset: &LabelledDataset) -> Self {
        let indices: Vec<usize> = (0..dataset.genres.len()).collect();
        Self {
            names: dataset.genres.clone(),
            ancestor_mappings: BTreeMap::new(),
            is_predictable: vec![true; indices.len()],
            true_labels: indices.clone(),
            predicted_labels: indices,
        }
    }

    /// Returns the distinct correct labels for a song with `genres`, with those that the model can predict first.
    pub fn map_true_labels(&self, genres: &[usize]) -> Vec<usize> {
        let mut true_labels = map_to_distinct_labels(genres, &self.true_labels);
        true_labels.sort_by_key(|&true_label| !self.can_predict(true_label));
        true_labels
    }

    pub fn can_predict(&self, label: usize) -> bool {
        self.is_predictable[label]
    }

    /// Returns the distinct labels that the model's `genres` are scored as, in the same order.
    pub fn map_predicted_labels(&self, genres: &[usize]) -> Vec<usize> {
        map_to_distinct_labels(genres, &self.predicted_labels)
    }

    /// Returns the probability of each of `names`, summing the probabilities of merged genres.
    pub fn map_probabilities(&self, probabilities: &[f32]) -> Vec<f32> {
        let mut sums = vec![0.0; self.names.len()];
        self.predicted_labels.iter().zip(probabilities).for_each(|(&label, probability)| sums[label] += probability);
        sums
    }
}

fn map_to_distinct_labels(genres: &[usize], labels_by_genre: &[usize]) -> Vec<usize> {
    let mut labels = Vec::new();
    for label in genres.iter().map(|&genre| labels_by_genre[genre]) {
        if !labels.contains(&label) {
            labels.push(label);
        }
    }
    labels
}
