//! Dendrograms and small directed graphs.

use std::f64::consts::TAU;

use maud::{Html, html};

use super::chart::XyChart;
use crate::report::terminal::escape_controls;

/// Renders a dendrogram with its leaves on the left. Each merge is `(left, right, height)`, with nodes numbered as in
/// SciPy: leaves first, then merges. `cluster_ids` contains the 0-based cluster of each leaf, or is empty.
pub fn render_dendrogram(names: &[String], merges: &[(usize, usize, f64)], cluster_ids: &[usize]) -> Html {
    let leaf_count = names.len();
    // The height, vertical position and cluster (if unique) of each node.
    let mut nodes = Vec::from_fn(leaf_count, |leaf| (0.0, 0.0, cluster_ids.get(leaf).copied()));
    let mut order = Vec::new();
    let mut unvisited: Vec<usize> = (leaf_count + merges.len()).checked_sub(1).into_iter().collect();
    while let Some(node) = unvisited.pop() {
        if node < leaf_count {
            nodes[node].1 = order.len() as f64;
            order.push(names[node].clone());
        } else {
            unvisited.extend([merges[node - leaf_count].1, merges[node - leaf_count].0]);
        }
    }
    let cluster_count = cluster_ids.iter().max().map_or(0, |last| last + 1);
    let mut branches = vec![Vec::new(); cluster_count + 1];
    for &(left, right, height) in merges {
        let (left, right) = (nodes[left], nodes[right]);
        let cluster = left.2.filter(|_| left.2 == right.2);
        branches[cluster.unwrap_or(cluster_count)].push(((height, left.1), (height, right.1)));
        for child in [left, right] {
            branches[child.2.unwrap_or(cluster_count)].push(((child.0, child.1), (height, child.1)));
        }
        nodes.push((height, (left.1 + right.1) / 2.0, cluster));
    }
    let mut chart = XyChart::new("Height", "").with_y_categories(&order);
    for (cluster, segments) in branches.iter().enumerate() {
        let name = match cluster_count {
            0 => String::new(),
            _ if cluster == cluster_count => "Between clusters".into(),
            _ => format!("Cluster {}", cluster + 1),
        };
        chart = chart.with_segments(&name, segments);
    }
    chart.render()
}

/// Renders nodes in a circular layout. Each edge is `(from, to, weight)`; its stroke width increases with `weight`.
pub fn render_directed_graph(names: &[String], edges: &[(usize, usize, f64)]) -> Html {
    const LAYOUT_RADIUS: f64 = 140.0;
    let node_radius = (LAYOUT_RADIUS * 2.4 / names.len() as f64).min(17.0);
    let get_centre = |node: usize| {
        let angle = TAU * node as f64 / names.len() as f64;
        (LAYOUT_RADIUS * libm::sin(angle), -LAYOUT_RADIUS * libm::cos(angle))
    };
    let format_offset_point = |from: (f64, f64), to: (f64, f64), length: f64| {
        let scale = length / libm::hypot(to.0 - from.0, to.1 - from.1);
        format!("{:.1} {:.1}", from.0 + (to.0 - from.0) * scale, from.1 + (to.1 - from.1) * scale)
    };
    let format_arrow_path = |from: usize, to: usize| {
        let (source, target) = (get_centre(from), get_centre(to));
        // Edges are curved so that opposite edges do not overlap. Self-loops point outwards.
        let (first_control, second_control) = if from == to {
            let get_control_point = |side: f64| (source.0 * 1.45 - source.1 * side, source.1 * 1.45 + source.0 * side);
            (get_control_point(-0.24), get_control_point(0.24))
        } else {
            let (x, y) = (target.0 - source.0, target.1 - source.1);
            let get_control_point =
                |fraction: f64| (source.0 + x * fraction - y * 0.1, source.1 + y * fraction + x * 0.1);
            (get_control_point(0.45), get_control_point(0.55))
        };
        let (start, end) = (
            format_offset_point(source, first_control, node_radius),
            format_offset_point(target, second_control, node_radius + 7.0),
        );
        format!(
            "M{start}C{:.1} {:.1} {:.1} {:.1} {end}",
            first_control.0, first_control.1, second_control.0, second_control.1
        )
    };
    let max_weight = edges.iter().map(|edge| edge.2).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        svg.graph viewBox="-200 -200 400 400" role="img" aria-label="Directed graph" {
            marker #head markerUnits="userSpaceOnUse" orient="auto" overflow="visible" { path.c0 d="M-2-5l9 5-9 5z" {} }
            @for &(from, to, weight) in edges {
                path.edge.c0 d=(format_arrow_path(from, to)) stroke-width=(format!("{:.1}", 0.8 + 3.5 * weight / max_weight))
                    marker-end="url(#head)" {
                    title { (escape_controls(&names[from])) " → " (escape_controls(&names[to])) ": " ((weight * 1e3).round() / 1e3) }
                }
            }
            @for (node, name) in names.iter().enumerate() {
                g transform=(format!("translate({:.1} {:.1})", get_centre(node).0, get_centre(node).1)) {
                    circle r=(format!("{node_radius:.1}")) {}
                    text font-size=(format!("{:.1}", node_radius * 0.8)) { (escape_controls(name)) }
                }
            }
        }
    }
}
