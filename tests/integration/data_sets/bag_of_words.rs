//! Tests the musiXmatch bag-of-words format.

use proptest::prelude::*;

use crate::common::Sandbox;
use crate::common::tables::{compress_gzip, get_field_values, run_words_on_file};

const VOCABULARY: [&str; 10] = ["i", "the", "you", "moon", "harbour", "gull", "home", "neon", "engin", "street"];

fn format_data_set(songs: &[Vec<usize>]) -> String {
    let mut text = format!("# Word counts.\n# Indices start at 1.\n%{}\n", VOCABULARY.join(","));
    for (number, counts) in songs.iter().enumerate() {
        let pairs: String = (1..).zip(counts).map(|(index, count)| format!(",{index}:{count}")).collect();
        text += &format!("TR{number},{number}{pairs}\n");
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_word_occurs_as_often_as_its_count(songs in prop::collection::vec(prop::collection::vec(0..30usize, 10), 1..5)) {
        let text = format_data_set(&songs);
        for run in [run_words_on_file("s.txt", text.replace('\n', "\r\n"), &[]), run_words_on_file("s.txt.gz", compress_gzip(&text), &[])] {
            let run = run.assert_exit(0, &["word-order features"]);
            let count_words = |words: &String| VOCABULARY.map(|word| words.split_whitespace().filter(|other| *other == word).count()).to_vec();
            prop_assert_eq!(&Vec::from_iter(get_field_values(&run, "words").iter().map(count_words)), &songs);
            prop_assert_eq!(&get_field_values(&run, "id")[0], "TR0");
        }
    }
}

#[test]
fn invalid_word_index_is_reported_with_its_line() {
    for pair in ["0:1", "3:1", "1:x", "1"] {
        let run = run_words_on_file("s.txt", format!("%tin,moon\nTRA,1,{pair}\nTRB,2,2:1\n"), &[]);
        assert_eq!(get_field_values(&run.assert_exit(1, &["line 2", pair, "2 words"]), "words"), ["", "moon"]);
    }
}

#[test]
fn model_is_trained_with_label_table_and_without_word_order() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut generate_counts = |number: usize| {
        (0..10)
            .map(|index| if index < 3 || (index < 7) == number.is_multiple_of(2) { rng.usize(2..30) } else { 0 })
            .collect()
    };
    let songs: Vec<Vec<usize>> = (0..12).map(&mut generate_counts).collect();
    let sandbox = Sandbox::new();
    sandbox.write_file("s.txt", format_data_set(&songs));
    let genres = ["Folk", "Rock"].repeat(6);
    let rows: String = genres.iter().enumerate().map(|(number, genre)| format!("TR{number}\t{genre}\n")).collect();
    sandbox.write_file("labels.tsv", format!("id\tgenre\n{rows}"));
    sandbox.run_cli(&["train", "s.txt", "-o", "m"]).assert_exit(2, &["--label-table"]);

    let train = ["train", "s.txt", "--label-table", "labels.tsv", "--method", "linear", "-o"];
    sandbox.run_cli(&[&train[..], &["m"]].concat()).assert_exit(0, &["word-order features", "2 genres, 12 songs"]);
    sandbox.run_cli(&[&train[..], &["ablated", "--without", "pairs,structure,rhyme"]].concat()).assert_success();
    assert!(std::fs::read(sandbox.get_path("m")).unwrap() == std::fs::read(sandbox.get_path("ablated")).unwrap());
    let run = sandbox.run_cli(&["classify", "s.txt", "--model", "m", "--format", "json"]).assert_success();
    assert_eq!(get_field_values(&run, "genre"), genres);
    assert!(
        !sandbox.run_cli(&["classify", "s.txt", "--model", "builtin"]).assert_success().stdout.contains("not lyrics")
    );
}
