//! The HTML page of `mood`: per-line scores of a song, and the distribution of moods in a collection.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Reason;
use crate::metadata::{SongGrouping, artist_credits, taxonomy};
use crate::mood::labels::Mood;
use crate::mood::model::MoodModel;
use crate::mood::scorer::{MoodLabelScheme, MoodScores};
use crate::report::html::{
    HighlightedLine, HighlightedSpan, HtmlFigure, HtmlPage, XyChart, render_bars, render_highlighted_lyrics,
    render_stacked_bars,
};
use crate::report::terminal::format_count;
use crate::song::Song;

/// The number of songs shown line by line: half are the most positive, and half the most negative.
const DETAILED_SONG_COUNT: usize = 4;
const MAX_CHART_GROUPS: usize = 25;
const FACETS: [&str; 4] = ["genre", "artist", "album", "folder"];

/// A group's name and its song count per mood.
type GroupMoodCounts = (String, Vec<f64>);

/// Accumulates the page's statistics, keeping the text of at most `DETAILED_SONG_COUNT` songs.
pub struct MoodPageBuilder<'a> {
    model: &'a MoodModel,
    label_scheme: MoodLabelScheme,
    grouping: Option<SongGrouping>,
    scores: Vec<f64>,
    mood_counts: BTreeMap<Mood, usize>,
    abstention_counts: BTreeMap<Reason, usize>,
    /// For each facet, the groups keyed by normalised name.
    groups: [BTreeMap<String, GroupMoodCounts>; FACETS.len()],
    /// Sorted by descending valence.
    detailed_songs: Vec<(Song, MoodScores)>,
}

impl<'a> MoodPageBuilder<'a> {
    pub fn new(model: &'a MoodModel, label_scheme: MoodLabelScheme, grouping: Option<SongGrouping>) -> Self {
        let (scores, mood_counts, abstention_counts, groups, detailed_songs) = Default::default();
        Self { model, label_scheme, grouping, scores, mood_counts, abstention_counts, groups, detailed_songs }
    }

    pub fn add_song(&mut self, song: Song, song_scores: Result<MoodScores, Reason>) {
        let song_scores = match song_scores {
            Ok(song_scores) => song_scores,
            Err(reason) => return *self.abstention_counts.entry(reason).or_default() += 1,
        };
        let prediction = self.model.predict_from_log_odds(&song_scores.log_odds);
        let (mood, moods) = (self.label_scheme.select_label(prediction).0, self.label_scheme.get_classes());
        self.scores.push(prediction.score.into());
        *self.mood_counts.entry(mood).or_default() += 1;

        let get_group_name = |grouping: SongGrouping| {
            let name = grouping.get_group_key(&song)?.1.to_string_lossy().into_owned();
            Some((name.clone(), name))
        };
        let names = [
            song.label.clone().map(|label| (taxonomy::normalise_genre_name(&label), label)),
            song.artist.clone().and_then(|artist| Some((artist_credits::make_artist_key(&artist)?, artist))),
            self.grouping.filter(|&grouping| grouping == SongGrouping::Album).and_then(get_group_name),
            get_group_name(SongGrouping::Folder),
        ];
        for (groups, (key, name)) in
            self.groups.iter_mut().zip(names).filter_map(|(groups, name)| Some((groups, name?)))
        {
            let counts = &mut groups.entry(key).or_insert_with(|| (name, vec![0.0; moods.len()])).1;
            counts.iter_mut().zip(moods).for_each(|(count, &candidate)| *count += f64::from(candidate == mood));
        }

        let index =
            self.detailed_songs.partition_point(|(_, candidate)| candidate.log_odds[0] >= song_scores.log_odds[0]);
        self.detailed_songs.insert(index, (song, song_scores));
        if self.detailed_songs.len() > DETAILED_SONG_COUNT {
            self.detailed_songs.remove(DETAILED_SONG_COUNT / 2);
        }
    }

