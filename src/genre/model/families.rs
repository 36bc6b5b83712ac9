//! Genre families: ancestors that contain several of a model's genres. For example, rock contains punk, metal and rock.

use crate::metadata::taxonomy::GenreTree;

/// The genre families of a model. Returned by [`Model::families`](crate::Model::families) and passed to
/// [`Answer::narrowest`](crate::Answer::narrowest).
#[derive(Clone, Debug, Default)]
pub struct Families(Vec<GenreFamily>);

#[derive(Clone, Debug)]
struct GenreFamily {
    /// Uses the model's display name if the family is also one of the model's genres.
    name: String,
    genre_indices: Vec<usize>,
}

impl Families {
    pub(crate) fn new(genres: &[&str], genre_tree: &GenreTree) -> Self {
        let mut families: Vec<GenreFamily> = Vec::new();
        for (genre, name) in genres.iter().enumerate() {
            for ancestor in genre_tree.get_lineage(name) {
                match families.iter_mut().find(|family| family.name == ancestor) {
                    Some(family) => family.genre_indices.push(genre),
                    None => families.push(GenreFamily { name: ancestor.to_owned(), genre_indices: vec![genre] }),
                }
            }
        }
        // A family that contains every genre always has probability 1, so it is uninformative.
        families.retain(|family| (2..genres.len()).contains(&family.genre_indices.len()));
        for family in &mut families {
            let matching_genre = family
                .genre_indices
                .iter()
                .find(|&&genre| genre_tree.find_canonical_name(genres[genre]) == Some(&family.name));
            if let Some(&genre) = matching_genre {
                family.name = genres[genre].to_owned();
            }
        }
        families.sort_by_key(|family| family.genre_indices.len());
        Self(families)
    }

    /// Iterates over each family's name and the sum of its genres' `probabilities`, most specific first.
    pub(crate) fn iter_probability_sums(&self, probabilities: &[f32]) -> impl Iterator<Item = (&str, f32)> {
        self.0.iter().map(|family| (family.name.as_str(), family.sum_probabilities(probabilities)))
    }

    /// Returns the genre indices and probability sum of the most probable family.
    pub(super) fn find_most_probable(&self, probabilities: &[f32]) -> Option<(&[usize], f32)> {
        let probability_sums =
            self.0.iter().map(|family| (family.genre_indices.as_slice(), family.sum_probabilities(probabilities)));
        probability_sums.max_by(|left, right| left.1.total_cmp(&right.1))
    }
}

impl GenreFamily {
    fn sum_probabilities(&self, probabilities: &[f32]) -> f32 {
        self.genre_indices.iter().filter_map(|&genre| probabilities.get(genre)).sum()
    }
}
