//! Infers artists, titles and labels from file and directory names.
//!
//! A single name is ambiguous: `Tin Moon - Odile Fen` may be in either order. The naming scheme is therefore inferred
//! from the parts that repeat across all names. If nothing repeats, no artist is inferred.

mod affixes;
mod fields;
mod path_labels;
mod words;

use crate::metadata::taxonomy::GenreTree;
pub use path_labels::{DirectoryLevels, infer_labels};
use words::ArtistAndTitle;
pub use words::is_noise;

/// Returns one credit for each of `stems`, or an empty vector if they follow no naming scheme.
///
/// `labels` are the genre directory names, which are not accepted as artists.
pub fn infer_credits<'a>(stems: &[&'a str], labels: &[&str], tree: &GenreTree) -> Vec<Option<ArtistAndTitle<'a>>> {
    if stems.len() < 2 {
        return Vec::new();
    }
    let validator = words::ArtistNameValidator::new(labels, tree);
    let schemes = [fields::infer_field_credits, affixes::infer_affix_credits, affixes::infer_camel_case_credits];
    let credits = schemes.into_iter().find_map(|scheme| scheme(stems, &validator)).unwrap_or_default();
    credits
        .into_iter()
        .map(|credit| credit.map(|(artist, title)| (words::strip_artist_affixes(artist), title)))
        .collect()
}

/// Returns the title of a file whose name has no artist.
pub fn extract_title(stem: &str) -> &str {
    fields::strip_track_number(stem)
}
