//! How a genre model is identified, validated and upgraded when it is loaded.

use super::{Model, format_1};
use crate::base::store::StoredModel;

impl StoredModel for Model {
    const KIND: &'static str = "genre model";
    const FORMAT_VERSION: u32 = 3;
    const CREATE_COMMAND: &'static str = "lyricknn train";

    fn has_valid_shape(&self) -> bool {
        self.genres.len() >= 2
            && self.k >= 1
            && self.input_filter.has_valid_shape()
            && self.training_set.has_valid_shape()
            && self.estimator.matches_method(self.method, self.genres.len())
            && self.calibration.has_valid_shape(self.genres.len())
            && self.secondary_calibration.iter().all(|calibration| calibration.has_valid_shape(self.genres.len()))
    }

    fn from_format_1(metadata: &[u8]) -> Option<serde_json::Result<Self>> {
        Some(serde_json::from_slice::<format_1::ModelV1>(metadata).map(Self::from))
    }
}
