//! `lyricknn mood`, with its training and evaluation.
#![cfg(feature = "cli")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::common::{CommandOutput, Sandbox, browser, get_repo_path, get_shared_path};

const POSITIVE_LYRICS: &str =
    "We dance and laugh in the sunshine\nYour sweet smile makes me happy\nWhat a wonderful day for love\n";
const NEGATIVE_LYRICS: &str =
    "I cry alone in the cold and the dark\nMy heart is broken and you are gone\nOnly sorrow and pain remain\n";
const SPANISH_LYRICS: &str = "Caminamos por la orilla cuando llega la mañana\nY las olas nos recuerdan que la vida es muy corta\n\
                       Quiero quedarme contigo hasta que salgan las estrellas\n";

/// Runs `mood` with whitespace-separated `arguments`. `MOODS` is replaced by the path of `examples/moods.csv`.
fn run_mood(sandbox: &Sandbox, arguments: &str) -> CommandOutput {
    let moods_path = get_repo_path("examples/moods.csv");
    let arguments =
        arguments.split_whitespace().map(|argument| if argument == "MOODS" { &moods_path } else { argument });
    sandbox.run_cli(&["mood"].into_iter().chain(arguments).collect::<Vec<_>>())
}

fn write_json_lines(sandbox: &Sandbox, name: &str, rows: impl IntoIterator<Item = Value>) {
    sandbox.write_file(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
}

fn predict_moods(sandbox: &Sandbox, texts: &[&str], flags: &str) -> Vec<Value> {
    write_json_lines(sandbox, "asked.jsonl", texts.iter().map(|text| json!({ "lyrics": text })));
    run_mood(sandbox, &format!("asked.jsonl --format json {flags}")).assert_success().parse_json_lines()
}

fn get_string_column<'a>(records: &'a [Value], field: &str) -> Vec<&'a str> {
    records.iter().map(|record| record[field].as_str().unwrap_or("null")).collect()
}

fn get_number(record: &Value, field: &str) -> f64 {
    record[field].as_f64().unwrap()
}

/// Generates `song_count` songs of 20 lines, sampled from `words`.
fn generate_songs(words: &[&str], song_count: usize, seed: u64) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut generate_line =
        || (0..rng.usize(3..9)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ");
    (0..song_count).map(|_| (0..20).map(|_| generate_line() + "\n").collect()).collect()
}

#[test]
fn predicts_mood_with_supporting_words() {
    for method in ["supervised", "anchors"] {
        let records = predict_moods(
            &Sandbox::new(),
            &[POSITIVE_LYRICS, NEGATIVE_LYRICS, "a door and a wall and a table"],
            &format!("--method {method}"),
        );
        assert_eq!(get_string_column(&records, "mood"), ["positive", "negative", "neutral"], "{method}");
        assert_eq!(get_string_column(&records, "method"), [method; 3]);
        for (record, lyrics) in records.iter().zip([POSITIVE_LYRICS, NEGATIVE_LYRICS]) {
            let top_word = &record["words"][0];
            assert!(lyrics.contains(top_word["word"].as_str().unwrap()));
            assert!(get_number(top_word, "weight") * get_number(record, "score") > 0.0);
        }
    }
}

#[test]
fn word_weights_sum_to_log_odds() {
    let record = &predict_moods(&Sandbox::new(), &["sunshine tears tears river"], "")[0];
    let sum: f64 = record["words"].as_array().unwrap().iter().map(|word| get_number(word, "weight")).sum();
    assert!(((sum / 2.0).tanh() - get_number(record, "score")).abs() < 0.002, "{record}");
}

#[test]
fn negation_inverts_words_until_clause_end() {
    let queries = ["I am happy", "I am not happy", "I am not sad", "No, I am happy", "I do not\nI am happy"];
    for method in ["supervised", "anchors"] {
        let records = predict_moods(&Sandbox::new(), &queries, &format!("--method {method} --min-confidence 0.5"));
        assert_eq!(
            get_string_column(&records, "mood"),
            ["positive", "negative", "positive", "positive", "positive"],
            "{method}"
        );
        assert_eq!(records[1]["words"][0]["word"], "not happy");
    }
}

