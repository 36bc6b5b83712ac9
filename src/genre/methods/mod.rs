//! The classification methods.
//!
//! To add a method, add a file that trains a `Predictor`, and a variant of [`Method`] and of [`FittedEstimator`].

pub mod bag_of_words;
mod estimator;
#[cfg_attr(not(feature = "han"), path = "han/disabled.rs")]
pub mod han;
pub mod knn;
mod linear;
pub mod naive_bayes;
pub mod predictor;
mod settings;

pub use estimator::FittedEstimator;
pub use predictor::{HeldOutPrediction, RawPrediction, TrainingOutput};
pub use settings::{Method, Settings, validate_knn_settings};
