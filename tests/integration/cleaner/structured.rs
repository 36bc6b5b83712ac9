//! Lyrics as JSON and as LRCLIB's YAML Lyricsfile. They are passed as table cells, which are read like audio tags.

use serde_json::{Value, json};

use super::{clean_texts, get_cleaned_lines, to_lowercase_lines};
use crate::common::{Sandbox, get_shared_path};

/// Returns `line_count` lines that contain the special characters of JSON and YAML.
fn generate_lines(rng: &mut fastrand::Rng, line_count: usize) -> Vec<String> {
    let words = ["row", "me", "don't", "\"home\"", "café", "tide,", "-", "null", "said:", "#1", "&"];
    let mut generate_line =
        || (0..rng.usize(2..6)).fold("Gull".to_owned(), |line, _| line + " " + rng.choice(words).unwrap());
    (0..line_count).map(|_| generate_line() + " again").collect()
}

/// Returns the `reason` that `words` reports for each of `texts` in a table cell.
fn get_cell_reasons(texts: &[String]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "songs.jsonl",
        texts.iter().map(|text| format!("{}\n", json!({"lyrics": text}))).collect::<String>(),
    );
    let records = sandbox.run_cli(&["words", "songs.jsonl", "--format", "json"]).parse_json_lines();
    records.iter().map(|record| record["reason"].clone()).collect()
}

#[test]
fn json_schemas_yield_their_lines() {
    let mut rng = fastrand::Rng::with_seed(6);
    for line_count in [2, 30] {
        let lines = generate_lines(&mut rng, line_count);
        let map_lines = |to_value: &dyn Fn(usize, &str) -> Value| -> Value {
            lines.iter().enumerate().map(|(index, line)| to_value(index, line)).collect()
        };
        let map_words =
            |line: &str, key: &str| -> Value { line.split(' ').map(|word| json!({key: word, "start": 1})).collect() };
        let map_syllables =
            |line: &str| -> Value { line.split_inclusive([' ', 'a']).map(|text| json!({"c": text, "o": 1})).collect() };
        let lrc: String = lines.iter().enumerate().map(|(index, line)| format!("[00:{index:02}.00]{line}\n")).collect();
        let rich_sync = map_lines(&|index, line| json!({"ts": index, "l": map_syllables(line), "x": line}));
        let songs = [
            json!({"lines": map_lines(&|index, line| json!({"start": index, "words": map_words(line, "text")}))}),
            map_lines(&|index, line| json!({"ts": index, "l": map_syllables(line)})),
            json!({"message": {"header": {"code": 200}, "body": {"richsync": {"richsync_body": rich_sync.to_string()}}}}),
            rich_sync,
            json!({"lyrics": {"syncType": "LINE_SYNCED", "lines": map_lines(&|_, line| json!({"startTimeMs": "1", "words": line, "syllables": []}))}}),
            json!({"text": lines.join(" "), "segments": map_lines(&|_, line| json!({"text": line, "words": map_words(line, "word")}))}),
            json!({"trackName": "Tide", "plainLyrics": null, "syncedLyrics": lrc}),
            json!({"lrc": {"lyric": lrc}, "tlyric": {"lyric": "[00:00.00]Rudere"}}),
            json!({"events": map_lines(&|index, line| json!({"tStartMs": index, "segs": map_words(line, "utf8")}))}),
        ];
        for text in songs.iter().flat_map(|song| [song.to_string(), format!("{song:#}")]) {
            assert_eq!(
                to_lowercase_lines(&clean_texts(std::slice::from_ref(&text))),
                to_lowercase_lines(&lines.join("\n")),
                "{text}"
            );
        }
    }
}

