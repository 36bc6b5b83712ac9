//! An x/y chart: layers of lines, points and bars on two shared axes.

use maud::{Html, html};

use super::axis::{ChartAxis, render_axes};
use super::scatter::ScatterPoint;
use super::{format_percentage, get_series_class, render_legend, scatter};
use crate::report::terminal::escape_controls;

type ChartPoint = (f64, f64);

/// Side length of the SVG view box in which paths are drawn before scaling to the plot area.
const CANVAS_SIZE: u32 = 2000;

#[derive(Clone, Copy, PartialEq)]
enum LayerKind {
    Band,
    Bars,
    Reference,
    Line,
    Segments,
    Points,
}

struct ChartLayer {
    kind: LayerKind,
    name: String,
    /// Each bar and each segment uses two consecutive points.
    points: Vec<ChartPoint>,
    titles: Vec<String>,
}

/// A chart builder. Layers with the same name share a colour, a marker shape and a legend entry; a layer named `""`
/// uses the first colour and has no entry. Non-finite values are skipped.
pub struct XyChart {
    axes: [ChartAxis; 2],
    is_range_fixed: [bool; 2],
    layers: Vec<ChartLayer>,
    /// Lines that span the plot, each as a point and a direction vector.
    reference_lines: Vec<(ChartPoint, ChartPoint)>,
}

impl XyChart {
    pub fn new(x_title: &str, y_title: &str) -> Self {
        let axes = [x_title, y_title].map(|title| ChartAxis { title: title.into(), ..ChartAxis::default() });
        Self { axes, is_range_fixed: [false; 2], layers: Vec::new(), reference_lines: Vec::new() }
    }

    /// Sets the x range. By default, an axis spans its data.
    pub fn with_x_range(self, low: f64, high: f64) -> Self {
        self.with_range(0, low, high)
    }

    pub fn with_y_range(self, low: f64, high: f64) -> Self {
        self.with_range(1, low, high)
    }

    /// Labels y = 0, 1, 2… from the top. The chart height grows with the number of `names`.
    pub fn with_y_categories(mut self, names: &[String]) -> Self {
        (self.axes[1], self.is_range_fixed[1]) = (ChartAxis::from_row_names(&self.axes[1].title, names), true);
        self
    }

    pub fn with_line(self, name: &str, points: &[ChartPoint]) -> Self {
        self.with_layer(LayerKind::Line, name, points.into(), Vec::new())
    }

    /// Adds a scatter layer. Large layers are downsampled, preserving outliers.
    pub fn with_points(self, name: &str, points: &[ChartPoint]) -> Self {
        self.with_titled_points(name, points, Vec::new())
    }

    /// Adds a scatter layer with a tooltip for each point.
    pub fn with_titled_points(self, name: &str, points: &[ChartPoint], titles: Vec<String>) -> Self {
        self.with_layer(LayerKind::Points, name, points.into(), titles)
    }

    /// Adds a shaded band. `spans` contains `(x, low, high)`, sorted by x.
    pub fn with_band(self, name: &str, spans: &[(f64, f64, f64)]) -> Self {
        let outline = spans.iter().map(|span| (span.0, span.1)).chain(spans.iter().rev().map(|span| (span.0, span.2)));
        self.with_layer(LayerKind::Band, name, outline.collect(), Vec::new())
    }

    /// Adds line segments `(from, to)`, for error bars and intervals.
    pub fn with_segments(self, name: &str, segments: &[(ChartPoint, ChartPoint)]) -> Self {
        self.with_layer(
            LayerKind::Segments,
            name,
            segments.iter().flat_map(|&(from, to)| [from, to]).collect(),
            Vec::new(),
        )
    }

    /// Adds vertical bars `(centre, height)` that start at zero.
    pub fn with_bars(self, name: &str, bars: &[ChartPoint], width: f64) -> Self {
        let corners = bars.iter().flat_map(|&(x, height)| [(x - width / 2.0, 0.0), (x + width / 2.0, height)]);
        self.with_layer(LayerKind::Bars, name, corners.collect(), Vec::new())
    }

    /// Adds a histogram of `values` with `bin_count` equal-width bins.
    pub fn with_histogram(self, name: &str, values: &[f64], bin_count: usize) -> Self {
        let (low, high) = compute_extent(values.iter().copied());
        let bin_count = bin_count.max(1);
        let width = (high - low) / bin_count as f64;
        let mut bars = Vec::from_fn(bin_count, |bin| (low + (bin as f64 + 0.5) * width, 0.0));
        for value in values.iter().filter(|value| value.is_finite()) {
            bars[(((value - low) / width) as usize).min(bin_count - 1)].1 += 1.0;
        }
        self.with_bars(name, &bars, width)
    }

