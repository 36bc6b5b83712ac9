//! Tests column detection by content and by non-English names, and the dialects of R, Spark, pandas and fastText.

use super::{assert_genres, make_verse};
use crate::common::Sandbox;
use crate::common::tables::{
    SONGS, assert_songs, build_delimited_table, build_xlsx, get_field_values, get_song_rows, run_words_on_file, to_csv,
};

#[test]
fn unique_long_text_column_is_used_as_lyrics() {
    let verses = [make_verse(1), make_verse(2)];
    let build_table = |header: Vec<&'static str>| {
        let rows = verses.iter().map(|verse| vec!["http://a.example/b", verse.as_str(), "Folk"]);
        [header].into_iter().filter(|header| !header.is_empty()).chain(rows).collect::<Vec<_>>()
    };
    let objects = verses.iter().map(|verse| serde_json::json!({"url": "a", "sung": verse}));
    let cases: [(&str, Vec<u8>, &str); 6] = [
        ("s.csv", to_csv(&build_table(vec!["url", "musica", "genero"]), b',').into(), "`musica`"),
        ("s.csv", to_csv(&build_table(vec!["url", "song", "x"]), b';').into(), "`song`"),
        ("s.csv", to_csv(&build_table(vec![]), b',').into(), "`2`"),
        ("s.xlsx", build_xlsx(&[("A", build_table(vec!["url", "sung", "x"]))], ""), "`sung`"),
        ("s.xlsx", build_xlsx(&[("A", build_table(vec![]))], ""), "`2`"),
        ("s.json", serde_json::json!({"any": objects.collect::<Vec<_>>()}).to_string().into(), "`sung`"),
    ];
    for (name, bytes, column) in cases {
        let run = run_words_on_file(name, bytes, &[]).assert_exit(0, &[column, "only column of long text"]);
        assert_eq!(
            [get_field_values(&run, "words"), get_field_values(&run, "title")],
            [verses.to_vec(), vec![String::new(); 2]],
            "{name}"
        );
    }
    let two_text_columns = to_csv(&[vec!["one", "other"], vec![&verses[0], &verses[1]]], b',');
    run_words_on_file("s.csv", two_text_columns, &[]).assert_exit(1, &["both `one` and `other`", "--text-column"]);
    run_words_on_file("s.csv", to_csv(&[vec!["name", "biography"], vec!["Odile", &verses[0]]], b','), &[])
        .assert_exit(1, &["no lyrics column"]);
}

#[test]
fn non_english_column_names_are_recognised() {
    for header in [
        "Título,Artista,Gênero,Letra",
        "Titel,Künstler,Stil,Songtext",
        "Название,Исполнитель,Жанр,Текст",
        "歌名,歌手,流派,歌词",
    ] {
        assert_songs(
            &run_words_on_file("s.csv", build_delimited_table(b',').replace("title,artist,genre,lyrics", header), &[]),
            header,
        );
    }
}

#[test]
fn empty_cell_falls_back_to_next_lyrics_column() {
    let json = r#"[{"plainLyrics": null, "syncedLyrics": "[00:01.00]tin moon"}, {"plainLyrics": "rust", "syncedLyrics": "x"}]"#;
    assert_eq!(
        get_field_values(&run_words_on_file("s.json", json, &[]).assert_success(), "words"),
        ["tin moon", "rust"]
    );
    let csv = "plain_lyrics,synced_lyrics\n,[00:01.00]tin moon\nrust,x\n";
    assert_eq!(get_field_values(&run_words_on_file("s.csv", csv, &[]).assert_success(), "words"), ["tin moon", "rust"]);
}

