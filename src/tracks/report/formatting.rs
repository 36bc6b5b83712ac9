//! Formatting of numbers, p-values and lists for the track reports.

use indicatif::HumanCount;

pub fn format_integer(number: usize) -> String {
    HumanCount(number as u64).to_string()
}

/// Formats `value` with four significant digits.
pub fn format_significant(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        magnitude @ 1e-4..1e7 => format!("{value:.*}", (3.0 - libm::log10(magnitude).floor()).max(0.0) as usize),
        f64::INFINITY => "over 1e308".into(),
        _ => format!("{value:.3e}"),
    }
}

/// Formats `value` with two decimals, normalising `-0.00` to `0.00`.
pub fn format_two_decimals(value: f64) -> String {
    format!("{:.2}", (value * 100.0).round() / 100.0 + 0.0)
}

pub fn format_percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

pub fn format_p_value(p_value: f64) -> String {
    match p_value {
        ..1e-300 => "<1e-300".into(),
        ..1e-3 => format!("{p_value:.1e}"),
        _ => format!("{p_value:.3}"),
    }
}

/// Returns text such as `p = 0.032` or `p < 1e-300`.
pub fn format_p_statement(p_value: f64) -> String {
    format!("p = {}", format_p_value(p_value)).replace("= <", "< ")
}

/// Joins `items` as `a, b and c`.
pub fn format_list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        None => "none".into(),
        Some((last, [])) => (*last).into(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_four_significant_digits() {
        let cases = [
            (0.0, "0"),
            (-1.23456, "-1.235"),
            (0.00123456, "0.001235"),
            (123456.7, "123457"),
            (1.5e-7, "1.500e-7"),
            (f64::INFINITY, "over 1e308"),
        ];
        for (value, expected) in cases {
            assert_eq!(format_significant(value), expected);
        }
    }

    #[test]
    fn p_statement_uses_a_bound_for_underflow() {
        for (p_value, expected) in [(0.0321, "p = 0.032"), (4.2e-5, "p = 4.2e-5"), (0.0, "p < 1e-300")] {
            assert_eq!(format_p_statement(p_value), expected);
        }
    }

    #[test]
    fn list_joins_the_last_item_with_and() {
        for (count, expected) in ["none", "a", "a and b", "a, b and c"].into_iter().enumerate() {
            assert_eq!(format_list(&["a", "b", "c"][..count]), expected);
        }
    }
}
