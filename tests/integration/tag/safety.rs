//! Tests that no file is corrupted, for any file content and any way in which a run terminates.

use super::*;

#[test]
fn mode_owner_xattrs_and_symlinks_are_preserved() {
    let library = TestLibrary::with_conflicting_model();
    let target = library.0.write_file("store/a.flac", build_tagged_file("flac"));
    fs::create_dir(library.0.get_path("music")).unwrap();
    let links = ["music/a.flac", "music/b.flac"].map(|link| library.0.get_path(link));
    links.iter().for_each(|link| symlink("../store/a.flac", link).unwrap());
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    // `chown` needs root, and `xattr::set` needs a file system with extended attributes.
    let _ = chown(&target, Some(1234), Some(4321));
    let _ = xattr::set(&target, "user.rating", b"5");
    let read_attributes = || {
        let file = target.metadata().unwrap();
        (file.mode(), file.uid(), file.gid(), xattr::get(&target, "user.rating").ok())
    };
    let before = read_attributes();
    assert_eq!(get_column(&library.run_tag(&["--write", "--overwrite"]).assert_success(), "action")[0], "written");
    assert_eq!(read_attributes(), before);
    assert!(links.iter().all(|link| link.is_symlink()) && fs::read(&target).unwrap() != build_tagged_file("flac"));
    assert_eq!(get_column(&library.run_undo(&library.list_journals()[0]).assert_success(), "action"), ["restored"]);
}

#[test]
fn read_only_hard_linked_and_corrupt_files_are_rejected_and_the_rest_written() {
    let library = TestLibrary::with_conflicting_model();
    fs::set_permissions(library.add_file("a.mp3", build_tagged_file("mp3")), Permissions::from_mode(0o444)).unwrap();
    fs::hard_link(library.add_file("b.mp3", build_tagged_file("mp3")), library.0.get_path("seeded.mp3")).unwrap();
    library.add_file(
        "c.mp3",
        [build_id3_tag(3, &[("TIT2", encode_text_frame("Road"))]), build_tagged_file("mp3")].concat(),
    );
    library.add_file("d.mp3", &build_tagged_file("mp3")[..70]);
    let before = library.read_files();
    library.run_tag(&["--overwrite"]).assert_exit(1, &["read-only", "hard links"]);
    let valid_file = library.add_file("e.mp3", build_tagged_file("mp3"));
    let output = library
        .run_tag(&["--write", "--overwrite"])
        .assert_exit(1, &["read-only", "hard links", "second", "truncated"]);
    assert_eq!(get_column(&output, "action"), ["failed", "failed", "failed", "failed", "written"]);
    fs::remove_file(valid_file).unwrap();
    assert!(library.read_files() == before);
}

#[test]
fn file_over_size_limit_is_rejected() {
    let library = TestLibrary::with_conflicting_model();
    let path = library.add_file("a.flac", build_tagged_file("flac"));
    fs::File::options().write(true).open(path).unwrap().set_len(3 << 30).unwrap();
    library.run_tag(&["--write", "--overwrite"]).assert_exit(1, &["2 GiB"]);
}

