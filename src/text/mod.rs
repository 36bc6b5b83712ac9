//! Text processing: format parsing, cleaning, tokenisation, language detection and word vectors.

mod bitmask;
mod censored_words;
pub mod clean;
pub mod formats;
pub mod language;
pub mod language_detection;
pub mod lexicon;
pub mod not_lyrics;
pub mod timestamp;
pub mod tokens;
mod unicode;
pub mod vectors;
