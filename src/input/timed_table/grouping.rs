//! Assigns the rows of a timed table to songs, and parses their times.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::input::table::{TableRow, is_null};
use crate::text::timestamp::parse_timestamp;

/// Six hours in milliseconds. A larger number is a Unix time or a date.
const MAX_TIME: f64 = 6.0 * 60.0 * 60.0 * 1000.0;

/// Numbers the songs of a table in order of their first rows.
#[derive(Default)]
pub struct SongIndex {
    pub indices_by_key: HashMap<Vec<String>, usize>,
    previous_key: Vec<String>,
    previous_index: Option<usize>,
}

impl SongIndex {
    /// `key` has the cells that distinguish songs. A null cell matches the previous row, since spreadsheets often have
    /// the title only in a song's first row.
    pub fn get_or_insert<'a>(&mut self, key: impl Iterator<Item = &'a str> + Clone) -> usize {
        let continues_song = key.clone().zip(&self.previous_key).all(|(cell, value)| cell == value || is_null(cell));
        if let Some(index) = self.previous_index.filter(|_| continues_song) {
            return index;
        }
        self.previous_key = key.map(str::to_owned).collect();
        let song_count = self.indices_by_key.len();
        *self.previous_index.insert(*self.indices_by_key.entry(self.previous_key.clone()).or_insert(song_count))
    }
}

/// The unit of the result is unspecified, since times are only compared.
pub fn parse_time_cell(row: &TableRow<'_>, column: usize) -> Option<f64> {
    let time = row.get_number(column).ok().flatten().or_else(|| parse_time_fields(row.get_text(column)));
    time.filter(|time| (0.0..=MAX_TIME).contains(time))
}

/// Parses up to four fields in base 60. That also orders timecodes, whose last field is a frame number.
fn parse_time_fields(text: &str) -> Option<f64> {
    let text: String = text.nfkc().collect();
    let text = text.trim_matches(['[', ']']).trim_prefix("0 days ").trim_prefix("PT").trim_suffix(" AM");
    let fields = text.trim_end_matches(['s', 'S', 'm', ' ']).splitn(4, [':', ';', 'h', 'H', 'm', 'M']);
    fields
        .map(|field| parse_timestamp(field.trim()))
        .try_fold(0.0, |sum, field| Some(60.0 * sum + field?.as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_fields_are_parsed_in_base_60() {
        for (text, expected) in [
            ("[01:02.5]", Some(62.5)),
            ("00:01:02,500", Some(62.5)),
            ("0 days 00:01:02.500000", Some(62.5)),
            ("PT00H01M02.5S", Some(62.5)),
            ("０１：０２．５", Some(62.5)),
            ("1m 2.5s", Some(62.5)),
            ("250 ms", Some(250.0)),
            ("00;00;01;10", Some(70.0)),
            ("2020-01-02", None),
            ("1.2.2020", None),
            ("Verse 1", None),
            ("", None),
        ] {
            assert_eq!(parse_time_fields(text), expected, "{text}");
        }
    }
}
