//! Detects boilerplate lines: credits, URLs, copyright statements and site notices.

use NoticeKind::*;

use super::keywords::{LabelKeyword, PrefixFilter};
use super::{keywords, names};
use crate::text::formats::plain_text::{contains_any, contains_ignoring_case};

/// Longer lines are never boilerplate, which protects songs without line breaks.
const MAX_BOILERPLATE_BYTES: usize = 400;

/// How a phrase of `NOTICES` is matched against a line.
#[derive(Clone, Copy, PartialEq)]
enum NoticeKind {
    /// The line starts with the phrase.
    Prefix,
    /// The line equals the phrase, ignoring punctuation.
    ExactLine,
    /// The line starts with the phrase and contains one of `LYRICS_REFERENCES`.
    PrefixAboutLyrics,
    /// The line starts with the phrase and begins the page footer.
    Footer,
}

/// Each phrase has lowercase ASCII letters and is at least 8 bytes long.
const NOTICES: &[(&str, NoticeKind)] = &[
    ("this lyrics is not for commercial", Prefix),
    ("these lyrics are not for commercial", Prefix),
    ("lyrics powered by", Prefix),
    ("lyrics provided by", Prefix),
    ("lyrics licensed", Prefix),
    ("lyrics courtesy of", Prefix),
    ("lyrics taken from", Prefix),
    ("lyrics submitted by", Prefix),
    ("lyrics are property", Prefix),
    ("lyrics are provided", Prefix),
    ("all lyrics are property", Prefix),
    ("all lyrics provided", Prefix),
    ("all rights reserved", Prefix),
    ("used by permission", Prefix),
    ("public domain", ExactLine),
    ("todos os direitos reservados", Prefix),
    ("todos los derechos reservados", Prefix),
    ("powered by lyricfind", Prefix),
    ("powered by musixmatch", Prefix),
    ("get tickets as low as", Prefix),
    ("peak billboard position", Prefix),
    ("subtitles by", Prefix),
    ("captions by", Prefix),
    ("synced by", Prefix),
    ("sync and corrections by", Prefix),
    ("send corrections to", Prefix),
    ("page tools correct", Prefix),
    ("do not edit the lyrics", Prefix),
    ("for use solely with the songselect", Prefix),
    ("note: reproduction of this", Prefix),
    ("paroles de la chanson", Prefix),
    ("paroles2chansons", Prefix),
    ("testo della canzone", Prefix),
    ("letra de la canción", Prefix),
    ("letra da música", Prefix),
    ("songtext powered by", Prefix),
    ("alle rechte vorbehalten", Prefix),
    ("tous droits réservés", Prefix),
    ("tutti i diritti riservati", Prefix),
    ("wszelkie prawa zastrzeżone", Prefix),
    ("tekst piosenki", Prefix),
    ("Текст песни", Prefix),
    ("viu algum erro", Prefix),
    ("read more: ", PrefixAboutLyrics),
    ("click here for", PrefixAboutLyrics),
    ("thanks to ", PrefixAboutLyrics),
    ("find more ", PrefixAboutLyrics),
    ("correct these", PrefixAboutLyrics),
    ("print these", PrefixAboutLyrics),
    ("add song meaning", ExactLine),
    ("add to playlist", ExactLine),
    ("advertisement", ExactLine),
    ("sponsored links", ExactLine),
    ("report a problem", ExactLine),
    ("report illegal content", ExactLine),
    ("edit lyrics", ExactLine),
    ("submit lyrics", ExactLine),
    ("correct lyrics", ExactLine),
    ("print lyrics", ExactLine),
    ("share lyrics", ExactLine),
    ("share url", ExactLine),
    ("translate to english", ExactLine),
    ("submit corrections", Footer),
    ("dodaj interpretację", Footer),
    ("historia edycji tekstu", Footer),
    ("poznaj historię zmian", Footer),
    ("tłumaczenie:", Footer),
    ("how to format lyrics", Footer),
];

