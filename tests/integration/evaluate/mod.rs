//! `lyricknn evaluate`, on synthetic songs with known labels.
#![cfg(feature = "cli")]

mod protocols;
mod reference;

use serde_json::{Value, json};

use crate::common::{CommandOutput, Sandbox, browser, get_repo_path, get_shared_path};

const MARKUP_WITH_ESCAPES: &str = "<script>alert(1)</script>\u{1b}[31m";

/// Returns a unique alphabetic word for each `number`.
fn generate_word(number: usize) -> String {
    number.to_string().bytes().flat_map(|digit| [b"bdfgklmnpr"[usize::from(digit - b'0')] as char, 'o']).collect()
}

/// Returns 48 words, each drawn from the 30 words of `topic` with probability `purity`, and otherwise from 300 shared
/// words.
fn generate_lyrics(topic: usize, purity: f64, seed: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let mut sample_word =
        |_| generate_word(if rng.f64() < purity { 1000 + 30 * topic + rng.usize(..30) } else { rng.usize(..300) });
    (0..8).map(|_| (0..6).map(&mut sample_word).collect::<Vec<_>>().join(" ") + "\n").collect()
}

fn build_song(genre: &str, artist: &str, title: &str, lyrics: &str) -> Value {
    json!({"id": title, "title": title, "genre": genre, "artist": artist, "lyrics": lyrics})
}

/// Returns four songs by each of `artist_count` artists per genre. Each `batch` has different artists and songs.
fn generate_corpus(genre_count: usize, artist_count: usize, purity: f64, batch: usize) -> Vec<Value> {
    let song_at = |index: usize| {
        let (genre, seed) = (index / (4 * artist_count), 100_000 * batch + index);
        build_song(
            &format!("G{genre}"),
            &format!("a{}", seed / 4),
            &format!("s{seed}"),
            &generate_lyrics(genre, purity, seed),
        )
    };
    (0..genre_count * artist_count * 4).map(song_at).collect()
}

fn create_sandbox(tables: &[(&str, &[Value])]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, songs) in tables {
        sandbox.write_file(name, songs.iter().map(|song| format!("{song}\n")).collect::<String>());
    }
    sandbox
}

fn run_command(sandbox: &Sandbox, line: &str) -> CommandOutput {
    sandbox.run_cli(&line.split(' ').collect::<Vec<_>>())
}

/// Returns the JSON objects without `provenance`, which differs between equivalent commands.
fn run_evaluate(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let command = format!("evaluate {flags} --language none --format json");
    let mut reports = run_command(sandbox, &command).assert_success().parse_json_lines();
    reports.iter_mut().for_each(|report| drop(report["provenance"].take()));
    reports
}

fn get_f64(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((get_f64(value) - expected).abs() <= tolerance, "{value} is not {expected}");
}

