//! Output of `mood`: one record per prediction, the HTML page and the evaluation report.

pub mod evaluation;
pub mod page;

use super::labels::Mood;
use super::model::MoodModel;
use super::scorer::{MAX_REPORTED_WORDS, MoodLabelScheme, MoodScores, filter_supporting_words};
use crate::Reason;
use crate::genre::report::predictions::RecordSubject;
use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder, RecordValue};
use crate::report::terminal::{
    ACCENT_STYLE, BOLD_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, escape_controls, format_count,
};

const DECIMAL_PLACES: u8 = 3;
/// The number of words in text output, and the width of their column.
const TEXT_WORD_COUNT: usize = 3;
const TEXT_WORDS_WIDTH: usize = 32;

pub struct MoodRecordWriter<'a> {
    pub encoder: RecordEncoder,
    model: &'a MoodModel,
    model_name: &'a str,
    label_scheme: MoodLabelScheme,
    is_grouped: bool,
}

impl<'a> MoodRecordWriter<'a> {
    pub fn new(
        model: &'a MoodModel,
        model_name: &'a str,
        label_scheme: MoodLabelScheme,
        format: OutputFormat,
        is_grouped: bool,
    ) -> Self {
        let mut column_names = vec!["id", "mood", "score", "reason", "words"];
        if format == OutputFormat::Json {
            column_names.extend(["confidence", "method", "model"].into_iter().chain(is_grouped.then_some("songs")));
        }
        Self { encoder: RecordEncoder::new(format, &column_names), model, model_name, label_scheme, is_grouped }
    }

    pub fn encode_record(&self, subject: &RecordSubject, song_scores: &Result<MoodScores, Reason>) -> EncodedRecord {
        let prediction =
            song_scores.as_ref().ok().map(|song_scores| self.model.predict_from_log_odds(&song_scores.log_odds));
        let (mood, confidence) = prediction.map(|prediction| self.label_scheme.select_label(prediction)).unzip();
        let (score, reason) =
            (prediction.map(|prediction| prediction.score), song_scores.as_ref().err().map(|reason| reason.as_str()));
        let words = song_scores.as_ref().map_or(&[][..], |song_scores| &song_scores.words);
        let join_top_words = |max_count: usize| {
            let supporting_words = mood.into_iter().flat_map(|mood| filter_supporting_words(words, mood));
            supporting_words.take(max_count).collect::<Vec<_>>().join(", ")
        };
        if self.encoder.format == OutputFormat::Text {
            return self.format_text_line(subject, mood.zip(score), reason, &join_top_words(TEXT_WORD_COUNT)).into();
        }
        let format_number = |value: Option<f32>| {
            value.map_or(RecordValue::Null, |value| RecordValue::Fixed(value.into(), DECIMAL_PLACES))
        };
        let leading_cells =
            [RecordValue::OsText(subject.id), mood.map(Mood::as_str).into(), format_number(score), reason.into()];
        if self.encoder.format != OutputFormat::Json {
            let [id, mood, score, reason] = leading_cells;
            return self.encoder.encode_record(
                subject.columns,
                &[id, mood, score, reason, RecordValue::Text(&join_top_words(MAX_REPORTED_WORDS))],
            );
        }
        let words = format_words_json(words);
        let mut cells = leading_cells.to_vec();
        cells.extend([
            RecordValue::Json(&words),
            format_number(confidence),
            self.model.get_method().as_str().into(),
            self.model_name.into(),
        ]);
        cells.extend(self.is_grouped.then_some(RecordValue::from(subject.song_count)));
        self.encoder.encode_record(subject.columns, &cells)
    }

    /// The id is the last column, so that streamed lines stay aligned for ids of any length.
    fn format_text_line(
        &self,
        subject: &RecordSubject,
        mood_and_score: Option<(Mood, f32)>,
        reason: Option<&str>,
        words: &str,
    ) -> String {
        let label_text = match mood_and_score {
            Some((mood, score)) => {
                let style = match mood.to_valence() {
                    Mood::Positive => ACCENT_STYLE,
                    Mood::Negative => WARNING_STYLE.bold(),
                    _ => BOLD_STYLE,
                };
                apply_style(style, format_args!("{:9} {score:+.2}", mood.as_str()))
            }
            None => apply_style(WARNING_STYLE, format_args!("{:15}", reason.unwrap_or_default())),
        };
        let song_count_suffix =
            if self.is_grouped { format!(" ({})", format_count(subject.song_count, "song")) } else { String::new() };
        let words = apply_style(DIM_STYLE, format_args!("{words:TEXT_WORDS_WIDTH$}"));
        format!("{label_text}  {words}  {}{song_count_suffix}\n", escape_controls(&subject.id.to_string_lossy()))
    }
}

fn format_words_json(words: &[(String, f32)]) -> String {
    #[derive(serde::Serialize)]
    struct JsonWeightedWord<'a> {
        word: &'a str,
        weight: f32,
    }
    let words: Vec<JsonWeightedWord> =
        words.iter().map(|(word, weight)| JsonWeightedWord { word, weight: (weight * 1e3).round() / 1e3 }).collect();
    serde_json::to_string(&words).unwrap_or_default()
}
