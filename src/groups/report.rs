//! Renders group summaries as text, records and an HTML page.

use std::io;

use super::summary::{GroupEstimate, GroupSummary, parse_axis_value};
use crate::report::html::{HtmlFigure, HtmlPage, XyChart};
use crate::report::records::RecordValue;
use crate::report::terminal::{BOLD_STYLE, apply_style, escape_controls, format_count, render_table};
use crate::report::{CommandReport, RecordSink};

/// The style features in text and HTML. Records have all of them.
const DISPLAYED_STYLE_FEATURES: [&str; 6] = [
    "log_word_count",
    "distinct_line_ratio",
    "adjacent_rhyme_rate",
    "sqrt_first_person_singular_rate",
    "sqrt_second_person_rate",
    "sqrt_mean_word_length",
];
const MAX_TEXT_GENRES: usize = 6;
const MAX_PLOTTED_GENRES: usize = 16;
/// The number of largest groups in a chart whose groups are categories.
const MAX_PLOTTED_CATEGORIES: usize = 25;
const DECIMAL_PLACES: u8 = 4;
const INTERVAL_DESCRIPTION: &str = "Intervals are 95% confidence intervals, clustered by artist.";

pub struct GroupReport<'a> {
    /// The value of `--by`.
    pub group_noun: &'a str,
    /// Not empty.
    pub groups: Vec<GroupSummary>,
}

/// One part of a summary.
struct ReportSection {
    title: &'static str,
    column_prefix: &'static str,
    get_estimates: fn(&GroupSummary) -> &[GroupEstimate],
}

const SECTIONS: [ReportSection; 3] = [
    ReportSection { title: "Genre shares", column_prefix: "genre", get_estimates: |group| &group.genres },
    ReportSection { title: "Mood shares and mean score", column_prefix: "mood", get_estimates: |group| &group.moods },
    ReportSection { title: "Style", column_prefix: "style", get_estimates: |group| &group.style },
];

impl GroupReport<'_> {
    fn format_summary(&self) -> String {
        let song_count = self.groups.iter().map(|group| group.song_count).sum();
        let source = self.groups[0].genre_source.map_or_default(|source| format!(" Genres are from {source}."));
        let (songs, groups) = (format_count(song_count, "song"), format_count(self.groups.len(), "group"));
        format!("{songs} in {groups}, by {}.{source} {INTERVAL_DESCRIPTION}", self.group_noun)
    }

    /// Returns the index and name of each estimate of `section` that a reader sees.
    fn select_estimates(&self, section: &ReportSection, max_count: usize) -> Vec<(usize, &str)> {
        let names = (section.get_estimates)(&self.groups[0]).iter().map(|estimate| estimate.name.as_str());
        let is_displayed =
            |(_, name): &(usize, &str)| section.column_prefix != "style" || DISPLAYED_STYLE_FEATURES.contains(name);
        names.enumerate().filter(is_displayed).take(max_count).collect()
    }

    pub fn render_html(&self) -> String {
        let mut page = HtmlPage::new(&format!("Songs by {}", self.group_noun), &self.format_summary());
        for section in &SECTIONS {
            let estimates = self.select_estimates(section, MAX_PLOTTED_GENRES);
            if !estimates.is_empty() {
                let figures = estimates.into_iter().map(|(index, name)| self.build_figure(section, index, name));
                page.add_section(section.title).add_figures(figures.collect());
            }
        }
        let build_row = |group: &GroupSummary| {
            vec![group.name.clone(), group.song_count.to_string(), group.artist_count.to_string()]
        };
        let rows: Vec<Vec<String>> = self.groups.iter().map(build_row).collect();
        page.add_section("Group sizes").add_table(&[self.group_noun, "songs", "artists"], &rows).render()
    }

    /// Plots a line with a band if every group is a number, such as a year, and otherwise one row per group.
    fn build_figure(&self, section: &ReportSection, index: usize, name: &str) -> HtmlFigure {
        let get_span = |group: &GroupSummary| {
            let estimate = &(section.get_estimates)(group)[index];
            estimate.value.map(|value| (value, estimate.interval))
        };
        let axis_values: Option<Vec<f64>> = self.groups.iter().map(|group| parse_axis_value(&group.name)).collect();
        if let Some(axis_values) = axis_values.filter(|values| values.len() > 1) {
            let spans = axis_values.into_iter().zip(&self.groups).filter_map(|(x, group)| Some((x, get_span(group)?)));
            let points: Vec<_> = spans.clone().map(|(x, (y, _))| (x, y)).collect();
            let band: Vec<_> =
                spans.filter_map(|(x, (_, interval))| interval.map(|[low, high]| (x, low, high))).collect();
            let chart = XyChart::new(self.group_noun, "").with_band("", &band).with_line("", &points);
            return HtmlFigure::new(name, "", chart.with_points("", &points).render());
        }
        let mut largest: Vec<&GroupSummary> = self.groups.iter().collect();
        largest.sort_by_key(|group| std::cmp::Reverse(group.song_count));
        largest.truncate(MAX_PLOTTED_CATEGORIES);
        let names: Vec<String> = largest.iter().map(|group| group.name.clone()).collect();
        let spans = (0..).map(f64::from).zip(&largest).filter_map(|(row, group)| Some((row, get_span(group)?)));
        let points: Vec<_> = spans.clone().map(|(row, (value, _))| (value, row)).collect();
        let segments: Vec<_> =
            spans.filter_map(|(row, (_, interval))| Some(interval?.map(|end| (end, row)).into())).collect();
        let chart =
            XyChart::new("", "").with_y_categories(&names).with_segments("", &segments).with_points("", &points);
        let is_truncated = names.len() < self.groups.len();
        let caption = if is_truncated { format!("The {} largest groups.", names.len()) } else { String::new() };
        HtmlFigure::new(name, &caption, chart.render())
    }
}

