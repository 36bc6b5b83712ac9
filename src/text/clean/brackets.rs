//! Classifies bracketed text as a section header, a repeat marker, an annotation, a chord or lyrics.

use super::keywords::{LabelKeyword, LyricLikelihood};
use super::label::SectionLabel;
use super::{boilerplate, keywords, label, names};
use crate::text::formats::chords;
use crate::text::formats::plain_text::contains_ignoring_case;

/// Bracketed text of this length or more is treated as lyrics.
const MAX_BRACKETED_BYTES: usize = 300;

/// The opening character, the closing character, and whether the pair usually encloses annotations rather than backing
/// vocals.
const BRACKET_PAIRS: [(char, char, bool); 8] = [
    ('[', ']', true),
    ('(', ')', false),
    ('{', '}', true),
    ('<', '>', true),
    ('*', '*', false),
    ('【', '】', true),
    ('［', '］', true),
    ('（', '）', false),
];

/// The classification of the text between a pair of brackets.
pub enum BracketContent<'a> {
    Label(SectionLabel<'a>),
    /// A performer's name or a comment.
    Annotation,
    /// A chord symbol, which may occur inside a word.
    Chord,
    /// Lyrics, with the brackets and any speaker prefix removed.
    Lyrics(&'a str),
}

/// Finds the first bracket pair to remove from `line`. Returns the text before it, its classification and the text
/// after it.
pub fn split_at_brackets(line: &str) -> Option<(&str, BracketContent<'_>, &str)> {
    let is_opening_byte = |&(_, byte): &(usize, u8)| matches!(byte, b'[' | b'(' | b'{' | b'<' | b'*' | 0xe3 | 0xef);
    line.bytes().enumerate().filter(is_opening_byte).find_map(|(offset, _)| {
        let (before, remainder) = line.split_at(offset);
        let open = remainder.chars().next()?;
        let &(_, close, is_annotation_pair) = BRACKET_PAIRS.iter().find(|pair| pair.0 == open)?;
        let remainder = &remainder[open.len_utf8()..];
        let (length, _) = remainder
            .char_indices()
            .take_while(|&(offset, _)| offset < MAX_BRACKETED_BYTES)
            .find(|&(_, c)| c == close)?;
        let (content, after) = (remainder[..length].trim_ascii(), &remainder[length + close.len_utf8()..]);
        let classification = match open {
            '{' => classify_braces(content, before, after),
            _ if is_annotation_pair => classify_square_brackets(content, before, after),
            _ => classify_parentheses(content, before, after)?,
        };
        Some((before, classification, after))
    })
}

/// Classifies the `content` of square brackets that span a whole line. Returns `None` if it is too long or contains
/// another `]`.
pub fn classify_bracketed_line(content: &str) -> Option<BracketContent<'_>> {
    (content.len() < MAX_BRACKETED_BYTES && !content.bytes().any(|byte| byte == b']'))
        .then(|| classify_square_brackets(content.trim_ascii(), "", ""))
}

/// Returns `None` for backing vocals, which is the default for parentheses.
fn classify_parentheses<'a>(content: &'a str, before: &str, after: &str) -> Option<BracketContent<'a>> {
    let is_entire_line = before.is_empty() && after.is_empty();
    let Some(label) = SectionLabel::parse(content) else {
        return (is_entire_line && boilerplate::is_boilerplate(content)).then_some(BracketContent::Annotation);
    };
    let is_label = match label.section {
        _ if is_entire_line && has_trailing_remark(&label, true) => true,
        _ if label.lyric_likelihood == LyricLikelihood::Never => {
            label.rest.is_empty() || label.has_repeat_keyword || has_trailing_names(label.rest)
        }
        _ if label.is_direction && label.section.is_none() => label.rest.is_empty(),
        // "(Repeat)" directly after the word "repeat" is a backing vocal.
        None => label.rest.is_empty() && !ends_with_word(before, content),
        Some(_) if !is_entire_line || label.lyric_likelihood == LyricLikelihood::Often => false,
        Some(_) => content.starts_with(char::is_uppercase) && (label.rest.is_empty() || has_trailing_names(label.rest)),
    };
    is_label.then_some(BracketContent::Label(label))
}

