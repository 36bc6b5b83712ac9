//! Language detection, and the stemmer and stop words of each language.

use std::collections::BTreeSet;
use std::str::FromStr;

use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use whatlang::{Detector, Lang};

use super::tokens::normalise_word;
use super::unicode::is_alphabetic;
use crate::Error;
use crate::base::store::StringArray;

/// The ISO 639-1 code of each language, and its aliases: the codes and names that `whatlang` does not provide.
const LANGUAGE_CODES: &[(Lang, &str, &str)] = &[
    (Lang::Afr, "af", ""),
    (Lang::Aka, "ak", "twi tw"),
    (Lang::Amh, "am", ""),
    (Lang::Ara, "ar", "arb"),
    (Lang::Aze, "az", "azeri azj"),
    (Lang::Bel, "be", "belarussian"),
    (Lang::Ben, "bn", "bangla"),
    (Lang::Bul, "bg", ""),
    (Lang::Cat, "ca", "valencian"),
    (Lang::Ces, "cs", "cze česky"),
    (Lang::Cmn, "zh", "zho chi yue chinese cantonese 中文 汉语 漢語 简体中文 繁體中文 國語"),
    (Lang::Cym, "cy", "wel"),
    (Lang::Dan, "da", ""),
    (Lang::Deu, "de", "ger"),
    (Lang::Ell, "el", "gre"),
    (Lang::Eng, "en", ""),
    (Lang::Epo, "eo", ""),
    (Lang::Est, "et", "ekk"),
    (Lang::Fin, "fi", ""),
    (Lang::Fra, "fr", "fre"),
    (Lang::Guj, "gu", ""),
    (Lang::Heb, "he", "iw"),
    (Lang::Hin, "hi", "हिंदी"),
    (Lang::Hrv, "hr", ""),
    (Lang::Hun, "hu", ""),
    (Lang::Hye, "hy", "arm"),
    (Lang::Ind, "id", "in"),
    (Lang::Ita, "it", ""),
    (Lang::Jav, "jv", ""),
    (Lang::Jpn, "ja", ""),
    (Lang::Kan, "kn", ""),
    (Lang::Kat, "ka", "geo"),
    (Lang::Khm, "km", "cambodian"),
    (Lang::Kor, "ko", ""),
    (Lang::Lat, "la", ""),
    (Lang::Lav, "lv", "lvs"),
    (Lang::Lit, "lt", ""),
    (Lang::Mal, "ml", ""),
    (Lang::Mar, "mr", ""),
    (Lang::Mkd, "mk", "mac"),
    (Lang::Mya, "my", "bur"),
    (Lang::Nep, "ne", "npi"),
    (Lang::Nld, "nl", "dut flemish vlaams"),
    (Lang::Nob, "no", "nb nn nor nno norwegian norsk nynorsk"),
    (Lang::Ori, "or", "ory odia"),
    (Lang::Pan, "pa", "panjabi"),
    (Lang::Pes, "fa", "fas per farsi"),
    (Lang::Pol, "pl", ""),
    (Lang::Por, "pt", ""),
    (Lang::Ron, "ro", "rum mo moldovan"),
    (Lang::Rus, "ru", ""),
    (Lang::Sin, "si", "sinhala"),
    (Lang::Slk, "sk", "slo"),
    (Lang::Slv, "sl", "slovenian"),
    (Lang::Sna, "sn", ""),
    (Lang::Spa, "es", "castilian castellano"),
    (Lang::Srp, "sr", "srpski"),
    (Lang::Swe, "sv", ""),
    (Lang::Tam, "ta", ""),
    (Lang::Tel, "te", ""),
    (Lang::Tgl, "tl", "fil filipino"),
    (Lang::Tha, "th", "ไทย"),
    (Lang::Tuk, "tk", ""),
    (Lang::Tur, "tr", ""),
    (Lang::Ukr, "uk", ""),
    (Lang::Urd, "ur", ""),
    (Lang::Uzb, "uz", "uzn"),
    (Lang::Vie, "vi", ""),
    (Lang::Yid, "yi", "ydd"),
    (Lang::Zul, "zu", ""),
];