const LYRICS_REFERENCES: &[&str] = &["these lyrics", "lyrics at", "lyrics |", "lyrics to the", "correcting"];
/// Lowercase phrases that match anywhere in a line.
const COPYRIGHT_PHRASES: &[&str] = &["all rights reserved", "lyrics (c)", "lyrics ©", "copyright ©"];
/// Footer prefixes that are unambiguous even in a song without line breaks.
const INLINE_FOOTERS: &[&str] =
    &["*** This Lyrics", "Submit Corrections", "Writer(s):", "Songwriters:", "Lyrics powered by", "Source: "];
const URL_PREFIXES: &[&str] = &["www."];
const URL_SUFFIXES: &[&str] = &[".com", ".net", ".org", ".com.br", ".co.uk"];

static NOTICE_PREFIX_FILTER: PrefixFilter = {
    let (mut filter, mut row) = (PrefixFilter::EMPTY, 0);
    while row < NOTICES.len() {
        filter.insert(
            NOTICES[row].0.as_bytes().first_chunk::<8>().expect("each phrase in NOTICES must have at least 8 bytes"),
        );
        row += 1;
    }
    filter
};

/// Whether the first 8 bytes of `line` may match a notice. False positives are possible.
#[inline(always)]
pub fn has_notice_prefix(line: &[u8]) -> bool {
    line.first_chunk::<8>().is_some_and(|prefix| NOTICE_PREFIX_FILTER.may_contain(prefix))
}

