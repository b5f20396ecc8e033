//! A hidden Markov chain of two states, which is seen through a series of times.
//!
//! Each time has a matrix: entry (i, j) is the density of that time, and of state j at its end, given state i at its
//! start. The likelihood is the product of these matrices.

use itertools::Itertools;

use super::series::{sorted, thinned};
use crate::numerics::Rng;

pub type Matrix = [[f64; 2]; 2];

/// The bins are cut at this many quantiles, and at as many evenly spaced logarithms.
const CUTS: usize = 96;
/// The number of stretches in an excerpt, and the number of rows in each.
const EXCERPT: (usize, usize) = (16, 8000);
/// No entry is smaller beside the greatest of its matrix than e to this power, so no product underflows.
const LEAST_LOG: f64 = -120.0;

/// Positive times, pooled into narrow bins, so that few matrices serve any number of rows.
pub struct Binned {
    /// The mean of each bin.
    pub values: Vec<f64>,
    /// The bin of each row.
    pub rows: Vec<u8>,
}

impl Binned {
    pub fn new(times: &[f64]) -> Self {
        let sample = sorted(thinned(times, 50_000));
        let (least, greatest) = times.iter().copied().minmax().into_option().expect("there are times");
        let cuts =
            |cut: usize| [sample[cut * sample.len() / CUTS], least * (greatest / least).powf(cut as f64 / CUTS as f64)];
        let edges = sorted((1..CUTS).flat_map(cuts));
        let mut rows = Vec::from_iter(times.iter().map(|time| edges.partition_point(|edge| edge <= time) as u8));
        let mut totals = vec![(0.0, 0.0); edges.len() + 1];
        for (&bin, time) in rows.iter().zip(times) {
            let (sum, count) = &mut totals[usize::from(bin)];
            (*sum, *count) = (*sum + time, *count + 1.0);
        }
        let (mut values, mut numbers) = (Vec::new(), Vec::new());
        for (sum, count) in totals {
            numbers.push(values.len() as u8);
            values.extend((count > 0.0).then(|| sum / count));
        }
        rows.iter_mut().for_each(|bin| *bin = numbers[usize::from(*bin)]);
        Self { values, rows }
    }

    /// Evenly spaced stretches of the rows. It is `None` if they are few enough to search whole.
    pub fn excerpt(&self) -> Option<Self> {
        let (stretches, length) = EXCERPT;
        (self.rows.len() > 2 * stretches * length).then(|| {
            let rows = self.rows.chunks_exact(self.rows.len() / stretches).flat_map(|part| &part[..length]);
            Self { values: self.values.clone(), rows: rows.copied().collect() }
        })
    }
}

pub struct Chain<'a> {
    rows: &'a [u8],
    /// The matrix of each bin, divided by its greatest entry, and the logarithm of that entry.
    matrices: Vec<(Matrix, f64)>,
}

impl<'a> Chain<'a> {
    /// `logs` has the logarithms of the matrix of each bin.
    pub fn new(rows: &'a [u8], logs: &[Matrix]) -> Self {
        let scaled = |logs: &Matrix| {
            let top = logs.as_flattened().iter().copied().fold(f64::MIN, f64::max);
            (logs.map(|row| row.map(|log| (log - top).max(LEAST_LOG).exp())), top)
        };
        Self { rows, matrices: logs.iter().map(scaled).collect() }
    }

    fn matrix(&self, row: usize) -> &Matrix {
        &self.matrices[usize::from(self.rows[row])].0
    }

    pub fn log_likelihood(&self) -> f64 {
        let (mut weights, mut log) = ([0.5; 2], 0.0);
        for &bin in self.rows {
            let (matrix, scale) = &self.matrices[usize::from(bin)];
            (weights, log) = (advance(weights, matrix), log + scale);
            let sum = weights[0] + weights[1];
            if !(1e-50..1e50).contains(&sum) {
                (weights, log) = (normalized(weights), log + sum.ln());
            }
        }
        log + (weights[0] + weights[1]).ln()
    }

    /// For each instant between rows, how well each state there explains all that follows.
    fn backward(&self) -> Vec<[f64; 2]> {
        let mut ahead = vec![[0.5; 2]; self.rows.len() + 1];
        for row in (0..self.rows.len()).rev() {
            let next = ahead[row + 1];
            ahead[row] = normalized(self.matrix(row).map(|to| to[0] * next[0] + to[1] * next[1]));
        }
        ahead
    }

    /// Visits each row with the chances of the states at its start and its end, given the whole series.
    fn smooth(&self, mut visit: impl FnMut(usize, Matrix)) {
        let (ahead, mut behind) = (self.backward(), [0.5; 2]);
        for row in 0..self.rows.len() {
            let (matrix, next) = (self.matrix(row), ahead[row + 1]);
            let entry = |from: usize, to: usize| behind[from] * matrix[from][to] * next[to];
            let [a, b, c, d] = [entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1)];
            let scale = 1.0 / (a + b + c + d);
            visit(row, [[a * scale, b * scale], [c * scale, d * scale]]);
            behind = normalized(advance(behind, matrix));
        }
    }

    /// For each bin, the expected number of its rows that go from each state to each state.
    pub fn expected_counts(&self) -> Vec<Matrix> {
        let mut counts = vec![[[0.0; 2]; 2]; self.matrices.len()];
        self.smooth(|row, chances| {
            let sums = counts[usize::from(self.rows[row])].as_flattened_mut();
            sums.iter_mut().zip(chances.as_flattened()).for_each(|(sum, chance)| *sum += chance);
        });
        counts
    }

    /// Whether the second state is the likelier one, at the start of each row and at the end of the last.
    pub fn likeliest_states(&self) -> Vec<bool> {
        let mut states = Vec::new();
        self.smooth(|row, chances| {
            states.extend((row == 0).then_some(chances[1][0] + chances[1][1] > 0.5));
            states.push(chances[0][1] + chances[1][1] > 0.5);
        });
        states
    }

    /// The states at those same instants, drawn together from their distribution given the whole series.
    pub fn draw_states(&self, rng: &mut Rng) -> Vec<bool> {
        let ahead = self.backward();
        let mut states = vec![rng.uniform() < ahead[0][1]];
        for row in 0..self.rows.len() {
            let (to, next) = (self.matrix(row)[usize::from(states[row])], ahead[row + 1]);
            states.push(rng.uniform() < normalized([to[0] * next[0], to[1] * next[1]])[1]);
        }
        states
    }
}

/// The weights of the states after a row with this `matrix`.
pub fn advance([first, second]: [f64; 2], matrix: &Matrix) -> [f64; 2] {
    [first * matrix[0][0] + second * matrix[1][0], first * matrix[0][1] + second * matrix[1][1]]
}

pub fn normalized([first, second]: [f64; 2]) -> [f64; 2] {
    let scale = 1.0 / (first + second);
    [first * scale, second * scale]
}
