//! Groups the tracks of a library into albums.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::hash::Hash;

use foldhash::HashMap;

use super::track::Track;
use crate::genre::aggregation::GenreAggregator;
use crate::metadata::artist_credits::{ArtistCredit, make_leader_key};
use crate::metadata::{ReleaseKey, format_album_name, parse_album_title};

/// Tracks that share one genre prediction.
pub struct AlbumGroup {
    pub tracks: Vec<usize>,
    pub artist: Option<String>,
    pub title: Option<String>,
    /// The MusicBrainz id or normalised name of the artist, shared with the artist's other albums.
    pub artist_key: Option<String>,
    /// Shared by all groups of one compilation.
    pub release_id: Option<usize>,
}

/// Returns one group per track, with no artist key or release id.
pub fn group_individually(tracks: &[Track]) -> Vec<AlbumGroup> {
    (0..tracks.len()).map(|track| AlbumGroup { artist_key: None, ..build_group(tracks, vec![track], None) }).collect()
}

/// Returns albums ordered by first track. One artist's untitled tracks in a directory form an album, or join the
/// artist's titled album there if there is exactly one.
pub fn group_into_albums(tracks: &[Track]) -> Vec<AlbumGroup> {
    let mut groups = group_by_release(tracks);
    let groups_by_location =
        index_albums_by(&groups, |_, group| group.artist_key.clone().zip(tracks[group.tracks[0]].folder.as_deref()));
    for group_indices in groups_by_location.into_values() {
        let (titled, untitled): (Vec<_>, Vec<_>) =
            group_indices.into_iter().partition(|&index| groups[index].release_id.is_some());
        let Some(&album) = titled.first().filter(|_| titled.len() == 1).or(untitled.first()) else { continue };
        for other_index in untitled.into_iter().filter(|&other_index| other_index != album) {
            let moved_tracks = std::mem::take(&mut groups[other_index].tracks);
            groups[album].tracks.extend(moved_tracks);
        }
        groups[album].tracks.sort_unstable();
    }
    groups.retain(|group| !group.tracks.is_empty());
    groups.sort_by_key(|group| group.tracks[0]);
    resolve_artist_ids(tracks, &mut groups);
    groups
}

/// Replaces each `artist_key` with the MusicBrainz id, if known. An album without an id gets the id of the other albums
/// with its artist name, unless they have several.
fn resolve_artist_ids(tracks: &[Track], groups: &mut [AlbumGroup]) {
    let get_artist_id = |group: &AlbumGroup| {
        find_most_frequent(group.tracks.iter().filter_map(|&track| tracks[track].artist_id.as_deref()))
            .map(|(artist_id, _)| artist_id.to_lowercase())
    };
    let artist_ids: Vec<Option<String>> = groups.iter().map(get_artist_id).collect();
    let mut unique_ids = HashMap::<String, Option<&String>>::default();
    for (group, artist_id) in groups.iter().zip(&artist_ids) {
        if let (Some(name_key), Some(artist_id)) = (&group.artist_key, artist_id) {
            unique_ids.entry(name_key.clone()).or_insert(Some(artist_id)).take_if(|other_id| *other_id != artist_id);
        }
    }
    for (group, artist_id) in groups.iter_mut().zip(&artist_ids) {
        if let Some(name_key) = &mut group.artist_key
            && let Some(artist_id) = artist_id.as_ref().or(unique_ids.get(name_key).copied().flatten())
        {
            name_key.clone_from(artist_id);
        }
    }
}

/// Returns the indices of the albums with each key.
pub fn index_albums_by<'a, Key: Eq + Hash>(
    albums: &'a [AlbumGroup],
    get_key: impl Fn(usize, &'a AlbumGroup) -> Option<Key>,
) -> HashMap<Key, Vec<usize>> {
    let mut indices = HashMap::<Key, Vec<usize>>::default();
    for (index, album) in albums.iter().enumerate() {
        get_key(index, album).into_iter().for_each(|key| indices.entry(key).or_default().push(index));
    }
    indices
}

