//! Evaluation of classification methods on held-out songs.

mod experiment;
mod family_accuracy;
mod label_alignment;
mod label_audit;
mod learning_curve;
mod modes;
mod plan;
mod results;
mod run;
mod test_set;

pub use family_accuracy::FamilyBreakdown;
pub use label_audit::{LabelAudit, Misclassification};
pub use learning_curve::{LearningCurve, LearningCurveVerdict, MIN_USEFUL_GAIN};
pub use modes::{cross_validate, evaluate_trained_model, train_and_test};
pub use plan::{EvaluationPlan, ScoringOptions};
pub use results::{EvaluationSetup, GenreEvaluation};
pub use run::EvaluationRun;
pub use test_set::ScoredUnit;
