//! Summarises the file operations of a run by album, for the reports, the plan file and the interactive review.

use std::collections::BTreeMap;
use std::path::Path;

use super::file_operation::{FileAction, FileOperation};
use super::planning::TagPlan;
use crate::Reason;
use crate::albums::{Album, Basis, Proposal};
use crate::metadata::format_album_name;
use crate::metadata::taxonomy::is_genre_name;

const NORMALISATION_BASIS: &str = "spelling";

/// The outcome for an album. Variants are in display order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlbumOutcome {
    Changed,
    Failed,
    LowConfidence,
    Skipped,
    Rejected,
    Kept,
}

/// One album; after `--apply` or `--undo`, the files in one directory that received the same genre.
pub struct AlbumSummary<'a> {
    pub artist: Option<&'a str>,
    pub title: String,
    pub operation_indices: Vec<usize>,
    pub proposal: Option<&'a Proposal>,
    pub outcome: AlbumOutcome,
    /// The action of the tracks that have `outcome`; `track_count` is their number.
    pub action: &'a FileAction,
    pub track_count: usize,
    /// The basis of genres that do not come from `proposal`.
    pub other_basis: Option<&'static str>,
    /// The new and the old genres of those tracks.
    pub new_genres: String,
    pub old_genres: String,
}

impl<'a> AlbumSummary<'a> {
    fn new(tag_plan: &'a TagPlan, operation_indices: Vec<usize>, album: Option<&'a Album>) -> Self {
        let proposal = album.and_then(|album| album.proposal.as_ref().ok());
        let get_outcome = |operation: &FileOperation| match operation.action {
            FileAction::Write(_) | FileAction::Written | FileAction::Restored => AlbumOutcome::Changed,
            FileAction::Failed(_) => AlbumOutcome::Failed,
            FileAction::Skipped(reason) if reason == Reason::Rejected.as_str() => AlbumOutcome::Rejected,
            FileAction::Skipped(_) if proposal.is_some_and(|proposal| !proposal.is_sure) => AlbumOutcome::LowConfidence,
            FileAction::Skipped(_) => AlbumOutcome::Skipped,
            FileAction::Kept(_) => AlbumOutcome::Kept,
        };
        let mut affected: Vec<&FileOperation> =
            operation_indices.iter().map(|&index| &tag_plan.operations[index]).collect();
        let outcome = affected.iter().map(|operation| get_outcome(operation)).min().unwrap_or(AlbumOutcome::Kept);
        affected.retain(|operation| get_outcome(operation) == outcome);
        let mut old_genres: Vec<&str> =
            affected.iter().flat_map(|operation| &operation.old_genres).map(String::as_str).collect();
        old_genres.sort_unstable();
        old_genres.dedup();
        old_genres.retain(|genre| is_genre_name(genre));
        let path = &affected[0].path;
        let title = match album {
            Some(Album { title: Some(title), .. }) => title.clone(),
            Some(_) if operation_indices.len() == 1 => path.file_name().unwrap_or_default().display().to_string(),
            _ => format_parent_directories(path),
        };
        Self {
            artist: album.and_then(|album| album.artist.as_deref()),
            title,
            operation_indices,
            proposal,
            outcome,
            action: &affected[0].action,
            track_count: affected.len(),
            other_basis: get_other_basis(affected[0]),
            new_genres: affected[0].genres.join("; "),
            old_genres: old_genres.join("; "),
        }
    }

    pub fn format_name(&self) -> String {
        format_album_name(self.artist, &self.title)
    }

    /// Formats the count as a fraction, such as `3/12`, if the action applies to only some tracks.
    pub fn format_track_count(&self) -> String {
        let total_count = self.operation_indices.len();
        if self.track_count == total_count {
            total_count.to_string()
        } else {
            format!("{}/{total_count}", self.track_count)
        }
    }

    /// Returns the action name, or the reason for a skipped album.
    pub fn get_status(&self) -> &'static str {
        match self.action.get_name_and_reason() {
            (_, Some(reason))
                if self.outcome != AlbumOutcome::Kept || self.proposal.is_none() && self.old_genres.is_empty() =>
            {
                reason
            }
            (action, _) => action,
        }
    }

    pub fn format_genre(&self) -> String {
        match (self.outcome, self.proposal) {
            (AlbumOutcome::Changed, _) if !self.old_genres.is_empty() => {
                format!("{} → {}", self.old_genres, if self.new_genres.is_empty() { "none" } else { &self.new_genres })
            }
            (AlbumOutcome::LowConfidence | AlbumOutcome::Rejected, Some(best_proposal)) => {
                format!("{}?", best_proposal.genres.join("; "))
            }
            (AlbumOutcome::Kept, _) => self.old_genres.clone(),
            _ => self.new_genres.clone(),
        }
    }

    /// Describes the evidence sources that disagree, unless the proposal is unused.
    pub fn format_conflict(&self) -> Option<String> {
        self.proposal.filter(|_| self.outcome != AlbumOutcome::Kept && self.other_basis.is_none())?.format_conflict()
    }

    /// Returns the confidence and basis of the displayed genre.
    pub fn format_evidence(&self) -> (String, &'static str) {
        if let Some(basis) = self.other_basis.filter(|_| self.outcome != AlbumOutcome::Kept) {
            return (String::new(), basis);
        }
        let shown_proposal = self.proposal.filter(|_| self.outcome != AlbumOutcome::Kept);
        shown_proposal
            .map_or_else(Default::default, |proposal| (format!("{:.2}", proposal.confidence), proposal.basis.as_str()))
    }
}

/// Returns the `basis` of genres that the user chose, or that are a normalised spelling.
pub fn get_other_basis(operation: &FileOperation) -> Option<&'static str> {
    let basis = if operation.is_normalisation {
        NORMALISATION_BASIS
    } else {
        operation.is_user_edited.then_some(Basis::Owner)?.as_str()
    };
    (!operation.genres.is_empty()).then_some(basis)
}

fn format_parent_directories(file: &Path) -> String {
    let directory = file.parent().unwrap_or(file);
    let ancestor = directory.ancestors().nth(2).and_then(|ancestor| directory.strip_prefix(ancestor).ok());
    ancestor.unwrap_or(directory).display().to_string()
}

/// Returns the summaries sorted by outcome, changes first, and then in library order.
pub fn build_album_summaries(tag_plan: &TagPlan) -> Vec<AlbumSummary<'_>> {
    let mut by_directory = BTreeMap::<_, Vec<usize>>::new();
    for (index, operation) in
        tag_plan.operations.iter().enumerate().filter(|(_, operation)| operation.album_index.is_none())
    {
        by_directory.entry((operation.path.parent(), &operation.genres)).or_default().push(index);
    }
    let albums = tag_plan.albums.iter().map(|album| AlbumSummary::new(tag_plan, album.tracks.clone(), Some(album)));
    let mut all_summaries: Vec<_> = albums
        .chain(by_directory.into_values().map(|operation_indices| AlbumSummary::new(tag_plan, operation_indices, None)))
        .collect();
    all_summaries.sort_by_key(|summary| (summary.outcome, summary.operation_indices[0]));
    all_summaries
}
