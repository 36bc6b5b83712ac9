//! Chart axes: scales, ticks, labels and grid lines.

use maud::{Html, html};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;
use plotters::data::float::FloatPrettyPrinter;

use super::format_percentage;
use crate::report::terminal::escape_controls;

/// Approximate number of characters that fit along the x-axis on a phone screen.
const MAX_AXIS_WIDTH_CHARS: usize = 40;
const MAX_LABEL_CHARS: usize = 18;
const MAX_COLUMN_LABEL_COUNT: usize = 30;
const MAX_ROW_LABEL_COUNT: usize = 120;
/// Approximate number of labels shown when there are more than `max_label_count` categories.
const SAMPLED_LABEL_COUNT: usize = 14;

#[derive(Default)]
pub struct ChartAxis {
    pub title: String,
    /// The values at the start (left or bottom) and the end of the axis.
    pub range: (f64, f64),
    /// The labels of positions 0, 1, 2…; empty for a numeric axis.
    pub categories: Vec<String>,
    pub has_integer_ticks: bool,
    /// Maximum number of categories for which every label is shown.
    pub max_label_count: usize,
}

impl ChartAxis {
    /// Creates a categorical axis ordered from left to right.
    pub fn from_column_names(title: &str, names: &[String]) -> Self {
        let range = (-0.5, names.len().max(1) as f64 - 0.5);
        Self {
            title: title.into(),
            range,
            categories: names.into(),
            has_integer_ticks: true,
            max_label_count: MAX_COLUMN_LABEL_COUNT,
        }
    }

    /// Creates a categorical axis ordered from top to bottom.
    pub fn from_row_names(title: &str, names: &[String]) -> Self {
        let axis = Self::from_column_names(title, names);
        Self { range: (axis.range.1, axis.range.0), max_label_count: MAX_ROW_LABEL_COUNT, ..axis }
    }

    /// Maps `value` to its position along the axis, from 0 to 1.
    pub fn to_fraction(&self, value: f64) -> f64 {
        (value - self.range.0) / (self.range.1 - self.range.0)
    }

    fn compute_ticks(&self) -> Vec<(f64, String)> {
        if !self.categories.is_empty() {
            let category_count = self.categories.len();
            let step =
                if category_count <= self.max_label_count { 1 } else { category_count.div_ceil(SAMPLED_LABEL_COUNT) };
            let labelled = self.categories.iter().enumerate().step_by(step);
            return labelled
                .map(|(index, name)| (self.to_fraction(index as f64), escape_controls(name).into()))
                .collect();
        }
        let printer = FloatPrettyPrinter { allow_scientific: true, min_decimal: 0, max_decimal: 6 };
        let format_tick = |value: f64| match value.abs() {
            1e3..1e7 if value % 1e3 == 0.0 && self.range.1 >= 1e4 => format!("{}k", value / 1e3),
            1e-3..1e7 | 0.0 => FloatPrettyPrinter { allow_scientific: false, ..printer }.print(value + 0.0),
            _ => printer.print(value),
        };
        let values = RangedCoordf64::from(self.range.0..self.range.1).key_points(7);
        let values = values.into_iter().filter(|value| !self.has_integer_ticks || value.fract() == 0.0);
        // Snap floating-point rounding errors near zero to 0.
        let values = values.map(|value| if value.abs() < (self.range.1 - self.range.0) * 1e-9 { 0.0 } else { value });
        values.map(|value| (self.to_fraction(value), format_tick(value))).collect()
    }
}

/// Renders grid lines and labels around `plot`, an SVG fragment with percentage coordinates.
pub fn render_axes(x: &ChartAxis, y: &ChartAxis, plot: Html) -> Html {
    let (x_ticks, y_ticks) = (x.compute_ticks(), y.compute_ticks());
    let get_max_label_length = |ticks: &[(f64, String)]| {
        ticks.iter().map(|tick| tick.1.chars().count()).max().unwrap_or(0).min(MAX_LABEL_CHARS)
    };
    let has_rotated_labels =
        !x.categories.is_empty() && (get_max_label_length(&x_ticks) + 1) * x_ticks.len() > MAX_AXIS_WIDTH_CHARS;
    let row_count = if y.categories.is_empty() { 0 } else { y_ticks.len() };
    let column_count = if has_rotated_labels { x_ticks.len() } else { 0 };
    let (left_margin, bottom_margin) = (get_max_label_length(&y_ticks) + 2, get_max_label_length(&x_ticks) + 1);
    let sizes = format!("--left:{left_margin}ch;--below:{bottom_margin}ch;--rows:{row_count};--columns:{column_count}");
    html! {
        div.chart style=(sizes) {
            div.y-title { (escape_controls(&y.title)) }
            div.y-ticks {
                @for (fraction, label) in &y_ticks { span style={ "bottom:" (format_percentage(*fraction)) } title=(label) { (label) } }
            }
            div.plot {
                svg role="img" aria-label={ (escape_controls(&y.title)) " against " (escape_controls(&x.title)) } {
                    g.grid {
                        @for (fraction, _) in x_ticks.iter().filter(|_| x.categories.is_empty()) {
                            line x1=(format_percentage(*fraction)) x2=(format_percentage(*fraction)) y2="100%" {}
                        }
                        @for (fraction, _) in y_ticks.iter().filter(|_| y.categories.is_empty()) {
                            line y1=(format_percentage(1.0 - fraction)) y2=(format_percentage(1.0 - fraction)) x2="100%" {}
                        }
                    }
                    (plot)
                }
            }
            div.x-ticks.upright[has_rotated_labels] {
                @for (fraction, label) in &x_ticks { span style={ "left:" (format_percentage(*fraction)) } title=(label) { (label) } }
            }
            div.x-title { (escape_controls(&x.title)) }
        }
    }
}
