//! `lyricknn explain`

use std::num::NonZeroUsize;

use anyhow::Result;

use super::dataset_loading::MissingValueCounter;
use super::input::{InputFlags, ReadFlags};
use super::model_selection::{ModelFlags, SelectedModel};
use super::output::{HtmlFlag, RecordPrinter};
use super::{ExitStatus, input};
use crate::genre::explain::Explainer;
use crate::genre::report::explain::{
    DEFAULT_TOP_WORD_COUNT, ExplainedSong, ExplanationContext, MAX_SONGS_PER_PAGE, create_explanation_encoder,
    render_explanation_page,
};
use crate::input::InputConfig;
use crate::report::records::OutputFormat;
use crate::song::Song;

/// Explain a song's predicted genre: the most influential words and lines, the parts of its margin, and the nearest
/// neighbours
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lyricknn explain song.txt
  lyricknn explain song.txt --against pop
  lyricknn explain song.txt --genres genres --method cosine --html explanation.html")]
pub struct ExplainArgs {
    #[command(flatten)]
    input: InputFlags,
    /// The output format
    #[arg(long, value_name = "FORMAT", ignore_case = true, default_value = "text")]
    format: OutputFormat,
    #[command(flatten)]
    html: HtmlFlag,
    /// Explain why the prediction is not this genre
    #[arg(long, value_name = "GENRE")]
    against: Option<String>,
    /// The number of words to list for the genre, and against it
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(DEFAULT_TOP_WORD_COUNT).unwrap(), value_parser = super::value_parsers::parse_positive_count)]
    words: NonZeroUsize,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_explain(args: ExplainArgs) -> Result<ExitStatus> {
    let inputs = args.input.build_inputs(&args.read)?;
    let SelectedModel { model, name: model_name, exit_status: model_status } =
        args.model.select_model(&args.read, true)?;
    let inputs = InputConfig { number_columns: model.get_numeric_columns().to_vec(), ..inputs };
    let base_explainer =
        args.against.iter().try_fold(model.explainer(), |explainer, genre| explainer.against(genre))?;
    let (label_noun, contrast_class) = (base_explainer.label_noun, base_explainer.contrast_class);
    let create_explainer = || {
        let mut explainer = model.explainer();
        explainer.contrast_class = contrast_class;
        explainer.top_word_count =
            (args.format != OutputFormat::Json && args.html.html.is_none()).then_some(args.words.get());
        explainer
    };
    let context = ExplanationContext {
        method: model.method,
        label_noun,
        model_name: &model_name,
        top_word_count: args.words.get(),
    };
    let encoder = create_explanation_encoder(args.format);
    let missing_values = MissingValueCounter::new(&inputs.number_columns);
    let explain_song = |explainer: &mut Explainer, song: Song| {
        missing_values.record_song(&song);
        let song = ExplainedSong { explanation: explainer.explain_song(&song), id: song.id, title: song.title };
        (context.encode_record(&encoder, &song), args.html.html.is_some().then_some(song))
    };

    let mut printer = RecordPrinter::with_html_output(&encoder, &args.html);
    let (mut page_songs, mut song_count) = (Vec::new(), 0);
    let input_status = input::process_songs(&inputs, create_explainer, explain_song, |songs| {
        let (records, songs): (Vec<_>, Vec<_>) = songs.into_iter().unzip();
        song_count += songs.len();
        page_songs.extend(songs.into_iter().flatten().take(MAX_SONGS_PER_PAGE - page_songs.len()));
        printer.print_batch(records)
    })?;
    missing_values.print_warnings();
    // Do not overwrite an existing page if the input failed and no song was explained.
    if input_status == ExitStatus::Success || page_songs.iter().any(|song| song.explanation.is_ok()) {
        args.html.write_page(|| render_explanation_page(&context, &page_songs, song_count))?;
    }
    printer.finish()?;
    Ok(input_status.max(model_status))
}