#[test]
fn each_input_gets_one_record_with_same_reason_as_classify() {
    let sandbox = Sandbox::new();
    let files = [
        ("a.txt", POSITIVE_LYRICS),
        ("b.txt", ""),
        ("c.txt", "[Instrumental]"),
        ("d.txt", SPANISH_LYRICS),
        ("e.txt", "the of and"),
    ];
    files.iter().for_each(|(name, text)| _ = sandbox.write_file(name, text));
    let inputs = "a.txt b.txt c.txt d.txt e.txt gone.txt --format json";
    let records = run_mood(&sandbox, inputs).assert_exit(1, &["gone.txt"]).parse_json_lines();
    let classified = sandbox
        .run_cli(&["classify", "--language", "en"].into_iter().chain(inputs.split(' ')).collect::<Vec<_>>())
        .parse_json_lines();
    assert_eq!(get_string_column(&records, "id"), get_string_column(&classified, "id"));
    assert_eq!(get_string_column(&records, "reason"), get_string_column(&classified, "reason"));
    assert_eq!(get_string_column(&records, "mood"), ["positive", "null", "null", "null", "null", "null"]);

    let csv = run_mood(&sandbox, "a.txt --format csv").assert_success().stdout;
    assert!(csv.starts_with("id,mood,score,reason,words"), "{csv}");
    let piped = CommandOutput::from_command(sandbox.build_command(&["mood"]).write_stdin(NEGATIVE_LYRICS))
        .assert_success()
        .stdout;
    assert!(piped.starts_with("-\tnegative\t-0."), "{piped}");
    assert!(
        run_mood(&sandbox, "MOODS --keep-columns --format csv")
            .assert_success()
            .stdout
            .starts_with("artist,title,input_mood,")
    );
}

#[test]
fn predictions_are_independent_of_thread_count_and_order() {
    let sandbox = Sandbox::new();
    let words: Vec<&str> =
        POSITIVE_LYRICS.split_whitespace().chain(NEGATIVE_LYRICS.split_whitespace()).chain(["not", "never"]).collect();
    let songs = generate_songs(&words, 600, 1);
    let mut queries: Vec<&str> = songs.iter().map(String::as_str).collect();
    let get_scores = |records: Vec<Value>| records.iter().map(|record| get_number(record, "score")).collect::<Vec<_>>();
    let forward_scores = get_scores(predict_moods(&sandbox, &queries, "--threads 1"));
    queries.reverse();
    assert!(forward_scores.iter().rev().eq(&get_scores(predict_moods(&sandbox, &queries, "--threads 3"))));
}

#[test]
fn four_class_prediction_matches_score_sign_and_most_labels() {
    let records =
        run_mood(&Sandbox::new(), "MOODS --four --keep-columns --format json").assert_success().parse_json_lines();
    for record in &records {
        assert_eq!(["happy", "relaxed"].contains(&record["mood"].as_str().unwrap()), get_number(record, "score") > 0.0);
    }
    assert!(records.iter().filter(|record| record["mood"] == record["input_mood"]).count() >= 19);
}

#[test]
fn group_score_is_weighted_mean_of_log_odds() {
    let sandbox = Sandbox::new();
    let songs =
        [("The Larks", "sunshine"), ("Crow", NEGATIVE_LYRICS), ("larks", "sweet river"), ("Larks", ""), ("Mute", "")];
    write_json_lines(
        &sandbox,
        "songs.jsonl",
        songs.map(|(artist, lyrics)| json!({ "artist": artist, "lyrics": lyrics })),
    );
    let song_predictions = run_mood(&sandbox, "songs.jsonl --format json").assert_success().parse_json_lines();
    let group_predictions =
        run_mood(&sandbox, "songs.jsonl --format json --by artist").assert_success().parse_json_lines();
    assert_eq!(get_string_column(&group_predictions, "id"), ["The Larks", "Crow", "Mute"]);
    assert_eq!((&group_predictions[0]["songs"], &group_predictions[2]["reason"]), (&json!(2), &json!("empty")));
    // Each text is weighted by its distinct word count, up to the limit for a full song.
    let mean = (get_number(&song_predictions[0], "score").atanh()
        + 2.0 * get_number(&song_predictions[2], "score").atanh())
        / 3.0;
    assert!((mean.tanh() - get_number(&group_predictions[0], "score")).abs() < 0.005);
}