    pub fn render_page(&self, model_name: &str) -> String {
        let subtitle = format!("Method: {}. Model: {model_name}.", self.model.get_method());
        let is_single = self.scores.len() == 1 && self.abstention_counts.is_empty();
        let title = if is_single {
            format_song_name(&self.detailed_songs[0].0)
        } else {
            format_count(self.scores.len(), "song")
        };
        let mut page = HtmlPage::new(&format!("The mood of {title}"), &subtitle);
        if let Some(centres) = self.model.get_nearest_stems() {
            page.add_callout(
                "This method's accuracy is at chance level: its clusters separate frequent words from rare ones.",
            );
            let join_stems =
                |stems: &Vec<(String, f32)>| stems.iter().map(|stem| &*stem.0).collect::<Vec<_>>().join(", ");
            let build_row = |(mood, nearest): (&Mood, _)| vec![mood.as_str().into(), join_stems(nearest)];
            page.add_table(
                &["centre", "nearest stems"],
                &Mood::BINARY_CLASSES.iter().zip(centres).map(build_row).collect::<Vec<_>>(),
            );
        }
        if !self.abstention_counts.is_empty() {
            let reasons: Vec<String> =
                self.abstention_counts.iter().map(|(reason, song_count)| format!("{song_count} {reason}")).collect();
            page.add_callout(&format!("Excluded, with no prediction: {}.", reasons.join(", ")));
        }
        if self.scores.len() > 1 {
            self.add_distribution(&mut page);
        }
        for (index, (song, song_scores)) in self.detailed_songs.iter().enumerate() {
            if self.scores.len() > DETAILED_SONG_COUNT {
                let polarity = if index < DETAILED_SONG_COUNT / 2 { "positive" } else { "negative" };
                page.add_section(&format!("Among the most {polarity}: {}", format_song_name(song)));
            } else if !is_single {
                page.add_section(&format_song_name(song));
            }
            let prediction = self.model.predict_from_log_odds(&song_scores.log_odds);
            let (mood, confidence) = self.label_scheme.select_label(prediction);
            page.add_key_metrics(&[
                ("Mood", mood.as_str().into()),
                ("Score, from −1 to +1", format!("{:+.2}", prediction.score)),
                ("Confidence", format!("{:.0}%", confidence * 100.0)),
            ]);
            add_song_figures(&mut page, self.model, song, song_scores);
        }
        page.render()
    }

    fn add_distribution(&self, page: &mut HtmlPage) {
        let (song_count, moods) = (self.scores.len() as f64, self.label_scheme.get_classes());
        let format_percentage = |mood: &Mood| {
            format!("{:.0}%", 100.0 * self.mood_counts.get(mood).map_or(0.0, |&count| count as f64) / song_count)
        };
        let mut summary_values: Vec<(&str, String)> =
            moods.iter().map(|mood| (mood.as_str(), format_percentage(mood))).collect();
        summary_values.push(("mean score", format!("{:+.2}", self.scores.iter().sum::<f64>() / song_count)));
        page.add_key_metrics(&summary_values);

        let mut chart = XyChart::new("Score", "Songs").with_x_range(-1.0, 1.0).with_histogram("", &self.scores, 20);
        let mut caption = "";
        if let MoodLabelScheme::Ternary(confidence @ 0.51..) = self.label_scheme {
            let neutral_boundary = f64::from(2.0 * confidence - 1.0);
            (chart, caption) = (
                chart.with_vertical_reference(-neutral_boundary).with_vertical_reference(neutral_boundary),
                "Scores between the dashed lines are neutral.",
            );
        }
        let mut figures = vec![HtmlFigure::new("Score distribution", caption, chart.render())];
        let class_names: Vec<&str> = moods.iter().map(|mood| mood.as_str()).collect();
        for (facet, groups) in FACETS.iter().zip(&self.groups).filter(|(_, groups)| groups.len() > 1) {
            let count_songs = |group: &GroupMoodCounts| group.1.iter().sum::<f64>();
            let compute_net_valence = |group: &GroupMoodCounts| {
                let polarity = |polarity| {
                    moods.iter().zip(&group.1).filter(move |mood_count| mood_count.0.to_valence() == polarity)
                };
                let [positive, negative] =
                    Mood::BINARY_CLASSES.map(|mood| polarity(mood).map(|mood_count| mood_count.1).sum::<f64>());
                (positive - negative) / count_songs(group)
            };
            let mut largest: Vec<&GroupMoodCounts> = groups.values().collect();
            largest.sort_by(|left, right| count_songs(right).total_cmp(&count_songs(left)));
            let mut rows: Vec<GroupMoodCounts> = largest.into_iter().take(MAX_CHART_GROUPS).cloned().collect();
            rows.sort_by(|left, right| compute_net_valence(right).total_cmp(&compute_net_valence(left)));
            let truncation_text = if groups.len() > rows.len() {
                format!(" The {} largest of {}.", rows.len(), groups.len())
            } else {
                String::new()
            };
            let caption = format!("The most positive first, with the number of songs.{truncation_text}");
            figures.push(HtmlFigure::new(&format!("By {facet}"), &caption, render_stacked_bars(&class_names, &rows)));
        }
        page.add_figures(figures);
    }
}

