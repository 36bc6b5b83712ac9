//! Horizontal bar charts with one labelled row per bar.

use maud::{Html, html};

use super::{format_percentage, get_series_class, render_legend};
use crate::report::terminal::escape_controls;

/// Each row is `(name, value, formatted value)`. Negative values extend to the left, in a second colour.
pub fn render_bars(rows: &[(String, f64, String)]) -> Html {
    let finite_or_zero = |value: f64| if value.is_finite() { value } else { 0.0 };
    let iter_values = || rows.iter().map(|row| finite_or_zero(row.1));
    let min_value = iter_values().fold(0.0, f64::min);
    let span = (iter_values().fold(0.0, f64::max) - min_value).max(f64::MIN_POSITIVE);
    html! {
        div.bars {
            @for ((name, _, value_label), value) in rows.iter().zip(iter_values()) {
                span { (escape_controls(name)) }
                div {
                    i class=(get_series_class(usize::from(value < 0.0))) style={
                        "margin-left:" (format_percentage((value.min(0.0) - min_value) / span)) ";width:" (format_percentage(value.abs() / span))
                    } {}
                }
                span.n { (escape_controls(value_label)) }
            }
        }
    }
}

/// Each row is `(name, count per series)` and is drawn as proportions, with its total. The first colours are blue,
/// orange and grey, for positive, negative and neutral.
pub fn render_stacked_bars(series_names: &[&str], rows: &[(String, Vec<f64>)]) -> Html {
    let render_swatch =
        |series| html! { svg { rect class=(get_series_class(series)) x="20%" width="60%" height="100%" {} } };
    let entries: Vec<_> =
        series_names.iter().enumerate().map(|(series, &name)| (render_swatch(series), name)).collect();
    html! {
        (render_legend(&entries))
        div.bars {
            @for (name, values) in rows {
                @let total: f64 = values.iter().sum();
                span { (escape_controls(name)) }
                div {
                    @for (series, (name, value)) in series_names.iter().zip(values).enumerate().filter(|series| *series.1.1 > 0.0) {
                        @let value_label = format!("{:.0}%", 100.0 * value / total);
                        i class=(get_series_class(series)) style={ "width:" (format_percentage(value / total)) }
                            title={ (escape_controls(name)) ": " (value_label) } {
                            @if value / total >= 0.15 { b { (value_label) } }
                        }
                    }
                }
                span.n { ((total * 100.0).round() / 100.0) }
            }
        }
    }
}
