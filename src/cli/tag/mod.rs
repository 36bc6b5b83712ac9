//! `lyricknn tag`

mod decisions;
mod flags;
mod interactive;
mod journals;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::console::TerminalProgress;
use super::model_selection::SelectedModel;
use super::{ExitStatus, console, output};
use crate::base::progress::Progress;
use crate::genre::model::Model;
use crate::input::{InputConfig, SongFile, audio};
use crate::library::album_summary::{AlbumOutcome, AlbumSummary, build_album_summaries};
use crate::library::decisions::DecisionKind;
use crate::library::journal::{self, Journal};
use crate::library::report::{self, TagReport};
use crate::library::{FileAction, LibraryScan, SongFileReader, TagPlan, plan_file};
use crate::metadata::taxonomy::GenreTree;
use crate::report::terminal::format_count;
use crate::{input, library};
pub use flags::TagArgs;
use journals::{get_state_directory, quote_for_shell};

pub fn run_tag(args: TagArgs) -> Result<ExitStatus> {
    args.check_flags_apply()?;
    if let Some(name) = &args.undo {
        run_undo(name, &args)
    } else if let Some(plan_path) = &args.apply {
        run_apply(plan_path, &args)
    } else if args.list_decisions || args.clear_decisions {
        let has_input = !args.input.input.is_empty() || args.input.files_from.is_some();
        decisions::list_or_clear(
            has_input.then(|| list_audio_files(&args.input.build_inputs(&args.read)?)).transpose()?.as_deref(),
            &args,
        )
    } else {
        run_proposals(&args)
    }
}

fn run_undo(name: &Path, args: &TagArgs) -> Result<ExitStatus> {
    let Some(path) = journals::resolve_journal_path(name)? else {
        console::print_warning("every run is already undone");
        return print_results(&TagPlan::default(), args, None);
    };
    let entries = journal::read_entries(&path)?;
    let operations =
        library::undo_entries(&entries, &args.input.input, args.get_modification_time(), &TerminalProgress::new())?;
    if operations.is_empty() {
        console::print_warning("that run changed none of these files");
    }
    let is_complete =
        operations.len() == entries.len() && operations.iter().all(|operation| operation.action.get_error().is_none());
    let mark_result = match get_state_directory() {
        Ok(directory) if is_complete => journal::mark_undone(&directory, &path),
        _ => Ok(()),
    };
    let forget_result = decisions::forget_for_changed_files(&operations, args, |operation, decision| {
        let joined_genres = [decision.genres.join("; "), decision.genres.join("/")];
        decision.kind != DecisionKind::Rejected
            && operation.old_genres.iter().any(|written| joined_genres.contains(written))
    });
    let exit_status = print_results(&TagPlan { operations, ..TagPlan::default() }, args, None)?;
    journals::print_previous_undo_hint(&path);
    mark_result?;
    forget_result.map(|()| exit_status)
}

fn run_apply(plan_path: &Path, args: &TagArgs) -> Result<ExitStatus> {
    let plan = plan_file::load_plan(plan_path, &args.input.input, args.read.encoding)?;
    if plan.operations.is_empty() {
        console::print_warning("the plan has no albums");
    }
    // Before the writes, so that the decisions survive an interrupted run.
    decisions::save_decisions(&plan.decisions, args)?;
    if !plan.decisions.is_empty() {
        let count_text = format_count(plan.decisions.len(), "file");
        console::print_warning(format_args!(
            "saved your decisions for {count_text}; to see them: lyricknn tag --list-decisions"
        ));
    }
    let mut tag_plan = TagPlan { operations: plan.operations, ..TagPlan::default() };
    let journal = write_tags(&mut tag_plan, args)?;
    let forget_result = decisions::forget_for_changed_files(&tag_plan.operations, args, |operation, decision| {
        decision.kind == DecisionKind::Rejected && decision.genres == operation.genres
    });
    let exit_status = print_results(&tag_plan, args, journal)?;
    forget_result.map(|()| exit_status)
}

