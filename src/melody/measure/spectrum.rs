//! The note transition graph of a melody, and its spectrum.

use nalgebra::DMatrix;

use crate::melody::tune::NoteSequence;

/// The eigenvalues of A·Aᵀ in descending order, where A is the transition graph's adjacency matrix.
pub type GraphSpectrum = [f64; 12];

/// How an edge of the transition graph is weighted.
#[derive(Clone, Copy)]
pub enum EdgeWeighting {
    Presence,
    Count,
    DurationSum,
    DurationMean,
}

/// Returns the weighted adjacency matrix of the transitions between consecutive pitch classes.
pub fn build_transition_graph(notes: &NoteSequence, weighting: EdgeWeighting) -> [[f64; 12]; 12] {
    let mut edges = [[(0.0, 0.0); 12]; 12];
    for (index, (from, to)) in notes.iter_pitch_classes().zip(notes.iter_pitch_classes().skip(1)).enumerate() {
        let (count, duration_sum) = &mut edges[usize::from(from)][usize::from(to)];
        *count += 1.0;
        *duration_sum += notes.durations().get(index).unwrap_or(&0.0);
    }
    let compute_edge_weight = |(count, duration_sum): (f64, f64)| match weighting {
        EdgeWeighting::Presence => count.min(1.0),
        EdgeWeighting::Count => count,
        EdgeWeighting::DurationSum => duration_sum,
        EdgeWeighting::DurationMean => duration_sum / count.max(1.0),
    };
    edges.map(|row| row.map(compute_edge_weight))
}

pub fn compute_spectrum(notes: &NoteSequence, weighting: EdgeWeighting) -> GraphSpectrum {
    let rows = build_transition_graph(notes, weighting);
    let product =
        DMatrix::from_fn(12, 12, |left, right| rows[left].iter().zip(&rows[right]).map(|(x, y)| x * y).sum::<f64>());
    let eigenvalues = product.symmetric_eigenvalues();
    let mut spectrum: GraphSpectrum = std::array::from_fn(|index| eigenvalues[index]);
    spectrum.sort_by(|left, right| right.total_cmp(left));
    let tolerance = spectrum[0] * 1e-14;
    spectrum.map(|value| if value > tolerance { value } else { 0.0 })
}

pub fn compute_spectral_distance(left: &GraphSpectrum, right: &GraphSpectrum) -> f64 {
    left.iter().zip(right).map(|(left, right)| (left - right) * (left - right)).sum::<f64>().sqrt()
}
