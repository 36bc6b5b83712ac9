//! Tests the public Rust API.
#![cfg(feature = "cli")]

use lyricknn::{Error, Language, Method, Model, Reason, Settings};
use serde_json::Value;

use crate::common::songs::{GREEK_LYRICS, split_sample_songs, to_f64};
use crate::common::{Sandbox, get_repo_path};

fn get_lyrics(song: &Value) -> &str {
    song["lyrics"].as_str().unwrap()
}

fn to_training_pairs(songs: &[Value]) -> impl Iterator<Item = (&str, &str)> {
    songs.iter().map(|song| (song["genre"].as_str().unwrap(), get_lyrics(song)))
}

fn compute_ranking<'model>(model: &'model Model, song: &Value) -> Vec<(&'model str, f32)> {
    model.classify(get_lyrics(song)).unwrap().ranking().collect()
}

#[test]
fn builtin_model_prediction_matches_cli() {
    let path = get_repo_path("examples/song.txt");
    let cli_prediction =
        Sandbox::new().run_cli(&["classify", &path, "--format", "json"]).assert_success().parse_json_lines().remove(0);
    let model = Model::builtin();
    let prediction = model.classify(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert_eq!(cli_prediction["genre"], prediction.genre());
    assert!((to_f64(&cli_prediction["confidence"]) - f64::from(prediction.confidence())).abs() < 0.00051);
    assert_eq!(prediction.ranking().next(), Some((prediction.genre(), prediction.confidence())));
    assert!(
        model.genres().count() == 16
            && model.genres().is_sorted()
            && model.language() == "english".parse::<Language>().unwrap()
    );
}

#[test]
fn abstention_returns_typed_reason() {
    let get_reason = |lyrics| Model::builtin().classify(lyrics).err();
    assert_eq!(get_reason(""), Some(Reason::Empty));
    assert_eq!(get_reason("and the of"), Some(Reason::NoUsableWords));
    assert_eq!(get_reason(GREEK_LYRICS), Some(Reason::OtherLanguage));
}

#[test]
fn trained_model_round_trips_through_file_and_matches_cli() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(2));
    for method in [Method::Knn, Method::Linear, Method::Classic, Method::Cosine, Method::Bayes] {
        let mut settings = Settings::default();
        settings.method = method;
        let model = Model::train(to_training_pairs(&training_songs), &settings).unwrap();
        model.save(sandbox.get_path("my.model")).unwrap();
        let loaded_model = Model::open(sandbox.get_path("my.model")).unwrap();
        for (song, cli_prediction) in test_songs.iter().zip(sandbox.query_model("classify", &test_songs, &[])) {
            assert_eq!(compute_ranking(&model, song), compute_ranking(&loaded_model, song), "{method}");
            assert_eq!(cli_prediction["genre"], compute_ranking(&model, song)[0].0, "{method}");
        }
    }
}

#[test]
fn threads_share_model_and_classifier_results_are_independent_of_previous_songs() {
    let (model, songs) = (Model::builtin(), split_sample_songs(3).0);
    std::thread::scope(|scope| {
        for songs in songs.chunks(6) {
            scope.spawn(move || {
                let mut classifier = model.classifier();
                for song in songs {
                    assert!(classifier.classify(GREEK_LYRICS).is_err());
                    let prediction = classifier.classify(get_lyrics(song)).unwrap();
                    assert_eq!(prediction.ranking().collect::<Vec<_>>(), compute_ranking(model, song));
                }
            });
        }
    });
}

#[test]
fn failures_return_expected_error_variants() {
    let (songs, mut settings) = (split_sample_songs(6).0, Settings::default());
    assert!(matches!(Model::train(to_training_pairs(&[]), &settings), Err(Error::Unusable { .. })));
    assert!(matches!(Model::train(to_training_pairs(&songs[..6]), &settings), Err(Error::Unusable { .. })));
    for k in [0, songs.len() + 1] {
        settings.k = k;
        assert!(matches!(Model::train(to_training_pairs(&songs), &settings), Err(Error::Unusable { .. })));
    }
    assert!(matches!(Model::open(get_repo_path("absent.model")), Err(Error::Io { .. })));
    assert!(matches!(Model::open(get_repo_path("Cargo.toml")), Err(Error::ModelFile { .. })));
    assert!(matches!(Model::builtin().save(get_repo_path("absent/my.model")), Err(Error::Io { .. })));
}
