//! Standard output: the `--format` and `--html` flags, and printing in each format. A broken pipe is returned as an
//! error, which `main` ignores.

use std::io;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::console;
use crate::base::output_file::OutputFile;
use crate::report::records::{EncodedRecord, OutputFormat, RecordEncoder, RecordValue};
use crate::report::{CommandReport, RecordSink, html, terminal};

#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct FormatFlag {
    /// The output format [default: text on a terminal, else tsv]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub format: Option<OutputFormat>,
}

impl FormatFlag {
    /// Returns `--format`, or by default text on a terminal and TSV otherwise.
    pub fn resolve_for_records(self) -> OutputFormat {
        self.format.unwrap_or_else(|| if io::stdout().is_terminal() { OutputFormat::Text } else { OutputFormat::Tsv })
    }

    /// Returns `--format`, or by default text, even on a pipe.
    pub fn resolve_for_report(self) -> OutputFormat {
        self.format.unwrap_or(OutputFormat::Text)
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct HtmlFlag {
    /// Also write the result as an HTML page
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(validate_page_path))]
    pub html: Option<PathBuf>,
    /// Leave slurs unmasked on the page
    #[arg(long, requires = "html")]
    pub show_slurs: bool,
}

fn check_page_path(path: &Path) -> crate::Result<OutputFile> {
    OutputFile::new(path, "a page that lyricknn wrote", &html::is_generated_page)
}

fn validate_page_path(path: PathBuf) -> Result<PathBuf, String> {
    check_page_path(&path).map(|_| path).map_err(|error| terminal::escape_controls(&error.to_string()).into())
}

impl HtmlFlag {
    /// Renders and writes the page if `--html` is given.
    pub fn write_page(&self, render_page: impl FnOnce() -> String) -> Result<()> {
        if let Some(path) = &self.html {
            let page = if self.show_slurs { render_page() } else { html::mask_slurs(&render_page()) };
            check_page_path(path)?.write(page.as_bytes())?;
            console::print_warning(format_args!("wrote {}", path.display()));
        }
        Ok(())
    }
}

/// Prints `text` unescaped; ANSI styles are stripped unless stdout is a terminal. The caller must escape control
/// characters in user input.
pub fn print_text(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    if stdout.current_choice() == anstream::ColorChoice::Never {
        // `anstream` would parse every byte, and make a system call for each line.
        return print_bytes(terminal::strip_styles(text.as_ref()).as_bytes());
    }
    stdout.write_all(text.as_ref().as_bytes())?;
    Ok(stdout.flush()?)
}

/// Prints a complete report in `format`.
pub fn print_report(format: OutputFormat, report: &dyn CommandReport) -> Result<()> {
    match format {
        OutputFormat::Text => print_text(report.render_text()),
        OutputFormat::Json => print_with_writer(format, |sink| report.write_json(sink)),
        OutputFormat::Tsv | OutputFormat::Csv => print_with_writer(format, |sink| report.write_records(sink)),
    }
}

fn print_with_writer(format: OutputFormat, write: impl FnOnce(&mut RecordSink<'_>) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    write(&mut RecordSink::new(format, &mut stdout))?;
    Ok(stdout.flush()?)
}

/// Prints encoded records verbatim.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}

/// Prints a complete table in `format`. As text, the columns are aligned under a header.
pub fn print_table(format: OutputFormat, column_names: &[&str], rows: &[Vec<RecordValue<'_>>]) -> Result<()> {
    if format == OutputFormat::Text {
        let cell_encoder = RecordEncoder::new(format, &[""]);
        let format_cell = |cell: &RecordValue<'_>| {
            String::from_utf8_lossy(cell_encoder.encode_record(None, &[*cell]).bytes.trim_ascii_end()).into()
        };
        let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(format_cell).collect()).collect();
        return print_text(terminal::render_table(column_names, &rows));
    }
    print_with_writer(format, |sink| sink.write_table(column_names, rows))
}

