//! Terminal output: styles, aligned tables and escaping of user-supplied text.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

pub const BOLD_STYLE: Style = Style::new().bold();
pub const DIM_STYLE: Style = Style::new().dimmed();
pub const ACCENT_STYLE: Style = AnsiColor::Cyan.on_default().bold();
pub const WARNING_STYLE: Style = AnsiColor::Yellow.on_default();

/// Whether `c` is a control character or a bidirectional override, which a terminal interprets instead of displaying.
pub fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces control characters and bidirectional overrides with escape sequences.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    // The byte scan vectorises, and most text is printable ASCII.
    let is_printable_ascii =
        text.bytes().fold(true, |all_printable, byte| all_printable & (b' '..=b'~').contains(&byte));
    if is_printable_ascii || !text.contains(is_terminal_control) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_terminal_control(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

pub fn apply_style(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", escape_controls(&text.to_string()))
}

/// Removes the escape sequences of [`apply_style`] from `text`, and any other escape character.
pub fn strip_styles(text: &str) -> String {
    let (mut stripped, mut start) = (String::with_capacity(text.len()), 0);
    for offset in memchr::memchr_iter(0x1b, text.as_bytes()) {
        stripped.push_str(&text[start..offset]);
        let parameter_count = text[offset + 1..].bytes().take_while(|byte| b"[;0123456789".contains(byte)).count();
        let is_style = text[offset + 1 + parameter_count..].starts_with('m');
        start = offset + 1 + if is_style { parameter_count + 1 } else { 0 };
    }
    stripped + &text[start..]
}

/// Renders an aligned table with a bold header. Numeric columns are right-aligned.
pub fn render_table(header: &[impl AsRef<str>], rows: &[Vec<String>]) -> String {
    let mut columns: Vec<(usize, bool)> =
        header.iter().map(|cell| (escape_controls(cell.as_ref()).width(), true)).collect();
    for row in rows {
        columns.resize(columns.len().max(row.len()), (0, true));
        for ((width, is_numeric), cell) in columns.iter_mut().zip(row) {
            *width = escape_controls(cell).width().max(*width);
            *is_numeric &= is_numeric_cell(cell);
        }
    }
    let mut text = String::with_capacity((rows.len() + 2) * columns.iter().map(|(width, _)| width + 2).sum::<usize>());
    // Writing to a string cannot fail.
    let _ = write!(text, "{BOLD_STYLE}");
    append_aligned_row(header, &columns, &mut text);
    let _ = writeln!(text, "{BOLD_STYLE:#}");
    for row in rows {
        append_aligned_row(row, &columns, &mut text);
        text.push('\n');
    }
    text
}

/// Each of `columns` is a display width, and whether the column is right-aligned.
fn append_aligned_row(cells: &[impl AsRef<str>], columns: &[(usize, bool)], text: &mut String) {
    for (cell, &(width, is_right_aligned)) in cells.iter().zip(columns) {
        let cell = escape_controls(cell.as_ref());
        let padding = width.max(1) - cell.width();
        let left_padding = if is_right_aligned { padding } else { 0 };
        text.extend(std::iter::repeat_n(' ', left_padding));
        text.push_str(&cell);
        text.extend(std::iter::repeat_n(' ', padding - left_padding + 2));
    }
    text.truncate(text.trim_end_matches(' ').len());
}

pub(super) fn is_numeric_cell(cell: &str) -> bool {
    cell.chars().all(|c| c.is_ascii_digit() || " .,%+-±<e".contains(c))
}

/// Formats `count` with a singular or plural `noun`: `1 song`, `2,655 songs`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn styles_are_stripped() {
        assert_eq!(strip_styles(&format!("1m{}[m\u{1b}é\u{1b}", apply_style(ACCENT_STYLE, "m"))), "1mm[mé");
    }

    #[test]
    fn controls_and_bidirectional_overrides_are_escaped() {
        for (text, expected) in
            [("café", "café"), ("a\nb", r"a\nb"), ("\u{1b}[2J", r"\u{1b}[2J"), ("é\u{202e}", r"é\u{202e}")]
        {
            assert_eq!(escape_controls(text), expected);
        }
    }
}
