//! The description of a track, its request parameters, and the rules that decide whether a record is the same track.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Reason;
use crate::input::audio;
use crate::metadata::artist_credits::{ArtistCredit, parse_primary_artist};
use crate::metadata::title_key::{make_title_key, strip_qualifiers};

/// The durations that LRCLIB accepts as a parameter.
const REQUEST_DURATION_SECONDS: RangeInclusive<u64> = 1..=3600;
/// The same tolerance as the server's.
const MAX_DURATION_DIFFERENCE_SECONDS: f64 = 2.0;
/// A longer artist, title or album is not a name, and is not sent.
const MAX_NAME_BYTES: usize = 500;

/// The titles that CD rippers write before a track number.
const PLACEHOLDER_TITLE_KEYS: [&str; 6] = ["track", "audiotrack", "piste", "pista", "titel", "unknowntitle"];

/// Whether fetched lyrics should replace a text that is unusable for `reason`.
pub fn can_replace_lyrics(reason: Reason) -> bool {
    use Reason::*;
    matches!(reason, Empty | Placeholder | ErrorPage | NotText | NoLyrics | NoUsableWords | NotLyrics)
}

/// The track whose lyrics a [`LyricsFetcher`](crate::LyricsFetcher) looks up.
#[derive(Clone, Debug)]
pub struct LyricsQuery {
    artist: String,
    title: String,
    album: Option<String>,
    duration_seconds: Option<u64>,
    pub(super) audio_path: Option<PathBuf>,
}

pub(super) type RequestParameters = Vec<(&'static str, String)>;

impl LyricsQuery {
    /// Creates a query with no album and no duration.
    pub fn new(artist: &str, title: &str) -> Self {
        let (artist, title) = (artist.trim().into(), title.trim().into());
        Self { artist, title, album: None, duration_seconds: None, audio_path: None }
    }

    /// Sets the album, which is sent only if the duration is unknown.
    pub fn with_album(self, album: Option<&str>) -> Self {
        let album = album.map(str::trim).filter(|album| (1..=MAX_NAME_BYTES).contains(&album.len()));
        Self { album: album.map(Into::into), ..self }
    }

    /// Sets the duration. A record whose duration differs by more than two seconds is rejected. A duration below one
    /// second counts as unknown.
    pub fn with_duration(self, duration: Option<Duration>) -> Self {
        let seconds = duration.map(|duration| duration.as_secs_f64()).filter(|&seconds| seconds >= 1.0);
        Self { duration_seconds: seconds.map(|seconds| seconds.round() as u64), ..self }
    }

    /// Sets the track's audio file, which supplies the duration and the path of a saved sidecar. The path is not sent.
    pub fn with_audio_file(self, path: &Path) -> Self {
        Self { audio_path: Some(path.into()), ..self }
    }

    /// Returns the query with the duration of its audio file, or `None` if its names cannot identify a track.
    pub(super) fn resolve(&self) -> Option<Self> {
        let title_key = make_title_key(&self.title);
        let is_placeholder_title = title_key.ends_with(|c: char| c.is_ascii_digit())
            && PLACEHOLDER_TITLE_KEYS.contains(&title_key.trim_end_matches(|c: char| c.is_ascii_digit()));
        let has_valid_lengths =
            [&self.artist, &self.title].iter().all(|name| (1..=MAX_NAME_BYTES).contains(&name.len()));
        if is_placeholder_title || !has_valid_lengths || parse_artist_keys(&self.artist).is_empty() {
            return None;
        }
        Some(match (&self.audio_path, self.duration_seconds) {
            (Some(path), None) => self.clone().with_duration(audio::read_duration(path)),
            _ => self.clone(),
        })
    }

    /// Returns the values that determine the result of the lookup.
    pub(super) fn get_cache_key(&self) -> (&str, &str, Option<&str>, Option<u64>) {
        (&self.artist, &self.title, self.get_request_album(), self.duration_seconds)
    }

    fn get_request_duration(&self) -> Option<u64> {
        self.duration_seconds.filter(|seconds| REQUEST_DURATION_SECONDS.contains(seconds))
    }

    /// The server requires an equal album name, which differs between editions. The duration identifies the recording
    /// without causing those misses.
    fn get_request_album(&self) -> Option<&str> {
        self.album.as_deref().filter(|_| self.get_request_duration().is_none())
    }

    /// Returns the parameters of `/api/get`.
    pub(super) fn build_get_parameters(&self) -> RequestParameters {
        let mut parameters = vec![("track_name", self.title.clone()), ("artist_name", self.artist.clone())];
        parameters.extend(self.get_request_album().map(|album| ("album_name", album.into())));
        parameters.extend(self.get_request_duration().map(|seconds| ("duration", seconds.to_string())));
        parameters
    }

    /// Returns the parameters of `/api/search`: the title without qualifiers, and the first artist.
    pub(super) fn build_search_parameters(&self) -> RequestParameters {
        let take_first_name = |artist: &'_ str| {
            let end = [",", " & ", " / "].iter().filter_map(|separator| artist.find(separator)).min();
            artist[..end.filter(|&end| end > 0).unwrap_or(artist.len())].to_owned()
        };
        let artist = take_first_name(parse_primary_artist(&self.artist));
        vec![("track_name", strip_qualifiers(&self.title).into()), ("artist_name", artist)]
    }

    /// Whether a search can find a track that `/api/get` reports as missing.
    pub(super) fn is_search_broader(&self) -> bool {
        self.get_request_album().is_some() || self.build_search_parameters()[..] != self.build_get_parameters()[..2]
    }

    /// Whether a record with these values is the queried track. A duration is compared only if both are known.
    pub(super) fn matches_track(&self, artist: &str, title: &str, duration_seconds: Option<f64>) -> bool {
        let is_same_duration = (self.duration_seconds.zip(duration_seconds))
            .is_none_or(|(expected, actual)| (expected as f64 - actual).abs() <= MAX_DURATION_DIFFERENCE_SECONDS);
        is_same_duration
            && artist.len().max(title.len()) <= MAX_NAME_BYTES
            && make_title_key(strip_qualifiers(title)) == make_title_key(strip_qualifiers(&self.title))
            && is_same_artist(artist, &self.artist)
    }
}

