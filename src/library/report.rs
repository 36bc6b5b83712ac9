//! Reports a run of `tag` as one record per file, or as one summary per album in text or HTML.

use std::collections::BTreeMap;
use std::io;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::album_summary::{AlbumOutcome, AlbumSummary, build_album_summaries, get_other_basis};
use super::file_operation::FileOperation;
use super::planning::TagPlan;
use crate::albums::{Album, Proposal};
use crate::metadata::format_album_name;
use crate::report::html::HtmlPage;
use crate::report::records::RecordValue;
use crate::report::terminal::{
    ACCENT_STYLE, BOLD_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, escape_controls, format_count,
};
use crate::report::{CommandReport, RecordSink};

const RECORD_FIELDS: [&str; 10] =
    ["id", "genre", "confidence", "reason", "action", "old", "basis", "guess", "album", "conflict"];

/// Formats the number of files per action: `12 files: would write 9, kept 3 (has a genre)`.
pub fn format_totals(operations: &[FileOperation]) -> String {
    let mut totals = BTreeMap::<_, usize>::new();
    operations.iter().for_each(|operation| *totals.entry(operation.action.get_name_and_reason()).or_default() += 1);
    let totals = totals.iter().rev().map(|((action, reason), file_count)| match reason {
        Some(reason) => format!("{action} {file_count} ({reason})"),
        None => format!("{action} {file_count}"),
    });
    format!("{}: {}", format_count(operations.len(), "file"), totals.collect::<Vec<_>>().join(", "))
}

pub struct TagReport<'a> {
    pub tag_plan: &'a TagPlan,
    pub terminal_width: Option<usize>,
}

impl CommandReport for TagReport<'_> {
    fn render_text(&self) -> String {
        render_album_table(&build_album_summaries(self.tag_plan), self.terminal_width)
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let format_name = |album: &Album| Some(format_album_name(album.artist.as_deref(), album.title.as_deref()?));
        let names: Vec<Option<String>> = self.tag_plan.albums.iter().map(format_name).collect();
        let join_genres = |genres: &[String]| (!genres.is_empty()).then(|| genres.join("; "));
        sink.write_header(&RECORD_FIELDS)?;
        for operation in &self.tag_plan.operations {
            let proposal = operation.album_index.and_then(|album| self.tag_plan.albums[album].proposal.as_ref().ok());
            let (action, reason) = operation.action.get_name_and_reason();
            let basis = get_other_basis(operation).or(proposal.map(|proposal| proposal.basis.as_str()));
            sink.write_row(&[
                RecordValue::OsText(operation.path.as_os_str()),
                join_genres(&operation.genres).as_deref().into(),
                proposal.map_or(RecordValue::Null, |proposal| RecordValue::Fixed(proposal.confidence.into(), 3)),
                reason.or(operation.action.get_error().map(ToString::to_string).as_deref()).into(),
                action.into(),
                join_genres(&operation.old_genres).as_deref().into(),
                basis.into(),
                proposal.and_then(|proposal| join_genres(&proposal.genres)).as_deref().into(),
                operation.album_index.and_then(|album| names[album].as_deref()).into(),
                proposal.and_then(Proposal::format_conflict).as_deref().into(),
            ])?;
        }
        Ok(())
    }
}

const TEXT_COLUMNS: [&str; 6] = ["action", "tracks", "album", "genre", "conf.", "basis"];
const ALBUM_COLUMN: usize = 2;
const GENRE_COLUMN: usize = 3;
const NUMERIC_COLUMNS: [usize; 2] = [1, 4];
const COLUMN_SPACING: usize = 2;
/// The album and genre columns are truncated to these widths before any column is dropped.
const MIN_COLUMN_WIDTHS: [(usize, usize); 2] = [(ALBUM_COLUMN, 20), (GENRE_COLUMN, 14)];
/// The columns dropped in a narrow terminal, in the order they are dropped.
const OPTIONAL_COLUMNS: [usize; 3] = [5, 1, 4];

type AlbumRow = [String; 6];

pub fn render_album_table(albums: &[AlbumSummary], terminal_width: Option<usize>) -> String {
    if albums.is_empty() {
        return String::new();
    }
    let rows: Vec<AlbumRow> = albums.iter().map(build_text_row).collect();
    let widths = compute_column_widths(&rows, terminal_width.unwrap_or(usize::MAX));
    let mut text = apply_style(BOLD_STYLE, format_row(&TEXT_COLUMNS.map(String::from), &widths)) + "\n";
    for (album, row) in albums.iter().zip(&rows) {
        let row = format_row(row, &widths);
        text += &match album.outcome {
            AlbumOutcome::Changed => apply_style(ACCENT_STYLE.effects(anstyle::Effects::new()), row),
            AlbumOutcome::Failed => apply_style(WARNING_STYLE, row),
            AlbumOutcome::LowConfidence | AlbumOutcome::Skipped => row,
            AlbumOutcome::Rejected | AlbumOutcome::Kept => apply_style(DIM_STYLE, row),
        };
        text.push('\n');
        if let Some(conflict) = album.format_conflict() {
            let line = format!("  conflict: {}", escape_controls(&conflict));
            text +=
                &(apply_style(WARNING_STYLE, truncate_to_width(&line, terminal_width.unwrap_or(usize::MAX))) + "\n");
        }
    }
    let statuses = albums.chunk_by(|left, right| left.outcome == right.outcome).map(|group| {
        let status = match group[0].outcome {
            AlbumOutcome::Skipped => "no answer",
            AlbumOutcome::Kept => "kept",
            _ => group[0].get_status(),
        };
        format!("{status} {}", group.len())
    });
    let totals = format!("{}: {}", format_count(albums.len(), "album"), statuses.collect::<Vec<_>>().join(", "));
    text + &apply_style(BOLD_STYLE, truncate_to_width(&totals, terminal_width.unwrap_or(usize::MAX))) + "\n"
}

