//! Tests file, directory and path list inputs, and their labels.
#![cfg(feature = "cli")]

use crate::common::{CommandOutput, Sandbox, get_shared_path};

const SONG_TEXT: &str = "Rust on the gate at the café\nRenée is counting the stairs\n";
const EXPECTED_WORDS: &str = "rust on the gate at the café\nrenée is counting the stairs\n";

fn create_sandbox_with_files(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    names.iter().for_each(|name| drop(sandbox.write_file(name, SONG_TEXT)));
    sandbox
}

/// Returns the column at `index` of TSV output.
fn get_tsv_column(run: &CommandOutput, index: usize) -> Vec<&str> {
    run.stdout.lines().map(|line| line.split('\t').nth(index).unwrap()).collect()
}

fn run_words(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    sandbox.run_cli(&[&["words", "--format", "tsv"], args].concat())
}

#[test]
fn encoding_flag_accepts_windows_code_page_numbers() {
    let sandbox = Sandbox::new();
    for (name, encoding, text) in
        [("CP949", encoding_rs::EUC_KR, "새벽 배"), ("cp-932", encoding_rs::SHIFT_JIS, "七時の船")]
    {
        sandbox.write_file("song.txt", encoding.encode(text).0);
        assert!(sandbox.run_cli(&["words", "song.txt", "--encoding", name]).assert_success().stdout.contains(text));
    }
}

#[test]
fn encoding_is_detected_or_set_by_flag() {
    let text_with_bom = format!("\u{feff}{SONG_TEXT}");
    let encoded_files: [Vec<u8>; 4] = [
        text_with_bom.clone().into(),
        text_with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text_with_bom.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(SONG_TEXT).0.into(),
    ];
    let sandbox = Sandbox::new();
    for bytes in encoded_files {
        sandbox.write_file("folder/song.txt", &bytes);
        assert_eq!(sandbox.run_cli(&["words", "folder"]).assert_success().stdout, EXPECTED_WORDS);
        assert_eq!(sandbox.run_cli(&["words", "folder/song.txt"]).assert_success().stdout, EXPECTED_WORDS);
        assert_eq!(
            CommandOutput::from_command(sandbox.build_command(&["words"]).write_stdin(bytes)).assert_success().stdout,
            EXPECTED_WORDS
        );
    }
    sandbox.write_file("folder/song.txt", encoding_rs::MACINTOSH.encode(SONG_TEXT).0);
    for input in ["folder", "folder/song.txt"] {
        assert_eq!(
            sandbox.run_cli(&["words", input, "--encoding", "macintosh"]).assert_success().stdout,
            EXPECTED_WORDS
        );
    }
    sandbox.run_cli(&["words", "folder", "--encoding", "klingon"]).assert_exit(2, &["windows-1252"]);
}

#[test]
fn lyrics_resembling_a_table_are_read_as_one_song() {
    let songs = [
        "Song, song, song\nText, text, text\nCall me, call me, call\n",
        "Lyrics\nRust on the gate\nMoss on the stone\n",
        "[00:01.00]Rust on the gate\n[00:02.00]Moss on the stone\n",
        "{\"Spoken\" by the gate}\nRust on the gate\n",
        "[{Intro}]\nRust on the gate\n",
        "{title: Gate}\nRust on the [G]gate\n",
        "{\"t\":0,\"c\":[{\"tx\":\"by\"}]}\n[00:01.00]Rust on the gate\n",
        "<html>\n<meta name=keywords content=\"a,lyrics,song,artist,b\">\n<p>Rust on the gate</p>\n<p>Moss</p>\n",
    ];
    for song in songs {
        let run =
            CommandOutput::from_command(Sandbox::new().build_command(&["words", "--format", "tsv"]).write_stdin(song))
                .assert_success();
        assert_eq!(get_tsv_column(&run, 0), ["-"], "{song}");
    }
}

