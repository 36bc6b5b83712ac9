//! Unit tests of the network: gradients, batching, activations and segmentation.

use fastrand::Rng;
use foldhash::HashMap;

use super::matrix::{HIDDEN_SIZE, UNIT_COUNT};
use super::network::{HanNetwork, NetworkWeights, PassBuffers};
use super::optimiser::{RmsPropOptimiser, TrainingExample};
use super::sequences::SegmentedSong;
use super::*;
use crate::text::lexicon::{LINE_END, SECTION_END};
use crate::text::vectors::WordVectors;

const VOCABULARY_SIZE: u32 = 12;
const GENRE_COUNT: usize = 3;

/// Lines of unequal length, with a repeated one and one that wraps, in two sections.
fn generate_song(rng: &mut Rng) -> Vec<u32> {
    let mut generate_line =
        |length: usize| (0..length).map(|_| rng.u32(2..VOCABULARY_SIZE)).chain([LINE_END]).collect::<Vec<u32>>();
    let (chorus, long_line, short_line) = (generate_line(4), generate_line(13), generate_line(1));
    let mut ids = [&chorus[..], &long_line, &[SECTION_END], &short_line, &chorus].concat();
    ids.truncate(rng.usize(3..=2 * ids.len()));
    ids
}

fn generate_examples(variant: Variant, count: usize, rng: &mut Rng) -> Vec<TrainingExample> {
    let generate_example = |index| TrainingExample {
        song: SegmentedSong::new(variant, &generate_song(rng), &|id| id),
        label: index % GENRE_COUNT,
        weight: 1.0,
    };
    Vec::from_fn(count, generate_example)
}

fn generate_random_values(length: usize, rng: &mut Rng) -> Vec<f32> {
    Vec::from_fn(length, |_| rng.f32() * 2.0 - 1.0)
}

/// Returns the mean cross-entropy of one shard, with the dropout masks that the optimiser derives from `seed`.
fn compute_loss(network: &HanNetwork, weights: NetworkWeights, examples: &[TrainingExample], seed: u64) -> f64 {
    let mut buffers = PassBuffers::default();
    let songs: Vec<&SegmentedSong> = examples.iter().map(|example| &example.song).collect();
    network.forward(weights, &songs, Some(&mut Rng::with_seed(seed).fork()), &mut buffers);
    let compute_song_loss = |(row, example): (usize, &TrainingExample)| {
        let scores = buffers.scores.get_row(row)[..GENRE_COUNT].iter().map(|&score| f64::from(score));
        scores.map(f64::exp).sum::<f64>().ln() - f64::from(buffers.scores.get_row(row)[example.label])
    };
    examples.iter().enumerate().map(compute_song_loss).sum::<f64>() / examples.len() as f64
}

#[test]
fn gradients_match_finite_differences() {
    for &variant in <Variant as strum::VariantArray>::VARIANTS {
        let mut rng = Rng::with_seed(1);
        let network = HanNetwork::new(variant, GENRE_COUNT);
        let examples = generate_examples(variant, 7, &mut rng);
        let layer_length = network.layout.length;
        let mut parameters = [
            network.initialise_weights(&mut rng),
            generate_random_values(VOCABULARY_SIZE as usize * HIDDEN_SIZE, &mut rng),
        ]
        .concat();
        let compute_loss_at = |parameters: &[f32]| {
            compute_loss(
                &network,
                NetworkWeights { layers: &parameters[..layer_length], embeddings: &parameters[layer_length..] },
                &examples,
                5,
            )
        };

        let mut optimiser = RmsPropOptimiser::new(&network);
        let (weights, batch) = (
            NetworkWeights { layers: &parameters[..layer_length], embeddings: &parameters[layer_length..] },
            Vec::from_iter(&examples),
        );
        // Stale buffer contents from a previous batch must not affect the gradient.
        optimiser.compute_gradient(weights, &batch[2..], 4);
        let actual = optimiser.compute_gradient(weights, &batch, 5);
        let mut gradient = actual.layers.to_vec();
        gradient.resize(parameters.len(), 0.0);
        for (row, &word) in actual.words.iter().enumerate() {
            gradient[layer_length + word as usize * HIDDEN_SIZE..][..HIDDEN_SIZE]
                .copy_from_slice(&actual.embeddings.get_row(row)[..HIDDEN_SIZE]);
        }

        // Each gate's weights and biases are checked separately, at the largest gradient, a random index and the last
        // index.
        let mut groups: Vec<Vec<usize>> = vec![(layer_length..parameters.len()).collect()];
        for layer in &network.layout.layers {
            for range in
                [layer.get_matrix_range(), layer.get_bias_range()].into_iter().filter(|range| !range.is_empty())
            {
                for first_column in (0..layer.output_size).step_by(UNIT_COUNT) {
                    let columns = first_column..layer.output_size.min(first_column + UNIT_COUNT);
                    groups.push(
                        range
                            .clone()
                            .filter(|index| columns.contains(&((index - range.start) % layer.get_stride())))
                            .collect(),
                    );
                }
            }
        }
        for group in groups {
            let max_gradient_index =
                *group.iter().max_by(|&&left, &&right| gradient[left].abs().total_cmp(&gradient[right].abs())).unwrap();
            assert!(gradient[max_gradient_index] != 0.0);
            for index in [max_gradient_index, group[rng.usize(..group.len())], group[group.len() - 1]] {
                // Max pooling is not differentiable at ties, which a large step would cross.
                let (step, tolerance) = if variant == Variant::Lstm { (1e-3, 1e-4) } else { (2e-2, 1e-5) };
                let weight = parameters[index];
                let [loss_above, loss_below] = [weight + step, weight - step].map(|perturbed| {
                    parameters[index] = perturbed;
                    compute_loss_at(&parameters)
                });
                parameters[index] = weight;
                let (expected, actual) =
                    ((loss_above - loss_below) / f64::from(2.0 * step), f64::from(gradient[index]));
                assert!(
                    (actual - expected).abs() < tolerance + 0.01 * expected.abs(),
                    "{variant:?} {index}: {actual} {expected}"
                );
            }
        }
    }
}

