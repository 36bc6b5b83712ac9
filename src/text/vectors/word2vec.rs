//! word2vec with negative sampling (Mikolov et al., 2013).
//!
//! Threads share both matrices and lock one row at a time. In skip-gram, the words of a window share their negative
//! samples, so each output row is loaded once per window. In CBOW, an input row is cached when its word enters the
//! window, and its accumulated gradient is applied when the word leaves.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;

use super::WordVectors;
use super::sampling::{NegativeSampler, Subsampler};
use super::shared_matrix::{MatrixBuffer, SharedMatrix};
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::ml::aligned::{AlignedVector, add_scaled, dot};
use crate::ml::dense::{LANES, simd};
use crate::text::lexicon::FIRST_WORD_ID;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum Word2VecMode {
    /// Predict the centre word from the mean of its context
    Cbow,
    /// Predict the centre word from each context word
    #[strum(to_string = "skip-gram", serialize = "skipgram")]
    SkipGram,
}

#[derive(Clone)]
pub struct Word2VecSettings {
    pub mode: Word2VecMode,
    pub dimension: usize,
    /// Maximum number of context words on each side.
    pub window: usize,
    pub negative_count: usize,
    /// Subsampling threshold on the relative word frequency; 0 disables subsampling.
    pub sample: f64,
    pub min_count: u64,
    pub epoch_count: usize,
    /// The initial learning rate, which decays linearly to almost 0.
    pub learning_rate: f32,
    pub seed: u64,
    /// With 1 thread, the result is bit-identical on every processor.
    pub thread_count: usize,
}

impl Default for Word2VecSettings {
    fn default() -> Self {
        Self {
            mode: Word2VecMode::Cbow,
            dimension: 100,
            window: 5,
            negative_count: 5,
            sample: 1e-3,
            min_count: 5,
            epoch_count: 5,
            learning_rate: 0.025,
            seed: 0,
            thread_count: 1,
        }
    }
}

/// Returns the ids and counts of at most `max_word_count` words that occur at least `min_count` times, most frequent
/// first.
pub fn find_most_frequent_words(
    words: &[String],
    songs: &[&[u32]],
    min_count: u64,
    max_word_count: usize,
) -> Vec<(u32, u64)> {
    let mut counts = vec![0; words.len()];
    songs.iter().copied().flatten().for_each(|&id| counts[id as usize] += 1);
    let mut frequent_words: Vec<(u32, u64)> =
        (0..).zip(counts).filter(|&(id, count)| id >= FIRST_WORD_ID && count >= min_count.max(1)).collect();
    frequent_words.sort_unstable_by_key(|&(id, count)| (Reverse(count), &words[id as usize]));
    frequent_words.truncate(max_word_count);
    frequent_words
}

/// Trains vectors for the words of `songs`, ordered by descending frequency. Context windows cross line boundaries but
/// not song boundaries.
pub fn train_word2vec(
    words: &[String],
    songs: &[&[u32]],
    settings: &Word2VecSettings,
    progress: &dyn Progress,
) -> Result<WordVectors> {
    let (ids, counts): (Vec<u32>, Vec<u64>) =
        find_most_frequent_words(words, songs, settings.min_count, usize::MAX).into_iter().unzip();
    if ids.len() < 2 {
        let problem = format!(
            "cannot train word vectors: fewer than two words occur at least {} times in {} songs",
            settings.min_count,
            songs.len()
        );
        return Err(Error::unusable_data(problem, format!("add songs, or lower {}", Setting("min_count"))));
    }
    let mut row_indices = vec![None; words.len()];
    ids.iter().zip(0..).for_each(|(&id, row)| row_indices[id as usize] = Some(row));

    let mut rng = Rng::with_seed(settings.seed);
    let dimension = settings.dimension;
    let width = dimension.next_multiple_of(LANES);
    let (mut inputs, mut outputs) = (MatrixBuffer::zeros(ids.len() * width)?, MatrixBuffer::zeros(ids.len() * width)?);
    let (inputs, outputs) = (inputs.as_mut_slice(), outputs.as_mut_slice());
    for row in inputs.chunks_mut(width) {
        row[..dimension].fill_with(|| (rng.f32() * 2.0 - 1.0) / dimension as f32);
    }
    Word2VecTrainer::new(settings, row_indices, &counts, [inputs, outputs]).run_epochs(songs, &mut rng, progress);

    let rows: Vec<f32> = inputs.chunks(width).flat_map(|row| &row[..dimension]).copied().collect();
    if !rows.iter().all(|value| value.abs() < 1e6) {
        return Err(Error::unusable_data(
            format!("training diverged at learning rate {}", settings.learning_rate),
            format!("lower {}", Setting("rate")),
        ));
    }
    Ok(WordVectors::new(ids.iter().map(|&id| &words[id as usize]).collect(), dimension, rows))
}