#[test]
fn each_input_yields_a_record_and_only_errors_change_exit_code() {
    let sandbox = create_sandbox_with_files(&["a.txt"]);
    sandbox.write_file("binary.txt", b"\x07\x01\0\0\x02binary\0\0\x03\x08\x06");
    sandbox.write_file("empty.txt", "");
    sandbox.write_file("long.txt", "la ".repeat(1 << 20));
    assert_eq!(
        get_tsv_column(&run_words(&sandbox, &["binary.txt", "empty.txt", "a.txt"]).assert_success(), 5),
        ["not text", "empty", ""]
    );
    sandbox.run_cli(&["words", "binary.txt"]).assert_exit(0, &["binary.txt: not text"]);
    let run =
        run_words(&sandbox, &["gone.txt", "long.txt", "a.txt"]).assert_exit(1, &["gone.txt", "check the path", "2 MB"]);
    assert_eq!(get_tsv_column(&run, 5), ["unreadable", "unreadable", ""]);
    sandbox.run_cli(&["words", "-", "-"]).assert_exit(2, &["only once"]);
}

#[test]
fn directory_walk_is_sorted_and_counts_skipped_files() {
    let sandbox = create_sandbox_with_files(&[
        "m/c.txt",
        "m/b/z.LRC",
        "m/a.txt",
        "m/.hidden.txt",
        "m/.git/x.txt",
        "m/__MACOSX/a.txt",
        "m/cover.jpg",
        "m/b/x.JPG",
        "m/songs.csv",
    ]);
    let run = run_words(&sandbox, &["m"]).assert_exit(0, &["skipped 3 files", ".jpg: 2", ".csv: 1"]);
    assert_eq!(get_tsv_column(&run, 0), ["m/a.txt", "m/b/z.LRC", "m/c.txt"]);
}

