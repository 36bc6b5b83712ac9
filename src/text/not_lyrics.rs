//! Distinguishes lyrics from prose, code, lists and markup, in any language.
//!
//! A small neural network scores the structure of a text and its English words. `models/not-lyrics.md` describes its
//! training.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet, HashSetExt};

use super::lexicon::{combine_hashes, hash_word};
use super::tokens::{Tokeniser, is_unspaced_script};
use super::unicode::to_lowercase;

/// Texts with fewer words are never rejected.
const MIN_WORD_COUNT: usize = 10;
/// The prefilters examine only this prefix of a text.
const PREFILTER_BYTES: usize = 512;
const PREFILTER_WORD_COUNT: usize = 48;
/// A text passes the vocabulary prefilter if the mean log ratio of its first words is below this.
const LYRICS_LOG_RATIO_THRESHOLD: f32 = -1.3;
/// Interpolation points: (known-word ratio, score offset). The training data has no real non-English songs, so their
/// score is lowered. It has no informal English prose, which resembles lyrics, so English scores are raised.
const NON_ENGLISH_ADJUSTMENT: (f32, f32) = (0.3, -2.0);
const ENGLISH_ADJUSTMENT: (f32, f32) = (0.5, 1.5);

static NETWORK: LazyLock<NotLyricsNetwork> =
    LazyLock::new(|| NotLyricsNetwork::parse(include_str!("../../models/not-lyrics.txt")));

#[derive(Default)]
struct NotLyricsNetwork {
    /// The bias and weights of each hidden unit, followed by those of the output unit.
    units: Vec<Vec<f32>>,
    /// Maps a word hash to the log ratio of the word's frequency in other text to that in lyrics.
    word_log_ratios: HashMap<u32, i8>,
}

impl NotLyricsNetwork {
    fn parse(weights_text: &str) -> Self {
        let mut network = Self::default();
        for line in weights_text.lines() {
            let mut fields = line.split_ascii_whitespace();
            if fields.next() == Some("unit") {
                network.units.push(
                    fields
                        .map(|number| number.parse().expect("unit weights in not-lyrics.txt must be numeric"))
                        .collect(),
                );
            } else {
                let log_ratio: i8 = fields
                    .next()
                    .and_then(|number| number.parse().ok())
                    .expect("each word list in not-lyrics.txt must have an i8 log ratio");
                network.word_log_ratios.extend(fields.map(|word| (hash_word(word), log_ratio)));
            }
        }
        network
    }

    fn compute_logit(&self, features: &[f32; FEATURE_COUNT]) -> f32 {
        let (output, hidden) = self.units.split_last().expect("the network must have an output unit");
        compute_weighted_sum(
            output,
            hidden.iter().map(|unit| compute_weighted_sum(unit, features.iter().copied()).max(0.0)),
        )
    }
}

fn compute_weighted_sum(unit: &[f32], inputs: impl Iterator<Item = f32>) -> f32 {
    unit[0] + unit[1..].iter().zip(inputs).map(|(weight, input)| weight * input).sum::<f32>()
}

/// Returns the log odds that `cleaned_text` is not lyrics.
pub fn compute_not_lyrics_score(cleaned_text: &str) -> f32 {
    let sample = TextSample::from_text(cleaned_text);
    if sample.word_count() < MIN_WORD_COUNT {
        return f32::NEG_INFINITY;
    }
    let features = sample.extract_features(&NETWORK.word_log_ratios);
    let english_weight = ((features[KNOWN_WORD_RATIO_INDEX] - NON_ENGLISH_ADJUSTMENT.0)
        / (ENGLISH_ADJUSTMENT.0 - NON_ENGLISH_ADJUSTMENT.0))
        .clamp(0.0, 1.0);
    NETWORK.compute_logit(&features)
        + NON_ENGLISH_ADJUSTMENT.1
        + english_weight * (ENGLISH_ADJUSTMENT.1 - NON_ENGLISH_ADJUSTMENT.1)
}

