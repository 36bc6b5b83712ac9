//! A labelled corpus with its artist and near-duplicate groups.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::corpus::EncodedCorpus;
use super::duplicates::{self, MinHash};
use crate::metadata::artist_credits;
use crate::metadata::taxonomy::{GenreTree, LabelEncoder, LabelKind};
use crate::ml::folds;
use crate::song::{Reason, Song};
use crate::text::language::{Language, TextSettings};
use crate::text::language_detection::{LanguageTag, WordLanguageHint, detect_language};
use crate::text::lexicon;

/// Number of songs sampled to detect the language of a corpus.
const LANGUAGE_SAMPLE_SIZE: usize = 41;
/// Minimum number of artists that a genre needs for cross-validation by artist.
const MIN_ARTISTS_FOR_HOLDOUT: usize = 3;

pub struct LabelledDataset {
    /// Includes songs with no usable words. They have `missing_reason` set, and evaluation counts them as incorrect.
    pub corpus: EncodedCorpus,
    /// In alphabetical order.
    pub genres: Vec<String>,
    /// Each song's primary genre, as an index into `genres`.
    pub labels: Vec<u32>,
    soft_labels: SoftLabelMatrix,
    /// For each song, the row of its first near-duplicate, or its own row if it is the first.
    pub duplicate_groups: Vec<u32>,
    /// Equal for songs connected by a primary artist or as near-duplicates. If the labels are artists, only
    /// near-duplicates are connected.
    pub groups: Vec<u32>,
    pub fingerprints: Vec<u32>,
    /// The hash of each song's artist, if known.
    pub artist_hashes: Vec<Option<u32>>,
    pub text_settings: TextSettings,
    pub label_kind: LabelKind,
    pub genre_tree: GenreTree,
}

impl LabelledDataset {
    /// Builds a dataset from cleaned `songs`, merging spelling variants of their labels. If `language` is `None`, uses
    /// the most frequent detected language.
    pub fn new(songs: Vec<Song>, language: Option<Language>) -> Self {
        Self::with_tree(songs, language, GenreTree::default())
    }