fn match_notice(line: &str) -> Option<NoticeKind> {
    let line = line.trim_start_matches(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    if !has_notice_prefix(line.as_bytes()) {
        return None;
    }
    NOTICES.iter().find_map(|&(phrase, kind)| {
        let (prefix, rest) = line.split_at_checked(phrase.len())?;
        let is_match = prefix.eq_ignore_ascii_case(phrase)
            && match kind {
                ExactLine => !rest.contains(char::is_alphanumeric),
                PrefixAboutLyrics => contains_any(&line.to_ascii_lowercase(), LYRICS_REFERENCES),
                Prefix | Footer => true,
            };
        is_match.then_some(kind)
    })
}

/// Whether `line` starts a page footer, after which no lyrics follow.
pub fn is_footer_start(line: &str) -> bool {
    match_notice(line) == Some(Footer)
}

/// Removes the footer from a song without line breaks.
pub fn strip_inline_footer(song: &str) -> &str {
    let tail_start = song.floor_char_boundary(song.len().saturating_sub(MAX_BOILERPLATE_BYTES));
    let footer = INLINE_FOOTERS.iter().filter_map(|footer| song[tail_start..].find(footer)).min();
    footer.map_or(song, |offset| song[..tail_start + offset].trim_end_matches(['*', ' ']))
}

pub fn is_boilerplate(line: &str) -> bool {
    let has_pipe = || memchr::memchr(b'|', line.as_bytes()).is_some();
    is_notice_or_credit(line)
        || line.len() <= MAX_BOILERPLATE_BYTES
            && (is_copyright_or_url(line)
                || is_tracking_id(line)
                || is_ccli_licence(line)
                || is_link(line)
                || has_pipe() && is_writer_list(line))
}

/// The subset of `is_boilerplate` that applies to lines without digits or symbols.
pub fn is_notice_or_credit(line: &str) -> bool {
    line.len() <= MAX_BOILERPLATE_BYTES && (match_notice(line).is_some() || is_credit(line))
}

/// Matches a CCLI licence line, such as "CCLI Song # 1234", in any language.
pub fn is_ccli_licence(line: &str) -> bool {
    line.contains("CCLI") && line.contains(|c: char| c.is_ascii_digit())
}

/// Matches a list of full names, such as "Ada Quill | Bo Tern".
pub fn is_writer_list(line: &str) -> bool {
    let is_full_name = |name: &str| names::is_name_list(name) && (2..=4).contains(&names::count_words(name));
    line.contains(['|', ',']) && line.split(['|', ',']).all(is_full_name)
}

/// Matches a link such as "Translate these lyrics »", but not a French quotation.
fn is_link(line: &str) -> bool {
    line.ends_with(" »")
        && !line.contains('«')
        && contains_any(&line.to_lowercase(), &["lyric", "tekst", "letra", "paroles", "testo", "songtext"])
}

/// Whether `line` has a copyright symbol followed by a year or a rights holder. The symbol alone also occurs in
/// mojibake.
fn is_copyright_notice(line: &str) -> bool {
    let Some((before, after)) = line.split_once(['©', '℗']) else { return false };
    let has_year = after.split(|c: char| !c.is_ascii_digit()).any(|number| number.len() == 4);
    let is_rights_holder = names::is_title_case(after) && names::count_words(after) > 1
        || before.is_empty() && names::count_words(after) <= 3;
    !before.ends_with(char::is_alphabetic) && (has_year || is_rights_holder && !names::has_lyric_word(line))
}

/// Matches credits such as "Songwriters: …" and "Words and music by …".
fn is_credit(line: &str) -> bool {
    let (mut rest, mut role_count, mut has_credit_keyword) = (line, 0, false);
    while let Some((before, token, after)) = keywords::split_next_token(rest) {
        if role_count > 0 && before.contains([':', '：']) {
            let value = rest.trim_start_matches([' ', ':', '：', ')']);
            let is_uncased = !value.contains(|c: char| c.is_lowercase() || c.is_uppercase());
            return has_credit_keyword || is_uncased || names::is_name_list(value);
        }
        let matches_any = |words: &[&str]| contains_ignoring_case(words, token);
        match keywords::find_keyword(token) {
            Some(LabelKeyword::Credit) => (role_count, has_credit_keyword) = (role_count + 1, true),
            Some(LabelKeyword::Role) => role_count += 1,
            _ if role_count == 0 => return false,
            _ if matches_any(&["by", "por", "par", "von"]) => {
                return after.trim_start().starts_with([':', '：'])
                    || names::is_name_list(after)
                    || names::is_delimited_name_list(after);
            }
            _ if matches_any(&["and", "s", "e", "y", "et", "und"]) => {}
            // "Copyright 1999 …"
            _ => {
                return has_credit_keyword && (matches_any(&["c"]) || token.len() == 4 && token.parse::<u16>().is_ok());
            }
        }
        rest = after;
    }
    has_credit_keyword && rest.contains([':', '：'])
}

fn is_copyright_or_url(line: &str) -> bool {
    // Prefilter: look for a byte pair of a URL, "©", "℗" or "(c)". The fold is branchless so that it vectorises.
    let bytes = line.as_bytes();
    let is_candidate_pair = |(&byte, &next): (&u8, &u8)| {
        (byte == b'.') & next.is_ascii_alphabetic()
            | (byte == b':') & (next == b'/')
            | (byte == 0xc2) & (next == 0xa9)
            | (byte == 0x84) & (next == 0x97)
            | (byte == b'(') & (next | 0x20 == b'c')
    };
    if !bytes
        .iter()
        .zip(bytes.get(1..).unwrap_or_default())
        .fold(false, |has_candidate, pair| has_candidate | is_candidate_pair(pair))
    {
        return false;
    }
    if is_copyright_notice(line) {
        return true;
    }
    let line = line.to_ascii_lowercase();
    let is_url = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        URL_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            || URL_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
    };
    // A URL inside a longer sentence counts as lyrics.
    let is_standalone = || {
        let max_word_count = if line.contains("://") { 6 } else { 3 };
        line.split_whitespace().count() <= max_word_count || line.contains("lyric")
    };
    contains_any(&line, COPYRIGHT_PHRASES)
        || (line.split([' ', ':']).any(is_url) || line.contains("http") && line.contains("://")) && is_standalone()
}

/// Matches a Musixmatch tracking ID, such as "(1409620000000)".
fn is_tracking_id(line: &str) -> bool {
    let digits = line.trim_matches(['(', ')']);
    digits.len() >= 12 && digits.bytes().all(|byte| byte.is_ascii_digit())
}
