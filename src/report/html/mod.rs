//! Renders self-contained HTML pages without scripts or external resources.
//!
//! Every `&str` is escaped. Charts scale with the page width, while their labels keep a fixed size.

mod axis;
mod bars;
mod chart;
mod diagram;
mod heat_map;
mod lyrics;
mod page;
mod scatter;
mod slurs;
#[cfg(test)]
mod tests;

use maud::{Html, html};

use super::terminal::escape_controls;
pub use bars::{render_bars, render_stacked_bars};
pub use chart::XyChart;
pub use diagram::{render_dendrogram, render_directed_graph};
pub use heat_map::{ColourScale, HeatMap};
pub use lyrics::{HighlightedLine, HighlightedSpan, render_highlighted_lyrics};
pub use page::{HtmlFigure, HtmlPage, is_generated_page, render_table};
pub use slurs::mask_slurs;

/// The style sheet has the classes `c0` to `c7`.
const COLOUR_COUNT: usize = 8;

fn get_series_class(series: usize) -> String {
    format!("c{}", series % COLOUR_COUNT)
}

/// Formats `fraction` as a CSS or SVG percentage.
fn format_percentage(fraction: f64) -> String {
    format!("{}%", (fraction * 1e4).round() / 100.0)
}

/// Each entry is a swatch and a series name.
fn render_legend(entries: &[(Html, &str)]) -> Html {
    html! {
        @if !entries.is_empty() {
            ul.legend { @for (swatch, name) in entries { li { (swatch) (escape_controls(name)) } } }
        }
    }
}
