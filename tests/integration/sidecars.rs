//! Tests that the lyrics of an audio file are found in every sidecar format and location.
#![cfg(feature = "cli")]

use lyricknn::SidecarFinder;

use crate::common::Sandbox;
use crate::common::audio::{build_mp3, encode_lyrics_frame, encode_text_frame};

const AUDIO_PATH: &str = "music/Ada Vale/Roads/01 Song.mp3";
const LYRIC_LINE: &str = "Gravel road and a pickup truck";
const OTHER_LINE: &str = "Neon lights on the dance floor";

fn create_library(embedded_lyrics: Option<&str>, files: &[(&str, &str)]) -> Sandbox {
    let names = [("TPE1", "Ada Vale feat. Bo Reed"), ("TIT2", "Who/Why?"), ("TALB", "Roads")];
    let mut frames = names.map(|(id, text)| (id, encode_text_frame(text))).to_vec();
    frames.extend(embedded_lyrics.map(|lyrics| ("USLT", encode_lyrics_frame(lyrics))));
    let sandbox = Sandbox::new();
    sandbox.write_file(AUDIO_PATH, build_mp3(3, &frames));
    for (name, text) in files {
        sandbox.write_file(name, text);
    }
    sandbox
}

/// Returns whether the audio file gets `LYRIC_LINE`, both as an argument and from its directory.
fn has_expected_lyrics(sandbox: &Sandbox, flags: &[&str]) -> bool {
    let [from_file, from_directory] = [AUDIO_PATH, "music"].map(|input| {
        let output = sandbox.run_cli(&[&["words", input, "--format", "json"], flags].concat()).assert_success();
        let record = output.parse_json_lines().into_iter().find(|record| record["id"] == AUDIO_PATH).unwrap();
        record.to_string().contains("pickup")
    });
    assert_eq!(from_file, from_directory);
    from_file
}

#[test]
fn sidecar_of_any_format_is_read_and_is_not_separate_song() {
    let subtitles = format!("1\n00:00:01,000 --> 00:00:04,000\n{LYRIC_LINE}\n");
    let ttml = format!(r#"<tt xmlns="http://www.w3.org/ns/ttml"><body><div><p>{LYRIC_LINE}</p></div></body></tt>"#);
    for (name, text) in [
        ("01 Song.srt", &*subtitles),
        ("01 Song.ttml", &ttml),
        ("01 Song.xml", &ttml),
        ("01 song.ELRC", "[00:01.00] <00:01.00> Gravel <00:02.00> pickup <00:03.00> truck"),
        ("01 Song.pt-BR.lrc", LYRIC_LINE),
        ("01 Song.mp3.txt", LYRIC_LINE),
        ("Lyrics/01 Song.en.srt", &subtitles),
    ] {
        let sandbox = create_library(None, &[(&format!("music/Ada Vale/Roads/{name}"), text)]);
        assert!(has_expected_lyrics(&sandbox, &[]), "{name}");
        assert_eq!(sandbox.run_cli(&["words", "music", "--format", "json"]).parse_json_lines().len(), 1, "{name}");
    }
}

#[test]
fn lyrics_directories_are_matched_by_tags_or_mirrored_path() {
    for (name, expected) in [
        ("music/Lyrics/Ada Vale - Who_Why_.lrc", true),
        ("music/lyrics/WhoWhy - ada vale.txt", true),
        ("music/Lyrics/Ada Vale/Roads/Who-Why.lrc", true),
        ("music/Lyrics/Ada Vale/Roads/01 Song.lrc", true),
        ("music/Ada Vale/Roads/Ada Vale feat. Bo Reed - Who Why.lrc", true),
        ("music/Lyrics/01 Song.lrc", false),
        ("music/Lyrics/Bo Reed - Who Why.lrc", false),
        ("elsewhere/Ada Vale - Who Why.lrc", false),
    ] {
        assert_eq!(has_expected_lyrics(&create_library(None, &[(name, LYRIC_LINE)]), &[]), expected, "{name}");
    }
    let sandbox = create_library(None, &[("elsewhere/Ada Vale - Who Why.lrc", LYRIC_LINE)]);
    assert!(has_expected_lyrics(&sandbox, &["--lyrics-directory", "elsewhere"]));
    sandbox.run_cli(&["words", "music", "--lyrics-directory", "missing"]).assert_exit(2, &["missing"]);
}

#[test]
fn first_usable_source_is_chosen() {
    let [lrc, txt, translation, xml] =
        ["lrc", "txt", "de.lrc", "xml"].map(|extension| format!("music/Ada Vale/Roads/01 Song.{extension}"));
    for (embedded_lyrics, files, expected) in [
        (Some(LYRIC_LINE), vec![(&*lrc, OTHER_LINE)], true),
        (Some("Lyrics not available"), vec![(&lrc, LYRIC_LINE)], true),
        (None, vec![(&lrc, LYRIC_LINE), (&txt, OTHER_LINE)], true),
        (None, vec![(&lrc, "[ar:Ada Vale]\n"), (&txt, LYRIC_LINE)], true),
        (None, vec![(&translation, OTHER_LINE), (&txt, LYRIC_LINE)], true),
        (None, vec![(&xml, "<track><comment>Recorded in a pickup truck</comment></track>")], false),
    ] {
        assert_eq!(has_expected_lyrics(&create_library(embedded_lyrics, &files), &[]), expected, "{files:?}");
    }
}

#[test]
fn library_api_finds_sidecar_only_if_embedded_lyrics_are_unusable() {
    let sandbox = create_library(None, &[("music/Lyrics/Ada Vale - Roads.lrc", LYRIC_LINE)]);
    let (finder, audio_path) = (SidecarFinder::default(), sandbox.get_path(AUDIO_PATH));
    for (embedded_lyrics, expected) in
        [(None, Some(LYRIC_LINE)), (Some(""), Some(LYRIC_LINE)), (Some(OTHER_LINE), None)]
    {
        let lyrics = finder.find_lyrics(embedded_lyrics, &audio_path, Some("Ada Vale"), Some("Roads"), None).unwrap();
        assert_eq!(lyrics.as_deref(), expected);
    }
}
