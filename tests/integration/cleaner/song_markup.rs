//! Song markup: UltraStar, OpenLyrics, OpenSong and TTML.

use super::formats::assert_cleans_to_two_lines;
use super::{assert_cleans_to, get_cleaned_lines, get_reasons};
use crate::common::Sandbox;

#[test]
fn ultrastar_syllables_are_joined_into_words() {
    assert_cleans_to_two_lines([
        "#TITLE:Tide\n#BPM:200\n: 0 2 5 Row\n* 3 2 -1  me\nF 6 2 0  o\n: 8 1 0 ~\nR 9 2 0 ver\n- 12\n: 14 2 5 Row\nG 17 2 5  me\n\
         : 20 2 5  home\nE\n: 30 2 5 never",
        "#title:Tide\r\n#RELATIVE:yes\r\n: 0 2 5 Row \r\n: 3 2 5 me \r\n: 6 2 5 over \r\n- 9 10\r\n: 0 2 5 Row me \r\n: 3 2 5 home \r\n",
        "#TITLE:Tide \n: 0 2 5 Row \n: 3 2 5  me \n: 6 2 5  o \n: 8 2 5 ver \n- 9 \n: 10 2 5 Row \n: 13 2 5  me home \nE ",
        "#TITLE:Tide\nP1\n: 20 2 5 Row me\n: 23 2 5  home\nP2\n: 0 2 5 Row me\n: 3 2 5  over\n- 9\n: 20 2 5 Row me\n: 23 2 5  home\nE",
    ]);
}

#[test]
fn openlyrics_and_opensong_follow_verse_order() {
    let open_lyrics = "<song xmlns=\"http://openlyrics.info/namespace/2009/song\"><properties><titles><title>Tide</title></titles>\
        <verseOrder>c v1 c</verseOrder></properties><lyrics><verse name=\"v1a\" lang=\"en\"><lines repeat=\"2\"><comment>softly</comment>\
        Gulls <chord root=\"D\">a</chord>bove</lines></verse><verse name=\"v1b\" lang=\"en\"><lines><line>Fog below</line></lines></verse>\
        <verse name=\"c\" lang=\"en\"><lines>Row me over<br/>\n Row me home</lines></verse><verse name=\"c\" lang=\"de\"><lines>Rudere</lines>\
        </verse></lyrics></song>";
    let open_song = "<?xml version=\"1.0\"?>\n<song><title>Tide</title><author>Ada Quill</author><presentation>C V1 V1 V2 C</presentation>\
        <lyrics>[V]\n.G    D\n1Gulls a__bove\n2Fog   below\n;softly\n---\n[C]\n Row me over|Row me home\n ||\n</lyrics></song>";
    let expected = "Row me over\nRow me home\nGulls above\nGulls above\nFog below\nRow me over\nRow me home";
    assert_cleans_to([(open_lyrics, expected), (open_song, expected)]);
}

#[test]
fn ultrastar_supports_relative_duets_and_any_note_type() {
    assert_cleans_to_two_lines([
        "#RELATIVE:YES\nP1\n- 0 50\n: 0 2 5 Row me\n: 3 2 5  home\nP 2\n: 20 2 5 Row me\n: 23 2 5  over\nE",
        "#VERSION:1.0.0\n: 0 2 5 Row\nX 3 2 5  me\nP 6 2 5  over\n- 9\n~ 10 2 5 Row me\n: 13 2 5  home\nE",
    ]);
}

#[test]
fn ultrastar_follows_the_specification_on_spaces_and_voices() {
    assert_cleans_to_two_lines([
        "#VERSION:1.0.0\n: 0\u{a0}2\u{2003}5\u{a0}Row \n: 3 2 5 me\n: 6 2 5  over\n- 9\n: 10 2 5 Row\n: 13 2 5  me\n: 16 2 5  home".into(),
        "#TITLE:Tide\nP1\n: 0 2 5 Row me\nP2\n: 20 2 5 Row me home\nP1\n: 3 2 5  over\nE".into(),
        format!("#TITLE:Tide{}: 0 2 5 Row me over\n- 9\n: 10 2 5 Row me home", "\n".repeat(70)),
    ]);
}

