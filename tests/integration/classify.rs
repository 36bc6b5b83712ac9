//! `lyricknn classify`: output records, model selection and flags.
#![cfg(feature = "cli")]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common;
use crate::common::songs::{
    FAST_METHODS, GREEK_LYRICS, generate_songs, load_sample_songs, split_sample_songs, to_f64, to_json_lines,
};
use crate::common::{BINARY_PATH, CommandOutput, Sandbox, get_repo_path};

fn get_example_song_path() -> String {
    get_repo_path("examples/song.txt")
}

fn get_column<'a>(records: &'a [Value], key: &str) -> Vec<&'a str> {
    records.iter().map(|record| record[key].as_str().unwrap_or("-")).collect()
}

/// Creates a sandbox that contains `my.model`, trained on the genres `g0` to `g2`.
fn create_trained_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.train_model(&generate_songs(&[12, 12, 12], 1), &["--language", "none"]);
    sandbox
}

#[test]
fn all_formats_give_same_prediction() {
    let sandbox = Sandbox::new();
    sandbox.write_file("a.txt", fs::read(get_example_song_path()).unwrap());
    let run_classify = |flags: &[&str]| sandbox.run_cli(&[&["classify", "a.txt"], flags].concat()).assert_success();
    let prediction = run_classify(&["--format", "json"]).parse_json_lines().remove(0);
    assert_eq!(
        (&prediction["id"], &prediction["reason"], &prediction["model"]),
        (&json!("a.txt"), &json!(null), &json!("builtin"))
    );
    let (genre, confidence) = (prediction["genre"].as_str().unwrap(), to_f64(&prediction["confidence"]));
    assert_eq!(run_classify(&[]).stdout, format!("a.txt\t{genre}\t{confidence:.3}\t\n"));
    assert_eq!(run_classify(&[]).stderr, "");
    assert_eq!(
        run_classify(&["--format", "csv"]).stdout,
        format!("id,genre,confidence,reason\na.txt,{genre},{confidence:.3},\n")
    );
    assert_eq!(run_classify(&["--genre-only"]).stdout, format!("{genre}\n"));
    let text = run_classify(&["--format", "text"]).stdout;
    let genres: Vec<&str> = text.split_whitespace().step_by(2).collect();
    assert_eq!(genres, [get_column(prediction["top"].as_array().unwrap(), "genre"), vec!["a.txt"]].concat());
    let piped = CommandOutput::from_command(
        sandbox.build_command(&["classify", "--genre-only"]).write_stdin(fs::read(get_example_song_path()).unwrap()),
    )
    .assert_success();
    assert_eq!(piped.stdout, format!("{genre}\n"));
}

#[test]
fn each_song_gets_one_ordered_record_with_genre_or_reason() {
    let sandbox = Sandbox::new();
    let cases = [
        ("", "empty"),
        ("[Instrumental]", "instrumental"),
        ("the and of it, 1 2 3", "no usable words"),
        ("zzqxj qqwvk", "no usable words"),
        (GREEK_LYRICS, "other language"),
        (&fs::read_to_string(get_example_song_path()).unwrap(), "-"),
    ];
    cases
        .iter()
        .enumerate()
        .for_each(|(index, (lyrics, _))| _ = sandbox.write_file(format!("folder/{index}.txt"), lyrics));
    let run = sandbox.run_cli(&["classify", "folder/5.txt", "absent.txt", "folder", "--format", "json"]);
    let records = run.assert_exit(1, &["absent.txt", "check the path"]).parse_json_lines();
    let expected_ids = (0..cases.len()).map(|index| format!("folder/{index}.txt"));
    assert_eq!(get_column(&records, "id")[2..], expected_ids.collect::<Vec<_>>());
    assert_eq!(get_column(&records, "reason"), [&["-", "unreadable"][..], &cases.map(|case| case.1)].concat());
    assert!(records.iter().all(|record| record["genre"].is_null() != record["reason"].is_null()));

    let genre_only_run =
        sandbox.run_cli(&["classify", "folder", "--genre-only"]).assert_exit(0, &["folder/4.txt: other language"]);
    assert_eq!(genre_only_run.stdout, format!("\n\n\n\n\n{}\n", get_column(&records, "genre")[0]));
}

