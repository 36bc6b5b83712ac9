//! User errors that must not lose data: output paths that are inputs, tables with a `.txt` extension, and malformed
//! lyrics.
#![cfg(feature = "cli")]

use std::fs;

use crate::common;
use crate::common::{Sandbox, get_repo_path};

#[test]
fn html_output_overwrites_only_generated_pages() {
    let sandbox = Sandbox::new();
    let song = fs::read(get_repo_path("examples/song.txt")).unwrap();
    let paths = ["a.txt", "b.txt", "scrape.html"].map(|name| sandbox.write_file(name, &song));
    for command in ["explain", "mood"] {
        sandbox.run_cli(&[command, "--html", "a.txt", "b.txt"]).assert_exit(2, &["a.txt", "is not a page"]);
        sandbox.run_cli(&[command, "a.txt", "--html", "scrape.html"]).assert_exit(2, &["is not a page"]);
        assert!(
            sandbox
                .run_cli(&[command, "a.txt", "--html", "nowhere/page.html"])
                .assert_exit(2, &["nowhere"])
                .stdout
                .is_empty()
        );
        sandbox.run_cli(&[command, "a.txt", "--html", "page.html"]).assert_success();
        let page = fs::read(sandbox.get_path("page.html")).unwrap();
        sandbox.run_cli(&[command, "mistyped.txt", "--html", "page.html"]).assert_exit(1, &["mistyped.txt"]);
        assert!(fs::read(sandbox.get_path("page.html")).unwrap() == page);
    }
    sandbox.run_cli(&["vectors", "train", "a.txt", "--min-count", "1", "-o", "b.txt"]).assert_exit(2, &["b.txt"]);
    for _ in 0..2 {
        sandbox.run_cli(&["vectors", "train", "a.txt", "--min-count", "1", "-o", "words.vec.gz"]).assert_success();
    }
    assert!(paths.iter().all(|path| fs::read(path).unwrap() == song));
}

#[test]
fn table_with_txt_extension_in_directory_is_read_as_rows() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in/a.txt", "__label__pop dance all night\n__label__rock break the wall\n");
    sandbox.write_file("in/b.txt", "title,genre,lyrics\nOne,pop,dance all night\nTwo,rock,break the wall\n");
    sandbox.write_file("in/c.txt", "Song, song of the morning\nCarry me home\n");
    let records = sandbox.run_cli(&["words", "in", "--format", "json"]).assert_success().parse_json_lines();
    let ids: Vec<_> = records.iter().map(|record| record["id"].as_str().unwrap().replace('\\', "/")).collect();
    assert_eq!(ids, ["in/a.txt:1", "in/a.txt:2", "in/b.txt:2", "in/b.txt:3", "in/c.txt"]);
}