#[test]
fn opensong_omits_the_translations_of_bilingual_sections() {
    let sections = [
        "[V1](L)\n Row me over\n Rudere\n.G\n Row me home\n Heim",
        "[V](L1=en; L)\n.G\n1Row me over\n2Row me home\n.D\n1Rudere\n2Heim",
        "[V1-L]\n Row me over\n Rudere\n[FINAL]\n |\n Row me‿home",
        "\n    [V1]\n    .G\n     Row me over\n    ;softly\n     Row me home",
    ];
    assert_cleans_to_two_lines(sections.map(|lyrics| format!("<song><lyrics>{lyrics}</lyrics></song>")));
    assert_cleans_to([("<song><lyrics>[V1]\n ...row me over</lyrics></song>", "...row me over")]);
}

#[test]
fn numbered_opensong_verses_are_not_a_track_list() {
    let song = "<song><lyrics>[V]\n1Row me over\n2Tie the boat\n1Row me home\n2Climb the hill</lyrics></song>";
    assert_cleans_to([(song, "row me over\nrow me home\n\ntie the boat\nclimb the hill")]);
}

#[test]
fn declared_encoding_applies_unless_the_file_is_utf8() {
    let sandbox = Sandbox::new();
    for text in [
        "\r\n#TITLE:Tide\r\n#encoding: cp1250\r\n: 0 2 5 To \r\n: 3 2 5 Győr\r\nE",
        "<?xml version='1.0' encoding='windows-1250'?><song><lyrics> To Győr</lyrics></song>",
    ] {
        for bytes in [&encoding_rs::WINDOWS_1250.encode(text).0, text.as_bytes()] {
            sandbox.write_file("song.txt", bytes);
            assert_eq!(get_cleaned_lines(&sandbox, "song.txt"), ["to győr"], "{text}");
        }
    }
}

#[test]
fn verse_names_have_implied_types_numbers_and_languages() {
    let format_open_lyrics = |order: &str, verses: &[(&str, &str)]| {
        let format_verse =
            |(attributes, text): &(&str, &str)| format!("<verse {attributes}><lines>Row me {text}</lines></verse>");
        format!(
            "<song><verseOrder>{order}</verseOrder><lyrics>{}</lyrics></song>",
            verses.iter().map(format_verse).collect::<String>()
        )
    };
    assert_cleans_to_two_lines([
        format_open_lyrics("", &[("name='v1' lang='en'", "over"), ("name='c'", "home")]),
        format_open_lyrics(
            "",
            &[("name='v1' lang='en'", "over"), ("name='ca' lang='de'", "heim"), ("name='c' lang='en'", "home")],
        ),
        format_open_lyrics("c1 c", &[("name='c'", "home"), ("name='c1'", "over")]),
        format_open_lyrics("c v", &[("name='v1a'", "home"), ("name='c1a'", "over")]),
        "<song><presentation>V2 C</presentation><lyrics>[C]\n Row me home\n[2]\n Row me over</lyrics></song>".into(),
        "<song><presentation>V1 C V2</presentation><lyrics>1Row me over\n[C]\n Row me home</lyrics></song>".into(),
    ]);
}

fn format_ttml(head: &str, body: &str) -> String {
    format!("<tt xmlns='t' frameRate='25' tickRate='1000'><head>{head}</head><body>{body}</body></tt>")
}

#[test]
fn ttml_lines_are_sorted_by_any_time_expression() {
    let format_time = |rng: &mut fastrand::Rng, seconds: u32| match rng.u8(..7) {
        0 => format!("{seconds}s"),
        1 => format!("{}ms", seconds * 1000),
        2 => format!("{}f", seconds * 25),
        3 => format!("{}t", seconds * 1000),
        4 => format!("{}m", f64::from(seconds) / 60.0),
        5 => format!("00:{:02}:{:02}:12", seconds / 60, seconds % 60),
        _ => format!("{}:{:02}.5", seconds / 60, seconds % 60),
    };
    let mut rng = fastrand::Rng::with_seed(5);
    let mut indices: Vec<u32> = (0..60).collect();
    let format_line = |index: u32| format!("Row me over {index} waves\n");
    let expected: String = indices.iter().copied().map(format_line).collect();
    rng.shuffle(&mut indices);
    let format_division = |&index: &u32| {
        let division_start = rng.u32(..=3 * index);
        let begin = format_time(&mut rng, 3 * index - division_start);
        format!("<div begin='{division_start}s'><p begin='{begin}'>{}</p></div>", format_line(index))
    };
    assert_cleans_to([(format_ttml("", &indices.iter().map(format_division).collect::<String>()), expected)]);
    assert_cleans_to_two_lines([
        format_ttml("", "<div><p begin='5s'>Row me home</p><p end='4s'>Row me over</p></div>"),
        format_ttml(
            "",
            "<div begin='10'><p begin='30'>Row me home</p></div><div begin='25'><p begin='25'>Row me over</p></div>",
        )
        .replace("<tt ", "<tt xmlns:itunes='http://music.apple.com/lyric-ttml-internal' "),
        format_ttml(
            "",
            "<div timeContainer='seq'><p begin='5s' dur='1s'>Row me over</p><p begin='1s'>Row me home</p></div>",
        ),
        format_ttml(
            "",
            "<div><p><span begin='5s'>Row me home</span></p><p><span begin='1s'>Row me over</span></p></div>",
        ),
    ]);
}

