//! Input flags, and the loop that applies a command to each input song.
//!
//! A command flattens [`InputFlags`] (songs to process), [`LabelFlags`] (labelled songs) or both, and [`ReadFlags`]
//! once.

use std::io;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::error::{ContextKind, ContextValue};

use super::console::TerminalProgress;
use super::output::RecordPrinter;
use super::{ExitStatus, console};
use crate::base::decode::Encoding;
use crate::base::progress::Progress;
use crate::dataset::clean_song;
use crate::input::{InputConfig, InputSummary, SidecarFinder, SongResults};
use crate::metadata::taxonomy::{GenreTree, LabelRules, RollupMode};
use crate::report::records::{EncodedRecord, RecordEncoder};
use crate::report::terminal::format_count;
use crate::song::Song;
use crate::{Error, input};

const READ_HELP_HEADING: &str = "Reading";

/// Flags that apply to reading any input.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct ReadFlags {
    /// The table column that contains the lyrics [default: lyrics, lyric, text, …]
    #[arg(long, value_name = "NAME", help_heading = READ_HELP_HEADING)]
    pub text_column: Option<String>,
    /// The table column that identifies each song [default: id, else TABLE:LINE]
    #[arg(long, value_name = "NAME", help_heading = READ_HELP_HEADING)]
    pub id_column: Option<String>,
    /// The table column that contains the artist [default: artist, artist_name, …]
    #[arg(long, value_name = "NAME", help_heading = READ_HELP_HEADING)]
    pub artist_column: Option<String>,
    /// The encoding of text without a byte order mark, such as windows-1251 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding, help_heading = READ_HELP_HEADING)]
    pub encoding: Option<&'static Encoding>,
}

/// Parses the value of `--encoding`.
pub fn parse_encoding(name: &str) -> Result<&'static Encoding, String> {
    // The Windows code pages that the WHATWG Encoding Standard knows only by other names.
    const CODE_PAGES: [(&str, &str); 5] =
        [("cp874", "windows-874"), ("cp932", "shift_jis"), ("cp936", "gbk"), ("cp949", "euc-kr"), ("cp950", "big5")];
    let find_encoding = |name: &str| {
        let code_page = CODE_PAGES.iter().find(|(code_page, _)| code_page.eq_ignore_ascii_case(name));
        Encoding::for_label_no_replacement(code_page.map_or(name, |(_, label)| label).as_bytes())
    };
    find_encoding(name).or_else(|| find_encoding(&name.replace(['-', '_'], ""))).ok_or_else(|| {
        "unknown encoding; use a name such as utf-8, utf-16le, windows-1252, windows-1251, macintosh, shift_jis, gbk or euc-kr".into()
    })
}

impl ReadFlags {
    fn build_inputs(&self, paths: Vec<PathBuf>) -> InputConfig {
        let Self { text_column, id_column, artist_column, encoding } = self.clone();
        InputConfig { text_column, id_column, artist_column, encoding, ..InputConfig::new(paths) }
    }
}

/// The INPUT arguments: the songs to process.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct InputFlags {
    /// Lyric files, audio files, directories or tables; standard input if omitted or `-`
    #[arg(value_name = "INPUT")]
    pub input: Vec<PathBuf>,
    /// Also read the inputs listed in FILE (`-` for standard input), one per line or NUL-separated
    #[arg(long, value_name = "FILE", help_heading = READ_HELP_HEADING)]
    pub files_from: Option<PathBuf>,
    /// Also search DIR for the lyrics of audio files, in files such as `Artist - Title.lrc`
    #[arg(long, value_name = "DIR", help_heading = "Lyrics")]
    pub lyrics_directory: Option<PathBuf>,
    #[cfg(feature = "fetch")]
    #[command(flatten)]
    pub fetch: super::fetch::FetchFlags,
}

impl InputFlags {
    /// The caller sets `keep_columns` and `number_columns` on the result if the command has those flags.
    pub fn build_inputs(&self, read_flags: &ReadFlags) -> Result<InputConfig> {
        let mut paths = self.input.clone();
        if paths.is_empty() && self.files_from.is_none() {
            paths.push("-".into());
            if io::stdin().is_terminal() {
                console::print_warning(
                    "reading standard input: paste the lyrics and press Ctrl-D, or pass a file path instead",
                );
            }
        }
        if paths.iter().chain(&self.files_from).filter(|path| *path == Path::new("-")).count() > 1 {
            bail!("standard input can be read only once; pass `-` at most once");
        }
        if let Some(directory) = &self.lyrics_directory {
            directory.read_dir().map_err(Error::map_io(directory))?;
        }
        let sidecar_finder = SidecarFinder::new(self.lyrics_directory.clone()).into();
        let inputs =
            InputConfig { files_from: self.files_from.clone(), sidecar_finder, ..read_flags.build_inputs(paths) };
        #[cfg(feature = "fetch")]
        let inputs = self.fetch.configure_inputs(inputs)?;
        Ok(inputs)
    }
}

