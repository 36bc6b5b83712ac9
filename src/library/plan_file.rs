//! The plan file: a CSV table with one row per album, which the user edits and then applies.
//!
//! Only `genre` and `files` are read back. The other columns are informational, and may be edited, reordered or
//! deleted. Format 2 adds the keys `genres`, `spelling`, `base` and `checksum` to the `files` cell.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::album_summary::{AlbumOutcome, AlbumSummary};
use super::decisions::{Decision, DecisionKind, DecisionScope};
use super::file_checksum::{self, FileChecksum};
use super::file_operation::{FileAction, FileOperation, WritePrecondition};
use super::file_search::{self, MovedFileIndex};
use super::journal::StoredPath;
use super::planning::TagPlan;
use crate::base::decode::{self, Encoding};
use crate::base::output_file::OutputFile;
use crate::error::Setting;
use crate::input::audio::clean_genres;
use crate::input::table::{TableReader, TableRow};
use crate::metadata::taxonomy::GenreTree;
use crate::report::records::{OutputFormat, RecordEncoder, RecordValue};
use crate::{Error, Result};

const PLAN_COLUMNS: [&str; 11] =
    ["artist", "album", "genre", "guess", "confidence", "basis", "tracks", "old", "conflict", "folder", "files"];
const PLAN_VERSION: u32 = 2;
/// Spreadsheets truncate a cell at 32,767 characters, so a large album may need several rows.
const MAX_CELL_BYTES: usize = 30_000;
const MAX_GENRE_BYTES: usize = 1000;
/// Without a byte order mark, Excel decodes UTF-8 with a legacy code page.
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// The bytes that precede the hexadecimal digits of `FilesCell::plan_checksum` in a saved plan.
const CHECKSUM_PREFIX: &[u8] = br#"""checksum"":"""#;
const CHECKSUM_PLACEHOLDER: &str = "00000000";

/// The JSON content of the `files` column.
#[derive(Serialize, Deserialize)]
struct FilesCell {
    #[serde(rename = "plan")]
    version: u32,
    /// The checksum of the original `genre` cell. Search-and-replace in a spreadsheet can alter `genres`, but not this.
    #[serde(rename = "proposed")]
    proposal_checksum: u32,
    #[serde(default)]
    genres: Vec<String>,
    /// Whether the proposal is a list of genres, as opposed to one name that contains a semicolon.
    #[serde(rename = "several")]
    has_multiple_genres: bool,
    #[serde(default, rename = "spelling")]
    is_normalisation: bool,
    /// The CRC-32 of the entire plan as it was saved, computed with `CHECKSUM_PLACEHOLDER` in this field.
    #[serde(default, rename = "checksum")]
    plan_checksum: String,
    /// The directory in which the plan was saved.
    #[serde(rename = "base")]
    plan_directory: Option<StoredPath>,
    #[serde(rename = "folder")]
    directory: StoredPath,
    tracks: Vec<PlannedFile>,
}

/// The path relative to `directory`, the file checksum, whether the file's genre already matches the proposal, and
/// whether the proposal is the user's own tag.
#[derive(Serialize, Deserialize)]
struct PlannedFile(StoredPath, FileChecksum, bool, #[serde(default)] bool);

impl FilesCell {
    fn is_proposal(&self, genre: &str) -> bool {
        compute_genre_checksum(genre) == self.proposal_checksum
    }
}

/// Fails if saving a plan at `path` would overwrite an edited plan or a file of another type.
pub fn check_output_path(path: &Path) -> Result<OutputFile> {
    let is_plan = |prefix: &[u8]| {
        let header = prefix.split(|&byte| byte == b'\n').next().unwrap_or_default();
        ["genre", "guess", "files"].iter().all(|name| memmem::find(header, name.as_bytes()).is_some())
    };
    let output_file = OutputFile::new(path, "a plan", &is_plan)?;
    if path.is_file() && is_plan_edited(path)? {
        return Err(Error::invalid_input(
            path.display(),
            "this plan has been edited",
            "choose another path, or delete it first",
        ));
    }
    Ok(output_file)
}

fn is_plan_edited(path: &Path) -> Result<bool> {
    let bytes = fs::read(path).map_err(Error::map_io(path))?;
    if bytes.is_empty() || memmem::find(&bytes, CHECKSUM_PREFIX).is_some() {
        return Ok(bytes != add_plan_checksum(bytes.clone()));
    }
    // The plan has format 1 or no rows, or a spreadsheet has changed its quoting.
    let (mut is_edited, mut row_count) = (false, 0);
    for_each_row(path, None, |_, genre, files_cell| {
        is_edited |= files_cell.version > 1 || !files_cell.is_proposal(genre);
        row_count += 1;
        Ok(())
    })?;
    Ok(is_edited || row_count == 0 && bytes != encode_plan(&[]))
}

/// Sets `FilesCell::plan_checksum` in every row of the encoded plan.
fn add_plan_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let offsets: Vec<usize> =
        memmem::find_iter(&bytes, CHECKSUM_PREFIX).map(|offset| offset + CHECKSUM_PREFIX.len()).collect();
    let write_digits = |bytes: &mut [u8], digits: &str| {
        for &offset in &offsets {
            bytes[offset..].iter_mut().zip(digits.bytes()).for_each(|(byte, digit)| *byte = digit);
        }
    };
    write_digits(&mut bytes, CHECKSUM_PLACEHOLDER);
    let checksum = crc32fast::hash(&bytes);
    write_digits(&mut bytes, &format!("{checksum:08x}"));
    bytes
}