#[test]
fn ttml_styles_are_chained_and_roles_are_lists() {
    let styles = "<style id='a' style='b'/><style id='b' style='a off'/><style id='off' display='none'/><style id='on' display='auto'/>\
        <style id='base' ruby='container'/><region id='notes' style='off'/>";
    let bodies = [
        "<p region='notes'>draft</p><p visibility='hidden'>draft</p><p>Row me over</p><p>Row me home</p>",
        "<p style='off'><set color='red'/>draft</p><p style='off'><set display='auto'/>Row me over</p>\
         <div visibility='hidden'><p visibility='visible'>Row me home</p></div>",
        "<p style='a'>draft</p><p style='off on'>Row me over</p><p style='off' display='auto'>Row me home</p>",
        "<p role='caption sound'>waves</p><p role='music lyrics'>Row me over</p><p>Row me <span style='base'> <span>ho</span> </span>me</p>",
    ];
    assert_cleans_to_two_lines(bodies.map(|body| format_ttml(styles, body)));
}

#[test]
fn xml_past_a_limit_is_unreadable() {
    let attributes: String = (0..65).map(|index| format!(" a{index}=''")).collect();
    let bodies = ["<p/>".repeat(500_001), format!("<p{attributes}/>"), "<p xmlns:a='a'/>".repeat(5000)];
    assert_eq!(get_reasons(&bodies.map(|body| format_ttml("", &body))), vec![Some("unreadable".to_owned()); 3]);
}

#[test]
fn random_songs_survive_each_format() {
    let vocabulary = ["row", "harbour", "café", "o'er", "lantern", "győr", "gull", "rock&roll"];
    let mut rng = fastrand::Rng::with_seed(6);
    let mut cases = Vec::new();
    for _ in 0..10 {
        let line_count = rng.usize(2..12);
        let generate_line = |_| Vec::from_iter((0..rng.usize(3..8)).map(|_| vocabulary[rng.usize(..vocabulary.len())]));
        let lines: Vec<String> = (0..line_count).map(generate_line).map(|words| words.join(" ")).collect();
        // The lines are stored in random order, with their index as their time or verse number.
        let mut indices = Vec::from_iter(0..line_count);
        rng.shuffle(&mut indices);
        let format_lines = |template: &str, ampersand: &str| -> String {
            let format_line = |&index: &usize| {
                template.replace('N', &(index + 1).to_string()).replace("TEXT", &lines[index].replace('&', ampersand))
            };
            indices.iter().map(format_line).collect()
        };
        let order: String = (1..=line_count).map(|number| format!("v{number} ")).collect();
        let texts = [
            format!(
                "<song><verseOrder>{order}</verseOrder><lyrics>{}</lyrics></song>",
                format_lines("<verse name='vN'><lines>TEXT</lines></verse>", "&amp;")
            ),
            format!(
                "<song><presentation>{order}</presentation><lyrics>{}</lyrics></song>",
                format_lines("[VN]\r\n.G\r\n TEXT\r\n", "&#38;")
            ),
            format_ttml("", &format_lines("<p begin='Ns'>TEXT</p>", "&amp;")),
            format!("version: '1.0'\nmetadata: {{}}\nlines:\n{}", format_lines("- start_ms: N\n  text: TEXT\n", "&")),
            format!("#TITLE:Tide\nP1\n{}E", format_lines(": N 1 0 TEXT\n- N\n", "&")),
        ];
        cases.extend(texts.map(|text| (text, lines.join("\n"))));
    }
    assert_cleans_to(cases);
}
