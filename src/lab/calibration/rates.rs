//! The rates of a machine, fitted to the times of some sizes.

use nalgebra::{DMatrix, DVector};

use crate::model::{Effort, Rates};

/// Finds the rates, none of them negative, that have the least weighted sum of squared relative errors in the seconds.
///
/// Each point is an effort, its seconds and its weight.
pub fn fit(points: &[(Effort, f64, f64)]) -> Rates {
    let points: Vec<_> = points.iter().filter(|(effort, seconds, _)| effort.bytes > 0.0 && *seconds > 0.0).collect();
    if points.is_empty() {
        return Rates::default();
    }
    let design = DMatrix::from_fn(points.len(), 3, |row, column| {
        let (effort, seconds, weight) = points[row];
        [1.0, effort.flops, effort.bytes][column] / seconds * weight.sqrt()
    });
    let wanted = DVector::from_fn(points.len(), |row, _| points[row].2.sqrt());

    // The best fit leaves some rates at 0 and is unconstrained in the others, so each choice is tried.
    let with = |free: u32| {
        let scale = DVector::from_fn(3, |column, _| f64::from(free >> column & 1) / design.column(column).norm());
        let scaled = &design * DMatrix::from_diagonal(&scale);
        let rates = scaled.svd(true, true).solve(&wanted, 1e-9).ok()?.component_mul(&scale);
        rates.iter().all(|&rate| rate >= 0.0).then(|| ((&design * &rates - &wanted).norm(), rates))
    };
    let best = (1..8).filter_map(with).min_by(|a, b| a.0.total_cmp(&b.0));
    let [fixed, per_flop, per_byte] = best.map_or([0.0; 3], |(_, rates)| [0, 1, 2].map(|index| rates[index].abs()));
    Rates { fixed, per_flop, per_byte }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_times_give_back_their_rates() {
        let efforts = [(1e5, 1e4), (1e7, 1e6), (1e9, 1e7), (1e7, 1e8)].map(|(flops, bytes)| Effort { flops, bytes });
        for [fixed, per_flop, per_byte] in [[2e-5, 3e-11, 1e-10], [0.0, 3e-11, 0.0], [1e-3, 0.0, 1e-10]] {
            let truth = Rates { fixed, per_flop, per_byte };
            let found = fit(&efforts.map(|effort| (effort, truth.seconds(effort), 1.0)));
            let far = Effort { flops: 1e13, bytes: 1e10 };
            assert!((found.seconds(far) / truth.seconds(far) - 1.0).abs() < 1e-6, "{found:?}");
        }
    }

    #[test]
    fn no_rate_is_negative() {
        // A line through these has a negative intercept.
        let found =
            fit(&[(1.0, 1.0), (2.0, 4.0)].map(|(size, seconds)| (Effort { flops: size, bytes: size }, seconds, 1.0)));
        assert!(found.fixed < 1e-12 && (found.per_flop + found.per_byte - 1.2).abs() < 1e-9, "{found:?}");
    }
}
