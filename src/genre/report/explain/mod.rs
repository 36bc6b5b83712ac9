//! Renders an explanation as text, as a record and as an HTML page.

mod content;
mod html;
mod record;
mod text;

use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder};
pub use content::{DEFAULT_TOP_WORD_COUNT, ExplainedSong, ExplanationContext};
pub use html::{MAX_SONGS_PER_PAGE, render_explanation_page};
pub use record::create_explanation_encoder;

impl ExplanationContext<'_> {
    pub fn encode_record(&self, encoder: &RecordEncoder, song: &ExplainedSong) -> EncodedRecord {
        match encoder.format {
            OutputFormat::Text => text::render_explanation_text(self, song).into(),
            OutputFormat::Json => record::encode_json(self, encoder, song),
            OutputFormat::Tsv | OutputFormat::Csv => record::encode_row(self, encoder, song),
        }
    }
}
