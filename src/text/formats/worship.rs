//! OpenLyrics and OpenSong, which store each verse once, with a separate verse order.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::plain_text::{RepeatBudget, collapse_whitespace, get_prefix, push_collapsed, split_lines};
use super::xml;
use crate::Reason;

/// The verses of a song.
#[derive(Default)]
struct VerseTable {
    texts: Vec<String>,
    /// Keyed by the lowercase name.
    indices_by_name: HashMap<String, usize>,
    /// Keyed by the result of [`normalise_name`]. A verse also has the indices of its parts: `v1` has `v1a` and `v1b`.
    indices_by_alias: HashMap<String, Vec<usize>>,
}

/// Lowercases a verse name and adds its implied type and number: `2` is `v2`, and `c` is `c1`.
fn normalise_name(name: &str) -> String {
    let name = name.trim().to_lowercase();
    match name.as_bytes() {
        [b'0'..=b'9', ..] => format!("v{name}"),
        [_] | [b'a'..=b'z', b'a'..=b'z'] => format!("{}1{}", &name[..1], &name[1..]),
        _ => name,
    }
}

/// Returns the verse that a normalised name is a part of: `v1` for both `v1a` and `v1`.
fn strip_part_letter(name: &str) -> &str {
    name.strip_suffix(char::is_alphabetic).filter(|verse| verse.ends_with(|c: char| c.is_ascii_digit())).unwrap_or(name)
}

pub fn matches_format(text: &str) -> bool {
    xml::get_root_name(text) == Some("song") && text.contains("lyrics")
}

pub fn extract_text(text: &str) -> Result<String, Reason> {
    let document = xml::parse_document(text)?;
    let song = document.root_element();
    let Some(lyrics) = xml::find_child(song, "lyrics") else { return Ok(String::new()) };
    let order = song.descendants().find(|&node| matches!(xml::get_local_name(node), "verseOrder" | "presentation"));
    let verses = match xml::find_child(lyrics, "verse") {
        Some(first_verse) => parse_open_lyrics(lyrics, first_verse),
        None => parse_open_song(&lyrics.descendants().filter_map(xml::get_text).collect::<String>()),
    };
    Ok(verses.join_in_order(order.and_then(|order| order.text()).unwrap_or_default()))
}

impl VerseTable {
    fn get_or_insert(&mut self, name: &str) -> usize {
        let index = *self.indices_by_name.entry(name.trim().to_lowercase()).or_insert(self.texts.len());
        if index == self.texts.len() {
            self.texts.push(String::new());
            let name = normalise_name(name);
            for alias in std::iter::once(strip_part_letter(&name)).filter(|verse| *verse != name).chain([&*name]) {
                self.indices_by_alias.entry(alias.to_owned()).or_default().push(index);
            }
        }
        index
    }

    /// Returns the index of the verse `name`, or else the indices of the verses that it may mean.
    fn find_indices(&self, name: &str) -> &[usize] {
        let exact_match = self.indices_by_name.get(&name.to_lowercase()).map(std::slice::from_ref);
        exact_match.or_else(|| self.indices_by_alias.get(&normalise_name(name)).map(Vec::as_slice)).unwrap_or_default()
    }

    /// Concatenates the verses in `order`, then appends those that `order` omits.
    fn join_in_order(&self, order: &str) -> String {
        let mut is_written = vec![false; self.texts.len()];
        let (mut plain_text, mut repeat_budget) = (String::new(), RepeatBudget::default());
        let names = order.split([' ', ',', '\n', '\t']).filter(|name| !name.is_empty());
        for &index in names.flat_map(|name| self.find_indices(name)) {
            if std::mem::replace(&mut is_written[index], true) && !repeat_budget.try_spend(self.texts[index].len() + 1)
            {
                break;
            }
            plain_text.extend([&self.texts[index], "\n"]);
        }
        let unlisted = self.texts.iter().zip(is_written).filter(|(_, is_written)| !is_written);
        plain_text.extend(unlisted.flat_map(|(text, _)| [text, "\n"]));
        plain_text
    }
}

