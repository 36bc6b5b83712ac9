//! Splits the inputs into jobs for the worker threads.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::bytes::{COMPRESSION_EXTENSIONS, format_input_name, has_extension, is_standard_input};
use super::column_mapping::{ColumnMapping, InputDiagnostic};
use super::config::InputConfig;
use super::directory::DirectoryListing;
use super::open::{OpenedInput, OpenedTable, open_song_file};
use super::path_list::InputFileIterator;
use super::song_file::SongFile;
use super::table::{ExpectedColumns, RowBatch, TableReader};
use super::validation::InputEvent;
use super::walk::{SongFileWalker, WalkResult};
use super::{path_list, playlist, table, walk};
use crate::song::Song;
use crate::{Error, Result};

/// The first job runs before any thread is spawned.
const MAX_FILES_PER_JOB: usize = 32;
/// A text file up to this size is opened, and parsed completely, by one worker.
const MAX_SMALL_FILE_BYTES: u64 = 64 << 10;

pub enum ReadTask {
    /// A file that is assumed to be one song.
    File(SongFile),
    /// A small file, which may be a table.
    SmallFile(SongFile),
    /// Songs in memory, each with the error that makes it unreadable.
    Songs(Vec<(Song, Option<Error>)>),
    Rows(Arc<ColumnMapping>, RowBatch),
    Failed(PathBuf, Error),
    Event(InputEvent),
}

/// A remaining step of the current input.
enum PendingWork {
    ReadTask(ReadTask),
    /// A directory that is read during the walk, with the number of songs yielded so far.
    Walk(Box<SongFileWalker>, usize),
    Files(std::vec::IntoIter<WalkResult>),
    Table(TableReader, Arc<ColumnMapping>),
    Songs(std::vec::IntoIter<(Song, Option<Error>)>),
}

pub struct JobProducer<'a> {
    inputs: &'a InputConfig,
    expected_columns: &'a ExpectedColumns<'a>,
    input_files: InputFileIterator<'a>,
    pending: VecDeque<PendingWork>,
}

impl<'a> JobProducer<'a> {
    pub fn new(inputs: &'a InputConfig, expected_columns: &'a ExpectedColumns<'a>) -> Result<Self> {
        Ok(Self {
            inputs,
            expected_columns,
            input_files: path_list::iter_input_files(inputs)?,
            pending: VecDeque::new(),
        })
    }

    /// Returns the tasks of the next job and their approximate size in bytes.
    pub fn next_job(&mut self) -> Option<(Vec<ReadTask>, usize)> {
        let mut tasks = Vec::new();
        let (mut file_count, mut byte_count) = (0, 0);
        while byte_count == 0 && file_count < MAX_FILES_PER_JOB {
            let Some(task) = self.next_task() else { break };
            byte_count = match &task {
                ReadTask::Rows(_, batch) => batch.get_byte_count() + 1,
                ReadTask::Songs(songs) => songs.iter().map(|(song, _)| song.lyrics.len() + 1).sum(),
                ReadTask::Event(InputEvent::Fatal(_)) => 1,
                _ => 0,
            };
            file_count += usize::from(!matches!(task, ReadTask::Event(_)));
            tasks.push(task);
        }
        // Append the `End` event to this job, since a second job would spawn the threads.
        if let Some(PendingWork::ReadTask(ReadTask::Event(InputEvent::End(_)))) = self.pending.front() {
            tasks.extend(self.next_task());
        }
        (!tasks.is_empty()).then_some((tasks, byte_count))
    }

    fn next_task(&mut self) -> Option<ReadTask> {
        loop {
            match self.pending.front_mut() {
                None => match self.input_files.next()? {
                    Ok(file) => self.enqueue_input(file),
                    Err(error) => return Some(ReadTask::Event(InputEvent::Fatal(error))),
                },
                Some(PendingWork::Walk(walk, song_count)) => match walk.next() {
                    Some(Ok(file)) if DirectoryListing::is_unambiguous_song(&file) => {
                        *song_count += 1;
                        return Some(ReadTask::File(file));
                    }
                    next => {
                        let rest = DirectoryListing::from_remaining_walk(walk, *song_count, next, self.inputs);
                        self.pending.pop_front();
                        self.prepend_steps(plan_directory(rest));
                    }
                },
                Some(PendingWork::Files(files)) => match files.next() {
                    Some(Ok(file)) if file.listed_metadata.is_some() || !walk::is_table_or_archive(&file.path) => {
                        return Some(ReadTask::File(file));
                    }
                    Some(Ok(file)) => self.enqueue_directory_table(file),
                    Some(Err((path, error))) => return Some(ReadTask::Failed(path, error)),
                    None => drop(self.pending.pop_front()),
                },
                Some(PendingWork::Table(table, mapping)) => match table.next_batch() {
                    Some(batch) => return Some(ReadTask::Rows(mapping.clone(), batch)),
                    None => drop(self.pending.pop_front()),
                },
                Some(PendingWork::Songs(songs)) => {
                    let task = ReadTask::Songs(songs.take(MAX_FILES_PER_JOB).collect());
                    if songs.as_slice().is_empty() {
                        self.pending.pop_front();
                    }
                    return Some(task);
                }
                Some(PendingWork::ReadTask(_)) => {
                    if let Some(PendingWork::ReadTask(task)) = self.pending.pop_front() {
                        return Some(task);
                    }
                }
            }
        }
    }

