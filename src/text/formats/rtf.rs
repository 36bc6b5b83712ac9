//! Rich Text Format. Existing crates do not decode code pages, which corrupts non-ASCII text.

use std::borrow::Cow;
use std::collections::HashMap;

use encoding_rs::Encoding;
use yore::code_pages::{CP437, CP850, CP852};

use crate::Reason;

pub const MAGIC: &str = "{\\rtf";
const MAX_DEPTH: usize = 256;
/// Groups that start with these control words are not body text.
#[rustfmt::skip]
const SKIPPED_DESTINATIONS: &[&str] = &[
    "fonttbl", "colortbl", "stylesheet", "info", "pict", "object", "fldinst", "footnote", "listtext", "pntext",
    "header", "headerl", "headerr", "headerf", "footer", "footerl", "footerr", "footerf", "NeXTGraphic",
    "sp", "shprslt",
];
#[rustfmt::skip]
const CHARACTER_CONTROL_WORDS: &[(&str, char)] = &[
    ("par", '\n'), ("line", '\n'), ("sect", '\n'), ("page", '\n'), ("cell", '\n'), ("tab", ' '), ("emspace", ' '),
    ("enspace", ' '), ("emdash", '—'), ("endash", '–'), ("lquote", '‘'), ("rquote", '’'), ("ldblquote", '“'),
    ("rdblquote", '”'),
];
/// Maps each `fcharset` value to its code page.
#[rustfmt::skip]
const CHARSET_CODE_PAGES: &[(i32, i32)] = &[
    (0, 1252), (77, 10000), (89, 10007), (128, 932), (129, 949), (134, 936), (136, 950), (161, 1253), (162, 1254), (163, 1258), (177, 1255),
    (178, 1256), (186, 1257), (204, 1251), (222, 874), (238, 1250), (254, 437), (255, 850),
];

pub fn matches_format(text: &str) -> bool {
    text.starts_with(MAGIC)
}

/// Formatting state that applies until the group's closing brace.
#[derive(Clone, Copy, Default)]
struct RtfGroupState {
    is_skipped: bool,
    is_hidden: bool,
    font: i32,
    /// Number of fallback characters that follow each Unicode escape.
    fallback_char_count: usize,
}

#[derive(Default)]
struct RtfParser {
    /// The output, in UTF-16 because Unicode escapes are UTF-16 code units.
    utf16_units: Vec<u16>,
    /// Bytes buffered so that multi-byte sequences are decoded together.
    pending_bytes: Vec<u8>,
    group: RtfGroupState,
    group_stack: Vec<RtfGroupState>,
    code_page: i32,
    default_font: i32,
    font_code_pages: HashMap<i32, i32>,
    skip_count: usize,
    has_unsupported_code_page: bool,
}

pub fn extract_text(text: &str) -> Result<String, Reason> {
    parse_document(text, false)
}

/// Parses a document whose non-ASCII `bytes` are unescaped, and so are in the code page of their font.
#[cfg(feature = "input")]
pub fn extract_text_from_bytes(bytes: &[u8]) -> Result<String, Reason> {
    parse_document(&encoding_rs::mem::decode_latin1(bytes), true)
}

/// If `has_raw_bytes`, each character of `text` is one byte of the document.
fn parse_document(mut text: &str, has_raw_bytes: bool) -> Result<String, Reason> {
    let mut parser = RtfParser {
        group: RtfGroupState { fallback_char_count: 1, ..RtfGroupState::default() },
        ..RtfParser::default()
    };
    while let Some((c, rest)) = split_first_char(text) {
        text = rest;
        match c {
            '{' if parser.group_stack.len() == MAX_DEPTH => return Err(Reason::Unreadable),
            '{' => parser.group_stack.push(parser.group),
            '}' => {
                parser.decode_bytes();
                (parser.group, parser.skip_count) = (parser.group_stack.pop().unwrap_or_default(), 0);
            }
            '\\' => text = parser.parse_control_sequence(rest),
            '\n' | '\r' | '\0' => {}
            _ if has_raw_bytes && !c.is_ascii() => text = parser.push_raw_byte(c as u8, rest),
            _ => parser.push_char(c),
        }
    }
    parser.decode_bytes();
    (!parser.has_unsupported_code_page).then(|| String::from_utf16_lossy(&parser.utf16_units)).ok_or(Reason::Unreadable)
}

fn split_first_char(text: &str) -> Option<(char, &str)> {
    let mut characters = text.chars();
    Some((characters.next()?, characters.as_str()))
}

fn find_encoding(code_page: i32) -> Option<&'static Encoding> {
    let label = match code_page {
        0 => "windows-1252",
        866 => "ibm866",
        932 => "shift_jis",
        936 => "gbk",
        950 => "big5",
        10000 => "macintosh",
        10007 => "x-mac-cyrillic",
        65001 => "utf-8",
        _ => &format!("windows-{code_page}"),
    };
    Encoding::for_label(label.as_bytes())
}

