//! The training loop: epochs, early stopping and checkpoints.

use std::hash::BuildHasher;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use foldhash::HashMap;
use rayon::prelude::*;

use super::checkpoint::{BestEpoch, TrainingState};
use super::estimator::UNKNOWN_WORD_ROW;
use super::network::{HanNetwork, NetworkWeights, PassBuffers};
use super::optimiser::{BATCH_SIZE, RmsPropOptimiser, TrainingExample};
use super::sequences::SegmentedSong;
use super::{HanEstimator, Variant, embeddings};
use crate::Result;
use crate::base::progress::Progress;
use crate::base::store;
use crate::ml::dense::{argmax, softmax};
use crate::text::vectors::{WordVectors, word2vec};

/// Training stops after this many epochs without a lower validation loss.
const MAX_EPOCHS_WITHOUT_IMPROVEMENT: usize = 3;
/// On a small dataset, an epoch repeats the songs until it has this many steps.
const MIN_STEPS_PER_EPOCH: usize = 10;
/// A song's sample weight is proportional to its genre's song count to the power of minus this exponent.
const CLASS_WEIGHT_EXPONENT: f32 = 0.25;
/// The interval between checkpoints. One is also written after the first epoch.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);

pub struct HanTrainingSettings<'a> {
    pub variant: Variant,
    pub seed: u64,
    pub max_epochs: usize,
    /// The initial word vectors. If `None`, they are trained on the songs with word2vec.
    pub vectors: Option<&'a WordVectors>,
    /// The checkpoint file, deleted when training ends. If set, each epoch's validation metrics are also logged.
    pub checkpoint_path: Option<&'a Path>,
}

#[derive(Hash)]
pub struct HanTrainingData<'a> {
    pub words: &'a [String],
    pub genre_count: usize,
    /// Word ids and a label for each song. Neither list may be empty.
    pub training_songs: Vec<(&'a [u32], u32)>,
    pub validation_songs: Vec<(&'a [u32], u32)>,
}

/// Returns the trained network and its logits for each validation song.
pub fn train_network(
    data: &HanTrainingData,
    settings: &HanTrainingSettings,
    progress: &dyn Progress,
) -> Result<(HanEstimator, Vec<Vec<f32>>)> {
    let network = HanNetwork::new(settings.variant, data.genre_count);
    let steps_per_epoch = data.training_songs.len().div_ceil(BATCH_SIZE).max(MIN_STEPS_PER_EPOCH);
    let fingerprint = compute_fingerprint(data, settings);
    settings.checkpoint_path.map_or(Ok(()), store::validate_model_output_path::<TrainingState>)?;
    let resumed = settings.checkpoint_path.and_then(|path| TrainingState::load_checkpoint(path, fingerprint, progress));
    let mut state = resumed.unwrap_or_else(|| create_initial_state(fingerprint, data, settings, &network, progress));
    if state.step_count > 0 {
        progress.note(&format!("resuming from a checkpoint, in epoch {}", state.step_count / steps_per_epoch + 1));
    }
    let (training_examples, validation_examples) = build_examples(data, settings.variant, &state);
    let save_checkpoint =
        |state: &TrainingState| settings.checkpoint_path.map_or(Ok(()), |path| store::save_model(state, path));
    let is_finished = |state: &TrainingState| {
        let completed_epochs = state.step_count / steps_per_epoch;
        state.best_epoch.as_ref().is_some_and(|best| {
            completed_epochs >= settings.max_epochs.min(best.epoch + MAX_EPOCHS_WITHOUT_IMPROVEMENT)
        })
    };

    let (mut optimiser, mut last_save_time) = (RmsPropOptimiser::new(&network), Instant::now());
    while !is_finished(&state) {
        let (epoch, completed_steps) = (state.step_count / steps_per_epoch + 1, state.step_count % steps_per_epoch);
        progress.start(&format!("Training the network, epoch {epoch}"), steps_per_epoch as u64);
        progress.advance(completed_steps as u64);
        for (batch, seed) in
            build_batches(&training_examples, steps_per_epoch, settings.seed, epoch).iter().skip(completed_steps)
        {
            if last_save_time.elapsed() > CHECKPOINT_INTERVAL {
                save_checkpoint(&state)?;
                last_save_time = Instant::now();
            }
            optimiser.train_batch(&mut state, batch, *seed);
            progress.advance(1);
        }
        let averaged = NetworkWeights { embeddings: &state.embeddings.weights, layers: &state.averaged_layers };
        let validation =
            ValidationResult::new(&predict_logits(&network, averaged, &validation_examples), &validation_examples);
        if state.best_epoch.as_ref().is_none_or(|best| validation.loss < best.loss) {
            let (embeddings, layers) = (state.embeddings.weights.clone().into(), state.averaged_layers.clone().into());
            state.best_epoch = Some(BestEpoch { epoch, loss: validation.loss, embeddings, layers });
        }
        if epoch == 1 && !is_finished(&state) {
            save_checkpoint(&state)?;
        }
        if settings.checkpoint_path.is_some() {
            progress.note(&format!(
                "epoch {epoch}: held-out loss {:.3}, accuracy {:.3}",
                validation.loss, validation.accuracy
            ));
        }
    }
    if let Some(path) = settings.checkpoint_path {
        // A short run writes no checkpoint, and a leftover file is harmless, so errors are ignored.
        let _ = std::fs::remove_file(path);
    }
    let BestEpoch { embeddings, layers, .. } = state.best_epoch.expect("training must complete at least one epoch");
    let scores =
        predict_logits(&network, NetworkWeights { embeddings: &embeddings, layers: &layers }, &validation_examples);
    Ok((HanEstimator::new(settings.variant, data.genre_count, state.vocabulary, embeddings, layers), scores))
}

/// Hashes the data and settings, except `max_epochs`, which may change when a run is resumed.
fn compute_fingerprint(data: &HanTrainingData, settings: &HanTrainingSettings) -> u64 {
    let hasher = foldhash::quality::FixedState::default();
    let vectors = settings.vectors.map(|vectors| {
        let hash_row = |(index, word)| hasher.hash_one((word, bytemuck::cast_slice::<f32, u8>(vectors.get_row(index))));
        vectors.words().iter().enumerate().map(hash_row).collect::<Vec<u64>>()
    });
    hasher.hash_one((env!("CARGO_PKG_VERSION"), data, settings.variant, settings.seed, vectors))
}

fn create_initial_state(
    fingerprint: u64,
    data: &HanTrainingData,
    settings: &HanTrainingSettings,
    network: &HanNetwork,
    progress: &dyn Progress,
) -> TrainingState {
    let songs: Vec<&[u32]> = data.training_songs.iter().map(|&(ids, _)| ids).collect();
    let train_vectors = || {
        let settings = word2vec::Word2VecSettings {
            mode: word2vec::Word2VecMode::SkipGram,
            seed: settings.seed,
            ..Default::default()
        };
        // If word2vec fails because there are too few words, the embeddings are initialised randomly.
        word2vec::train_word2vec(data.words, &songs, &settings, progress).ok()
    };
    let trained_vectors = settings.vectors.is_none().then(train_vectors).flatten();
    let vectors = settings.vectors.or(trained_vectors.as_ref());
    let mut rng = Rng::with_seed(settings.seed);
    let vocabulary = embeddings::build_vocabulary(data.words, &songs, vectors);
    let embeddings = embeddings::initialise_embeddings(&vocabulary, vectors, &mut rng);
    TrainingState::new(fingerprint, &vocabulary, embeddings, network.initialise_weights(&mut rng))
}

/// Returns the training and validation examples. Songs of small genres get higher weights to offset class imbalance.
fn build_examples(
    data: &HanTrainingData,
    variant: Variant,
    state: &TrainingState,
) -> (Vec<TrainingExample>, Vec<TrainingExample>) {
    let row_by_word: HashMap<&str, u32> = state.vocabulary.iter().zip(UNKNOWN_WORD_ROW + 1..).collect();
    let rows: Vec<u32> =
        data.words.iter().map(|word| row_by_word.get(word.as_str()).copied().unwrap_or(UNKNOWN_WORD_ROW)).collect();
    let mut class_sizes = vec![0.0_f32; data.genre_count];
    data.training_songs.iter().for_each(|&(_, label)| class_sizes[label as usize] += 1.0);
    let compute_class_weight = |size: f32| libm::powf(size.max(1.0), -CLASS_WEIGHT_EXPONENT);
    let scale = data.training_songs.len() as f32
        / class_sizes.iter().map(|&size| size * compute_class_weight(size)).sum::<f32>();
    let build_example = |&(ids, label): &(&[u32], u32)| TrainingExample {
        song: SegmentedSong::new(variant, ids, &|id| rows[id as usize]),
        label: label as usize,
        weight: scale * compute_class_weight(class_sizes[label as usize]),
    };
    (data.training_songs.iter().map(build_example).collect(), data.validation_songs.iter().map(build_example).collect())
}

/// Returns the shuffled batches of `epoch`, each with its dropout seed.
fn build_batches(
    examples: &[TrainingExample],
    batch_count: usize,
    seed: u64,
    epoch: usize,
) -> Vec<(Vec<&TrainingExample>, u64)> {
    let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ epoch as u64);
    let mut order: Vec<&TrainingExample> = examples.iter().collect();
    let mut batches = Vec::new();
    while batches.len() < batch_count {
        rng.shuffle(&mut order);
        batches.extend(order.chunks(BATCH_SIZE).map(|batch| (batch.to_vec(), rng.u64(..))));
    }
    batches.truncate(batch_count);
    batches
}

