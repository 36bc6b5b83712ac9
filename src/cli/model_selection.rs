//! Selects the model for a command: built-in, loaded from a file, or trained on a data set.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};

use super::console::TerminalProgress;
use super::input::ReadFlags;
use super::local_genres::LocalGenresContents;
use super::training_flags::{GenreTrainingFlags, MethodFlags};
use super::{ExitStatus, cache, console, dataset_loading, local_genres};
use crate::genre::methods::Method;
use crate::genre::model::Model;
use crate::mood::MoodModel;

pub const BUILTIN_MODEL_NAME: &str = "builtin";

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct ModelFlags {
    /// A model file written by `lyricknn train`, or `builtin` [default: $LYRICKNN_MODEL, else ./genres, else builtin]
    #[arg(short, long, value_name = "FILE", help_heading = "Model")]
    pub model: Option<PathBuf>,
    /// Train on these labelled songs instead; the model is cached
    #[arg(long, value_name = "DATA", conflicts_with = "model", help_heading = "Model")]
    pub genres: Option<PathBuf>,
    #[command(flatten)]
    pub method: MethodFlags,
    #[command(flatten)]
    pub train: GenreTrainingFlags,
}

pub(super) struct SelectedModel {
    pub model: Cow<'static, Model>,
    /// `builtin`, or the path of the model file or training data.
    pub name: String,
    /// Whether all the training data was readable.
    pub exit_status: ExitStatus,
}

impl ModelFlags {
    /// If `allow_local_genres` is true and no model is specified, trains on the `./genres` directory.
    pub(super) fn select_model(&self, read_flags: &ReadFlags, allow_local_genres: bool) -> Result<SelectedModel> {
        if allow_local_genres && self.genres.is_none() && self.find_model_path().is_none() {
            self.describe_local_genres().1.into_iter().for_each(console::print_warning);
        }
        if let Some(data_path) = self.find_training_path(allow_local_genres) {
            return self.train_model(data_path, read_flags);
        }
        let path = self.find_model_path().unwrap_or_else(|| BUILTIN_MODEL_NAME.into());
        let model = open_genre_model(&path, &self.method, &self.train)?;
        Ok(SelectedModel { model, name: path.to_string_lossy().into(), exit_status: ExitStatus::Success })
    }

    fn find_model_path(&self) -> Option<PathBuf> {
        self.model
            .clone()
            .or_else(|| std::env::var_os("LYRICKNN_MODEL").filter(|path| !path.is_empty()).map(Into::into))
    }

    /// Returns the songs to train on, or `None` if a trained model is used.
    pub(super) fn find_training_path(&self, allow_local_genres: bool) -> Option<&Path> {
        let uses_local_genres =
            || allow_local_genres && self.find_model_path().is_none() && self.describe_local_genres().0;
        self.genres.as_deref().or_else(|| uses_local_genres().then_some(Path::new(local_genres::GENRES_DIRECTORY)))
    }

    /// Returns whether to train on `./genres`, and the message that tells the user.
    fn describe_local_genres(&self) -> (bool, Option<&'static str>) {
        let requires_training = || self.train.find_retraining_flag(&self.method, Model::builtin()).is_some();
        static CONTENTS: LazyLock<LocalGenresContents> = LazyLock::new(local_genres::inspect_local_genres);
        match *CONTENTS {
            LocalGenresContents::UserSongs => {
                (true, Some("training on ./genres; use --model builtin for the built-in model"))
            }
            LocalGenresContents::SampleSongs if requires_training() => (
                true,
                Some(
                    "training on the sample in ./genres, so the confidence is not calibrated for real songs; \
                 pass your own songs with --genres DATA",
                ),
            ),
            LocalGenresContents::NoGenreDirectories => (
                false,
                Some("./genres has no genre subdirectories, so it is ignored; to train on it, use --genres genres"),
            ),
            LocalGenresContents::SampleSongs | LocalGenresContents::Absent => (false, None),
        }
    }

