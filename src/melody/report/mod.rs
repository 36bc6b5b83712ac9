//! Text, table, JSON and HTML reports for the `melody` commands.

mod clusters;
pub mod page;

use std::io;

use serde_json::json;

use super::distance_matrix::DistanceMatrix;
use super::evaluate::RetrievalMetrics;
use super::measure::DistanceMeasure;
use super::measure::spectrum::GraphSpectrum;
use super::search::MelodyHit;
use super::tune::Tune;
use crate::ml::top_k::sort_top_k;
use crate::report::records::{RecordValue, to_json_line};
use crate::report::terminal::{BOLD_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, format_count, render_table};
use crate::report::{CommandReport, RecordSink};
pub use clusters::{ClusterReport, GridReport, GridResult};

/// A dendrogram with more leaves is truncated to this many top-level branches.
const MAX_DENDROGRAM_LEAVES: usize = 60;

/// Returns the command-line name of a measure or method.
pub fn get_cli_name(value: impl Into<&'static str>) -> String {
    value.into().to_owned()
}

fn truncate_text(text: &str, max_char_count: usize) -> String {
    if text.chars().count() <= max_char_count {
        text.into()
    } else {
        text.chars().take(max_char_count - 1).chain(['…']).collect()
    }
}

/// Formats `value` with the precision that gives `max_distance` about four significant digits.
fn format_distance(value: f64, max_distance: f64) -> String {
    let decimal_count = [1000.0, 100.0, 10.0].iter().position(|&limit| max_distance >= limit).unwrap_or(3);
    format!("{value:.decimal_count$}")
}

/// The text report prints the full matrix only up to this many tunes.
const MAX_MATRIX_COLUMNS: usize = 40;
const NEIGHBOUR_COUNT: usize = 3;

pub struct DistanceReport<'a> {
    pub measure: DistanceMeasure,
    pub names: Vec<&'a str>,
    pub matrix: &'a DistanceMatrix,
    pub spectra: Option<&'a [GraphSpectrum]>,
}