/// Longer songs are split into chunks of this many tokens, for load balancing.
const MAX_CHUNK_LENGTH: usize = 10_000;
const CHUNKS_PER_JOB: usize = 8;
/// Number of consecutive CBOW centre words that share negative samples. Loading the rows of negative samples dominates
/// the run time.
const CBOW_BATCH_SIZE: usize = 4;
const MIN_LEARNING_RATE_RATIO: f32 = 0.004;
const SIGMOID_TABLE_SIZE: usize = 1024;

/// A sigmoid lookup table over [-6, 6], which saturates to 0 and 1.
struct SigmoidTable([f32; SIGMOID_TABLE_SIZE]);

impl SigmoidTable {
    const CENTRE_INDEX: f32 = (SIGMOID_TABLE_SIZE - 1) as f32 / 2.0;
    const STEPS_PER_UNIT: f32 = Self::CENTRE_INDEX / 6.0;

    fn new() -> Self {
        let mut table = std::array::from_fn(|step| {
            1.0 / (1.0 + libm::expf((Self::CENTRE_INDEX - step as f32) / Self::STEPS_PER_UNIT))
        });
        (table[0], table[SIGMOID_TABLE_SIZE - 1]) = (0.0, 1.0);
        Self(table)
    }

    #[inline(always)]
    fn evaluate(&self, x: f32) -> f32 {
        let step = (x * Self::STEPS_PER_UNIT + Self::CENTRE_INDEX).clamp(0.0, 2.0 * Self::CENTRE_INDEX);
        // Adding 2^23 puts the rounded value in the low mantissa bits, which is faster than a cast.
        self.0[(step + (1 << 23) as f32).to_bits() as usize % SIGMOID_TABLE_SIZE]
    }
}

struct Word2VecTrainer<'a> {
    settings: &'a Word2VecSettings,
    /// The dimension, rounded up to a multiple of `LANES`.
    width: usize,
    /// The matrix row of each word id.
    row_indices: Vec<Option<u32>>,
    subsampler: Subsampler,
    negative_sampler: NegativeSampler,
    sigmoid: SigmoidTable,
    inputs: SharedMatrix<'a>,
    outputs: SharedMatrix<'a>,
}

/// The row indices of the words in a chunk that remain after subsampling.
#[derive(Default)]
struct SampledChunk {
    words: Vec<u32>,
    /// Sampled in advance so that their rows can be prefetched.
    negatives: Vec<u32>,
}

/// `size` consecutive positions from `start`, excluding `centre`.
#[derive(Clone, Copy, Default)]
struct ContextWindow {
    start: usize,
    centre: usize,
    size: usize,
}

impl ContextWindow {
    /// Samples a radius in `1..=window`, which gives nearer words more weight.
    #[inline(always)]
    fn sample_window(length: usize, centre: usize, window: usize, rng: &mut Rng) -> Self {
        let radius = rng.u32(1..=window as u32) as usize;
        let start = centre.saturating_sub(radius);
        Self { start, centre, size: length.min(centre + 1 + radius) - start - 1 }
    }

    #[inline(always)]
    fn get_position(&self, index: usize) -> usize {
        self.start + index + usize::from(self.start + index >= self.centre)
    }
}

/// Per-thread buffers.
struct WorkerState {
    rng: Rng,
    /// The vectors that predict the centre word: the context means of a batch in CBOW, or one per context word in
    /// skip-gram.
    predictors: AlignedVector,
    gradients: AlignedVector,
    errors: Vec<f32>,
    /// CBOW ring buffers of the input rows in the window and of their accumulated gradients.
    cached_inputs: AlignedVector,
    cached_input_gradients: AlignedVector,
}

