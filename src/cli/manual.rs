//! `lyricknn completions` and `lyricknn man`

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use super::{ExitStatus, output};

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn completions bash > ~/.local/share/bash-completion/completions/lyricknn")]
pub struct CompletionsArgs {
    /// The shell to generate the script for
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lyricknn man | man -l -")]
pub struct ManArgs {}

pub fn print_completions(args: CompletionsArgs, mut root: Command) -> Result<ExitStatus> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "lyricknn", &mut script);
    output::print_bytes(&script)?;
    Ok(ExitStatus::Success)
}

/// Prints a single manual page that covers all subcommands.
pub fn print_manual(root: Command) -> Result<ExitStatus> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    let (root_page, mut page) = (Man::new(root.clone()), Vec::new());
    root_page.render_title(&mut page)?;
    root_page.render_name_section(&mut page)?;
    root_page.render_synopsis_section(&mut page)?;
    root_page.render_options_section(&mut page)?;
    page.extend(EXIT_STATUS_SECTION.as_bytes());
    root.get_subcommands().try_for_each(|command| render_command_sections(command, &mut page))?;
    output::print_bytes(&page)?;
    Ok(ExitStatus::Success)
}

const EXIT_STATUS_SECTION: &str = ".SH \"EXIT STATUS\"
0 when everything was read, 1 when some input was missing, unreadable or corrupt, 2 when the command could not run.
";

fn render_command_sections(command: &Command, page: &mut Vec<u8>) -> Result<()> {
    let (man, mut sections) = (Man::new(command.clone()), Vec::new());
    man.render_description_section(&mut sections)?;
    man.render_synopsis_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    man.render_extra_section(&mut sections)?;
    let sections = String::from_utf8(sections)?
        .replace(".SH EXTRA\n", ".PP\n")
        .replace(".SH DESCRIPTION\n", "")
        .replace(".SH ", ".SS ");
    page.extend(format!(".SH \"{}\"\n{sections}", command.get_bin_name().unwrap_or_default().to_uppercase()).bytes());
    command.get_subcommands().try_for_each(|command| render_command_sections(command, page))
}
