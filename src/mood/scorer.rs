//! Scores one song: its log-odds, each word's contribution, and the resulting mood label.

use std::ops::Range;

use super::labels::Mood;
use super::model::{FittedMoodEstimator, MOOD_AXIS_COUNT, MoodModel};
use super::settings::MoodMethod;
use super::token_counter::TokenCounter;
use crate::Reason;
use crate::ml::dense::sigmoid;
use crate::song::Song;

/// The number of positive words, and of negative words, that are kept per song.
const TOP_WORDS_PER_POLARITY: usize = 5;

#[derive(Clone, Default)]
pub struct MoodScores {
    /// The log-odds on each axis; for `clusters`, the first element is the score itself.
    pub log_odds: [f32; MOOD_AXIS_COUNT],
    /// The top positive and negative words with their contributions to `log_odds[0]`, by descending magnitude.
    pub words: Vec<(String, f32)>,
}

#[derive(Clone, Copy)]
pub struct MoodPrediction {
    /// The valence, from -1 to 1.
    pub score: f32,
    positive_probability: f32,
    /// P(happy | positive) and P(angry | negative).
    high_arousal_probabilities: [f32; 2],
}

impl MoodPrediction {
    /// By default, a prediction with a lower probability than this is neutral.
    pub const DEFAULT_MIN_CONFIDENCE: f32 = 0.6;

    /// Returns the probability of the more probable of positive and negative.
    fn get_confidence(self) -> f32 {
        self.positive_probability.max(1.0 - self.positive_probability)
    }

    pub fn select_mood(self, min_confidence: f32) -> Mood {
        let is_low_confidence = self.score == 0.0 || self.get_confidence() < min_confidence;
        if is_low_confidence { Mood::Neutral } else { Mood::BINARY_CLASSES[self.predict_binary().0] }
    }

    /// Returns the predicted index in [`Mood::BINARY_CLASSES`], and the probability of each class.
    pub fn predict_binary(self) -> (usize, [f32; 2]) {
        (usize::from(self.score <= 0.0), [self.positive_probability, 1.0 - self.positive_probability])
    }

    /// Returns the predicted index in [`Mood::FOUR_CLASSES`], and the probability of each class. The predicted mood's
    /// valence always matches the sign of `score`.
    pub fn predict_four_class(self) -> (usize, [f32; 4]) {
        let ((polarity, [positive, negative]), [happy, angry]) =
            (self.predict_binary(), self.high_arousal_probabilities);
        let class_index = if polarity == 0 { usize::from(happy < 0.5) } else { 2 + usize::from(angry > 0.5) };
        (class_index, [positive * happy, positive * (1.0 - happy), negative * (1.0 - angry), negative * angry])
    }
}

impl MoodModel {
    /// Creates a scorer; use one per thread.
    pub fn create_scorer(&self) -> MoodScorer<'_> {
        MoodScorer { model: self, counter: TokenCounter::default(), contributions: Vec::new(), ranked: Vec::new() }
    }

    pub fn predict_from_log_odds(&self, log_odds: &[f32]) -> MoodPrediction {
        let to_probability = |logit: f32| sigmoid(logit.into()) as f32;
        let (score, positive_probability) = match self.get_method() {
            // The method's accuracy is at chance level, whatever the magnitude of the score.
            MoodMethod::Clusters => (log_odds[0], 0.5),
            _ => (2.0 * to_probability(log_odds[0]) - 1.0, to_probability(log_odds[0])),
        };
        MoodPrediction {
            score,
            positive_probability,
            high_arousal_probabilities: [to_probability(log_odds[1]), to_probability(log_odds[2])],
        }
    }

    /// With `clusters`, only a tie is neutral.
    pub fn get_default_min_confidence(&self) -> f32 {
        if self.get_method() == MoodMethod::Clusters { 0.5 } else { MoodPrediction::DEFAULT_MIN_CONFIDENCE }
    }

    /// Returns the text to score: the lyrics, preceded by the title for `clusters`.
    pub fn get_input_text<'song>(&self, song: &'song Song) -> std::borrow::Cow<'song, str> {
        if self.get_method() == MoodMethod::Clusters {
            super::clusters::join_title_and_lyrics(song)
        } else {
            song.lyrics.as_str().into()
        }
    }
}

pub struct MoodScorer<'model> {
    model: &'model MoodModel,
    pub(super) counter: TokenCounter,
    /// Indexed by word id: the contributions of the word's non-negated and negated occurrences.
    contributions: Vec<[f32; 2]>,
    ranked: Vec<((u32, bool), f32)>,
}

