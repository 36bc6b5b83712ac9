//! Interns words as integer ids, so that per-word work is done only once.

mod short_word_table;

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use rayon::prelude::*;

use super::tokens::{TokenSpan, Tokeniser};
use super::{censored_words, tokens};
use crate::ml::dense::simd;
use short_word_table::{MISSING_ID, PACK_WINDOW_BYTES, PackedWord, ShortWordTable};

/// Ids below [`FIRST_WORD_ID`] are markers, stored as empty strings.
pub const LINE_END: u32 = 0;
pub const SECTION_END: u32 = 1;
pub const FIRST_WORD_ID: u32 = 2;

/// The id of a token that consists only of apostrophes.
const EMPTY_WORD_ID: u32 = u32::MAX;
/// Markers are looked up like words. These bytes never occur in UTF-8.
const MARKER_BYTES: [u8; FIRST_WORD_ID as usize] = [0xfe, 0xff];
/// Number of songs that one thread encodes before its words are merged into the shared lexicon.
const SONGS_PER_CHUNK: usize = 2560;
/// Number of chunks per thread between merges, which bounds the memory of their lexicons.
const CHUNKS_PER_THREAD: usize = 4;
/// Word limit of all threads' lexicons combined when streaming, followed by the lower and upper bounds of the
/// per-thread limit.
const MAX_TOTAL_WORD_COUNT: usize = 250_000;
const WORDS_PER_THREAD_BOUNDS: (usize, usize) = (16_000, 125_000);

pub struct Lexicon {
    /// Unique per lexicon, so that a [`WordCache`] can detect that its ids are stale.
    instance_id: u64,
    words: Vec<String>,
    /// Total length of the keys of `long_word_ids`.
    long_word_bytes: usize,
    /// Ids keyed by both the normalised form and the surface form.
    short_word_ids: ShortWordTable,
    long_word_ids: HashMap<String, u32>,
    buffers: EncodingBuffers,
}

/// Reusable buffers for the text being encoded. Each stage is a separate loop, which avoids branch mispredictions.
#[derive(Default)]
struct EncodingBuffers {
    tokeniser: Tokeniser,
    /// The lowercased text with [`MARKER_BYTES`] for its LFs, followed by those bytes and padding.
    lowercase_text: Vec<u8>,
    /// Byte ranges in `lowercase_text`.
    spans: Vec<TokenSpan>,
    /// The index of each token that is not among the frequent words.
    rare_indices: Vec<u32>,
    /// The packed form and the hash of each of those tokens.
    rare_words: Vec<(PackedWord, u32)>,
    ids: Vec<u32>,
}

impl Default for Lexicon {
    fn default() -> Self {
        let words = vec![String::new(); FIRST_WORD_ID as usize];
        let mut short_word_ids = ShortWordTable::default();
        (0..FIRST_WORD_ID)
            .for_each(|marker| short_word_ids.insert(PackedWord::from_bytes(&[MARKER_BYTES[marker as usize]]), marker));
        static NEXT_INSTANCE_ID: AtomicU64 = AtomicU64::new(1);
        let instance_id = NEXT_INSTANCE_ID.fetch_add(1, Ordering::Relaxed);
        Self {
            instance_id,
            words,
            long_word_bytes: 0,
            short_word_ids,
            long_word_ids: HashMap::default(),
            buffers: EncodingBuffers::default(),
        }
    }
}

