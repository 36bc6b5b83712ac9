//! Recognises the parts of file and directory names that are not artists.

use foldhash::HashSet;

use crate::metadata::artist_credits::parse_primary_artist;
use crate::metadata::taxonomy::{GenreTree, normalise_genre_name};

/// The artist and the title parsed from a file name.
pub type ArtistAndTitle<'a> = (&'a str, &'a str);

/// The names of data set splits.
const SPLIT_WORDS: [&str; 11] =
    ["train", "training", "test", "testing", "valid", "validation", "val", "dev", "eval", "holdout", "fold"];
/// Generic words that describe files.
#[rustfmt::skip]
const FILLER_WORDS: &[&str] = &[
    "all", "cd", "clean", "cleaned", "copy", "data", "dataset", "disc", "file", "files", "final", "genre", "genres",
    "lyric", "lyrics", "music", "official", "part", "processed", "raw", "sample", "set", "song", "songs", "text",
    "texts", "title", "track", "txt", "untitled",
];
/// Words that follow a title to identify a recording.
#[rustfmt::skip]
const VERSION_WORDS: &[&str] = &[
    "acoustic", "album", "bonus", "demo", "edit", "extended", "instrumental", "live", "mix", "mono", "original",
    "radio", "remaster", "remastered", "remix", "single", "stereo", "track", "version", "alt", "draft", "final",
    "rough", "take",
];
const MONTH_NAMES: &str = "jan january feb february mar march apr april may jun june jul july aug august sep sept september \
    oct october nov november dec december";
const WEBSITE_NAMES: [&str; 6] = ["genius", "musixmatch", "youtube", "songtexte", "letras", "paroles"];

fn split_alphabetic_words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

fn is_in_list(word: &str, list: &[&str]) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(word))
}

/// Whether `name` is only a split name, such as `Train`, `test_set` or `fold3`.
pub fn is_split_name(name: &str) -> bool {
    has_split_word(name) && is_noise(name)
}

/// Whether `name` contains a split name, as `rock_train` does.
pub fn has_split_word(name: &str) -> bool {
    split_alphabetic_words(name).any(|word| is_in_list(word, &SPLIT_WORDS))
}

/// Whether `name` has only numbers, filler words and split names.
pub fn is_noise(name: &str) -> bool {
    split_alphabetic_words(name).all(|word| is_in_list(word, &SPLIT_WORDS) || is_in_list(word, FILLER_WORDS))
}

/// Whether `name` is a version suffix such as `Live`, `2011 Remaster` or `feat. Rue Marsh`. `2 Live Crew` and `Little
/// Mix` are not.
pub fn is_version(name: &str) -> bool {
    let lowercase = name.to_lowercase();
    ["feat ", "feat. ", "featuring ", "ft ", "ft. ", "live at ", "live in "]
        .iter()
        .any(|pattern| lowercase.starts_with(pattern))
        || (split_alphabetic_words(name).next().is_some()
            && split_alphabetic_words(name).all(|word| is_in_list(word, VERSION_WORDS)))
}

/// Strips surrounding punctuation, featured artists and a `Lyrics` suffix from `artist`.
pub fn strip_artist_affixes(artist: &str) -> &str {
    let name = &artist[..artist.to_ascii_lowercase().find(" lyrics").unwrap_or(artist.len())];
    let stripped = parse_primary_artist(name).trim_matches([' ', ',', ':', '-', '_', '[', ']']);
    if stripped.is_empty() { artist } else { stripped }
}

fn is_date(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_digit())
        && split_alphabetic_words(name).all(|word| MONTH_NAMES.split(' ').any(|month| month.eq_ignore_ascii_case(word)))
}

/// Matches names such as `AZLyrics`, `Genius` and `example.com`.
fn is_website(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("lyrics") || name.contains(".com") || WEBSITE_NAMES.contains(&&*name)
}

/// Checks whether the values that a naming scheme extracts can be artist names.
pub struct ArtistNameValidator<'a> {
    labels: HashSet<String>,
    tree: &'a GenreTree,
}

impl<'a> ArtistNameValidator<'a> {
    pub fn new(labels: &[&str], tree: &'a GenreTree) -> Self {
        Self { labels: labels.iter().map(|label| normalise_genre_name(label)).collect(), tree }
    }

    /// Whether most of the first `SAMPLE_SIZE` distinct `values` can be artists. A majority suffices because a band may
    /// be called Train or Blues.
    pub fn are_artists<'v>(&self, values: impl Iterator<Item = &'v str>) -> bool {
        const SAMPLE_SIZE: usize = 50;
        let is_artist = |value: &str| {
            !is_noise(value)
                && !is_date(value)
                && !is_website(strip_artist_affixes(value))
                && split_alphabetic_words(value).last().is_none_or(|word| !is_in_list(word, VERSION_WORDS))
                && split_alphabetic_words(value).any(|word| word.len() > 1)
                && !value.contains('=')
                && !self.labels.contains(&normalise_genre_name(value))
                && self.tree.find_canonical_name(value).is_none()
        };
        let results: Vec<bool> = values.take(SAMPLE_SIZE).map(is_artist).collect();
        2 * results.iter().filter(|&&is_artist| is_artist).count() > results.len()
    }
}
