//! Cleaned and tokenised songs with a shared lexicon.

use std::mem;

use rayon::prelude::*;

use crate::base::memory::release_free_memory;
use crate::song::{Reason, Song};
use crate::text::clean::clean_lyrics;
use crate::text::lexicon::Lexicon;
use crate::{Error, Result};

pub struct EncodedCorpus {
    pub lexicon: Lexicon,
    pub songs: Vec<EncodedSong>,
}

pub struct EncodedSong {
    /// The song, with its cleaned text in `lyrics`.
    pub song: Song,
    /// The ids of its words and line markers in the corpus lexicon.
    pub token_ids: Vec<u32>,
}

/// Replaces `song.lyrics` with the cleaned text, or sets `missing_reason`. `buffer` is reused between calls. Fails only
/// for unreadable text; a song without lyrics is not an error.
pub fn clean_song(song: &mut Song, buffer: &mut String) -> Result<()> {
    let clean_result = song.missing_reason.is_none().then(|| clean_lyrics(&song.lyrics, buffer));
    song.lyrics.clear();
    match clean_result {
        Some(Ok(())) => song.lyrics.push_str(buffer),
        Some(Err(reason)) => song.missing_reason = Some(reason),
        None => {}
    }
    if clean_result == Some(Err(Reason::Unreadable)) {
        let problem = "the XML, RTF, JSON or Lyricsfile is not well-formed, has an unsupported DTD, alias or version, or exceeds a size or nesting limit";
        return Err(Error::invalid_input(
            song.id.display(),
            problem,
            "export the lyrics again, or save them as plain text",
        ));
    }
    Ok(())
}

impl EncodedCorpus {
    /// Tokenises `songs`, which must have been cleaned by [`clean_song`].
    pub fn from_songs(songs: Vec<Song>) -> Self {
        let (lexicon, encoded_songs) = Lexicon::encode_all(&songs, |song| song.lyrics.as_str().into());
        let songs =
            songs.into_iter().zip(encoded_songs).map(|(song, token_ids)| EncodedSong { song, token_ids }).collect();
        Self { lexicon, songs }
    }

    /// Frees the text of every song.
    pub fn discard_lyrics(&mut self) {
        // A song's other strings lie between the texts on the heap, and would keep every page in use. They are copied
        // before any text is freed, so that the copies do not fill the gaps.
        let texts: Vec<String> = self.songs.iter_mut().map(|entry| mem::take(&mut entry.song.lyrics)).collect();
        let copies: Vec<Song> = self.songs.par_iter().map(|entry| entry.song.clone()).collect();
        drop(texts);
        self.songs.iter_mut().zip(copies).for_each(|(entry, copy)| entry.song = copy);
        release_free_memory();
    }

    pub fn get_words(&self) -> &[String] {
        self.lexicon.words()
    }

    pub fn collect_token_ids(&self) -> Vec<&[u32]> {
        self.songs.iter().map(|entry| entry.token_ids.as_slice()).collect()
    }
}
