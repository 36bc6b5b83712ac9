//! Column-major storage of the training or test rows of a model.

use std::ops::Range;

use super::specification::VariableTransform;

/// Maximum number of rows in a subsample, which is used only to suggest transforms and to initialise a fit.
const MAX_SUBSAMPLE_ROWS: usize = 8000;

#[derive(Clone, Default)]
pub struct TrackSample {
    /// The predictors' names, then the response's.
    pub names: Vec<String>,
    /// A column for each name.
    pub columns: Vec<Vec<f64>>,
    /// Each row's 1-based number among the table's data rows.
    pub row_numbers: Vec<usize>,
}

impl TrackSample {
    pub fn len(&self) -> usize {
        self.row_numbers.len()
    }

    /// Returns the response's column index, which equals the number of predictors.
    pub fn get_response_index(&self) -> usize {
        self.columns.len() - 1
    }

    pub fn get_response(&self) -> &[f64] {
        &self.columns[self.get_response_index()]
    }

    pub fn get_column_names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.names[column].clone()).collect()
    }

    /// Iterates over `rows` of `column`, with `centre` subtracted.
    pub fn iter_centred(&self, column: usize, rows: Range<usize>, centre: f64) -> impl Iterator<Item = f64> {
        self.columns[column][rows].iter().map(move |value| value - centre)
    }

    /// Returns a copy with only `rows`, and only `predictors` and the response.
    pub fn select_subset(&self, rows: &[usize], predictors: &[usize]) -> Self {
        let columns = [predictors, &[self.get_response_index()]].concat();
        Self {
            names: self.get_column_names(&columns),
            columns: columns
                .iter()
                .map(|&column| rows.iter().map(|&row| self.columns[column][row]).collect())
                .collect(),
            row_numbers: rows.iter().map(|&row| self.row_numbers[row]).collect(),
        }
    }

    /// Returns at most `max_count` row indices, one from each equal-sized stratum. They are random, with a fixed seed,
    /// because a constant stride could alias with a periodic pattern in the table.
    pub fn sample_row_indices(&self, max_count: usize) -> Vec<usize> {
        let (count, mut rng) = (max_count.min(self.len()), fastrand::Rng::with_seed(0));
        let get_stratum_start = |stratum: usize| (stratum * self.len() / count) as u64;
        (0..count).map(|stratum| rng.u64(get_stratum_start(stratum)..get_stratum_start(stratum + 1)) as usize).collect()
    }

    pub fn create_subsample(&self, predictors: &[usize]) -> Self {
        self.select_subset(&self.sample_row_indices(MAX_SUBSAMPLE_ROWS), predictors)
    }

    pub fn with_transform(&self, column: usize, transform: VariableTransform) -> Option<Self> {
        let mut copy = self.clone();
        copy.columns[column] =
            self.columns[column].iter().map(|&value| transform.apply(value)).collect::<Option<_>>()?;
        Some(copy)
    }

    pub fn is_large(&self) -> bool {
        self.len() > 4 * MAX_SUBSAMPLE_ROWS
    }
}
