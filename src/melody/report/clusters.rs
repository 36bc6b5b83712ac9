//! Reports for `melody cluster`, including the text dendrogram and `--grid`.

use std::io;

use serde_json::{Map, Value, json};

use super::{MAX_DENDROGRAM_LEAVES, format_distance, get_cli_name, truncate_text};
use crate::melody::cluster::agreement::LabelAgreement;
use crate::melody::cluster::ward::Dendrogram;
use crate::melody::cluster::{ClusteringResult, ClusteringSettings};
use crate::melody::measure::DistanceMeasure;
use crate::melody::tune::Tune;
use crate::report::records::RecordValue;
use crate::report::terminal::{BOLD_STYLE, apply_style, escape_controls, format_count, render_table};
use crate::report::{CommandReport, RecordSink};

const MAX_LABELS_PER_CLUSTER: usize = 5;
const MAX_LEAF_LABEL_WIDTH: usize = 16;

pub struct ClusterReport<'a> {
    pub tunes: &'a [Tune],
    pub measure: DistanceMeasure,
    pub settings: ClusteringSettings,
    pub clustering: ClusteringResult,
    pub agreement: Option<LabelAgreement<'a>>,
}

impl ClusterReport<'_> {
    /// Tune and cluster numbers are 1-based. `merge` uses the encoding of R's `hclust`.
    fn build_json(&self) -> Value {
        let partition = self.clustering.get_selected_partition();
        let to_one_based = |indices: &[usize]| indices.iter().map(|index| index + 1).collect::<Value>();
        let partitions = self.clustering.partitions.iter().map(
            |partition| json!({ "clusters": partition.cluster_count, "silhouette": partition.quality.silhouette, "within": partition.quality.within_sum_of_squares }),
        );
        let mut object = json!({
            "measure": get_cli_name(self.measure),
            "method": get_cli_name(self.settings.method),
            "clusters": partition.cluster_count,
            "silhouette": partition.quality.silhouette,
            "at_search_limit": self.clustering.is_at_search_limit,
            "names": self.tunes.iter().map(|tune| &*tune.name).collect::<Value>(),
            "assignments": to_one_based(&partition.assignments),
            "tried": partitions.collect::<Value>(),
        });
        if !partition.medoids.is_empty() {
            object["medoids"] = to_one_based(&partition.medoids);
        }
        if let Some(dendrogram) = &self.clustering.dendrogram {
            let leaf_count = dendrogram.get_leaf_count() as i64;
            let encode_node =
                |node: usize| if (node as i64) < leaf_count { -1 - node as i64 } else { node as i64 - leaf_count + 1 };
            object["merge"] = dendrogram
                .merges
                .iter()
                .map(|&(left, right, _)| json!([encode_node(left), encode_node(right)]))
                .collect();
            object["height"] = dendrogram.merges.iter().map(|merge| merge.2).collect();
        }
        if let Some(agreement) = &self.agreement {
            let to_count_map = |labels: &Vec<(&str, usize)>| -> Map<_, _> {
                labels.iter().map(|&(label, count)| (label.to_owned(), count.into())).collect()
            };
            object["purity"] = agreement.purity.into();
            object["adjusted_rand"] = agreement.adjusted_rand.into();
            object["labels"] = agreement.label_counts.iter().map(to_count_map).collect();
        }
        object
    }

    pub(super) fn format_summary(&self) -> String {
        let (measure, method) = (get_cli_name(self.measure), get_cli_name(self.settings.method));
        let clusters = format_count(self.clustering.get_selected_partition().cluster_count, "cluster");
        let selection_suffix = match self.settings.cluster_count {
            Some(_) => "",
            None if self.clustering.is_at_search_limit => " (the search limit; pass --clusters for more)",
            None => " (the best silhouette)",
        };
        format!("{} in {clusters}{selection_suffix}, by {method} on {measure}", format_count(self.tunes.len(), "tune"))
    }

    /// Returns a description such as `11 tunes, 366 notes on average: 9 × Bach, 2 × Mozart`.
    pub(super) fn describe_cluster(&self, cluster: usize, members: &[usize]) -> String {
        let note_count = members.iter().map(|&tune_index| self.tunes[tune_index].notes.len()).sum::<usize>() as f64;
        let mut text = format!(
            "{}, {:.0} notes on average",
            format_count(members.len(), "tune"),
            note_count / members.len() as f64
        );
        let labels = self.agreement.as_ref().map_or(&[][..], |agreement| &agreement.label_counts[cluster]);
        for (index, (label, count)) in labels.iter().take(MAX_LABELS_PER_CLUSTER).enumerate() {
            text += &format!("{} {count} × {label}", if index == 0 { ":" } else { "," });
        }
        if labels.len() > MAX_LABELS_PER_CLUSTER {
            text += &format!(" and {}", format_count(labels.len() - MAX_LABELS_PER_CLUSTER, "other label"));
        }
        text
    }

    pub(super) fn format_member(&self, tune_index: usize) -> String {
        let Tune { name, label, .. } = &self.tunes[tune_index];
        let label = label.as_ref().map_or_default(|label| format!(" ({label})"));
        format!(
            "{name}{label}{}",
            if self.clustering.get_selected_partition().medoids.contains(&tune_index) { " [medoid]" } else { "" }
        )
    }

    /// Returns the name of a dendrogram leaf, truncated to `width` characters, with `+n` if it represents n more tunes,
    /// and then its most frequent label.
    pub(super) fn format_leaf_name(&self, tune_indices: &[usize], width: usize) -> String {
        let name = &self.tunes[tune_indices[0]].name;
        let count_suffix =
            if tune_indices.len() == 1 { String::new() } else { format!(" +{}", tune_indices.len() - 1) };
        let mut labels: Vec<&str> =
            tune_indices.iter().filter_map(|&tune_index| self.tunes[tune_index].label.as_deref()).collect();
        labels.sort_unstable();
        let label_suffix = labels.chunk_by(PartialEq::eq).rev().max_by_key(|run| run.len()).map_or_default(|run| {
            let ellipsis = if run.len() < tune_indices.len() { ", …" } else { "" };
            format!(" ({}{ellipsis})", truncate_text(run[0], MAX_LEAF_LABEL_WIDTH))
        });
        truncate_text(name, width - count_suffix.len()) + &count_suffix + &label_suffix
    }

    /// Returns the cluster that contains all of `tune_indices`, if there is one.
    pub(super) fn get_common_cluster(&self, tune_indices: &[usize]) -> Option<usize> {
        let assignments = &self.clustering.get_selected_partition().assignments;
        Some(assignments[tune_indices[0]])
            .filter(|&first| tune_indices.iter().all(|&tune_index| assignments[tune_index] == first))
    }
}

