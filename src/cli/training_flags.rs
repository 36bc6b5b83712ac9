//! Flags for training a genre model, and the subset that mood training shares.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::input::{LabelFlags, ReadFlags};
use crate::features::embedding::MAX_VOCABULARY_SIZE;
use crate::genre::linear_model::FeatureGroup;
use crate::genre::methods::han::Variant;
use crate::genre::methods::{Method, Settings};
use crate::genre::model::Model;
use crate::input::InputConfig;
use crate::input::table::normalise_column_name;
use crate::text::language::Language;
use crate::text::vectors::{WordVectors, text_format};

/// A single method, k and variant. `evaluate` declares list-valued flags instead.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct MethodFlags {
    /// The classification method [default: knn]
    #[arg(long, ignore_case = true, help_heading = MODEL_HELP_HEADING)]
    pub method: Option<Method>,
    /// The number of neighbours that vote [default: 5]
    #[arg(short, long, value_name = "N", help_heading = MODEL_HELP_HEADING)]
    pub k: Option<usize>,
    /// The network architecture for --method han [default: lines]
    #[arg(long, ignore_case = true, help_heading = MODEL_HELP_HEADING)]
    pub variant: Option<Variant>,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct GenreTrainingFlags {
    /// The weight of the word-count penalty [default: fitted for knn, 1 for classic, 0 for cosine]
    #[arg(long, value_name = "W", allow_negative_numbers = true, help_heading = MODEL_HELP_HEADING)]
    pub penalty: Option<f64>,
    #[command(flatten)]
    pub common: CommonTrainingFlags,
    /// The maximum number of epochs for --method han, which uses early stopping [default: 30]
    #[arg(long, value_name = "N", help_heading = MODEL_HELP_HEADING, value_parser = super::value_parsers::parse_positive_count)]
    pub epochs: Option<NonZeroUsize>,
    /// Numeric table columns to use as extra features, such as danceability,energy
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = MODEL_HELP_HEADING)]
    pub features: Vec<String>,
    /// Feature groups to omit from knn or linear, for ablation; implies --from-scratch
    #[arg(long, value_name = "PARTS", value_delimiter = ',', ignore_case = true, help_heading = MODEL_HELP_HEADING)]
    pub without: Vec<FeatureGroup>,
    /// Train one model for every language with at least 50 songs, in which the language itself is not evidence for a
    /// genre; implies --from-scratch
    #[arg(long, help_heading = MODEL_HELP_HEADING)]
    pub balance_languages: bool,
    #[command(flatten)]
    pub labels: LabelFlags,
}

impl GenreTrainingFlags {
    /// Builds the settings and loads `--vectors`, if given.
    pub fn build_settings(&self, method_flags: &MethodFlags) -> Result<Settings> {
        let defaults = Settings::default();
        let implied_method = (method_flags.variant.is_some() || self.epochs.is_some()).then_some(Method::Han);
        if implied_method.is_some() && method_flags.method.is_some_and(|method| method != Method::Han) {
            bail!("--variant and --epochs apply only to the han method; use --method han, or omit them");
        }
        Ok(Settings {
            method: method_flags.method.or(implied_method).unwrap_or(defaults.method),
            k: method_flags.k.unwrap_or(defaults.k),
            penalty: self.penalty,
            seed: self.common.seed(),
            language: self.common.language,
            from_scratch: self.common.from_scratch || !self.without.is_empty(),
            balance_languages: self.balance_languages,
            excluded_feature_groups: self.without.clone(),
            variant: method_flags.variant.unwrap_or(defaults.variant),
            epochs: self.epochs.map_or(defaults.epochs, NonZeroUsize::get),
            checkpoint_path: None,
            vectors: self.common.load_vectors()?.map(Arc::new),
            numeric_columns: self.features.clone(),
        })
    }

    /// Returns the first flag that would require retraining `model`.
    pub fn find_retraining_flag(&self, method_flags: &MethodFlags, model: &Model) -> Option<&'static str> {
        let normalise_names =
            |names: &[String]| names.iter().map(|name| normalise_column_name(name)).collect::<BTreeSet<_>>();
        let flags = [
            ("--method", method_flags.method.is_some_and(|method| method != model.method)),
            (
                "--features",
                !self.features.is_empty()
                    && normalise_names(&self.features) != normalise_names(model.get_numeric_columns()),
            ),
            (
                "--variant",
                method_flags.variant.is_some()
                    && method_flags.variant != model.estimator.as_han().map(|han| han.variant()),
            ),
            ("--epochs", self.epochs.is_some()),
            ("--without", !self.without.is_empty()),
            ("--balance-languages", self.balance_languages),
        ];
        let covered_language = self.common.language.filter(|&language| model.covers_language(language));
        find_first_set_flag(&flags).or(self.common.find_retraining_flag(covered_language.unwrap_or(model.language())))
    }

    /// Builds the training inputs from `paths`, or from `./genres` if `paths` is empty.
    pub fn build_inputs(&self, paths: &[PathBuf], read_flags: &ReadFlags) -> Result<InputConfig> {
        Ok(InputConfig { number_columns: self.features.clone(), ..self.labels.build_inputs(paths, read_flags)? })
    }
}

pub const MODEL_HELP_HEADING: &str = "Model";

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct CommonTrainingFlags {
    /// The random seed for the folds and the training order [default: 1]
    #[arg(long, value_name = "N", help_heading = MODEL_HELP_HEADING)]
    pub seed: Option<u64>,
    /// The language of the word lists and the stemmer, or `none`. A trained multilingual model accepts only songs in
    /// this language [default: detected from the songs]
    #[arg(long, value_name = "NAME", help_heading = MODEL_HELP_HEADING)]
    pub language: Option<Language>,
    /// Do not reuse the built-in models' features (no transfer learning)
    #[arg(long, help_heading = MODEL_HELP_HEADING)]
    pub from_scratch: bool,
    /// Pretrained word vectors: word2vec text, GloVe or fastText .vec
    #[arg(long, value_name = "FILE", help_heading = MODEL_HELP_HEADING)]
    pub vectors: Option<PathBuf>,
}

impl CommonTrainingFlags {
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(1)
    }

    pub fn load_vectors(&self) -> Result<Option<WordVectors>> {
        Ok(self.vectors.as_deref().map(|path| text_format::read_vectors(path, MAX_VOCABULARY_SIZE)).transpose()?)
    }

    /// Returns the first flag that would require retraining a model trained in `language`.
    pub fn find_retraining_flag(&self, language: Language) -> Option<&'static str> {
        find_first_set_flag(&[
            ("--language", self.language.is_some_and(|requested| requested != language)),
            ("--vectors", self.vectors.is_some()),
            ("--from-scratch", self.from_scratch),
        ])
    }
}

pub fn find_first_set_flag(flags: &[(&'static str, bool)]) -> Option<&'static str> {
    flags.iter().find(|(_, is_set)| *is_set).map(|(flag, _)| *flag)
}
