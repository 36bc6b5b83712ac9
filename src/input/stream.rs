//! The parallel song stream that every command reads.

use std::path::PathBuf;

use super::audio::AUDIO_EXTENSIONS;
use super::bytes::has_extension;
use super::config::InputConfig;
use super::jobs::{JobProducer, ReadTask};
use super::label_table::{LabelTable, merge_listed_metadata};
use super::open::{OpenedInput, OpenedTable, open_song_file};
use super::song_file::SongFile;
use super::table::ExpectedColumns;
use super::validation::{InputEvent, InputSummary, InputValidator};
use super::{columns, table};
use crate::Error;
use crate::base::ordered_parallel_map;
use crate::metadata::taxonomy::LabelReader;
use crate::song::{Reason, Song};

/// The results for a run of consecutive songs.
pub struct SongResults<T> {
    /// One for each song, in input order.
    pub items: Vec<T>,
    /// The errors of the `Unreadable` songs, and of directories that yielded no songs.
    pub errors: Vec<Error>,
}

/// Reads every song of `inputs`, runs `process_song` on worker threads, and passes the results to `sink` in input
/// order.
///
/// `init` is called once per thread that receives work. An unreadable input still yields one song, with `missing_reason` set
/// to `Unreadable`. Aliases are applied to labels, and placeholders such as "Not Available" become `None`. `sink` is
/// called as soon as results are available, so it should flush its output.
///
/// Stops early if `sink` fails or, when `requires_labels` is set, at an input that cannot be opened or has no labels.
pub fn stream_songs<State, T: Send, E: From<Error> + Send>(
    inputs: &InputConfig,
    init: impl Fn() -> State + Sync,
    process_song: impl Fn(&mut State, Song) -> T + Sync,
    mut sink: impl FnMut(SongResults<T>) -> Result<(), E> + Send,
) -> Result<InputSummary, E> {
    let expected_columns = columns::build_expected_columns(inputs);
    let mut jobs = JobProducer::new(inputs, &expected_columns)?;
    let label_table = inputs.label_table.as_deref().map(|path| LabelTable::open(path, inputs)).transpose()?;
    let mut validator = InputValidator::new(inputs);
    ordered_parallel_map::map_ordered(
        &mut || jobs.next_job(),
        &|| (init(), TaskReader::new(inputs, &expected_columns, label_table.as_ref())),
        &|(state, reader), tasks| {
            let mut items = Vec::new();
            tasks.into_iter().for_each(|task| reader.run_task(task, &mut |song| items.push(process_song(state, song))));
            (SongResults { items, errors: std::mem::take(&mut reader.errors) }, std::mem::take(&mut reader.events))
        },
        &mut |(mut results, events): (SongResults<T>, Vec<InputEvent>)| {
            validator.summary.song_count += results.items.len();
            let validation_result = events
                .into_iter()
                .try_for_each(|event| validator.handle_event(event).map(|error| results.errors.extend(error)));
            sink(results)?;
            validation_result.map_err(E::from)
        },
    )?;
    Ok(validator.summary)
}

/// The per-thread state that executes read tasks.
struct TaskReader<'a> {
    inputs: &'a InputConfig,
    expected_columns: &'a ExpectedColumns<'a>,
    label_table: Option<&'a LabelTable>,
    buffer: Vec<u8>,
    label_reader: LabelReader<'a>,
    /// The errors of the current job.
    errors: Vec<Error>,
    events: Vec<InputEvent>,
}

type SongCallback<'a> = &'a mut dyn FnMut(Song);

impl<'a> TaskReader<'a> {
    fn new(
        inputs: &'a InputConfig,
        expected_columns: &'a ExpectedColumns<'a>,
        label_table: Option<&'a LabelTable>,
    ) -> Self {
        let label_reader = LabelReader::new(&inputs.label_rules, inputs.requires_labels);
        Self {
            inputs,
            expected_columns,
            label_table,
            buffer: Vec::new(),
            label_reader,
            errors: Vec::new(),
            events: Vec::new(),
        }
    }

