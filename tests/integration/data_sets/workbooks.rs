//! Tests sparse, repeated, shared and merged cells in workbooks.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{assert_genres, make_verse};
use crate::common::tables::{build_ods_from_xml, get_field_values, run_words_on_file};
use crate::common::{Sandbox, get_repo_path, get_shared_path};

pub fn format_ods_cell(text: &str, attributes: &str) -> String {
    let paragraphs: String = text.lines().map(|line| format!("<text:p>{line}</text:p>")).collect();
    format!(r#"<table:table-cell office:value-type="string" {attributes}>{paragraphs}</table:table-cell>"#)
}

pub fn format_ods_row(cells: &[String], repeat_count: u64) -> String {
    format!(r#"<table:table-row table:number-rows-repeated="{repeat_count}">{}</table:table-row>"#, cells.concat())
}

/// Builds a sheet with the header `genre,lyrics`, followed by `rows`.
pub fn build_song_sheet(rows: &[String]) -> Vec<u8> {
    let header = format_ods_row(&[format_ods_cell("genre", ""), format_ods_cell("lyrics", "")], 1);
    build_ods_from_xml(&format!(r#"<table:table table:name="Songs">{header}{}</table:table>"#, rows.concat()))
}

#[test]
fn workbooks_of_another_writer_are_read() {
    for extension in ["xlsb", "xls", "ods"] {
        let path = get_repo_path(&format!("tests/fixtures/workbooks/songs.{extension}"));
        let run = Sandbox::new().run_cli(&["words", &path, "--format", "json"]).assert_success();
        assert_eq!(get_field_values(&run, "id"), ["101", "102", "103"], "{extension}");
        assert_eq!(get_field_values(&run, "label"), ["Folk", "Folk", "Rock"], "{extension}");
        assert_eq!(get_field_values(&run, "words")[1], "rust on the gate\nmoss on the café wall", "{extension}");
    }
}

#[test]
fn distant_ods_cell_is_ignored() {
    let song = format_ods_row(&[format_ods_cell("Folk", ""), format_ods_cell(&make_verse(0), "")], 1);
    for (row_gap, column_gap) in [(1_000_000, 90), (1_048_573, 16_383), (u64::MAX, u64::MAX)] {
        let gap = format_ods_cell("", &format!(r#"table:number-columns-repeated="{column_gap}""#));
        let rows = [song.clone(), format_ods_row(&[], row_gap), format_ods_row(&[gap, format_ods_cell("x", "")], 1)];
        let run = run_words_on_file("s.ods", build_song_sheet(&rows), &[]).assert_success();
        assert_eq!(get_field_values(&run, "words"), [make_verse(0)]);
    }
}

#[test]
fn merged_ods_cell_is_copied_to_each_row() {
    let build_row = |genre: String, number| format_ods_row(&[genre, format_ods_cell(&make_verse(number), "")], 1);
    let rows = [
        build_row(format_ods_cell("Folk", r#"table:number-rows-spanned="2""#), 0),
        build_row("<table:covered-table-cell/>".into(), 1),
        build_row(format_ods_cell("Rock", ""), 2),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_file("s.ods", build_song_sheet(&rows));
    assert_genres(&sandbox, &["s.ods"], &[("folk", 2), ("rock", 1)]);
}

#[test]
fn ods_markup_and_typed_values_are_decoded() {
    let content = r#"<style:style style:name="hidden"><style:table-properties table:display="false"/></style:style>
        <table:table table:name="Old" table:style-name="hidden"><table:table-row>
          <table:table-cell><text:p>lyrics</text:p></table:table-cell></table:table-row></table:table>
        <table:table table:name="Songs"><table:table-column/><table:table-header-rows><table:table-row>
          <table:table-cell><text:p>id</text:p></table:table-cell>
          <table:table-cell><text:p>lyrics</text:p></table:table-cell></table:table-row></table:table-header-rows>
        <table:table-row><table:table-cell office:value="1200"><text:p>1,200.00</text:p></table:table-cell>
          <table:table-cell><office:annotation><text:p>check this</text:p></office:annotation>
          <text:p>tin<text:s/><text:span>moon</text:span> &amp; caf&#233;<text:line-break/>row me</text:p>
          <text:p>home</text:p></table:table-cell></table:table-row></table:table>"#;
    let run = run_words_on_file("s.ods", build_ods_from_xml(content), &[]).assert_success();
    assert_eq!(
        [get_field_values(&run, "id"), get_field_values(&run, "words")],
        [["1200"], ["tin moon & café\nrow me\nhome"]]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn repeated_ods_rows_keep_their_row_numbers(runs in prop::collection::vec((0..100_000u64, 1..4u64), 1..6)) {
        let (mut rows, mut expected, mut last_row) = (Vec::new(), BTreeMap::new(), 1);
        for (index, (gap, repeat_count)) in runs.into_iter().enumerate() {
            rows.extend((gap > 0).then(|| format_ods_row(&[format_ods_cell("", "")], gap)));
            rows.push(format_ods_row(&[format_ods_cell("Folk", ""), format_ods_cell(&make_verse(index), "")], repeat_count));
            expected.extend((1..=repeat_count).map(|offset| (last_row + gap + offset, make_verse(index))));
            last_row += gap + repeat_count;
        }
        let run = run_words_on_file("s.ods", build_song_sheet(&rows), &[]).assert_success();
        prop_assert_eq!(get_field_values(&run, "id"), Vec::from_iter(expected.keys().map(|row| format!("s.ods:{row}"))));
        prop_assert_eq!(get_field_values(&run, "words"), Vec::from_iter(expected.into_values()));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_workbooks_are_read_or_rejected() {
    let run_words = |name: &str| {
        Sandbox::new().run_cli(&[
            "words",
            &get_shared_path(&format!("faults/formats/workbooks/{name}")),
            "--format",
            "json",
        ])
    };
    for name in ["far-cell.ods", "last-cell.ods"] {
        assert_eq!(get_field_values(&run_words(name).assert_success(), "label"), ["Folk", "Rock"], "{name}");
    }
    for name in ["repeated-cell.ods", "shared-string.xlsx"] {
        run_words(name).assert_exit(1, &["exceeds the limit", "CSV"]);
    }
}
