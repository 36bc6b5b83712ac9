//! The text, table and HTML reports for `lyricknn stats`.

use std::io;

use crate::dataset::LabelledDataset;
use crate::genre::stats::{ContentWordCorpus, GenreStats, PcaProjection, compute_quantile};
use crate::metadata::taxonomy::LabelKind;
use crate::report;
use crate::report::RecordSink;
use crate::report::classification_metrics::{TextTable, add_table, make_header, render_titled_table};
use crate::report::html::{HtmlFigure, HtmlPage, XyChart, render_bars};
use crate::report::records::RecordValue;
use crate::report::terminal::{escape_controls, format_count};

pub const STATS_COLUMNS: [&str; 9] =
    ["genre", "songs", "artists", "mean_words", "median_words", "min_words", "max_words", "lexicon", "telling_words"];
/// This many of the largest genres get their own marker in the PCA chart and their own keyword chart.
const MAX_PLOTTED_GENRES: usize = 12;
const MAX_LENGTH_CHART_ROWS: usize = 40;
const MAX_HISTOGRAM_BINS: usize = 30;

pub struct GenreStatsReport<'a> {
    pub corpus: &'a ContentWordCorpus<'a>,
    pub genres: Vec<GenreStats>,
    /// The inputs, as given on the command line.
    pub input_name: String,
}

/// Returns cells in the order of [`STATS_COLUMNS`]; `keywords` is the output of [`join_keywords`].
pub fn build_stats_row<'a>(genre: &'a GenreStats, keywords: &'a str) -> Vec<RecordValue<'a>> {
    vec![
        RecordValue::Text(&genre.genre),
        genre.song_count.into(),
        genre.artist_count.into(),
        RecordValue::Fixed(genre.mean_word_count, 1),
        RecordValue::Fixed(genre.median_word_count, 1),
        genre.min_word_count.into(),
        genre.max_word_count.into(),
        genre.vocabulary_size.into(),
        RecordValue::Text(keywords),
    ]
}

pub fn join_keywords(genre: &GenreStats, separator: &str) -> String {
    genre.keywords.iter().map(|keyword| keyword.word.as_str()).collect::<Vec<_>>().join(separator)
}

