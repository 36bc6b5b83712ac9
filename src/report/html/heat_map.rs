//! Renders a matrix as a heat map.

use std::fmt::Write;

use maud::{Html, html};

use super::axis::{ChartAxis, render_axes};
use super::format_percentage;
use crate::report::terminal::escape_controls;

/// Matrices with at most this many rows and columns have a tooltip per cell.
const MAX_TOOLTIP_MATRIX_SIZE: usize = 30;
/// Matrices with at most this many columns show the value in each cell.
const MAX_ANNOTATED_COLUMN_COUNT: usize = 14;
/// Larger matrices are downsampled to this many rows and columns by averaging.
const MAX_BLOCKS_PER_SIDE: usize = 100;
const COLOUR_LEVEL_COUNT: usize = 16;

/// The value range of the colour scale. Zero is transparent.
#[derive(Clone, Copy)]
pub enum ColourScale {
    /// From 0 up to this value.
    Sequential(f64),
    /// From minus this value (orange) to plus this value (blue).
    Diverging(f64),
}

pub struct HeatMap<'a> {
    pub row_title: &'a str,
    pub column_title: &'a str,
    pub rows: &'a [String],
    pub columns: &'a [String],
    /// Returns the value at `(row, column)`.
    pub get_value: &'a dyn Fn(usize, usize) -> f64,
    /// Formats a value, preferably in at most 4 characters.
    pub format_value: &'a dyn Fn(f64) -> String,
    pub colour_scale: ColourScale,
}

impl HeatMap<'_> {
    pub fn render(&self) -> Html {
        let matrix_size = self.rows.len().max(self.columns.len());
        let cells = if matrix_size <= MAX_TOOLTIP_MATRIX_SIZE { self.render_cells() } else { self.render_blocks() };
        let (low, high) = match self.colour_scale {
            ColourScale::Sequential(limit) => (0.0, limit),
            ColourScale::Diverging(limit) => (-limit, limit),
        };
        let row_axis = ChartAxis {
            max_label_count: MAX_TOOLTIP_MATRIX_SIZE,
            ..ChartAxis::from_row_names(self.row_title, self.rows)
        };
        // Annotated cells need a minimum width; narrow screens scroll horizontally.
        let annotated_column_count =
            if self.columns.len() <= MAX_ANNOTATED_COLUMN_COUNT { self.columns.len() } else { 0 };
        html! {
            div.heat style={ "--digits:" (annotated_column_count * (self.format_value)(high).len().clamp(3, 4)) } {
                (render_axes(&ChartAxis::from_column_names(self.column_title, self.columns), &row_axis, cells))
                div.ramp.diverging[low < 0.0] { (escape_controls(&(self.format_value)(low))) i {} (escape_controls(&(self.format_value)(high))) }
                @if matrix_size > MAX_BLOCKS_PER_SIDE { p.note { "Neighbouring rows and columns are averaged." } }
            }
        }
    }

    /// Scales `value` to the range -1 to 1.
    fn compute_intensity(&self, value: f64) -> f64 {
        let (ColourScale::Sequential(limit) | ColourScale::Diverging(limit)) = self.colour_scale;
        if (value / limit).is_nan() { 0.0 } else { (value / limit).clamp(-1.0, 1.0) }
    }

    fn render_cells(&self) -> Html {
        let (width, height) = (1.0 / self.columns.len() as f64, 1.0 / self.rows.len() as f64);
        html! {
            @for (row, row_name) in self.rows.iter().enumerate() {
                @for (column, column_name) in self.columns.iter().enumerate() {
                    @let value = (self.get_value)(row, column);
                    @let (intensity, label) = (self.compute_intensity(value), (self.format_value)(value));
                    @let (x, y) = (column as f64 * width, row as f64 * height);
                    rect class=(get_colour_class(intensity)) x=(format_percentage(x)) y=(format_percentage(y)) width=(format_percentage(width))
                        height=(format_percentage(height)) fill-opacity=(format_percentage(intensity.abs())) {
                        title { (escape_controls(row_name)) ", " (escape_controls(column_name)) ": " (escape_controls(&label)) }
                    }
                    @if self.columns.len() <= MAX_ANNOTATED_COLUMN_COUNT {
                        text.inverse[intensity.abs() > 0.65] x=(format_percentage(x + width / 2.0)) y=(format_percentage(y + height / 2.0)) {
                            (escape_controls(&label))
                        }
                    }
                }
            }
        }
    }

    /// Renders one run-length encoded SVG path per colour level.
    fn render_blocks(&self) -> Html {
        let (block_row_count, block_column_count) =
            (self.rows.len().min(MAX_BLOCKS_PER_SIDE), self.columns.len().min(MAX_BLOCKS_PER_SIDE));
        let compute_level = |y: usize, x: usize| {
            let rows = y * self.rows.len() / block_row_count..(y + 1) * self.rows.len() / block_row_count;
            let columns =
                x * self.columns.len() / block_column_count..(x + 1) * self.columns.len() / block_column_count;
            let cell_count = (rows.len() * columns.len()) as f64;
            let sum: f64 = rows.flat_map(|row| columns.clone().map(move |column| (self.get_value)(row, column))).sum();
            ((self.compute_intensity(sum / cell_count) + 1.0) * COLOUR_LEVEL_COUNT as f64).round() as usize
        };
        let mut paths = vec![String::new(); 2 * COLOUR_LEVEL_COUNT + 1];
        for y in 0..block_row_count {
            let levels = Vec::from_fn(block_column_count, |x| compute_level(y, x));
            let mut x = 0;
            for run in levels.chunk_by(|left, right| left == right) {
                let _ = write!(paths[run[0]], "M{x} {y}.5h{}", run.len());
                x += run.len();
            }
        }
        html! {
            svg.blocks viewBox={ "0 0 " (block_column_count) " " (block_row_count) } preserveAspectRatio="none" {
                @for (level, path) in paths.iter().enumerate().filter(|(_, path)| !path.is_empty()) {
                    @let intensity = level as f64 / COLOUR_LEVEL_COUNT as f64 - 1.0;
                    path class=(get_colour_class(intensity)) stroke-opacity=(format_percentage(intensity.abs())) d=(path) {}
                }
            }
        }
    }
}

fn get_colour_class(intensity: f64) -> &'static str {
    if intensity < 0.0 { "c1" } else { "c0" }
}
