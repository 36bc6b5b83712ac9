//! Input that cannot be fitted is rejected with an error that names the cause.

use super::{MODEL_FLAGS, generate_table, read_example_table, run_tracks};

#[track_caller]
fn assert_rejected(subcommand: &str, table: &str, flags: &str, expected_messages: &[&str]) {
    assert_eq!(run_tracks(subcommand, table, flags).assert_exit(2, expected_messages).stdout, "");
}

#[test]
fn missing_column_error_lists_available_columns() {
    assert_rejected(
        "popularity",
        &read_example_table(),
        "--predictors enrgy",
        &["`enrgy`", "id, name, popularity", "did you mean `energy`"],
    );
    assert_rejected(
        "explicit",
        &read_example_table().replace("release_date", "x"),
        "",
        &["`release_date` or `year`", "--date-column"],
    );
    assert_rejected("explicit", &read_example_table(), "--filter bpm>0", &["`bpm`", "--filter"]);
}

#[test]
fn invalid_constant_and_collinear_columns_are_rejected() {
    for subcommand in ["popularity", "explicit"] {
        assert_rejected(
            subcommand,
            &read_example_table(),
            "--predictors name",
            &["line 2", "`Made-up Song 1` in column `name`", "500 of 500"],
        );
        let build_table_with_c = |compute_c: fn(f64, f64) -> f64| {
            generate_table(100, |_, [a, b, _, noise]| [a, b, compute_c(a, b), f64::from(noise < a)])
        };
        assert_rejected(subcommand, &build_table_with_c(|_, _| 0.1), MODEL_FLAGS, &["c is constant", "0.1"]);
        assert_rejected(
            subcommand,
            &build_table_with_c(|a, b| 3.0 * a - b + 1.0),
            MODEL_FLAGS,
            &["collinear", "c is a linear combination of a, b;"],
        );
        assert_rejected(
            subcommand,
            &build_table_with_c(|_, b| b / 7.0),
            MODEL_FLAGS,
            &["collinear", "c is a linear combination of b;"],
        );
        assert_rejected(subcommand, &build_table_with_c(|a, _| 1e200 * a), MODEL_FLAGS, &["exceeds the limit"]);
        assert_rejected(
            subcommand,
            &build_table_with_c(|a, _| a.round()),
            &format!("{MODEL_FLAGS} --transform c=log"),
            &["log(c) is undefined for value 0"],
        );
        assert_rejected(
            subcommand,
            &generate_table(4, |index, [a, b, c, _]| [a, b, c, (index % 2) as f64]),
            MODEL_FLAGS,
            &["too few", "at least 5"],
        );
    }
    assert_rejected(
        "popularity",
        &generate_table(50, |_, [a, b, c, _]| [a, b, c, 5.0]),
        MODEL_FLAGS,
        &["y is constant"],
    );
    assert_rejected(
        "popularity",
        &generate_table(50, |_, [a, b, c, _]| [a, b, c, a - c]),
        MODEL_FLAGS,
        &["y is a linear combination of a, c;"],
    );
}

#[test]
fn perfect_separation_is_rejected() {
    let assert_separation = |build_row: fn(usize, [f64; 4]) -> [f64; 4], cause| {
        assert_rejected("explicit", &generate_table(300, build_row), MODEL_FLAGS, &["perfect separation", cause]);
    };
    assert_separation(|_, [a, b, c, _]| [a, b, c, f64::from(b > 0.6)], "b alone");
    assert_separation(|_, [a, b, c, _]| [a, b, c, f64::from(a + b > 1.0)], "a combination of a, b, c");
    // Quasi-complete separation: both classes occur only where c is 0.
    assert_separation(
        |index, [a, b, _, noise]| [a, b, f64::from(index < 5), f64::from(index < 5 || noise < 0.5)],
        "c alone",
    );
    // One row that breaks the separation is enough for a finite fit.
    let almost_separated = generate_table(300, |index, [a, b, c, _]| [a, b, c, f64::from((b > 0.6) != (index == 3))]);
    run_tracks("explicit", &almost_separated, MODEL_FLAGS).assert_success();
}

#[test]
fn empty_overlapping_and_single_class_periods_are_rejected() {
    let build_binary_table = |get_class: fn(usize, f64) -> bool| {
        generate_table(200, |index, [a, b, c, noise]| [a, b, c, f64::from(get_class(index % 10, noise))])
    };
    assert_rejected(
        "explicit",
        &build_binary_table(|_, _| false),
        MODEL_FLAGS,
        &["only one class", "y is 0", "training period"],
    );
    assert_rejected(
        "explicit",
        &build_binary_table(|year, noise| year > 7 || noise < 0.5),
        MODEL_FLAGS,
        &["only one class", "y is 1", "test period"],
    );
    assert_rejected(
        "explicit",
        &read_example_table(),
        "--train-years 1900",
        &["training period, 1900, is empty", "--train-years"],
    );
    assert_rejected(
        "explicit",
        &read_example_table(),
        "--test-years 2030",
        &["test period, 2030, is empty", "--test-years"],
    );
    assert_rejected("explicit", &read_example_table(), "--test-years 2017-2019", &["overlap"]);
    assert_rejected(
        "popularity",
        &read_example_table(),
        "--years 2030",
        &["no row is left", "500 dropped (year outside 2030)"],
    );
    assert_rejected("popularity", "year,a,b,c,y\n", MODEL_FLAGS, &["no rows"]);
    assert_rejected("popularity", "", "", &["empty"]);
}

#[test]
fn invalid_flag_values_are_rejected() {
    let excess_predictors = format!("--predictors {}", ["a"; 101].join(","));
    for (flags, expected_message) in [
        ("--train-years 2017-2010", "such as 2010-2019"),
        ("--threshold 50", "from 0 to 1"),
        ("--max-vif 0", "above 1"),
        ("--filter tempo", "in quotes"),
        ("--transform tempo=cube", "log, log1p, sqrt and square"),
        ("--transform valence=log", "not in the model"),
        ("--transform explicit=sqrt", "cannot be transformed"),
        ("--predictors Explicit", "is the response"),
        ("--html ./tracks.csv", "is not a page"),
        (&excess_predictors, "limit of 100"),
    ] {
        assert_rejected("explicit", &read_example_table(), flags, &[expected_message]);
    }
}

#[test]
fn small_discrete_tables_never_panic_or_print_nan() {
    let mut success_count = 0;
    for row_count in 3..45 {
        let quantise_value = |value: f64| (value * (2 + row_count % 3) as f64).floor();
        let small_table = generate_table(row_count, |_, [a, b, c, noise]| {
            [quantise_value(a), quantise_value(b * b), c, noise.round()]
        });
        let flags = format!("--response y --predictors {}", ["a", "a,b"][row_count % 2]);
        for (subcommand, extra_flags) in
            [("popularity", "--no-selection --robust --drop-influential"), ("explicit", "")]
        {
            let output = run_tracks(subcommand, &small_table, &format!("{flags} {extra_flags}"));
            let has_nan = output.stdout.split_whitespace().any(|word| word.contains("NaN") || word.ends_with("inf"));
            assert!(matches!(output.exit_code, 0 | 2) && !has_nan, "{row_count} rows: {output:?}");
            success_count += usize::from(output.exit_code == 0);
        }
    }
    assert!(success_count > 40, "{success_count}");
}
