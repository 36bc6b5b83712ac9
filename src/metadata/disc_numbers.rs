//! Recognises disc numbers in album titles and directory names.

use std::path::{Path, PathBuf};

const DISC_WORDS: [&str; 14] = [
    "cd",
    "disc",
    "disk",
    "disque",
    "disco",
    "dvd",
    "lp",
    "vinyl",
    "side",
    "platte",
    "schijf",
    "диск",
    "ディスク",
    "medium",
];
const NUMBER_WORDS: [&str; 24] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "i", "ii", "iii", "iv", "v", "vi",
    "vii", "viii", "ix", "x", "a", "b", "c", "d",
];
/// A directory whose name starts with one of these words belongs to the album in its parent directory.
const BONUS_WORDS: [&str; 3] = ["bonus", "extra", "extras"];

/// Returns the directory shared by all discs of an album: `Roads` for both `Roads/CD2` and `Roads (Disc 2)`.
pub fn get_album_directory(directory: &Path) -> PathBuf {
    let (Some(name), Some(parent)) = (directory.file_name().and_then(|name| name.to_str()), directory.parent()) else {
        return directory.into();
    };
    let album = strip_disc_suffix(name);
    let is_disc_directory = album.is_empty() || (album == name && is_album_part_name(name));
    match parent.file_name() {
        // For example, `Roads/Roads CD2`.
        Some(parent_name) if parent_name.eq_ignore_ascii_case(album) => get_album_directory(parent),
        None if is_disc_directory && parent.as_os_str().is_empty() => ".".into(),
        _ if is_disc_directory => get_album_directory(parent),
        _ => parent.join(album),
    }
}

/// Returns the text before `Disc 2`, `CD two` or `bonus disc`, or all of `text` if it has no disc marker.
pub fn strip_disc_suffix(text: &str) -> &str {
    let words = split_alphanumeric_runs(text);
    let is_disc_marker = |pair: &&[(usize, String)]| {
        let (first, second) = (pair[0].1.as_str(), pair[1].1.as_str());
        let is_numbered = DISC_WORDS.contains(&first) && (is_small_number(second) || NUMBER_WORDS.contains(&second));
        is_numbered || (first == "bonus" && DISC_WORDS.contains(&second))
    };
    let Some(start) = words.windows(2).find(is_disc_marker).map(|pair| pair[0].0).or_else(|| find_disc_fraction(text))
    else {
        return text.trim();
    };
    text[..start].trim_end_matches(|c: char| c.is_whitespace() || "([{-–—_,:./".contains(c)).trim_start()
}

/// Returns the offset of a trailing `(1/2)` or `[1 of 2]`.
fn find_disc_fraction(text: &str) -> Option<usize> {
    let start = text.rfind(['(', '['])?;
    let bracket_content = text[start + 1..].trim_end().strip_suffix([')', ']'])?;
    let (disc_number, disc_count) = bracket_content.split_once('/').or_else(|| bracket_content.split_once(" of "))?;
    (is_small_number(disc_number) && is_small_number(disc_count)).then_some(start)
}

/// Matches `2`, `2 - Night`, `Digital Media 02`, `CDB`, `Bonus Tracks`, and `Part II` in any language.
fn is_album_part_name(name: &str) -> bool {
    let words = split_alphanumeric_runs(name);
    let (Some((_, first)), Some((_, last))) = (words.first(), words.last()) else { return false };
    let has_number_word = words.len() <= 2 && NUMBER_WORDS.contains(&last.strip_prefix("cd").unwrap_or(last));
    has_number_word || is_small_number(first) || is_small_number(last) || BONUS_WORDS.contains(&first.as_str())
}

fn is_small_number(word: &str) -> bool {
    word.len() <= 2 && word.parse::<u8>().is_ok()
}

/// Returns the offset and lowercase text of each run of letters and each run of digits.
fn split_alphanumeric_runs(text: &str) -> Vec<(usize, String)> {
    let mut words: Vec<(usize, String)> = Vec::new();
    let mut previous = None;
    for (offset, c) in text.char_indices() {
        let is_digit = c.is_alphanumeric().then(|| c.is_ascii_digit());
        match words.last_mut() {
            _ if is_digit.is_none() => {}
            Some((_, word)) if is_digit == previous => word.extend(c.to_lowercase()),
            _ => words.push((offset, c.to_lowercase().collect())),
        }
        previous = is_digit;
    }
    words
}
