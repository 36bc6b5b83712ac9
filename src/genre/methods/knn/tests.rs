//! Tests the sparse and dense searches against brute force. Small integer coordinates make ties common and sums exact.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::features::bag_of_words::BagOfWords;
use crate::song::Song;

const DIMENSION: usize = 19;

fn generate_point() -> impl Strategy<Value = Vec<f32>> {
    // Later coordinates are mostly zero, so that both sparse and dense columns occur.
    let sparse_coordinate = |axis: u32| prop_oneof![1 + axis => Just(0.0), 2 => (1..4_u8).prop_map(f32::from)];
    (0..DIMENSION as u32).map(sparse_coordinate).collect::<Vec<_>>()
}

fn build_bag(point: &[f32], word_count: u32) -> BagOfWords {
    BagOfWords { terms: (0..).zip(point.iter().copied()).filter(|term| term.1 > 0.0).collect(), word_count }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sparse_search_matches_brute_force(
        mut songs in vec((prop_oneof![Just(0), 0..DIMENSION as u32], generate_point()), 1..150),
        query in generate_point(),
        means in vec((0..12_u8).prop_map(f64::from), DIMENSION),
        word_count in 0..12_u32,
        weight in prop_oneof![Just(0.0), Just(0.01), Just(1.0)],
        k in 1..12_usize,
    ) {
        songs.sort_by_key(|song| song.0);
        let mut expected: Vec<NearestNeighbour> = songs.iter().zip(0..).map(|((genre, point), song)| {
            let squared_distance: f64 = point.iter().zip(&query).map(|(left, right)| f64::from(left - right).powi(2)).sum();
            let difference = f64::from(word_count) - means[*genre as usize];
            let penalty = weight * difference * difference;
            NearestNeighbour { song_index: song, genre: *genre, distance: squared_distance.sqrt() + penalty, penalty }
        }).collect();
        expected.sort_by(|left, right| left.distance.total_cmp(&right.distance));
        expected.truncate(k);

        let empty_song = Song::default();
        let metadata = NeighbourMetadata::new(&songs.iter().map(|song| (song.0, &empty_song)).collect::<Vec<_>>(), means, weight);
        let mut actual = Vec::new();
        let bags: Vec<BagOfWords> = songs.iter().map(|song| build_bag(&song.1, 0)).collect();
        SparseNeighbourIndex::new(metadata, DistanceMetric::Euclidean, &bags, DIMENSION).search_neighbours(&build_bag(&query, word_count), k, &mut Vec::new(), &mut actual);
        prop_assert_eq!(&actual, &expected);
    }

    #[test]
    fn dense_search_matches_brute_force(
        mut songs in vec((0..5_u32, vec(-2.0..2.0_f32, 5), vec((-13..13_i8).prop_map(|steps| f32::from(steps) * dense_index::TOPIC_QUANTISATION_STEP), 32)), 2..150),
        margin in 0.0..9.0_f32,
        genre_count in prop_oneof![Just(5), Just(40)],
        weight in prop_oneof![Just(0.0), Just(0.01)],
        k in 1..12_usize,
    ) {
        let to_point = |(genre, scores, topics): &(u32, Vec<f32>, Vec<f32>)| {
            let (mut scores, mut point) = (scores.clone(), QueryPoint { genre_coordinates: Vec::new(), topic_coordinates: topics[..].try_into().unwrap() });
            scores[*genre as usize] += margin;
            scores.resize(genre_count, -1.0);
            point.set_genre_coordinates(&scores, 1.0);
            point
        };
        let mut query = to_point(&songs.pop().unwrap());
        query.set_genre_coordinates(&[&songs[0].1[..], &vec![0.0; genre_count - 5]].concat(), 1.0);
        songs.sort_by_key(|song| song.0);
        let points: Vec<QueryPoint> = songs.iter().map(to_point).collect();
        let means: Vec<f64> = (1..=genre_count).map(|mean| mean as f64).collect();
        let mut expected: Vec<f64> = points.iter().zip(&songs).map(|(place, song)| {
            let pairs = place.genre_coordinates.iter().zip(&query.genre_coordinates).chain(place.topic_coordinates.iter().zip(&query.topic_coordinates));
            pairs.map(|(left, right)| f64::from(left - right).powi(2)).sum::<f64>().sqrt() + weight * (means[song.0 as usize] - 2.0_f64).powi(2)
        }).collect();
        expected.sort_by(f64::total_cmp);
        expected.truncate(k);

        let (empty_song, mut actual) = (Song::default(), Vec::new());
        let metadata = NeighbourMetadata::new(&songs.iter().map(|song| (song.0, &empty_song)).collect::<Vec<_>>(), means, weight);
        DenseNeighbourIndex::new(metadata, &points).search_neighbours(&query, 2.0, k, None, &mut actual);
        prop_assert_eq!(actual.len(), expected.len());
        prop_assert!(actual.iter().zip(expected).all(|(actual, distance)| (actual.distance - distance).abs() < 1e-5));
    }
}

#[test]
fn majority_vote_breaks_ties_by_nearest_neighbour() {
    let majority_genre = |genres: &[u32]| {
        find_majority_genre(
            &genres
                .iter()
                .map(|&genre| NearestNeighbour { song_index: 0, genre, distance: 0.0, penalty: 0.0 })
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(majority_genre(&[3, 1, 1]), 1);
    assert_eq!(majority_genre(&[0, 2, 1, 1, 2]), 2);
    assert_eq!(majority_genre(&[4, 2, 0]), 4);
}
