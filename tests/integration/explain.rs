//! `lyricknn explain`
#![cfg(feature = "cli")]

use std::fs;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::common::songs::{FAST_METHODS, SPANISH_LYRICS, generate_songs, generate_word, split_sample_songs, to_f64};
use crate::common::{CommandOutput, Sandbox, browser, get_repo_path};

fn get_array<'a>(explanation: &'a Value, key: &str) -> &'a [Value] {
    explanation[key].as_array().unwrap()
}

fn get_str(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Returns the cleaned lyrics of `explanation` as a table row, with `words` removed.
fn remove_words(explanation: &Value, words: &[&str]) -> Value {
    let lyrics: String =
        get_array(explanation, "lines").iter().map(|line| format!("{}\n", get_str(&line["text"]))).collect();
    let is_removed = |word: &str| [word, word.trim_matches('\'')].iter().any(|form| words.contains(form));
    let replacement = |captures: &Captures| {
        if is_removed(&captures[0].to_lowercase()) { String::new() } else { captures[0].to_owned() }
    };
    json!({"lyrics": Regex::new(r"[\w']+").unwrap().replace_all(&lyrics, replacement)})
}

fn get_probability(prediction: &Value, genre: &Value) -> f64 {
    to_f64(&get_array(prediction, "top").iter().find(|entry| entry["genre"] == *genre).unwrap()["confidence"])
}

/// Returns the mean drop in the predicted genre's probability after removing the top words, and after removing random
/// words.
fn measure_probability_drops(sandbox: &Sandbox, songs: &[Value]) -> (f64, f64) {
    const REMOVED_WORD_COUNT: usize = 10;
    let mut rng = fastrand::Rng::with_seed(1);
    let explanations = sandbox.query_model("explain", songs, &[]);
    let mut mean_drop = |reorder_words: &dyn Fn(&mut Vec<&str>, &mut fastrand::Rng)| {
        let occlude_words = |explanation: &Value| {
            let mut words: Vec<&str> =
                get_array(explanation, "words").iter().map(|word| get_str(&word["word"])).collect();
            reorder_words(&mut words, &mut rng);
            remove_words(explanation, &words[..REMOVED_WORD_COUNT])
        };
        let predictions = sandbox.query_model(
            "classify",
            &explanations.iter().map(occlude_words).collect::<Vec<_>>(),
            &["--top", "99"],
        );
        let probability_drop = |(before, after): (&Value, &Value)| {
            to_f64(&before["confidence"]) - get_probability(after, &before["genre"])
        };
        // The model may abstain on occluded text, which then has no probability.
        let pairs = explanations.iter().zip(&predictions);
        let drops: Vec<f64> = pairs.filter(|(_, after)| after["reason"].is_null()).map(probability_drop).collect();
        assert!(drops.len() * 4 >= songs.len() * 3, "{predictions:?}");
        drops.iter().sum::<f64>() / drops.len() as f64
    };
    (mean_drop(&|_, _| {}), mean_drop(&|words, rng| rng.shuffle(words)))
}

#[test]
fn removing_top_words_lowers_probability_more_than_random_words() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(5));
    // Raw counts are uninformative for the sample songs, whose lengths differ.
    let equal_length_songs = (generate_songs(&[30, 30], 1), generate_songs(&[10, 10], 2));
    let no_penalty_case = (
        vec!["--method", "classic", "--penalty", "0", "--language", "none"],
        &equal_length_songs.0,
        &equal_length_songs.1,
    );
    let cases = FAST_METHODS.map(|method| (vec!["--method", method], &training_songs, &test_songs));
    for (flags, training_songs, test_songs) in cases.into_iter().chain([no_penalty_case]) {
        sandbox.train_model(training_songs, &flags);
        let (top_drop, random_drop) = measure_probability_drops(&sandbox, test_songs);
        println!("{flags:?}: {top_drop:.3} against {random_drop:.3}");
        // For `classic`, removing any words changes the word-count penalty.
        let factor = if flags == ["--method", "classic"] { 1.5 } else { 3.0 };
        assert!(top_drop > 0.02 && top_drop > factor * random_drop, "{flags:?}: {top_drop} against {random_drop}");
    }
}

