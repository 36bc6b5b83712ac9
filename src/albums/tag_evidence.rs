//! Evidence from genres that the user or another program recorded: on the album, on its compilation, and on the
//! artist's other albums.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::album_grouping::{AlbumGroup, index_albums_by};
use super::evidence::{Evidence, to_odds};
use super::genre_index::{GenreId, GenreIndex, GenreKind, TagId};
use super::proposal::Basis;

/// The reliability of a genre tag on one track, by the kind of its name.
const KNOWN_TAG_RELIABILITY: f64 = 0.9;
const UNKNOWN_TAG_RELIABILITY: f64 = 0.05;
const DESCRIPTOR_TAG_RELIABILITY: f64 = 0.005;
/// The odds of a tag grow with this power of its track count, so that two agreeing tags outweigh any lyrics. The growth
/// is not exponential, because tags are often set for a whole album at once.
const TRACK_COUNT_EXPONENT: f64 = 6.0;
/// Bounds every source that repeats a name outside the tree. A ripper's note is copied to every track and album, so
/// further copies are not independent evidence.
const MAX_UNKNOWN_NAME_RELIABILITY: f64 = 0.77;
/// Exceeds the odds of 100 agreeing tags.
const USER_DECISION_ODDS: f64 = 1e15;
/// The reliability of the genre of one other album by the artist. The odds are proportional to the album count.
const ARTIST_ALBUM_RELIABILITY: f64 = 0.85;
const COMPILATION_RELIABILITY: f64 = 0.9;
/// A compilation has its own genre if this many of its artists, or a majority, have the same tag.
const MIN_AGREEING_ARTIST_COUNT: usize = 3;
/// The agreeing artists must also be at least this fraction of the compilation's tagged artists.
const MIN_AGREEING_ARTIST_RATIO: f32 = 0.8;

/// The total weight of each genre, and of each of its surface forms.
#[derive(Default)]
pub struct TagCounts(BTreeMap<GenreId, BTreeMap<TagId, f32>>);

impl TagCounts {
    pub fn new(tags: impl IntoIterator<Item = (TagId, f32)>, index: &GenreIndex) -> Self {
        let mut counts = Self::default();
        for (tag, weight) in tags {
            *counts.0.entry(index.tags[tag].genre).or_default().entry(tag).or_default() += weight;
        }
        counts
    }

    /// Yields each genre's most frequent tag and the genre's total weight.
    pub fn iter(&self) -> impl Iterator<Item = (TagId, f32)> {
        self.0.values().filter_map(|forms| {
            let (&tag, _) = forms.iter().rev().max_by(|left, right| left.1.total_cmp(right.1))?;
            Some((tag, forms.values().sum()))
        })
    }

    fn get_count(&self, genre: GenreId) -> f32 {
        self.0.get(&genre).map_or(0.0, |forms| forms.values().sum())
    }
}

/// Returns one source per genre in `tags`, which has one item per track.
pub fn collect_tag_evidence(basis: Basis, tags: impl Iterator<Item = TagId>, index: &GenreIndex) -> Vec<Evidence> {
    let make_evidence = |(tag, track_count): (TagId, f32)| {
        let reliability = match index.entries[index.tags[tag].genre].kind {
            GenreKind::Known | GenreKind::Occasion => KNOWN_TAG_RELIABILITY,
            GenreKind::Unknown => UNKNOWN_TAG_RELIABILITY,
            GenreKind::Descriptor => DESCRIPTOR_TAG_RELIABILITY,
        };
        let odds = match basis {
            Basis::Owner => USER_DECISION_ODDS * f64::from(track_count),
            Basis::AlbumTags => to_odds(reliability) * libm::pow(track_count.into(), TRACK_COUNT_EXPONENT),
            // A cue sheet or a style describes the release, so its copies on several tracks count once.
            _ => to_odds(reliability),
        };
        make_bounded_evidence(basis, tag, odds, index)
    };
    TagCounts::new(tags.map(|tag| (tag, 1.0)), index).iter().map(make_evidence).collect()
}

/// Applies `MAX_UNKNOWN_NAME_RELIABILITY` to `odds`, unless the user chose `tag` in a review.
fn make_bounded_evidence(basis: Basis, tag: TagId, odds: f64, index: &GenreIndex) -> Evidence {
    let is_bounded = basis != Basis::Owner && index.entries[index.tags[tag].genre].kind == GenreKind::Unknown;
    let odds = if is_bounded { odds.min(to_odds(MAX_UNKNOWN_NAME_RELIABILITY)) } else { odds };
    Evidence::from_tag(basis, tag, odds, index)
}

