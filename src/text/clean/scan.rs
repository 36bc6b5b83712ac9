//! Splits text into lines and flags those with special characters, in one SIMD pass.

use crate::ml::dense::simd;
use crate::text::bitmask::{compute_bitmask, load_padded};

const BLOCK_BYTES: usize = 64;
/// Number of lines collected before any is visited. Separate loops avoid branch mispredictions.
const BATCH_LINE_COUNT: usize = 96;
/// Number of line-end entries written unconditionally per iteration, even if the block has fewer.
const UNROLLED_END_COUNT: usize = 4;

const PARENTHESIS_FLAG: u32 = 1;
const SPECIAL_BYTES_FLAG: u32 = 2;

/// The byte range of a line, excluding its LF.
pub struct ScannedLine {
    pub start: usize,
    pub end: usize,
    pub has_parenthesis: bool,
    /// The line may set another field of [`LineFlags`], or contain a CR that is not followed by LF.
    pub has_special_bytes: bool,
}

/// The character classes in a line other than ASCII letters, spaces and sentence punctuation.
#[derive(Clone, Copy)]
pub struct LineFlags {
    /// An opening parenthesis.
    pub has_parenthesis: bool,
    pub has_digit: bool,
    /// Other brackets, colons or asterisks.
    pub has_markup: bool,
    /// Characters of URLs, prices and writer lists: `/`, `|`, `$`, or a dot before a letter.
    pub has_symbol: bool,
    /// Control characters, backticks or non-ASCII bytes.
    pub needs_normalisation: bool,
    /// An uppercase letter directly after a lowercase letter.
    pub has_case_transition: bool,
}

#[inline(always)]
fn is_markup_byte(byte: u8) -> bool {
    (b'/'..=b'>').contains(&byte) | (byte == b'*') | ((byte | 0x20) as i8 > b'z' as i8)
}

#[inline(always)]
fn is_nonstandard_byte(byte: u8) -> bool {
    // Non-ASCII bytes are negative as `i8`.
    ((byte as i8) < b' ' as i8) | (byte == b'`') | (byte == 0x7f)
}

#[inline(always)]
fn is_case_transition(previous: u8, byte: u8) -> bool {
    previous.is_ascii_lowercase() & byte.is_ascii_uppercase()
}

impl LineFlags {
    /// Computes the flags of the first `length` bytes of `text`.
    pub fn from_line(text: &[u8], length: usize) -> Self {
        const WINDOW_BYTES: usize = 48;
        let mut masks = [0; 6];
        for start in (0..length).step_by(WINDOW_BYTES) {
            let window: [u8; WINDOW_BYTES + 1] = load_padded(text, start);
            let make_length_mask = |length: usize| (1 << length.min(WINDOW_BYTES)) - 1;
            let (byte_mask, pair_mask) = (make_length_mask(length - start), make_length_mask(length - start - 1));
            let is_markup = |byte: u8| is_markup_byte(byte) & !byte.is_ascii_digit() & (byte != b';');
            masks[0] |= byte_mask & compute_bitmask::<WINDOW_BYTES>(|offset| window[offset] == b'(');
            masks[1] |= byte_mask & compute_bitmask::<WINDOW_BYTES>(|offset| window[offset].is_ascii_digit());
            let is_symbol_pair =
                |byte: u8, next: u8| matches!(byte, b'/' | b'|' | b'$') | (byte == b'.') & next.is_ascii_alphabetic();
            masks[2] |= byte_mask & compute_bitmask::<WINDOW_BYTES>(|offset| is_markup(window[offset]));
            masks[3] |= byte_mask
                & compute_bitmask::<WINDOW_BYTES>(|offset| is_symbol_pair(window[offset], window[offset + 1]));
            masks[4] |= byte_mask & compute_bitmask::<WINDOW_BYTES>(|offset| is_nonstandard_byte(window[offset]));
            masks[5] |= pair_mask
                & compute_bitmask::<WINDOW_BYTES>(|offset| is_case_transition(window[offset], window[offset + 1]));
        }
        let [has_parenthesis, has_digit, has_markup, has_symbol, needs_normalisation, has_case_transition] =
            masks.map(|bits| bits != 0);
        Self { has_parenthesis, has_digit, has_markup, has_symbol, needs_normalisation, has_case_transition }
    }
}

