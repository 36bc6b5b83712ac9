//! Tests the text report, the HTML report and plan files.

use unicode_width::UnicodeWidthStr;

use super::*;

const THRESHOLD_ARGUMENTS: [&str; 2] = ["--min-confidence", "0.6"];

/// Creates four albums: one that is kept, one with low confidence, and two that receive a genre.
fn create_mixed_library() -> TestLibrary {
    let library = TestLibrary::new();
    library.add_album("Ann", "A", "country", ["Bluegrass"; 4]);
    library.add_album("Bo", "B", "", ["Polka", "Tango", "", ""]);
    library.add_album("=Cy <b>\u{1b}[2J", "Café", "hip-hop", [""; 4]);
    library.add_album("Di", &"Dusty Roads ".repeat(9), "country", ["Folk", "Folk", "Folk", ""]);
    library
}

fn save_and_read_plan(library: &TestLibrary) -> Vec<Vec<String>> {
    library.run_tag(&[&THRESHOLD_ARGUMENTS[..], &["--plan", "plan.csv"]].concat()).assert_success();
    let reader = csv::ReaderBuilder::new().has_headers(false).from_path(library.0.get_path("plan.csv")).unwrap();
    reader.into_records().map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}

fn serialise_rows(rows: &[Vec<String>], delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn apply_plan(library: &TestLibrary) -> CommandOutput {
    library.0.run_cli(&["tag", "--apply", "plan.csv", "--format", "json"])
}

#[test]
fn text_report_lists_changes_first_and_fits_terminal_width() {
    let library = create_mixed_library();
    library.add_file("Wide.mp3", build_mp3(4, &[("TALB", [&[3], "夜の道".repeat(30).as_bytes()].concat())]));
    for width in [40, 80, 200] {
        let mut command = library.0.build_command(&["tag", "music", "--model", "model", "--format", "text"]);
        let text = CommandOutput::from_command(command.env("COLUMNS", width.to_string())).assert_success().stdout;
        let (conflicts, lines): (Vec<&str>, Vec<&str>) =
            text.lines().partition(|line| line.starts_with("  conflict: "));
        assert!(conflicts.iter().any(|line| line.contains("album tags: Polka")), "{text}");
        assert!(text.lines().all(|line| line.width() <= width) && !text.contains('\u{1b}'), "{text}");
        let expected_prefixes = ["action", "would write", "would write", "unsure", "no lyrics", "kept", "5 albums"];
        assert!(
            lines.len() == 7 && lines.iter().zip(expected_prefixes).all(|(line, prefix)| line.starts_with(prefix)),
            "{text}"
        );
        assert!(lines[3].contains("Polka?") && lines[5].contains("Bluegrass"), "{text}");
        assert!(width < 80 || lines[2].contains("1/4") && lines[2].ends_with("album tags"), "{text}");
    }
}

#[test]
fn html_report_lists_prediction_and_keywords_per_album() {
    let library = create_mixed_library();
    library.run_tag(&[&THRESHOLD_ARGUMENTS[..], &["--html", "page.html"]].concat()).assert_success();
    let page = fs::read_to_string(library.0.get_path("page.html")).unwrap();
    assert!(page.contains("Polka?") && page.contains("Bluegrass") && !page.contains("<b>"));
    let row = page.split("<tr>").find(|row| row.contains("Café")).unwrap();
    let words = row.split("</td>").nth(5).unwrap().rsplit('>').next().unwrap();
    let album_lyrics =
        (0..4).map(|track| read_sample_lyrics("hip-hop", track)).collect::<String>().to_lowercase().replace('\'', "");
    assert!(words.split(", ").filter(|word| album_lyrics.contains(&word.replace('\'', ""))).count() >= 4, "{row}");
}

#[test]
fn edited_plan_is_applied_and_user_genres_get_no_provenance_tag() {
    let library = create_mixed_library();
    let mut rows = save_and_read_plan(&library);
    let get_cells = |column: usize| rows.iter().map(|row| row[column].as_str()).collect::<Vec<_>>();
    assert_eq!(
        (get_cells(2), get_cells(3)),
        (vec!["genre", "Hip-Hop", "Folk", ""], vec!["guess", "Hip-Hop", "Folk", "Polka"])
    );
    assert!(rows[1][0].starts_with("'=") && library.list_journals().is_empty());
    (rows[2][2], rows[3][2]) = (String::new(), " forró ".into());
    // Simulate a European spreadsheet: semicolons, Windows-1252, reordered rows and an empty row.
    rows[1..].reverse();
    rows.push(vec![String::new(); rows[0].len()]);
    library.0.write_file("plan.csv", encoding_rs::WINDOWS_1252.encode(&serialise_rows(&rows, b';')).0);
    library.run_tag(&["--plan", "plan.csv"]).assert_exit(2, &["has been edited"]);

    apply_plan(&library).assert_success();
    let expected_genres =
        ["Polka", "Tango", "forró", "forró", "Hip-Hop", "Hip-Hop", "Hip-Hop", "Hip-Hop", "Folk", "Folk", "Folk", ""];
    assert_eq!(get_column(&library.run_tag(&[]), "old")[4..], expected_genres);
    let redo_reasons = get_column(&library.run_tag(&["--redo"]), "reason");
    assert_eq!(
        [&redo_reasons[6], &redo_reasons[8]],
        ["has a genre", "same genre"],
        "only a proposed genre gets the provenance tag"
    );
    assert!(!get_column(&apply_plan(&library).assert_success(), "action").contains(&"written".into()));
    assert_eq!(get_column(&library.run_undo("last").assert_success(), "action"), ["restored"; 6]);
}

#[test]
fn apply_rejects_modified_files_and_writes_the_rest() {
    let library = TestLibrary::new();
    library.add_album("Ann", "A", "country", [""; 4]);
    save_and_read_plan(&library);
    let edited = library.add_song("A/0.mp3", "country", 0, &[("TPE1", "Anne"), ("TALB", "A")]);
    let mut modified_audio = fs::read(library.0.get_path("music/A/1.mp3")).unwrap();
    *modified_audio.last_mut().unwrap() ^= 1;
    library.add_file("A/1.mp3", modified_audio);
    fs::remove_file(library.0.get_path("music/A/2.mp3")).unwrap();
    library.add_song("A/4.mp3", "country", 4, &[("TPE1", "Ann"), ("TALB", "A")]);
    let before = fs::read(&edited).unwrap();
    let output = apply_plan(&library).assert_exit(1, &["changed since the plan"]);
    assert_eq!(get_column(&output, "action"), ["failed", "failed", "failed", "written"]);
    assert!(fs::read(edited).unwrap() == before);
}

#[test]
fn malformed_plan_writes_nothing_and_plan_does_not_overwrite_other_files() {
    let library = create_mixed_library();
    let mut rows = save_and_read_plan(&library);
    rows[2].last_mut().unwrap().pop();
    library.0.write_file("plan.csv", serialise_rows(&rows, b','));
    apply_plan(&library).assert_exit(2, &["line 3", "`files`"]);
    library.0.write_file("plan.csv", "genre,lyrics\nrock,la la\n");
    apply_plan(&library).assert_exit(2, &["lacks the column"]);
    library.run_tag(&["--plan", "plan.csv"]).assert_exit(2, &["not a plan"]);
    assert!(library.list_journals().is_empty());
}

#[test]
fn large_album_is_split_across_rows_to_fit_cell_limit() {
    let library = TestLibrary::new();
    for track in 0..150 {
        let genre = if track == 0 { "Folk" } else { "" };
        library.add_file(
            &format!("{track}{}.mp3", "é".repeat(60)),
            build_mp3(3, &[("TALB", encode_text_frame("Box")), ("TCON", encode_text_frame(genre))]),
        );
    }
    let rows = save_and_read_plan(&library);
    assert!(rows.len() == 3 && rows.iter().flatten().all(|cell| cell.len() < 32_767));
    assert_eq!(get_column(&apply_plan(&library).assert_success(), "action"), ["written"; 149]);
}

#[test]
fn help_lists_primary_flags_first() {
    let help = Sandbox::new().run_cli(&["tag", "--help"]).assert_success().stdout;
    let flags: Vec<&str> = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next()).collect();
    assert_eq!(flags[..4], ["write", "plan", "apply", "undo"]);
    assert!(!help.contains("--epochs"));
}
