//! Tests `lyricknn train` and `lyricknn info` with valid and invalid training data.
#![cfg(feature = "cli")]

use std::fs;

use serde_json::{Value, json};

use crate::common;
use crate::common::songs::{
    FAST_METHODS, SAMPLE_GENRES, SPANISH_LYRICS, generate_songs, split_sample_songs, to_f64, to_json_lines,
};
use crate::common::{Sandbox, get_repo_path};

const NO_LANGUAGE_FLAGS: [&str; 2] = ["--language", "none"];

#[test]
fn info_reports_training_settings_and_metrics() {
    let sandbox = Sandbox::new();
    let run = sandbox.run_cli(&["train", &get_repo_path("genres"), "-o", "my.model", "--k", "3", "--seed", "9"]);
    assert_eq!(run.assert_exit(0, &["wrote my.model", "4 genres", "accuracy"]).stdout, "");
    let info = sandbox.get_model_info();
    assert_eq!(json!([info["method"], info["k"], info["seed"], info["language"]]), json!(["knn", 3, 9, "English"]));
    let count_songs = |genre: &str| fs::read_dir(get_repo_path(&format!("genres/{genre}"))).unwrap().count();
    assert_eq!(info["genres"], json!(SAMPLE_GENRES.map(|genre| json!({"name": genre, "songs": count_songs(genre)}))));
    assert_eq!((&info["artists"], &info["cross_validated"]["songs"]), (&json!(0), &info["songs"]));
    assert_eq!(info["cross_validated"]["held_out_by"], "similar_songs");
    assert!(to_f64(&info["cross_validated"]["accuracy"]) > 0.5);
    let text = sandbox.run_cli(&["info", "my.model"]).assert_success().stdout;
    assert!(["k = 3", "English", "macro-F1", "hip-hop"].iter().all(|fragment| text.contains(fragment)), "{text}");
    assert!(
        sandbox
            .run_cli(&["info", "my.model", "--format", "csv"])
            .assert_success()
            .stdout
            .starts_with("genre,songs\ncountry,")
    );
    let builtin =
        sandbox.run_cli(&["info", "builtin", "--format", "json"]).assert_success().parse_json_lines().remove(0);
    assert_eq!(builtin["genres"].as_array().unwrap().len(), 16);
}

#[test]
fn saved_model_matches_model_trained_in_memory() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(3));
    sandbox.write_file("unseen.jsonl", to_json_lines(&test_songs));
    for method in FAST_METHODS {
        sandbox.train_model(&training_songs, &["--method", method]);
        let classify_with = |flags: &[&str]| {
            sandbox.run_cli(&[&["classify", "unseen.jsonl", "--top", "4"], flags].concat()).assert_success()
        };
        assert_eq!(
            classify_with(&["-m", "my.model"]).stdout,
            classify_with(&["--genres", "train.jsonl", "--method", method]).stdout
        );
    }
}

#[test]
fn invalid_input_reports_cause_and_hint_and_writes_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write_genre_directories("two", &generate_songs(&[3, 3], 1));
    sandbox.write_genre_directories("one", &generate_songs(&[6], 1));
    sandbox.write_genre_directories("gap", &generate_songs(&[3, 3], 1));
    fs::create_dir(sandbox.get_path("gap/polka")).unwrap();
    sandbox.write_file("mute/a/1.txt", "[Instrumental]");
    sandbox.write_file("mute/b/1.txt", "");
    let cases: [(&[&str], &[&str]); 10] = [
        (&[], &["no ./genres", "pass a directory"]),
        (&["absent"], &["absent", "check the path"]),
        (&["gap"], &["polka", "has no songs", "remove it"]),
        (&["one"], &["only one genre", "g0", "at least two"]),
        (&["mute"], &["no training song has usable words", "add songs"]),
        (&["two", "--k", "0"], &["k is 0", "from 1 to 6"]),
        (&["two", "--k", "7"], &["k is 7", "only 6", "from 1 to 6"]),
        (&["two", "--penalty", "-1"], &["penalty", "from 0"]),
        (&["two", "--language", "portugese"], &["ortuguese"]),
        (&["two", "--method", "bays"], &["bayes"]),
    ];
    for (args, expected_fragments) in cases {
        sandbox.run_cli(&[&["train", "-o", "my.model"], args].concat()).assert_exit(2, expected_fragments);
        assert!(!sandbox.get_path("my.model").exists(), "{args:?}");
    }
    sandbox.run_cli(&["train", "two", "-o", "absent/my.model"]).assert_exit(2, &["absent", "check the path"]);
    sandbox.run_cli(&["train", "two", "-o", "my.model", "--k", "6"]).assert_success();
}

