//! Tests for `tag --undo`.

use super::*;

#[test]
fn undo_restores_every_format_byte_for_byte() {
    let library = TestLibrary::with_conflicting_model();
    library.add_all_formats();
    fs::write(library.0.get_path("music").join(OsStr::from_bytes(b"caf\xe9\n.mp3")), build_tagged_file("mp3")).unwrap();
    let mut before = library.read_files();
    let written = library.run_tag(&["--write", "--overwrite"]).assert_success();
    assert_eq!(get_column(&written, "action"), ["written"; 23]);
    assert_eq!(get_column(&library.run_tag(&[]).assert_success(), "old"), get_column(&written, "genre"));
    let title_count = memchr::memmem::find_iter(&library.read_files()[OsStr::new("v1.mp3")], b"Road").count();
    assert_eq!(title_count, 2, "a new ID3v2 tag must not hide the ID3v1 title");

    assert_eq!(get_column(&library.run_undo(&library.list_journals()[0]).assert_success(), "action"), ["restored"; 23]);
    let after = library.read_files();
    // This file is restored with the same frames, but without unsynchronisation.
    before.insert("unsynchronised.mp3".into(), build_mp3(3, &[("USLT", encode_lyrics_frame(FIXTURE_LYRICS))]));
    assert!(after.keys().eq(before.keys()));
    before.iter().for_each(|(name, bytes)| assert!(after[name] == *bytes, "{name:?}"));
    assert_eq!(get_column(&library.run_undo(&library.list_journals()[0]).assert_success(), "action"), ["kept"; 23]);
}

#[test]
fn undo_keeps_changed_genre_and_continues_after_missing_file() {
    let library = TestLibrary::new();
    let paths = ["a.mp3", "b.mp3", "c.mp3"].map(|name| library.add_song(name, "country", 0, &[]));
    library.run_tag(&["--write"]).assert_success();
    library.add_song("a.mp3", "country", 0, &[("TCON", "Folk"), ("TXXX", "LYRICKNN_GENRE\0Country")]);
    fs::remove_file(&paths[1]).unwrap();
    let undone = library.run_undo(&library.list_journals()[0]).assert_exit(1, &["b.mp3"]);
    assert_eq!(get_column(&undone, "action"), ["kept", "failed", "restored"]);
    assert_eq!(get_column(&library.run_tag(&[]), "old"), ["Folk", ""]);
}

