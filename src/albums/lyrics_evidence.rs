//! Evidence from the lyrics of an album and of the artist's other albums.

use foldhash::HashMap;
use rayon::prelude::*;

use super::album_grouping::{AlbumGroup, index_albums_by};
use super::evidence::{Evidence, to_odds};
use super::genre_index::GenreIndex;
use super::genre_weights::GenreWeights;
use super::proposal::Basis;
use super::track::Track;
use crate::Reason;
use crate::genre::aggregation::GenreAggregator;
use crate::genre::model::Model;

/// The model's probabilities are already calibrated. The remainder bounds how far lyrics can outweigh other evidence.
const MAX_RELIABILITY: f32 = 0.99;
/// The maximum weight, in songs, of the lyrics on an artist's other albums.
const MAX_ARTIST_EVIDENCE_WEIGHT: f32 = 10.0;
/// The minimum weight, in songs, at which pooled lyrics count as evidence.
const MIN_EVIDENCE_WEIGHT: f32 = 0.5;
/// Lyrics on at least this many tracks, with a total weight below `MIN_EVIDENCE_WEIGHT`, count as boilerplate: their
/// reliability is their weight.
const MIN_BOILERPLATE_TRACK_COUNT: usize = 3;

/// The aggregated prediction for the lyrics of a set of tracks.
#[derive(Clone)]
struct PooledLyrics {
    /// The amount of evidence, in full-length songs.
    weight: f32,
    reliability: f32,
    probabilities: GenreWeights,
}

/// Returns the evidence for each album, or the reason why it has no usable lyrics. An album whose entry in
/// `is_typical_of_artist` is false shares no evidence with the artist's other albums.
pub fn collect_lyrics_evidence(
    tracks: &[Track],
    albums: &[AlbumGroup],
    is_typical_of_artist: &[bool],
    model: &Model,
    index: &GenreIndex,
) -> Vec<Result<Evidence, Reason>> {
    let pool_albums = |album_indices: &[usize]| {
        let album_tracks = album_indices.iter().flat_map(|&album| &albums[album].tracks);
        pool_lyrics(album_tracks.map(|&track| &tracks[track]), model, index)
    };
    let get_artist_key = |album: usize| albums[album].artist_key.as_deref().filter(|_| is_typical_of_artist[album]);
    let mut artist_albums = Vec::from_iter(index_albums_by(albums, |album, _| get_artist_key(album)));
    artist_albums.retain(|(_, album_indices)| album_indices.len() > 1);
    let artists: Vec<_> = (artist_albums.par_iter())
        .filter_map(|(artist, album_indices)| Some((*artist, pool_albums(album_indices).ok()?)))
        .collect();
    let artists: HashMap<&str, PooledLyrics> = artists.into_iter().collect();
    let collect_album_evidence = |album: usize| {
        let artist = get_artist_key(album).and_then(|artist| artists.get(artist));
        let (lyrics, basis) = blend_with_artist_lyrics(pool_albums(&[album]), artist)?;
        Ok(Evidence { basis, weights: lyrics.probabilities, odds: to_odds(lyrics.reliability.into()), tag: None })
    };
    (0..albums.len()).into_par_iter().map(collect_album_evidence).collect()
}

fn pool_lyrics<'a>(
    tracks: impl Iterator<Item = &'a Track>,
    model: &Model,
    index: &GenreIndex,
) -> Result<PooledLyrics, Reason> {
    let (mut aggregator, mut other_language_count) = (GenreAggregator::default(), 0);
    for prediction in tracks.map(Track::get_prediction) {
        other_language_count += usize::from(matches!(prediction, Err(Reason::OtherLanguage)));
        aggregator.add_prediction(prediction.cloned());
    }
    let probabilities = aggregator.predict_genre(model)?.probabilities;
    let (weight, song_count) = (aggregator.get_total_weight(), aggregator.song_count);
    let is_boilerplate = song_count >= MIN_BOILERPLATE_TRACK_COUNT && weight < MIN_EVIDENCE_WEIGHT;
    // Songs in a language that the model supports are not representative of an album that is mostly in another.
    let coverage = (song_count as f32 / (2 * other_language_count).max(1) as f32).min(1.0);
    Ok(PooledLyrics {
        weight,
        reliability: MAX_RELIABILITY * coverage * if is_boilerplate { weight } else { 1.0 },
        probabilities: index.model_genre_ids.iter().copied().zip(probabilities).collect(),
    })
}

/// Interpolates the `album` and `artist` predictions in proportion to the weights of the album's songs and the artist's
/// other songs.
fn blend_with_artist_lyrics(
    album: Result<PooledLyrics, Reason>,
    artist: Option<&PooledLyrics>,
) -> Result<(PooledLyrics, Basis), Reason> {
    let album_weight = album.as_ref().map_or(0.0, |album| album.weight);
    let other_weight = artist.map_or(0.0, |artist| artist.weight - album_weight).min(MAX_ARTIST_EVIDENCE_WEIGHT);
    let Some(artist) = artist.filter(|_| other_weight > MIN_EVIDENCE_WEIGHT) else {
        return Ok((album?, Basis::Lyrics));
    };
    let Ok(album) = album else { return Ok((artist.clone(), Basis::ArtistLyrics)) };
    let artist_ratio = other_weight / (other_weight + album_weight);
    let album_probabilities = album.probabilities.iter_scaled(1.0 - artist_ratio);
    let lyrics = PooledLyrics {
        weight: album_weight + other_weight,
        reliability: album.reliability + artist_ratio * (artist.reliability - album.reliability),
        probabilities: album_probabilities.chain(artist.probabilities.iter_scaled(artist_ratio)).collect(),
    };
    Ok((lyrics, Basis::ArtistLyrics))
}