#[test]
fn song_without_usable_words_is_skipped_with_warning() {
    let (sandbox, mut songs) = (Sandbox::new(), split_sample_songs(3).0);
    songs.push(json!({"id": "hollow", "genre": "pop", "lyrics": "and the of it"}));
    songs.push(json!({"id": "nameless", "genre": "", "lyrics": "thunder on the mountain"}));
    sandbox
        .train_model(&songs, &[])
        .assert_exit(0, &["1 song from training (no usable words): hollow", "1 song with no label"]);
    assert_eq!(sandbox.get_model_info()["songs"], 12);
}

#[cfg(unix)]
#[test]
fn directory_input_skips_hidden_files_and_symlink_cycles() {
    let sandbox = Sandbox::new();
    sandbox.write_genre_directories("genres", &generate_songs(&[3, 3], 1));
    sandbox.write_file("genres/g0/Some Artist/deep.txt", "kamoti lavuse dorike");
    sandbox.write_file("genres/g0/.draft.txt", "kamoti lavuse");
    sandbox.write_file("genres/.trash/old.txt", "kamoti lavuse");
    std::os::unix::fs::symlink("..", sandbox.get_path("genres/g1/loop")).unwrap();
    sandbox.run_cli(&["train", "-o", "my.model"]).assert_success();
    assert_eq!(sandbox.get_model_info()["genres"], json!([{"name": "g0", "songs": 4}, {"name": "g1", "songs": 3}]));
}

/// Generates songs of two genres. Each line is one of `templates` with `_` replaced by a word from the genre's
/// `topics`.
fn generate_songs_from_templates(templates: &[&str], topics: [[&str; 5]; 2], seed: u64) -> Vec<Value> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut make_song = |genre: usize| {
        let make_line = |_| rng.choice(templates).unwrap().replace('_', rng.choice(topics[genre]).unwrap()) + "\n";
        json!({"genre": format!("g{genre}"), "lyrics": (0..6).map(make_line).collect::<String>()})
    };
    (0..24).map(|index| make_song(index % 2)).collect()
}

fn generate_spanish_songs(seed: u64) -> Vec<Value> {
    let templates = [
        "Cuando llega la noche pienso en los _",
        "Nadie quiere hablar de mis _ conmigo",
        "Yo siempre he soñado con unos _ muy lejanos",
        "Pero los _ ya no vuelven a mi pueblo",
        "Y ahora tengo que dejar estos _ para siempre",
    ];
    let sea_words = ["barcos", "puertos", "marineros", "pescadores", "faros"];
    generate_songs_from_templates(
        &templates,
        [sea_words, ["caballos", "ranchos", "sombreros", "ganados", "vaqueros"]],
        seed,
    )
}

#[test]
fn train_detects_language_of_songs() {
    let sandbox = Sandbox::new();
    for method in ["knn", "cosine"] {
        sandbox.train_model(&generate_spanish_songs(1), &["--method", method]);
        let info = sandbox.get_model_info();
        assert_eq!((&info["language"], &info["uses_builtin"]), (&json!("Spanish"), &json!(method == "knn")));
        assert!(sandbox.measure_accuracy(&generate_spanish_songs(2)) > 0.9, "{method}");
        assert_eq!(sandbox.query_model("classify", &split_sample_songs(1).0, &[])[0]["reason"], "other language");
    }
}