#[test]
fn attention_ranks_relevant_words_and_flags_truncated_text() {
    let sandbox = Sandbox::new();
    sandbox.train_model(
        &generate_songs(&[200, 200], 1),
        &["--method", "han", "--language", "none", "--epochs", "8", "--threads", "1"],
    );
    let (top_drop, random_drop) = measure_probability_drops(&sandbox, &generate_songs(&[10, 10], 2));
    println!("han: {top_drop:.3} against {random_drop:.3}");
    assert!(top_drop > 0.02 && top_drop > 3.0 * random_drop, "{top_drop} against {random_drop}");

    // 64 lines; the network's input limit is 60.
    let song =
        [json!({"lyrics": generate_songs(&[8], 3).iter().map(|song| get_str(&song["lyrics"])).collect::<String>()})];
    let prediction = sandbox.query_model("classify", &song, &[]).remove(0);
    let explanation = sandbox.query_model("explain", &song, &["--html", "page.html"]).remove(0);
    assert_eq!((&explanation["genre"], &explanation["confidence"]), (&prediction["genre"], &prediction["confidence"]));
    assert_eq!((get_str(&explanation["basis"]), &explanation["complete"]), ("attention", &json!(false)));
    for key in ["words", "lines"] {
        assert!(
            (get_array(&explanation, key).iter().map(|part| to_f64(&part["weight"])).sum::<f64>() - 1.0).abs() < 1e-3
        );
    }
    let is_read = |line: &Value| get_array(line, "words").iter().all(|word| word["read"] == true);
    assert!(get_array(&explanation, "lines").iter().enumerate().all(|(index, line)| is_read(line) == (index < 60)));
    let stdout = sandbox.run_cli(&["explain", "ask.jsonl", "-m", "my.model"]).assert_success().stdout;
    let last_line = get_str(&explanation["lines"][63]["text"]);
    assert!(stdout.contains("truncated the last 20 words") && stdout.contains(&format!("~{last_line}~")), "{stdout}");
    assert!(fs::read_to_string(sandbox.get_path("page.html")).unwrap().contains(&format!("<s>{last_line}</s>")));
}

