//! Parsers that convert lyric formats to plain text.
//!
//! The format is detected from the content, because lyrics in a table cell or an audio tag have no file name.

mod chordpro;
pub mod chords;
pub mod error_pages;
mod full_width;
mod html;
pub mod json;
mod lrc;
mod lyricsfile;
pub mod office;
pub mod plain_text;
pub mod rtf;
mod substation;
mod subtitles;
mod timed;
mod transcript;
pub mod translation;
mod ttml;
mod ultrastar;
mod worship;
mod xml;

use std::borrow::Cow;

use FormatHint::*;

use crate::Reason;
use crate::ml::dense::simd;
pub use html::{decode_entities, has_entities};
#[cfg(feature = "input")]
pub use {lyricsfile::matches_format as is_lyricsfile, xml::get_root_name};

/// Maximum number of nested formats, such as LRC inside entity-escaped HTML.
const MAX_NESTING_DEPTH: usize = 3;

/// The hint, the detector and the parser of a format.
type LyricFormat = (FormatHint, fn(&str) -> bool, fn(&str) -> Result<String, Reason>);

/// A cheap necessary condition for a format. Most texts satisfy none, so no `matches_format` function runs.
#[derive(Clone, Copy)]
enum FormatHint {
    /// The first byte is one of these.
    FirstByte(&'static [u8]),
    /// The text contains this byte.
    Byte(u8),
    /// The text contains `>`, `&` or `{`.
    Markup,
    /// The text contains `[` followed by a digit, a lowercase letter or `/`.
    BracketTag,
    SingleLine,
}

/// In priority order: the first matching format parses the text.
const FORMATS: &[LyricFormat] = &[
    (
        FirstByte(b"`"),
        |text| strip_code_fence(text).is_some(),
        |text| Ok(strip_code_fence(text).unwrap_or(text).into()),
    ),
    (FirstByte(b"{"), rtf::matches_format, rtf::extract_text),
    (FirstByte(b"{["), json::matches_format, json::extract_text),
    (FirstByte(b"vmlp#%-\"'"), lyricsfile::matches_format, lyricsfile::extract_text),
    (FirstByte(b"<"), office::matches_format, office::extract_text),
    (FirstByte(b"<"), worship::matches_format, worship::extract_text),
    (Byte(full_width::LEAD_BYTE), full_width::matches_format, |text| Ok(full_width::normalise_timestamps(text))),
    (FirstByte(b"<"), ttml::matches_format, ttml::extract_text),
    (SingleLine, has_escaped_breaks, |text| Ok(unescape_breaks(text))),
    (FirstByte(b"#:"), ultrastar::matches_format, |text| Ok(ultrastar::extract_text(text))),
    (FirstByte(b"[;"), substation::matches_format, |text| Ok(substation::extract_text(text))),
    (Markup, subtitles::matches_format, |text| Ok(subtitles::extract_text(text))),
    (FirstByte(b"0123456789({"), transcript::matches_format, |text| Ok(transcript::extract_text(text))),
    (Markup, html::matches_format, html::extract_text),
    (BracketTag, lrc::matches_format, |text| Ok(lrc::extract_text(text))),
    (Markup, chordpro::matches_format, |text| Ok(chordpro::extract_text(text))),
    (BracketTag, chords::has_ultimate_guitar_tags, |text| Ok(chords::strip_ultimate_guitar_tags(text))),
    (Markup, html::has_entities, |text| Ok(html::decode_entities(text))),
];

/// Whether `prefix` starts a lyric format that could be misdetected as CSV.
#[cfg(feature = "input")]
pub fn is_non_tabular_format(prefix: &[u8]) -> bool {
    let prefix = String::from_utf8_lossy(&prefix[..prefix.len().min(1024)]);
    let prefix = prefix.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let detectors = [
        substation::matches_format,
        ultrastar::matches_format,
        rtf::matches_format,
        worship::matches_format,
        lyricsfile::matches_format,
    ];
    detectors.iter().any(|matches_format| matches_format(prefix))
}

/// Returns the legacy encoding that the XML declaration, HTML `meta` element or UltraStar header of `bytes` specifies.
#[cfg(feature = "input")]
pub fn find_declared_encoding(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    const ISO_2022_ESCAPE: u8 = 0x1b;
    let bytes = Some(bytes.trim_ascii_start()).filter(|bytes| matches!(bytes, [b'#' | b'<', ..]))?;
    // An editor that converts a file to UTF-8 does not update its declaration.
    let is_legacy = str::from_utf8(bytes)
        .map_or_else(|error| error.error_len().is_some(), |text| text.is_ascii() && bytes.contains(&ISO_2022_ESCAPE));
    let text = is_legacy.then(|| String::from_utf8_lossy(bytes))?;
    let header_label = xml::find_encoding_label(&text).or_else(|| ultrastar::find_encoding_label(&text));
    let labels = header_label.map(str::to_owned).into_iter().chain(html::iter_encoding_labels(&text));
    labels
        .filter_map(|label| encoding_rs::Encoding::for_label(label.as_bytes()))
        .find(|encoding| encoding.output_encoding() != encoding_rs::UTF_8)
}

/// Converts `raw_text` to plain text, preserving section headers.
pub fn to_plain_text(raw_text: &str) -> Result<Cow<'_, str>, Reason> {
    let mut text = Cow::Borrowed(raw_text);
    for _ in 0..MAX_NESTING_DEPTH {
        let bytes = text.as_bytes();
        let (has_markup, has_bracket_tag) = detect_hints(bytes);
        let matches_hint = |hint: FormatHint| match hint {
            FirstByte(first_bytes) => bytes.first().is_some_and(|first| first_bytes.contains(first)),
            Byte(byte) => memchr::memchr(byte, bytes).is_some(),
            Markup => has_markup,
            BracketTag => has_bracket_tag,
            SingleLine => memchr::memchr(b'\n', bytes).is_none(),
        };
        match FORMATS.iter().find(|(hint, matches_format, _)| matches_hint(*hint) && matches_format(&text)) {
            Some((.., extract_text)) => text = Cow::Owned(extract_text(&text)?),
            None => break,
        }
    }
    Ok(text)
}

simd! {
    /// Returns whether the [`Markup`] and [`BracketTag`] hints hold. The loop has no early exit, so that it vectorises.
    fn detect_hints(text: &[u8]) -> (bool, bool) {
        let get_hint_bits = |byte: u8, next: u8| {
            let has_bracket_tag = (byte == b'[') & ((b'/'..=b'9').contains(&next) | next.is_ascii_lowercase());
            u8::from((byte == b'>') | (byte == b'&') | (byte == b'{')) | u8::from(has_bracket_tag) << 1
        };
        let last_bits = text.last().map_or(0, |&byte| get_hint_bits(byte, 0));
        let hint_bits = text.iter().zip(text.get(1..).unwrap_or_default()).fold(last_bits, |hint_bits, (&byte, &next)| hint_bits | get_hint_bits(byte, next));
        (hint_bits & 1 != 0, hint_bits & 2 != 0)
    }
}

/// Returns the content of a Markdown code block, in which chat programs wrap text.
fn strip_code_fence(text: &str) -> Option<&str> {
    Some(text.strip_circumfix("```", "```")?.split_once('\n')?.1.trim())
}

/// Whether `text` contains a backslash followed by "n", which exports often use for a line break.
fn has_escaped_breaks(text: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), b"\\n").is_some()
}

fn unescape_breaks(text: &str) -> String {
    text.replace("\\r\\n", "\n").replace("\\n", "\n").replace("\\'", "'").replace("\\\"", "\"")
}