/// A prefilter that most songs pass: short words, short lines and a low type-token ratio.
pub fn has_lyric_structure(cleaned_text: &str, word_count: usize, distinct_word_count: usize) -> bool {
    const MAX_BYTES_PER_LINE: usize = 52;
    const MAX_BYTES_PER_WORD: f32 = 5.7;
    const MAX_TYPE_TOKEN_RATIO: f32 = 0.68;
    let prefix = &cleaned_text.as_bytes()[..cleaned_text.len().min(PREFILTER_BYTES)];
    cleaned_text.len() as f32 <= MAX_BYTES_PER_WORD * word_count as f32
        && distinct_word_count as f32 <= MAX_TYPE_TOKEN_RATIO * word_count as f32
        && prefix.len() <= MAX_BYTES_PER_LINE * memchr::memchr_iter(b'\n', prefix).count()
}

/// A prefilter that most remaining English songs pass. `word_hashes` are the distinct words in order of first
/// occurrence.
pub fn has_lyric_vocabulary(word_hashes: &[u32]) -> bool {
    let prefix = &word_hashes[..word_hashes.len().min(PREFILTER_WORD_COUNT)];
    let log_ratio: i32 =
        prefix.iter().filter_map(|hash| NETWORK.word_log_ratios.get(hash)).map(|&log_ratio| i32::from(log_ratio)).sum();
    (log_ratio as f32) < LYRICS_LOG_RATIO_THRESHOLD * prefix.len() as f32
}

/// Returns the fraction of `word_hashes` for which [`is_english_word`] holds.
pub fn compute_english_ratio(word_hashes: &[u32]) -> f64 {
    word_hashes.iter().filter(|&&hash| is_english_word(hash)).count() as f64 / word_hashes.len() as f64
}

/// Whether `hash` belongs to one of the few thousand most frequent English words.
pub fn is_english_word(hash: u32) -> bool {
    NETWORK.word_log_ratios.contains_key(&hash)
}

/// Index of the feature that is the fraction of distinct words found in `word_log_ratios`.
pub const KNOWN_WORD_RATIO_INDEX: usize = 9 + CHARACTER_CLASS_COUNT;
pub const FEATURE_COUNT: usize = KNOWN_WORD_RATIO_INDEX + 3;

const SAMPLE_BYTES: usize = 1200;
/// One character of a script without spaces counts as a word of this many letters.
const LETTERS_PER_UNSPACED_CHAR: usize = 4;
const MIN_LONG_WORD_LENGTH: usize = 9;
const MAX_SHORT_LINE_WORD_COUNT: usize = 2;

#[derive(Clone, Copy)]
enum CharacterClass {
    Digit,
    Symbol,
    Colon,
    Comma,
    Bracket,
    Exclamation,
    Quote,
    Hyphen,
    FullStop,
    DotInWord,
    DoubleSpace,
}

const CHARACTER_CLASS_COUNT: usize = CharacterClass::DoubleSpace as usize + 1;

/// The middle `SAMPLE_BYTES` of a text, which excludes headings and credits.
pub struct TextSample {
    text: String,
    word_hashes: Vec<u32>,
    letter_count: usize,
    long_word_count: usize,
    /// Number of words in each line.
    line_lengths: Vec<usize>,
}

impl TextSample {
    pub fn from_text(cleaned_text: &str) -> Self {
        let start = cleaned_text.len().saturating_sub(SAMPLE_BYTES) / 2;
        let range = cleaned_text.ceil_char_boundary(start)..cleaned_text.floor_char_boundary(start + SAMPLE_BYTES);
        let (text, mut spans) = (to_lowercase(&cleaned_text[range]), Vec::new());
        Tokeniser::default().tokenise_text(&text, &mut spans);
        let (mut word_hashes, mut letter_count, mut long_word_count) = (Vec::with_capacity(spans.len()), 0, 0);
        let mut line_lengths = Vec::with_capacity(text.len() / 16);
        let tokens: Vec<&str> = spans.iter().filter_map(|span| text.get(span.to_range())).collect();
        for line in tokens.split(|&token| token == "\n") {
            let previous_count = word_hashes.len();
            for word in line.iter().map(|token| token.trim_matches('\'')).filter(|word| !word.is_empty()) {
                let length = count_letters(word);
                word_hashes.push(hash_word(word));
                letter_count += length;
                long_word_count += usize::from(length >= MIN_LONG_WORD_LENGTH);
            }
            line_lengths.extend(Some(word_hashes.len() - previous_count).filter(|&word_count| word_count > 0));
        }
        Self { text, word_hashes, letter_count, long_word_count, line_lengths }
    }

