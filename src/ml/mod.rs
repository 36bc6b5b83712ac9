//! Domain-independent numerical routines, machine learning algorithms and metrics.

pub mod aligned;
pub mod binary_classifier;
pub mod dense;
pub mod folds;
pub mod hyperparameters;
pub mod kmeans;
pub mod label_encoding;
pub mod lbfgs;
pub mod metrics;
pub mod out_of_fold;
pub mod randomised_pca;
#[cfg(test)]
mod reference_tests;
pub mod softmax_regression;
pub mod stacker;
pub mod statistics;
pub mod svm;
pub mod top_k;