fn parse_artist_keys(credit: &str) -> Vec<String> {
    ArtistCredit::from_tags(Some(credit), None, false).map_or(Vec::new(), |credit| credit.artist_keys)
}

/// Whether the credits name the same artists, or have the same lead artist and one of them omits guests.
fn is_same_artist(left: &str, right: &str) -> bool {
    let (left_keys, right_keys) = (parse_artist_keys(left), parse_artist_keys(right));
    let is_subset = |subset: &[String], set: &[String]| subset.iter().all(|key| set.contains(key));
    match (is_subset(&left_keys, &right_keys), is_subset(&right_keys, &left_keys)) {
        (true, true) => true,
        // Punctuation that one credit lacks splits a name in the other, as in `AC/DC`.
        (false, false) => left_keys.concat() == right_keys.concat(),
        _ => left_keys.first() == right_keys.first(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_match_only_if_lyrics_are_same() {
        for (title, other_title, expected) in [
            ("Don't Stop", "DON’T STOP", true),
            ("Café & Rain", "Cafe and Rain", true),
            ("Roads - 2011 Remaster", "Roads", true),
            ("Roads (feat. Bo Reed) [Explicit]", "Roads (Live at the Mill)", true),
            ("(Live)", "(Live)", true),
            ("Roads", "Roads (Instrumental)", false),
            ("Roads", "Roads (Spanish Version)", false),
            ("Roads (Part 1)", "Roads (Part 2)", false),
            ("Roads", "Roads Home", false),
            ("夜の道", "朝の道", false),
            ("+", "÷", false),
        ] {
            let is_match = LyricsQuery::new("Ada Vale", title).matches_track("Ada Vale", other_title, None);
            assert_eq!(is_match, expected, "{title} and {other_title}");
        }
    }

    #[test]
    fn artists_match_despite_guests_and_spelling() {
        for (artist, other_artist, expected) in [
            ("The Lanterns", "lanterns", true),
            ("Ada Vale feat. Bo Reed", "Ada Vale", true),
            ("Ada Vale, Bo Reed", "Bo Reed & Ada Vale", true),
            ("AB/CD", "ABCD", true),
            ("Ada Vale", "Bo Reed feat. Ada Vale", false),
            ("Ada Vale", "Ada Vale Tribute", false),
            ("Ada & Bo", "Ada & Cy", false),
            ("Ada Vale", "Unknown Artist", false),
        ] {
            assert_eq!(is_same_artist(artist, other_artist), expected, "{artist} and {other_artist}");
        }
    }

    #[test]
    fn placeholder_names_are_not_looked_up() {
        for (artist, title, expected) in [
            ("Ada Vale", "Track 01", false),
            ("Unknown Artist", "Roads", false),
            ("Various Artists", "Roads", false),
            ("Ada Vale", " ", false),
            ("Ada Vale", "Track", true),
            ("Ada Vale", "1979", true),
        ] {
            assert_eq!(LyricsQuery::new(artist, title).resolve().is_some(), expected, "{artist} - {title}");
        }
    }
}
