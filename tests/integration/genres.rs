//! Tests the genre tree, multi-label songs, rollup, and evaluation across tree levels.
#![cfg(feature = "cli")]

use serde_json::{Value, json};

use crate::common;
use crate::common::songs::{generate_songs, to_f64, to_json_lines};
use crate::common::{CommandOutput, Sandbox, get_shared_path};

/// Generates, for each label and count in `entries`, that many songs by different artists. Each entry has its own
/// vocabulary.
fn generate_labelled_songs(entries: &[(&str, usize)], seed: u64) -> Vec<Value> {
    let mut songs = generate_songs(&entries.iter().map(|entry| entry.1).collect::<Vec<_>>(), seed);
    for song in &mut songs {
        let entry: usize = song["genre"].as_str().unwrap()[1..].parse().unwrap();
        song["genre"] = entries[entry].0.into();
    }
    songs
}

fn run_command_line(sandbox: &Sandbox, command_line: &str) -> CommandOutput {
    sandbox.run_cli(&command_line.split(' ').collect::<Vec<_>>())
}

/// Trains on `data`, and returns the model's sorted genres and the standard error output.
fn train_and_list_genres(sandbox: &Sandbox, data: &str, flags: &str) -> (Vec<String>, String) {
    let warnings = run_command_line(sandbox, format!("train {data} -o my.model --method bayes {flags}").trim())
        .assert_success()
        .stderr;
    let prediction = sandbox.query_model("classify", &generate_songs(&[1], 9), &["--top", "99"]).remove(0);
    let mut genres: Vec<String> =
        prediction["top"].as_array().unwrap().iter().map(|top| top["genre"].as_str().unwrap().into()).collect();
    genres.sort();
    (genres, warnings)
}

fn create_sandbox_with_songs(songs: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("songs.jsonl", to_json_lines(songs));
    sandbox
}

fn join_fields(records: &[Value], names: &[&str]) -> Vec<String> {
    let join_record =
        |record: &Value| names.iter().map(|name| record[name].as_str().unwrap_or("-")).collect::<Vec<_>>().join("|");
    records.iter().map(join_record).collect()
}

const LABEL_COUNTS: [(&str, usize); 7] = [
    ("Pop", 30),
    ("Shoegaze", 20),
    ("Doom Metal; 80s", 6),
    ("Swedish death metal", 6),
    ("black-metal", 6),
    ("Pop Music", 2),
    ("Other", 3),
];

#[test]
fn only_low_support_genres_merge_into_parent() {
    let sandbox = create_sandbox_with_songs(&generate_labelled_songs(&LABEL_COUNTS, 1));
    let (genres, warnings) = train_and_list_genres(&sandbox, "songs.jsonl", "");
    assert_eq!(genres, ["Metal", "Pop", "Shoegaze"]);
    assert!(warnings.contains("merged 3 genres") && warnings.contains("Doom Metal into Metal"), "{warnings}");
    assert!(warnings.contains("80s") && warnings.contains("3 songs with no label"), "{warnings}");

    let report = run_command_line(&sandbox, "genres songs.jsonl --format json").assert_success().parse_json_lines();
    assert_eq!(
        join_fields(&report, &["label", "read_by", "genre", "family", "learned_as"]),
        [
            "Pop|name|Pop|Pop|Pop",
            "Shoegaze|name|Shoegaze|Rock|Shoegaze",
            "80s|no genre|-|-|-",
            "Doom Metal|name|Doom Metal|Rock|Metal",
            "Swedish death metal|words|Death Metal|Rock|Metal",
            "black-metal|name|Black Metal|Rock|Metal",
            "Pop Music|spelling|Pop|Pop|Pop",
        ]
    );
    assert_eq!(train_and_list_genres(&sandbox, "songs.jsonl", "--no-fold").0.len(), 7);
    assert_eq!(train_and_list_genres(&sandbox, "songs.jsonl", "--fold-to rock,pop").0, ["pop", "rock"]);
    let (genres, warnings) = train_and_list_genres(&sandbox, "songs.jsonl", "--fold-to metal,pop");
    assert_eq!(genres, ["metal", "pop"]);
    assert!(warnings.contains("20 songs with none of the --fold-to genres"), "{warnings}");
}

#[test]
fn single_artist_genre_is_merged_regardless_of_song_count() {
    let mut songs = generate_labelled_songs(&[("Grunge", 30), ("Rock", 20), ("Pop", 20)], 1);
    songs[..30].iter_mut().for_each(|song| song["artist"] = "One Band".into());
    assert_eq!(train_and_list_genres(&create_sandbox_with_songs(&songs), "songs.jsonl", "").0, ["Pop", "Rock"]);
}