/// Verses with the same name are translations of each other. Keeps the one in the language of `first_verse`, or else
/// the first.
fn parse_open_lyrics(lyrics: Node, first_verse: Node) -> VerseTable {
    let iter_verses = || lyrics.children().filter(|&node| xml::get_local_name(node) == "verse");
    let get_language = |verse: Node| ["lang", "translit"].map(|key| verse.attribute(key).map(str::to_lowercase));
    let get_verse_key =
        |verse: Node| strip_part_letter(&normalise_name(verse.attribute("name").unwrap_or_default())).to_owned();
    let (song_language, mut kept_languages) = (get_language(first_verse), HashMap::new());
    for verse in iter_verses() {
        let language = get_language(verse);
        let kept_language = kept_languages.entry(get_verse_key(verse)).or_insert_with(|| language.clone());
        if language == song_language {
            *kept_language = language;
        }
    }
    let (mut verses, mut repeat_budget) = (VerseTable::default(), RepeatBudget::default());
    for verse in iter_verses().filter(|&verse| kept_languages[&get_verse_key(verse)] == get_language(verse)) {
        let index = verses.get_or_insert(verse.attribute("name").unwrap_or_default());
        for group in verse.children().filter(|&node| xml::get_local_name(node) == "lines") {
            let mut words = String::new();
            append_node_text(group, &mut words);
            let words = format!("{}\n", words.trim());
            let repeat_count: usize = group.attribute("repeat").and_then(|count| count.parse().ok()).unwrap_or(1);
            let copy_count = (1..repeat_count).take_while(|_| repeat_budget.try_spend(words.len())).count();
            verses.texts[index].push_str(&words.repeat(copy_count + 1));
        }
    }
    verses
}

fn append_node_text(parent: Node, words: &mut String) {
    for node in parent.children() {
        match (xml::get_text(node), xml::get_local_name(node)) {
            (Some(text), _) => push_collapsed(words, text),
            (_, "comment") => {}
            (_, name) => {
                append_node_text(node, words);
                if matches!(name, "br" | "line") {
                    words.push('\n');
                }
            }
        }
    }
}

/// The first character gives the line type: `[` a verse name, `.` chords, `;` a comment, `-` a page break, a digit a
/// verse number, and a space lyrics.
fn parse_open_song(lyrics: &str) -> VerseTable {
    let mut verses = VerseTable::default();
    // Lines above the first header are verses.
    let (mut name, mut is_bilingual) = ("v", false);
    // The verses whose next line is a translation.
    let mut translated_verses = HashSet::new();
    for line in split_lines(lyrics).filter(|line| !line.trim().is_empty()) {
        // More than one space is the indentation of the XML.
        let marked_line = if line.starts_with("  ") || line.starts_with('\t') { line.trim_start() } else { line };
        if let Some((header, options)) = marked_line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (name, is_bilingual) = (get_prefix(header, 32), is_bilingual_header(header, options));
            translated_verses = HashSet::new();
        } else if !marked_line.starts_with(['.', ';']) && !line.starts_with('-') {
            let (number, words) = line.split_at(usize::from(line.starts_with(|c: char| c.is_ascii_digit())));
            let index = verses.get_or_insert(&format!("{name}{number}"));
            if is_bilingual && !translated_verses.insert(index) {
                translated_verses.remove(&index);
                continue;
            }
            // Underscores are padding for chord alignment, a tie joins two words on one note, and `|` is a line break.
            let words = collapse_whitespace(&words.replace('_', "").replace(['‿', 'ˍ'], " "));
            let lines = words.split('|').filter(|words| !words.trim().is_empty());
            verses.texts[index].extend(lines.flat_map(|words| [words, "\n"]));
        }
    }
    verses
}

/// In `[V1](L)`, or the older `[V1-L]` and `[V1L]`, every second line is a translation.
fn is_bilingual_header(name: &str, options: &str) -> bool {
    let is_short_name = |name: &str| name.len() == 1 || name.ends_with(|c: char| c == '-' || c.is_ascii_digit());
    name.trim().strip_suffix('L').is_some_and(is_short_name)
        || options
            .trim()
            .strip_circumfix('(', ')')
            .is_some_and(|list| list.split(';').any(|option| option.trim() == "L"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalise_name_adds_the_implied_type_and_number() {
        for (name, expected) in
            [("V2", "v2"), ("2", "v2"), ("c", "c1"), ("cb", "c1b"), ("c2b", "c2b"), ("Intro", "intro"), ("é", "é")]
        {
            assert_eq!(normalise_name(name), expected, "{name}");
        }
    }
}
