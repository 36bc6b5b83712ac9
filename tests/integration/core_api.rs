//! Tests the core classifier, which is available with `--no-default-features`.

use std::fs;
use std::path::Path;

use lyricknn::{Model, Settings};

fn read_sample_songs(genre: &'static str) -> impl Iterator<Item = (&'static str, String)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("genres").join(genre);
    fs::read_dir(directory).unwrap().map(move |entry| (genre, fs::read_to_string(entry.unwrap().path()).unwrap()))
}

#[test]
fn model_classifies_trains_saves_and_opens() {
    let song = include_str!("../../examples/song.txt");
    assert_eq!(Model::builtin().classify(song).unwrap().genre(), "country");

    let model =
        Model::train(read_sample_songs("country").chain(read_sample_songs("hip-hop")), &Settings::default()).unwrap();
    let directory = tempfile::tempdir().unwrap();
    model.save(directory.path().join("my.model")).unwrap();
    assert_eq!(Model::open(directory.path().join("my.model")).unwrap().classify(song).unwrap().genre(), "country");
}

#[test]
fn library_error_names_setting_instead_of_cli_flag() {
    let mut settings = Settings::default();
    settings.k = 1000;
    let Err(error) = Model::train(read_sample_songs("country").chain(read_sample_songs("rock")), &settings) else {
        panic!("expected an error for k = 1000")
    };
    let message = error.to_string();
    assert!(message.contains("`k`") && !message.contains("--"), "{message}");
}