#[test]
fn groups_deduplicate_songs_and_discount_short_texts() {
    let sandbox = Sandbox::new();
    let predict_group = |texts: &[&str]| {
        write_json_lines(
            &sandbox,
            "songs.jsonl",
            texts.iter().map(|lyrics| json!({ "artist": "Crow", "lyrics": lyrics })),
        );
        run_mood(&sandbox, "songs.jsonl --format json --by artist").assert_success().parse_json_lines().remove(0)
    };
    let (positive_song, remix) = (
        format!("{POSITIVE_LYRICS}{ENGLISH_PADDING}"),
        format!("{POSITIVE_LYRICS}{ENGLISH_PADDING}{POSITIVE_LYRICS}oh yeah\n"),
    );
    let (without_duplicates, with_duplicates) = (
        predict_group(&[NEGATIVE_LYRICS, &positive_song]),
        predict_group(&[NEGATIVE_LYRICS, &positive_song, &positive_song.to_uppercase(), &remix]),
    );
    assert_eq!(
        (&with_duplicates["score"], &with_duplicates["words"], &with_duplicates["songs"]),
        (&without_duplicates["score"], &without_duplicates["words"], &json!(4))
    );
    let (single_song, with_short_texts) =
        (predict_group(&[&positive_song]), predict_group(&[&positive_song, "tears", "a door"]));
    assert!(
        get_number(&with_short_texts, "score").atanh() > 0.85 * get_number(&single_song, "score").atanh(),
        "{with_short_texts}"
    );
}

#[test]
fn custom_anchors_support_other_axes_and_languages() {
    let sandbox = Sandbox::new();
    sandbox.write_file("es.vec", "6 2\ncalma 1 0.1\nsuave 0.9 0\nfuria -1 0.1\ngrito -0.9 0\ncasa 0 1\nmesa 0 -1\n");
    let flags = "--vectors es.vec --language es --positive Calma --negative furia";
    let records =
        predict_moods(&sandbox, &["casa suave", "un grito", "nunca suave"], &format!("{flags} --min-confidence 0.5"));
    assert_eq!(get_string_column(&records, "mood"), ["positive", "negative", "negative"]);
    let records = predict_moods(&sandbox, &["casa suave"], &format!("{flags} --negators casa"));
    assert_eq!(records[0]["words"][0]["word"], "casa suave");

    let assert_rejected = |flags: &str, expected_fragment: &str| {
        run_mood(&sandbox, &format!("asked.jsonl {flags}")).assert_exit(2, &[expected_fragment])
    };
    assert_rejected("--vectors es.vec --positive calma --negative rabia", "no vector for the anchor `rabia`");
    assert_rejected("--vectors es.vec --language es --method anchors", "--positive and --negative");
    assert_rejected("--positive calm", "both --positive and --negative");
    assert_rejected("--positive calm --negative calm", "both a positive and a negative");
    assert_rejected("--method anchors --four", "only positive and negative");
    assert_rejected("--model builtin --positive calm --negative rage", "already trained");
}

#[test]
fn custom_anchors_use_builtin_vectors() {
    let queries = ["soft quiet evening by the river", "kill them all with blood and fury"];
    let records = predict_moods(&Sandbox::new(), &queries, "--positive rage,fight,scream --negative calm,gentle,peace");
    assert_eq!(get_string_column(&records, "mood"), ["negative", "positive"]);
}

/// Added to generated lyrics, so that they are detected as English.
const ENGLISH_PADDING: &str = "I know that you and me are all in it\nBut what do we have to be when the time is up\n";
const POSITIVE_WORDS: [&str; 10] = ["joy", "smile", "sun", "song", "bird", "gold", "kiss", "dawn", "bloom", "friend"];
const NEGATIVE_WORDS: [&str; 10] =
    ["grief", "storm", "grave", "ash", "wound", "frost", "crow", "dusk", "thorn", "ghost"];

