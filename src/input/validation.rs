//! Validates each input when it ends, and reports why it yielded no songs or no labels.

use std::path::{Path, PathBuf};

use super::audio;
use super::bytes::{format_input_name, has_extension};
use super::column_mapping::InputDiagnostic;
use super::config::InputConfig;
use super::walk::SkippedFileCounts;
use crate::{Error, Result};

/// Counts and warnings for all inputs of a run.
#[derive(Debug, Default)]
pub struct InputSummary {
    pub song_count: usize,
    /// The skipped files in directories, counted by extension.
    pub skipped: SkippedFileCounts,
    /// Distinct warnings about inferred columns and skipped tables.
    pub warnings: Vec<String>,
}

/// An event of the current input, delivered in input order.
pub enum InputEvent {
    /// Songs were read. `has_label` is true if any of them has a label.
    Songs {
        has_label: bool,
    },
    /// The input is a directory or an archive, with these skipped files.
    Directory(SkippedFileCounts),
    Diagnostic(InputDiagnostic),
    End(PathBuf),
    Fatal(Error),
}

#[derive(Default)]
struct CurrentInputState {
    has_songs: bool,
    has_labels: bool,
    skipped: Option<SkippedFileCounts>,
    /// The number of tables with no lyrics column, and the error of the first.
    no_lyrics: Option<(usize, Error)>,
    no_labels: Option<Error>,
}

pub struct InputValidator<'a> {
    inputs: &'a InputConfig,
    current: CurrentInputState,
    pub summary: InputSummary,
}

impl<'a> InputValidator<'a> {
    pub fn new(inputs: &'a InputConfig) -> Self {
        Self { inputs, current: CurrentInputState::default(), summary: InputSummary::default() }
    }

    /// Returns `Err` for a fatal error, and `Ok(Some(_))` for an input that failed without ending the run.
    pub fn handle_event(&mut self, event: InputEvent) -> Result<Option<Error>> {
        let current = &mut self.current;
        match event {
            InputEvent::Songs { has_label } => {
                (current.has_songs, current.has_labels) = (true, current.has_labels | has_label)
            }
            InputEvent::Directory(skipped) => merge_skipped_counts(current.skipped.get_or_insert_default(), skipped),
            InputEvent::Diagnostic(InputDiagnostic::Warning(warning)) => self.add_warning(warning),
            InputEvent::Diagnostic(InputDiagnostic::NoLyrics(error)) => {
                current.no_lyrics.get_or_insert((0, error)).0 += 1
            }
            InputEvent::Diagnostic(InputDiagnostic::NoLabels(error)) => drop(current.no_labels.get_or_insert(error)),
            InputEvent::End(path) => return self.finish_input(&path),
            InputEvent::Fatal(error) => return Err(error),
        }
        Ok(None)
    }

    fn add_warning(&mut self, warning: String) {
        const MAX_WARNING_COUNT: usize = 10;
        if self.summary.warnings.len() < MAX_WARNING_COUNT && !self.summary.warnings.contains(&warning) {
            self.summary.warnings.push(warning);
        }
    }

    fn finish_input(&mut self, path: &Path) -> Result<Option<Error>> {
        let CurrentInputState { has_songs, has_labels, skipped, no_lyrics, no_labels } =
            std::mem::take(&mut self.current);
        if !has_songs && (skipped.is_some() || no_lyrics.is_some()) {
            let error = make_no_songs_error(path, &skipped.unwrap_or_default(), no_lyrics);
            return if self.inputs.requires_labels { Err(error) } else { Ok(Some(error)) };
        }
        merge_skipped_counts(&mut self.summary.skipped, skipped.unwrap_or_default());
        if let Some((table_count, cause)) = no_lyrics {
            self.add_warning(format!("skipped {} with no lyrics. {cause}", format_table_count(table_count)));
        }
        // An untagged audio file is not an error, since audio files are often passed individually.
        if has_labels || !self.inputs.requires_labels || has_extension(path, audio::AUDIO_EXTENSIONS) {
            return Ok(None);
        }
        if !has_songs {
            return Err(Error::invalid_input(format_input_name(path), "the table has no rows", "export it again"));
        }
        let noun = self.inputs.get_label_noun();
        if let Some(label_table) = &self.inputs.label_table {
            let problem = format!("no song in this input has a {noun} in {}", label_table.display());
            let hint =
                format!("check that the table has a {noun} column, and that its file names or ids match the songs");
            return Err(Error::invalid_input(format_input_name(path), problem, hint));
        }
        let hint =
            format!("pass a directory with one subdirectory per {noun}, a table with a {noun} column, or tagged audio");
        Err(no_labels
            .unwrap_or_else(|| {
                Error::invalid_input(format_input_name(path), format!("no song in this input has a {noun}"), hint)
            })
            .into_unlabelled())
    }
}

pub fn merge_skipped_counts(totals: &mut SkippedFileCounts, counts: SkippedFileCounts) {
    counts.into_iter().for_each(|(extension, count)| *totals.entry(extension).or_default() += count);
}

fn format_table_count(table_count: usize) -> String {
    format!("{table_count} {}", if table_count == 1 { "table" } else { "tables" })
}

/// Formats the most frequent extensions with their counts: `.jpg: 2, .pdf: 1`.
pub fn format_skipped_extensions(skipped: &SkippedFileCounts) -> String {
    const MAX_LISTED_EXTENSIONS: usize = 5;
    let mut extensions: Vec<_> = skipped.iter().collect();
    extensions.sort_by_key(|(_, file_count)| std::cmp::Reverse(**file_count));
    let entries: Vec<_> = extensions
        .iter()
        .take(MAX_LISTED_EXTENSIONS)
        .map(|(extension, file_count)| format!("{extension}: {file_count}"))
        .collect();
    entries.join(", ") + if extensions.len() > MAX_LISTED_EXTENSIONS { ", …" } else { "" }
}

fn make_no_songs_error(path: &Path, skipped: &SkippedFileCounts, no_lyrics: Option<(usize, Error)>) -> Error {
    let skipped_files =
        (!skipped.is_empty()).then(|| format!("unsupported files ({})", format_skipped_extensions(skipped)));
    let tables = no_lyrics.as_ref().map(|(tables, _)| format!("{} with no lyrics", format_table_count(*tables)));
    let contents: Vec<_> = skipped_files.into_iter().chain(tables).collect();
    let contents =
        if contents.is_empty() { "it is empty".into() } else { format!("it contains only {}", contents.join(" and ")) };
    let hint = "pass lyric files, audio or tables; a file passed explicitly is read regardless of its extension";
    let hint = no_lyrics.map_or(hint.into(), |(_, cause)| cause.to_string());
    Error::invalid_input(format_input_name(path), format!("found no songs: {contents}"), hint)
}
