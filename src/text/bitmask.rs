//! Byte classification with SIMD: one bit for each byte of a window.

use wide::i8x16;

/// Sets bit `i` if `predicate(i)` holds, for `i` below `N`. Written so that the compiler vectorises it.
#[inline(always)]
pub fn compute_bitmask<const N: usize>(predicate: impl Fn(usize) -> bool) -> u64 {
    let mut lanes = [0_i8; N];
    for (offset, lane) in lanes.iter_mut().enumerate() {
        *lane = -i8::from(predicate(offset));
    }
    let mut bits = 0;
    for (index, &chunk) in lanes.as_chunks::<16>().0.iter().enumerate() {
        bits |= u64::from(i8x16::from_array(chunk).to_bitmask()) << (16 * index);
    }
    bits
}

/// Returns `N` bytes from offset `start`, zero-padded past the end of `text`.
#[inline(always)]
pub fn load_padded<const N: usize>(text: &[u8], start: usize) -> [u8; N] {
    let rest = &text[start..];
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut bytes = [0; N];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    })
}
