//! A Markov-modulated Poisson process with two states: quiet spells and bursts.

use super::ascent::Likelihood;
use super::chain::{Binned, Matrix, advance, normalized};
use super::spells::{Durations, Spells};
use super::starts::Split;
use crate::error::Result;
use crate::numerics::Dependence;

/// The process, in units of the mean gap.
struct Process {
    rates: [f64; 2],
    durations: [f64; 2],
}

impl Process {
    /// The parameters are asinh √rate for each state, which reaches 0 and huge rates alike, and then ln duration.
    fn new(at: &[f64]) -> Self {
        let durations = [at[2], at[3]].map(|log| log.clamp(-25.0, 25.0).exp());
        Self { rates: [at[0], at[1]].map(|root| root.sinh().powi(2).clamp(1e-12, 1e12)), durations }
    }

    /// The chances of passing from each state to each with no arrival in a `gap`: exp((Q − Λ) gap).
    ///
    /// They are still to be multiplied by e to the power of the second number.
    fn silence(&self, gap: f64) -> (Matrix, f64) {
        let ([quiet, busy], [starts, ends]) = (self.rates, self.durations.map(f64::recip));
        let half = (ends + busy - starts - quiet) / 2.0;
        let root = (half * half + starts * ends).sqrt();
        // These forms of root ± half, and of the greater eigenvalue, subtract nothing.
        let (large, small) = (root + half.abs(), starts * ends / (root + half.abs()));
        let (first, second) = if half > 0.0 { (large, small) } else { (small, large) };
        let decay = (starts * busy + ends * quiet + quiet * busy) / ((starts + quiet + ends + busy) / 2.0 + root);
        let (left, gone) = ((-2.0 * root * gap).exp(), -(-2.0 * root * gap).exp_m1());
        let matrix = [[first + second * left, starts * gone], [ends * gone, second + first * left]];
        (matrix, -decay * gap - (2.0 * root).ln())
    }

    fn logs(&self, gap: f64) -> Matrix {
        let (matrix, exponent) = self.silence(gap);
        matrix.map(|to| [0, 1].map(|state| (to[state] * self.rates[state]).max(1e-300).ln() + exponent))
    }
}

/// The process that fits some arrivals best. Its first state is the quiet one.
pub struct Bursts {
    /// How far its log-likelihood lies above that of a constant rate.
    pub gain: f64,
    /// The mean gap, which is the unit of the process.
    unit: f64,
    gaps: Vec<f64>,
    binned: Binned,
    at: Vec<f64>,
}

/// What the arrivals show of each state.
pub struct States {
    pub rates: [f64; 2],
    pub intervals: [Option<[f64; 2]>; 2],
    pub durations: [Durations; 2],
    pub spells: Spells,
}

impl Bursts {
    pub fn fit(instants: &[f64]) -> Result<Option<Self>> {
        let count = instants.len() as f64 - 1.0;
        let unit = instants[instants.len() - 1] / count;
        let gaps = Vec::from_iter(instants.windows(2).map(|pair| ((pair[1] - pair[0]) / unit).max(1e-9)));
        let binned = Binned::new(&gaps);
        let start = |split: &Split| {
            let [busy, quiet] = split.means.map(|gap| gap.recip().sqrt().asinh());
            vec![quiet, busy, split.durations[1].ln(), split.durations[0].ln()]
        };
        let starts = Split::all(&gaps).iter().map(|group| group.iter().map(start).collect()).collect();
        let peak = Likelihood { binned: &binned, logs: &|at| logs(&binned, at) }.maximize(starts)?;
        Ok(peak.map(|peak| {
            let at = peak.at;
            let order = if at[0].abs() <= at[1].abs() { [0, 1, 2, 3] } else { [1, 0, 3, 2] };
            // At a constant rate of 1, each gap has a log-likelihood of −1 on average.
            Self { gain: peak.height + count, unit, gaps, binned, at: order.map(|index| at[index]).into() }
        }))
    }

    pub fn states(&self, instants: &[f64]) -> States {
        let likelihood = Likelihood { binned: &self.binned, logs: &|at| logs(&self.binned, at) };
        let process = Process::new(&self.at);
        let (rates, means) = (process.rates.map(|rate| rate / self.unit), process.durations.map(|it| it * self.unit));
        // A burst reaches about one of its own gaps beyond its outermost arrival.
        let in_burst = |row: usize| (self.gaps[row] * self.unit / 2.0).min(rates[1].recip());
        // A quiet spell with no arrival shows only as a gap that is too long for a burst.
        let is_too_long = |&gap: &f64| {
            let (matrix, exponent) = process.silence(gap);
            -(process.rates[1] + process.durations[1].recip()) * gap < (0.5 * matrix[1][1]).ln() + exponent
        };
        let too_long = Vec::from_iter(self.binned.values.iter().map(is_too_long));
        let dips = |row: usize| too_long[usize::from(self.binned.rows[row])];
        let spells = Spells::new(instants, &likelihood.chain(&self.at).likeliest_states(), in_burst, dips);

        let errors = likelihood.standard_errors(&self.at, 4);
        let interval = |state: usize| {
            let (root, error) = (self.at[state].abs(), errors.as_ref()?[state]);
            Some([-1.96, 1.96].map(|z| (root + z * error).clamp(0.0, 15.0).sinh().powi(2) / self.unit))
        };
        // A spell shows by how far its count of arrivals lies from that at the other rate.
        let evidence = |own: usize| {
            let (rate, other) = (rates[own], rates[1 - own]);
            means[own] * (rate * (rate / other).ln() - rate + other)
        };
        let of_durations = errors.as_ref().map_or([1.0; 2], |errors| [errors[2], errors[3]]);
        let durations = spells.durations(means, of_durations, usize::from(evidence(1) < evidence(0)));
        States { rates, intervals: [0, 1].map(interval), durations, spells }
    }

    /// Whether each gap is independent of those before it, as far as ranks can tell.
    pub fn are_gaps_independent(&self) -> bool {
        Dependence::of(&self.gaps).is_none()
    }

    /// For each gap, the chance of a longer one, given those before it.
    pub fn residuals(&self) -> Vec<f64> {
        let (process, mut state) = (Process::new(&self.at), [0.5; 2]);
        let residual = |&gap: &f64| {
            let (matrix, exponent) = process.silence(gap);
            let [quiet, busy] = advance(state, &matrix);
            state = normalized([quiet * process.rates[0], busy * process.rates[1]]);
            (quiet + busy) * exponent.exp()
        };
        self.gaps.iter().map(residual).collect()
    }
}

fn logs(binned: &Binned, at: &[f64]) -> Vec<Matrix> {
    let process = Process::new(at);
    binned.values.iter().map(|&gap| process.logs(gap)).collect()
}