impl CommandReport for ClusterReport<'_> {
    fn render_text(&self) -> String {
        let partition = self.clustering.get_selected_partition();
        let mut text = format!(
            "{}\nSilhouette {:.3}",
            apply_style(BOLD_STYLE, self.format_summary()),
            partition.quality.silhouette
        );
        if let Some(agreement) = &self.agreement {
            let (purity, adjusted_rand) = (agreement.purity, agreement.adjusted_rand);
            text += &format!("; against the label, purity {purity:.3} and adjusted Rand index {adjusted_rand:.3}");
        }
        text.push('\n');
        if let Some(dendrogram) = &self.clustering.dendrogram {
            text += &format!("\n{}", render_dendrogram(self, dendrogram));
        }
        for (cluster, members) in partition.get_cluster_members().iter().enumerate() {
            let heading = apply_style(BOLD_STYLE, format_args!("Cluster {}", cluster + 1));
            text += &format!("\n{heading}  {}\n", escape_controls(&self.describe_cluster(cluster, members)));
            members
                .iter()
                .for_each(|&tune_index| text += &format!("  {}\n", escape_controls(&self.format_member(tune_index))));
        }
        text
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let members = self.tunes.iter().zip(&self.clustering.get_selected_partition().assignments);
        let rows = members
            .map(|(tune, cluster)| [RecordValue::Text(&tune.name), (cluster + 1).into(), tune.label.as_deref().into()]);
        sink.write_table(&["name", "cluster", "label"], rows)
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_json_object(&self.build_json())
    }
}

fn render_dendrogram(report: &ClusterReport, full_dendrogram: &Dendrogram) -> String {
    let (truncated, groups) = full_dendrogram.truncate_leaves(MAX_DENDROGRAM_LEAVES);
    let build_row = |(leaf, lines): (usize, String)| {
        let cluster = report.get_common_cluster(&groups[leaf]).map_or_default(|cluster| (cluster + 1).to_string());
        vec![cluster, report.format_leaf_name(&groups[leaf], 36), lines]
    };
    let rows: Vec<_> =
        truncated.get_leaf_order().into_iter().zip(draw_dendrogram_lines(&truncated)).map(build_row).collect();
    let max_height = truncated.merges.last().map_or(0.0, |merge| merge.2);
    let axis_label =
        format!("0{:>1$}", format!("height {}", format_distance(max_height, max_height)), DENDROGRAM_WIDTH - 1);
    render_table(&["#", "tune", &axis_label], &rows)
}

