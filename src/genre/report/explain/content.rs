//! The content that the text, record and HTML forms of an explanation share: sentences, tables and highlights.

use std::ffi::OsString;

use crate::Reason;
use crate::genre::explain::{Basis, Explanation, Voter, WeightedLine, WeightedWord};
use crate::genre::methods::Method;
use crate::report::terminal::format_count;

/// Words whose absolute weight is below this fraction of the maximum are not highlighted.
const MIN_HIGHLIGHT_RATIO: f32 = 0.25;
const PENALTY_COLUMN: &str = "penalty's share";
/// The default number of top words listed for and against the prediction.
pub const DEFAULT_TOP_WORD_COUNT: usize = 8;

pub struct ExplainedSong {
    pub id: OsString,
    pub title: Option<String>,
    pub explanation: Result<Explanation, Reason>,
}

/// The settings shared by all explanations of one command.
pub struct ExplanationContext<'a> {
    pub method: Method,
    pub label_noun: &'static str,
    pub model_name: &'a str,
    /// The number of top words to list for and against the prediction.
    pub top_word_count: usize,
}

/// Returns the `top_word_count` most positive and most negative words.
pub fn select_top_words(explanation: &Explanation, top_word_count: usize) -> [Vec<&WeightedWord>; 2] {
    [explanation.words_for().take(top_word_count).collect(), explanation.words_against().take(top_word_count).collect()]
}

