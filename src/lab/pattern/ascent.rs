//! Maximizes the likelihood of a hidden chain, by the quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno.
//!
//! EM would crawl where spells are short. Its expected counts still give the gradient, by Fisher's identity.

use super::chain::{Binned, Chain, Matrix};
use crate::error::Result;
use crate::numerics::{check_halt, sort_by};

/// The step of numerical derivatives.
const NUDGE: f64 = 1e-6;
/// The ascent ends once a step promises and brings less log-likelihood than the first number, plus the second per row.
const TOLERANCE: (f64, f64) = (0.005, 1e-8);
/// This many of the starts get a few steps each, and the best of those gets the rest.
const STARTS_TRIED: usize = 4;
const STEPS: (usize, usize) = (6, 60);
const LONG_SERIES: usize = 1_000_000;

type Square = Vec<Vec<f64>>;

pub struct Likelihood<'a> {
    pub binned: &'a Binned,
    /// Gives the logarithms of the matrix of each bin, for some parameters.
    pub logs: &'a dyn Fn(&[f64]) -> Vec<Matrix>,
}

/// Some parameters, and their log-likelihood.
pub struct Peak {
    pub at: Vec<f64>,
    pub height: f64,
}

impl Likelihood<'_> {
    pub fn chain(&self, at: &[f64]) -> Chain<'_> {
        Chain::new(&self.binned.rows, &(self.logs)(at))
    }

    fn point(&self, at: Vec<f64>) -> Peak {
        // `max` turns a NaN into the lowest height.
        Peak { height: self.chain(&at).log_likelihood().max(f64::MIN), at }
    }

    /// The highest point that is found. Only the best of each group of `starts` is tried, as they are alike.
    pub fn maximize(&self, starts: Vec<Vec<Vec<f64>>>) -> Result<Option<Peak>> {
        let lower = |a: &Peak, b: &Peak| a.height.total_cmp(&b.height);
        let best = |group: Vec<Vec<f64>>| group.into_iter().map(|at| self.point(at)).max_by(lower);
        let mut starts = Vec::from_iter(starts.into_iter().filter_map(best));
        sort_by(&mut starts, |a, b| lower(b, a));
        let excerpt = self.binned.excerpt();
        let try_start = |start: Peak| {
            let Some(binned) = &excerpt else { return self.climb(start, STEPS.0) };
            // An excerpt may miss rare spells, so its peak counts only if the whole series agrees.
            let found = self.point(Likelihood { binned, logs: self.logs }.maximize_from(start.at.clone())?.at);
            Ok(if found.height > start.height { found } else { start })
        };
        let tried = starts.into_iter().take(STARTS_TRIED).map(try_start);
        let best = tried.collect::<Result<Vec<_>>>()?.into_iter().max_by(lower);
        best.map(|peak| self.climb(peak, self.most_steps())).transpose()
    }

    /// The peak that is reached from one `start`.
    pub fn maximize_from(&self, start: Vec<f64>) -> Result<Peak> {
        self.climb(self.point(start), self.most_steps())
    }

    /// On a long series each step is slow, and the later ones only trade one mode of the work for another.
    fn most_steps(&self) -> usize {
        if self.binned.rows.len() > LONG_SERIES { STEPS.1 / 4 } else { STEPS.1 }
    }

    fn climb(&self, mut peak: Peak, steps: usize) -> Result<Peak> {
        let (mut gradient, mut curvature) = self.slope(&peak.at);
        let tolerance = TOLERANCE.0 + TOLERANCE.1 * self.binned.rows.len() as f64;
        for _ in 0..steps {
            check_halt()?;
            let Some(direction) = solve(&curvature, &gradient) else { break };
            let longest = direction.iter().fold(1.0, |longest, step| step.abs().max(longest));
            let moved = |share: f64| peak.at.iter().zip(&direction).map(|(at, step)| at + share * step).collect();
            let mut tries = (0..8).map(|cuts| self.point(moved(0.3_f64.powi(cuts) / longest)));
            let Some(next) = tries.find(|next| next.height > peak.height) else { break };
            if (next.height - peak.height).max(dot(&direction, &gradient)) < tolerance {
                return Ok(next);
            }
            let next_gradient = self.slope(&next.at).0;
            update(&mut curvature, &difference(&next.at, &peak.at), &difference(&gradient, &next_gradient));
            (peak, gradient) = (next, next_gradient);
        }
        Ok(peak)
    }

    /// The gradient, and the information that the series would hold if its states were seen.
    fn slope(&self, at: &[f64]) -> (Vec<f64>, Square) {
        let logs = (self.logs)(at);
        let counts = Chain::new(&self.binned.rows, &logs).expected_counts();
        let entries = |matrices: &[Matrix]| matrices.as_flattened().as_flattened().to_vec();
        let (logs, counts) = (entries(&logs), entries(&counts));
        let score = |axis| {
            let changes = difference(&entries(&(self.logs)(&nudged(at, axis, NUDGE))), &logs);
            Vec::from_iter(changes.into_iter().map(|change| change / NUDGE))
        };
        let scores = Vec::from_iter((0..at.len()).map(score));
        let product = |a: &[f64], b: &[f64]| a.iter().zip(b).zip(&counts).map(|((a, b), n)| a * b * n).sum::<f64>();
        let mut information: Square = scores.iter().map(|a| scores.iter().map(|b| product(a, b)).collect()).collect();
        // A parameter that has no effect must not make the matrix singular.
        (0..at.len()).for_each(|axis| information[axis][axis] += 0.1);
        (scores.iter().map(|score| dot(score, &counts)).collect(), information)
    }

    /// The standard errors of the first `count` parameters, from the curvature of the log-likelihood.
    ///
    /// The other parameters are allowed for, unless the likelihood has no peak along them.
    pub fn standard_errors(&self, at: &[f64], count: usize) -> Option<Vec<f64>> {
        let (gradient, information) = self.slope(at);
        let row = |axis: usize| {
            let step = 0.05 / information[axis][axis].max(1.0).sqrt();
            let fall = difference(&gradient, &self.slope(&nudged(at, axis, step)).0);
            Vec::from_iter(fall.into_iter().map(|fall| fall / step))
        };
        let rows = Vec::from_iter((0..at.len()).map(row));
        let among = |size: usize| {
            let ridge = |i: usize| if i < count { 0.01 } else { 1.0 + 0.01 * information[i][i] };
            let entry = |i: usize, j: usize| rows[i][j].midpoint(rows[j][i]) + if i == j { ridge(i) } else { 0.0 };
            let curvature: Square = (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect();
            let error = |axis| Some(solve(&curvature, &nudged(&vec![0.0; size], axis, 1.0))?[axis].sqrt());
            (0..count).map(error).collect::<Option<Vec<f64>>>()
        };
        among(at.len()).or_else(|| among(count))
    }
}

