//! Tests of the cleaner through the `words` and `classify` commands. All lyrics here are model-written.
#![cfg(feature = "cli")]

mod documents;
mod formats;
mod languages;
mod not_lyrics;
mod scraped;
mod song_markup;
mod structured;
mod track_lists;

use std::fs;

use crate::common::{Sandbox, get_shared_path};

const VERSE: &str = "The ferry leaves at seven with the fog\nI count the gulls and feed the harbour dog\n";
const CHORUS: &str = "Row me over, row me home\nDon't leave a sailor on his own\n";

/// Replaces `{V}` with `VERSE` and `{C}` with `CHORUS`.
fn expand_template(template: &str) -> String {
    template.replace("{V}", VERSE).replace("{C}", CHORUS)
}

fn to_lowercase_lines(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.is_empty()).map(str::to_lowercase).collect()
}

fn get_cleaned_lines(sandbox: &Sandbox, path: &str) -> Vec<String> {
    to_lowercase_lines(&sandbox.run_cli(&["words", path]).stdout)
}

/// Asserts that the first text of each case is cleaned to the second.
#[track_caller]
fn assert_cleans_to<A: AsRef<str>, B: AsRef<str>>(cases: impl IntoIterator<Item = (A, B)>) {
    let sandbox = Sandbox::new();
    let mut failures = String::new();
    for (raw_text, expected) in cases {
        let raw_text = expand_template(raw_text.as_ref());
        sandbox.write_file("song.txt", &raw_text);
        let actual = get_cleaned_lines(&sandbox, "song.txt");
        if actual != to_lowercase_lines(&expand_template(expected.as_ref())) {
            failures += &format!("{raw_text:?}\n  actual: {actual:?}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// Asserts that each of `texts` is cleaned to `VERSE` followed by `CHORUS`.
#[track_caller]
fn assert_cleans_to_song<A: AsRef<str>>(texts: impl IntoIterator<Item = A>) {
    assert_cleans_to(texts.into_iter().map(|text| (text, "{V}{C}")));
}

/// Returns the `reason` that `words` reports for each of `texts`.
fn get_reasons(texts: &[impl AsRef<[u8]>]) -> Vec<Option<String>> {
    let sandbox = Sandbox::new();
    let names: Vec<String> = (0..texts.len()).map(|index| format!("{index}.txt")).collect();
    let mut args = vec!["words", "--format", "json"];
    for (name, text) in names.iter().zip(texts) {
        sandbox.write_file(name, text);
        args.push(name);
    }
    let records = sandbox.run_cli(&args).parse_json_lines();
    assert_eq!(records.len(), texts.len());
    records.iter().map(|record| record["reason"].as_str().map(str::to_owned)).collect()
}

#[test]
fn section_headers_are_removed() {
    let headers = "[Chorus]|[Chorus: Ada Quill & Bo Tern]|[Ada Quill - Hook]|[Ada Quill]|[Ada Quill:]|Ada Quill:|(Chorus)|\
        (Verse Two: Ada Quill)|Chorus:|CHORUS|Pre-Chorus|Verse 2|Verse II: Ada Quill|2nd Verse|-chorus-|**Chorus**|{Chorus}|\
        <Chorus>|Bridge|Guitar solo|(Instrumental break)|Refrão:|(Estribillo)|Refrain :|Strophe 2|[Couplet 1 : Ada]|\
        Ritornello|Припев:|[Куплет 1]|【副歌】|[Produced by Bo Tern]|[?]|Chorus 2 (both)|---|[Letra de \"Barca\"]|## Chorus";
    assert_cleans_to_song(headers.split('|').map(|header| format!("{{V}}\n{header}\n{{C}}")));
    assert_cleans_to_song(["Verse 1: {V}\nChorus: {C}", "[Ada:] {V}[Bo] {C}", "(Spoken) {V}Spoken: {C}"]);
}

#[test]
fn inline_headers_are_removed_from_single_line_song() {
    let [verse, chorus] = [VERSE, CHORUS].map(|text| text.replace('\n', " ").repeat(2).trim().to_owned());
    let expected = format!("{verse}\n{chorus}");
    assert_cleans_to([
        (format!("[Verse 1] {verse} [Chorus: Ada] {chorus}3EmbedShare URLCopyEmbedCopy"), expected.clone()),
        (format!("Verse 1: {verse} Chorus: {chorus}"), expected.clone()),
        (
            format!("{verse} [Chorus] {chorus} ******* This Lyrics is NOT for Commercial use ******* (14096)"),
            expected.clone(),
        ),
        (format!("{verse} (Chorus) {chorus}"), expected),
        (expand_template("{V}{C}").replace('\n', "\\n"), expand_template("{V}{C}")),
    ]);
}

#[test]
fn lyrics_resembling_boilerplate_are_preserved() {
    let expected = "Bridge of rope and river stone|Am I|A|A B C|Hmm|(Row me over)|(Two times)|(break)|Break|Drop|Solo, so low|\
        Hook, line and sinker|Chorus of the morning birds|Second verse, same as before|Repeat after me|Repeat, repeat, repeat|\
        Written by the hand of fate|WRITTEN BY THE HAND OF FATE|Music by the water|Words: they never come|She said:|Listen:|\
        You might also like the rain|Thanks to you I'm sailing|I drive a 4x4|Two by two, 2 x 2|Meet me at 10:30|I <3 you & me|\
        Stand by Me|Row - row - row|Hey - Hey!|The end|One more time|Embed it in my heart|See the band live|1, 2, 3, 4|\
        Read more into it|Page not found in my book|I'm reading your lyrics|Instrumental in my fall|Track me down|Part of me";
    for template in ["{L}\n\n{V}{C}", "{V}{L}\n{C}", "{V}\n{L}\n{C}", "{V}{C}\n{L}"] {
        assert_cleans_to(
            expected.split('|').map(|line| template.replace("{L}", line)).map(|text| (text.clone(), text)),
        );
    }
    assert_cleans_to([
        ("Row [row] me [?] home [laughs]", "Row row me home"),
        ("[we never made it to the shore]\n{V}", "we never made it to the shore\n{V}"),
        ("Eat\nSleep\nRow\nRepeat\n", "Eat\nSleep\nRow\nRepeat\n"),
    ]);
}

#[test]
fn non_latin_scripts_are_preserved() {
    let texts = [
        "Паром уходит в семь\nА я с тобой, о море",
        "Το πλοίο φεύγει στις επτά\nκι εγώ μετράω γλάρους",
        "渡轮七点离开（离开）\n我数着海鸥，等你",
        "フェリーは七時に出る\n배는 일곱 시에 떠나",
        "เรือออกตอนเจ็ดโมง\nฉันนับนกนางนวล",
        "تغادر العبارة في السابعة\nمن می\u{200c}روم",
        "नाव सात बजे जाती है\nमैं पंछी गिनता हूँ",
    ];
    assert_cleans_to(texts.map(|text| (text, text)));
}

#[test]
fn unicode_variants_are_normalised() {
    assert_cleans_to([
        ("Don’t row, don´t row, don`t", "Don't row, don't row, don't"),
        ("Cafe\u{301} by the f\u{435}rry", "Café by the ferry"),
        ("Har\u{200b}bour\u{a0}dog\u{2005}and\tgu\u{ad}ll\u{1b}s", "Harbour dog and gulls"),
        ("\u{1b}[1;32mRow me over\u{1b}[0m", "Row me over"),
        ("Row me\rover\r\nthe\u{2028}sound", "Row me\nover\nthe\nsound"),
    ]);
}

#[test]
fn site_boilerplate_is_removed() {
    assert_cleans_to_song([
        "1 ContributorHarbour Dog Lyrics{V}You might also like{C}1.2KEmbed",
        "TranslationsEspañolHarbour Dog Lyrics[Verse]\n{V}See Ada LiveGet tickets as low as $1,040You might also like{C}Embed",
        "Harbour Dog Lyrics\n{V}{C}12EmbedShare URLCopyEmbedCopy",
        "9 Contributors\nTranslations\nDeutsch\nHarbour Dog Lyrics\nA song about\na ferry… Read More\n[Verse]\n{V}{C}",
        "9 ContributorsHarbour Dog LyricsThe last song on the album.[Verse]\n{V}{C}",
        "{V}See Ada Quill Live\nGet tickets as low as $30\nYou might also like\nTide\nBo Tern\nSalt\nBo Tern\nOar\nCy Reef\n[Chorus]\n{C}",
        "\"Harbour Dog\" lyrics\nAda Quill Lyrics\n\n\"Harbour Dog\"\n\n{V}{C}\nSubmit Corrections\nAZLyrics\nA\nAda Quill Lyrics",
        "{V}{C}\nThanks to Bo for correcting these lyrics.\nWriter(s): Ada Quill, bo tern",
        "{V}{C}...\n\n******* This Lyrics is NOT for Commercial use *******\n(1409612345678)",
        "{V}{C}Lyrics powered by www.musixmatch.com\nLyrics licensed by LyricFind",
        "{V}{C}Words and music by Ada Quill\nCopyright 1999 Tern Songs\n© Tern Songs\nlyrics.example.com",
        "{V}{C}Composição: Ada Quill / Bo Tern\nhttps://example.com/a/b",
        "Title: Harbour Dog\nArtist: Ada Quill\nAlbum: Tide\nYear: 1999\n\n{V}{C}",
        "Ada Quill – Harbour Dog\n{V}{C}",
        "Harbour Dog by Ada Quill\n\n{V}{C}",
        "Harbour Dog\nby Ada Quill\n\n{V}{C}",
        "Harbour Dog\nAda Quill\n\n{V}{C}",
        "XXX||{V}{C}",
    ]);
}

#[test]
fn repeat_markers_are_expanded() {
    let single_repeat_markers =
        "[Chorus]|Chorus|(Chorus)|(Repeat Chorus)|Repeat chorus to fade|[Chorus: Ada]|Chorus (repeat)|[Chorus x1]";
    assert_cleans_to(
        single_repeat_markers.split('|').map(|marker| (format!("[Chorus]\n{{C}}\n{marker}\n\n{{V}}"), "{C}{C}{V}")),
    );
    let double_repeat_markers = "[Chorus x2]|[Chorus 2x]|Chorus (×2)|(Chorus) x2|[Chorus] [x2]|Repeat chorus twice|[Chorus: Ada x2]|\
        (Repeat chorus two times)|[Chorus - repeat 2X]|Chorus: x 2";
    assert_cleans_to(
        double_repeat_markers.split('|').map(|marker| (format!("Chorus:\n{{C}}\n{{V}}\n{marker}"), "{C}{V}{C}{C}")),
    );
    let line_repeat_markers =
        ["x3", "3x", "(x3)", "(3X)", "[×3]", "( x 3 )", "{x3}", "(repeat 3 times)", "(3 vezes)", "[*3]", "×3"];
    assert_cleans_to(
        line_repeat_markers.map(|marker| (format!("{{V}}Row on {marker}\n{{C}}"), "{V}Row on\nRow on\nRow on\n{C}")),
    );
    assert_cleans_to([
        ("{V}Row on (repeat)", "{V}Row on\nRow on"),
        ("{V}Rema (bis)", "{V}Rema\nRema"),
        ("{V}\n{C}[x2]", "{V}{C}{C}"),
        ("{V}\n{C}(Repeat)", "{V}{C}{C}"),
        ("{V}\n{C}\n(x2)\n\n{V}", "{V}{C}{C}{V}"),
        ("{V}\n(2x)\n{C}", "{V}{C}{C}"),
        ("{V}\n[Chorus x2]\n{C}", "{V}{C}{C}"),
        ("{V}\n{C}\nRepeat first verse", "{V}{C}{V}"),
        ("Refrão:\n{C}\n{V}\n(Refrão)", "{C}{V}{C}"),
        ("[Pre-Chorus]\n{V}[Chorus]\n{C}[Pre-Chorus]\n[Chorus]", "{V}{C}{V}{C}"),
        ("[Chorus]\n\n{C}\n[Chorus]\n\n{V}", "{C}{V}"),
        ("[Chorus]\n{C}\n[Repeat Chorus]\n{C}", "{C}{C}"),
        ("[Chorus]\n{C}\n[Chorus]\n[Ada]\n{V}", "{C}{V}"),
        ("[Verse]\n{V}\n[Verse]\n\n[Chorus]", "{V}"),
    ]);
}

#[test]
fn repeat_expansion_respects_count_and_byte_limits() {
    assert_cleans_to([("Row on (x99)".to_owned(), "Row on\n".repeat(16))]);
    let sandbox = Sandbox::new();
    sandbox.write_file("song.txt", expand_template("[Chorus]\n{C}") + &"[Chorus x9]\n".repeat(20_000));
    assert_eq!(get_cleaned_lines(&sandbox, "song.txt").len(), 2 * (1 + (64 << 10) / CHORUS.len()));
}

#[test]
fn timed_formats_yield_lyrics() {
    let expected = "Row me over\nRow me home\nRow me over";
    let texts = [
        "[ti:Row me over [live]]\n[offset:+20]\n[00:00.00]作词：Ada\n[00:09.5][00:01.00]Row me over\n[0:05]Row me home",
        "[00:01:00]<00:01.00>Row <00:01.40>me o<00:01.80>ver\r[00:02:00]Row [00:02.50]me home\r[00:03:00]v1: Row me over",
        "[ti:Tide]\n[ar:Ada]\n[00:00.00]Tide - Ada\n[00:01.00]Row me over\n[00:02.00]Row me home\n[00:03.00]Row me over",
        "[00:01.00]Row me over [00:02.00]Row me home [00:03.00]Row me over",
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>♪ Row me\nover ♪</i>\n \n2\n00:00:02,000 --> 00:00:03,000\n- Row me home\n\
         - Row me over\n\n3\n00:00:04,000 --> 00:00:05,000\n(soft music)\n",
        "WEBVTT\n\nNOTE by ear\n\na\n00:01.000 --> 00:02.000\n<v Ada>Row me over\n\nNOTE more\n\nb\n00:02.000 --> 00:03.000\n\
         Row me&nbsp;home\n\n00:03.000 --> 00:04.000\nRow me over",
        "WEBVTT\n\n00:01.000 --> 00:02.000\n \nRow<00:01.500><c> me over</c>\n\n00:02.000 --> 00:02.010\nRow me over\n \n\n\
         00:02.010 --> 00:03.000\nRow me over\nRow me home\n\n00:03.000 --> 00:04.000\nRow me home\nRow me over",
        "<tt xmlns=\"http://www.w3.org/ns/ttml\" xmlns:m=\"m\"><head><m:title>Tide</m:title></head><body><div>\n<p>Row me\n \
         <span>o</span><span>ver</span><span m:role=\"x-translation\">Rema</span></p><p>Row me home<br/>Row me over</p></div></body></tt>",
    ];
    assert_cleans_to(texts.map(|text| (text, expected)));
    let format_cue = |second| format!("{second}\n00:00:0{second},000 --> 00:00:0{second},900\nRow me over\n\n");
    assert_cleans_to([((1..4).map(format_cue).collect::<String>(), "Row me over\n".repeat(3))]);
}

#[test]
fn html_yields_lyrics_block() {
    let [verse, chorus] = [VERSE, CHORUS].map(|text| text.replace('\n', "<br>\n").replace('\'', "&#39;"));
    let format_page = |body: String| {
        format!(
            "<!DOCTYPE html><html><head><title>Harbour Dog</title><script>a = '<p>1</p>'</script></head><body><nav>Home</nav>\
             <div class=top><a>Artists</a><br><a>Songs</a></div><h1>Harbour Dog</h1>{body}<div class=about>Out in May</div>\
             <div class=comments>a<br>b<br>c<br>d<br>e<br>f<br>g</div></body></html>"
        )
    };
    assert_cleans_to_song([
        format!("<P>{verse}</P><p><i>[Chorus]</i><BR/>{chorus}</p><!-- end -->"),
        format!("{verse}{chorus}").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        expand_template("{V}{C}").replace('\'', "&rsquo;"),
        format_page(format!("<div>{verse}<br>{chorus}</div>")),
        format_page(format!(
            "<div data-lyrics-container=true>{verse}</div><div>Advert</div><div data-lyrics-container>{chorus}</div>"
        )),
        format_page(expand_template("<pre>{V}\n{C}</pre>")),
    ]);
}

#[test]
fn chords_are_removed() {
    assert_cleans_to_song([
        "# by ear\n{title: Harbour Dog}\n{c: slowly}\n{sot}\ne|--0--| riff\n{eot}\n{V}{soc}\n[G] [D/F#]\n{C}{eoc}",
        "Capo on 2nd fret\nIntro: G C D\ne|--3--0--|\n\nG      Em7\n{V}Am\n| C . | D7sus4 | x2\n{C}",
        "[ch]G[/ch]   [ch]Am[/ch]\n[tab]{V}[/tab]\n{C}",
    ]);
    assert_cleans_to([
        ("[G]Row me o[Am7]ver [D/F#]now", "Row me over now"),
        ("{start_of_chorus}\n{C}{end_of_chorus}\n{V}{chorus}", "{C}{V}{C}"),
    ]);
}

#[test]
fn texts_without_lyrics_report_reason() {
    let cases = [
        ("empty", " \n\u{200b}\n"),
        ("instrumental", "Instrumental"),
        ("instrumental", "♪ (instrumental) ♪"),
        ("instrumental", "[00:00.00]纯音乐，请欣赏"),
        ("instrumental", "This track is an instrumental."),
        ("placeholder", "Lyrics for this song have yet to be released. Please check back later."),
        ("placeholder", "We don't have the lyrics for Harbour Dog yet."),
        ("placeholder", "[Lyrics not available]"),
        ("placeholder", "Letra não disponível"),
        ("placeholder", "N/A"),
        ("error page", "403 Forbidden\nnginx"),
        ("error page", "<html><title>Just a moment...</title><body>Checking the connection</body></html>"),
        ("error page", "<h1>502 Bad Gateway</h1><hr>nginx"),
        ("no usable words", "[Verse 1]\n\n[Chorus]"),
        ("no usable words", "[00:01.00]\n[00:02.00]Composer: Ada Quill"),
    ];
    for (actual, (reason, text)) in get_reasons(&cases.map(|case| case.1)).iter().zip(cases) {
        assert_eq!(actual.as_deref(), Some(reason), "{text}");
    }
}

#[test]
fn malformed_or_deeply_nested_ttml_is_unreadable() {
    let format_nested = |depth: usize| {
        let (open, close) = ("<span>".repeat(depth), "</span>".repeat(depth));
        format!("<tt xmlns=\"t\"><body><p>{open}{VERSE}{close}</p></body></tt>")
    };
    assert_cleans_to([(format_nested(61), VERSE.replace('\n', " ").trim())]);
    let actual = get_reasons(&[format_nested(62), format_nested(100_000), format_nested(1).replace("</p>", "")]);
    assert!(actual.iter().all(|reason| reason.as_deref() == Some("unreadable")), "{actual:?}");
}

/// Syntax fragments of every format, for generating random input.
const FORMAT_FRAGMENTS: &str = "[|]|(|)|{|}|<|>|*|:|\n|\n\n|\r| |  |x|2|99|×|Chorus|Verse|Repeat|[Chorus]|(x2)|row|Row me|é|\u{301}|е|’|\
    【|】|（|）|语|\u{200b}|\u{2028}|\t|\u{7f}|[00:01.00]|[ti:|<00:01.00>|00:01.000 --> 00:02.000\n|WEBVTT|<br>|<div>|</div>|<html>|\
    &amp;|&#1;|<tt xmlns=\"t\">|{soc}|{chorus}|{t:a}|G|Am7|--|Embed| Lyrics|3 Contributors|You might also like|Read More|\
    Get tickets as low as $|by | - |Written|©|\\n|eng|\"|.com|♪|rowMe|\\|\\N|\\u|\\'e9|{\\p1}|<rt>|<p hidden>| / |CCLI 1|\n: 1 2 3 |\nP1|\
    \n- 1 2|\n1. |\n3:15 |Tracklist\n| song.\n|f**k|\n  - text: |\nplain: |{\"text\":";
/// Prefixes that trigger the formats detected from the start of the text.
const FORMAT_PREFIXES: [&str; 8] = [
    "",
    "",
    "",
    "{\\rtf1 ",
    "#TITLE:a\n: 0 1 2 a\n: 1 1 2 b",
    "[Script Info]\nDialogue: 0,0:00:01.00,,,,,,,,",
    "version: '1.0'\nmetadata:\nplain: ",
    "[{\"text\":",
];

/// Cleans all `texts` in one run, as the rows of a JSON Lines file.
fn clean_texts(texts: &[String]) -> String {
    let sandbox = Sandbox::new();
    let rows: String = texts.iter().map(|text| format!("{}\n", serde_json::json!({ "lyrics": text }))).collect();
    sandbox.write_file("songs.jsonl", rows);
    let run = sandbox.run_cli(&["words", "songs.jsonl"]);
    assert!(run.exit_code <= 1 && !run.stderr.contains("panicked"), "{}", run.stderr);
    run.stdout
}

#[test]
fn random_input_yields_trimmed_lines_without_control_characters() {
    let fragments: Vec<&str> = FORMAT_FRAGMENTS.split('|').collect();
    let mut rng = fastrand::Rng::with_seed(4);
    let mut generate_text = || {
        let prefix = FORMAT_PREFIXES[rng.usize(..FORMAT_PREFIXES.len())].to_owned();
        (0..rng.usize(1..60)).fold(prefix, |text, _| text + fragments[rng.usize(..fragments.len())])
    };
    let cleaned = clean_texts(&(0..20_000).map(|_| generate_text()).collect::<Vec<_>>());
    assert!(cleaned.lines().count() > 20_000);
    for line in cleaned.split('\n') {
        assert!(line == line.trim() && !line.contains(|c: char| c.is_control() || c == '’'), "{line:?}");
    }
}

#[test]
fn random_lyrics_are_preserved_among_boilerplate() {
    let vocabulary =
        ["row", "bridge", "hook", "drop", "by", "am", "a", "repeat", "music", "verse", "x", "café", "(oh)", "-"];
    let boilerplate = ["[Verse 2: Ada]\n", "Producer: Bo Tern\n", "You might also like", "\n", "\r\n", "[?]\n"];
    let mut rng = fastrand::Rng::with_seed(4);
    let (mut texts, mut expected) = (Vec::new(), String::new());
    for _ in 0..500 {
        let mut text = String::new();
        for _ in 0..rng.usize(5..30) {
            let words: Vec<&str> = (0..rng.usize(1..9)).map(|_| vocabulary[rng.usize(..vocabulary.len())]).collect();
            let line = format!("{} tide\n", words.join(" "));
            text.extend([boilerplate[rng.usize(..boilerplate.len())], &line]);
            expected.push_str(&line);
        }
        texts.push(text);
    }
    let (actual, expected) = (to_lowercase_lines(&clean_texts(&texts)), to_lowercase_lines(&expected));
    assert_eq!(actual.iter().zip(&expected).find(|(actual, expected)| actual != expected), None);
    assert_eq!(actual.len(), expected.len());
}

fn list_shared_files(directory: &str) -> Vec<String> {
    let entries = fs::read_dir(get_shared_path(directory)).unwrap();
    entries.map(|entry| entry.unwrap().path().to_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn shared_format_fixtures_yield_reference_lyrics() {
    let sandbox = Sandbox::new();
    let reference = get_shared_path("inputs/clean.txt");
    let expected = to_lowercase_lines(&fs::read_to_string(&reference).unwrap());
    let files = list_shared_files("inputs/same");
    assert_eq!(files.len(), 39);
    for file in files.iter().chain([&reference]) {
        assert_eq!(get_cleaned_lines(&sandbox, file), expected, "{file}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_repeat_fixtures_are_expanded() {
    let sandbox = Sandbox::new();
    let files = list_shared_files("inputs/repeats");
    let songs: Vec<&str> = files.iter().filter_map(|file| file.strip_suffix(".txt")).collect();
    assert_eq!(songs.len(), 4);
    for song in songs {
        let expected = to_lowercase_lines(&fs::read_to_string(format!("{song}.expected")).unwrap());
        assert_eq!(get_cleaned_lines(&sandbox, &format!("{song}.txt")), expected, "{song}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_fixtures_without_lyrics_report_reason() {
    let reasons_by_prefix = [
        ("empty", "empty"),
        ("blank", "empty"),
        ("instrumental", "instrumental"),
        ("placeholder", "placeholder"),
        ("lrc", "no usable words"),
        ("stop", "no usable words"),
        ("html", "error page"),
        ("binary-png", "unreadable"),
        ("binary", "not text"),
    ];
    let records = Sandbox::new()
        .run_cli(&["classify", "--format", "json", &get_shared_path("inputs/none")])
        .assert_exit(1, &["PNG"])
        .parse_json_lines();
    assert_eq!(records.len(), 14);
    for record in records {
        let name = record["id"].as_str().unwrap().rsplit('/').next().unwrap();
        let (_, reason) = reasons_by_prefix.iter().find(|(prefix, _)| name.starts_with(prefix)).unwrap();
        assert!(record["genre"].is_null() && record["reason"] == *reason, "{record}");
    }
}
