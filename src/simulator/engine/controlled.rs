//! When a run corrects its means by its [controls](super::controls).

use super::Replications;
use super::controls::CONTROLS;
use crate::model::Metric;
use crate::numerics::{Regression, Sample, Totals};

/// Means are corrected only once the plain one is known to this share of itself. In a shorter run, what the controls
/// leave is too skewed for an interval.
const TRUSTED: f64 = 0.03;
/// Controls must leave at most this share of the standard error.
const WORTHWHILE: f64 = 0.95;
/// Fewer replications than this cannot tell the effects of the controls.
const FEWEST_REPLICATIONS: usize = 16;

/// The fit of a run's means to its controls.
pub(super) struct Fit {
    regression: Regression,
    /// How many times the jobs so far it takes to trust it.
    lacking: f64,
}

/// What controls do for one mean.
pub struct Gain {
    /// By how much they narrow each side of its interval.
    pub narrowing: f64,
    /// How many times the jobs so far it takes to trust them. They are in use if this is at most 1.
    pub until_trusted: f64,
}

impl Replications {
    /// The fit to the jobs so far, if it narrows the interval of the run's subject.
    pub(super) fn fit(&self) -> Option<Fit> {
        let (_, subject) = self.unmet.controls.as_ref().filter(|_| self.count() >= FEWEST_REPLICATIONS)?;
        self.blocks.iter().all(|block| block.controls.is_some()).then_some(())?;
        let control = |index: usize| -> Totals {
            let sums = self.each(|block| block.controls.as_ref().map_or_else(Default::default, |it| it.sums[index]));
            sums.zip(self.each(|block| block.tally(None).jobs)).collect()
        };
        let (regression, totals) =
            (Regression::new(&Vec::from_iter((0..CONTROLS).map(control)))?, self.totals_of(None, *subject)?);
        let [plain, controlled] = [totals.sample(0.0), regression.sample(&totals, 0.0)].map(|it| it.interval());
        let lacking = (plain.precision() / TRUSTED).powi(2);
        (controlled.reach() < WORTHWHILE * plain.reach()).then_some(Fit { regression, lacking })
    }

    /// The mean of some `totals`, which may be higher by `allowance`.
    pub(super) fn mean(&self, totals: &Totals, allowance: f64) -> Sample {
        match self.fit.as_ref().filter(|fit| fit.lacking <= 1.0) {
            Some(fit) => fit.regression.sample(totals, allowance),
            None => totals.sample(allowance),
        }
    }

    /// What the controls do for a `metric`, or will do once they are trusted.
    pub fn gain(&self, metric: Metric) -> Option<Gain> {
        let (fit, totals) = (self.fit.as_ref()?, self.totals_of(None, metric)?);
        let [plain, controlled] = [totals.sample(0.0), fit.regression.sample(&totals, 0.0)].map(|it| it.interval());
        Some(Gain { narrowing: plain.reach() - controlled.reach(), until_trusted: fit.lacking })
    }
}
