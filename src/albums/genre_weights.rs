//! A probability for each genre, and the choice of the most specific genre that meets the confidence threshold.

use std::collections::BTreeMap;

use super::genre_index::{GenreId, GenreIndex};

/// A subgenre with less than this fraction of its ancestor's probability is replaced by the ancestor.
const MIN_SUBGENRE_RATIO: f32 = 0.85;

/// A weight for each genre. A genre's weight does not include those of its subgenres.
#[derive(Clone, Default)]
pub struct GenreWeights(BTreeMap<GenreId, f32>);

#[derive(Clone, Copy)]
pub struct GenreChoice {
    pub genre: GenreId,
    pub confidence: f32,
    pub meets_threshold: bool,
}

impl FromIterator<(GenreId, f32)> for GenreWeights {
    fn from_iter<I: IntoIterator<Item = (GenreId, f32)>>(weights: I) -> Self {
        let mut genre_weights = Self::default();
        weights.into_iter().for_each(|(genre, weight)| *genre_weights.0.entry(genre).or_default() += weight);
        genre_weights
    }
}

impl GenreWeights {
    pub fn iter(&self) -> impl Iterator<Item = (GenreId, f32)> {
        self.0.iter().map(|(&genre, &weight)| (genre, weight))
    }

    pub fn iter_scaled(&self, factor: f32) -> impl Iterator<Item = (GenreId, f32)> {
        self.iter().map(move |(genre, weight)| (genre, weight * factor))
    }

    pub fn get(&self, genre: GenreId) -> Option<f32> {
        self.0.get(&genre).copied()
    }

    pub fn sum_where(&self, predicate: impl Fn(GenreId) -> bool) -> f32 {
        self.iter().filter(|&(genre, _)| predicate(genre)).map(|(_, weight)| weight).sum()
    }

    /// Returns the genres in descending order of weight.
    pub fn rank_genres(&self) -> Vec<(GenreId, f32)> {
        let mut ranking: Vec<_> = self.iter().collect();
        ranking.sort_by(|left, right| right.1.total_cmp(&left.1));
        ranking
    }

    /// Returns the most probable genre if it reaches `min_confidence`, else the most specific genre whose subtree does,
    /// else the most probable genre with `meets_threshold` false. Only writable genres are considered.
    pub fn choose_genre(&self, min_confidence: f32, index: &GenreIndex) -> Option<GenreChoice> {
        let is_writable = |&(genre, _): &(GenreId, f32)| index.entries[genre].is_writable;
        let (most_probable, max_weight) =
            self.iter().filter(is_writable).reduce(|best, next| if next.1 > best.1 { next } else { best })?;
        let subtree_weights: Self = self
            .iter()
            .flat_map(|(genre, weight)| index.entries[genre].lineage.iter().map(move |&ancestor| (ancestor, weight)))
            .collect();
        let get_depth = |genre: GenreId| index.entries[genre].lineage.len();
        let most_specific = (subtree_weights.iter().filter(is_writable))
            .filter(|&(_, weight)| weight >= min_confidence)
            .max_by(|left, right| get_depth(left.0).cmp(&get_depth(right.0)).then(left.1.total_cmp(&right.1)));
        let genre = most_specific.filter(|_| max_weight < min_confidence).map_or(most_probable, |(genre, _)| genre);
        Some(GenreChoice {
            genre,
            confidence: subtree_weights.0[&genre].min(1.0),
            meets_threshold: most_specific.is_some(),
        })
    }

    /// Replaces a confident `choice` with its nearest ancestor in the model if it has under `MIN_SUBGENRE_RATIO` of
    /// that ancestor's probability. Lyrics separate related genres poorly.
    pub fn generalise_if_split(&self, choice: GenreChoice, index: &GenreIndex) -> GenreChoice {
        let mut ancestors = index.entries[choice.genre].lineage.iter().skip(1);
        let is_candidate =
            |&&genre: &&GenreId| index.model_genre_ids.contains(&genre) && index.entries[genre].is_writable;
        let Some(&genre) = ancestors.find(is_candidate) else { return choice };
        let confidence = self.sum_where(|other_genre| index.is_within(other_genre, genre)).min(1.0);
        let is_split = choice.meets_threshold && choice.confidence < MIN_SUBGENRE_RATIO * confidence;
        if is_split { GenreChoice { genre, confidence, meets_threshold: true } } else { choice }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::genre::model::Model;
    use crate::metadata::taxonomy::LabelRules;

    #[test]
    fn split_probability_selects_ancestor_genre() {
        let (model, rules) = (Model::builtin(), LabelRules::default());
        let index = GenreIndex::new(&[], model, &rules);
        let get_id = |name| index.model_genre_ids[model.genres().position(|genre| genre == name).unwrap()];
        for (punk, rock, expected_genre) in
            [(0.3, 0.3, "rock"), (0.6, 0.3, "rock"), (0.6, 0.05, "punk"), (0.3, 0.1, "punk")]
        {
            let weights: GenreWeights = [(get_id("punk"), punk), (get_id("rock"), rock)].into_iter().collect();
            let choice = weights.generalise_if_split(weights.choose_genre(0.55, &index).unwrap(), &index);
            assert_eq!((choice.genre, choice.meets_threshold), (get_id(expected_genre), punk + rock > 0.55));
        }
    }
}