    /// An input that cannot be opened is a fatal error if `requires_labels` is set.
    fn enqueue_input(&mut self, file: SongFile) {
        let path = file.path.clone();
        match self.plan_input(file) {
            Ok(steps) => self.pending.extend(steps),
            Err(error) if self.inputs.requires_labels => {
                self.pending.push_back(make_event_step(InputEvent::Fatal(error)))
            }
            Err(error) => self.pending.push_back(PendingWork::ReadTask(ReadTask::Failed(path.clone(), error))),
        }
        self.pending.push_back(make_event_step(InputEvent::End(path)));
    }

    fn plan_input(&self, file: SongFile) -> Result<Vec<PendingWork>> {
        let (path, is_labelled) = (&*file.path, self.inputs.requires_labels);
        if is_standard_input(path) {
            return self.open_and_plan_file(&file);
        }
        let metadata = fs::metadata(path).map_err(|cause| make_not_found_error(path, cause))?;
        if metadata.is_dir() && !is_labelled && !self.inputs.infer_artists {
            return Ok(vec![PendingWork::Walk(Box::new(SongFileWalker::new(path, self.inputs)), 0)]);
        }
        if metadata.is_dir() {
            return Ok(plan_directory(DirectoryListing::from_directory(path, self.inputs)?));
        }
        if playlist::is_playlist(path) {
            return Ok(plan_directory(DirectoryListing::from_playlist(path, self.inputs)?));
        }
        // Of the lyric file extensions, only `.txt` is also used for tables.
        if file.is_audio() || (walk::is_song_file(path) && !has_extension(path, &["txt"]) && !is_labelled) {
            return Ok(vec![PendingWork::ReadTask(ReadTask::File(file))]);
        }
        let is_compressed_or_table = has_extension(path, COMPRESSION_EXTENSIONS) || walk::is_table_or_archive(path);
        if metadata.is_file() && metadata.len() <= MAX_SMALL_FILE_BYTES && !is_labelled && !is_compressed_or_table {
            return Ok(vec![PendingWork::ReadTask(ReadTask::SmallFile(file))]);
        }
        self.open_and_plan_file(&file)
    }

    fn enqueue_directory_table(&mut self, file: SongFile) {
        let steps = if table::has_text_table_extension(&file.path) && file.get_size() <= MAX_SMALL_FILE_BYTES {
            vec![PendingWork::ReadTask(ReadTask::SmallFile(file))]
        } else {
            self.open_and_plan_file(&file)
                .unwrap_or_else(|error| vec![PendingWork::ReadTask(ReadTask::Failed(file.path, error))])
        };
        self.prepend_steps(steps);
    }

    fn prepend_steps(&mut self, steps: Vec<PendingWork>) {
        steps.into_iter().rev().for_each(|step| self.pending.push_front(step));
    }

    fn open_and_plan_file(&self, file: &SongFile) -> Result<Vec<PendingWork>> {
        let mut diagnostics = Vec::new();
        let steps = match open_song_file(file, self.inputs, self.expected_columns, &mut diagnostics)? {
            OpenedInput::Song(song) => vec![PendingWork::ReadTask(ReadTask::Songs(vec![(*song, None)]))],
            OpenedInput::Tables(tables) => {
                let plan_table = |table| match table {
                    OpenedTable::Rows(table, mapping) => PendingWork::Table(table, mapping),
                    OpenedTable::Songs(songs) => PendingWork::Songs(songs.into_iter()),
                };
                tables.into_iter().map(plan_table).collect()
            }
            OpenedInput::Archive(listing) => plan_directory(listing),
        };
        Ok(diagnostics
            .into_iter()
            .map(|diagnostic| make_event_step(InputEvent::Diagnostic(diagnostic)))
            .chain(steps)
            .collect())
    }
}

fn make_event_step(event: InputEvent) -> PendingWork {
    PendingWork::ReadTask(ReadTask::Event(event))
}

fn plan_directory(DirectoryListing { files, skipped, label_tables }: DirectoryListing) -> Vec<PendingWork> {
    let warnings =
        label_tables.iter().map(|path| InputDiagnostic::Warning(format!("reading labels from {}", path.display())));
    let events = warnings.map(InputEvent::Diagnostic).chain([InputEvent::Directory(skipped)]);
    events.map(make_event_step).chain([PendingWork::Files(files.into_iter())]).collect()
}

/// Adds a hint if `path` looks like lyrics passed as an argument.
fn make_not_found_error(path: &Path, cause: io::Error) -> Error {
    let text = format_input_name(path);
    let has_extension = path
        .extension()
        .is_some_and(|extension| (1..=7).contains(&extension.len()) && !extension.as_encoded_bytes().contains(&b' '));
    let has_existing_parent = path.parent().is_some_and(Path::is_dir);
    if !text.contains('\n') && (has_extension || has_existing_parent || text.split_whitespace().count() < 3) {
        return Error::map_io(path)(cause);
    }
    let preview = text.lines().next().unwrap_or_default();
    let preview = &preview[..preview.floor_char_boundary(40)];
    Error::invalid_input(
        format!("`{preview}{}`", if preview.len() < text.len() { "…" } else { "" }),
        "no such file",
        "if these are lyrics, save them in a file or pipe them to standard input, as in `echo \"…\" | lyricknn classify`",
    )
}
