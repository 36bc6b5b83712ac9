//! Comparing, clustering, searching and evaluating melodies.
#![cfg(feature = "melody")]

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common;
use crate::common::json::assert_json_close;
use crate::common::{Sandbox, browser, get_repo_path, get_shared_path};

/// Runs `lyricknn melody COMMAND FILE FLAGS --format json`.
fn run_melody_command(sandbox: &Sandbox, command: &str, file: &str, flags: &str) -> Vec<Value> {
    let args = ["melody", command, file].into_iter().chain(flags.split_whitespace()).chain(["--format", "json"]);
    sandbox.run_cli(&args.collect::<Vec<_>>()).assert_success().parse_json_lines()
}

fn write_json_lines(sandbox: &Sandbox, name: &str, rows: impl IntoIterator<Item = Value>) {
    sandbox.write_file(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
}

fn create_sandbox_with_tunes(tunes: &[Vec<u8>]) -> Sandbox {
    let sandbox = Sandbox::new();
    let build_row = |(index, tune)| json!({ "name": format!("t{index}"), "pitches": tune });
    write_json_lines(&sandbox, "tunes.jsonl", tunes.iter().enumerate().map(build_row));
    sandbox
}

fn generate_tune(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| [60, 62, 64, 65, 67, 69, 71, 72][rng.usize(..8)]).collect()
}

fn compute_edit_distance(left: &[u8], right: &[u8], substitution_cost: usize) -> f64 {
    let mut row: Vec<usize> = (0..=right.len()).collect();
    for (row_index, left_note) in left.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], row_index + 1);
        for (index, right_note) in right.iter().enumerate() {
            let cell = (diagonal + if left_note == right_note { 0 } else { substitution_cost })
                .min(row[index].min(row[index + 1]) + 1);
            diagonal = std::mem::replace(&mut row[index + 1], cell);
        }
    }
    row[right.len()] as f64
}

/// Returns the dot product of the q-gram counts of `left` and `right`.
fn compute_qgram_dot_product(left: &[u8], right: &[u8], q: usize) -> f64 {
    left.windows(q).map(|qgram| right.windows(q).filter(|candidate| *candidate == qgram).count()).sum::<usize>() as f64
}

fn compute_reference_distance(measure: &str, left: &[u8], right: &[u8]) -> f64 {
    let (left_length, right_length) = (left.len() as f64, right.len() as f64);
    let [left_set, right_set] = [left, right].map(BTreeSet::from_iter);
    match measure {
        "levenshtein" => compute_edit_distance(left, right, 1),
        "optimal-matching" => compute_edit_distance(left, right, 2) / left_length.max(right_length),
        "lcs" => {
            1.0 - (left_length + right_length - compute_edit_distance(left, right, 2))
                / 2.0
                / (left_length * right_length).sqrt()
        }
        "cosine" => {
            1.0 - compute_qgram_dot_product(left, right, 1)
                / (compute_qgram_dot_product(left, left, 1) * compute_qgram_dot_product(right, right, 1)).sqrt()
        }
        "jaccard" => 1.0 - (&left_set & &right_set).len() as f64 / (&left_set | &right_set).len() as f64,
        _ => (compute_qgram_dot_product(left, left, 3) + compute_qgram_dot_product(right, right, 3)
            - 2.0 * compute_qgram_dot_product(left, right, 3))
        .sqrt(),
    }
}

#[test]
fn string_measures_match_reference_implementations() {
    let mut rng = Rng::with_seed(1);
    let lengths = [1, 2, 31, 32, 33, 64, 65, 130].into_iter().chain((3..100).step_by(3));
    let tunes: Vec<Vec<u8>> =
        lengths.map(|length| generate_tune(&mut rng, length).iter().map(|pitch| pitch % 12).collect()).collect();
    let sandbox = create_sandbox_with_tunes(&tunes);
    for measure in ["levenshtein", "optimal-matching", "lcs", "cosine", "jaccard", "qgrams --q 3"] {
        let expected = tunes
            .iter()
            .map(|left| tunes.iter().map(|right| compute_reference_distance(measure, left, right)).collect::<Value>());
        let actual = run_melody_command(&sandbox, "distances", "tunes.jsonl", &format!("--measure {measure}"));
        assert_json_close(&actual[0]["distances"], &expected.collect(), 1e-12);
    }
}

