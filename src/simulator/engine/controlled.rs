//! When a run corrects its means by its [controls](super::controls).

use crate::numerics::{Regression, Sample, Totals};

/// Means are corrected only once the plain one is known to this share of itself. In a shorter run, what the controls
/// leave is too skewed for an interval.
const TRUSTED: f64 = 0.03;
/// Controls must leave at most this share of the standard error.
const WORTHWHILE: f64 = 0.95;

/// The fit of a run's means to its controls.
pub(super) struct Fit {
    regression: Regression,
    /// How many times the jobs so far it takes to trust it.
    until_trusted: f64,
}

/// What controls do for one mean.
pub struct Gain {
    /// By how much they narrow each side of its interval.
    pub narrowing: f64,
    /// How many times the jobs so far it takes to trust them. They are in use if this is at most 1.
    pub until_trusted: f64,
}

impl Fit {
    /// Fewer replications than this cannot tell the effects of the controls.
    pub const FEWEST_REPLICATIONS: usize = 16;

    /// The fit to the totals of the `controls`, if it narrows the interval of those of the run's `subject`.
    pub fn new(controls: &[Totals], subject: &Totals) -> Option<Self> {
        let regression = Regression::new(controls)?;
        let [plain, controlled] = [subject.sample(0.0), regression.sample(subject, 0.0)].map(|it| it.interval());
        let until_trusted = (plain.precision() / TRUSTED).powi(2);
        (controlled.reach() < WORTHWHILE * plain.reach()).then_some(Self { regression, until_trusted })
    }

    /// The corrected mean of some `totals`, which may be higher by `allowance`. It is `None` until the fit is trusted.
    pub fn mean(&self, totals: &Totals, allowance: f64) -> Option<Sample> {
        (self.until_trusted <= 1.0).then(|| self.regression.sample(totals, allowance))
    }

    pub fn gain(&self, totals: &Totals) -> Gain {
        let [plain, controlled] = [totals.sample(0.0), self.regression.sample(totals, 0.0)].map(|it| it.interval());
        Gain { narrowing: plain.reach() - controlled.reach(), until_trusted: self.until_trusted }
    }
}