    fn run_task(&mut self, task: ReadTask, callback: SongCallback<'_>) {
        match task {
            ReadTask::File(SongFile { listed_metadata: Some(track), .. }) if track.missing_reason.is_some() => {
                self.emit_song(Song::clone(&track), None, callback)
            }
            ReadTask::File(file) => match file.read_song(self.inputs.encoding, &mut self.buffer) {
                // A table with a lyric file extension must not be read as one song, whatever its size.
                _ if !file.is_audio() && table::may_be_table(&self.buffer, self.expected_columns) => {
                    self.read_entire_file(file, callback)
                }
                Ok(song) if !file.is_audio() && self.is_transcoded_table(&song) => {
                    self.read_entire_file(file, callback)
                }
                Ok(song) => self.emit_file_song(&file, song, None, callback),
                Err(error) => self.emit_failure(file.path, error, callback),
            },
            ReadTask::SmallFile(file) => self.read_entire_file(file, callback),
            ReadTask::Songs(songs) => songs.into_iter().for_each(|(song, error)| self.emit_song(song, error, callback)),
            ReadTask::Rows(mapping, batch) => {
                mapping.for_each_song(&batch, &mut |song, error| self.emit_song(song, error, callback))
            }
            ReadTask::Failed(path, error) => self.emit_failure(path, error, callback),
            ReadTask::Event(event) => self.events.push(event),
        }
    }

    /// Whether transcoded text, such as UTF-16, may be a table.
    fn is_transcoded_table(&self, song: &Song) -> bool {
        song.lyrics.len() != self.buffer.len() && table::may_be_table(song.lyrics.as_bytes(), self.expected_columns)
    }

    /// Reads all of `file` on this thread, whether it is a song, a table or an archive.
    fn read_entire_file(&mut self, file: SongFile, callback: SongCallback<'_>) {
        let mut diagnostics = Vec::new();
        match open_song_file(&file, self.inputs, self.expected_columns, &mut diagnostics) {
            Ok(OpenedInput::Song(song)) => self.emit_file_song(&file, *song, None, callback),
            Ok(OpenedInput::Tables(tables)) => {
                for table in tables {
                    match table {
                        OpenedTable::Rows(mut table, mapping) => {
                            while let Some(batch) = table.next_batch() {
                                self.run_task(ReadTask::Rows(mapping.clone(), batch), callback);
                            }
                        }
                        OpenedTable::Songs(songs) => songs
                            .into_iter()
                            .for_each(|(song, error)| self.emit_file_song(&file, song, error, callback)),
                    }
                }
            }
            Ok(OpenedInput::Archive(listing)) => {
                self.events.push(InputEvent::Directory(listing.skipped));
                listing.files.into_iter().flatten().for_each(|file| self.read_entire_file(file, callback));
            }
            Err(error) => self.emit_failure(file.path, error, callback),
        }
        self.events.extend(diagnostics.into_iter().map(InputEvent::Diagnostic));
    }

    fn emit_file_song(&mut self, file: &SongFile, mut song: Song, error: Option<Error>, callback: SongCallback<'_>) {
        if let Some(metadata) = &file.listed_metadata {
            merge_listed_metadata(&mut song, metadata, !file.is_audio());
        }
        self.emit_song(song, error, callback);
    }

    fn emit_failure(&mut self, path: PathBuf, error: Error, callback: SongCallback<'_>) {
        self.emit_song(Song { path: Some(path.clone()), ..Song::new_unreadable(path.into()) }, Some(error), callback);
    }

    fn emit_song(&mut self, mut song: Song, error: Option<Error>, callback: SongCallback<'_>) {
        if let Some(label_table) = self.label_table {
            song.label = None;
            let is_lyric_file = song.path.as_deref().is_some_and(|path| !has_extension(path, AUDIO_EXTENSIONS));
            if let Some(row) = label_table.find_row(song.id.as_ref()) {
                merge_listed_metadata(&mut song, row, is_lyric_file);
            }
        }
        self.label_reader.read_labels(&mut song);
        match self.events.last_mut() {
            Some(InputEvent::Songs { has_label }) => *has_label |= song.label.is_some(),
            _ => self.events.push(InputEvent::Songs { has_label: song.label.is_some() }),
        }
        song.numeric_features.resize(self.inputs.number_columns.len(), f32::NAN);
        self.errors.extend(error);
        callback(song);
    }
}

impl Song {
    pub(super) fn new_unreadable(id: std::ffi::OsString) -> Self {
        Self { id, missing_reason: Some(Reason::Unreadable), ..Self::default() }
    }
}
