//! Tokenises cleaned text into words and line ends.
//!
//! One SIMD pass finds the tokens of the whole text. The few lines that it cannot decide are then tokenised again.

use std::ops::Range;

use super::bitmask::{compute_bitmask, load_padded};
use super::censored_words;
use super::unicode::{is_alphanumeric, is_combining_mark, is_uppercase, to_lowercase};
use crate::ml::dense::simd;

const BLOCK_BYTES: usize = 64;
/// Number of offsets written unconditionally per block, which avoids branch mispredictions. Few blocks have more tokens.
const UNROLLED_TOKEN_COUNT: usize = 20;
/// A line with at least this many words is assumed to have missing line breaks.
const MIN_JOINED_LINE_WORD_COUNT: usize = 40;
const MIN_JOINED_LINE_BYTES: usize = 2 * MIN_JOINED_LINE_WORD_COUNT - 1;

/// The byte range of a word or an LF. A line end without an LF is the one byte after the text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TokenSpan {
    pub start: u32,
    pub end: u32,
}

impl TokenSpan {
    pub fn at_byte(offset: usize) -> Self {
        (offset..offset + 1).into()
    }

    pub fn to_range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for TokenSpan {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// Reusable buffers for tokenisation.
#[derive(Default)]
pub struct Tokeniser {
    /// The result of the SIMD pass, followed by unused elements.
    scanned_spans: Vec<TokenSpan>,
    /// The ascending offsets of the bytes whose line may need a second pass: censoring symbols, the first bytes of
    /// uncommon characters, and the ends of long lines.
    special_offsets: Vec<usize>,
    line_words: Vec<Range<usize>>,
}

impl Tokeniser {
    /// Overwrites `spans` with the tokens of `cleaned_text`, which must be smaller than 4 GiB.
    pub fn tokenise_text(&mut self, cleaned_text: &str, spans: &mut Vec<TokenSpan>) {
        let bytes = cleaned_text.as_bytes();
        let token_count = scan_tokens(bytes, &mut self.scanned_spans, &mut self.special_offsets);
        let (mut remaining_spans, mut remaining_offsets) =
            (&self.scanned_spans[..token_count], self.special_offsets.as_slice());
        let mut take_spans_before = |offset: usize| {
            let count = remaining_spans.iter().take_while(|span| (span.start as usize) < offset).count();
            remaining_spans.split_off(..count).unwrap_or_default()
        };
        let is_symbol = |offset: usize| bytes.get(offset).is_some_and(censored_words::is_symbol);
        let is_censored = |&offset: &usize| is_symbol(offset) && censored_words::is_in_censored_word(bytes, offset);
        spans.clear();
        while let Some(index) = remaining_offsets.iter().position(|offset| !is_symbol(*offset) || is_censored(offset)) {
            let line = find_line(bytes, remaining_offsets[index]);
            let offset_count = remaining_offsets[index..].iter().take_while(|&&offset| offset <= line.end).count();
            let line_offsets = &remaining_offsets[index..][..offset_count];
            remaining_offsets = &remaining_offsets[index + offset_count..];

            spans.extend(take_spans_before(line.start));
            let scanned_words = take_spans_before(line.end);
            self.line_words.clear();
            if line_offsets.iter().any(|&offset| bytes.get(offset).is_some_and(|byte| !byte.is_ascii())) {
                find_words(cleaned_text, line.clone(), &mut self.line_words);
            } else {
                self.line_words.extend(scanned_words.iter().map(|span| span.to_range()));
            }
            if line_offsets.iter().any(is_censored) {
                censored_words::merge_fragments(cleaned_text, line, &mut self.line_words);
            }
            append_line(cleaned_text, &self.line_words, spans);
        }
        spans.extend(remaining_spans);
        spans.extend(bytes.last().filter(|&&byte| byte != b'\n').map(|_| TokenSpan::at_byte(bytes.len())));
    }
}

/// Returns the range of the line that contains `offset` or ends at it, excluding its LF.
fn find_line(text: &[u8], offset: usize) -> Range<usize> {
    memchr::memrchr(b'\n', &text[..offset]).map_or(0, |previous_end| previous_end + 1)
        ..memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length)
}

/// Whether `byte` and `next` start a non-ASCII character that is not certain to be a Latin, Cyrillic or Hangul letter.
#[inline(always)]
fn starts_uncommon_character(byte: u8, next: u8) -> bool {
    let is_common = (byte == 0xc3) & (next | 0x20 != 0xb7)
        | (0xc4..=0xc8).contains(&byte)
        | (0xd0..=0xd1).contains(&byte)
        | (byte == 0xea) & (next >= 0xb0)
        | (0xeb..=0xec).contains(&byte)
        | (byte == 0xed) & (next <= 0x9d);
    (byte >= 0xc0) & !is_common
}

simd! {
    /// Writes the LFs and the runs of word bytes in `text` to the start of `spans`, and returns their count.
    fn scan_tokens(text: &[u8], spans: &mut Vec<TokenSpan>, special_offsets: &mut Vec<usize>) -> usize {
        special_offsets.clear();
        let (mut start_count, mut end_count, mut word_carry, mut newline_carry, mut line_start) = (0, 0, 0, 0, 0);
        for offset in (0..=text.len()).step_by(BLOCK_BYTES) {
            let padded_window;
            let window: &[u8; BLOCK_BYTES + 1] = match text[offset..].first_chunk() {
                Some(window) => window,
                None => {
                    padded_window = load_padded(text, offset);
                    &padded_window
                }
            };
            let newline_mask = compute_bitmask::<BLOCK_BYTES>(|index| window[index] == b'\n');
            let non_ascii_mask = compute_bitmask::<BLOCK_BYTES>(|index| !window[index].is_ascii());
            let word_mask = non_ascii_mask | compute_bitmask::<BLOCK_BYTES>(|index| window[index].is_ascii_alphanumeric() | (window[index] == b'\''));
            let mut special_mask = compute_bitmask::<BLOCK_BYTES>(|index| censored_words::is_symbol(&window[index]));
            if non_ascii_mask != 0 {
                special_mask |= compute_bitmask::<BLOCK_BYTES>(|index| starts_uncommon_character(window[index], window[index + 1]));
            }
            if offset + newline_mask.trailing_zeros() as usize >= line_start + MIN_JOINED_LINE_BYTES {
                special_mask |= newline_mask.isolate_lowest_one();
            }
            line_start = std::hint::select_unpredictable(newline_mask == 0, line_start, offset + BLOCK_BYTES - newline_mask.leading_zeros() as usize);
            while special_mask != 0 {
                special_offsets.push(offset + special_mask.trailing_zeros() as usize);
                special_mask &= special_mask - 1;
            }

            if spans.len() < start_count + 2 * BLOCK_BYTES {
                spans.resize(start_count + 8 * BLOCK_BYTES, TokenSpan::default());
            }
            let follows_word = word_mask << 1 | word_carry;
            start_count += write_bit_offsets(word_mask & !follows_word | newline_mask, offset, &mut spans[start_count..], |span| &mut span.start);
            end_count += write_bit_offsets(follows_word & !word_mask | newline_mask << 1 | newline_carry, offset, &mut spans[end_count..], |span| &mut span.end);
            (word_carry, newline_carry) = (word_mask >> 63, newline_mask >> 63);
        }
        special_offsets.extend((text.len() >= line_start + MIN_JOINED_LINE_BYTES).then_some(text.len()));
        start_count
    }
}

/// Writes `offset` plus the index of each bit of `mask` to a field of `spans`, and returns the bit count. It also
/// overwrites that field in some later elements.
#[inline(always)]
fn write_bit_offsets(
    mut mask: u64,
    offset: usize,
    spans: &mut [TokenSpan],
    get_field: impl Fn(&mut TokenSpan) -> &mut u32,
) -> usize {
    let bit_count = mask.count_ones() as usize;
    for chunk in spans.as_chunks_mut::<UNROLLED_TOKEN_COUNT>().0 {
        for span in chunk {
            *get_field(span) = offset as u32 + mask.trailing_zeros();
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            break;
        }
    }
    bit_count
}

/// Appends the `words` of one line. If line breaks are missing, inserts a line end before capitalised words.
fn append_line(text: &str, words: &[Range<usize>], spans: &mut Vec<TokenSpan>) {
    const MIN_LINE_WORD_COUNT: usize = 3;
    let is_capitalised = |word: &Range<usize>| match text.as_bytes()[word.start] {
        b'\'' | 0x80.. => text[word.clone()].trim_start_matches('\'').starts_with(is_uppercase),
        first => first.is_ascii_uppercase(),
    };
    let lacks_line_breaks = words.len() >= MIN_JOINED_LINE_WORD_COUNT
        && words.iter().filter(|word| is_capitalised(word)).count() * 2 < words.len();
    let mut line_word_count = 0;
    for word in words {
        if lacks_line_breaks && line_word_count >= MIN_LINE_WORD_COUNT && is_capitalised(word) {
            spans.push(TokenSpan::at_byte(text.len()));
            line_word_count = 0;
        }
        spans.push(word.clone().into());
        line_word_count += 1;
    }
}

/// Appends the words of `line`, in any script.
fn find_words(text: &str, line: Range<usize>, words: &mut Vec<Range<usize>>) {
    let mut start = None;
    let mut is_single_char_word = false;
    for (offset, c) in text[line.clone()].char_indices() {
        let position = line.start + offset;
        if start.is_some() && is_combining_mark(c) {
            continue;
        }
        let is_word = is_alphanumeric(c) || c == '\'';
        let is_unspaced_char = is_unspaced_script(c);
        if let Some(start) = start.take_if(|_| !is_word || is_unspaced_char || is_single_char_word) {
            words.push(start..position);
        }
        if is_word {
            start.get_or_insert(position);
            is_single_char_word = is_unspaced_char;
        }
    }
    if let Some(start) = start {
        words.push(start..line.end);
    }
}

/// Whether `c` is Thai, Lao, Tibetan, Myanmar, Khmer, kana or Han. Each such character is one token, so word bigrams
/// become character bigrams.
pub fn is_unspaced_script(c: char) -> bool {
    c >= '\u{e00}'
        && matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// Lowercases `word` and trims its apostrophes, except the final one of forms such as `lovin'`. Restores a
/// censored word.
pub fn normalise_word(word: &str) -> String {
    let trimmed = word.trim_matches('\'');
    let trimmed = censored_words::restore_word(trimmed).unwrap_or(trimmed);
    let mut normalised = to_lowercase(trimmed);
    if normalised.len() > 3 && normalised.ends_with("in") && word.ends_with('\'') {
        normalised.push('\'');
    }
    normalised
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Applies the rules of the second pass to every line.
    fn tokenise_by_line(text: &str) -> Vec<TokenSpan> {
        let (mut spans, mut start) = (Vec::new(), 0);
        for line in text.split_terminator('\n') {
            let (range, mut words) = (start..start + line.len(), Vec::new());
            find_words(text, range.clone(), &mut words);
            censored_words::merge_fragments(text, range.clone(), &mut words);
            append_line(text, &words, &mut spans);
            spans.push(TokenSpan::at_byte(range.end));
            start = range.end + 1;
        }
        spans
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn simd_pass_matches_tokenising_each_line(text in "(([a-cX' ] ?){1,60}|f\\*\\*k|sh-t|[\n\n*,é×÷Ж가힣愛\u{301}\u{d7b0}-]){0,30}") {
            let mut spans = Vec::new();
            Tokeniser::default().tokenise_text(&text, &mut spans);
            prop_assert_eq!(spans, tokenise_by_line(&text));
        }
    }

    #[test]
    fn common_characters_are_letters_of_spaced_scripts() {
        for c in '\u{80}'..=char::MAX {
            let bytes = load_padded::<2>(c.encode_utf8(&mut [0; 4]).as_bytes(), 0);
            let is_plain_letter = c.is_alphabetic() && !is_combining_mark(c) && !is_unspaced_script(c);
            assert!(is_plain_letter || starts_uncommon_character(bytes[0], bytes[1]), "{c:?}");
        }
    }
}
