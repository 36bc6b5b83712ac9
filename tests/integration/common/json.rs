//! Comparison of JSON values with a numeric tolerance.

use serde_json::Value;

/// Asserts that `actual` contains everything in `expected`, comparing numbers with the relative `tolerance`.
#[track_caller]
pub fn assert_json_includes(actual: &Value, expected: &Value, tolerance: f64) {
    assert_includes_at("$", actual, expected, &|number| tolerance * number.abs());
}

/// Like [`assert_json_includes`], but `tolerance` is absolute for numbers of magnitude below 1.
#[track_caller]
pub fn assert_json_close(actual: &Value, expected: &Value, tolerance: f64) {
    assert_includes_at("$", actual, expected, &|number| tolerance * number.abs().max(1.0));
}

#[track_caller]
fn assert_includes_at(json_path: &str, actual: &Value, expected: &Value, get_max_error: &dyn Fn(f64) -> f64) {
    match expected {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_includes_at(&format!("{json_path}.{name}"), &actual[name], field, get_max_error);
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{json_path}: {actual}");
            for (index, item) in items.iter().enumerate() {
                assert_includes_at(&format!("{json_path}[{index}]"), &actual[index], item, get_max_error);
            }
        }
        _ if let Some(number) = expected.as_f64() => {
            let is_close = actual.as_f64().is_some_and(|actual| (actual - number).abs() <= get_max_error(number));
            assert!(is_close, "{json_path}: expected {number}, got {actual}");
        }
        _ => assert_eq!(actual, expected, "{json_path}"),
    }
}