#[test]
fn metrics_match_values_computed_from_classify() {
    let test = generate_corpus(5, 10, 0.04, 1);
    let sandbox = create_sandbox(&[("train.jsonl", &generate_corpus(5, 10, 0.04, 0)), ("test.jsonl", &test)]);
    run_command(&sandbox, "train train.jsonl -o m --language none").assert_success();
    let classify = |flags: &str| {
        run_command(&sandbox, &format!("classify test.jsonl -m m --format json {flags}"))
            .assert_success()
            .parse_json_lines()
    };
    let predictions = classify("--top 3");
    let count = |predicate: &dyn Fn(&Value, &Value) -> bool| {
        test.iter().zip(&predictions).filter(|(song, prediction)| predicate(song, prediction)).count() as f64
    };
    let report = &run_evaluate(&sandbox, "train.jsonl --test test.jsonl")[0];
    assert_eq!(report, &run_evaluate(&sandbox, "--model m --test test.jsonl")[0]);
    assert_eq!(report, &run_evaluate(&sandbox, "test.jsonl --model m")[0]);

    let correct_count = count(&|song, prediction| song["genre"] == prediction["genre"]);
    assert!((60.0..190.0).contains(&correct_count), "{correct_count}");
    assert_near(&report["accuracy"], correct_count / 200.0, 1e-12);
    assert_near(&report["baseline"], 0.2, 1e-12);
    let top3_count = count(&|song, prediction| {
        prediction["top"].as_array().unwrap().iter().any(|top| top["genre"] == song["genre"])
    });
    assert_near(&report["top3_accuracy"], top3_count / 200.0, 1e-12);
    let mut f1_sum = 0.0;
    for label in report["labels"].as_array().unwrap() {
        let genre = &label["label"];
        let true_positives = count(&|song, prediction| song["genre"] == *genre && prediction["genre"] == *genre);
        let predicted_count = count(&|_, prediction| prediction["genre"] == *genre);
        assert_near(&label["precision"], true_positives / predicted_count, 1e-12);
        assert_near(&label["recall"], true_positives / 40.0, 1e-12);
        let predicted_as_g0 = count(&|song, prediction| song["genre"] == *genre && prediction["genre"] == "G0");
        assert_eq!(report["confusion"][genre.as_str().unwrap()]["G0"].as_f64().unwrap_or(0.0), predicted_as_g0);
        f1_sum += 2.0 * true_positives / (40.0 + predicted_count);
    }
    assert_near(&report["macro_f1"], f1_sum / 5.0, 1e-12);
    let mut bin_errors = [0.0; 10];
    for (song, prediction) in test.iter().zip(&predictions) {
        let confidence = get_f64(&prediction["confidence"]);
        bin_errors[((confidence * 10.0) as usize).min(9)] +=
            confidence - f64::from(song["genre"] == prediction["genre"]);
    }
    // `classify` rounds, which can move a song to the next bin.
    assert_near(&report["calibration_error"], bin_errors.map(f64::abs).iter().sum::<f64>() / 200.0, 0.015);

    let coverage = report["coverage"].as_array().unwrap();
    let point = &coverage[coverage.len() / 2];
    let thresholded = classify(&format!("--min-confidence {}", point["min_confidence"]));
    let kept: Vec<_> = test.iter().zip(&thresholded).filter(|(_, prediction)| !prediction["genre"].is_null()).collect();
    let correct_count = kept.iter().filter(|(song, prediction)| song["genre"] == prediction["genre"]).count();
    assert_near(&point["coverage"], kept.len() as f64 / 200.0, 1e-12);
    assert_near(&point["accuracy"], correct_count as f64 / kept.len() as f64, 1e-12);

    let pooled = classify("--by artist");
    let correct_count = pooled
        .iter()
        .zip(test.chunks(4))
        .filter(|(prediction, songs)| prediction["genre"] == songs[0]["genre"])
        .count();
    let by_artist = &run_evaluate(&sandbox, "--model m --test test.jsonl --by artist")[0];
    assert_eq!(by_artist["scored"], 50);
    assert_near(&by_artist["accuracy"], correct_count as f64 / 50.0, 1e-12);
}

#[test]
fn k_list_matches_individual_k_runs() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(3, 12, 0.03, 0))]);
    for flags in ["a.jsonl --method knn,cosine,classic", "a.jsonl --method knn,cosine --pool-size 2"] {
        let all_runs = run_evaluate(&sandbox, &format!("{flags} --k 31,1-2,9,25,30"));
        for k in [1, 2, 9, 25, 30, 31] {
            for single_run in run_evaluate(&sandbox, &format!("{flags} --k {k}")) {
                let matching_run =
                    all_runs.iter().find(|run| run["k"] == k && run["method"] == single_run["method"]).unwrap();
                assert_eq!(matching_run["confusion"], single_run["confusion"], "{flags} {} {k}", single_run["method"]);
            }
        }
    }
}

#[test]
fn grouped_folds_prevent_artist_and_duplicate_leakage() {
    let by_artist = |index: usize| {
        let artist = index / 5;
        build_song(
            ["x", "y"][artist % 2],
            &format!("a{artist}"),
            &format!("s{index}"),
            &generate_lyrics(artist, 0.5, index),
        )
    };
    let mut songs: Vec<Value> = (0..200).map(by_artist).collect();
    let copy = |index: usize| {
        build_song(["x", "y"][index / 2 % 2], "", &format!("s{index}"), &generate_lyrics(0, 0.0, index / 2))
    };
    let copies: Vec<Value> = (0..200).map(copy).collect();
    let with_artists = create_sandbox(&[("a.jsonl", &songs), ("copies.jsonl", &copies)]);
    for table in ["a.jsonl", "copies.jsonl"] {
        let accuracy = get_f64(&run_evaluate(&with_artists, &format!("{table} --method cosine --k 1"))[0]["accuracy"]);
        assert!(accuracy < 0.7, "{table}: {accuracy}");
    }
    songs.iter_mut().for_each(|song| song["artist"] = "".into());
    let leaky = &run_evaluate(&create_sandbox(&[("a.jsonl", &songs)]), "a.jsonl --method cosine --k 1")[0];
    assert!(get_f64(&leaky["accuracy"]) > 0.95);
    assert_eq!(leaky["songs_without_artist"], 200);
}