#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct KeepColumnsFlag {
    /// Print the input table's columns before the results; a name that clashes with a result column gets the prefix
    /// `input_`
    #[arg(long)]
    pub keep_columns: bool,
}

/// Flags for parsing the labels of DATA. Each command declares the DATA paths itself.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct LabelFlags {
    /// The table column that contains the labels [default: detected from the column names]
    #[arg(long, value_name = "NAME", help_heading = READ_HELP_HEADING)]
    pub label_column: Option<String>,
    /// A table with a file or id column and a label column, for songs that have no labels of their own
    #[arg(long, value_name = "FILE", help_heading = READ_HELP_HEADING)]
    pub label_table: Option<PathBuf>,
    /// Rename the label FROM to TO; if TO is empty, exclude its songs. May be repeated
    #[arg(long, value_name = "FROM=TO", help_heading = READ_HELP_HEADING)]
    pub alias: Vec<String>,
    /// A file of FROM=TO lines
    #[arg(long, value_name = "FILE", help_heading = READ_HELP_HEADING)]
    pub aliases: Option<PathBuf>,
    /// Genres to add to the genre tree or to move in it, each indented below its parent
    #[arg(long, value_name = "FILE", env = "LYRICKNN_GENRE_TREE", help_heading = READ_HELP_HEADING)]
    pub genre_tree: Option<PathBuf>,
    /// Merge every genre into the nearest of these, such as rock,pop,hip-hop, and exclude the rest
    #[arg(long, value_name = "GENRES", value_delimiter = ',', help_heading = READ_HELP_HEADING)]
    pub fold_to: Vec<String>,
    /// Train on every label unchanged, even one with few songs or artists
    #[arg(long, conflicts_with = "fold_to", help_heading = READ_HELP_HEADING)]
    pub no_fold: bool,
}

impl LabelFlags {
    /// Returns the built-in genre tree, which is parsed lazily, extended by `--genre-tree` if given.
    pub fn load_genre_tree(&self) -> Result<GenreTree> {
        Ok(self.genre_tree.as_deref().map(GenreTree::from_extension_file).transpose()?.unwrap_or_default())
    }

    pub fn load_label_rules(&self) -> Result<LabelRules> {
        let mut rules = LabelRules { tree: self.load_genre_tree()?, ..LabelRules::default() };
        if let Some(file) = &self.aliases {
            rules.aliases.add_rules_from_file(file)?;
        }
        self.alias.iter().try_for_each(|rule| rules.aliases.add_rule(rule))?;
        let target_genres: Vec<String> =
            self.fold_to.iter().flat_map(|genres| genres.split(';')).map(|genre| genre.trim().into()).collect();
        if self.no_fold {
            rules.rollup_mode = RollupMode::Disabled;
        } else if !target_genres.is_empty() {
            rules.rollup_mode = RollupMode::ToGenres(target_genres);
        }
        Ok(rules)
    }

    /// Builds labelled inputs from `paths`, or from `./genres` if `paths` is empty. For labels other than genres, set
    /// `default_label_columns` on the result.
    pub fn build_inputs(&self, paths: &[PathBuf], read_flags: &ReadFlags) -> Result<InputConfig> {
        if paths.is_empty() && !Path::new("genres").exists() {
            bail!(
                "no DATA was given and there is no ./genres directory; pass a directory of genre subdirectories, a table or tagged audio"
            );
        }
        let mut inputs = read_flags.build_inputs(if paths.is_empty() { vec!["genres".into()] } else { paths.to_vec() });
        inputs.requires_labels = true;
        inputs.label_column = self.label_column.clone();
        inputs.label_table = self.label_table.clone();
        inputs.label_rules = self.load_label_rules()?;
        Ok(inputs)
    }
}

