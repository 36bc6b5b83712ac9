//! Tests `tag --normalize`, `--keep-mtime` and the check for flags that have no effect.

use std::time::{Duration, SystemTime};

use super::*;

fn create_library(genres: &[&str]) -> TestLibrary {
    let library = TestLibrary(Sandbox::new());
    for (index, genre) in genres.iter().enumerate() {
        let frames =
            [("TPE1", "Ada"), ("TALB", "Roads"), ("TCON", genre)].map(|(id, text)| (id, encode_text_frame(text)));
        library.add_file(&format!("{index}.mp3"), build_mp3(if index % 2 == 0 { 4 } else { 3 }, &frames));
    }
    library
}

fn run_normalise(library: &TestLibrary, extra_arguments: &[&str]) -> CommandOutput {
    library
        .0
        .run_cli(&[&["tag", "music", "--normalize", "--format", "json"], extra_arguments].concat())
        .assert_success()
}

#[test]
fn normalisation_is_idempotent_and_can_be_undone() {
    let library =
        create_library(&["hip hop", "Hip-Hop/Rap", "folk, blues", "punk; rock", "Zorblax", "(17)Rock", "", "HipHop"]);
    let before = library.read_files();
    run_normalise(&library, &[]);
    assert!(library.read_files() == before);
    run_normalise(&library, &["--write"]);
    let second_run = run_normalise(&library, &[]);
    let expected = ["Hip-Hop", "Hip-Hop", "Folk; Blues", "Punk/Rock", "Zorblax", "Rock", "", "Hip-Hop"];
    assert_eq!(get_column(&second_run, "old"), expected);
    assert!(!second_run.stdout.contains("would write"));
    assert!(library.read_files().values().all(|bytes| memchr::memmem::find(bytes, b"LYRICKNN").is_none()));
    library.run_undo("last").assert_success();
    assert!(library.read_files() == before);
}

#[test]
fn normalisation_plan_applies_whitelist_and_stores_rejections() {
    let library = create_library(&["Grunge", "Jazz", "rap", "Synthpop"]);
    let rules = ["--fold-to", "rock,pop,grime", "--alias", "Hip-Hop=Grime"];
    run_normalise(&library, &[&rules[..], &["--plan", "plan.csv"]].concat());
    let plan = fs::read_to_string(library.0.get_path("plan.csv")).unwrap();
    library.0.write_file("plan.csv", plan.replacen(",Pop,", ",,", 1));
    library.0.run_cli(&["tag", "--apply", "plan.csv"]).assert_success();
    let output = run_normalise(&library, &rules);
    assert_eq!(get_column(&output, "old"), ["Rock", "Jazz", "Grime", "Synthpop"]);
    assert_eq!(get_column(&output, "reason"), ["same genre", "unlisted genre", "same genre", "rejected"]);
    assert!(library.read_files().values().all(|bytes| memchr::memmem::find(bytes, b"LYRICKNN").is_none()));
}

#[test]
fn modification_time_is_kept_on_request() {
    let library = create_library(&["hip hop"]);
    let (path, old_time) =
        (library.0.get_path("music/0.mp3"), SystemTime::UNIX_EPOCH + Duration::new(1_000_000_000, 0));
    fs::File::open(&path).unwrap().set_modified(old_time).unwrap();
    let has_old_time = || path.metadata().unwrap().modified().unwrap() == old_time;
    assert_eq!(get_column(&run_normalise(&library, &["--write", "--keep-mtime"]), "action"), ["written"]);
    library.0.run_cli(&["tag", "--undo", "last", "--keep-mtime"]).assert_exit(0, &["restored 1"]);
    assert!(has_old_time());
    run_normalise(&library, &["--write"]);
    assert!(!has_old_time());
}

#[test]
fn flags_without_effect_are_usage_errors() {
    let library = create_library(&["hip hop"]);
    for (arguments, expected_error) in [
        ("--undo last --min-confidence 0.5", "--min-confidence has no effect with --undo"),
        ("--undo last --encoding gbk", "--encoding has no effect with --undo"),
        ("--undo last --apply plan.csv", "--apply has no effect with --undo"),
        ("--apply plan.csv --alias a=b", "--alias has no effect with --apply"),
        ("music --normalize --overwrite", "--overwrite has no effect with --normalize"),
        ("music --normalize --k 3", "--k has no effect with --normalize"),
        ("--list-decisions --write", "--write has no effect with --list-decisions"),
        ("music --label-column genre", "--label-column has no effect without --genres"),
        ("music --seed 1", "--seed has no effect without --genres"),
        ("music --no-fold", "--no-fold has no effect without --genres"),
        ("music --id-column id", "--id-column has no effect"),
        ("music --keep-mtime", "--keep-mtime has no effect in a preview"),
    ] {
        let arguments: Vec<&str> = ["tag"].into_iter().chain(arguments.split(' ')).collect();
        library.0.run_cli(&arguments).assert_exit(2, &[expected_error]);
    }
}

#[test]
fn normalisation_rewrites_only_spelling_variants() {
    let cases = [
        ("Garage", "Garage"),
        ("garage", "Garage"),
        ("Garage Rock", "Garage Rock"),
        ("Hardcore", "Hardcore"),
        ("hardcore punk", "Hardcore Punk"),
        ("Progressive", "Progressive"),
        ("Progressive Rock", "Progressive Rock"),
        ("Minimal", "Minimal"),
        ("Beat", "Beat"),
        ("Religious", "Religious"),
        ("Christian", "Christian"),
        ("Шансон", "Шансон"),
        ("Chanson", "Chanson"),
        ("Rap", "Rap"),
        ("Rap/Hip Hop", "Hip-Hop"),
        ("Punk Rock", "Punk Rock"),
        ("punk", "Punk"),
    ];
    let library = create_library(&[]);
    for (index, (genre, _)) in cases.iter().enumerate() {
        library.add_file(&format!("{index:02}.mp3"), build_mp3(4, &[("TCON", [b"\x03", genre.as_bytes()].concat())]));
    }
    run_normalise(&library, &["--write"]);
    assert_eq!(get_column(&run_normalise(&library, &[]), "old"), cases.map(|(_, expected)| expected));
}

#[test]
fn unknown_target_genre_is_usage_error() {
    let library = create_library(&["Rock; Techno"]);
    let before = library.read_files();
    for mode in ["--normalize", "--overwrite"] {
        let output = library.0.run_cli(&["tag", "music", mode, "--write", "--fold-to", "rock,electronc"]);
        output.assert_exit(2, &["`electronc` is not in the genre tree"]);
    }
    assert!(library.read_files() == before);
    run_normalise(&library, &["--fold-to", "rock,zorblax", "--alias", "Techno=Zorblax"]);
}
