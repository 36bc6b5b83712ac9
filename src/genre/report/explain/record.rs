//! Machine-readable explanations: complete as JSON, or the top words as a TSV or CSV row.

use serde::{Serialize, Serializer};

use super::content::{ExplainedSong, ExplanationContext, compute_penalty_ratio, select_top_words};
use crate::genre::explain::{Explanation, Mark, Voter, WeightedLine, WeightedWord};
use crate::genre::report::predictions::{PROBABILITY_DECIMALS, format_ranking_json};
use crate::report::escape::write_json_string;
use crate::report::json::{write_array, write_to_string};
use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder, RecordValue};

const PREDICTION_COLUMNS: [&str; 4] = ["id", "genre", "confidence", "reason"];
const TOP_WORD_COLUMNS: [&str; 2] = ["words_for", "words_against"];
const JSON_DETAIL_KEYS: [&str; 15] = [
    "model",
    "method",
    "top",
    "against",
    "basis",
    "lead",
    "rest",
    "complete",
    "words_for",
    "words_against",
    "words",
    "lines",
    "neighbours",
    "votes",
    "parts",
];

#[derive(Serialize)]
struct NeighbourJson<'a> {
    artist: Option<&'a str>,
    title: Option<&'a str>,
    genre: &'a str,
    distance: f64,
    penalty: f64,
    #[serde(rename = "penalty_share")]
    penalty_ratio: f64,
}

#[derive(Serialize)]
struct VoteJson<'a> {
    genre: &'a str,
    #[serde(rename = "votes")]
    vote_count: usize,
}

pub fn create_explanation_encoder(format: OutputFormat) -> RecordEncoder {
    RecordEncoder::new(
        format,
        &[&PREDICTION_COLUMNS[..], if format == OutputFormat::Json { &JSON_DETAIL_KEYS } else { &TOP_WORD_COLUMNS }]
            .concat(),
    )
}

pub fn encode_row(context: &ExplanationContext, encoder: &RecordEncoder, song: &ExplainedSong) -> EncodedRecord {
    let join_words =
        |words: Vec<&WeightedWord>| words.iter().map(|word| word.word.as_str()).collect::<Vec<_>>().join(" ");
    let lists = song
        .explanation
        .as_ref()
        .map(|explanation| select_top_words(explanation, context.top_word_count).map(join_words))
        .unwrap_or_default();
    encoder.encode_record(
        None,
        &[&build_prediction_cells(song)[..], &[RecordValue::Text(&lists[0]), RecordValue::Text(&lists[1])]].concat(),
    )
}

pub fn encode_json(context: &ExplanationContext, encoder: &RecordEncoder, song: &ExplainedSong) -> EncodedRecord {
    let explanation = song.explanation.as_ref().ok();
    let method = context.method.to_string();
    let top = format_ranking_json(&explanation.map_or(Vec::new(), |explanation| {
        explanation.ranking.iter().map(|(genre, probability)| (&**genre, *probability)).collect()
    }));
    let lists = explanation
        .map_or_else(|| std::array::from_fn(|_| "[]".into()), |explanation| serialise_lists(context, explanation));
    let mut cells = build_prediction_cells(song).to_vec();
    cells.extend([context.model_name.into(), RecordValue::Text(&method), RecordValue::Json(&top)]);
    let number_cell = |value: Option<f32>| value.map_or(RecordValue::Null, |value| RecordValue::Fixed(value.into(), 6));
    cells.extend(explanation.map_or([RecordValue::Null; 5], |explanation| {
        let against = explanation.against.as_deref().into();
        [
            against,
            explanation.basis.as_str().into(),
            number_cell(explanation.lead),
            number_cell(explanation.rest()),
            RecordValue::Bool(explanation.is_complete),
        ]
    }));
    cells.extend(lists.iter().map(|list| RecordValue::Json(list)));
    let parts = explanation.and_then(serialise_parts);
    cells.push(parts.as_deref().map_or(RecordValue::Null, RecordValue::Json));
    encoder.encode_record(None, &cells)
}

