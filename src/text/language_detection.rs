//! Detects the language of a song.
//!
//! The scripts of its words and a list of frequent words per language decide most songs in well under a microsecond.
//! `whatlang`, which costs more than a classification, sees only the rest.

use std::fmt;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use wide::{u16x8, u16x16};

use super::language::Language;
use super::lexicon::hash_word;
use super::not_lyrics;
use super::unicode::is_alphabetic;

const ENGLISH_LIST_INDEX: usize = 0;
/// Only this many distinct words are counted, so that the counts fit in `u16`.
const MAX_COUNTED_WORDS: usize = 4096;

// The fraction of the distinct words that makes a script the song's main one. Asian pop songs often have more English
// words than Korean or Japanese ones. A Han or kana character counts as a word.
const MIN_HANGUL_RATIO: f32 = 0.15;
const MIN_HAN_AND_KANA_RATIO: f32 = 0.25;
const MIN_OTHER_SCRIPT_RATIO: f32 = 0.3;
/// The fraction of kana, among Han and kana characters, that separates Japanese from Chinese.
const MIN_KANA_RATIO: f32 = 0.1;

/// A song in which more words have letters such as `і` or `ј` is not Russian, although it shares many frequent words.
const MAX_NON_RUSSIAN_RATIO: f32 = 0.05;

// Coverage is the fraction of a song's distinct words that a list contains, relative to the median for its language.
/// At this coverage `whatlang` is skipped. Related languages, such as Slovak for the Czech list, stay below it.
const CONCLUSIVE_COVERAGE: f32 = 0.75;
/// The same for English, which has no close relative, and for romanised lyrics, which `whatlang` cannot detect.
const CONCLUSIVE_COVERAGE_WITHOUT_RELATIVES: f32 = 0.5;
/// Below this coverage a song is not in the list's language, whatever `whatlang` detects.
const MIN_COVERAGE: f32 = 0.35;
/// Fewer listed words can be a coincidence.
const MIN_CONCLUSIVE_MATCH_COUNT: u16 = 6;
/// A text with few listed words is English if this fraction of its words is in the larger list of `not_lyrics`.
const MIN_ENGLISH_WORD_RATIO: f64 = 0.65;

static WORD_LISTS: LazyLock<WordLists> = LazyLock::new(|| WordLists::parse(include_str!("../../models/languages.txt")));

/// The detected language of a song, and whether it is written in the Latin script instead of its own.
///
/// ```
/// let answer = lyricknn::Model::builtin().classify(&std::fs::read_to_string("examples/song.txt")?)?;
/// assert_eq!(answer.language().map(|tag| tag.code()), Some("en"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct LanguageTag {
    language: Language,
    is_romanised: bool,
}

impl LanguageTag {
    /// Returns the BCP 47 code, such as `pt`. Romanised Japanese and Korean are `ja-Latn` and `ko-Latn`.
    pub fn code(self) -> &'static str {
        match (self.language.code(), self.is_romanised) {
            ("ja", true) => "ja-Latn",
            ("ko", true) => "ko-Latn",
            (code, _) => code,
        }
    }

    /// Returns the language, whatever the script.
    pub fn language(self) -> Language {
        self.language
    }

    fn from_code(code: &str) -> Option<Self> {
        let language = Language::from_code(code.trim_suffix("-Latn"))?;
        Some(Self { language, is_romanised: code.ends_with("-Latn") })
    }
}

impl From<Language> for LanguageTag {
    fn from(language: Language) -> Self {
        Self { language, is_romanised: false }
    }
}

impl From<LanguageTag> for &'static str {
    fn from(tag: LanguageTag) -> Self {
        tag.code()
    }
}

impl TryFrom<String> for LanguageTag {
    type Error = String;

    fn try_from(code: String) -> Result<Self, String> {
        Self::from_code(&code).ok_or_else(|| format!("unknown language code '{code}'"))
    }
}

impl fmt::Display for LanguageTag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.code())
    }
}

/// A word has the greatest script of its characters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Script {
    /// Digits and line markers.
    None,
    Latin,
    /// The letters of the Russian alphabet. Other Cyrillic letters are `Other`.
    Cyrillic,
    Hangul,
    Kana,
    Han,
    Other,
}

impl Script {
    fn from_char(character: char) -> Self {
        match character {
            _ if !is_alphabetic(character) => Self::None,
            '\0'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}' | '\u{ff21}'..='\u{ff5a}' => Self::Latin,
            'А'..='я' | 'Ё' | 'ё' => Self::Cyrillic,
            '\u{1100}'..='\u{11ff}' | '\u{3130}'..='\u{318f}' | '\u{ac00}'..='\u{d7ff}' => Self::Hangul,
            '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' => Self::Kana,
            '\u{3005}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => Self::Han,
            _ => Self::Other,
        }
    }
}

/// What one word indicates about the language. It is packed, so that a word's cached features stay within 32 bytes.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct WordLanguageHint {
    /// A bit for each list that contains the word.
    list_mask: u16,
    script: Script,
}

impl WordLanguageHint {
    /// `key` is the hash of the normalised `word`.
    pub fn new(word: &str, key: u32) -> Self {
        let script = word.chars().map(Script::from_char).max();
        Self { list_mask: WORD_LISTS.masks.get(&key).copied().unwrap_or(0), script: script.unwrap_or(Script::None) }
    }
}

#[derive(Default)]
struct WordLists {
    /// The language of each list, and the median fraction of a song's distinct words that it contains.
    languages: Vec<(LanguageTag, f32)>,
    masks: HashMap<u32, u16>,
}