impl MoodScorer<'_> {
    /// `song` must already be cleaned.
    pub fn score_song(&mut self, song: &Song) -> Result<MoodScores, Reason> {
        song.missing_reason.map_or(Ok(()), Err)?;
        let (counter, axis_scores) = (&mut self.counter, self.model.get_axis_scores());
        counter.count_text(&self.model.get_input_text(song), &self.model.sentiment_lexicon)?;
        self.contributions.resize(counter.words.len(), [0.0; 2]);
        if let FittedMoodEstimator::Clusters(clusters) = &self.model.estimator {
            clusters.compute_contributions(counter, &mut self.contributions);
        } else if counter.iter_weighted_rows().next().is_none() {
            return Err(Reason::NoUsableWords);
        } else {
            for (&id, weights) in counter.distinct_ids.iter().zip(&counter.normalised_weights) {
                let value = axis_scores[0].get(counter.words[id as usize].row as usize);
                self.contributions[id as usize] = weights.map(|weight| weight * value);
            }
        }
        let mut log_odds = [0.0; MOOD_AXIS_COUNT];
        log_odds[0] = counter
            .distinct_ids
            .iter()
            .map(|&id| self.contributions[id as usize])
            .map(|word_contributions| word_contributions[0] + word_contributions[1])
            .sum();
        if let FittedMoodEstimator::Clusters(_) = self.model.estimator {
            // Round, so that floating-point error does not break an exact tie.
            log_odds[0] = (log_odds[0] * 1e5).round() / 1e5 + 0.0;
        }
        log_odds
            .iter_mut()
            .zip(axis_scores)
            .skip(1)
            .for_each(|(log_odds, word_scores)| *log_odds = counter.compute_weighted_sum(word_scores));
        Ok(MoodScores { log_odds, words: self.find_top_words() })
    }

    fn find_top_words(&mut self) -> Vec<(String, f32)> {
        let (words, surface_forms) = (&self.counter.words, self.counter.lexicon.words());
        self.ranked.clear();
        for &id in self.counter.distinct_ids.iter().filter(|&&id| words[id as usize].is_content_word) {
            let [affirmed, negated] = self.contributions[id as usize];
            self.ranked.push(((id, false), affirmed));
            self.ranked.extend((negated != 0.0).then_some(((id, true), negated)));
        }
        let format_word = |&(&(id, is_negated), contribution): &(&(u32, bool), f32)| {
            let (word, negator) = (&surface_forms[id as usize], &surface_forms[words[id as usize].negator_id as usize]);
            (if is_negated { [negator, " ", word].concat() } else { word.clone() }, contribution)
        };
        select_top_weights(&self.ranked).iter().map(format_word).collect()
    }

    /// Returns the byte range of each word in [`MoodModel::get_input_text`], with its contribution to the valence
    /// log-odds.
    pub fn compute_weighted_spans(&mut self, song: &Song) -> Result<Vec<(Range<usize>, f32)>, Reason> {
        self.score_song(song)?;
        let (_, spans) = self.counter.lexicon.encode_with_spans(&self.model.get_input_text(song));
        let words = spans.into_iter().zip(&self.counter.tokens).filter(|(span, _)| !span.is_empty());
        let weighted_spans = words.map(|(span, token)| {
            let (id, negation_index) = (token.id as usize, usize::from(token.is_negated));
            (span, self.contributions[id][negation_index] / self.counter.words[id].counts[negation_index] as f32)
        });
        Ok(weighted_spans.collect())
    }
}

/// Returns up to `TOP_WORDS_PER_POLARITY` positive and as many negative entries, by descending magnitude. Ties go to
/// the earlier entry.
pub fn select_top_weights<T>(weighted: &[(T, f32)]) -> Vec<(&T, f32)> {
    let mut selected = Vec::with_capacity(2 * TOP_WORDS_PER_POLARITY);
    for sign in [1.0, -1.0] {
        let mut top_entries = [(0, 0.0); TOP_WORDS_PER_POLARITY];
        for (index, magnitude) in weighted.iter().map(|(_, weight)| sign * weight).enumerate() {
            if magnitude > top_entries[TOP_WORDS_PER_POLARITY - 1].1 {
                let mut rank = TOP_WORDS_PER_POLARITY - 1;
                while rank > 0 && magnitude > top_entries[rank - 1].1 {
                    top_entries[rank] = top_entries[rank - 1];
                    rank -= 1;
                }
                top_entries[rank] = (index, magnitude);
            }
        }
        let nonzero_entries = top_entries.into_iter().filter(|&(_, magnitude)| magnitude > 0.0);
        selected.extend(nonzero_entries.map(|(index, magnitude)| (&weighted[index].0, sign * magnitude)));
    }
    selected.sort_by_key(|(_, weight)| std::cmp::Reverse(weight.abs().to_bits()));
    selected
}

/// The maximum number of words reported with a prediction.
pub const MAX_REPORTED_WORDS: usize = 5;

/// The set of moods that can be predicted.
#[derive(Clone, Copy)]
pub enum MoodLabelScheme {
    /// Positive or negative, or neutral below this confidence.
    Ternary(f32),
    FourClass,
}

impl MoodLabelScheme {
    pub fn get_classes(self) -> &'static [Mood] {
        if matches!(self, Self::FourClass) { &Mood::FOUR_CLASSES } else { &Mood::TERNARY_CLASSES }
    }

    /// Returns the mood and its probability; for neutral, that of the more probable of positive and negative.
    pub fn select_label(self, prediction: MoodPrediction) -> (Mood, f32) {
        match self {
            Self::Ternary(min_confidence) => (prediction.select_mood(min_confidence), prediction.get_confidence()),
            Self::FourClass => {
                let (class_index, probabilities) = prediction.predict_four_class();
                (Mood::FOUR_CLASSES[class_index], probabilities[class_index])
            }
        }
    }
}

/// Yields the `words` whose weight has the sign of `mood`; for neutral, all of them.
pub fn filter_supporting_words(words: &[(String, f32)], mood: Mood) -> impl Iterator<Item = &str> {
    let supports_mood =
        move |weight: f32| mood == Mood::Neutral || (weight > 0.0) == (mood.to_valence() == Mood::Positive);
    words.iter().filter(move |word| supports_mood(word.1)).map(|word| word.0.as_str())
}
