//! Formats one record per prediction of `classify`.

use std::ffi::OsStr;

use crate::Reason;
use crate::genre::model::{Answer, Families, Model};
pub(super) use crate::genre::song_features::PROBABILITY_PREFIX;
use crate::report::json::{write_array, write_to_string};
use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder, RecordValue};
use crate::report::terminal::{ACCENT_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, escape_controls, format_count};
use crate::song::SourceRow;
use crate::text::language_detection::LanguageTag;

/// The default number of genres listed in text and JSON output.
const DEFAULT_TOP_COUNT: usize = 3;
pub(super) const PROBABILITY_DECIMALS: u8 = 3;
/// Separates the genres of a label set, as in the label column of an input table.
const LABEL_SEPARATOR: &str = "; ";
/// The length of the longest abstention reason, `no usable words`.
const REASON_WIDTH: usize = 15;
/// The length of the longest language code, `ja-Latn`.
const LANGUAGE_WIDTH: usize = 7;

/// The song or group that a prediction refers to.
pub struct RecordSubject<'a> {
    pub id: &'a OsStr,
    /// The number of songs that contributed to the prediction.
    pub song_count: usize,
    pub columns: Option<&'a SourceRow>,
}

/// The output format and fields of the records.
#[derive(Clone, Copy)]
pub struct PredictionLayout {
    pub format: OutputFormat,
    /// The number of genres to list.
    pub top_count: Option<usize>,
    pub is_pooled: bool,
    /// Whether every genre's probability is included.
    pub has_probabilities: bool,
    /// Whether the predicted label set is included.
    pub is_multi_label: bool,
    /// Whether the detected language is included.
    pub has_language: bool,
}

/// A prediction after the confidence threshold is applied.
pub struct ReportedPrediction<'a> {
    pub prediction: Option<Answer<'a>>,
    /// The reported genre or family with its confidence, or the reason for abstaining.
    pub label: Result<(&'a str, f32), Reason>,
    /// Whether the song is in the model's training set.
    pub is_training_song: bool,
    pub language: Option<LanguageTag>,
}

impl<'a> ReportedPrediction<'a> {
    /// If the genre is below `min_confidence`, reports an ancestor that meets it, or else abstains.
    pub fn new(
        prediction: Result<Answer<'a>, Reason>,
        min_confidence: f32,
        families: &'a Families,
        is_training_song: bool,
    ) -> Self {
        let label = prediction.as_ref().map_err(|&reason| reason);
        let label = label.and_then(|prediction| prediction.narrowest(min_confidence, families).ok_or(Reason::Unsure));
        let language = prediction.as_ref().ok().and_then(Answer::language);
        Self { prediction: prediction.ok(), label, is_training_song, language }
    }

    /// Returns the predicted label set, which is empty if there is no prediction.
    fn list_labels(&self) -> Vec<&'a str> {
        self.prediction.iter().flat_map(|prediction| prediction.labels()).map(|(genre, _)| genre).collect()
    }

    fn is_family(&self) -> bool {
        let top_genre = self.prediction.as_ref().map(|prediction| (prediction.genre(), prediction.confidence()));
        self.label.is_ok() && self.label.ok() != top_genre
    }
}

pub struct PredictionWriter<'a> {
    pub encoder: RecordEncoder,
    model: &'a Model,
    model_name: &'a str,
    layout: PredictionLayout,
    top_count: usize,
    genre_width: usize,
}

impl<'a> PredictionWriter<'a> {
    pub fn new(model: &'a Model, model_name: &'a str, layout: PredictionLayout) -> Self {
        let default_top_count = match layout.format {
            OutputFormat::Text if layout.has_probabilities => usize::MAX,
            OutputFormat::Text | OutputFormat::Json => DEFAULT_TOP_COUNT,
            _ => 1,
        };
        let top_count = layout.top_count.unwrap_or(default_top_count).min(model.genres.len());
        let mut column_names = ["id", "genre", "confidence", "reason"].map(String::from).to_vec();
        if layout.format == OutputFormat::Json {
            let last_column = if layout.is_pooled { "songs" } else { "learned" };
            column_names.extend(["model", "top", "family", last_column].map(String::from));
        } else {
            column_names
                .extend((2..=top_count).flat_map(|rank| [format!("genre_{rank}"), format!("confidence_{rank}")]));
        }
        if layout.has_language {
            column_names.push("language".into());
        }
        column_names.extend(layout.is_multi_label.then(|| "genres".into()));
        if layout.has_probabilities {
            column_names.extend(model.genres().map(|genre| format!("{PROBABILITY_PREFIX}{genre}")));
        }
        let genre_width = model.genres().map(|genre| genre.chars().count()).max().unwrap_or(0).min(24);
        Self {
            encoder: RecordEncoder::new(layout.format, &column_names),
            model,
            model_name,
            layout,
            top_count,
            genre_width,
        }
    }

