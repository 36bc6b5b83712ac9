//! `lyricknn tag --interactive`: shows each album's evidence, and applies and stores the user's answer at once.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use super::flags::TagArgs;
use super::{decisions, journals};
use crate::Reason;
use crate::cli::console;
use crate::library::album_summary::{AlbumOutcome, AlbumSummary, build_album_summaries};
use crate::library::decisions::{Decision, DecisionKind, DecisionScope};
use crate::library::journal::Journal;
use crate::library::plan_file::parse_genre_list;
use crate::library::{FileAction, FileOperation, TagPlan, TagWriter, WritePrecondition};
use crate::metadata::taxonomy::{GenreTree, is_genre_name};
use crate::report::terminal::{
    ACCENT_STYLE, BOLD_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, escape_controls, format_count,
};

/// One album to review.
struct ReviewItem {
    description: String,
    /// The proposal, followed by the runners-up. Empty if there is no proposal.
    choices: Vec<Vec<String>>,
    /// Whether the proposal would be written without a review.
    is_confident: bool,
    operation_indices: Vec<usize>,
}

#[derive(Debug, PartialEq)]
enum ReviewAnswer {
    Accept,
    Choose(Vec<String>),
    Reject,
    Skip,
    Quit,
}

pub fn check_terminal() -> Result<()> {
    if !io::stdin().is_terminal() {
        bail!("--interactive requires a terminal on standard input; to review in a file, use --plan FILE");
    }
    Ok(())
}

/// Returns the journal, which is created at the first write.
pub fn review_albums(tag_plan: &mut TagPlan, args: &TagArgs) -> Result<Option<Journal>> {
    let is_reviewable = |album: &&AlbumSummary| {
        matches!(album.outcome, AlbumOutcome::Changed | AlbumOutcome::LowConfidence)
            || album.outcome == AlbumOutcome::Skipped
                && album.operation_indices.iter().any(|&index| tag_plan.operations[index].is_replaceable)
    };
    let items: Vec<_> = build_album_summaries(tag_plan).iter().filter(is_reviewable).map(build_review_item).collect();
    let tree = args.model.train.labels.load_genre_tree()?;
    let scope = if args.normalize { DecisionScope::Spelling } else { DecisionScope::Genre };
    let mut writer: Option<TagWriter> = None;
    for (item_index, item) in items.iter().enumerate() {
        let position = apply_style(DIM_STYLE, format_args!("[{}/{}]", item_index + 1, items.len()));
        write!(anstream::stderr(), "\n{position} {}", item.description)?;
        let (kind, genres) = match prompt_for_answer(item, &tree)? {
            ReviewAnswer::Accept => (DecisionKind::Accepted, item.choices[0].clone()),
            ReviewAnswer::Reject => (DecisionKind::Rejected, item.choices.first().cloned().unwrap_or_default()),
            ReviewAnswer::Choose(genres) => (DecisionKind::Corrected, genres),
            ReviewAnswer::Skip => continue,
            ReviewAnswer::Quit => break,
        };
        let decision = Decision { kind, scope, genres };
        let mut indices = item.operation_indices.clone();
        indices.retain(|&index| is_affected(&tag_plan.operations[index], kind));
        let file_decisions = indices.iter().map(|&index| (tag_plan.operations[index].path.clone(), decision.clone()));
        decisions::save_decisions(&file_decisions.collect::<Vec<_>>(), args)?;
        if kind != DecisionKind::Rejected && writer.is_none() {
            writer = Some(journals::create_tag_writer(args)?);
        }
        for index in indices {
            let operation = &mut tag_plan.operations[index];
            apply_decision(operation, &decision);
            writer.iter_mut().for_each(|writer| writer.apply_operation(operation));
            operation.action.get_error().into_iter().for_each(console::print_error);
        }
    }
    for operation in tag_plan.operations.iter_mut().filter(|operation| matches!(operation.action, FileAction::Write(_)))
    {
        operation.action = FileAction::Skipped("not reviewed");
    }
    writeln!(anstream::stderr())?;
    Ok(writer.map(|writer| writer.journal))
}

/// A track that keeps its genre is unaffected, unless the user chooses another genre for the album.
fn is_affected(operation: &FileOperation, kind: DecisionKind) -> bool {
    match operation.action {
        FileAction::Write(_) | FileAction::Skipped(_) => operation.is_replaceable,
        FileAction::Kept(_) => operation.is_replaceable && kind == DecisionKind::Corrected,
        _ => false,
    }
}

fn apply_decision(operation: &mut FileOperation, decision: &Decision) {
    if decision.kind == DecisionKind::Rejected {
        (operation.genres, operation.action) = (Vec::new(), FileAction::Skipped(Reason::Rejected.as_str()));
        return;
    }
    operation.is_normalisation &= decision.kind == DecisionKind::Accepted;
    operation.is_user_edited |= !operation.is_normalisation;
    (operation.genres, operation.action) =
        (decision.genres.clone(), FileAction::Write(WritePrecondition::UnchangedGenres));
}

