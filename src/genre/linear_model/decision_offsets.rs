//! Per-genre offsets on the log-odds that maximise a weighted sum of accuracy and macro-F1, found by coordinate ascent.
//!
//! The most probable genre is rarely one whose lyrics are indistinct, such as electronic or folk. An offset trades a
//! little accuracy for the recall of such a genre.

use super::hyperparameters::{MAX_DECISION_OFFSET_GENRES, MIN_DECISION_OFFSET_EXAMPLES_PER_GENRE};

const PASS_COUNT: usize = 2;
/// The changes that each pass tries for each offset.
const STEPS: [f32; 7] = [0.0, 0.15, -0.15, 0.3, -0.3, 0.6, -0.6];
/// A change must improve the objective by this much, so that noise does not move an offset.
const MIN_IMPROVEMENT: f32 = 2e-4;

/// A held-out example whose decision is the argmax of `log_odds + offset_factor × offsets`.
pub struct DecisionExample<'a> {
    pub log_odds: &'a [f32],
    pub offset_factor: f32,
    pub label: usize,
    pub weight: f32,
}

/// Returns one offset per genre. They are all 0 if there are too few examples or too many genres.
pub fn tune_decision_offsets(examples: &[DecisionExample], genre_count: usize, macro_f1_weight: f32) -> Vec<f32> {
    let mut offsets = vec![0.0; genre_count];
    if genre_count > MAX_DECISION_OFFSET_GENRES || examples.len() < MIN_DECISION_OFFSET_EXAMPLES_PER_GENRE * genre_count
    {
        return offsets;
    }
    for genre in (0..genre_count).cycle().take(PASS_COUNT * genre_count) {
        // For each example, the best other genre and the change of `offsets[genre]` above which `genre` wins.
        let find_threshold = |example: &DecisionExample| {
            let get_score = |index: usize| example.log_odds[index] + example.offset_factor * offsets[index];
            let others = (0..genre_count).filter(|&index| index != genre).map(|index| (index, get_score(index)));
            let best = others.fold((genre, f32::MIN), |best, other| if other.1 > best.1 { other } else { best });
            (best.0, (best.1 - get_score(genre)) / example.offset_factor)
        };
        let thresholds: Vec<(usize, f32)> = examples.iter().map(find_threshold).collect();
        let objectives = STEPS.map(|step| {
            let decisions = thresholds.iter().map(|&(other, threshold)| if step > threshold { genre } else { other });
            let (accuracy, macro_f1) = compute_metrics(examples, decisions, genre_count);
            accuracy + macro_f1_weight * macro_f1
        });
        let best = (1..STEPS.len())
            .fold(0, |best, index| if objectives[index] > objectives[best] + MIN_IMPROVEMENT { index } else { best });
        offsets[genre] += STEPS[best];
    }
    offsets
}

/// Returns the accuracy and the macro-F1 of `decisions`.
fn compute_metrics(
    examples: &[DecisionExample],
    decisions: impl Iterator<Item = usize>,
    genre_count: usize,
) -> (f32, f32) {
    // The totals are true positives, and true plus predicted examples.
    let (mut true_positives, mut totals) = (vec![0.0; genre_count], vec![0.0; genre_count]);
    for (example, decision) in examples.iter().zip(decisions) {
        true_positives[decision] += example.weight * f32::from(decision == example.label);
        totals[decision] += example.weight;
        totals[example.label] += example.weight;
    }
    let f1_sum: f32 =
        true_positives.iter().zip(&totals).map(|(count, total)| 2.0 * count / f32::max(*total, 1e-6)).sum();
    (2.0 * true_positives.iter().sum::<f32>() / totals.iter().sum::<f32>(), f1_sum / genre_count as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_recover_a_genre_that_narrowly_loses_given_enough_examples() {
        let log_odds = [[2.0, 0.0], [0.4, 0.0]];
        let make_example = |index: usize| DecisionExample {
            log_odds: &log_odds[index % 2],
            offset_factor: 1.0,
            label: index % 2,
            weight: 1.0,
        };
        let examples: Vec<_> = (0..2 * MIN_DECISION_OFFSET_EXAMPLES_PER_GENRE).map(make_example).collect();
        let offsets = tune_decision_offsets(&examples, 2, 1.0);
        assert!((0.4..2.0).contains(&(offsets[1] - offsets[0])), "{offsets:?}");
        assert_eq!(tune_decision_offsets(&examples[..10], 2, 1.0), [0.0; 2]);
    }
}
