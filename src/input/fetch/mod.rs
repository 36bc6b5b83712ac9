//! Fetches missing lyrics from an LRCLIB server. This is the only module that opens a socket.
//!
//! `fetcher` looks a query up in `cache`, and otherwise sends it through `client`. `response` accepts a record only if
//! `query` confirms that it is the same track.

mod cache;
mod client;
mod fetcher;
mod query;
pub mod response;

pub use fetcher::{FetchOptions, FetchStatistics, LyricsFetcher};
pub use query::{LyricsQuery, can_replace_lyrics};
pub use response::FetchedLyrics;
