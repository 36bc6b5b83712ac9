//! Reads tunes from files and directories.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::midi::MidiPartFilter;
use super::note_lists::NoteNaming;
use super::tune::{NoteSequence, Tune, TuneError};
use super::{abc, midi, note_lists};
use crate::base::decode;
use crate::base::decode::Encoding;
use crate::input::DirectoryEntries;
use crate::input::bytes::format_input_name;
use crate::input::table::{TableReader, TableRow, has_table_extension};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MELODY_COLUMNS: [&str; 4] = ["pitches", "melody", "notes", "pitch"];
const DURATION_COLUMNS: [&str; 2] = ["durations", "duration"];
const NAME_COLUMNS: [&str; 5] = ["name", "melody-name", "title", "tune", "id"];

#[derive(Default)]
pub struct TuneReader {
    /// The label source: a column name, an ABC field, `file` or `folder`.
    pub label: Option<String>,
    pub part_filter: MidiPartFilter,
    pub encoding: Option<&'static Encoding>,
}

#[derive(Default)]
pub struct TuneCollection {
    pub tunes: Vec<Tune>,
    /// One error per tune or file that could not be read.
    pub errors: Vec<Error>,
    /// Number of files in the directories that have an unsupported extension.
    pub skipped_count: usize,
}

#[derive(PartialEq)]
enum TuneFormat {
    Abc,
    Midi,
    Table,
}

fn detect_format(path: &Path) -> Option<TuneFormat> {
    match &*path.extension()?.to_string_lossy().to_lowercase() {
        "abc" => Some(TuneFormat::Abc),
        "mid" | "midi" | "kar" | "smf" | "rmi" => Some(TuneFormat::Midi),
        _ => has_table_extension(path).then_some(TuneFormat::Table),
    }
}

/// Whether `path` has an ABC, MIDI or table extension.
pub fn has_tune_extension(path: &Path) -> bool {
    detect_format(path).is_some()
}

/// Parses a command-line melody: note names such as `e-d-c`, or ABC such as `K:G GAB c2d`.
pub fn parse_inline_melody(text: &str) -> Result<NoteSequence, TuneError> {
    // Digits are ABC note lengths in `G2 A2 B4`, but octaves if the text contains dashes or sharps.
    let is_abc = text.contains(|c: char| c.is_ascii_digit() || "|,'".contains(c))
        && text.contains(|c: char| c.is_ascii_alphabetic())
        && !text.contains(['-', '#', 'h', 'H'])
        && !text.contains(", ");
    let abc_result = abc::parse_fragment(text);
    match note_lists::parse_single_melody(text) {
        Ok(notes) if !is_abc || abc_result.is_err() => Ok(notes),
        Err(error) if text.matches('-').count() > 1 && !text.contains(['|', ':']) => Err(error),
        _ => abc_result,
    }
}

impl TuneReader {
    pub fn read_paths(&self, paths: &[PathBuf]) -> TuneCollection {
        let mut collection = TuneCollection::default();
        let mut files = Vec::new();
        for path in paths {
            if path.is_dir() { scan_directory(path, &mut files, &mut collection) } else { files.push(path.clone()) }
        }
        let read_tunes = |path: &PathBuf| self.read_file(path).unwrap_or_else(|error| vec![Err(error)]);
        // Reading a table uses the whole thread pool, so it must not block inside a pool thread.
        let is_single_threaded_format =
            |path: &PathBuf| detect_format(path).is_some_and(|format| format != TuneFormat::Table);
        let parallel_results: Vec<_> =
            files.par_iter().map(|path| is_single_threaded_format(path).then(|| read_tunes(path))).collect();
        for tune in
            parallel_results.into_iter().zip(&files).flat_map(|(tunes, path)| tunes.unwrap_or_else(|| read_tunes(path)))
        {
            match tune {
                Ok(tune) => collection.tunes.push(tune),
                Err(error) => collection.errors.push(error),
            }
        }
        collection
    }

