//! The random Khatri–Rao product code of Subramaniam, Heidarzadeh and Narayanan.

use nalgebra::Complex;

use super::weights::{Numbers, Operand};
use super::{Completion, Scheme, Weights};
use crate::numerics::linalg;

impl Scheme {
    /// Each task multiplies a sum of A's `m` strips by a sum of B's `d` strips, with normal random weights.
    ///
    /// Any m·d tasks suffice. No task is nearer to one than to another, so no pattern of losses is worse than chance.
    pub fn khatri_rao(m: usize, d: usize, r: usize) -> Self {
        Self::of(r, [m, 1, d], Completion::any(m * d), move |task| {
            let random = Vec::from_iter(linalg::random((1, m + d), task as u64).into_iter().map(Complex::from));
            let ((down, across), one) = (random.split_at(m), [1.0.into()]);
            Weights { a: Operand::outer(down, &one, Numbers::Real), b: Operand::outer(&one, across, Numbers::Real) }
        })
    }
}
