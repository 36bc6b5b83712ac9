//! The column names that a caller may request. They identify the header row, and the JSON objects that are rows.

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

/// The number of non-empty rows that are searched for the header.
pub const MAX_HEADER_SEARCH_ROWS: usize = 30;
const MAX_NAME_BYTES: usize = 200;

pub struct ExpectedColumns<'a> {
    pub names: Vec<&'a str>,
    /// The caller also needs the columns that are not in `names`.
    pub needs_all_columns: bool,
    /// The candidate names of the label column, which is required if `needs_label`.
    pub label_names: Vec<&'a str>,
    pub needs_label: bool,
    /// The caller can use a list of tracks without lyrics.
    pub allows_missing_lyrics: bool,
    /// Keyed by [`normalise_column_name`]. Earlier primary names have higher weights, and secondary names have weight
    /// 0.
    weights: HashMap<String, usize>,
    max_key_length: usize,
    primary_count: usize,
}

impl<'a> ExpectedColumns<'a> {
    /// A row has one of `primary_names`, which are in order of preference. `secondary_names` are metadata columns.
    pub fn new(primary_names: &[&'a str], secondary_names: &[&'a str]) -> Self {
        let weighted_names = secondary_names.iter().map(|name| (name, 0)).chain(primary_names.iter().rev().zip(1..));
        let weights: HashMap<_, _> =
            weighted_names.map(|(name, weight)| (normalise_column_name(name), weight)).collect();
        let max_key_length = weights.keys().map(String::len).max().unwrap_or(0);
        Self {
            names: [primary_names, secondary_names].concat(),
            needs_all_columns: false,
            label_names: Vec::new(),
            needs_label: false,
            allows_missing_lyrics: false,
            weights,
            max_key_length,
            primary_count: primary_names.len(),
        }
    }

    pub fn add_secondary_names(&mut self, names: &[&'a str]) {
        for key in names.iter().map(|name| normalise_column_name(name)) {
            self.max_key_length = self.max_key_length.max(key.len());
            self.weights.entry(key).or_insert(0);
        }
        self.names.extend(names);
    }

    /// Returns `None` for an unexpected name, 0 for a secondary name and a positive weight for a primary name.
    pub fn get_weight(&self, name: &[u8]) -> Option<usize> {
        if !name.is_ascii() {
            let key = (name.len() < MAX_NAME_BYTES).then(|| normalise_column_name(&String::from_utf8_lossy(name)))?;
            return self.weights.get(&key).copied();
        }
        // This may run for every line of every song, so it does not allocate.
        let mut key = [0; MAX_NAME_BYTES];
        let mut length = 0;
        for letter in name.iter().filter(|byte| byte.is_ascii_alphanumeric()) {
            *key.get_mut(length).filter(|_| length < self.max_key_length)? = letter.to_ascii_lowercase();
            length += 1;
        }
        self.weights.get(str::from_utf8(&key[..length]).ok()?).copied()
    }

    pub fn is_primary(&self, name: &[u8]) -> bool {
        self.get_weight(name).is_some_and(|weight| weight > 0)
    }

    pub fn is_label(&self, name: &str) -> bool {
        self.get_weight(name.as_bytes()).is_some()
            && self.label_names.iter().any(|label| normalise_column_name(label) == normalise_column_name(name))
    }

    /// Whether the rows are songs. Only song readers pass secondary names.
    pub fn expects_songs(&self) -> bool {
        self.names.len() > self.primary_count
    }

    /// Counts the distinct expected names in `names`.
    pub fn count_matches(&self, names: &[String]) -> usize {
        let matches = names.iter().filter(|name| self.get_weight(name.as_bytes()).is_some());
        matches.map(|name| normalise_column_name(name)).collect::<HashSet<_>>().len()
    }

    /// Returns the column names `1`, `2`, … if `first_row` has lyrics or names a lyric file, or `None` if it is a header.
    pub fn generate_names_if_headerless(&self, first_row: &[String]) -> Option<Vec<String>> {
        let is_file_name = |cell: &str| [".txt", ".lrc"].iter().any(|extension| cell.ends_with(extension));
        let is_song =
            first_row.iter().any(|cell| is_long_text(cell) || is_file_name(cell)) && self.count_matches(first_row) == 0;
        is_song.then(|| (1..=first_row.len()).map(|number| number.to_string()).collect())
    }
}

/// Removes case, spaces and punctuation, so that `Track Name` equals `track_name`.
pub fn normalise_column_name(name: &str) -> String {
    if name.is_ascii() {
        return name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    }
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `cell` has more words than a title, a name, a URL or a list of numbers would.
pub fn is_long_text(cell: &str) -> bool {
    const MIN_WORD_COUNT: usize = 15;
    const MIN_MULTILINE_WORD_COUNT: usize = 8;
    /// Chinese, Japanese and Thai have no spaces, and 3 UTF-8 bytes per letter.
    const MIN_UNSPACED_LETTER_COUNT: usize = 40;
    let word_count =
        cell.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).take(MIN_WORD_COUNT).count();
    let mut wide_letters = cell.chars().filter(|c| c.len_utf8() > 2 && c.is_alphabetic());
    word_count == MIN_WORD_COUNT
        || (word_count >= MIN_MULTILINE_WORD_COUNT && cell.contains('\n'))
        || wide_letters.nth(MIN_UNSPACED_LETTER_COUNT).is_some()
}

/// Whether a column with this name holds commentary, a translation or a romanisation, and not lyrics.
pub fn is_commentary_name(name: &str) -> bool {
    const KEYWORDS: [&str; 9] =
        ["about", "annotation", "bio", "citation", "comment", "description", "review", "summary", "translation"];
    /// The keys that music services use.
    const TRANSLATION_KEYS: [&str; 4] = ["tlyric", "romalrc", "trans", "roma"];
    let normalised = normalise_column_name(name);
    KEYWORDS.iter().any(|word| normalised.contains(word)) || TRANSLATION_KEYS.contains(&name)
}
