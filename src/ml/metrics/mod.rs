//! Classification metrics with scikit-learn's definitions, and their cluster-robust confidence intervals. They are
//! independent of the model and of the meaning of the labels.

mod calibration;
mod classification;
mod intervals;
mod label_counts;
mod multi_label;
mod outcome;

pub use classification::{ClassificationMetrics, LabelMetrics, PairedDifference, SummaryMetrics};
pub use intervals::ClusteredEstimate;
pub use label_counts::LabelCounts;
pub use multi_label::{LabelSetPrediction, MultiLabelMetrics};
pub use outcome::{GroundTruth, PredictionOutcome};
