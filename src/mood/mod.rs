//! Mood prediction. Every method reduces to one score per word, so a song's score is a weighted sum over its words.

mod aggregation;
pub mod analyser;
mod anchors;
mod clusters;
mod evaluate;
mod features;
mod format_1;
mod labels;
mod model;
mod prior;
#[cfg(feature = "cli")]
pub mod report;
pub mod scorer;
mod sentiment_lexicon;
mod settings;
mod token_counter;
mod train;

pub use aggregation::{MoodAggregator, MoodGroupMember};
pub use evaluate::{MoodEvaluationStrategy, evaluate_mood_method};
pub use labels::{Mood, MoodDataset};
pub use model::MoodModel;
pub use scorer::MoodScorer;
pub use settings::{MoodBaseModel, MoodMethod, MoodModelSource, MoodSettings};