#[test]
fn confidence_interval_accounts_for_artist_clustering() {
    // All ten songs of five of the twenty artists use the other genre's words.
    let test = |has_artists: bool| -> Vec<Value> {
        let song_at = |index: usize| {
            let artist = if has_artists { format!("t{}", index / 10) } else { String::new() };
            build_song(
                "G0",
                &artist,
                &format!("t{index}"),
                &generate_lyrics(usize::from(index < 50), 0.6, 5000 + index),
            )
        };
        (0..200).map(song_at).collect()
    };
    let sandbox = create_sandbox(&[
        ("a.jsonl", &generate_corpus(2, 5, 0.6, 0)),
        ("b.jsonl", &test(true)),
        ("c.jsonl", &test(false)),
    ]);
    // statsmodels' Wilson intervals of 0.75 for 19 and 199 songs, at t(19) and t(199).
    for (table, expected) in [("b.jsonl", [0.50996, 0.89636]), ("c.jsonl", [0.68507, 0.80535])] {
        let report = &run_evaluate(&sandbox, &format!("a.jsonl --test {table} --method bayes"))[0];
        assert_eq!(report["accuracy"], 0.75);
        (0..2).for_each(|end| assert_near(&report["accuracy_interval"][end], expected[end], 1e-5));
    }
}

#[test]
fn all_methods_are_ranked_with_paired_differences_in_every_format() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(3, 8, 0.05, 0))]);
    let runs = run_evaluate(&sandbox, "a.jsonl --method all --k 3,5");
    assert_eq!(runs.len(), 11);
    assert_eq!(runs, run_evaluate(&sandbox, "a.jsonl --method ALL,knn --k 5,3 --threads 1"));
    let best = runs.iter().map(|run| get_f64(&run["accuracy"])).fold(0.0, f64::max);
    assert_eq!(runs.iter().filter(|run| run["against_best"].is_null()).count(), 1);
    for run in runs.iter().filter(|run| !run["against_best"].is_null()) {
        let (difference, interval) = (get_f64(&run["accuracy"]) - best, &run["against_best"]["interval"]);
        assert_near(&run["against_best"]["accuracy"], difference, 1e-12);
        assert!(get_f64(&interval[0]) <= difference + 1e-12 && difference - 1e-12 <= get_f64(&interval[1]));
    }
    let output = |format: &str| {
        run_command(&sandbox, &format!("evaluate a.jsonl --method all --k 3,5{format}")).assert_success()
    };
    assert_eq!(output(" --format tsv").stdout.lines().count(), 11);
    assert!(output(" --format csv").stdout.starts_with("method,k,accuracy,macro_f1,"));
    let text = output("").assert_exit(0, &["networks"]).stdout;
    for fragment in ["Methods, ranked", "Accuracy against k", "95% interval", "Majority baseline", "Confusion matrix"] {
        assert!(text.contains(fragment), "{fragment} not in {text}");
    }
}

#[test]
fn abstentions_and_unknown_genres_count_as_errors_and_are_reported() {
    let test = [
        build_song("g-0", "p", "right", &generate_lyrics(0, 0.6, 901)),
        build_song("G1", "q", "silent", "[Instrumental]"),
        build_song("G1", "r", "blank", ""),
        build_song("Polka", "s", "foreign", &generate_lyrics(1, 0.6, 902)),
    ];
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(2, 5, 0.6, 0)), ("b.jsonl", &test)]);
    let report = &run_evaluate(&sandbox, "a.jsonl --test b.jsonl")[0];
    assert_eq!((&report["accuracy"], &report["top3_accuracy"]), (&json!(0.25), &json!(0.25)));
    assert_eq!(report["unanswered"], json!({"empty": 1, "instrumental": 1}));
    assert_eq!(report["unknown_genres"], json!(["Polka"]));
    assert!(
        run_command(&sandbox, "evaluate a.jsonl --test b.jsonl")
            .assert_success()
            .stdout
            .contains("count as wrong: Polka")
    );
}

