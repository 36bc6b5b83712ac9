//! The linear genre model and its training.
//!
//! [`fit_linear_model`] runs the training stages. [`hyperparameters`] holds all tuned values.

mod attribution;
pub mod decision_offsets;
mod design_matrix;
mod feature_selection;
mod fit;
pub mod hyperparameters;
mod language_balancing;
mod model;
mod quantised_weights;
mod sample_weights;
mod training_context;

pub use fit::{HeldOutScores, LinearModelFit, fit_linear_model};
pub use language_balancing::{LanguageAdjustment, LanguageStrata};
pub use model::{DenseFeatures, LinearModel, ScoringBuffers, StandardScaler};
pub use quantised_weights::QuantisedWeights;
pub use training_context::{BaseModel, FeatureGroup, TrainingContext, remove_excluded_terms};
