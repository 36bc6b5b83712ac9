//! Escapes user-supplied text for TSV, CSV and JSON output.

use std::io::Write;

use super::terminal::is_terminal_control;

/// Whether `text` is printable ASCII without backslashes or double quotes.
fn is_plain_ascii(text: &[u8]) -> bool {
    text.iter()
        .fold(true, |all_plain, &byte| all_plain & (b' '..=b'~').contains(&byte) & (byte != b'\\') & (byte != b'"'))
}

/// Writes `text`, using `get_escape` where it returns a value, and `\xNN` for other control characters and invalid
/// UTF-8.
fn write_escaped(text: &[u8], output: &mut Vec<u8>, get_escape: fn(char) -> Option<&'static str>) {
    if is_plain_ascii(text) {
        return output.extend_from_slice(text);
    }
    let write_hex =
        |bytes: &[u8], output: &mut Vec<u8>| bytes.iter().for_each(|byte| drop(write!(output, "\\x{byte:02x}")));
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            let mut buffer = [0; 4];
            let bytes = c.encode_utf8(&mut buffer).as_bytes();
            match get_escape(c) {
                Some(escape) => output.extend_from_slice(escape.as_bytes()),
                None if is_terminal_control(c) => write_hex(bytes, output),
                None => output.extend_from_slice(bytes),
            }
        }
        write_hex(chunk.invalid(), output);
    }
}

/// Writes a TSV field. `printf %b` restores the original bytes.
pub fn write_tsv_field(text: &[u8], output: &mut Vec<u8>) {
    write_escaped(text, output, |c| match c {
        '\t' => Some("\\t"),
        '\n' => Some("\\n"),
        '\r' => Some("\\r"),
        '\\' => Some("\\\\"),
        _ => None,
    });
}

/// Writes a CSV field. Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe.
pub fn write_csv_field(text: &[u8], output: &mut Vec<u8>) {
    let is_number = || str::from_utf8(text).is_ok_and(|text| text.parse().is_ok_and(f64::is_finite));
    let prefix = String::from_utf8_lossy(&text[..text.len().min(256)]);
    let is_formula = prefix.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || prefix.starts_with(['\t', '\r']);
    // Spreadsheets in many locales use the semicolon as the delimiter.
    let needs_quotes = text.iter().any(|byte| b",;\"\t\r\n".contains(byte));
    output.extend(needs_quotes.then_some(b'"'));
    output.extend((is_formula && !is_number()).then_some(b'\''));
    write_escaped(text, output, |c| match c {
        '"' => Some("\"\""),
        '\t' => Some("\t"),
        '\n' => Some("\n"),
        '\r' => Some("\r"),
        _ => None,
    });
    output.extend(needs_quotes.then_some(b'"'));
}

pub fn write_json_string(text: &str, output: &mut Vec<u8>) {
    if is_plain_ascii(text.as_bytes()) {
        output.push(b'"');
        output.extend_from_slice(text.as_bytes());
        output.push(b'"');
    } else {
        write_json_value(&serde_json::to_string(text).unwrap_or_default(), output);
    }
}

/// Writes valid JSON on one line, escaping the control characters that JSON allows but a terminal interprets.
pub fn write_json_value(json: &str, output: &mut Vec<u8>) {
    // Each such character starts with one of these bytes, and the byte scan vectorises.
    if !json.bytes().fold(false, |has_candidate, byte| {
        has_candidate | (byte < b' ') | (byte == 0x7f) | (byte == 0xc2) | (byte == 0xe2)
    }) {
        return output.extend_from_slice(json.as_bytes());
    }
    let mut copied_length = 0;
    for (offset, matched) in json.match_indices(is_terminal_control) {
        output.extend_from_slice(&json.as_bytes()[copied_length..offset]);
        copied_length = offset + matched.len();
        for c in matched.chars().filter(|c| !c.is_ascii_whitespace()) {
            let _ = write!(output, "\\u{:04x}", u32::from(c));
        }
    }
    output.extend_from_slice(&json.as_bytes()[copied_length..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_escaped_for_each_format() {
        let cases: [(&[u8], _, _); 6] = [
            (b"a\tb\\", r"a\tb\\", "\"a\tb\\\""),
            (b"a;\"b\"", "a;\"b\"", r#""a;""b""""#),
            (b"=1+1", "=1+1", "'=1+1"),
            (b"-1.5", "-1.5", "-1.5"),
            (b"\x1b[2J", r"\x1b[2J", r"\x1b[2J"),
            (b"caf\xe9", r"caf\xe9", r"caf\xe9"),
        ];
        for (text, expected_tsv, expected_csv) in cases {
            let (mut tsv, mut csv) = (Vec::new(), Vec::new());
            write_tsv_field(text, &mut tsv);
            write_csv_field(text, &mut csv);
            assert_eq!([tsv, csv], [expected_tsv, expected_csv].map(str::as_bytes));
        }
    }
}
