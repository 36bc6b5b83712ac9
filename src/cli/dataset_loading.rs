//! Loads and cleans a labelled data set, and warns about the songs and labels that are excluded.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::{ExitStatus, console, input};
use crate::Reason;
use crate::dataset::LabelledDataset;
use crate::input::InputConfig;
use crate::metadata::taxonomy::{GenreTree, LabelMapping, LabelMappings, RollupMode, normalise_genre_name};
use crate::report::terminal::format_count;
use crate::song::Song;
use crate::text::language::Language;

/// The maximum number of songs or labels that a warning lists by name.
const MAX_LISTED_NAMES: usize = 3;

/// Loads songs for training, with their labels rolled up according to the flags.
pub(super) fn load_training_set(
    inputs: &InputConfig,
    language: Option<Language>,
) -> Result<(LabelledDataset, ExitStatus)> {
    let (mut songs, exit_status) = input::collect_songs(inputs)?;
    exclude_genres_without_lyrics(&mut songs);
    Ok((build_dataset(songs, inputs, language, &inputs.label_rules.rollup_mode), exit_status))
}

/// Loads songs for scoring or statistics. Rare genres are kept; labels are rolled up only if `--fold-to` is given.
pub(super) fn load_evaluation_set(
    inputs: &InputConfig,
    language: Option<Language>,
) -> Result<(LabelledDataset, ExitStatus)> {
    let rollup = &inputs.label_rules.rollup_mode;
    let rollup = if matches!(rollup, RollupMode::LowSupport) { &RollupMode::Disabled } else { rollup };
    let (songs, exit_status) = input::collect_songs(inputs)?;
    Ok((build_dataset(songs, inputs, language, rollup), exit_status))
}

/// Removes the songs of each genre in which no song has lyrics, since a model cannot be trained on that genre.
pub(super) fn exclude_genres_without_lyrics(songs: &mut Vec<Song>) {
    let usable_songs = songs.iter().filter(|song| song.missing_reason.is_none());
    let labels: BTreeSet<&str> = usable_songs.flat_map(Song::iter_label_weights).map(|(label, _)| label).collect();
    let usable_keys: BTreeSet<String> = labels.into_iter().map(normalise_genre_name).collect();
    let is_excluded = |song: &mut Song| {
        song.missing_reason.is_some()
            && song.label.as_deref().is_some_and(|label| !usable_keys.contains(&normalise_genre_name(label)))
    };
    let excluded: Vec<Song> = songs.extract_if(.., is_excluded).collect();
    warn_about_unusable(excluded.iter());
}

fn build_dataset(
    mut songs: Vec<Song>,
    inputs: &InputConfig,
    language: Option<Language>,
    rollup: &RollupMode,
) -> LabelledDataset {
    warn_about_unlabelled(&songs);
    songs.retain(|song| song.label.is_some());
    let tree = &inputs.label_rules.tree;
    roll_up_labels(&mut songs, rollup, tree);
    let dataset = LabelledDataset::with_tree(songs, language, tree.clone());
    warn_about_unusable(dataset.corpus.songs.iter().map(|entry| &entry.song));
    let missing_values = MissingValueCounter::new(&inputs.number_columns);
    dataset.corpus.songs.iter().for_each(|entry| missing_values.record_song(&entry.song));
    missing_values.print_warnings();
    dataset
}

pub(super) fn warn_about_unlabelled(songs: &[Song]) {
    let unlabelled =
        songs.iter().filter(|song| song.label.is_none() && song.missing_reason != Some(Reason::Unreadable));
    match unlabelled.count() {
        0 => {}
        song_count => console::print_warning(format_args!(
            "excluded {} with no label or a placeholder label such as Other; --alias Other=Other keeps that label",
            format_count(song_count, "song")
        )),
    }
}

