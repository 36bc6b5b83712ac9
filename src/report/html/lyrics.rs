//! Renders lyrics with words and lines highlighted by weight.

use maud::{Html, html};

use super::format_percentage;
use crate::report::terminal::escape_controls;

/// Spans whose absolute weight is below this fraction of the maximum are not highlighted.
const MIN_HIGHLIGHT_RATIO: f32 = 0.05;

/// A substring of a line. A positive `weight` supports the prediction, a negative one opposes it, and 0 is not
/// highlighted.
#[derive(Clone, Debug, Default)]
pub struct HighlightedSpan {
    pub text: String,
    pub weight: f32,
    /// The span was not part of the model input.
    pub is_ignored: bool,
}

/// The spans of a line, including whitespace, and its signed weight. A line without spans separates sections.
#[derive(Clone, Debug, Default)]
pub struct HighlightedLine {
    pub spans: Vec<HighlightedSpan>,
    pub weight: f32,
}

/// Weights are scaled by the maximum absolute weight. `positive_label` and `negative_label` are the legend entries,
/// such as "for Country".
pub fn render_highlighted_lyrics(lines: &[HighlightedLine], positive_label: &str, negative_label: &str) -> Html {
    let iter_spans = || lines.iter().flat_map(|line| &line.spans);
    let max_span_weight = iter_spans().map(|span| span.weight.abs()).fold(f32::MIN_POSITIVE, f32::max);
    let max_line_weight = lines.iter().map(|line| line.weight.abs()).fold(f32::MIN_POSITIVE, f32::max);
    let get_sign_class = |weight: f32| if weight < 0.0 { "c1 against" } else { "c0" };
    let format_intensity = |ratio: f32| format!("--w:{}", format_percentage(f64::from(ratio.abs())));
    html! {
        ul.legend {
            li { mark.c0 style="--w:70%" { (escape_controls(positive_label)) } }
            @if iter_spans().any(|span| span.weight < 0.0) { li { mark.c1.against style="--w:70%" { (escape_controls(negative_label)) } } }
            @if iter_spans().any(|span| span.is_ignored) { li { s { "not read" } } }
            @if lines.iter().any(|line| line.weight != 0.0) { li { "A bar shows its line’s weight." } }
        }
        div.lyrics {
            @for line in lines {
                div title=[(line.weight != 0.0).then(|| format!("line: {:+.3}", line.weight))] {
                    i class=(get_sign_class(line.weight)) style=(format_intensity(line.weight / max_line_weight)) {}
                    p dir="auto" {
                        @for span in &line.spans {
                            @let text = span.text.replace('\t', " ");
                            @if span.is_ignored {
                                s { (escape_controls(&text)) }
                            } @else if span.weight.abs() >= MIN_HIGHLIGHT_RATIO * max_span_weight && span.weight != 0.0 {
                                mark class=(get_sign_class(span.weight)) style=(format_intensity(span.weight / max_span_weight))
                                    title=(format!("{:+.3}", span.weight)) { (escape_controls(&text)) }
                            } @else {
                                (escape_controls(&text))
                            }
                        }
                    }
                }
            }
        }
    }
}
