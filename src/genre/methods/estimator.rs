//! The fitted estimator of any method, and the dispatch to each method's training function.

use serde::{Deserialize, Serialize};

use super::bag_of_words::{BagOfWordsKnn, NaiveBayesEstimator, train_bag_of_words_knn, train_naive_bayes};
use super::han::{HanEstimator, train_han};
use super::knn::{KnnEstimator, NeighbourMetadata, train_knn};
use super::linear::train_linear;
use super::predictor::{Predictor, TrainingOutput};
use super::settings::{Method, Settings};
use crate::Result;
use crate::genre::linear_model::{LinearModel, TrainingContext};

/// The fitted parameters of one method.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a model holds only one estimator")]
pub enum FittedEstimator {
    Knn(KnnEstimator),
    Linear(LinearModel),
    Bags(BagOfWordsKnn),
    Bayes(NaiveBayesEstimator),
    Han(HanEstimator),
}

impl std::ops::Deref for FittedEstimator {
    type Target = dyn Predictor;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Knn(predictor) => predictor,
            Self::Linear(predictor) => predictor,
            Self::Bags(predictor) => predictor,
            Self::Bayes(predictor) => predictor,
            #[cfg(feature = "han")]
            Self::Han(predictor) => predictor,
            #[cfg(not(feature = "han"))]
            Self::Han(estimator) => match *estimator {},
        }
    }
}

impl FittedEstimator {
    pub fn train(context: &TrainingContext, settings: &Settings) -> Result<TrainingOutput<Self>> {
        Ok(match settings.method {
            Method::Knn => train_knn(context, settings).map(Self::Knn),
            Method::Linear => train_linear(context, settings).map(Self::Linear),
            Method::Classic | Method::ClassicUnstemmed | Method::Cosine => {
                train_bag_of_words_knn(context, settings).map(Self::Bags)
            }
            Method::Bayes | Method::BayesMultinomial => train_naive_bayes(context, settings).map(Self::Bayes),
            Method::Han => train_han(context, settings)?.map(Self::Han),
        })
    }

    pub fn as_han(&self) -> Option<&HanEstimator> {
        if let Self::Han(han) = self { Some(han) } else { None }
    }

    pub fn get_neighbour_metadata_mut(&mut self) -> Option<&mut NeighbourMetadata> {
        match self {
            Self::Knn(knn) => Some(&mut knn.neighbour_index.metadata),
            Self::Bags(estimator) => Some(&mut estimator.postings.metadata),
            _ => None,
        }
    }
}
