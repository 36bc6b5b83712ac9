//! Restores censored English words such as `f**k`, so that a censored song has the features of the original.

use std::ops::Range;

use super::unicode::is_alphanumeric;

const MAX_WORD_BYTES: usize = 24;
/// Frequent censored words, other than slurs, that stand in for words with no letter left.
const SUBSTITUTE_WORDS: [&str; 6] = ["shit", "fuck", "bitch", "ass", "fuckin", "hoes"];
/// The words that sites and radio edits censor. The first match wins, so the most frequent ones come first.
#[rustfmt::skip]
const CENSORED_WORDS: &[&str] = &[
    "nigga", "shit", "bitch", "fuck", "niggas", "ass", "niggaz", "bitches", "hoes", "damn", "fuckin", "pussy", "dick",
    "fucking", "hoe", "fucked", "motherfucker", "motherfuckin", "motherfuckers", "motherfucking", "bullshit",
    "muthafuckin", "shits", "muthafucka", "fucker", "fuckas", "motherfuck", "fuckers", "muthafuckas", "nigger", "fucka",
    "mothafucka", "mothafuckin", "shitty", "fucks", "shittin", "bullshittin", "motherfucka", "niggers", "motherfuckas",
    "bitching", "bitchin", "shitting", "goddamn", "asshole", "assholes", "asses", "dicks", "pussies", "cock", "cunt",
    "whore", "slut", "piss", "pissed", "tits", "titties", "bastard", "faggot", "bitch's", "shit's", "nigga's",
];

/// Whether `byte` is a symbol that replaces letters. It is branchless, so that it vectorises.
#[inline(always)]
pub fn is_symbol(&byte: &u8) -> bool {
    (byte == b'*') | (byte == b'#') | (byte == b'-') | (byte == b'_')
}

/// Whether the ASCII token around the symbol at `offset` is a censored word.
pub fn is_in_censored_word(text: &[u8], offset: usize) -> bool {
    let is_token_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'\'' || is_symbol(byte);
    let start = offset - text[..offset].iter().rev().take(2 * MAX_WORD_BYTES).take_while(is_token_byte).count();
    let end = offset + text[offset..].iter().take(2 * MAX_WORD_BYTES).take_while(is_token_byte).count();
    str::from_utf8(&text[start..end]).is_ok_and(|token| restore_word(token.trim_matches('\'')).is_some())
}

/// Whether `token` has asterisks and no letters.
pub fn is_fully_masked(token: &str) -> bool {
    token.trim_start_matches('\'').starts_with('*') && token.bytes().all(|byte| matches!(byte, b'*' | b'\''))
}

/// Returns a substitute for a fully masked word. It depends on the hash of the previous word, so that a song with many
/// masked words has several distinct ones, as its original does, and a repeated line has the same ones.
pub fn select_substitute(previous_word_hash: u32) -> &'static str {
    SUBSTITUTE_WORDS[previous_word_hash as usize % SUBSTITUTE_WORDS.len()]
}

/// Returns the word that `token` censors, or `None` if it censors none of [`CENSORED_WORDS`].
pub fn restore_word(token: &str) -> Option<&'static str> {
    let bytes = token.as_bytes();
    if !(3..=MAX_WORD_BYTES).contains(&bytes.len()) || !bytes.iter().any(is_symbol) {
        return None;
    }
    if bytes.iter().all(is_symbol) {
        return is_fully_masked(token).then_some(SUBSTITUTE_WORDS[0]);
    }
    // Symbols at both ends mark emphasis ("*hit*"). Hyphens also spell words out ("h-e").
    let (has_asterisk, starts_with_symbol) = (bytes.contains(&b'*'), is_symbol(&bytes[0]));
    if starts_with_symbol && bytes.last().is_some_and(is_symbol)
        || !has_asterisk && (starts_with_symbol || bytes.len() < 4)
    {
        return None;
    }
    let matches_each_letter = |word: &&str| {
        word.len() == bytes.len()
            && word.bytes().zip(bytes).all(|(letter, byte)| is_symbol(byte) || letter.eq_ignore_ascii_case(byte))
    };
    // The number of asterisks often differs from the number of letters: "f***k", "n***".
    let find_by_outer_letters = || {
        let (prefix, rest) = token.split_at(bytes.array_windows().position(|pair| pair == b"**")?);
        let suffix = rest.trim_start_matches('*');
        CENSORED_WORDS.iter().copied().find(|word| {
            !prefix.is_empty()
                && word.len() > prefix.len() + suffix.len()
                && word[..prefix.len()].eq_ignore_ascii_case(prefix)
                && word[word.len() - suffix.len()..].eq_ignore_ascii_case(suffix)
        })
    };
    CENSORED_WORDS.iter().copied().find(matches_each_letter).or_else(find_by_outer_letters)
}

/// Replaces the fragments of each censored word with one range. `words` are the ordered word ranges of `line` in
/// `text`.
pub fn merge_fragments(text: &str, line: Range<usize>, words: &mut Vec<Range<usize>>) {
    let line_text = &text[line.clone()];
    // Asterisks at both ends are decoration: "*** Side B ***".
    if line_text.starts_with("**") && line_text.ends_with("**") {
        return;
    }
    let is_token_char = |c: char| is_alphanumeric(c) || c == '\'' || c.is_ascii() && is_symbol(&(c as u8));
    let (word_count, mut start) = (words.len(), line.start);
    for segment in line_text.split_inclusive(|c| !is_token_char(c)) {
        let token = segment.trim_end_matches(|c| !is_token_char(c));
        if restore_word(token.trim_matches('\'')).is_some() {
            words.push(start..start + token.len());
        }
        start += segment.len();
    }
    if words.len() > word_count {
        words.sort_by_key(|word| (word.start, std::cmp::Reverse(word.end)));
        words.dedup_by(|word, previous| word.end <= previous.end);
    }
}
