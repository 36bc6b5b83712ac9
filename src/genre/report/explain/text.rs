//! Renders an explanation as terminal text. Colour is redundant with the brackets and signs.

use std::borrow::Cow;
use std::fmt::Write;

use super::content::{
    ExplainedSong, ExplanationContext, build_neighbour_table, compute_highlight_threshold, describe_contrast_class,
    describe_margin, describe_method, describe_vote, describe_weights, format_parts, format_percent, format_weight,
    get_legend_labels, select_top_words, split_into_spans,
};
use crate::genre::explain::{Explanation, WeightedLine, WeightedWord};
use crate::report::terminal::{
    ACCENT_STYLE, BOLD_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, escape_controls, render_table,
};

/// The line-weight indicators, by ascending magnitude.
const POSITIVE_INDICATORS: [&str; 4] = ["   ", "  +", " ++", "+++"];
const NEGATIVE_INDICATORS: [&str; 4] = ["   ", "  -", " --", "---"];
const RUNNER_UP_COUNT: usize = 2;

pub fn render_explanation_text(context: &ExplanationContext, song: &ExplainedSong) -> String {
    let id = apply_style(BOLD_STYLE, song.id.display());
    let explanation = match &song.explanation {
        Ok(explanation) => explanation,
        Err(reason) => return format!("{id}: no {} ({})\n\n", context.label_noun, apply_style(WARNING_STYLE, reason)),
    };
    let format_genre = |(genre, probability): &(String, f32)| format!("{genre} {}", format_percent(*probability));
    let ranking: Vec<String> = explanation.ranking.iter().take(1 + RUNNER_UP_COUNT).map(format_genre).collect();
    let source = format!("{}, model {}", context.method, context.model_name);
    let details = apply_style(DIM_STYLE, format_args!("(then {}; {source})", ranking[1..].join(", ")));
    let mut sections = vec![format!(
        "{id}: {} {details}\n{}\n",
        apply_style(ACCENT_STYLE, &ranking[0]),
        apply_style(DIM_STYLE, describe_method(explanation))
    )];
    sections.extend(describe_contrast_class(explanation).map(|text| apply_style(BOLD_STYLE, text) + "\n"));
    sections.extend(explanation.cautions.iter().map(|warning| apply_style(WARNING_STYLE, warning) + "\n"));
    sections.extend([render_lyrics(explanation), render_word_table(context, explanation)]);
    sections.extend((!explanation.parts.is_empty()).then(|| render_parts(explanation)));
    if !explanation.neighbours.is_empty() {
        let (header, rows) = build_neighbour_table(explanation);
        let neighbours = render_table(&header, &rows);
        let heading = apply_style(BOLD_STYLE, "Nearest training songs");
        sections.push(format!("{heading}\n{neighbours}{}\n", escape_controls(&describe_vote(explanation))));
    }
    sections.join("\n") + "\n"
}

fn render_lyrics(explanation: &Explanation) -> String {
    let (lines, threshold) = (&explanation.lines, compute_highlight_threshold(explanation));
    let [positive, negative] = get_legend_labels(explanation);
    let words = || lines.iter().flat_map(|line| &line.words);
    let has_negative = lines.iter().any(|line| line.weight < 0.0) || words().any(|word| word.weight < -threshold);
    let legend_entries = [
        Some(format!("[word] and + line: {positive}")),
        has_negative.then(|| "{word} and - line: ".to_owned() + &negative),
        words().any(|word| !word.is_read).then(|| "~text~: not read".to_owned()),
    ];
    let legend = apply_style(DIM_STYLE, legend_entries.into_iter().flatten().collect::<Vec<_>>().join("   "));
    let max_weight = lines.iter().map(|line| line.weight.abs()).fold(f32::MIN_POSITIVE, f32::max);
    let mut text = legend + "\n\n";
    text.reserve(lines.len() * 96);
    for line in lines {
        append_line(line, max_weight, threshold, &mut text);
        text.push('\n');
    }
    text
}

fn append_line(line: &WeightedLine, max_weight: f32, threshold: f32, text: &mut String) {
    if line.text.is_empty() {
        return;
    }
    let (indicators, style) =
        if line.weight < 0.0 { (NEGATIVE_INDICATORS, WARNING_STYLE) } else { (POSITIVE_INDICATORS, ACCENT_STYLE) };
    let indicator = indicators[(line.weight.abs() / max_weight * (indicators.len() - 1) as f32).round() as usize];
    // Writing to a string cannot fail.
    let _ = if indicator == indicators[0] {
        text.write_str("     ")
    } else {
        write!(text, "{style}{indicator}{style:#}  ")
    };
    let has_controls = matches!(escape_controls(&line.text), Cow::Owned(_));
    split_into_spans(line, threshold, |span, weight| {
        let span = if has_controls { escape_controls(span) } else { span.into() };
        let _ = match weight {
            None => write!(text, "{DIM_STYLE}~{span}~{DIM_STYLE:#}"),
            Some(0.0) => text.write_str(&span),
            Some(..0.0) => write!(text, "{WARNING_STYLE}{{{span}}}{WARNING_STYLE:#}"),
            Some(_) => write!(text, "{ACCENT_STYLE}[{span}]{ACCENT_STYLE:#}"),
        };
    });
}

fn render_parts(explanation: &Explanation) -> String {
    let (names, weights): (Vec<&str>, Vec<String>) =
        format_parts(explanation).map(|(name, _, text)| (name, text)).unzip();
    let heading = apply_style(BOLD_STYLE, format_args!("Parts of the {}", describe_margin(explanation)));
    format!("{heading}\n{}", render_table(&names, &[weights]))
}

/// Renders the positive and negative top words side by side.
fn render_word_table(context: &ExplanationContext, explanation: &Explanation) -> String {
    let names = get_legend_labels(explanation);
    let lists: Vec<(&String, Vec<&WeightedWord>)> = names
        .iter()
        .zip(select_top_words(explanation, context.top_word_count))
        .filter(|(_, words)| !words.is_empty())
        .collect();
    let Some(row_count) = lists.iter().map(|(_, words)| words.len()).max() else {
        return "Only stop words affect the prediction's margin.\n".into();
    };
    let header: Vec<&str> = lists.iter().flat_map(|(name, _)| [name.as_str(), "count", "weight"]).collect();
    let cells = |word: &&WeightedWord| [word.word.clone(), word.count.to_string(), format_weight(word.weight)];
    let row = |rank| lists.iter().flat_map(|(_, words)| words.get(rank).map(cells).unwrap_or_default()).collect();
    render_table(&header, &(0..row_count).map(row).collect::<Vec<_>>())
        + &apply_style(DIM_STYLE, describe_weights(explanation))
        + "\n"
}
