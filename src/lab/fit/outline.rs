//! Enough of the samples to draw them.

use super::observations::{Observations, Step};
use crate::numerics::round_to;

/// The share of the samples between two that are kept, away from the ends.
const RESOLUTION: f64 = 0.00199;

/// Some of the times, each after its rank from 1.
pub fn ranks(observations: &Observations) -> Vec<(usize, f64)> {
    let rank = |step: &Step| (((1.0 - step.after) * observations.count).round() as usize, step.value);
    observations.thinned_steps(RESOLUTION).iter().filter(|step| step.bin.high.is_finite()).map(rank).collect()
}

/// The corners of the distribution function: times, each with the share of tasks that take no longer.
///
/// It rises straight up at an exact time, and evenly across a bin. If the greatest time is censored, it ends below 1.
pub fn corners(observations: &Observations) -> Vec<(f64, f64)> {
    let of_step = |step: Step| [(step.bin.low, step.before), (step.bin.high, step.after)];
    let corners = observations.thinned_steps(RESOLUTION).into_iter().flat_map(of_step);
    let finite = corners.filter(|(time, _)| time.is_finite());
    let mut corners = Vec::from_iter(finite.map(|(time, survival)| (time, round_to(1.0 - survival, 12))));
    corners.dedup();
    corners
}
