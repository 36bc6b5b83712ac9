//! Explains a prediction with word and line weights, the parts of its margin, and its nearest neighbours.

mod attribution;
mod explanation;
mod margin;
mod tokenised_lyrics;

use super::methods::han::Variant;
use super::methods::knn::NearestNeighbour;
use super::model::{Classifier, Model};
use crate::error::Setting;
use crate::features::stop_words::StopWordCache;
use crate::metadata::taxonomy::GenreTree;
use crate::song::Song;
use crate::text::clean::clean_lyrics;

use crate::{Error, Reason, Result};
pub use explanation::{Basis, Explanation, Mark, Voter, WeightedLine, WeightedWord};
use margin::MarginScorer;
use tokenised_lyrics::TokenisedLyrics;

/// The maximum number of labels listed in an error, and sampled to infer whether the labels are genres.
const MAX_LISTED_LABELS: usize = 20;

/// Explains songs one at a time, reusing its buffers. Each thread needs its own.
///
/// ```
/// let lyrics = std::fs::read_to_string("examples/song.txt")?;
/// let explanation = lyricknn::Model::builtin().explainer().against("pop")?.explain(&lyrics)?;
/// for word in explanation.words_for().take(5) {
///     println!("{} favours {} over pop: {:+.2}", word.word, explanation.genre, word.weight);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Explainer<'model> {
    model: &'model Model,
    pub(crate) contrast_class: Option<usize>,
    pub(crate) label_noun: &'static str,
    /// If set, [`Explanation::words`] has only this many of `words_for` and of `words_against`, which is faster.
    pub(crate) top_word_count: Option<usize>,
    classifier: Classifier<'model>,
    stop_words: StopWordCache,
    margin_scorer: MarginScorer<'model>,
}

impl Model {
    /// Returns the prediction of [`Model::classify`] with its explanation. For many songs, an [`Explainer`] is faster.
    pub fn explain(&self, lyrics: &str) -> Result<Explanation, Reason> {
        self.explainer().explain(lyrics)
    }

    /// Creates an explainer for one thread.
    pub fn explainer(&self) -> Explainer<'_> {
        Explainer {
            model: self,
            contrast_class: None,
            label_noun: infer_label_noun(self),
            top_word_count: None,
            classifier: self.classifier(),
            stop_words: StopWordCache::default(),
            margin_scorer: MarginScorer::new(self),
        }
    }
}