#[test]
fn prediction_matches_classify_and_neighbour_votes() {
    let (sandbox, (mut test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(2));
    test_songs.extend(
        ["[Instrumental]", "", "the of and", SPANISH_LYRICS].map(|lyrics| json!({"id": lyrics, "lyrics": lyrics})),
    );
    for method in FAST_METHODS {
        sandbox.train_model(&training_songs, &["--method", method]);
        let predictions = sandbox.query_model("classify", &test_songs, &["--top", "4"]);
        let explanations = sandbox.query_model("explain", &test_songs, &[]);
        assert_eq!(explanations.len(), test_songs.len());
        for (explanation, prediction) in explanations.iter().zip(&predictions) {
            for key in ["id", "genre", "confidence", "reason", "model", "top"] {
                assert_eq!(explanation[key], prediction[key], "{method}");
            }
            let neighbours = get_array(explanation, "neighbours");
            let uses_neighbours = ["knn", "classic", "cosine"].contains(&method) && prediction["reason"].is_null();
            assert_eq!(neighbours.len(), if uses_neighbours { 5 } else { 0 }, "{method}");
            assert!(neighbours.is_sorted_by_key(|neighbour| to_f64(&neighbour["distance"])));
            for neighbour in neighbours {
                let matches_neighbour =
                    |song: &Value| ["artist", "title", "genre"].iter().all(|key| song[key] == neighbour[key]);
                assert!(training_songs.iter().any(matches_neighbour), "{neighbour}");
                let penalty_ratio = to_f64(&neighbour["penalty"]) / to_f64(&neighbour["distance"]).max(1e-30);
                assert!((penalty_ratio - to_f64(&neighbour["penalty_share"])).abs() < 1e-9);
            }
            if uses_neighbours {
                let vote_count =
                    neighbours.iter().filter(|neighbour| neighbour["genre"] == prediction["genre"]).count();
                assert_eq!(explanation["votes"][0], json!({"genre": prediction["genre"], "votes": vote_count}));
            }
        }
    }
}

#[test]
fn occlusion_weight_equals_margin_decrease() {
    let (sandbox, song) = (Sandbox::new(), generate_songs(&[1], 2));
    for method in ["classic", "cosine", "bayes", "bayes-multinomial"] {
        sandbox.train_model(&generate_songs(&[20, 20], 1), &["--method", method, "--language", "none"]);
        let flags: &[&str] = if method == "classic" { &["--penalty", "0"] } else { &[] };
        let full_explanation = sandbox.query_model("explain", &song, flags).remove(0);
        let lyrics = get_str(&song[0]["lyrics"]);
        let later_lines = json!({"lyrics": lyrics.split_once('\n').unwrap().1});
        let occluded_explanations = sandbox.query_model(
            "explain",
            &[remove_words(&full_explanation, &[get_str(&full_explanation["words"][0]["word"])]), later_lines],
            flags,
        );
        for (occluded, removed) in
            occluded_explanations.iter().zip([&full_explanation["words"][0], &full_explanation["lines"][0]])
        {
            assert_eq!(occluded["genre"], "g0");
            let margin_drop = to_f64(&full_explanation["lead"]) - to_f64(&occluded["lead"]);
            assert!((margin_drop - to_f64(&removed["weight"])).abs() < 1e-4, "{method}: {margin_drop} for {removed}");
        }
    }
}

#[test]
fn word_weight_sign_matches_word_genre() {
    let sandbox = Sandbox::new();
    let [own_word, second_own_word, other_genre_word, shared_word] = [300, 301, 312, 7].map(generate_word);
    let song = [
        json!({"lyrics": format!("{own_word} {shared_word} {second_own_word}\n{} {own_word}\n\n{other_genre_word}\n", generate_word(302))}),
    ];
    for method in ["knn", "linear", "cosine", "bayes", "bayes-multinomial"] {
        sandbox.train_model(&generate_songs(&[30, 30], 1), &["--method", method, "--language", "none"]);
        let explanation = sandbox.query_model("explain", &song, &[]).remove(0);
        let words = get_array(&explanation, "words");
        assert_eq!(
            (get_str(&explanation["genre"]), get_str(&words[4]["word"])),
            ("g0", &*other_genre_word),
            "{method}"
        );
        assert!(to_f64(&words[4]["weight"]) < 0.0 && to_f64(&explanation["lines"][3]["weight"]) < 0.0);
        let repeated_word = words.iter().find(|word| word["word"] == *own_word).unwrap();
        assert!(repeated_word["count"] == 2 && to_f64(&repeated_word["weight"]) > 0.0, "{method}: {repeated_word}");
    }
    let stdout = sandbox.run_cli(&["explain", "ask.jsonl", "-m", "my.model"]).assert_success().stdout;
    assert!(
        stdout.contains(&format!("[{own_word}]")) && stdout.contains(&format!("-  {{{other_genre_word}}}")),
        "{stdout}"
    );
    let row = sandbox
        .run_cli(&["explain", "ask.jsonl", "-m", "my.model", "--format", "tsv", "--words", "1"])
        .assert_success()
        .stdout;
    assert!(
        row.ends_with(&format!("\t{other_genre_word}\n")) && row.split('\t').count() == 6 && !row.contains(' '),
        "{row}"
    );
}

#[test]
fn piped_text_has_all_sections_and_no_colour() {
    let (sandbox, song) = (Sandbox::new(), get_repo_path("examples/song.txt"));
    let stdout = sandbox.run_cli(&["explain", &song, "--k", "3"]).assert_success().stdout;
    for fragment in [
        "model builtin",
        "[word]",
        "+++  ",
        "weight",
        "Nearest training songs",
        "A linear SVM scores the genres",
        "Vote: ",
    ] {
        assert!(stdout.contains(fragment), "{fragment} not in {stdout}");
    }
    assert!(!stdout.contains('\x1b') && !stdout.contains("Length dominates"));
    let unmarked = stdout.replace(['[', ']', '{', '}'], "").to_lowercase();
    assert!(sandbox.run_cli(&["words", &song]).assert_success().stdout.lines().all(|line| unmarked.contains(line)));

    let classic = ["explain", &song, "--genres", &get_repo_path("genres"), "--method", "classic"];
    let (with_penalty, without_penalty) = (
        sandbox.run_cli(&classic).assert_success(),
        sandbox.run_cli(&[&classic[..], &["--penalty", "0"]].concat()).assert_success(),
    );
    for fragment in ["Length dominates", "penalty's share"] {
        assert!(with_penalty.stdout.contains(fragment) && !without_penalty.stdout.contains(fragment), "{fragment}");
    }
}

#[test]
fn missing_song_is_reported_and_preserves_existing_html() {
    let sandbox = Sandbox::new();
    let page = sandbox.get_path("page.html");
    sandbox.run_cli(&["explain", &get_repo_path("examples/scraped-song.txt"), "--html", "page.html"]).assert_success();
    let original_html = fs::read_to_string(&page).unwrap();
    sandbox.run_cli(&["explain", "absent.txt", "--html", "page.html"]).assert_exit(1, &["absent.txt"]);
    assert_eq!(fs::read_to_string(&page).unwrap(), original_html);
    let run = sandbox
        .run_cli(&["explain", "absent.txt", &get_repo_path("examples/song.txt"), "--html", "page.html"])
        .assert_exit(1, &[]);
    assert!(run.stdout.starts_with("absent.txt: no genre (unreadable)") && run.stdout.contains("Vote: "));
    let updated_html = fs::read_to_string(&page).unwrap();
    assert!(updated_html != original_html && updated_html.contains("<mark"));
}

#[test]
fn single_word_weight_equals_margin() {
    let sandbox = Sandbox::new();
    sandbox.train_model(&generate_songs(&[10, 10], 1), &["--language", "none", "--method", "bayes"]);
    let explanation = sandbox.query_model("explain", &[json!({"lyrics": generate_word(300)})], &[]).remove(0);
    assert!((to_f64(&explanation["lead"]) - to_f64(&explanation["words"][0]["weight"])).abs() < 1e-5, "{explanation}");
}

#[test]
fn occlusion_of_long_text_covers_only_most_frequent_words() {
    let sandbox = Sandbox::new();
    sandbox.train_model(&generate_songs(&[10, 10], 1), &["--language", "none", "--method", "bayes"]);
    let lyrics: String = generate_songs(&[1500], 2).iter().map(|song| get_str(&song["lyrics"])).collect();
    let explanation = sandbox.query_model("explain", &[json!({"lyrics": lyrics})], &[]).remove(0);
    assert_eq!((get_str(&explanation["genre"]), &explanation["complete"]), ("g0", &json!(false)));
    assert_eq!(get_array(&explanation, "lines").len(), 12_000);
    assert!((12..312).contains(&get_array(&explanation, "words").len()));
    assert!(to_f64(&explanation["words"][0]["count"]) > 1000.0);
}

/// Without style features, the residual of the margin is the model's bias, which is equal for every song.
#[test]
fn linear_contributions_sum_to_margin() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(5));
    let is_kept = |song: &Value| song["genre"] == "country" || song["genre"] == "pop";
    let [test_songs, training_songs] =
        [test_songs, training_songs].map(|songs| songs.into_iter().filter(is_kept).collect::<Vec<_>>());
    sandbox
        .train_model(&training_songs, &["--method", "linear", "--from-scratch", "--without", "voice,structure,rhyme"]);
    let country_residual =
        |explanation: &Value| to_f64(&explanation["rest"]) * if explanation["genre"] == "country" { 1.0 } else { -1.0 };
    let explanations = sandbox.query_model("explain", &test_songs, &[]);
    for explanation in &explanations {
        let words: f64 = get_array(explanation, "words").iter().map(|word| to_f64(&word["weight"])).sum();
        assert!(
            explanation["basis"] == "contribution"
                && (words + to_f64(&explanation["rest"]) - to_f64(&explanation["lead"])).abs() < 1e-3
        );
        assert!(
            (country_residual(explanation) - country_residual(&explanations[0])).abs() < 1e-3,
            "{}",
            explanation["rest"]
        );
    }
}

