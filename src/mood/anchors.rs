//! Scores words along the axis between positive and negative anchor words.

use super::sentiment_lexicon::compute_rank_weight;
use super::settings::MoodSettings;
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::ml::dense::{add_scaled, dot, normalise};
use crate::text::language::Language;
use crate::text::vectors::WordVectors;
use crate::{Error, Result};

const DEFAULT_POSITIVE_ANCHORS: &str = "happy joy love smile sunshine sweet wonderful beautiful good glad fun laugh dance together \
                        bright delight lucky celebrate kiss shine";
const DEFAULT_NEGATIVE_ANCHORS: &str = "sad pain cry lonely tears hurt broken sorrow misery die hate fear lost empty cold wrong lies \
                        regret bitter goodbye";
/// Added to the magnitude of each anchor word's score, in units of squared cosine.
const ANCHOR_BONUS: f32 = 0.1;
/// The standard deviation of word scores at which a song's weighted sum approximates log-odds.
const SCORE_STANDARD_DEVIATION: f32 = 5.0;

/// Returns `settings.positive_anchors`, or the English defaults if it is empty.
pub fn get_positive_anchors(settings: &MoodSettings) -> Vec<&str> {
    get_custom_or_default(&settings.positive_anchors, DEFAULT_POSITIVE_ANCHORS)
}

fn get_custom_or_default<'a>(custom_words: &'a [String], default_words: &'a str) -> Vec<&'a str> {
    if custom_words.is_empty() {
        default_words.split(' ').collect()
    } else {
        custom_words.iter().map(String::as_str).collect()
    }
}

/// Returns a score for each of `vectors`, which must have unit length and be sorted by descending frequency. Returns
/// `None` if there are no custom anchors and the English defaults do not apply.
pub fn compute_anchor_scores(
    vectors: &WordVectors,
    settings: &MoodSettings,
    language: Language,
    progress: &dyn Progress,
) -> Result<Option<Vec<f32>>> {
    let has_custom_anchors = !settings.positive_anchors.is_empty();
    let (mut axis, mut anchors) = (vec![0.0; vectors.dimension()], Vec::new());
    for (sign, words) in [
        (1.0, get_positive_anchors(settings)),
        (-1.0, get_custom_or_default(&settings.negative_anchors, DEFAULT_NEGATIVE_ANCHORS)),
    ] {
        let rows: Vec<usize> = words.iter().filter_map(|word| vectors.find_row_index(word)).collect();
        if !has_custom_anchors && (rows.is_empty() || ![Language::ENGLISH, Language::NONE].contains(&language)) {
            return Ok(None);
        }
        if has_custom_anchors && rows.len() < words.len() {
            let unknown_words: Vec<&str> =
                words.into_iter().filter(|word| vectors.find_row_index(word).is_none()).collect();
            let problem = format!("no vector for the anchor `{}`", unknown_words.join("`, `"));
            if rows.is_empty() {
                let hint = format!(
                    "use more frequent words; for another language, use `mood train` on its songs, or {}",
                    Setting("vectors")
                );
                return Err(Error::unusable_data(problem, hint));
            }
            progress.note(&format!("{problem}; using the remaining anchors"));
        }
        rows.iter().for_each(|&row| add_scaled(&mut axis, sign / rows.len() as f32, vectors.get_row(row)));
        anchors.extend(rows.into_iter().map(|row| (row, sign)));
    }
    normalise(&mut axis);
    // The signed square suppresses the many words whose cosine is near 0.
    let cosines = (0..vectors.words().len()).map(|row| dot(vectors.get_row(row), &axis));
    let mut scores: Vec<f32> = cosines.map(|cosine| cosine * cosine.abs()).collect();
    anchors.into_iter().for_each(|(row, sign)| scores[row] += sign * ANCHOR_BONUS);
    standardise_scores(&mut scores);
    Ok(Some(scores))
}

/// Scales `scores` to a weighted mean of 0 and a standard deviation of `SCORE_STANDARD_DEVIATION`. Word frequencies are
/// estimated from rank by Zipf's law.
fn standardise_scores(scores: &mut [f32]) {
    let frequencies: Vec<f32> = (0..scores.len()).map(|rank| compute_rank_weight(rank) / (rank + 50) as f32).collect();
    let total_frequency: f32 = frequencies.iter().sum();
    let mean = dot(scores, &frequencies) / total_frequency;
    let variance = scores
        .iter()
        .zip(&frequencies)
        .map(|(score, frequency)| (score - mean) * (score - mean) * frequency / total_frequency);
    let factor = SCORE_STANDARD_DEVIATION / variance.sum::<f32>().sqrt().max(1e-9);
    scores.iter_mut().for_each(|score| *score = (*score - mean) * factor);
}
