//! Tests for `lyricknn tag`: what it writes, and that it never corrupts a file.
#![cfg(feature = "cli")]
#![cfg(unix)]

mod album_decisions;
mod album_evidence;
mod decisions;
mod fetching;
mod formats;
mod normalisation;
mod review;
mod safety;
mod shared_cases;
mod undo;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::fs::Permissions;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use crate::common::audio::{
    AUDIO_FORMATS, FIXTURE_LYRICS, build_id3_tag, build_id3v1_tag, build_mp3, build_tagged_file, encode_lyrics_frame,
    encode_text_frame, read_audio_fixture, to_syncsafe,
};
use crate::common::{BINARY_PATH, CommandOutput, Sandbox, get_repo_path, get_shared_path};

type FileContents = BTreeMap<OsString, Vec<u8>>;

/// A sandbox with a model trained on the sample songs, and a `music` directory.
struct TestLibrary(Sandbox);

impl TestLibrary {
    fn new() -> Self {
        static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| train_model(&Sandbox::new(), &[&get_repo_path("genres")]));
        Self::with_model(&MODEL)
    }

    /// Uses a model that contradicts every genre in the fixtures, so that `--overwrite` replaces them.
    fn with_conflicting_model() -> Self {
        static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let sandbox = Sandbox::new();
            for (directory, genre) in [("Ska", "country"), ("Dub", "hip-hop")] {
                (0..6).for_each(|song| {
                    _ = sandbox.write_file(format!("songs/{directory}/{song}.txt"), read_sample_lyrics(genre, song))
                });
            }
            // Only a genre that the model can predict is replaceable.
            for (index, directory) in ["Country", "Folk", "Rock", "Pop", "Jazz", "Blues"].into_iter().enumerate() {
                for song in 0..3 {
                    let lyrics = read_sample_lyrics(["pop", "rock"][index % 2], index / 2 * 3 + song);
                    sandbox.write_file(format!("songs/{directory}/{song}.txt"), lyrics);
                }
            }
            sandbox.write_file("songs/Ska/fixture.txt", FIXTURE_LYRICS);
            train_model(&sandbox, &["songs", "--from-scratch"])
        });
        Self::with_model(&MODEL)
    }

    fn with_model(model: &[u8]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write_file("model", model);
        Self(sandbox)
    }

    fn add_file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        self.0.write_file(format!("music/{name}"), bytes)
    }

    fn add_song(&self, name: &str, genre: &str, song_index: usize, tags: &[(&str, &str)]) -> PathBuf {
        let mut frames = vec![("USLT", encode_lyrics_frame(&read_sample_lyrics(genre, song_index)))];
        frames.extend(tags.iter().map(|&(id, value)| (id, encode_text_frame(value))));
        self.add_file(name, build_mp3(3, &frames))
    }

    /// Adds every audio format, with and without tags, and unusual tag layouts.
    fn add_all_formats(&self) {
        let make_lyrics_frame = || ("USLT", encode_lyrics_frame(FIXTURE_LYRICS));
        let mut unsynchronised = build_id3_tag(3, &[make_lyrics_frame()]);
        let body = unsynchronised
            .split_off(10)
            .into_iter()
            .flat_map(|byte| if byte == 0xff { vec![byte, 0] } else { vec![byte] });
        let body: Vec<u8> = body.collect();
        let mut with_footer = build_id3_tag(4, &[make_lyrics_frame()]);
        with_footer.truncate(with_footer.len() - 16);
        let size = to_syncsafe(with_footer.len() - 10);
        with_footer.splice(5..10, [0x10].into_iter().chain(size));
        let footer = [b"3DI", &with_footer[3..10]].concat();
        for (name, bytes) in [
            (
                "v22.mp3",
                build_mp3(2, &[("ULT", encode_lyrics_frame(FIXTURE_LYRICS)), ("TCO", encode_text_frame("(17)"))]),
            ),
            (
                "v23.mp3",
                [
                    build_mp3(
                        3,
                        &[
                            ("TSOP", encode_text_frame("Ann")),
                            ("TCON", encode_text_frame("(17)(2)")),
                            make_lyrics_frame(),
                        ],
                    ),
                    build_id3v1_tag("Road", 17),
                ]
                .concat(),
            ),
            ("v1.mp3", [read_audio_fixture("silence.mp3"), build_id3v1_tag("Road", 255)].concat()),
            (
                "unsynchronised.mp3",
                [&b"ID3\x03\0\x80"[..], &to_syncsafe(body.len()), &body, &read_audio_fixture("silence.mp3")].concat(),
            ),
            ("footer.mp3", [with_footer, footer, read_audio_fixture("silence.mp3")].concat()),
            (
                "v22.wav",
                build_chunked_file(
                    "wav",
                    &[("ID3 ", &build_id3_tag(2, &[("ULT", encode_lyrics_frame(FIXTURE_LYRICS))])), ("cue ", &[0; 4])],
                ),
            ),
            (
                "v23.aiff",
                build_chunked_file("aiff", &[("ID3 ", &build_id3_tag(3, &[make_lyrics_frame()])), ("ANNO", b"odd")]),
            ),
            (
                "id3.flac",
                [build_id3_tag(3, &[("TIT2", encode_text_frame("Road"))]), build_tagged_file("flac")].concat(),
            ),
        ] {
            self.add_file(name, bytes);
        }
        self.add_file("v1.txt", FIXTURE_LYRICS);
        for format in AUDIO_FORMATS {
            self.add_file(&format!("tagged.{format}"), build_tagged_file(format));
            self.add_file(&format!("bare-{format}.{format}"), read_audio_fixture(&format!("silence.{format}")));
            self.add_file(&format!("bare-{format}.txt"), FIXTURE_LYRICS);
        }
    }

    /// Copies the file `source`, or the contents of the directory `source`, into `music`.
    fn copy_from(&self, source: &str) {
        let source = PathBuf::from(source);
        let source_root = if source.is_dir() { &source } else { source.parent().unwrap() };
        for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                self.add_file(
                    entry.path().strip_prefix(source_root).unwrap().to_str().unwrap(),
                    fs::read(entry.path()).unwrap(),
                );
            }
        }
    }

    /// Adds four sample songs of `lyrics_genre` by `artist` to the directory `album`, tagged with `genres`.
    fn add_album(&self, artist: &str, album: &str, lyrics_genre: &str, genres: [&str; 4]) {
        for (track, genre) in genres.into_iter().enumerate() {
            let (name, tags) = (format!("{album}/{track}.mp3"), [("TPE1", artist), ("TALB", album), ("TCON", genre)]);
            match lyrics_genre {
                "" => self.add_file(&name, build_mp3(3, &tags.map(|(id, value)| (id, encode_text_frame(value))))),
                _ => self.add_song(&name, lyrics_genre, track, &tags),
            };
        }
    }

    fn build_arguments<'a>(extra_arguments: &[&'a str]) -> Vec<&'a str> {
        let threshold_arguments: &[&str] =
            if extra_arguments.contains(&"--min-confidence") { &[] } else { &["--min-confidence", "0"] };
        let format: &[&str] = if extra_arguments.contains(&"--format") { &[] } else { &["--format", "json"] };
        [&["tag", "music", "--model", "model"], format, threshold_arguments, extra_arguments].concat()
    }

    fn run_tag(&self, extra_arguments: &[&str]) -> CommandOutput {
        self.0.run_cli(&Self::build_arguments(extra_arguments))
    }

    /// Returns the arguments for `--write` or, if `uses_plan`, saves a plan and returns those for `--apply`.
    fn prepare_write_arguments(&self, uses_plan: bool) -> Vec<&'static str> {
        if !uses_plan {
            return Self::build_arguments(&["--write"]);
        }
        self.run_tag(&["--plan", "plan.csv"]).assert_success();
        vec!["tag", "--apply", "plan.csv", "--format", "json"]
    }

    fn spawn_process(&self, arguments: &[&str]) -> Child {
        let mut process = self.0.build_process(BINARY_PATH);
        process.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Runs with a file size limit of `block_count` 512-byte blocks, which simulates a full disk.
    fn run_with_file_size_limit(&self, arguments: &[&str], block_count: usize) -> CommandOutput {
        let mut shell = self.0.build_process("sh");
        shell.args(["-c", &format!("trap '' XFSZ; ulimit -f {block_count}; exec \"$@\""), "sh", BINARY_PATH]);
        CommandOutput::from_command(assert_cmd::Command::from_std(shell).args(arguments))
    }

    /// Returns the journal paths, oldest first.
    fn list_journals(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.get_path(".state/lyricknn")).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path().to_str().unwrap().to_owned()).collect();
        paths.retain(|path| path.ends_with(".jsonl"));
        paths.sort();
        paths
    }

    fn run_undo(&self, journal: &str) -> CommandOutput {
        self.0.run_cli(&["tag", "--undo", journal, "--format", "json"])
    }

    fn read_files(&self) -> FileContents {
        let entries = fs::read_dir(self.0.get_path("music")).unwrap().map(Result::unwrap);
        entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
    }

    fn read_tag_with_ffprobe(&self, name: &str, tag: &str) -> String {
        let mut command = assert_cmd::Command::from_std(self.0.build_process("ffprobe"));
        command.args(["-v", "error", "-of", "default=nw=1:nk=1", "-show_entries", &format!("format_tags={tag}")]);
        CommandOutput::from_command(command.arg(format!("music/{name}"))).assert_success().stdout.trim().into()
    }

    fn verify_with_external_readers(&self) -> Vec<String> {
        for (name, bytes) in self.read_files() {
            self.0.write_file(PathBuf::from("before").join(name), bytes);
        }
        let songs = self.run_tag(&["--write", "--overwrite"]).parse_json_lines();
        let mut python = assert_cmd::Command::from_std(self.0.build_process("python3"));
        let reader_output =
            CommandOutput::from_command(python.args([&get_repo_path("tests/compare_audio.py"), "before", "music"]))
                .assert_success()
                .stdout;
        let written = songs.iter().filter(|song| song["action"] == "written");
        let expected: Vec<_> = written
            .map(|song| format!("{}\t{1}\t{1}", &get_field(song, "id")[6..], get_field(song, "genre")))
            .collect();
        assert_eq!(reader_output.lines().count(), expected.len());
        assert!(reader_output.lines().all(|line| expected.iter().any(|song| song == line)), "{reader_output}");
        expected
    }
}