#[test]
fn randomly_corrupted_files_change_only_if_reported_written() {
    let library = TestLibrary::with_conflicting_model();
    let mut rng = fastrand::Rng::with_seed(1);
    for index in 0..910 {
        let format = AUDIO_FORMATS[index % AUDIO_FORMATS.len()];
        let mut bytes = build_tagged_file(format);
        let offset = rng.usize(..bytes.len());
        if index % 9 == 0 {
            bytes.truncate(offset)
        } else {
            bytes[offset] = [rng.u8(..), 0, 0xff, bytes[offset] ^ 1][index % 4]
        }
        library.add_file(&format!("{index}.{format}"), bytes);
    }
    let (before, genres) = (library.read_files(), get_column(&library.run_tag(&[]), "old"));
    let output = library.run_tag(&["--write", "--overwrite"]).assert_exit(1, &[]);
    let after = library.read_files();
    for song in output.parse_json_lines() {
        let name = OsStr::new(&get_field(&song, "id")[6..]);
        assert_eq!(before[name] != after[name], song["action"] == "written", "{song}");
    }
    library.run_undo(&library.list_journals()[0]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old"), genres);
    assert!(library.read_files().keys().eq(before.keys()));
}

/// Runs `check` on libraries of untagged MP3, WAV and AIFF files, once for `--write` and once for `--apply`. It
/// receives the library, the write arguments, the original files and the expected files after a complete run.
fn with_large_library(
    file_count: usize,
    picture_bytes: usize,
    check: impl Fn(&TestLibrary, &[&str], FileContents, FileContents),
) {
    let tag = build_id3_tag(3, &[("USLT", encode_lyrics_frame(FIXTURE_LYRICS)), ("NCON", vec![7; picture_bytes])]);
    let songs = [
        ("mp3", [&tag[..], &read_audio_fixture("silence.mp3")].concat()),
        ("wav", build_chunked_file("wav", &[("id3 ", &tag)])),
        ("aiff", build_chunked_file("aiff", &[("ID3 ", &tag)])),
    ];
    for uses_plan in [false, true] {
        let [library, reference_library] = [(); 2].map(|()| TestLibrary::with_conflicting_model());
        for (index, (format, song)) in songs.iter().cycle().take(file_count).enumerate() {
            library.add_file(&format!("{index:03}.{format}"), song);
            reference_library.add_file(&format!("{index:03}.{format}"), song);
        }
        reference_library.run_tag(&["--write"]).assert_success();
        check(
            &library,
            &library.prepare_write_arguments(uses_plan),
            library.read_files(),
            reference_library.read_files(),
        );
    }
}

#[test]
fn killed_run_leaves_intact_files_and_can_be_undone_or_resumed() {
    with_large_library(150, 50_000, |library, write_arguments, original_files, expected_files| {
        let mut child = library.spawn_process(write_arguments);
        while fs::read(library.0.get_path("music/006.mp3")).unwrap() == original_files[OsStr::new("006.mp3")] {
            assert!(child.try_wait().unwrap().is_none());
        }
        child.kill().unwrap();
        child.wait().unwrap();
        let files = library.read_files();
        assert!(
            original_files
                .keys()
                .all(|name| files[name] == original_files[name] || files[name] == expected_files[name])
        );
        library.run_undo("last").assert_success();
        let files = library.read_files();
        assert!(original_files.keys().all(|name| files[name] == original_files[name]));
        library.0.run_cli(write_arguments).assert_success();
        assert!(library.read_files() == expected_files, "the next run must also delete a leftover temporary copy");
    });
}

#[test]
fn concurrent_runs_write_each_file_once() {
    with_large_library(60, 20_000, |library, write_arguments, original_files, expected_files| {
        for mut child in [library.spawn_process(write_arguments), library.spawn_process(write_arguments)] {
            assert!(child.wait().unwrap().success());
        }
        assert!(library.read_files() == expected_files);
        let change_count: usize = library
            .list_journals()
            .iter()
            .map(|journal| library.run_undo(journal).assert_success().parse_json_lines().len())
            .sum();
        assert!(change_count == 60 && library.read_files() == original_files);
    });
}

#[test]
fn full_disk_during_copy_modifies_nothing() {
    with_large_library(3, 20_000, |library, write_arguments, original_files, _| {
        assert_eq!(
            get_column(&library.run_with_file_size_limit(write_arguments, 8).assert_exit(1, &["000.mp3"]), "action"),
            ["failed"; 3]
        );
        assert!(library.read_files() == original_files);
    });
}

#[test]
fn full_disk_during_journal_write_stops_run_and_allows_undo() {
    with_large_library(60, 1, |library, write_arguments, original_files, expected_files| {
        library.run_with_file_size_limit(write_arguments, 4).assert_exit(2, &["journal", "--undo"]);
        assert!(library.read_files() != original_files && library.read_files() != expected_files);
        library.run_undo(&library.list_journals()[0]).assert_success();
        assert!(library.read_files() == original_files);
    });
}

#[test]
#[ignore = "needs mutagen and ffmpeg"]
fn mutagen_and_ffmpeg_report_only_genre_change() {
    let library = TestLibrary::with_conflicting_model();
    library.add_all_formats();
    // Creates comments that span several Ogg pages, some ending near a page boundary, and an MP4 file with `mdat`
    // before `moov`.
    let script = "import mutagen, shutil, subprocess
for end in ('ogg', 'opus'):
    for size in (61000, 64800, 200000):
        file = mutagen.File(shutil.copy(f'music/tagged.{end}', f'music/long-{size}.{end}'))
        file['NOTES'] = 'x' * size
        file.save(padding=lambda _: 0)
subprocess.check_call('ffmpeg -v error -f lavfi -i sine -t 20 -metadata lyrics=whiskey music/late.m4a'.split())
subprocess.check_call('ffmpeg -v error -f lavfi -i sine -t 1 -metadata genre=Pop music/info.wav'.split())
shutil.copy('music/v1.txt', 'music/info.txt')
subprocess.check_call('ffmpeg -v error -i music/late.m4a -c copy -movflags +faststart music/early.m4a'.split())";
    assert!(library.0.build_process("python3").args(["-c", script]).status().unwrap().success());
    assert_eq!(library.verify_with_external_readers().len(), 31);
}

#[test]
#[ignore = "needs ../shared, mutagen and ffmpeg"]
fn shared_audio_files_change_only_in_genre() {
    let library = TestLibrary::with_conflicting_model();
    for entry in fs::read_dir(get_shared_path("inputs/audio")).unwrap().map(Result::unwrap) {
        library.add_file(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    let (before, preview) = (library.read_files(), library.run_tag(&[]));
    let genres = get_column(&preview, "old");
    assert_eq!(
        genres.iter().filter(|original_files| !original_files.is_empty()).collect::<Vec<_>>(),
        ["Americana; Folk", "Rock"]
    );
    assert_eq!(get_column(&preview, "action").iter().filter(|action| *action == "would write").count(), 15);
    assert_eq!(library.verify_with_external_readers().len(), 17);
    library.run_undo(&library.list_journals()[0]).assert_success();
    let after = library.read_files();
    before.iter().for_each(|(name, bytes)| assert!(after[name] == *bytes, "{name:?}"));
}