/// Letters that have a second spelling which the stop lists omit: the language, the listed letter and its alternative.
#[rustfmt::skip]
const ALTERNATIVE_LETTERS: &[(Lang, char, &str)] = &[
    (Lang::Ell, 'α', "ά"), (Lang::Ell, 'ε', "έ"), (Lang::Ell, 'η', "ή"), (Lang::Ell, 'ι', "ί"), (Lang::Ell, 'ο', "ό"),
    (Lang::Ell, 'υ', "ύ"), (Lang::Ell, 'ω', "ώ"), (Lang::Ron, 'ş', "ș"), (Lang::Ron, 'ţ', "ț"), (Lang::Ron, 'î', "â"),
    (Lang::Rus, 'е', "ё"), (Lang::Deu, 'ß', "ss"), (Lang::Ara, 'أ', "ا"), (Lang::Ara, 'إ', "ا"),
    // The lowercase forms of "İ" and "I", without language-specific case mapping.
    (Lang::Tur, 'i', "i\u{307}"), (Lang::Tur, 'ı', "i"), (Lang::Aze, 'i', "i\u{307}"), (Lang::Aze, 'ı', "i"),
];

/// Longer words are not stemmed, because stemming time is superlinear in the word length.
const MAX_STEMMED_WORD_BYTES: usize = 64;
/// Number of bytes of distinct lines used for language detection.
const DETECTION_SAMPLE_BYTES: usize = 450;
/// The confidence above which `whatlang` considers a result reliable.
const RELIABLE_CONFIDENCE_THRESHOLD: f64 = 0.9;

/// A language, parsed from its English or native name, an ISO 639 code or a tag such as `pt-BR`.
/// `none` has no stemmer or stop words.
///
/// ```
/// let language: lyricknn::Language = "pt".parse()?;
/// assert_eq!(language.name(), "Portuguese");
/// # Ok::<(), lyricknn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct Language(Option<Lang>);

impl Language {
    pub(crate) const ENGLISH: Self = Self(Some(Lang::Eng));
    pub(crate) const NONE: Self = Self(None);

