//! The lengths of the stretches that something spends in one state.

use crate::model::distribution::AnyDistribution;

/// A distribution of lengths whose mean is finite.
#[derive(Debug)]
pub struct Spells {
    pub distribution: AnyDistribution,
    pub mean: f64,
    /// What is left of a stretch at a typical instant: rising times, each with the chance of one no longer.
    pub rest: Vec<(f64, f64)>,
}

impl Spells {
    pub fn constant(length: f64) -> Self {
        Self { distribution: AnyDistribution::constant(length), mean: length, rest: vec![(0.0, 0.0), (length, 1.0)] }
    }

    /// The draw of what is left that a uniform number stands for.
    pub fn rest_at(&self, uniform: f64) -> f64 {
        let next = self.rest.partition_point(|&(_, chance)| chance < uniform).clamp(1, self.rest.len() - 1);
        let ((from, below), (to, above)) = (self.rest[next - 1], self.rest[next]);
        from + (to - from) * (uniform - below) / (above - below)
    }

    /// The same, with every length multiplied by a `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
        let rest = self.rest.iter().map(|&(time, chance)| (factor * time, chance)).collect();
        Self { distribution: self.distribution.clone().transformed(factor, 0.0), mean: factor * self.mean, rest }
    }
}
