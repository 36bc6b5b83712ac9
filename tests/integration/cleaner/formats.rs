//! Format-specific parsing rules and edge cases.

use std::fs;

use super::{assert_cleans_to, get_cleaned_lines, get_reasons, list_shared_files, to_lowercase_lines};
use crate::common::{Sandbox, get_shared_path};

pub const SUBSTATION_FIXTURE: &str = "[Script Info]\n\n[Events]\nFormat: Layer, Start, End, Text\n\
    Dialogue: 0,0:00:01.00,0:00:02.00,Row me over\nDialogue: 0,0:00:02.00,0:00:03.00,Row me home\n";

/// Asserts that each of `texts` is cleaned to the same two fixed lines.
#[track_caller]
pub fn assert_cleans_to_two_lines<A: AsRef<str>>(texts: impl IntoIterator<Item = A>) {
    assert_cleans_to(texts.into_iter().map(|text| (text, "Row me over\nRow me home")));
}

#[test]
fn substation_dialogue_is_sorted_by_time() {
    let format_events = |events: &str| {
        format!("[Script Info]\nTitle: Tide\n\n[V4+ Styles]\nFormat: Name, Fontname\n\n[Events]\n{events}")
    };
    assert_cleans_to_two_lines([
        format_events(
            "Format: Marked, Start, End, Style, Text\nDialogue: Marked=0,0:00:05.00,0:00:06.00,A,Row\\hme home\n\
             Comment: Marked=0,0:00:00.00,0:00:01.00,A,check this\nDialogue: Marked=0,0:00:01.00,0:00:02.00,A,{\\k9}Row me o{a note}ver",
        ),
        format_events(
            "Dialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0\\pos(1,2)}Row me over\\NRow me home\n\
             Dialogue: 1,0:00:01.00,0:00:02.00,A,,0,0,0,,{\\blur2}Row me over\\NRow me home",
        ),
        format_events(
            "Comment: 0,0:00:01.00,0:00:02.00,A,,0,0,0,karaoke,Row me over\\NRow me home\n\
             Dialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,fx,Row\nDialogue: 0,0:00:01.20,0:00:02.00,A,,0,0,0,fx,me",
        ),
    ]);
}

#[test]
fn html_extracts_only_visible_text() {
    let format_page = |body: &str| format!("<!doctype html><title>Tide</title>{body}");
    assert_cleans_to_two_lines([
        format_page(
            "<div>Row me over<br><span style='display: none'>buy <span>more</span> tickets</span>Row me home</div>",
        ),
        format_page("<div><p hidden>buy tickets<p>Row me over<p>Row me home</div>"),
        format_page("<div><ruby>Row<rp>(<rt>roh<rp>)</ruby> me over<br>Row me home</div>"),
        format_page("<div class=menu-open><main><div>Row me over<br>Row me home</div></main></div>"),
        format_page("<h2>Tide</h3><dl><dt>Row me over<dd>Row me home</dl>"),
        format_page("<pre><b>Row me over\nRow me home</b></pre><br>"),
    ]);
}

#[test]
fn timed_formats_drop_non_lyric_content() {
    let format_ttml = |head: &str, body: &str| {
        format!("<!-- by ear --><tt xmlns=\"t\" xmlns:s=\"s\"><head>{head}</head><body><div>{body}</div></body></tt>")
    };
    assert_cleans_to_two_lines([
        format_ttml("<style xml:id=\"r\" s:ruby=\"text\"/>", "<p>Row<span style=\"r\">roh</span> me over</p><p>Row me home</p>"),
        format_ttml("", "<s:desc>slowly</s:desc><p s:display=\"none\">draft</p><p xml:space=\"preserve\">Row me over\nRow me home</p>"),
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<ruby>Row<rt.small>roh</ruby> me over\n\n00:02.000 --> 00:03.000\nRow me home".into(),
        "1\n00:00:01,000 --> 00:00:02,000\n{y:i}Row me over\\N{b}Row\\hme home{/b}".into(),
        "[encoding:utf-8]\n[#:by ear]\n# twice checked\n[00:01.00]Row me over\n[00:02.00]Row me home".into(),
    ]);
    assert_cleans_to([("WEBVTT\n\n00:01.000 --> 00:02.000\nNOTE to self", "NOTE to self")]);
}