/// Aggregates the lyrics scores of each album. A track without an album forms its own group, named by its entry in
/// `ids`.
pub fn aggregate_album_scores(tracks: &[Track], ids: &[OsString]) -> impl Iterator<Item = GenreAggregator> {
    group_by_release(tracks).into_iter().map(|group| {
        let title = group.title.filter(|_| parse_track_credit(&tracks[group.tracks[0]]).is_some());
        let name = title.map(|title| format_album_name(group.artist.as_deref(), &title).into());
        let mut aggregator = GenreAggregator::default();
        aggregator.name = name.unwrap_or_else(|| ids[group.tracks[0]].clone());
        group.tracks.iter().for_each(|&track| aggregator.add_prediction(tracks[track].get_prediction().cloned()));
        aggregator
    })
}

fn group_by_release(tracks: &[Track]) -> Vec<AlbumGroup> {
    let mut releases = HashMap::<(ReleaseKey, Option<u64>), Vec<usize>>::default();
    let mut groups = Vec::new();
    for (index, track) in tracks.iter().enumerate() {
        let directory = track.folder.as_deref().filter(|_| track.album_id.is_none());
        match track.album.as_deref().and_then(|album| ReleaseKey::from_album(album, directory)) {
            Some(release) => releases.entry((release, track.album_id)).or_default().push(index),
            None => groups.push(build_group(tracks, vec![index], None)),
        }
    }
    for track_indices in releases.values() {
        groups.extend(
            partition_by_artist(tracks, track_indices)
                .into_iter()
                .map(|part| build_group(tracks, part, Some(track_indices[0]))),
        );
    }
    groups.sort_by_key(|group| group.tracks[0]);
    groups
}

fn parse_track_credit(track: &Track) -> Option<ArtistCredit<'_>> {
    ArtistCredit::from_tags(track.artist.as_deref(), track.album_artist.as_deref(), track.compilation)
}

/// Partitions a release by artist. An artist credited on most tracks is the main artist, whose group includes guest
/// tracks.
fn partition_by_artist(tracks: &[Track], track_indices: &[usize]) -> Vec<Vec<usize>> {
    let credits: Vec<_> = track_indices.iter().map(|&track| parse_track_credit(&tracks[track])).collect();
    let credited_count = credits.iter().flatten().filter(|credit| !credit.artist_keys.is_empty()).count();
    let main_artist = find_most_frequent(credits.iter().flatten().flat_map(|credit| &credit.artist_keys));
    let main_artist = main_artist.filter(|&(_, count)| 2 * count > credited_count).map(|(name, _)| name);
    let (mut parts, mut uncredited) = (HashMap::<_, Vec<usize>>::default(), Vec::new());
    for (&track, credit) in track_indices.iter().zip(&credits) {
        match credit {
            Some(credit) => {
                let group_artist = main_artist
                    .filter(|main_artist| belongs_to_main_artist(credit, main_artist))
                    .or(credit.get_lead_artist_key());
                parts.entry(group_artist).or_default().push(track);
            }
            None => uncredited.push(vec![track]),
        }
    }
    parts.into_values().chain(uncredited).collect()
}

fn belongs_to_main_artist(credit: &ArtistCredit<'_>, main_artist: &String) -> bool {
    // On a split album, the album artist tag lists both artists.
    let is_guest_only = credit.album_artist_keys.first() == Some(main_artist)
        && !credit.artist_keys.iter().any(|name| credit.album_artist_keys.contains(name));
    credit.artist_keys.is_empty() || credit.artist_keys.contains(main_artist) || is_guest_only
}

fn build_group(tracks: &[Track], track_indices: Vec<usize>, release_id: Option<usize>) -> AlbumGroup {
    let primary_artists = track_indices.iter().filter_map(|&track| parse_track_credit(&tracks[track])?.primary_artist);
    let artist = find_most_frequent(primary_artists).map(|(primary_artist, _)| primary_artist);
    AlbumGroup {
        artist: artist.map(str::to_owned),
        artist_key: artist.and_then(make_leader_key),
        title: release_id
            .and(tracks[track_indices[0]].album.as_deref())
            .map(|album| parse_album_title(album).to_owned()),
        release_id,
        tracks: track_indices,
    }
}

/// Returns the most frequent item and its count. Ties go to the item that occurs first.
pub fn find_most_frequent<T: Copy + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = HashMap::<T, (usize, Reverse<usize>)>::default();
    for (index, item) in items.into_iter().enumerate() {
        counts.entry(item).or_insert((0, Reverse(index))).0 += 1;
    }
    counts.into_iter().max_by_key(|&(_, rank)| rank).map(|(item, (count, _))| (item, count))
}