#[test]
fn r_and_spark_csv_dialects_are_parsed() {
    let format_table = |separator: &str, quote: &str, has_row_names: bool| -> String {
        let format_line = |(index, row): (usize, &Vec<&str>)| {
            let name = (has_row_names && index > 0).then(|| format!("\"{index}\""));
            let cells = row.iter().map(|cell| format!("\"{}\"", cell.replace('"', quote)));
            name.into_iter().chain(cells).collect::<Vec<_>>().join(separator) + "\n"
        };
        get_song_rows().iter().enumerate().map(format_line).collect()
    };
    for (separator, quote, has_row_names) in
        [("\t", "\"\"", true), (" ", "\\\"", true), (",", "\\\"", false), (";", "\\\"", true)]
    {
        for name in ["s.csv", "s.txt"] {
            assert_songs(&run_words_on_file(name, format_table(separator, quote, has_row_names), &[]), separator);
        }
    }
    let late_escape_table =
        format!("id,lyrics\n{}2,\"she said \\\"go\\\", and\nwent\"\n3,rust\n", "1,tin moon\n".repeat(30_000));
    assert_eq!(
        get_field_values(&run_words_on_file("s.csv", late_escape_table, &[]).assert_success(), "words")[30_000..],
        ["she said \"go\", and\nwent", "rust"]
    );
    let standard_table = "title,lyrics\n\"C:\\\",tin moon\n\"a \\\"\"b\",rust\n";
    assert_eq!(
        get_field_values(&run_words_on_file("s.csv", standard_table, &[]).assert_success(), "title"),
        ["C:\\", "a \\\"b"]
    );
}