fn format_estimate(estimate: &GroupEstimate) -> String {
    let interval = estimate.interval.map_or_default(|[low, high]| format!(" ({low:.2} to {high:.2})"));
    estimate.value.map_or_default(|value| format!("{value:.2}{interval}"))
}

impl CommandReport for GroupReport<'_> {
    fn render_text(&self) -> String {
        let mut text = format!("{}\n", escape_controls(&self.format_summary()));
        for section in &SECTIONS {
            let estimates = self.select_estimates(section, MAX_TEXT_GENRES);
            // Three estimates per table fit a terminal of 100 columns.
            for (chunk_index, chunk) in estimates.chunks(3).enumerate() {
                let header: Vec<&str> =
                    [self.group_noun, "songs"].into_iter().chain(chunk.iter().map(|&(_, name)| name)).collect();
                let build_row = |group: &GroupSummary| {
                    let cells = chunk.iter().map(|&(index, _)| format_estimate(&(section.get_estimates)(group)[index]));
                    [group.name.clone(), group.song_count.to_string()].into_iter().chain(cells).collect()
                };
                if chunk_index == 0 {
                    text += &format!("\n{}", apply_style(BOLD_STYLE, section.title));
                }
                text += &format!("\n{}", render_table(&header, &self.groups.iter().map(build_row).collect::<Vec<_>>()));
            }
        }
        if self.groups[0].genres.len() > MAX_TEXT_GENRES {
            text += &format!("\nThese are the {MAX_TEXT_GENRES} most frequent genres; --format csv has all of them.\n");
        }
        text
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let mut names = ["id", "songs", "artists"].map(String::from).to_vec();
        for ReportSection { column_prefix, get_estimates, .. } in &SECTIONS {
            for GroupEstimate { name, .. } in get_estimates(&self.groups[0]) {
                names.extend(["", "_low", "_high"].map(|suffix| format!("{column_prefix}_{name}{suffix}")));
            }
        }
        sink.write_header(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
        for group in &self.groups {
            let mut cells = vec![RecordValue::Text(&group.name), group.song_count.into(), group.artist_count.into()];
            for estimate in SECTIONS.iter().flat_map(|section| (section.get_estimates)(group)) {
                let [low, high] = estimate.interval.unwrap_or([f64::NAN; 2]);
                let values = [estimate.value.unwrap_or(f64::NAN), low, high];
                cells.extend(values.map(|value| RecordValue::Fixed(value, DECIMAL_PLACES)));
            }
            sink.write_row(&cells)?;
        }
        Ok(())
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.groups.iter().try_for_each(|group| sink.write_json_object(group))
    }
}