/// Streams the inputs with a progress bar, and prints errors and warnings. `process_song` receives each cleaned song,
/// and `sink` receives the results in input order.
pub(super) fn process_songs<State, T: Send>(
    inputs: &InputConfig,
    create_state: impl Fn() -> State + Sync,
    process_song: impl Fn(&mut State, Song) -> T + Sync,
    mut sink: impl FnMut(Vec<T>) -> Result<()> + Send,
) -> Result<ExitStatus> {
    #[cfg(feature = "fetch")]
    if inputs.fetcher.is_some() {
        // All songs are read first, so that the time left for fetching can be estimated.
        let (songs, read_status) = collect_songs(&InputConfig { fetcher: None, ..inputs.clone() })?;
        return Ok(read_status.max(super::fetch::fetch_and_process(
            inputs,
            songs,
            &create_state,
            &process_song,
            &mut sink,
        )?));
    }
    let progress = TerminalProgress::new();
    let (mut song_count, mut failure_count) = (0, 0);
    let clean_and_process = |(state, scratch): &mut (State, String), mut song: Song| {
        let error = clean_song(&mut song, scratch).err().map(Box::new);
        (process_song(state, song), error)
    };
    let summary = input::stream_songs(
        inputs,
        || (create_state(), String::new()),
        clean_and_process,
        |SongResults { items, mut errors }| {
            let mut collect_error = |(item, error): (T, Option<Box<Error>>)| {
                errors.extend(error.map(|error| *error));
                item
            };
            let items: Vec<T> = items.into_iter().map(&mut collect_error).collect();
            failure_count += errors.len();
            // The progress bar spawns a thread, so short runs do not start it.
            const MIN_SONGS_FOR_PROGRESS: usize = 1000;
            let previous_count = song_count;
            song_count += items.len();
            if previous_count < MIN_SONGS_FOR_PROGRESS && song_count >= MIN_SONGS_FOR_PROGRESS {
                progress.start("songs read:", 0);
                progress.advance(previous_count as u64);
            }
            let batch_size = items.len() as u64;
            let flush_batch = || {
                errors.iter().for_each(console::print_error);
                sink(items)
            };
            if song_count < MIN_SONGS_FOR_PROGRESS {
                return flush_batch();
            }
            progress.advance(batch_size);
            progress.suspend(flush_batch)
        },
    )?;
    drop(progress);
    print_summary_warnings(&summary);
    if summary.song_count == 0 && failure_count == 0 {
        console::print_warning("the input has no songs");
    }
    Ok(ExitStatus::from_failure_count(failure_count))
}

/// Reads and cleans all songs into memory.
pub(super) fn collect_songs(inputs: &InputConfig) -> Result<(Vec<Song>, ExitStatus)> {
    let mut songs = Vec::new();
    let collect_batch = |batch: Vec<Song>| {
        songs.extend(batch);
        Ok(())
    };
    let exit_status = process_songs(inputs, || (), |(), song| song, collect_batch)?;
    Ok((songs, exit_status))
}

/// Joins `paths` with commas, without normalising them.
pub fn format_paths(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
}

/// Like [`process_songs`], and prints each song's record in input order as soon as it is ready.
pub(super) fn print_records<State>(
    inputs: &InputConfig,
    encoder: &RecordEncoder,
    create_state: impl Fn() -> State + Sync,
    process_song: impl Fn(&mut State, Song) -> EncodedRecord + Sync,
) -> Result<ExitStatus> {
    let mut printer = RecordPrinter::new(encoder);
    let exit_status = process_songs(inputs, create_state, process_song, |records| printer.print_batch(records))?;
    printer.finish()?;
    Ok(exit_status)
}

fn print_summary_warnings(summary: &InputSummary) {
    summary.warnings.iter().for_each(console::print_warning);
    if !summary.skipped.is_empty() {
        let (file_count_text, extensions) =
            (format_count(summary.skipped.values().sum(), "file"), input::format_skipped_extensions(&summary.skipped));
        console::print_warning(format_args!(
            "skipped {file_count_text} by extension ({extensions}); pass a file's path to read it"
        ));
    }
}

/// Adds a hint to `error` if the invalid subcommand looks like a path, as in `lyricknn song.txt`.
pub(super) fn suggest_command(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(subcommand)) = error.get(ContextKind::InvalidSubcommand)
        && (Path::new(subcommand).exists() || subcommand.contains(['.', '/', ' ', '\n']))
    {
        let hint = "to predict a song's genre, put the command before the file: `lyricknn classify FILE`";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![hint.into()]));
    }
    error
}

/// Installs a panic hook that prints nothing for panics that the table readers catch and convert to errors.
pub(super) fn suppress_caught_panics() {
    let previous_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic_info| {
        if !input::table::is_catching_panics() {
            previous_hook(panic_info);
        }
    }));
}
