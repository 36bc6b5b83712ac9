//! The cases in `../shared`, run with the built-in model and default settings.

use super::*;

fn load_case_library(case: &str) -> TestLibrary {
    let library = TestLibrary(Sandbox::new());
    library.copy_from(&get_shared_path(&format!("cases/{case}")));
    library
}

fn run_with_defaults(library: &TestLibrary, extra_arguments: &[&str]) -> CommandOutput {
    library.0.run_cli(&[&["tag", "music", "--format", "json"], extra_arguments].concat())
}

fn get_preview_column(case: &str, name: &str) -> Vec<String> {
    get_column(&run_with_defaults(&load_case_library(&format!("libraries/{case}")), &[]).assert_success(), name)
}

#[test]
#[ignore = "needs ../shared"]
fn duplicate_and_short_lyrics_add_no_evidence() {
    for case in ["advert", "short-note"] {
        assert_eq!(get_preview_column(case, "action"), ["skipped"; 10], "{case}");
    }
    let get_confidence = |case: &str| {
        run_with_defaults(&load_case_library(case), &[]).parse_json_lines()[0]["confidence"].as_f64().unwrap()
    };
    assert!((get_confidence("libraries/remixes") - get_confidence("libraries/remixes/1.mp3")).abs() < 0.01);
}

#[test]
#[ignore = "needs ../shared"]
fn albums_share_one_prediction_but_compilations_do_not() {
    assert_eq!(get_preview_column("partial", "genre")[2], "Southern Rock");
    for case in ["comp-va", "comp-soundtrack"] {
        assert_eq!(get_preview_column(case, "genre")[..2], ["Country", "Hip-Hop"]);
    }
    for case in ["discs", "feat", "wav"] {
        let mut records = run_with_defaults(&load_case_library(&format!("libraries/{case}")), &["--write"])
            .assert_success()
            .parse_json_lines();
        assert!(records.len() >= 3 && records.iter().all(|song| song["action"] == "written"), "{records:?}");
        records.dedup_by_key(|song| (song["genre"].clone(), song["confidence"].clone()));
        assert_eq!(records.len(), 1, "{case}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn placeholders_are_replaced_and_genres_are_kept() {
    for case in ["unknown", "genre-music.mp3", "genre-other-id3v1.mp3", "lyrics-subfolder"] {
        let library = load_case_library(&format!("libraries/{case}"));
        assert!(
            get_column(&run_with_defaults(&library, &["--write"]).assert_success(), "action")
                .iter()
                .all(|action| action == "written"),
            "{case}"
        );
        assert!(get_column(&run_with_defaults(&library, &[]), "old").iter().all(|old| old == "Country"), "{case}");
    }
    assert_eq!(get_preview_column("hasgenre", "action"), ["kept"]);
    assert_eq!(
        get_column(&run_with_defaults(&load_case_library("libraries/multi"), &["--overwrite"]), "action"),
        ["kept"; 3]
    );
}

#[test]
#[ignore = "needs ../shared and ffmpeg"]
fn unsupported_formats_are_rejected_and_id3v1_titles_are_preserved() {
    let library = load_case_library("audio");
    let mut before = library.read_files();
    let expected_errors = ["FLAC inside Ogg", "Theora", "Windows Media", "QuickTime keys"];
    let written = run_with_defaults(&library, &["--write", "--min-confidence", "0"]).assert_exit(1, &expected_errors);
    assert_eq!(get_column(&written, "action"), ["written", "failed", "failed", "failed", "failed"]);
    assert_eq!(library.read_tag_with_ffprobe("id3v1_utf8.mp3", "title"), "Café Luna");
    let after = library.read_files();
    before.remove(OsStr::new("id3v1_utf8.mp3"));
    assert!(before.iter().all(|(name, bytes)| after[name] == *bytes));
}