/// Proposes predicted or normalised genres, and then previews, saves, reviews or writes them.
fn run_proposals(args: &TagArgs) -> Result<ExitStatus> {
    args.plan.as_deref().map(plan_file::check_output_path).transpose()?;
    args.interactive.then(interactive::check_terminal).transpose()?;
    let policy = args.build_policy()?;
    let store = decisions::open_store()?;
    let inputs = args.input.build_inputs(&args.read)?;
    let files = list_audio_files(&inputs)?;
    let selected_model = (!args.normalize).then(|| args.model.select_model(&args.read, false)).transpose()?;
    let model_genres: Vec<&str> = selected_model.iter().flat_map(|selected| selected.model.genres()).collect();
    policy.label_rules.validate_target_genres(&model_genres)?;
    let mut tag_plan = match &selected_model {
        None => library::build_normalisation_plan(
            &files,
            &policy.label_rules,
            &store,
            args.read.encoding,
            &TerminalProgress::new(),
        ),
        Some(SelectedModel { model, .. }) => {
            let mut scan = LibraryScan::read(&files, model, args.read.encoding, &TerminalProgress::new());
            store.annotate_tracks(&mut scan);
            #[cfg(feature = "fetch")]
            if let Some(fetcher) = &inputs.fetcher {
                scan.fetch_lyrics(fetcher, model, &policy, &TerminalProgress::new());
            }
            scan.into_plan(model, &policy)
        }
    };
    let journal = if args.interactive {
        interactive::review_albums(&mut tag_plan, args)?
    } else if args.write {
        write_tags(&mut tag_plan, args)?
    } else {
        None
    };
    // Defer a print error, so that the plan and the page are still written after `| head` closes the pipe.
    let report_result = print_results(&tag_plan, args, journal);
    let model = selected_model.as_ref().map(|selected| &*selected.model);
    args.html.write_page(|| render_page(args, &tag_plan, &files, model, &policy.label_rules.tree))?;
    let exit_status = selected_model.as_ref().map_or(ExitStatus::Success, |selected| selected.exit_status);
    #[cfg(feature = "fetch")]
    let exit_status = exit_status.max(super::fetch::report_fetching(&inputs));
    #[cfg(feature = "fetch")]
    if inputs.fetcher.is_none() {
        suggest_fetching(&tag_plan);
    }
    print_preview_hint(&tag_plan, args);
    if let Some(plan_path) = &args.plan {
        let album_count = plan_file::save_plan(plan_path, &tag_plan, &build_album_summaries(&tag_plan))?;
        console::print_warning(format_args!(
            "saved {}; edit the `genre` column, then run: lyricknn tag --apply {}",
            format_count(album_count, "album"),
            quote_for_shell(plan_path)
        ));
    }
    Ok(report_result?.max(exit_status))
}

/// Lists the audio files among the inputs. Missing and unlistable paths are included, so that they are reported as
/// errors.
fn list_audio_files(inputs: &InputConfig) -> Result<Vec<SongFile>> {
    let mut skipped_counts = BTreeMap::new();
    let mut files = input::list_files_counting_skipped(inputs, &mut skipped_counts)?;
    let mut lyric_file_count = 0;
    for file in files.extract_if(.., |file| !file.is_audio() && file.path.exists() && !file.path.is_dir()) {
        let extension = file.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        lyric_file_count += usize::from(!audio::UNSUPPORTED_AUDIO_EXTENSIONS.contains(&extension.as_str()));
        *skipped_counts.entry(format!(".{extension}")).or_default() += 1;
    }
    skipped_counts
        .retain(|extension, _| audio::UNSUPPORTED_AUDIO_EXTENSIONS.contains(&extension.trim_start_matches('.')));
    if !skipped_counts.is_empty() {
        let extension_counts: Vec<_> =
            skipped_counts.iter().map(|(extension, file_count)| format!("{extension}: {file_count}")).collect();
        let file_count_text = format_count(skipped_counts.values().sum(), "audio file");
        console::print_warning(format_args!(
            "skipped {file_count_text} with an unsupported tag format ({})",
            extension_counts.join(", ")
        ));
    }
    if files.is_empty() {
        let extensions = audio::AUDIO_EXTENSIONS.join(", ");
        bail!("the input has no audio files ({extensions}); for other lyrics, use `lyricknn classify`");
    }
    if lyric_file_count > 0 {
        console::print_warning(format_args!("skipped {} with no audio", format_count(lyric_file_count, "file")));
    }
    Ok(files)
}

