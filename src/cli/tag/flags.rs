//! The flags of `lyricknn tag`, and the check that each one has an effect in the selected mode.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::albums::{MIN_CONFIDENCE, Policy, Replace};
use crate::cli::classify::parse_probability;
use crate::cli::input::{InputFlags, ReadFlags};
use crate::cli::model_selection::ModelFlags;
use crate::cli::output::{FormatFlag, HtmlFlag};
use crate::library::ModificationTime;

const SELECTION_HELP_HEADING: &str = "Genre selection";
const DECISIONS_HELP_HEADING: &str = "Stored decisions";
/// The flags under these headings are shared with `train`. They are hidden, except for `VISIBLE_SHARED_FLAG_IDS`.
const SHARED_HELP_HEADINGS: [&str; 2] = ["Model", "Reading"];
const VISIBLE_SHARED_FLAG_IDS: [&str; 8] =
    ["model", "genres", "alias", "aliases", "fold_to", "genre_tree", "files_from", "encoding"];
/// The hidden flags that a trained model applies, or rejects with a message of its own.
const MODEL_FLAG_IDS: [&str; 10] =
    ["k", "penalty", "method", "variant", "epochs", "features", "without", "language", "from_scratch", "vectors"];
/// The flag of each mode that makes no predictions, and the other flags that apply in that mode.
const MODE_FLAG_IDS: [(&str, &[&str]); 5] = [
    ("undo", &["write", "keep_mtime"]),
    ("apply", &["write", "keep_mtime", "encoding"]),
    ("list_decisions", &["files_from", "encoding"]),
    ("clear_decisions", &["files_from", "encoding"]),
    (
        "normalize",
        &[
            "write",
            "plan",
            "interactive",
            "keep_mtime",
            "html",
            "show_slurs",
            "alias",
            "aliases",
            "fold_to",
            "genre_tree",
            "files_from",
            "encoding",
        ],
    ),
];

/// Fill in the missing genres of a music library, album by album
#[derive(Args)]
#[command(
    after_help = "With --genres, the options of `lyricknn train` apply too.

Examples:
  lyricknn tag ~/Music                    preview, one line per album
  lyricknn tag ~/Music --write            write the missing genres
  lyricknn tag ~/Music --fetch-lyrics     also fetch the lyrics that are needed
  lyricknn tag ~/Music --interactive      accept, reject or correct each album
  lyricknn tag ~/Music --plan plan.csv    save the proposals, to correct in a spreadsheet
  lyricknn tag --apply plan.csv           write the genres in the plan
  lyricknn tag ~/Music --normalize        preview one spelling for each existing genre
  lyricknn tag --undo last                restore the previous genres",
    mut_args(hide_training_flag),
    mut_arg("input", |input| input.help("Audio files, or directories of them").required_unless_present_any(["undo", "apply", "list_decisions", "clear_decisions", "files_from"])),
    mut_arg("html", |html| html.help("Also write an HTML page of the albums, with their highest-weighted words")),
    mut_arg("model", |model| model.help("A model file written by `lyricknn train`, or `builtin` [default: $LYRICKNN_MODEL, else builtin]")),
    mut_arg("alias", |alias| alias.help("Rename the genre FROM to TO; if TO is empty, drop it. May be repeated")),
    mut_arg("fold_to", |fold_to| fold_to.help("Write only these genres, such as rock,pop,hip-hop, instead of their subgenres")),
)]
pub struct TagArgs {
    // First, because parsing the other fields removes their values from the matches.
    #[command(flatten)]
    given_flags: GivenFlagIds,
    /// Change the files; without this, only preview
    #[arg(long)]
    pub write: bool,
    /// Save the proposals as CSV, one row per album, to edit and then apply
    #[arg(long, value_name = "FILE", conflicts_with = "write")]
    pub plan: Option<PathBuf>,
    /// Write the genres of an edited plan. With INPUT, write only the files under it, including moved files
    #[arg(long, value_name = "FILE")]
    pub apply: Option<PathBuf>,
    /// Undo a run, given `last` or its journal file. With INPUT, undo only the files under it, including moved files
    #[arg(long, value_name = "JOURNAL")]
    pub undo: Option<PathBuf>,
    /// Review each album in the terminal, and write the genres that you accept or choose
    #[arg(short, long, conflicts_with = "plan")]
    pub interactive: bool,
    /// Instead of predicting genres, give each existing genre one spelling and split joined genres
    #[arg(long, alias = "normalise")]
    pub normalize: bool,
    /// Keep the modification time of each file that is changed
    #[arg(long)]
    keep_mtime: bool,
    #[command(flatten)]
    pub html: HtmlFlag,
    #[command(flatten)]
    pub format: FormatFlag,
    /// Also recompute the genres that lyricknn wrote earlier
    #[arg(long, help_heading = SELECTION_HELP_HEADING)]
    redo: bool,
    /// Also replace any genre that the lyrics contradict
    #[arg(long, conflicts_with = "redo", help_heading = SELECTION_HELP_HEADING)]
    overwrite: bool,
    /// Write no genre if the confidence is below P, from 0 to 1
    #[arg(long, value_name = "P", value_parser = parse_probability, default_value_t = MIN_CONFIDENCE, help_heading = SELECTION_HELP_HEADING)]
    min_confidence: f32,
    /// The unit that gets one prediction
    #[arg(long, value_name = "GROUP", ignore_case = true, default_value = "album", help_heading = SELECTION_HELP_HEADING)]
    by: TagGrouping,
    /// List the proposals that you accepted, corrected or rejected; with INPUT, only for those files
    #[arg(long, help_heading = DECISIONS_HELP_HEADING)]
    pub list_decisions: bool,
    /// Forget those decisions; with INPUT, only for those files
    #[arg(long, help_heading = DECISIONS_HELP_HEADING)]
    pub clear_decisions: bool,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    pub read: ReadFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TagGrouping {
    /// Each album; on a compilation, each artist's tracks
    Album,
    /// Each song separately, from its lyrics
    Song,
}

/// The ids of the arguments on the command line, as opposed to those set by default or by the environment.
struct GivenFlagIds(Vec<String>);

impl FromArgMatches for GivenFlagIds {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let ids = matches.ids().filter(|id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine));
        Ok(Self(ids.map(ToString::to_string).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|ids| *self = ids)
    }
}

