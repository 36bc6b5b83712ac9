//! Principal component analysis by randomised subspace iteration (Halko, Martinsson and Tropp, 2011).

use super::dense::{add_scaled, dot, normalise, simd};

/// Enough iterations to find the leading subspace, but not the order of the axes within it.
pub const DEFAULT_ITERATION_COUNT: usize = 3;

/// `(column, value)` pairs.
pub type SparseRow = Vec<(u32, f32)>;

/// Returns the `N` leading principal axes as the orthonormal columns of a `mean.len()` × `N` matrix. Columns beyond the
/// rank are zero. `mean` is the mean of `rows`, which stay sparse; pass zeros for a truncated SVD without centring.
pub fn compute_principal_axes<const N: usize>(
    rows: &[SparseRow],
    mean: &[f32],
    iteration_count: usize,
) -> Vec<[f32; N]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut axes: Vec<[f32; N]> = mean.iter().map(|_| std::array::from_fn(|_| rng.f32() - 0.5)).collect();
    let mean_row: SparseRow = (0..).zip(mean.iter().copied()).filter(|&(_, value)| value != 0.0).collect();
    for _ in 0..iteration_count {
        let mut product = vec![[0.0; N]; mean.len()];
        add_gram_product(&mut product, 1.0, rows, &axes);
        add_gram_product(&mut product, -(rows.len() as f32), std::slice::from_ref(&mean_row), &axes);
        axes = orthonormalise_columns(&product);
    }
    axes
}

#[inline(always)]
pub fn project_row<const N: usize>(row: &[(u32, f32)], axes: &[[f32; N]]) -> [f32; N] {
    let mut projection = [0.0; N];
    for &(column, value) in row {
        projection = std::array::from_fn(|axis| projection[axis] + value * axes[column as usize][axis]);
    }
    projection
}

simd! {
    /// `product += factor · Aᵀ A axes`, for the sparse matrix `A` with these `rows`.
    fn add_gram_product<const N: usize>(product: &mut [[f32; N]], factor: f32, rows: &[SparseRow], axes: &[[f32; N]]) {
        for row in rows {
            let projection = project_row(row, axes).map(|value| factor * value);
            for &(column, value) in row {
                let sums = &mut product[column as usize];
                *sums = std::array::from_fn(|axis| sums[axis] + value * projection[axis]);
            }
        }
    }
}

/// Modified Gram-Schmidt.
fn orthonormalise_columns<const N: usize>(rows: &[[f32; N]]) -> Vec<[f32; N]> {
    let mut columns: Vec<Vec<f32>> = Vec::new();
    for axis in 0..N {
        let mut column: Vec<f32> = rows.iter().map(|row| row[axis]).collect();
        normalise(&mut column);
        for previous_column in &columns {
            let projection = dot(&column, previous_column);
            add_scaled(&mut column, -projection, previous_column);
        }
        if dot(&column, &column) < 1e-8 {
            column.fill(0.0);
        }
        normalise(&mut column);
        columns.push(column);
    }
    (0..rows.len()).map(|row| std::array::from_fn(|axis| columns[axis][row])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn principal_axes_follow_variance_around_the_mean() {
        // Column 0 is a large constant, column 1 has the most variance and column 2 the second most.
        let rows: Vec<SparseRow> =
            [(3.0, 0.0), (-3.0, 0.0), (0.0, 1.0), (0.0, -1.0)].map(|(x, y)| vec![(0, 10.0), (1, x), (2, y)]).into();
        for (mean, expected) in
            [([10.0, 0.0, 0.0], [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]), ([0.0; 3], [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])]
        {
            let axes = compute_principal_axes::<2>(&rows, &mean, 20);
            let magnitudes: Vec<[f32; 2]> =
                axes.iter().map(|row| row.map(|x| (x.abs() * 100.0).round() / 100.0)).collect();
            assert_eq!(magnitudes, expected, "mean {mean:?}");
        }
    }
}
