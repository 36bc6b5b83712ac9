//! Normalises Unicode characters so that equivalent text yields the same tokens.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::scan;
use crate::text::unicode::is_common_letter;

/// Cyrillic homoglyphs that lyrics sites insert into Latin words as a watermark, with their Latin equivalents.
#[rustfmt::skip]
const CYRILLIC_HOMOGLYPHS: [(char, char); 22] = [
    ('е', 'e'), ('а', 'a'), ('о', 'o'), ('р', 'p'), ('с', 'c'), ('у', 'y'), ('х', 'x'), ('і', 'i'), ('ѕ', 's'), ('ј', 'j'),
    ('Е', 'E'), ('А', 'A'), ('О', 'O'), ('Р', 'P'), ('С', 'C'), ('Х', 'X'), ('І', 'I'), ('В', 'B'), ('К', 'K'), ('М', 'M'),
    ('Н', 'H'), ('Т', 'T'),
];

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Removes leading and trailing whitespace and invisible characters.
pub fn trim_invisible(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c))
}

/// Overwrites `normalised` with `line` in NFC, with ASCII apostrophes and spaces. Other line terminators become LF.
///
/// Returns whether the result may contain characters other than common letters and Latin punctuation, or had homoglyphs.
pub fn normalise_line(line: &str, normalised: &mut String) -> bool {
    normalised.clear();
    let (mut rest, mut is_unusual) = (line, false);
    while let Some(offset) = scan::find_nonstandard_byte(rest.as_bytes()) {
        let is_unchanged = |c: char| is_common_letter(c) || matches!(c, ' '..='_' | 'a'..='~');
        let mut characters = rest[offset..].trim_start_matches(is_unchanged).chars();
        normalised.push_str(&rest[..rest.len() - characters.as_str().len()]);
        let Some(c) = characters.next() else {
            rest = "";
            break;
        };
        rest = characters.as_str();
        let follows_script =
            |scripts: std::ops::Range<char>| normalised.ends_with(|previous| scripts.contains(&previous));
        match c {
            '’' | '‘' | 'ʼ' | '´' | '`' | '′' | '‛' | '＇' | '\u{91}' | '\u{92}' => normalised.push('\''),
            '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                normalised.push('\n');
                is_unusual = true;
            }
            // Thai, Lao and Myanmar separate words with U+200B. In Arabic and Indic scripts, joiners are part of the
            // orthography.
            '\u{200b}' if follows_script('\u{e00}'..'\u{10a0}') => normalised.push(' '),
            '\u{200c}' | '\u{200d}' if follows_script('\u{600}'..'\u{e00}') => normalised.push(c),
            // An ANSI colour escape sequence.
            '\u{1b}' if let Some(code) = rest.strip_prefix('[') => {
                let end = code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
                rest = end.strip_prefix(['m', 'K']).unwrap_or(rest);
            }
            '♩'..='♬' | '🎵' | '🎶' => normalised.push(' '),
            _ if c.is_whitespace() => normalised.push(' '),
            _ if c.is_control() || is_invisible(c) => {}
            _ => {
                normalised.push(c);
                is_unusual |= !matches!(c, '÷' | '\u{2010}'..='\u{2026}');
            }
        }
    }
    normalised.push_str(rest);
    is_unusual |= replace_homoglyphs(normalised);
    if is_unusual {
        normalise_to_nfc(normalised);
    }
    is_unusual
}

pub fn normalise_to_nfc(text: &mut String) {
    let is_stable = |c: char| c.is_ascii() || is_common_letter(c);
    if !text.is_ascii() && !text.chars().all(is_stable) && is_nfc_quick(text.chars()) != IsNormalized::Yes {
        *text = text.nfc().collect();
    }
}

/// Returns whether `line` has Cyrillic letters and all of them are homoglyphs.
fn replace_homoglyphs(line: &mut String) -> bool {
    let to_latin = |c: char| CYRILLIC_HOMOGLYPHS.iter().find(|pair| pair.0 == c).map(|pair| pair.1);
    let mut cyrillic = line.chars().filter(|c| ('\u{400}'..'\u{530}').contains(c));
    // These bytes start U+0400 to U+047F, which include every homoglyph.
    if memchr::memchr2(0xd0, 0xd1, line.as_bytes()).is_none() || !cyrillic.all(|c| to_latin(c).is_some()) {
        return false;
    }
    *line = line
        .split_inclusive(' ')
        .flat_map(|word| {
            let is_mixed_script = word.bytes().any(|byte| byte.is_ascii_alphabetic());
            word.chars().map(move |c| to_latin(c).filter(|_| is_mixed_script).unwrap_or(c))
        })
        .collect();
    true
}
