//! The text, CSV and HTML reports.

use std::fs;

use super::{
    MODEL_FLAGS, generate_table, read_example_table, run_tracks, run_tracks_in, run_tracks_json, run_tracks_text,
};
use crate::common::{Sandbox, browser};

#[test]
fn text_report_summarises_results() {
    let (text, fit) = (
        run_tracks_text("popularity", &read_example_table(), ""),
        run_tracks_json("popularity", &read_example_table(), ""),
    );
    let r_squared_phrase =
        format!("explains {:.1}% of the variation", 100.0 * fit["selected"]["r_squared"].as_f64().unwrap());
    for phrase in
        [&r_squared_phrase, "falls with instrumentalness", "Equal variance fails", "--robust", "--drop-influential"]
    {
        assert!(text.contains(phrase), "{phrase} not in {text}");
    }
    assert!(!run_tracks_text("popularity", &read_example_table(), "--robust").contains("--robust"));

    let text = run_tracks_text("explicit", &read_example_table(), "--threshold 0.02");
    assert!(text.contains("Always predicting \"not explicit\" is more accurate"), "{text}");
}

#[test]
fn csv_output_lists_coefficients() {
    let csv = run_tracks("explicit", &read_example_table(), "--format csv").assert_success().stdout;
    let names = Vec::from_iter(csv.lines().map(|line| line.split(',').next().unwrap()));
    assert_eq!(names, ["name", "(intercept)", "danceability", "energy", "speechiness", "tempo"]);
}

#[test]
fn html_size_is_bounded_for_large_tables() {
    let (sandbox, rows) =
        (Sandbox::new(), generate_table(40_000, |_, [a, b, c, noise]| [a, b, c, f64::from(2.0 * noise < a + b)]));
    for subcommand in ["popularity", "explicit"] {
        run_tracks_in(&sandbox, subcommand, &rows, &format!("{MODEL_FLAGS} --html page.html")).assert_success();
        let page = fs::read_to_string(sandbox.get_path("page.html")).unwrap();
        assert!(page.len() < 700_000, "{subcommand}: {} bytes", page.len());
        browser::assert_self_contained(&page);
    }
}

#[test]
fn column_names_are_escaped() {
    let (sandbox, name) = (Sandbox::new(), "<script>\u{1b}[2J");
    let flags = format!("--predictors {name} --no-selection --html page.html");
    let output =
        run_tracks_in(&sandbox, "popularity", &read_example_table().replace("energy", name), &flags).assert_success();
    assert!(output.stdout.contains("<script>\\u{1b}[2J"), "{output:?}");
    browser::assert_self_contained(&fs::read_to_string(sandbox.get_path("page.html")).unwrap());
}

#[test]
#[ignore = "needs chromium"]
fn html_reports_load_in_browser_with_all_charts() {
    let linear_titles =
        ["Correlation of each pair", "popularity and tempo", "Effects with", "Residuals", "Normal Q-Q", "Leverage"];
    for (subcommand, titles) in
        [("popularity", &linear_titles[..]), ("explicit", &["Effects with", "Binned residuals", "ROC curve"])]
    {
        let sandbox = Sandbox::new();
        run_tracks_in(&sandbox, subcommand, &read_example_table(), "--html page.html").assert_success();
        let page = browser::render_in_browser(&sandbox.get_path("page.html"));
        for title in titles {
            assert!(page.contains(&format!("<h3>{title}")), "{subcommand} lacks {title}");
        }
    }
}
