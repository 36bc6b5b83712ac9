//! Output code shared by all reports: records, terminal text and HTML pages. This module does not print.

pub mod classification_metrics;
pub mod escape;
pub mod html;
pub mod json;
pub mod provenance;
pub mod records;
pub mod terminal;

use std::io;

pub use records::RecordSink;

/// The complete result of a command, renderable in each output format.
pub trait CommandReport {
    /// Renders human-readable text. User-supplied text must be escaped with [`terminal::escape_controls`].
    fn render_text(&self) -> String;

    /// Writes the TSV or CSV records.
    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()>;

    /// Writes JSON Lines. The default is one object per record.
    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        self.write_records(sink)
    }
}
