//! Clustering of tunes by distance, with a search for the number of clusters.

pub mod agreement;
mod medoids;
mod partition;
pub mod ward;

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::distance_matrix::DistanceMatrix;
use super::measure::spectrum::GraphSpectrum;
use crate::error::Setting;
use crate::ml::kmeans::KMeans;
use crate::{Error, Result};
use medoids::partition_around_medoids;
pub use partition::Partition;
use partition::evaluate_partitions;
use ward::Dendrogram;

/// The search for the cluster count starts with this upper limit, and doubles it, up to `MAX_SEARCH_LIMIT`, while the
/// best count is in the top quarter of the range.
const INITIAL_SEARCH_LIMIT: usize = 10;
const MAX_SEARCH_LIMIT: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray, strum::EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum ClusteringMethod {
    /// Ward's linkage on the distances (R's ward.D)
    #[strum(to_string = "ward-d", serialize = "ward", serialize = "ward.d", serialize = "ward_d")]
    WardD,
    /// Ward's linkage on the squared distances (R's ward.D2, SciPy's ward)
    #[strum(to_string = "ward-d2", serialize = "ward.d2", serialize = "ward_d2", serialize = "ward2")]
    WardD2,
    /// k-means on the spectra, or on the rows of the distance matrix
    #[strum(to_string = "k-means", serialize = "kmeans")]
    KMeans,
    /// Partitioning around medoids (R's pam)
    #[strum(to_string = "k-medoids", serialize = "kmedoids", serialize = "pam")]
    KMedoids,
}

#[derive(Clone, Copy)]
pub struct ClusteringSettings {
    pub method: ClusteringMethod,
    /// `None` selects the count with the highest mean silhouette width.
    pub cluster_count: Option<usize>,
    /// Whether to search the cluster counts, for the plots, even when `cluster_count` is set.
    pub evaluates_all_counts: bool,
    pub seed: u64,
}

pub struct ClusteringResult {
    pub dendrogram: Option<Dendrogram>,
    /// The evaluated partitions, in ascending order of cluster count.
    pub partitions: Vec<Partition>,
    selected_index: usize,
    /// Whether the search selected `MAX_SEARCH_LIMIT`, so that a higher count may be better.
    pub is_at_search_limit: bool,
}

impl ClusteringSettings {
    /// Returns an error if `tune_count` is too small for these settings.
    pub fn check_tune_count(&self, tune_count: usize) -> Result<()> {
        let (min_tune_count, hint) = match self.cluster_count {
            Some(cluster_count) => (cluster_count.max(2), format!("add tunes, or lower {}", Setting("clusters"))),
            None => (3, format!("add tunes, or set {}", Setting("clusters"))),
        };
        if tune_count < min_tune_count {
            return Err(Error::unusable_data(
                format!("clustering requires at least {min_tune_count} tunes, but the input has {tune_count}"),
                hint,
            ));
        }
        Ok(())
    }

    /// The size of `matrix` must have passed [`Self::check_tune_count`].
    pub fn cluster_tunes(&self, matrix: &DistanceMatrix, spectra: Option<&[GraphSpectrum]>) -> ClusteringResult {
        let is_ward = matches!(self.method, ClusteringMethod::WardD | ClusteringMethod::WardD2);
        let dendrogram =
            is_ward.then(|| Dendrogram::from_ward_linkage(matrix, self.method == ClusteringMethod::WardD2));
        let build_partitions = |cluster_counts: Vec<usize>| {
            let mut partitions: Vec<Partition> = match &dendrogram {
                Some(dendrogram) => cluster_counts
                    .iter()
                    .map(|&count| Partition::new(&dendrogram.cut_into_clusters(count), Vec::new()))
                    .collect(),
                None if self.method == ClusteringMethod::KMeans => self.run_k_means(matrix, spectra, &cluster_counts),
                None => partition_around_medoids(matrix, &cluster_counts),
            };
            let qualities = evaluate_partitions(matrix, &partitions);
            partitions.iter_mut().zip(qualities).for_each(|(partition, quality)| partition.quality = quality);
            cluster_counts.into_iter().zip(partitions)
        };

        let mut partitions = BTreeMap::new();
        let is_searching = self.cluster_count.is_none() || self.evaluates_all_counts;
        let max_count = if is_searching { MAX_SEARCH_LIMIT.min(matrix.size() - 1) } else { 1 };
        let (mut searched_count, mut best_count) = (1, 1);
        while searched_count < max_count && 4 * best_count > 3 * searched_count {
            let limit = (2 * searched_count).max(INITIAL_SEARCH_LIMIT).min(max_count);
            partitions.extend(build_partitions((searched_count + 1..=limit).collect()));
            let get_silhouette = |count: &usize| partitions[count].quality.silhouette;
            let best = (2..=limit).rev().max_by(|left, right| get_silhouette(left).total_cmp(&get_silhouette(right)));
            (searched_count, best_count) = (limit, best.unwrap_or(limit));
        }
        let selected_count = self.cluster_count.unwrap_or(best_count);
        if !partitions.contains_key(&selected_count) {
            partitions.extend(build_partitions(vec![selected_count]));
        }
        ClusteringResult {
            selected_index: partitions.range(..selected_count).count(),
            is_at_search_limit: self.cluster_count.is_none() && best_count == MAX_SEARCH_LIMIT,
            partitions: partitions.into_values().collect(),
            dendrogram,
        }
    }

    fn run_k_means(
        &self,
        matrix: &DistanceMatrix,
        spectra: Option<&[GraphSpectrum]>,
        cluster_counts: &[usize],
    ) -> Vec<Partition> {
        // Scale the values so that their squares do not overflow `f32`.
        let scale = matrix.condensed().iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let dimension_count = spectra.map_or(matrix.size(), |_| 12);
        let mut points = vec![0.0; matrix.size() * dimension_count];
        points.par_chunks_mut(dimension_count).enumerate().for_each(|(tune_index, point)| {
            let centre_spectrum = |spectra: &[GraphSpectrum]| {
                spectra[tune_index].iter().zip(spectra[0]).map(|(left, right)| left - right).collect()
            };
            let values: Vec<f64> = spectra.map_or_else(|| matrix.get_row(tune_index), centre_spectrum);
            point.iter_mut().zip(values).for_each(|(coordinate, value)| *coordinate = (value / scale) as f32);
        });
        let restart_count = (20_000_000 / points.len()).clamp(4, 100);
        let fit_k_means = |&cluster_count| {
            KMeans { cluster_count, restart_count, max_iterations: 100, seed: self.seed }.fit(&points, dimension_count)
        };
        cluster_counts
            .iter()
            .map(|cluster_count| Partition::new(&fit_k_means(cluster_count).labels, Vec::new()))
            .collect()
    }
}

impl ClusteringResult {
    pub fn get_selected_partition(&self) -> &Partition {
        &self.partitions[self.selected_index]
    }
}