/// Returns a JSON object with the weight of each part of the margin, or `None` if the margin has no parts.
fn serialise_parts(explanation: &Explanation) -> Option<String> {
    let write_object = |output: &mut Vec<u8>| {
        drop(serde_json::Serializer::new(output).collect_map(explanation.parts.iter().copied()));
    };
    (!explanation.parts.is_empty()).then(|| write_to_string(192, write_object))
}

fn build_prediction_cells<'a>(song: &'a ExplainedSong) -> [RecordValue<'a>; 4] {
    let id = RecordValue::OsText(&song.id);
    match &song.explanation {
        Ok(explanation) => [
            id,
            RecordValue::Text(&explanation.genre),
            RecordValue::Fixed(explanation.confidence.into(), PROBABILITY_DECIMALS),
            RecordValue::Null,
        ],
        Err(reason) => [id, RecordValue::Null, RecordValue::Null, reason.as_str().into()],
    }
}

/// Returns JSON arrays of the top positive words, top negative words, all words, lines, neighbours and votes.
fn serialise_lists(context: &ExplanationContext, explanation: &Explanation) -> [String; 6] {
    let [positive_words, negative_words] = select_top_words(explanation, context.top_word_count)
        .map(|words| serialise_array(words.iter().map(|word| &word.word)));
    [
        positive_words,
        negative_words,
        // Words and lines dominate a record's size, so they are written directly: serde would escape every key again.
        write_to_string(explanation.words.len() * 72, |output| write_array(&explanation.words, write_word, output)),
        write_to_string(explanation.lines.len() * 512, |output| write_array(&explanation.lines, write_line, output)),
        serialise_array(explanation.neighbours.iter().map(to_neighbour_json)),
        serialise_array(explanation.votes().into_iter().map(|(genre, vote_count)| VoteJson { genre, vote_count })),
    ]
}

fn write_number(key: &str, number: impl Serialize, output: &mut Vec<u8>) {
    output.extend_from_slice(key.as_bytes());
    // Writing to a vector cannot fail.
    drop(serde_json::to_writer(output, &number));
}

fn write_word(word: &WeightedWord, output: &mut Vec<u8>) {
    output.extend_from_slice(b"{\"word\":");
    write_json_string(&word.word, output);
    write_number(",\"count\":", word.count, output);
    write_number(",\"weight\":", word.weight, output);
    output.extend_from_slice(if word.is_stop_word { b",\"stop_word\":true}" } else { b",\"stop_word\":false}" });
}

fn write_line(line: &WeightedLine, output: &mut Vec<u8>) {
    let write_object_start = |text: &str, weight: f32, output: &mut Vec<u8>| {
        output.extend_from_slice(b"{\"text\":");
        write_json_string(text, output);
        write_number(",\"weight\":", weight, output);
    };
    let write_span = |word_span: &Mark, output: &mut Vec<u8>| {
        write_object_start(&line.text[word_span.span.clone()], word_span.weight, output);
        output.extend_from_slice(if word_span.is_read { b",\"read\":true}" } else { b",\"read\":false}" });
    };
    write_object_start(&line.text, line.weight, output);
    output.extend_from_slice(b",\"words\":");
    write_array(&line.words, write_span, output);
    output.push(b'}');
}

fn to_neighbour_json(neighbour: &Voter) -> NeighbourJson<'_> {
    NeighbourJson {
        artist: neighbour.artist.as_deref(),
        title: neighbour.title.as_deref(),
        genre: &neighbour.genre,
        distance: neighbour.distance,
        penalty: neighbour.penalty,
        penalty_ratio: compute_penalty_ratio(neighbour),
    }
}

/// The record encoder later escapes terminal control characters.
fn serialise_array(items: impl Iterator<Item = impl Serialize>) -> String {
    serde_json::to_string(&items.collect::<Vec<_>>()).expect("serialisation cannot fail because all keys are strings")
}