fn sum_parts(explanation: &Value) -> f64 {
    explanation["parts"].as_object().unwrap().values().map(to_f64).sum()
}

/// With two genres the prior is a constant, up to its sign. Any contribution that is missing from the other parts would
/// make it vary.
#[test]
fn parts_sum_to_margin_and_leave_a_constant_prior() {
    let (sandbox, (test_songs, training_songs)) = (Sandbox::new(), split_sample_songs(4));
    let [test_songs, training_songs] = [test_songs, training_songs].map(|mut songs| {
        songs.retain(|song| song["genre"] == "country" || song["genre"] == "rock");
        (0..).zip(&mut songs).for_each(|(index, song)| song["tempo"] = json!(90 + 5 * index));
        songs
    });
    for flags in [&["--from-scratch"][..], &[], &["--features", "tempo"]] {
        sandbox.train_model(&training_songs, flags);
        let mut priors = Vec::new();
        for explanation in sandbox.query_model("explain", &test_songs, &[]) {
            let parts = &explanation["parts"];
            let word_total: f64 = get_array(&explanation, "words").iter().map(|word| to_f64(&word["weight"])).sum();
            assert!((sum_parts(&explanation) - to_f64(&explanation["lead"])).abs() < 1e-4, "{parts}");
            assert!((word_total - to_f64(&parts["words"])).abs() < 1e-4, "{parts}");
            assert!(
                ["length", "repetition", "rhyme", "voice"].iter().all(|name| to_f64(&parts[name]) != 0.0),
                "{parts}"
            );
            assert_eq!(parts.get("columns").is_some(), flags.contains(&"tempo"));
            priors.push(to_f64(&parts["prior"]) * if explanation["genre"] == "country" { 1.0 } else { -1.0 });
        }
        // A clamped score of the base model changes the prior, so compare the quartiles.
        priors.sort_by(f64::total_cmp);
        assert!(priors[priors.len() * 3 / 4] - priors[priors.len() / 4] < 1e-3, "{flags:?}: {priors:?}");
    }
}