#[test]
fn overlapping_test_set_reports_unseen_metrics() {
    let (train, unseen_songs) = (generate_corpus(3, 6, 0.03, 0), generate_corpus(3, 3, 0.03, 1));
    let mut mixed = [&train[..20], &unseen_songs[..]].concat();
    mixed.push(build_song("G0", "A0", "new song", &generate_lyrics(0, 0.03, 7777)));
    let sandbox = create_sandbox(&[("a.jsonl", &train), ("mixed.jsonl", &mixed), ("fresh.jsonl", &unseen_songs)]);
    run_command(&sandbox, "train a.jsonl -o m --language none").assert_success();
    let clean = &run_evaluate(&sandbox, "a.jsonl --test fresh.jsonl")[0];
    assert_eq!(clean["warnings"], json!([]));
    for source in ["a.jsonl", "--model m"] {
        let report = &run_evaluate(&sandbox, &format!("{source} --test mixed.jsonl"))[0];
        assert_eq!(report["known_to_model"], json!({"songs": 20, "songs_by_artists": 1}));
        assert_eq!((&report["unseen"]["accuracy"], &report["unseen"]["scored"]), (&clean["accuracy"], &json!(36)));
    }
    assert!(
        run_command(&sandbox, "evaluate a.jsonl --test a.jsonl").assert_success().stdout.contains("no song is unseen")
    );
}

#[test]
fn too_few_artists_produce_warning_or_error() {
    let few_artist_songs =
        [generate_corpus(2, 1, 0.6, 0), generate_corpus(2, 1, 0.6, 1), generate_corpus(3, 1, 0.6, 2).split_off(8)]
            .concat();
    let sandbox = create_sandbox(&[
        ("a.jsonl", &few_artist_songs),
        ("two.jsonl", &few_artist_songs[..8]),
        ("one.jsonl", &few_artist_songs[..4]),
    ]);
    let text = run_command(&sandbox, "evaluate a.jsonl --folds 10").assert_success().stdout;
    assert!(text.contains("5 folds, not 10") && text.contains("count as wrong: G2."), "{text}");
    run_command(&sandbox, "evaluate two.jsonl").assert_exit(2, &["G0, G1", "other artists"]);
    run_command(&sandbox, "evaluate one.jsonl").assert_exit(2, &["only one genre"]);
}

#[test]
fn invalid_flags_report_cause_and_hint() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(2, 5, 0.6, 0))]);
    for (flags, phrases) in [
        ("a.jsonl --k 0", ["k is 0", "1 or more"]),
        ("a.jsonl --k -3", ["an integer", "1-25"]),
        ("a.jsonl --k 3,33", ["k is 33", "from 1 to 32"]),
        ("a.jsonl --k 1-99999999999", ["limit of 200", "list fewer"]),
        ("a.jsonl --folds 1", ["fold", "2 or more"]),
        ("a.jsonl --method cosin", ["similar", "cosine"]),
        ("a.jsonl --pool-size 5", ["no group has 5", "smaller"]),
        ("a.jsonl --model builtin --test a.jsonl", ["already trained", "omit"]),
        ("a.jsonl --model builtin --method bayes", ["already trained", "--method"]),
        ("a.jsonl --test missing.csv", ["missing.csv", "check the path"]),
        ("--k 5", ["no ./genres", "pass a directory"]),
    ] {
        run_command(&sandbox, &format!("evaluate {flags}")).assert_exit(2, &phrases);
    }
}

#[test]
fn numeric_features_improve_accuracy_on_uninformative_lyrics() {
    let mut songs = generate_corpus(2, 15, 0.0, 0);
    songs.iter_mut().zip(0..).for_each(|(song, index)| song["energy"] = json!(index / 60 * 50 + index % 7));
    let sandbox = create_sandbox(&[("a.jsonl", &songs)]);
    assert!(get_f64(&run_evaluate(&sandbox, "a.jsonl")[0]["accuracy"]) < 0.7);
    let runs = run_evaluate(&sandbox, "a.jsonl --features energy --method all");
    assert!(runs.len() == 2 && runs.iter().all(|run| get_f64(&run["accuracy"]) > 0.9), "{runs:?}");
}

