//! Finds the year in a date, however it is spelled.

pub const DATE_COLUMNS: &[&str] =
    &["release_date", "year", "release_year", "album_release_date", "track_album_release_date", "released_year"];

/// Returns the four-digit component of `date`, or the year of a `YYYYMMDD` date. The order of day and month is
/// irrelevant.
pub fn extract_year(date: &str) -> Option<u16> {
    // A spreadsheet may format a year with a thousands separator.
    if let &[thousands, b',' | b'.' | b' ', hundreds, tens, units] = date.as_bytes() {
        return str::from_utf8(&[thousands, hundreds, tens, units]).ok()?.parse().ok().filter(|&year| year >= 1000);
    }
    let parts = date.as_bytes().split(|byte| !byte.is_ascii_digit()).filter(|part| !part.is_empty());
    let number = |digits: &[u8]| digits.iter().fold(0, |number, digit| number * 10 + u16::from(digit - b'0'));
    // Components after the third are the time and time zone.
    for part in parts.take(3) {
        match part.len() {
            4 => return Some(number(part)),
            8 if matches!(number(&part[..2]), 19 | 20) && number(&part[4..6]) <= 12 => return Some(number(&part[..4])),
            1 | 2 => {}
            _ => return None,
        }
    }
    None
}
