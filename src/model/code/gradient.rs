//! The cyclic gradient code of Tandon, Lei, Dimakis and Karampatziakis. It gives only the sum of its pieces.

use nalgebra::{DMatrix, DVector};

use super::{Completion, Gives, Scheme, Weights};
use crate::numerics::linalg;

impl Scheme {
    /// Task i adds up the `s` + 1 pieces from i on, cyclically, with weights such that any `r` − `s` tasks give the sum.
    pub fn gradient(s: usize, r: usize) -> Self {
        let weights = move |task: usize| {
            let weights = std::iter::once(1.0).chain(later_weights(task, s, r));
            Weights::of_strips((task..).map(|piece| piece % r).zip(weights))
        };
        let scheme = Self::of(r, [r, 1, 1], Completion::any(r - s), weights);
        Self { pieces: r as f64 / (s + 1) as f64, gives: Gives::Sum, ..scheme }
    }
}

/// The weights of the `s` pieces after a `task`'s first, whose weight is 1.
///
/// They make its row orthogonal to s random checks, as the row of ones is. Such rows fill r − s dimensions, so any
/// r − s tasks span them all.
fn later_weights(task: usize, s: usize, r: usize) -> Vec<f64> {
    if s == 0 {
        return Vec::new();
    }
    let random = |piece: usize| DVector::from_iterator(s, linalg::random((1, s), (piece % r) as u64));
    // These differences go round a circle, and so add up to 0.
    let checks = |piece: usize| random(piece) - random(piece + 1);
    let others = DMatrix::from_iterator(s, s, (task + 1..=task + s).flat_map(|piece| Vec::from(checks(piece).data)));
    others.lu().solve(&-checks(task)).map_or_else(Vec::new, |weights| weights.data.into())
}
