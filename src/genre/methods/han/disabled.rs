//! Replaces the network when the Cargo feature `han` is off. No estimator can exist, so training and loading fail with
//! a message that names the feature.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize};

use crate::genre::linear_model::TrainingContext;
use crate::genre::methods::{Settings, TrainingOutput};
use crate::{Error, Result};

pub use crate::genre::methods::settings::Variant;

const MISSING_FEATURE: &str = "the han method needs the Cargo feature `han`, which this build lacks";

#[derive(Clone, Serialize)]
pub enum HanEstimator {}

#[derive(Default)]
pub struct HanBuffers;

pub struct SongAttention {
    pub segments: Vec<SegmentAttention>,
    pub truncated_range: Option<Range<usize>>,
}

pub struct SegmentAttention {
    pub weight: f32,
    pub words: Vec<(Range<usize>, f32)>,
}

impl<'de> Deserialize<'de> for HanEstimator {
    fn deserialize<D: Deserializer<'de>>(_: D) -> std::result::Result<Self, D::Error> {
        Err(serde::de::Error::custom(MISSING_FEATURE))
    }
}

impl HanEstimator {
    pub fn variant(&self) -> Variant {
        match *self {}
    }

    pub fn compute_attention(&self, _cleaned_text: &str) -> SongAttention {
        match *self {}
    }
}

pub fn train_han(_: &TrainingContext, _: &Settings) -> Result<TrainingOutput<HanEstimator>> {
    Err(Error::unusable_data(MISSING_FEATURE, "enable the feature, or choose another method"))
}
