//! Renders similar songs as text and as records.

use std::ffi::OsStr;

use crate::Reason;
use crate::report::json::{write_array, write_to_string};
use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder, RecordValue};
use crate::report::terminal::{BOLD_STYLE, WARNING_STYLE, apply_style, render_table};
use crate::similar::search::{Match, Relation};

const MATCH_COLUMNS: [&str; 9] =
    ["id", "rank", "similar_id", "score", "artist", "title", "relation", "shared_words", "reason"];
const SCORE_DECIMALS: u8 = 3;
const NO_MATCH_REASON: &str = "no other song";

pub struct MatchWriter {
    pub encoder: RecordEncoder,
    /// Encodes the objects of the JSON `similar` array.
    match_encoder: RecordEncoder,
}

impl MatchWriter {
    pub fn new(format: OutputFormat) -> Self {
        Self {
            encoder: RecordEncoder::new(
                format,
                if format == OutputFormat::Json { &["id", "reason", "similar"] } else { &MATCH_COLUMNS[..] },
            ),
            match_encoder: RecordEncoder::new(
                OutputFormat::Json,
                &["id", "score", "artist", "title", "relation", "shared_words"],
            ),
        }
    }

    pub fn encode_record(&self, id: &OsStr, result: &Result<Vec<Match>, Reason>) -> EncodedRecord {
        let matches = result.as_deref().unwrap_or_default();
        let reason =
            result.as_ref().err().map(|reason| reason.as_str()).or(matches.is_empty().then_some(NO_MATCH_REASON));
        match self.encoder.format {
            OutputFormat::Text => render_matches_text(id, matches, reason).into(),
            OutputFormat::Json => self.encoder.encode_record(
                None,
                &[RecordValue::OsText(id), reason.into(), RecordValue::Json(&self.format_matches_json(matches))],
            ),
            OutputFormat::Tsv | OutputFormat::Csv => self.encode_rows(id, matches, reason),
        }
    }

    fn format_matches_json(&self, matches: &[Match]) -> String {
        let write_match = |similar_song: &Match, output: &mut Vec<u8>| {
            let words = serde_json::to_string(&similar_song.shared_words).unwrap_or_default();
            self.match_encoder.write_element(&build_match_cells(similar_song, RecordValue::Json(&words)), output);
        };
        write_to_string(matches.len() * 192, |output| write_array(matches, write_match, output))
    }

    /// Encodes one row per match, or a single row with `reason` if there are no matches.
    fn encode_rows(&self, id: &OsStr, matches: &[Match], reason: Option<&str>) -> EncodedRecord {
        let mut record = EncodedRecord::default();
        let mut write_row = |rank: Option<usize>, cells: [RecordValue; 6]| {
            let row = [&[RecordValue::OsText(id), rank.into()][..], &cells, &[reason.into()]].concat();
            self.encoder.write_record(&row, &mut record.bytes);
        };
        for (similar_song, rank) in matches.iter().zip(1..) {
            write_row(
                Some(rank),
                build_match_cells(similar_song, RecordValue::Text(&similar_song.shared_words.join(" "))),
            );
        }
        if matches.is_empty() {
            write_row(None, [RecordValue::Null; 6]);
        }
        record
    }
}

fn build_match_cells<'a>(similar_song: &'a Match, shared_words: RecordValue<'a>) -> [RecordValue<'a>; 6] {
    [
        RecordValue::OsText(&similar_song.id),
        RecordValue::Fixed(similar_song.score.into(), SCORE_DECIMALS),
        similar_song.artist.as_deref().into(),
        similar_song.title.as_deref().into(),
        similar_song.relation.map(Relation::as_str).into(),
        shared_words,
    ]
}

fn render_matches_text(id: &OsStr, matches: &[Match], reason: Option<&str>) -> String {
    let id = apply_style(BOLD_STYLE, id.display());
    if let Some(reason) = reason {
        return format!("{id}: no similar songs ({})\n\n", apply_style(WARNING_STYLE, reason));
    }
    let build_row = |similar_song: &Match| {
        let relation = similar_song.relation.map_or(String::new(), |relation| format!(" ({})", relation.as_str()));
        let id = if similar_song.title.is_some() { similar_song.id.to_string_lossy().into() } else { String::new() };
        vec![
            format!("{:.2}", similar_song.score),
            format_song_name(similar_song) + &relation,
            similar_song.shared_words.join(" "),
            id,
        ]
    };
    let has_titles = matches.iter().any(|similar_song| similar_song.title.is_some());
    let header = ["score", "song", "shared words", if has_titles { "id" } else { "" }];
    format!("{id}\n{}\n", render_table(&header, &matches.iter().map(build_row).collect::<Vec<_>>()))
}

pub(super) fn format_song_name(similar_song: &Match) -> String {
    let title = similar_song.title.clone().unwrap_or_else(|| similar_song.id.to_string_lossy().into());
    similar_song.artist.as_ref().map_or_else(|| title.clone(), |artist| format!("{artist} - {title}"))
}