/// Returns the offset of the first byte that sets [`LineFlags::needs_normalisation`].
#[inline(always)]
pub fn find_nonstandard_byte(text: &[u8]) -> Option<usize> {
    let search_window = |start: usize| {
        // The zero padding also matches; the final filter discards it.
        let window: [u8; 32] = load_padded(text, start);
        let mask = compute_bitmask::<32>(|offset| is_nonstandard_byte(window[offset]));
        (mask != 0).then(|| start + mask.trailing_zeros() as usize)
    };
    (0..text.len()).step_by(32).find_map(search_window).filter(|&offset| offset < text.len())
}

struct LineScanner {
    /// Byte offset of the next block.
    offset: usize,
    /// The parenthesis and special-byte flags of the line that continues into the next block.
    carries: [bool; 2],
    /// The end offset of each line in the batch, shifted left by 2 to make room for its flags.
    line_ends: [u32; BATCH_LINE_COUNT + BLOCK_BYTES + UNROLLED_END_COUNT],
}

/// Returns the bits of `end_mask` whose line contains a bit of `flag_mask`. The addition carries each flag to its line
/// end.
#[inline(always)]
fn propagate_to_line_ends(flag_mask: u64, end_mask: u64, carry: &mut bool) -> u64 {
    let sum;
    (sum, *carry) = (flag_mask & !end_mask).carrying_add(!end_mask, *carry);
    sum & end_mask
}

simd! {
    fn find_line_ends(scanner: &mut LineScanner, text: &[u8]) -> usize {
        let (mut line_count, mut offset, [mut parenthesis_carry, mut special_carry]) = (0, scanner.offset, scanner.carries);
        let mut padded_block = [0; BLOCK_BYTES + 1];
        while offset <= text.len() && line_count < BATCH_LINE_COUNT {
            let window = match text[offset..].first_chunk::<{ BLOCK_BYTES + 1 }>() {
                Some(window) => window,
                None => {
                    let (rest, padding) = padded_block.split_at_mut(text.len() - offset);
                    rest.copy_from_slice(&text[offset..]);
                    padding.fill(b' ');
                    padding[0] = b'\n';
                    &padded_block
                }
            };
            let mut end_mask = compute_bitmask::<BLOCK_BYTES>(|offset| window[offset] == b'\n');
            let parenthesis_mask = propagate_to_line_ends(compute_bitmask::<BLOCK_BYTES>(|offset| window[offset] == b'('), end_mask, &mut parenthesis_carry);
            let special_mask = compute_bitmask::<BLOCK_BYTES>(|offset| {
                let (byte, next) = (window[offset], window[offset + 1]);
                is_markup_byte(byte) | is_case_transition(byte, next) | is_nonstandard_byte(byte) & !((byte == b'\r') & (next == b'\n'))
            });
            let special_mask = propagate_to_line_ends(special_mask, end_mask, &mut special_carry);
            let next_count = line_count + end_mask.count_ones() as usize;
            loop {
                for entry in &mut scanner.line_ends[line_count..line_count + UNROLLED_END_COUNT] {
                    let bit_index = end_mask.trailing_zeros() % BLOCK_BYTES as u32;
                    *entry = (offset as u32 + bit_index) << 2 | (parenthesis_mask >> bit_index) as u32 & PARENTHESIS_FLAG | ((special_mask >> bit_index) as u32) << 1 & SPECIAL_BYTES_FLAG;
                    end_mask &= end_mask.wrapping_sub(1);
                }
                line_count += UNROLLED_END_COUNT;
                if end_mask == 0 {
                    break;
                }
            }
            (line_count, offset) = (next_count, offset + BLOCK_BYTES);
        }
        (scanner.offset, scanner.carries) = (offset, [parenthesis_carry, special_carry]);
        line_count
    }
}

/// Calls `visit` for each line of `text`, which must be smaller than 1 GiB.
#[inline(always)]
pub fn for_each_line(text: &str, mut visit: impl FnMut(ScannedLine)) {
    if text.is_empty() {
        return;
    }
    let text = text.as_bytes();
    let text = text.strip_suffix(b"\n").or_else(|| text.strip_suffix(b"\r")).unwrap_or(text);
    let mut scanner = LineScanner { offset: 0, carries: [false; 2], line_ends: [0; _] };
    let mut start = 0;
    while scanner.offset <= text.len() {
        let line_count = find_line_ends(&mut scanner, text);
        for &entry in &scanner.line_ends[..line_count] {
            let end = (entry >> 2) as usize;
            visit(ScannedLine {
                start,
                end,
                has_parenthesis: entry & PARENTHESIS_FLAG != 0,
                has_special_bytes: entry & SPECIAL_BYTES_FLAG != 0,
            });
            start = end + 1;
        }
    }
}
