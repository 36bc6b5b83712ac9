//! Rejects a flag that the command would ignore because of its other flags.

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, FromArgMatches};

use super::model_selection::ModelFlags;
use crate::genre::methods::Method;

struct IgnoredFlagRule {
    commands: &'static [&'static str],
    argument_ids: &'static [&'static str],
    is_ignored: fn(&ArgMatches) -> bool,
    /// Completes the sentence `FLAG applies only …`.
    condition: &'static str,
}

const TRAINING_COMMANDS: &[&str] = &["train", "classify", "explain", "features", "info", "tag"];

const RULES: &[IgnoredFlagRule] = &[
    IgnoredFlagRule {
        commands: &["classify", "explain", "features", "info"],
        argument_ids: &["label_column", "label_table", "alias", "aliases", "fold_to", "no_fold", "seed"],
        is_ignored: |arguments| {
            ModelFlags::from_arg_matches(arguments).is_ok_and(|flags| flags.find_training_path(true).is_none())
        },
        condition: "when a model is trained, as with --genres DATA",
    },
    IgnoredFlagRule {
        commands: TRAINING_COMMANDS,
        argument_ids: &["k", "penalty"],
        is_ignored: |arguments| !get_method(arguments).uses_neighbours(),
        condition: "to the nearest-neighbour methods, such as knn",
    },
    IgnoredFlagRule {
        commands: TRAINING_COMMANDS,
        argument_ids: &["vectors"],
        is_ignored: |arguments| !matches!(get_method(arguments), Method::Knn | Method::Linear | Method::Han),
        condition: "to the methods knn, linear and han",
    },
    IgnoredFlagRule {
        commands: &["genres"],
        argument_ids: &["label_column", "alias", "aliases", "fold_to", "no_fold"],
        is_ignored: |arguments| arguments.get_flag("tree"),
        condition: "to labels, not to --tree",
    },
    IgnoredFlagRule {
        commands: &["mood train"],
        argument_ids: &["label_column", "alias", "aliases"],
        is_ignored: |arguments| has_value(arguments, "method", &["anchors", "clusters"]),
        condition: "to --method supervised",
    },
    IgnoredFlagRule {
        commands: &["mood train", "mood evaluate"],
        argument_ids: &["fold_to", "no_fold", "genre_tree"],
        is_ignored: |_| true,
        condition: "to genres, not to moods, which --alias FROM=TO renames",
    },
    IgnoredFlagRule {
        commands: &["melody search"],
        argument_ids: &["fragment"],
        is_ignored: |arguments| !has_value(arguments, "measure", &["alignment"]),
        condition: "to --measure alignment",
    },
    IgnoredFlagRule {
        commands: &["melody cluster"],
        argument_ids: &["seed"],
        is_ignored: |arguments| !arguments.get_flag("grid") && !has_value(arguments, "method", &["k-means", "kmeans"]),
        condition: "to --method k-means",
    },
];

fn get_method(arguments: &ArgMatches) -> Method {
    let implies_han = is_on_command_line(arguments, "variant") || is_on_command_line(arguments, "epochs");
    arguments.get_one("method").copied().unwrap_or(if implies_han { Method::Han } else { Method::Knn })
}

fn has_value(arguments: &ArgMatches, id: &str, values: &[&str]) -> bool {
    let mut raw_values = arguments.get_raw(id).into_iter().flatten();
    raw_values.any(|raw_value| values.iter().any(|value| raw_value.eq_ignore_ascii_case(value)))
}

fn is_on_command_line(arguments: &ArgMatches, id: &str) -> bool {
    arguments.ids().any(|present| present == id) && arguments.value_source(id) == Some(ValueSource::CommandLine)
}

pub fn reject_ignored_flags(mut arguments: &ArgMatches) -> Result<()> {
    let mut command_names = Vec::new();
    while let Some((name, subcommand_arguments)) = arguments.subcommand() {
        command_names.push(name);
        arguments = subcommand_arguments;
    }
    let command = command_names.join(" ");
    for rule in RULES.iter().filter(|rule| rule.commands.contains(&command.as_str())) {
        if let Some(id) = rule.argument_ids.iter().find(|id| is_on_command_line(arguments, id))
            && (rule.is_ignored)(arguments)
        {
            bail!("--{} applies only {}; omit it", id.replace('_', "-"), rule.condition);
        }
    }
    Ok(())
}
