//! The report of `genres`: how each label maps to the genre tree.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashSet;

use crate::metadata::artist_credits;
use crate::metadata::taxonomy::{
    GenreTree, LabelMapping, LabelMappings, is_descriptor, is_valid_label, normalise_genre_name,
};
use crate::report;
use crate::report::records::RecordValue;
use crate::report::terminal::format_count;
use crate::report::{RecordSink, terminal};
use crate::song::Song;

const LABEL_COLUMNS: [&str; 7] = ["label", "songs", "artists", "read_by", "genre", "family", "learned_as"];

pub struct LabelReport<'a> {
    tree: &'a GenreTree,
    /// Sorted by descending song count.
    labels: Vec<LabelUsage>,
}

#[derive(Default)]
struct LabelUsage {
    label: String,
    song_count: usize,
    artists: HashSet<String>,
    /// `None` if the label is excluded from training.
    training_label: Option<String>,
}

impl<'a> LabelReport<'a> {
    pub fn new(songs: &[Song], mappings: &LabelMappings, tree: &'a GenreTree) -> Self {
        let mut labels: BTreeMap<&str, LabelUsage> = BTreeMap::new();
        for song in songs {
            let artist = song.artist.as_deref().and_then(artist_credits::parse_lead_artist_key);
            let has_only_fallback_labels =
                song.iter_label_weights().all(|(label, _)| mappings.get(label) == Some(&LabelMapping::Redistribute));
            for (label, _) in song.iter_label_weights() {
                let usage =
                    labels.entry(label).or_insert_with(|| LabelUsage { label: label.into(), ..LabelUsage::default() });
                usage.song_count += 1;
                usage.artists.extend(artist.clone());
                match mappings.get(label) {
                    Some(LabelMapping::Keep(genre) | LabelMapping::MergeInto(genre)) => {
                        usage.training_label = Some(genre.clone())
                    }
                    Some(LabelMapping::Redistribute) if !has_only_fallback_labels => {}
                    Some(LabelMapping::Exclude) => {}
                    _ => usage.training_label = Some(label.into()),
                }
            }
        }
        let mut labels: Vec<LabelUsage> = labels.into_values().collect();
        labels.sort_by_key(|usage| std::cmp::Reverse(usage.song_count));
        Self { tree, labels }
    }

    fn get_match_kind(&self, label: &str) -> &'static str {
        match self.tree.find_canonical_name(label) {
            Some(name) if normalise_genre_name(name) == normalise_genre_name(label) => "name",
            Some(_) => "spelling",
            None if self.tree.resolve_genre(label).is_some() => "words",
            None if is_descriptor(label) || !is_valid_label(label) => "no genre",
            None => "unknown",
        }
    }

    fn format_summary(&self) -> String {
        let count_uses = |match_kinds: &[&str]| -> usize {
            self.labels
                .iter()
                .filter(|row| match_kinds.contains(&self.get_match_kind(&row.label)))
                .map(|row| row.song_count)
                .sum()
        };
        let training_labels: HashSet<String> =
            self.labels.iter().filter_map(|row| row.training_label.as_deref().map(normalise_genre_name)).collect();
        format!(
            "{}, trained as {}. By occurrence, {} are in the genre tree, {} are not genres and {} are unknown.",
            format_count(self.labels.len(), "label"),
            training_labels.len(),
            count_uses(&["name", "spelling", "words"]),
            count_uses(&["no genre"]),
            count_uses(&["unknown"]),
        )
    }
}

impl report::CommandReport for LabelReport<'_> {
    fn render_text(&self) -> String {
        let row = |LabelUsage { label, song_count, artists, training_label }: &LabelUsage| {
            let path: Vec<&str> = self.tree.get_lineage(label).into_iter().rev().collect();
            let training_label = training_label.clone().unwrap_or_else(|| "(left out)".into());
            let match_kind = self.get_match_kind(label).into();
            vec![
                label.clone(),
                song_count.to_string(),
                artists.len().to_string(),
                training_label,
                match_kind,
                path.join(" > "),
            ]
        };
        let rows: Vec<Vec<String>> = self.labels.iter().map(row).collect();
        let header = ["label", "songs", "artists", "learned as", "read by", "place"];
        format!("{}\n{}\n", terminal::render_table(&header, &rows), self.format_summary())
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let rows = self.labels.iter().map(|LabelUsage { label, song_count, artists, training_label }| {
            [
                RecordValue::Text(label),
                (*song_count).into(),
                artists.len().into(),
                self.get_match_kind(label).into(),
                self.tree.resolve_genre(label).into(),
                self.tree.get_family(label).into(),
                training_label.as_deref().into(),
            ]
        });
        sink.write_table(&LABEL_COLUMNS, rows)
    }
}

/// The full genre tree. Its text output has the syntax of a custom tree file.
pub struct GenreTreeReport<'a>(pub &'a GenreTree);

impl report::CommandReport for GenreTreeReport<'_> {
    fn render_text(&self) -> String {
        let line = |path: Vec<&str>| {
            format!("{}{}\n", "  ".repeat(path.len() - 1), terminal::escape_controls(path[path.len() - 1]))
        };
        self.0.list_paths().into_iter().map(line).collect()
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let rows = self.0.list_paths().into_iter().map(|path| {
            let mut ancestors = path.iter().rev().copied();
            [ancestors.next(), ancestors.next(), path.first().copied()].map(RecordValue::from)
        });
        sink.write_table(&["genre", "parent", "family"], rows)
    }
}