#[test]
fn text_and_html_show_the_parts_of_the_json_record() {
    let (sandbox, song) = (Sandbox::new(), get_repo_path("examples/song.txt"));
    let record = sandbox.run_cli(&["explain", &song, "--format", "json"]).assert_success().parse_json_lines().remove(0);
    let text = sandbox.run_cli(&["explain", &song, "--html", "page.html"]).assert_success().stdout;
    let page = fs::read_to_string(sandbox.get_path("page.html")).unwrap();
    let parts = record["parts"].as_object().unwrap();
    assert!(parts.keys().eq(["words", "topic", "length", "repetition", "rhyme", "voice", "prior"]));
    for (name, weight) in parts {
        let formatted_weight = format!("{:+.3}", to_f64(weight));
        assert!(to_f64(weight) != 0.0, "{name}");
        assert!(
            [&text, &page].iter().all(|output| output.contains(name) && output.contains(&formatted_weight)),
            "{name}"
        );
    }
    sandbox.train_model(&generate_songs(&[6, 6], 1), &["--language", "none", "--method", "bayes"]);
    assert!(sandbox.query_model("explain", &generate_songs(&[1], 2), &[])[0]["parts"].is_null());
}

#[test]
fn against_flag_sets_contrast_class() {
    let sandbox = Sandbox::new();
    let [second, third] = [312, 324].map(generate_word);
    let lines = [[300, 301, 302, 303, 304], [305, 306, 312, 307, 300], [300, 301, 324, 303, 304]];
    let lyrics = lines.map(|line| line.map(generate_word).join(" ")).join("\n");
    let song = [json!({"lyrics": lyrics})];
    for method in ["knn", "linear", "cosine", "bayes"] {
        sandbox.train_model(&generate_songs(&[30, 30, 30], 1), &["--method", method, "--language", "none"]);
        for (contrast_class, word) in [("g1", &second), ("G2", &third)] {
            let explanation = sandbox.query_model("explain", &song, &["--against", contrast_class]).remove(0);
            assert_eq!(
                (get_str(&explanation["genre"]), get_str(&explanation["against"])),
                ("g0", &*contrast_class.to_lowercase())
            );
            assert_eq!(get_str(&explanation["words_against"][0]), word, "{method}");
        }
    }
    let explain_against =
        |contrast_class| sandbox.run_cli(&["explain", "ask.jsonl", "-m", "my.model", "--against", contrast_class]);
    let stdout = explain_against("g2").assert_success().stdout;
    assert!(stdout.contains("Why not g2?") && stdout.contains("for g2") && !stdout.contains("genre"), "{stdout}");
    assert!(explain_against("g0").assert_success().stdout.contains("g0 is the prediction"));
    explain_against("polka").assert_exit(2, &["no label `polka`", "--against", "g0, g1, g2"]);
}

#[test]
fn top_words_exclude_stop_words() {
    let sandbox = Sandbox::new();
    let explanation = sandbox
        .run_cli(&["explain", &get_repo_path("examples/song.txt"), "--format", "json", "--words", "999"])
        .assert_success()
        .parse_json_lines();
    let top = [get_array(&explanation[0], "words_for"), get_array(&explanation[0], "words_against")].concat();
    let occurs_in_song = |word: &str| get_array(&explanation[0], "words").iter().any(|entry| entry["word"] == word);
    assert!(top.len() > 20 && occurs_in_song("the") && occurs_in_song("and"));
    assert!(top.iter().all(|word| !["the", "and", "a", "i", "my", "i'm", "ain't"].contains(&get_str(word))), "{top:?}");
}