#[test]
fn rare_genre_with_low_label_weight_is_merged() {
    let songs = generate_labelled_songs(
        &[("Grunge; Pop; Jazz; Soul; Folk", 80), ("Shoegaze", 16), ("Rock", 20), ("Pop", 800)],
        1,
    );
    let report = run_command_line(&create_sandbox_with_songs(&songs), "genres songs.jsonl --format json")
        .assert_success()
        .parse_json_lines();
    let mappings = join_fields(&report, &["label", "learned_as"]);
    assert!(
        ["Grunge|Rock", "Shoegaze|Shoegaze"].iter().all(|mapping| mappings.contains(&(*mapping).into())),
        "{mappings:?}"
    );
}

#[test]
fn directory_labels_artist_labels_and_small_balanced_sets_are_not_merged() {
    let sandbox = Sandbox::new();
    sandbox.write_genre_directories(
        "folders",
        &generate_labelled_songs(&[("Rock", 30), ("Doom Metal", 2), ("Pop, Soul", 20)], 1),
    );
    assert_eq!(train_and_list_genres(&sandbox, "folders", "").0, ["Doom Metal", "Pop, Soul", "Rock"]);

    let mut songs = generate_labelled_songs(&[("Kid Rock", 30), ("Daft Punk", 2), ("Iggy Pop & Jazz", 20)], 1);
    songs.iter_mut().for_each(|song| song["artist"] = song["genre"].clone());
    let (artists, _) =
        train_and_list_genres(&create_sandbox_with_songs(&songs), "songs.jsonl", "--label-column artist");
    assert_eq!(artists, ["Daft Punk", "Iggy Pop & Jazz", "Kid Rock"]);

    let small_sandbox =
        create_sandbox_with_songs(&generate_labelled_songs(&[("punk", 3), ("metal", 3), ("rock", 3), ("pop", 3)], 1));
    assert_eq!(train_and_list_genres(&small_sandbox, "songs.jsonl", "").0, ["metal", "pop", "punk", "rock"]);
}

#[test]
fn custom_tree_adds_and_moves_genres_and_changes_cache_key() {
    let sandbox = create_sandbox_with_songs(&generate_labelled_songs(
        &[("Pop", 30), ("Folk", 30), ("Bluegrass", 2), ("Country", 30)],
        1,
    ));
    sandbox.write_file(
        "tree.txt",
        "\u{feff}# Mine\r\nfolk\r\n\tHarbour Song = hafenlied\r\n\tBluegrass\r\n\r\nFamily: Metal\r\n",
    );
    let lookup_command = "genres --genre-tree tree.txt --name Hafenlied;newgrass;doom --format json";
    assert_eq!(
        join_fields(
            &run_command_line(&sandbox, lookup_command).assert_success().parse_json_lines(),
            &["genre", "family"]
        ),
        ["Harbour Song|Folk", "Doom Metal|Metal", "Progressive Bluegrass|Folk"]
    );

    sandbox.write_file("song.txt", common::songs::generate_lyrics(0, &mut fastrand::Rng::with_seed(5)));
    let classify = || {
        run_command_line(&sandbox, "classify song.txt --genres songs.jsonl --genre-tree tree.txt")
            .assert_success()
            .stderr
    };
    assert!(classify().contains("Bluegrass into Folk"));
    sandbox.write_file("tree.txt", "Pop\n  Bluegrass\n");
    assert!(classify().contains("Bluegrass into Pop"));

    sandbox.write_file("tree.txt", "Doom Metal\n  Rock\n");
    run_command_line(&sandbox, lookup_command).assert_exit(2, &["tree.txt, line 2", "cannot be a subgenre of"]);
    sandbox.write_file("tree.txt", "Rock > Zolo\n");
    run_command_line(&sandbox, lookup_command).assert_exit(2, &["line 1", "one genre per line"]);
}

#[test]
fn custom_tree_is_used_by_tag_command() {
    use common::audio::{build_mp3, encode_text_frame};
    let sandbox = Sandbox::new();
    for (track, genre) in ["Hafenlied", "Dock Ballad", "Hafenlied", "Dock Ballad", "Unknown"].into_iter().enumerate() {
        let frames = [
            ("TPE1", encode_text_frame("Ada Vale")),
            ("TALB", encode_text_frame("Roads")),
            ("TCON", encode_text_frame(genre)),
        ];
        sandbox.write_file(format!("album/{track}.mp3"), build_mp3(4, &frames));
    }
    sandbox.write_file("tree.txt", "Folk\n  Harbour Song = hafenlied, dock ballad\n");
    let get_confidence = |command_line: &str| {
        run_command_line(&sandbox, command_line).assert_success().parse_json_lines()[4]["confidence"].as_f64()
    };
    assert_eq!(get_confidence("tag album --format json --genre-tree tree.txt"), Some(1.0));
    assert_ne!(get_confidence("tag album --format json"), Some(1.0));
}