    pub fn with_tree(songs: Vec<Song>, language: Option<Language>, genre_tree: GenreTree) -> Self {
        let label_kind = LabelKind::from_songs(&songs, &genre_tree);
        let (genres, soft_labels) = SoftLabelMatrix::from_songs(&songs);
        let labels = (0..songs.len()).map(|row| soft_labels.get_row(row)[0].0).collect();

        let text_settings = TextSettings::new(language.unwrap_or_else(|| detect_most_frequent_language(&songs)));
        let mut corpus = EncodedCorpus::from_songs(songs);
        let words = corpus.lexicon.words();
        for entry in &mut corpus.songs {
            if !entry.token_ids.iter().any(|&id| text_settings.is_content_word(&words[id as usize])) {
                entry.song.missing_reason.get_or_insert(Reason::NoUsableWords);
            }
        }

        let keys: Vec<u32> = words.iter().map(|word| lexicon::hash_word(word)).collect();
        let signatures: Vec<MinHash> =
            corpus.songs.par_iter().map(|entry| MinHash::new(&entry.token_ids, |id| keys[id])).collect();
        let mut union_find = duplicates::find_near_duplicates(&signatures);
        let duplicate_groups = union_find.clone().into_roots();
        let mut first_row_by_artist = HashMap::default();
        let artist_hashes: Vec<Option<u32>> = corpus.songs.par_iter().map(|entry| hash_artist(&entry.song)).collect();
        let primary_artists: Vec<_> = corpus
            .songs
            .par_iter()
            .map(|entry| artist_credits::parse_lead_artist_key(entry.song.artist.as_deref()?))
            .collect();
        for (index, primary_artist) in primary_artists.into_iter().enumerate() {
            if let Some(primary_artist) = primary_artist.filter(|_| label_kind != LabelKind::Artist) {
                union_find.union(*first_row_by_artist.entry(primary_artist).or_insert(index), index);
            }
        }
        let fingerprints = signatures.iter().map(MinHash::compute_fingerprint).collect();
        Self {
            corpus,
            genres,
            labels,
            soft_labels,
            duplicate_groups,
            groups: union_find.into_roots(),
            fingerprints,
            artist_hashes,
            text_settings,
            label_kind,
            genre_tree,
        }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn list_rows(&self) -> Vec<usize> {
        (0..self.len()).collect()
    }

    pub fn get_song(&self, row: usize) -> &Song {
        &self.corpus.songs[row].song
    }

    pub fn get_token_ids(&self, row: usize) -> &[u32] {
        &self.corpus.songs[row].token_ids
    }

    /// Returns the ids of the song's distinct words, in ascending order.
    pub fn list_distinct_word_ids(&self, row: usize) -> Vec<u32> {
        let mut ids: Vec<u32> =
            self.get_token_ids(row).iter().copied().filter(|&id| id >= lexicon::FIRST_WORD_ID).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Detects the language of each of `rows`. It needs their text.
    pub fn detect_languages(&self, rows: &[usize]) -> Vec<Option<LanguageTag>> {
        let words = self.corpus.get_words();
        let keys: Vec<u32> = words.iter().map(|word| lexicon::hash_word(word)).collect();
        let hints: Vec<_> = words.iter().zip(&keys).map(|(word, &key)| WordLanguageHint::new(word, key)).collect();
        let detect_row = |&row: &usize| {
            let ids = self.list_distinct_word_ids(row);
            let song_keys: Vec<u32> = ids.iter().map(|&id| keys[id as usize]).collect();
            detect_language(ids.iter().map(|&id| hints[id as usize]), &song_keys, &self.get_song(row).lyrics)
        };
        rows.par_iter().map(detect_row).collect()
    }

    /// Returns `(genre, weight)` pairs, primary genre first. The weights sum to 1, or to less if some labels were
    /// dropped.
    pub fn get_soft_labels(&self, row: usize) -> &[(u32, f32)] {
        self.soft_labels.get_row(row)
    }

    /// Whether `genre` is any of the song's genres.
    pub fn has_genre(&self, row: usize, genre: usize) -> bool {
        self.get_soft_labels(row).iter().any(|&(song_genre, _)| song_genre as usize == genre)
    }

    pub fn get_labels(&self, rows: &[usize]) -> Vec<u32> {
        rows.iter().map(|&row| self.labels[row]).collect()
    }

    /// Returns the subset of `rows` whose songs have usable words.
    pub fn filter_usable_rows(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().copied().filter(|&row| self.get_song(row).missing_reason.is_none()).collect()
    }

    /// Counts the songs of each genre in `rows`. A multi-label song counts once for each of its genres.
    pub fn count_songs_by_genre(&self, rows: &[usize]) -> Vec<usize> {
        let mut song_counts = vec![0; self.genres.len()];
        rows.iter().flat_map(|&row| self.get_soft_labels(row)).for_each(|&(genre, _)| song_counts[genre as usize] += 1);
        song_counts
    }

    /// Returns the genres with fewer than `MIN_ARTISTS_FOR_HOLDOUT` artist groups and with more songs than groups.
    pub fn find_genres_with_few_artists(&self) -> Vec<&str> {
        if self.label_kind == LabelKind::Artist {
            return Vec::new();
        }
        let rows = self.list_rows();
        let counts = self.count_groups_by_genre(&rows).into_iter().zip(self.count_songs_by_genre(&rows));
        let genres = self
            .genres
            .iter()
            .zip(counts)
            .filter(|&(_, (artist_count, song_count))| artist_count < MIN_ARTISTS_FOR_HOLDOUT.min(song_count));
        genres.map(|(genre, _)| genre.as_str()).collect()
    }

    /// Counts the distinct groups of each genre in `rows`.
    pub fn count_groups_by_genre(&self, rows: &[usize]) -> Vec<usize> {
        let mut counts = vec![0; self.genres.len()];
        let pairs = rows
            .iter()
            .flat_map(|&row| self.get_soft_labels(row).iter().map(move |&(genre, _)| (genre, self.groups[row])));
        for (label, _) in pairs.collect::<HashSet<_>>() {
            counts[label as usize] += 1;
        }
        counts
    }

    /// Returns the group of each row for cross-validation within training. Songs are grouped by artist, or only by
    /// near-duplicates in genres with fewer than `MIN_ARTISTS_FOR_HOLDOUT` artists.
    pub fn compute_training_groups(&self, rows: &[usize]) -> Vec<u32> {
        let artist_counts = self.count_groups_by_genre(rows);
        let is_grouped_by_artist = |row: usize| artist_counts[self.labels[row] as usize] >= MIN_ARTISTS_FOR_HOLDOUT;
        rows.iter()
            .map(|&row| if is_grouped_by_artist(row) { self.groups[row] } else { self.duplicate_groups[row] })
            .collect()
    }
}

/// Model files store this hash, so it must remain accent-sensitive.
fn hash_artist(song: &Song) -> Option<u32> {
    let primary_artist = artist_credits::parse_primary_artist(song.artist.as_deref()?);
    artist_credits::make_artist_key(primary_artist)
        .map(|_| lexicon::hash_word(&artist_credits::normalise_artist_name(primary_artist)))
}

fn detect_most_frequent_language(songs: &[Song]) -> Language {
    let texts: Vec<&str> =
        songs.iter().filter(|song| song.missing_reason.is_none()).map(|song| song.lyrics.as_str()).collect();
    let detected_languages: Vec<Language> = folds::sample_evenly(texts.len(), LANGUAGE_SAMPLE_SIZE)
        .map(|index| Language::from_text(texts[index]))
        .collect();
    let count_occurrences = |language: &Language| detected_languages.iter().filter(|&other| other == language).count();
    detected_languages.iter().copied().max_by_key(count_occurrences).unwrap_or(Language::NONE)
}

pub struct SoftLabelMatrix {
    entries: Vec<(u32, f32)>,
    /// The offset of each row in `entries`, followed by the end offset of the last row.
    row_offsets: Vec<usize>,
}

impl SoftLabelMatrix {
    /// Returns the genre names, with spelling variants merged and in alphabetical order, and the matrix. Unlabelled
    /// songs get a genre with an empty name.
    pub fn from_songs(songs: &[Song]) -> (Vec<String>, Self) {
        let mut label_aliases = LabelEncoder::default();
        let mut matrix = Self { entries: Vec::with_capacity(songs.len()), row_offsets: vec![0] };
        for song in songs {
            let empty_label = song.label.is_none().then_some(("", 1.0));
            matrix.push_row(
                song.iter_label_weights()
                    .chain(empty_label)
                    .map(|(name, weight)| (label_aliases.add_label(name) as u32, weight)),
            );
        }
        let mut genres: Vec<(String, usize)> = label_aliases.get_display_names().into_iter().zip(0..).collect();
        genres.sort_by_cached_key(|(name, _)| name.to_lowercase());
        let mut sorted_indices = vec![0; genres.len()];
        genres
            .iter()
            .zip(0..)
            .for_each(|(&(_, original_index), sorted_index)| sorted_indices[original_index] = sorted_index);
        matrix.entries.iter_mut().for_each(|(genre, _)| *genre = sorted_indices[*genre as usize]);
        (genres.into_iter().map(|(name, _)| name).collect(), matrix)
    }

    fn push_row(&mut self, label_weights: impl Iterator<Item = (u32, f32)>) {
        let row_start = self.entries.len();
        for (genre, weight) in label_weights {
            match self.entries[row_start..].iter_mut().find(|(existing_genre, _)| *existing_genre == genre) {
                Some((_, sum)) => *sum += weight,
                None => self.entries.push((genre, weight)),
            }
        }
        self.entries[row_start..].sort_by(|(_, left), (_, right)| right.total_cmp(left));
        self.row_offsets.push(self.entries.len());
    }

    /// Returns at least one `(genre, weight)` pair, in descending order of weight.
    pub fn get_row(&self, row: usize) -> &[(u32, f32)] {
        &self.entries[self.row_offsets[row]..self.row_offsets[row + 1]]
    }
}
