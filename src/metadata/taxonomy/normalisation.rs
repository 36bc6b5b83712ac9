//! Normalises label names, and detects placeholders and other labels that are not genres.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::metadata::accents::decompose_without_accents;

/// The keys of labels that denote a missing value.
const MISSING_VALUE_KEYS: &str = "\\n character0 na nan null none nil notavailable unknown nogenre undefined unspecified \
    unclassified unlabeled unlabelled inconnu desconocido desconhecido unbekannt unbekanntes sconosciuto onbekend \
    nieznany okand ukendt ukjent tuntematon 알수없는 неизвестно неизвестныи 未知 未知流派 未知类型 不明 不明なジャンル";
/// Words that may precede or follow a missing-value word, as in `Unknown Genre`.
static GENRE_WORDS: LazyLock<[String; 6]> =
    LazyLock::new(|| ["genre", "genero", "genere", "gatunek", "жанр", "장르"].map(normalise_genre_name));
const TOP_LEVEL_DOMAINS: &str = "com net org info biz in me cc co io fm tv to ru pk ir ng za uk de xyz site club";

/// The keys of placeholders that rippers, stores and downloaders write for an unknown genre.
const PLACEHOLDER_KEYS: &str = "other others misc miscellaneous general genre default various uncategorized \
    uncategorised unclassifiable untagged untitled tbd custom userdefined othergenre unsorted video videos \
    musicvideo musicvideos movie movies notset empty blank music audio song songs mp3 youtube autre autres \
    divers otro otros outro outros altro andere sonstige sonstiges overig inne другое прочее разное その他 其他 기타 \
    musique musica musik muziek музыка 音楽 音乐 음악";

/// The keys of YouTube categories, which downloaders write as the genre. `Comedy` is omitted because it is also a
/// genre.
const VIDEO_CATEGORY_KEYS: &str = "entertainment entretenimiento entretenimento divertissement unterhaltung \
    intrattenimento развлечения shows trailers shortmovies videoblogging filmnanimation autosnvehicles \
    petsnanimals sports travelnevents gaming newsnpolitics howtonstyle education sciencentechnology \
    nonprofitsnactivism";

const DESCRIPTOR_KEYS: &str = "interview bootleg compilation single ep acoustic unplugged instrumental live cover \
    covers remix demo retro piano guitar banjo singer femalevocalists femalevocalist malevocalists malevocalist \
    seenlive favorite favorites favourite favourites love beautiful chill mellow sad happy party summer sleep \
    study workout groove british american english irish scottish australian canadian french german spanish \
    italian swedish norwegian finnish danish dutch polish russian japanese korean chinese uk usa";

const TRACK_ROLE_KEYS: &str = "intro outro skit interlude interludio intermission introduction introduccion introducao \
    prelude postlude prologue epilogue segue reprise bonus bonustrack hiddentrack secrettrack track titletrack \
    snippet outtake bside silence data datatrack dialogue dialog commentary cd disc интро аутро скит";

/// Whether the space-separated `keys` contain `key`. They are compared in NFKD form, which matters for kana and Hangul.
fn contains_key(keys: &str, key: &str) -> bool {
    !key.is_empty()
        && keys.split(' ').any(|listed_key| listed_key == key || !key.is_ascii() && listed_key.nfkd().eq(key.chars()))
}

/// Returns true for an empty label and for values such as `Not Available`.
pub fn is_missing_label(label: &str) -> bool {
    let key = normalise_genre_name(label);
    let without_genre_word = GENRE_WORDS.iter().find_map(|word| key.strip_prefix(word).or(key.strip_suffix(word)));
    key.trim_matches('?').is_empty()
        || contains_key(MISSING_VALUE_KEYS, &key)
        || without_genre_word.is_some_and(|rest| contains_key(MISSING_VALUE_KEYS, rest))
}

/// Returns false for a missing label and for a placeholder: `Other`, `Music`, a video category or a URL.
pub fn is_valid_label(label: &str) -> bool {
    let (key, lowercase) = (normalise_genre_name(label), label.trim().to_lowercase());
    let has_domain = |word: &str| {
        word.rsplit_once('.').is_some_and(|(name, suffix)| name.len() > 2 && contains_key(TOP_LEVEL_DOMAINS, suffix))
    };
    let mut lowercase_words = lowercase.split(|c: char| !c.is_alphanumeric() && c != '.');
    let is_url = lowercase.contains("://") || lowercase_words.any(|word| word.starts_with("www.") || has_domain(word));
    // Matches `People & Blogs` and its translations.
    let is_video_category = contains_key(VIDEO_CATEGORY_KEYS, &key) || key.ends_with("blogs") || key.ends_with("блоги");
    !(is_missing_label(label) || is_url || is_video_category || contains_key(PLACEHOLDER_KEYS, &key))
}