fn write_two_vocabulary_corpus(sandbox: &Sandbox) -> Vec<String> {
    let songs = [generate_songs(&POSITIVE_WORDS, 200, 1), generate_songs(&NEGATIVE_WORDS, 200, 2)].concat();
    write_json_lines(sandbox, "plain.jsonl", songs.iter().map(|lyrics| json!({ "lyrics": lyrics })));
    songs
}

#[test]
fn anchors_method_trains_on_unlabelled_songs() {
    let sandbox = Sandbox::new();
    write_two_vocabulary_corpus(&sandbox);
    let training_run =
        run_mood(&sandbox, "train plain.jsonl -o own.mood --language none --positive ash --negative bird")
            .assert_success();
    assert!(
        training_run.stderr.contains("no mood labels") && training_run.stderr.contains("anchors"),
        "{training_run:?}"
    );
    let records = predict_moods(&sandbox, &["storm crow thorn dusk", "joy gold bloom dawn"], "--model own.mood");
    assert_eq!(get_string_column(&records, "mood"), ["positive", "negative"]);
}

#[test]
fn clusters_score_matches_line_tf_idf() {
    let sandbox = Sandbox::new();
    let songs = write_two_vocabulary_corpus(&sandbox);
    let centres = run_mood(&sandbox, "train plain.jsonl --method clusters -o c.mood --language none --format json")
        .assert_success()
        .parse_json_lines();
    let nearest: BTreeSet<&str> = get_string_column(&centres[..10], "stem").into_iter().collect();
    assert_eq!((centres[0]["cluster"].as_str(), nearest), (Some("positive"), POSITIVE_WORDS.into()));

    let lines: Vec<&str> = songs.iter().flat_map(|song| song.lines()).collect();
    let compute_idf = |word: &'static str| {
        let line_frequency = lines.iter().filter(|line| line.split(' ').any(|token| token == word)).count();
        (word, ((1 + lines.len()) as f64 / (1 + line_frequency) as f64).ln() + 1.0)
    };
    let idf: BTreeMap<&str, f64> = POSITIVE_WORDS.into_iter().chain(NEGATIVE_WORDS).map(compute_idf).collect();
    let compute_line_weights = |line: &str| -> Vec<f64> {
        let compute_signed_weight = |(word, idf): (&&str, &f64)| {
            line.split(' ').filter(|token| token == word).count() as f64
                * if POSITIVE_WORDS.contains(word) { *idf } else { -idf }
        };
        idf.iter().map(compute_signed_weight).filter(|&weight| weight != 0.0).collect()
    };
    let corpus_weights: Vec<f64> = lines.iter().flat_map(|line| compute_line_weights(line)).collect();
    let mean = corpus_weights.iter().map(|weight| weight.abs()).sum::<f64>() / corpus_weights.len() as f64;
    let mut queries = generate_songs(&[POSITIVE_WORDS, NEGATIVE_WORDS].concat(), 20, 3);
    queries.push("joy storm\n".into());
    let records = predict_moods(&sandbox, &queries.iter().map(String::as_str).collect::<Vec<_>>(), "--model c.mood");
    for (song, record) in queries.iter().zip(&records) {
        let retained_weights: Vec<f64> =
            song.lines().flat_map(compute_line_weights).filter(|weight| weight.abs() >= mean).collect();
        let expected = retained_weights.iter().sum::<f64>()
            / retained_weights.iter().map(|weight| weight.abs()).sum::<f64>().max(1e-9);
        assert!((expected - get_number(record, "score")).abs() < 0.005, "{expected} {record}");
    }
    assert_eq!(records[20]["mood"], "neutral");

    write_json_lines(&sandbox, "titled.jsonl", [json!({ "title": "Storm Storm", "lyrics": "joy bird" })]);
    assert_eq!(
        run_mood(&sandbox, "titled.jsonl --model c.mood --format json").assert_success().parse_json_lines()[0]["mood"],
        "negative"
    );
    let direct_run = run_mood(&sandbox, "plain.jsonl --method clusters --language none --format json").assert_success();
    assert!(direct_run.stderr.contains("nearest the positive centre"));
    assert_eq!(
        get_string_column(&direct_run.parse_json_lines(), "mood"),
        [["positive"; 200], ["negative"; 200]].concat()
    );
}

