//! Loads songs with and without mood labels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::cli::input::{LabelFlags, ReadFlags};
use crate::cli::{ExitStatus, console, input};
use crate::input::InputConfig;
use crate::mood::{Mood, MoodDataset};
use crate::report::terminal::format_count;
use crate::song::Song;
use crate::text::language::Language;
use crate::{Error, Reason};

const MOOD_COLUMN_NAMES: &[&str] = &["mood", "moods", "sentiment", "emotion", "polarity", "label", "class"];

pub(super) struct MoodDatasetBuilder {
    songs: Vec<(Song, Option<Mood>)>,
    exit_status: ExitStatus,
}

impl MoodDatasetBuilder {
    pub fn new() -> Self {
        Self { songs: Vec::new(), exit_status: ExitStatus::Success }
    }

    fn read_songs(&mut self, inputs: &InputConfig) -> Result<Vec<Song>> {
        let (songs, exit_status) = input::collect_songs(inputs)?;
        self.exit_status = self.exit_status.max(exit_status);
        Ok(songs)
    }

    pub fn add_unlabelled_songs(&mut self, inputs: &InputConfig) -> Result<()> {
        let songs = self.read_songs(inputs)?;
        self.songs.extend(songs.into_iter().map(|song| (song, None)));
        Ok(())
    }

    pub fn add_labelled_songs(&mut self, path: &Path, label_flags: &LabelFlags, read_flags: &ReadFlags) -> Result<()> {
        let songs = self.read_songs(&InputConfig {
            default_label_columns: MOOD_COLUMN_NAMES,
            ..label_flags.build_inputs(&[path.into()], read_flags)?
        })?;
        let labels: BTreeSet<&str> = songs.iter().filter_map(|song| song.label.as_deref()).collect();
        let unknown_labels: Vec<&str> =
            labels.iter().copied().filter(|label| Mood::parse_label(label).is_none()).take(5).collect();
        if let Some(first_unknown) = unknown_labels.first() {
            bail!(
                "{}: not a mood: `{}`; the moods are positive, negative, neutral, happy, relaxed, sad and angry. Rename \
                 a label with --alias '{first_unknown}=negative', select another column with --label-column, or train without \
                 labels using `mood train --method anchors`",
                path.display(),
                unknown_labels.join("`, `")
            );
        }
        // If the only labels among the four moods are happy and sad, they mean positive and negative.
        let moods: BTreeSet<Mood> = labels.into_iter().filter_map(Mood::parse_label).collect();
        let is_binary = Mood::FOUR_CLASSES.map(|mood| moods.contains(&mood)) == [true, false, true, false];
        let mut unlabelled_count = 0;
        for mut song in songs {
            let mood = song.label.as_deref().and_then(Mood::parse_label).filter(|&mood| mood != Mood::Neutral);
            let mood = mood.map(|mood| if is_binary { mood.to_valence() } else { mood });
            unlabelled_count += usize::from(mood.is_none() && song.missing_reason != Some(Reason::Unreadable));
            song.labels.clear();
            song.label = mood.map(|mood| mood.as_str().into());
            self.songs.push((song, mood));
        }
        if unlabelled_count > 0 {
            console::print_warning(format_args!(
                "{}: treating {} with no label or a neutral label as unlabelled",
                path.display(),
                format_count(unlabelled_count, "song")
            ));
        }
        Ok(())
    }

    pub fn build(self, language: Option<Language>) -> (MoodDataset, ExitStatus) {
        (MoodDataset::new(self.songs, language), self.exit_status)
    }
}

/// Loads the songs in `paths` that have a mood label other than neutral.
pub(super) fn load_labelled_songs(
    paths: &[PathBuf],
    label_flags: &LabelFlags,
    read_flags: &ReadFlags,
    language: Option<Language>,
) -> Result<(MoodDataset, ExitStatus)> {
    let mut builder = MoodDatasetBuilder::new();
    paths.iter().try_for_each(|path| builder.add_labelled_songs(path, label_flags, read_flags))?;
    builder.songs.retain(|(_, mood)| mood.is_some());
    Ok(builder.build(language))
}

/// Whether [`MoodDatasetBuilder::add_labelled_songs`] failed because the input has no labels.
pub fn is_unlabelled_error(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Unlabelled(_)))
}