    pub fn word_count(&self) -> usize {
        self.word_hashes.len()
    }

    /// Computes the network's input features; requires at least one word. `models/not_lyrics/features.py` must compute
    /// the same features in the same order. Letter case and blank lines are ignored, because they vary between copies
    /// of a song.
    pub fn extract_features(&self, word_log_ratios: &HashMap<u32, i8>) -> [f32; FEATURE_COUNT] {
        let (word_count, line_count) = (self.word_hashes.len() as f32, self.line_lengths.len() as f32);
        let (mut distinct_words, mut distinct_bigrams) =
            (HashSet::with_capacity(self.word_count()), HashSet::with_capacity(self.word_count()));
        distinct_words.extend(self.word_hashes.iter().copied());
        distinct_bigrams.extend(self.word_hashes.windows(2).map(|pair| combine_hashes(pair[0], pair[1])));
        let shape_features = [
            libm::logf(word_count),
            distinct_words.len() as f32 / word_count,
            distinct_bigrams.len() as f32 / word_count,
            (self.letter_count as f32 / word_count).min(12.0),
            (self.long_word_count as f32 / word_count).sqrt(),
            libm::logf(word_count / line_count),
            libm::logf(self.line_lengths.iter().copied().max().unwrap_or(1) as f32),
            self.line_lengths.iter().filter(|&&word_count| word_count <= MAX_SHORT_LINE_WORD_COUNT).count() as f32
                / line_count,
            self.text.matches(".\n").count() as f32 / line_count,
        ];
        let character_features =
            count_character_classes(&self.text).map(|count| (count as f32 / word_count).min(1.0).sqrt());
        let (mut known_count, mut lyric_score, mut non_lyric_score) = (0, 0, 0);
        for log_ratio in
            distinct_words.iter().filter_map(|hash| word_log_ratios.get(hash)).map(|&log_ratio| i32::from(log_ratio))
        {
            (known_count, lyric_score, non_lyric_score) =
                (known_count + 1, lyric_score - log_ratio.min(0), non_lyric_score + log_ratio.max(0));
        }
        let vocabulary_features =
            [known_count, lyric_score, non_lyric_score].map(|sum| sum as f32 / distinct_words.len() as f32);
        let mut features = shape_features.into_iter().chain(character_features).chain(vocabulary_features);
        std::array::from_fn(|_| features.next().unwrap_or_default())
    }
}

fn count_letters(word: &str) -> usize {
    match word {
        _ if word.is_ascii() => word.len(),
        _ if word.starts_with(is_unspaced_script) => LETTERS_PER_UNSPACED_CHAR,
        _ => word.chars().count(),
    }
}

fn count_character_classes(text: &str) -> [u32; CHARACTER_CLASS_COUNT] {
    let mut counts = [0; CHARACTER_CLASS_COUNT];
    for (offset, c) in text.char_indices().filter(|(_, c)| !c.is_ascii_lowercase()) {
        let next = text.as_bytes().get(offset + 1).copied().unwrap_or(b'\n');
        let class = match c {
            ' ' if next == b' ' => CharacterClass::DoubleSpace,
            '0'..='9' => CharacterClass::Digit,
            '#'..='&' | '*' | '+' | '/' | '<'..='>' | '@' | '['..='_' | '{'..='~' => CharacterClass::Symbol,
            ':' | ';' => CharacterClass::Colon,
            ',' | '，' | '、' => CharacterClass::Comma,
            '(' | ')' => CharacterClass::Bracket,
            '!' | '?' => CharacterClass::Exclamation,
            '"' | '“' | '”' => CharacterClass::Quote,
            '-' => CharacterClass::Hyphen,
            '。' => CharacterClass::FullStop,
            '.' if matches!(next, b' ' | b'\n') && !text[..offset].ends_with('.') => CharacterClass::FullStop,
            '.' if next.is_ascii_alphanumeric() => CharacterClass::DotInWord,
            _ => continue,
        };
        counts[class as usize] += 1;
    }
    counts
}