#[test]
fn training_fits_custom_labels_and_is_deterministic() {
    let sandbox = Sandbox::new();
    for (label, words, seed) in [("Negative", POSITIVE_WORDS, 1), ("POSITIVE", NEGATIVE_WORDS, 2)] {
        for (index, lyrics) in generate_songs(&words, 15, seed).iter().enumerate() {
            sandbox.write_file(format!("moods/{label}/{index}.txt"), format!("{ENGLISH_PADDING}{lyrics}"));
        }
    }
    run_mood(&sandbox, "train moods -o one.mood --language en --threads 1").assert_success();
    run_mood(&sandbox, "train moods -o other.mood --language en --threads 3").assert_success();
    assert!(fs::read(sandbox.get_path("one.mood")).unwrap() == fs::read(sandbox.get_path("other.mood")).unwrap());
    let records = predict_moods(
        &sandbox,
        &["I have a smile and a kiss for the sun", "I have a grave in the storm"],
        "-m one.mood",
    );
    assert_eq!(get_string_column(&records, "mood"), ["negative", "positive"]);
    run_mood(&sandbox, "asked.jsonl -m one.mood --four").assert_exit(2, &["only positive and negative"]);
    run_mood(&sandbox, "asked.jsonl -m one.mood --method clusters").assert_exit(2, &["supervised method"]);
    sandbox.run_cli(&["classify", "asked.jsonl", "-m", "one.mood"]).assert_exit(2, &["mood model"]);
}

#[test]
fn invalid_training_data_is_rejected_with_hint() {
    let sandbox = Sandbox::new();
    let build_rows = |labels: [&str; 2]| {
        [(labels[0], POSITIVE_LYRICS), (labels[1], NEGATIVE_LYRICS)]
            .map(|(mood, lyrics)| json!({ "mood": mood, "lyrics": lyrics }))
    };
    write_json_lines(&sandbox, "odd.jsonl", build_rows(["happy", "wistful"]));
    write_json_lines(&sandbox, "same.jsonl", build_rows(["happy", "relaxed"]));
    run_mood(&sandbox, "train odd.jsonl -o m.mood").assert_exit(2, &["odd.jsonl", "`wistful`", "--alias"]);
    run_mood(&sandbox, "train same.jsonl -o m.mood").assert_exit(2, &["no negative song"]);
    run_mood(&sandbox, "train MOODS -o odd.jsonl").assert_exit(2, &["not a mood model"]);
    run_mood(&sandbox, "evaluate odd.jsonl --alias wistful=sad --folds 5").assert_exit(2, &["several artists"]);
    run_mood(&sandbox, "evaluate odd.jsonl --alias wistful=sad --four").assert_exit(2, &["four moods"]);
    assert!(!sandbox.get_path("m.mood").exists());
    run_mood(&sandbox, "train odd.jsonl --alias wistful=sad -o m.mood").assert_success();
}

#[test]
fn evaluation_scores_by_sign_and_reports_neutral_ratio() {
    let sandbox = Sandbox::new();
    let songs = [
        (POSITIVE_LYRICS, "happy"),
        (POSITIVE_LYRICS, "sad"),
        (NEGATIVE_LYRICS, "angry"),
        (NEGATIVE_LYRICS, "sad"),
        ("a door and a wall and a table", "sad"),
        ("", "happy"),
    ];
    write_json_lines(&sandbox, "labelled.jsonl", songs.map(|(lyrics, mood)| json!({ "mood": mood, "lyrics": lyrics })));
    let is_neutral_song_correct = get_number(&predict_moods(&sandbox, &[songs[4].0], "")[0], "score") <= 0.0;
    let result = &run_mood(&sandbox, "evaluate labelled.jsonl --format json").assert_success().parse_json_lines()[0];
    let expected = [
        ("accuracy", (3.0 + f64::from(is_neutral_song_correct)) / 6.0),
        ("baseline", 4.0 / 6.0),
        ("neutral_share", 1.0 / 6.0),
        ("accuracy_outside_neutral", 0.75),
    ];
    expected
        .iter()
        .for_each(|(field, value)| assert!((get_number(result, field) - value).abs() < 1e-9, "{field}: {result}"));
    assert_eq!(result["labels"][0]["recall"], 0.5);
    let text = run_mood(&sandbox, "evaluate labelled.jsonl").assert_success().stdout;
    assert!(["precision", "recall", "F1", "Majority baseline", "Neutral share"].iter().all(|word| text.contains(word)));
}

