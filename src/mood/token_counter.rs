//! Tokenises a song, resolves negation, and counts each word's negated and non-negated occurrences.

use super::sentiment_lexicon::{Bf16Array, SentimentLexicon};
use crate::Reason;
use crate::base::store::StringArray;
use crate::dataset::duplicates::MinHash;
use crate::text::language::Language;
use crate::text::lexicon::{FIRST_WORD_ID, Lexicon, hash_word};

/// Added to a song's total word weight, so that the score of a short text shrinks towards 0.
const SMOOTHING_WEIGHT: f32 = 10.0;

#[derive(Clone, Copy)]
pub struct MoodToken {
    pub id: u32,
    pub is_negated: bool,
    ends_scope: bool,
}

pub struct MoodWordEntry {
    hash: u32,
    /// The word's row in the sentiment lexicon.
    pub row: u32,
    /// 0 for a word that is not in the sentiment lexicon.
    pub weight: f32,
    pub is_content_word: bool,
    is_negator: bool,
    can_be_negated: bool,
    /// The non-negated and negated occurrence counts in the current song.
    pub counts: [u32; 2],
    /// The id of the negator that most recently negated this word.
    pub negator_id: u32,
}

/// The counts of the most recent song. Word lookups are cached, so a counter must always be used with the same
/// sentiment lexicon.
#[derive(Default)]
pub struct TokenCounter {
    pub lexicon: Lexicon,
    /// Indexed by word id.
    pub words: Vec<MoodWordEntry>,
    pub tokens: Vec<MoodToken>,
    pub distinct_ids: Vec<u32>,
    /// For each of `distinct_ids`, the weights of its non-negated and negated occurrences.
    pub normalised_weights: Vec<[f32; 2]>,
    word_hashes: Vec<u32>,
    lookup_rows: Vec<u32>,
}

impl TokenCounter {
    /// Replaces the counts with those of `cleaned_text`. Fails if it has no content words, or the input filter rejects
    /// it.
    pub fn count_text(&mut self, cleaned_text: &str, sentiment_lexicon: &SentimentLexicon) -> Result<(), Reason> {
        if self.lexicon.is_full() {
            *self = Self::default();
        }
        self.tokens.clear();
        self.lexicon.for_each_id(cleaned_text, |id, span| {
            let precedes_punctuation =
                cleaned_text.as_bytes().get(span.end).is_some_and(|&byte| ends_negation_scope(byte));
            self.tokens.push(MoodToken {
                id,
                is_negated: false,
                ends_scope: precedes_punctuation | (id < FIRST_WORD_ID),
            });
        });
        self.index_new_words(sentiment_lexicon);
        self.count_tokens();

        let iter_words = || self.distinct_ids.iter().map(|&id| &self.words[id as usize]);
        if !iter_words().any(|word| word.is_content_word) {
            return Err(Reason::NoUsableWords);
        }
        if let Some(input_filter) = &sentiment_lexicon.input_filter {
            self.word_hashes.clear();
            self.word_hashes.extend(iter_words().map(|word| word.hash));
            let token_count = iter_words().map(|word| (word.counts[0] + word.counts[1]) as usize).sum();
            input_filter.check_keys(cleaned_text, &self.word_hashes, token_count, &mut self.lookup_rows)?;
        }
        // Sublinear term frequency (square root), so that a repeated chorus does not dominate.
        let dampen_count = |count: u32| (count as f32).sqrt();
        let total_weight = SMOOTHING_WEIGHT
            + iter_words().map(|word| word.weight * dampen_count(word.counts[0] + word.counts[1])).sum::<f32>();
        self.normalised_weights.clear();
        self.normalised_weights.extend(iter_words().map(|word| {
            let normalised_weight = word.weight / total_weight;
            [
                normalised_weight * dampen_count(word.counts[0]),
                normalised_weight * dampen_count(word.counts[1]) * NEGATION_WEIGHT,
            ]
        }));
        Ok(())
    }

    fn index_new_words(&mut self, sentiment_lexicon: &SentimentLexicon) {
        for surface_form in &self.lexicon.words()[self.words.len()..] {
            let is_content_word = sentiment_lexicon.text_settings.is_content_word(surface_form);
            let lookup_hash = match sentiment_lexicon.has_stems {
                true if is_content_word => hash_word(&sentiment_lexicon.text_settings.stem_word(surface_form)),
                true => hash_word(""),
                false => hash_word(surface_form),
            };
            sentiment_lexicon.table.find_rows(&[lookup_hash], &mut self.lookup_rows);
            let is_negator = sentiment_lexicon.negators.binary_search(surface_form).is_some();
            self.words.push(MoodWordEntry {
                hash: hash_word(surface_form),
                row: self.lookup_rows[0],
                weight: sentiment_lexicon.word_weights.get(self.lookup_rows[0] as usize),
                is_content_word,
                is_negator,
                can_be_negated: !is_negator && !is_never_negated(surface_form),
                counts: [0; 2],
                negator_id: 0,
            });
        }
    }

