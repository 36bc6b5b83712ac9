//! Tests of scraping and export artefacts: translations, missing line breaks, footers and song descriptions.

use super::{CHORUS, VERSE, assert_cleans_to, assert_cleans_to_song, expand_template};

const GERMAN: [&str; 4] = [
    "Die Fähre legt um sieben mit dem Nebel ab",
    "Ich zähle die Möwen und füttere den Hund im Hafen",
    "Rudere mich hinüber, rudere mich nach Hause",
    "Lass einen Seemann nicht ganz allein zurück",
];
const CHINESE: [&str; 4] = ["渡轮七点随雾离开", "我数着海鸥喂港口的狗", "划船送我过去送我回家", "别把水手独自留下"];

/// Expands `template` for each line: `{S}` is its time in seconds, `{L}` its lyrics and `{T}` its translation.
fn format_lines(template: &str, translation: [&str; 4]) -> String {
    let fill_template = |(second, (line, translated_line)): (usize, (&str, &str))| {
        template.replace("{S}", &second.to_string()).replace("{L}", line).replace("{T}", translated_line)
    };
    expand_template("{V}{C}").lines().zip(translation).enumerate().map(fill_template).collect()
}

#[test]
fn per_line_translations_are_removed() {
    let templates = [
        "[00:0{S}.00]{L}\n[00:0{S}.00]{T}\n",
        "[00:0{S}.00]{L}\n{T}\n",
        "[00:0{S}.00]{L} / {T}\n",
        "[00:0{S}.00]{L}【{T}】\n",
        "[00:0{S}.00]{L} ({T})\n",
        "[00:0{S}.00]{L}\u{a0}/\u{a0}{T}\n",
        "{L} | {T}\n",
        "{S}\n00:00:0{S},000 --> 00:00:0{S},900\n{L}\n{T}\n\n",
        "[Script Info]\nDialogue: 0,0:00:0{S}.00,0:00:09.00,A,,0,0,0,,{L}\\N{\\fs9}{T}\n",
    ];
    for translation in [GERMAN, CHINESE] {
        assert_cleans_to_song(templates.map(|template| format_lines(template, translation)));
        assert_cleans_to_song([
            format_lines("[00:0{S}.00]{L}\n", translation) + &format_lines("[00:0{S}.00]{T}\n", translation)
        ]);
    }
    assert_cleans_to_song([format_lines("[00:0{S}.00]{L} {T}\n", CHINESE)]);
}

#[test]
fn second_voice_in_same_language_is_preserved() {
    let second_voice = [
        "And I am standing on the pier",
        "The morning is so cold and clear",
        "We will be home before the night",
        "With all the windows full of light",
    ];
    assert_cleans_to([
        (format_lines("[00:0{S}.00]{L}\n[00:0{S}.00]{T}\n", second_voice), format_lines("{L}\n{T}\n", second_voice)),
        (format_lines("[00:0{S}.00]{L} / {T}\n", second_voice), format_lines("{L} / {T}\n", second_voice)),
        (format_lines("[00:00.00]{L}\n", second_voice), expand_template("{V}{C}")),
    ]);
}

#[test]
fn missing_line_breaks_are_restored() {
    let make_joined_case = |text: &str| (text.replace('\n', ""), text.to_owned());
    assert_cleans_to([
        make_joined_case(&expand_template("{V}{C}")),
        make_joined_case(
            "We met McDonald in July\nPast the café\nÉmile was rollin'\nAnd where are you?\nGone home\n'Cause I said so",
        ),
        make_joined_case("Паром уходит в семь\nА я с тобой\nМоре шумит"),
        (format!("{}\n{CHORUS}", VERSE.replace('\n', "")), expand_template("{V}{C}")),
        (format!("{VERSE}[Chorus]{}", CHORUS.replace('\n', "")), expand_template("{V}{C}")),
    ]);
    let names = "My iPhone rang at McDonald's\nLeBron is on YouTube and PlayStation\nU.S.A. tonight";
    assert_cleans_to([(names, names)]);
}

#[test]
fn single_symbol_does_not_remove_line() {
    let symbols = ['©', '℗', '®', '™', '§', '|', '#', '@', '\\', '/', '~', '=', '»', '<', '>', '[', '}', '*', '�'];
    for template in ["{O} the gulls are on the pier", "The gulls {O} are on the pier", "The gulls are at the cafÃ{O}"]
    {
        let texts = symbols.map(|symbol| format!("{{V}}{}\n{{C}}", template.replace("{O}", &symbol.to_string())));
        assert_cleans_to(texts.map(|text| (text.clone(), text)));
    }
}

#[test]
fn site_headers_and_footers_are_removed() {
    assert_cleans_to_song([
        "{V}{C}\nCCLI Song # 12\nAda Quill | Bo Tern\n© 2020 Tern Songs\nCCLI License # 34",
        "{V}{C}\nAda Quill, Bo Tern\nCCLI-Liednummer 12\n© Tern Songs\nFor use solely with the SongSelect® Terms of Use.",
        "CCLI: 12\n{V}{C}",
        "Tekst piosenki:\n{V}{C}Poznaj historię zmian tego tekstu\nDodaj do ulubionych",
        "Paroles de la chanson Harbour Dog par Ada Quill\n{V}{C}Tous droits réservés",
        "* Send corrections to the typist\n{V}{C}Read more: Ada Quill - Harbour Dog Lyrics | Some Site",
    ]);
}

#[test]
fn genius_description_of_any_length_is_removed() {
    let paragraph =
        "The song [sic] was written on a night crossing, and the singer has often said that it is her own favourite.";
    let long_description = format!("{paragraph}\n\n").repeat(20);
    assert_cleans_to_song([
        format!("9 ContributorsHarbour Dog Lyrics{long_description}It was… Read More [Verse]\n{{V}}{{C}}"),
        format!("9 ContributorsHarbour Dog Lyrics{paragraph}\n\nIt opens the album.[Verse 1]\n{{V}}{{C}}"),
        format!("9 ContributorsHarbour Dog Lyrics{long_description}{{V}}{{C}}"),
        format!("Harbour Dog Lyrics{paragraph}\nShe said… Read More\n{{V}}{{C}}3Embed"),
    ]);
    assert_cleans_to([(
        "9 ContributorsHarbour Dog LyricsI sing this song for you.\n{V}",
        "I sing this song for you.\n{V}",
    )]);
}

#[test]
fn header_remarks_are_removed() {
    let headers = ["(Verse 1 Ada Quill)", "(Chorus - female singer)", "Chorus w/ ad libs", "Verse 1 (Ada):"];
    assert_cleans_to_song(headers.map(|header| format!("{{V}}\n{header}\n{{C}}")));
    assert_cleans_to([("[Chorus]\n{C}\n(Chorus: repeat 2x)\n\n{V}", "{C}{C}{C}{V}")]);
}