/// Whether a short performance remark follows the section header, as in "Chorus 2x w/ ad libs".
pub fn has_trailing_remark(label: &SectionLabel, in_brackets: bool) -> bool {
    const MAX_REMARK_WORD_COUNT: usize = 6;
    let Some(section) = label.section.filter(|_| label.lyric_likelihood == LyricLikelihood::Never) else {
        return false;
    };
    let rest = label.rest.trim_start();
    let is_delimited = in_brackets && (section.number.is_some() || rest.starts_with([':', '-', '–', ',', '~', '(']));
    (is_delimited || label.repeat_count.is_some() || rest.starts_with("w/"))
        && names::count_words(rest) <= MAX_REMARK_WORD_COUNT
        && !names::has_lyric_word(rest)
}

fn ends_with_word(text: &str, word: &str) -> bool {
    let text = text.trim_end().as_bytes();
    text.len().checked_sub(word.len()).is_some_and(|offset| text[offset..].eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether `rest`, the text after a label, is a separator followed by performer names.
pub fn has_trailing_names(rest: &str) -> bool {
    rest.trim_start().starts_with([':', '-', '–', '—', '(', '[', '：']) && names::is_name_list(rest)
}

/// Like `classify_square_brackets`, but defaults to lyrics, because braces often enclose backing vocals.
fn classify_braces<'a>(content: &'a str, before: &str, after: &str) -> BracketContent<'a> {
    let is_name = before.is_empty() && names::is_name_list(content) && names::count_words(content) <= 3;
    match classify_square_brackets(content, before, after) {
        BracketContent::Annotation
            if !is_name && !content.contains(['*', ':', '?']) && !has_annotation_keyword(content) =>
        {
            BracketContent::Lyrics(content)
        }
        classification => classification,
    }
}

fn has_annotation_keyword(text: &str) -> bool {
    let tokens = std::iter::successors(keywords::split_next_token(text), |token| keywords::split_next_token(token.2));
    tokens.enumerate().any(|(index, (_, token, _))| match keywords::find_keyword(token) {
        Some(LabelKeyword::Direction | LabelKeyword::Annotation | LabelKeyword::Credit | LabelKeyword::Instrument) => {
            true
        }
        Some(LabelKeyword::Role) => index == 0 || contains_ignoring_case(&["lyrics", "music", "vocals"], token),
        _ => false,
    })
}

/// Defaults to an annotation unless `content` is a label, a chord or a lyric phrase.
fn classify_square_brackets<'a>(content: &'a str, before: &str, after: &str) -> BracketContent<'a> {
    if let Some(mut label) = SectionLabel::parse(content) {
        let is_sentence = label.lyric_likelihood != LyricLikelihood::Never
            && !label.has_repeat_keyword
            && label.rest.starts_with(' ')
            && label.rest[1..].starts_with(char::is_lowercase)
            && names::count_words(label.rest) >= 2;
        if !is_sentence || label.is_direction {
            label.repeat_count = label
                .repeat_count
                .or_else(|| label::split_repeat_count(label.rest).map(|(_, repeat_count)| repeat_count));
            return BracketContent::Label(label);
        }
    }
    if chords::is_chord(content) || after.starts_with(char::is_alphabetic) && chords::is_chord_in_any_notation(content)
    {
        return BracketContent::Chord;
    }

    let mut rest = content;
    while let Some((_, token, after)) = keywords::split_next_token(rest) {
        match keywords::find_keyword(token) {
            // The performer may precede the section name: "[Name - Chorus]".
            Some(LabelKeyword::Section(_, LyricLikelihood::Never) | LabelKeyword::PrePrefix)
                if let Some(label) = SectionLabel::parse(rest) =>
            {
                return BracketContent::Label(label);
            }
            Some(LabelKeyword::Section(_, LyricLikelihood::Seldom))
                if names::is_title_case(content)
                    && let Some(label) = SectionLabel::parse(rest) =>
            {
                return BracketContent::Label(label);
            }
            _ => {}
        }
        rest = after;
    }
    let (has_speaker, words) =
        content.split_once(':').map_or((false, content), |(_, words)| (true, words.trim_start()));
    let is_inline = !before.is_empty() && !has_speaker;
    let is_lyrics = !has_annotation_keyword(content)
        && words.contains(char::is_alphabetic)
        && !chords::is_chord_line(words)
        && (words.ends_with('!')
            || is_inline && (words.starts_with(char::is_lowercase) || names::has_lyric_word(words))
            || !names::is_title_case(words) && (names::count_words(words) >= 4 || names::has_lyric_word(words)))
        && !after.starts_with(':');
    if is_lyrics { BracketContent::Lyrics(words) } else { BracketContent::Annotation }
}
