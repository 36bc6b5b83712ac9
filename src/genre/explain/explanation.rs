//! The public types of an explanation. They own their data, so they can outlive the model.

use std::ops::Range;

use crate::genre::methods::Method;

/// A song's predicted genre, with the word weights, line weights and neighbours that explain it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The genre predicted by [`Model::classify`](crate::Model::classify).
    pub genre: String,
    /// The calibrated probability that `genre` is correct.
    pub confidence: f32,
    /// Every genre with its probability: the predicted genre, then the others by descending probability.
    pub ranking: Vec<(String, f32)>,
    /// The contrast genre that the weights compare the prediction with; `None` for all other genres together.
    pub against: Option<String>,
    /// The model's classification method.
    pub method: Method,
    /// The attribution method that produced the weights.
    pub basis: Basis,
    /// The margin of the predicted genre, in the unit of the weights; `None` for attention.
    pub lead: Option<f32>,
    /// For [`Basis::Contribution`], the named parts that sum to `lead`: `words` (the sum of the word weights), `topic`,
    /// `length`, `repetition`, `rhyme`, `voice`, `columns` if the model has numeric columns, and `prior`. Otherwise
    /// empty.
    pub parts: Vec<(&'static str, f32)>,
    /// False if part of the song was truncated or has no weights.
    pub is_complete: bool,
    /// The distinct words that have a weight, by descending weight.
    pub words: Vec<WeightedWord>,
    /// The cleaned lyrics. Sections are separated by an empty line.
    pub lines: Vec<WeightedLine>,
    /// The training songs that voted, nearest first.
    pub neighbours: Vec<Voter>,
    /// Warnings needed to interpret the weights.
    pub cautions: Vec<String>,
    /// The noun for the model's labels: `genre`, or `label` for other classes such as artists.
    pub(crate) label_noun: &'static str,
}

/// The attribution method that produced the weights of an [`Explanation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// A word's contribution to the margin of a linear model.
    Contribution,
    /// Occlusion: the decrease in the margin when all occurrences of a word or line are removed.
    Removal,
    /// The network's attention weights, which sum to 1.
    Attention,
}

impl Basis {
    /// Returns the name that the command line prints.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Contribution => "contribution",
            Self::Removal => "removal",
            Self::Attention => "attention",
        }
    }
}

/// A distinct word of the song.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WeightedWord {
    /// The word in lower case.
    pub word: String,
    /// The number of occurrences.
    pub count: usize,
    /// The total over all occurrences. Positive values support the prediction, and negative values oppose it.
    pub weight: f32,
    /// Whether it is a stop word, such as `the` or `I'm`.
    pub is_stop_word: bool,
}

/// A line of the song.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WeightedLine {
    /// The cleaned text of the line.
    pub text: String,
    /// Positive values support the prediction, and negative values oppose it.
    pub weight: f32,
    /// The line's words, in text order.
    pub words: Vec<Mark>,
}

/// One occurrence of a word in a line, with its weight.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mark {
    /// The byte range in [`WeightedLine::text`].
    pub span: Range<usize>,
    /// The word's total weight or, for attention, the weight of this occurrence.
    pub weight: f32,
    /// False if the word is beyond the network's input length limit.
    pub is_read: bool,
}

/// A nearest-neighbour training song.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Voter {
    /// The neighbour's genre, which is its vote.
    pub genre: String,
    /// Its artist, if known.
    pub artist: Option<String>,
    /// Its title, if known.
    pub title: Option<String>,
    /// The distance from the explained song, including `penalty`.
    pub distance: f64,
    /// The word-count penalty's part of the distance.
    pub penalty: f64,
}

impl Explanation {
    /// Returns the words with positive weight, largest first, excluding stop words.
    pub fn words_for(&self) -> impl Iterator<Item = &WeightedWord> {
        self.words.iter().take_while(|word| word.weight > 0.0).filter(|word| !word.is_stop_word)
    }

    /// Returns the words with negative weight, largest magnitude first, excluding stop words.
    pub fn words_against(&self) -> impl Iterator<Item = &WeightedWord> {
        self.words.iter().rev().take_while(|word| word.weight < 0.0).filter(|word| !word.is_stop_word)
    }

    /// For [`Basis::Contribution`], returns the part of the margin not attributed to words: the sum of the other
    /// [`parts`](Self::parts).
    pub fn rest(&self) -> Option<f32> {
        let margin = self.lead.filter(|_| self.basis == Basis::Contribution)?;
        Some(margin - self.words.iter().map(|word| word.weight).sum::<f32>())
    }

    /// Returns each genre's vote count in descending order. Ties are ordered by nearest neighbour.
    pub fn votes(&self) -> Vec<(&str, usize)> {
        let mut votes: Vec<(&str, usize)> = Vec::new();
        for neighbour in &self.neighbours {
            match votes.iter_mut().find(|vote| vote.0 == neighbour.genre) {
                Some(vote) => vote.1 += 1,
                None => votes.push((&neighbour.genre, 1)),
            }
        }
        votes.sort_by_key(|vote| std::cmp::Reverse(vote.1));
        votes
    }
}
