//! The first two moments of a job's run time Y, with all its tasks starting together.

use super::OrderStatistic;

/// E[Y] and E[Y²], in a form that does not overflow.
#[derive(Debug, Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    /// E[Y²] / E[Y]².
    pub variability: f64,
    /// If they rest on a sample: the shares by which E[Y] and E[Y²] may be off, with 95% confidence.
    pub errors: Option<[f64; 2]>,
}

impl Moments {
    pub(super) fn of(time: &OrderStatistic) -> Self {
        Self { mean: time.mean(), variability: time.variability(), errors: None }
    }

    pub fn worse_errors(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0].max(b[0]), a[1].max(b[1])]
    }

    /// From E[Y] and E[Y²] in a `unit` of time, which keeps them floats.
    pub(super) fn from_powers([first, second]: [f64; 2], unit: f64) -> Self {
        let variability = match first {
            0.0 => 1.0,
            f64::INFINITY => first,
            _ => second / first / first,
        };
        Self { mean: first * unit, variability, errors: None }
    }

    /// E[Y] and E[Y²] in a `unit` of time.
    pub(super) fn powers(&self, unit: f64) -> [f64; 2] {
        let mean = self.mean / unit;
        [mean, mean * self.variability * mean]
    }

    /// With each of E[Y] and E[Y²] moved by `side` times its error. An infinite one that is in doubt falls to 0.
    pub(super) fn moved(self, side: f64) -> Self {
        let Some(errors) = self.errors.filter(|_| side != 0.0) else { return self };
        let [first, second] = errors.map(|error| (1.0 + side * error).max(0.0));
        let mean = if first == 0.0 { 0.0 } else { self.mean * first };
        let variability = if mean == 0.0 || second == 0.0 { 1.0 } else { self.variability * second / first / first };
        Self { mean, variability, errors: None }
    }

    /// The moments of Y × an independent `factor`.
    pub(super) fn times(self, factor: Self) -> Self {
        let mean = if self.mean == 0.0 || factor.mean == 0.0 { 0.0 } else { self.mean * factor.mean };
        Self { mean, variability: self.variability * factor.variability, ..self }
    }

    /// The moments of Y + a constant `delay`.
    pub(super) fn delayed(self, delay: f64) -> Self {
        let mean = self.mean + delay;
        if delay == 0.0 || mean.is_infinite() {
            return Self { mean, ..self };
        }
        let variability = if self.mean == 0.0 { 1.0 } else { self.variability };
        let own = self.mean / mean;
        Self { mean, variability: 1.0 + (variability - 1.0) * own * own, ..self }
    }
}