impl CommandReport for DistanceReport<'_> {
    /// Renders the matrix or, above `MAX_MATRIX_COLUMNS` tunes, each tune's nearest neighbours.
    fn render_text(&self) -> String {
        let Self { names, matrix, spectra, .. } = self;
        let max_distance = matrix.condensed().iter().copied().fold(0.0, f64::max);
        let build_row_header =
            |tune_index: usize| vec![(tune_index + 1).to_string(), truncate_text(names[tune_index], 28)];
        let build_header =
            |count: usize| ["#".into(), "name".into()].into_iter().chain((1..=count).map(|number| number.to_string()));
        if names.len() > MAX_MATRIX_COLUMNS {
            let rows = matrix.map_rows(&|tune_index, row| {
                let mut neighbours: Vec<usize> = (0..row.len()).filter(|&neighbour| neighbour != tune_index).collect();
                sort_top_k(&mut neighbours, NEIGHBOUR_COUNT, |&left, &right| {
                    row[left].total_cmp(&row[right]).then(left.cmp(&right))
                });
                let format_neighbour = |&neighbour: &usize| {
                    format!("{} {}", format_distance(row[neighbour], max_distance), truncate_text(names[neighbour], 24))
                };
                build_row_header(tune_index).into_iter().chain(neighbours.iter().map(format_neighbour)).collect()
            });
            let message =
                apply_style(DIM_STYLE, "The matrix is too wide to show; --format csv, tsv or json prints all of it.");
            return format!("{}{message}\n", render_table(&["#", "name", "nearest", "second", "third"], &rows));
        }
        let rows = matrix.map_rows(&|tune_index, row| {
            build_row_header(tune_index)
                .into_iter()
                .chain(row.iter().map(|&distance| format_distance(distance, max_distance)))
                .collect()
        });
        let mut text = render_table(&build_header(names.len()).collect::<Vec<_>>(), &rows);
        if let Some(spectra) = spectra {
            let build_row = |tune_index: usize| {
                [build_row_header(tune_index), spectra[tune_index].map(|value| format!("{value:.5}")).into()].concat()
            };
            let rows = Vec::from_fn(names.len(), build_row);
            text += &format!(
                "\n{}\n{}",
                apply_style(BOLD_STYLE, "Spectra"),
                render_table(&build_header(12).collect::<Vec<_>>(), &rows)
            );
        }
        text
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_header(&[&["name"], &self.names[..]].concat())?;
        for (row, name) in self.names.iter().enumerate() {
            let cells = std::iter::once(RecordValue::Text(name))
                .chain(self.matrix.get_row(row).into_iter().map(RecordValue::Number));
            sink.write_row(&cells.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let writer = sink.get_writer();
        write!(writer, "{{\"measure\":\"{}\",\"names\":", get_cli_name(self.measure))?;
        writer.write_all(to_json_line(&self.names)?.trim_ascii_end())?;
        if let Some(spectra) = self.spectra {
            write!(writer, ",\"spectra\":{}", serde_json::to_string(spectra)?)?;
        }
        // Write one row at a time, because the serialised matrix is several times larger than the matrix in memory.
        for row in 0..self.matrix.size() {
            writer.write_all(if row == 0 { b",\"distances\":[" } else { b"," })?;
            writer.write_all(&serde_json::to_vec(&self.matrix.get_row(row))?)?;
        }
        writer.write_all(b"]}\n")
    }
}

const SEARCH_COLUMNS: [&str; 11] =
    ["query", "rank", "name", "distance", "start", "end", "query_start", "query_end", "semitones", "passage", "file"];

pub struct SearchReport<'a> {
    pub queries: &'a [Tune],
    /// One list of hits per query.
    pub hits: &'a [Vec<MelodyHit>],
    pub collection: &'a [Tune],
}

impl CommandReport for SearchReport<'_> {
    fn render_text(&self) -> String {
        let Self { queries, hits, collection } = *self;
        let build_row = |(rank, MelodyHit { tune_index, distance, passage }): (usize, &MelodyHit)| {
            let tune = &collection[*tune_index];
            vec![
                (rank + 1).to_string(),
                truncate_text(&tune.name, 36),
                format!("{distance:.3}"),
                format!("{}-{}", passage.tune_range.start + 1, passage.tune_range.end),
                format!("{:+}", passage.shift),
                truncate_text(&tune.notes.format_note_names(passage.tune_range.clone()), 44),
            ]
        };
        let render_section = |(query, hits): (&Tune, &Vec<MelodyHit>)| {
            let rows: Vec<_> = hits.iter().enumerate().map(build_row).collect();
            let hit_table = render_table(&["#", "name", "distance", "notes", "semitones", "passage"], &rows);
            format!(
                "Nearest to {} ({})\n{hit_table}",
                apply_style(BOLD_STYLE, &query.name),
                format_count(query.notes.len(), "note")
            )
        };
        queries.iter().zip(hits).map(render_section).collect::<Vec<_>>().join("\n")
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_header(&SEARCH_COLUMNS)?;
        for (query, hits) in self.queries.iter().zip(self.hits) {
            for (rank, MelodyHit { tune_index, distance, passage }) in hits.iter().enumerate() {
                let tune = &self.collection[*tune_index];
                sink.write_row(&[
                    RecordValue::Text(&query.name),
                    (rank + 1).into(),
                    RecordValue::Text(&tune.name),
                    RecordValue::Fixed(*distance, 6),
                    (passage.tune_range.start + 1).into(),
                    passage.tune_range.end.into(),
                    (passage.query_range.start + 1).into(),
                    passage.query_range.end.into(),
                    RecordValue::Integer(passage.shift.into()),
                    RecordValue::Text(&tune.notes.format_note_names(passage.tune_range.clone())),
                    RecordValue::Text(&tune.file),
                ])?;
            }
        }
        Ok(())
    }
}

