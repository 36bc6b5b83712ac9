//! `lyricknn words`

use std::path::Path;

use super::input::{InputFlags, KeepColumnsFlag, ReadFlags};
use super::{ExitStatus, console, input, output};
use crate::Reason;
use crate::input::InputConfig;
use crate::input::bytes::format_input_name;
use crate::report::records::{OutputFormat, RecordEncoder, RecordValue};
use crate::report::terminal::escape_controls;
use crate::song::Song;

/// Print the lyric lines that remain after cleaning, in lower case
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lyricknn words song.lrc\n  lyricknn words songs.csv --format json")]
pub struct WordsArgs {
    #[command(flatten)]
    input: InputFlags,
    /// Print a record for each song, with its id, label, title and artist [default: text]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    format: Option<OutputFormat>,
    #[command(flatten)]
    keep: KeepColumnsFlag,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_words(args: WordsArgs) -> anyhow::Result<ExitStatus> {
    let inputs = InputConfig { keep_columns: args.keep.keep_columns, ..args.input.build_inputs(&args.read)? };
    let format = args.format.or(inputs.keep_columns.then_some(OutputFormat::Tsv));
    let Some(format) = format.filter(|format| *format != OutputFormat::Text) else { return print_lines(&inputs) };
    let encoder = RecordEncoder::new(format, &["id", "label", "title", "artist", "words", "reason"]);
    input::print_records(
        &inputs,
        &encoder,
        || (),
        |(), song| {
            let words = format_lyric_lines(&song);
            let cells = [
                RecordValue::OsText(&song.id),
                song.label.as_deref().into(),
                song.title.as_deref().into(),
                song.artist.as_deref().into(),
                words.as_deref().ok().map(str::trim_end).into(),
                words.as_ref().err().map(|reason| reason.as_str()).into(),
            ];
            encoder.encode_record(song.source_row.as_deref(), &cells)
        },
    )
}

/// Prints each song's lines, with an empty line between songs.
fn print_lines(inputs: &InputConfig) -> anyhow::Result<ExitStatus> {
    let mut separator = "";
    let format_song = |(): &mut (), song: Song| format_lyric_lines(&song).map_err(|reason| (song.id, reason));
    input::process_songs(
        inputs,
        || (),
        format_song,
        |songs| {
            let mut text = String::new();
            for song in songs {
                match song {
                    Ok(lines) => text.extend([std::mem::replace(&mut separator, "\n"), &lines]),
                    Err((_, Reason::Unreadable)) => {}
                    Err((id, reason)) => {
                        console::print_warning(format_args!("{}: {reason}", format_input_name(Path::new(&id))))
                    }
                }
            }
            output::print_bytes(text.as_bytes())
        },
    )
}

fn format_lyric_lines(song: &Song) -> Result<String, Reason> {
    let cleaned_text = song.missing_reason.map_or(Ok(&song.lyrics), Err)?;
    let mut lines = String::with_capacity(cleaned_text.len());
    for line in cleaned_text.to_lowercase().lines().filter(|line| !line.is_empty()) {
        let is_printable_ascii =
            line.bytes().fold(true, |all_printable, byte| all_printable & (b' '..=b'~').contains(&byte));
        lines.extend([&if is_printable_ascii { line.into() } else { escape_controls(line) }, "\n"]);
    }
    Ok(lines)
}