fn build_text_row(album: &AlbumSummary) -> AlbumRow {
    let (confidence, basis) = album.format_evidence();
    [
        album.get_status().into(),
        album.format_track_count(),
        album.format_name(),
        album.format_genre(),
        confidence,
        basis.into(),
    ]
    .map(|cell: String| escape_controls(&cell).into())
}

/// Returns the width of each column, with 0 for a dropped column.
fn compute_column_widths(rows: &[AlbumRow], max_width: usize) -> [usize; 6] {
    let mut widths: [usize; 6] = std::array::from_fn(|column| {
        let max_cell_width = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        if max_cell_width == 0 { 0 } else { max_cell_width.max(TEXT_COLUMNS[column].len()) }
    });
    let total_width = |widths: &[usize; 6]| {
        widths.iter().filter(|&&width| width > 0).map(|width| width + COLUMN_SPACING).sum::<usize>() - COLUMN_SPACING
    };
    for column in OPTIONAL_COLUMNS {
        let shrinkable_width: usize =
            MIN_COLUMN_WIDTHS.iter().map(|&(column, min_width)| widths[column].saturating_sub(min_width)).sum();
        if total_width(&widths) - shrinkable_width > max_width {
            widths[column] = 0;
        }
    }
    for _ in max_width..total_width(&widths) {
        // The album column keeps about 3/5 of the two columns' combined width.
        let column = if 2 * widths[ALBUM_COLUMN] > 3 * widths[GENRE_COLUMN] { ALBUM_COLUMN } else { GENRE_COLUMN };
        widths[column] = widths[column].saturating_sub(1);
    }
    widths
}

fn format_row(row: &AlbumRow, widths: &[usize; 6]) -> String {
    let mut text = String::new();
    for (column, &width) in widths.iter().enumerate().filter(|(_, width)| **width > 0) {
        let cell = truncate_to_width(&row[column], width);
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        text.extend(if NUMERIC_COLUMNS.contains(&column) { [padding, cell] } else { [cell, padding] });
        text += &" ".repeat(COLUMN_SPACING);
    }
    text.trim_end().into()
}

fn truncate_to_width(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used_width = 0;
    let is_within_width = |c: &char| {
        used_width += c.width().unwrap_or(0);
        used_width < width
    };
    text.chars().take_while(is_within_width).chain(['…']).collect()
}

const HTML_COLUMNS: [&str; 8] = ["Album", "Tracks", "Genre", "Confidence", "Basis", "Keywords", "Conflict", "Action"];
const HTML_SECTIONS: [(AlbumOutcome, &str, &str); 6] = [
    (AlbumOutcome::Changed, "Changes", "These tracks get their album's genre."),
    (
        AlbumOutcome::LowConfidence,
        "Low confidence",
        "The prediction is not written. To accept or correct it, save a plan.",
    ),
    (AlbumOutcome::Failed, "Failed", "These files could not be read or changed safely, and were not modified."),
    (AlbumOutcome::Skipped, "No prediction", "These albums have no genre tags and no usable lyrics."),
    (AlbumOutcome::Rejected, "Rejected", "You rejected the proposal for these albums."),
    (AlbumOutcome::Kept, "Kept", "These albums keep their existing genres."),
];

/// `keywords[i]` lists the highest-weighted words of `albums[i]`.
pub fn render_html_page(albums: &[AlbumSummary], keywords: &[Vec<String>], subtitle: &str) -> String {
    let mut page = HtmlPage::new("Genres by album", subtitle);
    let sections = HTML_SECTIONS.map(|(outcome, heading, description)| {
        let rows = albums.iter().zip(keywords).filter(|(album, _)| album.outcome == outcome);
        (heading, description, rows.map(|(album, keywords)| build_html_row(album, keywords)).collect::<Vec<_>>())
    });
    let non_empty_sections = || sections.iter().filter(|(.., rows)| !rows.is_empty());
    page.add_key_metrics(
        &non_empty_sections().map(|(heading, _, rows)| (*heading, rows.len().to_string())).collect::<Vec<_>>(),
    );
    for (heading, description, rows) in non_empty_sections() {
        let columns: Vec<usize> =
            (0..HTML_COLUMNS.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
        let header: Vec<&str> = columns.iter().map(|&column| HTML_COLUMNS[column]).collect();
        let rows: Vec<Vec<String>> =
            rows.iter().map(|row| columns.iter().map(|&column| row[column].clone()).collect()).collect();
        page.add_section(heading).add_paragraph(description).add_table(&header, &rows);
    }
    page.render()
}

fn build_html_row(album: &AlbumSummary, keywords: &[String]) -> [String; 8] {
    let (confidence, basis) = album.format_evidence();
    [
        album.format_name(),
        album.format_track_count(),
        album.format_genre(),
        confidence,
        basis.into(),
        keywords.join(", "),
        album.format_conflict().unwrap_or_default(),
        album.get_status().into(),
    ]
}