impl Explainer<'_> {
    /// Sets `genre` as the contrast class, instead of all other genres. A subgenre resolves to its ancestor among the
    /// model's genres.
    ///
    /// # Errors
    /// [`Error::Unusable`] if the model has no such genre.
    pub fn against(self, genre: &str) -> Result<Self> {
        let mut labels: Vec<&str> = self.model.genres().collect();
        let exact_index = labels.iter().position(|&label| label == genre);
        if let contrast_class @ Some(_) =
            exact_index.or_else(|| GenreTree::default().find_nearest_ancestor(genre, &labels))
        {
            return Ok(Self { contrast_class, ..self });
        }
        if labels.len() > MAX_LISTED_LABELS {
            labels.sort_by_cached_key(|label| strsim::levenshtein(&label.to_lowercase(), &genre.to_lowercase()));
        }
        let ellipsis = if labels.len() > MAX_LISTED_LABELS { ", …" } else { "" };
        labels.truncate(MAX_LISTED_LABELS);
        let hint = format!("give {} one of {}{ellipsis}", Setting("against"), labels.join(", "));
        Err(Error::unusable_data(format!("the model has no {} `{genre}`", self.label_noun), hint))
    }

    /// Explains the prediction for `lyrics`, as [`Model::explain`] does.
    pub fn explain(&mut self, lyrics: &str) -> Result<Explanation, Reason> {
        let mut song = Song::default();
        clean_lyrics(lyrics, &mut song.lyrics)?;
        self.explain_song(&song)
    }

    /// The lyrics of `song` must already be cleaned.
    pub(crate) fn explain_song(&mut self, song: &Song) -> Result<Explanation, Reason> {
        let model = self.model;
        let raw_prediction = self.classifier.predict_song(song)?;
        let prediction = model.make_prediction(raw_prediction, model.k);
        let neighbours = raw_prediction.neighbours.iter().map(|neighbour| build_voter(model, neighbour)).collect();
        let is_training_song = model.is_in_training_set(raw_prediction);
        let contrast_class = self.contrast_class.filter(|&contrast_class| contrast_class != prediction.predicted_genre);
        self.margin_scorer.set_target(&prediction, contrast_class, &song.numeric_features);
        let margin = self.margin_scorer.compute_song_margin(&song.lyrics, &raw_prediction.scores);

        let extractor = &self.classifier.extractor;
        let stop_words = self.stop_words.find_stop_words(
            extractor.terms.iter_word_ids(),
            &extractor.lexicon,
            &model.text_settings,
            prediction.language(),
        );
        let lyrics = TokenisedLyrics::new(&song.lyrics, extractor, &stop_words);
        let attribution = match (model.estimator.get_linear_model(), model.estimator.as_han()) {
            (Some(linear), _) => {
                let buffers = &self.classifier.buffers.linear;
                let coefficients =
                    &linear.backpropagate_coefficients(prediction.language(), &self.margin_scorer.coefficients);
                attribution::attribute_by_contribution(&lyrics, extractor, buffers, linear, coefficients, margin)
            }
            // Attention is not class-specific, so it cannot be used with a contrast class.
            (_, Some(han)) if contrast_class.is_none() => attribution::attribute_by_attention(&lyrics, han),
            _ => attribution::attribute_by_occlusion(&lyrics, &mut self.margin_scorer, margin),
        };
        let is_penalty_dominant = self.margin_scorer.is_dominated_by_penalty(&song.lyrics, margin);
        let mut explanation = Explanation {
            genre: prediction.genre().into(),
            confidence: prediction.confidence(),
            ranking: prediction.ranking().map(|(genre, probability)| (genre.into(), probability)).collect(),
            against: contrast_class.map(|contrast_class| model.genres[contrast_class].name.clone()),
            method: model.method,
            basis: attribution.basis,
            lead: (attribution.basis != Basis::Attention).then_some(margin as f32),
            is_complete: attribution.is_complete,
            words: attribution.rank_words(&lyrics, self.top_word_count),
            lines: attribution.build_weighted_lines(&lyrics),
            parts: attribution.parts,
            neighbours,
            cautions: Vec::new(),
            label_noun: self.label_noun,
        };
        explanation.cautions = self.build_warnings(&explanation, is_penalty_dominant);
        if is_training_song {
            explanation.cautions.push(
                "This song is in the model's training set, so the confidence is higher than for an unseen song.".into(),
            );
        }
        Ok(explanation)
    }

    fn build_warnings(&self, explanation: &Explanation, is_penalty_dominant: bool) -> Vec<String> {
        let (model, mut warnings) = (self.model, Vec::new());
        if self.contrast_class.is_some() && explanation.against.is_none() {
            warnings.push(format!(
                "{} is the prediction, so it is compared with every other {}.",
                explanation.genre, self.label_noun
            ));
        }
        if is_penalty_dominant {
            warnings.push(format!(
                "Length dominates here: the word-count penalty is most of the margin, so a word's weight reflects how \
                 often it occurs. {} 0 shows the effect of the words alone.",
                Setting("penalty")
            ));
        }
        if !explanation.is_complete && explanation.basis == Basis::Attention {
            let truncated_count =
                explanation.lines.iter().flat_map(|line| &line.words).filter(|word| !word.is_read).count();
            warnings.push(format!(
                "The network truncated the last {truncated_count} word{}.",
                if truncated_count == 1 { "" } else { "s" }
            ));
        } else if !explanation.is_complete {
            warnings.push("The text is very long, so only its most repeated lines and words have weights.".into());
        }
        if explanation.basis == Basis::Attention
            && model.estimator.as_han().is_some_and(|han| han.variant() == Variant::Average)
        {
            warnings.push("This network uses mean pooling, so the weights show only how long the lines are.".into());
        }
        if !model.get_numeric_columns().is_empty() {
            warnings.push(format!("The prediction also depends on {}.", model.get_numeric_columns().join(", ")));
        }
        warnings
    }
}

/// Returns `genre` if at least half of the sampled labels are in the genre tree, and otherwise `label` (artists or
/// decades, for example).
fn infer_label_noun(model: &Model) -> &'static str {
    let (tree, names) = (GenreTree::default(), || model.genres().take(MAX_LISTED_LABELS));
    if 2 * names().filter(|name| tree.resolve_genre(name).is_some()).count() >= names().count() {
        "genre"
    } else {
        "label"
    }
}

fn build_voter(model: &Model, neighbour: &NearestNeighbour) -> Voter {
    let (artist, title) = model
        .estimator
        .get_neighbour_metadata()
        .map_or(("", ""), |metadata| metadata.get_artist_and_title(neighbour.song_index));
    let non_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    Voter {
        genre: model.genres[neighbour.genre as usize].name.clone(),
        artist: non_empty(artist),
        title: non_empty(title),
        distance: neighbour.distance,
        penalty: neighbour.penalty,
    }
}