impl Args for GivenFlagIds {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

fn hide_training_flag(flag: clap::Arg) -> clap::Arg {
    let is_shared = flag.get_help_heading().is_some_and(|heading| SHARED_HELP_HEADINGS.contains(&heading));
    let is_hidden = is_shared && !VISIBLE_SHARED_FLAG_IDS.contains(&flag.get_id().as_str());
    flag.hide(is_hidden)
}

impl TagArgs {
    /// Fails if a flag on the command line would be ignored.
    pub fn check_flags_apply(&self) -> Result<()> {
        let is_given = |id: &str| self.given_flags.0.iter().any(|given_id| given_id == id);
        let mode = MODE_FLAG_IDS.iter().find(|(mode_id, _)| is_given(mode_id));
        let is_writing = self.write || self.interactive || self.apply.is_some() || self.undo.is_some();
        for flag in Self::augment_args(Command::new("tag")).get_arguments() {
            let id = flag.get_id().as_str();
            let Some(name) = flag.get_long().filter(|_| is_given(id) && id != "format") else { continue };
            let condition = match mode {
                Some((mode_id, ids)) if id != *mode_id && !ids.contains(&id) => {
                    format!("with --{}", mode_id.replace('_', "-"))
                }
                _ if id == "keep_mtime" && !is_writing => "in a preview".into(),
                _ if id == "id_column" => "on audio files".into(),
                _ if flag.is_hide_set() && !MODEL_FLAG_IDS.contains(&id) && self.model.genres.is_none() => {
                    "without --genres".into()
                }
                _ => continue,
            };
            bail!("--{name} has no effect {condition}; omit it");
        }
        Ok(())
    }

    pub fn get_modification_time(&self) -> ModificationTime {
        if self.keep_mtime { ModificationTime::Preserved } else { ModificationTime::Now }
    }

    pub fn build_policy(&self) -> Result<Policy> {
        let replace = match (self.overwrite, self.redo) {
            (true, _) => Replace::Disagreeing,
            (_, true) => Replace::Guesses,
            _ => Replace::Nothing,
        };
        let label_rules = self.model.train.labels.load_label_rules()?;
        Ok(Policy {
            replace,
            by_album: self.by == TagGrouping::Album,
            min_confidence: self.min_confidence,
            label_rules,
        })
    }
}
