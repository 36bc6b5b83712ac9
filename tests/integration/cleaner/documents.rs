//! Word-processor documents: RTF, docx and odt.

use std::io::{Cursor, Write};

use super::formats::{SUBSTATION_FIXTURE, assert_cleans_to_two_lines};
use super::{assert_cleans_to, get_cleaned_lines, to_lowercase_lines};
use crate::common::{CommandOutput, Sandbox, get_shared_path};

#[test]
fn rtf_escapes_and_code_pages_are_decoded() {
    assert_cleans_to_two_lines([
        r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}{\*\generator Pad;}{\info{\author Ada}}\nowidctlpar Row {\b me} o\-ver\line {\v hidden }Row\~me {\field{\*\fldinst LINK}{\fldrslt home}}\par}",
    ]);
    assert_cleans_to([
        (r"{\rtf1\ansi\ansicpg1252 Don\rquote t go to the caf\'e9\par}", "Don't go to the café"),
        (r"{\rtf1\ansi\ansicpg1251 \'ec\'ee\'f0\'e5\par}", "море"),
        (r"{\rtf1\ansi{\fonttbl{\f0\fcharset0 A;}{\f1\fcharset128 B;}}\f1\'8d\'60\'83\'43\f0  caf\'e9}", "港イ café"),
        (r"{\rtf1\ansi \u1084?\u1086\'3f\uc0\u1088 \u1077  {\uc2\u-21504 ??}}", "море 가"),
    ]);
}

fn build_zip_archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn documents_are_read_from_files_stdin_and_directories() {
    let word_xml = "<w:document xmlns:w=\"http://schemas.openxmlformats.org/wordprocessingml/2006/main\"><w:body>\
        <w:p><w:pPr><w:pStyle w:val=\"Title\"/></w:pPr><w:r><w:t>Tide</w:t></w:r></w:p><w:p><w:r><w:t>Row me o</w:t></w:r>\
        <w:del><w:r><w:delText>ff</w:delText></w:r></w:del><w:r><w:t>ver</w:t><w:br/><w:t>Row</w:t><w:tab/><w:t>me home</w:t></w:r>\
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>draft</w:t></w:r></w:p></w:body></w:document>";
    let odt_xml = "<o:document-content xmlns:o=\"urn:oasis:names:tc:opendocument:xmlns:office:1.0\" xmlns:t=\"t\"><o:body><o:text>\
        <t:h>Tide</t:h><t:p>Row<t:s/>me <t:span>over</t:span><o:annotation><t:p>louder</t:p></o:annotation><t:line-break/>\
        Row me home</t:p></o:text></o:body></o:document-content>";
    let mut rng = fastrand::Rng::with_seed(1);
    let picture: Vec<u8> = (0..2_200_000).map(|_| rng.u8(..)).collect();
    let docx =
        [("[Content_Types].xml", &b"<a/>"[..]), ("word/document.xml", word_xml.as_bytes()), ("word/a.png", &picture)];
    let open_song = "<song><lyrics>[V]\n Row me over\n Row me home</lyrics></song>";
    let files = [
        ("songs/a.docx", build_zip_archive(&docx[..2])),
        ("songs/picture.docx", build_zip_archive(&docx)),
        (
            "songs/a.odt",
            build_zip_archive(&[
                ("mimetype", b"application/vnd.oasis.opendocument.text"),
                ("content.xml", odt_xml.as_bytes()),
            ]),
        ),
        ("songs/a.rtf", br"{\rtf1 Row me over\par Row me home}".to_vec()),
        ("songs/a.ass", SUBSTATION_FIXTURE.into()),
        ("songs/ass.txt", SUBSTATION_FIXTURE.into()),
        ("songs/a.xml", open_song.into()),
        ("songs/Tide", open_song.into()),
    ];
    let sandbox = Sandbox::new();
    let expected = to_lowercase_lines("Row me over\nRow me home");
    for (name, bytes) in &files {
        sandbox.write_file(name, bytes);
        assert_eq!(get_cleaned_lines(&sandbox, name), expected, "{name}");
        let piped = CommandOutput::from_command(sandbox.build_command(&["words"]).write_stdin(bytes.clone()));
        assert!(name.contains("picture") || to_lowercase_lines(&piped.stdout) == expected, "{name}: {piped:?}");
    }
    sandbox.write_file("songs/library.xml", "<plist><key>Tracks</key></plist>");
    assert_eq!(get_cleaned_lines(&sandbox, "songs"), vec![expected; files.len()].concat());

    sandbox.write_file("large.docx", build_zip_archive(&[docx[0], ("word/document.xml", &vec![b' '; 9 << 20])]));
    sandbox.run_cli(&["words", "large.docx"]).assert_exit(1, &["large.docx", "8 MiB"]);
}