fn has_changes(tag_plan: &TagPlan) -> bool {
    tag_plan.operations.iter().any(|operation| matches!(operation.action, FileAction::Write(_)))
}

fn write_tags(tag_plan: &mut TagPlan, args: &TagArgs) -> Result<Option<Journal>> {
    if !has_changes(tag_plan) {
        return Ok(None);
    }
    let mut writer = journals::create_tag_writer(args)?;
    writer.apply_operations(&mut tag_plan.operations, &TerminalProgress::new());
    Ok(Some(writer.journal))
}

/// Prints the per-album results, the errors and the totals, and closes `journal`.
fn print_results(tag_plan: &TagPlan, args: &TagArgs, journal: Option<Journal>) -> Result<ExitStatus> {
    let print_result = output::print_report(
        args.format.resolve_for_records(),
        &TagReport { tag_plan, terminal_width: get_terminal_width() },
    );
    let failure_count = tag_plan
        .operations
        .iter()
        .filter_map(|operation| operation.action.get_error())
        .inspect(|error| console::print_error(error))
        .count();
    if !tag_plan.operations.is_empty() {
        console::print_warning(report::format_totals(&tag_plan.operations));
    }
    journal.map(journals::close_journal).transpose()?;
    print_result.map(|()| ExitStatus::from_failure_count(failure_count))
}

fn get_terminal_width() -> Option<usize> {
    let detected_width = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| usize::from(width.0));
    detected_width.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).filter(|&width| width > 0)
}

#[cfg(feature = "fetch")]
fn suggest_fetching(tag_plan: &TagPlan) {
    let lacks_lyrics = |album: &&crate::albums::Album| {
        let is_skipped = |&index: &usize| matches!(tag_plan.operations[index].action, FileAction::Skipped(_));
        matches!(album.proposal, Err(crate::Reason::NoLyrics)) && album.tracks.iter().any(is_skipped)
    };
    let album_count = tag_plan.albums.iter().filter(lacks_lyrics).count();
    if album_count > 0 {
        let album_count_text = format_count(album_count, "album");
        console::print_warning(format_args!(
            "found no lyrics for {album_count_text}; add --fetch-lyrics to get them from LRCLIB"
        ));
    }
}

fn print_preview_hint(tag_plan: &TagPlan, args: &TagArgs) {
    if has_changes(tag_plan) && args.plan.is_none() {
        console::print_warning(
            "this was a preview; add --write to change the files, or review it with --interactive or --plan FILE",
        );
    }
}

fn render_page(
    args: &TagArgs,
    tag_plan: &TagPlan,
    files: &[SongFile],
    model: Option<&Model>,
    tree: &GenreTree,
) -> String {
    let albums = build_album_summaries(tag_plan);
    let progress = TerminalProgress::new();
    progress.start("explaining", albums.len() as u64);
    let find_album_keywords = |album: &AlbumSummary| {
        progress.advance(1);
        let Some((proposal, model)) = album.proposal.filter(|_| album.outcome != AlbumOutcome::Kept).zip(model) else {
            return Vec::new();
        };
        let files = album.operation_indices.iter().map(|&operation_index| &files[operation_index]);
        library::find_album_keywords(files, &proposal.genres, model, tree, &mut SongFileReader::new(args.read.encoding))
    };
    let keywords: Vec<_> = albums.par_iter().map(find_album_keywords).collect();
    report::render_html_page(&albums, &keywords, &report::format_totals(&tag_plan.operations))
}