impl GenreStatsReport<'_> {
    pub fn render_html(&self) -> String {
        let noun = self.get_label_noun();
        let mut page = HtmlPage::new(&format!("Statistics by {noun}"), &self.format_summary());
        add_table(&mut page, &self.build_size_table());
        page.add_section("Length").add_figures(vec![self.build_length_chart(), self.build_length_histogram()]);
        page.add_section("Map of the songs").add_figures(vec![self.build_projection_chart()]);
        let mut legend = if self.genres.len() > 1 {
            format!(
                "A bar is a word’s z-score against the other {noun}s. Beside it is the share of songs that have the \
                 word, here and elsewhere."
            )
        } else {
            "The share of songs that have the word.".into()
        };
        if self.corpus.dataset.label_kind != LabelKind::Artist {
            legend += " An artist counts for at most five songs.";
        }
        page.add_section(&self.format_keywords_title()).add_paragraph(&legend);
        let plotted_genres =
            self.select_largest_genres(MAX_PLOTTED_GENRES).into_iter().filter(|genre| !genre.keywords.is_empty());
        page.add_figures(plotted_genres.map(build_keyword_chart).collect());
        if self.genres.len() > MAX_PLOTTED_GENRES {
            add_table(&mut page, &self.build_keyword_table());
        }
        page.render()
    }

    fn get_label_noun(&self) -> &'static str {
        self.corpus.dataset.label_kind.as_noun()
    }

    fn format_summary(&self) -> String {
        let (songs, genres) =
            (format_count(self.corpus.count_songs(), "song"), format_count(self.genres.len(), self.get_label_noun()));
        format!(
            "{songs} of {}, in {genres}. Language: {}.",
            self.input_name,
            self.corpus.dataset.text_settings.language.name()
        )
    }

    fn format_keywords_title(&self) -> String {
        match self.genres.len() {
            1 => format!("Most used words, as there is no other {}", self.get_label_noun()),
            _ => "Most distinctive words".into(),
        }
    }

    fn build_size_table(&self) -> TextTable {
        let build_row = |genre: &GenreStats| {
            vec![
                genre.genre.clone(),
                genre.song_count.to_string(),
                genre.artist_count.to_string(),
                format!("{:.1}", genre.mean_word_count),
                format!("{:.1}", genre.median_word_count),
                genre.min_word_count.to_string(),
                genre.max_word_count.to_string(),
                genre.vocabulary_size.to_string(),
            ]
        };
        let names = [self.get_label_noun(), "songs", "artists", "mean words", "median", "fewest", "most", "lexicon"];
        (make_header(&names), self.genres.iter().map(build_row).collect())
    }

    fn build_keyword_table(&self) -> TextTable {
        let rows = self.genres.iter().map(|genre| vec![genre.genre.clone(), join_keywords(genre, ", ")]);
        (make_header(&[self.get_label_noun(), "words"]), rows.collect())
    }

    /// Returns the `limit` genres with the most songs, in their original order.
    fn select_largest_genres(&self, limit: usize) -> Vec<&GenreStats> {
        let mut order: Vec<usize> = (0..self.genres.len()).collect();
        order.sort_by_key(|&genre| std::cmp::Reverse(self.genres[genre].song_count));
        order.truncate(limit);
        order.sort_unstable();
        order.into_iter().map(|genre| &self.genres[genre]).collect()
    }

    fn build_length_chart(&self) -> HtmlFigure {
        let mut genres = self.select_largest_genres(MAX_LENGTH_CHART_ROWS);
        genres.sort_by(|left, right| right.median_word_count.total_cmp(&left.median_word_count));
        let names: Vec<String> = genres.iter().map(|genre| genre.genre.clone()).collect();
        let iter_rows = || genres.iter().zip((0..).map(f64::from));
        let spans: Vec<_> = iter_rows()
            .map(|(genre, row)| [0.1, 0.9].map(|fraction| (compute_quantile(&genre.word_counts, fraction), row)).into())
            .collect();
        let medians: Vec<_> = iter_rows().map(|(genre, row)| (genre.median_word_count, row)).collect();
        let chart =
            XyChart::new("Words", "").with_y_categories(&names).with_segments("", &spans).with_points("", &medians);
        let title = if names.len() < self.genres.len() {
            format!("The largest {}s", self.get_label_noun())
        } else {
            format!("Each {}", self.get_label_noun())
        };
        HtmlFigure::new(&title, "The median, on a line that spans the middle 80% of the songs.", chart.render())
    }

    fn build_length_histogram(&self) -> HtmlFigure {
        let mut lengths: Vec<usize> = self.genres.iter().flat_map(|genre| &genre.word_counts).copied().collect();
        lengths.sort_unstable();
        // Cap the lengths, because one outlier would compress all other songs into a single bin.
        let cap = 2.0 * compute_quantile(&lengths, 0.95);
        let is_capped = compute_quantile(&lengths, 1.0) > cap;
        let caption =
            if is_capped { format!("The last bar holds all songs of over {cap:.0} words.") } else { String::new() };
        let lengths: Vec<f64> = lengths.iter().map(|&word_count| cap.min(word_count as f64)).collect();
        let bin_count = (2 * lengths.len().isqrt()).min(MAX_HISTOGRAM_BINS);
        HtmlFigure::new(
            "All songs",
            &caption,
            XyChart::new("Words", "Songs").with_histogram("", &lengths, bin_count).render(),
        )
    }

    fn build_projection_chart(&self) -> HtmlFigure {
        let (projection, dataset) = (PcaProjection::new(self.corpus), self.corpus.dataset);
        let [x_label, y_label] =
            projection.axis_words.each_ref().map(|[low, high]| format!("{}  ↔  {}", low.join(", "), high.join(", ")));
        let mut names: Vec<&str> =
            self.select_largest_genres(MAX_PLOTTED_GENRES).iter().map(|genre| genre.genre.as_str()).collect();
        let mut series = vec![(Vec::new(), Vec::new()); names.len() + 1];
        for &(row, point) in &projection.points {
            let genre = &dataset.genres[dataset.labels[row] as usize];
            let (points, titles) = &mut series[names.iter().position(|name| name == genre).unwrap_or(names.len())];
            points.push(point);
            titles.push(format!("{} ({genre})", format_song_title(dataset, row)));
        }
        names.push("others");
        let mut chart = XyChart::new(&x_label, &y_label);
        for (name, (points, titles)) in names.into_iter().zip(series).filter(|(_, songs)| !songs.0.is_empty()) {
            chart = chart.with_titled_points(name, &points, titles);
        }
        let mut caption =
            "Songs with similar words lie together; hover for a title. Axis labels are the words with the largest loadings."
                .to_owned();
        if projection.points.len() < self.corpus.count_songs() {
            caption += &format!(
                " Drawn: {}, sampled evenly from the {}s.",
                format_count(projection.points.len(), "song"),
                self.get_label_noun()
            );
        }
        HtmlFigure::new("Principal components of TF-IDF", &caption, chart.render()).with_full_width()
    }
}

fn format_song_title(dataset: &LabelledDataset, row: usize) -> String {
    const MAX_TITLE_CHARS: usize = 100;
    let song = dataset.get_song(row);
    let name = match (&song.artist, &song.title) {
        (Some(artist), Some(title)) => format!("{artist} - {title}"),
        (_, title) => title.clone().unwrap_or_else(|| song.id.to_string_lossy().into()),
    };
    format!("{name:.MAX_TITLE_CHARS$}")
}

fn build_keyword_chart(genre: &GenreStats) -> HtmlFigure {
    let rows = genre.keywords.iter().map(|keyword| {
        let other_genres_suffix =
            keyword.other_genres_ratio.map_or_default(|ratio| format!(" / {:.0}%", ratio * 100.0));
        (
            keyword.word.clone(),
            keyword.score.unwrap_or(keyword.song_ratio),
            format!("{:.0}%{other_genres_suffix}", keyword.song_ratio * 100.0),
        )
    });
    HtmlFigure::new(&genre.genre, "", render_bars(&rows.collect::<Vec<_>>()))
}

impl report::CommandReport for GenreStatsReport<'_> {
    fn render_text(&self) -> String {
        let (size_table, keyword_table) = (
            render_titled_table(&format!("Each {}", self.get_label_noun()), &self.build_size_table()),
            render_titled_table(&self.format_keywords_title(), &self.build_keyword_table()),
        );
        format!("{}\n{size_table}{keyword_table}", escape_controls(&self.format_summary()))
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_header(&STATS_COLUMNS)?;
        self.genres.iter().try_for_each(|genre| sink.write_row(&build_stats_row(genre, &join_keywords(genre, " "))))
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.genres.iter().try_for_each(|genre| sink.write_json_object(genre))
    }
}