    fn read_file(&self, path: &Path) -> Result<Vec<Result<Tune>>> {
        let format = detect_format(path);
        // A pipe can be read only once, so skip content detection and read it as a table.
        if format == Some(TuneFormat::Table) || (format.is_none() && !path.is_file()) {
            return self.read_table(path);
        }
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(Error::map_io(path))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            let problem = format!("file size exceeds the limit of {} MB for ABC and MIDI", MAX_FILE_BYTES >> 20);
            return Err(Error::invalid_input(
                path.display(),
                problem,
                "split the file, or use the extension .csv or .jsonl if it is a table",
            ));
        }
        let file: Arc<str> = path.to_string_lossy().into();
        if format == Some(TuneFormat::Midi) || bytes.starts_with(b"MThd") {
            let notes = midi::parse_midi(&bytes, &self.part_filter).map_err(|error| error.into_error(&file))?;
            return Ok(vec![Ok(Tune { name: get_file_stem(path), file, label: self.get_path_label(path), notes })]);
        }
        let text = decode::decode_text(&bytes, self.encoding);
        let book = abc::parse_book(&text);
        match (book.is_empty(), format) {
            (true, None) => self.read_table(path),
            (true, _) => Err(Error::invalid_input(
                file,
                "the file contains no ABC tune",
                "start each tune with an X: line and give it a K: line",
            )),
            _ => self.convert_abc_tunes(book, path),
        }
    }

    fn convert_abc_tunes(&self, book: Vec<abc::AbcTune>, path: &Path) -> Result<Vec<Result<Tune>>> {
        let (file, path_label): (Arc<str>, _) = (path.to_string_lossy().into(), self.get_path_label(path));
        let field = self.label.as_deref().filter(|_| path_label.is_none());
        let letter =
            field.map(|name| abc::parse_field_letter(name).map_err(|error| error.into_error(&file))).transpose()?;
        let convert_tune = |tune: abc::AbcTune| {
            let make_default_name =
                || format!("{} {}", get_file_stem(path), tune.get_field('X').unwrap_or("")).trim_end().to_owned();
            let name = tune.get_field('T').map_or_else(make_default_name, |title| title.replace("\\%", "%"));
            let label =
                letter.and_then(|letter| tune.get_field(letter)).map(str::to_owned).or_else(|| path_label.clone());
            let notes = tune
                .notes
                .map_err(|error| error.into_error(format_args!("{file}, line {} (`{name}`)", tune.line_number)))?;
            Ok(Tune { name, file: file.clone(), label, notes })
        };
        Ok(book.into_iter().map(convert_tune).collect())
    }

    fn read_table(&self, path: &Path) -> Result<Vec<Result<Tune>>> {
        let label = self.label.as_deref();
        let expected_columns = [&MELODY_COLUMNS[..], &DURATION_COLUMNS, &NAME_COLUMNS, label.as_slice()].concat();
        let table = TableReader::open(path, &expected_columns, self.encoding)?;
        if table.find_column(&MELODY_COLUMNS).is_none() {
            return Err(table.make_missing_column_error(
                "column of notes",
                &MELODY_COLUMNS,
                "name the column `melody` or `pitches`",
            ));
        }
        let path_label = self.get_path_label(path);
        let label_column = match label {
            Some(name) if path_label.is_none() => Some(table.require_column(name)?),
            name => table.find_column(name.as_slice()),
        };
        let [melody_columns, duration_columns, name_columns] =
            [&MELODY_COLUMNS[..], &DURATION_COLUMNS, &NAME_COLUMNS].map(|names| table.find_columns(names));
        let file: Arc<str> = format_input_name(path).into();
        let parse_row = |row: TableRow| {
            let get_first_non_empty =
                |columns: &[usize]| columns.iter().map(|&index| row.get_text(index)).find(|text| !text.is_empty());
            let name = get_first_non_empty(&name_columns).unwrap_or("").to_owned();
            let (notes, naming) = note_lists::parse_note_lists(
                get_first_non_empty(&melody_columns).unwrap_or(""),
                get_first_non_empty(&duration_columns).unwrap_or(""),
            )
            .map_err(|error| {
                let name_prefix = if name.is_empty() { String::new() } else { format!("in `{name}`, ") };
                row.make_error(name_prefix + &error.problem, error.hint)
            })?;
            let label = label_column
                .map_or_else(|| path_label.clone(), |column| get_first_non_empty(&[column]).map(str::to_owned));
            Ok((Tune { name, file: file.clone(), label, notes }, naming))
        };
        let mut tunes: Vec<Result<(Tune, NoteNaming)>> = Vec::new();
        table.map_batches(
            |batch| {
                let mut tunes = Vec::new();
                batch.for_each_row(|row| tunes.push(row.map_err(Error::from).and_then(parse_row)));
                tunes
            },
            |batch| {
                tunes.extend(batch);
                Ok(())
            },
        )?;
        let is_german = tunes.iter().flatten().any(|(_, naming)| naming.has_h);
        let finalise_tune = |index: usize, (mut tune, naming): (Tune, NoteNaming)| {
            if is_german {
                naming.apply_german_naming(&mut tune.notes);
            }
            if tune.name.is_empty() {
                tune.name = format!("{} {}", get_file_stem(path), index + 1);
            }
            tune
        };
        Ok(tunes.into_iter().enumerate().map(|(index, tune)| tune.map(|tune| finalise_tune(index, tune))).collect())
    }

    fn get_path_label(&self, path: &Path) -> Option<String> {
        match &*self.label.as_ref()?.to_lowercase() {
            "file" => Some(get_file_stem(path)),
            "folder" => Some(std::path::absolute(path).ok()?.parent()?.file_name()?.to_string_lossy().into_owned()),
            _ => None,
        }
    }
}

fn get_file_stem(path: &Path) -> String {
    path.file_stem().filter(|stem| *stem != "-").map_or("tune".into(), |stem| stem.to_string_lossy().into_owned())
}

fn scan_directory(directory: &Path, files: &mut Vec<PathBuf>, collection: &mut TuneCollection) {
    for entry in DirectoryEntries::new(directory, has_tune_extension) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.file_type().is_file() && has_tune_extension(entry.path()) => {
                files.push(entry.into_path())
            }
            Ok(_) => collection.skipped_count += 1,
            Err((_, error)) => collection.errors.push(error),
        }
    }
}
