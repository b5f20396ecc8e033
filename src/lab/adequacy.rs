//! Whether a distribution describes samples, and whether the samples are independent.

use statrs::function::gamma::gamma_lr;

use super::likelihood::mean;
use crate::model::Distribution;
use crate::numerics::round_to;

/// Kolmogorov and Smirnov's distance: the most by which the two distribution functions differ.
pub fn distance(distribution: &impl Distribution, sorted: &[f64]) -> f64 {
    let count = sorted.len() as f64;
    let at = |(index, &time): (usize, &f64)| {
        let below = 1.0 - distribution.survival(time);
        (below - index as f64 / count).max((index + 1) as f64 / count - below)
    };
    sorted.iter().enumerate().map(at).fold(0.0, f64::max)
}

/// Why `distribution`, at this `distance` from `sorted`, does not describe it, if it does not.
///
/// A flaw must be both beyond chance and large enough to matter.
pub fn flaw(distribution: &impl Distribution, distance: f64, sorted: &[f64]) -> Option<String> {
    const SLIGHT_DISTANCE: f64 = 0.02;
    let count = sorted.len() as f64;
    let allowed = (1.36 / count.sqrt()).max(SLIGHT_DISTANCE);
    if distance > allowed {
        return Some(format!("its KS distance is {distance:.3}, where {allowed:.3} would do"));
    }
    // The Kolmogorov–Smirnov distance hardly sees the tail, which matters most for redundancy.
    let miscounted = [(0.01, "p99"), (0.001, "p999")].into_iter().find_map(|(share, name)| {
        let beyond = (sorted.len() - sorted.partition_point(|&time| distribution.survival(time) >= share)) as f64;
        let expected = share * count;
        // The square root of a Poisson count has a standard error of ½.
        let is_off = (beyond.sqrt() - expected.sqrt()).abs() > 2.0 && !(0.5..=2.0).contains(&(beyond / expected));
        is_off.then(|| format!("{beyond} samples lie beyond its {name}, where {expected:.0} should"))
    });
    miscounted.or_else(|| stragglers(distribution, sorted))
}

/// Finds a few samples that lie too far out for `distribution`, judged by the Poisson law of their count.
fn stragglers(distribution: &impl Distribution, sorted: &[f64]) -> Option<String> {
    const CHANCE: f64 = 1e-4;
    (1..=sorted.len().min(10)).rev().find_map(|seen| {
        let time = sorted[sorted.len() - seen];
        let expected = sorted.len() as f64 * distribution.survival(time);
        let is_far = expected <= 0.0 || gamma_lr(seen as f64, expected) < CHANCE;
        // A fitted upper end lies on the greatest sample.
        let is_end = expected <= 0.0 && distribution.survival(time * (1.0 - 1e-9)) > 0.0;
        (is_far && !is_end)
            .then(|| format!("the {seen} greatest samples, from {} on, are beyond its reach", round_to(time, 4)))
    })
}

/// The correlation between the rank of each time and that of the next, if it is beyond chance and matters.
pub fn serial_correlation(times: &[f64], sorted: &[f64]) -> Option<f64> {
    const SLIGHT: f64 = 0.1;
    let count = times.len() as f64;
    // Equal times share the middle of their ranks.
    let rank = |&time: &f64| {
        (sorted.partition_point(|&it| it < time) + sorted.partition_point(|&it| it <= time)) as f64 - count
    };
    let ranks: Vec<f64> = times.iter().map(rank).collect();
    let correlation = mean(ranks.windows(2).map(|pair| pair[0] * pair[1])) / mean(ranks.iter().map(|rank| rank * rank));
    (correlation.abs() > (3.0 / count.sqrt()).max(SLIGHT)).then_some(correlation)
}