/// A plan without rows gets no byte order mark, which distinguishes it from one whose rows were all deleted.
fn encode_plan(rows: &[u8]) -> Vec<u8> {
    let mut bytes = if rows.is_empty() { Vec::new() } else { BYTE_ORDER_MARK.to_vec() };
    RecordEncoder::new(OutputFormat::Csv, &PLAN_COLUMNS).write_header(&[], &mut bytes);
    bytes.extend(rows);
    add_plan_checksum(bytes)
}

/// Saves a row for each album with replaceable genres, in the order of `summaries`. Returns the number of albums saved.
pub fn save_plan(path: &Path, tag_plan: &TagPlan, summaries: &[AlbumSummary]) -> Result<usize> {
    let (encoder, plan_directory) = (RecordEncoder::new(OutputFormat::Csv, &PLAN_COLUMNS), get_plan_directory(path)?);
    let rows: Vec<Vec<u8>> = summaries
        .par_iter()
        .map(|album| encode_album_rows(album, tag_plan, &plan_directory, &encoder))
        .collect::<Result<_>>()?;
    check_output_path(path)?.write(&encode_plan(&rows.concat()))?;
    Ok(rows.iter().filter(|row| !row.is_empty()).count())
}

fn get_plan_directory(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path).map_err(Error::map_io(path))?.parent().map_or_default(Path::to_owned))
}

fn encode_album_rows(
    album: &AlbumSummary,
    tag_plan: &TagPlan,
    plan_directory: &Path,
    encoder: &RecordEncoder,
) -> Result<Vec<u8>> {
    let operations = album.operation_indices.iter().map(|&index| &tag_plan.operations[index]);
    let replaceable: Vec<&FileOperation> =
        operations.filter(|operation| operation.is_replaceable && operation.action.get_error().is_none()).collect();
    let to_absolute =
        |operation: &&FileOperation| std::path::absolute(&operation.path).map_err(Error::map_io(&operation.path));
    let paths: Vec<PathBuf> = replaceable.iter().map(to_absolute).collect::<Result<_>>()?;
    let contains_all = |directory: &&Path| paths.iter().all(|path| path.starts_with(directory));
    let Some(first_path) = paths.first() else { return Ok(Vec::new()) };
    let directory = first_path.ancestors().skip(1).find(contains_all).unwrap_or(Path::new(""));

    let FileOperation { genres, is_normalisation, .. } = replaceable[0];
    let genre = genres.join("; ");
    let proposed_genre = album.proposal.map(|proposal| proposal.genres.join("; "));
    let basis = match album.proposal {
        _ if album.other_basis.is_some() => album.other_basis,
        Some(proposal) if album.outcome != AlbumOutcome::Rejected => Some(proposal.basis.as_str()),
        _ => album.action.get_name_and_reason().1,
    };
    let conflict = album.format_conflict();
    let mut tracks = Vec::new();
    for (operation, path) in replaceable.iter().zip(&paths) {
        let relative_path = StoredPath::new(path.strip_prefix(directory).unwrap_or(path));
        let checksum = file_checksum::compute_file_checksum(path)?;
        tracks.push(PlannedFile(relative_path, checksum, !operation.action.is_change(), operation.is_user_edited));
    }
    let build_cell = |tracks| FilesCell {
        version: PLAN_VERSION,
        proposal_checksum: compute_genre_checksum(&genre),
        genres: genres.clone(),
        has_multiple_genres: genres.len() > 1,
        is_normalisation: *is_normalisation,
        plan_checksum: CHECKSUM_PLACEHOLDER.into(),
        plan_directory: Some(StoredPath::new(plan_directory)),
        directory: StoredPath::new(directory),
        tracks,
    };
    let max_track_bytes = tracks.iter().map(|track| to_ascii_json(track).len() + 1).max().unwrap_or(1);
    let tracks_per_row =
        (MAX_CELL_BYTES.saturating_sub(to_ascii_json(&build_cell(Vec::new())).len()) / max_track_bytes).max(1);
    let mut bytes = Vec::new();
    while !tracks.is_empty() {
        let files_cell = build_cell(tracks.drain(..tracks_per_row.min(tracks.len())).collect());
        let cell = to_ascii_json(&files_cell);
        let cells = [
            album.artist.into(),
            album.title.as_str().into(),
            genre.as_str().into(),
            proposed_genre.as_deref().into(),
            album.proposal.map_or(RecordValue::Null, |proposal| RecordValue::Fixed(proposal.confidence.into(), 2)),
            basis.into(),
            files_cell.tracks.len().into(),
            album.old_genres.as_str().into(),
            conflict.as_deref().into(),
            RecordValue::OsText(directory.as_os_str()),
            cell.as_str().into(),
        ];
        encoder.write_record(&cells, &mut bytes);
    }
    Ok(bytes)
}