#[test]
fn model_precedence_is_flag_env_var_local_genres_builtin() {
    let sandbox = create_trained_sandbox();
    let select_model = |env_value: &str, flags: &[&str]| {
        let mut command =
            sandbox.build_command(&[&["classify", &get_example_song_path(), "--format", "json"], flags].concat());
        let run = CommandOutput::from_command(command.env("LYRICKNN_MODEL", env_value)).assert_success();
        (run.parse_json_lines()[0]["model"].as_str().unwrap().to_owned(), run.stderr)
    };
    let without_warning = |name: &str| (name.to_owned(), String::new());
    assert_eq!(select_model("", &[]), without_warning("builtin"));
    sandbox.write_genre_directories("genres", &split_sample_songs(3).0);
    sandbox
        .write_file("genres/country/mine.txt", "My own truck is rusting by the river where we used to dance all night");
    let (local_model, warning) = select_model("", &[]);
    assert!(local_model == "genres" && warning.lines().count() == 1, "{warning}");
    assert!(warning.contains("./genres") && warning.contains("--model builtin"), "{warning}");
    assert_eq!(select_model("my.model", &[]), without_warning("my.model"));
    assert_eq!(select_model("my.model", &["--model", "builtin"]), without_warning("builtin"));
    assert_eq!(select_model("my.model", &["--genres", "genres"]), without_warning("genres"));
    assert_eq!(select_model("absent.model", &["--model", "my.model"]), without_warning("my.model"));
    assert_eq!(
        sandbox.run_cli(&["info", "--format", "json"]).assert_success().parse_json_lines()[0]["model"],
        "genres"
    );
}

#[test]
fn inapplicable_flags_are_rejected() {
    let sandbox = create_trained_sandbox();
    let cases: [(&[&str], &[&str]); 8] = [
        (&["--method", "bayes"], &["already trained", "--method", "--genres"]),
        (&["--language", "french"], &["already trained", "--language"]),
        (&["--genres", "train.jsonl"], &["cannot be used with"]),
        (&["--k", "0"], &["k is 0", "from 1 to"]),
        (&["--k", "37"], &["k is 37", "from 1 to"]),
        (&["--min-confidence", "70"], &["from 0 to 1"]),
        (&["--top", "0"], &["--top"]),
        (&["--by", "albun"], &["album"]),
    ];
    for (flags, expected_fragments) in cases {
        let run = sandbox.run_cli(&[&["classify", &get_example_song_path(), "--model", "my.model"], flags].concat());
        assert_eq!(run.assert_exit(2, expected_fragments).stdout, "");
    }
    sandbox
        .run_cli(&["classify", &get_example_song_path(), "--model", &get_repo_path("genres")])
        .assert_exit(2, &["is a directory", "--genres"]);
}

#[test]
fn top_probabilities_are_descending_and_sum_to_one() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(4));
    for method in FAST_METHODS {
        sandbox.train_model(&training_songs, &["--method", method]);
        for prediction in sandbox.query_model("classify", &test_songs, &["--top", "99"]) {
            let top = prediction["top"].as_array().unwrap();
            assert_eq!(top[0], json!({"genre": prediction["genre"], "confidence": prediction["confidence"]}));
            let probabilities: Vec<f64> = top.iter().map(|entry| to_f64(&entry["confidence"])).collect();
            assert!(top.len() == 4 && probabilities.iter().rev().is_sorted(), "{method}: {prediction}");
            assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 0.003, "{method}: {prediction}");
        }
    }
    let table = sandbox
        .run_cli(&["classify", &get_example_song_path(), "--top", "2", "--format", "csv"])
        .assert_success()
        .stdout;
    assert!(table.starts_with("id,genre,confidence,reason,genre_2,confidence_2\n"), "{table}");
}

