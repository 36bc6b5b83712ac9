//! Renders explanations as an HTML page.

use std::path::Path;

use maud::html;

use super::content::{
    DEFAULT_TOP_WORD_COUNT, ExplainedSong, ExplanationContext, build_neighbour_table, compute_highlight_threshold,
    describe_contrast_class, describe_margin, describe_method, describe_vote, describe_weights, format_parts,
    format_percent, format_weight, get_legend_labels, select_top_words, split_into_spans,
};
use crate::genre::explain::{Explanation, WeightedLine, WeightedWord};
use crate::report::html::{
    HighlightedLine, HighlightedSpan, HtmlFigure, HtmlPage, mask_slurs, render_bars, render_highlighted_lyrics,
    render_table,
};
use crate::report::terminal::{escape_controls, format_count};

pub const MAX_SONGS_PER_PAGE: usize = 100;
const MAX_SHOWN_GENRES: usize = 6;

impl Explanation {
    /// Returns the page of `lyricknn explain --html` in an iframe, for a notebook or another page. It has no scripts or
    /// external references, and its styles are scoped to the iframe. Slurs are masked unless `show_slurs` is set.
    pub fn to_html(&self, show_slurs: bool) -> String {
        let mut page = HtmlPage::new(&format_prediction(self), &describe_method(self));
        add_explanation(&mut page, self, DEFAULT_TOP_WORD_COUNT);
        let page = if show_slurs { page.render() } else { mask_slurs(&page.render()) };
        let style = "width:100%;height:48rem;border:0";
        html! { iframe title="Explanation" sandbox="" style=(style) srcdoc=(page) {} }.into_string()
    }
}

/// `songs` are the first of `total_count` explained songs.
pub fn render_explanation_page(context: &ExplanationContext, songs: &[ExplainedSong], total_count: usize) -> String {
    let method_description =
        songs.iter().find_map(|song| song.explanation.as_ref().ok()).map(describe_method).unwrap_or_default();
    let source = format!("Method {}, model {}. {method_description}", context.method, context.model_name);
    let mut page = match songs {
        [song] => HtmlPage::new(&format_heading(context, song), &format!("{}. {source}", song.id.display())),
        _ => HtmlPage::new(&format!("The {}s of {}", context.label_noun, format_count(songs.len(), "song")), &source),
    };
    if total_count > songs.len() {
        page.add_callout(&format!("These are the first {} of {}.", songs.len(), format_count(total_count, "song")));
    }
    for song in songs {
        if songs.len() > 1 {
            page.add_section(&format_heading(context, song)).add_paragraph(&song.id.to_string_lossy());
        }
        if let Ok(explanation) = &song.explanation {
            add_explanation(&mut page, explanation, context.top_word_count);
        }
    }
    page.render()
}

fn format_prediction(explanation: &Explanation) -> String {
    format!("{}, {}", explanation.genre, format_percent(explanation.confidence))
}

fn format_heading(context: &ExplanationContext, song: &ExplainedSong) -> String {
    let file_name = Path::new(&song.id).file_name().unwrap_or(&song.id).to_string_lossy();
    let name = song.title.as_deref().unwrap_or(&file_name);
    match &song.explanation {
        Ok(explanation) => format!("“{name}”: {}", format_prediction(explanation)),
        Err(reason) => format!("“{name}”: no {} ({reason})", context.label_noun),
    }
}

fn add_explanation(page: &mut HtmlPage, explanation: &Explanation, top_word_count: usize) {
    describe_contrast_class(explanation)
        .iter()
        .chain(&explanation.cautions)
        .for_each(|text| _ = page.add_callout(text));
    let is_shown = |&(rank, (genre, _)): &(usize, &(String, f32))| {
        rank < MAX_SHOWN_GENRES || explanation.against.as_ref() == Some(genre)
    };
    let genre = |(_, (genre, probability)): (_, &(String, f32))| {
        (genre.clone(), f64::from(*probability), format_percent(*probability))
    };
    let genres = render_bars(&explanation.ranking.iter().enumerate().filter(is_shown).map(genre).collect::<Vec<_>>());
    let [positive_words, negative_words] = select_top_words(explanation, top_word_count);
    let word = |word: &&WeightedWord| (word.word.clone(), f64::from(word.weight), format_weight(word.weight));
    let words = render_bars(&positive_words.iter().chain(negative_words.iter().rev()).map(word).collect::<Vec<_>>());
    let parts: Vec<_> =
        format_parts(explanation).map(|(name, weight, text)| (name.into(), weight.into(), text)).collect();
    let side_panel = html! {
        (genres)
        @if !explanation.parts.is_empty() {
            p {} h3 { "Parts of the " (escape_controls(&describe_margin(explanation))) } (render_bars(&parts))
        }
        p {} h3 { "Top words" } (words)
    };

    let [positive, negative] = get_legend_labels(explanation);
    let mut figures = vec![
        HtmlFigure::new(
            "Lyrics",
            "",
            render_highlighted_lyrics(&build_highlighted_lines(explanation), &positive, &negative),
        ),
        HtmlFigure::new("Probabilities", &describe_weights(explanation), side_panel),
    ];
    if !explanation.neighbours.is_empty() {
        let (header, rows) = build_neighbour_table(explanation);
        figures.push(
            HtmlFigure::new("Nearest training songs", &describe_vote(explanation), render_table(&header, &rows))
                .with_full_width(),
        );
    }
    page.add_figures(figures);
}

fn build_highlighted_lines(explanation: &Explanation) -> Vec<HighlightedLine> {
    let threshold = compute_highlight_threshold(explanation);
    let highlight_line = |line: &WeightedLine| {
        let mut spans = Vec::new();
        split_into_spans(line, threshold, |text, weight| {
            spans.push(HighlightedSpan {
                text: text.into(),
                weight: weight.unwrap_or(0.0),
                is_ignored: weight.is_none(),
            });
        });
        HighlightedLine { spans, weight: line.weight }
    };
    explanation.lines.iter().map(highlight_line).collect()
}