#[test]
fn printed_tree_round_trips() {
    let sandbox = Sandbox::new();
    let tree = run_command_line(&sandbox, "genres --tree").assert_success().stdout;
    assert!(tree.lines().count() > 500 && tree.contains("\n  Metal\n    Heavy Metal\n"));
    sandbox.write_file("tree.txt", &tree);
    assert_eq!(run_command_line(&sandbox, "genres --tree --genre-tree tree.txt").assert_success().stdout, tree);
}

#[test]
fn evaluation_compares_at_ancestor_level_and_accepts_any_true_label() {
    let sandbox = Sandbox::new();
    let evaluate_labels = |training_labels: [&str; 3], test_labels: [&str; 3]| {
        sandbox.write_file(
            "train.jsonl",
            to_json_lines(&generate_labelled_songs(&training_labels.map(|label| (label, 20)), 1)),
        );
        sandbox.write_file(
            "test.jsonl",
            to_json_lines(&generate_labelled_songs(&test_labels.map(|label| (label, 10)), 2)),
        );
        run_command_line(&sandbox, "evaluate train.jsonl --test test.jsonl --method bayes --format json")
            .assert_success()
            .parse_json_lines()
            .remove(0)
    };
    let get_correct_counts =
        |report: &Value| ["any_label_accuracy", "family_accuracy"].map(|name| (30.0 * to_f64(&report[name])).round());
    let parent_genres = ["rock", "metal", "pop"];
    let subgenres = ["Classic Rock", "Doom Metal", "Synth-Pop"];
    assert_eq!(get_correct_counts(&evaluate_labels(parent_genres, subgenres)), [30.0, 30.0]);
    let generalised = evaluate_labels(subgenres, parent_genres);
    assert_eq!(
        (get_correct_counts(&generalised), &generalised["widened_genres"]["Doom Metal"]),
        ([30.0, 30.0], &json!("metal"))
    );

    // Rock is incorrect for a metal song if metal is one of the model's genres.
    let swapped = evaluate_labels(parent_genres, ["Doom Metal", "Classic Rock", "Jazz"]);
    assert_eq!((get_correct_counts(&swapped), &swapped["unknown_genres"]), ([0.0, 20.0], &json!(["Jazz"])));
    assert_eq!(
        swapped["families"][1],
        json!({"family": "Rock", "support": 20, "accuracy": 0.0, "family_accuracy": 1.0})
    );

    let multi_label = evaluate_labels(parent_genres, ["Pop; Grunge", "Jazz/Metal", "['metal', 'pop']"]);
    assert_eq!((get_correct_counts(&multi_label), &multi_label["unknown_genres"]), ([30.0, 30.0], &json!([])));
    assert_eq!(to_f64(&multi_label["baseline"]), 20.0 / 30.0);
}

#[test]
fn stats_count_song_in_each_of_its_genres() {
    let sandbox = create_sandbox_with_songs(&generate_labelled_songs(
        &[("Country; Folk", 2), ("Folk", 3), ("Drum & Bass", 1)],
        1,
    ));
    let stats = run_command_line(&sandbox, "stats songs.jsonl --format json").assert_success().parse_json_lines();
    let sizes: Vec<Value> = stats.iter().map(|genre| json!([genre["genre"], genre["songs"]])).collect();
    assert_eq!(sizes, [json!(["Country", 2]), json!(["Drum & Bass", 1]), json!(["Folk", 5])]);
    assert!(run_command_line(&sandbox, "stats songs.jsonl").assert_success().stdout.starts_with("6 songs"));
}

#[test]
fn evaluation_reports_fold_grouping() {
    let evaluate = |edit_song: &dyn Fn(usize, &mut Value), flags: &str| {
        let mut songs = generate_labelled_songs(&[("1980s", 15), ("1990s", 15)], 1);
        songs.iter_mut().enumerate().for_each(|(row, song)| edit_song(row, song));
        let (sandbox, command_line) =
            (create_sandbox_with_songs(&songs), format!("evaluate songs.jsonl --method bayes{flags}"));
        (
            run_command_line(&sandbox, &format!("{command_line} --format json"))
                .assert_success()
                .parse_json_lines()
                .remove(0),
            run_command_line(&sandbox, &command_line).assert_success().stdout,
        )
    };
    let (report, text) = evaluate(&|_, _| {}, "");
    assert_eq!((&report["held_out"], &report["warnings"]), (&json!("artists"), &json!([])));
    assert!(
        text.contains("keep each artist together") && text.contains("Each label") && !text.contains("genre"),
        "{text}"
    );

    for (interval, held_out) in [(1, "songs"), (2, "some_artists")] {
        let (report, text) =
            evaluate(&|row, song| song["artist"] = if row % interval == 0 { json!(null) } else { json!(row) }, "");
        assert_eq!(report["held_out"], held_out);
        assert!(
            !text.contains("each artist together") && text.contains("expect lower accuracy for new artists"),
            "{text}"
        );
    }

    let (report, text) =
        evaluate(&|row, song| song["artist"] = ["Ada", "Bo"][row / 15].into(), " --label-column artist");
    assert_eq!((&report["held_out"], &report["warnings"]), (&json!("songs_of_each_artist"), &json!([])));
    assert!(to_f64(&report["accuracy"]) > 0.9 && text.contains("Each artist"), "{text}");
}

