//! Creates, closes and finds the journals in the state directory, and prints the commands that undo them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;

use super::flags::TagArgs;
use crate::cli::console;
use crate::library::TagWriter;
use crate::library::journal::{self, Journal};

/// Returns the directory of the journals and the decision store.
pub fn get_state_directory() -> Result<PathBuf> {
    let base_directories = etcetera::choose_base_strategy()
        .context("cannot locate the home directory for journals and decisions; set HOME")?;
    Ok(base_directories.state_dir().unwrap_or_else(|| base_directories.data_dir()).join("lyricknn"))
}

pub fn create_tag_writer(args: &TagArgs) -> Result<TagWriter> {
    let journal = Journal::create(&get_state_directory()?)
        .context("nothing was changed, because the journal could not be created")?;
    // Print the path now, in case the process is killed before it finishes.
    console::print_warning(format_args!("journal: {}", journal.path.display()));
    Ok(TagWriter { journal, modification_time: args.get_modification_time() })
}

pub fn close_journal(journal: Journal) -> Result<()> {
    let (undo_command, has_failed) =
        (format!("lyricknn tag --undo {}", quote_for_shell(&journal.path)), journal.has_failed());
    if journal.close() {
        console::print_warning(format_args!("to undo this run: {undo_command}"));
    }
    if has_failed {
        bail!("the run stopped because its journal could not be written; free some disk space and run it again");
    }
    Ok(())
}

/// Returns `name`, or if it is `last`, the newest journal that is not undone. Returns `None` if all are undone.
pub fn resolve_journal_path(name: &Path) -> Result<Option<PathBuf>> {
    if !name.as_os_str().eq_ignore_ascii_case("last") {
        return Ok(Some(name.into()));
    }
    let journal_directory = get_state_directory()?;
    if journal::list_journals(&journal_directory).is_empty() {
        bail!("there is no run to undo: {} contains no journal", journal_directory.display());
    }
    let latest_path = journal::find_latest_journal(&journal_directory, None);
    latest_path.iter().for_each(|path| console::print_warning(format_args!("journal: {}", path.display())));
    Ok(latest_path)
}

/// Prints the command that undoes the run before `undone_path`, if there is one.
pub fn print_previous_undo_hint(undone_path: &Path) {
    if let Some(previous_path) = get_state_directory()
        .ok()
        .and_then(|journal_directory| journal::find_latest_journal(&journal_directory, Some(undone_path)))
    {
        console::print_warning(format_args!(
            "to undo the previous run: lyricknn tag --undo {}",
            quote_for_shell(&previous_path)
        ));
    }
}

/// Quotes `path` for a POSIX shell, if it contains special characters.
pub fn quote_for_shell(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_shell_safe = text.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character));
    if is_shell_safe { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