/// Returns false for placeholders such as `Other` and `Unknown/Other`, and for unassigned ID3 genre numbers such as
/// 255.
pub fn is_genre_name(value: &str) -> bool {
    let is_number = |part: &str| part.trim().trim_matches(['(', ')']).parse::<u8>().is_ok();
    is_valid_label(value) && value.split([';', '/', ',', '|']).any(|part| is_valid_label(part) && !is_number(part))
}

/// Returns the values of `tag` that satisfy [`is_genre_name`].
pub fn remove_placeholders(tag: &[String]) -> Vec<String> {
    tag.iter().filter(|value| is_genre_name(value)).cloned().collect()
}

/// Whether `label` names a track's role on its album, with or without a number: `Intro`, `Skit 2`, `Bonus Track`.
pub fn is_track_role(label: &str) -> bool {
    let key = normalise_genre_name(label);
    let key = key.trim_end_matches(|c: char| c.is_ascii_digit());
    contains_key(TRACK_ROLE_KEYS, key) || key.strip_suffix('s').is_some_and(|key| contains_key(TRACK_ROLE_KEYS, key))
}

/// Whether `label` describes an era, origin or performance instead of a genre: `80s`, `british`, `acoustic`.
pub fn is_descriptor(label: &str) -> bool {
    let key = normalise_genre_name(label);
    let digits = key.strip_suffix('s').unwrap_or(&key);
    let is_date = [2, 4].contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_date || contains_key(DESCRIPTOR_KEYS, &key) || is_track_role(label)
}

const KEY_SYNONYMS: [(&str, &[&str]); 3] = [
    ("hiphop", &["rap", "hiphoprap", "raphiphop", "hiphopnrap", "rapnhiphop"]),
    ("rnb", &["rb", "randb", "rhythmnblues", "rythmnblues"]),
    ("drumnbass", &["dnb"]),
];

/// Returns the key shared by all variants of a genre name: `Hip-Hop`, `hip hop` and `rap` all give `hiphop`.
pub fn normalise_genre_name(label: &str) -> String {
    // Numeric labels keep their sign, because moods may be labelled -1 and 1.
    if label.trim().parse::<f64>().is_ok_and(f64::is_finite) {
        return label.trim().to_owned();
    }
    join_genre_words(&split_genre_words(label))
}

pub(crate) fn join_genre_words(words: &[String]) -> String {
    let key = words.concat();
    KEY_SYNONYMS
        .iter()
        .find(|(_, synonyms)| synonyms.contains(&key.as_str()))
        .map_or(key, |(canonical_key, _)| (*canonical_key).to_owned())
}

/// Splits `label` into lowercase words, and replaces `and` and `&` with `n`.
pub(crate) fn split_genre_words(label: &str) -> Vec<String> {
    let letters = decompose_without_accents(label).flat_map(char::to_lowercase);
    let spaced = letters.collect::<String>().replace('&', " and ").replace('−', " minus ");
    let is_separator = |c: char| c.is_whitespace() || "-_/.,:'\"’‐‑–—\u{200b}\u{feff}<>()[]#".contains(c);
    let words = spaced.split(is_separator).filter(|word| !word.is_empty());
    words.map(|word| if word == "and" { "n" } else { word }.to_owned()).collect()
}

/// Assigns ids to genres in order of first occurrence. Variants of one name get the same id.
#[derive(Clone, Debug, Default)]
pub struct LabelEncoder {
    ids_by_form: HashMap<String, usize>,
    ids_by_key: HashMap<String, usize>,
    form_counts: Vec<BTreeMap<String, usize>>,
}

impl LabelEncoder {
    /// Counts one occurrence of `label` and returns its genre id.
    pub fn add_label(&mut self, label: &str) -> usize {
        self.add_label_with_key(label, || normalise_genre_name(label))
    }

    /// Like [`Self::add_label`], but labels share an id if `make_key` returns the same key for them.
    pub fn add_label_with_key(&mut self, label: &str, make_key: impl FnOnce() -> String) -> usize {
        let genre_id = self.ids_by_form.get(label).copied().unwrap_or_else(|| {
            let genre_id = *self.ids_by_key.entry(make_key()).or_insert(self.form_counts.len());
            self.form_counts.resize_with(self.ids_by_key.len(), BTreeMap::new);
            self.ids_by_form.insert(label.to_owned(), genre_id);
            genre_id
        });
        *self.form_counts[genre_id].entry(label.to_owned()).or_default() += 1;
        genre_id
    }

    /// Returns the most frequent form of each genre, indexed by id. Ties go to the first in byte order that has a
    /// lowercase letter.
    pub fn get_display_names(&self) -> Vec<String> {
        let find_most_frequent = |counts: &BTreeMap<String, usize>| {
            counts
                .iter()
                .rev()
                .max_by_key(|(name, count)| (**count, name.contains(char::is_lowercase)))
                .map(|(name, _)| name.clone())
                .unwrap_or_default()
        };
        self.form_counts.iter().map(find_most_frequent).collect()
    }
}
