//! Infers artists from file names with delimited fields: `Artist - Title`, `Title - Artist`, `Title (Artist)`, `Title
//! by Artist`.

use std::collections::BTreeMap;

use super::words::{ArtistAndTitle, ArtistNameValidator, is_version, strip_artist_affixes};

const DASHES: [&str; 4] = [" - ", " – ", " — ", "_-_"];
/// Each set of separators, and whether the artist may precede it.
const FIELD_SEPARATORS: [(&[&str], bool); 4] = [
    (&DASHES, true),
    (&["__", "--", "~", " _ ", " | "], true),
    (&[" by ", " By ", "_by_", "-by-"], false),
    (&["(", "["], false),
];
/// The minimum fraction of files that share an artist with another file. Fewer may be covers of one title.
const MIN_SHARED_ARTIST_RATIO: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
enum ArtistPosition {
    First,
    /// After a genre, a year or an album.
    Second,
    Last,
}

/// Takes the artist from the field that repeats most.
pub fn infer_field_credits<'a>(
    stems: &[&'a str],
    validator: &ArtistNameValidator<'_>,
) -> Option<Vec<Option<ArtistAndTitle<'a>>>> {
    for (separators, artist_may_be_first) in FIELD_SEPARATORS {
        if 2 * stems.iter().filter(|stem| split_first(stem, separators).is_some()).count() < stems.len() {
            continue;
        }
        let positions = if artist_may_be_first {
            &[ArtistPosition::Last, ArtistPosition::Second, ArtistPosition::First][..]
        } else {
            &[ArtistPosition::Last]
        };
        let candidates = positions.iter().filter_map(|&position| {
            let credits: Vec<_> = stems.iter().map(|stem| parse_credit(stem, separators, position)).collect();
            Some((score_position(&credits, position, validator)?, credits))
        });
        if let Some((_, credits)) = candidates.max_by_key(|(score, _)| *score) {
            return Some(credits);
        }
    }
    None
}

/// Returns a sort key: whether the field varies or is first, then its repeat count. Returns `None` if the field repeats
/// too rarely or its values are not artists.
fn score_position(
    credits: &[Option<ArtistAndTitle<'_>>],
    position: ArtistPosition,
    validator: &ArtistNameValidator<'_>,
) -> Option<(bool, usize)> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    credits
        .iter()
        .flatten()
        .for_each(|(artist, _)| *counts.entry(strip_artist_affixes(artist).to_lowercase()).or_default() += 1);
    let credited_count: usize = counts.values().sum();
    let shared_count: usize = counts.values().filter(|&&count| count > 1).sum();
    let sample = counts.keys().step_by(counts.len() / 50 + 1).map(String::as_str);
    let has_min_support = 2 * credited_count >= credits.len()
        && shared_count > 0
        && shared_count as f64 >= MIN_SHARED_ARTIST_RATIO * credited_count as f64;
    // A constant suffix is more likely a website than an artist, so it ranks below any other repeating field.
    (has_min_support && validator.are_artists(sample))
        .then(|| (counts.len() > 1 || position == ArtistPosition::First, credited_count - counts.len()))
}

fn parse_credit<'a>(stem: &'a str, separators: &[&str], position: ArtistPosition) -> Option<ArtistAndTitle<'a>> {
    let name = strip_track_number(stem);
    let (artist, title) = match position {
        ArtistPosition::First => split_first(name, separators)?,
        ArtistPosition::Second => split_first(split_first(name, separators)?.1, separators)?,
        ArtistPosition::Last => {
            // A title may be a number.
            let (title, artist) = split_last(name, separators).or_else(|| split_last(stem, separators))?;
            let artist = if separators.contains(&"(") { artist.trim_end_matches([')', ']']) } else { artist };
            (!is_version(artist)).then_some((artist, title))?
        }
    };
    let (artist, title) = (artist.trim(), title.trim());
    (!artist.is_empty() && !title.is_empty()).then_some((artist, title))
}

fn split_first<'a>(name: &'a str, separators: &[&str]) -> Option<(&'a str, &'a str)> {
    separators.iter().find_map(|separator| name.split_once(separator))
}

fn split_last<'a>(name: &'a str, separators: &[&str]) -> Option<(&'a str, &'a str)> {
    separators.iter().find_map(|separator| name.rsplit_once(separator))
}

/// Strips a leading track number: `02 - `, `02. ` or `02 `. `50 Cent` is unchanged.
pub fn strip_track_number(stem: &str) -> &str {
    let rest = stem.trim_start_matches(|c: char| c.is_ascii_digit());
    let delimiters = DASHES.iter().chain(&[". ", ") "]).chain(stem.starts_with('0').then_some(&" "));
    delimiters.filter(|_| rest.len() < stem.len()).find_map(|delimiter| rest.strip_prefix(delimiter)).unwrap_or(stem)
}
