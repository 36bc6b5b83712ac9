//! Tests audio format detection, and the tags written to each container.

use super::*;

fn read_title(library: &TestLibrary, name: &str) -> String {
    use lofty::prelude::*;
    let file = lofty::read_from_path(library.0.get_path("music").join(name)).unwrap();
    file.tag(lofty::tag::TagType::Id3v2).unwrap().title().unwrap().into()
}

#[test]
fn unrecognised_audio_file_is_not_modified() {
    let library = TestLibrary::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(200_000).collect();
    let frames = read_audio_fixture("silence.mp3");
    let files = [
        [b"OggS".as_slice(), &[0; 24], b"\x7fFLAC", &noise].concat(),
        [b"\x30\x26\xb2\x75".as_slice(), &frames].concat(),
        [b"\x1a\x45\xdf\xa3".as_slice(), &frames].concat(),
        [b"NEW! A container that holds MP3 frames".as_slice(), &frames].concat(),
        [b"\xff\xfb\x90\x00".as_slice(), &noise].concat(),
        [build_id3_tag(3, &[]), noise.clone()].concat(),
        b"<html>404 Not Found</html>".to_vec(),
        noise,
    ];
    for (index, bytes) in files.iter().enumerate() {
        library.add_file(&format!("{index}.mp3"), bytes);
        library.add_file(&format!("{index}.txt"), FIXTURE_LYRICS);
    }
    let before = library.read_files();
    let output =
        library.run_tag(&["--write"]).assert_exit(1, &["FLAC inside Ogg", "Windows Media", "does not start with MP3"]);
    assert_eq!(get_column(&output, "action"), ["failed"; 8]);
    assert!(library.read_files() == before);
}

#[test]
fn id3v1_text_keeps_its_bytes_unless_it_is_utf8() {
    let library = TestLibrary::new();
    let russian_title = encoding_rs::WINDOWS_1251.encode("Ночная дорога домой").0;
    // The stored bytes, and the title that lyricknn reads before and after the write.
    let titles: [(&[u8], &str); 5] = [
        ("Café Luna".as_bytes(), "Café Luna"),
        (&"aЗвезда по имени Солнце".as_bytes()[..30], "aЗвезда по имени"),
        (b"Caf\xe9 de la Gare", "Café de la Gare"),
        (&russian_title, "Ночная дорога домой"),
        (b"Da\xf0 Yolu", "Dað Yolu"),
    ];
    for (index, (title, _)) in titles.iter().enumerate() {
        let bytes =
            [&read_audio_fixture("silence.mp3")[..], b"TAG", title, &vec![0; 124 - title.len()], &[255]].concat();
        library.add_file(&format!("{index}.mp3"), bytes);
        library.add_file(&format!("{index}.txt"), FIXTURE_LYRICS);
    }
    let read_titles = |arguments: &[&str]| {
        get_column(&library.0.run_cli(&[&["words", "music", "--format", "json"], arguments].concat()), "title")
    };
    let before = library.read_files();
    assert_eq!(read_titles(&[]), titles.map(|(_, title)| title));
    library.run_tag(&["--write"]).assert_success();
    assert_eq!(read_titles(&[]), titles.map(|(_, title)| title));
    assert_eq!(read_titles(&["--encoding", "windows-1254"])[4], "Dağ Yolu");
    for (index, (bytes, title)) in titles.into_iter().enumerate() {
        let expected = if index < 2 { title.into() } else { encoding_rs::mem::decode_latin1(bytes) };
        assert_eq!(read_title(&library, &format!("{index}.mp3")).trim(), expected);
    }
    library.run_undo("last").assert_success();
    assert!(library.read_files() == before);
}

#[test]
fn riff_info_in_latin1_is_read() {
    let library = TestLibrary(Sandbox::new());
    let mut wave = build_chunked_file("wav", &[("LIST", b"INFOINAM\x05\0\0\0Caf\xe9\0\0IGNR\x06\0\0\0Forr\xf3\0")]);
    let list_offset = wave.windows(4).position(|id| id == b"LIST").unwrap();
    wave[list_offset..list_offset + 4].copy_from_slice(b"JUNK");
    library.add_file("a.wav", wave);
    library.add_file("a.txt", FIXTURE_LYRICS);
    let songs = library.0.run_cli(&["words", "music", "--format", "json"]).assert_success();
    assert_eq!([get_column(&songs, "title"), get_column(&songs, "label")], [["Café"], ["Forró"]]);
}

#[test]
#[ignore = "needs pytaglib, mutagen and ffmpeg"]
fn other_readers_show_every_field_after_a_write() {
    let sandbox = Sandbox::new();
    let mut python = assert_cmd::Command::from_std(sandbox.build_process("python3"));
    python.args([&get_repo_path("tests/tag_combinations.py"), BINARY_PATH, &get_repo_path("tests/fixtures/audio")]);
    assert_eq!(CommandOutput::from_command(&mut python).assert_success().stdout.trim(), "94");
}

fn build_mp3_with_ape_tag(items: &[(&str, &str)]) -> Vec<u8> {
    let number = |number: usize| (number as u32).to_le_bytes();
    let encode_item = |(key, value): &(&str, &str)| {
        [&number(value.len())[..], &[0; 4], format!("{key}\0{value}").as_bytes()].concat()
    };
    let body: Vec<u8> = items.iter().flat_map(encode_item).collect();
    let encode_header =
        |flags| [&b"APETAGEX"[..], &[2000, body.len() + 32, items.len(), flags, 0, 0].map(number).concat()].concat();
    [read_audio_fixture("silence.mp3"), encode_header(0xa000_0000), body.clone(), encode_header(0x8000_0000)].concat()
}

