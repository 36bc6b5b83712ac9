//! Rejects an output path that is also an input path or another output path.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;

use crate::base::output_file::OutputFile;

/// The clap ids of the arguments that are output paths. All other path arguments are inputs.
const OUTPUT_ARGUMENT_IDS: &[&str] = &["output", "html", "plan", "playlist", "predictions"];

pub fn validate_output_paths(arguments: &ArgMatches) -> Result<()> {
    if let Some((_, subcommand_arguments)) = arguments.subcommand() {
        return validate_output_paths(subcommand_arguments);
    }
    let collect_paths = |is_output: bool| -> Vec<&Path> {
        let ids = arguments.ids().map(clap::Id::as_str).filter(|id| OUTPUT_ARGUMENT_IDS.contains(id) == is_output);
        let values = ids.filter_map(|id| arguments.try_get_many::<PathBuf>(id).ok().flatten());
        values.flatten().map(PathBuf::as_path).collect()
    };
    Ok(OutputFile::check_distinct(&collect_paths(true), &collect_paths(false))?)
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;

    use clap::CommandFactory;

    use super::*;

    fn collect_arguments(command: &clap::Command) -> Vec<&clap::Arg> {
        command.get_arguments().chain(command.get_subcommands().flat_map(collect_arguments)).collect()
    }

    /// A renamed field or a changed value type would silently disable the check for that flag.
    #[test]
    fn every_output_id_is_a_path_argument() {
        let command = crate::cli::CliArgs::command();
        let arguments = collect_arguments(&command);
        for id in OUTPUT_ARGUMENT_IDS {
            let matches: Vec<_> = arguments.iter().filter(|argument| argument.get_id() == id).collect();
            assert!(!matches.is_empty(), "no argument has the id {id}");
            assert!(
                matches.iter().all(|argument| argument.get_value_parser().type_id() == TypeId::of::<PathBuf>()),
                "{id}"
            );
        }
        for argument in arguments {
            let is_output_flag = argument.get_long().is_some_and(|name| OUTPUT_ARGUMENT_IDS.contains(&name));
            assert_eq!(
                is_output_flag,
                OUTPUT_ARGUMENT_IDS.contains(&argument.get_id().as_str()),
                "{}",
                argument.get_id()
            );
        }
    }
}
