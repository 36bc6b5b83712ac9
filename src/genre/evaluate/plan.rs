//! The methods and settings that an evaluation compares.

use std::fmt;

use serde::Serialize;

use crate::dataset::evaluation_protocol::PoolingOptions;
use crate::genre::linear_model::hyperparameters::MIN_POINTS_PER_GENRE;
use crate::genre::methods::han::Variant;
use crate::genre::methods::{Method, Settings};
use crate::genre::model::Model;

pub struct EvaluationPlan {
    pub methods: Vec<Method>,
    /// The networks that [`Method::Han`] compares. Not empty.
    pub variants: Vec<Variant>,
    /// Sorted ascending, and not empty.
    pub k_values: Vec<usize>,
    /// Its `method`, `variant` and `k` are overridden for each run.
    pub settings: Settings,
    pub scoring: ScoringOptions,
    pub has_learning_curve: bool,
    /// The base model for transfer learning.
    pub base_model: &'static Model,
}

/// How songs are pooled for prediction, and whether the probabilities are retained.
#[derive(Clone, Copy)]
pub struct ScoringOptions {
    pub pooling: Option<PoolingOptions>,
    pub keeps_probabilities: bool,
}

/// The settings that distinguish the runs of one evaluation.
#[derive(Clone, Copy, Serialize)]
pub struct RunConfiguration {
    pub method: Method,
    /// `None` if the method uses no neighbours.
    pub k: Option<usize>,
    /// `None` unless the method is [`Method::Han`].
    pub variant: Option<Variant>,
}

impl RunConfiguration {
    pub(super) fn new(method: Method, variant: Option<Variant>, k: usize) -> Self {
        Self { method, k: method.uses_neighbours().then_some(k), variant }
    }

    /// Returns the method and its variant, such as `knn` or `han lines`.
    pub fn format_method(self) -> String {
        self.variant.map_or_else(|| self.method.to_string(), |variant| format!("{} {variant}", self.method))
    }

    /// Returns a name that is valid in R and Python, such as `knn_k5` or `han_lines`.
    pub fn format_identifier(self) -> String {
        self.format_method().replace([' ', '-'], "_") + &self.k.map(|k| format!("_k{k}")).unwrap_or_default()
    }
}

/// Formats a name such as `knn, k = 5` or `bayes`.
impl fmt::Display for RunConfiguration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.format_method())?;
        self.k.map_or(Ok(()), |k| write!(formatter, ", k = {k}"))
    }
}

impl EvaluationPlan {
    /// Lists the models to fit in each split, and the k values at which each is scored.
    pub(super) fn list_fits(&self) -> Vec<(RunConfiguration, &[usize])> {
        let mut fits = Vec::new();
        for &method in &self.methods {
            let variants =
                if method == Method::Han { self.variants.iter().copied().map(Some).collect() } else { vec![None] };
            for variant in variants {
                let configure =
                    |k_values| (RunConfiguration::new(method, variant, select_calibration_k(k_values)), k_values);
                fits.extend(self.group_k_values(method).into_iter().map(configure));
            }
        }
        fits
    }

    pub(super) fn build_settings(&self, configuration: RunConfiguration) -> Settings {
        Settings {
            method: configuration.method,
            k: configuration.k.unwrap_or(self.settings.k),
            variant: configuration.variant.unwrap_or(self.settings.variant),
            ..self.settings.clone()
        }
    }

    /// Groups the k values that can share one fitted model.
    fn group_k_values(&self, method: Method) -> Vec<&[usize]> {
        let k_values = self.k_values.as_slice();
        match method {
            // The selected prototypes are identical for all k up to this limit.
            Method::Knn => k_values.chunk_by(|_, &next| next <= MIN_POINTS_PER_GENRE).collect(),
            // The calibration of pooled predictions is fitted to the vote fractions of a single k.
            _ if method.uses_neighbours() && self.scoring.pooling.is_some() => k_values.chunks(1).collect(),
            _ if method.uses_neighbours() => vec![k_values],
            _ => vec![&k_values[..1]],
        }
    }
}

/// Returns the k for which confidence is calibrated: the value nearest to the default k.
pub(super) fn select_calibration_k(k_values: &[usize]) -> usize {
    let default_k = Settings::default().k;
    k_values.iter().copied().min_by_key(|k| k.abs_diff(default_k)).unwrap_or(default_k)
}