#[test]
fn python_lists_are_parsed_as_lines_and_names() {
    let lines = r#"['rust on the gate, moss on the stone', "it's a caf\xe9", None, 'she said "go"']"#;
    let table = to_csv(
        &[vec!["artists", "lyrics"], vec![r#"["O'Fen", 'Rue']"#, lines], vec!["[dunkelbunt]", "[Intro]\ntin moon"]],
        b',',
    );
    let run = run_words_on_file("s.csv", table, &[]).assert_success();
    assert_eq!(
        get_field_values(&run, "words"),
        ["rust on the gate, moss on the stone\nit's a café\nshe said \"go\"", "tin moon"]
    );
    assert_eq!(get_field_values(&run, "artist"), ["O'Fen", "[dunkelbunt]"]);
}

#[test]
fn fasttext_labels_are_parsed_at_any_position() {
    let lines = "tin moon __label__Folk\nrust __label__Pop gate\n__label__Jazz,__label__Soul moss\tstone\n";
    let sandbox = Sandbox::new();
    sandbox.write_file("set/train.txt", lines);
    for input in ["set/train.txt", "set"] {
        let run = sandbox.run_cli(&["words", input, "--format", "json", "--keep-columns"]).assert_success();
        assert_eq!(get_field_values(&run, "words"), ["tin moon", "rust gate", "moss stone"]);
        assert_eq!(get_field_values(&run, "input_label"), ["Folk", "Pop", "Jazz;Soul"]);
    }
}

#[test]
fn all_labels_in_list_are_considered() {
    let sandbox = Sandbox::new();
    let format_row =
        |song: &[&str; 4]| format!("{}\n", serde_json::json!({"genres": ["Other", song[2]], "lyrics": song[3]}));
    sandbox.write_file("s.jsonl", SONGS.iter().map(format_row).collect::<String>());
    assert_genres(&sandbox, &["s.jsonl"], &[("folk", 2), ("hip-hop", 1)]);
}

#[test]
fn genre_column_is_detected_by_values_in_any_list_syntax() {
    let verses = [make_verse(1), make_verse(2)];
    for (header, folk, pop) in [
        ("tyylilaji", "Folk", "Pop"),
        ("tags", "Folk, seen live", "Pop"),
        ("genre", "c(\"Folk\")", "c(\"Pop\", NA)"),
        ("genre", "{Folk}", "{\"Pop\",NULL}"),
        ("genre", "__label__Folk", "__label__Pop"),
        ("meta", "{'year': 1, 'genre': 'Folk'}", "{\"genre\": [\"Pop\"]}"),
    ] {
        let sandbox = Sandbox::new();
        let rows = [vec!["title", header, "lyrics"], vec!["Blues", folk, &verses[0]], vec!["Soul", pop, &verses[1]]];
        sandbox.write_file("s.csv", to_csv(&rows, b','));
        let extra_genres = [("seen-live", 1)].into_iter().filter(|_| header == "tags");
        assert_genres(
            &sandbox,
            &["s.csv"],
            &[("folk", 1), ("pop", 1)].into_iter().chain(extra_genres).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn null_and_short_text_columns_fall_back_to_long_text() {
    let song = make_verse(1);
    for (header, short_text) in [("clean_lyrics", "NA"), ("clean_lyrics", "\\N"), ("text", "True"), ("sung", "a/b.txt")]
    {
        let run = run_words_on_file("s.csv", to_csv(&[vec!["lyrics", header], vec![short_text, &song]], b','), &[])
            .assert_success();
        assert_eq!(get_field_values(&run, "words"), [song.as_str()], "{short_text}");
    }
}

#[test]
fn tuple_vector_and_bytes_literals_are_parsed_as_lyrics() {
    for cell in ["('tin moon', 'my café')", "c(\"tin moon\", \"my café\")", r"b'tin moon\nmy caf\xc3\xa9'"] {
        let run =
            run_words_on_file("s.csv", to_csv(&[vec!["id", "lyrics"], vec!["1", cell]], b','), &[]).assert_success();
        assert_eq!(get_field_values(&run, "words"), ["tin moon\nmy café"], "{cell}");
    }
}

#[test]
fn genre_column_overrides_ambiguous_label_column() {
    let verses = [make_verse(1), make_verse(2)];
    for (ambiguous_column, genre_column) in [("label", "tags"), ("tag", "playlist_genre"), ("label", "label_text")] {
        let sandbox = Sandbox::new();
        let rows = [
            vec![ambiguous_column, genre_column, "lyrics"],
            vec!["Sony", "Folk", &verses[0]],
            vec!["EMI", "Pop", &verses[1]],
        ];
        sandbox.write_file("s.csv", to_csv(&rows, b','));
        assert_genres(&sandbox, &["s.csv"], &[("folk", 1), ("pop", 1)]);
        assert_genres(&sandbox, &["s.csv", "--label-column", ambiguous_column], &[("emi", 1), ("sony", 1)]);
    }
}

#[test]
fn token_list_is_joined_with_spaces() {
    let line = ["rust", "on", "the", "gate", "and", "moss"];
    let read_words = |cell: String| {
        get_field_values(
            &run_words_on_file("s.csv", to_csv(&[vec!["id", "lyrics"], vec!["1", &cell]], b','), &[]).assert_success(),
            "words",
        )
    };
    assert_eq!(read_words(format!("{:?}", line.repeat(4))), [line.repeat(4).join(" ")]);
    assert_eq!(read_words(format!("{:?}", [line; 4])), [vec![line.join(" "); 4].join("\n")]);
}

#[test]
fn artist_column_flag_selects_column() {
    let build_table = |name: &str| format!("{name},lyrics\nOdile Fen,tin moon\n");
    assert_eq!(
        get_field_values(&run_words_on_file("s.csv", build_table("Main Artist"), &[]).assert_success(), "artist"),
        ["Odile Fen"]
    );
    assert_eq!(
        get_field_values(
            &run_words_on_file("s.csv", build_table("who"), &["--artist-column", "who"]).assert_success(),
            "artist"
        ),
        ["Odile Fen"]
    );
    run_words_on_file("s.csv", build_table("who"), &["--artist-column", "whom"])
        .assert_exit(1, &["no column `whom`", "--artist-column"]);
}

#[test]
fn service_specific_timed_line_layouts_are_parsed() {
    let build_timed_lyrics = |words: &str| serde_json::json!({"lyric": (0..4).map(|second| format!("[00:0{second}.00]{words}\n")).collect::<String>()});
    let with_translation = serde_json::json!({"code": 200, "lrc": build_timed_lyrics("rust on the gate"), "tlyric": build_timed_lyrics("óxido en la puerta")});
    assert_eq!(
        get_field_values(&run_words_on_file("s.json", with_translation.to_string(), &[]).assert_success(), "words"),
        [["rust on the gate"; 4].join("\n")]
    );
    let keyed = r#"{"0.0": "rust on the gate", "2.5": "moss on the stone"}"#;
    assert_eq!(
        get_field_values(&run_words_on_file("s.json", keyed, &[]).assert_success(), "words"),
        ["rust on the gate\nmoss on the stone"]
    );
}
