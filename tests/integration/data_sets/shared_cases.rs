//! Tests the data sets in `../shared/cases` against the expected results in its README.

use std::fs;

use super::{assert_genres, run_stats};
use crate::common::tables::get_field_values;
use crate::common::{CommandOutput, Sandbox, get_shared_path};

const FOUR_GENRES: [(&str, u64); 4] = [("country", 2), ("hip-hop", 2), ("metal", 2), ("pop", 2)];

fn run_words(path: &str, flags: &[&str]) -> CommandOutput {
    Sandbox::new().run_cli(&[&["words", &get_shared_path(path), "--format", "json"], flags].concat())
}

fn read_sorted_words(path: &str) -> Vec<String> {
    let mut words: Vec<_> = get_field_values(&run_words(path, &[]).assert_success(), "words")
        .iter()
        .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    words.sort();
    words.dedup();
    words
}

fn list_file_names(directory: &str) -> Vec<String> {
    fs::read_dir(get_shared_path(directory))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[test]
#[ignore = "needs ../shared"]
fn eight_song_fixtures_yield_same_words_and_genres() {
    let (sandbox, expected) = (Sandbox::new(), read_sorted_words("inputs/tables/reference.csv"));
    for name in list_file_names("cases/eight-songs") {
        let case = format!("cases/eight-songs/{name}");
        assert_eq!(read_sorted_words(&case), expected, "{name}");
        let (genres, _) = run_stats(&sandbox, &[&get_shared_path(&case)]);
        match name.as_str() {
            "split-folders" => {
                assert_eq!(genres.iter().map(|(_, song_count, _)| song_count).sum::<u64>(), 9);
                assert!(genres.len() == 4 && genres.iter().all(|(.., artist_count)| *artist_count == 0), "{genres:?}");
            }
            "several-genres-semicolons.csv" | "fasttext-comma-labels.txt" => {
                assert!(
                    FOUR_GENRES.iter().all(|(genre, _)| genres.iter().any(|(name, ..)| name == genre)),
                    "{genres:?}"
                );
                assert!(genres.iter().all(|(name, ..)| !name.contains([';', ',', '_'])), "{genres:?}");
            }
            _ => drop(assert_genres(&sandbox, &[&get_shared_path(&case)], &FOUR_GENRES)),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn two_song_fixtures_yield_expected_fields() {
    let first = "tin moon over the harbour wall\ni count the gulls, and hear them call\nshe said \"row me home\"";
    let second = "dust on the dashboard, café closed\nnobody knows where the highway goes";
    for name in list_file_names("cases/two-songs") {
        let run = run_words(&format!("cases/two-songs/{name}"), &[]).assert_success();
        let [ids, labels, artists, words] = ["id", "label", "artist", "words"].map(|name| get_field_values(&run, name));
        match name.as_str() {
            "lrclib.json" => assert_eq!(words, ["tin moon over the harbour\nrow me home"]),
            "audio_column.parquet" => assert_eq!(words, ["tin moon over the harbour"]),
            "ft_end.txt" => {
                assert_eq!(words, ["tin moon over the harbour wall", "dust on the dashboard tonight"]);
                assert_eq!(labels, ["Folk", "Country"]);
            }
            "pd_lists.csv" => {
                assert_eq!(words, [first, second]);
                assert_eq!(labels, ["rock 'n' roll", "children's music"]);
            }
            "list_null.parquet" => assert_eq!(words, [first, ""]),
            _ => {
                assert_eq!([words, labels], [[first, second], ["Folk", "Country"]], "{name}");
                assert!(name == "hf_classlabel.parquet" || artists == ["Odile Fen", "Rue Marsh"], "{name}");
                let has_generated_ids = ["hf_classlabel.parquet", "uuid.parquet"].contains(&name.as_str());
                assert!(if has_generated_ids { ids[0] != ids[1] } else { ids == ["a", "b"] }, "{name}: {ids:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn json_lines_and_python_list_match_plain_text() {
    for name in ["timed-lines.json", "lines-as-python-list.csv"] {
        assert_eq!(read_sorted_words(&format!("cases/same/{name}")), read_sorted_words("inputs/clean.txt"), "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn legacy_encodings_are_decoded_completely() {
    assert_eq!(
        get_field_values(&run_words("cases/markup/w1252end.txt", &[]).assert_success(), "words"),
        ["row me home to the café"]
    );
    let run = run_words("cases/other/cp1251-header.csv", &["--id-column", "Год"]).assert_success();
    assert_eq!(get_field_values(&run, "id"), ["1999"; 30]);
    assert!(get_field_values(&run, "words").iter().all(|words| words.starts_with("я иду по улице")));
}

#[test]
#[ignore = "needs ../shared"]
fn pdf_is_rejected_with_format_name() {
    Sandbox::new()
        .run_cli(&["classify", &get_shared_path("cases/other/song.pdf")])
        .assert_exit(1, &["PDF", "plain text"]);
}

#[test]
#[ignore = "needs ../shared"]
fn last_title_word_is_not_inferred_as_artist() {
    let artists = get_field_values(&run_words("cases/other/snake", &[]).assert_success(), "artist");
    assert_eq!(artists, ["ada_vale", "ada_vale", "ada_vale", "bo_reed"]);
    let run =
        Sandbox::new().run_cli(&["classify", &get_shared_path("cases/other/snake"), "--by", "artist"]).assert_success();
    assert!(
        run.stdout.lines().count() == 2 && run.stdout.contains("ada_vale") && run.stdout.contains("bo_reed"),
        "{run:?}"
    );
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ../shared"]
fn oversized_parquet_cell_is_rejected_within_memory_limit() {
    let mut shell = assert_cmd::Command::from_std(Sandbox::new().build_process("sh"));
    shell.current_dir(get_shared_path("cases/other"));
    shell.args(["-c", r#"ulimit -v 262144; exec "$0" classify big-cell.parquet"#, crate::common::BINARY_PATH]);
    CommandOutput::from_command(&mut shell).assert_exit(1, &["big-cell.parquet", "rows 1 to 3", "limit of 128 MB"]);
}
