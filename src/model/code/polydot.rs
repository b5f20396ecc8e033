use std::sync::Arc;

use nalgebra::DVector;

use super::points::Point;
use super::stride::Stride;
use super::weights::{Operand, Weights, part};
use super::{Completion, Equations, Evaluation, Points, Scheme};

/// Generalized PolyDot. MatDot is the grid (1, p, 1), and the Polynomial code (m, 1, d).
///
/// At its point x, a task multiplies Σ A\[i,j\] x^(p·i + j) by Σ B\[j,l\] x^(p − 1 − j + m·p·l).
/// Then C\[i,l\] is the coefficient of x^(p·i + m·p·l + p − 1).
///
/// At an angle θ it multiplies Σ A\[i,j\] uᵢ(pθ) vⱼ(θ) by Σ B\[j,l\] vⱼ(θ) wₗ(mpθ), where u, v and w are orthonormal
/// trigonometric bases of sizes m, p and d. Then C\[i,l\] is the mean over θ of the product times uᵢ(pθ) wₗ(mpθ). The
/// product has as many frequencies as the polynomial has powers, so the threshold is the same.
#[derive(Clone, Copy)]
struct PolyDot {
    grid: [usize; 3],
    /// What a step in i, j and l adds to the exponent. In a transposed code the first two change places.
    strides: [usize; 3],
    r: usize,
    points: Points,
    order: Stride,
}

impl Scheme {
    /// `r` is at least the threshold. `points` of `None` are `auto`.
    pub fn polydot(grid @ [m, p, d]: [usize; 3], r: usize, points: Option<Points>) -> Self {
        let points = points.unwrap_or_else(|| Points::auto(m * p * d + p - 1, r));
        PolyDot { grid, strides: [p, 1, m * p], r, points, order: Stride::new(r) }.scheme()
    }
}

impl PolyDot {
    fn scheme(self) -> Scheme {
        let scheme = Scheme::of(self.r, self.grid, Completion::any(self.threshold()), move |task| self.weights(task));
        // A result at a root of unity also gives the one at its conjugate, which makes up for the gaps.
        let is_safe = self.points == Points::UnitCircle || self.points.are_safe(self.threshold(), self.r);
        Scheme { points: Some(self.points), evaluation: Some(Arc::new(self)), is_suspect: !is_safe, ..scheme }
    }

    fn point(&self, task: usize) -> Point {
        Point { points: self.points, place: self.order.place(task), count: self.r }
    }

    /// The degree of the term whose coefficient is C\[i,l\].
    fn degree(&self, i: usize, l: usize) -> usize {
        let [down, deep, across] = self.strides;
        down * i + deep * (self.grid[1] - 1) + across * l
    }

    fn threshold(&self) -> usize {
        let [m, p, d] = self.grid;
        self.degree(m - 1, d - 1) + (p - 1) * self.strides[1] + 1
    }

    fn weights(&self, task: usize) -> Weights {
        let (point, numbers) = (self.point(task), self.points.numbers());
        let [u, mut v, w] = [0, 1, 2].map(|side| {
            Vec::from_iter((0..self.grid[side]).map(|index| point.basis(index, self.grid[side], self.strides[side])))
        });
        let a = Operand::outer(&u, &v, numbers);
        if !self.points.are_angles() {
            v.reverse();
        }
        Weights { a, b: Operand::outer(&v, &w, numbers) }
    }

    /// C\[i,l\], as a sum of the coefficients.
    fn target(&self, i: usize, l: usize) -> DVector<f64> {
        let (mut target, last) = (DVector::zeros(self.threshold()), self.threshold() - 1);
        target[self.degree(i, l)] = 1.0;
        if self.points.are_angles() {
            // With cas = cos + sin, 2 cas a cas b = cas(a + b) − cas(−a − b) + cas(a − b) + cas(b − a).
            let (sum, difference) = (self.degree(i, l), self.degree(i, self.grid[2] - 1 - l));
            target[last - sum] -= 1.0;
            target[difference] += 1.0;
            target[last - difference] += 1.0;
            target /= 2.0;
        }
        target
    }
}

impl Evaluation for PolyDot {
    fn transposed(&self) -> Option<Scheme> {
        let ([m, p, _], [down, deep, across]) = (self.grid, self.strides);
        Some(Self { grid: [p, m, 1], strides: [deep, down, across], ..*self }.scheme())
    }

    /// The unknowns are the coefficients. They are real, so each plane of a result is an equation.
    fn equations(&self, results: &[usize]) -> Equations {
        let ([m, _, d], unknowns) = (self.grid, self.threshold());
        let rows = |&task: &usize| {
            let values = DVector::from_fn(unknowns, |u, _| self.point(task).basis(u, unknowns, 1));
            (0..self.points.numbers().planes()).map(|plane| values.map(|value| part(value, plane))).collect()
        };
        Equations {
            rows: results.iter().map(rows).collect(),
            targets: (0..m * d).map(|block| self.target(block / d, block % d)).collect(),
            unknown_size: 0.0,
        }
    }

    fn task_at(&self, place: usize) -> usize {
        self.order.task(place)
    }
}