#[test]
fn new_id3_tag_copies_riff_info_and_ape_fields() {
    let library = TestLibrary::new();
    let mut wave = read_audio_fixture("silence.wav");
    let list_offset = wave.windows(4).position(|id| id == b"LIST").unwrap();
    wave[list_offset..list_offset + 4].copy_from_slice(b"JUNK");
    wave.extend(b"LIST\x22\0\0\0INFOINAM\x0a\0\0\0Long Road\0IART\x04\0\0\0Ann\0");
    let length = (wave.len() as u32 - 8).to_le_bytes();
    wave[4..8].copy_from_slice(&length);
    for (name, bytes) in
        [("a.wav", wave), ("a.mp3", build_mp3_with_ape_tag(&[("TITLE", "Long Road"), ("Artist", "Ann")]))]
    {
        library.add_file(name, bytes);
    }
    library.add_file("a.txt", FIXTURE_LYRICS);
    let before = library.read_files();
    library.run_tag(&["--write"]).assert_success();
    for name in ["a.wav", "a.mp3"] {
        let file = &library.read_files()[OsStr::new(name)];
        for frame in [&b"TIT2\0\0\0\x0a\0\0\0Long Road"[..], b"TPE1\0\0\0\x04\0\0\0Ann"] {
            assert!(file.windows(frame.len()).any(|bytes| bytes == frame), "{name}");
        }
    }
    library.run_undo("last").assert_success();
    assert!(library.read_files() == before);
}

#[test]
fn ape_tag_of_131_bytes_is_not_parsed_as_id3v1() {
    let library = TestLibrary::new();
    library.add_file("a.mp3", build_mp3_with_ape_tag(&[("Title", &"x".repeat(53))]));
    assert_eq!(get_column(&library.run_tag(&[]).assert_success(), "old"), [""]);
}

#[test]
fn wav_with_unpadded_last_chunk_is_tagged_and_restored() {
    let library = TestLibrary::new();
    let mut file = build_chunked_file("wav", &[("note", b"odd")]);
    file.pop();
    file[4] -= 1;
    library.add_file("a.wav", &file);
    library.add_file("a.txt", FIXTURE_LYRICS);
    library.run_tag(&["--write"]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "action"), ["kept"]);
    library.run_undo("last").assert_success();
    assert!(library.read_files()[OsStr::new("a.wav")] == file);
}

#[test]
fn embedded_lyrics_over_size_limit_are_rejected() {
    let library = TestLibrary::new();
    library.add_file(
        "a.mp3",
        build_mp3(3, &[("USLT", encode_text_frame(&format!("eng\0{}", "la la\n".repeat(400_000))))]),
    );
    library.run_tag(&[]).assert_exit(1, &["a.mp3", "2 MB"]);
    library.0.run_cli(&["classify", "music"]).assert_exit(1, &["a.mp3", "2 MB"]);
}

#[test]
fn sidecars_are_found_in_lyrics_directory() {
    let library = TestLibrary::new();
    library.add_file("Roads/1. Dust.mp3", read_audio_fixture("silence.mp3"));
    library.add_file("Roads/Lyrics/1. Dust.lrc", read_sample_lyrics("country", 0));
    for input in ["music", "music/Roads/1. Dust.mp3"] {
        let songs = library.0.run_cli(&["classify", input, "--model", "model", "--format", "json"]).assert_success();
        assert_eq!(get_column(&songs, "genre"), ["country"]);
    }
}

#[test]
fn skipped_audio_files_and_missing_lyrics_are_reported() {
    let library = TestLibrary::new();
    for name in ["a.wma", "b/c.WMA", "d.ape", "cover.jpg", "e.mp3"] {
        library.add_file(name, read_audio_fixture("silence.mp3"));
    }
    library.run_tag(&[]).assert_exit(0, &["skipped 3 audio files", ".ape: 1, .wma: 2", "--fetch-lyrics"]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_output_is_tagged_if_supported_and_otherwise_unmodified() {
    let library = TestLibrary::new();
    let supported = [
        "-c:a libmp3lame -ar 8000 -id3v2_version 0 -f mp3",
        "-c:a libmp3lame -ar 22050 -q:a 5 -f mp3",
        "-c:a libmp3lame -ar 48000 -b:a 320k -f mp3",
        "-c:a mp2 -ar 32000 -f mp2",
        "-c:a libmp3lame -f wav",
        "-c:a pcm_s24le -f wav",
        "-c:a pcm_f32be -write_id3v2 1 -f aiff",
        "-c:a alac -f ipod",
    ];
    let unsupported = ["-c:a flac -f ogg", "-f adts", "-f ac3", "-f au", "-rf64 always -f wav"].map(String::from);
    let mp3_containers = ["matroska", "avi", "asf", "flv", "caf", "mpegts", "nut"]
        .map(|container| format!("-c:a libmp3lame -f {container}"));
    for (index, options) in supported.map(String::from).iter().chain(&unsupported).chain(&mp3_containers).enumerate() {
        library.add_file(&format!("{index:02}.txt"), FIXTURE_LYRICS);
        let arguments = format!("-v error -f lavfi -i sine -t 0.5 {options} music/{index:02}.mp3");
        assert!(library.0.build_process("ffmpeg").args(arguments.split(' ')).status().unwrap().success(), "{options}");
    }
    let before = library.read_files();
    let output = library.run_tag(&["--write"]).assert_exit(1, &[]);
    let after = library.read_files();
    for (index, song) in output.parse_json_lines().iter().enumerate() {
        let name = format!("{index:02}.mp3");
        if index < supported.len() {
            assert_eq!(library.read_tag_with_ffprobe(&name, "genre"), get_field(song, "genre"), "{song}");
        } else {
            assert!(song["action"] == "failed" && before[OsStr::new(&name)] == after[OsStr::new(&name)], "{song}");
        }
    }
}
