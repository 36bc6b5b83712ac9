//! The values of `--by`, and the group of a song under each.

use std::convert::Infallible;
use std::ops::RangeInclusive;
use std::str::FromStr;

use strum::VariantArray;

use crate::input::InputConfig;
use crate::input::table::normalise_column_name;
use crate::metadata::taxonomy::normalise_genre_name;
use crate::metadata::year::{DATE_COLUMNS, extract_year};
use crate::metadata::{GroupKey, SongGrouping};
use crate::song::Song;

/// Excludes sentinel values for an unknown year, such as 0000 and 9999.
const VALID_YEARS: RangeInclusive<u16> = 1000..=2100;

#[derive(Clone, PartialEq)]
pub enum GroupBy {
    Metadata(SongGrouping),
    Decade,
    Column(String),
}

/// Equal for the songs of one group.
#[derive(PartialEq, Eq, Hash)]
pub enum GroupId {
    Metadata(GroupKey),
    /// A cell's text in lower case, or a normalised label.
    Value(String),
}

impl FromStr for GroupBy {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        let matches_name = |&grouping: &SongGrouping| name.eq_ignore_ascii_case(grouping.into());
        Ok(match SongGrouping::VARIANTS.iter().copied().find(matches_name) {
            Some(grouping) => Self::Metadata(grouping),
            None if name.eq_ignore_ascii_case("decade") => Self::Decade,
            None => Self::Column(name.into()),
        })
    }
}

impl GroupBy {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Metadata(grouping) => (*grouping).into(),
            Self::Decade => "decade",
            Self::Column(name) => name,
        }
    }

    /// Returns the grouping if its groups are small and uniform enough to get one pooled prediction each.
    pub fn as_pooled(&self) -> Option<SongGrouping> {
        if let Self::Metadata(grouping) = self { Some(*grouping) } else { None }
    }

    /// Makes the readers supply the fields that the grouping and the intervals need.
    pub fn request_fields(&self, inputs: &mut InputConfig) {
        inputs.infer_artists = true;
        match self {
            Self::Metadata(_) => {}
            Self::Decade => inputs.requests_other_columns = true,
            Self::Column(name) => inputs.requested_columns.push(name.clone()),
        }
    }

    /// Returns the id and name of the song's group, or `None` if the song has no value to group by.
    pub fn find_group(&self, song: &Song) -> Option<(GroupId, String)> {
        let name = match self {
            Self::Metadata(grouping) => {
                let (key, name) = grouping.get_group_key(song)?;
                return Some((GroupId::Metadata(key), name.to_string_lossy().into()));
            }
            Self::Decade => find_decade(song)?,
            Self::Column(name) if song.label_column.as_deref() == Some(name.as_str()) => {
                let label = song.label.clone()?;
                return Some((GroupId::Value(normalise_genre_name(&label)), label));
            }
            Self::Column(name) => song.get_column(name)?.trim().to_owned(),
        };
        (!name.is_empty()).then(|| (GroupId::Value(name.to_lowercase()), name))
    }
}

/// Returns the decade of the song's year or date, such as `1980s`, or else the text of its `decade` column.
fn find_decade(song: &Song) -> Option<String> {
    let columns: Vec<(String, &str)> =
        song.columns.iter().map(|(name, text)| (normalise_column_name(name), text.trim())).collect();
    let find_cell = |name: &str| {
        let name = normalise_column_name(name);
        columns.iter().find(|(column, text)| *column == name && !text.is_empty()).map(|&(_, text)| text)
    };
    let dates = DATE_COLUMNS.iter().chain(&["date", "released", "decade"]).filter_map(|name| find_cell(name));
    let decade = dates
        .filter_map(extract_year)
        .find(|year| VALID_YEARS.contains(year))
        .map(|year| format!("{}s", year / 10 * 10));
    decade.or_else(|| find_cell("decade").filter(|text| extract_year(text).is_none()).map(String::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_decade_reads_years_dates_and_decades() {
        for (column, text, expected) in [
            ("year", "1989", Some("1980s")),
            ("Year", "1990.0", Some("1990s")),
            ("year", "1,975", Some("1970s")),
            ("Release Date", "25/08/2017", Some("2010s")),
            ("date", "2001-01-02", Some("2000s")),
            ("decade", "1960's", Some("1960s")),
            ("decade", "80s", Some("80s")),
            ("year", "unknown", None),
            ("views", "1989", None),
        ] {
            let song = Song { columns: vec![(column.into(), text.into())], ..Song::default() };
            assert_eq!(find_decade(&song).as_deref(), expected, "{column}: {text}");
        }
    }
}