    fn train_model(&self, path: &Path, read_flags: &ReadFlags) -> Result<SelectedModel> {
        // `--id-column` applies to the songs being classified, not to the training data.
        let inputs =
            self.train.build_inputs(&[path.to_owned()], &ReadFlags { id_column: None, ..read_flags.clone() })?;
        let flags = format!("{:?} {:?}", self.method, self.train);
        let (model, exit_status) =
            cache::get_or_train_model(&inputs, self.train.common.vectors.as_deref(), &flags, &|| {
                let settings = self.train.build_settings(&self.method)?;
                let (dataset, exit_status) = dataset_loading::load_training_set(&inputs, settings.language)?;
                Ok((Model::fit_all(dataset, Some(Model::builtin()), &settings, &TerminalProgress::new())?, exit_status))
            })?;
        Ok(SelectedModel { model: Cow::Owned(model), name: path.to_string_lossy().into(), exit_status })
    }
}

/// Opens a genre model and applies `--k` and `--penalty`. Fails if another flag requires retraining.
pub(super) fn open_genre_model(
    path: &Path,
    method_flags: &MethodFlags,
    train_flags: &GenreTrainingFlags,
) -> Result<Cow<'static, Model>> {
    let mut model = open_model(path, |model| train_flags.find_retraining_flag(method_flags, model))?;
    if let Some(language) = train_flags.common.language {
        model.to_mut().restrict_language(language)?;
    }
    if method_flags.k.is_some() || train_flags.penalty.is_some() {
        let is_changed =
            train_flags.penalty.is_some() || model.method != Method::Knn && method_flags.k != Some(model.k);
        model.to_mut().set_vote_parameters(method_flags.k, train_flags.penalty)?;
        if is_changed {
            console::print_warning(
                "the confidence is calibrated for the --k and --penalty that the model was trained with",
            );
        }
    }
    Ok(model)
}

/// A model type that has a built-in instance and can be loaded from a file.
pub trait LoadableModel: Clone + 'static {
    /// The flag or command that trains this type of model, for error messages.
    const TRAINING_HINT: &'static str;
    fn get_builtin() -> &'static Self;
    fn open_file(path: &Path) -> crate::Result<Self>;
    /// Returns the model's method and language, for error messages.
    fn describe_training(&self) -> String;
}

impl LoadableModel for Model {
    const TRAINING_HINT: &'static str = "--genres DATA";

    fn get_builtin() -> &'static Self {
        Self::builtin()
    }

    fn open_file(path: &Path) -> crate::Result<Self> {
        Self::open(path)
    }

    fn describe_training(&self) -> String {
        format!("{}, {}", self.method, self.language().name())
    }
}

impl LoadableModel for MoodModel {
    const TRAINING_HINT: &'static str = "`mood train` or --method anchors";

    fn get_builtin() -> &'static Self {
        Self::builtin()
    }

    fn open_file(path: &Path) -> crate::Result<Self> {
        Self::open(path)
    }

    fn describe_training(&self) -> String {
        format!("{}, {}", self.get_method(), self.get_language().name())
    }
}

/// Opens the model file at `path`, or the built-in model. Fails if `find_retraining_flag` returns a flag.
pub fn open_model<M: LoadableModel>(
    path: &Path,
    find_retraining_flag: impl FnOnce(&M) -> Option<&'static str>,
) -> Result<Cow<'static, M>> {
    let (name, training_hint) = (path.display(), M::TRAINING_HINT);
    let model = if path == Path::new(BUILTIN_MODEL_NAME) {
        Cow::Borrowed(M::get_builtin())
    } else if path.is_dir() {
        bail!("{name} is a directory, not a model; to train on it, use {training_hint}");
    } else if !path.exists() && strsim::levenshtein(&path.to_string_lossy().to_lowercase(), BUILTIN_MODEL_NAME) <= 2 {
        bail!("{name}: no such file; did you mean `{BUILTIN_MODEL_NAME}`?");
    } else {
        Cow::Owned(M::open_file(path)?)
    };
    if let Some(flag) = find_retraining_flag(&model) {
        bail!(
            "the model `{name}` is already trained ({}), so {flag} cannot apply; omit it, or train a model with {training_hint}",
            model.describe_training()
        );
    }
    Ok(model)
}
