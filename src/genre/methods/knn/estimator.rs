//! The fitted estimator of `knn`: the linear model places a song, and the nearest training songs vote.

use serde::{Deserialize, Serialize};

use super::dense_index::DenseNeighbourIndex;
use super::neighbour_metadata::NeighbourMetadata;
use super::topic_projection::TopicProjection;
use crate::genre::linear_model::LinearModel;
use crate::genre::methods::Method;
use crate::genre::methods::predictor::{PredictionBuffers, PredictionQuery, Predictor, RawPrediction};

#[derive(Clone, Serialize, Deserialize)]
pub struct KnnEstimator {
    pub linear: LinearModel,
    /// `None` if the points consist only of genre probabilities.
    #[serde(rename = "content")]
    pub topic_projection: Option<TopicProjection>,
    #[serde(rename = "points")]
    pub neighbour_index: DenseNeighbourIndex,
    /// Multiplies the log-odds of a point. It is absent, and so 1, before format 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<f32>,
}

impl Predictor for KnnEstimator {
    fn predict_scores(
        &self,
        query: &PredictionQuery,
        buffers: &mut PredictionBuffers,
        prediction: &mut RawPrediction,
    ) -> bool {
        let has_known_word = Predictor::predict_scores(&self.linear, query, buffers, prediction);
        buffers.query_point.set_genre_coordinates(&prediction.scores, self.sharpness.unwrap_or(1.0));
        if let Some(projection) = &self.topic_projection {
            buffers.query_point.topic_coordinates = projection.project_query(
                &query.extractor.terms,
                buffers.linear.get_mean_vector(),
                &mut buffers.lsa_buffers,
            );
        }
        self.neighbour_index.search_neighbours(
            &buffers.query_point,
            f64::from(prediction.word_count),
            query.search_count,
            None,
            &mut prediction.neighbours,
        );
        has_known_word
    }

    fn get_term_count(&self) -> usize {
        self.linear.count_terms()
    }

    fn matches_method(&self, method: Method, genre_count: usize) -> bool {
        method == Method::Knn
            && self.linear.has_valid_shape(genre_count)
            && self.neighbour_index.has_valid_shape(genre_count)
            && self.topic_projection.as_ref().is_none_or(TopicProjection::has_valid_shape)
    }

    fn get_linear_model(&self) -> Option<&LinearModel> {
        Some(&self.linear)
    }

    fn get_neighbour_metadata(&self) -> Option<&NeighbourMetadata> {
        Some(&self.neighbour_index.metadata)
    }
}