    /// Returns the English name of the language.
    pub fn name(self) -> &'static str {
        self.0.map_or("none", Lang::eng_name)
    }

    /// Returns the BCP 47 code of the language, such as `pt`. It is `und` for `none`.
    pub fn code(self) -> &'static str {
        LANGUAGE_CODES.iter().find(|row| Some(row.0) == self.0).map_or("und", |row| row.1)
    }

    /// The inverse of [`Self::code`].
    pub(crate) fn from_code(code: &str) -> Option<Self> {
        LANGUAGE_CODES.iter().find(|row| row.1 == code).map(|row| Self(Some(row.0)))
    }

    /// The Greek stemmer is omitted because it can panic.
    fn get_stemming_algorithm(self) -> Option<Algorithm> {
        Some(match self.0? {
            Lang::Ara => Algorithm::Arabic,
            Lang::Dan => Algorithm::Danish,
            Lang::Deu => Algorithm::German,
            Lang::Eng => Algorithm::English,
            Lang::Fin => Algorithm::Finnish,
            Lang::Fra => Algorithm::French,
            Lang::Hun => Algorithm::Hungarian,
            Lang::Ita => Algorithm::Italian,
            Lang::Nld => Algorithm::Dutch,
            Lang::Nob => Algorithm::Norwegian,
            Lang::Por => Algorithm::Portuguese,
            Lang::Ron => Algorithm::Romanian,
            Lang::Rus => Algorithm::Russian,
            Lang::Spa => Algorithm::Spanish,
            Lang::Swe => Algorithm::Swedish,
            Lang::Tam => Algorithm::Tamil,
            Lang::Tur => Algorithm::Turkish,
            _ => return None,
        })
    }

    /// Returns every spelling of the stop word `listed_word`, normalised like the words of a song.
    fn expand_spellings(self, listed_word: &str) -> Vec<String> {
        let mut spellings = vec![String::new()];
        for c in normalise_word(&listed_word.replace('’', "'")).nfc() {
            let alternative = ALTERNATIVE_LETTERS.iter().find(|row| Some(row.0) == self.0 && row.1 == c);
            let alternatives: Vec<String> = alternative
                .iter()
                .flat_map(|row| spellings.iter().map(|prefix| format!("{prefix}{}", row.2)))
                .collect();
            spellings.iter_mut().for_each(|prefix| prefix.push(c));
            spellings.extend(alternatives);
        }
        let final_sigma_spellings: Vec<String> =
            spellings.iter().filter_map(|word| Some(format!("{}ς", word.strip_suffix('σ')?))).collect();
        [spellings, final_sigma_spellings].concat()
    }

    /// Looks up a code or a name, ignoring case and diacritics.
    fn find_by_name(name: &str) -> Option<Self> {
        let fold = |text: &str| -> String { text.to_lowercase().nfd().filter(|&c| !is_combining_mark(c)).collect() };
        let folded_name = fold(name);
        let row = LANGUAGE_CODES.iter().find(|&&(lang, code, aliases)| {
            let names = [code, lang.code(), lang.eng_name(), lang.name()].into_iter().chain(aliases.split_whitespace());
            names.map(fold).any(|candidate| candidate == folded_name)
        });
        row.map(|row| Self(Some(row.0))).or((folded_name == "none").then_some(Self::NONE))
    }

    /// Detects the most probable language of `cleaned_text`.
    pub(crate) fn from_text(cleaned_text: &str) -> Self {
        Self(whatlang::detect_lang(&build_detection_sample(cleaned_text)))
    }

    /// Whether `left` and `right` are reliably detected as different languages.
    pub(crate) fn are_different_languages(left: &str, right: &str) -> bool {
        let (left_language, right_language) = (Self::from_text(left), Self::from_text(right));
        left_language != right_language
            && right_language.is_reliably_detected(&[left_language], right)
            && left_language.is_reliably_detected(&[right_language], left)
    }

    /// Whether `cleaned_text` is reliably detected as none of `languages`.
    pub(crate) fn is_other_language(languages: &[Self], cleaned_text: &str) -> bool {
        Self::from_text(cleaned_text).is_reliably_detected(languages, cleaned_text)
    }

    /// Whether `self`, the most probable language of `cleaned_text`, has a reliable margin over all of `languages`.
    pub(super) fn is_reliably_detected(self, languages: &[Self], cleaned_text: &str) -> bool {
        self.compute_margin(languages, cleaned_text) > RELIABLE_CONFIDENCE_THRESHOLD
    }

    /// Returns the margin, from 0 to 1, of the most probable language over all of `languages`.
    pub(crate) fn compute_other_language_margin(languages: &[Self], cleaned_text: &str) -> f64 {
        Self::from_text(cleaned_text).compute_margin(languages, cleaned_text)
    }

    /// `self` is the most probable language of `cleaned_text`.
    fn compute_margin(self, languages: &[Self], cleaned_text: &str) -> f64 {
        let Some(most_probable) = self.0.filter(|_| !languages.contains(&self)) else { return 0.0 };
        // The detector's confidence is the margin over the second-ranked language, so restrict the candidates to
        // `languages`.
        let candidates = languages.iter().filter_map(|language| language.0).chain([most_probable]).collect();
        let detection = Detector::with_allowlist(candidates).detect(&build_detection_sample(cleaned_text));
        detection.filter(|detection| detection.lang() == most_probable).map_or(0.0, |detection| detection.confidence())
    }
}

/// Skips duplicate lines so that a repeated chorus does not dominate the sample.
fn build_detection_sample(cleaned_text: &str) -> String {
    let mut sample = String::new();
    for line in cleaned_text.lines() {
        let line = &line[..line.floor_char_boundary(DETECTION_SAMPLE_BYTES)];
        if sample.len() >= DETECTION_SAMPLE_BYTES {
            break;
        }
        if !sample.contains(line) {
            sample.extend([line, " "]);
        }
    }
    sample
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self, Error> {
        let requested = input.trim().to_lowercase();
        // A BCP 47 tag or a POSIX locale: "zh-Hans-CN", "pt_BR.UTF-8".
        let parse_tag = || {
            let mut subtags = requested.split(['.', '@']).next()?.split(['-', '_']);
            Self::find_by_name(subtags.next()?).filter(|_| subtags.all(|subtag| (2..=4).contains(&subtag.len())))
        };
        // A qualified name: "Brazilian Portuguese", "Chinese (Simplified)". The last name wins, as in "Latin American
        // Spanish".
        let parse_qualified_name = || {
            let name = requested.split('(').next()?;
            name.rsplit([' ', ',']).filter(|word| word.len() > 3).find_map(Self::find_by_name)
        };
        // Stored models use the ISO 639-3 code, so it is checked before the slower searches.
        let language = Lang::from_code(&requested).map(|lang| Self(Some(lang)));
        let language = language.or_else(|| Self::find_by_name(&requested)).or_else(parse_tag);
        language.or_else(parse_qualified_name).ok_or_else(|| {
            let names = Lang::all().iter().map(|lang| lang.eng_name());
            let nearest = names.min_by_key(|name| strsim::levenshtein(&name.to_lowercase(), &requested));
            let hint = format!("use a name such as {}, a code such as en, or none", nearest.unwrap_or_default());
            Error::unusable_data(format!("unknown language '{input}'"), hint)
        })
    }
}