/// Returns the header and the rows, omitting empty columns.
pub fn build_neighbour_table(explanation: &Explanation) -> (Vec<&'static str>, Vec<Vec<String>>) {
    type NeighbourColumn = (&'static str, fn(&Voter) -> String);
    let columns: [NeighbourColumn; 5] = [
        (explanation.label_noun, |neighbour| neighbour.genre.clone()),
        ("distance", |neighbour| format!("{:.4}", neighbour.distance)),
        (PENALTY_COLUMN, |neighbour| format_percent(compute_penalty_ratio(neighbour))),
        ("artist", |neighbour| neighbour.artist.clone().unwrap_or_default()),
        ("title", |neighbour| neighbour.title.clone().unwrap_or_default()),
    ];
    let (mut header, mut rows) = (Vec::new(), vec![Vec::new(); explanation.neighbours.len()]);
    for (name, format_cell) in columns {
        let cells: Vec<String> = explanation.neighbours.iter().map(format_cell).collect();
        let empty_value = if name == PENALTY_COLUMN { "0%" } else { "" };
        if cells.iter().any(|cell| cell != empty_value) {
            header.push(name);
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
    }
    (header, rows)
}

pub fn describe_vote(explanation: &Explanation) -> String {
    let votes = explanation.votes();
    let vote_counts: Vec<String> = votes.iter().map(|(genre, vote_count)| format!("{genre} ({vote_count})")).collect();
    let is_tie = votes.len() > 1 && votes[0].1 == votes[1].1;
    let tie_rule = if is_tie {
        format!(" A tie goes to the {} with the nearest song.", explanation.label_noun)
    } else {
        String::new()
    };
    format!("Vote: {}.{tie_rule}", vote_counts.join(", "))
}

pub fn describe_method(explanation: &Explanation) -> String {
    let noun = explanation.label_noun;
    match explanation.method {
        Method::Knn => format!("A linear SVM scores the {noun}s, and the nearest training songs vote."),
        Method::Linear => format!("A linear SVM scores the {noun}s, and the highest score wins."),
        _ if explanation.neighbours.is_empty() => format!("The {noun} with the highest score wins."),
        _ => "The training songs with the most similar words vote.".into(),
    }
}

/// Describes the rank, probability and votes of the contrast class, if there is one.
pub fn describe_contrast_class(explanation: &Explanation) -> Option<String> {
    let contrast_class = explanation.against.as_ref()?;
    let (rank, (_, probability)) = (1..).zip(&explanation.ranking).find(|(_, (genre, _))| genre == contrast_class)?;
    let mut text = format!(
        "Why not {contrast_class}? It is number {rank} of {}, at {}",
        explanation.ranking.len(),
        format_percent(*probability)
    );
    if !explanation.neighbours.is_empty() {
        let vote_count = explanation.neighbours.iter().filter(|neighbour| neighbour.genre == *contrast_class).count();
        text += &format!(", with {vote_count} of {}", format_count(explanation.neighbours.len(), "vote"));
    }
    if explanation.lead? < 0.0 && explanation.method == Method::Knn {
        text += &format!(". The SVM scores it above {}, but the neighbours decide", explanation.genre);
    }
    Some(text + ".")
}

pub fn describe_weights(explanation: &Explanation) -> String {
    let Some(margin) = explanation.lead else {
        return "A weight is the word's share of the network's attention, over all its occurrences.".into();
    };
    let margin = format!("the {} ({})", describe_margin(explanation), format_weight(margin));
    match explanation.basis {
        Basis::Contribution => format!("A weight is the word's contribution to {margin}."),
        _ => format!("A weight is the decrease in {margin} when the word is removed."),
    }
}

/// Returns `margin of GENRE`, with the contrast class if there is one.
pub fn describe_margin(explanation: &Explanation) -> String {
    match &explanation.against {
        Some(contrast_class) => format!("margin of {} over {contrast_class}", explanation.genre),
        None => format!("margin of {}", explanation.genre),
    }
}

/// Iterates over the name and formatted weight of each part of the margin, and then of the total. The decimal count is
/// fixed, so that the weights can be added by eye.
pub fn format_parts(explanation: &Explanation) -> impl Iterator<Item = (&'static str, f32, String)> {
    let parts = explanation.parts.iter().copied().chain(explanation.lead.map(|margin| ("total", margin)));
    parts.map(|(name, weight)| (name, weight, format!("{weight:+.3}")))
}

/// Returns the legend labels for positive and negative highlights.
pub fn get_legend_labels(explanation: &Explanation) -> [String; 2] {
    let genre = &explanation.genre;
    match &explanation.against {
        _ if explanation.basis == Basis::Attention => ["attended to".into(), String::new()],
        Some(contrast_class) => [format!("for {genre}"), format!("for {contrast_class}")],
        None => [format!("for {genre}"), format!("against {genre}")],
    }
}

pub fn compute_penalty_ratio(neighbour: &Voter) -> f64 {
    if neighbour.distance > 0.0 { neighbour.penalty / neighbour.distance } else { 0.0 }
}

pub fn format_percent(ratio: impl Into<f64>) -> String {
    format!("{}%", (ratio.into() * 100.0).round_ties_even() as i64)
}

/// Formats three significant digits, because weights range from thousandths to thousands depending on the method.
pub fn format_weight(weight: f32) -> String {
    let decimals = if weight == 0.0 { 0.0 } else { (2.0 - libm::log10f(weight.abs()).floor()).clamp(0.0, 6.0) };
    format!("{weight:+.*}", decimals as usize)
}

/// Returns the absolute weight above which a word is highlighted.
pub fn compute_highlight_threshold(explanation: &Explanation) -> f32 {
    let weights =
        || explanation.lines.iter().flat_map(|line| &line.words).filter(|word| word.is_read).map(|word| word.weight);
    // Every word has positive attention, so only weights above the uniform weight are highlighted.
    let uniform_weight = if explanation.basis == Basis::Attention { 1.001 / weights().count() as f32 } else { 0.0 };
    uniform_weight.max(MIN_HIGHLIGHT_RATIO * weights().map(f32::abs).fold(0.0, f32::max))
}

/// Splits `line` into non-empty spans, and calls `emit` with each span's text and weight. The weight is 0 unless it
/// exceeds `threshold`, and `None` for truncated text.
pub fn split_into_spans(line: &WeightedLine, threshold: f32, mut emit: impl FnMut(&str, Option<f32>)) {
    let mut start = 0;
    let mut emit_until = |end: usize, weight: Option<f32>| {
        if end > start {
            emit(&line.text[std::mem::replace(&mut start, end)..end], weight);
        }
    };
    for word in line.words.iter().filter(|word| word.weight.abs() > threshold) {
        emit_until(word.span.start, Some(0.0));
        emit_until(word.span.end, Some(word.weight));
    }
    emit_until(line.words.iter().find(|word| !word.is_read).map_or(line.text.len(), |word| word.span.start), Some(0.0));
    emit_until(line.text.len(), None);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_weight_keeps_three_significant_digits() {
        for (weight, expected) in [(0.0, "+0"), (0.012_34, "+0.0123"), (-1.5, "-1.50"), (1234.6, "+1235")] {
            assert_eq!(format_weight(weight), expected);
        }
    }
}