    /// Adds the dashed line `y = intercept + slope * x`.
    pub fn with_reference_line(mut self, intercept: f64, slope: f64) -> Self {
        self.reference_lines.push(((0.0, intercept), (1.0, slope)));
        if slope == 0.0 {
            self.with_layer(LayerKind::Reference, "", vec![(f64::NAN, intercept)], Vec::new())
        } else {
            self
        }
    }

    /// Adds a dashed vertical line at `x`.
    pub fn with_vertical_reference(mut self, x: f64) -> Self {
        self.reference_lines.push(((x, 0.0), (0.0, 1.0)));
        self.with_layer(LayerKind::Reference, "", vec![(x, f64::NAN)], Vec::new())
    }

    pub fn render(mut self) -> Html {
        self.fit_axes();
        let mut names: Vec<&str> = Vec::new();
        for layer in &self.layers {
            if !layer.name.is_empty() && !names.contains(&&*layer.name) {
                names.push(&layer.name);
            }
        }
        let find_series = |layer: &ChartLayer| names.iter().position(|name| *name == layer.name).unwrap_or(0);
        let mut markers = Vec::new();
        for layer in self.layers.iter().filter(|layer| layer.kind == LayerKind::Points) {
            let series = find_series(layer);
            markers.extend(layer.points.iter().enumerate().map(|(index, &point)| ScatterPoint {
                position: self.to_plot_coordinates(point),
                series,
                title: layer.titles.get(index).map(String::as_str),
            }));
        }
        let (markers, sampling_caption) = scatter::render_scatter(markers);
        let references: Vec<_> =
            self.reference_lines.iter().map(|&line| self.compute_reference_endpoints(line)).collect();
        let plot = html! {
            svg {
                @for layer in &self.layers { g class=(get_css_classes(layer.kind, find_series(layer))) { (self.render_layer(layer)) } }
                g.reference {
                    @for [from, to] in references.into_iter().filter(|endpoints| endpoints.iter().all(is_finite)) {
                        line x1=(format_percentage(from.0)) y1=(format_percentage(from.1)) x2=(format_percentage(to.0)) y2=(format_percentage(to.1)) {}
                    }
                }
            }
            (markers)
        };
        let entries: Vec<_> =
            names.iter().enumerate().map(|(index, &name)| (self.render_legend_swatch(name, index), name)).collect();
        html! { (render_legend(&entries)) (render_axes(&self.axes[0], &self.axes[1], plot)) (sampling_caption) }
    }

    fn with_range(mut self, axis_index: usize, low: f64, high: f64) -> Self {
        if (high - low).is_finite() && low < high {
            (self.axes[axis_index].range, self.is_range_fixed[axis_index]) = ((low, high), true);
        }
        self
    }

    fn with_layer(mut self, kind: LayerKind, name: &str, points: Vec<ChartPoint>, titles: Vec<String>) -> Self {
        self.layers.push(ChartLayer { kind, name: name.into(), points, titles });
        self
    }

    fn fit_axes(&mut self) {
        let has_bars = self.layers.iter().any(|layer| layer.kind == LayerKind::Bars);
        for index in (0..2).filter(|&index| !self.is_range_fixed[index]) {
            let iter_values = || self.layers.iter().flat_map(|layer| &layer.points).map(|&(x, y)| [x, y][index]);
            let (low, high) = compute_extent(iter_values());
            let margin = (high - low) * 0.04;
            let starts_at_zero = has_bars && index == 1 && low == 0.0;
            self.axes[index].has_integer_ticks = iter_values().all(|value| !value.is_finite() || value.fract() == 0.0);
            self.axes[index].range = (if starts_at_zero { low } else { low - margin }, high + margin);
        }
    }

    /// Converts data coordinates to fractions of the plot's width and height, from the top left.
    fn to_plot_coordinates(&self, (x, y): ChartPoint) -> ChartPoint {
        (self.axes[0].to_fraction(x), 1.0 - self.axes[1].to_fraction(y))
    }

    fn compute_reference_endpoints(&self, ((x, y), (run, rise)): (ChartPoint, ChartPoint)) -> [ChartPoint; 2] {
        let [x_bounds, y_bounds] = [self.axes[0].range, self.axes[1].range].map(<[f64; 2]>::from);
        let endpoints = if run == 0.0 { y_bounds.map(|y| (x, y)) } else { x_bounds.map(|x| (x, y + rise * x)) };
        endpoints.map(|end| self.to_plot_coordinates(end))
    }

