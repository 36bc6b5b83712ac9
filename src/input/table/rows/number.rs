//! Parses numbers with locale-specific decimal and thousands separators.

/// The decimal separator that a table's unambiguous numbers use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecimalSeparator {
    #[default]
    Unknown,
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberParseError {
    NotNumeric,
    /// A value such as `1,234` in a table whose decimal separator is unknown.
    Ambiguous,
}

const NULL_LITERALS: [&str; 11] = ["", "na", "<na>", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n"];

/// Whether `cell` is empty or is a null literal of R, pandas, Excel or a database.
pub fn is_null(cell: &str) -> bool {
    NULL_LITERALS.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

impl DecimalSeparator {
    /// Detects the separator from the `cells` that are valid under only one convention.
    pub fn detect<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let (mut point_count, mut comma_count) = (0, 0);
        for cell in cells.filter(|cell| cell.len() < 32) {
            let (point, comma) =
                (parse_with_separators(cell, '.', ',').is_some(), parse_with_separators(cell, ',', '.').is_some());
            point_count += usize::from(point && !comma);
            comma_count += usize::from(comma && !point);
        }
        // Require a 10:1 majority, so that a title such as "2.0" does not override a numeric column.
        if comma_count > 10 * point_count {
            Self::Comma
        } else if point_count > 10 * comma_count {
            Self::Point
        } else {
            Self::Unknown
        }
    }
}

/// Parses `cell` as a finite number. Returns `None` for a null literal, 1 for `true` and `yes`, and 0 for `false` and
/// `no`.
#[inline]
pub fn parse_number(cell: &str, separator: DecimalSeparator) -> Result<Option<f64>, NumberParseError> {
    match cell.parse::<f64>() {
        Ok(number) if number.is_finite() && (separator != DecimalSeparator::Comma || !cell.contains('.')) => {
            Ok(Some(number))
        }
        _ => parse_localised_number(cell.trim(), separator),
    }
}

fn parse_localised_number(cell: &str, separator: DecimalSeparator) -> Result<Option<f64>, NumberParseError> {
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    match (parse_with_separators(cell, '.', ','), parse_with_separators(cell, ',', '.')) {
        (Some(_), Some(comma)) if separator == DecimalSeparator::Comma => Ok(Some(comma)),
        (Some(_), Some(_)) if separator == DecimalSeparator::Unknown && cell.contains(',') => {
            Err(NumberParseError::Ambiguous)
        }
        (Some(number), _) | (_, Some(number)) => Ok(Some(number)),
        _ if is_null(cell) => Ok(None),
        _ if is_any(&["true", "yes"]) => Ok(Some(1.0)),
        _ if is_any(&["false", "no"]) => Ok(Some(0.0)),
        _ => Err(NumberParseError::NotNumeric),
    }
}

/// Parses `cell` with the given separators. Digit groups after the first must have 3 digits.
fn parse_with_separators(cell: &str, decimal_separator: char, group_separator: char) -> Option<f64> {
    let cell = cell.trim();
    let unsigned = cell.strip_prefix(['-', '\u{2212}']);
    let digits = unsigned.unwrap_or_else(|| cell.strip_prefix('+').unwrap_or(cell));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == decimal_separator) {
        return None;
    }
    let (integer_part, fraction) =
        digits.split_once(decimal_separator).map_or((digits, None), |(integer_part, rest)| (integer_part, Some(rest)));
    let mut groups = integer_part.split([group_separator, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}']);
    let mut normalised = groups.next()?.to_owned();
    let is_valid_first_group = (1..=3).contains(&normalised.len()) && !normalised.starts_with('0');
    for group in groups {
        if !is_valid_first_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        normalised.push_str(group);
    }
    if let Some(fraction) = fraction {
        normalised.extend([".", fraction]);
    }
    let number = normalised.parse::<f64>().ok().filter(|number| number.is_finite())?;
    Some(if unsigned.is_some() { -number } else { number })
}

#[cfg(test)]
mod tests {
    use super::DecimalSeparator::{Comma, Point, Unknown};
    use super::*;

    #[test]
    fn number_is_parsed_with_table_separator() {
        for (cell, separator, expected) in [
            ("1 234,5", Unknown, Ok(Some(1234.5))),
            ("1,234", Point, Ok(Some(1234.0))),
            ("1,234", Comma, Ok(Some(1.234))),
            ("1.234", Comma, Ok(Some(1234.0))),
            ("1,234", Unknown, Err(NumberParseError::Ambiguous)),
            ("#N/A", Point, Ok(None)),
            ("12%", Point, Err(NumberParseError::NotNumeric)),
        ] {
            assert_eq!(parse_number(cell, separator), expected, "{cell}");
        }
    }
}