impl Lexicon {
    /// Encodes the cleaned text of each song. Ids are assigned in order of first occurrence, independent of the thread
    /// count.
    pub fn encode_all<S: Sync>(songs: &[S], get_text: fn(&S) -> Cow<'_, str>) -> (Self, Vec<Vec<u32>>) {
        let encode_chunk = |chunk: &[S]| {
            let (mut lexicon, mut ids) = (Self::default(), Vec::new());
            let encode = |song| {
                ids.clear();
                lexicon.encode(&get_text(song), &mut ids);
                ids.clone()
            };
            let encoded: Vec<Vec<u32>> = chunk.iter().map(encode).collect();
            (lexicon, encoded)
        };
        let (mut lexicon, mut encoded_songs) = (Self::default(), Vec::with_capacity(songs.len()));
        for batch in songs.chunks(SONGS_PER_CHUNK * CHUNKS_PER_THREAD * rayon::current_num_threads()) {
            let (chunk_lexicons, mut chunks): (Vec<Self>, Vec<_>) =
                batch.par_chunks(SONGS_PER_CHUNK).map(encode_chunk).unzip();
            let renumber = |chunk_lexicon: Self| -> Vec<u32> {
                let words = &chunk_lexicon.words[FIRST_WORD_ID as usize..];
                (0..FIRST_WORD_ID).chain(words.iter().map(|word| lexicon.intern(word))).collect()
            };
            let id_mappings: Vec<Vec<u32>> = chunk_lexicons.into_iter().map(renumber).collect();
            chunks.par_iter_mut().zip(id_mappings).for_each(|(chunk, id_mapping)| {
                chunk.iter_mut().flatten().for_each(|id| *id = id_mapping[*id as usize]);
            });
            encoded_songs.extend(chunks.into_iter().flatten());
        }
        (lexicon, encoded_songs)
    }

    /// Overwrites `ids` with the next song of a stream. This may reset the lexicon, which invalidates earlier ids.
    /// `prefetch` is called with each rare word's id as soon as it is found.
    pub fn encode_next(&mut self, cleaned_text: &str, ids: &mut Vec<u32>, prefetch: impl Fn(usize)) {
        if self.is_full() {
            *self = Self::default();
        }
        self.encode_into_buffers(cleaned_text, prefetch);
        std::mem::swap(ids, &mut self.buffers.ids);
    }

    /// Returns the byte range of each id of the most recently encoded text.
    pub fn get_latest_spans(&self) -> &[TokenSpan] {
        &self.buffers.spans
    }

    /// Whether the lexicon exceeds its per-thread size limit and should be replaced.
    pub fn is_full(&self) -> bool {
        let exceeds = |limit: usize| {
            self.short_word_ids.len() + self.long_word_ids.len() > limit || self.long_word_bytes > limit * 16
        };
        // The first check avoids starting the thread pool for small inputs.
        exceeds(WORDS_PER_THREAD_BOUNDS.0)
            && exceeds((MAX_TOTAL_WORD_COUNT / rayon::current_num_threads()).min(WORDS_PER_THREAD_BOUNDS.1))
    }

    /// The normalised words, indexed by id.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Returns the id of a normalised word, inserting it if it is new.
    pub fn intern(&mut self, word: &str) -> u32 {
        let packed_word = PackedWord::from_bytes(word.as_bytes());
        let existing_id = self
            .short_word_ids
            .get(packed_word, self.short_word_ids.compute_hash(packed_word))
            .or_else(|| self.long_word_ids.get(word).copied());
        existing_id.unwrap_or_else(|| {
            let id = self.words.len() as u32;
            self.insert_word_id(word, packed_word, id);
            self.words.push(word.to_owned());
            id
        })
    }

    /// Appends the ids of `cleaned_text` to `ids`, including markers.
    pub fn encode(&mut self, cleaned_text: &str, ids: &mut Vec<u32>) {
        self.encode_into_buffers(cleaned_text, |_| {});
        ids.extend(&self.buffers.ids);
    }

    /// Returns the ids and their byte ranges in `cleaned_text`. The range of a marker is empty.
    pub fn encode_with_spans(&mut self, cleaned_text: &str) -> (Vec<u32>, Vec<Range<usize>>) {
        let mut tokens = Vec::new();
        self.for_each_id(cleaned_text, |id, span| tokens.push((id, span)));
        tokens.into_iter().unzip()
    }

    /// Like [`Self::encode_with_spans`], but without allocating.
    pub fn for_each_id(&mut self, cleaned_text: &str, mut emit: impl FnMut(u32, Range<usize>)) {
        self.encode_into_buffers(cleaned_text, |_| {});
        for (&id, span) in self.buffers.ids.iter().zip(&self.buffers.spans) {
            emit(id, if id < FIRST_WORD_ID { 0..0 } else { span.to_range() });
        }
    }