/// Corrects the `curvature` so that it explains the `fall` of the gradient over one `step`.
fn update(curvature: &mut Square, step: &[f64], fall: &[f64]) {
    let expected = Vec::from_iter(curvature.iter().map(|row| dot(row, step)));
    let (seen, foreseen) = (dot(fall, step), dot(&expected, step));
    // Powell's damping keeps the matrix positive definite where the likelihood curves upward.
    let share = if seen < 0.2 * foreseen { 0.8 * foreseen / (foreseen - seen) } else { 1.0 };
    let fall = Vec::from_iter(fall.iter().zip(&expected).map(|(a, b)| share * a + (1.0 - share) * b));
    let seen = dot(&fall, step);
    for (i, row) in curvature.iter_mut().enumerate() {
        for (j, entry) in row.iter_mut().enumerate() {
            *entry += fall[i] * fall[j] / seen - expected[i] * expected[j] / foreseen;
        }
    }
}

/// Solves a symmetric system by elimination. It is `None` unless the `matrix` is positive definite.
fn solve(matrix: &Square, right: &[f64]) -> Option<Vec<f64>> {
    let mut rows: Square = matrix.iter().zip(right).map(|(row, &last)| [row, &[last][..]].concat()).collect();
    for axis in 0..rows.len() {
        let pivot = Some(rows[axis][axis]).filter(|pivot| *pivot > 0.0)?;
        let unit = Vec::from_iter(rows[axis].iter().map(|entry| entry / pivot));
        for row in &mut rows {
            let factor = row[axis];
            row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= factor * unit);
        }
        rows[axis] = unit;
    }
    rows.iter().map(|row| row.last().copied().filter(|value| value.is_finite())).collect()
}

fn nudged(at: &[f64], axis: usize, step: f64) -> Vec<f64> {
    let mut at = at.to_vec();
    at[axis] += step;
    at
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