#[test]
fn spectrum_matches_published_eigenvalues() {
    let sandbox = Sandbox::new();
    sandbox.write_file("ode.csv", "name,melody\nOde,c#-c#-d-e-e-d-c#-h-a-a-h-c#-c#-h-h\n");
    let actual = run_melody_command(&sandbox, "distances", "ode.csv", "--measure spectrum-simple");
    assert_json_close(
        &actual[0]["spectra"][0],
        &json!([6.63791, 3.05365, 1.26958, 1, 0.03886, 0, 0, 0, 0, 0, 0, 0]),
        1e-5,
    );
    sandbox
        .run_cli(&["melody", "distances", "ode.csv", "--measure", "spectrum-duration-sum"])
        .assert_exit(2, &["`Ode` has none"]);
}

#[test]
fn alignment_is_invariant_to_key_and_tempo_but_not_rhythm() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(2));
    // At 1500 notes, alignment scores overflow `i16`.
    for length in [40, 1500] {
        let (pitches, other_pitches) = (generate_tune(&mut rng, length), generate_tune(&mut rng, length));
        let mut generate_durations = || (0..length).map(|_| [0.125, 0.25, 0.375][rng.usize(..3)]).collect::<Vec<f64>>();
        let durations = generate_durations();
        let transposed: Vec<u8> = pitches.iter().map(|pitch| pitch + 7).collect();
        let scaled_durations: Vec<f64> = durations.iter().map(|duration| duration * 1.7).collect();
        let tunes = [
            (&pitches, &durations),
            (&transposed, &scaled_durations),
            (&pitches, &generate_durations()),
            (&other_pitches, &generate_durations()),
            (&transposed, &vec![]),
        ];
        write_json_lines(
            &sandbox,
            "a.jsonl",
            tunes.map(|(pitches, durations)| json!({ "pitches": pitches, "durations": durations })),
        );
        let rows: Vec<Vec<f64>> =
            serde_json::from_value(run_melody_command(&sandbox, "distances", "a.jsonl", "")[0]["distances"].take())
                .unwrap();
        assert_eq!((rows[0][1], rows[0][4], &rows[0]), (0.0, 0.0, &rows[1]));
        assert!(0.05 < rows[0][2] && rows[0][2] < rows[0][3], "{rows:?}");
    }
}

#[test]
fn all_methods_recover_example_clusters_at_any_thread_count() {
    let (sandbox, book) = (Sandbox::new(), get_repo_path("examples/tunes.abc"));
    for method in ["ward-d", "ward-d2", "k-means", "k-medoids"] {
        let run_cluster = |threads| {
            run_melody_command(&sandbox, "cluster", &book, &format!("--label N --method {method} --threads {threads}"))
        };
        let actual = run_cluster(1);
        assert_eq!(actual[0]["assignments"], json!([1, 1, 1, 2, 2, 2, 3, 3, 3]), "{method}");
        assert_eq!((&actual[0]["adjusted_rand"], &actual), (&json!(1.0), &run_cluster(3)));
    }
    assert_eq!(run_melody_command(&sandbox, "cluster", &book, "--grid").len(), 12 * 4);
    let text = sandbox.run_cli(&["melody", "cluster", &book]).assert_success().stdout;
    assert!(text.contains("9 tunes in 3 clusters") && text.matches('┘').count() >= 3, "{text}");
}

#[test]
fn cluster_handles_identical_tunes_and_small_collections() {
    let sandbox = create_sandbox_with_tunes(&vec![vec![60, 62]; 4]);
    for flags in ["--grid", "--grid --clusters 4", "--clusters 1 --html a.html", "--method pam --html a.html"] {
        assert!(
            run_melody_command(&sandbox, "cluster", "tunes.jsonl", flags)
                .iter()
                .all(|actual| actual["silhouette"] == 0.0)
        );
    }
    sandbox.run_cli(&["melody", "cluster", "tunes.jsonl", "--clusters", "5"]).assert_exit(2, &["at least 5 tunes"]);
}

