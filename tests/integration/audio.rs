//! Tests reading lyrics and genres from audio files.
#![cfg(feature = "cli")]

use std::fs;

use crate::common;
use crate::common::audio::{
    AUDIO_FORMATS, FIXTURE_LYRICS, build_id3_tag, build_mp3, build_tagged_file, encode_lyrics_frame, encode_text_frame,
    read_audio_fixture,
};
use crate::common::{Sandbox, get_shared_path};

fn extract_words(sandbox: &Sandbox, name: &str, bytes: impl AsRef<[u8]>) -> String {
    sandbox.write_file(name, bytes);
    sandbox.run_cli(&["words", name]).assert_success().stdout
}

#[test]
fn all_lyrics_tag_formats_yield_same_words() {
    let sandbox = Sandbox::new();
    let expected = extract_words(&sandbox, "plain.txt", FIXTURE_LYRICS);
    assert!(expected.contains("café"));
    let encode_sylt_frame = |entries: &[&str]| {
        let entries = entries.iter().flat_map(|entry| [&encode_text_frame(entry)[1..], &[0, 0, 0, 0, 9]].concat());
        b"\0eng\x02\x01\0".iter().copied().chain(entries).collect()
    };
    let lines: Vec<_> = FIXTURE_LYRICS.lines().collect();
    let syllables = ["Gra", "vel road and a pick", "up truck", "\nWhis", "key on the porch at the café"];
    let mut files: Vec<_> = AUDIO_FORMATS.iter().map(|&format| (format, build_tagged_file(format))).collect();
    files.extend([
        ("mp3", build_mp3(2, &[("ULT", encode_lyrics_frame(FIXTURE_LYRICS))])),
        ("MP3", build_mp3(3, &[("USLT", encode_lyrics_frame(FIXTURE_LYRICS))])),
        ("mp3", build_mp3(3, &[("USLT", encode_text_frame(&format!("\0\0\0\0{FIXTURE_LYRICS}")))])),
        (
            "mp3",
            build_mp3(
                3,
                &[
                    ("USLT", encode_text_frame("deuTranslation\0Schotterweg")),
                    ("USLT", encode_lyrics_frame(FIXTURE_LYRICS)),
                ],
            ),
        ),
        ("mp3", build_mp3(3, &[("USLT", encode_lyrics_frame(" ")), ("SYLT", encode_sylt_frame(&lines))])),
        ("mp3", build_mp3(4, &[("SYLT", encode_sylt_frame(&syllables))])),
        ("mp3", build_mp3(4, &[("TXXX", encode_text_frame(&format!("USLT\0{FIXTURE_LYRICS}")))])),
        ("mp3", build_mp3(4, &[("TXXX", encode_text_frame(&format!("lyrics-eng\0{FIXTURE_LYRICS}")))])),
        (
            "mp3",
            build_mp3(4, &[("TDRC", encode_text_frame("long ago")), ("USLT", encode_lyrics_frame(FIXTURE_LYRICS))]),
        ),
        (
            "mp3",
            build_mp3(4, &[("USLT", encode_lyrics_frame(&format!("[00:01.00]{}\n[00:04.00]{}", lines[0], lines[1])))]),
        ),
        ("flac", [build_id3_tag(3, &[("TIT2", encode_text_frame("Road"))]), build_tagged_file("flac")].concat()),
        ("ogg", build_tagged_file("opus")),
        ("mp3", build_tagged_file("m4a")),
    ]);
    for (index, (extension, bytes)) in files.iter().enumerate() {
        assert_eq!(extract_words(&sandbox, &format!("{index}.{extension}"), bytes), expected, "file {index}");
    }
}

#[test]
fn sidecar_is_paired_with_audio_and_embedded_lyrics_take_precedence() {
    let sandbox = Sandbox::new();
    sandbox.write_file("music/a.mp3", read_audio_fixture("silence.mp3"));
    sandbox.write_file("music/a.lrc", "[00:01.00]Neon on the river");
    sandbox.write_file("music/b.flac", build_tagged_file("flac"));
    sandbox.write_file("music/b.txt", "Unread sidecar");
    let words = sandbox.run_cli(&["words", "music"]).assert_success().stdout;
    assert_eq!((words.matches("neon").count(), words.matches("gravel").count()), (1, 1));
    assert!(!words.contains("unread"));
}

#[test]
fn truncated_files_and_missing_lyrics_report_reason_and_batch_continues() {
    let sandbox = Sandbox::new();
    sandbox.write_file("music/a.mp3", &build_tagged_file("mp3")[..70]);
    sandbox.write_file("music/b.flac", "");
    sandbox.write_file("music/c.m4a", read_audio_fixture("silence.m4a"));
    sandbox.write_file("music/d.ogg", build_tagged_file("ogg"));
    let output =
        sandbox.run_cli(&["classify", "music", "--genres", &common::get_repo_path("genres"), "--format", "json"]);
    let songs = output.assert_exit(1, &["a.mp3", "b.flac", "corrupt"]).parse_json_lines();
    let reasons: Vec<_> = songs.iter().map(|song| song["reason"].as_str()).collect();
    assert_eq!(reasons, [Some("unreadable"), Some("unreadable"), Some("no lyrics"), None]);
}

#[test]
fn training_uses_genre_tags_but_ignores_predicted_tags() {
    let sandbox = Sandbox::new();
    let genres = [("(17)", ""), ("Folk", "Jazz"), ("Polka", "Polka")];
    for (index, (genre, provenance_tag)) in genres.iter().cycle().take(24).enumerate() {
        let words = ["guitar thunder highway night", "river willow meadow morning", "accordion barrel"][index % 3];
        let frames = [
            ("TCON", encode_text_frame(genre)),
            ("TPE1", encode_text_frame(&format!("Artist {index}"))),
            ("TXXX", encode_text_frame(&format!("LYRICKNN_GENRE\0{provenance_tag}"))),
            (
                "USLT",
                encode_lyrics_frame(&format!("{words} {}", format!("la{} ", char::from(b'a' + index as u8)).repeat(9))),
            ),
        ];
        sandbox.write_file(format!("music/{index}.mp3"), build_mp3(3, &frames));
    }
    sandbox.run_cli(&["train", "music", "-o", "model"]).assert_success();
    let info = sandbox.run_cli(&["info", "model"]).assert_success().stdout;
    assert!(info.contains("Rock") && info.contains("Folk") && !info.contains("Polka"), "{info}");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_audio_files_yield_reference_words() {
    let sandbox = Sandbox::new();
    let expected = sandbox.run_cli(&["words", &get_shared_path("inputs/clean.txt")]).assert_success().stdout;
    let mut checked_count = 0;
    for entry in fs::read_dir(get_shared_path("inputs/audio")).unwrap() {
        let path = entry.unwrap().path();
        let output = sandbox.run_cli(&["words", path.to_str().unwrap()]);
        match path.file_name().unwrap().to_str().unwrap() {
            "no-lyrics.mp3" => assert_eq!(output.assert_exit(0, &["no lyrics"]).stdout, ""),
            "truncated.mp3" => assert_eq!(output.assert_exit(1, &["truncated"]).stdout, ""),
            name => assert_eq!(output.assert_success().stdout, expected, "{name}"),
        }
        checked_count += 1;
    }
    assert!(checked_count >= 19);
}