    /// Stores the ids and byte ranges of `cleaned_text` in `buffers`.
    fn encode_into_buffers(&mut self, cleaned_text: &str, prefetch: impl Fn(usize)) {
        let mut buffers = std::mem::take(&mut self.buffers);
        buffers.tokeniser.tokenise_text(cleaned_text, &mut buffers.spans);
        buffers.spans.push(TokenSpan::at_byte(cleaned_text.len() + SECTION_END as usize));
        find_frequent_words(&mut buffers, cleaned_text.as_bytes(), &self.short_word_ids);
        for (&index, &(packed_word, hash)) in buffers.rare_indices.iter().zip(&buffers.rare_words) {
            let id = self.short_word_ids.get(packed_word, hash).unwrap_or_else(|| {
                self.resolve_word_id(
                    &cleaned_text[buffers.spans[index as usize].to_range()],
                    packed_word,
                    &buffers.ids[..index as usize],
                )
            });
            prefetch(id as usize);
            buffers.ids[index as usize] = id;
        }
        remove_invalid_tokens(&mut buffers);
        self.buffers = buffers;
    }

    /// Slow path for a long, new or fully masked word.
    #[cold]
    fn resolve_word_id(&mut self, word: &str, packed_word: PackedWord, preceding_ids: &[u32]) -> u32 {
        if let Some(&id) = self.long_word_ids.get(word) {
            return id;
        }
        if censored_words::is_fully_masked(word) {
            let previous_word = preceding_ids.last().and_then(|&id| self.words.get(id as usize));
            return self.intern(censored_words::select_substitute(previous_word.map_or(0, |word| hash_word(word))));
        }
        let normalised = tokens::normalise_word(word);
        let id = if normalised.is_empty() { EMPTY_WORD_ID } else { self.intern(&normalised) };
        if !normalised.eq_ignore_ascii_case(word) || packed_word == PackedWord::TOO_LONG {
            self.insert_word_id(word, packed_word, id);
        }
        id
    }

    fn insert_word_id(&mut self, word: &str, packed_word: PackedWord, id: u32) {
        if packed_word == PackedWord::TOO_LONG {
            self.long_word_bytes += word.len();
            self.long_word_ids.insert(word.to_owned(), id);
        } else {
            self.short_word_ids.insert(packed_word, id);
        }
    }
}

simd! {
    /// Sets the ids of the frequent words among `buffers.spans`, and lists and prefetches the other words.
    fn find_frequent_words(buffers: &mut EncodingBuffers, text: &[u8], table: &ShortWordTable) {
        let EncodingBuffers { lowercase_text, spans, rare_indices, rare_words, ids, .. } = buffers;
        let convert_byte = |previous: u8, byte: u8| {
            let marker = if previous == b'\n' { MARKER_BYTES[SECTION_END as usize] } else { MARKER_BYTES[LINE_END as usize] };
            std::hint::select_unpredictable(byte == b'\n', marker, byte.to_ascii_lowercase())
        };
        lowercase_text.clear();
        lowercase_text.extend(text);
        if let Some((first, rest)) = lowercase_text.split_first_mut() {
            *first = convert_byte(b'\n', *first);
            for (byte, &previous) in rest.iter_mut().zip(text) {
                *byte = convert_byte(previous, *byte);
            }
        }
        lowercase_text.extend(MARKER_BYTES);
        lowercase_text.extend([0; PACK_WINDOW_BYTES]);
        let lowercase_text = lowercase_text.as_slice();
        let pack_word = |span: &TokenSpan| {
            let window = lowercase_text[span.start as usize..].first_chunk().expect("lowercase_text is padded to a full window");
            PackedWord::from_window(window, (span.end - span.start) as usize)
        };

        ids.resize(spans.len(), 0);
        let find_frequent_word = table.make_frequent_word_finder();
        for (id, span) in ids.iter_mut().zip(&*spans) {
            *id = find_frequent_word(pack_word(span));
        }
        rare_indices.resize(ids.len(), 0);
        let (index_slots, mut rare_count) = (rare_indices.as_mut_slice(), 0);
        for (index, &id) in ids.iter().enumerate() {
            index_slots[rare_count] = index as u32;
            rare_count += usize::from(id == MISSING_ID);
        }
        rare_indices.truncate(rare_count);
        rare_words.resize(rare_count, Default::default());
        for (entry, &index) in rare_words.iter_mut().zip(&*rare_indices) {
            let packed_word = pack_word(&spans[index as usize]);
            *entry = (packed_word, table.compute_hash(packed_word));
            table.prefetch_slot(entry.1);
        }
    }
}