impl TryFrom<String> for Language {
    type Error = Error;

    fn try_from(code: String) -> Result<Self, Error> {
        code.parse()
    }
}

impl From<Language> for &'static str {
    fn from(language: Language) -> Self {
        language.0.map_or("none", |lang| lang.code())
    }
}

/// A fast necessary condition for the English stemmer to change `word`. A multilingual model sees many words that fail it.
fn may_have_english_suffix(word: &str) -> bool {
    matches!(word.as_bytes(), [.., b'e' | b'i' | b's' | b'y' | b'\''])
        || word.as_bytes().last_chunk().is_some_and(|ending| {
            matches!(ending, b"al" | b"ed" | b"er" | b"ic" | b"ll" | b"ng" | b"nt" | b"on" | b"or" | b"sm" | b"ul")
        })
}

/// The stemming and stop-word settings, stored with each model.
#[derive(Clone, Serialize, Deserialize)]
pub struct TextSettings {
    pub language: Language,
    pub(crate) stop_words: StringArray,
    /// Whether character n-grams are also used as terms.
    #[serde(rename = "character_grams")]
    pub use_character_ngrams: bool,
    /// The settings of a base model in another language. They replace these for stems and style features, which the
    /// base model must receive as it was trained on them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_settings: Option<Box<TextSettings>>,
}

impl TextSettings {
    pub fn new(language: Language) -> Self {
        let stop_list = stop_words::lookup(language.code()).unwrap_or_default();
        let stop_words: BTreeSet<String> = stop_list.iter().flat_map(|word| language.expand_spellings(word)).collect();
        let stop_words = stop_words.iter().map(String::as_str).filter(|word| !word.is_empty()).collect();
        Self { language, stop_words, use_character_ngrams: false, base_settings: None }
    }

    /// Returns these settings for a model whose base model has `base_settings`.
    pub fn with_base_settings(&self, base_settings: Option<&Self>) -> Self {
        let base_settings = base_settings.filter(|base_settings| base_settings.language != self.language);
        Self { base_settings: base_settings.cloned().map(Box::new), ..self.clone() }
    }

    pub fn is_stop_word(&self, word: &str) -> bool {
        self.stop_words.binary_search(word).is_some()
    }

    /// Whether the normalised `word` contains a letter and is not a stop word.
    pub fn is_content_word(&self, word: &str) -> bool {
        word.contains(is_alphabetic) && !self.is_stop_word(word)
    }

    /// Stems a normalised word. `lovin'` is stemmed as `loving`.
    pub fn stem_word(&self, word: &str) -> String {
        let may_have_suffix = self.language != Language::ENGLISH || may_have_english_suffix(word);
        let algorithm = self.language.get_stemming_algorithm().filter(|_| may_have_suffix);
        let Some(stemmer) = algorithm.filter(|_| word.len() <= MAX_STEMMED_WORD_BYTES).map(Stemmer::create) else {
            return word.to_owned();
        };
        match word.strip_suffix("in'") {
            Some(prefix) => stemmer.stem(&format!("{prefix}ing")).into_owned(),
            None => stemmer.stem(word).into_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_stemmer_changes_only_words_with_a_possible_suffix() {
        let stemmer = Stemmer::create(Algorithm::English);
        let endings = ('a'..='z').flat_map(|first| ('a'..='z').map(move |last| format!("{first}{last}")));
        let prefixes = "hopef nation agre walki organiz relat operati eleme communi electr controll sk".split(' ');
        for word in endings.flat_map(|ending| prefixes.clone().map(move |prefix| format!("{prefix}{ending}"))) {
            assert!(may_have_english_suffix(&word) || stemmer.stem(&word) == word, "{word}");
        }
    }
}