/// Escapes non-ASCII characters, so that paths survive a spreadsheet that saves the plan in a legacy code page.
fn to_ascii_json(value: &impl Serialize) -> String {
    let mut ascii = String::new();
    for code_unit in serde_json::to_string(value).unwrap_or_default().encode_utf16() {
        match u8::try_from(code_unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => drop(write!(ascii, "\\u{code_unit:04x}")),
        }
    }
    ascii
}

/// Hashes `genre` without the leading apostrophe that stops a spreadsheet from evaluating it as a formula.
fn compute_genre_checksum(genre: &str) -> u32 {
    crc32fast::hash(strip_formula_escape(genre).as_bytes())
}

fn strip_formula_escape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(cell).trim()
}

/// The content of an edited plan.
#[derive(Default)]
pub struct LoadedPlan {
    pub operations: Vec<FileOperation>,
    /// The decision for each file in a row whose `genre` cell was changed.
    pub decisions: Vec<(PathBuf, Decision)>,
}

/// Returns an operation for each file in the plan. One malformed row rejects the entire plan.
///
/// If `search_paths` is not empty, only files under those paths are used, and moved files are searched for there.
pub fn load_plan(path: &Path, search_paths: &[PathBuf], encoding: Option<&'static Encoding>) -> Result<LoadedPlan> {
    let candidates = file_search::list_audio_files(&file_search::canonicalise_paths(search_paths)?)?;
    let mut locator = FileLocator {
        plan_directory: get_plan_directory(path)?,
        search_index: (!search_paths.is_empty()).then(|| MovedFileIndex::new(&candidates)),
    };
    let is_encoding_guessed = encoding.is_none() && is_code_page_text(path);
    let mut plan = LoadedPlan::default();
    for_each_row(path, encoding, |row, genre, files_cell| {
        let is_edited = !files_cell.is_proposal(genre);
        let genres =
            if is_edited || files_cell.has_multiple_genres { parse_genre_list(genre) } else { clean_genres([genre]) };
        if is_edited {
            check_typed_genres(row, &genres, is_encoding_guessed)?;
        }
        let scope = if files_cell.is_normalisation { DecisionScope::Spelling } else { DecisionScope::Genre };
        let decision = match &genres[..] {
            [] => Decision { kind: DecisionKind::Rejected, scope, genres: files_cell.genres.clone() },
            _ => Decision { kind: DecisionKind::Corrected, scope, genres: genres.clone() },
        };
        for planned_file in &files_cell.tracks {
            let &PlannedFile(_, checksum, matches_proposal, is_user_tag) = planned_file;
            let (path, location_error) = locator.locate_file(&files_cell, planned_file);
            plan.decisions.extend((is_edited && location_error.is_none()).then(|| (path.clone(), decision.clone())));
            let action = match location_error {
                _ if genres.is_empty() && !is_edited => FileAction::Skipped("no genre in the plan"),
                Some(action) => action,
                None if genres.is_empty() => FileAction::Skipped("no genre in the plan"),
                None if matches_proposal && !is_edited => FileAction::Kept("same genre"),
                None => FileAction::Write(WritePrecondition::UnchangedChecksum(checksum)),
            };
            plan.operations.push(FileOperation {
                genres: genres.clone(),
                is_user_edited: is_edited || is_user_tag,
                is_normalisation: files_cell.is_normalisation && !is_edited,
                ..FileOperation::new(path, action)
            });
        }
        Ok(())
    })?;
    Ok(plan)
}

/// Parses genres that are separated by semicolons.
pub fn parse_genre_list(text: &str) -> Vec<String> {
    clean_genres(text.split([';', '；']))
}

