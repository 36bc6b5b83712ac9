//! Scatter plot markers, and downsampling to limit the page size.

use maud::{Html, html};

use super::{format_percentage, get_series_class};
use crate::report::terminal::{escape_controls, format_count};

/// Charts with more points are downsampled to this many, plus outliers.
const SAMPLE_SIZE: usize = 2000;
/// In addition to the sample, one point is kept for each grid cell that the sample does not cover.
const GRID_SIZE: usize = 48;

/// 7 shapes and 8 colours give 56 distinct markers.
const MARKER_PATHS: [&str; 7] = [
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M0-5l4.8 8.5h-9.6z",
    "M-3.5-3.5h7v7h-7z",
    "M0-5l5 5-5 5-5-5z",
    "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "M0 5l4.8-8.5h-9.6z",
    "M0-2l2.6-2.6 2 2-2.6 2.6 2.6 2.6-2 2-2.6-2.6-2.6 2.6-2-2 2.6-2.6-2.6-2.6 2-2z",
];

pub struct ScatterPoint<'a> {
    /// Fractions of the plot's width and height.
    pub position: (f64, f64),
    pub series: usize,
    pub title: Option<&'a str>,
}

/// Renders the SVG `defs` that all markers on a page reference.
pub fn render_marker_definitions() -> Html {
    html! {
        svg.shapes aria-hidden="true" {
            defs { @for (index, outline) in MARKER_PATHS.iter().enumerate() { path.shape id={ "m" (index) } d=(outline) {} } }
        }
    }
}

pub fn render_marker(point: &ScatterPoint) -> Html {
    html! {
        use href={ "#m" (point.series % MARKER_PATHS.len()) } class=(get_series_class(point.series))
            x=(format_percentage(point.position.0)) y=(format_percentage(point.position.1)) {
            @if let Some(title) = point.title { title { (escape_controls(title)) } }
        }
    }
}

/// Returns the markers, and a caption that is non-empty if `points` was downsampled.
pub fn render_scatter(mut points: Vec<ScatterPoint>) -> (Html, Html) {
    points.retain(|point| {
        [point.position.0, point.position.1].iter().all(|fraction| (-1e-9..=1.0 + 1e-9).contains(fraction))
    });
    let total_count = points.len();
    // Shuffling also prevents the last series from hiding the others.
    let mut rng = fastrand::Rng::with_seed(0);
    for index in 0..total_count.min(SAMPLE_SIZE) {
        points.swap(index, rng.u64(index as u64..total_count as u64) as usize);
    }
    let mut occupied_cells = vec![false; GRID_SIZE * GRID_SIZE];
    let mut visited_count = 0;
    points.retain(|point| {
        let to_cell_index = |fraction: f64| ((fraction * GRID_SIZE as f64) as usize).min(GRID_SIZE - 1);
        visited_count += 1;
        !std::mem::replace(
            &mut occupied_cells[to_cell_index(point.position.0) * GRID_SIZE + to_cell_index(point.position.1)],
            true,
        ) || visited_count <= SAMPLE_SIZE
    });
    let markers = html! { g.dots.dense[points.len() > 150] { @for point in &points { (render_marker(point)) } } };
    let sampling_caption = html! {
        @if points.len() < total_count {
            p.note {
                "Drawn: " (format_count(points.len(), "point")) " of " (indicatif::HumanCount(total_count as u64))
                ", a random sample and the outliers."
            }
        }
    };
    (markers, sampling_caption)
}
