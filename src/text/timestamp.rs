//! The timestamp parser of lyric formats, track lists and table cells.

use std::time::Duration;

/// Longer text is not a timestamp. The limit also rules out integer overflow in the sum of the fields.
const MAX_TIMESTAMP_BYTES: usize = 24;

/// Parses `[[hours:]minutes:]seconds[.fraction]`, such as `215`, `3:35` or `00:03:35,500`. A comma also separates the
/// fraction.
pub fn parse_timestamp(text: &str) -> Option<Duration> {
    let is_digits = |field: &str| field.bytes().all(|byte| byte.is_ascii_digit());
    if text.len() > MAX_TIMESTAMP_BYTES {
        return None;
    }
    let (clock, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let add_field =
        |sum: u64, field: &str| Some(sum * 60 + u64::from(field.parse::<u32>().ok().filter(|_| is_digits(field))?));
    let seconds = clock.splitn(3, ':').try_fold(0, add_field).filter(|_| is_digits(fraction))?;
    let digits = fraction.bytes().chain([b'0'; 9]).take(9);
    Some(Duration::new(seconds, digits.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))))
}

/// Like [`parse_timestamp`], but requires a colon.
pub fn parse_clock_time(text: &str) -> Option<Duration> {
    parse_timestamp(text).filter(|_| text.contains(':'))
}

/// Whether `text` is a timestamp, such as `2.5` or `0:02`, rather than a row number.
pub fn is_timestamp(text: &str) -> bool {
    text.contains(['.', ':']) && parse_timestamp(text).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_timestamp_returns_milliseconds() {
        let cases = [
            ("215", Some(215_000)),
            ("2.5", Some(2500)),
            ("3:35", Some(215_000)),
            ("103:35.12", Some(6_215_120)),
            ("1:03:35,007", Some(3_815_007)),
            ("0.30000000000000004", Some(300)),
            ("", None),
            (":30", None),
            ("+3:35", None),
            ("1:2:3:4", None),
            ("1.2.3", None),
            ("99999999999:00", None),
        ];
        for (text, expected) in cases {
            assert_eq!(parse_timestamp(text).map(|time| time.as_millis()), expected, "{text}");
        }
    }
}