pub struct RetrievalReport {
    pub tune_count: usize,
    pub label_count: usize,
    /// Each measure's name and metrics.
    pub scores: Vec<(String, RetrievalMetrics)>,
    pub length_baseline: RetrievalMetrics,
    pub random_baseline: RetrievalMetrics,
}

impl CommandReport for RetrievalReport {
    fn render_text(&self) -> String {
        let Self { tune_count, label_count, ref scores, length_baseline, random_baseline } = *self;
        let named_scores = scores.iter().map(|(name, score)| (&**name, *score));
        let rows: Vec<_> = named_scores
            .chain([("length only", length_baseline), ("chance", random_baseline)])
            .map(|(name, score)| vec![name.to_owned(), format!("{:.3}", score.top1), format!("{:.3}", score.map)])
            .collect();
        let mut text = format!(
            "{} with {}, leave-one-out evaluation\n\n",
            format_count(tune_count, "tune"),
            format_count(label_count, "label")
        );
        text += &render_table(&["measure", "top-1", "mean average precision"], &rows);
        if length_baseline.top1 > random_baseline.top1
            && scores.iter().all(|(_, score)| score.top1 <= length_baseline.top1 || score.map <= length_baseline.map)
        {
            let warning = "The number of notes alone scores as high, so these results do not show that melodic content predicts the label.";
            text += &format!("\n{}\n", apply_style(WARNING_STYLE, warning));
        }
        text
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        let named_scores = self.scores.iter().map(|(name, score)| (&**name, *score));
        let rows = named_scores
            .chain([("length-only", self.length_baseline), ("chance", self.random_baseline)])
            .map(|(name, score)| [name.into(), RecordValue::Fixed(score.top1, 4), RecordValue::Fixed(score.map, 4)]);
        sink.write_table(&["measure", "top1", "map"], rows)
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.scores.iter().try_for_each(|(measure, score)| {
            sink.write_json_object(&json!({
                "measure": measure, "top1": score.top1, "map": score.map, "length_only": self.length_baseline,
                "chance": self.random_baseline, "tunes": self.tune_count, "labels": self.label_count,
            }))
        })
    }
}

pub struct NotesReport<'a>(pub &'a [Tune]);

fn format_melody(tune: &Tune) -> String {
    tune.notes.format_note_names(0..tune.notes.len())
}

impl CommandReport for NotesReport<'_> {
    fn render_text(&self) -> String {
        let rows: Vec<_> =
            self.0.iter().map(|tune| vec![tune.name.clone(), tune.file.to_string(), format_melody(tune)]).collect();
        render_table(&["name", "file", "melody"], &rows)
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_header(&["name", "file", "melody", "durations"])?;
        self.0.iter().try_for_each(|tune| {
            let durations: Vec<String> = tune.notes.durations().iter().map(f64::to_string).collect();
            sink.write_row(
                &[&tune.name, &*tune.file, &format_melody(tune), &durations.join("-")].map(RecordValue::Text),
            )
        })
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.0.iter().try_for_each(|Tune { name, file, notes, .. }| {
            sink.write_json_object(
                &json!({ "name": name, "file": **file, "pitches": notes.pitches(), "durations": notes.durations() }),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncate_text_counts_the_ellipsis_as_a_character() {
        for (text, expected) in [("Air", "Air"), ("Ländler", "Län…"), ("Reel", "Reel")] {
            assert_eq!(truncate_text(text, 4), expected);
        }
    }

    #[test]
    fn distance_precision_follows_the_maximum() {
        for (max_distance, expected) in [(2.0, "1.235"), (10.0, "1.23"), (999.0, "1.2"), (1e6, "1")] {
            assert_eq!(format_distance(1.23456, max_distance), expected);
        }
    }
}