fn predict_logits(network: &HanNetwork, weights: NetworkWeights, examples: &[TrainingExample]) -> Vec<Vec<f32>> {
    let predict_chunk = |buffers: &mut PassBuffers, examples: &[TrainingExample]| {
        let songs: Vec<&SegmentedSong> = examples.iter().map(|example| &example.song).collect();
        network.forward(weights, &songs, None, buffers);
        Vec::from_fn(songs.len(), |row| buffers.scores.get_row(row)[..network.get_genre_count()].to_vec())
    };
    examples.par_chunks(10).map_init(PassBuffers::default, predict_chunk).flatten_iter().collect()
}

/// The network's metrics on the validation set.
struct ValidationResult {
    /// The cross-entropy at the best temperature, since calibration later corrects overconfidence.
    loss: f32,
    accuracy: f32,
}

impl ValidationResult {
    fn new(scores: &[Vec<f32>], validation_examples: &[TrainingExample]) -> Self {
        let iter_songs = || scores.iter().zip(validation_examples);
        let compute_mean_loss = |scale: f32| {
            let compute_song_loss = |(scores, example): (&Vec<f32>, &TrainingExample)| {
                let mut probabilities: Vec<f32> = scores.iter().map(|score| score * scale).collect();
                softmax(&mut probabilities);
                -libm::logf(probabilities[example.label] + 1e-12)
            };
            iter_songs().map(compute_song_loss).sum::<f32>() / validation_examples.len() as f32
        };
        let loss = (1..=24_u8).map(|step| compute_mean_loss(f32::from(step) / 16.0)).fold(f32::INFINITY, f32::min);
        let correct_count = iter_songs().filter(|(scores, example)| argmax(scores) == example.label).count();
        Self { loss, accuracy: correct_count as f32 / validation_examples.len() as f32 }
    }
}