impl<'a> Word2VecTrainer<'a> {
    /// `counts` contains the corpus frequency of each row's word.
    fn new(
        settings: &'a Word2VecSettings,
        row_indices: Vec<Option<u32>>,
        counts: &[u64],
        [inputs, outputs]: [&'a mut [f32]; 2],
    ) -> Self {
        let width = inputs.len() / counts.len();
        Self {
            settings,
            width,
            row_indices,
            subsampler: Subsampler::new(counts, settings.sample),
            negative_sampler: NegativeSampler::new(counts),
            sigmoid: SigmoidTable::new(),
            inputs: SharedMatrix::new(inputs, width),
            outputs: SharedMatrix::new(outputs, width),
        }
    }

    fn run_epochs(self, songs: &[&[u32]], rng: &mut Rng, progress: &dyn Progress) {
        let settings = self.settings;
        let mut chunks: Vec<&[u32]> = songs.iter().flat_map(|song| song.chunks(MAX_CHUNK_LENGTH)).collect();
        let total_token_count = chunks.iter().map(|chunk| chunk.len()).sum::<usize>() * settings.epoch_count;
        progress.start("Training word vectors", total_token_count as u64);
        let processed_token_count = AtomicUsize::new(0);
        for _ in 0..settings.epoch_count {
            // Files are often sorted by artist; without shuffling, the last artists would always get the lowest
            // learning rate.
            rng.shuffle(&mut chunks);
            let next_job_index = AtomicUsize::new(0);
            let run_worker = |rng: Rng| {
                let max_predictor_count = CBOW_BATCH_SIZE.max(2 * settings.window);
                let [predictors, gradients] = [(); 2].map(|()| AlignedVector::zeros(max_predictor_count * self.width));
                let [cached_inputs, cached_input_gradients] =
                    [(); 2].map(|()| AlignedVector::zeros(self.get_ring_capacity() * self.width));
                let mut worker = WorkerState {
                    rng,
                    predictors,
                    gradients,
                    errors: vec![0.0; max_predictor_count],
                    cached_inputs,
                    cached_input_gradients,
                };
                let mut sampled = SampledChunk::default();
                while let Some(job) = chunks.chunks(CHUNKS_PER_JOB).nth(next_job_index.fetch_add(1, Ordering::Relaxed))
                {
                    for chunk in job {
                        let progress_ratio = processed_token_count.fetch_add(chunk.len(), Ordering::Relaxed) as f32
                            / total_token_count as f32;
                        let learning_rate =
                            settings.learning_rate * (1.0 - progress_ratio).max(MIN_LEARNING_RATE_RATIO);
                        self.sample_chunk(chunk, &mut worker.rng, &mut sampled);
                        match settings.mode {
                            Word2VecMode::Cbow => train_cbow(&self, &mut worker, &sampled, learning_rate),
                            Word2VecMode::SkipGram => train_skip_gram(&self, &mut worker, &sampled, learning_rate),
                        }
                    }
                    progress.advance(job.iter().map(|chunk| chunk.len() as u64).sum());
                }
            };
            rayon::in_place_scope(|scope| {
                for _ in 1..settings.thread_count {
                    let rng = rng.fork();
                    scope.spawn(move |_| run_worker(rng));
                }
                run_worker(rng.fork());
            });
        }
    }

    /// Number of rows in a ring buffer, which must hold all windows of a batch.
    fn get_ring_capacity(&self) -> usize {
        (2 * self.settings.window + CBOW_BATCH_SIZE).next_power_of_two()
    }

    /// Number of consecutive centre words that share negative samples.
    #[inline(always)]
    fn get_batch_size(&self) -> usize {
        if self.settings.mode == Word2VecMode::Cbow { CBOW_BATCH_SIZE } else { 1 }
    }

    fn sample_chunk(&self, chunk: &[u32], rng: &mut Rng, sampled: &mut SampledChunk) {
        sampled.words.clear();
        let known_rows = chunk.iter().filter_map(|&id| self.row_indices[id as usize]);
        sampled.words.extend(known_rows.filter(|&word| self.subsampler.should_keep(word, rng)));
        sampled.negatives.clear();
        sampled
            .negatives
            .resize_with(sampled.words.len().div_ceil(self.get_batch_size()) * self.settings.negative_count, || {
                self.negative_sampler.sample_word(rng)
            });
    }

    #[inline(always)]
    fn get_negatives<'t>(&self, sampled: &'t SampledChunk, position: usize) -> &'t [u32] {
        &sampled.negatives[position / self.get_batch_size() * self.settings.negative_count..]
            [..self.settings.negative_count]
    }

    /// Prefetches the rows needed by the centre words in `batch`.
    #[inline(always)]
    fn prefetch_rows(&self, sampled: &SampledChunk, batch: Range<usize>) {
        let Some(last_index) = sampled.words.len().checked_sub(1).filter(|&last_index| batch.start <= last_index)
        else {
            return;
        };
        self.get_negatives(sampled, batch.start).iter().for_each(|&word| self.outputs.prefetch_row(word));
        for position in batch {
            self.inputs.prefetch_row(sampled.words[last_index.min(position + self.settings.window)]);
            self.outputs.prefetch_row(sampled.words[last_index.min(position)]);
        }
    }

    /// Updates the output row of `word` and accumulates the gradient of each of `predictors`. Those for which `get_label`
    /// returns `None` are skipped.
    #[inline(always)]
    fn update_output_row(
        &self,
        worker: &mut WorkerState,
        predictors: Range<usize>,
        word: u32,
        get_label: impl Fn(usize) -> Option<f32>,
        learning_rate: f32,
    ) {
        let (width, element_range) = (self.width, predictors.start * self.width..predictors.end * self.width);
        let (vectors, gradients) = (&worker.predictors[element_range.clone()], &mut worker.gradients[element_range]);
        let errors = &mut worker.errors[..predictors.len()];
        let output = &mut **self.outputs.lock_row(word);
        for (index, error) in errors.iter_mut().enumerate() {
            *error = dot(&vectors[index * width..][..width], output);
        }
        for (index, error) in errors.iter_mut().enumerate() {
            *error = get_label(index).map_or(0.0, |label| (label - self.sigmoid.evaluate(*error)) * learning_rate);
        }
        for (block, output) in output.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let (before, mut after) = (*output, *output);
            for (index, &error) in errors.iter().enumerate() {
                let offset = index * width + block * LANES;
                add_scaled(&mut gradients[offset..][..LANES], error, &before);
                add_scaled(&mut after, error, &vectors[offset..][..LANES]);
            }
            *output = after;
        }
    }
}