    fn count_tokens(&mut self) {
        self.distinct_ids.iter().for_each(|&id| self.words[id as usize].counts = [0; 2]);
        // Marker ids start with nonzero counts, so that they are never added to `distinct_ids`.
        self.words[..FIRST_WORD_ID as usize].iter_mut().for_each(|marker| marker.counts = [1; 2]);
        self.distinct_ids.resize(self.tokens.len() + 1, 0);
        let (mut distinct_count, mut remaining_scope, mut negator_id) = (0, 0_u8, 0);
        for token in &mut self.tokens {
            let word = &mut self.words[token.id as usize];
            self.distinct_ids[distinct_count] = token.id;
            distinct_count += usize::from(word.counts[0] | word.counts[1] == 0);
            token.is_negated = (remaining_scope > 0) & word.can_be_negated;
            word.counts[usize::from(token.is_negated)] += 1;
            word.negator_id = if token.is_negated { negator_id } else { word.negator_id };
            (remaining_scope, negator_id) = if word.is_negator {
                (NEGATION_SCOPE_WORDS, token.id)
            } else {
                (remaining_scope.saturating_sub(1), negator_id)
            };
            remaining_scope *= u8::from(!token.ends_scope);
        }
        self.distinct_ids.truncate(distinct_count);
    }

    /// Yields (lexicon row, signed weight) for each of the song's words that is in the sentiment lexicon.
    pub fn iter_weighted_rows(&self) -> impl Iterator<Item = (u32, f32)> {
        let words = self.distinct_ids.iter().map(|&id| &self.words[id as usize]).zip(&self.normalised_weights);
        words.filter(|(word, _)| word.weight > 0.0).map(|(word, [affirmed, negated])| (word.row, affirmed + negated))
    }

    pub fn compute_signature(&self) -> MinHash {
        let ids: Vec<u32> = self.tokens.iter().map(|token| token.id).collect();
        MinHash::new(&ids, |id| self.words[id].hash)
    }

    pub fn compute_weighted_sum(&self, column: &Bf16Array) -> f32 {
        self.iter_weighted_rows().map(|(row, normalised_weight)| normalised_weight * column.get(row as usize)).sum()
    }
}

/// The number of words that a negator affects, unless a line break or punctuation comes first.
pub const NEGATION_SCOPE_WORDS: u8 = 3;
/// The multiplier of a negated word: `not happy` is negative, with half the magnitude of `happy`.
pub const NEGATION_WEIGHT: f32 = -0.5;

const NEGATORS_BY_LANGUAGE: [(&str, &str); 8] = [
    (
        "eng",
        "no not never nothing nobody without nor cannot ain't aren't can't couldn't didn't doesn't don't hasn't \
         haven't isn't shouldn't wasn't weren't won't wouldn't aint cant didnt doesnt dont isnt wont",
    ),
    ("deu", "nicht nie niemals kein keine keinen keiner nichts ohne"),
    ("fra", "pas jamais sans rien aucun aucune ni"),
    ("ita", "non mai senza niente nessun nessuna né"),
    ("nld", "niet nooit geen niets zonder"),
    ("por", "não nao nunca jamais nem sem nada ninguém"),
    ("rus", "не нет ни никогда без"),
    ("spa", "no nunca jamás ni sin nada nadie"),
];

/// Returns `custom_negators`, or the defaults for `language` if it is empty, sorted.
pub fn build_negator_list(custom_negators: &[String], language: Language) -> StringArray {
    let mut words: Vec<&str> = custom_negators.iter().map(String::as_str).collect();
    if custom_negators.is_empty() {
        let language_entries = NEGATORS_BY_LANGUAGE.iter().filter(|(code, _)| *code == <&str>::from(language));
        words.extend(language_entries.flat_map(|(_, words)| words.split(' ')));
    }
    words.sort_unstable();
    words.into_iter().collect()
}

/// Words such as `anymore` normally follow a negator, so their scores already include the negation.
pub fn is_never_negated(word: &str) -> bool {
    matches!(word, "anymore" | "longer" | "ever")
}

pub fn ends_negation_scope(byte_after_word: u8) -> bool {
    matches!(byte_after_word, b',' | b'.' | b';' | b':' | b'!' | b'?' | b')')
}