#[test]
fn model_stores_stemmer_and_stop_words_and_language_flag_overrides_them() {
    let sandbox = Sandbox::new();
    // The training set contains only the plural forms.
    let songs = ["caballo rancho vaquero", "pero los de la"].map(|lyrics| json!({"lyrics": lyrics}));
    let get_reasons = |flags: &[&str]| {
        sandbox.train_model(&generate_spanish_songs(1), &[&["--method", "classic", "--penalty", "0"], flags].concat());
        sandbox
            .query_model("classify", &songs, &[])
            .iter()
            .map(|prediction| prediction["reason"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(get_reasons(&[]), [json!(null), json!("no usable words")]);
    assert_eq!(get_reasons(&["--language", "none"]), [json!("no usable words"), json!(null)]);

    sandbox.train_model(&split_sample_songs(3).0, &["--language", "spanish"]);
    assert_eq!(sandbox.get_model_info()["language"], "Spanish");
    assert_ne!(
        sandbox.query_model("classify", &[json!({"lyrics": SPANISH_LYRICS})], &[])[0]["reason"],
        "other language"
    );
}

#[test]
fn train_supports_scripts_without_spaces() {
    let templates =
        ["我每天都想起那个_", "你说_已经不在了", "我们一起走过_的时候", "没有人知道_在哪里", "今夜的_让我难忘"];
    let topics = [["大海", "渔船", "港口", "浪花", "灯塔"], ["草原", "骏马", "牧场", "帐篷", "羊群"]];
    let sandbox = Sandbox::new();
    for method in FAST_METHODS {
        sandbox.train_model(&generate_songs_from_templates(&templates, topics, 1), &["--method", method]);
        assert!(sandbox.measure_accuracy(&generate_songs_from_templates(&templates, topics, 2)) > 0.85, "{method}");
    }
}

#[test]
fn transfer_learning_improves_small_dataset_regardless_of_label_names() {
    let (sandbox, (mut training_songs, mut test_songs)) = (Sandbox::new(), split_sample_songs(3));
    for song in training_songs.iter_mut().chain(&mut test_songs) {
        song["genre"] =
            format!("shelf {}", SAMPLE_GENRES.iter().position(|genre| song["genre"] == *genre).unwrap()).into();
    }
    let train_and_evaluate = |flags: &[&str]| {
        sandbox.train_model(&training_songs, flags);
        (sandbox.measure_accuracy(&test_songs), sandbox.get_model_info()["uses_builtin"] == true)
    };
    let (with_transfer, from_scratch) = (train_and_evaluate(&[]), train_and_evaluate(&["--from-scratch"]));
    assert!(
        with_transfer.1 && !from_scratch.1 && with_transfer.0 > from_scratch.0,
        "with transfer: {with_transfer:?}, from scratch: {from_scratch:?}"
    );
}

#[test]
fn transfer_learning_preserves_accuracy_on_unrelated_genres() {
    let (sandbox, (mut test_songs, mut training_songs)) = (Sandbox::new(), split_sample_songs(4));
    // The new genres are independent of the original genres.
    for (index, song) in training_songs.iter_mut().chain(&mut test_songs).enumerate() {
        let (genre, line) =
            [("north", "walrus glacier tundra igloo"), ("south", "papaya monsoon iguana lagoon")][index % 2];
        song["lyrics"] = format!("{}\n{}", song["lyrics"].as_str().unwrap(), format!("{line}\n").repeat(3)).into();
        song["genre"] = genre.into();
    }
    let train_and_evaluate = |flags: &[&str]| {
        sandbox.train_model(&training_songs, flags);
        sandbox.measure_accuracy(&test_songs)
    };
    let (with_transfer, from_scratch) = (train_and_evaluate(&[]), train_and_evaluate(&["--from-scratch"]));
    assert!(
        with_transfer > 0.85 && with_transfer > from_scratch - 0.07,
        "with transfer: {with_transfer}, from scratch: {from_scratch}"
    );
}

/// Generates songs of two genres that differ only in the `energy` column.
fn generate_songs_with_energy(seed: u64) -> Vec<Value> {
    let mut songs = generate_songs(&[80], seed);
    for (index, song) in songs.iter_mut().enumerate() {
        song["genre"] = ["calm", "loud"][index % 2].into();
        song["energy"] = json!((index % 2) as f64 * 0.6 + (index % 7) as f64 * 0.05);
        song["tempo"] = json!(90 + index % 11);
    }
    songs
}

#[test]
fn numeric_columns_are_used_as_features_and_missing_values_are_reported() {
    let (sandbox, mut training_songs, mut test_songs) =
        (Sandbox::new(), generate_songs_with_energy(1), generate_songs_with_energy(2));
    (training_songs[0]["energy"], training_songs[1]["energy"]) = (json!(null), json!(""));
    sandbox.train_model(&training_songs, &NO_LANGUAGE_FLAGS);
    assert!(sandbox.measure_accuracy(&test_songs) < 0.7);
    let run = sandbox.train_model(&training_songs, &[&NO_LANGUAGE_FLAGS[..], &["--features", "energy,tempo"]].concat());
    run.assert_exit(0, &["`energy` is missing for 2 songs"]);
    assert_eq!(sandbox.get_model_info()["features"], json!(["energy", "tempo"]));
    assert!(sandbox.measure_accuracy(&test_songs) > 0.9);

    test_songs[0]["energy"] = json!(null);
    sandbox.write_file("gaps.jsonl", to_json_lines(&test_songs));
    for command in ["classify", "explain"] {
        let run = sandbox.run_cli(&[command, "gaps.jsonl", "-m", "my.model", "--format", "json"]);
        let predictions = run.assert_exit(0, &["`energy` is missing for 1 song"]).parse_json_lines();
        assert!(to_f64(&predictions[0]["confidence"]) < to_f64(&predictions[2]["confidence"]), "{command}");
    }
}

#[test]
fn unknown_or_unsupported_numeric_columns_are_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write_file("songs.jsonl", to_json_lines(&generate_songs_with_energy(1)));
    let train = |flags: &[&str]| sandbox.run_cli(&[&["train", "songs.jsonl", "-o", "my.model"], flags].concat());
    train(&["--features", "enregy"]).assert_exit(2, &["enregy", "energy"]);
    train(&["--features", "energy", "--method", "bayes"]).assert_exit(2, &["does not support --features", "knn"]);
    assert!(!sandbox.get_path("my.model").exists());
}

#[test]
fn model_bytes_are_independent_of_thread_count() {
    let sandbox = Sandbox::new();
    let (english_songs, synthetic_songs) = (split_sample_songs(12).0, generate_songs(&[1500, 900, 300], 1));
    let cases = FAST_METHODS.map(|method| (&synthetic_songs, method, "none"));
    for (songs, method, language) in cases.into_iter().chain([(&english_songs, "knn", "english")]) {
        let train_with_threads = |thread_count| {
            sandbox.train_model(songs, &["--method", method, "--language", language, "--threads", thread_count]);
            fs::read(sandbox.get_path("my.model")).unwrap()
        };
        assert!(train_with_threads("1") == train_with_threads("5"), "{method} in {language}");
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
#[ignore = "needs qemu-x86_64"]
fn models_and_predictions_are_identical_without_avx2() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(6));
    sandbox.write_file("unseen.jsonl", to_json_lines(&test_songs));
    let run_without_avx2 = |args: &[&str]| {
        let mut command = assert_cmd::Command::from_std(sandbox.build_process("qemu-x86_64"));
        common::CommandOutput::from_command(command.args(["-cpu", "Nehalem", common::BINARY_PATH]).args(args))
            .assert_success()
            .stdout
    };
    let assert_same_output =
        |args: &[&str]| assert!(run_without_avx2(args) == sandbox.run_cli(args).assert_success().stdout, "{args:?}");
    assert_same_output(&["classify", "unseen.jsonl", "--top", "11"]);
    assert_same_output(&["explain", &get_repo_path("examples/song.txt"), "--format", "json"]);
    for method in FAST_METHODS {
        sandbox.train_model(&training_songs, &["--method", method]);
        run_without_avx2(&["train", "train.jsonl", "-o", "old.model", "--method", method]);
        let [native_bytes, emulated_bytes] =
            ["my.model", "old.model"].map(|name| fs::read(sandbox.get_path(name)).unwrap());
        assert!(native_bytes == emulated_bytes, "{method}");
        assert_same_output(&["classify", "unseen.jsonl", "--top", "4", "-m", "my.model"]);
    }
}

/// Includes `--k` only if `method` uses neighbours.
fn build_method_flags<'a>(method: &'a str, k: &'a str) -> Vec<&'a str> {
    let uses_neighbours = method != "linear" && !method.starts_with("bayes");
    ["--method", method, "--language", "none"]
        .into_iter()
        .chain(["--k", k].into_iter().filter(|_| uses_neighbours))
        .collect()
}

#[test]
fn train_scales_to_100_and_500_genres() {
    let sandbox = Sandbox::new();
    for (genre_count, methods) in [(100, &["knn", "linear", "cosine", "bayes"][..]), (500, &["knn", "bayes"])] {
        let (training_songs, test_songs) =
            (generate_songs(&vec![3; genre_count], 1), generate_songs(&vec![1; genre_count], 2));
        for method in methods {
            sandbox.train_model(&training_songs, &build_method_flags(method, "3"));
            let accuracy = sandbox.measure_accuracy(&test_songs);
            assert!(accuracy > 0.9, "{method} on {genre_count}: {accuracy}");
            let prediction =
                sandbox.query_model("classify", &test_songs[genre_count - 1..], &["--top", "999"]).remove(0);
            assert_eq!(prediction["top"].as_array().unwrap().len(), genre_count);
        }
    }
}

#[test]
fn minority_genre_has_high_recall_at_1000_to_1_imbalance() {
    let (sandbox, training_songs) = (Sandbox::new(), generate_songs(&[5000, 5, 50], 1));
    for method in ["knn", "linear", "cosine"] {
        sandbox.train_model(&training_songs, &["--method", method, "--language", "none"]);
        for sizes in [[40, 0, 0], [0, 40, 0], [0, 0, 40]] {
            let recall = sandbox.measure_accuracy(&generate_songs(&sizes, 2));
            assert!(recall > 0.8, "{method} on {sizes:?}: {recall}");
        }
    }
}

#[test]
fn one_song_per_genre_trains_without_validation_metrics() {
    let sandbox = Sandbox::new();
    for method in FAST_METHODS {
        sandbox.train_model(&generate_songs(&[1, 1, 1], 1), &build_method_flags(method, "1"));
        let accuracy = sandbox.measure_accuracy(&generate_songs(&[10, 10, 10], 2));
        assert!(accuracy > 0.8, "{method}: {accuracy}");
        assert_eq!(sandbox.get_model_info()["cross_validated"], json!(null), "{method}");
    }
}

#[test]
fn train_supports_one_artist_per_genre() {
    let (sandbox, mut songs) = (Sandbox::new(), generate_songs(&[10, 10, 10], 1));
    songs.iter_mut().for_each(|song| song["artist"] = song["genre"].clone());
    for method in FAST_METHODS {
        sandbox.train_model(&songs, &["--method", method, "--language", "none"]);
        let (accuracy, info) = (sandbox.measure_accuracy(&generate_songs(&[10, 10, 10], 2)), sandbox.get_model_info());
        assert!(accuracy > 0.85 && info["artists"] == 3, "{method}: {accuracy}, {info}");
    }
}

#[test]
fn missing_artist_names_do_not_change_predictions() {
    let (sandbox, mut named) = (Sandbox::new(), generate_songs(&[30, 30, 30], 1));
    // Label noise puts songs near the decision boundary, where biased out-of-fold scores would change the vote.
    named.iter_mut().step_by(2).zip(0..).for_each(|(song, index)| song["genre"] = json!(format!("g{}", index % 3)));
    let unnamed: Vec<Value> =
        named.iter().map(|song| json!({"genre": song["genre"], "lyrics": song["lyrics"]})).collect();
    let predict_genres = |songs: &[Value]| -> Vec<Value> {
        sandbox.train_model(songs, &NO_LANGUAGE_FLAGS);
        let predictions = sandbox.query_model("classify", &generate_songs(&[20; 5], 2), &[]);
        predictions.iter().map(|prediction| prediction["genre"].clone()).collect()
    };
    assert_eq!(predict_genres(&named), predict_genres(&unnamed));
    assert_eq!(sandbox.get_model_info()["cross_validated"]["held_out_by"], "similar_songs");
}