#[test]
fn min_confidence_abstains_only_below_threshold() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(4));
    sandbox.train_model(&training_songs, &[]);
    let unfiltered = sandbox.query_model("classify", &test_songs, &[]);
    // The threshold lies between two printed values, so that rounding does not affect the comparison.
    let mean =
        unfiltered.iter().map(|prediction| to_f64(&prediction["confidence"])).sum::<f64>() / unfiltered.len() as f64;
    let threshold = (mean * 1000.0).floor() / 1000.0 + 0.0005;
    let filtered = sandbox.query_model("classify", &test_songs, &["--min-confidence", &threshold.to_string()]);
    for (prediction, filtered_prediction) in unfiltered.iter().zip(&filtered) {
        let expected = if to_f64(&prediction["confidence"]) < threshold {
            json!([null, "unsure"])
        } else {
            json!([prediction["genre"], null])
        };
        assert_eq!(json!([filtered_prediction["genre"], filtered_prediction["reason"]]), expected);
        assert_eq!(filtered_prediction["confidence"], prediction["confidence"]);
    }
    assert!(get_column(&filtered, "reason").contains(&"unsure") && get_column(&filtered, "reason").contains(&"-"));
}

fn get_group_sizes(records: &[Value]) -> Vec<(&str, u64)> {
    get_column(records, "id").into_iter().zip(records.iter().map(|record| record["songs"].as_u64().unwrap())).collect()
}

#[test]
fn by_artist_aggregates_scores() {
    let sandbox = create_trained_sandbox();
    let mut songs = generate_songs(&[1, 4, 2], 2);
    for (song, artist) in songs.iter_mut().zip(["The Owls", "owls", "OWLS", "The Owls", "Owls", "", "Unknown"]) {
        song["artist"] = artist.into();
    }
    songs.push(json!({"id": "silent", "artist": "Owls", "lyrics": "[Instrumental]"}));
    let group_predictions = sandbox.query_model("classify", &songs, &["--by", "artist"]);
    assert_eq!(get_group_sizes(&group_predictions), [("The Owls", 5), ("2-2-0", 1), ("2-2-1", 1)]);
    assert_eq!(get_column(&group_predictions, "genre"), ["g1", "g2", "g2"]);
    assert_eq!(group_predictions[1]["confidence"], sandbox.query_model("classify", &songs[5..6], &[])[0]["confidence"]);
}

#[test]
fn by_album_groups_by_artist_and_album_title() {
    let sandbox = create_trained_sandbox();
    let credits = [
        ("Ann", "", "Hits"),
        ("Bob", "", "Hits"),
        ("Ann feat. Cy", "Ann", "hits"),
        ("Dee", "Various Artists", "Summer"),
        ("Eve", "Various Artists", "Summer"),
        ("Ann", "", ""),
        ("Ann", "", ""),
    ];
    let mut songs = generate_songs(&[credits.len()], 2);
    for (song, (artist, album_artist, album)) in songs.iter_mut().zip(credits) {
        (song["artist"], song["album_artist"], song["album"]) = (artist.into(), album_artist.into(), album.into());
    }
    let group_predictions = sandbox.query_model("classify", &songs, &["--by", "album"]);
    let single_song_groups = ["Dee - Summer", "Eve - Summer", "2-0-5", "2-0-6"].map(|id| (id, 1));
    assert_eq!(
        get_group_sizes(&group_predictions),
        [&[("Ann - Hits", 2), ("Bob - Hits", 1)][..], &single_song_groups].concat()
    );
}

#[test]
fn by_folder_gives_prediction_or_reason_per_directory() {
    let sandbox = create_trained_sandbox();
    sandbox.write_genre_directories("music", &generate_songs(&[3, 0, 2], 2));
    sandbox.write_file("music/quiet/a.txt", "[Instrumental]");
    let group_predictions = sandbox
        .run_cli(&["classify", "music", "-m", "my.model", "--by", "folder", "--format", "json"])
        .assert_success()
        .parse_json_lines();
    assert_eq!(get_group_sizes(&group_predictions), [("music/g0", 3), ("music/g2", 2), ("music/quiet", 0)]);
    assert_eq!(get_column(&group_predictions, "genre"), ["g0", "g2", "-"]);
    assert_eq!(group_predictions[2]["reason"], "instrumental");
}

#[test]
fn output_is_independent_of_thread_count() {
    let sandbox = create_trained_sandbox();
    let songs = generate_songs(&[1500, 1500, 1500], 2);
    sandbox.write_file("many.jsonl", to_json_lines(&songs));
    let run_with_threads = |thread_count| {
        sandbox
            .run_cli(&["classify", "many.jsonl", "-m", "my.model", "--format", "json", "--threads", thread_count])
            .assert_success()
    };
    let single_threaded = run_with_threads("1");
    assert_eq!(get_column(&single_threaded.parse_json_lines(), "id"), get_column(&songs, "id"));
    assert!(
        run_with_threads("2").stdout == single_threaded.stdout
            && run_with_threads("7").stdout == single_threaded.stdout
    );
}

