use std::sync::Arc;

use nalgebra::DVector;

use super::weights::{Operand, Weights, part};
use super::{Completion, Equations, Evaluation, Points, Scheme};

/// Generalized PolyDot. MatDot is the grid (1, p, 1), and the Polynomial code (m, 1, d).
///
/// At its point x, a task multiplies Σ A\[i,j\] x^(p·i + j) by Σ B\[j,l\] x^(p − 1 − j + m·p·l).
/// Then C\[i,l\] is the coefficient of x^(p·i + m·p·l + p − 1).
#[derive(Clone, Copy)]
struct PolyDot {
    grid: [usize; 3],
    /// What a row and a column of A's blocks add to the exponent. In a transposed code the two change places.
    strides: [usize; 2],
    r: usize,
    points: Points,
}

/// `auto` keeps to real arithmetic while the worst set of tasks loses no more than this.
const REAL_ERROR: f64 = 1e-9;
/// Past this threshold no real points do.
const MOST_REAL: usize = 32;

/// The code at the points that are `chosen`, or else at those that `auto` stands for.
pub(super) fn at_points(chosen: Option<Points>, at: impl Fn(Points) -> Scheme) -> Scheme {
    let scheme = at(chosen.unwrap_or(Points::Chebyshev));
    match chosen.is_some() || (scheme.threshold() <= MOST_REAL && scheme.worst_error() <= REAL_ERROR) {
        true => scheme,
        false => at(Points::UnitCircle),
    }
}

impl Scheme {
    /// `r` is at least the threshold. `points` of `None` are `auto`.
    pub fn polydot(grid: [usize; 3], r: usize, points: Option<Points>) -> Self {
        at_points(points, |points| PolyDot { grid, strides: [grid[1], 1], r, points }.scheme())
    }
}

impl PolyDot {
    fn scheme(self) -> Scheme {
        let scheme = Scheme::of(self.r, self.grid, Completion::any(self.threshold()), move |task| self.weights(task));
        Scheme { points: Some(self.points), evaluation: Some(Arc::new(self)), ..scheme }
    }

    /// The degree of the term whose coefficient is C\[i,l\].
    fn degree(&self, i: usize, l: usize) -> usize {
        let ([m, p, _], [down, across]) = (self.grid, self.strides);
        down * i + across * (p - 1) + m * p * l
    }

    fn threshold(&self) -> usize {
        let [m, p, d] = self.grid;
        self.degree(m - 1, d - 1) + (p - 1) * self.strides[1] + 1
    }

    fn weights(&self, task: usize) -> Weights {
        let ([m, p, d], [down, across]) = (self.grid, self.strides);
        let operand = |rows: usize, cols: usize, exponent: &dyn Fn(usize, usize) -> usize| {
            let blocks = (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col)));
            let term = |(row, col)| ((row, col), self.points.power(task, self.r, exponent(row, col)));
            Operand::at_point(blocks.map(term), self.points.is_complex())
        };
        Weights {
            a: operand(m, p, &|i, j| down * i + across * j),
            b: operand(p, d, &|j, l| self.degree(0, l) - across * j),
        }
    }
}

impl Evaluation for PolyDot {
    fn transposed(&self) -> Option<Scheme> {
        let ([m, p, _], [down, across]) = (self.grid, self.strides);
        Some(Self { grid: [p, m, 1], strides: [across, down], ..*self }.scheme())
    }

    /// The unknowns are the coefficients. They are real, so a complex value gives two equations.
    fn equations(&self, results: &[usize]) -> Equations {
        let ([m, _, d], unknowns) = (self.grid, self.threshold());
        let planes = 1 + usize::from(self.points.is_complex());
        let row = |task, plane| DVector::from_fn(unknowns, |u, _| part(self.points.power(task, self.r, u), plane));
        let coefficient = |degree| DVector::from_fn(unknowns, |u, _| f64::from(u == degree));
        Equations {
            rows: results.iter().map(|&task| (0..planes).map(|plane| row(task, plane)).collect()).collect(),
            targets: (0..m * d).map(|block| coefficient(self.degree(block / d, block % d))).collect(),
        }
    }
}