    fn render_layer(&self, layer: &ChartLayer) -> Html {
        if matches!(layer.kind, LayerKind::Points | LayerKind::Reference) {
            return html! {};
        }
        let plot_points: Vec<ChartPoint> = layer.points.iter().map(|&point| self.to_plot_coordinates(point)).collect();
        let pairs = plot_points.as_chunks::<2>().0.iter().filter(|pair| pair.iter().all(is_finite));
        match layer.kind {
            LayerKind::Bars => html! {
                @for (pair, data) in plot_points.as_chunks::<2>().0.iter().zip(layer.points.as_chunks::<2>().0.iter()) {
                    @if pair.iter().all(is_finite) && data[1].1 != 0.0 {
                        rect x=(format_percentage(pair[0].0)) width=(format_percentage(pair[1].0 - pair[0].0))
                            y=(format_percentage(pair[0].1.min(pair[1].1))) height=(format_percentage((pair[1].1 - pair[0].1).abs())) {
                            title { (escape_controls(&layer.name)) " " ((data[1].1 * 1e3).round() / 1e3) }
                        }
                    }
                }
            },
            LayerKind::Segments => render_paths(pairs.map(|pair| pair.as_slice()), false),
            _ => render_paths(std::iter::once(&plot_points[..]), layer.kind == LayerKind::Band),
        }
    }

    fn render_legend_swatch(&self, name: &str, series: usize) -> Html {
        html! {
            svg {
                @for layer in self.layers.iter().filter(|layer| layer.name == name) {
                    g class=(get_css_classes(layer.kind, series)) {
                        @match layer.kind {
                            LayerKind::Points => (scatter::render_marker(&ScatterPoint { position: (0.5, 0.5), series, title: None })),
                            LayerKind::Bars | LayerKind::Band => rect x="20%" width="60%" height="100%" {},
                            _ => line x2="100%" y1="50%" y2="50%" {},
                        }
                    }
                }
            }
        }
    }
}

fn get_css_classes(kind: LayerKind, series: usize) -> String {
    let style_class = match kind {
        LayerKind::Band => "band",
        LayerKind::Bars => "columns",
        LayerKind::Line => ["line", "line dashed", "line dotted", "line mixed"][series % 4],
        LayerKind::Segments => "line thin",
        LayerKind::Points | LayerKind::Reference => "",
    };
    format!("{} {style_class}", get_series_class(series))
}

fn is_finite(point: &ChartPoint) -> bool {
    point.0.is_finite() && point.1.is_finite()
}

/// Returns the minimum and maximum finite value, padded if they are almost equal.
fn compute_extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let finite = values.filter(|value| value.abs() < 1e300);
    let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    if low > high {
        (0.0, 1.0)
    } else if high - low <= high.abs().max(1e-3) * 1e-9 {
        let padding = (high.abs() * 0.1).max(1.0);
        (low - padding, high + padding)
    } else {
        (low, high)
    }
}

/// Renders polylines, or polygons if `is_filled`, scaled to the plot area. The style sheet sets their colours.
fn render_paths<'a>(paths: impl Iterator<Item = &'a [ChartPoint]>, is_filled: bool) -> Html {
    html! {
        svg viewBox={ "0 0 " (CANVAS_SIZE) " " (CANVAS_SIZE) } preserveAspectRatio="none" {
            @for points in paths.map(format_svg_points).filter(|points| !points.is_empty()) {
                @if is_filled { polygon points=(points) {} } @else { polyline points=(points) {} }
            }
        }
    }
}

/// Formats `path` as an SVG `points` attribute.
fn format_svg_points(path: &[ChartPoint]) -> String {
    let to_pixel = |fraction: f64| (fraction * f64::from(CANVAS_SIZE)).round() as i32;
    let mut points: Vec<String> = path
        .iter()
        .filter(|point| is_finite(point))
        .map(|point| format!("{},{}", to_pixel(point.0), to_pixel(point.1)))
        .collect();
    points.dedup();
    points.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extent_skips_non_finite_values_and_is_never_empty() {
        let cases: [(&[f64], _); 4] = [
            (&[], (0.0, 1.0)),
            (&[2.0, f64::NAN, -1.0, f64::INFINITY], (-1.0, 2.0)),
            (&[5.0], (4.0, 6.0)),
            (&[100.0, 100.0], (90.0, 110.0)),
        ];
        for (values, expected) in cases {
            assert_eq!(compute_extent(values.iter().copied()), expected, "{values:?}");
        }
    }
}