/// Returns `None` if `bytes` is not ASCII and `code_page` is unsupported.
fn decode_code_page(bytes: &[u8], code_page: i32) -> Option<Cow<'_, str>> {
    Some(match code_page {
        _ if bytes.is_ascii() => String::from_utf8_lossy(bytes),
        437 => CP437.decode(bytes),
        850 => CP850.decode(bytes),
        852 => CP852.decode(bytes),
        _ => find_encoding(code_page)?.decode_without_bom_handling(bytes).0,
    })
}

impl RtfParser {
    /// Processes the control word or symbol after a backslash and returns the remaining text.
    fn parse_control_sequence<'a>(&mut self, text: &'a str) -> &'a str {
        let after_word = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let word = &text[..text.len() - after_word.len()];
        if word.is_empty() {
            return split_first_char(text).map_or("", |(symbol, rest)| self.process_control_symbol(symbol, rest));
        }
        let digits = after_word.trim_prefix('-');
        let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        self.process_control_word(word, after_word[..after_word.len() - rest.len()].parse().unwrap_or(1));
        rest.trim_prefix(' ')
    }

    fn process_control_symbol<'a>(&mut self, symbol: char, rest: &'a str) -> &'a str {
        match symbol {
            '\'' if let Some(byte) = rest.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) => {
                self.push_byte(byte);
                return &rest[2..];
            }
            '*' => self.group.is_skipped = true,
            '\n' | '\r' => self.push_char('\n'),
            '~' => self.push_char(' '),
            '_' => self.push_char('-'),
            '\\' | '{' | '}' => self.push_char(symbol),
            _ => {}
        }
        rest
    }

    fn process_control_word(&mut self, word: &str, parameter: i32) {
        self.decode_bytes();
        match word {
            "ansicpg" => self.code_page = parameter,
            "mac" => self.code_page = 10000,
            "pc" => self.code_page = 437,
            "pca" => self.code_page = 850,
            "deff" => (self.default_font, self.group.font) = (parameter, parameter),
            "f" => self.group.font = parameter,
            "fcharset" if let Some(&(_, code_page)) = CHARSET_CODE_PAGES.iter().find(|entry| entry.0 == parameter) => {
                self.font_code_pages.entry(self.group.font).or_insert(code_page);
            }
            // A font's code page supersedes its character set.
            "cpg" => _ = self.font_code_pages.insert(self.group.font, parameter),
            "plain" => (self.group.is_hidden, self.group.font) = (false, self.default_font),
            "v" | "deleted" => self.group.is_hidden = parameter != 0,
            // A shape is an ignorable destination, but it may contain a text box.
            "shpinst" => self.group.is_skipped = self.group_stack.last().is_some_and(|parent| parent.is_skipped),
            "shptxt" => self.push_char('\n'),
            "uc" => self.group.fallback_char_count = parameter.max(0) as usize,
            "u" => {
                self.skip_count = 0;
                if self.accept_next_char() {
                    // Code units above 32,767 are written as negative numbers.
                    self.utf16_units.push(parameter as u16);
                }
                self.skip_count = self.group.fallback_char_count;
            }
            _ if let Some(&(_, c)) = CHARACTER_CONTROL_WORDS.iter().find(|entry| entry.0 == word) => self.push_char(c),
            _ => self.group.is_skipped |= SKIPPED_DESTINATIONS.contains(&word),
        }
    }

    /// Returns whether the next character belongs in the output, and decrements `skip_count`.
    fn accept_next_char(&mut self) -> bool {
        let is_fallback = self.skip_count > 0;
        self.skip_count = self.skip_count.saturating_sub(1);
        !(is_fallback || self.group.is_skipped || self.group.is_hidden)
    }

    fn push_byte(&mut self, byte: u8) {
        if self.accept_next_char() {
            self.pending_bytes.push(byte);
        }
    }

    /// Returns the remaining text. The trail byte of an unescaped double-byte character may be `\`, `{` or `}`.
    fn push_raw_byte<'a>(&mut self, byte: u8, text: &'a str) -> &'a str {
        self.push_byte(byte);
        let is_lead_byte = find_encoding(self.get_code_page())
            .is_some_and(|encoding| !encoding.is_single_byte() && encoding.decode_without_bom_handling(&[byte]).1);
        let Some((trail, rest)) = split_first_char(text).filter(|&(c, _)| is_lead_byte && c >= '@') else {
            return text;
        };
        self.push_byte(trail as u8);
        rest
    }

    fn push_char(&mut self, c: char) {
        // The second byte of a Chinese or Japanese character may be written as ASCII.
        if c.is_ascii() {
            self.push_byte(c as u8);
        } else if self.accept_next_char() {
            self.decode_bytes();
            self.utf16_units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
        }
    }

    fn get_code_page(&self) -> i32 {
        *self.font_code_pages.get(&self.group.font).unwrap_or(&self.code_page)
    }

    fn decode_bytes(&mut self) {
        if !self.pending_bytes.is_empty() {
            match decode_code_page(&self.pending_bytes, self.get_code_page()) {
                Some(text) => self.utf16_units.extend(text.encode_utf16()),
                None => self.has_unsupported_code_page = true,
            }
            self.pending_bytes.clear();
        }
    }
}
