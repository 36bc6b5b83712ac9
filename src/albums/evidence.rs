//! The common form of all evidence about an album's genre, and the function that combines it.
//!
//! The prior over families is uniform. A source is either informative, in which case the album's genre follows its
//! weights, or noise, in which case it is independent of the genre. Its reliability is the probability of the former.

use std::collections::BTreeSet;

use super::genre_index::{GenreId, GenreIndex, GenreKind, TagId};
use super::genre_weights::GenreWeights;
use super::proposal::Basis;

/// The number of families in the uniform prior, unless the evidence names more.
const PRIOR_FAMILY_COUNT: usize = 16;
/// The likelihood ratio that lyrics give to a name outside the tree. It is below 1 because a genre that the lyrics
/// support is a better explanation of the album than a name that may not be a genre.
const UNKNOWN_NAME_LIKELIHOOD_RATIO: f64 = 0.2;

#[derive(Clone)]
pub struct Evidence {
    pub basis: Basis,
    /// Sums to 1.
    pub weights: GenreWeights,
    /// The reliability as odds, which keep their precision near certainty.
    pub odds: f64,
    /// The tag that gives the form of the genre's name. `None` if the source only predicts a genre.
    pub tag: Option<TagId>,
}

pub const fn to_odds(reliability: f64) -> f64 {
    reliability / (1.0 - reliability)
}

impl Evidence {
    /// Returns evidence that has all its weight on the genre of `tag`.
    pub fn from_tag(basis: Basis, tag: TagId, odds: f64, index: &GenreIndex) -> Self {
        Self { basis, weights: [(index.tags[tag].genre, 1.0)].into_iter().collect(), odds, tag: Some(tag) }
    }

    pub fn get_reliability(&self) -> f32 {
        (self.odds / (1.0 + self.odds)) as f32
    }

    /// Yields `(family, genre, weight)`. A set of genres divides its weight equally among its families.
    fn iter_family_weights(&self, index: &GenreIndex) -> impl Iterator<Item = (GenreId, GenreId, f32)> {
        self.weights.iter().flat_map(|(genre, weight)| {
            let families = &index.entries[genre].families;
            families.iter().map(move |&family| (family, genre, weight / families.len() as f32))
        })
    }
}

/// Returns the posterior probability of each genre. `sources` must be sorted by basis. The probabilities sum to less
/// than 1 if some families are not named by any source.
///
/// The sources are independent given the family, so their likelihoods are multiplied. Within a family, the genre comes
/// from the first basis that is informative, because sources differ in how finely they divide a family.
pub fn combine_evidence(sources: &[Evidence], index: &GenreIndex) -> GenreWeights {
    let sum_by_family = |source: &Evidence| -> GenreWeights {
        source.iter_family_weights(index).map(|(family, _, weight)| (family, weight)).collect()
    };
    let family_weights: Vec<GenreWeights> = sources.iter().map(sum_by_family).collect();
    let families: BTreeSet<GenreId> = family_weights.iter().flat_map(GenreWeights::iter).map(|(id, _)| id).collect();
    let family_count = PRIOR_FAMILY_COUNT.max(families.len());

    let compute_likelihood_ratio =
        |source: &Evidence, weights: &GenreWeights, family: GenreId| match weights.get(family) {
            Some(weight) => f64::from(weight) * family_count as f64,
            None if !source.basis.is_lyrics() => 0.0,
            None if index.entries[family].kind == GenreKind::Occasion => 1.0,
            None if index.entries[family].kind != GenreKind::Known => UNKNOWN_NAME_LIKELIHOOD_RATIO,
            // Lyrics of a family that the model lacks rarely get a confident prediction. The ratio is the mean over the
            // model's families, times the probability outside the most probable one.
            None => {
                let max_weight = weights.iter().map(|(_, weight)| weight).fold(0.0, f32::max);
                f64::from(1.0 - max_weight) * family_count as f64 / weights.iter().count() as f64
            }
        };
    // Relative to a family that no source names.
    let compute_log_likelihood = |&family: &GenreId| -> f64 {
        (sources.iter().zip(&family_weights))
            .map(|(source, weights)| {
                libm::log1p(source.odds * compute_likelihood_ratio(source, weights, family).max(0.0))
            })
            .sum()
    };
    let log_likelihoods: Vec<f64> = families.iter().map(compute_log_likelihood).collect();
    let max_log_likelihood = log_likelihoods.iter().copied().fold(0.0, f64::max);
    let likelihoods: Vec<f64> = log_likelihoods.iter().map(|value| libm::exp(value - max_log_likelihood)).collect();
    let total =
        likelihoods.iter().sum::<f64>() + (family_count - families.len()) as f64 * libm::exp(-max_log_likelihood);

    let mut posterior = Vec::new();
    for (&family, likelihood) in families.iter().zip(likelihoods) {
        let mut remaining_probability = likelihood / total;
        for same_basis in sources.chunk_by(|left, right| left.basis == right.basis) {
            let iter_genre_odds = || {
                same_basis.iter().flat_map(|source| {
                    let weights = source.iter_family_weights(index).filter(|weight| weight.0 == family);
                    weights.map(|(_, genre, weight)| (genre, source.odds * f64::from(weight) * family_count as f64))
                })
            };
            remaining_probability /= 1.0 + iter_genre_odds().map(|(_, odds)| odds).sum::<f64>();
            posterior.extend(iter_genre_odds().map(|(genre, odds)| (genre, (odds * remaining_probability) as f32)));
        }
        posterior.push((family, remaining_probability as f32));
    }
    posterior.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::genre::model::Model;
    use crate::metadata::taxonomy::LabelRules;

    /// The expected values follow from Bayes' rule with 16 families. Reliability 0.8 is a likelihood ratio of 65.
    #[test]
    fn posterior_matches_hand_computed_values() {
        let rules = LabelRules::default();
        for (tags, genre, expected) in [
            (&["Jazz"][..], "Jazz", 65.0 / 80.0),
            (&["Jazz", "Jazz"], "Jazz", 4225.0 / 4240.0),
            (&["Jazz", "Pop"], "Jazz", 65.0 / 144.0),
            (&["Punk", "Grunge"], "Rock", 4225.0 / 4240.0),
            (&["Punk", "Grunge"], "Punk", 4225.0 / 4240.0 * 64.0 / 129.0),
            (&["Folk; Blues"], "Folk; Blues", 64.0 / 80.0),
        ] {
            let mut index = GenreIndex::new(&[], Model::builtin(), &rules);
            let mut parse_tag = |name: &str| index.parse_tag(&[name.into()]).tag.unwrap();
            let (expected_tag, tag_ids) =
                (parse_tag(genre), tags.iter().map(|name| parse_tag(name)).collect::<Vec<_>>());
            let sources: Vec<_> =
                tag_ids.iter().map(|&tag| Evidence::from_tag(Basis::AlbumTags, tag, to_odds(0.8), &index)).collect();
            let actual =
                combine_evidence(&sources, &index).sum_where(|id| index.is_within(id, index.tags[expected_tag].genre));
            assert!((actual - expected).abs() < 1e-5, "{tags:?}: {actual}");
        }
    }
}