pub struct GridReport(pub Vec<GridResult>);

/// The clustering metrics for one combination of measure and method.
pub struct GridResult {
    pub measure: String,
    pub method: String,
    pub cluster_count: usize,
    pub silhouette: f64,
    /// Purity and the adjusted Rand index.
    pub agreement: Option<(f64, f64)>,
}

impl CommandReport for GridReport {
    /// Renders one measure-by-method table per metric.
    fn render_text(&self) -> String {
        let Self(results) = self;
        let by_measure: Vec<&[GridResult]> = results.chunk_by(|left, right| left.measure == right.measure).collect();
        let header: Vec<&str> =
            ["measure"].into_iter().chain(by_measure[0].iter().map(|result| &*result.method)).collect();
        let render_section = |title: &str, format_result: &dyn Fn(&GridResult) -> String| {
            let build_row = |results: &&[GridResult]| {
                [results[0].measure.clone()].into_iter().chain(results.iter().map(format_result)).collect()
            };
            format!(
                "{}\n{}",
                apply_style(BOLD_STYLE, title),
                render_table(&header, &by_measure.iter().map(build_row).collect::<Vec<_>>())
            )
        };
        let mut text = render_section("Silhouette (clusters)", &|result| {
            format!("{:.3} ({})", result.silhouette, result.cluster_count)
        });
        if results[0].agreement.is_some() {
            text.push('\n');
            text += &render_section("Purity (adjusted Rand index)", &|result| {
                result.agreement.map_or_default(|(purity, adjusted_rand)| format!("{purity:.3} ({adjusted_rand:.2})"))
            });
        }
        text
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let rows = self.0.iter().map(|result| {
            let (purity, adjusted_rand) = result.agreement.unwrap_or((f64::NAN, f64::NAN));
            let names =
                [RecordValue::Text(&result.measure), RecordValue::Text(&result.method), result.cluster_count.into()];
            [names, [result.silhouette, purity, adjusted_rand].map(RecordValue::Number)].concat()
        });
        sink.write_table(&["measure", "method", "clusters", "silhouette", "purity", "adjusted_rand"], rows)
    }
}

const DENDROGRAM_WIDTH: usize = 36;
const LINE_LEFT: usize = 1;
const LINE_RIGHT: usize = 2;
const LINE_UP: usize = 4;
const LINE_DOWN: usize = 8;
/// Indexed by the bit mask of the directions in which lines leave a cell.
const BOX_CHARACTERS: [char; 16] = [' ', '─', '─', '─', '│', '┘', '└', '┴', '│', '┐', '┌', '┬', '│', '┤', '├', '┼'];

/// Returns one text line per leaf, in the order of [`Dendrogram::get_leaf_order`]. Height increases to the right, and
/// each branch is drawn on the line of its top leaf.
fn draw_dendrogram_lines(dendrogram: &Dendrogram) -> Vec<String> {
    let mut cells = vec![[0; DENDROGRAM_WIDTH]; dendrogram.get_leaf_count()];
    let mut node_positions = vec![(0, 0); dendrogram.get_leaf_count()];
    dendrogram.get_leaf_order().into_iter().enumerate().for_each(|(row, leaf)| node_positions[leaf].0 = row);
    let max_height = dendrogram.merges.iter().map(|merge| merge.2).fold(f64::MIN_POSITIVE, f64::max);
    for &(left, right, height) in &dendrogram.merges {
        let column = 1 + (height / max_height * (DENDROGRAM_WIDTH - 2) as f64).round() as usize;
        for (row, start) in [node_positions[left], node_positions[right]] {
            for index in start..column {
                cells[row][index] |= LINE_RIGHT;
                cells[row][index + 1] |= LINE_LEFT;
            }
        }
        for row in node_positions[left].0..node_positions[right].0 {
            cells[row][column] |= LINE_DOWN;
            cells[row + 1][column] |= LINE_UP;
        }
        node_positions.push((node_positions[left].0, column));
    }
    cells.iter().map(|row| row.iter().map(|&cell| BOX_CHARACTERS[cell]).collect()).collect()
}