#[test]
fn evaluation_cross_validates_and_reports_training_overlap() {
    let sandbox = Sandbox::new();
    let results = run_mood(&sandbox, "evaluate MOODS --folds 3 --method supervised,anchors,clusters --format json")
        .assert_success()
        .parse_json_lines();
    assert_eq!(get_string_column(&results, "method"), ["supervised", "anchors", "clusters"]);
    assert_eq!((&results[0]["folds"], &results[0]["scored"]), (&json!(3), &json!(24)));
    assert!(get_number(&results[0], "accuracy") > 0.8);
    let result =
        &run_mood(&sandbox, "evaluate MOODS --test MOODS --four --format json").assert_success().parse_json_lines()[0];
    assert_eq!((&result["known_songs"], result["labels"].as_array().unwrap().len()), (&json!(24), 4));
}

fn write_pages(sandbox: &Sandbox) -> [&'static str; 3] {
    sandbox.write_file("<b>.txt", format!("{POSITIVE_LYRICS}\nI am not happy & 3 < 4\n"));
    run_mood(sandbox, "<b>.txt --html song.html").assert_success();
    sandbox
        .run_cli(&["mood", &get_repo_path("examples/moods.csv"), &get_repo_path("genres"), "--html", "many.html"])
        .assert_success();
    run_mood(sandbox, "evaluate MOODS --html scores.html").assert_success();
    ["song.html", "many.html", "scores.html"]
}

#[test]
#[cfg(unix)]
fn html_pages_render_song_and_collection() {
    let sandbox = Sandbox::new();
    let pages = write_pages(&sandbox).map(|name| fs::read_to_string(sandbox.get_path(name)).unwrap());
    pages.iter().for_each(|page| browser::assert_self_contained(page));
    for (page, expected_fragments) in pages.iter().zip([
        ["The mood of &lt;b&gt;.txt", "Score by line", "sunshine</mark>"],
        ["By artist", "By folder", "Among the most negative"],
        ["Majority baseline", "precision", "neutral"],
    ]) {
        expected_fragments
            .iter()
            .for_each(|expected_fragment| assert!(page.contains(expected_fragment), "{expected_fragment}"));
    }
}

#[test]
#[ignore = "needs chromium"]
fn html_pages_render_in_browser() {
    let sandbox = Sandbox::new();
    write_pages(&sandbox)
        .iter()
        .for_each(|name| assert!(browser::render_in_browser(&sandbox.get_path(name)).contains("<svg")));
}

#[test]
#[ignore = "needs ../shared"]
fn accuracy_on_real_songs_meets_thresholds() {
    let sandbox = Sandbox::new();
    let [musicmood, nju] = ["musicmood", "nju"].map(|name| get_shared_path(&format!("data/mood/{name}-train.jsonl")));
    let run_evaluate = |flags: &[&str]| {
        sandbox
            .run_cli(&[&["mood", "evaluate", "--format", "json"], flags].concat())
            .assert_success()
            .parse_json_lines()
    };
    let results = run_evaluate(&[&musicmood, &nju, "--method", "supervised,anchors"]);
    assert_eq!(results[0]["folds"], 5, "the built-in model was trained on these songs");
    assert!(get_number(&results[0], "accuracy") > 0.71 && get_number(&results[0], "calibration_error") < 0.05);
    assert!(get_number(&results[1], "accuracy") > 0.67);
    assert!(get_number(&run_evaluate(&[&nju, "--four"])[0], "accuracy") > 0.5);
}

#[test]
fn clusters_split_songs_without_claiming_confidence() {
    let records =
        run_mood(&Sandbox::new(), "MOODS --method clusters --format json").assert_success().parse_json_lines();
    let positive_count = records.iter().filter(|record| record["mood"] == "positive").count();
    assert!((records.len() / 4..=records.len() * 3 / 4).contains(&positive_count), "{positive_count}");
    assert!(records.iter().all(|record| record["confidence"] == 0.5));
}