#[test]
fn html_masks_slurs_by_default() {
    let sandbox = Sandbox::new();
    let lyrics =
        fs::read_to_string(get_repo_path("examples/song.txt")).unwrap() + "\nThose Wetbacks and spices from Niger\n";
    sandbox.write_file("song.txt", &lyrics);
    let explanation = lyricknn::Model::builtin().explain(&lyrics).unwrap();
    let page = |command, flags: &[&str]| {
        sandbox.run_cli(&[&[command, "song.txt", "--html", "page.html"], flags].concat()).assert_success();
        fs::read_to_string(sandbox.get_path("page.html")).unwrap()
    };
    for masked in [page("explain", &[]), page("mood", &[]), explanation.to_html(false)] {
        assert!(!masked.to_lowercase().contains("wetback"));
        assert!(["W*******", "spices", "Niger"].iter().all(|word| masked.contains(word)));
    }
    assert!(page("explain", &["--show-slurs"]).contains("Wetbacks") && explanation.to_html(true).contains("Wetbacks"));
}

#[test]
fn library_explanation_matches_cli() {
    let song = get_repo_path("examples/song.txt");
    let cli_output = Sandbox::new()
        .run_cli(&["explain", &song, "--format", "json", "--against", "Rap"])
        .assert_success()
        .parse_json_lines()
        .remove(0);
    let mut explainer = lyricknn::Model::builtin().explainer().against("hip hop").unwrap();
    let explanation = explainer.explain(&fs::read_to_string(song).unwrap()).unwrap();
    assert_eq!(json!([explanation.genre, explanation.against]), json!([cli_output["genre"], "hip-hop"]));
    assert!(
        explanation
            .words
            .iter()
            .map(|word| &*word.word)
            .eq(get_array(&cli_output, "words").iter().map(|word| get_str(&word["word"])))
    );
    assert_eq!(
        (explanation.lines.len(), explanation.neighbours.len()),
        (get_array(&cli_output, "lines").len(), get_array(&cli_output, "neighbours").len())
    );
    let frame = explanation.to_html(false);
    assert!(frame.starts_with("<iframe") && frame.matches('<').count() == 2 && frame.contains("Why not hip-hop?"));
}

/// Explains a song whose lyrics, title, genre and neighbours contain HTML markup and terminal escape sequences.
fn explain_song_with_markup(sandbox: &Sandbox) -> CommandOutput {
    let markup = "<img src=x onerror=alert(1)>\x1b[2J";
    let mut songs = generate_songs(&[6, 6], 1);
    for song in &mut songs {
        song["title"] = markup.into();
        song["genre"] = format!("{}{markup}", get_str(&song["genre"])).into();
    }
    sandbox.train_model(&songs, &["--language", "none"]);
    let lyrics = format!("{}three < four & \"five\" \x1b]0;six\x07\n", get_str(&songs[0]["lyrics"]));
    sandbox.write_file("song.jsonl", json!({"id": markup, "title": markup, "lyrics": lyrics}).to_string());
    let mut command = sandbox.build_command(&["explain", "song.jsonl", "-m", "my.model", "--html", "page.html"]);
    CommandOutput::from_command(command.env("CLICOLOR_FORCE", "1")).assert_success()
}

#[test]
fn markup_and_control_sequences_are_escaped() {
    let sandbox = Sandbox::new();
    let stdout = explain_song_with_markup(&sandbox).stdout;
    assert!(stdout.contains("\x1b[0m") && !stdout.contains("\x1b[2J") && !stdout.contains("\x1b]"), "{stdout:?}");
    let page = fs::read_to_string(sandbox.get_path("page.html")).unwrap();
    browser::assert_self_contained(&page);
    assert!(page.contains("&lt;img") && page.contains("&amp;") && !page.contains('\x1b'));
}

#[test]
fn html_is_limited_to_first_100_songs() {
    let sandbox = Sandbox::new();
    sandbox.train_model(&generate_songs(&[6, 6], 1), &["--language", "none"]);
    assert_eq!(sandbox.query_model("explain", &generate_songs(&[103], 2), &["--html", "page.html"]).len(), 103);
    let page = fs::read_to_string(sandbox.get_path("page.html")).unwrap();
    assert!(page.matches("<h2>").count() == 100 && page.contains("the first 100 of 103 songs"));
}

#[test]
#[ignore = "needs chromium"]
fn html_renders_in_browser() {
    let sandbox = Sandbox::new();
    explain_song_with_markup(&sandbox);
    let dom = browser::render_in_browser(&sandbox.get_path("page.html"));
    assert!(
        ["<mark", "Probabilities", "Nearest training songs", "Vote: "].iter().all(|fragment| dom.contains(fragment))
    );
}
