use std::sync::Arc;

use nalgebra::{Complex, DVector};

use super::points::Point;
use super::stride::Stride;
use super::weights::{Operand, Weights, part};
use super::{Completion, Early, Equations, Evaluation, Points, Scheme};

/// MatDot in Lagrange's basis: the polynomials take the values A\[j\] and B\[j\] at the point of task j < p.
/// So those tasks need no encoding, and C is the sum of their results.
#[derive(Clone, Copy)]
struct SystematicMatDot {
    p: usize,
    r: usize,
    points: Points,
    /// The order of the other tasks, among the places that the first p leave.
    order: Stride,
}

impl Scheme {
    /// `r` is at least 2p − 1. `points` of `None` are `auto`.
    pub fn systematic_matdot(p: usize, r: usize, points: Option<Points>) -> Self {
        let (threshold, early) = (2 * p - 1, if p > 1 { Early::First(p) } else { Early::Never });
        let points = points.unwrap_or_else(|| Points::auto(threshold, r));
        let code = SystematicMatDot { p, r, points, order: Stride::new(r - p) };
        let scheme = Self::of(r, [1, p, 1], Completion::with(threshold, early), move |task| code.weights(task));
        let is_suspect = !points.are_safe(threshold, r);
        Self { points: Some(points), evaluation: Some(Arc::new(code)), is_suspect, ..scheme }
    }
}

impl SystematicMatDot {
    /// The places of the first p tasks' points. Side by side, they would make the other tasks' weights huge.
    fn nodes(&self) -> impl Iterator<Item = usize> {
        (0..self.p).map(|j| (2 * j + 1) * self.r / (2 * self.p))
    }

    fn at(&self, place: usize) -> Point {
        Point { points: self.points, place, count: self.r }
    }

    fn point(&self, task: usize) -> Point {
        let skip = |place, node| place + usize::from(node <= place);
        self.at(self.nodes().nth(task).unwrap_or_else(|| self.nodes().fold(self.order.place(task - self.p), skip)))
    }

    /// Of two opposite angles, an uncoded task has only one. They alternate, so that the nodes go round the circle.
    fn plane_of_node(&self, node: usize) -> usize {
        node % self.points.numbers().planes()
    }

    /// The value of each of Lagrange's polynomials at a `point`.
    fn lagrange(&self, point: Point) -> Vec<Complex<f64>> {
        if self.points.are_angles() {
            let angle = |(node, place)| self.at(place).angle(self.plane_of_node(node));
            let nodes = Vec::from_iter(self.nodes().enumerate().map(angle));
            let chord = |from: i64, to: i64| point.sin_cos(to - from).0;
            let others = |node| nodes.iter().filter(move |&&other| other != node);
            let value = |node, x| others(node).map(|&other| chord(other, x) / chord(other, node)).product();
            return nodes.iter().map(|&node| point.in_each_plane(|x| value(node, x))).collect();
        }
        let (x, nodes) = (point.x(), Vec::from_iter(self.nodes().map(|place| self.at(place).x())));
        let others = |node| nodes.iter().filter(move |&&other| other != node);
        nodes.iter().map(|&node| others(node).map(|other| (x - other) / (node - other)).product()).collect()
    }

    fn weights(&self, task: usize) -> Weights {
        if task < self.p {
            return Weights::plain(0, task, 0);
        }
        let (values, numbers) = (self.lagrange(self.point(task)), self.points.numbers());
        let one = [numbers.one()];
        Weights { a: Operand::outer(&one, &values, numbers), b: Operand::outer(&values, &one, numbers) }
    }

    /// The equations of a task's result, in a basis that is well conditioned at the points.
    fn rows(&self, task: usize) -> Vec<DVector<f64>> {
        let (point, size) = (self.point(task), 2 * self.p - 1);
        let chebyshev = |x: f64| vec![DVector::from_fn(size, |u, _| (u as f64 * x.acos()).cos())];
        let plane = |plane| (0..size).map(move |u| part(point.basis(u, size, 1), plane));
        let rows: Vec<Vec<f64>> = match self.points {
            Points::Chebyshev => return chebyshev(point.x().re),
            Points::Equispaced => return chebyshev((2 * point.place + 1) as f64 / self.r as f64 - 1.0),
            // The coefficients are complex, and each is two unknowns.
            Points::UnitCircle => {
                vec![plane(0).chain(plane(1).map(|x| -x)).collect(), plane(1).chain(plane(0)).collect()]
            }
            Points::Antipodal if task >= self.p => vec![plane(0).collect(), plane(1).collect()],
            Points::Antipodal | Points::Trigonometric => vec![plane(self.plane_of_node(task)).collect()],
        };
        rows.into_iter().map(DVector::from).collect()
    }
}

impl Evaluation for SystematicMatDot {
    fn equations(&self, results: &[usize]) -> Equations {
        let sum = (0..self.p).map(|task| self.rows(task).swap_remove(0)).sum();
        // The polynomial is far larger at the ends of an interval than within it, whichever results are at hand.
        let length = |task| self.rows(task).iter().map(DVector::norm).fold(0.0, f64::hypot);
        let [first, last] = [0, self.r - 1].map(|it| self.task_at(it)).map(|it| self.weights(it).size() / length(it));
        let rows = results.iter().map(|&task| self.rows(task)).collect();
        Equations { rows, targets: vec![sum], unknown_size: first.max(last) }
    }

    fn task_at(&self, place: usize) -> usize {
        let other = || self.p + self.order.task(place - self.nodes().filter(|&node| node < place).count());
        self.nodes().position(|node| node == place).unwrap_or_else(other)
    }
}