fn is_code_page_text(path: &Path) -> bool {
    let bytes = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
    str::from_utf8(&bytes).is_err() && Encoding::for_bom(&bytes).is_none() && !decode::is_binary(&bytes)
}

/// A plan has too little non-ASCII text for reliable detection, so a guessed encoding must yield a known genre.
fn check_typed_genres(row: &TableRow<'_>, genres: &[String], is_encoding_guessed: bool) -> Result<()> {
    let is_known = |genre: &str| {
        let is_latin = genre.contains(|character: char| character.is_ascii_alphabetic());
        GenreTree::default()
            .find_canonical_name(genre)
            .is_some_and(|name| !is_latin || name.to_lowercase() == genre.to_lowercase())
    };
    for genre in genres {
        if genre.len() > MAX_GENRE_BYTES {
            let problem = format!("`genre` has {} bytes, which exceeds the limit of {MAX_GENRE_BYTES}", genre.len());
            return Err(row.make_error(&problem, "correct it, or leave the cell empty"));
        }
        if genre.contains(char::REPLACEMENT_CHARACTER) || is_encoding_guessed && !genre.is_ascii() && !is_known(genre) {
            let hint = format!("save the plan as UTF-8, or pass its encoding with {}", Setting("encoding"));
            return Err(row.make_error(format!("the encoding of the genre `{genre}` is ambiguous"), &hint));
        }
    }
    Ok(())
}

/// Finds the current path of a planned file.
struct FileLocator<'a> {
    plan_directory: PathBuf,
    /// The files under the search paths, if there are any search paths.
    search_index: Option<MovedFileIndex<'a>>,
}

impl FileLocator<'_> {
    /// Returns the path, and the file's action if it was not found.
    fn locate_file(
        &mut self,
        files_cell: &FilesCell,
        PlannedFile(relative_path, checksum, ..): &PlannedFile,
    ) -> (PathBuf, Option<FileAction>) {
        let old_path = files_cell.directory.as_path().join(relative_path.as_path());
        let new_path = match &mut self.search_index {
            Some(index) => index.find_file(&old_path, *checksum).map(Path::to_owned),
            None if old_path.exists() => Some(old_path.clone()),
            None => (files_cell.plan_directory.as_ref())
                .and_then(|old_base| file_search::rebase_path(&old_path, old_base.as_path(), &self.plan_directory))
                .filter(|path| path.exists()),
        };
        match new_path {
            Some(new_path) => (new_path, None),
            None if old_path.exists() => (old_path, Some(FileAction::Skipped("outside the input"))),
            None => {
                let hint = "if it was moved, pass its new directory after the plan argument";
                let error = Error::invalid_input(old_path.display(), "the file is missing", hint);
                (old_path, Some(FileAction::Failed(error)))
            }
        }
    }
}

fn for_each_row(
    path: &Path,
    encoding: Option<&'static Encoding>,
    mut visit: impl FnMut(&TableRow<'_>, &str, FilesCell) -> Result<()>,
) -> Result<()> {
    let mut table = TableReader::open(path, &PLAN_COLUMNS, encoding)?;
    let (Some(genre_column), Some(files_column)) = (table.find_column(&["genre"]), table.find_column(&["files"]))
    else {
        let hint = "pass a plan saved by `lyricknn tag`, and keep both columns";
        return Err(Error::invalid_input(path.display(), "the table lacks the column `genre` or `files`", hint));
    };
    let mut result = Ok(());
    while let Some(batch) = table.next_batch().filter(|_| result.is_ok()) {
        batch.for_each_row(|row| {
            if result.is_ok() {
                result = row.map_err(Error::from).and_then(|row| match parse_files_cell(&row, files_column)? {
                    Some(files_cell) => visit(&row, strip_formula_escape(row.get_text(genre_column)), files_cell),
                    None => Ok(()),
                });
            }
        });
    }
    result
}

/// Returns `None` for a row whose cells are all blank.
fn parse_files_cell(row: &TableRow<'_>, column_index: usize) -> Result<Option<FilesCell>> {
    if row.iter_fields().all(|(.., text)| text.trim().is_empty()) {
        return Ok(None);
    }
    let make_error =
        |_| row.make_error("the `files` cell is malformed", "restore its original value, or delete the row");
    let files_cell: FilesCell = serde_json::from_str(row.get_text(column_index)).map_err(make_error)?;
    if files_cell.version > PLAN_VERSION {
        return Err(row.make_error(
            format!("plan format {} exceeds the supported format {PLAN_VERSION}", files_cell.version),
            "apply it with the release that saved it",
        ));
    }
    Ok(Some(files_cell))
}
