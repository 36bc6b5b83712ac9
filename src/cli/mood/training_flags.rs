//! Flags for training a mood model.

use std::path::Path;

use anyhow::{Result, bail};

use crate::cli::model_selection;
use crate::cli::training_flags::{CommonTrainingFlags, MODEL_HELP_HEADING, find_first_set_flag};
use crate::genre::model::Model;
use crate::mood::{MoodBaseModel, MoodMethod, MoodModel, MoodSettings};
use crate::text::vectors::text_format;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct MoodTrainingFlags {
    /// Custom anchor words for the positive end of the axis, such as calm,gentle,peace
    #[arg(long, value_name = "WORDS", help_heading = MODEL_HELP_HEADING)]
    positive: Vec<String>,
    /// Custom anchor words for the negative end of the axis
    #[arg(long, value_name = "WORDS", requires = "positive", help_heading = MODEL_HELP_HEADING)]
    negative: Vec<String>,
    /// Words that negate the next three words [default: the language's built-in list]
    #[arg(long, value_name = "WORDS", help_heading = MODEL_HELP_HEADING)]
    negators: Vec<String>,
    #[command(flatten)]
    pub common: CommonTrainingFlags,
}

impl MoodTrainingFlags {
    /// Returns the first flag that would require retraining `model`.
    fn find_retraining_flag(&self, model: &MoodModel) -> Option<&'static str> {
        find_first_set_flag(&[("--positive", self.has_anchors()), ("--negators", !self.negators.is_empty())])
            .or(self.common.find_retraining_flag(model.get_language()))
    }

    fn has_anchors(&self) -> bool {
        !self.positive.is_empty()
    }

    /// Opens the model at `path`, the value of `--model`.
    pub fn open_mood_model(&self, path: &Path) -> Result<MoodModel> {
        Ok(model_selection::open_model(path, |model| self.find_retraining_flag(model))?.into_owned())
    }

    /// Builds the settings and loads `--vectors`, if given. `methods` is the value of `--method`.
    pub fn build_settings(&self, methods: &[MoodMethod]) -> Result<MoodSettings> {
        let parse_word_lists = |lists: &[String]| -> Vec<String> {
            let words = lists
                .iter()
                .flat_map(|list| list.split(|character: char| character == ',' || character.is_whitespace()));
            words.map(text_format::normalise_vector_word).filter(|word| !word.is_empty()).collect()
        };
        let (positive, negative) = (parse_word_lists(&self.positive), parse_word_lists(&self.negative));
        let is_clusters_only = !methods.is_empty() && methods.iter().all(|&method| method == MoodMethod::Clusters);
        if self.has_anchors() && (positive.is_empty() || negative.is_empty() && !is_clusters_only) {
            bail!("custom anchors need at least one word in both --positive and --negative");
        }
        if let Some(word) = positive.iter().find(|word| negative.contains(word)) {
            bail!("`{word}` is both a positive and a negative anchor; keep it in one list");
        }
        if is_clusters_only && (self.common.vectors.is_some() || !self.negators.is_empty()) {
            bail!("the clusters method trains its own vectors and ignores negation; omit --vectors and --negators");
        }
        Ok(MoodSettings {
            positive_anchors: positive,
            negative_anchors: negative,
            negators: parse_word_lists(&self.negators),
            vectors: self.common.load_vectors()?,
            language: self.common.language,
            base_model: (!self.common.from_scratch).then(|| MoodBaseModel::new(MoodModel::builtin(), Model::builtin())),
            seed: self.common.seed(),
        })
    }
}
