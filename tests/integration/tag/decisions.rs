//! Tests the decision store, plans after a move, and `--interactive`.

use std::io::Write;
use std::os::fd::FromRawFd;

use super::*;

const STORE_PATH: &str = ".state/lyricknn/user-decisions.json";

/// Creates the untagged albums `Ledger` (hip-hop) and `Roads` (country).
fn create_two_albums() -> TestLibrary {
    let library = TestLibrary::new();
    library.add_album("Kid", "Ledger", "hip-hop", [""; 4]);
    library.add_album("Ada", "Roads", "country", [""; 4]);
    library
}

fn edit_file(library: &TestLibrary, name: &str, old_text: &str, new_text: &str) {
    let text = fs::read_to_string(library.0.get_path(name)).unwrap();
    assert!(text.contains(old_text), "{text}");
    library.0.write_file(name, text.replacen(old_text, new_text, 1));
}

fn run_json(library: &TestLibrary, arguments: &[&str]) -> CommandOutput {
    library.0.run_cli(&[&["tag", "--format", "json"], arguments].concat())
}

/// Saves a plan, replaces the first `Country` proposal with `genre`, and applies the plan.
fn apply_with_genre(library: &TestLibrary, genre: &str) {
    library.run_tag(&["--plan", "plan.csv"]).assert_success();
    edit_file(library, "plan.csv", ",Country,", &format!(",{genre},"));
    run_json(library, &["--apply", "plan.csv"]).assert_success();
}

fn rename(library: &TestLibrary, old_name: &str, new_name: &str) {
    fs::rename(library.0.get_path(old_name), library.0.get_path(new_name)).unwrap();
}

#[test]
fn rejection_persists_across_runs_and_moves_until_cleared() {
    let library = create_two_albums();
    apply_with_genre(&library, "");
    rename(&library, "music/Roads", "music/Moved");
    library.add_song("Moved/4.mp3", "country", 4, &[("TPE1", "Ada"), ("TALB", "Roads")]);
    for flag in ["--write", "--redo", "--overwrite"] {
        assert_eq!(get_column(&library.run_tag(&[flag]).assert_success(), "reason")[4..], ["rejected"; 5], "{flag}");
    }
    let listed = run_json(&library, &["--list-decisions"]).assert_success();
    assert_eq!(get_column(&listed, "decision"), ["rejected"; 4]);
    assert_eq!(get_column(&listed, "genre"), ["Country"; 4]);

    run_json(&library, &["--clear-decisions", "music/Ledger"]).assert_exit(0, &["no stored decisions"]);
    run_json(&library, &["--clear-decisions", "music/Moved"]).assert_exit(0, &["cleared 4 decisions"]);
    assert_eq!(get_column(&library.run_tag(&[]), "action")[4..], ["would write"; 5]);
}

#[test]
fn rejection_of_untagged_file_follows_its_audio() {
    let library = TestLibrary::new();
    let path = library.add_song("a/1.mp3", "country", 0, &[]);
    apply_with_genre(&library, "");
    let mut other_audio = fs::read(path).unwrap();
    *other_audio.last_mut().unwrap() ^= 1;
    rename(&library, "music/a/1.mp3", "music/renamed.mp3");
    library.add_file("a/1.mp3", other_audio);
    assert_eq!(get_column(&library.run_tag(&[]), "action"), ["would write", "skipped"]);
}

#[test]
fn correction_survives_overwrite_and_is_forgotten_by_undo() {
    let library = create_two_albums();
    apply_with_genre(&library, "Pop");
    assert_eq!(get_column(&library.run_tag(&["--overwrite"]), "action"), ["kept"; 8]);
    library.run_undo("last").assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "genre")[4..], ["Country"; 4]);
}

#[test]
fn typed_genres_are_written_as_separate_values() {
    let library = TestLibrary::new();
    let path =
        library.add_file("a.mp3", build_mp3(4, &[("USLT", encode_lyrics_frame(&read_sample_lyrics("country", 0)))]));
    apply_with_genre(&library, "Folk; Blues");
    assert!(memchr::memmem::find(&fs::read(path).unwrap(), b"Folk\0Blues").is_some());
}

#[test]
fn plan_applies_after_library_moves() {
    for arguments in [&["--apply", "moved/plan.csv"][..], &["--apply", "copy.csv", "moved"]] {
        let library = create_two_albums();
        library.run_tag(&["--plan", "music/plan.csv"]).assert_success();
        rename(&library, "music", "moved");
        fs::copy(library.0.get_path("moved/plan.csv"), library.0.get_path("copy.csv")).unwrap();
        if arguments.len() == 3 {
            run_json(&library, &arguments[..2]).assert_exit(1, &["missing", "pass its new directory"]);
            rename(&library, "moved/Roads/0.mp3", "moved/renamed.mp3");
        }
        assert_eq!(get_column(&run_json(&library, arguments).assert_success(), "action"), ["written"; 8]);
    }
}

