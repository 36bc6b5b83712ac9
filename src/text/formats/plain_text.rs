//! String operations and the repeat limit that the format parsers and the cleaner share.

/// Limits the bytes that one repeat mechanism adds to a song, so that a small input cannot produce a large output.
pub struct RepeatBudget {
    remaining_bytes: usize,
}

impl Default for RepeatBudget {
    fn default() -> Self {
        Self { remaining_bytes: 64 << 10 }
    }
}

impl RepeatBudget {
    /// Deducts `byte_count` and returns true, unless it exceeds the remaining budget.
    pub fn try_spend(&mut self, byte_count: usize) -> bool {
        self.remaining_bytes.checked_sub(byte_count).map(|remaining| self.remaining_bytes = remaining).is_some()
    }
}

/// Splits `text` at LF, CRLF or CR.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Returns at most `max_bytes` of `text`, cut at a character boundary.
pub fn get_prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Whether `text` starts with `prefix`, ignoring ASCII case.
pub fn starts_with_ignoring_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Whether `words` contains `word`, ignoring ASCII case.
pub fn contains_ignoring_case(words: &[&str], word: &str) -> bool {
    words.iter().any(|candidate| candidate.eq_ignore_ascii_case(word))
}

pub fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Removes the `eng||` that tag editors write before lyrics.
pub fn strip_language_prefix(text: &str) -> &str {
    match text.as_bytes().first_chunk::<5>() {
        Some(prefix @ [.., b'|', b'|']) if prefix.is_ascii() => &text[prefix.len()..],
        _ => text,
    }
}

/// Appends `text` to `output`, collapsing each run of ASCII whitespace to one space. No line starts with a space.
pub fn push_collapsed(output: &mut String, text: &str) {
    for c in text.chars() {
        if !c.is_ascii_whitespace() {
            output.push(c);
        } else if !output.ends_with([' ', '\n']) {
            output.push(' ');
        }
    }
}

/// Trims `line` and collapses each run of spaces and tabs to one space.
pub fn collapse_whitespace(line: &str) -> String {
    line.split([' ', '\t']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Replaces each span between `open` and `close` whose content satisfies `is_markup` with `replacement`.
pub fn replace_spans(
    text: &str,
    [open, close]: [char; 2],
    replacement: &str,
    is_markup: impl Fn(&str) -> bool,
) -> String {
    let mut segments = text.split(open);
    let mut output = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        match segment.split_once(close) {
            Some((content, after)) if is_markup(content) => output.extend([replacement, after]),
            _ => {
                output.push(open);
                output.push_str(segment);
            }
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replace_spans_keeps_unclosed_and_non_matching_spans() {
        for (text, expected) in [("a[1]b[22]", "a_b_"), ("[x]a", "[x]a"), ("a[1", "a[1"), ("[[1]]", "[_]")] {
            assert_eq!(replace_spans(text, ['[', ']'], "_", |content| content.parse::<u8>().is_ok()), expected);
        }
    }
}