/// Prints a stream of records, preceded by a header if the format has one.
pub struct RecordPrinter<'a> {
    encoder: &'a RecordEncoder,
    /// Receives the records instead of standard output.
    writer: Option<&'a mut (dyn Write + Send)>,
    /// The input column names of the first record; `None` before the first record.
    input_columns: Option<Arc<[String]>>,
    has_warned_about_dropped_keys: bool,
    buffer: Vec<u8>,
    /// Whether a write error is stored in `deferred_error` until [`Self::finish`], instead of being returned at once.
    defers_errors: bool,
    deferred_error: Option<anyhow::Error>,
}

impl<'a> RecordPrinter<'a> {
    pub fn new(encoder: &'a RecordEncoder) -> Self {
        Self {
            encoder,
            writer: None,
            input_columns: None,
            has_warned_about_dropped_keys: false,
            buffer: Vec::new(),
            defers_errors: false,
            deferred_error: None,
        }
    }

    pub fn with_writer(encoder: &'a RecordEncoder, writer: &'a mut (dyn Write + Send)) -> Self {
        Self { writer: Some(writer), ..Self::new(encoder) }
    }

    /// Defers write errors if `--html` is given, so that the page is still written after `| head` closes the pipe.
    pub fn with_html_output(encoder: &'a RecordEncoder, html_flag: &HtmlFlag) -> Self {
        Self::with_deferred_errors(encoder, html_flag.html.is_some())
    }

    /// If `defers_errors` is true, a write error is returned only by [`Self::finish`], so that the command can still
    /// write its output file.
    pub fn with_deferred_errors(encoder: &'a RecordEncoder, defers_errors: bool) -> Self {
        Self { defers_errors, ..Self::new(encoder) }
    }

    /// Prints `records` and flushes stdout.
    pub fn print_batch(&mut self, records: impl IntoIterator<Item = EncodedRecord>) -> Result<()> {
        if self.deferred_error.is_none() {
            let append_result = records.into_iter().try_for_each(|record| self.append_record(record));
            self.deferred_error = self.flush_buffer().and(append_result).err();
        }
        self.deferred_error.take_if(|_| !self.defers_errors).map_or(Ok(()), Err)
    }

    fn append_record(&mut self, record: EncodedRecord) -> Result<()> {
        let input_columns = self.input_columns.get_or_insert_with(|| {
            let input_columns = record.input_columns.clone().unwrap_or_default();
            self.encoder.write_header(&input_columns, &mut self.buffer);
            input_columns
        });
        match (&record.input_columns, self.encoder.format) {
            (_, OutputFormat::Text | OutputFormat::Json) => {}
            // A record that is not from a table gets an empty cell for each input column.
            (None, format) => {
                let separator = if format == OutputFormat::Csv { b',' } else { b'\t' };
                self.buffer.extend(std::iter::repeat_n(separator, input_columns.len()));
            }
            (Some(column_names), _) if Arc::ptr_eq(column_names, input_columns) || column_names == input_columns => {}
            _ => {
                bail!(
                    "--keep-columns cannot combine inputs with different columns; pass them one at a time, or use --format json"
                )
            }
        }
        if let Some(key) = record.dropped_key.filter(|_| !self.has_warned_about_dropped_keys) {
            console::print_warning(format_args!(
                "`{key}` and other keys that are absent from the first rows are omitted; --format json keeps them"
            ));
            self.has_warned_about_dropped_keys = true;
        }
        record.warning.iter().for_each(console::print_warning);
        self.buffer.extend_from_slice(&record.bytes);
        Ok(())
    }

    fn flush_buffer(&mut self) -> Result<()> {
        let print_result = match (&mut self.writer, self.encoder.format) {
            (Some(writer), _) => writer.write_all(&self.buffer).and_then(|()| writer.flush()).map_err(Into::into),
            (None, OutputFormat::Text) => print_text(String::from_utf8_lossy(&self.buffer)),
            _ => print_bytes(&self.buffer),
        };
        self.buffer.clear();
        print_result
    }

    /// Returns any deferred error, and prints the header if no record was printed.
    pub fn finish(mut self) -> Result<()> {
        if self.input_columns.is_none() {
            self.encoder.write_header(&[], &mut self.buffer);
        }
        self.deferred_error.take().map_or_else(|| self.flush_buffer(), Err)
    }
}