simd! {
    fn train_skip_gram(trainer: &Word2VecTrainer, worker: &mut WorkerState, sampled: &SampledChunk, learning_rate: f32) {
        let width = trainer.width;
        for (position, &centre) in sampled.words.iter().enumerate() {
            trainer.prefetch_rows(sampled, position + 1..position + 2);
            let context = ContextWindow::sample_window(sampled.words.len(), position, trainer.settings.window, &mut worker.rng);
            if context.size == 0 {
                continue;
            }
            worker.predictors[..context.size * width].fill(0.0);
            for index in 0..context.size {
                let input = trainer.inputs.lock_row(sampled.words[context.get_position(index)]);
                add_scaled(&mut worker.predictors[index * width..][..width], 1.0, &input);
            }
            worker.gradients[..context.size * width].fill(0.0);
            trainer.update_output_row(worker, 0..context.size, centre, |_| Some(1.0), learning_rate);
            for &word in trainer.get_negatives(sampled, position).iter().filter(|&&word| word != centre) {
                trainer.update_output_row(worker, 0..context.size, word, |_| Some(0.0), learning_rate);
            }
            for index in 0..context.size {
                let mut input = trainer.inputs.lock_row(sampled.words[context.get_position(index)]);
                add_scaled(&mut input, 1.0, &worker.gradients[index * width..][..width]);
            }
        }
    }
}

simd! {
    fn train_cbow(trainer: &Word2VecTrainer, worker: &mut WorkerState, sampled: &SampledChunk, learning_rate: f32) {
        let (words, width, window, ring_capacity) = (&sampled.words, trainer.width, trainer.settings.window, trainer.get_ring_capacity());
        if words.len() < 2 {
            return;
        }
        let get_ring_offset = |position: usize| (position & (ring_capacity - 1)) * width;
        let (mut loaded_count, mut flushed_count) = (0, 0);
        for (start, centres) in (0..).step_by(CBOW_BATCH_SIZE).zip(words.chunks(CBOW_BATCH_SIZE)) {
            let end = start + centres.len();
            while loaded_count < words.len().min(end + window) {
                worker.cached_inputs[get_ring_offset(loaded_count)..][..width].copy_from_slice(&trainer.inputs.lock_row(words[loaded_count]));
                worker.cached_input_gradients[get_ring_offset(loaded_count)..][..width].fill(0.0);
                loaded_count += 1;
            }
            trainer.prefetch_rows(sampled, end..end + CBOW_BATCH_SIZE);
            worker.predictors[..centres.len() * width].fill(0.0);
            worker.gradients[..centres.len() * width].fill(0.0);
            let mut contexts = [ContextWindow::default(); CBOW_BATCH_SIZE];
            for (index, context) in contexts[..centres.len()].iter_mut().enumerate() {
                *context = ContextWindow::sample_window(words.len(), start + index, window, &mut worker.rng);
                let (mean, weight) = (&mut worker.predictors[index * width..][..width], 1.0 / context.size as f32);
                for context_index in 0..context.size {
                    add_scaled(mean, weight, &worker.cached_inputs[get_ring_offset(context.get_position(context_index))..][..width]);
                }
            }
            for (index, &centre) in centres.iter().enumerate() {
                trainer.update_output_row(worker, index..index + 1, centre, |_| Some(1.0), learning_rate);
            }
            for &word in trainer.get_negatives(sampled, start) {
                trainer.update_output_row(worker, 0..centres.len(), word, |index| (centres[index] != word).then_some(0.0), learning_rate);
            }
            for (context, gradient) in contexts.iter().zip(worker.gradients.chunks_exact(width)) {
                for context_index in 0..context.size {
                    add_scaled(&mut worker.cached_input_gradients[get_ring_offset(context.get_position(context_index))..][..width], 1.0, gradient);
                }
            }
            while flushed_count < if end == words.len() { end } else { end.saturating_sub(window) } {
                let gradient = &worker.cached_input_gradients[get_ring_offset(flushed_count)..][..width];
                add_scaled(&mut trainer.inputs.lock_row(words[flushed_count]), 1.0, gradient);
                flushed_count += 1;
            }
        }
    }
}