#[test]
fn suspects_reports_injected_label_error_and_duplicate() {
    let mut songs = generate_corpus(3, 10, 0.5, 0);
    songs[7]["genre"] = "G2".into();
    songs.push(build_song("G1", "cover band", "cover", songs[50]["lyrics"].as_str().unwrap()));
    let sandbox = create_sandbox(&[("a.jsonl", &songs)]);
    let report = &run_evaluate(&sandbox, "a.jsonl --suspects")[0];
    assert_eq!(report["suspects"].as_array().unwrap().len(), 1);
    assert_eq!((&report["suspects"][0]["id"], &report["suspects"][0]["answer"]), (&json!("s7"), &json!("G0")));
    assert_eq!(report["duplicates"], json!([[{"id": "s50", "label": "G1"}, {"id": "cover", "label": "G1"}]]));
    let rows =
        run_command(&sandbox, "evaluate a.jsonl --suspects --language none --format csv").assert_success().stdout;
    assert!(rows.contains("\ns7,G2,label,G0,") && rows.ends_with("\ncover,G1,duplicate,,,s50\n"), "{rows}");
}

#[test]
fn output_size_is_bounded_for_many_genres() {
    let sandbox = create_sandbox(&[("a.jsonl", &generate_corpus(120, 2, 0.1, 0))]);
    let text =
        run_command(&sandbox, "evaluate a.jsonl --method bayes --folds 2 --html page.html").assert_success().stdout;
    assert!(text.contains("most frequent errors") && text.lines().all(|line| line.len() <= 100), "{text}");
    assert!(sandbox.get_path("page.html").metadata().unwrap().len() < 300_000);
}

fn generate_html_with_markup() -> Sandbox {
    let mut songs = generate_corpus(3, 6, 0.03, 0);
    for (index, song) in songs.iter_mut().enumerate() {
        (song["title"], song["id"]) =
            (format!("{MARKUP_WITH_ESCAPES} {index}").into(), format!("<img src=x> {index}").into());
    }
    songs[..24].iter_mut().for_each(|song| song["genre"] = MARKUP_WITH_ESCAPES.into());
    let sandbox = create_sandbox(&[("a&b.jsonl", &songs)]);
    let output = run_command(
        &sandbox,
        "evaluate a&b.jsonl --method knn,bayes --k 1-3 --suspects --learning-curve --html page.html",
    )
    .assert_success();
    assert!(!output.stdout.contains('\u{1b}') && !output.stderr.contains('\u{1b}'));
    sandbox
}

fn assert_html_complete(page: &str) {
    let fragments = [
        "Confusion",
        "Accuracy against k",
        "Calibration",
        "against coverage",
        "by method",
        "Most confident errors",
        "Learning curve",
        "SHA-256",
    ];
    for fragment in fragments.into_iter().chain(["&lt;script&gt;alert(1)", "&lt;img src=x&gt;", "a&amp;b.jsonl"]) {
        assert!(page.contains(fragment), "{fragment} is missing");
    }
    assert!(!page.contains('\u{1b}') && !page.contains("NaN"));
}

#[test]
fn html_has_all_sections_and_escapes_markup() {
    let page = std::fs::read_to_string(generate_html_with_markup().get_path("page.html")).unwrap();
    browser::assert_self_contained(&page);
    assert_html_complete(&page);
}

#[test]
#[ignore = "needs chromium"]
fn html_renders_in_browser() {
    assert_html_complete(&browser::render_in_browser(&generate_html_with_markup().get_path("page.html")));
}

#[test]
fn default_input_is_sample_dataset() {
    let report = &CommandOutput::from_command(
        Sandbox::new().build_command(&["evaluate", "--format", "json"]).current_dir(get_repo_path("")),
    )
    .assert_success()
    .parse_json_lines()[0];
    assert_eq!((&report["method"], &report["k"], &report["folds"]), (&json!("knn"), &json!(5), &json!(5)));
    assert!(get_f64(&report["accuracy"]) > 2.0 * get_f64(&report["baseline"]));
}