    /// The confidence is included even if it is below the threshold.
    pub fn encode_record(&self, subject: &RecordSubject, reported: &ReportedPrediction) -> EncodedRecord {
        let prediction = reported.prediction.as_ref();
        let is_ranked = self.top_count > 1 || matches!(self.layout.format, OutputFormat::Text | OutputFormat::Json);
        let ranking: Vec<(&str, f32)> =
            prediction.filter(|_| is_ranked).into_iter().flat_map(Answer::ranking).take(self.top_count).collect();
        if self.layout.format == OutputFormat::Text {
            return self.format_text_line(subject, &ranking, reported).into();
        }
        let probability = |value: Option<f32>| {
            value.map_or(RecordValue::Null, |value| RecordValue::Fixed(value.into(), PROBABILITY_DECIMALS))
        };
        let (genre, confidence) = reported.label.ok().unzip();
        let mut cells = vec![
            RecordValue::OsText(subject.id),
            genre.into(),
            probability(confidence.or(prediction.map(Answer::confidence))),
            reported.label.err().map(Reason::as_str).into(),
        ];
        let ranking_json;
        if self.layout.format == OutputFormat::Json {
            ranking_json = format_ranking_json(&ranking);
            let flag = |is_set: bool| RecordValue::Json(if is_set { "true" } else { "false" });
            let last_cell = if self.layout.is_pooled {
                RecordValue::from(subject.song_count)
            } else {
                flag(reported.is_training_song)
            };
            cells.extend([
                self.model_name.into(),
                RecordValue::Json(&ranking_json),
                flag(reported.is_family()),
                last_cell,
            ]);
        } else {
            let runners_up = (1..self.top_count).map(|rank| ranking.get(rank).copied().unzip());
            cells.extend(runners_up.flat_map(|(genre, value)| [genre.into(), probability(value)]));
        }
        if self.layout.has_language {
            cells.push(reported.language.map(LanguageTag::code).into());
        }
        let labels_text;
        if self.layout.is_multi_label {
            let (labels, is_json) = (reported.list_labels(), self.layout.format == OutputFormat::Json);
            labels_text = if is_json { serde_json::json!(labels).to_string() } else { labels.join(LABEL_SEPARATOR) };
            cells.push(if is_json { RecordValue::Json(&labels_text) } else { RecordValue::Text(&labels_text) });
        }
        if self.layout.has_probabilities {
            let genres = 0..self.model.genres.len();
            cells.extend(
                genres.map(|genre| probability(prediction.map(|prediction| prediction.probabilities()[genre]))),
            );
        }
        self.encoder.encode_record(subject.columns, &cells)
    }

    pub fn encode_genre_only(&self, reported: &ReportedPrediction) -> EncodedRecord {
        let text = match reported.label {
            Ok(_) if self.layout.is_multi_label => &reported.list_labels().join(LABEL_SEPARATOR),
            Ok((genre, _)) => genre,
            Err(_) => "",
        };
        format!("{}\n", escape_controls(text)).into()
    }

    /// The id is last, so that streamed lines stay aligned for ids of any length.
    fn format_text_line(
        &self,
        subject: &RecordSubject,
        ranking: &[(&str, f32)],
        reported: &ReportedPrediction,
    ) -> String {
        let format_genre = |&(genre, probability): &(&str, f32)| {
            format!("{genre:width$} {:3.0}%", probability * 100.0, width = self.genre_width)
        };
        let (first_width, cell_width) = ((self.genre_width + 5).max(REASON_WIDTH), self.genre_width + 5);
        let (first_cell, alternatives) = match reported.label {
            Err(reason) => (apply_style(WARNING_STYLE, format_args!("{:first_width$}", reason.as_str())), ranking),
            Ok(label) => {
                let alternatives = if reported.is_family() { ranking } else { &ranking[1..] };
                (apply_style(ACCENT_STYLE, format_args!("{:first_width$}", format_genre(&label))), alternatives)
            }
        };
        let mut line = first_cell;
        for rank in 0..self.top_count - 1 {
            line += &apply_style(
                DIM_STYLE,
                format_args!("  {:cell_width$}", alternatives.get(rank).map(format_genre).unwrap_or_default()),
            );
        }
        if self.layout.has_language {
            line += &apply_style(
                DIM_STYLE,
                format_args!("  {:LANGUAGE_WIDTH$}", reported.language.map_or("", LanguageTag::code)),
            );
        }
        if self.layout.is_multi_label {
            let labels = reported.list_labels().join(LABEL_SEPARATOR);
            line += &apply_style(ACCENT_STYLE, format_args!("  {labels:width$}", width = 2 * self.genre_width + 2));
        }
        let song_count_suffix = if self.layout.is_pooled {
            format!(" ({})", format_count(subject.song_count, "song"))
        } else {
            String::new()
        };
        format!("{line}  {}{song_count_suffix}\n", escape_controls(&subject.id.to_string_lossy()))
    }
}

pub(super) fn format_ranking_json(ranking: &[(&str, f32)]) -> String {
    let encoder = RecordEncoder::new(OutputFormat::Json, &["genre", "confidence"]);
    let write_genre = |&(genre, probability): &(&str, f32), output: &mut Vec<u8>| {
        encoder.write_element(&[genre.into(), RecordValue::Fixed(probability.into(), PROBABILITY_DECIMALS)], output);
    };
    write_to_string(ranking.len() * 48, |output| write_array(ranking, write_genre, output))
}
