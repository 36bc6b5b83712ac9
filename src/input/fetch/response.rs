//! Parses LRCLIB's responses and selects the lyrics of the queried track.

use serde::{Deserialize, Serialize};

use super::query::LyricsQuery;
use crate::Reason;
use crate::text::clean::clean_lyrics;

/// The result of a successful lookup.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FetchedLyrics {
    /// The lyrics, as LRC if the server has timestamps and otherwise as plain text.
    Lyrics(String),
    /// The server marks the track as instrumental.
    Instrumental,
    /// The server has no lyrics for a track with this artist, title and duration.
    NotFound,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrackRecord {
    track_name: Option<String>,
    artist_name: Option<String>,
    duration: Option<f64>,
    /// Never null, so an unrelated JSON object fails to parse instead of counting as a miss.
    instrumental: bool,
    plain_lyrics: Option<String>,
    synced_lyrics: Option<String>,
    lyricsfile: Option<String>,
}

impl TrackRecord {
    fn is_queried_track(&self, query: &LyricsQuery) -> bool {
        (self.artist_name.as_deref().zip(self.track_name.as_deref()))
            .is_some_and(|(artist, title)| query.matches_track(artist, title, self.duration))
    }

    fn into_lyrics(self) -> FetchedLyrics {
        if self.instrumental {
            return FetchedLyrics::Instrumental;
        }
        let (mut cleaned_text, mut result) = (String::new(), FetchedLyrics::NotFound);
        for text in [self.synced_lyrics, self.plain_lyrics].into_iter().flatten() {
            match clean_lyrics(&text, &mut cleaned_text) {
                Ok(()) => return FetchedLyrics::Lyrics(text),
                Err(Reason::Instrumental) => result = FetchedLyrics::Instrumental,
                Err(_) => {}
            }
        }
        // Few players read Lyricsfile, so it is converted to plain text.
        let is_usable = self.lyricsfile.is_some_and(|text| clean_lyrics(&text, &mut cleaned_text).is_ok());
        if is_usable { FetchedLyrics::Lyrics(cleaned_text) } else { result }
    }
}

/// Returns the lyrics of the first of `records` that is the queried track and has any.
pub fn select_lyrics(query: &LyricsQuery, records: Vec<TrackRecord>) -> FetchedLyrics {
    let mut result = FetchedLyrics::NotFound;
    for record in records.into_iter().filter(|record| record.is_queried_track(query)) {
        match record.into_lyrics() {
            FetchedLyrics::NotFound => {}
            FetchedLyrics::Instrumental => result = FetchedLyrics::Instrumental,
            lyrics => return lyrics,
        }
    }
    result
}

/// Whether the body of a 404 response is LRCLIB's own. Any other means that the URL is not an LRCLIB root.
pub fn is_track_not_found(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct ErrorBody {
        name: String,
    }
    serde_json::from_slice::<ErrorBody>(body).is_ok_and(|error| error.name == "TrackNotFound")
}
