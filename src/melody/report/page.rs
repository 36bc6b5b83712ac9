//! The HTML report for `melody cluster`.

use super::clusters::ClusterReport;
use super::{MAX_DENDROGRAM_LEAVES, format_distance, truncate_text};
use crate::melody::cluster::Partition;
use crate::melody::cluster::ward::Dendrogram;
use crate::melody::distance_matrix::DistanceMatrix;
use crate::melody::measure::spectrum::{EdgeWeighting, build_transition_graph};
use crate::melody::tune::{NOTE_NAMES, Tune};
use crate::report::html;
use crate::report::html::{ColourScale, HeatMap, HtmlFigure, HtmlPage, XyChart};

/// Maximum number of characters in an axis label.
const NAME_WIDTH: usize = 20;

/// Renders the page. `graph_tune` is the tune whose note transition graph is plotted.
pub fn render_cluster_page(report: &ClusterReport, matrix: &DistanceMatrix, graph_tune: &Tune) -> String {
    let partition = report.clustering.get_selected_partition();
    let mut metrics = vec![
        ("Clusters", partition.cluster_count.to_string()),
        ("Silhouette", format!("{:.3}", partition.quality.silhouette)),
    ];
    if let Some(agreement) = &report.agreement {
        metrics.push(("Purity", format!("{:.3}", agreement.purity)));
        metrics.push(("Adjusted Rand index", format!("{:.3}", agreement.adjusted_rand)));
    }
    let mut page = HtmlPage::new("Melody clusters", &report.format_summary());
    page.add_key_metrics(&metrics);
    if let Some(dendrogram) = &report.clustering.dendrogram {
        page.add_figures(vec![build_dendrogram_figure(report, dendrogram)]);
    }
    let elbow = plot_by_cluster_count(report, "Sum of squares within clusters", |partition| {
        partition.quality.within_sum_of_squares
    });
    let silhouette = plot_by_cluster_count(report, "Mean silhouette width", |partition| partition.quality.silhouette);
    page.add_section("Number of clusters").add_figures(vec![
        HtmlFigure::new(
            "Elbow",
            "Beyond the elbow, more clusters barely reduce the sum of squares. The dashed line is the selected count.",
            elbow,
        ),
        HtmlFigure::new(
            "Silhouette",
            "Higher is better: tunes are closer to their own cluster than to the nearest other one.",
            silhouette,
        ),
    ]);
    page.add_section("Distances and notes")
        .add_figures(vec![build_heat_map_figure(report, matrix), build_note_graph_figure(graph_tune)]);
    for (cluster, members) in partition.get_cluster_members().iter().enumerate() {
        let names: Vec<String> = members.iter().map(|&tune_index| report.format_member(tune_index)).collect();
        page.add_section(&format!("Cluster {}", cluster + 1));
        page.add_paragraph(&report.describe_cluster(cluster, members)).add_paragraph(&names.join(" · "));
    }
    page.render()
}

fn build_dendrogram_figure(report: &ClusterReport, full_dendrogram: &Dendrogram) -> HtmlFigure {
    let (truncated, groups) = full_dendrogram.truncate_leaves(MAX_DENDROGRAM_LEAVES);
    let names: Vec<String> = groups.iter().map(|group| report.format_leaf_name(group, NAME_WIDTH)).collect();
    let clusters: Option<Vec<usize>> = groups.iter().map(|group| report.get_common_cluster(group)).collect();
    let truncation_suffix = if truncated.get_leaf_count() < full_dendrogram.get_leaf_count() {
        " A name with +n represents a branch with n more tunes."
    } else {
        ""
    };
    let caption = format!("Tunes that merge further left are more similar.{truncation_suffix}");
    HtmlFigure::new(
        "Dendrogram",
        &caption,
        html::render_dendrogram(&names, &truncated.merges, &clusters.unwrap_or_default()),
    )
    .with_full_width()
}

fn plot_by_cluster_count(report: &ClusterReport, title: &str, get_value: fn(&Partition) -> f64) -> maud::Html {
    let points: Vec<_> = report
        .clustering
        .partitions
        .iter()
        .map(|partition| (partition.cluster_count as f64, get_value(partition)))
        .collect();
    let chart = XyChart::new("Clusters", title)
        .with_vertical_reference(report.clustering.get_selected_partition().cluster_count as f64);
    chart.with_line("", &points).with_points("", &points).render()
}

fn build_heat_map_figure(report: &ClusterReport, matrix: &DistanceMatrix) -> HtmlFigure {
    let clustering = &report.clustering;
    let order = clustering
        .dendrogram
        .as_ref()
        .map_or_else(|| clustering.get_selected_partition().get_cluster_members().concat(), Dendrogram::get_leaf_order);
    let names: Vec<String> =
        order.iter().map(|&tune_index| truncate_text(&report.tunes[tune_index].name, NAME_WIDTH)).collect();
    let max_distance = matrix.condensed().iter().copied().fold(0.0, f64::max);
    let heat_map = HeatMap {
        row_title: "",
        column_title: "",
        rows: &names,
        columns: &names,
        get_value: &|row, column| matrix.get(order[row], order[column]),
        format_value: &|distance| format_distance(distance, max_distance * 10.0 + 10.0),
        colour_scale: ColourScale::Sequential(max_distance),
    };
    HtmlFigure::new(
        "Distance heat map",
        "Tunes are in cluster order. Faint blocks on the diagonal are groups of similar tunes.",
        heat_map.render(),
    )
    .with_full_width()
}

fn build_note_graph_figure(tune: &Tune) -> HtmlFigure {
    let weights = build_transition_graph(&tune.notes, EdgeWeighting::Count);
    let pairs = (0..12).flat_map(|from| (0..12).map(move |to| (from, to, weights[from][to])));
    let edges: Vec<_> = pairs.filter(|edge| edge.2 > 0.0).collect();
    let graph = html::render_directed_graph(&NOTE_NAMES.map(String::from), &edges);
    HtmlFigure::new(
        &format!("Note graph of {}", tune.name),
        "Each arrow is a transition between consecutive notes, and its width shows the frequency; h is B.",
        graph,
    )
}
