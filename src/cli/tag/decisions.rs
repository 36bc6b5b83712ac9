//! Saves, lists and clears the user's decisions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use super::flags::TagArgs;
use super::journals::get_state_directory;
use crate::cli::{ExitStatus, console, output};
use crate::input::SongFile;
use crate::library::FileOperation;
use crate::library::decisions::{Decision, DecisionRecord, DecisionStore};
use crate::metadata::format_album_name;
use crate::report::records::{OutputFormat, RecordValue};
use crate::report::terminal::format_count;

/// Without a home directory there is no store, and a preview still works.
pub fn open_store() -> Result<DecisionStore> {
    Ok(get_state_directory().ok().map(|directory| DecisionStore::open(&directory)).transpose()?.unwrap_or_default())
}

pub fn save_decisions(decisions: &[(PathBuf, Decision)], args: &TagArgs) -> Result<()> {
    if decisions.is_empty() {
        return Ok(());
    }
    DecisionStore::update(&get_state_directory()?, |store| store.add_decisions(decisions, args.read.encoding))
        .context("your decisions could not be saved")
}

/// Removes the decisions that the completed `operations` have made obsolete.
pub fn forget_for_changed_files(
    operations: &[FileOperation],
    args: &TagArgs,
    is_obsolete: impl Fn(&FileOperation, &Decision) -> bool,
) -> Result<()> {
    let changed: Vec<_> = operations.iter().filter(|operation| operation.action.is_change()).collect();
    if changed.is_empty() || open_store()?.records.is_empty() {
        return Ok(());
    }
    let paths: Vec<&Path> = changed.iter().map(|operation| operation.path.as_path()).collect();
    Ok(DecisionStore::update(&get_state_directory()?, |store| {
        let matches = store.match_files(&paths, args.read.encoding).into_iter();
        let obsolete =
            matches.filter(|&(path_index, index)| is_obsolete(changed[path_index], &store.records[index].decision));
        store.remove_records(&obsolete.map(|(_, record_index)| record_index).collect());
    })?)
}

/// Prints the decisions for `files`, or all decisions, and removes them if `--clear-decisions` is given.
pub fn list_or_clear(files: Option<&[SongFile]>, args: &TagArgs) -> Result<ExitStatus> {
    let select_records = |store: &DecisionStore| -> Vec<(usize, PathBuf)> {
        let Some(files) = files else {
            return store.records.iter().map(|record| record.path.as_path().to_owned()).enumerate().collect();
        };
        let paths: Vec<&Path> = files.iter().map(|file| file.path.as_path()).collect();
        let matches = store.match_files(&paths, args.read.encoding).into_iter();
        matches.map(|(path_index, record_index)| (record_index, paths[path_index].to_owned())).collect()
    };
    let store = open_store()?;
    let selection = select_records(&store);
    if selection.is_empty() {
        console::print_warning("there are no stored decisions for these files");
    } else if args.clear_decisions {
        let cleared_count = DecisionStore::update(&get_state_directory()?, |store| {
            let record_indices: HashSet<usize> = select_records(store).into_iter().map(|(index, _)| index).collect();
            store.remove_records(&record_indices);
            record_indices.len()
        })?;
        console::print_warning(format_args!("cleared {}", format_count(cleared_count, "decision")));
    }
    let rows: Vec<_> = selection.iter().map(|(index, path)| DecisionRow::new(&store.records[*index], path)).collect();
    match args.format.resolve_for_records() {
        OutputFormat::Text if rows.is_empty() => {}
        OutputFormat::Text => print_albums(&rows)?,
        format => {
            let records: Vec<_> =
                rows.iter().map(|row| row.to_cells(RecordValue::OsText(row.path.as_os_str()))).collect();
            output::print_table(format, &["id", "decision", "genre", "album", "scope"], &records)?;
        }
    }
    Ok(ExitStatus::Success)
}

struct DecisionRow<'a> {
    path: &'a Path,
    /// The decision, the genres, the album (or else the directory) and the scope.
    texts: [String; 4],
}

impl<'a> DecisionRow<'a> {
    fn new(record: &DecisionRecord, path: &'a Path) -> Self {
        let Decision { kind, scope, genres } = &record.decision;
        let album = match &record.album {
            Some(album) => format_album_name(record.artist.as_deref(), album),
            None => path.parent().unwrap_or(path).display().to_string(),
        };
        Self { path, texts: [<&str>::from(kind).into(), genres.join("; "), album, <&str>::from(scope).into()] }
    }

    fn to_cells(&'a self, first_cell: RecordValue<'a>) -> Vec<RecordValue<'a>> {
        [first_cell].into_iter().chain(self.texts.iter().map(|text| text.as_str().into())).collect()
    }
}

/// Prints one line for the tracks of an album that have the same decision.
fn print_albums(rows: &[DecisionRow]) -> Result<()> {
    let mut track_counts = HashMap::<_, usize>::default();
    rows.iter().for_each(|row| *track_counts.entry(&row.texts).or_default() += 1);
    let lines: Vec<_> =
        rows.iter().filter_map(|row| Some(row.to_cells(track_counts.remove(&row.texts)?.into()))).collect();
    output::print_table(OutputFormat::Text, &["tracks", "decision", "genre", "album", "scope"], &lines)
}
