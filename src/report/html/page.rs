//! The HTML page builder, with figures and tables.

use maud::{DOCTYPE, Html, html};

use super::scatter;
use crate::report::terminal::{escape_controls, is_numeric_cell};

const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// An HTML page, built by appending elements.
pub struct HtmlPage {
    title: String,
    body: String,
}

impl HtmlPage {
    /// `subtitle` describes the input data.
    pub fn new(title: &str, subtitle: &str) -> Self {
        let header = html! { header { p.brand { "lyricknn" } h1 { (escape_controls(title)) } p { (escape_controls(subtitle)) } } };
        Self { title: escape_controls(title).into(), body: header.into_string() }
    }

    pub fn add_section(&mut self, heading: &str) -> &mut Self {
        self.add_markup(html! { h2 { (escape_controls(heading)) } })
    }

    pub fn add_paragraph(&mut self, text: &str) -> &mut Self {
        self.add_markup(html! { p { (escape_controls(text)) } })
    }

    /// Adds a highlighted paragraph, for a result or a warning.
    pub fn add_callout(&mut self, text: &str) -> &mut Self {
        self.add_markup(html! { p.callout { (escape_controls(text)) } })
    }

    /// Adds `(name, value)` pairs in large type.
    pub fn add_key_metrics(&mut self, metrics: &[(&str, String)]) -> &mut Self {
        self.add_markup(html! {
            dl.keys { @for (name, value) in metrics { div { dt { (escape_controls(name)) } dd { (escape_controls(value)) } } } }
        })
    }

    pub fn add_table(&mut self, header: &[&str], rows: &[Vec<String>]) -> &mut Self {
        self.add_markup(html! { div.card { (render_table(header, rows)) } })
    }

    /// Adds `figures` in a grid of two columns, or one on narrow screens.
    pub fn add_figures(&mut self, figures: Vec<HtmlFigure>) -> &mut Self {
        self.add_markup(html! {
            div.figures {
                @for figure in figures {
                    figure.card.wide[figure.is_full_width] {
                        h3 { (escape_controls(&figure.title)) }
                        (figure.content)
                        @if !figure.caption.is_empty() { figcaption { (escape_controls(&figure.caption)) } }
                    }
                }
            }
        })
    }

    pub fn add_markup(&mut self, markup: Html) -> &mut Self {
        self.body += &markup.into_string();
        self.body.push('\n');
        self
    }

    pub fn render(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="generator" content="lyricknn";
                    meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("page.css"))) }
                }
                body { (scatter::render_marker_definitions()) main { (Html::from_already_escaped(self.body.clone())) } }
            }
        };
        page.into_string() + "\n"
    }
}

/// Whether `prefix`, the start of a file, contains the lyricknn generator tag.
pub fn is_generated_page(prefix: &[u8]) -> bool {
    memchr::memmem::find(prefix, br#"<meta name="generator" content="lyricknn">"#).is_some()
}

/// A card that contains a chart, a table or lyrics.
pub struct HtmlFigure {
    title: String,
    caption: String,
    content: Html,
    is_full_width: bool,
}

impl HtmlFigure {
    /// `caption` may be empty.
    pub fn new(title: &str, caption: &str, content: Html) -> Self {
        Self { title: title.into(), caption: caption.into(), content, is_full_width: false }
    }

    /// Makes the figure span both grid columns.
    pub fn with_full_width(self) -> Self {
        Self { is_full_width: true, ..self }
    }
}

/// Renders a horizontally scrollable table. Numeric columns are right-aligned.
pub fn render_table(header: &[&str], rows: &[Vec<String>]) -> Html {
    let is_numeric_column =
        |column| rows.iter().filter_map(|row| row.get(column)).all(|cell: &String| is_numeric_cell(cell));
    let numeric_columns = Vec::from_fn(header.len(), is_numeric_column);
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr { @for (name, &is_numeric) in header.iter().zip(&numeric_columns) { th.n[is_numeric] { (escape_controls(name)) } } } }
                tbody {
                    @for row in rows {
                        tr { @for (cell, &is_numeric) in row.iter().zip(&numeric_columns) { td.n[is_numeric] { (escape_controls(cell)) } } }
                    }
                }
            }
        }
    }
}