#[test]
fn only_an_unedited_plan_is_replaced() {
    let library = create_two_albums();
    let save_plan = || library.run_tag(&["--plan", "plan.csv"]);
    save_plan().assert_success();
    save_plan().assert_success();
    let text = fs::read_to_string(library.0.get_path("plan.csv")).unwrap();
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    for edited in [lines[..2].concat(), [lines[0], lines[2]].concat(), lines[0].into(), text.replace("Ada,", "check,")]
    {
        library.0.write_file("plan.csv", edited);
        save_plan().assert_exit(2, &["has been edited"]);
    }
    fs::remove_file(library.0.get_path("plan.csv")).unwrap();
    library.run_tag(&["--write"]).assert_success();
    (0..2).for_each(|_| _ = save_plan().assert_exit(0, &["saved 0 albums"]));
}

#[test]
fn plan_in_code_page_needs_encoding_unless_genre_is_known() {
    let library = create_two_albums();
    library.run_tag(&["--plan", "plan.csv"]).assert_success();
    let text = fs::read_to_string(library.0.get_path("plan.csv")).unwrap().replacen(",Country,", ",Raï moderne,", 1);
    library.0.write_file("plan.csv", encoding_rs::WINDOWS_1252.encode(text.trim_start_matches('\u{feff}')).0);
    run_json(&library, &["--apply", "plan.csv"]).assert_exit(2, &["line 3", "--encoding"]);
    run_json(&library, &["--apply", "plan.csv", "--encoding", "windows-1252"]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old")[4..], ["Raï moderne"; 4]);
}

#[test]
fn line_break_in_existing_genre_is_not_propagated() {
    let library = TestLibrary::new();
    library.add_album("Ada", "Roads", "country", ["Folk\nCountry", "Folk\nCountry", "Folk\nCountry", ""]);
    library.run_tag(&["--plan", "plan.csv"]).assert_success();
    run_json(&library, &["--apply", "plan.csv"]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old")[3], "Folk/Country");
    assert_eq!(get_column(&library.run_tag(&["--redo"]), "action"), ["kept"; 4]);
}

#[test]
fn format_1_store_is_read_and_invalid_stores_are_rejected() {
    let library = create_two_albums();
    let store = fs::read_to_string(get_repo_path("tests/fixtures/decisions-1.json")).unwrap();
    library.0.write_file(STORE_PATH, &store);
    let preview = library.run_tag(&[]).assert_success();
    assert_eq!((&*get_column(&preview, "genre")[0], &*get_column(&preview, "reason")[4]), ("Grime", "rejected"));
    for (content, expected_error) in [
        (store.replace("\"version\": 1", "\"version\": 2"), "newer lyricknn"),
        (store.replace("rejected", "refused"), "malformed"),
        (store[..store.len() / 2].into(), "malformed"),
    ] {
        library.0.write_file(STORE_PATH, content);
        library.run_tag(&["--write"]).assert_exit(2, &["user-decisions.json", expected_error]);
    }
}

/// Runs `tag --interactive` with a pseudo-terminal as its standard input.
fn run_interactive(library: &TestLibrary, answers: &str) -> CommandOutput {
    let (mut controller, mut terminal) = (0, 0);
    // SAFETY: `openpty` accepts null for its optional arguments, and returns two new descriptors that nothing else owns.
    let (mut controller, terminal) = unsafe {
        assert_eq!(
            libc::openpty(
                &mut controller,
                &mut terminal,
                std::ptr::null_mut(),
                std::ptr::null_mut(),
                std::ptr::null_mut()
            ),
            0
        );
        (fs::File::from_raw_fd(controller), fs::File::from_raw_fd(terminal))
    };
    // Ctrl-D ends the input, so that an unexpected prompt cannot block.
    write!(controller, "{answers}\x04").unwrap();
    let mut process = library.0.build_process(BINARY_PATH);
    let output = process.args(TestLibrary::build_arguments(&["--interactive"])).stdin(terminal).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    CommandOutput { exit_code: output.status.code().unwrap(), stdout, stderr }
}

#[test]
fn interactive_answers_are_written_and_stored() {
    let library = TestLibrary::new();
    for name in ["A", "B", "C", "D", "E", "F"] {
        library.add_album(
            &format!("{name}lbert"),
            name,
            "country",
            ["", "", "", if name == "C" { "Jazz" } else { "" }],
        );
    }
    library.run_tag(&["--interactive"]).assert_exit(2, &["requires a terminal"]);
    let output = run_interactive(&library, "\nr\n9\n2\nqwrt\nn\nSka\ns\nq\n")
        .assert_exit(0, &["[1/6]", "lyrics: Country", "`9` is not one of", "`qwrt` is not a known genre"]);
    let get_albums = |output: &CommandOutput, name| get_column(output, name).into_iter().step_by(4).collect::<Vec<_>>();
    assert_eq!(get_albums(&output, "reason"), ["", "rejected", "", "", "not reviewed", "not reviewed"]);
    let genres = get_albums(&library.run_tag(&[]), "old");
    assert_eq!([&genres[0], &genres[1], &genres[3], &genres[4]], ["Country", "", "Ska", ""]);
    assert!(output.stderr.contains(&format!("2. {} (", genres[2])) && !genres[2].is_empty());
    let listed = run_json(&library, &["--list-decisions"]);
    assert_eq!(get_albums(&listed, "decision"), ["accepted", "rejected", "corrected", "corrected"]);
    assert_eq!(get_albums(&output, "basis")[3], "owner");
    run_interactive(&library, "").assert_exit(0, &["[1/2]"]);
    assert_eq!(get_column(&library.run_undo("last").assert_success(), "action"), ["restored"; 11]);
}