#[test]
fn predictions_stream_while_stdin_is_open() {
    for thread_count in ["1", "4"] {
        let sandbox = Sandbox::new();
        let mut process = sandbox.build_process(BINARY_PATH);
        process.args(["classify", "--format", "json", "--threads", thread_count]);
        let mut child = process.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line.unwrap())));
        for song in &load_sample_songs("pop")[..3] {
            input.write_all(format!("{song}\n").as_bytes()).unwrap();
            let prediction = receiver
                .recv_timeout(Duration::from_secs(60))
                .expect("timeout: no prediction was printed while stdin was open");
            assert_eq!(serde_json::from_str::<Value>(&prediction).unwrap()["id"], song["id"]);
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn broken_pipe_exits_successfully_without_stderr() {
    let sandbox = Sandbox::new();
    for args in [
        &["classify", &get_example_song_path()][..],
        &["classify", &get_example_song_path(), "--by", "folder"],
        &["explain", &get_example_song_path()],
        &["info"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.build_process(BINARY_PATH).args(args).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn groups_deduplicate_songs_and_discount_short_texts() {
    let (sandbox, lyrics) =
        (Sandbox::new(), std::fs::read_to_string(get_repo_path("examples/scraped-song.txt")).unwrap());
    let get_group_confidence = |texts: Vec<String>| {
        let songs: Vec<_> = texts.iter().map(|text| serde_json::json!({"artist": "Ann", "lyrics": text})).collect();
        sandbox.write_file("album.jsonl", common::songs::to_json_lines(&songs));
        let run = sandbox.run_cli(&["classify", "album.jsonl", "--by", "artist", "--format", "json"]).assert_success();
        run.parse_json_lines()[0]["confidence"].as_f64().unwrap()
    };
    assert_eq!(get_group_confidence(vec![lyrics.clone(); 6]), get_group_confidence(vec![lyrics]));
    assert!(get_group_confidence((0..30).map(|track| format!("God bless you, friend {track}")).collect()) < 0.4);
}

#[test]
fn training_songs_are_flagged_and_top_probability_is_unique() {
    let (sandbox, genres) = (Sandbox::new(), get_repo_path("genres"));
    let run = sandbox.run_cli(&["classify", &genres, "--genres", &genres, "--format", "json"]).assert_success();
    assert!(
        run.stderr.contains("trained on 48 songs")
            && run.parse_json_lines().iter().all(|prediction| prediction["learned"] == true)
    );
    for prediction in sandbox
        .run_cli(&["classify", &genres, "--format", "json", "--probabilities"])
        .assert_success()
        .parse_json_lines()
    {
        assert!(
            prediction["top"][0]["confidence"].as_f64() > prediction["top"][1]["confidence"].as_f64(),
            "{prediction}"
        );
        assert_eq!(prediction[format!("p_{}", prediction["genre"].as_str().unwrap())], prediction["confidence"]);
    }
}

#[test]
fn multi_label_sets_start_with_the_genre_in_every_format() {
    let (sandbox, songs) = (Sandbox::new(), get_repo_path("genres"));
    let classify = |flags: &[&str]| sandbox.run_cli(&[&["classify", &songs, "--multi-label"], flags].concat());
    let records = classify(&["--format", "json"]).assert_success().parse_json_lines();
    let [rows, lines] = [&[][..], &["--genre-only"]].map(|flags| classify(flags).assert_success().stdout);
    assert!(records.iter().any(|record| record["genres"][1].is_string()));
    for ((record, row), line) in records.iter().zip(rows.lines()).zip(lines.lines()) {
        assert_eq!(record["genres"][0], record["genre"]);
        assert_eq!(json!(line.split("; ").collect::<Vec<_>>()), record["genres"]);
        assert_eq!(row.rsplit('\t').next(), Some(line));
    }
    classify(&["--by", "decade"]).assert_exit(2, &["--multi-label"]);
}