/// `LINE_END` is valid only after a word, and `SECTION_END` only after `LINE_END`.
#[inline(always)]
fn is_valid_successor(previous_id: u32, id: u32) -> bool {
    (id >= FIRST_WORD_ID) & (id != EMPTY_WORD_ID)
        | (id == LINE_END) & (previous_id >= FIRST_WORD_ID)
        | (id == SECTION_END) & (previous_id == LINE_END)
}

simd! {
    /// Removes empty words and redundant markers. Returns after one vectorised pass if there are none.
    fn remove_invalid_tokens(buffers: &mut EncodingBuffers) {
        let EncodingBuffers { ids, spans, .. } = buffers;
        let adjacent_pairs = ids.iter().zip(&ids[1..]);
        if adjacent_pairs.fold(is_valid_successor(SECTION_END, ids[0]), |all_valid, (&previous_id, &id)| all_valid & is_valid_successor(previous_id, id)) {
            return;
        }
        let (mut previous_id, mut kept_count) = (SECTION_END, 0);
        for index in 0..ids.len() {
            if is_valid_successor(previous_id, ids[index]) {
                previous_id = ids[index];
                (ids[kept_count], spans[kept_count]) = (previous_id, spans[index]);
                kept_count += 1;
            }
        }
        ids.truncate(kept_count);
        spans.truncate(kept_count);
    }
}

/// Splits an encoded song into lines, excluding the markers.
pub fn split_lines(ids: &[u32]) -> impl Iterator<Item = &[u32]> {
    ids.split(|&id| id < FIRST_WORD_ID).filter(|line| !line.is_empty())
}

pub fn count_words(ids: &[u32]) -> usize {
    ids.iter().filter(|&&id| id >= FIRST_WORD_ID).count()
}

/// Returns a non-zero hash of `word` that is stable across lexicons and releases.
pub fn hash_word(word: &str) -> u32 {
    let fnv = word
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    combine_hashes((fnv >> 32) as u32, fnv as u32)
}

/// Returns a non-zero, order-dependent hash of `first` and `second`.
#[inline(always)]
pub fn combine_hashes(first: u32, second: u32) -> u32 {
    let mixed = (u64::from(first) << 32 | u64::from(second)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32).max(1)
}

/// A value computed once per word of a [`Lexicon`]. Dereferences to a slice indexed by word id.
pub struct WordCache<T> {
    lexicon_id: u64,
    entries: Vec<T>,
}

impl<T> Default for WordCache<T> {
    fn default() -> Self {
        Self { lexicon_id: 0, entries: Vec::new() }
    }
}

impl<T> WordCache<T> {
    /// Computes an entry for each new word. Clears the cache first if `lexicon` is a different instance.
    #[inline]
    pub fn update(&mut self, lexicon: &Lexicon, mut compute_entry: impl FnMut(&str) -> T) -> &mut [T] {
        if std::mem::replace(&mut self.lexicon_id, lexicon.instance_id) != lexicon.instance_id {
            self.entries.clear();
        }
        self.entries.extend(lexicon.words[self.entries.len()..].iter().map(|word| compute_entry(word)));
        &mut self.entries
    }
}

impl<T> Deref for WordCache<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.entries
    }
}