/// The tags that each album shares with the rest of its compilation and with the artist's other albums.
pub struct SharedTags<'a> {
    albums: &'a [AlbumGroup],
    /// For each album, the probability that each of its tags is its genre.
    album_tags: Vec<TagCounts>,
    /// The genre of each compilation that has one, keyed by release id.
    compilation_tags: HashMap<usize, TagId>,
    artist_tags: HashMap<&'a str, TagCounts>,
}

impl<'a> SharedTags<'a> {
    pub fn new(albums: &'a [AlbumGroup], album_tags: Vec<TagCounts>, index: &GenreIndex) -> Self {
        let releases = index_albums_by(albums, |_, album| album.release_id);
        let compilation_tags: HashMap<usize, TagId> = (releases.into_iter().filter(|(_, parts)| parts.len() > 1))
            .filter_map(|(release, parts)| Some((release, find_compilation_tag(&parts, &album_tags, index)?)))
            .collect();
        let mut shared_tags = Self { albums, album_tags, compilation_tags, artist_tags: HashMap::default() };
        let count_artist_tags = |(artist, album_indices): (&'a str, Vec<usize>)| {
            let artist_albums =
                album_indices.into_iter().filter(|&album| shared_tags.get_compilation_tag(album).is_none());
            let tags = artist_albums.flat_map(|album| shared_tags.album_tags[album].iter());
            let describes_artist = |&(tag, _): &(TagId, f32)| {
                matches!(index.entries[index.tags[tag].genre].kind, GenreKind::Known | GenreKind::Unknown)
            };
            (artist, TagCounts::new(tags.filter(describes_artist), index))
        };
        let artists = index_albums_by(albums, |_, album| album.artist_key.as_deref());
        shared_tags.artist_tags = artists.into_iter().map(count_artist_tags).collect();
        shared_tags
    }

    fn get_compilation_tag(&self, album: usize) -> Option<TagId> {
        self.compilation_tags.get(&self.albums[album].release_id?).copied()
    }

    /// Returns `None` if `album` is not part of a compilation with its own genre, or has tags of its own.
    pub fn get_compilation_evidence(&self, album: usize, index: &GenreIndex) -> Option<Evidence> {
        let tag = self.get_compilation_tag(album).filter(|_| self.album_tags[album].0.is_empty())?;
        Some(make_bounded_evidence(Basis::AlbumTags, tag, to_odds(COMPILATION_RELIABILITY), index))
    }

    /// Returns one source per genre on the artist's other albums.
    pub fn collect_artist_evidence(&self, album: usize, index: &GenreIndex) -> Vec<Evidence> {
        let artist = self.albums[album].artist_key.as_deref().filter(|_| self.get_compilation_tag(album).is_none());
        let make_evidence = |(tag, album_count): (TagId, f32)| {
            let other_count = f64::from(album_count - self.album_tags[album].get_count(index.tags[tag].genre));
            let odds = to_odds(ARTIST_ALBUM_RELIABILITY * other_count.min(1.0)) * other_count.max(1.0);
            (other_count > 1e-3).then(|| make_bounded_evidence(Basis::ArtistTags, tag, odds, index))
        };
        artist.into_iter().flat_map(|artist| self.artist_tags[artist].iter()).filter_map(make_evidence).collect()
    }
}

/// `parts` are the indices of one artist's tracks each. Each tagged part has one vote, for its most probable tag.
fn find_compilation_tag(parts: &[usize], album_tags: &[TagCounts], index: &GenreIndex) -> Option<TagId> {
    let find_max_count = |counts: &TagCounts| counts.iter().max_by(|left, right| left.1.total_cmp(&right.1));
    let votes: Vec<_> = parts.iter().filter_map(|&part| Some((find_max_count(&album_tags[part])?.0, 1.0))).collect();
    let vote_count = votes.len() as f32;
    let (tag, agreeing_count) = find_max_count(&TagCounts::new(votes, index))?;
    let has_enough_artists = agreeing_count as usize >= MIN_AGREEING_ARTIST_COUNT.min(parts.len() / 2 + 1);
    (has_enough_artists && agreeing_count / vote_count >= MIN_AGREEING_ARTIST_RATIO).then_some(tag)
}
