//! The classification methods and their training settings.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Setting;
use crate::genre::linear_model::FeatureGroup;
use crate::text::language::Language;
use crate::text::vectors::WordVectors;
use crate::{Error, Result};

/// The classification method of a model.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Method {
    /// A linear SVM scores the genres, and the nearest training songs vote
    Knn,
    /// Nearest neighbours on stem counts, with the word-count penalty at full weight
    Classic,
    /// The classic method without stemming
    ClassicUnstemmed,
    /// Nearest neighbours on TF-IDF, by cosine
    Cosine,
    /// Complement naive Bayes on TF-IDF
    #[strum(to_string = "bayes", serialize = "complement")]
    Bayes,
    /// Multinomial naive Bayes on TF-IDF
    #[strum(to_string = "bayes-multinomial", serialize = "multinomial")]
    BayesMultinomial,
    /// The linear SVM of knn alone, with no vote
    Linear,
    /// A hierarchical attention network
    Han,
}

impl Method {
    /// Returns whether the method votes among neighbours, so that `k` and `penalty` apply.
    pub(crate) fn uses_neighbours(self) -> bool {
        matches!(self, Self::Knn | Self::Classic | Self::ClassicUnstemmed | Self::Cosine)
    }

    /// Returns whether the method fits a linear model, which can use a base model's scores and numeric feature columns.
    pub(crate) fn is_linear(self) -> bool {
        matches!(self, Self::Knn | Self::Linear)
    }

    /// Returns whether the method trains in seconds, and is therefore included in `--method all`.
    pub(crate) fn is_fast_to_train(self) -> bool {
        self != Self::Han
    }
}

/// Training settings. Start from the default and set the fields that you need.
#[derive(Clone)]
pub struct Settings {
    /// [`Method::Knn`] by default.
    pub method: Method,
    /// The number of neighbours that vote; 5 by default.
    pub k: usize,
    /// The weight of the word-count penalty. By default `knn` tunes it, `classic` uses 1 and `cosine` 0.
    pub penalty: Option<f64>,
    /// The random seed for the folds and the order of training.
    pub seed: u64,
    /// The language of the songs. By default, the most frequent detected language.
    pub language: Option<Language>,
    /// Disables transfer learning from the built-in model.
    pub from_scratch: bool,
    /// Trains one model for every language with at least 50 songs, in which the language itself is not evidence for a
    /// genre. Only for [`Method::Knn`] and [`Method::Linear`].
    pub balance_languages: bool,
    /// The network that [`Method::Han`] trains.
    pub variant: Variant,
    /// The maximum number of epochs for [`Method::Han`], which usually stops early; 30 by default.
    pub epochs: usize,
    /// The checkpoint file of [`Method::Han`], from which an interrupted run resumes.
    pub(crate) checkpoint_path: Option<PathBuf>,
    pub(crate) vectors: Option<Arc<WordVectors>>,
    /// The names of each song's numeric feature columns.
    pub(crate) numeric_columns: Vec<String>,
    pub(crate) excluded_feature_groups: Vec<FeatureGroup>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::Knn,
            k: 5,
            penalty: None,
            seed: 1,
            language: None,
            from_scratch: false,
            balance_languages: false,
            variant: Variant::Lines,
            epochs: 30,
            checkpoint_path: None,
            vectors: None,
            numeric_columns: Vec::new(),
            excluded_feature_groups: Vec::new(),
        }
    }
}

pub fn validate_knn_settings(k: usize, song_count: usize, penalty: Option<f64>) -> Result<()> {
    if k == 0 || k > song_count {
        let problem = if k == 0 {
            "k is 0, so no neighbour would vote".to_owned()
        } else {
            format!("k is {k}, but there are only {song_count} training songs to vote")
        };
        return Err(Error::unusable_data(problem, format!("choose a {} from 1 to {song_count}", Setting("k"))));
    }
    match penalty {
        Some(weight) if !(0.0..=1e12).contains(&weight) => Err(Error::unusable_data(
            format!("the penalty weight {weight} is out of range"),
            format!("give a {} from 0 to 1e12", Setting("penalty")),
        )),
        _ => Ok(()),
    }
}

/// The architecture of the network that [`Method::Han`](crate::Method::Han) trains.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Variant {
    /// Attention over words, then over lines (HAN-L)
    #[strum(to_string = "lines", serialize = "han-l")]
    Lines,
    /// Attention over words, then over sections (HAN-S)
    #[strum(to_string = "sections", serialize = "han-s")]
    Sections,
    /// Lines, with mean pooling instead of attention (HN)
    #[strum(to_string = "average", serialize = "hn")]
    Average,
    /// One flat LSTM with max pooling
    Lstm,
}
