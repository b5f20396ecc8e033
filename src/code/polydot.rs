use nalgebra::DVector;

use super::weights::{Operand, part};
use super::{Code, Completion, Equations, Evaluation, Points, Scheme, Weights, points};

/// Generalized PolyDot. MatDot is the grid (1, p, 1), and the Polynomial code (m, 1, d).
///
/// At its point x, a task multiplies Σ A\[i,j\] x^(p·i + j) by Σ B\[j,l\] x^(p − 1 − j + m·p·l).
/// Then C\[i,l\] is the coefficient of x^(p·i + m·p·l + p − 1).
#[derive(Debug)]
struct PolyDot {
    grid: [usize; 3],
    r: usize,
    points: Points,
}

impl Scheme {
    /// `r` is at least the threshold. `points` of `None` are `auto`.
    pub fn polydot(grid: [usize; 3], r: usize, points: Option<Points>) -> Self {
        points::resolve(points, |points| Self::evaluating(PolyDot { grid, r, points }))
    }
}

impl Code for PolyDot {
    fn tasks(&self) -> usize {
        self.r
    }

    fn grid(&self) -> [usize; 3] {
        self.grid
    }

    fn completion(&self) -> Completion {
        let [m, p, d] = self.grid;
        Completion::any(m * p * d + p - 1)
    }

    fn weights(&self, task: usize) -> Weights {
        let [m, p, d] = self.grid;
        let operand = |rows: usize, cols: usize, exponent: &dyn Fn(usize, usize) -> usize| {
            let blocks = (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col)));
            let term = |(row, col)| ((row, col), self.points.power(task, self.r, exponent(row, col)));
            Operand::at_point(blocks.map(term), self.points.is_complex())
        };
        Weights { a: operand(m, p, &|i, j| p * i + j), b: operand(p, d, &|j, l| p - 1 - j + m * p * l) }
    }
}

impl Evaluation for PolyDot {
    fn points(&self) -> Points {
        self.points
    }

    /// The unknowns are the coefficients. They are real, so a complex value gives two equations.
    fn equations(&self, results: &[usize]) -> Equations {
        let ([m, p, d], unknowns) = (self.grid, self.completion().k);
        let planes = 1 + usize::from(self.points.is_complex());
        let row = |task, plane| DVector::from_fn(unknowns, |u, _| part(self.points.power(task, self.r, u), plane));
        let coefficient = |degree| DVector::from_fn(unknowns, |u, _| f64::from(u == degree));
        Equations {
            rows: results.iter().map(|&task| (0..planes).map(|plane| row(task, plane)).collect()).collect(),
            targets: (0..m * d).map(|block| coefficient(p * (block / d) + m * p * (block % d) + p - 1)).collect(),
        }
    }
}