#[test]
#[ignore = "needs ../shared"]
fn classic_reproduces_reference_accuracy() {
    let expected = std::fs::read_to_string(get_shared_path("data/genres/forty/expected.tsv")).unwrap();
    let sandbox = Sandbox::new();
    for cells in expected.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let text = std::fs::read(get_shared_path(&format!("data/genres/forty/testing/{}", cells[0]))).unwrap();
        sandbox.write_file(format!("test/{}/{}", cells[1], cells[0]), text);
    }
    let training = get_shared_path("data/genres/forty/genres");
    let args = ["evaluate", &training, "--test", "test", "--method", "classic", "--format", "json"];
    assert_eq!(sandbox.run_cli(&args).assert_success().parse_json_lines()[0]["accuracy"], 0.8);
}

#[test]
#[ignore = "needs ../shared"]
fn builtin_training_songs_do_not_inflate_metrics() {
    let file = std::fs::File::open(get_shared_path("data/genres/train.jsonl.gz")).unwrap();
    let text = std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write_file("known.jsonl", text.lines().step_by(100).map(|line| format!("{line}\n")).collect::<String>());
    let json = |args: &[&str]| {
        sandbox
            .run_cli(&[&["evaluate", "--format", "json"], args].concat())
            .assert_success()
            .parse_json_lines()
            .remove(0)
    };

    let (report, from_scratch) = (json(&["known.jsonl"]), json(&["known.jsonl", "--from-scratch"]));
    assert_near(&report["accuracy"], get_f64(&from_scratch["accuracy"]), 0.01);
    assert!(get_f64(&report["helped"]["accuracy"]) > get_f64(&report["accuracy"]) && from_scratch["helped"].is_null());
    assert!(report["warnings"].to_string().contains("without transfer learning"));

    sandbox.write_file("stray.jsonl", text.lines().next().unwrap());
    let file = std::fs::File::open(get_shared_path("data/genres/three-genres.jsonl.gz")).unwrap();
    let unseen = std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    sandbox.write_file("unseen.jsonl", unseen.lines().step_by(8).map(|line| format!("{line}\n")).collect::<String>());
    let single_overlap = json(&["unseen.jsonl", "stray.jsonl", "--folds", "2"]);
    assert!(single_overlap["warnings"].to_string().contains("Those songs are scored without transfer learning"));
    assert_near(&single_overlap["accuracy"], get_f64(&single_overlap["helped"]["accuracy"]), 0.01);

    let mixed = json(&["--model", "builtin", "known.jsonl", &get_repo_path("genres")]);
    assert!(get_f64(&mixed["scored"]) < get_f64(&mixed["helped"]["scored"]));
    assert!(mixed["warnings"].to_string().contains("exclude those songs"));
}

#[test]
fn featured_artists_do_not_split_artist_across_folds() {
    for credit in ["{} feat. Guest#", "{}, Guest#", "{};Guest#", "{} & Guest#"] {
        let mut songs = generate_corpus(2, 5, 0.3, 0);
        for (index, song) in songs.iter_mut().enumerate() {
            let artist = song["artist"].as_str().unwrap();
            song["artist"] = credit.replace("{}", artist).replace('#', &index.to_string()).into();
        }
        let sandbox = create_sandbox(&[("a.jsonl", &songs)]);
        run_command(&sandbox, "evaluate a.jsonl --method bayes --predictions p.csv").assert_success();
        let mut table = csv::Reader::from_path(sandbox.get_path("p.csv")).unwrap();
        let fold = table.headers().unwrap().iter().position(|name| name == "fold").unwrap();
        let folds: Vec<String> = table.records().map(|row| row.unwrap()[fold].to_owned()).collect();
        assert_eq!(folds.len(), 40);
        assert!(folds.chunks(4).all(|artist| artist.iter().all(|fold| *fold == artist[0])), "{credit}: {folds:?}");
    }
}

#[test]
fn calibration_counts_any_listed_genre_as_correct() {
    let mut songs = generate_corpus(1, 150, 0.0, 0);
    for (index, song) in songs.iter_mut().enumerate() {
        // The subgenres roll up into one parent, which then has the larger label weight.
        let (primary, secondary) = [("Rock", "Jazz"), ("Jazz", "Folk"), ("Folk", "Rock")][index / 4 % 3];
        song["genre"] = format!("{primary}; {} {primary}; {secondary}", generate_word(5000 + index / 4)).into();
    }
    let metrics = run_command(&create_sandbox(&[("a.jsonl", &songs)]), "evaluate a.jsonl --format json")
        .assert_success()
        .parse_json_lines()
        .remove(0);
    assert!(metrics["calibration_error"].as_f64().unwrap() < 0.12, "{metrics}");
}
