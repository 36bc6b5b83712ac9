//! Removes the page text that Genius scrapers include: the heading, the song description, adverts and share buttons.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::description::{DESCRIPTION_KEYWORDS, MAX_DESCRIPTION_BYTES, MIN_PARAGRAPH_BYTES, is_description};
use super::label::SectionLabel;
use super::names;
use crate::text::formats::plain_text::{contains_any, get_prefix};

const ADVERT_HEADING: &str = "You might also like";
const TICKET_ADVERT_TEXT: &str = "Get tickets as low as";
/// The trailing text of a page, for each known version of the site.
const SHARE_BUTTON_SUFFIXES: [&str; 3] = ["EmbedShare URLCopyEmbedCopy", "EmbedShare Url:CopyEmbed:Copy", "Embed"];
/// The heading must end within this many bytes.
const MAX_HEADING_BYTES: usize = 1200;
/// The advert lists three songs, each as a title and an artist.
const ADVERT_LINE_COUNT: usize = 6;

/// Removes the leading page heading and the trailing share buttons.
pub fn strip_heading_and_buttons(text: &str) -> &str {
    let stripped = SHARE_BUTTON_SUFFIXES.iter().find_map(|button| text.strip_suffix(button)).map(strip_vote_count);
    let body = stripped.unwrap_or(text);
    strip_heading(body, stripped.is_some()).unwrap_or(body)
}

/// Strips a count such as "34" or "1.2K".
fn strip_vote_count(text: &str) -> &str {
    let is_digit = |c: char| c.is_ascii_digit();
    let thousands = text.strip_suffix('K').filter(|rest| rest.ends_with(is_digit));
    let stripped = thousands.unwrap_or(text).trim_end_matches(is_digit);
    match stripped.strip_suffix('.') {
        Some(rest) if thousands.is_some() => rest.trim_end_matches(is_digit),
        _ => stripped,
    }
}

fn strip_heading(text: &str, has_buttons: bool) -> Option<&str> {
    static LYRICS_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(" Lyrics"));
    let after_count = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_contributor_count = after_count.len() < text.len() && after_count.trim_start().starts_with("Contributor");
    let prefix = get_prefix(text, MAX_HEADING_BYTES).as_bytes();
    let searched = if has_contributor_count {
        prefix
    } else {
        &prefix[..memchr::memchr2(b'\n', b'\r', prefix).unwrap_or(prefix.len())]
    };
    let offset = LYRICS_FINDER.find(searched)?;
    let rest = &text[offset + " Lyrics".len()..];
    let lacks_separator = rest.starts_with(|c: char| c == '[' || c.is_uppercase());
    let ends_heading = has_buttons && (!rest.starts_with(' ') || offset < 100 && names::is_title_case(&text[..offset]));
    (has_contributor_count || lacks_separator || ends_heading || text.starts_with("Translations"))
        .then(|| strip_description(rest))
}

/// Removes the song description. It ends at a "Read More" link, or else at the first section header or non-prose line.
fn strip_description(text: &str) -> &str {
    static READ_MORE_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new("Read More"));
    if text.trim_start().starts_with('[') {
        return text;
    }
    let prefix = get_prefix(text, MAX_DESCRIPTION_BYTES);
    let header_offset = find_first_header(prefix);
    let prefix = &prefix[..header_offset.unwrap_or(prefix.len())];
    let is_link = |&offset: &usize| {
        prefix[..offset].trim_end().ends_with(['…', '.'])
            || prefix[offset..].lines().next().is_some_and(|line| line.trim() == "Read More")
    };
    if let Some(offset) = READ_MORE_FINDER.find_iter(prefix.as_bytes()).find(is_link) {
        return &text[offset + "Read More".len()..];
    }
    if let Some(offset) = header_offset.filter(|_| is_description(prefix)) {
        return &text[offset..];
    }
    let is_prose =
        |line: &&str| line.trim().is_empty() || line.trim_end().ends_with(['.', '”', '"', '!', '?', ':', '…', ')']);
    let (description, rest) = text.split_at(prefix.split_inclusive('\n').take_while(is_prose).map(str::len).sum());
    let precedes_header = rest.starts_with('[') && description.trim_end_matches(' ').ends_with(['.', '”']);
    let is_about_song = || {
        contains_any(description, DESCRIPTION_KEYWORDS)
            && (rest.starts_with('[') && description.lines().count() <= 2
                || description.lines().any(|line| line.len() >= MIN_PARAGRAPH_BYTES))
    };
    if rest.contains('\n') && (precedes_header || is_about_song()) { rest } else { text }
}

/// Returns the byte offset of the first section header, skipping other bracketed text.
fn find_first_header(text: &str) -> Option<usize> {
    let is_header = |&offset: &usize| {
        let line = get_prefix(&text[offset..], 200).lines().next().unwrap_or_default();
        line.ends_with(']') || SectionLabel::parse(line).is_some_and(|label| label.section.is_some())
    };
    memchr::memchr_iter(b'[', text.as_bytes()).find(is_header)
}

/// Returns the text before and after the first "You might also like" advert.
pub fn split_at_advert(text: &str) -> Option<(&str, &str)> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(ADVERT_HEADING));
    FINDER.find_iter(text.as_bytes()).find_map(|offset| {
        let after = &text[offset + ADVERT_HEADING.len()..];
        let is_mid_sentence = after.strip_prefix([' ', ',']).is_some_and(|words| !words.starts_with(['[', ' ']));
        (!is_mid_sentence).then(|| (&text[..offset], strip_suggestions(after)))
    })
}

/// Removes the list of suggested songs, which is present in text copied from a browser.
fn strip_suggestions(text: &str) -> &str {
    let mut lines = get_prefix(text, MAX_HEADING_BYTES).split_inclusive('\n');
    let Some(line_end) = lines.next().filter(|line| line.trim().is_empty()) else { return text };
    let (mut length, mut title_count) = (line_end.len(), 0);
    for _ in 0..ADVERT_LINE_COUNT {
        let Some(line) = lines.next().filter(|line| !line.trim().is_empty() && !line.starts_with('[')) else {
            return text;
        };
        length += line.len();
        title_count += usize::from(names::is_title_case(line) && line.contains(char::is_lowercase));
    }
    if title_count + 1 >= ADVERT_LINE_COUNT { &text[length..] } else { text }
}

/// Returns the text before and after "See … LiveGet tickets as low as $40".
pub fn split_at_ticket_advert(line: &str) -> Option<(&str, &str)> {
    memchr::memchr(b'$', line.as_bytes())?;
    let (before, price) = line.split_once(TICKET_ADVERT_TEXT)?;
    let after = price.trim_start_matches([' ', '$']).trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let advert = before.trim_end().strip_suffix("Live").and_then(|before| before.rfind("See "));
    Some((&before[..advert.unwrap_or(before.len())], after))
}

/// Whether `line` is the first line of a two-line ticket advert.
pub fn is_ticket_advert_heading(line: &str) -> bool {
    line.starts_with("See ") && line.ends_with(" Live")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vote_count_is_stripped_but_a_full_stop_is_not() {
        for (text, expected) in [("home34", "home"), ("home1.2K", "home"), ("home.7", "home."), ("OK", "OK")] {
            assert_eq!(strip_vote_count(text), expected);
        }
    }
}
