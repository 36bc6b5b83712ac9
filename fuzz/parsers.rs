//! Fuzzes the parser selected by the `PARSER` environment variable. The arms of the `match` list its values.
#![no_main]

use std::path::PathBuf;
use std::sync::{LazyLock, Once};

use lyricknn::{Model, fuzzing};

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("PARSER").expect("the PARSER environment variable must be set"));
static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = std::env::temp_dir().join(format!("lyricknn-fuzz-{}", std::process::id()));
    std::fs::create_dir_all(&directory).expect("the temporary directory is writable");
    directory
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match PARSER.as_str() {
    "lyrics" => fuzzing::fuzz_lyrics(&String::from_utf8_lossy(bytes)),
    "markup" => fuzz_markup(bytes),
    // docx, odt, xlsx, xlsb, ODS and zip archives, as their uncompressed parts.
    "package" => fuzz_input(&fuzzing::build_package(bytes), "bin"),
    "lrclib" => fuzzing::fuzz_lyrics_response(bytes),
    // The format is detected from the content, but a table extension makes detection less strict.
    "table" => fuzz_input(bytes, if bytes.len().is_multiple_of(4) { "txt" } else { "csv" }),
    "labels" => {
        let songs = write_temporary_file(b"id,lyrics\n001.txt,tin moon\nb,row me home\n", "csv");
        fuzzing::fuzz_label_table(&write_temporary_file(bytes, "tsv"), &songs);
    }
    "playlist" => fuzzing::fuzz_playlist(&write_temporary_file(bytes, "m3u")),
    "album" => {
        _ = ["cue", "nfo"].map(|extension| write_temporary_file(bytes, extension));
        fuzzing::fuzz_album_files(&DIRECTORY);
    }
    "melody" => fuzzing::fuzz_melody(bytes),
    "audio" => fuzzing::fuzz_audio(bytes),
    "journal" => fuzzing::fuzz_journal(bytes),
    "decisions" => fuzzing::fuzz_decisions(bytes),
    "plan" => fuzzing::fuzz_plan(&write_temporary_file(bytes, "plan")),
    "vectors" => fuzzing::fuzz_vectors(&write_temporary_file(bytes, "vec")),
    "model" => fuzz_model(bytes.to_vec()),
    other => panic!("unknown PARSER value `{other}`"),
});

/// The prefix and suffix of each lyric format that random bytes rarely reach.
const MARKUP_TEMPLATES: &[(&str, &str)] = &[
    ("<tt xmlns='t'><style id='a' style='a'/><body><div><p begin='", "</p></div></body></tt>"),
    ("<song><verseOrder>v1 c</verseOrder><lyrics><verse name='", "</lines></verse></lyrics></song>"),
    ("<song><presentation>V1 C</presentation><lyrics>", "</lyrics></song>"),
    ("<document xmlns='wordprocessingml'><body><p>", "</p></body></document>"),
    ("#RELATIVE:yes\n: 0 1 2 a\n: 1 1 2 b\n", ""),
    ("version: '1.0'\nmetadata:\n", ""),
    ("version: '1.0'\nmetadata:\nlines:\n- start_ms: 1\n  text: ", ""),
    ("{\"lines\":[", "]}"),
    ("{\\rtf1", "}"),
    ("[Script Info]\nDialogue:", ""),
    ("1. A\n2. B\n3. C\n", ""),
];

/// The first byte selects the template that wraps the other bytes.
fn fuzz_markup(bytes: &[u8]) {
    let Some((&selector, body)) = bytes.split_first() else { return };
    let (prefix, suffix) = MARKUP_TEMPLATES[usize::from(selector) % MARKUP_TEMPLATES.len()];
    fuzzing::fuzz_lyrics(&[prefix, &String::from_utf8_lossy(body), suffix].concat());
}

fn write_temporary_file(bytes: &[u8], extension: &str) -> PathBuf {
    let path = DIRECTORY.join("input").with_extension(extension);
    std::fs::write(&path, bytes).expect("the temporary directory is writable");
    path
}

fn fuzz_input(bytes: &[u8], extension: &str) {
    static HOOK: Once = Once::new();
    // libFuzzer's hook aborts on any panic, including those that the reader catches and returns as errors.
    HOOK.call_once(|| {
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !fuzzing::is_panic_caught() {
                abort(panic);
            }
        }));
    });
    fuzzing::fuzz_input(&write_temporary_file(bytes, extension));
}

/// Rewrites the checksum and length, so that corrupt input reaches the later validation steps.
fn fuzz_model(mut bytes: Vec<u8>) {
    if bytes.len() >= 32 {
        let length = bytes.len() as u64;
        bytes[24..32].copy_from_slice(&length.to_le_bytes());
        let checksum = crc32fast::hash(&bytes[16..]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    }
    if let Ok(model) = Model::open(write_temporary_file(&bytes, "model")) {
        _ = model
            .classify("the old truck rolls down the road\nand the night is full of rain\n")
            .map(|prediction| prediction.ranking().count());
    }
}