fn build_review_item(album: &AlbumSummary) -> ReviewItem {
    let track_count = format_count(album.operation_indices.len(), "track");
    let mut lines = vec![format!("{} ({track_count})", apply_style(BOLD_STYLE, escape_controls(&album.format_name())))];
    if !album.old_genres.is_empty() {
        lines.push(format!("  now: {}", escape_controls(&album.old_genres)));
    }
    let format_genres = |genres: &[String]| escape_controls(&genres.join("; ")).into_owned();
    for source in album.proposal.iter().flat_map(|proposal| &proposal.evidence) {
        let line =
            format!("  {}: {} ({:.2})", source.basis.as_str(), format_genres(&source.genres), source.probability);
        lines.push(if source.is_conflicting {
            apply_style(WARNING_STYLE, line + ", conflicting")
        } else {
            apply_style(DIM_STYLE, line)
        });
    }
    let choices: Vec<(Vec<String>, Option<f32>)> = match album.proposal {
        Some(proposal) => {
            let alternatives = proposal.alternatives.iter().cloned();
            let choices = [(proposal.genres.clone(), proposal.confidence)].into_iter().chain(alternatives);
            choices.map(|(genres, probability)| (genres, Some(probability))).collect()
        }
        None if album.new_genres.is_empty() => {
            lines.push(format!("  no proposal: {}", album.get_status()));
            Vec::new()
        }
        None => vec![(parse_genre_list(&album.new_genres), None)],
    };
    for (index, (genres, probability)) in choices.iter().enumerate() {
        let probability = probability.map_or_default(|probability| format!(" ({probability:.2})"));
        let line = format!("  {}. {}{probability}", index + 1, format_genres(genres));
        lines.push(if index == 0 { apply_style(ACCENT_STYLE, line) } else { line });
    }
    ReviewItem {
        description: lines.join("\n") + "\n",
        choices: choices.into_iter().map(|(genres, _)| genres).collect(),
        is_confident: album.outcome == AlbumOutcome::Changed,
        operation_indices: album.operation_indices.clone(),
    }
}

/// Asks until the answer is valid. A genre outside the tree must be confirmed, because it may be a typing error.
fn prompt_for_answer(item: &ReviewItem, tree: &GenreTree) -> Result<ReviewAnswer> {
    let options = match item.choices.len() {
        0 => "",
        1 => "[a]ccept, ",
        _ => "[a]ccept, a number, ",
    };
    let default_answer = if item.is_confident { "accept" } else { "skip" };
    loop {
        let prompt = format!("{options}a genre, [r]eject, [s]kip or [q]uit (Enter: {default_answer}): ");
        let Some(line) = read_line(&prompt)? else { return Ok(ReviewAnswer::Quit) };
        match parse_answer(if line.is_empty() { default_answer } else { &line }, &item.choices) {
            Some(ReviewAnswer::Choose(genres))
                if !item.choices.contains(&genres)
                    && genres.iter().any(|genre| tree.resolve_genre(genre).is_none()) =>
            {
                let prompt =
                    format!("`{}` is not a known genre. Write it anyway? [y/N] ", escape_controls(&genres.join("; ")));
                if read_line(&prompt)?.is_some_and(|line| line.starts_with(['y', 'Y'])) {
                    return Ok(ReviewAnswer::Choose(genres));
                }
            }
            Some(answer) => return Ok(answer),
            None => console::print_warning(format_args!("`{line}` is not one of the choices")),
        }
    }
}

/// Returns `None` at the end of the input.
fn read_line(prompt: &str) -> io::Result<Option<String>> {
    write!(anstream::stderr(), "{prompt}")?;
    let mut bytes = Vec::new();
    let byte_count = io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut bytes)?;
    Ok((byte_count > 0).then(|| String::from_utf8_lossy(&bytes).trim().into()))
}

fn parse_answer(line: &str, choices: &[Vec<String>]) -> Option<ReviewAnswer> {
    match line.to_lowercase().as_str() {
        "a" | "accept" | "y" | "yes" | "1" => (!choices.is_empty()).then_some(ReviewAnswer::Accept),
        "r" | "reject" | "n" | "no" => Some(ReviewAnswer::Reject),
        "s" | "skip" => Some(ReviewAnswer::Skip),
        "q" | "quit" => Some(ReviewAnswer::Quit),
        _ if let Ok(number) = line.parse::<usize>() => {
            choices.get(number.checked_sub(1)?).cloned().map(ReviewAnswer::Choose)
        }
        // An arrow key sends an escape sequence.
        _ if line.contains(['\u{1b}', char::REPLACEMENT_CHARACTER]) => None,
        _ => {
            let genres = parse_genre_list(line);
            (!genres.is_empty() && genres.iter().all(|genre| is_genre_name(genre)))
                .then_some(ReviewAnswer::Choose(genres))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_parsed() {
        let choices = [vec!["Country".to_owned()], vec!["Folk".to_owned()]];
        let choose = |genres: &[&str]| Some(ReviewAnswer::Choose(genres.iter().map(|&genre| genre.into()).collect()));
        for (line, expected) in [
            ("A", Some(ReviewAnswer::Accept)),
            ("1", Some(ReviewAnswer::Accept)),
            ("2", choose(&["Folk"])),
            ("Ska; Dub", choose(&["Ska", "Dub"])),
            ("0", None),
            ("3", None),
            (";", None),
            ("\u{1b}[A", None),
        ] {
            assert_eq!(parse_answer(line, &choices), expected, "{line}");
        }
        assert_eq!(parse_answer("a", &[]), None);
    }
}
