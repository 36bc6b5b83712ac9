//! `lyricknn info`

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::input::ReadFlags;
use super::model_selection::{ModelFlags, SelectedModel};
use super::output::FormatFlag;
use super::{ExitStatus, output};
use crate::genre::report::info::ModelInfo;

/// Describe a model: its genres, settings and cross-validation metrics
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lyricknn info builtin\n  lyricknn info mine.model --format json")]
pub struct InfoArgs {
    /// A model file written by `lyricknn train`, or `builtin` [default: the model that classify would use]
    #[arg(value_name = "MODEL", conflicts_with_all = ["model", "genres"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run_info(args: InfoArgs) -> Result<ExitStatus> {
    if args.model.genres.is_none() && (args.model.method.k.is_some() || args.model.train.penalty.is_some()) {
        bail!(
            "--k and --penalty do not apply to a trained model's description; to measure other values, use `lyricknn evaluate`"
        );
    }
    let flags = ModelFlags { model: args.file.or(args.model.model), ..args.model };
    let SelectedModel { model, name: model_name, exit_status } = flags.select_model(&args.read, true)?;
    output::print_report(args.format.resolve_for_report(), &ModelInfo::new(&model, &model_name))?;
    Ok(exit_status)
}