fn format_song_name(song: &Song) -> String {
    match (&song.artist, &song.title) {
        (Some(artist), Some(title)) => format!("{artist} - {title}"),
        (None, Some(title)) if song.path.is_none() => title.clone(),
        _ if song.id == "-" => "standard input".into(),
        _ => song.id.to_string_lossy().into(),
    }
}

/// Lines beyond this limit are not shown.
const MAX_LINE_COUNT: usize = 400;
/// The number of lines on each side that the moving average includes.
const MOVING_AVERAGE_RADIUS: usize = 2;

pub fn add_song_figures(page: &mut HtmlPage, model: &MoodModel, song: &Song, song_scores: &MoodScores) {
    let Ok(weighted_spans) = model.create_scorer().compute_weighted_spans(song) else { return };
    let text = model.get_input_text(song);
    let lines = build_weighted_lines(&text, &weighted_spans);
    let total_weight = lines.iter().map(|line| f64::from(line.weight.abs())).sum::<f64>().max(1e-9);
    let lyric_lines = lines.iter().filter(|line| !line.spans.is_empty());
    let weights: Vec<f64> = lyric_lines.map(|line| 100.0 * f64::from(line.weight) / total_weight).collect();
    let iter_points = || weights.iter().enumerate().map(|(line_index, &weight)| (line_index as f64 + 1.0, weight));
    let (positive_points, negative_points): (Vec<_>, Vec<_>) = iter_points().partition(|&(_, weight)| weight >= 0.0);
    let compute_moving_average = |(line_index, (x, _)): (usize, (f64, f64))| {
        let window = &weights[line_index.saturating_sub(MOVING_AVERAGE_RADIUS)
            ..weights.len().min(line_index + MOVING_AVERAGE_RADIUS + 1)];
        (x, window.iter().sum::<f64>() / window.len() as f64)
    };
    let chart = XyChart::new("Line", "Contribution to the score, %")
        .with_bars("positive", &positive_points, 0.8)
        .with_bars("negative", &negative_points, 0.8)
        .with_line("mean of five lines", &iter_points().enumerate().map(compute_moving_average).collect::<Vec<_>>());

    let mut words: Vec<(String, f64, String)> = song_scores
        .words
        .iter()
        .map(|(word, weight)| (word.clone(), f64::from(*weight), format!("{weight:+.2}")))
        .collect();
    words.sort_by(|left, right| right.1.total_cmp(&left.1));
    let truncation_text = if text.lines().count() > MAX_LINE_COUNT {
        format!("The first {MAX_LINE_COUNT} lines.")
    } else {
        String::new()
    };
    page.add_figures(vec![
        HtmlFigure::new(
            "Score by line",
            "A bar for each line. The lines that repeat a word share its weight.",
            chart.render(),
        ),
        HtmlFigure::new("Top words", "The highest-weighted positive and negative words.", render_bars(&words)),
        HtmlFigure::new("Line by line", &truncation_text, render_highlighted_lyrics(&lines, "positive", "negative"))
            .with_full_width(),
    ]);
}

fn build_weighted_lines(text: &str, weighted_spans: &[(Range<usize>, f32)]) -> Vec<HighlightedLine> {
    let (mut weighted_spans, mut start) = (weighted_spans.iter().peekable(), 0);
    let build_line = |line: &str| {
        let (mut spans, mut offset, end) = (Vec::new(), start, start + line.len());
        let mut push_span = |range: Range<usize>, weight: f32| {
            spans.extend((!range.is_empty()).then(|| HighlightedSpan {
                text: text[range].into(),
                weight,
                is_ignored: false,
            }));
        };
        while let Some((word_range, weight)) = weighted_spans.next_if(|(word_range, _)| word_range.end <= end) {
            push_span(offset..word_range.start, 0.0);
            push_span(word_range.clone(), *weight);
            offset = word_range.end;
        }
        push_span(offset..end, 0.0);
        start = end + 1;
        HighlightedLine { weight: spans.iter().map(|span| span.weight).sum(), spans }
    };
    text.split_terminator('\n').take(MAX_LINE_COUNT).map(build_line).collect()
}