#[test]
fn predictions_path_with_unsupported_extension_is_rejected() {
    for name in ["-", "answers.xlsx", "answers.parquet"] {
        Sandbox::new().run_cli(&["evaluate", "--predictions", name]).assert_exit(2, &[".csv"]);
    }
}

#[test]
fn predictions_file_lists_each_song_in_input_order() {
    let mut songs = generate_labelled_songs(&[("Rock", 20), ("Pop; Soul", 20)], 1);
    songs[3]["genre"] = "Soul".into();
    songs[5]["lyrics"] = "".into();
    let sandbox = create_sandbox_with_songs(&songs);
    let command_line = "evaluate songs.jsonl --method bayes --language none --folds 4 --format json --predictions";
    let report =
        run_command_line(&sandbox, &format!("{command_line} p.jsonl")).assert_success().parse_json_lines().remove(0);
    let saved = std::fs::read_to_string(sandbox.get_path("p.jsonl")).unwrap();
    let saved: Vec<Value> = saved.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(join_fields(&saved, &["id", "artist", "label"]), join_fields(&songs, &["id", "artist", "genre"]));
    assert_eq!(
        saved.iter().filter(|song| song["right"] == true).count() as f64 / 40.0,
        to_f64(&report["any_label_accuracy"])
    );
    assert!((1..=4).all(|fold| saved.iter().filter(|song| song["fold"] == fold).count() >= 9));
    assert_eq!(join_fields(&saved[3..6], &["answer", "reason"]), ["Rock|-", "Rock|-", "-|empty"]);
    for song in saved.iter().filter(|song| song["reason"].is_null()) {
        assert_eq!(song[format!("p_{}", song["answer"].as_str().unwrap())], song["confidence"]);
        assert!((["p_Rock", "p_Pop", "p_Soul"].iter().map(|name| to_f64(&song[name])).sum::<f64>() - 1.0).abs() < 0.01);
    }
    for name in ["p.jsonl", "p.csv", "p.csv"] {
        run_command_line(&sandbox, &format!("{command_line} {name}")).assert_success();
    }
    sandbox.write_file("other.csv", "id,label,artist,lyrics\n");
    run_command_line(&sandbox, &format!("{command_line} other.csv")).assert_exit(2, &["exists and is not"]);
}

#[test]
fn mood_evaluation_reports_artist_overlap_with_training_set() {
    let sandbox = Sandbox::new();
    let moods = std::fs::read_to_string(common::get_repo_path("examples/moods.csv")).unwrap();
    let mut table = csv::Reader::from_reader(moods.as_bytes());
    let rows = table.deserialize::<std::collections::BTreeMap<String, String>>().map(Result::unwrap);
    let (mut training, mut test) = (Vec::new(), Vec::new());
    for (row, row_index) in rows.zip(0..) {
        let artist = if row_index < 2 { "Both".into() } else { format!("a{row_index}") };
        let song = json!({"mood": row["mood"], "lyrics": row["lyrics"], "artist": artist});
        if row_index % 3 == 0 { test.push(song) } else { training.push(song) }
    }
    sandbox.write_file("train.jsonl", to_json_lines(&training));
    sandbox.write_file("test.jsonl", to_json_lines(&test));
    let report = run_command_line(&sandbox, "mood evaluate train.jsonl --test test.jsonl --format json")
        .assert_success()
        .parse_json_lines()
        .remove(0);
    assert_eq!(report["known_to_model"], json!({"songs": 0, "songs_by_artists": 1}));
    assert_eq!(report["unseen"]["scored"], test.len() - 1);
}

#[test]
#[ignore = "needs ../shared"]
fn tree_resolves_style_labels_of_real_corpus() {
    let corpus = get_shared_path("data/corpus/test.jsonl.gz");
    let labels = Sandbox::new()
        .run_cli(&["genres", &corpus, "--label-column", "styles", "--format", "json"])
        .assert_success()
        .parse_json_lines();
    let count_songs = |read_by: &[&str]| -> f64 {
        labels
            .iter()
            .filter(|label| read_by.iter().any(|match_type| label["read_by"] == *match_type))
            .map(|label| to_f64(&label["songs"]))
            .sum()
    };
    let resolved_count = count_songs(&["name", "spelling", "words"]);
    assert!(resolved_count / (resolved_count + count_songs(&["unknown"])) > 0.95);
}