#[test]
fn scores_are_bitwise_equal_for_single_and_batched_songs() {
    for &variant in <Variant as strum::VariantArray>::VARIANTS {
        let mut rng = Rng::with_seed(2);
        let network = HanNetwork::new(variant, GENRE_COUNT);
        let (layers, embeddings) = (
            network.initialise_weights(&mut rng),
            generate_random_values(VOCABULARY_SIZE as usize * HIDDEN_SIZE, &mut rng),
        );
        let weights = NetworkWeights { layers: &layers, embeddings: &embeddings };
        let mut songs: Vec<SegmentedSong> =
            generate_examples(variant, 12, &mut rng).into_iter().map(|example| example.song).collect();
        songs.insert(3, SegmentedSong::new(variant, &[], &|id| id));
        let (mut batched, mut single) = (PassBuffers::default(), PassBuffers::default());
        network.forward(weights, &Vec::from_iter(&songs), None, &mut batched);
        for (row, song) in songs.iter().enumerate() {
            network.forward(weights, &[song], None, &mut single);
            assert_eq!(single.scores.get_row(0), batched.scores.get_row(row), "{variant:?}");
            assert_eq!(network.get_attention_weights(&single).1.len(), song.words.len());
        }
    }
}

#[test]
fn activation_error_is_below_1e_6() {
    for x in (-20_000..=20_000).map(|step| step as f32 / 500.0).chain([-1e30, 1e30]) {
        assert!((f64::from(cell::tanh(x)) - f64::from(x).tanh()).abs() < 1e-6, "{x}");
        assert!((f64::from(cell::sigmoid(x)) - 1.0 / (1.0 + f64::from(-x).exp())).abs() < 1e-6, "{x}");
    }
}

#[test]
fn segmentation_wraps_long_lines_and_merges_short_sections() {
    let get_segment_lengths = |variant, ids: &[u32]| {
        SegmentedSong::new(variant, ids, &|id| id).iter_segments().map(<[u32]>::len).collect::<Vec<_>>()
    };
    let two_lines = [&[2; 21][..], &[LINE_END], &[3; 10], &[LINE_END, SECTION_END]].concat();
    assert_eq!(get_segment_lengths(Variant::Lines, &two_lines), [7, 7, 7, 10]);
    assert_eq!(get_segment_lengths(Variant::Sections, &two_lines), [31]);
    assert_eq!(get_segment_lengths(Variant::Lines, &[2; 900]), [10; 60]);
    assert_eq!(get_segment_lengths(Variant::Sections, &[2; 900]), [60; 10]);
    assert_eq!(get_segment_lengths(Variant::Lstm, &[2; 900]), [600]);
    let double_spaced = [2, 2, 2, 2, 2, LINE_END, SECTION_END].repeat(30);
    assert_eq!(get_segment_lengths(Variant::Sections, &double_spaced).iter().sum::<usize>(), 150);
}

#[test]
fn dimension_reduction_preserves_cosine_similarity() {
    let mut rng = Rng::with_seed(4);
    let directions: Vec<Vec<f32>> = (0..20).map(|_| generate_random_values(300, &mut rng)).collect();
    let mut rows = vec![0.0; 200 * 300];
    for row in rows.chunks_mut(300) {
        directions.iter().for_each(|direction| crate::ml::dense::add_scaled(row, rng.f32() - 0.5, direction));
    }
    let words: Vec<String> = (0..200).map(|index| format!("w{index}")).collect();
    let original_vectors = WordVectors::new(words.iter().collect(), 300, rows);
    let table = embeddings::initialise_embeddings(
        &Vec::from_iter(words.iter().map(String::as_str)),
        Some(&original_vectors),
        &mut rng,
    );
    let reduced_vectors = WordVectors::new(words.iter().collect(), HIDDEN_SIZE, table[HIDDEN_SIZE..].to_vec());
    let expected_cosines: HashMap<&str, f32> = original_vectors.find_nearest(0, 200).into_iter().collect();
    assert!(
        reduced_vectors.find_nearest(0, 200).iter().all(|(word, cosine)| (cosine - expected_cosines[word]).abs() < 0.1)
    );
}