impl WordLists {
    /// Each line has a language code, the median fraction and the words.
    fn parse(text: &str) -> Self {
        let mut lists = Self::default();
        lists.masks.reserve(text.len() / 6);
        for (index, line) in text.lines().enumerate() {
            let mut fields = line.split(' ');
            let mut parse_header = || Some((LanguageTag::from_code(fields.next()?)?, fields.next()?.parse().ok()?));
            lists.languages.push(parse_header().expect("models/languages.txt is valid"));
            fields.for_each(|word| *lists.masks.entry(hash_word(word)).or_default() |= 1 << index);
        }
        lists
    }
}

/// How well one word list matches a song.
#[derive(Clone, Copy)]
struct ListMatch {
    tag: LanguageTag,
    word_count: u16,
    coverage: f32,
}

impl ListMatch {
    fn is_conclusive(self) -> bool {
        let has_relatives = !self.tag.is_romanised && self.tag.language != Language::ENGLISH;
        let min_coverage = if has_relatives { CONCLUSIVE_COVERAGE } else { CONCLUSIVE_COVERAGE_WITHOUT_RELATIVES };
        self.word_count >= MIN_CONCLUSIVE_MATCH_COUNT && self.coverage >= min_coverage
    }
}

/// Returns the main language of `cleaned_text`, or `None` if it cannot be determined. `hints` and `keys` describe its
/// distinct words.
pub fn detect_language(
    hints: impl Iterator<Item = WordLanguageHint>,
    keys: &[u32],
    cleaned_text: &str,
) -> Option<LanguageTag> {
    let (mut script_counts, mut match_counts) = (u16x8::ZERO, u16x16::ZERO);
    let scripts = u16x8::from_array(std::array::from_fn(|script| script as u16));
    let list_bits = u16x16::from_array(std::array::from_fn(|list| 1 << list));
    // An equal lane has all bits set, which is -1.
    for WordLanguageHint { list_mask, script } in hints.take(MAX_COUNTED_WORDS) {
        script_counts -= u16x8::splat(script as u16).simd_eq(scripts);
        match_counts -= (u16x16::splat(list_mask) & list_bits).simd_eq(list_bits);
    }
    let [_, latin, cyrillic, hangul, kana, han, other, _] = script_counts.to_array().map(f32::from);
    let total = latin + cyrillic + hangul + kana + han + other;
    if total == 0.0 {
        return None;
    }
    if hangul >= MIN_HANGUL_RATIO * total && hangul >= han + kana {
        return LanguageTag::from_code("ko");
    }
    if han + kana >= MIN_HAN_AND_KANA_RATIO * total {
        return LanguageTag::from_code(if kana >= MIN_KANA_RATIO * (han + kana) { "ja" } else { "zh" });
    }
    let is_latin = cyrillic + other < MIN_OTHER_SCRIPT_RATIO * total;
    let script_word_count = if is_latin { latin } else { cyrillic + other };
    let mut matches: Vec<ListMatch> = (WORD_LISTS.languages.iter().zip(match_counts.to_array()))
        .map(|(&(tag, median), word_count)| ListMatch {
            tag,
            word_count,
            coverage: f32::from(word_count) / (median * script_word_count),
        })
        .collect();
    if is_latin {
        return detect_latin_script_language(&matches, keys, cleaned_text);
    }
    matches.retain(|list| list.tag.code() == "ru");
    let may_be_russian = other <= MAX_NON_RUSSIAN_RATIO * script_word_count;
    if may_be_russian && matches[0].is_conclusive() {
        return Some(matches[0].tag);
    }
    let non_latin_text = cleaned_text.replace(|character| Script::from_char(character) == Script::Latin, "");
    if may_be_russian {
        return resolve_with_detector(matches[0], &matches, &non_latin_text);
    }
    Some(Language::from_text(&non_latin_text)).filter(|&language| language != Language::NONE).map(LanguageTag::from)
}

fn detect_latin_script_language(matches: &[ListMatch], keys: &[u32], cleaned_text: &str) -> Option<LanguageTag> {
    // The first of equal lists wins.
    let find_best = |lists: &[ListMatch]| {
        let candidates = lists.iter().filter(|list| !list.tag.is_romanised || list.is_conclusive());
        *candidates.rev().max_by_key(|list| list.word_count).expect("there are lists that are not romanised")
    };
    let (english, other) = (matches[ENGLISH_LIST_INDEX], find_best(&matches[ENGLISH_LIST_INDEX + 1..]));
    // The English list has the highest median, so word counts alone would favour it in a bilingual song.
    let is_other_main_language = other.word_count > english.word_count
        || other.word_count >= MIN_CONCLUSIVE_MATCH_COUNT
            && (other.tag.is_romanised || other.coverage > english.coverage);
    let best = if is_other_main_language { other } else { english };
    let is_english_by_larger_list = || not_lyrics::compute_english_ratio(keys) >= MIN_ENGLISH_WORD_RATIO;
    if best.is_conclusive() {
        Some(best.tag)
    } else if best.word_count <= english.word_count + 1 && is_english_by_larger_list() {
        Some(english.tag)
    } else {
        resolve_with_detector(best, matches, cleaned_text)
    }
}

/// Decides between `best`, which is an inconclusive member of `matches`, and the language that `whatlang` detects.
fn resolve_with_detector(best: ListMatch, matches: &[ListMatch], text: &str) -> Option<LanguageTag> {
    let detected = Language::from_text(text);
    let detected_match = matches.iter().find(|list| list.tag == detected.into());
    if detected_match.is_none() && detected.is_reliably_detected(&[best.tag.language], text) {
        return Some(detected.into());
    }
    match detected_match.filter(|list| list.word_count >= best.word_count) {
        Some(list) => (list.coverage >= MIN_COVERAGE).then_some(list.tag),
        None => (best.coverage >= MIN_COVERAGE && best.word_count > 2).then_some(best.tag),
    }
}