#[test]
fn malformed_timed_lyrics_are_reported_and_batch_continues() {
    let sandbox = Sandbox::new();
    sandbox.write_file("cut.ttml", r#"<tt xmlns="http://www.w3.org/ns/ttml"><body><div><p begin="0s">Gravel road"#);
    for command in ["classify", "mood"] {
        let run = sandbox
            .run_cli(&[command, "cut.ttml", &get_repo_path("examples/song.txt")])
            .assert_exit(1, &["cut.ttml", "not well-formed"]);
        assert_eq!(run.stdout.lines().count(), 2);
    }
}

#[test]
fn train_warns_about_genres_with_few_artists() {
    let sandbox = Sandbox::new();
    for (genre, artist_count) in [("country", 1), ("rock", 3)] {
        for (index, entry) in fs::read_dir(get_repo_path(&format!("genres/{genre}"))).unwrap().enumerate() {
            let name = format!("genres/{genre}/{genre} band {} - {index}.txt", index % artist_count);
            sandbox.write_file(name, fs::read(entry.unwrap().path()).unwrap());
        }
    }
    sandbox.run_cli(&["train", "-o", "my.model"]).assert_exit(0, &["others to: country\n"]);
}

#[test]
fn vectors_output_does_not_overwrite_text_resembling_header() {
    let (sandbox, song) = (Sandbox::new(), get_repo_path("examples/song.txt"));
    for text in ["1999 2000\nwe were young\n", "1 2\nbuckle my shoe\n", "3 4\n", "2 2\n1 2 7\n2 3 9\n", "0 0\n"] {
        let path = sandbox.write_file("mine.txt", text);
        sandbox
            .run_cli(&["vectors", "train", &song, "--min-count", "1", "-o", "mine.txt"])
            .assert_exit(2, &["word vectors"]);
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[test]
fn model_output_overwrites_only_same_model_kind() {
    let (sandbox, genres, moods) = (Sandbox::new(), get_repo_path("genres"), get_repo_path("examples/moods.csv"));
    let train_genres = |output| sandbox.run_cli(&["train", &genres, "--method", "bayes", "-o", output]);
    let train_moods = |output| sandbox.run_cli(&["mood", "train", &moods, "-o", output]);
    for _ in 0..2 {
        train_genres("genre.model").assert_success();
        train_moods("mood.model").assert_success();
    }
    sandbox.write_file("short.txt", "LYRIC");
    sandbox.write_file("notes.txt", "LYRICKNN notes\n".repeat(9));
    sandbox.write_file("net.han-checkpoint", "my own notes");
    let names = ["genre.model", "mood.model", "short.txt", "notes.txt", "net.han-checkpoint"];
    let read_contents = || names.map(|name| fs::read(sandbox.get_path(name)).unwrap());
    let original_contents = read_contents();
    train_moods("genre.model").assert_exit(2, &["is not a mood model"]);
    for name in &names[1..4] {
        train_genres(name).assert_exit(2, &["is not a genre model"]);
    }
    sandbox
        .run_cli(&["train", &genres, "--method", "han", "-o", "net"])
        .assert_exit(2, &["is not a training checkpoint"]);
    assert!(read_contents() == original_contents);
}

#[test]
fn output_that_is_input_duplicate_or_read_only_is_rejected() {
    let (sandbox, song) = (Sandbox::new(), get_repo_path("examples/song.txt"));
    sandbox.run_cli(&["vectors", "train", &song, "--min-count", "1", "-o", "words.vec"]).assert_success();
    sandbox.run_cli(&["vectors", "train", "words.vec", "-o", "./words.vec"]).assert_exit(2, &["also an input"]);
    sandbox.run_cli(&["mood", &song, "--html", "page.html"]).assert_success();
    for command in ["explain", "mood", "stats"] {
        sandbox.run_cli(&[command, &song, "./page.html", "--html", "page.html"]).assert_exit(2, &["also an input"]);
    }
    let evaluate_args = ["evaluate", &get_repo_path("genres"), "--html", "out", "--predictions", "./out"];
    sandbox.run_cli(&evaluate_args).assert_exit(2, &["two outputs"]);
    let mut permissions = fs::metadata(sandbox.get_path("page.html")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(sandbox.get_path("page.html"), permissions).unwrap();
    sandbox.run_cli(&["mood", &song, "--html", "page.html"]).assert_exit(2, &["read-only"]);
}

#[test]
fn local_genres_directory_is_used_only_with_user_songs() {
    let (sandbox, song) = (Sandbox::new(), get_repo_path("examples/song.txt"));
    let select_model = |flags: &[&str]| {
        let run = sandbox.run_cli(&[&["classify", &song, "--format", "json"], flags].concat()).assert_success();
        (run.parse_json_lines()[0]["model"].as_str().unwrap().to_owned(), run.stderr)
    };
    sandbox.write_file("genres/list.txt", "rock\npop\n");
    sandbox.write_file("genres/migrations/first.py", "");
    let (model, warning) = select_model(&[]);
    assert!(model == "builtin" && warning.contains("no genre subdirectories"), "{warning}");

    fs::remove_dir_all(sandbox.get_path("genres")).unwrap();
    for genre in ["country", "rock"] {
        for (index, entry) in fs::read_dir(get_repo_path(&format!("genres/{genre}"))).unwrap().enumerate() {
            let text = fs::read_to_string(entry.unwrap().path()).unwrap();
            sandbox.write_file(format!("genres/{genre}/{index}.txt"), text.replace('\n', "\r\n"));
        }
    }
    assert_eq!(select_model(&["--k", "5"]), ("builtin".into(), String::new()));
    let (model, warning) = select_model(&["--method", "bayes"]);
    assert!(model == "genres" && warning.contains("the sample"), "{warning}");
    assert_eq!(
        sandbox.run_cli(&["evaluate", "--k", "5", "--format", "json"]).assert_success().parse_json_lines()[0]["scored"],
        24
    );

    sandbox.write_file("genres/country/mine.txt", fs::read(&song).unwrap());
    assert_eq!(select_model(&[]).0, "genres");
}

#[test]
#[ignore = "needs ../shared"]
fn vectors_output_does_not_overwrite_two_numbers_fixture() {
    let (sandbox, lyrics) = (Sandbox::new(), fs::read(common::get_shared_path("cases/other/two-numbers.txt")).unwrap());
    let copy = sandbox.write_file("copy.txt", &lyrics);
    sandbox
        .run_cli(&["vectors", "train", &get_repo_path("genres"), "-o", "copy.txt"])
        .assert_exit(2, &["word vectors"]);
    assert_eq!(fs::read(copy).unwrap(), lyrics);
}
