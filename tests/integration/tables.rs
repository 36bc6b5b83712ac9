//! Tests table input and record output.
#![cfg(feature = "cli")]

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::tables::{
    assert_songs, build_delimited_table, build_json_lines, build_json_objects, build_parquet, compress_gzip,
    get_field_values, run_words_on_file,
};
use crate::common::{BINARY_PATH, CommandOutput, Sandbox, get_shared_path};

#[test]
fn all_table_formats_yield_same_songs_from_path_or_pipe() {
    let csv = build_delimited_table(b',');
    let format_pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap();
    let artist_file = json!({"id": 7, "about": {"songs": [{}]}, "songs": build_json_objects(), "url": "]"});
    let (first, rest) = csv.split_at(40);
    let cases: Vec<(&str, Vec<u8>)> = vec![
        ("plain.csv", csv.clone().into()),
        ("tabs.tsv", build_delimited_table(b'\t').into()),
        ("tabs.txt", build_delimited_table(b'\t').into()),
        ("bars.csv", build_delimited_table(b'|').into()),
        ("marked.csv", format!("\u{feff}{}", build_delimited_table(b';')).into()),
        ("declared.csv", format!("sep=^\r\n{}", build_delimited_table(b'^')).into()),
        ("titled.csv", format!("Lyrics,,,\n\n,,,\nSaved on Monday\n{csv},,,\n\n").into()),
        ("crlf.csv", csv.replace('\n', "\r\n").into()),
        ("no-last-break.csv", csv.trim_end().into()),
        ("names.csv", csv.replace("title,artist,genre,lyrics", "Track Name,ARTIST_NAME, Tag ,Song-Lyrics").into()),
        ("joined.csv", csv.replace("808,", "title,artist,genre,lyrics\n808,").into()),
        ("fenced.csv", format!("```csv\n{csv}```\n").into()),
        ("legacy.csv", encoding_rs::WINDOWS_1252.encode(&csv).0.into()),
        ("wide.txt", format!("\u{feff}{csv}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("lines.jsonl", build_json_lines().into()),
        ("lines.json", build_json_lines().replace('\n', "\r\n\r\n").into()),
        ("escaped.jsonl", build_json_lines().replace('é', "\\u00e9").into()),
        ("compact.json", json!(build_json_objects()).to_string().into()),
        ("pretty.json", format_pretty(&json!(build_json_objects())).into()),
        ("fenced.json", format!("// mine\n```json\n{}\n```\n", format_pretty(&json!(build_json_objects()))).into()),
        ("from-jq.json", build_json_objects().iter().map(format_pretty).collect::<Vec<_>>().join("\n").into()),
        ("artist.json", format_pretty(&artist_file).into()),
        ("compact-artist.json", artist_file.to_string().into()),
        ("songs.csv.gz", [compress_gzip(first), compress_gzip(rest)].concat()),
        ("songs.jsonl.zst", zstd::encode_all(build_json_lines().as_bytes(), 1).unwrap()),
        ("songs.parquet", build_parquet()),
        ("songs.parquet.gz", compress_gzip(build_parquet())),
    ];
    for (name, bytes) in cases {
        assert_songs(&run_words_on_file(name, &bytes, &[]), name);
        assert_songs(
            &CommandOutput::from_command(
                Sandbox::new().build_command(&["words", "--format", "json"]).write_stdin(bytes),
            ),
            name,
        );
    }
}

#[test]
fn fasttext_is_detected_regardless_of_extension() {
    let run = run_words_on_file(
        "train.txt",
        "__label__Folk __label__old rust on the gate\n\n__label__Pop tin moon\nbare line\n",
        &[],
    )
    .assert_success();
    assert_eq!(get_field_values(&run, "label"), ["Folk", "Pop", ""]);
    assert_eq!(get_field_values(&run, "words"), ["rust on the gate", "tin moon", "bare line"]);
    assert_eq!(get_field_values(&run, "id"), ["train.txt:1", "train.txt:3", "train.txt:4"]);
}

#[test]
fn json_rows_allow_varying_keys_nan_and_lone_surrogates() {
    let rows = r#"{"lyrics": "tin moon", "year": NaN}
{"Text": ["rust gate", "moss stone"], "genre": ["Folk", "Pop"], "artist": {"name": "Odile"}, "id": 12}
{"lyrics": null, "genre": "Not Available", "title": "\ud83c\udf19 \ud83c"}
"#;
    let run = run_words_on_file("s.jsonl", rows, &[]).assert_success();
    assert_eq!(get_field_values(&run, "words"), ["tin moon", "rust gate\nmoss stone", ""]);
    assert_eq!(get_field_values(&run, "label"), ["", "Folk", ""]);
    assert_eq!(get_field_values(&run, "artist"), ["", "Odile", ""]);
    assert_eq!(get_field_values(&run, "id"), ["s.jsonl:1", "12", "s.jsonl:3"]);
    assert_eq!(get_field_values(&run, "title")[2], "🌙 \u{fffd}");
    assert_eq!(get_field_values(&run, "reason")[2], "empty");

    let late_label_table = "{\"lyrics\":\"tin moon\"}\n".repeat(20_000) + "{\"lyrics\":\"rust\",\"genre\":\"Folk\"}";
    assert_eq!(
        get_field_values(&run_words_on_file("late.jsonl", late_label_table, &[]).assert_success(), "label")[20_000],
        "Folk"
    );
}

#[test]
fn rows_on_one_line_have_different_ids() {
    assert_eq!(
        get_field_values(&run_words_on_file("s.json", json!(build_json_objects()).to_string(), &[]), "id"),
        ["s.json:1", "s.json:1:2", "s.json:1:3"]
    );
}

#[test]
fn column_flags_select_columns_and_errors_suggest_similar_name() {
    let table = "Code,Verse Words,text\n007,tin moon,a note\n";
    let run =
        run_words_on_file("s.csv", table, &["--text-column", "verse_words", "--id-column", "code"]).assert_success();
    assert_eq!(
        (get_field_values(&run, "id"), get_field_values(&run, "words")),
        (vec!["007".into()], vec!["tin moon".into()])
    );
    run_words_on_file("s.csv", table, &["--text-column", "verse word"])
        .assert_exit(1, &["Code, Verse Words, text", "mean `Verse Words`"]);
    run_words_on_file("s.txt", "a,b\n1,\"tin\nmoon\"\n2,rust\n", &[]).assert_exit(1, &["no lyrics column"]);
    run_words_on_file("s.csv", "a,b\n1,2\n", &[]).assert_exit(1, &["no lyrics column", "a, b", "--text-column"]);
    run_words_on_file("s.jsonl", "{\"a\":1}\n{\"a\":2}\n", &[]).assert_exit(1, &["no lyrics column", "--text-column"]);
}

#[test]
fn malformed_row_is_reported_and_other_rows_are_read() {
    let cases = [
        ("s.csv", "title,genre,lyrics\nA,Pop,one\nB,Pop\nC,Pop,three\n", "line 3: the row has 2 cells"),
        ("s.csv", "title,genre,lyrics\nA,Pop,one\nB,Pop,two, too\nC,Pop,three\n", "line 3: the row has 4 cells"),
        ("s.csv", "title,genre,lyrics\nA,Pop,one\nB,Pop,\"two\noh, oh, oh\nC,Pop,\"three\"\n", "line 3: a quote"),
        ("s.csv", "title,genre,lyrics\nA,Pop,one\nB,Pop,\"two\nC,Pop,three\n", "line 3: a quote"),
        ("s.csv", "title,genre,lyrics\nA,Pop,one\nB,Pop,\"two\nC,Pop,\"\nthree\"\n", "line 3: a quote"),
        ("s.csv", "title,genre,lyrics\nA,Pop,one\n\"B,Pop,\"two\"\nC,Pop,three\n", "line 3: a quote"),
        ("s.jsonl", "{\"text\":\"one\"}\n{\"text\":\"two\n{\"text\":\"three\"}\n", "line 2: the row is not valid JSON"),
        ("s.jsonl", "{\"text\":\"one\"}\n[2]\n{\"text\":\"three\"}\n", "line 2: the row is not a JSON object"),
        ("s.jsonl", "{\"text\":\"one\"}\n{\"text\":\"a\"}{\"text\":\"b\"}\n{\"text\":\"three\"}\n", "line 2"),
        ("s.json", "[{\"text\":\"one\"},\n{\"text\":two},\n{\"text\":\"three\"}]", "line 2"),
    ];
    for (name, text, message) in cases {
        let run = run_words_on_file(name, text, &[]).assert_exit(1, &[message]);
        assert_eq!(get_field_values(&run, "words"), ["one", "", "three"], "{text}");
        assert_eq!(get_field_values(&run, "reason"), ["", "unreadable", ""], "{text}");
    }
    let first = run_words_on_file("s.jsonl", "{\"text\":\"one\n{\"text\":\"two\"}\n", &[]).assert_exit(1, &["line 1"]);
    assert_eq!(get_field_values(&first, "words"), ["", "two"]);
}

#[test]
fn quotes_in_unquoted_table_never_merge_rows() {
    let run = run_words_on_file("s.tsv", "title\tlyrics\n\"Odd\" One\t\"go\" she said\n7\" Single\ttwo\n", &[])
        .assert_success();
    assert_eq!(get_field_values(&run, "title"), ["\"Odd\" One", "7\" Single"]);
    let run = run_words_on_file("s.tsv", "title\tlyrics\nA\t\"go on\nB\ttwo\nC\tthree\"\n", &[]).assert_success();
    assert_eq!(get_field_values(&run, "title"), ["A", "B", "C"]);
    let run = run_words_on_file(
        "s.tsv",
        "title\tlyrics\r\nA\t\"go on\r\nB\ttwo\r\nC\t\"two\r\nlines\r\nD\tthree\r\nE\t\"fo",
        &[],
    )
    .assert_exit(1, &["line 4", "line 7"]);
    assert_eq!(get_field_values(&run, "title"), ["A", "B", "", "D", ""]);
}

#[test]
fn truncated_file_yields_complete_rows_and_error() {
    let rows: String = (0..9000).map(|row| format!("{{\"text\":\"moon {row}\"}}\n")).collect();
    let compressed = compress_gzip(rows);
    let run = run_words_on_file("s.jsonl.gz", &compressed[..compressed.len() / 2], &[])
        .assert_exit(1, &["s.jsonl.gz, line", "reading stopped"]);
    let words = get_field_values(&run, "words");
    assert!(words.len() > 1000 && words[words.len() - 1].is_empty());
    assert_eq!(words[words.len() - 2], format!("moon {}", words.len() - 2));

    let run = run_words_on_file("s.json", "[{\"text\":\"one\"},", &[]).assert_exit(1, &["truncated"]);
    assert_eq!(get_field_values(&run, "words"), ["one", ""]);
    run_words_on_file("s.parquet", &build_parquet()[..200], &[]).assert_exit(1, &["s.parquet", "corrupt"]);
    run_words_on_file("s.csv", "", &[]).assert_exit(1, &["s.csv", "empty"]);
}

#[test]
fn exceeded_limits_are_named_in_errors() {
    let surround_row = |row: String| format!("{{\"text\":\"one\"}}\n{row}\n{{\"text\":\"three\"}}\n");
    let cases = [
        (format!("{{\"text\":\"{}\"}}", "la ".repeat(1 << 20)), "limit of 2 MB"),
        (format!("{{\"other\":\"{}\"}}", "x".repeat(9 << 20)), "limit of 8 MB"),
        (format!("{{\"other\":{}}}", "[".repeat(100_000)), "nested more than 100"),
        (format!("{{{}}}", "\"k\":1,".repeat(20_000)), "more than 16384 keys"),
    ];
    for (row, message) in cases {
        assert_eq!(
            get_field_values(
                &run_words_on_file("s.jsonl", surround_row(row), &[]).assert_exit(1, &["line 2", message]),
                "words"
            ),
            ["one", "", "three"]
        );
    }
    let bomb = [compress_gzip("{\"text\":\"one\"}\n"), compress_gzip(vec![b'\n'; 1 << 20]).repeat(2000)].concat();
    run_words_on_file("s.jsonl.gz", bomb, &[]).assert_exit(1, &["no row in 64 MB"]);
}

fn generate_random_cell(rng: &mut fastrand::Rng) -> String {
    let fragments =
        ["a", "moon", " ", ",", ";", "\"", "\"\"", "\n", "\r\n", "\t", "é", "月", "🌙", "\\", "{", "]", "'"];
    (0..rng.usize(..40))
        .map(|_| fragments[rng.usize(..fragments.len())])
        .fold("x".to_owned(), |cell, fragment| cell + fragment)
}

/// Uses the `csv` and `serde_json` crates as independent writers and readers.
#[test]
fn random_cells_round_trip_across_batches_and_thread_counts() {
    let mut rng = fastrand::Rng::with_seed(4);
    let rows: Vec<[String; 3]> = (0..6000).map(|_| std::array::from_fn(|_| generate_random_cell(&mut rng))).collect();
    let names = ["a", "lyrics", "c"];
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(names).unwrap();
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    let objects: Vec<Value> = rows.iter().map(|row| names.into_iter().zip(row.clone()).collect()).collect();
    let tables = [
        ("s.csv", writer.into_inner().unwrap()),
        ("s.json", serde_json::to_vec_pretty(&objects).unwrap()),
        ("s.jsonl", objects.iter().map(|object| format!("{object}\n")).collect::<String>().into()),
    ];
    for (name, bytes) in tables {
        let run_with_threads = |threads| {
            run_words_on_file(name, &bytes, &["--keep-columns", "--format", "csv", "--threads", threads])
                .assert_success()
                .stdout
        };
        let output = run_with_threads("1");
        assert!(output == run_with_threads("5"), "{name}");
        let parsed_rows: Vec<_> =
            csv::Reader::from_reader(output.as_bytes()).into_records().map(Result::unwrap).collect();
        assert_eq!(parsed_rows.len(), rows.len());
        assert!(parsed_rows.iter().zip(&rows).all(|(parsed_row, row)| parsed_row.iter().take(3).eq(row)), "{name}");
    }
}

#[test]
fn kept_columns_come_first_and_are_prefixed_on_name_collision() {
    let run =
        run_words_on_file("s.csv", "id,input_id,lyrics\n7,x,tin moon\n8\n", &["--keep-columns", "--format", "csv"]);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!(lines[0], "input_input_id,input_id,lyrics,id,label,title,artist,words,reason");
    assert_eq!(lines[1..], ["7,x,tin moon,7,,,,tin moon,", ",,,s.csv:3,,,,,unreadable"]);

    let rows = "{\"text\":\"one\",\"n\":1.50,\"N\":[1, {\"a\":null}]}\n{\"text\":\"two\",\"title\":\"T\"}\n";
    let run = run_words_on_file("s.jsonl", rows, &["--keep-columns"]).assert_success();
    assert!(run.stdout.starts_with("{\"text\":\"one\",\"n\":1.50,\"N\":[1, {\"a\":null}],\"id\":"), "{run:?}");
    assert_eq!(get_field_values(&run, "input_title"), ["", "T"]);

    let sandbox = Sandbox::new();
    sandbox.write_file("a.csv", "lyrics,x\none,1\n");
    sandbox.write_file("b.csv", "y,lyrics\n1,two\n");
    sandbox
        .run_cli(&["words", "a.csv", "b.csv", "--keep-columns", "--format", "csv"])
        .assert_exit(2, &["different columns"]);
}

#[test]
fn output_escapes_formulas_and_control_characters() {
    let titles = ["=1+1", "@SUM(A1)", "+a", "-2+3", "-2.5", "a;=1", "\u{1b}[2J\u{9b}\u{202e}"];
    let rows: String = titles.iter().map(|title| format!("{}\n", json!({"text": "moon", "title": title}))).collect();
    let run_with_format = |format| run_words_on_file("s.jsonl", &rows, &["--format", format]).assert_success();
    let cells: Vec<_> =
        run_with_format("csv").stdout.lines().skip(1).map(|line| line.split(',').nth(2).unwrap().to_owned()).collect();
    assert_eq!(cells[..6], ["'=1+1", "'@SUM(A1)", "'+a", "'-2+3", "-2.5", "\"a;=1\""]);
    assert_eq!(get_field_values(&run_with_format("json"), "title"), titles);
    for format in ["csv", "tsv", "json"] {
        assert!(!run_with_format(format).stdout.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{format}");
    }
}

#[test]
fn each_piped_line_is_processed_before_eof() {
    for (threads, line) in [("1", "{\"text\":\"moon N\"}"), ("3", "{\"text\":\"moon N\"}"), ("2", "__label__a moon N")]
    {
        let sandbox = Sandbox::new();
        let mut process = sandbox.build_process(BINARY_PATH);
        process.args(["words", "--threads", threads]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = process.spawn().unwrap();
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            stdout.lines().map(Result::unwrap).filter(|line| !line.is_empty()).try_for_each(|line| sender.send(line))
        });
        for number in 0..20 {
            writeln!(stdin, "{}", line.replace('N', &number.to_string())).unwrap();
            assert_eq!(receiver.recv_timeout(Duration::from_secs(60)).unwrap(), format!("moon {number}"));
        }
        drop(stdin);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn broken_pipe_exits_successfully_without_stderr() {
    let sandbox = Sandbox::new();
    sandbox.write_file("s.jsonl", build_json_lines().repeat(20_000));
    let mut process = sandbox.build_process(BINARY_PATH);
    let mut child = process.args(["words", "s.jsonl"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().nth(10_000).unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
#[ignore = "needs ../shared"]
fn shared_table_fixtures_yield_same_songs() {
    let sandbox = Sandbox::new();
    let read_table = |name: &str| {
        sandbox.run_cli(&["words", &get_shared_path(&format!("inputs/tables/{name}")), "--format", "json"])
    };
    let collect_lyrics = |run: &CommandOutput| {
        get_field_values(run, "words").iter().map(|words| words.replace('\n', " ")).collect::<Vec<_>>()
    };
    let reference = read_table("reference.csv").assert_success();
    assert_eq!((collect_lyrics(&reference).len(), get_field_values(&reference, "title")[3].as_str()), (8, "408"));
    for entry in std::fs::read_dir(get_shared_path("inputs/tables")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let mut expected = collect_lyrics(&reference);
        let run = match name.as_str() {
            "broken-short-row.csv" => {
                expected[3].clear();
                read_table(&name).assert_exit(1, &["line 15"])
            }
            "broken-unclosed-quote.csv" => {
                expected[4].clear();
                read_table(&name).assert_exit(1, &["line 19"])
            }
            _ => read_table(&name).assert_success(),
        };
        assert_eq!(collect_lyrics(&run), expected, "{name}");
    }
}