#[test]
fn lyricsfile_yields_its_lines_once() {
    let mut rng = fastrand::Rng::with_seed(7);
    let (mut texts, mut expected) = (Vec::new(), String::new());
    for _ in 0..200 {
        let lines = generate_lines(&mut rng, 5);
        let format_item = |(index, line): (usize, &String)| match index % 3 {
            0 => format!(
                "- text: '{}'\n  start_ms: {index}\n  words:\n  - {{text: Gull, start_ms: 0}}\n",
                line.replace('\'', "''")
            ),
            1 => format!("- {{start_ms: {index}, text: {}}} # checked\n", json!(line)),
            _ => format!("- start_ms: {index}\n  text: >-\n    {}\n", line.replace(' ', "\n    ")),
        };
        let mut items: Vec<String> = lines.iter().enumerate().map(format_item).collect();
        rng.shuffle(&mut items);
        let (timed, plain) = (format!("lines:\n{}", items.concat()), format!("plain: |\n  {}\n", lines.join("\n  ")));
        let mut members =
            vec!["version: '1.0'\n".to_owned(), "metadata:\n  title: Tide\n  instrumental: false\n".to_owned()];
        members.extend(match rng.u8(..3) {
            0 => [timed, plain],
            1 => [timed, "plain: null\n".to_owned()],
            _ => ["lines: []\n".to_owned(), plain],
        });
        rng.shuffle(&mut members);
        let text = rng.choice(["", "---\n", "# saved\n", "\u{feff}"]).unwrap().to_owned() + &members.concat();
        texts.push(text.replace('\n', rng.choice(["\n", "\r\n"]).unwrap()));
        expected += &(lines.join("\n") + "\n");
    }
    assert_eq!(to_lowercase_lines(&clean_texts(&texts)), to_lowercase_lines(&expected));
}

#[test]
fn invalid_or_oversized_documents_have_a_reason() {
    let format_lyricsfile = |members: &str| format!("version: '1.0'\nmetadata:\n  title: Tide\n{members}");
    let cases = [
        (format_lyricsfile("  instrumental: true"), "instrumental"),
        (format_lyricsfile("plain: Row me over").replace("1.0", "2.0"), "unreadable"),
        (format_lyricsfile("plain: Row me over\nplain: Row me home"), "unreadable"),
        (format_lyricsfile("plain: 'Row me over"), "unreadable"),
        (format_lyricsfile("a: &a [x, x]\nb: [*a, *a]\nplain: Row me over"), "unreadable"),
        (format_lyricsfile(&format!("lines:\n{}", "- ".repeat(100_000))), "unreadable"),
        (format_lyricsfile(&format!("plain: {}", "row ".repeat(300_000))), "unreadable"),
        (json!({"title": "Tide", "tags": ["folk", "sea"], "duration": 200}).to_string(), "not lyrics"),
        (r#"{"lines": [{"text": "Row me over"}, {"text": "Row me"#.to_owned(), "unreadable"),
        (format!("{}1{}", r#"{"lines":"#.repeat(10_000), "}".repeat(10_000)), "unreadable"),
        (json!({"lines": vec![0; 600_000]}).to_string(), "unreadable"),
    ];
    let (texts, expected): (Vec<String>, Vec<&str>) = cases.into_iter().unzip();
    assert_eq!(get_cell_reasons(&texts), expected);
}

#[test]
#[ignore = "needs ../shared"]
fn json_schemas_in_tags_agree() {
    let sandbox = Sandbox::new();
    let [words, rich_sync] = ["json-words", "json-richsync"]
        .map(|name| get_cleaned_lines(&sandbox, &get_shared_path(&format!("faults/library/sidecars/{name}/Song.mp3"))));
    assert!(words.len() > 10 && !words.concat().contains(['{', '[']), "{words:?}");
    assert_eq!(words, rich_sync);
}

#[test]
fn lyricsfile_keys_may_be_quoted() {
    let format_lyricsfile = |quote: &str, colon: &str| {
        "<version>: '1.0'\n<metadata>:\n  <title>: Tide, Low\n<plain>: |\n  Row me over\n  Row me home\n"
            .replace(['<', '>'], quote)
            .replace(':', colon)
    };
    let texts = [("\"", ":"), ("'", ":"), ("", " :")].map(|(quote, colon)| format_lyricsfile(quote, colon));
    super::formats::assert_cleans_to_two_lines(texts);
}