#[test]
fn file_order_is_independent_of_thread_count() {
    let names: Vec<_> = (0..700).map(|number| format!("m/{}/{number:03}.txt", number / 100)).collect();
    let sandbox = create_sandbox_with_files(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for threads in ["1", "2", "7"] {
        assert_eq!(get_tsv_column(&run_words(&sandbox, &["m", "--threads", threads]).assert_success(), 0), names);
    }
}

#[test]
fn sidecar_is_not_read_as_separate_song() {
    let sandbox = create_sandbox_with_files(&["m/a.LRC", "m/a.txt", "m/b.txt"]);
    sandbox.write_file("m/a.txt", "the second choice");
    // Silent MPEG frames of 128 kbit/s at 44.1 kHz.
    sandbox.write_file("m/a.mp3", [&b"\xff\xfb\x90\x00"[..], &[0; 413]].concat().repeat(20));
    assert_eq!(get_tsv_column(&run_words(&sandbox, &["m"]).assert_success(), 0), ["m/a.mp3", "m/b.txt"]);
    assert_eq!(sandbox.run_cli(&["words", "m"]).assert_success().stdout, format!("{EXPECTED_WORDS}\n{EXPECTED_WORDS}"));
    assert_eq!(sandbox.run_cli(&["words", "m/a.mp3"]).assert_success().stdout, EXPECTED_WORDS);
}

#[test]
fn files_from_accepts_newline_or_nul_separators() {
    let sandbox = create_sandbox_with_files(&["a b.txt", "m/c.txt"]);
    for list in ["a b.txt\nm\n", "\u{feff}a b.txt\r\n\r\nm", "a b.txt\0m\0"] {
        let run = CommandOutput::from_command(
            sandbox.build_command(&["words", "--format", "tsv", "--files-from", "-"]).write_stdin(list),
        )
        .assert_success();
        assert_eq!(get_tsv_column(&run, 0), ["a b.txt", "m/c.txt"]);
    }
    run_words(&sandbox, &["--files-from", "gone"]).assert_exit(2, &["gone"]);
}

#[cfg(unix)]
#[test]
fn symlinks_are_followed_without_duplicating_songs() {
    use std::os::unix::fs::symlink;
    let sandbox = create_sandbox_with_files(&["m/sub/a.txt", "other/b.txt"]);
    for (target, link) in
        [("..", "m/sub/up"), ("..", "m/top"), ("../other", "m/x"), ("../other", "m/y"), ("self", "m/self")]
    {
        symlink(target, sandbox.get_path(link)).unwrap();
    }
    assert_eq!(get_tsv_column(&run_words(&sandbox, &["m"]).assert_success(), 0), ["m/sub/a.txt", "m/x/b.txt"]);
    ["m/1.txt", "m/3.txt", "m/2.txt"].iter().for_each(|link| symlink("gone", sandbox.get_path(link)).unwrap());
    let run = run_words(&sandbox, &["m"]).assert_exit(1, &["m/2.txt"]);
    assert_eq!(get_tsv_column(&run, 0), ["m/1.txt", "m/2.txt", "m/3.txt", "m/sub/a.txt", "m/x/b.txt"]);
}

#[cfg(target_os = "linux")]
#[test]
fn non_utf8_and_control_characters_in_paths_are_preserved() {
    use std::os::unix::ffi::OsStrExt;
    let name = b"m/a\tb\nc\\d\xe9\x1b.txt";
    let sandbox = Sandbox::new();
    sandbox.write_file(std::ffi::OsStr::from_bytes(name), SONG_TEXT);
    sandbox.write_file("list", [&name[..], b"\0"].concat());
    for args in [&["m"][..], &["--files-from", "list"]] {
        assert_eq!(get_tsv_column(&run_words(&sandbox, args).assert_success(), 0), [r"m/a\tb\nc\\d\xe9\x1b.txt"]);
    }
    assert_eq!(
        sandbox.run_cli(&["words", "m", "--format", "json"]).assert_success().parse_json_lines()[0]["id_bytes"],
        serde_json::json!(name)
    );
}

#[test]
#[ignore = "needs ../shared"]
fn real_corpus_is_read_completely() {
    let run = run_words(&Sandbox::new(), &[&get_shared_path("data/genres/extra.jsonl.gz")]).assert_success();
    let labels = get_tsv_column(&run, 1);
    assert_eq!(labels.len(), 35_972);
    assert!(labels[0].is_empty() && labels.iter().filter(|label| !label.is_empty()).count() > 10_000);
}

fn run_train(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    sandbox.run_cli(&[&["train", "--method", "classic", "--k", "1", "-o", "model"], args].concat())
}

/// Trains a model, and returns its genres with their song counts.
fn train_and_list_genres(sandbox: &Sandbox, args: &[&str]) -> Vec<(String, u64)> {
    run_train(sandbox, args).assert_success();
    let info = sandbox.run_cli(&["info", "model", "--format", "tsv"]).assert_success();
    let rows = get_tsv_column(&info, 0).into_iter().zip(get_tsv_column(&info, 1));
    let mut genres: Vec<_> = rows.map(|(name, song_count)| (name.to_owned(), song_count.parse().unwrap())).collect();
    genres.sort();
    genres
}

#[track_caller]
fn assert_genres(sandbox: &Sandbox, args: &[&str], expected: &[(&str, u64)]) {
    assert_eq!(
        train_and_list_genres(sandbox, args)
            .iter()
            .map(|(name, song_count)| (name.as_str(), *song_count))
            .collect::<Vec<_>>(),
        expected
    );
}

fn create_labelled_table(column: &str, labels: &[&str]) -> Sandbox {
    let rows: String = labels.iter().enumerate().map(|(row, label)| format!("{label},rust gate moon{row}\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write_file("s.csv", format!("{column},lyrics\n{rows}"));
    sandbox
}

#[test]
fn genre_variants_merge_into_most_frequent_form() {
    let labels = [
        "rap",
        "Hip-Hop",
        "hip hop",
        "Hip-Hop",
        "HIP_HOP",
        "R&B",
        "rb",
        "RnB",
        "r and b",
        "R&B",
        "Forró",
        "forro",
        "Forró",
        "Not Available",
        "",
        "N/A",
    ];
    assert_genres(&create_labelled_table("genre", &labels), &["s.csv"], &[("Forró", 3), ("Hip-Hop", 5), ("R&B", 5)]);
}

#[test]
fn aliases_merge_and_drop_genres() {
    let sandbox = create_labelled_table("kind", &["Folk", "Old Time", "Pop", "synth-pop", "Other"]);
    sandbox.write_file("aliases.txt", "# mine\r\nold_time = Folk\r\n\r\nother=\r\n");
    let args = ["s.csv", "--label-column", "Kind", "--aliases", "aliases.txt", "--alias", "Synth Pop=Pop"];
    assert_genres(&sandbox, &args, &[("Folk", 2), ("Pop", 2)]);
    run_train(&sandbox, &["s.csv", "--alias", "folk"]).assert_exit(2, &["FROM=TO"]);
    run_train(&sandbox, &["s.csv", "--alias", "a=b", "--alias", "A=c"]).assert_exit(2, &["already an alias"]);
}

#[test]
fn top_level_directory_is_the_genre() {
    let sandbox = Sandbox::new();
    for (index, name) in
        ["Folk/a.txt", "Folk/Odile/Live/b.txt", "Pop/c.txt", "Pop/d.txt", "loose.txt", ".git/e.txt"].iter().enumerate()
    {
        sandbox.write_file(format!("genres/{name}"), format!("rust gate moon{index}"));
    }
    assert_genres(&sandbox, &[], &[("Folk", 2), ("Pop", 2)]);
    run_train(&sandbox, &["genres/Pop"]).assert_exit(2, &["no song in this input has a genre", "subdirectory"]);
    sandbox.write_file("genres/Jazz/cover.jpg", "");
    run_train(&sandbox, &[]).assert_exit(2, &["Jazz", "has no songs", "remove it"]);
}

#[test]
fn unlabelled_training_data_reports_error() {
    let sandbox = create_labelled_table("genr", &["Mine", "Yours"]);
    sandbox.write_file("s.jsonl", "{\"text\":\"rust\"}\n{\"text\":\"gate\"}\n");
    run_train(&sandbox, &["s.csv"]).assert_exit(2, &["no genre column", "did you mean `genr`"]);
    run_train(&sandbox, &["s.jsonl"]).assert_exit(2, &["no genre column", "--label-column"]);
    run_train(&sandbox, &["gone"]).assert_exit(2, &["gone", "check the path"]);
    run_train(&sandbox, &[]).assert_exit(2, &["./genres"]);
}

#[test]
#[ignore = "needs ../shared"]
fn shared_table_fixtures_have_four_genres() {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(get_shared_path("inputs/tables")).unwrap() {
        let path = entry.unwrap().path().into_os_string().into_string().unwrap();
        if path.contains("nogenre-") {
            run_train(&sandbox, &[&path]).assert_exit(2, &["no genre column"]);
        } else if !path.contains("broken-") {
            let songs: Vec<_> = train_and_list_genres(&sandbox, &[&path]).into_iter().map(|(_, songs)| songs).collect();
            assert_eq!(songs, if path.contains("metrolyrics") { [1, 2, 2, 1] } else { [2; 4] }, "{path}");
        }
    }
    run_train(&sandbox, &[&get_shared_path("inputs/tables/layout-metrolyrics.csv")]).assert_exit(0, &["2 songs"]);
}

#[test]
#[ignore = "needs ../shared"]
fn music_library_directories_are_not_genres() {
    let sandbox = create_sandbox_with_files(&["music/Odile/notes.txt"]);
    for (directory, name) in
        [("Odile", "genre-existing.mp3"), ("Ada", "genre-numeric-17.mp3"), ("Vey", "id3v24-uslt.mp3")]
    {
        sandbox.write_file(
            format!("music/{directory}/{name}"),
            std::fs::read(get_shared_path(&format!("inputs/audio/{name}"))).unwrap(),
        );
    }
    assert_genres(&sandbox, &["music"], &[("Americana", 1), ("Folk", 1), ("Rock", 1)]);
}

#[test]
fn number_columns_accept_locale_formats_and_reject_ambiguous_values() {
    let sandbox = Sandbox::new();
    let train_model = |separator: &str, cells: [&str; 4]| {
        let row = |(row, cell): (usize, &&str)| format!("g{}|rust gate moon{row}|\"{cell}\"\n", row % 2);
        let rows: String = cells.iter().enumerate().map(row).collect();
        sandbox.write_file("s.csv", format!("genre|lyrics|tempo\n{rows}").replace('|', separator));
        let run = sandbox.run_cli(&["train", "s.csv", "--features", "tempo", "--k", "1", "-o", "model"]);
        (run, std::fs::read(sandbox.get_path("model")).ok())
    };
    let baseline = train_model(",", ["0.5", "1234", "-2.25", ""]);
    baseline.0.assert_success();
    assert!(train_model(";", ["0,5", "1.234", "\u{2212}2,25", "NA"]).1 == baseline.1);
    assert!(train_model(",", ["5e-1", "1,234", "-2.25", "n/a"]).1 == baseline.1);
    assert!(train_model(",", ["0.5", "1.234", "-2.25", ""]).1 != baseline.1);
    train_model(",", ["1", "1,234", "2", "3"]).0.assert_exit(1, &["line 3", "decimals or thousands"]);
    train_model(",", ["1", "2", "fast", "3"]).0.assert_exit(1, &["line 4", "`fast` in column `tempo`"]);
}