#[test]
#[ignore = "needs ../shared"]
fn docx_fixture_matches_plain_text_fixture() {
    let sandbox = Sandbox::new();
    let [document, text] = ["docx", "txt"]
        .map(|extension| get_cleaned_lines(&sandbox, &get_shared_path(&format!("cases/other/song.{extension}"))));
    assert!(!text.is_empty() && document == text, "{document:?}");
}

#[test]
fn rtf_font_overrides_document_code_page() {
    assert_cleans_to([
        (r"{\rtf1\ansicpg1251\deff0{\fonttbl{\f0\fcharset0 A;}}caf\'e9}", "café"),
        (r"{\rtf1\ansicpg1252{\fonttbl{\f0\fcharset0\cpg1251 A;}}\f0 \'ec\'ee\'f0\'e5}", "море"),
    ]);
}

#[test]
fn rtf_text_box_is_read_once() {
    let shape = r"{\shp{\*\shpinst{\sp{\sn fLine}{\sv 1}}{\shptxt Row me home\par}}{\shprslt Row me home}}";
    assert_cleans_to([(format!(r"{{\rtf1{{\header {shape}}}Row me over{shape}}}"), "Row me over\nRow me home")]);
}

const WORD_NAMESPACE: &str = r#"xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;

#[test]
fn text_boxes_follow_their_paragraph_once() {
    let text_box = "<txbxContent><p><t>Row me home</t></p></txbxContent>";
    let alternatives = format!(
        "<AlternateContent><Choice>{text_box}</Choice><Choice>{text_box}</Choice><Fallback>{text_box}</Fallback></AlternateContent>"
    );
    let bodies = [
        format!("<p><t>Row me </t>{alternatives}<t>over</t></p>"),
        format!(r#"<p><t>Row me over</t></p><p><pPr><pStyle val="Title"/></pPr><t>Tide</t>{text_box}</p>"#),
    ];
    assert_cleans_to_two_lines(bodies.map(|body| format!("<document {WORD_NAMESPACE}><body>{body}</body></document>")));
    assert_cleans_to_two_lines([r#"<document xmlns="opendocument"><style name="P1" parent-style-name="Title"/><body>
        <p style-name="P1">the tide</p><p><frame><text-box><p>Row me home</p></text-box></frame>Row me over</p></body></document>"#]);
}

#[test]
fn docx_parts_are_found_through_relationships() {
    let format_relationships = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Type="http://example.com/relationships/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let format_paragraph = |(style, text)| format!(r#"<p><pPr><pStyle val="{style}"/></pPr><r><t>{text}</t></r></p>"#);
    let paragraphs =
        [("Titre1", "songs for spring"), ("Own", "the tide"), ("Cycle", "Row me over"), ("Normal", "Row me home")];
    let document =
        format!("<document {WORD_NAMESPACE}><body>{}</body></document>", paragraphs.map(format_paragraph).concat());
    let styles = r#"<styles><style styleId="Titre1"><name val="heading 1"/></style><style styleId="Own"><basedOn val="Titre1"/></style>
        <style styleId="Cycle"><basedOn val="Cycle"/></style></styles>"#;
    let sandbox = Sandbox::new();
    let docx = build_zip_archive(&[
        ("_rels/.rels", format_relationships("officeDocument", "/word/document2.xml").as_bytes()),
        ("word/document2.xml", document.as_bytes()),
        ("word/_rels/document2.xml.rels", format_relationships("styles", "styles2.xml").as_bytes()),
        ("word/styles2.xml", styles.as_bytes()),
    ]);
    sandbox.write_file("song.docx", docx);
    assert_eq!(get_cleaned_lines(&sandbox, "song.docx"), ["row me over", "row me home"]);
}