#[test]
fn matrix_above_memory_limit_is_rejected() {
    let sandbox = create_sandbox_with_tunes(&vec![vec![60]; 16_000]);
    for command in ["distances", "cluster"] {
        sandbox
            .run_cli(&["melody", command, "tunes.jsonl"])
            .assert_exit(2, &["16,000 tunes needs 2.1 GB", "15,811 tunes fit"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn matrix_above_available_memory_is_rejected() {
    let sandbox = create_sandbox_with_tunes(&vec![vec![60]; 12_000]);
    for limit in ["-v", "-d"] {
        let script = format!("ulimit {limit} 1000000; exec \"$0\" melody cluster tunes.jsonl --threads 2");
        let mut command = assert_cmd::Command::from_std(sandbox.build_process("sh"));
        common::CommandOutput::from_command(command.args(["-c", &script, common::BINARY_PATH]))
            .assert_exit(2, &["exceeds the available memory"]);
    }
}

#[test]
fn evaluate_reports_random_and_length_baselines() {
    let sandbox = Sandbox::new();
    sandbox.write_file("a.csv", "melody,by\nc,x\nc-c,x\nc-c-c-c,y\nc-c-c-c-c-c-c-c,y\nc-d,\n");
    let actual = run_melody_command(&sandbox, "evaluate", "a.csv", "--label by --measure levenshtein").remove(0);
    // For the third tune, the only tune with the same label ranks last.
    let get_scores = |actual: &Value| json!([actual["top1"], actual["map"]]);
    assert_json_close(&get_scores(&actual), &json!([0.75, 10.0 / 12.0]), 1e-12);
    assert_json_close(&get_scores(&actual["chance"]), &json!([1.0 / 3.0, 11.0 / 18.0]), 1e-12);
    assert_eq!(get_scores(&actual["length_only"]), get_scores(&actual));
    let text = sandbox
        .run_cli(&["melody", "evaluate", "a.csv", "--label", "by", "--measure", "levenshtein"])
        .assert_success()
        .stdout;
    assert!(text.contains("number of notes alone"), "{text}");
}

#[test]
fn search_accepts_inline_fragment_or_tune_name() {
    let (sandbox, book) = (Sandbox::new(), get_repo_path("examples/tunes.abc"));
    let run_search = |query: &str| sandbox.run_cli(&["melody", "search", query, &book, "--format", "json"]);
    for query in ["g-f-e-d-c-c-d-e-e-d-d", "G F E D C C D E E D D", "K:C GFED|CCDE|E>DD2"] {
        let best = run_search(query).assert_success().parse_json_lines().remove(0);
        let actual = ["name", "distance", "start", "end", "semitones", "passage"].map(|field| best[field].clone());
        assert_eq!(json!(actual), json!(["Ode to Joy", 0.0, 5, 15, 2, "a-g-f#-e-d-d-e-f#-f#-e-e"]), "{query}");
    }
    let title_hits = run_search("ode to joy").assert_success().parse_json_lines();
    assert!(
        title_hits.len() == 8
            && title_hits[..2].iter().all(|hit| hit["name"].as_str().unwrap().starts_with("Ode to Joy,"))
    );
    run_search("Ode to Jyo").assert_exit(2, &["did you mean `Ode to Joy`"]);
    run_search("bad.abc").assert_exit(2, &["bad.abc", "check the path"]);
}

#[test]
fn prefiltered_search_matches_exhaustive_search() {
    let mut rng = Rng::with_seed(3);
    let originals: Vec<_> = (0..500).map(|index| generate_tune(&mut rng, 30 + index % 50)).collect();
    let generate_variant = |index: usize| {
        let shift = rng.u8(..12);
        originals[index % 500].iter().filter(|_| rng.u8(..10) > 0).map(|pitch| pitch + shift).collect()
    };
    let sandbox = create_sandbox_with_tunes(&(0..12_000).map(generate_variant).collect::<Vec<_>>());
    let queries = originals[40..45].iter().flat_map(|tune| [&tune[..], &tune[25..45]]);
    write_json_lines(&sandbox, "queries.jsonl", queries.map(|pitches| json!({ "pitches": pitches })));
    let run_search = |flags| run_melody_command(&sandbox, "search", "queries.jsonl", flags);
    assert_eq!(run_search("tunes.jsonl"), run_search("tunes.jsonl --exhaustive"));
}

#[test]
fn prefiltered_search_has_high_recall_without_close_variants() {
    let mut rng = Rng::with_seed(5);
    // A random walk gives each tune a non-uniform pitch distribution.
    let mut generate_random_walk = |length: usize| {
        let mut pitch = rng.u8(55..70);
        let mut generate_pitch = || {
            pitch = pitch + [0, 2, 3, 4, 5, 6, 8][rng.usize(..7)] - 4;
            pitch = pitch.clamp(40, 90);
            pitch
        };
        (0..length).map(|_| generate_pitch()).collect::<Vec<u8>>()
    };
    let sandbox =
        create_sandbox_with_tunes(&(0..10_000).map(|index| generate_random_walk(12 + index % 16)).collect::<Vec<_>>());
    write_json_lines(
        &sandbox,
        "queries.jsonl",
        (16..24).map(|length| json!({ "pitches": generate_random_walk(length) })),
    );
    let run_search = |flags| -> BTreeSet<String> {
        let hits = run_melody_command(&sandbox, "search", "queries.jsonl", flags);
        hits.iter().map(|hit| json!([hit["query"], hit["name"], hit["distance"]]).to_string()).collect()
    };
    let (prefiltered, exhaustive) = (run_search("tunes.jsonl"), run_search("tunes.jsonl --exhaustive"));
    assert!(
        exhaustive.len() == 80 && (&prefiltered & &exhaustive).len() >= 76,
        "{}",
        (&prefiltered & &exhaustive).len()
    );
}

/// 7 tunes use the pairwise alignment, and 64 use the block alignment.
#[test]
fn pairwise_and_block_alignment_give_equal_distances() {
    let mut rng = Rng::with_seed(6);
    let mut generate_record = |index: usize| {
        let durations: Vec<f64> = (0..20 + index).map(|_| [0.125, 0.25, 0.5][rng.usize(..3)]).collect();
        let pitches: Vec<u8> =
            generate_tune(&mut rng, 20 + index).iter().map(|pitch| pitch + index as u8 % 12).collect();
        json!({ "pitches": pitches, "durations": if index.is_multiple_of(3) { vec![] } else { durations } })
    };
    let (sandbox, tunes) = (Sandbox::new(), (0..64).map(&mut generate_record).collect::<Vec<_>>());
    let compute_distances = |tune_count: usize| -> Vec<Vec<f64>> {
        write_json_lines(&sandbox, "a.jsonl", tunes[..tune_count].to_vec());
        serde_json::from_value(run_melody_command(&sandbox, "distances", "a.jsonl", "")[0]["distances"].take()).unwrap()
    };
    for (small_row, large_row) in compute_distances(7).iter().zip(compute_distances(64)) {
        assert_eq!(small_row[..], large_row[..7]);
    }
}

fn write_cluster_page(sandbox: &Sandbox) -> std::path::PathBuf {
    sandbox.write_file("a.csv", "name,melody\n<script>a</script>,c-d-e\n\u{1b}[2Jb,c-d-f\nc,g-g-g\nd,g-g-a\n");
    let text =
        sandbox.run_cli(&["melody", "cluster", "a.csv", "--label", "name", "--html", "a.html"]).assert_success().stdout;
    assert!(!text.contains('\u{1b}'));
    sandbox.get_path("a.html")
}

#[test]
fn html_report_contains_all_plots_and_escapes_names() {
    let html = std::fs::read_to_string(write_cluster_page(&Sandbox::new())).unwrap();
    browser::assert_self_contained(&html);
    for title in ["Dendrogram", "Elbow", "Silhouette", "Distance heat map", "Note graph of &lt;script&gt;"] {
        assert!(html.contains(title), "{title}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn html_report_loads_in_browser() {
    assert!(browser::render_in_browser(&write_cluster_page(&Sandbox::new())).contains("Note graph"));
}

#[test]
#[ignore = "needs ../shared"]
fn distances_and_clusters_match_r_reference() {
    let reference: Value =
        serde_json::from_slice(&std::fs::read(get_shared_path("data/melody/reference.json")).unwrap()).unwrap();
    let (sandbox, table) = (Sandbox::new(), get_shared_path("data/melody/melodies.csv"));
    assert_eq!(reference["methods"].as_object().unwrap().len(), 10);
    for (measure, expected) in reference["methods"].as_object().unwrap() {
        let measure = measure.replace('_', "-");
        let run_command = |command, flags: &str| {
            run_melody_command(&sandbox, command, &table, &format!("--measure {measure} {flags}")).remove(0)
        };
        let actual = run_command("distances", "");
        assert_eq!(actual["names"], reference["names"]);
        assert_json_close(&actual["distances"], &expected["distances"], 1e-9);
        for (method, tree) in [("ward-d", &expected["ward_D"]), ("ward-d2", &expected["ward_D2"])] {
            let actual = run_command("cluster", &format!("--method {method} --clusters 2 --label author"));
            if tree["tree_order_independent"] == true {
                assert_json_close(&actual["height"], &tree["height"], 1e-9);
                assert_eq!(actual["merge"], tree["merge"], "{measure} {method}");
            }
            if tree["cut2_order_independent"] == true {
                assert_eq!(actual["assignments"], tree["cut2"], "{measure} {method}");
            }
            if measure == "spectrum-simple" {
                assert_eq!(actual["labels"], json!([{ "Bach": 9, "Mozart": 2 }, { "Mozart": 5, "Bach": 1 }]));
            }
        }
        assert_eq!(
            run_command("cluster", "--method k-medoids --clusters 2")["assignments"],
            expected["pam2"]["clustering"],
            "{measure}"
        );
        let actual = run_command("cluster", "--method k-medoids");
        for index in (0..9).filter(|&index| expected["silhouette"]["order_independent"][index] == true) {
            assert_json_close(
                &actual["tried"][index]["silhouette"],
                &expected["silhouette"]["average_width"][index],
                1e-9,
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn alignment_retrieves_tune_families_after_random_transposition() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(4));
    for (name, min_top1, min_map) in [("families", 0.98, 0.85), ("ballads", 0.51, 0.13)] {
        let file = get_shared_path(&format!("data/melody/{name}.jsonl"));
        let lines = std::fs::read_to_string(&file).unwrap();
        let transposed =
            run_melody_command(&sandbox, "notes", &file, "").into_iter().zip(lines.lines()).map(|(mut tune, line)| {
                let (shift, modulus) = (rng.u64(..12), if name == "ballads" { 12 } else { 128 });
                tune["pitches"] = tune["pitches"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|pitch| (pitch.as_u64().unwrap() + shift) % modulus)
                    .collect();
                tune["family"] = serde_json::from_str::<Value>(line).unwrap()["family"].take();
                tune
            });
        write_json_lines(&sandbox, "a.jsonl", transposed);
        let actual = run_melody_command(&sandbox, "evaluate", "a.jsonl", "--label family").remove(0);
        assert!(actual["top1"].as_f64() >= Some(min_top1) && actual["map"].as_f64() >= Some(min_map), "{actual}");
    }
}

#[test]
fn cluster_search_continues_past_ten_clusters_and_dendrogram_shows_labels() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(2));
    let families: Vec<Vec<u8>> = (0..13).map(|_| generate_tune(&mut rng, 30)).collect();
    let rows = (0..39).map(|index| json!({"pitches": families[index / 3], "composer": format!("c{}", index / 3)}));
    write_json_lines(&sandbox, "tunes.jsonl", rows);
    let result = &run_melody_command(&sandbox, "cluster", "tunes.jsonl", "--label composer")[0];
    assert_eq!(
        json!([result["clusters"], result["adjusted_rand"], result["at_search_limit"]]),
        json!([13, 1.0, false])
    );
    let text = sandbox.run_cli(&["melody", "cluster", "tunes.jsonl", "--label", "composer"]).assert_success().stdout;
    assert!(text.lines().any(|line| line.contains("(c12)") && line.contains('┘')), "{text}");
}
