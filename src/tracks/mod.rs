//! Regression on track features: popularity by least squares, and explicitness by logistic regression.

mod columns;
pub mod diagnostics;
pub mod equation;
pub mod explicit;
pub mod linear;
mod logistic;
mod moments;
pub mod popularity;
pub mod ranking;
pub mod read;
pub mod report;
pub mod sample;
pub mod score;
pub mod specification;