fn roll_up_labels(songs: &mut Vec<Song>, rollup: &RollupMode, tree: &GenreTree) {
    let mappings = LabelMappings::from_songs(songs, rollup, tree);
    let counts_before = count_songs_per_label(songs);
    mappings.relabel_songs(songs, rollup, tree);
    let counts_after = count_songs_per_label(songs);
    let mut changes: Vec<(&str, &LabelMapping)> = mappings.iter().collect();
    changes.sort_by_key(|(label, _)| Reverse(counts_before[*label]));
    let (mut merged, mut dropped) = (Vec::new(), Vec::new());
    for (label, mapping) in changes {
        match mapping {
            LabelMapping::MergeInto(genre) => merged.push(format!("{label} into {genre}")),
            LabelMapping::Redistribute | LabelMapping::Exclude
                if counts_after.get(label) != counts_before.get(label) =>
            {
                dropped.push(label.into())
            }
            _ => {}
        }
    }
    let (merge_reason, drop_reason) = match rollup {
        RollupMode::ToGenres(_) => ("", "outside the --fold-to genres"),
        _ => (
            " with too few songs or artists (--no-fold keeps them)",
            "(not a genre, or too rare) from songs that have another genre",
        ),
    };
    if !merged.is_empty() {
        let (genre_count_text, examples) = (format_count(merged.len(), "genre"), format_truncated_list(&merged));
        console::print_warning(format_args!(
            "merged {genre_count_text}{merge_reason}: {examples}; `lyricknn genres` lists all"
        ));
    }
    if !dropped.is_empty() {
        console::print_warning(format_args!(
            "excluded {} {drop_reason}: {}",
            format_count(dropped.len(), "label"),
            format_truncated_list(&dropped)
        ));
    }
    let unmatched_count = songs.extract_if(.., |song| song.label.is_none()).count();
    if unmatched_count > 0 {
        console::print_warning(format_args!(
            "excluded {} with none of the --fold-to genres",
            format_count(unmatched_count, "song")
        ));
    }
}

fn count_songs_per_label(songs: &[Song]) -> BTreeMap<String, usize> {
    let mut song_counts: BTreeMap<&str, usize> = BTreeMap::new();
    songs.iter().flat_map(Song::iter_label_weights).for_each(|(label, _)| *song_counts.entry(label).or_default() += 1);
    song_counts.into_iter().map(|(label, song_count)| (label.to_owned(), song_count)).collect()
}

pub(super) fn format_truncated_list(names: &[String]) -> String {
    names[..names.len().min(MAX_LISTED_NAMES)].join(", ") + if names.len() > MAX_LISTED_NAMES { ", …" } else { "" }
}

fn warn_about_unusable<'a>(songs: impl Iterator<Item = &'a Song>) {
    let mut unusable: BTreeMap<Reason, Vec<&Song>> = BTreeMap::new();
    for song in songs {
        if let Some(reason) = song.missing_reason {
            unusable.entry(reason).or_default().push(song);
        }
    }
    for (reason, songs) in unusable {
        let ids: Vec<String> =
            songs.iter().take(MAX_LISTED_NAMES + 1).map(|song| song.id.to_string_lossy().into()).collect();
        console::print_warning(format_args!(
            "excluded {} from training ({reason}): {}",
            format_count(songs.len(), "song"),
            format_truncated_list(&ids)
        ));
    }
}

/// Thread-safe count of the missing values in each numeric column.
pub(super) struct MissingValueCounter<'a> {
    column_names: &'a [String],
    counts: Vec<AtomicUsize>,
}

impl<'a> MissingValueCounter<'a> {
    pub fn new(column_names: &'a [String]) -> Self {
        Self { column_names, counts: column_names.iter().map(|_| 0.into()).collect() }
    }

    pub fn record_song(&self, song: &Song) {
        for (count, _) in self
            .counts
            .iter()
            .zip(&song.numeric_features)
            .filter(|(_, value)| value.is_nan() && song.missing_reason.is_none())
        {
            count.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn print_warnings(self) {
        for (name, song_count) in
            self.column_names.iter().zip(self.counts).map(|(name, song_count)| (name, song_count.into_inner()))
        {
            if song_count > 0 {
                console::print_warning(format_args!(
                    "`{name}` is missing for {}; imputing the training mean",
                    format_count(song_count, "song")
                ));
            }
        }
    }
}
