//! Row parsing, filtering and counting.

use serde_json::json;

use super::{MODEL_FLAGS, generate_table, run_tracks, run_tracks_json};

fn generate_binary_table() -> String {
    generate_table(200, |_, [a, b, c, noise]| [a, b, c, f64::from(noise < a)])
}

/// Returns the binary table with `format_year` applied to the first cell of each row and `format_response` to the last.
fn reformat_table(
    header: &str,
    format_year: impl Fn(&str) -> String,
    format_response: impl Fn(&str) -> String,
) -> String {
    let reformat_line = |line: &str| {
        format!("{}{}{}\n", format_year(&line[..4]), &line[4..line.len() - 1], format_response(&line[line.len() - 1..]))
    };
    format!("{header}\n{}", generate_binary_table().lines().skip(1).map(reformat_line).collect::<String>())
}

#[test]
fn all_date_formats_give_the_same_fit() {
    let expected = run_tracks_json("explicit", &generate_binary_table(), MODEL_FLAGS);
    let date_formats = ["Y", "Y.0", "Y-03", "Y-03-25", "Y/3/25", "25/03/Y", "3/25/Y 14:05", "25.03.Y", "Y0325"];
    for date_format in date_formats.into_iter().chain(["25 Mar Y", "\"March 25, Y\"", "Y-03-25T00:00:00+0100"]) {
        let table = reformat_table("Release Date,A,B,C,Y", |year| date_format.replace('Y', year), str::to_owned);
        assert_eq!(run_tracks_json("explicit", &table, MODEL_FLAGS), expected, "{date_format}");
    }
}

#[test]
fn dates_without_four_digit_year_are_rejected() {
    for date in ["12/03/15", "42088", "Mar-15", "soon"] {
        let table = reformat_table("release_date,a,b,c,y", |_| date.into(), str::to_owned);
        run_tracks("explicit", &table, MODEL_FLAGS).assert_exit(2, &["line 2", date, "four-digit year"]);
    }
}

#[test]
fn binary_response_accepts_boolean_words() {
    let expected = run_tracks_json("explicit", &generate_binary_table(), MODEL_FLAGS);
    for [false_value, true_value] in
        [["False", "TRUE"], ["no", "Yes"], ["N", "Y"], ["Not explicit", "Explicit"], ["clean", "1.0"]]
    {
        let table = reformat_table("year,a,b,c,y", str::to_owned, |cell| {
            if cell == "1" { true_value } else { false_value }.into()
        });
        assert_eq!(run_tracks_json("explicit", &table, MODEL_FLAGS), expected, "{true_value}");
    }
    let table = reformat_table("year,a,b,c,y", str::to_owned, |cell| cell.replace('1', "2"));
    run_tracks("explicit", &table, MODEL_FLAGS).assert_exit(2, &["`2` in column `y` is not a boolean value"]);
}

#[test]
fn dropped_rows_are_counted_by_reason() {
    let extra_rows =
        ",1,1,1,1\n1999,1,1,1,1\n2020,1,1,1,1\n2012,2,1,1,1\n2012,1,NA,1,1\n2012,1,1,1,\n2012,1,loud,1,1\n2012,1\n";
    let output = run_tracks(
        "popularity",
        &(generate_binary_table() + extra_rows),
        &format!("{MODEL_FLAGS} --filter a<=1 --format json"),
    );
    let fit = output.assert_exit(1, &["line 208", "`loud` in column `b`", "line 209"]).parse_json_lines().remove(0);
    let reasons =
        [("unreadable", 2), ("no date", 1), ("year outside 2010-2019", 2), ("a above 1", 1), ("no b", 1), ("no y", 1)];
    assert_eq!(
        fit["rows"]["dropped"],
        json!(reasons.map(|(reason, row_count)| json!({"reason": reason, "rows": row_count})))
    );
    assert_eq!([&fit["rows"]["read"], &fit["rows"]["kept"]], [208, 200]);
    assert_eq!(fit["full"], run_tracks_json("popularity", &generate_binary_table(), MODEL_FLAGS)["full"]);
}

#[test]
fn year_and_filter_flags_select_rows() {
    let rows = generate_table(100, |index, [_, b, c, noise]| [index as f64, b, c, noise]);
    let get_kept_count = |table: &str, flags: &str| {
        run_tracks_json("popularity", table, &format!("--response y {flags}"))["rows"]["kept"].take()
    };
    let filters =
        [("a<20", 20), ("a<=20", 21), ("a>20", 79), ("a>=20", 80), ("a!=20", 99), ("a>9,a<30", 20), ("year=2012", 10)];
    for (filter, expected) in filters {
        assert_eq!(get_kept_count(&rows, &format!("--predictors b --filter {filter}")), expected, "{filter}");
    }
    assert_eq!(get_kept_count(&rows, "--predictors b --years 2011-2013"), 30);
    let renamed = rows.replace("year,a", "out,tempo");
    assert_eq!(get_kept_count(&renamed, "--predictors b --years all"), 99);
    assert_eq!(get_kept_count(&renamed, "--predictors b --years all --no-filter"), 100);
    assert_eq!(get_kept_count(&renamed, "--predictors b --years 2011 --date-column out"), 10);
}

#[test]
fn summary_row_is_dropped() {
    let flags = format!("{MODEL_FLAGS} --years all");
    let fit = run_tracks_json("popularity", &(generate_binary_table() + "Total,99,99,99,99\n"), &flags);
    assert_eq!(fit["rows"]["dropped"], json!([{"reason": "a row of totals", "rows": 1}]));
    assert_eq!(fit["full"], run_tracks_json("popularity", &generate_binary_table(), &flags)["full"]);
}
