//! The specification of an analysis: its variables, year ranges and row filters.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::ml::statistics::find_min_max;

/// The model's variables and the filters that select its rows.
pub struct AnalysisSpec {
    pub response: ModelVariable,
    pub predictors: Vec<ModelVariable>,
    pub filters: Vec<RowFilter>,
    /// The column of dates or years. If `None`, the first match in `DATE_COLUMNS` is used.
    pub date_column: Option<String>,
    /// The predictor with the highest variance inflation factor is removed while that factor is at least this value.
    pub max_vif: f64,
}

/// A column with an optional transform.
#[derive(Clone)]
pub struct ModelVariable {
    pub column: String,
    pub transform: Option<VariableTransform>,
}

impl fmt::Display for ModelVariable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.transform {
            Some(transform) => write!(formatter, "{transform}({})", self.column),
            None => formatter.write_str(&self.column),
        }
    }
}

/// Parses `COLUMN=KIND`, such as `speechiness=log`.
impl FromStr for ModelVariable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (column, name) = text.rsplit_once('=').ok_or("expected COLUMN=KIND, such as speechiness=log")?;
        let transform = name.trim().parse().map_err(|_| "the supported transforms are log, log1p, sqrt and square")?;
        Ok(Self { column: column.trim().to_owned(), transform: Some(transform) })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum VariableTransform {
    Log,
    Log1p,
    Sqrt,
    Square,
}

impl VariableTransform {
    /// Returns `None` if `value` is outside the range on which the transform is defined and increasing.
    pub fn apply(self, value: f64) -> Option<f64> {
        match self {
            Self::Log => (value > 0.0).then(|| libm::log(value)),
            Self::Log1p => (value > -1.0).then(|| libm::log1p(value)),
            Self::Sqrt => (value >= 0.0).then(|| value.sqrt()),
            Self::Square => (value >= 0.0).then_some(value * value),
        }
    }

    /// Returns the candidate transforms that are defined for all `values`. `Log1p` replaces `Log` unless all are
    /// positive.
    pub fn find_applicable(values: &[f64]) -> impl Iterator<Item = Self> + use<> {
        let (min_value, _) = find_min_max(values.iter().copied());
        let log = if min_value > 0.0 { Self::Log } else { Self::Log1p };
        [log, Self::Sqrt, Self::Square].into_iter().filter(move |transform| transform.apply(min_value).is_some())
    }

    pub fn apply_inverse(self, value: f64) -> f64 {
        match self {
            Self::Log => libm::exp(value),
            Self::Log1p => libm::expm1(value),
            Self::Sqrt => value.max(0.0) * value.max(0.0),
            Self::Square => value.max(0.0).sqrt(),
        }
    }
}

/// An inclusive range of years.
#[derive(Clone, Copy, PartialEq)]
pub struct YearRange {
    first: u16,
    last: u16,
}

impl YearRange {
    pub const ALL: Self = Self { first: 0, last: u16::MAX };

    pub fn contains(self, year: u16) -> bool {
        (self.first..=self.last).contains(&year)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

impl FromStr for YearRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::ALL);
        }
        let (first, last) = text.split_once(['-', '–', ':']).or(text.split_once("..")).unwrap_or((text, text));
        let parse_year = |text: &str| text.trim().parse().ok().filter(|year| (1000..=9999).contains(year));
        match (parse_year(first), parse_year(last)) {
            (Some(first), Some(last)) if first <= last => Ok(Self { first, last }),
            _ => Err("expected a year or an ascending range of years, such as 2010-2019".into()),
        }
    }
}

impl fmt::Display for YearRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ALL => formatter.write_str("all years"),
            Self { first, last } if first == last => write!(formatter, "{first}"),
            Self { first, last } => write!(formatter, "{first}-{last}"),
        }
    }
}

/// A condition that a row must meet to be fitted, such as `tempo>0`.
#[derive(Clone)]
pub struct RowFilter {
    pub column: String,
    comparison: &'static ComparisonOperator,
    threshold: f64,
    /// Whether the filter is skipped if the table lacks `column`. True for the default filters.
    pub is_optional: bool,
}

struct ComparisonOperator {
    symbol: &'static str,
    /// Whether a value below, equal to and above the threshold is accepted.
    accepts: [bool; 3],
    rejection_phrase: &'static str,
}

/// Each symbol must precede any symbol that is its prefix.
static COMPARISON_OPERATORS: [ComparisonOperator; 7] = [
    ComparisonOperator { symbol: "<=", accepts: [true, true, false], rejection_phrase: "above" },
    ComparisonOperator { symbol: ">=", accepts: [false, true, true], rejection_phrase: "below" },
    ComparisonOperator { symbol: "!=", accepts: [true, false, true], rejection_phrase: "equal to" },
    ComparisonOperator { symbol: "==", accepts: [false, true, false], rejection_phrase: "other than" },
    ComparisonOperator { symbol: "<", accepts: [true, false, false], rejection_phrase: "not below" },
    ComparisonOperator { symbol: ">", accepts: [false, false, true], rejection_phrase: "not above" },
    ComparisonOperator { symbol: "=", accepts: [false, true, false], rejection_phrase: "other than" },
];

impl RowFilter {
    /// Returns the default filters, which exclude spoken-word tracks and tracks with no detected tempo.
    pub fn get_defaults() -> Vec<Self> {
        let parse_default = |text: &str| Self { is_optional: true, ..text.parse().expect("the defaults are valid") };
        vec![parse_default("speechiness<=0.66"), parse_default("tempo>0")]
    }

    pub fn accepts_value(&self, value: f64) -> bool {
        self.comparison.accepts[usize::from(value >= self.threshold) + usize::from(value > self.threshold)]
    }

    /// Describes the rejected rows, such as `tempo not above 0`.
    pub fn describe_rejection(&self) -> String {
        format!("{} {} {}", self.column, self.comparison.rejection_phrase, self.threshold)
    }
}

impl FromStr for RowFilter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse_with_operator = |comparison: &'static ComparisonOperator| {
            let (column, threshold) = text.split_once(comparison.symbol)?;
            let threshold = threshold.trim().parse().ok().filter(|threshold: &f64| threshold.is_finite())?;
            Some(Self { column: column.trim().to_owned(), comparison, threshold, is_optional: false })
        };
        let filter =
            COMPARISON_OPERATORS.iter().find_map(parse_with_operator).filter(|filter| !filter.column.is_empty());
        filter
            .ok_or_else(|| "expected a column, an operator (< <= > >= = !=) and a number, in quotes: 'tempo>0'".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn year_range_accepts_each_separator() {
        for text in ["2010-2019", "2010–2019", "2010:2019", "2010 .. 2019"] {
            assert_eq!(text.parse::<YearRange>().unwrap().to_string(), "2010-2019", "{text}");
        }
        for text in ["", "99", "2019-2010", "2010-"] {
            assert!(text.parse::<YearRange>().is_err(), "{text}");
        }
    }

    #[test]
    fn transforms_are_parsed_and_invertible() {
        for (text, expected) in
            [("x=LOG", "log(x)"), ("x = log1p", "log1p(x)"), ("a=b=sqrt", "sqrt(a=b)"), ("x=Square", "square(x)")]
        {
            let variable: ModelVariable = text.parse().unwrap();
            assert_eq!(variable.to_string(), expected);
            let transform = variable.transform.unwrap();
            assert!((transform.apply_inverse(transform.apply(2.5).unwrap()) - 2.5).abs() < 1e-12, "{text}");
            assert_eq!(transform.apply(-1.0), None, "{text}");
        }
    }
}