#[test]
fn chordpro_accepts_all_chord_notations_and_custom_sections() {
    assert_cleans_to_two_lines([
        "{t:Tide}\n[b7]Row me o[Sibmaj7]ver\n[ii/V]Row \\\n   me ho[Fism]me",
        "{start_of_intro}\nRow me \\u006fver\n{end_of_intro}\n{sot-bass}\nslap it\n{eot}\nRow me home",
        "[Do]Row me o[Sol7]ver\nRow me [Lam]home",
    ]);
}

#[test]
fn malformed_or_deeply_nested_formats_are_unreadable() {
    let actual = get_reasons(&[format!("{{\\rtf1 {}Row", "{".repeat(300)), "<song><lyrics>Row me over</song>".into()]);
    assert!(actual.iter().all(|reason| reason.as_deref() == Some("unreadable")), "{actual:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn equivalent_fixtures_yield_reference_lyrics() {
    let sandbox = Sandbox::new();
    let expected = to_lowercase_lines(&fs::read_to_string(get_shared_path("inputs/clean.txt")).unwrap());
    let files = list_shared_files("cases/same");
    assert_eq!(files.len(), 12);
    for file in files {
        // Mojibake is not repaired, but no line is dropped.
        let repair_mojibake = |line: &String| line.replace("â€™", "'").replace("ã©", "é");
        assert_eq!(
            get_cleaned_lines(&sandbox, &file).iter().map(repair_mojibake).collect::<Vec<_>>(),
            expected,
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn markup_fixtures_yield_expected_lyrics() {
    let two_lines = "tin moon over the harbour / row me home";
    let cases = [
        ("rt.html", "港 tin moon / row me home / last gull calling"),
        ("wrapnav.html", two_lines),
        ("nohead.html", two_lines),
        ("hidden.html", two_lines),
        ("desc.ttml", two_lines),
        ("preserve.ttml", two_lines),
        ("hash.lrc", two_lines),
        ("wiki.html", "tin moon over harbour / row me home"),
        ("ruby.vtt", "港の月 / tin moon over the harbour"),
        ("ruby.ttml", "港 tin moon"),
        ("ms.srt", "tin moon over / row me home / last gull calling out"),
        (
            "chords.cho",
            "tin moon over the harbour / row me home tonight sailor / last gull calling out loud again darling",
        ),
        ("env.cho", "tin moon over the harbour / row me home now / row me home now"),
        ("sel.cho", "tin moon over the harbour / row me home tonight"),
        ("w1252end.txt", "row me home to the café"),
    ];
    assert_eq!(list_shared_files("cases/markup").len(), cases.len());
    let sandbox = Sandbox::new();
    for (file, expected) in cases {
        assert_eq!(
            get_cleaned_lines(&sandbox, &get_shared_path(&format!("cases/markup/{file}"))).join(" / "),
            expected,
            "{file}"
        );
    }
}

#[test]
fn unbracketed_timestamps_are_removed() {
    assert_cleans_to_two_lines([
        "0:01\nRow me over\n0:04\nRow me home",
        "00:01 Row me over\n00:04 - Row me home",
        "(0:01) Row me over\n(0:04) Row me home",
        "0:00:01.000,0:00:03.000\nRow me over\n\n0:00:04.000,0:00:07.000\nRow me home\n",
        "{25}{70}Row me over\n{100}{170}Row me home",
        ": 0 2 5 Row me\n: 3 2 5  over\n- 9\n: 20 2 5 Row me\n: 23 2 5  home\nE",
        &format!("; a remark\n{SUBSTATION_FIXTURE}"),
    ]);
    assert_cleans_to([("3:16 on the ferry clock\nRow me home", "3:16 on the ferry clock\nRow me home")]);
}

#[test]
fn lrc_translations_are_removed_in_all_layouts() {
    let expected = [
        "The ferry leaves at seven with the fog",
        "I count the gulls and feed the harbour dog",
        "There is a bridge of rope and river stone",
        "And all the boats are waiting to go home",
        "Your lantern hangs above the kitchen door",
        "I will not walk this shingle any more",
    ];
    let translation = "渡轮七点在雾中离开";
    let layouts: [&dyn Fn(usize) -> String; 7] = [
        &|_| format!("\\n{translation}"),
        &|index| format!("\n[00:0{}.00]{translation}", index + 2),
        &|index| format!("\n[00:0{}.01]{translation}", index + 1),
        &|index| if index % 3 == 0 { format!("\n[00:0{}.00]{translation}", index + 1) } else { String::new() },
        &|_| format!("/{translation}"),
        &|_| translation.to_owned(),
        &|_| " Паром уходит в семь часов вместе с туманом".to_owned(),
    ];
    let build_lrc = |layout: &dyn Fn(usize) -> String| -> String {
        expected
            .iter()
            .enumerate()
            .map(|(index, line)| format!("[00:0{}.00]{line}{}\n", index + 1, layout(index)))
            .collect()
    };
    assert_cleans_to(layouts.map(|layout| (build_lrc(layout), expected.join("\n"))));
}

#[test]
fn markdown_title_and_code_fence_are_removed() {
    assert_cleans_to_two_lines([
        "```yaml\nversion: '1.0'\nmetadata:\nplain: |\n  Row me over\n  Row me home\n```",
        "# Tide\n\nRow me over\nRow me home",
        "---\ntags: [draft]\n---\n# Tide\n\nRow me over\nRow me home",
    ]);
}

#[test]
#[ignore = "needs ../shared"]
fn specification_fixtures_yield_expected_lyrics() {
    let [one, two, three, four] =
        ["tin moon over the harbour", "row me home tonight", "last gull calling out", "leave the lantern burning"];
    let (two_lines, four_lines) = ([one, two], [one, two, three, four]);
    let clean_song = to_lowercase_lines(&fs::read_to_string(get_shared_path("inputs/clean.txt")).unwrap());
    let clean_song: Vec<&str> = clean_song.iter().map(String::as_str).collect();
    let cases: &[(&str, &[&str])] = &[
        ("timed/song.lyricsfile.yaml", &clean_song),
        ("text/genius-blurb.txt", &clean_song),
        ("documents/document2.docx", &four_lines),
        ("documents/localised-heading.docx", &four_lines),
        ("documents/text-box-in-heading.docx", &four_lines),
        ("documents/text-box-two-choices.docx", &four_lines),
        ("documents/text-box-after-text.docx", &two_lines),
        ("documents/charset-ansi.rtf", &["row me home to the café", "renée is waiting there"]),
        ("documents/font-code-page.rtf", &["луна над старой гаванью"]),
        ("markup/openlyrics-lang-on-one-verse.xml", &four_lines),
        ("markup/openlyrics-chorus-in-other-language.xml", &[one, "llévame a casa esta noche", three]),
        ("markup/openlyrics-parts.xml", &[one, two, three, four, two, three]),
        ("markup/opensong-unlabelled-verses.xml", &[one, two, three, two]),
        ("markup/ttml-time-order.ttml", &four_lines),
        ("markup/ttml-chained-style.ttml", &two_lines),
        ("markup/ttml-role-list.ttml", &two_lines),
        ("markup/ttml-ruby-container-style.ttml", &["港の月"]),
        ("markup/ultrastar-relative-duet.txt", &four_lines),
        ("markup/ultrastar-unknown-note-type.txt", &[one]),
        ("markup/ultrastar-encoding.txt", &["row me home to győr"]),
    ];
    let sandbox = Sandbox::new();
    for (file, expected) in cases {
        assert_eq!(
            get_cleaned_lines(&sandbox, &get_shared_path(&format!("faults/formats/{file}"))),
            *expected,
            "{file}"
        );
    }
}

#[test]
fn full_width_timestamps_are_parsed() {
    assert_cleans_to_two_lines([
        "［００：０５．００］Row me home\n［００：０１．００］Row ＜００：０２．００＞me over",
        "[ti:Tide]\n[00:05.00]Row me home\n[00：01.00]Row me over",
        "1\n００：００：０１，０００　－－＞　００：００：０２，０００\nRow me over\n\n2\n00：00：03，000 --> 00：00：04，000\nRow me home",
        "０：０１\u{3000}Row me over\n０：０５\u{3000}Row me home",
        "[Events]\nFormat: Start, End, Text\nDialogue: ０:００:０５.００,０:００:０６.００,Row me home\n\
         Dialogue: ０:００:０１.００,０:００:０２.００,Row me over",
    ]);
    assert_cleans_to([("午前２：３０の港\n月を待つ", "午前２：３０の港\n月を待つ")]);
}
