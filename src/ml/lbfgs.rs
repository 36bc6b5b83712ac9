//! L-BFGS minimisation of a smooth convex function of up to a few hundred parameters (Liu and Nocedal, 1989).

use std::collections::VecDeque;

use super::statistics::dot;

const HISTORY_SIZE: usize = 8;

fn compute_scaled_sum(base: &[f64], factor: f64, direction: &[f64]) -> Vec<f64> {
    base.iter().zip(direction).map(|(base, direction)| base + factor * direction).collect()
}

/// Returns the objective value and its gradient at a point.
type ObjectiveFunction<'a> = &'a dyn Fn(&[f64]) -> (f64, Vec<f64>);

/// Minimises `objective` from `point`. Stops when a step improves the value by less than `tolerance`, or after 200
/// iterations.
pub fn minimise_objective(mut point: Vec<f64>, tolerance: f64, objective: ObjectiveFunction) -> Vec<f64> {
    let (mut value, mut gradient) = objective(&point);
    let mut history: VecDeque<(Vec<f64>, Vec<f64>)> = VecDeque::new();
    for _ in 0..200 {
        let ascent_direction = compute_quasi_newton_direction(&gradient, &history);
        let slope = dot(&gradient, &ascent_direction);
        let line_search_result = (0..20).find_map(|halving_count| {
            let step_size = 1.0 / f64::from(1 << halving_count);
            let next_point = compute_scaled_sum(&point, -step_size, &ascent_direction);
            let (next_value, next_gradient) = objective(&next_point);
            (next_value <= value - 1e-4 * step_size * slope).then_some((next_point, next_value, next_gradient))
        });
        let Some((next_point, next_value, next_gradient)) = line_search_result else { break };
        let (step, gradient_delta) =
            (compute_scaled_sum(&next_point, -1.0, &point), compute_scaled_sum(&next_gradient, -1.0, &gradient));
        if dot(&step, &gradient_delta) > 0.0 {
            history.truncate(HISTORY_SIZE - 1);
            history.push_front((step, gradient_delta));
        }
        let improvement = value - next_value;
        (point, value, gradient) = (next_point, next_value, next_gradient);
        if improvement < tolerance {
            break;
        }
    }
    point
}

/// Two-loop recursion: multiplies `gradient` by the inverse Hessian approximated from `history`, which is ordered
/// newest first.
fn compute_quasi_newton_direction(gradient: &[f64], history: &VecDeque<(Vec<f64>, Vec<f64>)>) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut alphas = Vec::new();
    for (step, gradient_delta) in history {
        let alpha = dot(step, &direction) / dot(step, gradient_delta);
        direction = compute_scaled_sum(&direction, -alpha, gradient_delta);
        alphas.push(alpha);
    }
    let initial_scale = || 1.0 / dot(gradient, gradient).sqrt().max(1e-12);
    let scale = history.front().map_or_else(initial_scale, |(step, gradient_delta)| {
        dot(step, gradient_delta) / dot(gradient_delta, gradient_delta)
    });
    direction.iter_mut().for_each(|value| *value *= scale);
    for ((step, gradient_delta), alpha) in history.iter().zip(alphas).rev() {
        direction =
            compute_scaled_sum(&direction, alpha - dot(gradient_delta, &direction) / dot(step, gradient_delta), step);
    }
    direction
}