fn train_model(sandbox: &Sandbox, arguments: &[&str]) -> Vec<u8> {
    sandbox.run_cli(&[&["train", "-o", "model"], arguments].concat()).assert_success();
    fs::read(sandbox.get_path("model")).unwrap()
}

/// Returns a WAV or AIFF file with `chunks` appended.
fn build_chunked_file(format: &str, chunks: &[(&str, &[u8])]) -> Vec<u8> {
    let encode_size = |encode_size: usize| {
        if format == "wav" { (encode_size as u32).to_le_bytes() } else { (encode_size as u32).to_be_bytes() }
    };
    let mut file = read_audio_fixture(&format!("silence.{format}"));
    for (id, content) in chunks {
        file.extend([id.as_bytes(), &encode_size(content.len()), content, &[0][..content.len() % 2]].concat());
    }
    let length = encode_size(file.len() - 8);
    file.splice(4..8, length);
    file
}

fn read_sample_lyrics(genre: &str, song_index: usize) -> String {
    let mut paths: Vec<_> =
        fs::read_dir(get_repo_path(&format!("genres/{genre}"))).unwrap().map(|song| song.unwrap().path()).collect();
    paths.sort();
    fs::read_to_string(&paths[song_index]).unwrap()
}

fn get_field<'a>(song: &'a Value, name: &str) -> &'a str {
    song[name].as_str().unwrap_or_default()
}

fn get_column(output: &CommandOutput, name: &str) -> Vec<String> {
    output.parse_json_lines().iter().map(|song| get_field(song, name).to_owned()).collect()
}
