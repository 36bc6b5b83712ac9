//! Timed formats whose timestamps have full-width characters, which Chinese and Japanese input methods produce.

use super::{lrc, substation, subtitles, transcript, ttml};

/// The first UTF-8 byte of every full-width form.
pub const LEAD_BYTE: u8 = 0xef;

/// Requires a timed format, so that a time in plain lyrics is unchanged.
pub fn matches_format(text: &str) -> bool {
    let detectors = [
        lrc::matches_format,
        subtitles::matches_format,
        substation::matches_format,
        transcript::matches_format,
        ttml::matches_format,
    ];
    let has_clock_time = text.split([':', '：']).skip(1).any(|rest| rest.starts_with(|c| to_ascii(c).is_ascii_digit()));
    has_clock_time.then(|| normalise_timestamps(text)).is_some_and(|normalised| {
        normalised != text && detectors.iter().any(|matches_format| matches_format(&normalised))
    })
}

/// Converts each clock time to ASCII, with its enclosing brackets and the subtitle arrow.
pub fn normalise_timestamps(text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    let mut start = 0;
    while let Some(offset) = characters[start..].iter().position(|&c| to_ascii(c).is_ascii_digit()) {
        start += offset;
        let is_time_character = |c: &&char| matches!(to_ascii(**c), '0'..=':' | '.' | ',');
        let run = &characters[start..][..characters[start..].iter().take_while(is_time_character).count()];
        let end = start + 1 + run.iter().rposition(|&c| to_ascii(c).is_ascii_digit()).unwrap_or(0);
        if characters[start..end].iter().any(|&c| to_ascii(c) == ':') {
            let get_ascii = |index: usize| characters.get(index).copied().map(to_ascii);
            let range = match (start.checked_sub(1).and_then(get_ascii), get_ascii(end)) {
                (Some('['), Some(']')) | (Some('<'), Some('>')) => start - 1..end + 1,
                (_, Some(' ')) => start..end + 1,
                _ => start..end,
            };
            characters[range].iter_mut().for_each(|c| *c = to_ascii(*c));
        }
        start = end;
    }
    String::from_iter(characters).replace("－－＞", "-->")
}

fn to_ascii(c: char) -> char {
    match c {
        '！'..='～' => char::from((u32::from(c) - u32::from('！')) as u8 + b'!'),
        '\u{3000}' => ' ',
        _ => c,
    }
}
