//! Tests each method against an independent reference. `tests/fixtures/reference/bag_of_words.py` generates
//! `tests/fixtures/reference/methods.json`.
#![cfg(feature = "cli")]

use serde_json::{Value, json};

use crate::common::songs::{load_sample_songs, to_f64};
use crate::common::{Sandbox, get_shared_path};

fn get_array(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Returns each scikit-learn reference case with the `explain` output for its queries.
fn explain_reference_cases(method: &str) -> Vec<(Value, Vec<Value>)> {
    let sandbox = Sandbox::new();
    let explain = |case: Value| {
        let (mut queries, mut training) = (Vec::new(), Vec::new());
        for (genre, held_out) in case["held_out"].as_object().unwrap() {
            let mut songs = load_sample_songs(genre);
            training.extend(songs.split_off(to_f64(held_out) as usize));
            queries.extend(songs);
        }
        sandbox.train_model(&training, &["--method", method]);
        let explanations = sandbox.query_model("explain", &queries, &[]);
        assert_eq!(explanations.len(), get_array(&case["distances"]).len());
        (case, explanations)
    };
    serde_json::from_str::<Vec<Value>>(include_str!("../fixtures/reference/methods.json"))
        .unwrap()
        .into_iter()
        .map(explain)
        .collect()
}

#[test]
fn cosine_neighbours_and_distances_match_scikit_learn() {
    for (case, explanations) in explain_reference_cases("cosine") {
        for (query, explanation) in explanations.iter().enumerate() {
            for rank in 0..5 {
                let actual = &explanation["neighbours"][rank];
                let name = format!("{} - {}", actual["artist"].as_str().unwrap(), actual["title"].as_str().unwrap());
                assert_eq!(case["nearest"][query][rank], name);
                assert!(
                    (to_f64(&actual["distance"]) - to_f64(&case["distances"][query][rank])).abs() < 2e-6,
                    "{actual}"
                );
            }
        }
    }
}

#[test]
fn naive_bayes_scores_match_scikit_learn() {
    for method in ["bayes", "bayes-multinomial"] {
        for (case, explanations) in explain_reference_cases(method) {
            let genres: Vec<&String> = case["held_out"].as_object().unwrap().keys().collect();
            for (explanation, scores) in explanations.iter().zip(get_array(&case[method])) {
                let score =
                    |entry: &Value| to_f64(&scores[genres.iter().position(|name| entry["genre"] == **name).unwrap()]);
                let other_genres = &get_array(&explanation["top"])[1..];
                let differences: Vec<f64> =
                    other_genres.iter().map(|other_genre| score(explanation) - score(other_genre)).collect();
                assert!(differences.iter().all(|&difference| difference > 0.0), "{method}: {}", explanation["id"]);

                // The margin is the mean score difference, weighted by the other genres' probabilities, which are
                // rounded in the output.
                let probabilities: Vec<f64> =
                    other_genres.iter().map(|other_genre| to_f64(&other_genre["confidence"]) + 1e-9).collect();
                let total: f64 = probabilities.iter().sum();
                let expected_margin: f64 = differences
                    .iter()
                    .zip(&probabilities)
                    .map(|(difference, probability)| difference * probability / total)
                    .sum();
                let rounding_tolerance =
                    differences.iter().map(|difference| (difference - expected_margin).abs()).sum::<f64>() * 0.001
                        / total.max(0.001);
                let actual = to_f64(&explanation["lead"]);
                assert!(
                    (actual - expected_margin).abs() < 2e-4 + rounding_tolerance,
                    "{method}: {actual} for {expected_margin}"
                );
            }
        }
    }
}

#[test]
fn classic_distance_is_euclidean_plus_squared_length_difference() {
    let sandbox = Sandbox::new();
    let songs = [("short", "Horses, horse!"), ("short", "the river was running"), ("long", "runs and runs to a RIVER")];
    let songs = songs.map(|(genre, lyrics)| json!({"genre": genre, "lyrics": lyrics}));
    sandbox.train_model(&songs, &["--method", "classic", "--k", "3", "--language", "english"]);
    // Five words, of which `horse` and `run` are in the vocabulary. The genres' mean word counts are 3 and 6.
    let query = [json!({"lyrics": "my horse runs through thunder"})];
    let distances = |flags: &[&str]| -> Vec<f64> {
        let explanation = sandbox.query_model("explain", &query, flags).remove(0);
        assert_eq!(explanation["genre"], "short", "a majority of 2 must override the nearest neighbour");
        get_array(&explanation["neighbours"]).iter().map(|neighbour| to_f64(&neighbour["distance"])).collect()
    };
    let (sqrt_two, sqrt_three) = (2.0_f64.sqrt(), 3.0_f64.sqrt());
    for (penalty, expected) in
        [("1", [sqrt_three + 1.0, sqrt_two + 4.0, sqrt_two + 4.0]), ("0", [sqrt_two, sqrt_two, sqrt_three])]
    {
        let actual = distances(&["--penalty", penalty]);
        assert!(
            actual.len() == 3 && actual.iter().zip(expected).all(|(left, right)| (left - right).abs() < 1e-9),
            "{actual:?}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn classic_predictions_match_reference_study() {
    let dataset_directory = get_shared_path("data/genres/forty");
    let (test_directory, genres) = (format!("{dataset_directory}/testing"), format!("{dataset_directory}/genres"));
    let run = Sandbox::new().run_cli(&[
        "explain",
        &test_directory,
        "--genres",
        &genres,
        "--method",
        "classic",
        "--format",
        "json",
    ]);
    let explanations = run.assert_success().parse_json_lines();
    let expected = std::fs::read_to_string(format!("{dataset_directory}/expected.tsv")).unwrap();
    assert_eq!((explanations.len(), expected.lines().count()), (20, 21));
    for row in expected.lines().skip(1) {
        let [file, _, _, genre, distance] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let actual = explanations.iter().find(|actual| actual["id"].as_str().unwrap().ends_with(file)).unwrap();
        assert_eq!(actual["genre"], genre, "{file}");
        // The reference counts uncleaned words. The distance is dominated by the squared word-count difference, so its
        // square root is in words.
        let (actual, distance) = (to_f64(&actual["neighbours"][0]["distance"]), distance.parse::<f64>().unwrap());
        assert!((actual.sqrt() - distance.sqrt()).abs() < 1.5, "{file}: {actual} for {distance}");
    }
}