#[test]
fn undo_restores_genre_after_id3_version_change() {
    let library = TestLibrary::new();
    library.add_song("a.mp3", "country", 0, &[("TCON", "Rap français")]);
    library.run_tag(&["--write", "--overwrite"]).assert_success();
    library.add_file(
        "a.mp3",
        build_mp3(2, &[("TCO", encode_text_frame("Country")), ("TXX", encode_text_frame("LYRICKNN_GENRE\0Country"))]),
    );
    library.run_undo(&library.list_journals()[0]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old"), ["Rap français"]);
}

#[test]
fn format_1_journal_with_truncated_last_line_is_read() {
    let library = TestLibrary::new();
    let build_predicted_file = || {
        build_mp3(3, &[("TCON", encode_text_frame("Country")), ("TXXX", encode_text_frame("LYRICKNN_GENRE\0Country"))])
    };
    let names = [&b"a.mp3"[..], b"caf\xe9.mp3"].map(OsStr::from_bytes);
    for name in names {
        library.0.write_file(PathBuf::from("music").join(name), build_predicted_file());
    }
    assert_eq!(
        get_column(&library.run_undo(&get_repo_path("tests/fixtures/journal-1.jsonl")).assert_success(), "action"),
        ["restored"; 2]
    );
    assert!(library.read_files()[names[0]] == build_mp3(3, &[("TCON", encode_text_frame("(17)"))]));
    assert!(library.read_files()[names[1]] == build_mp3(3, &[]));
}

#[test]
fn unrecognised_newer_or_malformed_journal_is_rejected() {
    let library = TestLibrary::new();
    for (journal, expected_error) in [
        ("", "not a journal"),
        ("{\"journal\":\"other\",\"version\":1}\n", "not a journal"),
        ("{\"journal\":\"lyricknn tag\",\"version\":3}\n", "newer lyricknn"),
        ("{\"journal\":\"lyricknn tag\",\"version\":1}\n{\"path\n", "journal:2"),
    ] {
        library.0.write_file("journal", journal);
        library.run_undo("journal").assert_exit(2, &[expected_error]);
    }
}

/// Returns an MP3 file whose last byte of audio is `audio_byte`, which does not affect its tags.
fn build_mp3_with_audio_byte(audio_byte: u8, genre: &str) -> Vec<u8> {
    let mut file = build_mp3(3, &[("TCON", encode_text_frame(genre)), ("USLT", encode_lyrics_frame(FIXTURE_LYRICS))]);
    *file.last_mut().unwrap() = audio_byte;
    file
}

#[test]
fn undo_restores_files_with_swapped_names() {
    let library = TestLibrary::new();
    let [path_a, path_b] = [("a.mp3", 1, "Grime"), ("b.mp3", 2, "Drill")]
        .map(|(name, audio_byte, genre)| library.add_file(name, build_mp3_with_audio_byte(audio_byte, genre)));
    library.run_tag(&["--write", "--overwrite"]).assert_success();
    let [tagged_a, tagged_b] = [&path_a, &path_b].map(|path| fs::read(path).unwrap());
    library.add_file("a.mp3", tagged_b);
    library.add_file("b.mp3", tagged_a);
    assert_eq!(get_column(&library.run_undo("last").assert_success(), "action"), ["restored"; 2]);
    assert!(
        fs::read(path_a).unwrap() == build_mp3_with_audio_byte(2, "Drill")
            && fs::read(path_b).unwrap() == build_mp3_with_audio_byte(1, "Grime")
    );
}

#[test]
fn undo_skips_different_audio_at_journal_path() {
    let library = TestLibrary::new();
    let path = library.add_file("a.mp3", build_mp3_with_audio_byte(1, "Grime"));
    library.run_tag(&["--write", "--overwrite"]).assert_success();
    let mut different_audio = fs::read(&path).unwrap();
    *different_audio.last_mut().unwrap() = 2;
    library.add_file("a.mp3", &different_audio);
    library.run_undo("last").assert_exit(1, &["audio fingerprint differs"]);
    assert!(fs::read(path).unwrap() == different_audio);
}

#[test]
fn undo_finds_moved_files_in_search_directory() {
    let library = TestLibrary::with_conflicting_model();
    for (index, format) in AUDIO_FORMATS.iter().enumerate() {
        library.add_file(&format!("{index}.{format}"), build_tagged_file(format));
    }
    library.run_tag(&["--write", "--overwrite"]).assert_success();
    for (name, bytes) in library.read_files() {
        library.0.write_file(format!("new/home/renamed-{}", name.display()), bytes);
    }
    fs::remove_dir_all(library.0.get_path("music")).unwrap();
    library.run_undo("last").assert_exit(1, &["missing", "pass its new directory"]);
    library.0.run_cli(&["tag", "--undo", "last", "new"]).assert_success();
    for (index, format) in AUDIO_FORMATS.iter().enumerate() {
        assert!(
            fs::read(library.0.get_path(format!("new/home/renamed-{index}.{format}"))).unwrap()
                == build_tagged_file(format)
        );
    }
}

#[test]
fn undo_matches_moved_and_retitled_file_by_audio() {
    let library = TestLibrary::new();
    let path = library.add_file("a.mp3", build_mp3_with_audio_byte(1, "Grime"));
    let genre = get_column(&library.run_tag(&["--write", "--overwrite"]).assert_success(), "genre").remove(0);
    fs::remove_file(path).unwrap();
    let provenance_tag = format!("LYRICKNN_GENRE\0{genre}");
    let mut edited = build_mp3(
        3,
        &[
            ("TIT2", encode_text_frame("New")),
            ("TCON", encode_text_frame(&genre)),
            ("TXXX", encode_text_frame(&provenance_tag)),
        ],
    );
    *edited.last_mut().unwrap() = 1;
    library.add_file("b.mp3", [edited, build_id3v1_tag("New", 255)].concat());
    library.0.run_cli(&["tag", "--undo", "last", "music"]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old"), ["Grime"]);
}

#[test]
fn undo_can_be_limited_to_one_directory() {
    let library = TestLibrary::new();
    library.run_undo("last").assert_exit(2, &["no run to undo"]);
    library.add_song("a/1.mp3", "country", 0, &[]);
    library.run_tag(&["--write"]).assert_success();
    for name in ["a/2.mp3", "ab/3.mp3"] {
        library.add_song(name, "country", 0, &[]);
    }
    library.run_tag(&["--write"]).assert_success();
    assert_eq!(library.0.run_cli(&["tag", "--undo", "last", "music/a"]).assert_success().stdout.lines().count(), 1);
    assert_eq!(get_column(&library.run_tag(&[]), "old"), ["Country", "", "Country"]);
}

#[test]
fn format_1_journal_removes_tags_added_by_version_0_1_0() {
    let library = TestLibrary::new();
    let unsupported_audio = [b"OggS".as_slice(), &[0; 24], b"\x7fFLAC", &[1; 400]].concat();
    let id3v1_audio = [read_audio_fixture("silence.mp3"), b"TAGCaf\xc3\xa9".to_vec(), vec![0; 119], vec![255]].concat();
    let genre_frames = [("TCON", encode_text_frame("Country")), ("TXXX", encode_text_frame("LYRICKNN_GENRE\0Country"))];
    let mut journal = String::from("{\"journal\":\"lyricknn tag\",\"version\":1}\n");
    for (name, audio, copied_frames) in
        [("a.oga", &unsupported_audio, vec![]), ("b.mp3", &id3v1_audio, vec![("TIT2", encode_text_frame("CafÃ©"))])]
    {
        let mut tag = build_id3_tag(3, &[copied_frames, genre_frames.to_vec()].concat());
        tag.truncate(tag.len() - 16);
        let size = to_syncsafe(tag.len() - 10);
        tag.splice(6..10, size);
        let path = library.add_file(name, [&tag[..], audio].concat());
        let entry = serde_json::json!(
            {"path": path, "new": "Country", "old": [], "old_mark": null, "scheme": {"id3": 3}, "old_fields": []}
        );
        journal += &format!("{entry}\n");
    }
    library.0.write_file("journal", journal);
    library.run_undo("journal").assert_success();
    assert!(library.read_files().into_values().eq([unsupported_audio, id3v1_audio]));
}

#[test]
#[ignore = "needs ../shared"]
fn released_journal_restores_released_files() {
    let library = TestLibrary::new();
    library.copy_from(&get_shared_path("released/0.1.0/library"));
    let journal = fs::read_to_string(get_shared_path("released/0.1.0/journal.jsonl")).unwrap();
    library.0.write_file("journal", journal.replace("LIBRARY", library.0.get_path("music").to_str().unwrap()));
    assert_eq!(get_column(&library.run_undo("journal").assert_success(), "action"), ["restored"; 3]);
    for (name, bytes) in library.read_files() {
        assert!(bytes == fs::read(PathBuf::from(get_repo_path("examples/library")).join(&name)).unwrap(), "{name:?}");
    }
}

#[test]
fn undo_prints_previous_journal_path() {
    let library = TestLibrary::new();
    for name in ["a.mp3", "b.mp3"] {
        library.add_song(name, "country", 0, &[]);
        library.run_tag(&["--write"]).assert_success();
    }
    library.run_undo("last").assert_exit(0, &["the previous run", &library.list_journals()[0]]);
    assert!(!library.run_undo(&library.list_journals()[0]).assert_success().stderr.contains("the previous run"));
}

#[test]
fn repeated_undo_reverts_runs_newest_first() {
    let library = TestLibrary::new();
    for name in ["a.mp3", "b.mp3"] {
        library.add_song(name, "country", 0, &[]);
        library.run_tag(&["--write"]).assert_success();
    }
    for expected in [["Country", ""], ["", ""]] {
        assert_eq!(get_column(&library.run_undo("last").assert_success(), "action"), ["restored"]);
        assert_eq!(get_column(&library.run_tag(&[]), "old"), expected);
    }
    library.run_undo("last").assert_exit(0, &["already undone"]);
}
