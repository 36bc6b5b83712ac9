//! The mutable training state, and the checkpoint file from which training resumes.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::progress::Progress;
use crate::base::store;
use crate::base::store::StoredModel;

#[derive(Serialize, Deserialize)]
pub struct TrainingState {
    /// A hash of the songs, the initial word vectors and the settings.
    pub fingerprint: u64,
    pub vocabulary: store::StringArray,
    /// The number of batches trained so far. With the seed, it determines all later random choices.
    #[serde(rename = "steps")]
    pub step_count: usize,
    pub embeddings: TrainableWeights,
    /// For each word, the step at which its `mean_squares` were last updated.
    #[serde(with = "as_array", rename = "updated")]
    pub last_update_steps: Vec<u32>,
    pub layers: TrainableWeights,
    /// An exponential moving average of the layer weights, which generalises better than the latest weights.
    #[serde(with = "as_array", rename = "average")]
    pub averaged_layers: Vec<f32>,
    #[serde(rename = "best")]
    pub best_epoch: Option<BestEpoch>,
}

/// Weights, with RMSprop's running mean of their squared gradients.
#[derive(Serialize, Deserialize)]
pub struct TrainableWeights {
    #[serde(with = "as_array")]
    pub weights: Vec<f32>,
    #[serde(with = "as_array", rename = "squares")]
    pub mean_squares: Vec<f32>,
}

/// The network after the epoch with the lowest held-out loss.
#[derive(Serialize, Deserialize)]
pub struct BestEpoch {
    pub epoch: usize,
    pub loss: f32,
    pub embeddings: store::StoredArray<f32>,
    pub layers: store::StoredArray<f32>,
}

impl TrainableWeights {
    fn new(weights: Vec<f32>) -> Self {
        Self { mean_squares: vec![0.0; weights.len()], weights }
    }
}

impl TrainingState {
    pub fn new(fingerprint: u64, vocabulary: &[&str], embeddings: Vec<f32>, layers: Vec<f32>) -> Self {
        Self {
            fingerprint,
            vocabulary: vocabulary.iter().collect(),
            step_count: 0,
            embeddings: TrainableWeights::new(embeddings),
            last_update_steps: vec![0; vocabulary.len() + 1],
            averaged_layers: layers.clone(),
            layers: TrainableWeights::new(layers),
            best_epoch: None,
        }
    }

    /// Loads the checkpoint at `path`. Returns `None` if it is missing, unreadable or has a different `fingerprint`.
    pub fn load_checkpoint(path: &Path, fingerprint: u64, progress: &dyn Progress) -> Option<Self> {
        let reason = match path.exists().then(|| store::load_model::<Self>(path))? {
            Ok(state) if state.fingerprint == fingerprint => return Some(state),
            Ok(_) => "is for other songs or settings",
            Err(_) => "cannot be read",
        };
        progress.note(&format!("the checkpoint {} {reason}; restarting training", path.display()));
        None
    }
}

impl StoredModel for TrainingState {
    const KIND: &'static str = "training checkpoint";
    const CREATE_COMMAND: &'static str = "lyricknn train";

    fn has_valid_shape(&self) -> bool {
        let (embedding_length, layer_length) =
            (self.last_update_steps.len() * super::matrix::HIDDEN_SIZE, self.averaged_layers.len());
        let has_length = |trainable: &TrainableWeights, length| {
            trainable.weights.len() == length && trainable.mean_squares.len() == length
        };
        self.last_update_steps.len() == self.vocabulary.len() + 1
            && has_length(&self.embeddings, embedding_length)
            && has_length(&self.layers, layer_length)
            && self
                .best_epoch
                .iter()
                .all(|best| best.embeddings.len() == embedding_length && best.layers.len() == layer_length)
    }
}

/// Serialises a `Vec` as a `StoredArray`, and deserialises it as an owned, mutable copy.
mod as_array {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::base::store::StoredArray;

    pub fn serialize<T: Pod, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        StoredArray::from(values.to_vec()).serialize(serializer)
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        StoredArray::deserialize(deserializer).map(|array| array.to_vec())
    }
}
