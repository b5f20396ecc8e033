use std::sync::Arc;

use nalgebra::{Complex, DVector};

use super::weights::{Operand, Weights};
use super::{Completion, Early, Equations, Evaluation, Points, Scheme, polydot::at_points};

/// MatDot in Lagrange's basis: the polynomials take the values A\[j\] and B\[j\] at the point of task j < p.
/// So those tasks need no encoding, and C is the sum of their results.
#[derive(Clone, Copy)]
struct SystematicMatDot {
    p: usize,
    r: usize,
    points: Points,
}

impl Scheme {
    /// `r` is at least 2p − 1. `points` of `None` are `auto`.
    pub fn systematic_matdot(p: usize, r: usize, points: Option<Points>) -> Self {
        at_points(points, |points| {
            let code = SystematicMatDot { p, r, points };
            let completion = Completion::with(2 * p - 1, if p > 1 { Early::First(p) } else { Early::Never });
            let scheme = Self::of(r, [1, p, 1], completion, move |task| code.weights(task));
            Self { points: Some(points), evaluation: Some(Arc::new(code)), ..scheme }
        })
    }
}

impl SystematicMatDot {
    /// The places of the first p tasks' points. Side by side, they would make the other tasks' weights huge.
    fn nodes(&self) -> impl Iterator<Item = usize> {
        (0..self.p).map(|j| (2 * j + 1) * self.r / (2 * self.p))
    }

    fn place(&self, task: usize) -> usize {
        let skip_nodes = || self.nodes().fold(task - self.p, |place, node| place + usize::from(node <= place));
        self.nodes().nth(task).unwrap_or_else(skip_nodes)
    }

    /// What each unknown adds to the task's result, in a basis that is well conditioned at the points.
    fn basis(&self, task: usize) -> Vec<Complex<f64>> {
        let place = self.place(task);
        let angle = match self.points {
            Points::UnitCircle => return (0..2 * self.p - 1).map(|u| self.points.power(place, self.r, u)).collect(),
            Points::Chebyshev => self.points.power(place, self.r, 1).re.acos(),
            Points::Equispaced => ((2 * place + 1) as f64 / self.r as f64 - 1.0).acos(),
        };
        (0..2 * self.p - 1).map(|u| (u as f64 * angle).cos().into()).collect()
    }

    fn weights(&self, task: usize) -> Weights {
        if task < self.p {
            return Weights::plain(0, task, 0);
        }
        let point = |place| self.points.power(place, self.r, 1);
        let (x, nodes): (_, Vec<_>) = (point(self.place(task)), self.nodes().map(point).collect());
        let lagrange =
            |node| nodes.iter().filter(|&other| other != node).map(|other| (x - other) / (node - other)).product();
        let values: Vec<Complex<f64>> = nodes.iter().map(lagrange).collect();
        let operand = |block: fn(usize) -> (usize, usize)| {
            Operand::at_point((0..self.p).map(|j| (block(j), values[j])), self.points.is_complex())
        };
        Weights { a: operand(|j| (0, j)), b: operand(|j| (j, 0)) }
    }
}

impl Evaluation for SystematicMatDot {
    /// On the unit circle the coefficients are complex, and each is two unknowns.
    fn equations(&self, results: &[usize]) -> Equations {
        let rows = |task| {
            let basis = self.basis(task);
            let (re, im) = (basis.iter().map(|z| z.re), basis.iter().map(|z| z.im));
            let rows: Vec<Vec<f64>> = match self.points.is_complex() {
                true => vec![re.clone().chain(im.clone().map(|x| -x)).collect(), im.chain(re).collect()],
                false => vec![re.collect()],
            };
            rows.into_iter().map(DVector::from).collect::<Vec<_>>()
        };
        let sum = (0..self.p).map(|task| rows(task).swap_remove(0)).sum();
        Equations { rows: results.iter().map(|&task| rows(task)).collect(), targets: vec![sum] }
    }

    fn task_at(&self, place: usize) -> usize {
        let other = || self.p + place - self.nodes().filter(|&node| node < place).count();
        self.nodes().position(|node| node == place).unwrap_or_else(other)
    }
}
