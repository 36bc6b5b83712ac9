//! Datasets of cleaned, tokenised songs: labels, near-duplicates, splits and score aggregation.

pub mod aggregation;
mod corpus;
pub mod duplicates;
pub mod evaluation_protocol;
mod fold_assignment;
mod labelled;
mod overlap;

pub use corpus::{EncodedCorpus, clean_song};
pub use fold_assignment::{CrossValidation, DEFAULT_FOLD_COUNT, FoldSource, HoldoutGrouping};
pub use labelled::LabelledDataset;
pub use overlap::{TrainTestOverlap, TrainingSetMembership};
