//! Locates the files of a journal by their audio fingerprint, and restores their genres.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::file_checksum;
use super::file_operation::{FileAction, FileOperation};
use super::file_search::{canonicalise_paths, count_common_suffix, list_audio_files};
use super::journal::{FileFingerprint, JournalEntry};
use super::locked_file::ModificationTime;
use super::tag_writer::{read_fingerprint, restore_genres};
use crate::base::progress::Progress;
use crate::input::audio::AudioTags;
use crate::{Error, Result};

/// Undoes `entries` and returns an operation for each, in journal order.
///
/// If `search_paths` is not empty, only files that are or were under those paths are restored, and moved files are
/// searched for there.
pub fn undo_entries(
    entries: &[JournalEntry],
    search_paths: &[PathBuf],
    modification_time: ModificationTime,
    progress: &dyn Progress,
) -> Result<Vec<FileOperation>> {
    let search_paths = canonicalise_paths(search_paths)?;
    let mut candidates = list_audio_files(&search_paths)?;
    let is_in_search_paths =
        |path: &Path| search_paths.is_empty() || search_paths.iter().any(|search_path| path.starts_with(search_path));

    progress.start("restoring", entries.len() as u64);
    let mut operations: Vec<Option<FileOperation>> = Vec::new();
    let (mut unresolved, mut resolved_paths) = (Vec::new(), HashSet::default());
    for (index, entry) in entries.iter().enumerate() {
        let (path, fingerprint) = (entry.path.as_path(), entry.fingerprint.as_ref());
        let is_selected =
            is_in_search_paths(path) || candidates.binary_search_by(|candidate| candidate.as_path().cmp(path)).is_ok();
        let result = if is_selected { restore_genres(path, entry, fingerprint, modification_time) } else { Ok(None) };
        let is_resolved = matches!(result, Ok(Some(_)));
        if is_resolved {
            resolved_paths.insert(path);
        } else if fingerprint.is_some_and(|fingerprint| is_selected || !has_tag_checksum(path, fingerprint)) {
            unresolved.push(index);
        }
        operations.push(is_selected.then(|| build_undo_operation(path, entry, result)));
        progress.advance(1);
    }

    if search_paths.is_empty() {
        // Files may have swapped names.
        candidates = unresolved.iter().map(|&index| entries[index].path.as_path().to_owned()).collect();
    }
    candidates.retain(|path| !unresolved.is_empty() && !resolved_paths.contains(path.as_path()));
    let mut candidate_index =
        CandidateIndex::from_paths(candidates, unresolved.iter().map(|&index| &entries[index]), progress);
    for criterion in [MatchCriterion::AudioAndTags, MatchCriterion::AudioAndPath, MatchCriterion::UniqueAudio] {
        let entry_counts = count_entries_by_audio(unresolved.iter().map(|&index| &entries[index]));
        unresolved.retain(|&index| {
            let entry = &entries[index];
            let Some((path, fingerprint)) = candidate_index.take_match(entry, criterion, &entry_counts) else {
                return true;
            };
            operations[index] = Some(build_undo_operation(
                &path,
                entry,
                restore_genres(&path, entry, Some(&fingerprint), modification_time),
            ));
            false
        });
    }
    Ok(operations.into_iter().flatten().collect())
}

fn has_tag_checksum(path: &Path, fingerprint: &FileFingerprint) -> bool {
    AudioTags::read_file(path, None)
        .is_ok_and(|tags| file_checksum::compute_tag_checksum(&tags) == fingerprint.tag_checksum)
}

fn count_entries_by_audio<'a>(entries: impl Iterator<Item = &'a JournalEntry>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::default();
    entries
        .flat_map(|entry| &entry.fingerprint)
        .for_each(|fingerprint| *counts.entry(&*fingerprint.audio_fingerprint).or_default() += 1);
    counts
}

/// Which properties of a file must match a journal entry.
#[derive(Clone, Copy)]
enum MatchCriterion {
    /// The audio fingerprint and the tag checksum.
    AudioAndTags,
    /// The audio fingerprint and the path.
    AudioAndPath,
    /// The audio fingerprint, if no other file or entry has it.
    UniqueAudio,
}

/// Files not yet matched to a journal entry, keyed by audio fingerprint.
struct CandidateIndex(HashMap<String, Vec<(PathBuf, FileFingerprint)>>);

impl CandidateIndex {
    /// Reads a file completely only if its tag checksum or genre matches an `unresolved` entry.
    fn from_paths<'a>(
        paths: Vec<PathBuf>,
        unresolved: impl Iterator<Item = &'a JournalEntry>,
        progress: &dyn Progress,
    ) -> Self {
        let (tag_checksums, genres): (HashSet<_>, HashSet<_>) =
            unresolved.filter_map(|entry| Some((entry.fingerprint.as_ref()?.tag_checksum, &entry.new_genres))).unzip();
        let is_candidate = |tags: AudioTags| {
            tag_checksums.contains(&file_checksum::compute_tag_checksum(&tags))
                || genres.contains(&AudioTags::format_provenance_tag(&tags.genres))
        };
        progress.start("searching", paths.len() as u64);
        let mut files_by_audio = HashMap::<_, Vec<_>>::default();
        for path in paths {
            if AudioTags::read_file(&path, None).is_ok_and(is_candidate)
                && let Ok(fingerprint) = read_fingerprint(&path)
            {
                files_by_audio.entry(fingerprint.audio_fingerprint.clone()).or_default().push((path, fingerprint));
            }
            progress.advance(1);
        }
        Self(files_by_audio)
    }

    fn take_match(
        &mut self,
        entry: &JournalEntry,
        criterion: MatchCriterion,
        entry_counts: &HashMap<&str, usize>,
    ) -> Option<(PathBuf, FileFingerprint)> {
        let fingerprint = entry.fingerprint.as_ref()?;
        let files = self.0.get_mut(&fingerprint.audio_fingerprint)?;
        let old_path = entry.path.as_path();
        let index = match criterion {
            // Among identical files, choose the one whose path has the longest common suffix with `old_path`.
            MatchCriterion::AudioAndTags => (0..files.len())
                .filter(|&index| files[index].1 == *fingerprint)
                .max_by_key(|&index| count_common_suffix(&files[index].0, old_path)),
            MatchCriterion::AudioAndPath => files.iter().position(|(path, _)| path == old_path),
            MatchCriterion::UniqueAudio => {
                (files.len() == 1 && entry_counts[&*fingerprint.audio_fingerprint] == 1).then_some(0)
            }
        };
        Some(files.remove(index?))
    }
}

fn build_undo_operation(path: &Path, entry: &JournalEntry, result: Result<Option<FileAction>>) -> FileOperation {
    let hint = "if it was moved, pass its new directory after the journal argument";
    let action = match result {
        Ok(Some(action)) => action,
        Ok(None) => FileAction::Failed(Error::invalid_input(
            path.display(),
            "the audio fingerprint differs from the journal entry",
            hint,
        )),
        Err(_) if entry.fingerprint.is_some() && !path.exists() => {
            FileAction::Failed(Error::invalid_input(path.display(), "the file is missing", hint))
        }
        Err(error) => FileAction::Failed(error),
    };
    let mut operation = FileOperation::new(path.into(), action);
    if matches!(operation.action, FileAction::Restored) {
        (operation.genres, operation.old_genres) = (entry.old_genres.clone(), vec![entry.new_genres.clone()]);
    }
    operation
}
